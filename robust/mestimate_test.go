package robust_test

// These tests are of the M-estimates, FitHuber and FitBisquare.

import (
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/robust"
)

func TestAScaleThatChasesItsFitReachesAFixedPoint(t *testing.T) {
	d := fixture.LineDesign(fixture.Grid(7, 0, 1))
	y := []float64{27.276, 3.287, -4.704, -22.395, -10.272, -1.5, -5.313}
	r := expect.Must(robust.FitHuber(d, y))
	sizes := expect.Must(r.Residuals(d, y))
	for i, v := range sizes {
		sizes[i] = math.Abs(v)
	}
	slices.Sort(sizes)
	want := append(expect.Must(lsq.Fit(d, y, lsq.Weights(r.Weights()))).Coef(), sizes[3]/0.6745)
	expect.AllNear(t, "a fixed point", append(r.Coef(), r.Sigma()), want, 1e-10)
}

func TestASlowlyMovingScaleReachesItsLimit(t *testing.T) {
	r := expect.Must(robust.FitHuber(fixture.LineDesign(fixture.Grid(7, 0, 1)),
		[]float64{26.6, 17, 16.8, -3.1, -4.7, 21, -22.6}))
	expect.AllNear(t, "coefficient", r.Coef(), []float64{26.10786, -7.315}, 3e-5)
}

// An M-estimate is the weighted fit with its own weights, and its scale is that of its own residuals.
func TestManyRowsGiveAFixedPoint(t *testing.T) {
	for seed := range expect.Cases(12) {
		rng := expect.Rand(seed)
		columns, y := fixture.Correlated(rng, fixture.Pick(rng, 601, 5001), 4, 1)
		w := fixture.Repeat(len(y), 1)
		far := fixture.Pick(rng, 8.0, 30, 1e9)
		level := fixture.Pick(rng, 0.0, 1e3)
		for i := range y {
			y[i] += level * columns[0][i]
			if rng.IntN(10) == 0 {
				y[i] += far * rng.Float64()
			}
			w[i] += float64(seed % 3 * rng.IntN(2))
		}
		d := fixture.DesignOf(columns)
		fit := []robustFit{robust.FitHuber, robust.FitBisquare}[seed%2]
		r := expect.Must(fit(d, y, lsq.Weights(w)))
		discounts := r.Weights()
		residuals := expect.Must(r.Residuals(d, y))
		sizes := expect.Fill(len(y), func(i int) float64 { return math.Abs(residuals[i]) * math.Sqrt(w[i]) })
		slices.Sort(sizes)
		expect.Near(t, "scale", r.Sigma(), sizes[len(y)/2]/0.6745, 1e-11)

		discounted := expect.Fill(len(y), func(i int) float64 { return w[i] * discounts[i] })
		again := expect.Must(lsq.Fit(d, y, lsq.Weights(discounted)))
		for j, c := range again.Coef() {
			if math.Abs(r.Coef()[j]-c) > 1e-9*r.StdErr()[j]+1e-15*math.Abs(c) {
				t.Errorf("seed %d: coefficient %d is %v, and reweighting gives %v", seed, j, r.Coef()[j], c)
			}
		}
	}
}

// Least squares leans so far towards a shifted end that no row stands out.
func TestBisquareIgnoresAShiftedEnd(t *testing.T) {
	for seed := range expect.Cases(40) {
		rng := expect.Rand(seed)
		n := fixture.Pick(rng, 50, 200, 5000)
		shift := fixture.Pick(rng, 20, 100, 1e6)
		sign := fixture.Pick(rng, -1.0, 1)
		x := fixture.Grid(n, 0, 1/float64(n))
		noise := expect.Normal(rng, n, 0, 1)
		clean := n * 4 / 5
		y := expect.Fill(n, func(i int) float64 { return sign*(5*x[i]-shift*float64(i/clean)) + noise[i] })
		r := expect.Must(robust.FitBisquare(fixture.LineDesign(x), y))
		want := expect.Must(lsq.FitLine(x[:clean], y[:clean]))
		if math.Abs(r.Coef()[1]-want.Slope()) > 2*want.StdErr()[1] || slices.Max(r.Weights()[clean:]) > 0 {
			t.Errorf("seed %d: the slope is %v, and that of the clean rows is %v", seed, r.Coef()[1], want.Slope())
		}
	}
}

func TestARobustFitTestsItsTerms(t *testing.T) {
	v := expect.JSON[struct{ Data fixture.Table }]("../internal/infer/testdata/sandwich.json").Data
	r := expect.Must(robust.FitHuber(fixture.LineDesign(v.X), v.Y))
	slope := expect.Must(r.Combine([]float64{0, 1}))
	test := expect.Must(r.TestTerm("x"))
	expect.AllNear(t, "p-values", append(slope.PValues(), test.P), fixture.Repeat(2, r.PValues()[1]), 1e-12)
}
