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
		return !terms.reordersBare() && terms.allHaveColumns()
	}
	// A bare row's powers are rounded, and so cannot be centred.
	centresPower := slices.ContainsFunc(m.CentredColumns(), func(j int) bool {
		return m.Origins.Lowerings[j][0].Power > 1
	})
	return terms.Unnamed() && !centresPower && !m.ThroughOrigin && !m.Terms.NeedRows()
}

// reordersBare reports whether the terms use the names of unnamed columns, x1, x2, …, out of their order.
func (terms Terms) reordersBare() bool {
	last := 0
	for t := range terms {
		digits, isX := strings.CutPrefix(terms[t].Name, "x")
		if !isX || terms[t].Power != 1 {
			continue
		}
		n, err := strconv.Atoi(digits)
		if err != nil || n < 1 || n > len(terms) {
			continue
		}
		if n < last {
			return true
		}
		last = n
	}
	return false
}

// Match finds each of m's terms, by name, among those of a new design, and returns their places there.
// The constant of a curve through the origin need not be there, and is then at −1.
func (m *Model) Match(terms Terms) (places []int, err error) {
	places = slices.Repeat([]int{-1}, len(m.Terms))
	taken := make([]bool, len(terms))
	for _, loosely := range []bool{false, true} { // exact names have the first pick
		for t := range m.Terms {
			if places[t] >= 0 {
				continue
			}
			for k := range terms {
				if !taken[k] && m.accepts(t, &terms[k], loosely) {
					places[t] = k
					taken[k] = true
					break
				}
			}
		}
	}
	if err := m.checkPlaces(terms, places); err != nil {
		return nil, err
	}
	if k := slices.Index(taken, false); k >= 0 {
		return nil, fmt.Errorf("%w: the design has %q, and the fit does not", check.ErrShape, terms.Name(k))
	}
	return places, nil
}

// checkPlaces requires each of m's terms to have been found among the new terms, with the same source and knots.
func (m *Model) checkPlaces(terms Terms, places []int) error {
	for t, k := range places {
		switch {
		case k < 0 && t == 0 && m.ThroughOrigin:
			continue
		case k < 0:
			return fmt.Errorf("%w: the design lacks the fit's %q; build it in the same way",
				check.ErrShape, m.Terms.Name(t))
		case m.Terms[t].Source.conflicts(terms[k].Source):
			return mixedSources(m.Terms.Name(t))
		case !terms[k].Spline.Admits(m.Terms[t].Spline):
			return otherKnots(m.Terms.Group(t))
		case !terms[k].Harmonic.Equal(m.Terms[t].Harmonic):
			return otherPeriod(m.Terms.Group(t))
		}
	}
	return nil
}

// conflicts reports whether a number from one source cannot stand for one from the other.
// An unstated source will do for any but a spline or a harmonic.
func (s Source) conflicts(o Source) bool {
	bothStated := s != Unstated && o != Unstated
	return s != o && (bothStated || max(s, o) >= Splined)
}

// mixedSources returns the error for the named term, whose sources conflict.
func mixedSources(name string) error {
	return fmt.Errorf("%w: %q is a Func or a Spline or Harmonics in one design and not in the other; "+
		"build each in the same way", check.ErrShape, name)
}

// accepts reports whether got can stand for m's term t. Loosely, a missing
// name matches any, and so does a curve's x, which the caller never named.
func (m *Model) accepts(t int, got *Term, loosely bool) bool {
	want := &m.Terms[t]
	switch {
	case want.Kind != got.Kind || want.Power != got.Power:
		return false
	case want.Name == got.Name && (got.Name != "" || got.Kind == Constant):
		return true
	case loosely:
		isCurveX := m.Form != DesignForm && want.Name == "x"
		return want.Name == "" || got.Name == "" || isCurveX
	}
	// A column without a name goes by the one that it is printed with, such as x2.
	return want.Name == "" && got.Name != "" && want.Power == 1 && m.Terms.Name(t) == got.Name
}

// otherKnots returns the error for the named spline, whose knots differ between two designs.
func otherKnots(name string) error {
	return fmt.Errorf("%w: the knots of spline %q differ; give every design the same Knots", check.ErrShape, name)
}

// otherPeriod returns the error for the named harmonics, whose period differs between two designs.
func otherPeriod(name string) error {
	return fmt.Errorf("%w: the periods of the Harmonics %q differ; give every design the same one", check.ErrShape, name)
}
