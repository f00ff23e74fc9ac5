package model

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/wire"
)

// Code describes the saved form, for writing and for reading, in the order of
// docs/formats.md. Reading checks whatever later code relies on.
func (e *Equations) Code(c *wire.Codec) {
	if c.Since(3) {
		c.Statistics(&e.Missing)
	}
	filled := e.Model != nil
	c.Bool(&filled)
	if !filled {
		return
	}
	if c.Reading() {
		e.Model = new(Model)
	}
	e.Model.code(c)
	c.Bool(&e.KnownScale)
	c.Bool(&e.Faded)
	if c.Since(2) {
		c.Bool(&e.SkipsMissing)
	}
	if c.Since(3) {
		c.Bool(&e.Weighted)
	}
	CodeSums(c, &e.Sums, e.Model.Y())
	e.codeAbsorbed(c)
}

// code describes the saved form of a model. Its columns are not saved, as the terms give them.
func (m *Model) code(c *wire.Codec) {
	wire.Enum(c, &m.Form, TrendForm)
	c.Bool(&m.ThroughOrigin)
	c.Bool(&m.NeedsOnes)
	wire.List(c, (*[]Term)(&m.Terms), check.MaxColumns, func(t *Term) { t.code(c) })
	if c.Reading() {
		m.expandLoaded(c)
	}
	if !c.OK() {
		return
	}
	if c.Since(2) {
		m.codeOrigins(c)
	} else {
		m.readPolynomials(c)
	}
	if c.Reading() {
		c.Require(m.soundOrigins() && m.soundForm(), "centres")
	}
}

// expandLoaded checks terms that have just been read, and lists their columns.
func (m *Model) expandLoaded(c *wire.Codec) {
	for t := range m.Terms {
		c.Require(m.Terms[t].Kind != Product || m.Terms.soundProduct(t), "interaction")
		c.Require(!m.Terms.secondAbsorbed(t), "absorbed factors")
		if !c.OK() {
			return
		}
	}
	err := m.Expand()
	c.Require(err == nil && m.Width()+m.AbsorbedLevels > 0, "columns")
}

// soundProduct reports whether product t is one that a design could have made, if the terms before it are.
func (terms Terms) soundProduct(t int) bool {
	for _, of := range terms[t].Of {
		if of >= t || !terms[of].Multipliable() {
			return false
		}
	}
	return terms.Order(t) <= MaxOrder
}

// codeOrigins describes the saved form of the model's origins and centres.
func (m *Model) codeOrigins(c *wire.Codec) {
	centred := m.Origins != nil
	c.Bool(&centred)
	if !centred {
		return
	}
	if c.Reading() {
		m.Origins = new(Origins)
	}
	wire.Array(c, &m.Origins.Variables, len(m.Terms), func(t *int) { c.Int(t, 0, len(m.Terms)-1) })
	wire.Array(c, &m.Centres, m.Y(), c.Finite)
	wire.Array(c, &m.Origins.Lowerings, m.Y(), func(list *[]Lowering) {
		wire.List(c, list, MaxOrder, func(l *Lowering) {
			c.Int(&l.Linear, 1, m.Width())
			c.Int(&l.Power, 1, MaxOrder*check.MaxDegree)
			c.Int(&l.Column, 0, m.Width())
		})
	})
}

// soundOrigins completes the origins, and reports whether each lowering leads down as later code expects.
func (m *Model) soundOrigins() bool {
	if m.Origins == nil {
		return true
	}
	for j, lowerings := range m.Origins.Lowerings {
		degree := 0
		for i, l := range lowerings {
			if !m.soundLowering(j, i) {
				return false
			}
			degree += l.Power
		}
		if degree != 0 && degree != m.Degree(j) {
			return false
		}
	}
	for t, v := range m.Origins.Variables {
		if v != t && (m.Terms[t].Kind != Number || m.Terms[v].Kind != Number) {
			return false
		}
	}
	return m.complete(m.Origins) != nil
}

// soundLowering reports whether lowering i of column j divides it by a variable of its own, and leaves a column that
// has the same variables, with that one's power less by 1.
func (m *Model) soundLowering(j, i int) bool {
	all := m.Origins.Lowerings
	l := all[j][i]
	var left []Lowering
	for k, other := range all[j] {
		if k == i {
			other.Power--
		} else if other.Linear == l.Linear {
			return false
		}
		if other.Power > 0 {
			left = append(left, other)
		}
	}
	isVariable := m.Linear(l.Linear) && m.Degree(l.Linear) == 1
	isLower := m.Degree(l.Column) == m.Degree(j)-1
	isIntercept := l.Column != gram.Ones && m.TermOf(l.Column).Kind == Constant // the hidden ones stand for it
	samePower := func(a, b Lowering) bool { return a.Linear == b.Linear && a.Power == b.Power }
	return isVariable && isLower && !isIntercept && slices.EqualFunc(left, all[l.Column], samePower)
}

