// Package option is the one option type of the module. Each call says which options it takes.
package option

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
)

// A Kind is a set of options.
type Kind uint32

const (
	Weights Kind = 1 << iota
	Sigmas
	Counts
	ThroughOrigin
	SkipMissing
	DropDependent
	Workers
	Title
	Labels
	LogX
	LogY
	Level

	Weighting = Weights | Sigmas | Counts
	Reading   = Weighting | SkipMissing | Workers // whatever bears on a pass over the rows
	switches  = ThroughOrigin | SkipMissing | DropDependent | LogX | LogY
)

var names = [...]string{"Weights", "Sigmas", "Counts", "ThroughOrigin", "SkipMissing", "DropDependent", "Workers",
	"Title", "Labels", "LogX", "LogY", "Level"}

// String names the first option of k.
func (k Kind) String() string { return names[bits.TrailingZeros32(uint32(k))] }

// An Option records itself in a Set.
type Option func(*Set)

// A Set holds the options of one call.
type Set struct {
	Given    Kind
	repeated Kind
	Weights  []float64 // or the sigmas
	Counts   []int
	Workers  int

	Title, XLabel, YLabel string
	Level                 float64
}

// New returns an option of kind k. Its values, if it has any, are stored by store.
func New(k Kind, store func(*Set)) Option {
	return func(s *Set) {
		s.repeated |= s.Given & k &^ switches
		s.Given |= k
		if store != nil {
			store(s)
		}
	}
}

// Has reports whether any option of k was given.
func (s *Set) Has(k Kind) bool { return s.Given&k != 0 }

// Parse fills s from the options that were passed to the named call.
func (s *Set) Parse(opts []Option, allowed Kind, call string) error {
	*s = Set{}
	for i, o := range opts {
		if o == nil {
			return fmt.Errorf("%w: option %d of %s is nil", check.ErrDomain, i, call)
		}
		o(s)
	}
	switch w := s.Given & Weighting; {
	case s.Has(^allowed):
		return fmt.Errorf("%w: the option %v does not apply to %s", check.ErrDomain, s.Given&^allowed, call)
	case s.repeated != 0:
		return fmt.Errorf("%w: the option %v is given twice", check.ErrDomain, s.repeated)
	case w&(w-1) != 0:
		return fmt.Errorf("%w: the options %v and %v conflict; give one of them", check.ErrDomain, w, w&(w-1))
	case s.Has(Workers) && s.Workers < 1:
		return fmt.Errorf("%w: Workers is %d, and must be at least 1", check.ErrDomain, s.Workers)
	}
	return nil
}

// CheckLength requires one weight, sigma or count for each row, if there are any.
func (s *Set) CheckLength(rows int) error {
	if !s.Has(Weighting) {
		return nil
	}
	return check.Length((s.Given & Weighting).String(), len(s.Weights)+len(s.Counts), rows)
}

// Keeps says whether a row with the weight, sigma or count v takes part in the fit.
func (s *Set) Keeps(row int, v float64) (bool, error) {
	switch {
	case math.IsNaN(v) && s.Has(SkipMissing):
		return false, nil
	case !dd.Finite(v) && s.Has(Sigmas):
		return false, check.NotFinite("the sigma", row, v)
	case !dd.Finite(v):
		return false, check.NotFinite("the weight", row, v)
	case v <= 0 && s.Has(Sigmas):
		return false, check.Domain("the sigma", row, v, "positive")
	case v < 0 && s.Has(Counts):
		return false, check.Domain("the count", row, v, "0 or more")
	case v < 0:
		return false, check.Domain("the weight", row, v, "0 or more")
	}
	return v > 0, nil
}
