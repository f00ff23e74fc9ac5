package infer_test

// These tests are of lines over time, and their forecasts.

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// trendsOf returns the textbook's trend of the samples from FitTrend, and from a TrendStream.
func trendsOf(times []time.Time, y []float64) []*lsq.Trend {
	var stream lsq.TrendStream
	for i := range times {
		expect.OK(stream.Add(times[i], y[i]))
	}
	return []*lsq.Trend{
		expect.Must(lsq.FitTrend(times, y, lsq.Independent())),
		expect.Must(stream.Solve(lsq.Independent())),
	}
}

func TestTrendLosesNoNanosecond(t *testing.T) {
	line := expect.Must(lsq.FitLine(fixture.X, fixture.Y))
	lo, hi := line.CoefIntervals(0.9)
	for _, step := range []time.Duration{1, time.Second, 40*365*24*time.Hour + 1} {
		for _, trend := range trendsOf(fixture.EveryStep(step), fixture.Y) {
			next := fixture.Noon.Add(5 * step)
			got := []float64{trend.Slope(step), trend.At(next), trend.R2()}
			expect.AllNear(t, step.String(), got, []float64{0.8, 5.4, 0.64}, 0)

			got = slices.Concat(
				fixture.Pair(trend.MeanInterval(next, 0.9)),
				fixture.Pair(trend.PredictionInterval(next, 0.9)),
				fixture.Pair(trend.SlopeInterval(step, 0.9)),
			)
			want := slices.Concat(
				fixture.Pair(line.MeanInterval(5, 0.9)),
				fixture.Pair(line.PredictionInterval(5, 0.9)),
				[]float64{lo[1], hi[1]},
			)
			expect.AllNear(t, "intervals", got, want, 1e-13)

			got = expect.Must(trend.Diagnose(fixture.EveryStep(step), fixture.Y)).Leverage
			expect.AllNear(t, "leverage", got, []float64{.6, .3, .2, .3, .6}, 0)
			if when, ok := trend.Reaches(7, fixture.Noon); !ok || !when.Equal(fixture.Noon.Add(7*step)) {
				t.Errorf("with steps of %v it reaches 7 at %v, %v", step, when, ok)
			}
		}
	}
	// Further apart than a Duration can say, and yet one nanosecond decides.
	old := fixture.Noon.AddDate(-900, 0, 0)
	for _, trend := range trendsOf([]time.Time{old, old.Add(1), fixture.Noon, fixture.Noon}, []float64{-1, 1, 0, 0}) {
		span := float64(fixture.Noon.Unix()-old.Unix()) * 1e9
		expect.Near(t, "slope", trend.Slope(1), 1/(span*span), 1e-9)
	}
}

func TestReachesSaysWhetherATrendGetsThere(t *testing.T) {
	rising := trendsOf(fixture.EveryStep(time.Hour), fixture.Y)[0]
	flat := trendsOf(fixture.EveryStep(time.Hour), fixture.Repeat(5, .1))[0]
	for name, c := range map[string]struct {
		trend *lsq.Trend
		limit float64
		after time.Time
		want  bool
	}{
		"flat":    {flat, 1, fixture.Noon, false},
		"passed":  {rising, 1, fixture.Noon, false},
		"NaN":     {rising, math.NaN(), fixture.Noon, false},
		"too far": {rising, 1e300, fixture.Noon, false},
		"zero":    {new(lsq.Trend), 1, fixture.Noon, false},
		"level":   {flat, .1, fixture.Noon, true},
		"earlier": {rising, 1, time.Time{}, true},
	} {
		if _, ok := c.trend.Reaches(c.limit, c.after); ok != c.want {
			t.Errorf("%s: Reaches reports %v", name, ok)
		}
	}
}

