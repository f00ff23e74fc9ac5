package lsq

import (
	"fmt"
	"slices"
)

// conform makes s read a new design as the columns of m, with m's factor levels.
//
// Named terms are found by name, in any order. Where one side is bare rows,
// which have no names, the columns are taken in order.
func (s *sample) conform(m *model, d *Design) error {
	if m.form == designForm && unnamed(m.terms) || unnamed(d.terms) && m.plain() {
		if err := s.layOutDesign(d); err != nil {
			return err
		}
		if got, want := len(s.model.columns), len(m.columns); got != want {
			return fmt.Errorf("%w: the design has %d columns, and the fit has %d", ErrShape, got, want)
		}
		return nil
	}
	s.model, s.inputs = m, make([]input, len(m.terms))
	taken := make([]bool, len(d.terms))
	found := make([]bool, len(m.terms))
	for _, loosely := range []bool{false, true} {
		for t := range m.terms {
			for k := 0; k < len(d.terms) && !found[t]; k++ {
				if !taken[k] && m.accepts(&m.terms[t], &d.terms[k], loosely) {
					s.inputs[t], taken[k], found[t] = d.inputs[k], true, true
				}
			}
		}
	}
	found[0] = found[0] || m.noConstant
	if t := slices.Index(found, false); t >= 0 {
		return fmt.Errorf("%w: the design lacks the fit's %q; build it in the same way", ErrShape, m.termName(t))
	}
	if k := slices.Index(taken, false); k >= 0 {
		return fmt.Errorf("%w: the design has %q, and the fit does not", ErrShape, (&model{terms: d.terms}).termName(k))
	}
	return nil
}

// accepts reports whether got can stand for m's term want. Loosely, a missing
// name matches any, and so does a curve's x, which the caller never named.
func (m *model) accepts(want, got *term, loosely bool) bool {
	if want.kind != got.kind || want.power != got.power {
		return false
	}
	return want.name == got.name || loosely && (want.name == "" || got.name == "" || m.form != designForm && want.name == "x")
}

// plain reports whether bare rows can hold m's columns.
func (m *model) plain() bool {
	return len(m.polynomials) == 0 && !m.noConstant && !m.has(factorTerm)
}

// sameX reports whether two inputs hold the same values. NaN equals NaN here.
func sameX(a, b *input) bool {
	if a.table != nil || b.table != nil || a.f != nil || b.f != nil {
		return false
	}
	return sameMemory(a, b) || slices.EqualFunc(a.x, b.x, func(u, v float64) bool { return u == v || u != u && v != v })
}

func sameMemory(a, b *input) bool { return len(a.x) > 0 && len(b.x) > 0 && &a.x[0] == &b.x[0] }

// checkPolynomials requires the powers that the fit summed together to be of one x again.
func (s *sample) checkPolynomials() error {
	m := s.model
	for _, p := range m.polynomials {
		first := m.xOf(p)
		for _, j := range p.powers[1:] {
			if t, _ := m.powerIn(j); !sameX(&s.inputs[first], &s.inputs[t]) {
				return fmt.Errorf("%w: %q and %q had the same x in the fit; give Column and Power the same values here too",
					ErrShape, m.termName(first), m.termName(t))
			}
		}
	}
	return nil
}
