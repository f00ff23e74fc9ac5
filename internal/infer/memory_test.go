package infer_test

// These tests are of the errors of trends whose noise may have memory. Package accept simulates their coverage.

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// metric draws n samples, about a minute apart, of a line plus noise whose neighbours have the correlation rho.
func metric(seed, n int, rho float64) (times []time.Time, y []float64) {
	rng := expect.Rand(seed)
	noise := 0.0
	for i := range n {
		noise = rho*noise + rng.NormFloat64()
		times = append(times, fixture.Noon.Add(time.Duration(i)*time.Minute+time.Duration(rng.IntN(5e4))*time.Millisecond))
		y = append(y, float64(i)/2+noise)
	}
	return times, y
}

// widths returns the half-widths of a trend's intervals, in some unit of y, at a time.
func widths(trend *lsq.Trend, when time.Time, unit float64) []float64 {
	half := func(lo, hi float64) float64 { return (hi/unit - lo/unit) / 2 }
	return []float64{
		half(trend.SlopeInterval(time.Minute, 0.95)),
		half(trend.MeanInterval(when, 0.95)),
		half(trend.PredictionInterval(when, 0.95)),
	}
}

func TestTheErrorsOfATrendDependOnItsSamplesAlone(t *testing.T) {
	for seed, n := range []int{5, 100, 700, 5000, 70_000} {
		times, y := metric(seed, n, []float64{1, 0.6}[seed%2])
		next := times[n-1].Add(time.Hour)
		trend := expect.Must(lsq.FitTrend(times, y))
		want := widths(trend, next, 1)
		check := func(what string, other *lsq.Trend, when time.Time, unit float64) {
			expect.AllNear(t, fmt.Sprint(what, ", ", n, " samples"), widths(other, when, unit), want, 1e-8)
		}
		expect.AllNear(t, "saved", widths(fixture.Reloaded(trend), next, 1), want, 0)

		stream := new(lsq.TrendStream)
		for i := range times {
			expect.OK(stream.Add(times[i], y[i]))
			if i == n/2 {
				stream = fixture.Reloaded(stream)
			}
		}
		check("a stream", expect.Must(stream.Solve()), next, 1)

		order := expect.Rand(seed).Perm(n)
		shuffledY := expect.Fill(n, func(i int) float64 { return 1e-200 * y[order[i]] })
		shuffled := expect.Fill(n, func(i int) time.Time { return times[order[i]].AddDate(-800, 0, 0) })
		check("other units, order and origin", expect.Must(lsq.FitTrend(shuffled, shuffledY)), next.AddDate(-800, 0, 0), 1e-200)

		withStray, weights := append([]time.Time{{}}, times...), append([]float64{0}, fixture.Repeat(n, 1)...)
		check("a row left out", expect.Must(lsq.FitTrend(withStray, append([]float64{1e30}, y...), lsq.Weights(weights))), next, 1)

		heavy := expect.Must(lsq.FitTrend(times, y, lsq.Weights(fixture.Repeat(n, 1e250))))
		expect.AllNear(t, "heavy weights", widths(heavy, next, 1)[:2], want[:2], 1e-8)

		for k, textbook := range widths(expect.Must(lsq.FitTrend(times, y, lsq.Independent())), next, 1) {
			if want[k] < textbook {
				t.Errorf("%d samples: interval %d is narrower than the textbook's", n, k)
			}
		}
	}
}

func TestCountsAreRepeatedSamplesOfATrend(t *testing.T) {
	times, y := metric(1, 200, 0.8)
	counts := expect.Fill(200, func(i int) int { return 1 + i%3 })
	var allTimes []time.Time
	var allY []float64
	for i, n := range counts {
		allTimes, allY = append(allTimes, slices.Repeat(times[i:i+1], n)...), append(allY, slices.Repeat(y[i:i+1], n)...)
	}
	got := widths(expect.Must(lsq.FitTrend(times, y, lsq.Counts(counts))), times[199], 1)
	expect.AllNear(t, "widths", got, widths(expect.Must(lsq.FitTrend(allTimes, allY)), times[199], 1), 1e-9)
}

