package model

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// Under a ridge penalty no level is the reference. The fit is that of the full design, in which every level of every
// factor has a column, with the penalty Σb² on its coefficients b. The model's own coefficients c therefore cost the
// least Σb² of any b that gives the same function, which is a quadratic form cᵀPc. This file finds P.
//
// Terms that multiply the same numbers make a family, and P has no entry between two families. In a family, name a term
// by its set S of factors, and write |S| for the product of their numbers of levels. The terms add up to a function f of
// the levels. As in a balanced analysis of variance, f is a sum of orthogonal parts f_U, each of which depends on a set
// U of factors, and adds up to 0 along each of them. Any term S ⊇ U can supply f_U, at the cost |S∖U|·‖f_U‖². They do
// best to share it in proportion to 1/|S∖U|, so that
//
//	cᵀPc = Σ ‖f_U‖²/v_U, over all U, where v_U = Σ 1/|S∖U|, over the terms S ⊇ U.
//
// A free constant supplies f_∅ at no cost. To find f_U, average the coefficients of each S ⊇ U over the factors S∖U,
// with 0 for a reference, add them up to m_U, and centre that. So by inclusion and exclusion
//
//	‖f_U‖² = Σ ±‖m_U summed over the factors U∖V‖²/|U∖V|, over all V ⊆ U, with − for an odd number of those factors.
//
// For a plain factor of L levels beside a constant, cᵀPc is Σc² − (Σc)²/L.

// A Penalty is the part of P for the families that have a factor. Any other column costs its own c², unless it is the
// constant. A nil Penalty covers no column. It never changes.
type Penalty struct {
	Spared int // the constant, which has no penalty, or NoColumn

	model   *Model
	squares []Square
	covered []bool         // by column
	terms   []fullTerm     // those that have a factor
	places  map[margin]int // in squares
}

// A Square adds Weight·(Σ Value·c)² to a penalty. Its weight may be negative.
type Square struct {
	Weight  dd.Num
	Entries []gram.Entry // in rising order of their columns
}

// At returns Σ Value·c, for the coefficients of the model's own columns.
func (s *Square) At(coef []float64) (sum dd.Num) {
	for _, e := range s.Entries {
		sum = sum.AddMul(e.Value, dd.Of(coef[e.Column-1]))
	}
	return sum
}

// A cell has a level for each factor of some set, and then zeros.
type cell [MaxOrder]int32

// A margin names a square: one value of m_U summed over U∖V.
type margin struct {
	pair   int  // numbers the family, U and V
	levels cell // of V
}

// A fullTerm is a term as the full design has it.
type fullTerm struct {
	factors []int // S, as terms in rising order
	numbers []int // the number terms that it multiplies, in rising order
	parts   []part
}

// A part is what a term S has to do with one pair V ⊆ U of its subsets.
type part struct {
	pair  int
	kept  uint   // V, as a bit for each of the term's factors
	share dd.Num // 1/|S∖U|
}

// Squares returns the squares whose sum is the penalty on the covered columns.
func (p *Penalty) Squares() []Square {
	if p == nil {
		return nil
	}
	return p.squares
}

// Covers reports whether the penalty on column j is in the squares.
func (p *Penalty) Covers(j int) bool { return p != nil && p.covered[j] }

// HasFactor reports whether term t is a factor, or a product that contains one.
func (terms Terms) HasFactor(t int) bool {
	term := &terms[t]
	return term.Kind == Factor || term.Kind == Product && (terms.HasFactor(term.Of[0]) || terms.HasFactor(term.Of[1]))
}

// NewPenalty returns the penalty of a model, given the column that it spares. It is nil if no factor has a reference.
func NewPenalty(m *Model, spared int) *Penalty {
	hasReference := func(t Term) bool { return t.Kind == Factor && !t.Whole }
	if !slices.ContainsFunc(m.Terms, hasReference) {
		return nil
	}
	b := penaltyBuilder{
		Penalty:  &Penalty{Spared: spared, model: m, covered: make([]bool, m.Y()), places: map[margin]int{}},
		full:     make([]fullTerm, len(m.Terms)),
		families: make([]*family, len(m.Terms)),
		pairs:    map[pair]int{},
	}
	b.findFamilies()
	for t, f := range b.families {
		if f != nil {
			b.findParts(t)
		}
	}
	b.addColumns()
	b.terms = slices.DeleteFunc(b.full, func(t fullTerm) bool { return t.factors == nil })
	return b.Penalty
}

// A family is the terms that multiply the same numbers.
type family struct {
	free   bool            // a constant that has no penalty supplies f_∅
	supply map[cell]dd.Num // v_U, by the set U
}

// A pair is two sets of factors V ⊆ U, in a family. A set is held in a cell, as 1 more than each of its terms.
type pair struct {
	family *family
	u, v   cell
}

// A penaltyBuilder holds what is needed only while a penalty is built.
type penaltyBuilder struct {
	*Penalty
	full     []fullTerm // by term
	families []*family  // by term; nil for a term whose columns are not covered
	pairs    map[pair]int
	weights  []dd.Num // ±1/(|U∖V|·v_U), by the number of the pair
}

