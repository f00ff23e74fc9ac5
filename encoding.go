package lsq

import (
	"fmt"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/tally"
	"github.com/lsq/lsq/internal/wire"
)

// This file serves encoding/json and encoding/gob. The methods that save have
// value receivers, so that they also work on a map's elements, which have no address.

// MarshalJSON saves the fit, with a format version and a checksum. When the same build loads it, every
// statistic, prediction and interval has the same bits as before.
func (r Result) MarshalJSON() ([]byte, error) { return r.fit().MarshalJSON() }

// UnmarshalJSON loads a saved result, or the result inside a saved curve. For data that is damaged or from a
// newer version it returns [ErrFormat], and leaves r as it was. An empty result is saved as null, so null
// empties r.
func (r *Result) UnmarshalJSON(data []byte) error { return r.handle().Load(data, solvers) }

// MarshalBinary returns the JSON encoding of r, for use by encoding/gob.
func (r Result) MarshalBinary() ([]byte, error) { return r.MarshalJSON() }

// UnmarshalBinary loads a result that MarshalBinary saved, for use by encoding/gob.
func (r *Result) UnmarshalBinary(data []byte) error { return r.UnmarshalJSON(data) }

// UnmarshalJSON loads a saved line, as [Result.UnmarshalJSON] describes.
func (l *Line) UnmarshalJSON(data []byte) error { return (*curve)(l).load(data, model.LineForm) }

// UnmarshalBinary loads a line that MarshalBinary saved, for use by encoding/gob.
func (l *Line) UnmarshalBinary(data []byte) error { return l.UnmarshalJSON(data) }

// UnmarshalJSON loads a saved polynomial, as [Result.UnmarshalJSON] describes.
func (p *Polynomial) UnmarshalJSON(data []byte) error {
	return (*curve)(p).load(data, model.PolynomialForm)
}

// UnmarshalBinary loads a polynomial that MarshalBinary saved, for use by encoding/gob.
func (p *Polynomial) UnmarshalBinary(data []byte) error { return p.UnmarshalJSON(data) }

// UnmarshalJSON loads a saved exponential, as [Result.UnmarshalJSON] describes.
func (e *Exponential) UnmarshalJSON(data []byte) error {
	return (*curve)(e).load(data, model.ExponentialForm)
}

// UnmarshalBinary loads an exponential that MarshalBinary saved, for use by encoding/gob.
func (e *Exponential) UnmarshalBinary(data []byte) error { return e.UnmarshalJSON(data) }

// UnmarshalJSON loads a saved power law, as [Result.UnmarshalJSON] describes.
func (p *Power) UnmarshalJSON(data []byte) error { return (*curve)(p).load(data, model.PowerForm) }

// UnmarshalBinary loads a power law that MarshalBinary saved, for use by encoding/gob.
func (p *Power) UnmarshalBinary(data []byte) error { return p.UnmarshalJSON(data) }

// UnmarshalJSON loads a saved trend, as [Result.UnmarshalJSON] describes.
func (t *Trend) UnmarshalJSON(data []byte) error { return (*curve)(t).load(data, model.TrendForm) }

// UnmarshalBinary loads a trend that MarshalBinary saved, for use by encoding/gob.
func (t *Trend) UnmarshalBinary(data []byte) error { return t.UnmarshalJSON(data) }

// MarshalBinary saves the accumulator without loss, in a form that has a
// version and a checksum, and is the same on every architecture.
func (n NormalEquations) MarshalBinary() ([]byte, error) { return (*tally.Tally)(&n).Save() }

// UnmarshalBinary replaces the accumulator with one that [NormalEquations.MarshalBinary] saved. It returns
// [ErrFormat] for data that is damaged, cut short or from a newer version.
func (n *NormalEquations) UnmarshalBinary(data []byte) error { return (*tally.Tally)(n).Load(data) }

// MarshalJSON returns the binary form of the accumulator as a JSON string, in base64.
func (n NormalEquations) MarshalJSON() ([]byte, error) { return wire.Quote(n.MarshalBinary()) }

