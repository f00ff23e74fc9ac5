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
	span float64 // of the values, but for gross outliers

	leastScale float64 // of an M-estimate; see ratingsScale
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
	if g.step > 0 && len(values) > 0 {
		near := withoutGrossOutliers(values, g.step)
		g.span = near[len(near)-1] - near[0]
		g.leastScale = max(g.step, ratingsScale(near, g.step))
	}
	return g
}

// withoutGrossOutliers returns those of some values, which are in order, that could be on one scale of ratings with
// their median.
func withoutGrossOutliers(values []float64, step float64) []float64 {
	median := values[len(values)/2]
	from, _ := slices.BinarySearch(values, median-elevenPoints*step)
	to, _ := slices.BinarySearch(values, math.Nextafter(median+elevenPoints*step, math.Inf(1)))
	return values[from:to]
}

// The spans of two scales of ratings, in steps, with room for rounding.
const sevenPoints, elevenPoints = 6.5, 10.5

// ratingsScale returns the scale that an M-estimate needs if some values, which are in order, are ratings that pile up
// at the ends of their span. Otherwise it returns 0.
//
// At a small scale, the estimate leaps to whichever end has the majority, and its standard error does not show that.
// At half the span, both losses are convex over all the ratings. But they then discount no value within the span, so
// values that peak between the ends must not get that scale: for them, an end may well be a cluster of outliers.
// The scale rises gradually with the share of the rows at the ends, so that no single row moves the estimate far.
func ratingsScale(values []float64, step float64) float64 {
	const (
		few, most = 1.0 / 3, 2.0 / 3 // the shares between which the scale rises; empirical
		several   = 3                // rows at each end, without which a long span is that of outliers
	)
	lowest, highest := values[0], values[len(values)-1]
	atLowest, _ := slices.BinarySearch(values, lowest+step/2)
	belowHighest, _ := slices.BinarySearch(values, highest-step/2)
	atHighest := len(values) - belowHighest

	span, longest := highest-lowest, sevenPoints
	if min(atLowest, atHighest) >= several {
		longest = elevenPoints
	}
	if span > longest*step {
		return 0
	}
	share := float64(atLowest+atHighest) / float64(len(values))
	return span / 2 * max(0, min((share-few)/(most-few), 1))
}

// nearlyEqual reports whether two values differ by no more than a few rounding errors.
func nearlyEqual(a, b float64) bool { return math.Abs(a-b) <= 8*dd.U*math.Abs(a) }

// decimalStep returns the greatest common divisor of the gaps between distinct values, if all have few decimal places,
// and otherwise 0. A single gap may be that to an outlier, so the step of two values must also divide those values,
// as 20 does 80 and 100. If one is 0, that is no check, and they get the unit of their last place.
func decimalStep(distinct []float64) float64 {
	const finest = 1e9 // steps in a unit
	for perUnit := 1.0; perUnit <= finest; perUnit *= 10 {
		fractional := func(v float64) bool { return !nearlyEqual(float64(v*perUnit), math.Round(v*perUnit)) }
		if slices.ContainsFunc(distinct, fractional) {
			continue
		}
		if len(distinct) < 2 || len(distinct) == 2 && slices.Contains(distinct, 0) {
			return 1 / perUnit
		}
		divisor := 0.0
		if len(distinct) == 2 {
			divisor = math.Abs(math.Round(distinct[0] * perUnit))
		}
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

// leastNoisyRows is how many rows must miss a fit by a few steps for y to count as noisy. With fewer, the fit is exact
// but for some outliers, and the step says nothing about any noise.
const leastNoisyRows = 3

// noisyRows counts the rows that miss a fit by a few steps of a grid: from one to four, or to twice its least scale.
func (p *problem) noisyRows(fit *refit.Predictor, g grid) (float64, error) {
	const fiveStars = 4 // steps
	mostSteps := max(fiveStars, 2*g.leastScale/g.step) + 0.25
	return rows.Reduce(p.linear.Rows, rows.Pass{}, rows.Reduction[float64]{
		Add: func(count *float64, b *rows.Block) error {
			residuals, err := fit.Residuals(b)
			for i, r := range residuals {
				if steps := math.Abs(r) / g.step; steps >= 0.5 && steps < mostSteps {
					*count += p.times(b.Row(i))
				}
			}
			return err
		},
		Merge: func(total, part *float64) { *total += *part },
	})
}

// roundingAveragesOut reports whether the fitted values of least squares range over so many steps that rounding is like
// any other noise, unless the rows tie on the fit. The step is coarseness times the standard error of a mean. The bias
// that rounding leaves in a fit is a step over a multiple of the steps that it crosses. Both limits are empirical.
func (p *problem) roundingAveragesOut(step, coarseness float64) bool {
	const (
		many    = 3  // steps in a standard deviation of the fitted values, which is enough for any number of rows
		perStep = 20 // the coarseness that each of those steps makes up for
	)
	x := &p.leastSquares.Solution
	crossed := dd.Ldexp(math.Sqrt(max(0, x.TSS.Sub(x.RSS).Hi)/x.Sums.Weight()), x.YAxis().Exp) / step
	return crossed > many || coarseness <= 1+perStep*crossed
}
