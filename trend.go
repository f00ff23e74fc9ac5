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

// trendOptions are the options that FitTrend takes.
const trendOptions = option.Reading | option.Errors

// Slope returns the change in y over the given time, such as [time.Hour].
func (t *Trend) Slope(per time.Duration) float64 { return t.fit().SlopePer(per) }

// SlopeInterval returns a confidence interval for [Trend.Slope], or NaN if the level is not between 0 and 1.
func (t *Trend) SlopeInterval(per time.Duration, level float64) (lo, hi float64) {
	lows, highs := t.fit().Table().CoefIntervals(level)
	if lows == nil {
		return math.NaN(), math.NaN()
	}
	lo, hi = lows[1]*float64(per), highs[1]*float64(per)
	return min(lo, hi), max(lo, hi) // per may be negative
}

// At returns the value of the line at the given time.
func (t *Trend) At(when time.Time) float64 { return t.fit().AtTime(when) }

// MeanInterval returns a confidence interval for the mean of y at the given
// time, or NaN if the level is not between 0 and 1.
func (t *Trend) MeanInterval(when time.Time, level float64) (lo, hi float64) {
	return t.fit().MeanInterval(rows.Nanoseconds(when), level)
}

// PredictionInterval returns an interval for a new sample at the given time, at a level such as 0.95. It
// takes the options of [Result.PredictionIntervals], for one row, and returns NaN where that method returns
// an error.
func (t *Trend) PredictionInterval(when time.Time, level float64, opts ...Option) (lo, hi float64) {
	return predictionInterval(t.fit(), rows.Nanoseconds(when), level, opts)
}

// Reaches returns the first time, at or after from, at which the line has the value y. It returns false if
// there is no such time, because the line is flat or is moving away from y.
//
// To watch a limit, use [Trend.RisesTo] or [Trend.FallsTo]. They also give a confidence interval, and tell a
// limit that is never reached from one that is already passed.
func (t *Trend) Reaches(y float64, from time.Time) (when time.Time, ok bool) {
	return t.fit().Reaches(y, from)
}

// Diagnose returns the residuals, leverage and influence of each sample. Pass the samples and options that
// were fitted, as [Result.Diagnose] describes.
func (t *Trend) Diagnose(times []time.Time, y []float64, opts ...Option) (*Diagnostics, error) {
	return diagnose(t.fit(), opts, trendOptions, func(s *rows.Sample, _ *model.Model) error {
		return s.TakeTimes(times, y)
	})
}

// String returns the value at a time among the samples, and the slope in a unit that suits their spacing.
func (t Trend) String() string { return t.fit().TrendLine() }

// A TrendStream fits a [Trend] to samples as they arrive, with the accuracy of
// [NormalEquations]. The zero value fits all of them, in any order, in constant
// memory. [NewTrendWindow] makes one that fits only the latest.
//
// Add needs the stream to itself; Solve only reads it.
type TrendStream tally.Series

// NewTrendWindow returns a stream that fits a sliding window: the samples that are less than span older than
// the latest one. It keeps those samples, as a [Window] does. Samples may arrive late. [TrendStream.Add]
// describes how the window guards against a wrong timestamp.
func NewTrendWindow(span time.Duration) (*TrendStream, error) {
	s, err := tally.NewSeries(span)
	return (*TrendStream)(s), err
}

// Add adds the sample y, taken at time t.
//
// A window sets aside a sample that is a whole span ahead, with no error, because its timestamp may be wrong.
// The window moves there only when more such samples follow.
//
// A window also sets aside a sample that is too old for it. Add then returns [ErrDomain], unless the window
// holds only one sample, which may itself be the wrong one. If such samples keep coming until they outnumber
// those in the window, the window moves back to hold them.
//
// A call that returns any other error changes nothing.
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
