package plot

import (
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solvers"
)

// Trend is [Fit] for the samples (t[i], y[i]), on an axis of dates in the time zone of the first.
// It takes [Limit], and no LogX or Groups. Seasons that are too fine to follow are drawn as their envelope.
//
// A key names the bands. The prediction band of the metric takes the place of the trend's confidence band if the
// range of a Limit goes by it, or if the noise has so long a memory that the confidence band is the wider one.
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
	curve := trendCurve{
		trend: trend,
		fit:   (*infer.Handle)(&trend.Result).Fit(solvers.Pool()),
		axis:  &c.x,
	}
	if set.limit != nil {
		if _, err := c.y.accepts("the limit", 0, *set.limit, false); err != nil {
			return err
		}
		if err := c.addForecast(curve, *set.limit, slices.MaxFunc(t, time.Time.Compare), set.level); err != nil {
			return err
		}
	}
	l, err := c.trendLine(curve, set)
	if err != nil {
		return err
	}
	c.addTrendLine(l, set.level)
	return c.write(w)
}

// trendLine returns a trend as it is drawn over the whole x axis, with the bands that suit it.
func (c *chart) trendLine(curve trendCurve, set *settings) (line, error) {
	trace, err := c.traceTrend(curve, set.watch)
	if err != nil {
		return line{}, err
	}
	mean, err := newBand(trace.points, func(x float64) (lo, hi float64) {
		return curve.MeanInterval(x, set.level)
	}, set.watch)
	if err != nil {
		return line{}, err
	}
	prediction, err := c.predictionBand(curve, trace.points, set)
	if err != nil && (set.predictionBand || !errors.Is(err, errNoPredictions)) {
		return line{}, err
	}

	hasMemory := curve.fit.ForecastsMetric()
	switch {
	case hasMemory && mean.exceeds(prediction):
		mean = band{}
	case set.predictionBand: // both bands are drawn
	case hasMemory && set.limit != nil: // the range of the forecast goes by the prediction band
		mean = band{}
	default:
		prediction = band{}
	}
	return trace.line(mean, prediction), nil
}

// exceeds reports whether b is wider than another band at any of that band's points, which must also be its own.
func (b band) exceeds(other band) bool {
	for k, p := range other.upper {
		if b.upper[k].y > p.y {
			return true
		}
	}
	return false
}

// addTrendLine adds the line of a trend, names its bands, and settles the y axis. So that the samples stay
// readable, the bands, the line and the limit may each lie only so far from them, and beyond that leave the frame.
func (c *chart) addTrendLine(l line, level float64) {
	const (
		lineReach  = 1.5 // in heights of the samples: enough for a line that goes on for furthestAhead
		limitReach = 3
		headroom   = 0.1 // beyond the limit, as a share of the axis
	)
	c.y.lengthen()
	samples := c.y
	c.lines = []line{l}
	c.makeRoom()
	c.lines[0].fixed = true
	c.y.includeWithin(l.points, samples.valueAt(-lineReach), samples.valueAt(1+lineReach))

	if c.limit != nil {
		switch at := samples.position(c.limit.y); {
		case at > 1+limitReach:
			c.limit.label += " (above the chart)"
		case at < -limitReach:
			c.limit.label += " (below the chart)"
		default:
			c.y.include(c.limit.y)
			at = c.y.position(c.limit.y)
			below, above := c.y.valueAt(at-headroom), c.y.valueAt(at+headroom)
			c.y.include(below)
			c.y.include(above)
		}
		c.keys = c.limit.keys()
	}
	if anyDrawable(l.mean.upper) {
		c.keys = append(c.keys, key{bandKey, percent(level) + " band of the trend", bandOpacity})
	}
	if anyDrawable(l.prediction.upper) {
		c.keys = append(c.keys, key{bandKey, percent(level) + " band of the metric", l.predictionOpacity()})
	}
	if l.swing.upper != nil {
		c.keys = append(c.keys, key{bandKey, "swing of the seasons", 2 * bandOpacity})
	}
}

// A trendCurve is a trend as a curve on an axis of time.
type trendCurve struct {
	trend *lsq.Trend
	fit   *infer.Fit // the trend's own
	axis  *axis
}

func (c trendCurve) At(x float64) float64 { return c.trend.At(c.axis.time(x)) }

// lineAt returns the value of the trend without its seasons.
func (c trendCurve) lineAt(x float64) float64 {
	if len(c.fit.Solution().Model.Seasons()) == 0 {
		return c.At(x)
	}
	coef := c.trend.Coef()
	return coef[0] + coef[1]*rows.Nanoseconds(c.axis.time(x)).Hi
}

func (c trendCurve) MeanInterval(x, level float64) (lo, hi float64) {
	return c.trend.MeanInterval(c.axis.time(x), level)
}

func (c trendCurve) PredictionInterval(x, level float64, opts ...Option) (lo, hi float64) {
	return c.trend.PredictionInterval(c.axis.time(x), level, opts...)
}
