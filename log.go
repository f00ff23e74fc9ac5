package lsq

import (
	"log/slog"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/tally"
)

// Each LogValue takes a pointer, so that the nil result of a failed call logs as nil. The curves repeat
// that of their Result, as Go cannot reach the embedded field of a nil pointer.

// LogValue implements [slog.LogValuer]. It logs the first 20 coefficients, their standard errors, and the
// main statistics.
func (r *Result) LogValue() slog.Value {
	if r == nil {
		return report.Nil
	}
	return r.fit().LogValue()
}

// LogValue implements [slog.LogValuer]. It logs the coefficients, their standard errors, and the main
// statistics.
func (l *Line) LogValue() slog.Value { return (*curve)(l).result().LogValue() }

// LogValue implements [slog.LogValuer]. It logs the first 20 coefficients, their standard errors, and the
// main statistics.
func (p *Polynomial) LogValue() slog.Value { return (*curve)(p).result().LogValue() }

// LogValue implements [slog.LogValuer]. It logs the coefficients, their standard errors, and the main
// statistics.
func (e *Exponential) LogValue() slog.Value { return (*curve)(e).result().LogValue() }

// LogValue implements [slog.LogValuer]. It logs the coefficients, their standard errors, and the main
// statistics.
func (p *Power) LogValue() slog.Value { return (*curve)(p).result().LogValue() }

// LogValue implements [slog.LogValuer]. It logs the slope with its standard error and unit, one value of the
// trend, and the main statistics.
func (t *Trend) LogValue() slog.Value { return (*curve)(t).result().LogValue() }

// LogValue implements [slog.LogValuer]. It logs the first 20 coefficients and their standard errors.
func (e Estimates) LogValue() slog.Value { return infer.Estimates(e).LogValue() }

// LogValue implements [slog.LogValuer]. It logs the size of the design, or the mistake that was made in
// building it.
func (d *Design) LogValue() slog.Value { return d.data().LogValue() }

// LogValue implements [slog.LogValuer]. It logs the numbers of rows and columns.
func (n *NormalEquations) LogValue() slog.Value { return n.sums().LogValue() }

// LogValue implements [slog.LogValuer]. It logs the number of rows, and the size of the window.
func (w *Window) LogValue() slog.Value { return (*tally.Window)(w).LogValue() }

// LogValue implements [slog.LogValuer]. It logs the number of samples, and the span if there is one.
func (s *TrendStream) LogValue() slog.Value { return (*tally.Series)(s).LogValue() }
