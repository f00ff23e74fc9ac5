package nonlinear_test

// These tests show that a fit finds a hard minimum, or says why there is none.

import (
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/nonlinear"
)

func TestHardStartsReachTheMinimum(t *testing.T) {
	partlyNaN := func(x float64, b []float64) float64 { return math.Log(b[0]) * math.Sqrt(b[1]+x) }
	twins := func(x float64, b []float64) float64 { return math.Exp(-b[0]*x) + 2*math.Exp(-b[1]*x) }
	squared := func(x float64, b []float64) float64 { return b[0] * b[0] * x }
	for name, c := range map[string]struct {
		f              fixture.Model
		x, want, start []float64
	}{
		"no noise":         {fixture.Growth, fixture.X, []float64{3, -0.5}, []float64{2, -0.4}},
		"a start near 0":   {fixture.Line, fixture.X, []float64{1.4, 0.8}, []float64{1e-12, 1}},
		"a start of zeros": {fixture.Growth, fixture.X, []float64{3, -0.5}, []float64{0, 0}},
		"at the answer":    {fixture.Growth, fixture.X, []float64{3, -0.5}, []float64{3, -0.5}},
		"a timestamp": {
			fixture.Peak, fixture.Grid(11, 1.7e9-5, 1), []float64{2, 1.7e9 + 0.5, 1.5}, []float64{1, 1.7e9, 1},
		},
		"milliseconds": {
			fixture.Peak, fixture.Grid(11, 1.7e12-5, 1), []float64{2, 1.7e12 + 0.5, 1.5}, []float64{1, 1.7e12, 1},
		},
		"a line on seconds": {fixture.Line, fixture.Grid(9, 1.7e9, 100), []float64{-1.7e9, 1}, []float64{0, 0}},
		"huge units": {
			fixture.Growth, fixture.Grid(5, 0, 1e100), []float64{3e200, -0.5e-100}, []float64{1e200, -1e-100},
		},
		"tiny units": {
			fixture.Growth, fixture.Grid(5, 0, 1e-100), []float64{3e-200, -0.5e100}, []float64{1e-200, -1e100},
		},
		"a far height":         {fixture.Growth, fixture.X, []float64{3e12, -0.5}, []float64{1, 0}},
		"NaN on the way":       {partlyNaN, fixture.X, []float64{0.01, 0.001}, []float64{9, 5}},
		"twin exponentials":    {twins, fixture.X, []float64{0.3, 2}, []float64{1, 1}},
		"a start at a maximum": {squared, fixture.X, []float64{2}, []float64{0}},
	} {
		y := fixture.Sampled(c.f, c.x, c.want)
		r, err := nonlinear.Fit(c.f, c.x, y, c.start)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if name != "a start at a maximum" && name != "twin exponentials" {
			expect.AllNear(t, name, r.Coef(), c.want, 1e-9)
		} else if !(r.RSS() < 1e-3) { // either sign, or either order, is a minimum
			t.Errorf("%s stays at its start:\n%v", name, r)
		}
	}
}

// brokenLine is level at b[0] up to x = b[2], and then has the slope b[1].
func brokenLine(x float64, b []float64) float64 { return b[0] + b[1]*max(0, x-b[2]) }

func TestMinimaThatAreEasilyMissedAreFound(t *testing.T) {
	check := func(name string, r *nonlinear.Result, want ...float64) {
		t.Helper()
		expect.AllNear(t, name, r.Coef(), want, 3e-5)
	}
	y := make([]float64, 81)
	copy(y[3:], []float64{1, 4, 7, 9, 7, 4, 1})
	copy(y[71:], []float64{1, 11, 1})
	check("a hot pixel", expect.Must(nonlinear.FitGaussian(fixture.Grid(81, 0, 1), y)), 8.9311, 6, 1.50316)

	x := []float64{0, 1, 2, 4, 8, 16, 32, 64, 128, 256}
	y = []float64{4, 10, 7, 5, -1, 36, 87, 94, 101, 102}
	check("doubling doses", expect.Must(nonlinear.FitLogistic(x, y)), 98.609, 0.18291, 19.926)

	x = fixture.Grid(8, 0, 1)
	y = []float64{10.6, .3, 4.1, 1.6, 1.6, 1.7, 1.2, 0}
	check("an early outlier", expect.Must(nonlinear.FitExponential(x, y, nonlinear.HuberLoss(0.7))), 10.2967, -0.510117)

	y = []float64{2.3, 2.7, 1.8, 2.1, 3, .9, 4.8, 7.5}
	check("beside a kink", expect.Must(nonlinear.Fit(brokenLine, x, y, []float64{1, 1, 3.7})), 2.13333, 2.7, 5.012346)

	x = fixture.Grid(6, 0, 8)
	y = []float64{10, 14.6, 22.1, 33.4, 49.8, 73.9}
	check("a steep start", expect.Must(nonlinear.Fit(fixture.Growth, x, y, []float64{1, 1})), 9.96788, 0.0501323)
}

