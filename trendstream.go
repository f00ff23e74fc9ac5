package lsq

import (
	"time"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/tally"
)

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
// The window moves there only when more such samples follow, and until the next sample Solve is waiting.
//
// A window also sets aside a sample that is too old for it. Add then returns [ErrDomain], unless the window
// holds only one sample, which may itself be the wrong one. If such samples keep coming until they outnumber
// those in the window, the window moves back to hold them.
//
// A call that returns any other error changes nothing.
func (s *TrendStream) Add(t time.Time, y float64) error { return (*tally.Series)(s).Add(t, y) }

// Solve returns the trend of the samples, as [FitTrend] would. It takes [Independent], and for a window, [Seasons].
// Without Seasons its time does not depend on the number of samples.
//
// If a window has set its latest sample aside as a whole span ahead, its own samples may be from before an outage.
// Solve then returns [ErrTooFewRows], and says that it is waiting for the next sample.
func (s *TrendStream) Solve(opts ...Option) (*Trend, error) {
	var options option.Set
	if err := options.Parse(opts, option.Independent|option.Seasons|option.Workers, "Solve"); err != nil {
		return nil, err
	}
	series := (*tally.Series)(s)
	if len(options.Seasons) > 0 {
		times, y, err := series.Samples()
		if err != nil {
			return nil, err
		}
		return fitTrend(times, y, &options)
	}

	sums, err := series.Snapshot()
	if err != nil {
		return nil, err
	}
	defer sums.Close()
	fit, err := leastSquares(sums, &options.Solving, classical)
	switch {
	case err != nil:
		return nil, err
	case options.Has(option.Independent):
		return newTrend(fit.Independent(infer.Assumed), nil)
	case !series.KnowsCells():
		return newTrend(fit.Independent(infer.Unrecorded), nil)
	}
	return newTrend(fit.WithCells(series.Cells()), nil)
}

// String says how many samples the stream has.
func (s TrendStream) String() string { return (*tally.Series)(&s).String() }