// UnmarshalJSON replaces the accumulator with one that [NormalEquations.MarshalJSON] saved.
func (n *NormalEquations) UnmarshalJSON(data []byte) error {
	return wire.Unquote(data, n.UnmarshalBinary)
}

// MarshalBinary saves the window, with the rows that it holds. A window that is loaded from the result goes
// on as if it had never stopped.
func (w Window) MarshalBinary() ([]byte, error) { return (*tally.Window)(&w).Save() }

// UnmarshalBinary replaces the window with one that [Window.MarshalBinary] saved. It returns [ErrFormat] for
// data that is damaged, cut short or from a newer version.
func (w *Window) UnmarshalBinary(data []byte) error { return (*tally.Window)(w).Load(data) }

// MarshalJSON returns the binary form of the window as a JSON string, in base64.
func (w Window) MarshalJSON() ([]byte, error) { return wire.Quote(w.MarshalBinary()) }

// UnmarshalJSON replaces the window with one that [Window.MarshalJSON] saved.
func (w *Window) UnmarshalJSON(data []byte) error { return wire.Unquote(data, w.UnmarshalBinary) }

// MarshalBinary saves the stream, with the rows that it holds. A stream that is loaded from the result goes
// on as if it had never stopped.
func (s TrendStream) MarshalBinary() ([]byte, error) { return (*tally.Series)(&s).Save() }

// UnmarshalBinary replaces the stream with one that [TrendStream.MarshalBinary] saved. It returns [ErrFormat]
// for data that is damaged, cut short or from a newer version.
func (s *TrendStream) UnmarshalBinary(data []byte) error { return (*tally.Series)(s).Load(data) }

// MarshalJSON returns the binary form of the stream as a JSON string, in base64.
func (s TrendStream) MarshalJSON() ([]byte, error) { return wire.Quote(s.MarshalBinary()) }

// UnmarshalJSON replaces the stream with one that [TrendStream.MarshalJSON] saved.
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

// UnmarshalJSON loads estimates that [Estimates.MarshalJSON] saved.
func (e *Estimates) UnmarshalJSON(data []byte) error { return (*infer.Estimates)(e).Load(data) }

// MarshalBinary returns the JSON encoding of e, for use by encoding/gob.
func (e Estimates) MarshalBinary() ([]byte, error) { return e.MarshalJSON() }

// UnmarshalBinary loads estimates that MarshalBinary saved, for use by encoding/gob.
func (e *Estimates) UnmarshalBinary(data []byte) error { return e.UnmarshalJSON(data) }

// MarshalJSON returns the JSON encoding of t, with NaN as null and an infinity as "+Inf" or "-Inf".
func (t Test) MarshalJSON() ([]byte, error) { return wire.MarshalPlain(t) }

// UnmarshalJSON loads what [Test.MarshalJSON] wrote. It returns [ErrFormat] for an unknown field.
func (t *Test) UnmarshalJSON(data []byte) error { return wire.UnmarshalPlain(data, t) }

// MarshalJSON returns the JSON encoding of d, with NaN as null and an infinity as "+Inf" or "-Inf".
func (d Diagnostics) MarshalJSON() ([]byte, error) { return wire.MarshalPlain(d) }

// UnmarshalJSON loads what [Diagnostics.MarshalJSON] wrote. It returns [ErrFormat] for an unknown field.
func (d *Diagnostics) UnmarshalJSON(data []byte) error { return wire.UnmarshalPlain(data, d) }

// MarshalJSON returns the JSON encoding of e, with NaN as null and an infinity as "+Inf" or "-Inf".
func (e NormalEstimate) MarshalJSON() ([]byte, error) { return wire.MarshalPlain(e) }

// UnmarshalJSON loads what [NormalEstimate.MarshalJSON] wrote. It returns [ErrFormat] for an unknown field.
func (e *NormalEstimate) UnmarshalJSON(data []byte) error { return wire.UnmarshalPlain(data, e) }
