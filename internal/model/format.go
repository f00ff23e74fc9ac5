package model

import (
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/wire"
)

// Code describes the saved form, for writing and for reading, in the order of
// docs/formats.md. Reading checks whatever later code relies on.
func (e *Equations) Code(c *wire.Codec) {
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
	codeSums(c, &e.Sums, e.Model.Y())
}

func (m *Model) code(c *wire.Codec) {
	form := int(m.Form)
	c.Int(&form, 0, int(TrendForm))
	c.Bool(&m.NoConstant)
	c.Bool(&m.NeedsOnes)
	wire.List(c, (*[]Term)(&m.Terms), check.MaxColumns, func(t *Term) { t.code(c) })
	wire.List(c, &m.Polynomials, check.MaxColumns, func(p *Polynomial) {
		c.Finite(&p.Centre)
		c.Int(&p.Base, 0, check.MaxColumns)
		wire.List(c, &p.Powers, check.MaxDegree, func(j *int) { c.Int(j, 1, check.MaxColumns) })
	})
	if !c.Reading() {
		return
	}
	m.Form = Form(form)
	for t := 0; t < len(m.Terms) && c.OK(); t++ {
		if of := m.Terms[t].Of; m.Terms[t].Kind == Product {
			c.Require(max(of[0], of[1]) < t && m.Terms[of[0]].Kind != Constant && m.Terms[of[1]].Kind != Constant &&
				m.Terms.Order(t) <= MaxOrder, "interaction")
		}
	}
	c.Require(c.OK() && m.Expand() == nil && m.Width() > 0, "columns")
	c.Require(c.OK() && m.soundPolynomials(), "polynomial")
	c.Require(c.OK() && m.soundForm(), "curve")
}

func (t *Term) code(c *wire.Codec) {
	kind := int(t.Kind)
	c.Int(&kind, 0, int(Product))
	c.String(&t.Name)
	switch Kind(kind) {
	case Number:
		c.Int(&t.Power, 1, check.MaxDegree)
	case Factor:
		wire.List(c, &t.Levels, check.MaxColumns, c.String)
		c.Require(c.Reading() && t.SetLevels(t.Levels), "levels")
	case Product:
		c.Int(&t.Of[0], 0, check.MaxColumns)
		c.Int(&t.Of[1], 0, check.MaxColumns)
	}
	if c.Reading() {
		t.Kind = Kind(kind)
	}
}

func (m *Model) soundPolynomials() bool {
	used := map[int]bool{}
	for _, p := range m.Polynomials {
		for k, j := range p.Powers {
			if j >= m.Y() || used[j] {
				return false
			}
			if t, base := m.PowerIn(j); t < 0 || base != p.Base || m.Terms[t].Power != k+1 {
				return false
			}
			used[j] = true
		}
		if len(p.Powers) < 2-min(p.Base, 1) {
			return false
		}
	}
	return true
}

func (m *Model) soundForm() bool {
	degree := len(m.Terms) - 1
	if m.Form == DesignForm {
		return !m.NoConstant
	}
	if degree != 1 && m.Form != PolynomialForm || len(m.Polynomials) == 1 && len(m.Polynomials[0].Powers) != degree {
		return false
	}
	return slices.EqualFunc(m.Terms, Curve(m.Form, degree, false).Terms, func(a, b Term) bool { return a.Kind == b.Kind && a.Power == b.Power })
}

func codeSums(c *wire.Codec, s *gram.Sums, y int) {
	const largestExp = 1 << 21 // beyond any power of any float64
	c.Float(&s.Count, check.MaxCount)
	c.Finite(&s.LogWeight)
	c.Int(&s.WeightExp, -largestExp, largestExp)
	wire.Array(c, &s.Axes, y+1, func(a *gram.Axis) {
		c.Finite(&a.Shift)
		c.Int(&a.Exp, -largestExp, largestExp)
		c.Finite(&a.Err)
	})
	wire.Array(c, &s.G, gram.Triangle(len(s.Axes)), c.Num)
	for j := 0; j < len(s.Axes) && c.Reading(); j++ {
		c.Require(s.Count > 0 && s.Weight() > 0 && s.WeightExp%2 == 0 && s.Square(j) >= 0 && s.Axes[j].Err >= 0, "sums")
	}
}
