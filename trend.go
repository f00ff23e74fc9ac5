package lsq

import (
	"math"
	"time"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
	"github.com/lsq/lsq/internal/tally"
)

// A Trend is a straight line over time, which loses no nanosecond of any time.
// Its Result is that of y against Unix time in nanoseconds. Times are read from
// the wall clock, and returned in UTC.
type Trend struct{ Result }

func (t *Trend) fit() *infer.Fit { return (*curve)(t).fit() }

// FitTrend fits a line to the samples (t[i], y[i]), which may come in any order.
func FitTrend(t []time.Time, y []float64, opts ...Option) (*Trend, error) {
	if len(opts) == 0 {
		if c := quickTrend(t, y); c != nil {
			return (*Trend)(c), nil
		}
	}
	var options option.Set
	if err := options.Parse(opts, trendOptions, "FitTrend"); err != nil {
		return nil, err
	}
	sample := rows.Open(&options.Rows, options.Limits)
	defer sample.Close()
	if err := sample.TakeTimes(t, y); err != nil {
		return nil, err
	}
	c, err := solveCurve(sample, &options)
	return (*Trend)(c), err
}

const trendOptions = option.Reading | option.Errors

// Slope returns the change in y over the given time, such as [time.Hour].
func (t *Trend) Slope(per time.Duration) float64 { return t.fit().SlopePer(per) }

// SlopeInterval returns a confidence interval for [Trend.Slope], or NaN if the level is not between 0 and 1.
func (t *Trend) SlopeInterval(per time.Duration, level float64) (lo, hi float64) {
	los, his := t.fit().Table().CoefIntervals(level)
	if los == nil {
		return math.NaN(), math.NaN()
	}
	lo, hi = los[1]*float64(per), his[1]*float64(per)
	return min(lo, hi), max(lo, hi)
}

// At returns the value of the line at the given time.
func (t *Trend) At(when time.Time) float64 { return t.fit().AtTime(when) }

// MeanInterval returns a confidence interval for the mean of y at the given
// time, or NaN if the level is not between 0 and 1.
func (t *Trend) MeanInterval(when time.Time, level float64) (lo, hi float64) {
	return t.fit().MeanInterval(rows.Nanoseconds(when), level)
}

// PredictionInterval is MeanInterval for a new sample. It takes the options of
// [Result.PredictionIntervals], for one row, and gives NaN where that gives an error.
func (t *Trend) PredictionInterval(when time.Time, level float64, opts ...Option) (lo, hi float64) {
	return predictionInterval(t.fit(), rows.Nanoseconds(when), level, opts)
}

// Reaches returns the first time, at or after from, at which the line has the
// value y. It returns false for never: the line is flat, or is moving away from y.
// For a limit, [Trend.RisesTo] and [Trend.FallsTo] also give a range, and tell never from already past.
func (t *Trend) Reaches(y float64, from time.Time) (when time.Time, ok bool) {
	return t.fit().Reaches(y, from)
}

// Diagnose is [Result.Diagnose] for the samples that were fitted.
func (t *Trend) Diagnose(times []time.Time, y []float64, opts ...Option) (*Diagnostics, error) {
	return diagnose(t.fit(), opts, trendOptions, func(s *rows.Sample, _ *model.Model) error {
		return s.TakeTimes(times, y)
	})
}

// String gives the value at a time among the samples, and the slope in a unit that suits their spacing.
func (t Trend) String() string { return t.fit().TrendLine() }

// A TrendStream fits a [Trend] to samples as they arrive, with the accuracy of
// [NormalEquations]. The zero value fits all of them, in any order, in constant
// memory. [NewTrendWindow] makes one that fits only the latest.
//
// Add needs the stream to itself; Solve only reads it.
type TrendStream tally.Series

// NewTrendWindow returns a stream that fits the samples that are less than span
// older than the latest one. It keeps those samples, as a [Window] does. They may come
// late. A sample that is a whole span ahead may be a stray, so the window moves there only when more follow.
func NewTrendWindow(span time.Duration) (*TrendStream, error) {
	s, err := tally.NewSeries(span)
	return (*TrendStream)(s), err
}

// Add adds a sample. One that is too old for a window is an error, but is remembered: if such samples go on until they
// outnumber the window's, those were the strays, and the window moves back to hold these. Any other error changes nothing.
func (s *TrendStream) Add(t time.Time, y float64) error { return (*tally.Series)(s).Add(t, y) }

// Solve returns the trend of the samples.
func (s *TrendStream) Solve() (*Trend, error) {
	sums, err := (*tally.Series)(s).Snapshot()
	if err != nil {
		return nil, err
	}
	defer sums.Close()
	c, err := newCurve(sums, &solve.Settings{})
	return (*Trend)(c), err
}

// String says how many samples the stream has.
func (s TrendStream) String() string { return (*tally.Series)(&s).String() }
