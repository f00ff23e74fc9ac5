package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/label"
)

// A stream does not know all of a factor's levels, nor so which is the reference. Such a factor is open: it keeps a column for
// every level, in its interactions too. A new level is then a column of zeros, and the reference's columns go only when the stream is solved.

// PutFirst makes a label the first level of the factor.
func (t *Term) PutFirst(reference string) error {
	k := t.Codes.Code(reference)
	if k == label.Unknown {
		return fmt.Errorf("%w: the Reference %q is no level of %q", check.ErrDomain, reference, t.Name)
	}
	if k > 0 {
		t.SetLevels(slices.Concat(t.Levels[k:k+1], t.Levels[:k], t.Levels[k+1:]))
	}
	return nil
}

// HasOpen reports whether some factor is open.
func (terms Terms) HasOpen() bool {
	return slices.ContainsFunc(terms, func(t Term) bool { return t.Open })
}

// withTerms returns the model of those terms, which differ from m's in their levels, without origins.
func (m *Model) withTerms(terms Terms) (*Model, error) {
	c := &Model{Terms: terms, NeedsOnes: m.NeedsOnes}
	return c, c.Expand()
}

// Closed returns the model that a fit has, if the levels so far are all.
func (m *Model) Closed() (*Model, error) {
	if !m.Terms.HasOpen() {
		return m, nil
	}
	terms := slices.Clone(m.Terms)
	for k := range terms {
		t := &terms[k]
		if t.Open && t.Reference != "" {
			if err := t.PutFirst(t.Reference); err != nil {
				return nil, err
			}
		}
		t.Open, t.Whole = false, false
	}
	return m.withTerms(terms)
}

// joinLevels gives t the levels of o too, and reports whether that changes it.
func (t *Term) joinLevels(o *Term) (changed bool, err error) {
	reference := func(t *Term) string {
		if t.Open {
			return t.Reference
		}
		return t.Levels[0]
	}
	lacks := func(t *Term) func(string) bool {
		return func(l string) bool { return t.Codes.Code(l) == label.Unknown }
	}
	switch mine, theirs := reference(t), reference(o); {
	case !t.Open && !o.Open && !slices.Equal(t.Levels, o.Levels):
		return false, fmt.Errorf("%w: the Levels of factor %q differ", check.ErrShape, t.Name)
	case mine != theirs && (mine != "" || !t.Open) && (theirs != "" || !o.Open):
		return false, fmt.Errorf("%w: the reference of factor %q is %q on one side, and %q on the other", check.ErrShape, t.Name, mine, theirs)
	case t.Open && !o.Open:
		open := *t
		*t, o, changed = *o, &open, true
		t.Name = open.Name
	}
	stranger := slices.IndexFunc(o.Levels, lacks(t))
	switch {
	case !t.Open && stranger >= 0:
		return false, fmt.Errorf("%w: factor %q is %q on one side, which is not among its Levels on the other", check.ErrDomain, t.Name, o.Levels[stranger])
	case !t.Open || stranger < 0 && (o.Reference == "" || t.Reference != "") && (o.Whole || !t.Whole):
		return changed, nil
	}
	t.SetLevels(slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Levels, o.Levels)))))
	if t.Reference, t.Whole = cmp.Or(t.Reference, o.Reference), t.Whole && o.Whole; !t.Whole {
		return true, t.PutFirst(t.Reference)
	}
	return true, nil
}

// Relevel lays the sums out in the columns of a model whose factors have other levels. A column that is new is all zeros, about 0.
func (e *Equations) Relevel(to *Model) {
	from := e.Model
	if from == to || from.Terms.Unnamed() || to.Terms.Unnamed() {
		return
	}
	if slices.Equal(from.Columns, to.Columns) && slices.EqualFunc(from.Terms, to.Terms, func(a, b Term) bool { return slices.Equal(a.Levels, b.Levels) }) {
		e.Model = to.About(from.Origins, from.Centres)
		return
	}
	numbers := make(map[Column]int, from.Y())
	for j, c := range from.Columns {
		numbers[c] = j
	}
	sources, images := make([]int, to.Y()+1), make([]int, from.Y())
	for j := 1; j < to.Y(); j++ {
		c := to.Columns[j]
		if t := to.TermOf(j); t.Kind == Factor {
			c.Level = from.Terms[c.Term].Codes.Code(t.Levels[c.Level])
		}
		c.Of = [2]int{sources[c.Of[0]], sources[c.Of[1]]}
		if sources[j] = cmp.Or(numbers[c], gram.NoSource); sources[j] != gram.NoSource {
			images[sources[j]] = j
		}
	}
	sources[to.Y()] = from.Y()
	e.Sums.Select(sources)
	e.Model = to.Uncentred()
	if from.Origins == nil {
		return
	}
	o, centres := &Origins{Variables: from.Origins.Variables, Lowerings: make([][]Lowering, to.Y())}, make([]float64, to.Y())
	for _, j := range from.Origins.Order {
		for _, l := range from.Origins.Lowerings[j] {
			if image := images[j]; image != 0 {
				o.Lowerings[image], centres[image] = append(o.Lowerings[image], Lowering{images[l.Linear], l.Power, images[l.Column]}), from.Centres[j]
			}
		}
	}
	if o.Order = slices.DeleteFunc(to.byDegree(), func(j int) bool { return o.Lowerings[j] == nil }); len(o.Order) > 0 {
		e.Model = to.About(o, centres)
	}
}

// OpenFactors is the migration of a stream that version 1 saved. That kept no column for a factor's reference, and did not say whether
// its levels were listed. Sorted ones are taken as found. A reference's column is the ones less the other levels', but an interaction's
// cannot always be had, so a factor that is in one keeps its reference.
func (e *Equations) OpenFactors() {
	for t := range e.Model.Terms {
		terms := slices.Clone(e.Model.Terms)
		term := &terms[t]
		if term.Kind != Factor || !slices.IsSorted(term.Levels) || term.Levels[0] == "" {
			continue
		}
		term.Open, term.Whole = true, !slices.ContainsFunc(terms, func(p Term) bool { return p.Kind == Product && slices.Contains(p.Of[:], t) })
		if !term.Whole {
			term.Reference = term.Levels[0]
		}
		before := e.Model.Width()
		to, err := e.Model.withTerms(terms)
		if err != nil {
			continue
		}
		if e.Relevel(to); to.Width() > before {
			first := slices.Index(to.Columns, Column{Term: t})
			parts := []gram.Multiple{{Column: gram.Ones, Coef: dd.Of(1)}}
			for k := 1; k < len(term.Levels); k++ {
				parts = append(parts, gram.Multiple{Column: first + k, Coef: dd.Of(-1)})
			}
			e.Sums.AddColumns(first, parts)
		}
	}
}
