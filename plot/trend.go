package plot

import (
	"cmp"
	"io"
	"math"
	"slices"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/report"
)

// Trend is [Fit] for the samples (t[i], y[i]), on an axis of dates in the time zone of the first.
// It takes [Limit], and no LogX or Groups.
func Trend(w io.Writer, t []time.Time, y []float64, trend *lsq.Trend, opts ...Option) error {
	set, err := parse(opts, trendOptions, "Trend")
	switch {
	case err != nil:
		return err
	case len(t) == 0:
		return errNoPoints
	case math.IsNaN(trend.At(t[0])):
		return check.ErrNoFit
	}
	c := newChart(set, labels{"time", "y"})
	c.x.epoch = &t[0]
	x := make([]float64, len(t))
	for i := range t {
		x[i] = c.x.seconds(t[i])
	}
	if err := c.readPoints(x, y, set); err != nil {
		return err
	}
	if set.limit != nil {
		if _, err := c.y.accepts("the limit", 0, *set.limit, set.choice.SkipMissing); err != nil {
			return err
		}
		if err := c.addForecast(trend, *set.limit, slices.MaxFunc(t, time.Time.Compare), set.level); err != nil {
			return err
		}
	}
	if err := c.addCurve(trendCurve{trend, &c.x}, noGroup, c.x, set); err != nil {
		return err
	}
	return c.write(w)
}

// A limit is a level of y, with the times between which a trend may reach it.
type limit struct {
	y        float64
	from, to float64 // on the x axis; +Inf for never
	label    string
}

// addForecast marks the limit y, and when the trend gets there from the
// side that it is on. It extends the x axis beyond the latest sample to show that.
func (c *chart) addForecast(trend *lsq.Trend, y float64, latest time.Time, level float64) error {
	forecast, side := trend.RisesTo, "below"
	if trend.At(c.x.time(c.x.least)) > y {
		forecast, side = trend.FallsTo, "above"
	}
	f, err := forecast(y, latest, level)
	if err != nil {
		return err
	}
	now := c.x.most
	onAxis := func(t time.Time) float64 {
		if t.IsZero() {
			return math.Inf(1)
		}
		return c.x.seconds(t)
	}
	date := func(t time.Time) string { // to about a twentieth of the time until then
		_, layout := timeStep(cmp.Or(onAxis(t)-now, 1) / 20)
		return t.In(c.x.epoch.Location()).Format(layout.full)
	}
	// The samples keep a tenth of the axis, and a range that is open or far goes off its end.
	furthest := now + 9*(now-c.x.least)
	wellPast := func(t time.Time) float64 { return min(now+1.6*(onAxis(t)-now), furthest) }

	var outcome string
	switch {
	case f.Past:
		outcome = "already past"
	case f.Earliest.IsZero(): // only the caller knows which side is the safe one
		outcome = "the trend stays " + side + " it"
	case f.When.IsZero():
		outcome = "the trend stays " + side + " it, but may cross from " + date(f.Earliest)
		c.x.include(wellPast(f.Earliest))
	default:
		outcome = date(f.When)
		c.x.include(min(onAxis(f.Latest), wellPast(f.When)))
	}
	c.y.include(y)
	c.limit = &limit{
		y:     y,
		from:  onAxis(f.Earliest),
		to:    onAxis(f.Latest),
		label: "limit " + report.Number(y) + ": " + outcome,
	}
	return nil
}

// A trendCurve is a trend as a curve on an axis of time.
type trendCurve struct {
	trend *lsq.Trend
	axis  *axis
}

func (c trendCurve) At(x float64) float64 { return c.trend.At(c.axis.time(x)) }

func (c trendCurve) MeanInterval(x, level float64) (lo, hi float64) {
	return c.trend.MeanInterval(c.axis.time(x), level)
}

func (c trendCurve) PredictionInterval(x, level float64, opts ...Option) (lo, hi float64) {
	return c.trend.PredictionInterval(c.axis.time(x), level, opts...)
}
