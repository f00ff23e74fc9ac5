package accept

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/plot"
	"github.com/lsq/lsq/robust"
)

type model = func(x float64, b []float64) float64

func line(x float64, b []float64) float64   { return b[0] + b[1]*x }
func growth(x float64, b []float64) float64 { return b[0] * math.Exp(b[1]*x) }
func peak(x float64, b []float64) float64   { return b[0] * math.Exp(-math.Pow((x-b[1])/b[2], 2)/2) }

func sampled(f model, x, b []float64) []float64 {
	return expect.Fill(len(x), func(i int) float64 { return f(x[i], b) })
}

func grid(n int, from, step float64) []float64 {
	return expect.Fill(n, func(i int) float64 { return from + float64(i)*step })
}

func TestExponentialMeansTwoThings(t *testing.T) {
	x, y := list(0, 1, 2, 3), list(1, 2, 4, 20)
	logs, plain := expect.Must(lsq.FitExponential(x, y)), expect.Must(nonlinear.FitExponential(x, y))
	expect.AllNear(t, "both", append(plain.Coef(), logs.Scale(), logs.Rate()), list(0.238287, 1.475530, 0.83255, 0.96803), 1e-5)
	expect.Contains(t, logs.String(), "log scale")
	expect.Contains(t, plain.String(), "original scale")
}

func TestHardStarts(t *testing.T) {
	for name, c := range map[string]struct {
		f              model
		x, want, start []float64
	}{
		"no noise":            {growth, baseX, list(3, -0.5), list(2, -0.4)},
		"a start near 0":      {line, baseX, list(1.4, 0.8), list(1e-12, 1)},
		"a start of zeros":    {growth, baseX, list(3, -0.5), list(0, 0)},
		"at the answer":       {growth, baseX, list(3, -0.5), list(3, -0.5)},
		"a timestamp":         {peak, grid(11, 1.7e9-5, 1), list(2, 1.7e9+0.5, 1.5), list(1, 1.7e9, 1)},
		"milliseconds":        {peak, grid(11, 1.7e12-5, 1), list(2, 1.7e12+0.5, 1.5), list(1, 1.7e12, 1)},
		"a line on seconds":   {line, grid(9, 1.7e9, 100), list(-1.7e9, 1), list(0, 0)},
		"huge units":          {growth, grid(5, 0, 1e100), list(3e200, -0.5e-100), list(1e200, -1e-100)},
		"tiny units":          {growth, grid(5, 0, 1e-100), list(3e-200, -0.5e100), list(1e-200, -1e100)},
		"a far height":        {growth, baseX, list(3e12, -0.5), list(1, 0)},
		"NaN on the way":      {func(x float64, b []float64) float64 { return math.Log(b[0]) * math.Sqrt(b[1]+x) }, baseX, list(0.01, 0.001), list(9, 5)},
		"twin exponentials":   {func(x float64, b []float64) float64 { return math.Exp(-b[0]*x) + 2*math.Exp(-b[1]*x) }, baseX, list(0.3, 2), list(1, 1)},
		"a start at a summit": {func(x float64, b []float64) float64 { return b[0] * b[0] * x }, baseX, list(2), list(0)},
	} {
		y := sampled(c.f, c.x, c.want)
		r, err := nonlinear.Fit(c.f, c.x, y, c.start)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if name != "a start at a summit" && name != "twin exponentials" {
			expect.AllNear(t, name, r.Coef(), c.want, 1e-9)
		} else if !(r.RSS() < 1e-3) { // either sign, or either order, is a minimum
			t.Errorf("%s stays at its start:\n%v", name, r)
		}
	}
}

