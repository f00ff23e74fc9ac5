package lsq

import (
	"fmt"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/tally"
	"github.com/lsq/lsq/internal/wire"
)

// These methods serve encoding/json and encoding/gob. Those that save take a value, as a map's elements have no address.

// MarshalJSON saves the fit, with a format version and a checksum. What the same
// build loads gives the same bits for every statistic, prediction and interval.
func (r Result) MarshalJSON() ([]byte, error) { return r.fit().MarshalJSON() }

// UnmarshalJSON loads a saved result, or the result inside a saved curve. Data
// that is damaged or from a newer version is [ErrFormat], and leaves r as it was.
// An empty result is saved as null, so null empties r.
func (r *Result) UnmarshalJSON(data []byte) error { return r.handle().Load(data, solvers) }

// MarshalBinary returns the JSON, for encoding/gob.
func (r Result) MarshalBinary() ([]byte, error) { return r.MarshalJSON() }

// UnmarshalBinary loads that.
func (r *Result) UnmarshalBinary(data []byte) error { return r.UnmarshalJSON(data) }

// UnmarshalJSON loads a saved line, as [Result.UnmarshalJSON] describes.
func (l *Line) UnmarshalJSON(data []byte) error { return (*curve)(l).load(data, model.LineForm) }

// UnmarshalBinary is that for encoding/gob.
func (l *Line) UnmarshalBinary(data []byte) error { return l.UnmarshalJSON(data) }

// UnmarshalJSON loads a saved polynomial, as [Result.UnmarshalJSON] describes.
func (p *Polynomial) UnmarshalJSON(data []byte) error {
	return (*curve)(p).load(data, model.PolynomialForm)
}

// UnmarshalBinary is that for encoding/gob.
func (p *Polynomial) UnmarshalBinary(data []byte) error { return p.UnmarshalJSON(data) }

// UnmarshalJSON loads a saved exponential, as [Result.UnmarshalJSON] describes.
func (e *Exponential) UnmarshalJSON(data []byte) error {
	return (*curve)(e).load(data, model.ExponentialForm)
}

// UnmarshalBinary is that for encoding/gob.
func (e *Exponential) UnmarshalBinary(data []byte) error { return e.UnmarshalJSON(data) }

// UnmarshalJSON loads a saved power law, as [Result.UnmarshalJSON] describes.
func (p *Power) UnmarshalJSON(data []byte) error { return (*curve)(p).load(data, model.PowerForm) }

// UnmarshalBinary is that for encoding/gob.
func (p *Power) UnmarshalBinary(data []byte) error { return p.UnmarshalJSON(data) }

// UnmarshalJSON loads a saved trend, as [Result.UnmarshalJSON] describes.
func (t *Trend) UnmarshalJSON(data []byte) error { return (*curve)(t).load(data, model.TrendForm) }

// UnmarshalBinary is that for encoding/gob.
func (t *Trend) UnmarshalBinary(data []byte) error { return t.UnmarshalJSON(data) }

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

// MarshalBinary saves the window, with the rows that it holds. What is loaded goes on as if it had never stopped.
func (w Window) MarshalBinary() ([]byte, error) { return (*tally.Window)(&w).Save() }

// UnmarshalBinary replaces the window with a saved one. Data that is damaged, cut short or from a newer version is [ErrFormat].
func (w *Window) UnmarshalBinary(data []byte) error { return (*tally.Window)(w).Load(data) }

// MarshalJSON returns that form as a string, in base64.
func (w Window) MarshalJSON() ([]byte, error) { return wire.Quote(w.MarshalBinary()) }

// UnmarshalJSON loads that.
func (w *Window) UnmarshalJSON(data []byte) error { return wire.Unquote(data, w.UnmarshalBinary) }

// MarshalBinary saves the stream, with the rows that it holds. What is loaded goes on as if it had never stopped.
func (s TrendStream) MarshalBinary() ([]byte, error) { return (*tally.Series)(&s).Save() }

// UnmarshalBinary replaces the stream with a saved one. Data that is damaged, cut short or from a newer version is [ErrFormat].
func (s *TrendStream) UnmarshalBinary(data []byte) error { return (*tally.Series)(s).Load(data) }

// MarshalJSON returns that form as a string, in base64.
func (s TrendStream) MarshalJSON() ([]byte, error) { return wire.Quote(s.MarshalBinary()) }

// UnmarshalJSON loads that.
func (s *TrendStream) UnmarshalJSON(data []byte) error { return wire.Unquote(data, s.UnmarshalBinary) }

// MarshalJSON always fails, as a design only refers to the caller's data.
func (d Design) MarshalJSON() ([]byte, error) { return nil, errDesignUnsaved }

// UnmarshalJSON loads {} and null as an empty design. Anything else is [ErrFormat].
func (d *Design) UnmarshalJSON(data []byte) error {
	return wire.Replace(d, data, func() (Design, error) {
		if wire.UnmarshalPlain(data, new(struct{})) != nil {
			return Design{}, errDesignUnsaved
		}
		return Design{}, nil
	})
}

var errDesignUnsaved = fmt.Errorf("%w: a Design cannot be saved or loaded; save the fit, or the data", ErrFormat)

// MarshalJSON saves the estimates, with NaN as null and an infinity as "+Inf" or "-Inf".
func (e Estimates) MarshalJSON() ([]byte, error) { return infer.Estimates(e).Save() }

// UnmarshalJSON loads that.
func (e *Estimates) UnmarshalJSON(data []byte) error { return (*infer.Estimates)(e).Load(data) }

// MarshalBinary returns the JSON, for encoding/gob.
func (e Estimates) MarshalBinary() ([]byte, error) { return e.MarshalJSON() }

// UnmarshalBinary loads that.
func (e *Estimates) UnmarshalBinary(data []byte) error { return e.UnmarshalJSON(data) }

// MarshalJSON writes the fields, as [Estimates.MarshalJSON] writes numbers.
func (t Test) MarshalJSON() ([]byte, error) { return wire.MarshalPlain(t) }

// UnmarshalJSON reads the fields. One that a Test does not have is [ErrFormat].
func (t *Test) UnmarshalJSON(data []byte) error { return wire.UnmarshalPlain(data, t) }

// MarshalJSON writes the fields, as [Estimates.MarshalJSON] writes numbers.
func (d Diagnostics) MarshalJSON() ([]byte, error) { return wire.MarshalPlain(d) }

// UnmarshalJSON reads the fields, as [Test.UnmarshalJSON] does.
func (d *Diagnostics) UnmarshalJSON(data []byte) error { return wire.UnmarshalPlain(data, d) }

// MarshalJSON writes the fields, as [Estimates.MarshalJSON] writes numbers.
func (e NormalEstimate) MarshalJSON() ([]byte, error) { return wire.MarshalPlain(e) }

// UnmarshalJSON reads the fields, as [Test.UnmarshalJSON] does.
func (e *NormalEstimate) UnmarshalJSON(data []byte) error { return wire.UnmarshalPlain(data, e) }
