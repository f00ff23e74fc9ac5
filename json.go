package lsq

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/wire"
)

const resultMagic = "lsqR"

// savedResult is the JSON form. State holds everything; the fields before it are for people and other programs.
type savedResult struct {
	Version int       `json:"version"`
	Kind    string    `json:"kind"`
	Names   []string  `json:"names"`
	Coef    []float64 `json:"coef"`
	State   []byte    `json:"state"`
}

var kinds = [...]string{designForm: "design", lineForm: "line", polynomialForm: "polynomial", exponentialForm: "exponential", powerForm: "power", trendForm: "trend"}

// MarshalJSON saves the fit, with a format version and a checksum. What is
// loaded gives the same bits for every statistic, prediction and interval.
func (r Result) MarshalJSON() ([]byte, error) {
	if r.empty() {
		return []byte("null"), nil
	}
	state := wire.Encode(resultMagic, formatVersion, func(c *wire.Codec) { codeResult(c, &r) })
	return json.Marshal(savedResult{formatVersion, kinds[r.model.form], r.Names(), r.coef, state})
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
	var saved *savedResult
	err := json.Unmarshal(data, &saved)
	switch {
	case saved != nil && saved.Version > formatVersion:
		return wire.Newer(saved.Version, formatVersion)
	case err != nil:
		return fmt.Errorf("%w: %w", ErrFormat, err)
	case saved == nil: // null changes nothing, as in encoding/json
		return nil
	}
	loaded := Result{spread: new(spread)}
	if err := wire.Decode(saved.State, resultMagic, formatVersion, func(c *wire.Codec) { codeResult(c, &loaded) }); err != nil {
		return err
	}
	// JSON replaces each byte that is not UTF-8, as a conversion to runes does.
	sameText := func(shown, name string) bool { return shown == string([]rune(name)) }
	switch {
	case saved.Version != formatVersion || saved.Kind != kinds[loaded.model.form] ||
		!slices.Equal(saved.Coef, loaded.coef) || !slices.EqualFunc(saved.Names, loaded.Names(), sameText):
		return fmt.Errorf("%w: the data is damaged: its fields disagree with its state", ErrFormat)
	case kind != "" && kind != saved.Kind:
		return fmt.Errorf("%w: the saved fit is of kind %q, not %q", ErrFormat, saved.Kind, kind)
	}
	*r = loaded
	return nil
}
