package model

import (
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/label"
)

// A stream does not know all of a factor's levels, nor so which is the reference. Such a factor is open: it keeps a
// column for every level, in its interactions too. A new level is then a column of zeros, and the reference's columns
// go only when the stream is solved.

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
		t.Open = false
		t.Whole = false
	}
	return m.withTerms(terms)
}

// Relevel lays the sums out in the columns of a model whose factors have other levels.
// A column that is new is all zeros, about 0.
func (e *Equations) Relevel(to *Model) {
	from := e.Model
	if from == to || from.Terms.Unnamed() || to.Terms.Unnamed() {
		return
	}
	sameLevels := func(a, b Term) bool { return slices.Equal(a.Levels, b.Levels) }
	if slices.Equal(from.Columns, to.Columns) && slices.EqualFunc(from.Terms, to.Terms, sameLevels) {
		e.Model = to.About(from.Origins, from.Centres)
		return
	}
	sources, images := pairColumns(from, to)
	e.Sums.Select(sources)
	e.Model = to.withOriginsOf(from, images)
}

// pairColumns matches the columns of two models that differ in their levels. For each column of to, and for y, sources
// has its number in from, or gram.NoSource. For each column of from, images has its number in to, or NoColumn.
func pairColumns(from, to *Model) (sources, images []int) {
	numbers := make(map[Column]int, from.Y())
	for j, c := range from.Columns {
		numbers[c] = j
	}
	sources = make([]int, to.Y()+1)
	images = make([]int, from.Y())
	for j := 1; j < to.Y(); j++ {
		c := to.Columns[j] // to be described as from would describe it
		if t := to.TermOf(j); t.Kind == Factor {
			c.Level = from.Terms[c.Term].Codes.Code(t.Levels[c.Level])
		}
		c.Of = [2]int{sources[c.Of[0]], sources[c.Of[1]]}
		sources[j] = gram.NoSource
		if source, ok := numbers[c]; ok {
			sources[j] = source
			images[source] = j
		}
	}
	sources[to.Y()] = from.Y()
	return sources, images
}

// withOriginsOf returns m with the origins and centres of another model, whose columns have these images in m.
func (m *Model) withOriginsOf(from *Model, images []int) *Model {
	if from.Origins == nil {
		return m.Uncentred()
	}
	o := &Origins{Variables: from.Origins.Variables, Lowerings: make([][]Lowering, m.Y())}
	centres := make([]float64, m.Y())
	for _, j := range from.Origins.Order {
		image := images[j]
		if image == NoColumn {
			continue
		}
		centres[image] = from.Centres[j]
		for _, l := range from.Origins.Lowerings[j] {
			moved := Lowering{Linear: images[l.Linear], Power: l.Power, Column: images[l.Column]}
			o.Lowerings[image] = append(o.Lowerings[image], moved)
		}
	}
	o.Order = slices.DeleteFunc(m.byDegree(), func(j int) bool { return o.Lowerings[j] == nil })
	if len(o.Order) == 0 {
		return m.Uncentred()
	}
	return m.About(o, centres)
}
