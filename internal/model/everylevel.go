package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// Under the lasso's penalty no level is the reference: each has a column, in interactions too. Sums that were taken
// without the reference's columns can be given them, as a factor's levels add up to 1.

// WithEveryLevel returns a copy of the terms in which each factor is closed, and has a column for every level.
func (terms Terms) WithEveryLevel() Terms {
	whole := slices.Clone(terms)
	for t := range whole {
		whole[t].Open = false
		whole[t].Whole = whole[t].Kind == Factor
	}
	return whole
}

// WithEveryLevel returns the model that a fit of the levels so far has, if every level has a column.
func (m *Model) WithEveryLevel() (*Model, error) {
	closed, err := m.Closed()
	if err != nil {
		return nil, err
	}
	return m.withTerms(closed.Terms.WithEveryLevel())
}

// A leaf is a number, or one level of a factor. A column is a product of leaves.
type leaf struct {
	term  int
	label string
}

// leavesOf returns the leaves of column j, in the order of their terms.
func (m *Model) leavesOf(j int) (leaves []leaf) {
	m.Leaves(j, func(k int) {
		l := leaf{term: m.Columns[k].Term}
		if t := m.TermOf(k); t.Kind == Factor {
			l.label = t.Levels[m.Columns[k].Level]
		}
		leaves = append(leaves, l)
	})
	slices.SortStableFunc(leaves, func(a, b leaf) int { return cmp.Compare(a.term, b.term) })
	return leaves
}

// A leafIndex has the column for each product of leaves, by its key.
type leafIndex map[string]int

// keyOf returns text that names a product of leaves.
func keyOf(leaves []leaf) string { return fmt.Sprintf("%#v", leaves) }

// indexLeaves returns the index of the model's columns, in which the product of no leaves is the hidden ones.
func (m *Model) indexLeaves() leafIndex {
	index := leafIndex{keyOf([]leaf{}): gram.Ones}
	for j := 1; j < m.Y(); j++ {
		index[keyOf(m.leavesOf(j))] = j
	}
	return index
}

// CodeEveryLevel lays the sums out in the columns of whole, which is their own model [Model.WithEveryLevel].
// They must have no origins. It fails if an interaction lacks a lower one that it needs.
func (e *Equations) CodeEveryLevel(whole *Model) error {
	from := e.Model
	e.Model = whole
	if !whole.Terms.Has(Factor) {
		return nil
	}
	had := from.indexLeaves()
	sources := make([]int, whole.Y()+1)
	sources[whole.Y()] = from.Y()
	known := leafIndex{keyOf([]leaf{}): gram.Ones} // the columns of whole that have their sums
	var lacking []int
	for j := 1; j < whole.Y(); j++ {
		key := keyOf(whole.leavesOf(j))
		source, ok := had[key]
		if ok {
			known[key] = j
		} else {
			source = gram.NoSource
			lacking = append(lacking, j)
		}
		sources[j] = source
	}
	e.Sums.Select(sources)

	// A column that has several references needs those that have fewer, and they mostly come later.
	for len(lacking) > 0 {
		before := len(lacking)
		lacking = slices.DeleteFunc(lacking, func(j int) bool { return e.deriveColumn(j, known) })
		if len(lacking) == before {
			return fmt.Errorf("%w: the sums lack the column %q, as it is that of a reference level; "+
				"add the rows without Levels, or with every lower interaction", check.ErrShape, whole.Name(lacking[0]))
		}
	}
	return nil
}

// deriveColumn fills the sums of column j from known columns, adds it to those, and reports whether it could.
// For any factor in it, a column is the product of its other leaves, less the same column for each other level.
func (e *Equations) deriveColumn(j int, known leafIndex) bool {
	leaves := e.Model.leavesOf(j)
	for k, own := range leaves {
		term := &e.Model.Terms[own.term]
		rest, ok := known[keyOf(slices.Delete(slices.Clone(leaves), k, k+1))]
		if !ok || term.Kind != Factor {
			continue
		}
		parts := []gram.Multiple{{Column: rest, Coef: dd.Of(1)}}
		sibling := slices.Clone(leaves)
		for _, label := range term.Levels {
			sibling[k].label = label
			if column, ok := known[keyOf(sibling)]; ok && label != own.label {
				parts = append(parts, gram.Multiple{Column: column, Coef: dd.Of(-1)})
			}
		}
		if len(parts) == len(term.Levels) {
			e.Sums.AddColumns(j, parts)
			known[keyOf(leaves)] = j
			return true
		}
	}
	return false
}
