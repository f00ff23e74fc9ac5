package lsq

import (
	"fmt"
	"math"
	"time"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
)

// A Trend is a straight line over time, which loses no nanosecond of any time.
// Its Result is that of y against Unix time in nanoseconds. Times are read from
// the wall clock, and returned in UTC.
type Trend struct{ Result }

// FitTrend fits a line to the samples (t[i], y[i]), which may come in any order.
func FitTrend(t []time.Time, y []float64, opts ...Option) (*Trend, error) {
	f := newFitter()
	defer f.release()
	trend := new(stored[Trend])
	trend.store.lend(&trend.value.Result)
	err := f.takeTimes(t, y, opts, "FitTrend")
	if err == nil {
		err = f.fit(&trend.value.Result)
	}
	return trend.done(err)
}

func (s *sample) takeTimes(t []time.Time, y []float64, opts []Option, call string) error {
	if err := s.opts.Parse(opts, option.Reading, call); err != nil {
		return err
	}
	s.model, s.inputs, s.rows = lineModels[trendForm], []input{{}, {times: t}}, len(t)
	return s.takeY(y)
}

// nanoseconds returns t's Unix time, exactly.
func nanoseconds(t time.Time) dd.Num {
	return dd.Int(t.Unix()).Times(1e9).Plus(float64(t.Nanosecond()))
}

// timeOf is the inverse, to the nearest nanosecond, for up to 30 billion years either way.
func timeOf(ns dd.Num) (t time.Time, ok bool) {
	if !(math.Abs(ns.Hi) < 1e27) {
		return time.Time{}, false
	}
	seconds := math.Round(ns.Hi / 1e9)
	return time.Unix(int64(seconds), int64(math.Round(ns.Sub(dd.Product(seconds, 1e9)).Hi))).UTC(), true
}

// Slope returns the change in y over the given time, such as [time.Hour].
func (t *Trend) Slope(per time.Duration) float64 {
	if t.empty() {
		return math.NaN()
	}
	return dd.Ldexp(t.gamma[2].Mul(dd.Int(int64(per))).Hi, t.sums.Axes[3].Exp-t.sums.Axes[2].Exp) + 0
}

// SlopeInterval returns a confidence interval for [Trend.Slope], or NaN if the level is not between 0 and 1.
func (t *Trend) SlopeInterval(per time.Duration, level float64) (lo, hi float64) {
	if t.empty() {
		return math.NaN(), math.NaN()
	}
	los, his := t.CoefIntervals(level)
	lo, hi = los[1]*float64(per), his[1]*float64(per)
	return min(lo, hi), max(lo, hi)
}

// At returns the value of the line at the given time.
func (t *Trend) At(when time.Time) float64 {
	if t.empty() {
		return math.NaN()
	}
	return t.fitted(t.rowAt(nil, nanoseconds(when))).Hi + 0
}

// MeanInterval returns a confidence interval for the mean of y at the given
// time, or NaN if the level is not between 0 and 1.
func (t *Trend) MeanInterval(when time.Time, level float64) (lo, hi float64) {
	return t.intervalAt(nanoseconds(when), level, false, nil)
}

// PredictionInterval is MeanInterval for a new sample. It takes the options of
// [Result.PredictionIntervals], for one row, and gives NaN where that gives an error.
func (t *Trend) PredictionInterval(when time.Time, level float64, opts ...Option) (lo, hi float64) {
	return t.intervalAt(nanoseconds(when), level, true, opts)
}

// Reaches returns the first time, at or after from, at which the line has the
// value y. It returns false for never: the line is flat, or is moving away from y.
func (t *Trend) Reaches(y float64, from time.Time) (when time.Time, ok bool) {
	if t.empty() {
		return time.Time{}, false
	}
	if t.At(from) == y {
		return from.UTC(), true
	}
	x, response := t.sums.Axes[2], t.sums.Axes[3]
	z := dd.Sum(dd.Ldexp(y, -response.Exp), -response.Shift).Sub(t.gamma[0]).Div(t.gamma[2])
	if when, ok = timeOf(z.Plus(x.Shift).Ldexp(x.Exp)); !ok || when.Before(from.Round(0)) {
		return time.Time{}, false
	}
	return when, true
}

// Diagnose is [Result.Diagnose] for the samples that were fitted.
func (t *Trend) Diagnose(times []time.Time, y []float64, opts ...Option) (*Diagnostics, error) {
	if t.empty() {
		return nil, errNoFit
	}
	var s sample
	if err := s.takeTimes(times, y, opts, "Diagnose"); err != nil {
		return nil, err
	}
	return t.diagnose(&s)
}

// String gives the value at a time among the samples, and the slope in a unit that suits their spread.
func (t *Trend) String() string {
	if t.empty() {
		return "no fit"
	}
	mean, spread := t.meanAndSpread()
	per, unit := time.Second, "second"
	for name, d := range map[string]time.Duration{"minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour} {
		if d > per && float64(d) <= spread {
			per, unit = d, name
		}
	}
	middle, _ := timeOf(dd.Of(mean))
	middle = middle.Round(per)
	return fmt.Sprintf("y = %s at %s, changing by %s per %s", report.Number(t.At(middle)), middle.Format(time.RFC3339), report.Number(t.Slope(per)), unit)
}
