package lsq

import (
	"fmt"
	"log/slog"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/tally"
	"github.com/lsq/lsq/internal/wire"
)

// These methods serve encoding/json, encoding/gob, log/slog and fmt. Those that only read take a value, as a map's elements have no address.

// MarshalJSON saves the fit, with a format version and a checksum. What the same
// build loads gives the same bits for every statistic, prediction and interval.
func (r Result) MarshalJSON() ([]byte, error) { return r.fit().MarshalJSON() }

// UnmarshalJSON loads a saved result, or the result inside a saved curve. Data
// that is damaged or from a newer version is [ErrFormat], and leaves r as it was.
func (r *Result) UnmarshalJSON(data []byte) error { return r.handle().Load(data) }

// MarshalBinary returns the JSON, for encoding/gob.
func (r Result) MarshalBinary() ([]byte, error) { return r.MarshalJSON() }

// UnmarshalBinary loads that.
func (r *Result) UnmarshalBinary(data []byte) error { return r.UnmarshalJSON(data) }

// LogValue gives log/slog the first 20 coefficients, their errors, and the main statistics.
func (r Result) LogValue() slog.Value { return r.fit().LogValue() }

// Format makes package fmt print a value as it does a pointer.
func (r Result) Format(f fmt.State, verb rune) { report.Format(f, verb, r.String()) }

// UnmarshalJSON loads a saved line, as [Result.UnmarshalJSON] describes.
func (l *Line) UnmarshalJSON(data []byte) error { return (*curve)(l).load(data, model.LineForm) }

// UnmarshalBinary is that for encoding/gob.
func (l *Line) UnmarshalBinary(data []byte) error { return l.UnmarshalJSON(data) }

// Format makes package fmt print a value as it does a pointer.
func (l Line) Format(f fmt.State, verb rune) { report.Format(f, verb, l.String()) }

// UnmarshalJSON loads a saved polynomial, as [Result.UnmarshalJSON] describes.
func (p *Polynomial) UnmarshalJSON(data []byte) error {
	return (*curve)(p).load(data, model.PolynomialForm)
}

// UnmarshalBinary is that for encoding/gob.
func (p *Polynomial) UnmarshalBinary(data []byte) error { return p.UnmarshalJSON(data) }

// Format makes package fmt print a value as it does a pointer.
func (p Polynomial) Format(f fmt.State, verb rune) { report.Format(f, verb, p.String()) }

// UnmarshalJSON loads a saved exponential, as [Result.UnmarshalJSON] describes.
func (e *Exponential) UnmarshalJSON(data []byte) error {
	return (*curve)(e).load(data, model.ExponentialForm)
}

// UnmarshalBinary is that for encoding/gob.
func (e *Exponential) UnmarshalBinary(data []byte) error { return e.UnmarshalJSON(data) }

// Format makes package fmt print a value as it does a pointer.
func (e Exponential) Format(f fmt.State, verb rune) { report.Format(f, verb, e.String()) }

// UnmarshalJSON loads a saved power law, as [Result.UnmarshalJSON] describes.
func (p *Power) UnmarshalJSON(data []byte) error { return (*curve)(p).load(data, model.PowerForm) }

// UnmarshalBinary is that for encoding/gob.
func (p *Power) UnmarshalBinary(data []byte) error { return p.UnmarshalJSON(data) }

// Format makes package fmt print a value as it does a pointer.
func (p Power) Format(f fmt.State, verb rune) { report.Format(f, verb, p.String()) }

// UnmarshalJSON loads a saved trend, as [Result.UnmarshalJSON] describes.
func (t *Trend) UnmarshalJSON(data []byte) error { return (*curve)(t).load(data, model.TrendForm) }

// UnmarshalBinary is that for encoding/gob.
func (t *Trend) UnmarshalBinary(data []byte) error { return t.UnmarshalJSON(data) }

// Format makes package fmt print a value as it does a pointer.
func (t Trend) Format(f fmt.State, verb rune) { report.Format(f, verb, t.String()) }

// MarshalBinary saves the accumulator without loss, in a form that has a
// version and a checksum, and is the same on every architecture.
func (n NormalEquations) MarshalBinary() ([]byte, error) { return (*tally.Tally)(&n).Save() }

