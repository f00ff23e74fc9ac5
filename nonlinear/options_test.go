package nonlinear_test

// These tests take the options of a nonlinear fit in turn.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/plot"
	"github.com/lsq/lsq/robust"
)

func TestBoundsAndFixedParametersHold(t *testing.T) {
	guarded := func(x float64, b []float64) float64 {
		if b[1] > 0.5 || b[1] < 0 {
			t.Errorf("the model was called at %v", b)
		}
		return fixture.Line(x, b)
	}
	for _, start := range []float64{0, 0.1, 0.5} {
		bounds := lsq.Bounds([]float64{math.Inf(-1), 0}, []float64{math.Inf(1), 0.5})
		r := expect.Must(nonlinear.Fit(guarded, fixture.X, fixture.Y, []float64{0, start}, bounds,
			nonlinear.Names("a", "slope")))
		got := append(r.Coef(), r.StdErr()...)
		want := []float64{2, 0.5, math.Sqrt(0.72), math.Sqrt(0.12)}
		expect.AllNear(t, "at the bound", got, want, 1e-10) // with the errors of the free line
		expect.Contains(t, r.String(), "a bound holds back slope")
	}

	positive := lsq.Bounds([]float64{0, 0}, nil)
	r := expect.Must(nonlinear.Fit(fixture.Line, fixture.X, fixture.Y, []float64{0, 0}, positive))
	expect.AllNear(t, "off the bounds", append(r.Coef(), r.StdErr()[1]), []float64{1.4, 0.8, math.Sqrt(0.12)}, 1e-10)

	r = expect.Must(nonlinear.Fit(fixture.Line, fixture.X, fixture.Y, []float64{0, 1}, nonlinear.Fixed(0)))
	origin := expect.Must(lsq.FitLine(fixture.X, fixture.Y, lsq.ThroughOrigin()))
	got := slices.Concat(r.Coef(), r.StdErr(), fixture.Pair(r.MeanInterval(3, 0.9)))
	want := slices.Concat(origin.Coef(), origin.StdErr(), fixture.Pair(origin.MeanInterval(3, 0.9)))
	expect.AllNear(t, "fixed", got, want, 1e-11)

	fit := expect.Must(nonlinear.Fit(fixture.Line, fixture.X, fixture.Y, []float64{0, 1}, nonlinear.Fixed(0, 1)))
	gotValues := fit.RSS()
	expect.Near(t, "all fixed", gotValues, 9, 1e-15)
}

func TestBoundsOnAScaleHoldAtItsOrigin(t *testing.T) {
	x := fixture.Grid(8, 3, 1)
	y := []float64{4.4, 6.1, 7.4, 10.5, 13.2, 18.4, 24, 33}
	for _, opts := range [][]lsq.Option{
		{mle.Profile(0.9)},
		{nonlinear.FixedAt(0, 2)},
		{nonlinear.FixedAt(1, 0.25), mle.Profile(0.9)},
		{lsq.Bounds([]float64{0, 0}, []float64{math.Inf(1), 0.2})},
		{lsq.Bounds(nil, []float64{1, 9})},
	} {
		got := fixture.Reloaded(expect.Must(nonlinear.FitExponential(x, y, opts...)))
		want := expect.Must(nonlinear.Fit(fixture.Growth, x, y, []float64{1, 0.1}, opts...))
		all := func(r *nonlinear.Result) []float64 {
			return slices.Concat(
				r.Coef(),
				r.StdErr(),
				slices.Concat(r.Covariance()...),
				fixture.Joined(r.ProfileIntervals()),
				fixture.Pair(r.MeanInterval(5, 0.9)),
			)
		}
		expect.AllNear(t, fmt.Sprint(opts), all(got), all(want), 1e-7)
	}
	expect.Error(t, expect.Err(nonlinear.FitPower(x, y, nonlinear.Fixed(0))), lsq.ErrDomain, "FixedAt")
	expect.Error(t, expect.Err(nonlinear.FitPower(x, y, nonlinear.FixedAt(2, 1))), lsq.ErrShape, "FixedAt")
	_, err := nonlinear.FitPower(x, y, nonlinear.FixedAt(1, 1), nonlinear.FixedAt(1, 2))
	expect.Error(t, err, lsq.ErrDomain, "twice")
	_, err = nonlinear.FitPower(x, y, mle.Profile(0.9), nonlinear.HuberLoss(1))
	expect.Error(t, err, lsq.ErrDomain, "conflict")

	gotValues := expect.Must(mle.Fit(mle.Gamma, y, mle.FixedAt(0, 1))).Coef()[:1]
	expect.AllNear(t, "a distribution", gotValues, []float64{1}, 0)
}

