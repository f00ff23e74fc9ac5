package wire

import (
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

// Unmarshal fills the fields that describe visits, and requires the saved heading
// to be the one that they give. It returns false for null, which changes nothing in encoding/json.
func Unmarshal(data []byte, magic string, describe func(*Codec), heading func() Heading) (bool, error) {
	var saved *envelope
	err := json.Unmarshal(data, &saved)
	switch {
	case saved != nil && saved.Version > Version:
		return false, newer(saved.Version)
	case err != nil:
		return false, fmt.Errorf("%w: %w", check.ErrFormat, err)
	case saved == nil:
		return false, nil
	}
	if err := Decode(saved.State, magic, describe); err != nil {
		return false, err
	}
	// JSON replaces each byte that is not UTF-8, as a conversion to runes does.
	sameText := func(shown, name string) bool { return shown == string([]rune(name)) }
	if h := heading(); saved.Version != int(saved.State[len(magic)]) || saved.Kind != h.Kind || !slices.Equal(saved.Coef, h.Coef) || !slices.EqualFunc(saved.Names, h.Names, sameText) {
		return false, fmt.Errorf("%w: the data is damaged: its fields disagree with its state", check.ErrFormat)
	}
	return true, nil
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
