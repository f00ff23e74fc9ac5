package lsq

import (
	"time"

	"github.com/lsq/lsq/internal/infer"
)

// A Forecast says when a trend reaches a limit. A zero time stands for never, or not by the year 9999.
type Forecast struct {
	When time.Time // when the fitted trend first reaches the limit; with Seasons, in the first peak that gets there

	// Earliest and Latest are an interval for when the metric itself first gets there, with its noise. Under
	// Independent or a sandwich option they are a confidence interval for When. Latest is zero, an open end, if the
	// slope may be 0. Earliest is zero only if the data rules out that the limit is ever reached.
	Earliest, Latest time.Time

	Past bool // the trend is already at the limit or beyond it, and so When is the time that was given
}

// RisesTo forecasts when the trend is first at or above the limit, from the given time on, with a range for
// when the metric itself is, at a level such as 0.95.
func (t *Trend) RisesTo(limit float64, from time.Time, level float64) (Forecast, error) {
	f, err := t.fit().Forecast(limit, +1, from, level)
	return Forecast(f), err
}

// FallsTo forecasts when the trend is first at or below the limit, from the given time on, with a range for
// when the metric itself is, at a level such as 0.95.
func (t *Trend) FallsTo(limit float64, from time.Time, level float64) (Forecast, error) {
	f, err := t.fit().Forecast(limit, -1, from, level)
	return Forecast(f), err
}

// String returns the time and its interval, to the second.
func (f Forecast) String() string { return infer.Forecast(f).String() }
