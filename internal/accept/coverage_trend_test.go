package accept

// These tests count how often the intervals and forecasts of a trend hold the truth, under noise that has memory.

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// A trendCase is a metric: a line, plus steps of size 1 that fade by rho, plus independent noise of the size white.
type trendCase struct {
	rho, white float64
	steps      int  // in the span of the samples
	gaps       bool // two fifths of the span have no samples, and a third of the other steps
	period     int  // of a season, in steps, or 0
	window     bool // the samples pass through a window, which began a span earlier
}

// trendIntervals names what a trial checks, in order.
var trendIntervals = [...]string{"slope", "mean at the end", "next sample", "a span ahead", "forecast"}

// trial draws the metric, and reports whether each of the trendIntervals holds the truth.
func (c trendCase) trial(seed int) (holds [len(trendIntervals)]bool) {
	rng, n := expect.Rand(seed), c.steps
	size, slow := c.white+math.Sqrt(float64(n)), 0.0 // a walk starts on its line
	if c.rho < 1 {
		size = c.white + 1/math.Sqrt(1-c.rho*c.rho)
		slow = (size - c.white) * rng.NormFloat64()
	}
	slope := 6 * size / float64(n)
	at := func(i int) time.Time { return fixture.Noon.Add(time.Duration(i) * time.Minute) }
	mean := func(i int) float64 {
		if c.period == 0 {
			return slope * float64(i)
		}
		return slope*float64(i) + size*math.Exp(math.Sin(2*math.Pi*float64(i)/float64(c.period)))
	}
	values := expect.Fill(5*n, func(i int) float64 {
		slow = c.rho*slow + rng.NormFloat64()
		return mean(i) + slow + c.white*rng.NormFloat64()
	})

	var times []time.Time
	var y []float64
	for i := range n {
		if missing := c.gaps && (5*i > n && 5*i < 3*n || rng.IntN(3) == 0); !missing {
			times, y = append(times, at(i)), append(y, values[i])
		}
	}
	var opts []lsq.Option
	if c.period > 0 {
		opts = append(opts, lsq.Seasons(time.Duration(c.period)*time.Minute))
	}
	trend := expect.Must(lsq.FitTrend(times, y, opts...))
	if c.window {
		window := expect.Must(lsq.NewTrendWindow(time.Duration(n) * time.Minute))
		for i := range 2 * n {
			expect.OK(window.Add(at(i-n), y[i%n]))
		}
		trend = expect.Must(window.Solve())
	}

	between := func(v float64) func(lo, hi float64) bool {
		return func(lo, hi float64) bool { return lo <= v && v <= hi }
	}
	limit := mean(2*n) + 2*size
	crossing := at(n + slices.IndexFunc(append(values[n:], limit), func(v float64) bool { return v >= limit }))
	f := expect.Must(trend.RisesTo(limit, at(n-1), 0.95))
	return [...]bool{
		between(slope)(trend.SlopeInterval(time.Minute, 0.95)),
		between(mean(n - 1))(trend.MeanInterval(at(n-1), 0.95)),
		between(values[n])(trend.PredictionInterval(at(n), 0.95)),
		between(values[2*n])(trend.PredictionInterval(at(2*n), 0.95)),
		holdsTime(f, crossing),
	}
}

func TestTrendsCoverUnderNoiseWithMemory(t *testing.T) {
	t.Parallel()
	cases := []trendCase{
		{rho: 0, steps: 100},
		{rho: 0.9, steps: 100},
		{rho: 1, steps: 30},
		{rho: 1, white: 3, steps: 100},
		{rho: 1, steps: 300, gaps: true},
	}
	if expect.Long() || testing.Short() {
		cases = append(cases,
			trendCase{rho: 0.5, steps: 30},
			trendCase{rho: 0.9, steps: 3000},
			trendCase{rho: 1, white: 2, steps: 30},
			trendCase{rho: 1, steps: 3000},
			trendCase{rho: 1, white: 30, steps: 3000, gaps: true},
			trendCase{rho: 1, steps: 300, window: true},
			trendCase{rho: 1, steps: 500, window: true},
			trendCase{rho: 0, steps: 96, period: 24},
			trendCase{rho: 0.9, steps: 336, period: 168},
			trendCase{rho: 1, white: 2, steps: 336, period: 24},
		)
	}
	trials := plainOrLong(300, 3)
	for _, c := range cases {
		var held [len(trendIntervals)]int
		for seed := range trials {
			for k, holds := range c.trial(seed) {
				if holds {
					held[k]++
				}
			}
		}
		t.Logf("%+v: of %d, %v", c, trials, held)
		for k, name := range trendIntervals {
			if float64(held[k]) < 0.9*float64(trials) && !testing.Short() {
				t.Errorf("%+v: %s holds in %d of %d", c, name, held[k], trials)
			}
		}
	}
}

