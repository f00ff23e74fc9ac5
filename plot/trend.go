package plot

import (
	"cmp"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
)

// Limit makes [Trend] draw a limit, and go on to the time at which the line reaches it, with the range of that time.
func Limit(y float64) Option { return option.New(option.Limit, func(s *option.Set) { s.Limit = y }) }

// Trend is [Fit] for the samples (t[i], y[i]), on an axis of dates in the time zone of the first. It takes [Limit], and no LogX or Groups.
func Trend(w io.Writer, t []time.Time, y []float64, trend *lsq.Trend, opts ...Option) (err error) {
	c, err := newChart("Trend", "time", "y", opts, common|curveOptions|option.Limit)
	switch {
	case err != nil:
		return err
	case len(t) == 0:
		return errNoPoints
	case math.IsNaN(trend.At(t[0])):
		return check.ErrNoFit
	}
	defer c.Limits.Watch.Catch(&err)
	c.x.epoch = &t[0]
	x := make([]float64, len(t))
	for i := range t {
		x[i] = c.x.seconds(t[i])
	}
	if err := c.addPoints(x, y); err != nil {
		return err
	}
	if c.Has(option.Limit) {
		if err := c.addForecast(trend, slices.MaxFunc(t, time.Time.Compare)); err != nil {
			return err
		}
	}
	if err := c.addCurve(overSeconds{trend, &c.x}, 0, c.x); err != nil {
		return err
	}
	return c.write(w)
}

// addForecast marks the limit, and when the trend gets there from the side that it is on.
func (c *chart) addForecast(trend *lsq.Trend, latest time.Time) error {
	if _, err := c.accepts(&c.y, "the limit", 0, c.Limit); err != nil {
		return err
	}
	forecast, side := trend.RisesTo, "below"
	if trend.At(c.x.time(c.x.least)) > c.Limit {
		forecast, side = trend.FallsTo, "above"
	}
	f, err := forecast(c.Limit, latest, c.Level)
	if err != nil {
		return err
	}
	c.y.include(c.Limit)
	c.limit = &limit{y: c.Limit, label: "limit " + report.Number(c.Limit)}
	// The samples keep a tenth of the axis, and a range that is open or far goes off its end.
	now, furthest := c.x.most, c.x.most+9*(c.x.most-c.x.least)
	place := func(t time.Time) float64 {
		if t.IsZero() {
			return math.Inf(1)
		}
		return c.x.seconds(t)
	}
	date := func(t time.Time) string {
		_, layout := timeStep(cmp.Or(place(t)-now, 1) / 20)
		return t.In(c.x.epoch.Location()).Format(layout.full)
	}
	when, last := place(f.When), place(f.Latest)
	c.limit.from, c.limit.to = place(f.Earliest), last
	switch {
	case f.Past:
		c.limit.label += ": already past"
	case f.Earliest.IsZero(): // only the caller knows which side is the safe one
		c.limit.label += ": the trend stays " + side + " it"
	case f.When.IsZero():
		c.limit.label += ": the trend stays " + side + " it, but may cross from " + date(f.Earliest)
		c.x.include(min(now+1.6*(c.limit.from-now), furthest))
	default:
		c.limit.label += ": " + date(f.When)
		c.x.include(min(last, now+1.6*(when-now), furthest))
	}
	return nil
}

// A limit is a level, with the times between which it is reached.
type limit struct {
	y, from, to float64
	label       string
}

// overSeconds is a trend as a curve on an axis of time.
type overSeconds struct {
	trend *lsq.Trend
	axis  *axis
}

func (o overSeconds) At(x float64) float64 { return o.trend.At(o.axis.time(x)) }

func (o overSeconds) MeanInterval(x, level float64) (lo, hi float64) {
	return o.trend.MeanInterval(o.axis.time(x), level)
}

func (o overSeconds) PredictionInterval(x, level float64, opts ...Option) (lo, hi float64) {
	return o.trend.PredictionInterval(o.axis.time(x), level, opts...)
}

// An axis of time counts seconds from its epoch.

