package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/check"
)

// A Heading is the part of a saved fit that people and other programs can read.
type Heading struct {
	Kind  string    `json:"kind"`
	Names []string  `json:"names"`
	Coef  []float64 `json:"coef"`
}

// An envelope is the JSON form of a fit. Its State is the binary form, which holds everything, the heading's facts too.
// The Heading is embedded so that its fields stand at the top level of the JSON.
type envelope struct {
	Version int `json:"version"`
	Heading
	State []byte `json:"state"`
}

// Marshal returns the JSON of a fit whose fields describe visits.
func Marshal(magic string, h Heading, describe func(*Codec)) ([]byte, error) {
	return json.Marshal(envelope{Version: Version, Heading: h, State: Encode(magic, describe)})
}

// Replace sets *v to the value that load reads from the JSON data, or leaves it as it is if load fails.
// An empty value is saved as null, so null empties *v.
func Replace[T any](v *T, data []byte, load func() (T, error)) error {
	if v == nil {
		return check.ErrNoFit
	}
	if string(bytes.TrimSpace(data)) == "null" {
		*v = *new(T)
		return nil
	}
	loaded, err := load()
	if err != nil {
		return err
	}
	*v = loaded
	return nil
}

// Unmarshal reads what [Marshal] wrote, and fills the fields that describe visits.
// It then calls heading for the heading that those fields give, and requires the saved one to agree.
func Unmarshal(data []byte, magic string, describe func(*Codec), heading func() Heading) error {
	var saved envelope
	err := json.Unmarshal(data, &saved)
	switch {
	case saved.Version > Version: // which comes first, as a newer format may not fit the envelope
		return newerVersionError(saved.Version)
	case err != nil:
		return fmt.Errorf("%w: %w", check.ErrFormat, err)
	}
	if err := Decode(saved.State, magic, describe); err != nil {
		return err
	}
	stateVersion := int(saved.State[len(magic)])
	if saved.Version != stateVersion || !saved.Heading.matches(heading()) {
		return fmt.Errorf("%w: the data is damaged: its fields disagree with its state", check.ErrFormat)
	}
	return nil
}

// matches reports whether h, which was read from JSON, is the heading of the state.
func (h Heading) matches(state Heading) bool {
	// JSON replaces each byte that is not UTF-8, as a conversion to runes does.
	sameText := func(shown, name string) bool { return shown == string([]rune(name)) }
	return h.Kind == state.Kind &&
		slices.Equal(h.Coef, state.Coef) &&
		slices.EqualFunc(h.Names, state.Names, sameText)
}

// Nested visits a fit within a fit, which is saved as a string that holds its JSON. That JSON must not be null.
func Nested(c *Codec, v interface {
	json.Marshaler
	json.Unmarshaler
}) {
	var text string
	if !c.reading {
		data, _ := v.MarshalJSON() // a finished fit always has one
		text = string(data)
	}
	c.String(&text)
	c.Require(strings.HasPrefix(text, "{"), "inner fit")
	if c.Reading() {
		err := v.UnmarshalJSON([]byte(text))
		c.Require(err == nil, "inner fit")
	}
}

// Quote turns the results of a MarshalBinary method into those of MarshalJSON: a string, in base64.
func Quote(data []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return json.Marshal(data)
}

// Unquote decodes the JSON string that [Quote] wrote, and passes its bytes to load.
// As is usual in JSON, null changes nothing.
func Unquote(text []byte, load func([]byte) error) error {
	var data []byte
	if err := json.Unmarshal(text, &data); err != nil {
		return fmt.Errorf("%w: %w", check.ErrFormat, err)
	}
	if data == nil {
		return nil
	}
	return load(data)
}