func TestAGradientIsUsedAndChecked(t *testing.T) {
	gradient := func(sign float64) lsq.Option {
		return nonlinear.Gradient(func(x float64, b, g []float64) {
			g[0], g[1] = math.Exp(b[1]*x), (x+sign)*fixture.Growth(x, b)
		})
	}
	got := expect.Must(nonlinear.Fit(fixture.Growth, fixture.X, fixture.Y, []float64{1, 1}, gradient(0)))
	want := expect.Must(nonlinear.Fit(fixture.Growth, fixture.X, fixture.Y, []float64{1, 1}))
	gotValues := slices.Concat(got.Coef(), got.StdErr(), fixture.Pair(got.MeanInterval(5, 0.9)))
	wantValues := slices.Concat(want.Coef(), want.StdErr(), fixture.Pair(want.MeanInterval(5, 0.9)))
	expect.AllNear(t, "with a gradient", gotValues, wantValues, 1e-9)
	_, err := nonlinear.Fit(fixture.Growth, fixture.X, fixture.Y, []float64{1, 1}, gradient(0.1))
	expect.Error(t, err, lsq.ErrDomain, `Gradient in "b1"`)
}

func TestARobustLossIsMinimised(t *testing.T) {
	x := fixture.Grid(20, 0, 1)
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
		r := expect.Must(nonlinear.Fit(fixture.Line, x, y, []float64{0, 0}, c.loss))
		for power := range 2 {
			pull := fixture.Sum(20, func(i int) float64 {
				return c.psi(y[i]-r.At(x[i])) * math.Pow(x[i], float64(power))
			})
			if math.Abs(pull) > 1e-9 {
				t.Errorf("%s leaves a pull of %g", name, pull)
			}
		}
		if se := r.StdErr()[1]; !(math.Abs(r.Coef()[1]-2) < 2*se && se < 0.1) {
			t.Errorf("%s:\n%v", name, r)
		}
	}
}

func TestHubersErrorsAreTheSameInBothPackages(t *testing.T) {
	x := fixture.Grid(20, 0, 1)
	y := expect.Normal(expect.Rand(2), 20, 0, 1)
	y[3], y[17] = 80, -40
	linear := expect.Must(robust.FitHuber(fixture.LineDesign(x), y))
	r := expect.Must(nonlinear.Fit(fixture.Line, x, y, []float64{0, 0}, nonlinear.HuberLoss(1.345*linear.Sigma())))
	expect.AllNear(t, "estimates", append(r.Coef(), r.StdErr()...), append(linear.Coef(), linear.StdErr()...), 1e-9)
}

func TestACallbackOrALimitStopsTheFit(t *testing.T) {
	var steps []lsq.Step
	r, err := nonlinear.Fit(fixture.Growth, fixture.X, fixture.Y, []float64{1, 2}, lsq.Callback(func(s lsq.Step) error {
		steps = append(steps, s)
		if len(steps) == 3 {
			return context.Canceled
		}
		return nil
	}))
	expect.Error(t, err, context.Canceled)
	if r.Stop() != nonlinear.Cancelled || steps[2].Iteration != 3 || !(steps[2].Loss < steps[0].Loss) ||
		!slices.Equal(r.Coef(), steps[2].Coef) {
		t.Errorf("after %v:\n%v", steps, r)
	}
	r, err = nonlinear.Fit(fixture.Growth, fixture.X, fixture.Y, []float64{1, 2}, lsq.MaxIterations(2))
	expect.Error(t, err, lsq.ErrNoConvergence, "limit of 2")
	if r.Stop() != nonlinear.IterationLimit {
		t.Error(r)
	}
}

func TestACallbackStopsTheModel(t *testing.T) {
	stop := errors.New("enough")
	stopped := false
	model := func(x float64, b []float64) float64 {
		if stopped {
			t.Fatal("the model runs after the callback's error")
		}
		return fixture.Growth(x, b)
	}
	gradient := nonlinear.Gradient(func(x float64, b, g []float64) { g[0], g[1] = model(x, b)/b[0], x*model(x, b) })
	callback := lsq.Callback(func(lsq.Step) error {
		stopped = true
		return stop
	})
	r, err := nonlinear.Fit(model, fixture.X, fixture.Y, []float64{1, 0.1}, gradient, nonlinear.HuberLoss(1), callback)
	expect.Error(t, err, stop)

	want := fixture.Sum(5, func(i int) float64 {
		return math.Pow(fixture.Y[i]-fixture.Growth(fixture.X[i], r.Coef()), 2)
	})
	expect.Near(t, "RSS", r.RSS(), want, 1e-14)
}

func TestWorkersChangeNoBit(t *testing.T) {
	x := fixture.Grid(5000, 0, 0.001)
	calls := 0
	y := expect.Normal(expect.Rand(1), len(x), 0, 0.1)
	for i := range y {
		y[i] += fixture.Growth(x[i], []float64{3, -0.5})
	}
	// The race detector would see calls being counted from two goroutines.
	counted := func(x float64, b []float64) float64 {
		calls++
		return fixture.Growth(x, b)
	}
	serial := expect.Must(nonlinear.Fit(counted, x, y, []float64{1, -1}))
	got := expect.Must(nonlinear.Fit(fixture.Growth, x, y, []float64{1, -1}, lsq.Workers(4))).Coef()
	expect.AllNear(t, "with workers", got, serial.Coef(), 0)
	expect.OK(plot.Fit(io.Discard, x, y, serial))
}
