// Package model says what a fit's columns are: the terms, with their levels and
// origins, and the change between the caller's columns and the working ones.
//
// Columns are numbered as in package gram: the hidden gram.Ones, the model's own
// from 1, and then y. Only the public API counts the model's columns from 0.
package model

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/label"
)

// A Model is what a design says without its data: the terms, and the columns
// that they expand to. It does not change once a fit has begun, so results share it.
type Model struct {
	Terms         Terms
	Columns       []Column  // that of gram.Ones is blank
	Origins       *Origins  // nil if every column is taken about 0
	Centres       []float64 // by column: see Lowering
	Form          Form
	ThroughOrigin bool // a curve's constant is listed, and fixed at 0
	NeedsOnes     bool // the factors are coded on the strength of the caller's column of ones
	Effects       int  // the levels of the absorbed factor, or 0 if there is none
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

func (f Form) String() string {
	return [...]string{"design", "line", "polynomial", "exponential", "power", "trend"}[f]
}

// LogY reports whether the fit is to ln y.
func (f Form) LogY() bool { return f == ExponentialForm || f == PowerForm }

// A Kind is the kind of a term.
type Kind uint8

const (
	Constant Kind = iota
	Number
	Factor
	Product
	Absorbed // a factor that is eliminated, and has no columns
)

// A Source says whether a number is the caller's x or a function of it. The one cannot stand for the other.
type Source uint8

const (
	Unstated Source = iota // either will do
	Given
	Computed
	Splined
)

// A Term is one entry of a design.
type Term struct {
	Kind      Kind
	Source    Source
	Open      bool   // a stream's factor, which may gain levels
	Whole     bool   // and has columns for its first level too
	Name      string // "" if the caller gave none
	Power     int
	Levels    []string
	Codes     *label.Index // the inverse of Levels
	Reference string       // the level that is to come first, if the caller chose one
	Spline    *Spline      // if the Source is Splined
	Probes    *Probes      // if the Source is Computed
	Of        [2]int       // a product's two terms, which come before it
}

// SetLevels gives a factor its levels, and reports whether they are distinct, and at least one.
func (t *Term) SetLevels(levels []string) bool {
	t.Codes = label.NewIndex(levels)
	t.Levels = t.Codes.Labels
	return len(levels) > 0 && len(t.Levels) == len(levels)
}

// Labelled reports whether the term's data is labels.
func (t *Term) Labelled() bool { return t.Kind == Factor || t.Kind == Absorbed }

// Multipliable reports whether the term can be part of an interaction.
func (t *Term) Multipliable() bool { return t.Kind != Constant && t.Kind != Absorbed }

// Terms are in the caller's order.
type Terms []Term

// Has reports whether some term is of that kind.
func (terms Terms) Has(kind Kind) bool {
	for t := range terms {
		if terms[t].Kind == kind {
			return true
		}
	}
	return false
}

// NeedRows reports whether the columns depend on the data: on its labels, or on the quantiles of an x.
func (terms Terms) NeedRows() bool {
	for t := range terms {
		if terms[t].Labelled() || terms[t].Spline != nil {
			return true
		}
	}
	return false
}

// Unnamed reports whether the terms are all plain columns without names.
func (terms Terms) Unnamed() bool {
	return !slices.ContainsFunc(terms, func(t Term) bool { return t.Kind != Number || t.Power != 1 || t.Name != "" })
}

// Name returns the name of term t.
func (terms Terms) Name(t int) string {
	term := &terms[t]
	name := term.Name
	if term.Kind == Constant {
		return "intercept"
	}
	if name == "" {
		n := 1
		for _, earlier := range terms[:t] {
			if earlier.Kind != Constant && earlier.Kind != Absorbed {
				n++
			}
		}
		name = "x" + strconv.Itoa(n)
	}
	if term.Power > 1 {
		return name + "^" + strconv.Itoa(term.Power)
	}
	return name
}

// MaxOrder is far above any use, and keeps products and their names within bounds.
const MaxOrder = 8

// Order is how many plain terms are multiplied in term t.
func (terms Terms) Order(t int) int {
	if of := terms[t].Of; terms[t].Kind == Product {
		return terms.Order(of[0]) + terms.Order(of[1])
	}
	return 1
}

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

// Absorbed returns the term of the absorbed factor, or −1.
func (terms Terms) Absorbed() int {
	for t := range terms {
		if terms[t].Kind == Absorbed {
			return t
		}
	}
	return -1
}

// Expand lists the columns. Without a constant, the first factor keeps all its levels.
func (m *Model) Expand() error {
	constant := m.NeedsOnes || m.Terms.Has(Constant) || m.Terms.Has(Absorbed)
	m.Columns = append(make([]Column, 0, len(m.Terms)+1), Column{Term: -1})
	for t := range m.Terms {
		first, count := 0, 1
		switch term := &m.Terms[t]; term.Kind {
		case Product:
			if err := m.expandProduct(t); err != nil {
				return err
			}
			continue
		case Absorbed:
			count, m.Effects = 0, len(term.Levels)
		case Factor:
			if constant && !term.Whole {
				first = 1
			}
			count, constant = len(term.Levels), true
		}
		if err := check.Columns(m.Width() + count - first); err != nil {
			return err
		}
		for level := first; level < count; level++ {
			m.Columns = append(m.Columns, Column{Term: t, Level: level})
		}
	}
	return nil
}

// expandProduct pairs the columns of two terms, apart from reference levels. The first varies fastest, as in R.
func (m *Model) expandProduct(t int) error {
	var sides [2][]int
	for k, of := range m.Terms[t].Of {
		for j, c := range m.Columns {
			if c.Term == of && (m.Terms[of].Kind != Factor || c.Level > 0 || m.Terms[of].Whole) {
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
	return m.Width() + m.Effects
}

// CheckCount requires some observations, and if needsRank is set, one for each coefficient.
func (m *Model) CheckCount(count float64, needsRank bool) error {
	switch {
	case count == 0:
		return fmt.Errorf("%w: every row is missing or has weight 0", check.ErrTooFewRows)
	case needsRank && count < float64(m.Rank()):
		return fmt.Errorf("%w: %d coefficients need as many rows, and there are %v", check.ErrTooFewRows, m.Rank(), count)
	}
	return check.Count(count)
}

// Bare returns a model of that many plain columns without names, as rows of bare numbers have.
func Bare(width int) *Model {
	if width < len(narrow) {
		return narrow[width]
	}
	return newBare(width)
}

// narrow are the bare models that all small fits share.
var narrow = [...]*Model{newBare(0), newBare(1), newBare(2), newBare(3), newBare(4), newBare(5), newBare(6)}

func newBare(width int) *Model {
	m := &Model{Terms: slices.Repeat(Terms{{Kind: Number, Power: 1}}, width)}
	m.Expand() // the caller has checked the width
	return m
}

// Curve returns the model 1, x, …, x^degree.
func Curve(form Form, degree int, throughOrigin bool) *Model {
	if degree == 1 && !throughOrigin {
		return lines[form]
	}
	return newCurve(form, degree, throughOrigin)
}

func newCurve(form Form, degree int, throughOrigin bool) *Model {
	m := newBare(degree + 1)
	m.Form, m.ThroughOrigin, m.Terms[0] = form, throughOrigin, Term{Kind: Constant}
	for k := 1; k <= degree; k++ {
		m.Terms[k].Name, m.Terms[k].Power = "x", k
	}
	switch form {
	case PowerForm:
		m.TermOf(gram.LineX).Name = "ln x"
	case TrendForm:
		m.TermOf(gram.LineX).Name = "Unix ns"
	}
	return m
}

// lines are the usual models of degree 1, which all such fits share.
var lines = func() (models [TrendForm + 1]*Model) {
	for form := LineForm; form <= TrendForm; form++ {
		models[form] = newCurve(form, 1, false)
	}
	return models
}()

// Mean is the model of a constant alone.
var Mean = newCurve(PolynomialForm, 0, false)