// With its break held, a broken line is linear. So the break is a minimum if those fits are no better on either side.
func TestABrokenLineEndsAtAMinimum(t *testing.T) {
	kinked := 0
	for seed := range expect.Cases(150) {
		rng := expect.Rand(seed)
		x := fixture.Grid(12+seed%20, 0, 1)
		y := expect.Fill(len(x), func(i int) float64 {
			return brokenLine(x[i], []float64{2, 2, 5.2}) + rng.NormFloat64()
		})
		r := expect.Must(nonlinear.Fit(brokenLine, x, y, []float64{1, 1, 3.7}))
		held := func(at float64) *lsq.Line {
			return expect.Must(lsq.FitLine(fixture.Sampled(brokenLine, x, []float64{0, 1, at}), y))
		}
		b := r.Coef()
		expect.AllNear(t, "the linear part", b[:2], held(b[2]).Coef(), 1e-8)
		if min(held(b[2]-1e-5).RSS(), held(b[2]+1e-5).RSS()) < r.RSS() || !(slices.Min(r.StdErr()) > 0) {
			t.Errorf("seed %d: this is no minimum, or lacks errors:\n%v", seed, r)
		}
		if math.Abs(b[2]-math.Round(b[2])) < 1e-9 {
			kinked++
		}
	}
	if kinked == 0 {
		t.Error("no minimum was at a kink")
	}
}

func TestAModelInFloat32Converges(t *testing.T) {
	x := fixture.Grid(30, 0, 0.1)
	y := expect.Fill(30, func(i int) float64 { return 3*math.Exp(-x[i]/2) + 0.01*math.Sin(float64(7*i)) })
	single := func(x float64, b []float64) float64 { return float64(float32(fixture.Growth(x, b))) }
	got := expect.Must(nonlinear.Fit(single, x, y, []float64{1, -1})).Coef()
	want := expect.Must(nonlinear.Fit(fixture.Growth, x, y, []float64{1, -1})).Coef()
	expect.AllNear(t, "in float32", got, want, 1e-5)
}

// An adaptive solver's steps change with the parameters, so its values have small jumps.
func TestAModelWithJumpsConverges(t *testing.T) {
	solved := func(end float64, b []float64) float64 { // y′ = −k·y², by Heun's method
		y := b[0]
		h := 0.1
		for t := 0.0; t < end && b[0] > 0 && b[1] > 0; {
			h = min(h, end-t)
			euler := y - h*b[1]*y*y
			if heun := y - h*b[1]*(y*y+euler*euler)/2; math.Abs(heun-euler) > 1e-4 {
				h /= 2
			} else {
				t = t + h
				y = heun
				h = 1.3 * h
			}
		}
		return y
	}
	closedForm := func(t float64, b []float64) float64 { return b[0] / (1 + b[0]*b[1]*t) }
	for seed := range expect.Cases(20) {
		x := fixture.Grid(25, 0, 0.2)
		y := expect.Normal(expect.Rand(seed), len(x), 0, 0.02)
		for i := range y {
			y[i] += closedForm(x[i], []float64{2, 0.7})
		}
		got, err := nonlinear.Fit(solved, x, y, []float64{1, 1})
		want := expect.Must(nonlinear.Fit(closedForm, x, y, []float64{1, 1}))
		if err != nil || math.Abs(got.Coef()[1]-want.Coef()[1]) > 0.06*want.StdErr()[1] {
			t.Fatalf("seed %d: %v\n%v\n%v", seed, err, got, want)
		}
		expect.AllNear(t, "standard errors", got.StdErr(), want.StdErr(), 0.01)
	}
}

