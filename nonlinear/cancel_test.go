package nonlinear_test

// This test cancels fits of each kind at many moments of their work.

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
)

func TestACancelledFitReturnsItsBestPoint(t *testing.T) {
	ctx := &fixture.Countdown{Context: context.Background()}
	watched := func(model fixture.Model) fixture.Model {
		return func(x float64, b []float64) float64 {
			if ctx.Left < 0 {
				t.Fatal("the model runs after the cancellation")
			}
			return model(x, b)
		}
	}
	x := fixture.Grid(12, 0, 0.25)
	y := expect.Fill(len(x), func(i int) float64 { return math.Exp(x[i]/2) + math.Sin(float64(i*i))/4 })
	own := func(model fixture.Model, y []float64, opts ...lsq.Option) func() (*nonlinear.Result, error) {
		return func() (*nonlinear.Result, error) {
			return nonlinear.Fit(watched(model), x, y, []float64{1.1, 1.3}, append(opts, lsq.Context(ctx))...)
		}
	}
	curve := func(fit fixture.CurveFit, opts ...lsq.Option) func() (*nonlinear.Result, error) {
		return func() (*nonlinear.Result, error) { return fit(x, y, append(opts, lsq.Context(ctx))...) }
	}
	gradient := nonlinear.Gradient(func(x float64, b, g []float64) {
		g[0] = watched(fixture.Growth)(x, b) / b[0]
		g[1] = x * b[0] * g[0]
	})
	vee := func(x float64, b []float64) float64 { return b[0] * math.Abs(x-b[1]) }
	onKink := expect.Fill(len(x), func(i int) float64 { return math.Abs(x[i] - 1.5) })
	onKink[6] = -0.5
	squared := func(x float64, b []float64) float64 { return b[0] - b[1]*b[1]*x }

	for name, c := range map[string]struct {
		fit func() (*nonlinear.Result, error)
		y   []float64
	}{
		"a profile":          {own(fixture.Growth, y, mle.Profile(0.9)), y},
		"a gradient":         {own(fixture.Growth, y, gradient), y},
		"a robust loss":      {own(fixture.Growth, y, nonlinear.HuberLoss(0.1)), y},
		"a kink":             {own(vee, onKink), onKink},
		"a singular minimum": {own(squared, y), y},
		"a curve":            {curve(nonlinear.FitExponential), y},
		"a curve at a bound": {curve(nonlinear.FitExponential, lsq.Bounds(nil, []float64{math.Inf(1), 0.3})), y},
		"a curve's profile":  {curve(nonlinear.FitMichaelisMenten, nonlinear.FixedAt(1, 9), mle.Profile(0.9)), y},
	} {
		ctx.Left = math.MaxInt
		expect.Must(c.fit())
		looks := math.MaxInt - ctx.Left
		begun := false
		for k := range 101 {
			ctx.Left = k * (looks - 1) / 100
			r, err := c.fit()
			if !errors.Is(err, context.Canceled) || begun && r == nil {
				t.Fatalf("%s, cancelled at %d%%, gives %v and %v", name, k, r, err)
			}
			if r == nil {
				continue
			}
			begun = true
			ctx.Left = math.MaxInt
			rss := fixture.Sum(len(x), func(i int) float64 { return math.Pow(c.y[i]-r.At(x[i]), 2) })
			if r.Stop() != nonlinear.Cancelled || math.Abs(r.RSS()/rss-1) > 1e-9 || !math.IsNaN(r.StdErr()[0]) {
				t.Fatalf("%s, cancelled at %d%% with an RSS of %v, gives\n%v", name, k, rss, r)
			}
		}
		if !begun {
			t.Errorf("%s never gives a result", name)
		}
	}
}
