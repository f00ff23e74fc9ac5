package rows

import (
	"fmt"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/model"
)

// conformToFit makes s read a new design as the columns of a finished fit. Powers that the fit centred together must be
// powers of one x again.
func (s *Sample) conformToFit(m *model.Model, d *Design) error {
	s.isFitted = true
	if err := s.conform(m, d); err != nil {
		return err
	}
	t, err := s.unpaired(s.model.Origins)
	if err != nil {
		return err
	}
	if t >= 0 {
		return fmt.Errorf("%w: %q and %q had the same x in the fit; give them the same values here too",
			check.ErrShape, m.Terms.Name(m.Origins.Variables[t]), m.Terms.Name(t))
	}
	return nil
}

// conform makes s read a new design as the columns of m, with m's factor levels.
func (s *Sample) conform(m *model.Model, d *Design) error {
	if m.InOrder(d.terms) {
		s.inputs = d.inputs
		if err := s.layOutDesign(d); err != nil {
			return err
		}
		if got, want := s.model.Width(), m.Width(); got != want {
			return fmt.Errorf("%w: the design has %d columns, and the fit has %d", check.ErrShape, got, want)
		}
		return nil
	}
	_, err := s.match(m, d)
	return err
}

// match makes s read a design as the columns of m, by the names of their terms.
// It returns the place in d of each of m's terms.
func (s *Sample) match(m *model.Model, d *Design) ([]int, error) {
	places, err := m.Match(d.terms)
	if err != nil {
		return nil, err
	}
	s.model = m
	s.inputs = make([]input, len(places))
	for t, k := range places {
		if k < 0 {
			continue
		}
		s.inputs[t] = d.inputs[k].through(m.Terms[t].Spline)
		if err := s.inputs[t].checkProbes(m.Terms, t, s.limits.Watch); err != nil {
			return nil, err
		}
	}
	return places, nil
}

// WorkingModel returns the model by which Block.Expand gives the working columns of the fit's model m.
func (s *Sample) WorkingModel(m *model.Model) *model.Model {
	if m.Origins != nil {
		return m
	}
	return s.model
}
