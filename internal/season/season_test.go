package season_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// monday is the start of every series, and is no round time.
var monday = time.Date(2026, time.March, 2, 0, 0, 0, 123456789, time.UTC)

// sampled returns n samples of a metric, a step apart, with independent noise of that size.
func sampled(metric func(time.Time) float64, n int, step time.Duration, noise float64) ([]time.Time, []float64) {
	rng := expect.Rand(n)
	times := expect.Fill(n, func(i int) time.Time { return monday.Add(time.Duration(i) * step) })
	return times, expect.Fill(n, func(i int) float64 { return metric(times[i]) + noise*rng.NormFloat64() })
}

// turns returns the periods since the start.
func turns(when time.Time, period time.Duration) float64 {
	return float64(when.Sub(monday)) / float64(period)
}

// office is a load that grows by a tenth a day, and rises in the daytime, though much less at weekends.
func office(when time.Time) float64 {
	height := 30.0
	if when.Weekday() == time.Saturday || when.Weekday() == time.Sunday {
		height = 8
	}
	return 20 + 0.1*turns(when, day) + height*(1-math.Cos(2*math.Pi*turns(when, day)))/2
}

func TestSeasonsFollowWeekdaysAndWeekends(t *testing.T) {
	times, y := sampled(office, 4*7*48, day/48, 1)
	window := expect.Must(lsq.NewTrendWindow(5 * week))
	for i := range times {
		expect.OK(window.Add(times[i^1], y[i^1])) // every second sample is late
	}
	trend := expect.Must(lsq.FitTrend(times, y, lsq.Seasons(week, day)))
	expect.Near(t, "slope", trend.Slope(day), 0.1, 0.1)
	expect.Contains(t, trend.String(), "repeating every 24h and 168h")
	for when := monday.Add(4 * week); when.Before(monday.Add(5 * week)); when = when.Add(time.Hour) {
		if miss := trend.At(when) - office(when); math.Abs(miss) > 1 {
			t.Fatalf("the trend is off by %v on %v", miss, when)
		}
	}

	ask := func(trend *lsq.Trend) []float64 {
		later := monday.Add(9 * week)
		forecast := expect.Must(trend.RisesTo(60, later, 0.95))
		return slices.Concat(trend.StdErr(), fixture.Pair(trend.PredictionInterval(later, 0.95)),
			[]float64{turns(forecast.When, day), turns(forecast.Earliest, day)})
	}
	expect.AllNear(t, "saved", ask(fixture.Reloaded(trend)), ask(trend), 0)
	expect.AllNear(t, "window", ask(expect.Must(window.Solve(lsq.Seasons(day, week)))), ask(trend), 0)
	residuals := expect.Must(trend.Diagnose(times, y)).Residuals
	expect.Near(t, "a residual", residuals[9], y[9]-trend.At(times[9]), 1e-11)
}

func TestASeasonGetsOnlyTheHarmonicsThatItNeeds(t *testing.T) {
	const period = 1001 * time.Nanosecond
	metric := func(when time.Time) float64 {
		angle := 2 * math.Pi * float64(when.Sub(monday)%period) / float64(period)
		return 5 + math.Sin(angle) + 0.5*math.Cos(3*angle)
	}
	times, y := sampled(metric, 900, 13*time.Nanosecond, 0)
	trend := expect.Must(lsq.FitTrend(times, y, lsq.Seasons(period)))
	if names := trend.Names(); len(names) != 8 || names[7] != "1.001µs[cos 3]" {
		t.Errorf("the columns are %q", names)
	}
	later := monday.Add(time.Millisecond + 7)
	expect.Near(t, "a far phase", trend.At(later), metric(later), 1e-12)
}