func (a *axis) seconds(t time.Time) float64 {
	return float64(t.Unix()) - float64(a.epoch.Unix()) + float64(t.Nanosecond()-a.epoch.Nanosecond())/1e9
}

func (a *axis) time(seconds float64) time.Time {
	whole, part := math.Modf(seconds)
	return time.Unix(a.epoch.Unix()+int64(whole), int64(a.epoch.Nanosecond())+int64(math.Round(part*1e9))).In(a.epoch.Location())
}

// A layout writes a time on a tick, and on its own.
type layout struct{ tick, full string }

const day, month, year = 86400, 30.436875 * day, 12 * month

// timeStep returns the least round step of at least that many seconds.
func timeStep(least float64) (seconds float64, l layout) {
	for _, c := range []struct {
		unit  float64
		steps []float64
		layout
	}{
		{1e-9, []float64{1, 10, 100, 1e3, 2e3, 5e3, 1e4, 2e4, 5e4, 1e5, 2e5, 5e5, 1e6, 2e6, 5e6, 1e7, 2e7, 5e7, 1e8, 2e8, 5e8}, layout{"15:04:05.999999999", "2006-01-02 15:04:05.999999999"}},
		{1, []float64{1, 2, 5, 10, 15, 30}, layout{time.TimeOnly, time.DateTime}},
		{60, []float64{1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720}, layout{"15:04", "2006-01-02 15:04"}},
		{day, []float64{1, 2, 4, 7, 14}, layout{"Jan 2", time.DateOnly}},
		{month, []float64{1, 2, 3, 6}, layout{"Jan 2006", "Jan 2006"}},
	} {
		if k := slices.IndexFunc(c.steps, func(step float64) bool { return step*c.unit >= least }); k >= 0 {
			return c.steps[k] * c.unit, c.layout
		}
	}
	years := math.Pow(10, math.Floor(math.Log10(max(1, least/year))))
	for _, factor := range []float64{1, 2, 5, 10} {
		if seconds = factor * years * year; seconds >= least {
			break
		}
	}
	return seconds, layout{"2006", "2006"}
}

// timeTicks are round on the calendar and the clock. It also returns what their labels leave out: the day or the year of the first, and the zones.
func (a *axis) timeTicks(count int) (ticks []tick, context string) {
	step, l := timeStep((a.most - a.least) / float64(count))
	first := a.time(a.least)
	y, m, d := first.Date()
	months := int(math.Round(step / month))
	skipped := int(float64(first.Hour()*3600+first.Minute()*60+first.Second()) / max(step, 1))
	var zones []string
	var earliest time.Time
	for k := 0; k < count+3; k++ {
		var t time.Time
		switch {
		case step >= month:
			t = time.Date(0, time.Month(1+((12*y+int(m)-1)/months+k)*months), 1, 0, 0, 0, 0, first.Location())
		case step >= day:
			t = time.Date(y, m, d+k*int(step/day), 0, 0, 0, 0, first.Location())
		case step >= 1:
			clock := (skipped + k) * int(step)
			if t = time.Date(y, m, d, 0, 0, clock, 0, first.Location()); t.Hour() != clock/3600%24 { // the clocks went forward over it
				continue
			}
		default:
			unit := time.Duration(math.Round(step * 1e9))
			t = first.Truncate(unit).Add(time.Duration(k) * unit)
		}
		if at := a.seconds(t); a.least <= at && at <= a.most {
			label := t.Format(l.tick)
			if step < day && t.Equal(time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, t.Location())) {
				label = t.Format("Jan 2")
			}
			if ticks = append(ticks, tick{at, label}); len(ticks) == 1 {
				earliest = t
			}
			zones = append(zones, t.Format("MST"))
		}
	}
	switch {
	case ticks == nil:
	case step < day:
		context = earliest.Format(" (from 2006-01-02, ") + strings.Join(slices.Compact(zones), " then ") + ")"
	case step < month:
		context = earliest.Format(" (from 2006)")
	}
	return ticks, context
}