// UnmarshalBinary replaces the accumulator with a saved one. Data that is damaged, cut short or from a newer version is [ErrFormat].
func (n *NormalEquations) UnmarshalBinary(data []byte) error { return (*tally.Tally)(n).Load(data) }

// MarshalJSON returns that form as a string, in base64.
func (n NormalEquations) MarshalJSON() ([]byte, error) { return wire.Quote(n.MarshalBinary()) }

// UnmarshalJSON loads that.
func (n *NormalEquations) UnmarshalJSON(data []byte) error {
	return wire.Unquote(data, n.UnmarshalBinary)
}

// LogValue gives log/slog its size.
func (n NormalEquations) LogValue() slog.Value { return (*tally.Tally)(&n).LogValue() }

// Format makes package fmt print a value as it does a pointer.
func (n NormalEquations) Format(f fmt.State, verb rune) { report.Format(f, verb, n.String()) }

// MarshalBinary saves the window, with the rows that it holds. What is loaded goes on as if it had never stopped.
func (w Window) MarshalBinary() ([]byte, error) { return (*tally.Window)(&w).Save() }

// UnmarshalBinary replaces the window with a saved one. Data that is damaged, cut short or from a newer version is [ErrFormat].
func (w *Window) UnmarshalBinary(data []byte) error { return (*tally.Window)(w).Load(data) }

// MarshalJSON returns that form as a string, in base64.
func (w Window) MarshalJSON() ([]byte, error) { return wire.Quote(w.MarshalBinary()) }

// UnmarshalJSON loads that.
func (w *Window) UnmarshalJSON(data []byte) error { return wire.Unquote(data, w.UnmarshalBinary) }

// LogValue gives log/slog its size.
func (w Window) LogValue() slog.Value { return (*tally.Window)(&w).LogValue() }

// Format makes package fmt print a value as it does a pointer.
func (w Window) Format(f fmt.State, verb rune) { report.Format(f, verb, w.String()) }

// MarshalBinary saves the stream, with the rows that it holds. What is loaded goes on as if it had never stopped.
func (s TrendStream) MarshalBinary() ([]byte, error) { return (*tally.Series)(&s).Save() }

// UnmarshalBinary replaces the stream with a saved one. Data that is damaged, cut short or from a newer version is [ErrFormat].
func (s *TrendStream) UnmarshalBinary(data []byte) error { return (*tally.Series)(s).Load(data) }

// MarshalJSON returns that form as a string, in base64.
func (s TrendStream) MarshalJSON() ([]byte, error) { return wire.Quote(s.MarshalBinary()) }

// UnmarshalJSON loads that.
func (s *TrendStream) UnmarshalJSON(data []byte) error { return wire.Unquote(data, s.UnmarshalBinary) }

// LogValue gives log/slog its size.
func (s TrendStream) LogValue() slog.Value { return (*tally.Series)(&s).LogValue() }

// Format makes package fmt print a value as it does a pointer.
func (s TrendStream) Format(f fmt.State, verb rune) { report.Format(f, verb, s.String()) }

// LogValue gives log/slog the text.
func (f Forecast) LogValue() slog.Value { return slog.StringValue(f.String()) }

// Format makes package fmt print a pointer as it does a value.
func (f Forecast) Format(s fmt.State, verb rune) { report.Format(s, verb, f.String()) }

// MarshalJSON always fails, as a design only refers to the caller's data.
func (d Design) MarshalJSON() ([]byte, error) { return nil, errDesignUnsaved }

// UnmarshalJSON always fails.
func (d *Design) UnmarshalJSON([]byte) error { return errDesignUnsaved }

var errDesignUnsaved = fmt.Errorf("%w: a Design cannot be saved or loaded; save the fit, or the data", ErrFormat)

// LogValue gives log/slog its size, or its mistake.
func (d Design) LogValue() slog.Value { return d.data().LogValue() }

// Format makes package fmt print a value as it does a pointer.
func (d Design) Format(f fmt.State, verb rune) { report.Format(f, verb, d.String()) }

