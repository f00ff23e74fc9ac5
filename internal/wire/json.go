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

// envelope is the JSON form of a fit. The state holds everything, the heading's facts too.
type envelope struct {
	Version int `json:"version"`
	Heading
	State []byte `json:"state"`
}

// Marshal returns the JSON of a fit whose fields describe visits.
func Marshal(magic string, h Heading, describe func(*Codec)) ([]byte, error) {
	return json.Marshal(envelope{Version, h, Encode(magic, describe)})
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

// Unmarshal fills the fields that describe visits, and requires the saved heading to be the one that they give.
func Unmarshal(data []byte, magic string, describe func(*Codec), heading func() Heading) error {
	var saved envelope
	err := json.Unmarshal(data, &saved)
	switch {
	case saved.Version > Version:
		return newer(saved.Version)
	case err != nil:
		return fmt.Errorf("%w: %w", check.ErrFormat, err)
	}
	if err := Decode(saved.State, magic, describe); err != nil {
		return err
	}
	if saved.Version != int(saved.State[len(magic)]) || !saved.shows(heading()) {
		return fmt.Errorf("%w: the data is damaged: its fields disagree with its state", check.ErrFormat)
	}
	return nil
}

// shows reports whether h, which was read from JSON, is the heading of the state.
func (h Heading) shows(state Heading) bool {
	// JSON replaces each byte that is not UTF-8, as a conversion to runes does.
	sameText := func(shown, name string) bool { return shown == string([]rune(name)) }
	return h.Kind == state.Kind && slices.Equal(h.Coef, state.Coef) && slices.EqualFunc(h.Names, state.Names, sameText)
}

// Nested is a String that holds the JSON of another fit, which must not be null.
func Nested(c *Codec, v interface {
	json.Marshaler
	json.Unmarshaler
}) {
	var text string
	if !c.reading {
		data, _ := v.MarshalJSON() // a finished fit always has one
		text = string(data)
	}
	if c.String(&text); c.Reading() {
		c.Require(strings.HasPrefix(text, "{") && v.UnmarshalJSON([]byte(text)) == nil, "inner fit")
	}
}
