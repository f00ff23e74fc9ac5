package plot

import (
	"math"
	"strconv"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/report"
)

// A limit is a level of y, with the times at which a trend may reach it.
type limit struct {
	y              float64
	from, when, to float64 // on the x axis; +Inf for never
	label          string
	rangeLabel     string // or "", if there is no range
}

// furthestAhead is how far the x axis may go beyond the samples, as a multiple of their span.
// With the margins, that leaves them a third of the picture's width.
const furthestAhead = 1.3

// addForecast marks the limit y, and when the trend gets there from the side on which its line
// starts. It extends the x axis beyond the latest sample, as far as it may, to show that.
func (c *chart) addForecast(curve trendCurve, y float64, latest time.Time, level float64) error {
	forecast, side := curve.trend.RisesTo, "below"
	if curve.lineAt(c.x.least) > y {
		forecast, side = curve.trend.FallsTo, "above"
	}
	f, err := forecast(y, latest, level)
	if err != nil {
		return err
	}
	c.limit = &limit{
		y:          y,
		from:       c.x.secondsOrNever(f.Earliest),
		when:       c.x.secondsOrNever(f.When),
		to:         c.x.secondsOrNever(f.Latest),
		label:      "limit " + report.Number(y) + ": " + c.x.describeOutcome(f, side),
		rangeLabel: c.x.describeRange(f, level),
	}

	if f.Past { // the trend got there at some earlier time, so there is none to mark
		c.limit.when = math.Inf(1)
	}

	const wellPast = 1.6 // times the wait for an event
	now := c.x.most
	furthest := now + furthestAhead*(now-c.x.least)
	switch {
	case c.limit.to <= furthest:
		c.x.include(c.limit.to)
	case !f.When.IsZero():
		c.x.include(min(now+wellPast*(c.x.seconds(f.When)-now), furthest))
	case !f.Earliest.IsZero():
		c.x.include(min(now+wellPast*(c.limit.from-now), furthest))
	}
	return nil
}

// secondsOrNever returns the value of a forecast's time on an axis of time, or +Inf for never.
func (a *axis) secondsOrNever(t time.Time) float64 {
	if t.IsZero() {
		return math.Inf(1)
	}
	return a.seconds(t)
}

// describeOutcome says when the trend reaches a limit, from that side of it.
func (a *axis) describeOutcome(f lsq.Forecast, side string) string {
	switch {
	case f.Past:
		return "already past"
	case f.Earliest.IsZero(): // only the caller knows which side is the safe one
		return "the trend stays " + side + " it"
	case f.When.IsZero():
		return "the trend stays " + side + " it, but may cross from " + a.date(f.Earliest)
	}
	return a.date(f.When)
}

// describeRange gives the level and the ends of a forecast's range, or "" if it has no length.
func (a *axis) describeRange(f lsq.Forecast, level float64) string {
	if f.Earliest.IsZero() || f.Earliest.Equal(f.Latest) {
		return ""
	}
	start := percent(level) + " range: " + a.date(f.Earliest)
	if f.Latest.IsZero() {
		return start + " or later, perhaps never"
	}
	return start + " to " + a.date(f.Latest)
}

// date formats a time to about a twentieth of the wait for it, from the end of the axis.
// A wait counts as a hundredth of the axis at the least.
func (a *axis) date(t time.Time) string {
	wait := max(a.seconds(t)-a.most, (a.most-a.least)/100)
	_, layout := timeStep(wait / 20)
	return t.In(a.epoch.Location()).Format(layout.full)
}

// percent formats a level such as 0.95.
func percent(level float64) string { return strconv.FormatFloat(100*level, 'g', 10, 64) + "%" }

// keys returns the entries of a limit in the key.
func (l *limit) keys() []key {
	keys := []key{{kind: limitKey, text: l.label}}
	if l.rangeLabel != "" {
		keys = append(keys, key{kind: rangeKey, text: l.rangeLabel})
	}
	return keys
}

// drawLimit draws a dashed line, which is thick over the range of the forecast, and has a dot at the time
// itself. An end of the range has a bar, or an arrow if it is open or beyond the frame.
func (c *canvas) drawLimit(l *limit) {
	y := c.pageY(l.y)
	c.linef(`<g class="lsq-limit" stroke="#24292f" fill="none">`)
	c.linef(`<path d="M%g %.1fH%g" stroke-dasharray="5 4"/>`, c.left, y, c.right)
	if l.rangeLabel != "" {
		tip := c.right - 2
		from, to := min(c.pageX(l.from), tip), min(c.pageX(l.to), tip)
		c.linef(`<path d="M%.1f %.1fH%.1f" stroke-width="3"/>`, from, y, to)
		for _, x := range [...]float64{from, to} {
			if x < tip {
				c.linef(`<path d="M%.1f %.1fv12" stroke-width="2"/>`, x, y-6)
			}
		}
		if to == tip {
			c.linef(`<path d="M%.1f %.1fl8 6l-8 6" stroke-width="2"/>`, tip-8, y-6)
		}
	}
	c.linef(`<path d="M%.1f %.1fh0" stroke-width="10" stroke-linecap="round"/></g>`, c.pageX(l.when), y)
}