// Each case has samples at the minutes that it lists, and then one a minute until the metric has reached its limit.
func TestTrendsCoverOnVeryUnevenTimes(t *testing.T) {
	t.Parallel()
	burstFirst := func(n int) []float64 { // four fifths of the samples come in the first half minute
		return expect.Fill(n, func(i int) float64 { return max(float64(i)/1000, float64(5*(i+1)-4*n)) })
	}
	stray := expect.Fill(600, func(i int) float64 { return float64(i) })
	stray[0] = -60_000
	for name, c := range map[string]struct {
		minutes    []float64
		rho, white float64 // the correlation over a minute of the noise that lasts, and the size of the other
	}{
		"a stray time":               {stray, 0, 0},
		"a walk after a burst":       {burstFirst(100), 1, 1},
		"short memory after a burst": {burstFirst(600), 0.5, 0},
	} {
		at := func(minute float64) time.Time { return fixture.Noon.Add(time.Duration(minute * float64(time.Minute))) }
		times := expect.Fill(len(c.minutes), func(i int) time.Time { return at(c.minutes[i]) })
		end := c.minutes[len(times)-1]
		slope := 4 / end
		if c.rho == 1 {
			slope = 4 / math.Sqrt(end)
		}
		trials, slopes, forecasts := plainOrLong(300, 3), 0, 0
		for seed := range trials {
			rng := expect.Rand(seed)
			slow, before := rng.NormFloat64(), c.minutes[0]
			draw := func(minute float64) float64 {
				kept, gained := 1.0, minute-before
				if c.rho < 1 {
					kept = math.Pow(c.rho, minute-before)
					gained = 1 - kept*kept
				}
				slow, before = kept*slow+math.Sqrt(gained)*rng.NormFloat64(), minute
				return slope*minute + slow + c.white*rng.NormFloat64()
			}
			trend := expect.Must(lsq.FitTrend(times, expect.Fill(len(times), func(i int) float64 { return draw(c.minutes[i]) })))
			if lo, hi := trend.SlopeInterval(time.Minute, 0.95); lo <= slope && slope <= hi {
				slopes++
			}
			limit, crossing := 1.75*slope*end, end+1
			for draw(crossing) < limit {
				crossing++
			}
			if holdsTime(expect.Must(trend.RisesTo(limit, at(end), 0.95)), at(crossing)) {
				forecasts++
			}
		}
		t.Logf("%s: of %d, %d slopes and %d forecasts", name, trials, slopes, forecasts)
		if float64(min(slopes, forecasts)) < 0.9*float64(trials) && !testing.Short() {
			t.Errorf("%s: of %d, %d slopes and %d forecasts hold", name, trials, slopes, forecasts)
		}
	}
}

// holdsTime reports whether a time is in the range of a forecast.
func holdsTime(f lsq.Forecast, when time.Time) bool {
	return !f.Earliest.IsZero() && !when.Before(f.Earliest) && (f.Latest.IsZero() || !when.After(f.Latest))
}

func TestIndependentNoiseUsuallyKeepsATrendsIntervalsNarrow(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ n, gap int }{{100, 0}, {100, 300}, {2000, 0}} {
		times := expect.Fill(c.n, func(i int) time.Time {
			return fixture.Noon.Add(time.Duration(i+2*i/c.n*c.gap) * time.Minute)
		})
		trials, narrow := plainOrLong(100, 5), 0
		for seed := range trials {
			y := expect.Normal(expect.Rand(seed), c.n, 0, 1)
			widths := func(opts ...lsq.Option) [3]float64 {
				trend := expect.Must(lsq.FitTrend(times, y, opts...))
				width := func(lo, hi float64) float64 { return hi - lo }
				return [3]float64{
					width(trend.SlopeInterval(time.Hour, 0.95)),
					width(trend.MeanInterval(times[c.n/2], 0.95)),
					width(trend.PredictionInterval(times[c.n-1], 0.95)),
				}
			}
			got, textbook := widths(), widths(lsq.Independent())
			if max(got[0]/textbook[0], got[1]/textbook[1], got[2]/textbook[2]) <= 1.5 {
				narrow++
			}
		}
		t.Logf("%+v: %d of %d", c, narrow, trials)
		if 2*narrow <= trials && !testing.Short() {
			t.Errorf("%+v: only %d of %d fits are within 1.5 times the textbook's width", c, narrow, trials)
		}
	}
}
