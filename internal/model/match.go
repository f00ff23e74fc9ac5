package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lsq/lsq/internal/check"
)

// InOrder reports whether the terms stand for m's columns by their order, as one side is bare rows.
func (m *Model) InOrder(terms Terms) bool {
	if m.Form == DesignForm && m.Terms.Unnamed() {
		return !terms.reordersBare() && !terms.Has(Absorbed)
	}
	// A bare row's powers are rounded, and so cannot be centred.
	centresPower := slices.ContainsFunc(m.CentredColumns(), func(j int) bool { return m.Origins.Lowerings[j][0].Power > 1 })
	return terms.Unnamed() && !centresPower && !m.ThroughOrigin && !m.Terms.NeedRows()
}

// reordersBare reports whether the terms use the names of unnamed columns, x1, x2, …, out of their order.
func (terms Terms) reordersBare() bool {
	last := 0
	for t := range terms {
		digits, isX := strings.CutPrefix(terms[t].Name, "x")
		if n, err := strconv.Atoi(digits); isX && err == nil && n > 0 && n <= len(terms) && terms[t].Power == 1 {
			if n < last {
				return true
			}
			last = n
		}
	}
	return false
}

// Match finds each of m's terms, by name, among those of a new design. The
// constant of a curve through the origin need not be there, and is then at −1.
func (m *Model) Match(terms Terms) (places []int, err error) {
	places = slices.Repeat([]int{-1}, len(m.Terms))
	taken := make([]bool, len(terms))
	for _, loosely := range []bool{false, true} {
		for t := range m.Terms {
			for k := 0; k < len(terms) && places[t] < 0; k++ {
				if !taken[k] && m.accepts(t, &terms[k], loosely) {
					places[t], taken[k] = k, true
				}
			}
		}
	}
	for t, k := range places {
		switch {
		case k < 0 && !(t == 0 && m.ThroughOrigin):
			return nil, fmt.Errorf("%w: the design lacks the fit's %q; build it in the same way", check.ErrShape, m.Terms.Name(t))
		case k >= 0 && m.Terms[t].Source.conflicts(terms[k].Source):
			return nil, mixedSources(m.Terms.Name(t))
		case k >= 0 && !terms[k].Spline.Admits(m.Terms[t].Spline):
			return nil, otherKnots(m.Terms.Group(t))
		}
	}
	if k := slices.Index(taken, false); k >= 0 {
		return nil, fmt.Errorf("%w: the design has %q, and the fit does not", check.ErrShape, terms.Name(k))
	}
	return places, nil
}

func (s Source) conflicts(o Source) bool {
	return s != o && (s != Unstated && o != Unstated || s == Splined || o == Splined)
}

func mixedSources(name string) error {
	return fmt.Errorf("%w: %q is a Func or a Spline in one design and not in the other; build each in the same way", check.ErrShape, name)
}

// accepts reports whether got can stand for m's term t. Loosely, a missing
// name matches any, and so does a curve's x, which the caller never named.
func (m *Model) accepts(t int, got *Term, loosely bool) bool {
	want := &m.Terms[t]
	if want.Kind != got.Kind || want.Power != got.Power {
		return false
	}
	if want.Name == "" && got.Name != "" && want.Power == 1 && !loosely {
		return m.Terms.Name(t) == got.Name
	}
	return want.Name == got.Name && (got.Name != "" || got.Kind == Constant) || loosely && (want.Name == "" || got.Name == "" || m.Form != DesignForm && want.Name == "x")
}

// SameTerms reports whether two models differ at most in their origins.
func (m *Model) SameTerms(o *Model) bool {
	return m.Form == o.Form && slices.Equal(m.Columns, o.Columns) && slices.EqualFunc(m.Terms, o.Terms, func(a, b Term) bool {
		return a.Kind == b.Kind && a.Name == b.Name && a.Power == b.Power && a.Source == b.Source && a.Of == b.Of && a.Open == b.Open && (!a.Open || a.Reference == b.Reference) && a.Spline.Equal(b.Spline) && slices.Equal(a.Levels, b.Levels)
	})
}

// Join requires o to have m's terms in m's order, and returns the model of both: that is m, unless o has names, levels or probes to add.
// Bare rows stand for the columns that a fit would have, and so close a factor.
func (m *Model) Join(o *Model) (_ *Model, err error) {
	if m.Terms.Unnamed() || o.Terms.Unnamed() {
		if m, err = m.Closed(); err == nil {
			o, err = o.Closed()
		}
	}
	switch {
	case err != nil:
		return nil, err
	case m.Width() != o.Width() && !(len(m.Terms) == len(o.Terms) && m.Terms.Has(Factor) && o.Terms.Has(Factor)):
		return nil, fmt.Errorf("%w: %d columns cannot be added to %d", check.ErrShape, o.Width(), m.Width())
	case m == o || o.Terms.Unnamed() && !m.Terms.reordersBare():
		return m, nil
	case m.Terms.Unnamed() && !o.Terms.reordersBare():
		return o, nil
	case len(m.Terms) != len(o.Terms) || m.Terms.reordersBare() != o.Terms.reordersBare() || m.NeedsOnes != o.NeedsOnes:
		return nil, fmt.Errorf("%w: the columns %q cannot be added to %q", check.ErrShape, o.Names(), m.Names())
	}
	var joint Terms
	for k := range m.Terms {
		s, t := m.Terms[k], &o.Terms[k]
		if s.Kind != t.Kind || s.Power != t.Power || s.Of != t.Of || s.Name != t.Name && s.Name != "" && t.Name != "" {
			return nil, fmt.Errorf("%w: %q cannot be added to %q; build each design in the same way", check.ErrShape, o.Terms.Name(k), m.Terms.Name(k))
		}
		if s.Source.conflicts(t.Source) {
			return nil, mixedSources(m.Terms.Name(k))
		}
		changed, err := s.join(t, m.Terms.Group(k))
		if err != nil {
			return nil, err
		}
		if changed {
			if joint == nil {
				joint = slices.Clone(m.Terms)
			}
			joint[k] = s
		}
	}
	if joint != nil {
		return m.withTerms(joint)
	}
	return m, nil
}

// join gives t, which has that name, what the same term of another shard has learnt from its rows.
// It reports whether that changes t.
func (t *Term) join(o *Term, name string) (changed bool, err error) {
	switch {
	case t.Kind == Factor:
		return t.joinLevels(o)
	case !t.Spline.Equal(o.Spline):
		return false, otherKnots(name)
	}
	known := t.Probes
	t.Probes, err = t.Probes.join(name, o.Probes)
	return t.Probes != known, err
}

func otherKnots(name string) error {
	return fmt.Errorf("%w: the knots of spline %q differ; give every design the same Knots", check.ErrShape, name)
}