func TestALineAgreesWithTheLinearFit(t *testing.T) {
	w := list(1, 2, 0, 0.5, 4, 1)
	x, y := append(grid(5, 2000, 1), 2005), append(slices.Clone(baseY), nan)
	for _, opts := range [][]lsq.Option{{}, {lsq.Weights(w)}, {lsq.Sigmas(grid(6, 1, 1))}} {
		opts = append(opts, lsq.SkipMissing())
		got, want := expect.Must(nonlinear.Fit(line, x, y, list(1e-12, 1), opts...)), expect.Must(lsq.FitLine(x, y, opts...))
		newRow := lsq.Weights(list(2))
		if !math.IsNaN(want.ChiSquare().P) {
			newRow = lsq.Sigmas(list(2))
		}
		expect.AllNear(t, "statistics",
			slices.Concat(got.Coef(), got.StdErr(), got.PValues(), got.Covariance()[0], list(got.MeanInterval(2007, 0.9)), list(got.PredictionInterval(2007, 0.9, newRow)),
				list(got.RSS(), got.Sigma(), got.R2(), got.AIC(), got.BIC(), got.ChiSquare().P, got.At(2010), float64(got.DF()))),
			slices.Concat(want.Coef(), want.StdErr(), want.PValues(), want.Covariance()[0], list(want.MeanInterval(2007, 0.9)), list(want.PredictionInterval(2007, 0.9, newRow)),
				list(want.RSS(), want.Sigma(), want.R2(), want.AIC(), want.BIC(), want.ChiSquare().P, want.At(2010), float64(want.DF()))), 1e-9)
	}
}

func TestNeverAFalseSuccess(t *testing.T) {
	far := grid(5, 1000, 100)
	decay := func(x float64, b []float64) float64 { return b[0] * math.Exp(-b[1]*x) }
	for name, c := range map[string]struct {
		f           model
		x, y, start []float64
		stop        nonlinear.Stop
		err         error
		words       string
	}{
		"flat":      {decay, far, sampled(decay, far, list(5, 0.002)), list(1, 1), nonlinear.Flat, lsq.ErrSingular, "flat in b0, b1"},
		"unused":    {line, baseX, baseY, list(1, 1, 1), nonlinear.Flat, lsq.ErrSingular, "flat in b2"},
		"a product": {func(x float64, b []float64) float64 { return b[0]*b[1]*x + b[2] }, baseX, baseY, list(1, 2, 0), nonlinear.Confounded, lsq.ErrSingular, "b0, b1;"},
		"a shift":   {func(x float64, b []float64) float64 { return b[0] * math.Exp(b[1]*x+b[2]) }, baseX, sampled(growth, baseX, list(2, 0.3)), list(1, 1, 1), nonlinear.Confounded, lsq.ErrSingular, "b0, b2;"},
		"NaN":       {func(x float64, b []float64) float64 { return math.Log(b[0] - x) }, baseX, baseY, list(2.5), nonlinear.NotFinite, lsq.ErrNotFinite, "row 3"},
		"an edge":   {func(x float64, b []float64) float64 { return -math.Pow(math.Sqrt(b[0]), 2) - 1 }, baseX, baseY, list(2), nonlinear.Stalled, lsq.ErrNoConvergence, ""},
	} {
		r, err := nonlinear.Fit(c.f, c.x, c.y, c.start)
		if expect.Error(t, err, c.err, c.words); r.Stop() != c.stop || len(r.Coef()) != len(c.start) || !math.IsNaN(r.StdErr()[0]) {
			t.Errorf("%s: %v\n%v", name, err, r)
		}
	}
	// A straight line is only the limit of these curves.
	for name, fit := range map[string]func(x, y []float64, opts ...lsq.Option) (*nonlinear.Result, error){
		"offset": nonlinear.FitExponentialOffset, "Michaelis-Menten": nonlinear.FitMichaelisMenten,
	} {
		if r, err := fit(baseX, baseX); err == nil {
			t.Errorf("%s fits a line:\n%v", name, r)
		}
	}
}

func TestANoisyModel(t *testing.T) {
	x := grid(30, 0, 0.1)
	y := expect.Fill(30, func(i int) float64 { return 3*math.Exp(-x[i]/2) + 0.01*math.Sin(float64(7*i)) })
	single := func(x float64, b []float64) float64 { return float64(float32(growth(x, b))) }
	expect.AllNear(t, "in float32", expect.Must(nonlinear.Fit(single, x, y, list(1, -1))).Coef(), expect.Must(nonlinear.Fit(growth, x, y, list(1, -1))).Coef(), 1e-5)
}

