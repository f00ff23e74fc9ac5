package model

import (
	"slices"

	"github.com/lsq/lsq/internal/gram"
)

// Bare returns a model of that many plain columns without names, as rows of bare numbers have.
func Bare(width int) *Model {
	if width < len(narrow) {
		return narrow[width]
	}
	return newBare(width)
}

// narrow are the bare models that all small fits share.
var narrow = [...]*Model{newBare(0), newBare(1), newBare(2), newBare(3), newBare(4), newBare(5), newBare(6)}

// newBare returns a bare model that is not shared, and so may be changed.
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

// newCurve returns a model of 1, x, …, x^degree that is not shared.
func newCurve(form Form, degree int, throughOrigin bool) *Model {
	m := newBare(degree + 1)
	m.Form = form
	m.ThroughOrigin = throughOrigin
	m.Terms[0] = Term{Kind: Constant}
	for k := 1; k <= degree; k++ {
		m.Terms[k].Name = "x"
		m.Terms[k].Power = k
	}
	switch form {
	case PowerForm:
		m.TermOf(gram.LineX).Name = "ln x"
	case TrendForm:
		m.TermOf(gram.LineX).Name = "Unix ns"
	}
	return m
}

// CurveAbout returns a polynomial's model with its powers taken about a centre.
func (m *Model) CurveAbout(centre float64) *Model {
	variables := make([]int, len(m.Terms))
	for t := 1; t < len(variables); t++ {
		variables[t] = 1 // the term that holds x
	}
	centres := make([]float64, m.Y())
	centres[gram.LineX] = centre
	return m.About(m.FindOrigins(variables), centres)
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

// Trend returns the model of a line over time, followed by the harmonics of any seasons.
func Trend(seasons Terms) *Model {
	line := lines[TrendForm]
	if len(seasons) == 0 {
		return line
	}
	m := &Model{Form: TrendForm, Terms: slices.Concat(line.Terms, seasons)}
	m.Expand() // the caller has checked the width
	return m
}

// FirstSeason is the column of a trend's first harmonic, if it has any.
const FirstSeason = gram.LineX + 1

// Seasons returns the harmonics of a trend, and nothing for any other model.
func (m *Model) Seasons() Terms {
	if m.Form != TrendForm {
		return nil
	}
	return m.Terms[min(FirstSeason-1, len(m.Terms)):]
}
