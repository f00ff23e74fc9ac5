package option

import (
	"fmt"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
)

// Several packages offer the options in this file under names of their own.

// NewNames returns the option Names.
func NewNames(names []string) Option {
	return New(Names, func(s *Set) {
		s.Parameters.Named = true
		s.Parameters.Names = names
	})
}

// NewFixed returns the option Fixed.
func NewFixed(parameters []int) Option {
	return New(Fixed, func(s *Set) { s.Parameters.Fixed = parameters })
}

// NewFixedAt returns the option FixedAt, which may be given once for each parameter.
func NewFixedAt(parameter int, value float64) Option {
	return New(FixedAt, func(s *Set) {
		p := &s.Parameters
		if before, twice := p.FixedAt[parameter]; twice && before != value {
			s.repeated |= FixedAt
		}
		if p.FixedAt == nil {
			p.FixedAt = map[int]float64{}
		}
		p.FixedAt[parameter] = value
	})
}

// CheckLossConstant requires the constant of a robust loss to be finite and positive.
func CheckLossConstant(c float64) error {
	if !(c > 0 && dd.Finite(c)) {
		return fmt.Errorf("%w: the constant of the loss is %v, and must be finite and positive", check.ErrDomain, c)
	}
	return nil
}