func TestBoundsAndFixedParameters(t *testing.T) {
	guarded := func(x float64, b []float64) float64 {
		if b[1] > 0.5 || b[1] < 0 {
			t.Errorf("the model was called at %v", b)
		}
		return line(x, b)
	}
	for _, start := range list(0, 0.1, 0.5) {
		r := expect.Must(nonlinear.Fit(guarded, baseX, baseY, list(0, start), lsq.Bounds(list(-inf, 0), list(inf, 0.5)), nonlinear.Names("a", "slope")))
		expect.AllNear(t, "at the bound", append(r.Coef(), r.StdErr()...), list(2, 0.5, math.Sqrt(4.5/4/5), nan), 1e-10) // the mean of y − x/2
		expect.Contains(t, r.String(), "a bound holds back slope")
	}
	r := expect.Must(nonlinear.Fit(line, baseX, baseY, list(0, 0), lsq.Bounds(list(0, 0), nil)))
	expect.AllNear(t, "off the bounds", append(r.Coef(), r.StdErr()[1]), list(1.4, 0.8, math.Sqrt(0.12)), 1e-10)

	r = expect.Must(nonlinear.Fit(line, baseX, baseY, list(0, 1), nonlinear.Fixed(0)))
	origin := expect.Must(lsq.FitLine(baseX, baseY, lsq.ThroughOrigin()))
	expect.AllNear(t, "fixed", slices.Concat(r.Coef(), r.StdErr(), list(r.MeanInterval(3, 0.9))), slices.Concat(origin.Coef(), origin.StdErr(), list(origin.MeanInterval(3, 0.9))), 1e-11)
	expect.Near(t, "all fixed", expect.Must(nonlinear.Fit(line, baseX, baseY, list(0, 1), nonlinear.Fixed(0, 1))).RSS(), 9, 1e-15)
}

func TestGradient(t *testing.T) {
	gradient := func(sign float64) lsq.Option {
		return nonlinear.Gradient(func(x float64, b, g []float64) { g[0], g[1] = math.Exp(b[1]*x), (x+sign)*growth(x, b) })
	}
	got, want := expect.Must(nonlinear.Fit(growth, baseX, baseY, list(1, 1), gradient(0))), expect.Must(nonlinear.Fit(growth, baseX, baseY, list(1, 1)))
	expect.AllNear(t, "with a gradient", slices.Concat(got.Coef(), got.StdErr(), list(got.MeanInterval(5, 0.9))), slices.Concat(want.Coef(), want.StdErr(), list(want.MeanInterval(5, 0.9))), 1e-9)
	expect.Error(t, expect.Err(nonlinear.Fit(growth, baseX, baseY, list(1, 1), gradient(0.1))), lsq.ErrDomain, `Gradient in "b1"`)
}

func TestRobustLoss(t *testing.T) {
	x := grid(20, 0, 1)
	y := expect.Fill(20, func(i int) float64 { return 1 + 2*x[i] + math.Sin(5*x[i]) })
	y[3], y[17] = 80, -40
	// At the minimum, the pulls ψ(r) are perpendicular to each column.
	for name, c := range map[string]struct {
		loss lsq.Option
		psi  func(r float64) float64
	}{
		"Huber":  {nonlinear.HuberLoss(0.7), func(r float64) float64 { return max(-0.7, min(r, 0.7)) }},
		"Cauchy": {nonlinear.CauchyLoss(0.7), func(r float64) float64 { return r / (1 + r*r/0.49) }},
	} {
		r := expect.Must(nonlinear.Fit(line, x, y, list(0, 0), c.loss))
		for power := range 2 {
			if pull := sum(20, func(i int) float64 { return c.psi(y[i-1]-r.At(x[i-1])) * math.Pow(x[i-1], float64(power)) }); math.Abs(pull) > 1e-9 {
				t.Errorf("%s leaves a pull of %g", name, pull)
			}
		}
		if se := r.StdErr()[1]; !(math.Abs(r.Coef()[1]-2) < 2*se && se < 0.1) {
			t.Errorf("%s:\n%v", name, r)
		}
	}
}

func TestCallbackAndLimit(t *testing.T) {
	var steps []lsq.Step
	r, err := nonlinear.Fit(growth, baseX, baseY, list(1, 2), lsq.Callback(func(s lsq.Step) error {
		if steps = append(steps, s); len(steps) == 3 {
			return context.Canceled
		}
		return nil
	}))
	expect.Error(t, err, context.Canceled)
	if r.Stop() != nonlinear.Cancelled || steps[2].Iteration != 3 || !(steps[2].Loss < steps[0].Loss) || !slices.Equal(r.Coef(), steps[2].Coef) {
		t.Errorf("after %v:\n%v", steps, r)
	}
	r, err = nonlinear.Fit(growth, baseX, baseY, list(1, 2), lsq.MaxIterations(2))
	if expect.Error(t, err, lsq.ErrNoConvergence, "limit of 2"); r.Stop() != nonlinear.IterationLimit {
		t.Error(r)
	}
}

