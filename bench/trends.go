package main

import (
	"fmt"
	"math"
	"time"

	"github.com/lsq/lsq"
)

// trends times what a trend pays for its noise and its seasons.
func trends() {
	heading("Samples", "`Slope`", "With `Independent`", "`SlopeInterval`", "A window's `Add`, `Solve` and `Slope`")
	for _, n := range []int{30, 1000, 10_000, 1_000_000} {
		when, y := metric(n)
		window := must(lsq.NewTrendWindow(time.Duration(n) * time.Minute))
		next := 0
		add := func() {
			check(window.Add(when[0].Add(time.Duration(next)*time.Minute), y[next%n]))
			next++
		}
		for range 2 * n {
			add()
		}
		times := race(
			timed(func() { must(lsq.FitTrend(when, y)).Slope(time.Hour) }),
			timed(func() { must(lsq.FitTrend(when, y, lsq.Independent())).Slope(time.Hour) }),
			timed(func() { must(lsq.FitTrend(when, y)).SlopeInterval(time.Hour, 0.95) }),
			timed(func() {
				add()
				must(window.Solve()).Slope(time.Hour)
			}),
		)
		row(fmt.Sprint(n), duration(times[0]), duration(times[1]), duration(times[2]), duration(times[3]))
	}
	seasons()
}

// metric draws n samples, a minute apart, of a walk with a daily shape.
func metric(n int) (when []time.Time, y []float64) {
	walk := 0.0
	for i := range n {
		walk += 0.01 * rng.NormFloat64()
		when = append(when, time.Unix(1.7e9+60*int64(i), 0))
		y = append(y, walk+math.Exp(math.Sin(2*math.Pi*float64(i)/1440))+rng.NormFloat64())
	}
	return when, y
}

// seasons times fits that have harmonics, beside a plain fit of 1,000,000×10.
func seasons() {
	const (
		n     = 1_000_000
		day   = 24 * time.Hour
		month = 28 * 1440
	)
	when, y := metric(n)
	x := fill(n, func(i int) float64 { return float64(when[i].Unix()) })
	plain := design(normalColumns(n, 10))
	d := lsq.NewDesign().Intercept().Column("x", x).Harmonics("day", x, day.Seconds(), 5)
	python.load(x, y)
	var ours, theirs []float64
	times := race(
		timed(func() { must(lsq.Fit(plain, y)) }),
		timed(func() { ours = must(lsq.Fit(d, y)).Coef()[2:] }),
		python.job("harmonics", &theirs),
		timed(func() {
			trend := must(lsq.FitTrend(when[:month], y[:month], lsq.Seasons(day, 7*day)))
			must(trend.RisesTo(20, when[month], 0.95))
		}),
	)
	agree(ours, theirs, 1e-6)
	heading("Job", "Time", "÷ plain 1,000,000×10")
	for k, name := range []string{
		"A line and five `Harmonics`, 1,000,000 rows",
		"The same by numpy's `lstsq`, with its columns",
		"`Seasons` of a day and a week, and `RisesTo`, on four weeks of minutes",
	} {
		row(name, duration(times[k+1]), ratio(times[k+1], times[0]))
	}
}
