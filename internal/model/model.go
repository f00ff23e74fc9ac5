// Package model says what a fit's columns are: the terms, with their levels and
// origins, and the change between the caller's columns and the working ones.
//
// Columns are numbered as in package gram: the hidden gram.Ones, the model's own
// from 1, and then y. Only the public API counts the model's columns from 0.
package model

import (
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
)

// A Model is what a design says without its data: the terms, and the columns
// that they expand to. It does not change once a fit has begun, so results share it.
type Model struct {
	Terms          Terms
	Columns        []Column  // that of gram.Ones is blank
	Origins        *Origins  // nil if every column is taken about 0
	Centres        []float64 // by column: see Lowering
	Form           Form
	ThroughOrigin  bool // a curve's constant is listed, and fixed at 0
	NeedsOnes      bool // the factors are coded on the strength of the caller's column of ones
	AbsorbedLevels int  // the levels of the absorbed factor, or 0 if there is none
}

// A Form says which call made a model.
type Form uint8

const (
	DesignForm Form = iota
	LineForm
	PolynomialForm
	ExponentialForm
	PowerForm
	TrendForm
)

// String returns the name of the form.
func (f Form) String() string {
	return [...]string{"design", "line", "polynomial", "exponential", "power", "trend"}[f]
}

// LogY reports whether the fit is to ln y.
func (f Form) LogY() bool { return f == ExponentialForm || f == PowerForm }

// A Column belongs to a term, and in a factor to one level.
type Column struct {
	Term, Level int
	Of          [2]int // in a product, the two columns
}

// Y is the column that holds y.
func (m *Model) Y() int { return len(m.Columns) }

// Width is the number of the model's own columns.
func (m *Model) Width() int { return len(m.Columns) - 1 }

// TermOf returns the term behind column j.
func (m *Model) TermOf(j int) *Term { return &m.Terms[m.Columns[j].Term] }

// Expand lists the columns of the model's terms. Without a constant, the first factor keeps all its levels.
func (m *Model) Expand() error {
	hasConstant := m.NeedsOnes || m.Terms.SupplyConstant()
	m.AbsorbedLevels = m.Terms.absorbedLevels()
	m.Columns = append(make([]Column, 0, len(m.Terms)+1), Column{Term: -1})
	for t := range m.Terms {
		var err error
		switch term := &m.Terms[t]; term.Kind {
		case Constant, Number:
			err = m.expandLevels(t, 0, 1)
		case Factor:
			first := 0
			if hasConstant && !term.Whole {
				first = 1
			}
			err = m.expandLevels(t, first, len(term.Levels))
			hasConstant = true // as the levels add up to 1
		case Product:
			err = m.expandProduct(t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// expandLevels gives term t a column for each of the levels from … to−1.
func (m *Model) expandLevels(t, from, to int) error {
	if err := check.Columns(m.Width() + to - from); err != nil {
		return err
	}
	for level := from; level < to; level++ {
		m.Columns = append(m.Columns, Column{Term: t, Level: level})
	}
	return nil
}

// expandProduct pairs the columns of two terms, apart from reference levels. The first varies fastest, as in R.
func (m *Model) expandProduct(t int) error {
	var sides [2][]int
	for k, of := range m.Terms[t].Of {
		for j, c := range m.Columns {
			isReference := m.Terms[of].Kind == Factor && c.Level == 0 && !m.Terms[of].Whole
			if c.Term == of && !isReference {
				sides[k] = append(sides[k], j)
			}
		}
	}
	if err := check.Columns(m.Width() + len(sides[0])*len(sides[1])); err != nil {
		return err
	}
	for _, b := range sides[1] {
		for _, a := range sides[0] {
			m.Columns = append(m.Columns, Column{Term: t, Of: [2]int{a, b}})
		}
	}
	return nil
}

// WholeFactor returns the columns, from … to−1, of the factor that keeps all its levels.
func (m *Model) WholeFactor() (from, to int) {
	for j := 1; j < m.Y(); j++ {
		if t := m.TermOf(j); t.Kind == Factor && m.Columns[j].Level == 0 {
			return j, j + len(t.Levels)
		}
	}
	return 0, 0
}

// Name returns the name of column j.
func (m *Model) Name(j int) string {
	c := m.Columns[j]
	switch t := m.TermOf(j); t.Kind {
	case Factor:
		return m.Terms.Name(c.Term) + "=" + t.Levels[c.Level]
	case Product:
		return m.Name(c.Of[0]) + ":" + m.Name(c.Of[1])
	}
	return m.Terms.Name(c.Term)
}

// Names returns the names of the model's own columns.
func (m *Model) Names() []string {
	names := slices.Grow([]string(nil), m.Width())
	for j := 1; j < m.Y(); j++ {
		names = append(names, m.Name(j))
	}
	return names
}

// Rank is the number of coefficients to estimate, if no column is dependent.
func (m *Model) Rank() int {
	if m.ThroughOrigin {
		return m.Width() - 1
	}
	return m.Width() + m.AbsorbedLevels
}

// CheckCount requires some observations, and if needsRank is set, one for each coefficient.
func (m *Model) CheckCount(count float64, needsRank bool) error {
	switch {
	case count == 0:
		return fmt.Errorf("%w: every row is missing or has weight 0", check.ErrTooFewRows)
	case needsRank && count < float64(m.Rank()):
		return fmt.Errorf("%w: %d coefficients need as many rows, and there are %v",
			check.ErrTooFewRows, m.Rank(), count)
	}
	return check.Count(count)
}

// IsCurved reports whether the model is a polynomial of degree 2 or more.
func (m *Model) IsCurved() bool { return m.Form == PolynomialForm && len(m.Terms) > 2 }

// Leaves calls visit for each plain column that is multiplied in column j.
func (m *Model) Leaves(j int, visit func(j int)) {
	if m.TermOf(j).Kind != Product {
		visit(j)
		return
	}
	m.Leaves(m.Columns[j].Of[0], visit)
	m.Leaves(m.Columns[j].Of[1], visit)
}

// Degree is the sum of the powers of the numbers in column j.
func (m *Model) Degree(j int) (degree int) {
	if j != gram.Ones {
		m.Leaves(j, func(k int) { degree += m.TermOf(k).Power })
	}
	return degree
}