func TestWorkers(t *testing.T) {
	x, calls := grid(5000, 0, 0.001), 0
	y := expect.Normal(expect.Rand(1), len(x), 0, 0.1)
	for i := range y {
		y[i] += growth(x[i], list(3, -0.5))
	}
	// The race detector would see calls being counted from two goroutines.
	serial := expect.Must(nonlinear.Fit(func(x float64, b []float64) float64 { calls++; return growth(x, b) }, x, y, list(1, -1)))
	expect.AllNear(t, "with workers", expect.Must(nonlinear.Fit(growth, x, y, list(1, -1), lsq.Workers(4))).Coef(), serial.Coef(), 0)
	expect.OK(plot.Fit(io.Discard, x, y, serial))
}

func TestSelfStartingModels(t *testing.T) {
	type fitter = func(x, y []float64, opts ...lsq.Option) (*nonlinear.Result, error)
	for seed := range expect.Cases(240) {
		rng := expect.Rand(seed)
		between := func(lo, hi float64) float64 { return lo + (hi-lo)*rng.Float64() }
		sign := func() float64 { return float64(rng.IntN(2)*2 - 1) }
		place := [][2]float64{{0, 10}, {1990, 30}, {1.7e9, 86400}, {1.7e18, 6e10}, {1e-9, 1e-7}}[rng.IntN(5)]
		height, rate, middle := sign()*math.Pow(10, between(-20, 20)), sign()*between(1, 8), between(0.2, 0.8)
		var fit fitter
		var truth func(u float64) float64 // u runs from 0 to 1
		switch seed % 6 {
		case 0:
			fit, truth = nonlinear.FitExponential, func(u float64) float64 { return math.Exp(rate*u - max(rate, 0)) }
		case 1:
			fit, truth = nonlinear.FitExponentialOffset, func(u float64) float64 { return math.Exp(rate*u-max(rate, 0)) + 30*middle - 15 }
		case 2:
			span := math.Log1p(place[1] / (place[0] + place[1]/50))
			fit, truth = nonlinear.FitPower, func(u float64) float64 {
				return math.Exp(math.Abs(rate) / span * math.Log1p((u-1)*place[1]/(place[0]+place[1])))
			}
		case 3:
			fit, truth = nonlinear.FitLogistic, func(u float64) float64 { return 1 / (1 + math.Exp(-5*rate*(u-middle))) }
		case 4:
			fit, truth = nonlinear.FitGaussian, func(u float64) float64 { return peak(u, list(1, middle, 0.3/math.Abs(rate))) }
		case 5:
			place[0] = 0
			fit, truth = nonlinear.FitMichaelisMenten, func(u float64) float64 { return u / (u + middle/math.Abs(rate)) }
		}
		n := []int{40, 1000}[rng.IntN(2)]
		u, noise := expect.Fill(n, func(i int) float64 { return float64(i*7%n) / float64(n-1) }), expect.Normal(rng, n, 0, 0.01)
		r, err := fit(expect.Fill(n, func(i int) float64 { return place[0] + u[i]*place[1] }), expect.Fill(n, func(i int) float64 { return height * (truth(u[i]) + noise[i]) }))
		// The least-squares curve is at least as close as the true one.
		if limit := height * height * sum(n, func(i int) float64 { return noise[i-1] * noise[i-1] }); err != nil || !(r.RSS() <= limit*(1+1e-6)) || !(r.StdErr()[0] > 0) {
			t.Errorf("seed %d at %g: %v\n%v", seed, place, err, r)
		}
	}
}

func TestScaleIsAtZeroWhereItCanBe(t *testing.T) {
	x, y := grid(6, 3, 1), list(1734, 2029, 3101, 4184, 5655, 6565)
	power := func(x float64, b []float64) float64 { return b[0] * math.Pow(x, b[1]) }
	for _, pair := range [][2]*nonlinear.Result{
		{expect.Must(nonlinear.FitExponential(x, y)), expect.Must(nonlinear.Fit(growth, x, y, list(800, 0.3)))},
		{expect.Must(nonlinear.FitPower(x, y)), expect.Must(nonlinear.Fit(power, x, y, list(300, 1)))},
	} {
		all := func(r *nonlinear.Result) []float64 {
			return slices.Concat(append(r.Covariance(), r.Coef(), r.StdErr())...)
		}
		expect.AllNear(t, "estimates", all(pair[0]), all(pair[1]), 1e-8)
	}
	r := expect.Must(nonlinear.FitExponential(list(2020, 2021, 2022, 2023), list(100, 200, 400, 800)))
	expect.AllNear(t, "over years", append(r.Coef(), r.Origin(), r.At(2024)), list(800, math.Ln2, 2023, 1600), 1e-13)
	expect.Contains(t, r.String(), "x - 2023")
}

