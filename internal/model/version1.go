package model

import (
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/wire"
)

// readPolynomials reads the centres that version 1 saved. Those belonged to runs of powers x, x², …, each times at most
// one level.
func (m *Model) readPolynomials(c *wire.Codec) {
	count := 0
	c.Int(&count, 0, m.Width())
	if count == 0 {
		return
	}
	m.Origins = &Origins{Variables: m.Terms.OwnVariables(), Lowerings: make([][]Lowering, m.Y())}
	m.Centres = make([]float64, m.Y())
	for range count {
		m.readPolynomial(c)
	}
}

// readPolynomial reads one run of powers: its centre, the level that multiplies it, and its columns.
func (m *Model) readPolynomial(c *wire.Codec) {
	var centre float64
	var lower int
	var powers []int
	c.Finite(&centre)
	c.Int(&lower, 0, m.Width())
	wire.List(c, &powers, check.MaxDegree, func(j *int) { c.Int(j, 1, m.Width()) })
	if !c.OK() {
		return
	}
	for k, j := range powers {
		linear := powers[0]
		m.Origins.Lowerings[j] = []Lowering{{Linear: linear, Power: k + 1, Column: lower}}
		m.Origins.Variables[m.XOf(j)] = m.XOf(linear)
		m.Centres[linear] = centre
		lower = j
	}
}

// OpenFactors migrates a stream that version 1 saved. That version kept no column for a factor's reference, and did not
// say whether its levels were listed, so sorted ones are taken to have been found in the rows.
func (e *Equations) OpenFactors() {
	for t, term := range e.Model.Terms {
		if term.Kind == Factor && slices.IsSorted(term.Levels) && term.Levels[0] != "" {
			e.openFactor(t)
		}
	}
}

// openFactor opens factor t, unless that makes too many columns. Its reference's column is the ones less the other
// levels'. An interaction's cannot always be had, so a factor that is in one keeps its reference.
func (e *Equations) openFactor(t int) {
	terms := slices.Clone(e.Model.Terms)
	interacts := slices.ContainsFunc(terms, func(p Term) bool {
		return p.Kind == Product && slices.Contains(p.Of[:], t)
	})
	term := &terms[t]
	term.Open = true
	term.Whole = !interacts
	if interacts {
		term.Reference = term.Levels[0]
	}
	before := e.Model.Width()
	to, err := e.Model.withTerms(terms)
	if err != nil {
		return
	}
	e.Relevel(to)
	if to.Width() <= before {
		return
	}
	reference := slices.Index(to.Columns, Column{Term: t})
	parts := []gram.Multiple{{Column: gram.Ones, Coef: dd.Of(1)}}
	for k := 1; k < len(term.Levels); k++ {
		parts = append(parts, gram.Multiple{Column: reference + k, Coef: dd.Of(-1)})
	}
	e.Sums.AddColumns(reference, parts)
}