// The forecast must be the first crossing that a fine scan of At finds, also for periods that share no cycle.
func TestAForecastFindsTheFirstPeakThatGetsThere(t *testing.T) {
	for seed := range expect.Cases(24) {
		rng := expect.Rand(seed)
		sign, second := float64(1-seed%2*2), []time.Duration{week, 61*time.Hour + time.Second}[seed/2%2]
		slope, phase := 0.3*rng.NormFloat64()+0.2, 6*rng.Float64()
		metric := func(when time.Time) float64 {
			daily := math.Exp(2 * math.Sin(2*math.Pi*turns(when, day)))
			return sign * (slope*turns(when, day) + daily + 3*math.Sin(2*math.Pi*turns(when, second)+phase))
		}
		times, y := sampled(metric, 3*7*24, time.Hour, 0.3)
		trend := expect.Must(lsq.FitTrend(times, y, lsq.Seasons(day, second)))
		from, limit := times[len(times)-1], 21*slope+7+6*rng.Float64()
		forecast := trend.RisesTo
		if sign < 0 {
			forecast = trend.FallsTo
		}
		got := expect.Must(forecast(sign*limit, from, 0.95))

		end := from.Add(60 * day)
		if !got.When.IsZero() {
			end = slices.MinFunc([]time.Time{end, got.When}, time.Time.Compare)
			expect.Near(t, "the value there", trend.At(got.When), sign*limit, 1e-11)
			if got.Earliest.After(got.When) || !got.Latest.IsZero() && got.Latest.Before(got.When) {
				t.Errorf("seed %d: the range of %v leaves out the forecast", seed, got)
			}
		}
		for when := from; when.Before(end); when = when.Add(7 * time.Minute) {
			if sign*trend.At(when) > limit {
				t.Fatalf("seed %d: the forecast is %v, and the trend gets there on %v", seed, got, when)
			}
		}
		if when, _ := trend.Reaches(sign*limit, from); !when.Equal(got.When) {
			t.Errorf("seed %d: Reaches gives %v for %v", seed, when, got)
		}
	}
}

func TestAPeakThatOnlyTouchesTheLimitReachesIt(t *testing.T) {
	wave := func(when time.Time) float64 { return 10 * math.Sin(2*math.Pi*turns(when, day)) }
	times, y := sampled(wave, 500, time.Hour, 0)
	trend := expect.Must(lsq.FitTrend(times, y, lsq.Seasons(day)))
	for _, limit := range []float64{10, 10 + 1e-13, 10 - 1e-13} {
		forecast := expect.Must(trend.RisesTo(limit, monday.Add(21*day), 0.95))
		if !forecast.When.IsZero() {
			expect.Near(t, "the value there", trend.At(forecast.When), limit, 1e-10)
		}
	}
}

func TestSeasonsTakeTheSandwichOfTheirDesignInAnyOrder(t *testing.T) {
	wave := func(when time.Time) float64 { return 10 * math.Sin(2*math.Pi*turns(when, day)) }
	times, y := sampled(wave, 200, time.Hour, 1)
	x := expect.Fill(200, func(i int) float64 { return float64(times[i].Sub(monday.Truncate(day))) })
	for range 2 {
		trend := expect.Must(lsq.FitTrend(times, y, lsq.Seasons(day), lsq.Autocorrelated(5)))
		design := lsq.NewDesign().Intercept().Column("t", x).Harmonics("24h", x, float64(day), len(trend.Coef())/2-1)
		_, inOrder := sampled(wave, 200, time.Hour, 1)
		want := expect.Must(lsq.Fit(design, inOrder, lsq.Autocorrelated(5)))
		expect.AllNear(t, "errors", trend.StdErr()[1:], want.StdErr()[1:], 1e-9)
		times, y = slices.Concat(times[70:], times[:70]), slices.Concat(y[70:], y[:70])
	}
}

func TestASeasonThatTheSamplesCannotShowIsRefused(t *testing.T) {
	fit := func(n int, step time.Duration, periods ...time.Duration) error {
		times, y := sampled(office, n, step, 1)
		return expect.Err(lsq.FitTrend(times, y, lsq.Seasons(periods...)))
	}
	expect.OK(fit(48, time.Hour, day))
	expect.OK(fit(14, day, week))
	expect.Error(t, fit(13*24, time.Hour, day, week), lsq.ErrTooFewRows, "168h", "twice")
	expect.Error(t, fit(90, day, day), lsq.ErrTooFewRows, "too sparse", "24h")
	expect.Error(t, fit(90, day/2, day), lsq.ErrTooFewRows, "too sparse")
	expect.Error(t, fit(99, time.Hour, day, day+time.Minute), lsq.ErrSingular, "24h1m")
	expect.Error(t, fit(99, time.Hour, day, day), lsq.ErrDomain, "twice")
	expect.Error(t, fit(99, time.Hour, -day), lsq.ErrDomain, "positive")
	expect.Error(t, expect.Err(new(lsq.TrendStream).Solve(lsq.Seasons(day))), lsq.ErrDomain, "NewTrendWindow")
}