func TestNonlinearFitsRefuseBadInput(t *testing.T) {
	start := list(1, 1)
	fit := func(opts ...lsq.Option) error { return expect.Err(nonlinear.Fit(line, baseX, baseY, start, opts...)) }
	words := expect.Must(nonlinear.Fit(func(s string, b []float64) float64 { return b[0] * float64(len(s)) }, []string{"a", "bb"}, list(2, 4), list(1)))
	expect.AllNear(t, "another type of x", append(expect.Must(nonlinear.Predict(words, []string{"ccc"})), words.At(1)), list(6, nan), 1e-14)
	for k, c := range []struct{ err, want error }{
		{expect.Err(nonlinear.Fit(nil, baseX, baseY, start)), lsq.ErrShape},
		{expect.Err(nonlinear.Fit(line, baseX, baseY[:2], start)), lsq.ErrShape},
		{expect.Err(nonlinear.Fit(line, baseX, baseY, nil)), lsq.ErrShape},
		{expect.Err(nonlinear.Fit(line, nil, nil, start)), lsq.ErrTooFewRows},
		{expect.Err(nonlinear.Fit(line, list(1), list(1), start)), lsq.ErrTooFewRows},
		{expect.Err(nonlinear.Fit(line, list(1, nan), list(1, 2), start)), lsq.ErrNotFinite},
		{expect.Err(nonlinear.Fit(line, baseX, baseY, list(1, inf))), lsq.ErrNotFinite},
		{expect.Err(nonlinear.FitResiduals(nil, 2, start)), lsq.ErrShape},
		{expect.Err(nonlinear.FitResiduals(func(b, r []float64) {}, -1, start)), lsq.ErrTooFewRows},
		{expect.Err(nonlinear.FitPower(list(1, -1, 2), list(1, 2, 3))), lsq.ErrDomain},
		{expect.Err(nonlinear.FitGaussian(list(1, 1, 1), list(1, 2, 3))), lsq.ErrSingular},
		{expect.Err(nonlinear.FitGaussian(baseX, baseY, nonlinear.Fixed(0))), lsq.ErrDomain},
		{expect.Err(nonlinear.Predict(words, baseX)), lsq.ErrShape},
		{fit(lsq.Bounds(list(2, 0), nil)), lsq.ErrDomain},
		{fit(lsq.Bounds(list(0), nil)), lsq.ErrShape},
		{fit(nonlinear.Fixed(2)), lsq.ErrShape},
		{fit(nonlinear.Names("a")), lsq.ErrShape},
		{fit(nonlinear.HuberLoss(0)), lsq.ErrDomain},
		{fit(nonlinear.Gradient(func(int, []float64, []float64) {})), lsq.ErrDomain},
		{fit(lsq.Callback(nil)), lsq.ErrDomain},
		{fit(lsq.MaxIterations(0)), lsq.ErrDomain},
		{fit(lsq.DropDependent()), lsq.ErrDomain},
	} {
		t.Run(fmt.Sprint(k), func(t *testing.T) { expect.Error(t, c.err, c.want) })
	}
}

func TestALargeFitIsTheSameAfterItsRehearsal(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	x := grid(140_000, -5, 7e-5)
	y := expect.Normal(expect.Rand(2), len(x), 0, 0.1)
	for i := range y {
		y[i] += peak(x[i], list(3, 0.4, 1.3))
	}
	// The residual form cannot be sampled, so it takes every step on all the rows.
	want := expect.Must(nonlinear.FitResiduals(func(b, r []float64) {
		for i := range r {
			r[i] = y[i] - peak(x[i], b)
		}
	}, len(x), list(2, 0, 1)))
	got := expect.Must(nonlinear.Fit(peak, x, y, list(2, 0, 1)))
	expect.AllNear(t, "parameters", got.Coef(), want.Coef(), 1e-11)
	expect.AllNear(t, "standard errors", got.StdErr(), want.StdErr(), 1e-8)
}