func TestAFitWithNoMinimumSaysWhy(t *testing.T) {
	far := fixture.Grid(5, 1000, 100)
	decay := func(x float64, b []float64) float64 { return b[0] * math.Exp(-b[1]*x) }
	product := func(x float64, b []float64) float64 { return b[0]*b[1]*x + b[2] }
	shifted := func(x float64, b []float64) float64 { return b[0] * math.Exp(b[1]*x+b[2]) }
	logarithm := func(x float64, b []float64) float64 { return math.Log(b[0] - x) }
	negative := func(x float64, b []float64) float64 { return -math.Pow(math.Sqrt(b[0]), 2) - 1 }
	for name, c := range map[string]struct {
		f           fixture.Model
		x, y, start []float64
		stop        nonlinear.Stop
		err         error
		words       string
	}{
		"flat": {
			decay,
			far,
			fixture.Sampled(decay, far, []float64{5, 0.002}),
			[]float64{1, 1},
			nonlinear.Flat,
			lsq.ErrSingular,
			"flat in b0, b1",
		},
		"unused": {
			fixture.Line, fixture.X, fixture.Y, []float64{1, 1, 1}, nonlinear.Flat, lsq.ErrSingular, "flat in b2",
		},
		"a product": {
			product, fixture.X, fixture.Y, []float64{1, 2, 0}, nonlinear.Confounded, lsq.ErrSingular, "b0, b1;",
		},
		"a shift": {
			shifted,
			fixture.X,
			fixture.Sampled(fixture.Growth, fixture.X, []float64{2, 0.3}),
			[]float64{1, 1, 1},
			nonlinear.Confounded,
			lsq.ErrSingular,
			"b0, b2;",
		},
		"NaN":     {logarithm, fixture.X, fixture.Y, []float64{2.5}, nonlinear.NotFinite, lsq.ErrNotFinite, "row 3"},
		"an edge": {negative, fixture.X, fixture.Y, []float64{2}, nonlinear.Stalled, lsq.ErrNoConvergence, ""},
	} {
		r, err := nonlinear.Fit(c.f, c.x, c.y, c.start)
		expect.Error(t, err, c.err, c.words)
		if r.Stop() != c.stop || len(r.Coef()) != len(c.start) || !math.IsNaN(r.StdErr()[0]) {
			t.Errorf("%s: %v\n%v", name, err, r)
		}
	}
	// A straight line is only the limit of these curves.
	for name, fit := range map[string]fixture.CurveFit{
		"offset":           nonlinear.FitExponentialOffset,
		"Michaelis-Menten": nonlinear.FitMichaelisMenten,
	} {
		if r, err := fit(fixture.X, fixture.X); err == nil {
			t.Errorf("%s fits a line:\n%v", name, r)
		}
	}
}

func TestVerdictsDoNotDependOnLuck(t *testing.T) {
	shifted := func(x float64, b []float64) float64 { return b[0] * math.Exp(b[1]*x+b[2]) }
	product := func(x float64, b []float64) float64 { return b[0]*b[1]*x + b[2] }
	for seed := range expect.Cases(200) {
		rng := expect.Rand(seed)
		x := fixture.Grid(5+seed%20, 0, 0.3)
		start := expect.Fill(3, func(int) float64 { return 0.5 + rng.Float64() })
		for name, f := range map[string]fixture.Model{"shifted": shifted, "product": product, "peak": fixture.Peak} {
			y := expect.Normal(rng, len(x), 0, float64(seed%2)*0.01)
			for i := range y {
				y[i] += f(x[i], []float64{2, 0.6, 0.7})
			}
			want := nonlinear.Confounded
			if name == "peak" {
				want = nonlinear.Converged
			}
			if r, err := nonlinear.Fit(f, x, y, start); r.Stop() != want {
				t.Errorf("%s, seed %d: %v\n%v", name, seed, err, r)
			}
		}
	}
}
