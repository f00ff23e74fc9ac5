package robust

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// Ratings, counts and rounded measurements lie on a grid, so that many rows tie. A median of their residuals may
// then be 0, and they have no density. This file finds the step of that grid, which both kinds of fit allow for.

// A grid describes the values that y takes.
type grid struct {
	step float64 // between neighbouring values, or 0 if y has none
	tied bool    // at least a quarter of the rows repeat an earlier value
}

// findGrid returns the grid of some values, which it reorders. Values that have been rescaled or transformed are not
// round decimals. If several of those repeat, the step is the least gap between any two.
func findGrid(values []float64) grid {
	slices.Sort(values)
	var distinct []float64
	repeated := 0
	leastGap := math.Inf(1)
	for i, v := range values {
		switch {
		case i == 0:
			distinct = append(distinct, v)
		case !nearlyEqual(v, values[i-1]):
			distinct = append(distinct, v)
			leastGap = min(leastGap, v-values[i-1])
		case i == 1 || !nearlyEqual(values[i-1], values[i-2]):
			repeated++
		}
	}
	g := grid{step: decimalStep(distinct), tied: 4*len(distinct) <= 3*len(values)}
	if g.step == 0 && g.tied && repeated > 1 && len(distinct) > 2 {
		g.step = leastGap
	}
	return g
}

// nearlyEqual reports whether two values differ by no more than a few rounding errors.
func nearlyEqual(a, b float64) bool { return math.Abs(a-b) <= 8*dd.U*math.Abs(a) }

// decimalStep returns the greatest common divisor of the gaps between distinct values, if all have few decimal places,
// and otherwise 0. A single gap may be that to an outlier, so two values get the unit of their last place.
func decimalStep(distinct []float64) float64 {
	const finest = 1e9 // steps in a unit
	for perUnit := 1.0; perUnit <= finest; perUnit *= 10 {
		fractional := func(v float64) bool { return !nearlyEqual(float64(v*perUnit), math.Round(v*perUnit)) }
		if slices.ContainsFunc(distinct, fractional) {
			continue
		}
		if len(distinct) <= 2 {
			return 1 / perUnit
		}
		divisor := 0.0
		for i, v := range distinct[1:] {
			gap := math.Round(v*perUnit) - math.Round(distinct[i]*perUnit)
			for gap > 0 { // Euclid's algorithm, which is exact on whole numbers
				divisor, gap = gap, math.Mod(divisor, gap)
			}
		}
		return divisor / perUnit
	}
	return 0
}

// variesBySteps reports whether several rows miss a fit by a few steps. If not, the fit is
// exact but for some outliers, and the step says nothing about any noise.
func (p *problem) variesBySteps(fit *refit.Predictor, step float64) (bool, error) {
	const (
		leastRows = 3
		mostSteps = 4.25 // which spans a scale of five stars, and is within the reach of the bisquare
	)
	count, err := rows.Reduce(p.linear.Rows, rows.Pass{}, rows.Reduction[int]{
		Add: func(count *int, b *rows.Block) error {
			residuals, err := fit.Residuals(b)
			for _, r := range residuals {
				if steps := math.Abs(r) / step; steps >= 0.5 && steps < mostSteps {
					*count++
				}
			}
			return err
		},
		Merge: func(total, part *int) { *total += *part },
	})
	return count >= leastRows, err
}

// crossesManySteps reports whether the fitted values of least squares range over many steps.
// Rounding is then like any other noise, unless the rows tie on the fit.
func (p *problem) crossesManySteps(step float64) bool {
	const many = 3 // steps in a standard deviation of the fitted values; empirical
	x := &p.leastSquares.Solution
	return dd.Ldexp(math.Sqrt(x.TSS.Sub(x.RSS).Hi/x.Sums.Weight()), x.YAxis().Exp) > many*step
}

// An evenSequence gives the multiples of the golden ratio, modulo 1.
// They fill the range from 0 to 1 evenly, and have no period that a design could share.
type evenSequence uint64

func (s *evenSequence) next() float64 {
	const golden = 0x9e3779b97f4a7c15 // the ratio's fractional part, times 2⁶⁴
	*s += golden
	return float64(float64(int64(*s>>11)) * 0x1p-53)
}

// sampleY returns y for a few hundred rows, or all if there are fewer. A row takes part unless its residual is NaN.
func (p *problem) sampleY(residuals []float64) []float64 {
	const size = 256
	share := size / float64(p.count)
	sample := make([]float64, 0, min(size, p.count))
	var even evenSequence
	for i, r := range residuals {
		if !math.IsNaN(r) && even.next() < share {
			sample = append(sample, p.y[i])
		}
	}
	return sample
}

// spreadY returns a copy of y that is spread evenly over each step. A row takes part unless its residual is NaN.
func (p *problem) spreadY(residuals []float64, step float64) []float64 {
	y := slices.Clone(p.y)
	var even evenSequence
	for i, r := range residuals {
		if !math.IsNaN(r) {
			y[i] += float64(step * (even.next() - 0.5))
		}
	}
	return y
}
