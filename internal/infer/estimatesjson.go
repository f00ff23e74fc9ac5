package infer

import (
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/wire"
)

// savedEstimates is the JSON form of Estimates.
type savedEstimates struct {
	Version    int         `json:"version"`
	Names      []string    `json:"names"`
	Coef       []float64   `json:"coef"`
	StdErr     []float64   `json:"stderr"`
	Covariance [][]float64 `json:"covariance"`
	DF         float64     `json:"df"`
	EachDF     []float64   `json:"df_each,omitempty"`
	Positive   []bool      `json:"positive,omitempty"` // which version 2 has in place of Shapes
	Lower      []float64   `json:"lower,omitempty"`
	Upper      []float64   `json:"upper,omitempty"`
	Widening   float64     `json:"widening,omitempty"`
	Free       []float64   `json:"free,omitempty"`
	Shapes     []Shape     `json:"shapes,omitempty"`
	Below      []float64   `json:"below,omitempty"`
	Above      []float64   `json:"above,omitempty"`
	Note       string      `json:"note,omitempty"`
}

// Save returns the JSON encoding of e.
func (e Estimates) Save() ([]byte, error) {
	if e.later != nil {
		return e.later().Save()
	}
	return wire.MarshalPlain(savedEstimates{
		Version:    wire.Version,
		Names:      e.names,
		Coef:       e.coef,
		StdErr:     e.stdErr,
		Covariance: e.covariance,
		DF:         e.df,
		EachDF:     e.eachDF,
		Lower:      e.lower,
		Upper:      e.upper,
		Widening:   e.widening,
		Free:       e.free,
		Shapes:     e.shapes,
		Below:      e.reach.below,
		Above:      e.reach.above,
		Note:       e.note,
	})
}

// Load replaces e with saved estimates.
func (e *Estimates) Load(data []byte) error {
	return wire.Replace(e, data, func() (Estimates, error) {
		var s savedEstimates
		if err := wire.UnmarshalPlain(data, &s); err != nil {
			return Estimates{}, err
		}
		if s.Version < 2 || s.Version > wire.Version || !s.lengthsAgree() || s.Widening < 0 {
			return Estimates{}, fmt.Errorf("%w: the data is damaged, or is not that of Estimates up to version %d",
				check.ErrFormat, wire.Version)
		}
		return Estimates{
			names:      s.Names,
			coef:       s.Coef,
			stdErr:     s.StdErr,
			covariance: s.Covariance,
			df:         s.DF,
			eachDF:     s.EachDF,
			lower:      s.Lower,
			upper:      s.Upper,
			widening:   s.Widening,
			free:       s.Free,
			shapes:     s.shapes(),
			reach:      reach{below: s.Below, above: s.Above},
			note:       s.Note,
		}, nil
	})
}

// shapes returns the shapes of the intervals, in whichever way they were saved.
func (s *savedEstimates) shapes() []Shape {
	if s.Positive == nil {
		return s.Shapes
	}
	shapes := make([]Shape, len(s.Positive))
	for j, positive := range s.Positive {
		if positive {
			shapes[j].Domain = Positive
		}
	}
	return shapes
}

// lengthsAgree reports whether every list has one entry for each coefficient.
func (s *savedEstimates) lengthsAgree() bool {
	n := len(s.Coef)
	ragged := slices.ContainsFunc(s.Covariance, func(row []float64) bool { return len(row) != n })
	hasReach := n == 1 && len(s.Below) == len(reachLevels) && len(s.Above) == len(reachLevels)
	return len(s.Names) == n && len(s.StdErr) == n && len(s.Covariance) == n && !ragged &&
		(s.EachDF == nil || len(s.EachDF) == n) && (s.Positive == nil || len(s.Positive) == n) &&
		(s.Free == nil || len(s.Free) == n) && (s.Shapes == nil || len(s.Shapes) == n) &&
		(s.Lower == nil || len(s.Lower) == n && len(s.Upper) == n) && (s.Below == nil && s.Above == nil || hasReach)
}