func TestAForecastIsWhereTheBandMeetsTheLimit(t *testing.T) {
	hours := func(h float64) time.Time { return fixture.Noon.Add(time.Duration(h * float64(time.Hour))) }
	times := fixture.EveryStep(time.Hour)
	rising := expect.Must(lsq.FitTrend(times, []float64{10, 21, 29, 42, 49}, lsq.Independent()))
	unsure := expect.Must(lsq.FitTrend(times, []float64{10, 14, 9, 15, 11}, lsq.Independent()))
	f := expect.Must(rising.RisesTo(100, hours(4), 0.95))
	_, upper := rising.MeanInterval(f.Earliest, 0.95)
	lower, _ := rising.MeanInterval(f.Latest, 0.95)
	gotValues := []float64{rising.At(f.When), upper, lower}
	expect.AllNear(t, "the line and its band", gotValues, fixture.Repeat(3, 100), 1e-12)

	falling := expect.Must(lsq.FitTrend(times, []float64{-10, -21, -29, -42, -49}, lsq.Independent()))
	mirrored := expect.Must(falling.FallsTo(-100, hours(4), 0.95))
	if mirrored != f || *fixture.Reloaded(&f) != f {
		t.Errorf("the mirror of %v is %v", f, mirrored)
	}
	open := expect.Must(unsure.RisesTo(100, hours(4), 0.95))
	_, upper = unsure.MeanInterval(open.Earliest, 0.95)
	expect.Near(t, "an open range", upper, 100, 1e-12)
	for _, c := range []struct {
		got  lsq.Forecast
		want string
	}{
		{open, "to never)"},
		{expect.Must(unsure.FallsTo(-100, hours(4), 0.95)), "never (20"},
		{expect.Must(rising.FallsTo(5, hours(4), 0.95)), "never"},
		{expect.Must(rising.RisesTo(5, hours(4), 0.95)), "already past"},
		{expect.Must(rising.RisesTo(49, hours(4), 0.95)), "already past (" + hours(4).Format(time.RFC3339) + " to 20"},
		{
			expect.Must(expect.Must(lsq.FitTrend(times, fixture.Grid(5, 0, 1))).RisesTo(9, fixture.Noon, 0.95)),
			hours(9).Format(time.RFC3339),
		},
	} {
		expect.Contains(t, c.got.String(), c.want)
		if c.got.Past && c.got.When != hours(4) {
			t.Errorf("a past limit is reached at %v", c.got.When)
		}
	}
	expect.Error(t, expect.Err(rising.RisesTo(1, fixture.Noon, 95)), lsq.ErrDomain, "level")
}

func TestTrendsPrintAtAnyPace(t *testing.T) {
	for step, want := range map[time.Duration]string{
		time.Millisecond: "1 per millisecond",
		5:                "0.2 per nanosecond",
		time.Second:      "1 per second",
	} {
		start := fixture.Noon.Truncate(time.Second).Add(400 * step)
		times := []time.Time{start, start.Add(step), start.Add(2 * step)}
		trend := expect.Must(lsq.FitTrend(times, []float64{10, 11, 12}, lsq.Independent()))
		expect.Contains(t, trend.String(), "y = 11 at", want)
	}
}

func TestTrendRefusesBadInput(t *testing.T) {
	err := expect.Err(lsq.FitTrend(fixture.EveryStep(0), fixture.Y))
	expect.Error(t, err, lsq.ErrSingular, "does not vary")
	if strings.Contains(err.Error(), "DropDependent") {
		t.Errorf("FitTrend does not take that option: %v", err)
	}
	expect.Error(t, expect.Err(lsq.FitTrend(fixture.EveryStep(1), fixture.Y[:2])), lsq.ErrShape)
	expect.Error(t, expect.Err(lsq.FitTrend(nil, nil)), lsq.ErrTooFewRows)
	expect.Error(t, expect.Err(lsq.NewTrendWindow(0)), lsq.ErrDomain)
	expect.Error(t, new(lsq.TrendStream).Add(fixture.Noon, math.Inf(1)), lsq.ErrNotFinite)
	expect.Error(t, expect.Err(new(lsq.TrendStream).Solve()), lsq.ErrTooFewRows)

	fit := expect.Must(lsq.FitTrend(fixture.EveryStep(1), fixture.Replaced(fixture.Y, 2, math.NaN()),
		lsq.SkipMissing()))
	got := fit.At(fixture.Noon)
	expect.Near(t, "without a missing sample", got, 1.65, 0)
}