// MarshalJSON saves the estimates, with NaN as null and an infinity as "+Inf" or "-Inf".
func (e Estimates) MarshalJSON() ([]byte, error) { return infer.Estimates(e).Save() }

// UnmarshalJSON loads that.
func (e *Estimates) UnmarshalJSON(data []byte) error { return (*infer.Estimates)(e).Load(data) }

// MarshalBinary returns the JSON, for encoding/gob.
func (e Estimates) MarshalBinary() ([]byte, error) { return e.MarshalJSON() }

// UnmarshalBinary loads that.
func (e *Estimates) UnmarshalBinary(data []byte) error { return e.UnmarshalJSON(data) }

// LogValue gives log/slog the first 20 coefficients and their errors.
func (e Estimates) LogValue() slog.Value { return infer.Estimates(e).LogValue() }

// Format makes package fmt print a value as it does a pointer.
func (e Estimates) Format(f fmt.State, verb rune) { report.Format(f, verb, e.String()) }

// MarshalJSON writes the fields, as [Estimates.MarshalJSON] writes numbers.
func (t Test) MarshalJSON() ([]byte, error) { return wire.MarshalPlain(t) }

// UnmarshalJSON reads that.
func (t *Test) UnmarshalJSON(data []byte) error { return wire.UnmarshalPlain(data, t) }

// LogValue gives log/slog the fields that are single numbers.
func (t Test) LogValue() slog.Value { return report.Fields(t) }

// Format makes package fmt print a value as it does a pointer.
func (t Test) Format(f fmt.State, verb rune) { report.Format(f, verb, t.String()) }

// MarshalJSON writes the fields, as [Estimates.MarshalJSON] writes numbers.
func (d Diagnostics) MarshalJSON() ([]byte, error) { return wire.MarshalPlain(d) }

// UnmarshalJSON reads that.
func (d *Diagnostics) UnmarshalJSON(data []byte) error { return wire.UnmarshalPlain(data, d) }

// LogValue gives log/slog the fields that are single numbers.
func (d Diagnostics) LogValue() slog.Value { return report.Fields(d) }

// Format makes package fmt print a pointer as it does a value.
func (d Diagnostics) Format(f fmt.State, verb rune) { report.FormatFields(f, verb, d) }

// MarshalJSON writes the fields, as [Estimates.MarshalJSON] writes numbers.
func (e PoissonEstimate) MarshalJSON() ([]byte, error) { return wire.MarshalPlain(e) }

// UnmarshalJSON reads that.
func (e *PoissonEstimate) UnmarshalJSON(data []byte) error { return wire.UnmarshalPlain(data, e) }

// LogValue gives log/slog the fields that are single numbers.
func (e PoissonEstimate) LogValue() slog.Value { return report.Fields(e) }

// Format makes package fmt print a pointer as it does a value.
func (e PoissonEstimate) Format(f fmt.State, verb rune) { report.FormatFields(f, verb, e) }

// MarshalJSON writes the fields, as [Estimates.MarshalJSON] writes numbers.
func (e NormalEstimate) MarshalJSON() ([]byte, error) { return wire.MarshalPlain(e) }

// UnmarshalJSON reads that.
func (e *NormalEstimate) UnmarshalJSON(data []byte) error { return wire.UnmarshalPlain(data, e) }

// LogValue gives log/slog the fields that are single numbers.
func (e NormalEstimate) LogValue() slog.Value { return report.Fields(e) }

// Format makes package fmt print a pointer as it does a value.
func (e NormalEstimate) Format(f fmt.State, verb rune) { report.FormatFields(f, verb, e) }

// MarshalJSON writes the fields, as [Estimates.MarshalJSON] writes numbers.
func (s Step) MarshalJSON() ([]byte, error) { return wire.MarshalPlain(s) }

// UnmarshalJSON reads that.
func (s *Step) UnmarshalJSON(data []byte) error { return wire.UnmarshalPlain(data, s) }

// LogValue gives log/slog the fields that are single numbers.
func (s Step) LogValue() slog.Value { return report.Fields(s) }

// Format makes package fmt print a pointer as it does a value.
func (s Step) Format(f fmt.State, verb rune) { report.FormatFields(f, verb, s) }
