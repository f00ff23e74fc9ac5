package model

import (
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
)

// InOrder reports whether the terms stand for m's columns by their order, as one side is bare rows.
func (m *Model) InOrder(terms Terms) bool {
	plain := len(m.Polynomials) == 0 && !m.NoConstant && !m.Terms.Has(Factor)
	return m.Form == DesignForm && m.Terms.Unnamed() || terms.Unnamed() && plain
}

// Match finds each of m's terms, by name, among those of a new design. The
// constant of a curve through the origin need not be there, and is then at −1.
func (m *Model) Match(terms Terms) (places []int, err error) {
	places = slices.Repeat([]int{-1}, len(m.Terms))
	taken := make([]bool, len(terms))
	for _, loosely := range []bool{false, true} {
		for t := range m.Terms {
			for k := 0; k < len(terms) && places[t] < 0; k++ {
				if !taken[k] && m.accepts(&m.Terms[t], &terms[k], loosely) {
					places[t], taken[k] = k, true
				}
			}
		}
	}
	for t, k := range places {
		if k < 0 && !(t == 0 && m.NoConstant) {
			return nil, fmt.Errorf("%w: the design lacks the fit's %q; build it in the same way", check.ErrShape, m.Terms.Name(t))
		}
	}
	if k := slices.Index(taken, false); k >= 0 {
		return nil, fmt.Errorf("%w: the design has %q, and the fit does not", check.ErrShape, terms.Name(k))
	}
	return places, nil
}

// accepts reports whether got can stand for m's term want. Loosely, a missing
// name matches any, and so does a curve's x, which the caller never named.
func (m *Model) accepts(want, got *Term, loosely bool) bool {
	if want.Kind != got.Kind || want.Power != got.Power {
		return false
	}
	return want.Name == got.Name || loosely && (want.Name == "" || got.Name == "" || m.Form != DesignForm && want.Name == "x")
}

// Join requires o to have m's columns in m's order, and returns m, or o if only that has names.
func (m *Model) Join(o *Model) (*Model, error) {
	switch {
	case m.Width() != o.Width():
		return nil, fmt.Errorf("%w: %d columns cannot be added to %d; if a factor's levels differ, set them with Levels", check.ErrShape, o.Width(), m.Width())
	case m == o || o.Terms.Unnamed():
		return m, nil
	case m.Terms.Unnamed():
		return o, nil
	case len(m.Terms) != len(o.Terms):
		return nil, fmt.Errorf("%w: the columns %q cannot be added to %q", check.ErrShape, o.Names(), m.Names())
	}
	for k := range m.Terms {
		s, t := &m.Terms[k], &o.Terms[k]
		if s.Kind != t.Kind || s.Power != t.Power || s.Of != t.Of || s.Name != t.Name && s.Name != "" && t.Name != "" {
			return nil, fmt.Errorf("%w: %q cannot be added to %q; build each design in the same way", check.ErrShape, o.Terms.Name(k), m.Terms.Name(k))
		}
		if !slices.Equal(s.Levels, t.Levels) {
			return nil, fmt.Errorf("%w: the levels of factor %q differ; set them with Levels", check.ErrShape, m.Terms.Name(k))
		}
	}
	return m, nil
}
