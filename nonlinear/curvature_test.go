package nonlinear_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
)

// The model x/b is linear in 1/b, so the exact interval of b is the reciprocal of a slope's.
func TestTheFarEndOfAReciprocalIsExact(t *testing.T) {
	reciprocal := func(x float64, b []float64) float64 { return x / b[0] }
	for _, n := range []int{8, 5000} { // the second is first measured on a subsample
		x := fixture.Grid(n, 1, 1/float64(n))
		y := expect.Normal(expect.Rand(1), n, 0, 0.25*math.Sqrt(float64(n)))
		noise := expect.Must(lsq.FitLine(x, y, lsq.ThroughOrigin())).Coef()[1]
		for i := range y {
			y[i] += (1 - noise) * x[i]
		}
		slopeLo, slopeHi := expect.Must(lsq.FitLine(x, y, lsq.ThroughOrigin())).CoefIntervals(0.95)
		r := expect.Must(nonlinear.Fit(reciprocal, x, y, []float64{2}))
		lo, hi := r.CoefIntervals(0.95)
		expect.Near(t, "Wald's end", lo[0], 2-slopeHi[1], 1e-9)
		expect.Near(t, "the far end", hi[0], 1/slopeLo[1], 1e-9)
		if _, hi := r.CoefIntervals(1 - 1e-15); !math.IsInf(hi[0], 1) {
			t.Errorf("the slope may be 0, but its reciprocal ends at %v", hi[0])
		}
	}
}

func TestAHeldLinearModelAgreesWithALinearFit(t *testing.T) {
	bounds := lsq.Bounds(nil, []float64{math.Inf(1), 0.5})
	r := expect.Must(nonlinear.Fit(fixture.Line, fixture.X, fixture.Y, []float64{0, 0}, bounds))
	line := expect.Must(lsq.FitLine(fixture.X, fixture.Y, bounds))
	lo, hi := r.CoefIntervals(0.9)
	wantLo, wantHi := line.CoefIntervals(0.9)
	got := slices.Concat(lo, hi, r.PValues(), fixture.Pair(r.PredictionInterval(7, 0.9)))
	want := slices.Concat(wantLo, wantHi, line.PValues(), fixture.Pair(line.PredictionInterval(7, 0.9)))
	expect.AllNear(t, "intervals", got, want, 1e-9)
}

func TestACurveKeepsItsIntervalsWhenSaved(t *testing.T) {
	dose := []float64{0, 0.1, 0.3, 1, 3, 10, 30, 100}
	response := []float64{2, -3, 4, 1, 9, 15, 41, 64}
	for _, top := range []float64{math.Inf(1), 75} {
		bounds := lsq.Bounds(nil, []float64{math.Inf(1), top, math.Inf(1), math.Inf(1)})
		r := expect.Must(nonlinear.FitDoseResponse(dose, response, bounds))
		var loaded nonlinear.Result
		expect.OK(json.Unmarshal(expect.Must(json.Marshal(r)), &loaded))
		var estimates lsq.Estimates
		expect.OK(json.Unmarshal(expect.Must(json.Marshal(r.Estimates)), &estimates))
		wantLo, wantHi := r.CoefIntervals(0.95)
		if !(wantLo[2] > 0 && wantHi[1] <= top) {
			t.Errorf("the intervals are %v to %v", wantLo, wantHi)
		}
		for _, e := range []lsq.Estimates{loaded.Estimates, estimates} {
			lo, hi := e.CoefIntervals(0.95)
			expect.AllNear(t, "intervals", append(lo, hi...), slices.Concat(wantLo, wantHi), 0)
		}
		got := fixture.Pair(loaded.PredictionInterval(50, 0.9))
		expect.AllNear(t, "a prediction", got, fixture.Pair(r.PredictionInterval(50, 0.9)), 0)
		expect.Contains(t, loaded.String(), r.String())
	}
}

