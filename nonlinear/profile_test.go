package nonlinear_test

// These tests are of profile intervals.

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
)

// At each finite end, a fit that holds the parameter there has the critical F.
func TestAProfileEndsAtTheCriticalF(t *testing.T) {
	const critical = 18.512820512820 // R's qf(0.95, 1, 2)
	x := []float64{1, 2, 4, 8, 16, 32}
	for seed := range expect.Cases(12) {
		rng := expect.Rand(seed)
		slope := []float64{1.2, -1.2}[seed%2]
		y := expect.Fill(6, func(i int) float64 { return 100/(1+math.Pow(6/x[i], slope)) + 2*rng.NormFloat64() })
		r := expect.Must(nonlinear.FitDoseResponse(x, y, mle.Profile(0.95)))
		lo, hi := r.ProfileIntervals()
		if !(lo[2] >= 0 && lo[3]*slope >= 0 && hi[3]*slope >= 0) {
			t.Errorf("seed %d: half or the slope changes its sign, from %v to %v", seed, lo, hi)
		}
		for _, end := range []float64{lo[3], hi[3]} {
			if end != 0 && !math.IsInf(end, 0) {
				// This fit may end with an error, on its way to a limit.
				held, _ := nonlinear.FitDoseResponse(x, y, nonlinear.FixedAt(3, end))
				expect.Near(t, "F at an end of the slope", (held.RSS()-r.RSS())/r.Sigma()/r.Sigma(), critical, 1e-3)
			}
		}
	}
}

// A profile does not depend on whether the parameter is the scale or its logarithm.
func TestAProfileOfAScaleIsThatOfItsLogarithm(t *testing.T) {
	years := fixture.Grid(6, 2000, 1)
	y := []float64{40, 43, 44, 49, 51, 55}
	lo, hi := expect.Must(nonlinear.FitExponential(years, y, mle.Profile(0.95))).ProfileIntervals()
	logModel := func(x float64, b []float64) float64 { return math.Exp(b[0] + b[1]*x) }
	logFit := expect.Must(nonlinear.Fit(logModel, years, y, []float64{-123.5, 0.0636}, mle.Profile(0.95)))
	logLo, logHi := logFit.ProfileIntervals()
	want := []float64{math.Exp(logLo[0]), math.Exp(logHi[0])}
	expect.AllNear(t, "a scale far from the data", []float64{lo[0], hi[0]}, want, 1e-5)
}

// These doses show only a power law, which the curve reaches as half grows without limit.
func TestAPowerLawIsNoDoseResponse(t *testing.T) {
	doses := slices.Repeat(expect.Fill(6, func(i int) float64 { return 1e-9 * math.Pow(3.16, float64(i)) }), 2)
	y := []float64{
		102.71821111227524,
		106.43567242616763,
		87.1041912388134,
		81.31393334777181,
		73.68318812479438,
		55.78597854600594,
		107.15292421915989,
		96.97504927456578,
		96.71294333634025,
		97.81639117379937,
		76.54715909102507,
		39.140887659901054,
	}
	if r, err := nonlinear.FitDoseResponse(doses, y); err == nil {
		t.Errorf("there is no minimum, and yet:\n%v", r)
	}
}

// leastOverSlopes returns the least RSS of an S-curve in t with that midpoint, by a search of its own over the slope.
// The heights are linear, and without a baseline the lower one is 0.
func leastOverSlopes(t, y []float64, midpoint float64, baseline bool) float64 {
	rss := func(logSlope float64) float64 {
		shape := expect.Fill(len(t), func(i int) float64 {
			return 1 / (1 + math.Exp(-math.Exp(logSlope)*(t[i]-midpoint)))
		})
		var s, ss, sy, total, squares float64
		for i, v := range shape {
			s = s + v
			ss = ss + v*v
			sy = sy + v*y[i]
			total = total + y[i]
			squares = squares + y[i]*y[i]
		}
		if baseline {
			n := float64(len(t))
			ss = ss - s*s/n
			sy = sy - s*total/n
			squares = squares - total*total/n
		}
		return squares - sy*sy/max(ss, 1e-9)
	}
	best := math.Inf(1)
	at := 0.0
	from, to := -5.0, 16.0
	for step := 0.05; step > 1e-6; step /= 10 {
		for v := from; v <= to; v += step {
			if r := rss(v); r < best {
				best = r
				at = v
			}
		}
		from, to = at-step, at+step
	}
	return best
}

// Where one dose alone is on the slope of a curve, an ever steeper one passes through it, and the midpoint's interval
// ends at that dose.
func TestProfilesOfSteepCurvesEnd(t *testing.T) {
	doses := expect.Fill(12, func(i int) float64 { return math.Pow(10, float64(i/2-3)) })
	responses := []float64{1, 1, -4, -3, 16, 18, 96, 95, 101, 96, 101, 103}
	r := expect.Must(nonlinear.FitDoseResponse(doses, responses, mle.Profile(0.95)))
	lo, _ := r.ProfileIntervals()
	expect.Near(t, "the least half", lo[2], 0.1, 1e-5)

	logs := expect.Fill(12, func(i int) float64 { return math.Log(doses[i]) })
	for seed := range expect.Cases(40) {
		rng := expect.Rand(seed)
		midpoint := -3 + 4*rng.Float64()
		slope := 1 + 2*rng.Float64()
		baseline := seed%2 == 0
		y := expect.Fill(12, func(i int) float64 {
			return 100/(1+math.Exp(slope*(midpoint-logs[i]))) + 3*rng.NormFloat64()
		})
		fit := nonlinear.FitLogistic
		x := logs
		place := func(v float64) float64 { return v }
		critical := 2.262157162798205 // the quantile of t on 9 degrees of freedom
		if baseline {
			fit = nonlinear.FitDoseResponse
			x = doses
			place = math.Log
			critical = 2.306004135204166 // on 8
		}
		r, err := fit(x, y, mle.Profile(0.95))
		if errors.Is(err, lsq.ErrSingular) || errors.Is(err, lsq.ErrNoConvergence) { // the best curve is a step
			continue
		}
		limit := expect.Must(r, err).RSS() + math.Pow(critical*r.Sigma(), 2)
		lo, hi := r.ProfileIntervals()
		for sign, end := range map[float64]float64{-1: place(lo[2]), +1: place(hi[2])} {
			const step = 2e-3
			inside := leastOverSlopes(logs, y, end-sign*step, baseline)
			outside := leastOverSlopes(logs, y, end+sign*step, baseline)
			if !(inside < limit && outside > limit) {
				t.Errorf("seed %d: %v is no end of the interval about %v", seed, end, place(r.Coef()[2]))
			}
		}
	}
}
