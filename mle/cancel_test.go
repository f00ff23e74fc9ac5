package mle_test

// These tests cancel the stages that the module's own test of cancelling does not reach.

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
)

func TestEveryStageReturnsACancellation(t *testing.T) {
	x := fixture.Lifetimes
	ctx := &fixture.Countdown{Context: context.Background()}
	watched := []lsq.Option{lsq.Context(ctx), lsq.Workers(1), mle.Profile(0.9)}
	maximize := func(logDensity func(x float64, b []float64) float64) error {
		return expect.Err(mle.Maximize(func(x float64, b []float64) float64 {
			if ctx.Left < 0 {
				t.Fatal("the log density is called after the cancellation")
			}
			return logDensity(x, b)
		}, x, []float64{-1, 100}, watched...))
	}
	for name, call := range map[string]func() error{
		"a kink": func() error { return maximize(laplace) },
		"an edge": func() error {
			return maximize(func(x float64, b []float64) float64 { return between(x, b[0], b[1]) })
		},
		"a limit":     func() error { return expect.Err(mle.Fit(mle.StudentT, x, watched...)) },
		"a log scale": func() error { return expect.Err(mle.Fit(mle.LogNormal, x, watched...)) },
		"the bootstrap": func() error {
			return expect.Err(expect.Must(mle.Fit(mle.Exponential, x)).GoodnessOfFit(x, watched...))
		},
	} {
		ctx.Left = math.MaxInt
		expect.OK(call())
		looks := math.MaxInt - ctx.Left
		for k := range 21 {
			ctx.Left = int(float64(k) / 20 * float64(looks-1))
			if err := call(); !errors.Is(err, context.Canceled) {
				t.Errorf("%s, cancelled at %d twentieths of %d looks, gives %v", name, k, looks, err)
			}
		}
	}
}
