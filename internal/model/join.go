package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/label"
)

// SameTerms reports whether two models differ at most in their origins.
func (m *Model) SameTerms(o *Model) bool {
	same := func(a, b Term) bool {
		sameOpening := a.Open == b.Open && (!a.Open || a.Reference == b.Reference)
		return a.Alike(&b) && sameOpening && a.Spline.Equal(b.Spline) && slices.Equal(a.Levels, b.Levels)
	}
	return m.Form == o.Form && slices.Equal(m.Columns, o.Columns) && slices.EqualFunc(m.Terms, o.Terms, same)
}

// Join requires o to have m's terms in m's order, and returns the model of both. That is m, unless o has names, levels
// or probes to add. Bare rows stand for the columns that a fit would have, and so close a factor.
func (m *Model) Join(o *Model) (_ *Model, err error) {
	if m.Terms.Unnamed() || o.Terms.Unnamed() {
		if m, err = m.Closed(); err != nil {
			return nil, err
		}
		if o, err = o.Closed(); err != nil {
			return nil, err
		}
	}
	levelsMayDiffer := len(m.Terms) == len(o.Terms) && m.Terms.Has(Factor) && o.Terms.Has(Factor)
	switch {
	case m.Width() != o.Width() && !levelsMayDiffer:
		return nil, fmt.Errorf("%w: %d columns cannot be added to %d", check.ErrShape, o.Width(), m.Width())
	case m == o, o.Terms.Unnamed() && !m.Terms.reordersBare():
		return m, nil
	case m.Terms.Unnamed() && !o.Terms.reordersBare():
		return o, nil
	case len(m.Terms) != len(o.Terms), m.Terms.reordersBare() != o.Terms.reordersBare(), m.NeedsOnes != o.NeedsOnes:
		return nil, fmt.Errorf("%w: the columns %q cannot be added to %q", check.ErrShape, o.Names(), m.Names())
	}
	return m.joinTerms(o)
}

// joinTerms returns the model of both m and o, which have as many terms, by joining each pair.
func (m *Model) joinTerms(o *Model) (*Model, error) {
	var joint Terms // nil until a term changes
	for t, mine := range m.Terms {
		theirs := &o.Terms[t]
		namesDiffer := mine.Name != theirs.Name && mine.Name != "" && theirs.Name != ""
		if namesDiffer || mine.Kind != theirs.Kind || mine.Power != theirs.Power || mine.Of != theirs.Of {
			return nil, fmt.Errorf("%w: %q cannot be added to %q; build each design in the same way",
				check.ErrShape, o.Terms.Name(t), m.Terms.Name(t))
		}
		if mine.Source.conflicts(theirs.Source) {
			return nil, mixedSources(m.Terms.Name(t))
		}
		changed, err := mine.join(theirs, m.Terms.Group(t))
		if err != nil {
			return nil, err
		}
		if !changed {
			continue
		}
		if joint == nil {
			joint = slices.Clone(m.Terms)
		}
		joint[t] = mine
	}
	if joint == nil {
		return m, nil
	}
	return m.withTerms(joint)
}

// join gives t, which has that name, what the same term of another shard has learnt from its rows.
// It reports whether that changes t.
func (t *Term) join(o *Term, name string) (changed bool, err error) {
	switch {
	case t.Kind == Factor:
		return t.joinLevels(o)
	case !t.Spline.Equal(o.Spline):
		return false, otherKnots(name)
	case !t.Harmonic.Equal(o.Harmonic):
		return false, otherPeriod(name)
	}
	known := t.Probes
	t.Probes, err = t.Probes.join(name, o.Probes)
	return t.Probes != known, err
}

// joinLevels gives t the levels of o too, and reports whether that changes it.
func (t *Term) joinLevels(o *Term) (changed bool, err error) {
	if err := t.checkLevelsAgree(o); err != nil {
		return false, err
	}
	switch {
	case t.Open && o.Open:
		return t.uniteLevels(o)
	case t.Open: // o's levels were listed, and so close the factor
		open := *t
		*t = *o
		t.Name = open.Name
		return true, t.requireLevels(open.Levels)
	}
	return false, t.requireLevels(o.Levels)
}

// checkLevelsAgree requires two factors to have the same levels if both are closed, and the same reference if both have
// one.
func (t *Term) checkLevelsAgree(o *Term) error {
	if !t.Open && !o.Open && !slices.Equal(t.Levels, o.Levels) {
		return fmt.Errorf("%w: the Levels of factor %q differ", check.ErrShape, t.Name)
	}
	mine, haveMine := t.knownReference()
	theirs, haveTheirs := o.knownReference()
	if haveMine && haveTheirs && mine != theirs {
		return fmt.Errorf("%w: the reference of factor %q is %q on one side, and %q on the other",
			check.ErrShape, t.Name, mine, theirs)
	}
	return nil
}

// knownReference returns a factor's reference level, and reports whether that is settled.
func (t *Term) knownReference() (string, bool) {
	if t.Open {
		return t.Reference, t.Reference != ""
	}
	return t.Levels[0], true
}

// lacks reports whether a label is none of the factor's levels.
func (t *Term) lacks(text string) bool { return t.Codes.Code(text) == label.Unknown }

// requireLevels requires a closed factor to have each of the other side's levels.
func (t *Term) requireLevels(levels []string) error {
	if k := slices.IndexFunc(levels, t.lacks); k >= 0 {
		return fmt.Errorf("%w: factor %q is %q on one side, which is not among its Levels on the other",
			check.ErrDomain, t.Name, levels[k])
	}
	return nil
}

// uniteLevels gives an open factor the levels and the reference of another, and reports whether that changes it.
func (t *Term) uniteLevels(o *Term) (changed bool, err error) {
	gainsLevel := slices.ContainsFunc(o.Levels, t.lacks)
	gainsReference := t.Reference == "" && o.Reference != ""
	losesColumn := t.Whole && !o.Whole
	if !gainsLevel && !gainsReference && !losesColumn {
		return false, nil
	}
	levels := slices.Concat(t.Levels, o.Levels)
	slices.Sort(levels)
	t.SetLevels(slices.Compact(levels))
	t.Reference = cmp.Or(t.Reference, o.Reference)
	t.Whole = t.Whole && o.Whole
	if !t.Whole {
		return true, t.PutFirst(t.Reference)
	}
	return true, nil
}
