package lsq

import (
	"encoding/json"
	"fmt"

	"github.com/lsq/lsq/internal/wire"
)

const resultMagic = "lsqR"

var kinds = [...]string{designForm: "design", lineForm: "line", polynomialForm: "polynomial", exponentialForm: "exponential", powerForm: "power", trendForm: "trend"}

// MarshalJSON saves the fit, with a format version and a checksum. What is
// loaded gives the same bits for every statistic, prediction and interval.
func (r Result) MarshalJSON() ([]byte, error) {
	if r.empty() {
		return []byte("null"), nil
	}
	return wire.Marshal(resultMagic, formatVersion, r.heading(), func(c *wire.Codec) { codeResult(c, &r) })
}

func (r *Result) heading() wire.Heading {
	return wire.Heading{Kind: kinds[r.model.form], Names: r.Names(), Coef: r.coef}
}

// UnmarshalJSON loads a saved result, or the result inside a saved curve. Data
// that is damaged or from a newer version is [ErrFormat], and leaves r as it was.
func (r *Result) UnmarshalJSON(data []byte) error { return r.load(data, "") }

// UnmarshalJSON loads a saved line, as [Result.UnmarshalJSON] describes.
func (l *Line) UnmarshalJSON(data []byte) error { return l.load(data, kinds[lineForm]) }

// UnmarshalJSON loads a saved polynomial, as [Result.UnmarshalJSON] describes.
func (p *Polynomial) UnmarshalJSON(data []byte) error { return p.load(data, kinds[polynomialForm]) }

// UnmarshalJSON loads a saved exponential, as [Result.UnmarshalJSON] describes.
func (e *Exponential) UnmarshalJSON(data []byte) error { return e.load(data, kinds[exponentialForm]) }

// UnmarshalJSON loads a saved power law, as [Result.UnmarshalJSON] describes.
func (p *Power) UnmarshalJSON(data []byte) error { return p.load(data, kinds[powerForm]) }

// UnmarshalJSON loads a saved trend, as [Result.UnmarshalJSON] describes.
func (t *Trend) UnmarshalJSON(data []byte) error { return t.load(data, kinds[trendForm]) }

// load requires the given kind, if there is one.
func (r *Result) load(data []byte, kind string) error {
	loaded := Result{spread: new(spread)}
	if ok, err := wire.Unmarshal(data, resultMagic, formatVersion, func(c *wire.Codec) { codeResult(c, &loaded) }, loaded.heading); !ok {
		return err
	}
	if saved := kinds[loaded.model.form]; kind != "" && kind != saved {
		return fmt.Errorf("%w: the saved fit is of kind %q, not %q", ErrFormat, saved, kind)
	}
	*r = loaded
	return nil
}

// MarshalJSON saves the accumulator as a string: its binary form, in base64.
func (n NormalEquations) MarshalJSON() ([]byte, error) {
	data, _ := n.MarshalBinary() // which fails only for nil
	return json.Marshal(data)
}

// UnmarshalJSON is [NormalEquations.UnmarshalBinary] for that string.
func (n *NormalEquations) UnmarshalJSON(text []byte) error {
	var data []byte
	if err := json.Unmarshal(text, &data); err != nil {
		return fmt.Errorf("%w: %w", ErrFormat, err)
	} else if data == nil {
		return nil
	}
	return n.UnmarshalBinary(data)
}

// MarshalJSON always fails, where encoding/json would save nothing and not say so.
func (w Window) MarshalJSON() ([]byte, error) { return nil, cannotSave("a Window") }

// MarshalJSON always fails, where encoding/json would save nothing and not say so.
func (s TrendStream) MarshalJSON() ([]byte, error) { return nil, cannotSave("a TrendStream") }

func cannotSave(what string) error {
	return fmt.Errorf("%w: %s cannot be saved; save the fit instead", ErrFormat, what)
}