// A window has its own grid of cells, so its errors are FitTrend's only while each sample has a cell to itself.
func TestAWindowJudgesOnlyTheSamplesThatItHolds(t *testing.T) {
	times, y := metric(2, 3000, 1)
	for i := range 1000 { // a wild burst, which leaves
		times[i], y[i] = times[999].Add(time.Duration(i-999)*time.Second), 1e17*y[i]
	}
	for _, c := range []struct {
		minutes   int
		tolerance float64
	}{{50, 1e-9}, {1500, 0.25}} {
		span := time.Duration(c.minutes) * time.Minute
		window := expect.Must(lsq.NewTrendWindow(span))
		for i := range times {
			expect.OK(window.Add(times[i], y[i]))
		}
		last := times[len(times)-1]
		first := slices.IndexFunc(times, func(when time.Time) bool { return last.Sub(when) < span })
		want := widths(expect.Must(lsq.FitTrend(times[first:], y[first:])), last, 1)
		expect.AllNear(t, span.String(), widths(expect.Must(window.Solve()), last, 1), want, c.tolerance)
	}
}

// The samples that share a cell with one that has left must count too, wherever the window's edge falls in that cell.
func TestASlidingWindowHasTheBandsOfItsSamples(t *testing.T) {
	const held = 300
	times, y := metric(5, 2*held, 1)
	window := expect.Must(lsq.NewTrendWindow(held * time.Minute))
	for i := range times {
		times[i] = fixture.Noon.Add(time.Duration(i) * time.Minute)
		expect.OK(window.Add(times[i], y[i]))
		if i >= len(times)-10 {
			later := times[i].Add(held * time.Minute)
			want := widths(expect.Must(lsq.FitTrend(times[i+1-held:i+1], y[i+1-held:i+1])), later, 1)
			expect.AllNear(t, "widths", widths(expect.Must(window.Solve()), later, 1), want, 0.25)
		}
	}
}

func TestAWindowWaitsAfterAnOutage(t *testing.T) {
	window := expect.Must(lsq.NewTrendWindow(time.Hour))
	add := func(minute int, used float64) error {
		expect.OK(window.Add(fixture.Noon.Add(time.Duration(minute)*time.Minute), used))
		return expect.Err(window.Solve())
	}
	for minute := range 10 {
		add(minute, 50)
	}
	expect.Error(t, add(1e6, 50), lsq.ErrTooFewRows, "waiting")
	expect.OK(add(10, 50)) // so that time was wrong
	expect.Error(t, add(300, 98), lsq.ErrTooFewRows, "waiting")
	expect.Error(t, expect.Err(fixture.Reloaded(window).Solve(lsq.Seasons(time.Minute))), lsq.ErrTooFewRows, "waiting")
	expect.OK(add(301, 99))
	expect.Near(t, "slope", expect.Must(window.Solve()).Slope(time.Minute), 1, 0)
}

func TestTheSummaryOfATrendSaysWhatNoiseItFound(t *testing.T) {
	for rho, words := range map[float64]string{
		0:    "looks independent",
		0.9:  " minutes", // which is 9.5 of them
		0.99: " minutes", // 100
		1:    "looks like a random walk",
	} {
		times, y := metric(3, 4000, rho)
		expect.Contains(t, expect.Must(lsq.FitTrend(times, y)).Result.String(), "allow for memory", words)
	}
	times, y := []time.Time{fixture.Noon, fixture.Noon, {}, {}}, []float64{1, 2, 3, 5}
	twoTimes := fixture.Reloaded(expect.Must(lsq.FitTrend(times, y)))
	expect.Contains(t, twoTimes.Result.String(), "too few distinct times")
	expect.AllNear(t, "errors", twoTimes.StdErr(), []float64{math.NaN(), math.NaN()}, 0)
	expect.Contains(t, expect.Must(lsq.FitTrend(times, y, lsq.Independent())).Result.String(), "to be independent")
	expect.Error(t, expect.Err(lsq.FitTrend(times, y, lsq.Independent(), lsq.UnequalSpread())), lsq.ErrDomain, "conflict")
}
