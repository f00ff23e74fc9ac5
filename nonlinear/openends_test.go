package nonlinear_test

import (
	"context"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
)

func TestOpenEndsOutliveTheCallersSlicesAndContext(t *testing.T) {
	dose := []float64{0, 0.1, 0.3, 1, 3, 10, 30, 100}
	response := []float64{2, -3, 4, 1, 9, 15, 41, 64}
	wantLo, wantHi := expect.Must(nonlinear.FitDoseResponse(dose, response, mle.Profile(0.9))).CoefIntervals(0.95)

	ctx, cancel := context.WithCancel(context.Background())
	r := expect.Must(nonlinear.FitDoseResponse(dose, response, lsq.Context(ctx)))
	cancel()
	clear(dose)
	clear(response)
	var group sync.WaitGroup
	for _, intervals := range []func(float64) (lo, hi []float64){r.CoefIntervals, r.Estimates.CoefIntervals} {
		group.Add(1)
		go func() {
			defer group.Done()
			lo, hi := intervals(0.95)
			expect.AllNear(t, "intervals", slices.Concat(lo, hi), slices.Concat(wantLo, wantHi), 0)
		}()
	}
	group.Wait()
}

// As its rate falls, an exponential comes to fit the first row alone. If that fits well enough, the rate has no end.
func TestALevelProfileIsOpen(t *testing.T) {
	x := fixture.Grid(8, 0, 1)
	y := []float64{2, 0.5, -0.6, 0.7, -0.4, 0.5, -0.7, 0.3}
	lo, _ := expect.Must(nonlinear.FitExponential(x, y, mle.Profile(0.95))).ProfileIntervals()
	if !math.IsInf(lo[1], -1) {
		t.Errorf("the rate ends at %v", lo[1])
	}
}

func TestACurveDoesNotCreepAfterNoise(t *testing.T) {
	for seed := range expect.Cases(100) {
		rng := expect.Rand(seed)
		x := expect.Fill(200, func(int) float64 { return 10 * rng.Float64() })
		r, _ := nonlinear.FitDoseResponse(x, expect.Normal(rng, len(x), 0, 1))
		if r.Stop() == nonlinear.IterationLimit || r.Iterations() > 1500 {
			t.Errorf("seed %d: %v at iteration %d", seed, r.Stop(), r.Iterations())
		}
	}
}
