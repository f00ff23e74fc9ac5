package plot

import (
	"math"
	"slices"
	"strings"
	"time"
)

// seconds returns the value of t on an axis of time.
func (a *axis) seconds(t time.Time) float64 {
	return float64(t.Unix()) - float64(a.epoch.Unix()) + float64(t.Nanosecond()-a.epoch.Nanosecond())/1e9
}

// time returns the time of a value on an axis of time, in the zone of its epoch.
func (a *axis) time(seconds float64) time.Time {
	whole, part := math.Modf(seconds)
	nanoseconds := int64(a.epoch.Nanosecond()) + int64(math.Round(part*1e9))
	return time.Unix(a.epoch.Unix()+int64(whole), nanoseconds).In(a.epoch.Location())
}

// The mean lengths of the calendar's units, in seconds.
const (
	day   = 86400
	month = 30.436875 * day
	year  = 12 * month
)

// A layout has the formats of a time on a tick, and on its own.
type layout struct{ tick, full string }

// roundSteps are the steps of less than a year between ticks, in order, as multiples of a unit in seconds.
var roundSteps = []struct {
	unit      float64
	multiples []float64
	layout    layout
}{
	{
		1e-9,
		[]float64{1, 10, 100, 1e3, 2e3, 5e3, 1e4, 2e4, 5e4, 1e5, 2e5, 5e5, 1e6, 2e6, 5e6, 1e7, 2e7, 5e7, 1e8, 2e8, 5e8},
		layout{"15:04:05.999999999", "2006-01-02 15:04:05.999999999"},
	},
	{1, []float64{1, 2, 5, 10, 15, 30}, layout{time.TimeOnly, time.DateTime}},
	{60, []float64{1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720}, layout{"15:04", "2006-01-02 15:04"}},
	{day, []float64{1, 2, 4, 7, 14}, layout{"Jan 2", time.DateOnly}},
	{month, []float64{1, 2, 3, 6}, layout{"Jan 2006", "Jan 2006"}},
}

// timeStep returns the least round step of at least that many seconds, and the layout that suits it.
func timeStep(least float64) (seconds float64, l layout) {
	for _, steps := range roundSteps {
		for _, multiple := range steps.multiples {
			if multiple*steps.unit >= least {
				return multiple * steps.unit, steps.layout
			}
		}
	}
	years := math.Pow(10, math.Floor(math.Log10(max(1, least/year))))
	for _, factor := range []float64{1, 2, 5, 10} {
		seconds = factor * years * year
		if seconds >= least {
			break
		}
	}
	return seconds, layout{"2006", "2006"}
}

// timeTicks returns about count ticks that are round on the calendar and the clock. The
// note has what their labels leave out: the day or the year of the first, and the time zones.
func (a *axis) timeTicks(count int) (ticks []tick, note string) {
	step, l := timeStep((a.most - a.least) / float64(count))
	start := a.time(a.least)
	var zones []string
	var first time.Time
	for k := range count + 3 {
		t, exists := roundTime(start, step, k)
		at := a.seconds(t)
		if !exists || !(a.least <= at && at <= a.most) {
			continue
		}
		if ticks == nil {
			first = t
		}
		label := t.Format(l.tick)
		if step < day && isMidnight(t) {
			label = t.Format("Jan 2")
		}
		ticks = append(ticks, tick{at, label})
		zones = append(zones, t.Format("MST"))
	}
	switch {
	case ticks == nil || step >= month:
		return ticks, ""
	case step >= day:
		return ticks, first.Format(" (from 2006)")
	}
	return ticks, first.Format(" (from 2006-01-02, ") + strings.Join(slices.Compact(zones), " then ") + ")"
}

// roundTime returns the time k steps after the last round one that is not later
// than start. That time does not exist if the clocks went forward over it.
func roundTime(start time.Time, step float64, k int) (t time.Time, exists bool) {
	y, m, d := start.Date()
	zone := start.Location()
	switch {
	case step >= month:
		months := int(math.Round(step / month))
		passed := (12*y + int(m) - 1) / months // steps, since the year 0
		return time.Date(0, time.Month(1+(passed+k)*months), 1, 0, 0, 0, 0, zone), true
	case step >= day:
		return time.Date(y, m, d+k*int(step/day), 0, 0, 0, 0, zone), true
	case step >= 1:
		passed := int(float64(start.Hour()*3600+start.Minute()*60+start.Second()) / step) // steps, since midnight
		clock := (passed + k) * int(step)
		t = time.Date(y, m, d, 0, 0, clock, 0, zone)
		return t, t.Hour() == clock/3600%24
	}
	unit := time.Duration(math.Round(step * 1e9))
	return start.Truncate(unit).Add(time.Duration(k) * unit), true
}

func isMidnight(t time.Time) bool {
	return t.Equal(time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, t.Location()))
}
