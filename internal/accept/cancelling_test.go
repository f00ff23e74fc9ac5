package accept

// This test cancels each call that takes a context, at several moments of its work.

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/lasso"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/orthogonal"
	"github.com/lsq/lsq/robust"
)

// A countdown is a context that is cancelled once it has been looked at so often.
type countdown struct {
	context.Context
	left atomic.Int64
}

func (f *countdown) Err() error {
	if f.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestContextCancelsEveryCall(t *testing.T) {
	p := fixture.NewPanel(expect.Rand(1))
	positive := expect.Fill(len(p.Y), func(i int) float64 { return math.Exp(p.Z[i] + p.X[i]/9) })
	d := p.Design().Intercept().Spline("s", p.W, 2)
	sums := fixture.Accumulate(p.Design(), p.Y)
	fit := expect.Must(lsq.Fit(d, p.Y))
	before := sums.String()
	var polls *countdown
	watched := func(v float64) float64 {
		if polls.left.Load() < 0 {
			t.Error("the caller's code runs after the cancellation")
		}
		return v
	}
	for name, call := range map[string]func(ctx lsq.Option) error{
		"Fit": func(ctx lsq.Option) error { return expect.Err(lsq.Fit(d, p.Y, ctx, lsq.Clusters(p.User))) },
		"a Func": func(ctx lsq.Option) error {
			return expect.Err(lsq.Fit(p.Design().Func("f", p.W, watched).Absorb("user", p.User), p.Y, ctx))
		},
		"FitLine":   func(ctx lsq.Option) error { return expect.Err(lsq.FitLine(p.X, p.Y, ctx)) },
		"Diagnose":  func(ctx lsq.Option) error { return expect.Err(fit.Diagnose(d, p.Y, ctx)) },
		"Residuals": func(ctx lsq.Option) error { return expect.Err(fit.Residuals(d, p.Y, ctx)) },
		"intervals": func(ctx lsq.Option) error {
			_, _, err := fit.PredictionIntervals(d, 0.9, ctx)
			return err
		},
		"Solve": func(ctx lsq.Option) error { return expect.Err(sums.Solve(ctx)) },
		"AddDesign": func(ctx lsq.Option) error {
			n := fixture.Shipped(sums)
			err := n.AddDesign(p.Design(), p.Y, ctx)
			if err != nil && n.String() != before {
				t.Error("a cancelled batch changed the sums")
			}
			return err
		},
		"lasso.Fit": func(ctx lsq.Option) error { return expect.Err(lasso.Fit(d, p.Y, ctx)) },
		"lasso.FitShards": func(ctx lsq.Option) error {
			return expect.Err(lasso.FitShards([]*lsq.NormalEquations{sums, sums}, lasso.Mix(0.5), ctx))
		},
		"FitGamma": func(ctx lsq.Option) error { return expect.Err(glm.FitGamma(d, positive, ctx)) },
		"FitHuber": func(ctx lsq.Option) error { return expect.Err(robust.FitHuber(d, p.Y, ctx)) },
		"FitTheilSen": func(ctx lsq.Option) error {
			return expect.Err(robust.FitTheilSen(p.X, p.Y, ctx))
		},
		"FitLAD": func(ctx lsq.Option) error {
			return expect.Err(robust.FitLAD(fixture.LineDesign(fixture.Grid(9000, 0, 1)),
				expect.Normal(expect.Rand(1), 9000, 0, 1), ctx))
		},
		"York": func(ctx lsq.Option) error {
			return expect.Err(orthogonal.FitLine(p.X, p.Y, orthogonal.Sigmas(positive, positive), ctx))
		},
		"Deming": func(ctx lsq.Option) error {
			return expect.Err(orthogonal.FitLine(p.X, p.Y, orthogonal.VarianceRatio(1), ctx))
		},
		"FitPlane": func(ctx lsq.Option) error {
			return expect.Err(orthogonal.FitPlane([][]float64{{0, 1}, {2, 4}, {5, 9}}, ctx))
		},
		"mle.Fit": func(ctx lsq.Option) error {
			return expect.Err(mle.Fit(mle.Weibull, positive, ctx, mle.Profile(0.9)))
		},
		"Maximize": func(ctx lsq.Option) error {
			logDensity := func(x float64, b []float64) float64 { return watched(-math.Cosh(x - b[0])) }
			return expect.Err(mle.Maximize(logDensity, p.Z, []float64{1}, ctx))
		},
		"a curve": func(ctx lsq.Option) error { return expect.Err(nonlinear.FitExponential(p.Z, positive, ctx)) },
		"a model": func(ctx lsq.Option) error {
			model := func(x float64, b []float64) float64 { return watched(fixture.Growth(x, b)) }
			r, err := nonlinear.Fit(model, p.Z, positive, []float64{1, 0.1}, ctx)
			if r != nil && err != nil && r.Stop() != nonlinear.Cancelled {
				t.Errorf("the fit says that it %v", r.Stop())
			}
			return err
		},
	} {
		polls = &countdown{Context: context.Background()}
		for range 2 { // the first may also work out a fit's errors
			polls.left.Store(math.MaxInt64)
			expect.OK(call(lsq.Context(polls)))
		}
		looks := math.MaxInt64 - polls.left.Load()
		for k := range int64(9) {
			polls.left.Store(k * (looks - 1) / 8)
			if err := call(lsq.Context(polls)); !errors.Is(err, context.Canceled) || looks < 3 {
				t.Errorf("%s, cancelled at %d eighths of %d looks, gives %v", name, k, looks, err)
			}
		}
	}
	var none context.Context
	expect.Error(t, expect.Err(lsq.Fit(d, p.Y, lsq.Context(none))), lsq.ErrDomain, "nil")
}