// findFamilies sorts the terms into the families that have a factor, and finds each v_U.
func (b *penaltyBuilder) findFamilies() {
	m := b.model
	from, to := m.WholeFactor()
	names := make([]string, len(m.Terms))
	byName := map[string]*family{}
	for t := range m.Terms {
		term := &b.full[t]
		term.collect(m.Terms, t)
		names[t] = fmt.Sprint(term.numbers)
		if term.factors != nil && byName[names[t]] == nil {
			// Plain factors all have a reference only if there is a constant.
			byName[names[t]] = &family{free: term.numbers == nil && from == to, supply: map[cell]dd.Num{}}
		}
	}
	for t := range m.Terms {
		term, f := &b.full[t], byName[names[t]]
		switch {
		case f == nil || !m.Terms[t].Multipliable():
		case b.Spared != NoColumn && t == m.Columns[b.Spared].Term:
			f.free = f.free || term.numbers != nil
		default:
			b.families[t] = f
			for u := range term.all() + 1 {
				set := term.set(u)
				f.supply[set] = f.supply[set].Add(b.perCell(term, term.all()&^u))
			}
		}
	}
}

// collect adds the factors and the numbers that are multiplied in term t.
func (f *fullTerm) collect(terms Terms, t int) {
	switch term := &terms[t]; term.Kind {
	case Product:
		f.collect(terms, term.Of[0])
		f.collect(terms, term.Of[1])
	case Number:
		i, _ := slices.BinarySearch(f.numbers, t)
		f.numbers = slices.Insert(f.numbers, i, t)
	case Factor:
		if i, found := slices.BinarySearch(f.factors, t); !found {
			f.factors = slices.Insert(f.factors, i, t)
		}
	}
}

// all returns a bit for each of the term's factors.
func (f *fullTerm) all() uint { return 1<<len(f.factors) - 1 }

// set returns the factors that have a bit in the subset, in a form that is the same in every term.
func (f *fullTerm) set(subset uint) cell {
	var all cell
	for k, t := range f.factors {
		all[k] = int32(t) + 1
	}
	return all.pick(subset)
}

// pick returns the entries that have a bit in the subset.
func (c cell) pick(subset uint) (picked cell) {
	for n := 0; subset != 0; n++ {
		picked[n] = c[bits.TrailingZeros(subset)]
		subset &= subset - 1 // clears the lowest bit
	}
	return picked
}

// perCell returns 1 over the product of the numbers of levels, for a subset of a term's factors.
func (b *penaltyBuilder) perCell(term *fullTerm, subset uint) dd.Num {
	cells := dd.Of(1)
	for k, t := range term.factors {
		if subset&(1<<k) != 0 {
			cells = cells.Times(float64(len(b.model.Terms[t].Levels)))
		}
	}
	return dd.Of(1).Div(cells)
}

// findParts lists the parts of term t, and gives a number and a weight to each pair that is new.
func (b *penaltyBuilder) findParts(t int) {
	term, f := &b.full[t], b.families[t]
	for u := range term.all() + 1 {
		if u == 0 && f.free {
			continue
		}
		for v := range u + 1 {
			if v&^u != 0 { // V is not within U
				continue
			}
			key := pair{family: f, u: term.set(u), v: term.set(v)}
			if _, seen := b.pairs[key]; !seen {
				weight := b.perCell(term, u&^v).Div(f.supply[key.u])
				if bits.OnesCount(u&^v)%2 == 1 {
					weight = weight.Neg()
				}
				b.pairs[key] = len(b.weights)
				b.weights = append(b.weights, weight)
			}
			term.parts = append(term.parts, part{pair: b.pairs[key], kept: v, share: b.perCell(term, term.all()&^u)})
		}
	}
}

// addColumns enters each column of the families in its squares.
//
// Two columns may be the same product, as in a:b and b:a. Only their sum is then in f, so one more square, which is 0 at
// the minimum, shares that sum equally.
func (b *penaltyBuilder) addColumns() {
	type product struct {
		family          *family
		factors, levels cell
	}
	m := b.model
	firsts := make(map[product]int, m.Y())
	for j := 1; j < m.Y(); j++ {
		t := m.Columns[j].Term
		term := &b.full[t]
		levels, possible := term.cellOf(m, j)
		if b.families[t] == nil || !possible {
			continue
		}
		b.covered[j] = true
		for _, part := range term.parts {
			square := b.square(margin{pair: part.pair, levels: levels.pick(part.kept)})
			square.Entries = append(square.Entries, gram.Entry{Column: j, Value: part.share})
		}
		key := product{family: b.families[t], factors: term.set(term.all()), levels: levels}
		if first, seen := firsts[key]; seen {
			difference := []gram.Entry{{Column: first, Value: dd.Of(1)}, {Column: j, Value: dd.Of(-1)}}
			b.squares = append(b.squares, Square{Weight: dd.Of(0.5), Entries: difference})
		} else {
			firsts[key] = j
		}
	}
}

// square returns the square of a margin, which it adds if it is new.
func (b *penaltyBuilder) square(key margin) *Square {
	place, seen := b.places[key]
	if !seen {
		place = len(b.squares)
		b.places[key] = place
		b.squares = append(b.squares, Square{Weight: b.weights[key.pair]})
	}
	return &b.squares[place]
}

// cellOf returns the levels of the term's column j, and reports whether a row can have them. It cannot if the column
// multiplies two levels of one factor.
func (f *fullTerm) cellOf(m *Model, j int) (levels cell, possible bool) {
	var seen [MaxOrder]bool
	possible = true
	m.Leaves(j, func(leaf int) {
		c := m.Columns[leaf]
		if k := slices.Index(f.factors, c.Term); k >= 0 {
			possible = possible && (!seen[k] || levels[k] == int32(c.Level))
			levels[k] = int32(c.Level)
			seen[k] = true
		}
	})
	return levels, possible
}
