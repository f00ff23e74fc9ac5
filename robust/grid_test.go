package robust_test

// These tests are of fits to rounded values, of which many tie.

import (
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/robust"
)

// At a scale of 2 the two lowest ratings are clipped, so the estimate solves 12(5 − μ) + 4(4 − μ) + 2(3 − μ) − 4c = 0.
// The standard error counts one more row, which is clipped too.
func TestTheScaleOfRatingsIsHalfTheirRange(t *testing.T) {
	const c, n, meanSlope = 1.345, 20, 18.0 / 21
	const mu = (82 - 4*c) / 18
	const squares = 12*(5-mu)*(5-mu) + 4*(4-mu)*(4-mu) + 2*(3-mu)*(3-mu) + 3*4*c*c
	const kappa = 1 + (1-meanSlope)/meanSlope/n
	stdErr := kappa * math.Sqrt(squares/n/n) / meanSlope

	stars := slices.Concat(fixture.Repeat(12, 5), fixture.Repeat(4, 4), []float64{3, 3, 1, 1})
	for _, step := range []float64{1, 0.5, 0.1, 20, 1.0 / 3, 1e-30} {
		for _, w := range []float64{1, 1e6} {
			y := fixture.Affine(stars, step, 0)
			r := expect.Must(robust.FitHuber(lsq.NewDesign().Intercept(), y, lsq.Weights(fixture.Repeat(n, w))))
			r = fixture.Reloaded(r)
			got := []float64{r.Coef()[0], r.StdErr()[0], r.Sigma()}
			expect.AllNear(t, "ratings", got, fixture.Affine([]float64{mu, stdErr, 2 * math.Sqrt(w)}, step, 0), 1e-11)
			expect.Contains(t, r.String(), "rounding step")
		}
	}
}

// These values span no more steps than ratings do, but few are at the ends, and one end is a cluster of outliers.
func TestWholeNumbersInAShortRangeResistOutliers(t *testing.T) {
	y := slices.Concat(fixture.Repeat(8, 9), fixture.Repeat(36, 10), fixture.Repeat(8, 11), fixture.Repeat(8, 15))
	level := lsq.NewDesign().Intercept()
	expect.Near(t, "Huber", expect.Must(robust.FitHuber(level, y)).Coef()[0], 10+8*1.345/52, 1e-11)
	expect.Near(t, "bisquare", expect.Must(robust.FitBisquare(level, y)).Coef()[0], 10, 1e-11)
}

func TestEqualRatingsHaveNoStandardError(t *testing.T) {
	x := fixture.Grid(14, 1, 1)
	for name, fit := range robustFits {
		r := expect.Must(fit(lsq.NewDesign().Intercept(), fixture.Repeat(14, 5)))
		expect.AllNear(t, name, append(r.Coef(), r.StdErr()...), []float64{5, math.NaN()}, 0)
		expect.Contains(t, r.String(), "no standard errors")
	}
	exact := expect.Must(robust.FitHuber(fixture.LineDesign(x), fixture.Affine(x, 2, 1)))
	expect.AllNear(t, "an exact line", exact.StdErr(), []float64{0, 0}, 0)
}

func TestOutliersAreNotTakenForARoundingStep(t *testing.T) {
	y := append(fixture.Repeat(12, 5), -999, -999, -999)
	for name, fit := range robustFits {
		r := expect.Must(fit(lsq.NewDesign().Intercept(), y))
		expect.AllNear(t, name, append(r.Coef(), r.StdErr()...), []float64{5, math.NaN()}, 0)
	}
}

// The rows on the line miss it by their rounding error, which says nothing of the noise in the others.
func TestRoundingErrorIsNoStandardError(t *testing.T) {
	for seed := range expect.Cases(200) {
		rng := expect.Rand(seed)
		x := expect.Normal(rng, 20, 300, 1)
		y := expect.Fill(20, func(i int) float64 { return x[i]/3 - 100 })
		for i := range x {
			x[i] *= 1.1
		}
		y[3]++
		y[11] -= 2
		for name, fit := range robustFits {
			if stdErr := expect.Must(fit(fixture.LineDesign(x), y)).StdErr()[1]; stdErr < 1e-9 {
				t.Errorf("%s, seed %d: the standard error is %g", name, seed, stdErr)
			}
		}
	}
}

// Of each 20 values, 2 are below 10 and 10 are equal to it. Spread over their step, those have the
// density 1/2, and the median 10.3. So the variance is (1/4)/(n·(1/2)²), and the bias is 0.3.
// As many rows are in that step as in a tail, which leaves 1/8 of a step unresolved.
func TestARoundedQuantileCountsItsRoundingAsABias(t *testing.T) {
	const n = 4000
	rng := expect.Rand(1)
	values := slices.Concat(fixture.Repeat(n/10, 9), fixture.Repeat(n/2, 10), fixture.Repeat(n*2/5, 11))
	rng.Shuffle(n, func(i, j int) { values[i], values[j] = values[j], values[i] })
	for _, origin := range []float64{0, 1e9} {
		for _, w := range []float64{1, 2, 1e-9} {
			y := fixture.Affine(values, 1, origin)
			r := expect.Must(robust.FitLAD(lsq.NewDesign().Intercept(), y, lsq.Weights(fixture.Repeat(n, w))))
			expect.Near(t, "the median", r.Coef()[0], 10+origin, 0)
			expect.Near(t, "its standard error", fixture.Reloaded(r).StdErr()[0], math.Sqrt(1.0/n+0.3*0.3+1.0/64), 0.1)
		}
	}
}
