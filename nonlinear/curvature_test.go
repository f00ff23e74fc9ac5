package nonlinear_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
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

func TestAReversedMichaelisCurveHasNoIntervals(t *testing.T) {
	x := []float64{1, 2, 4, 8, 16}
	for _, c := range []struct {
		y        []float64
		hasLimit bool
		summary  string
	}{
		{[]float64{0.2, -0.3, 0.1, 0.7, 2.5}, false, "bends the wrong way"},
		{[]float64{10.3, 10, 10.2, 9.8, 10}, true, "must be positive"}, // saturated, with half just below 0
	} {
		r, err := nonlinear.FitMichaelisMenten(x, c.y)
		if !c.hasLimit && err != nil {
			// The reversed curve lies beyond an infinite half. Rounding decides whether the search
			// gets there or stops on the way, and either must leave the caller without an interval.
			expect.Error(t, err, lsq.ErrSingular)
			c.summary = ""
		} else {
			expect.OK(err)
		}
		lo, hi := r.CoefIntervals(0.95)
		if math.IsNaN(lo[0]) == c.hasLimit || math.IsNaN(hi[0]) == c.hasLimit || !math.IsNaN(lo[1]) {
			t.Errorf("y = %v: the intervals are from %v to %v", c.y, lo, hi)
		}
		expect.Contains(t, r.String(), c.summary)
	}
}
