package lsq

import (
	"time"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/season"
)

// A Trend is a straight line over time, with any [Seasons] on top. It loses no nanosecond of any time.
// Its Result is that of y against Unix time in nanoseconds, followed by the harmonics of the seasons.
// Times are read from the wall clock, and returned in UTC.
type Trend struct{ Result }

func (t *Trend) fit() *infer.Fit { return (*curve)(t).fit() }

// values returns the fit without its errors, and so spares the time to judge its noise.
func (t *Trend) values() *infer.Fit { return (*curve)(t).result().handle().Values(solvers) }

// FitTrend fits a line to the samples (t[i], y[i]) by least squares. They may come in any order.
//
// The noise in a metric has memory: a sample that is high tends to follow another. So the standard errors, tests,
// intervals and forecasts allow for noise that is anything from independent to a random walk, as the residuals suggest.
// The summary, [Result.String], says what kind it found. [Independent] gives the textbook's errors instead.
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
	return fitTrend(t, y, &options)
}

// fitTrend is [FitTrend], once the options have been read.
func fitTrend(t []time.Time, y []float64, options *option.Set) (*Trend, error) {
	sample := rows.Open(&options.Rows, options.Limits)
	defer sample.Close()
	seasons, err := season.Choose(sample, t, y, options.Seasons)
	if err != nil {
		return nil, err
	}
	if err := sample.TakeTimes(seasons, t, y); err != nil {
		return nil, err
	}
	var recorder *infer.Recorder
	if !options.Has(option.Errors | option.Independent) {
		recorder = infer.NewRecorder(sample)
	}
	fit, err := leastSquares(sample, &options.Solving, classical)
	switch {
	case err != nil:
		return nil, err
	case options.Has(option.Errors):
		return newTrend(fit.Sandwich(sample, options.Spread))
	case options.Has(option.Independent):
		return newTrend(fit.Independent(infer.Assumed), nil)
	}
	return newTrend(recorder.Finish(fit))
}

// newTrend gives a fit its public type, unless there is an error to pass on.
func newTrend(fit *infer.Fit, err error) (*Trend, error) {
	if err != nil {
		return nil, err
	}
	return &Trend{Result(*fit.Handle())}, nil
}

// trendOptions are the options that FitTrend takes.
const trendOptions = option.Reading | option.Errors | option.Independent | option.Seasons

// Slope returns the change in the line over the given time, such as [time.Hour]. It leaves out the seasons.
func (t *Trend) Slope(per time.Duration) float64 { return (*curve)(t).result().handle().SlopePer(per) }

// SlopeInterval returns a confidence interval for [Trend.Slope], or NaN if the level is not between 0 and 1.
func (t *Trend) SlopeInterval(per time.Duration, level float64) (lo, hi float64) {
	lo, hi = t.fit().Table().SlopeInterval(level)
	lo, hi = lo*float64(per), hi*float64(per)
	return min(lo, hi), max(lo, hi) // per may be negative
}

// At returns the value of the trend at the given time, with its seasons.
func (t *Trend) At(when time.Time) float64 {
	return (*curve)(t).result().handle().AtTime(when, solvers)
}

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

// Reaches returns the first time, at or after from, at which the trend has the value y. It returns false if
// there is no such time, because the trend is flat or is moving away from y.
//
// To watch a limit, use [Trend.RisesTo] or [Trend.FallsTo]. They also give a confidence interval, and tell a
// limit that is never reached from one that is already passed.
func (t *Trend) Reaches(y float64, from time.Time) (when time.Time, ok bool) {
	return t.values().Reaches(y, from)
}

// Diagnose returns the residuals, leverage and influence of each sample. Pass the samples and options that
// were fitted, as [Result.Diagnose] describes.
func (t *Trend) Diagnose(times []time.Time, y []float64, opts ...Option) (*Diagnostics, error) {
	return diagnose(t.values(), opts, trendOptions, func(s *rows.Sample, m *model.Model) error {
		return s.TakeTimes(m.Seasons(), times, y)
	})
}

// String returns the value at a time among the samples, and the slope in a unit that suits their spacing.
func (t Trend) String() string { return t.values().TrendLine() }