// soundForm reports whether a model that claims to be a curve has the terms of one.
func (m *Model) soundForm() bool {
	if m.Form == DesignForm {
		return !m.ThroughOrigin
	}
	terms := m.Terms[:len(m.Terms)-len(m.Seasons())]
	degree := len(terms) - 1
	if degree != 1 && m.Form != PolynomialForm {
		return false
	}
	if m.Origins != nil && len(m.Origins.Order) != degree {
		return false
	}
	if slices.ContainsFunc(m.Seasons(), func(t Term) bool { return t.Harmonic == nil }) {
		return false
	}
	if degree == 1 && m.Origins != nil && !m.Linear(gram.LineX) {
		return false
	}
	samePower := func(a, b Term) bool { return a.Kind == b.Kind && a.Power == b.Power && a.Harmonic == nil }
	return slices.EqualFunc(terms, Curve(m.Form, degree, false).Terms, samePower)
}

// code describes the saved form of a term.
func (t *Term) code(c *wire.Codec) {
	t.codeKind(c)
	c.String(&t.Name)
	switch {
	case t.Kind == Number:
		t.codeNumber(c)
	case t.Labelled():
		t.codeLevels(c)
	case t.Kind == Product:
		c.Int(&t.Of[0], 0, check.MaxColumns)
		c.Int(&t.Of[1], 0, check.MaxColumns)
	}
}

// codeKind describes the saved form of a term's kind, in which an open factor is a kind of its own.
// So is a closed one that has a column for every level.
func (t *Term) codeKind(c *wire.Codec) {
	const openFactor, wholeFactor = Absorbed + 1, Absorbed + 2
	kind := t.Kind
	switch {
	case t.Open:
		kind = openFactor
	case t.Whole:
		kind = wholeFactor
	}
	wire.Enum(c, &kind, wholeFactor)
	if !c.Reading() {
		return
	}
	t.Kind = kind
	if kind >= openFactor {
		t.Kind = Factor
		t.Open = kind == openFactor
		t.Whole = kind == wholeFactor
	}
}

// codeNumber describes the saved form of a number's power and source.
func (t *Term) codeNumber(c *wire.Codec) {
	c.Int(&t.Power, 1, check.MaxDegree)
	if c.Since(2) {
		wire.Enum(c, &t.Source, Periodic)
	}
	if t.Source == Splined && c.OK() {
		if c.Reading() {
			t.Spline = new(Spline)
		}
		t.Spline.code(c)
	}
	if t.Source == Periodic && c.OK() {
		if c.Reading() {
			t.Harmonic = new(Harmonic)
		}
		t.Harmonic.code(c)
		c.Require(t.Power == 1, "harmonic")
	}
	if t.Source == Computed && c.Since(3) {
		t.codeProbes(c)
	}
}

// codeLevels describes the saved form of a factor's levels.
func (t *Term) codeLevels(c *wire.Codec) {
	wire.List(c, &t.Levels, math.MaxInt32, c.String)
	if c.Reading() {
		distinct := t.SetLevels(t.Levels)
		c.Require(distinct, "levels")
	}
	if t.Open && c.OK() {
		c.Bool(&t.Whole)
		c.String(&t.Reference)
		c.Require(t.Whole || t.Reference == t.Levels[0], "reference")
	}
}

// CodeSums describes the saved form of sums that have the columns up to y.
func CodeSums(c *wire.Codec, s *gram.Sums, y int) {
	c.Float(&s.Count, check.MaxCount)
	c.Finite(&s.LogWeight)
	c.Int(&s.WeightExp, -gram.LargestExp, gram.LargestExp)
	wire.Array(c, &s.Axes, y+1, func(a *gram.Axis) {
		c.Finite(&a.Shift)
		c.Int(&a.Exp, -gram.LargestExp, gram.LargestExp)
		c.Finite(&a.Err)
	})
	wire.Array(c, &s.G, gram.Triangle(len(s.Axes)), c.Num)
	if !c.Reading() {
		return
	}
	for j, axis := range s.Axes {
		c.Require(s.Square(j) >= 0 && axis.Err >= 0, "sums")
	}
	c.Require(soundWeights(s), "weights")
}

// soundWeights reports whether loaded sums have rows and weight, and hold the hidden ones as they are.
func soundWeights(s *gram.Sums) bool {
	const mostError = 1e-12 // relative; the sum of the weights is all but exact, and far better than this
	ones := s.Axes[gram.Ones]
	hasWeight := s.Count > 0 && s.Weight() > 0 && s.WeightExp%2 == 0
	return hasWeight && ones.Shift == 0 && ones.Exp == 0 && ones.Err < mostError*s.Weight()
}