// An adaptive solver's steps change with the parameters, so its values have small jumps.
func TestAModelWithJumps(t *testing.T) {
	solved := func(end float64, b []float64) float64 { // y′ = −k·y², by Heun's method
		y, h := b[0], 0.1
		for t := 0.0; t < end && b[0] > 0 && b[1] > 0; {
			h = min(h, end-t)
			euler := y - h*b[1]*y*y
			if heun := y - h*b[1]*(y*y+euler*euler)/2; math.Abs(heun-euler) > 1e-4 {
				h /= 2
			} else {
				t, y, h = t+h, heun, 1.3*h
			}
		}
		return y
	}
	exact := func(t float64, b []float64) float64 { return b[0] / (1 + b[0]*b[1]*t) }
	for seed := range expect.Cases(20) {
		x := grid(25, 0, 0.2)
		y := expect.Normal(expect.Rand(seed), len(x), 0, 0.02)
		for i := range y {
			y[i] += exact(x[i], list(2, 0.7))
		}
		got, err := nonlinear.Fit(solved, x, y, list(1, 1))
		want := expect.Must(nonlinear.Fit(exact, x, y, list(1, 1)))
		if err != nil || math.Abs(got.Coef()[1]-want.Coef()[1]) > 0.06*want.StdErr()[1] {
			t.Fatalf("seed %d: %v\n%v\n%v", seed, err, got, want)
		}
		expect.AllNear(t, "standard errors", got.StdErr(), want.StdErr(), 0.01)
	}
}

func TestCompare(t *testing.T) {
	flat := expect.Must(nonlinear.Fit(line, baseX, baseY, list(0, 0), nonlinear.Fixed(1)))
	got, want := expect.Must(flat.Compare(expect.Must(nonlinear.Fit(line, baseX, baseY, list(0, 0))))), expect.Must(lsq.FitLine(baseX, baseY)).FTest()
	expect.AllNear(t, "F, its p, and that of a fixed parameter", list(got.Statistic, got.P, flat.PValues()[1]), list(want.Statistic, want.P, nan), 1e-12)
	expect.Error(t, expect.Err(flat.Compare(expect.Must(nonlinear.Fit(line, baseX, list(1, 9, 2, 4, 4), list(0, 0))))), lsq.ErrShape, "different")
}

func TestVerdictsDoNotDependOnLuck(t *testing.T) {
	shifted := func(x float64, b []float64) float64 { return b[0] * math.Exp(b[1]*x+b[2]) }
	product := func(x float64, b []float64) float64 { return b[0]*b[1]*x + b[2] }
	for seed := range expect.Cases(200) {
		rng, x := expect.Rand(seed), grid(5+seed%20, 0, 0.3)
		start := expect.Fill(3, func(int) float64 { return 0.5 + rng.Float64() })
		for name, f := range map[string]model{"shifted": shifted, "product": product, "peak": peak} {
			y := expect.Normal(rng, len(x), 0, float64(seed%2)*0.01)
			for i := range y {
				y[i] += f(x[i], list(2, 0.6, 0.7))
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

func TestASmallNonlinearFitReusesItsMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector empties pools at random")
	}
	x, y, start := grid(30, -5, 1.0/3), expect.Normal(expect.Rand(1), 30, 0, 0.1), list(2, 0, 1)
	for i := range y {
		y[i] += peak(x[i], list(3, 0.4, 1.3))
	}
	if n := testing.AllocsPerRun(20, func() { expect.Must(nonlinear.Fit(peak, x, y, start)) }); n > 60 {
		t.Errorf("%v allocations", n)
	}
}

func TestHubersErrorsAreTheSameInBothPackages(t *testing.T) {
	x, y := grid(20, 0, 1), expect.Normal(expect.Rand(2), 20, 0, 1)
	y[3], y[17] = 80, -40
	linear := expect.Must(robust.FitHuber(lineDesign(x), y))
	r := expect.Must(nonlinear.Fit(line, x, y, list(0, 0), nonlinear.HuberLoss(1.345*linear.Sigma())))
	expect.AllNear(t, "estimates", append(r.Coef(), r.StdErr()...), append(linear.Coef(), linear.StdErr()...), 1e-9)
}
