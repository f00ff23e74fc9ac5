package accept

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 123456789, time.UTC)

func everyStep(step time.Duration) []time.Time {
	return expect.Fill(5, func(i int) time.Time { return noon.Add(time.Duration(i) * step) })
}

func trendsOf(times []time.Time, y []float64) []*lsq.Trend {
	var stream lsq.TrendStream
	for i := range times {
		expect.OK(stream.Add(times[i], y[i]))
	}
	return []*lsq.Trend{expect.Must(lsq.FitTrend(times, y)), expect.Must(stream.Solve())}
}

func TestTrendLosesNoNanosecond(t *testing.T) {
	line := expect.Must(lsq.FitLine(baseX, baseY))
	lo, hi := line.CoefIntervals(0.9)
	for _, step := range []time.Duration{1, time.Second, 40*365*24*time.Hour + 1} {
		for _, trend := range trendsOf(everyStep(step), baseY) {
			next := noon.Add(5 * step)
			expect.AllNear(t, step.String(), list(trend.Slope(step), trend.At(next), trend.R2()), list(0.8, 5.4, 0.64), 0)
			expect.AllNear(t, "intervals",
				slices.Concat(list(trend.MeanInterval(next, 0.9)), list(trend.PredictionInterval(next, 0.9)), list(trend.SlopeInterval(step, 0.9))),
				slices.Concat(list(line.MeanInterval(5, 0.9)), list(line.PredictionInterval(5, 0.9)), list(lo[1], hi[1])), 1e-13)
			expect.AllNear(t, "leverage", expect.Must(trend.Diagnose(everyStep(step), baseY)).Leverage, list(.6, .3, .2, .3, .6), 0)
			if when, ok := trend.Reaches(7, noon); !ok || !when.Equal(noon.Add(7*step)) {
				t.Errorf("with steps of %v it reaches 7 at %v, %v", step, when, ok)
			}
		}
	}
	// Further apart than a Duration can say, and yet one nanosecond decides.
	old := noon.AddDate(-900, 0, 0)
	for _, trend := range trendsOf([]time.Time{old, old.Add(1), noon, noon}, list(-1, 1, 0, 0)) {
		span := float64(noon.Unix()-old.Unix()) * 1e9
		expect.Near(t, "slope", trend.Slope(1), 1/(span*span), 1e-9)
	}
}

func TestTrendThatNeverReaches(t *testing.T) {
	rising, flat := trendsOf(everyStep(time.Hour), baseY)[0], trendsOf(everyStep(time.Hour), list(.1, .1, .1, .1, .1))[0]
	for name, ok := range map[string]bool{
		"flat":      second(flat.Reaches(1, noon)),
		"passed":    second(rising.Reaches(1, noon)),
		"NaN":       second(rising.Reaches(nan, noon)),
		"too far":   second(rising.Reaches(1e300, noon)),
		"zero":      second(new(lsq.Trend).Reaches(1, noon)),
		"! level":   !second(flat.Reaches(.1, noon)),
		"! earlier": !second(rising.Reaches(1, time.Time{})),
	} {
		if ok {
			t.Errorf("wrong answer for %q", name)
		}
	}
}

func second[T any](_ T, ok bool) bool { return ok }

func TestTrendWindow(t *testing.T) {
	rng, now := expect.Rand(1), noon
	const span, year = time.Minute, 8760 * time.Hour
	w := expect.Must(lsq.NewTrendWindow(span))
	expect.OK(w.Add(now.Add(year), 1e9)) // even the first sample may be a stray
	var times []time.Time
	var y []float64
	add := func(when time.Time, value float64) {
		expect.OK(w.Add(when, value))
		times, y = append(times, when), append(y, value)
	}
	add(now, 0)
	for i := range expect.Cases(4000) {
		now = now.Add(pick(rng, 0, 1, time.Second/4, time.Second/4, time.Second/2))
		if i%700 == 699 { // a real gap, which the next sample confirms
			now = now.Add(pick(rng, span, span/2, year))
			add(now, 0)
		}
		if add(now, rng.NormFloat64()); i%500 == 100 {
			add(now, 1e250)
		}
		switch rng.IntN(12) {
		case 0:
			expect.OK(w.Add(now.Add(pick(rng, span, year)), 1e9))
			add(now, 0)
		case 1:
			expect.Error(t, w.Add(now.Add(-pick(rng, span, year)), 1e9), lsq.ErrDomain, "before the latest")
		case 2, 3, 4, 5, 6, 7:
			add(now.Add(-time.Duration(rng.Int64N(int64(span)))), rng.NormFloat64())
		}
		for k, when := range slices.Backward(times) {
			if now.Sub(when) >= span {
				times, y = slices.Delete(times, k, k+1), slices.Delete(y, k, k+1)
			}
		}
		got, err := w.Solve()
		if want, wantErr := lsq.FitTrend(times, y); (err == nil) != (wantErr == nil) {
			t.Fatalf("sample %d: %v, want %v", i, err, wantErr)
		} else if err == nil {
			expect.AllNear(t, fmt.Sprint("sample ", i), list(got.Slope(span), float64(got.DF())), list(want.Slope(span), float64(want.DF())), 3e-16)
		}
	}
}

func TestAWindowRecoversFromAWrongClock(t *testing.T) {
	w := expect.Must(lsq.NewTrendWindow(time.Hour))
	for i := range 30 {
		when := noon.Add(time.Duration(i) * time.Minute)
		if i >= 10 && i < 14 {
			when = when.AddDate(1, 0, 0)
		}
		w.Add(when, float64(i*i)) // which refuses the first sample after the clock is put right
	}
	expect.Near(t, "DF", float64(expect.Must(w.Solve()).DF()), 24, 0)
}

func TestTrendsPrintAtAnyPace(t *testing.T) {
	for step, want := range map[time.Duration]string{time.Millisecond: "1 per millisecond", 5: "0.2 per nanosecond", time.Second: "1 per second"} {
		trend := expect.Must(lsq.FitTrend([]time.Time{noon.Truncate(time.Second).Add(400 * step), noon.Truncate(time.Second).Add(401 * step), noon.Truncate(time.Second).Add(402 * step)}, list(10, 11, 12)))
		expect.Contains(t, trend.String(), "y = 11 at", want)
	}
}

func TestTrendRefusesBadInput(t *testing.T) {
	err := expect.Err(lsq.FitTrend(everyStep(0), baseY))
	if expect.Error(t, err, lsq.ErrSingular, "does not vary"); strings.Contains(err.Error(), "DropDependent") {
		t.Errorf("FitTrend does not take that option: %v", err)
	}
	expect.Error(t, expect.Err(lsq.FitTrend(everyStep(1), baseY[:2])), lsq.ErrShape)
	expect.Error(t, expect.Err(lsq.FitTrend(nil, nil)), lsq.ErrTooFewRows)
	expect.Error(t, expect.Err(lsq.NewTrendWindow(0)), lsq.ErrDomain)
	expect.Error(t, new(lsq.TrendStream).Add(noon, inf), lsq.ErrNotFinite)
	expect.Error(t, expect.Err(new(lsq.TrendStream).Solve()), lsq.ErrTooFewRows)
	expect.Near(t, "without a missing sample", expect.Must(lsq.FitTrend(everyStep(1), replaced(baseY, 2, nan), lsq.SkipMissing())).At(noon), 1.65, 0)
}
