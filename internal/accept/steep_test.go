package accept

import (
	"errors"
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
)

// leastOverSlopes returns the least RSS of an S-curve in t with that midpoint, by a search of its own over the slope.
// The heights are linear, and without a baseline the lower one is 0.
func leastOverSlopes(t, y []float64, midpoint float64, baseline bool) float64 {
	rss := func(logSlope float64) float64 {
		shape := expect.Fill(len(t), func(i int) float64 { return 1 / (1 + math.Exp(-math.Exp(logSlope)*(t[i]-midpoint))) })
		var s, ss, sy, total, squares float64
		for i, v := range shape {
			s, ss, sy, total, squares = s+v, ss+v*v, sy+v*y[i], total+y[i], squares+y[i]*y[i]
		}
		if n := float64(len(t)); baseline {
			ss, sy, squares = ss-s*s/n, sy-s*total/n, squares-total*total/n
		}
		return squares - sy*sy/max(ss, 1e-9)
	}
	best, at := inf, 0.0
	for from, to, step := -5.0, 16.0, 0.05; step > 1e-6; from, to, step = at-step, at+step, step/10 {
		for v := from; v <= to; v += step {
			if r := rss(v); r < best {
				best, at = r, v
			}
		}
	}
	return best
}

// Where one dose alone is on the slope of a curve, an ever steeper one passes through it, and the midpoint's interval ends at that dose.
func TestProfilesOfSteepCurvesEnd(t *testing.T) {
	doses := expect.Fill(12, func(i int) float64 { return math.Pow(10, float64(i/2-3)) })
	r := expect.Must(nonlinear.FitDoseResponse(doses, list(1, 1, -4, -3, 16, 18, 96, 95, 101, 96, 101, 103), mle.Profile(0.95)))
	lo, _ := r.ProfileIntervals()
	expect.Near(t, "the least half", lo[2], 0.1, 1e-5)

	logs := expect.Fill(12, func(i int) float64 { return math.Log(doses[i]) })
	for seed := range expect.Cases(40) {
		rng := expect.Rand(seed)
		midpoint, slope, baseline := -3+4*rng.Float64(), 1+2*rng.Float64(), seed%2 == 0
		y := expect.Fill(12, func(i int) float64 { return 100/(1+math.Exp(slope*(midpoint-logs[i]))) + 3*rng.NormFloat64() })
		fit, x, place, critical := nonlinear.FitLogistic, logs, func(v float64) float64 { return v }, 2.262157162798205 // t on 9
		if baseline {
			fit, x, place, critical = nonlinear.FitDoseResponse, doses, math.Log, 2.306004135204166 // and on 8
		}
		r, err := fit(x, y, mle.Profile(0.95))
		if errors.Is(err, lsq.ErrSingular) || errors.Is(err, lsq.ErrNoConvergence) { // the best curve is a step
			continue
		}
		limit := expect.Must(r, err).RSS() + math.Pow(critical*r.Sigma(), 2)
		lo, hi := r.ProfileIntervals()
		for sign, end := range map[float64]float64{-1: place(lo[2]), +1: place(hi[2])} {
			const step = 2e-3
			if !(leastOverSlopes(logs, y, end-sign*step, baseline) < limit && leastOverSlopes(logs, y, end+sign*step, baseline) > limit) {
				t.Errorf("seed %d: %v is no end of the interval about %v", seed, end, place(r.Coef()[2]))
			}
		}
	}
}