func TestANegativeMichaelisConstantHasNoInterval(t *testing.T) {
	x := []float64{1, 2, 4, 8, 16}
	for _, c := range []struct {
		y        []float64
		hasLimit bool
		summary  string
	}{
		{[]float64{1.1, 0.2, 0.7, -0.1, 0.5}, false, "so little signal"},
		{[]float64{10.3, 10, 10.2, 9.8, 10}, true, "must be positive"}, // saturated, with half just below 0
	} {
		r := expect.Must(nonlinear.FitMichaelisMenten(x, c.y))
		lo, hi := r.CoefIntervals(0.95)
		if math.IsNaN(lo[0]) == c.hasLimit || math.IsNaN(hi[0]) == c.hasLimit || !math.IsNaN(lo[1]) {
			t.Errorf("y = %v: the intervals are from %v to %v", c.y, lo, hi)
		}
		expect.Contains(t, r.String(), c.summary)
	}
}

func TestConvexDataHasNoMichaelisCurve(t *testing.T) {
	x := []float64{1, 2, 4, 8, 16}
	for seed := range expect.Cases(200) {
		rng := expect.Rand(seed)
		y := expect.Fill(len(x), func(i int) float64 { return x[i] + 0.1*x[i]*x[i] + 0.1*rng.NormFloat64() })
		r, err := nonlinear.FitMichaelisMenten(x, y)
		expect.Error(t, err, lsq.ErrSingular)
		expect.Contains(t, err.Error(), "does not level off")
		if lo, _ := fixture.Reloaded(r).CoefIntervals(0.95); !math.IsNaN(lo[0]) || r.Stop() != nonlinear.Confounded {
			t.Errorf("seed %d: the fit is %v, and its intervals begin at %v", seed, r.Stop(), lo)
		}
	}
}

func TestAnEndIsOpenOnlyIfTheProfileIs(t *testing.T) {
	dose := []float64{0, 0.1, 0.3, 1, 3, 10, 30, 100, 0, 0.1, 0.3, 1, 3, 10, 30, 100}
	for seed := range expect.Cases(100) {
		rng := expect.Rand(seed)
		y := expect.Fill(len(dose), func(i int) float64 { return 100*dose[i]/(50+dose[i]) + 5*rng.NormFloat64() })
		r, err := nonlinear.FitDoseResponse(dose, y, mle.Profile(0.95))
		if err != nil {
			continue
		}
		lo, hi := r.CoefIntervals(0.95)
		profileLo, profileHi := r.ProfileIntervals()
		for j := range lo {
			if math.IsInf(lo[j], -1) && lo[j] != profileLo[j] || math.IsInf(hi[j], 1) && hi[j] != profileHi[j] {
				t.Errorf("seed %d: %v to %v, where the profile gives %v to %v", seed, lo, hi, profileLo, profileHi)
			}
			if math.IsInf(hi[j]-lo[j], 1) {
				expect.Contains(t, r.String(), "open at one end")
			}
		}
	}
}

// Beyond the loss's constant an outlier has a fixed pull, so its size must not move any end.
func TestAnOutliersSizeDoesNotOpenARobustInterval(t *testing.T) {
	dose := slices.Repeat([]float64{0, 0.1, 0.3, 1, 3, 10, 30, 100}, 3)
	for seed := range 6 { // in some of which the top is open, so that the profiles are followed
		rng := expect.Rand(seed)
		y := expect.Fill(len(dose), func(i int) float64 { return 100*dose[i]/(40+dose[i]) + 5*rng.NormFloat64() })
		slopeInterval := func(outlier float64) []float64 {
			y[1] = outlier
			lo, hi := expect.Must(nonlinear.FitDoseResponse(dose, y, nonlinear.HuberLoss(7))).CoefIntervals(0.95)
			return []float64{lo[3], hi[3]}
		}
		expect.AllNear(t, "the interval of the slope", slopeInterval(3000), slopeInterval(30), 1e-4)
	}
}
