package lsq

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/wire"
)

// These functions describe the saved forms, for writing and for reading, in
// the order of docs/formats.md. Reading checks whatever later code relies on.

const (
	formatVersion = 1
	largestExp    = 1 << 21 // beyond any power of any float64
	anyFinite     = math.MaxFloat64
)

func codeModel(c *wire.Codec, m *model) {
	kind := int(m.form)
	c.Int(&kind, 0, int(trendForm))
	c.Bool(&m.noConstant)
	c.Bool(&m.needsOnes)
	wire.List(c, &m.terms, MaxColumns, func(t *term) { codeTerm(c, t) })
	wire.List(c, &m.polynomials, MaxColumns, func(p *polynomial) {
		c.Float(&p.centre, anyFinite)
		c.Int(&p.base, 0, MaxColumns)
		wire.List(c, &p.powers, MaxDegree, func(j *int) { c.Int(j, 1, MaxColumns) })
	})
	if !c.Reading() {
		return
	}
	m.form = form(kind)
	for t := 0; t < len(m.terms) && c.OK(); t++ {
		if of := m.terms[t].of; m.terms[t].kind == productTerm {
			c.Require(max(of[0], of[1]) < t && m.terms[of[0]].kind != constantTerm && m.terms[of[1]].kind != constantTerm &&
				order(m.terms, t) <= maxOrder, "interaction")
		}
	}
	c.Require(c.OK() && m.expand() == nil && len(m.columns) > 0, "columns")
	c.Require(c.OK() && m.soundPolynomials(), "polynomial")
	c.Require(c.OK() && m.soundForm(), "curve")
}

func codeTerm(c *wire.Codec, t *term) {
	kind := int(t.kind)
	c.Int(&kind, 0, int(productTerm))
	c.String(&t.name)
	switch termKind(kind) {
	case numberTerm:
		c.Int(&t.power, 1, MaxDegree)
	case factorTerm:
		if wire.List(c, &t.levels, MaxColumns, c.String); c.Reading() {
			t.setLevels(t.levels)
			c.Require(len(t.levels) > 0 && len(t.codes) == len(t.levels), "levels")
		}
	case productTerm:
		c.Int(&t.of[0], 0, MaxColumns)
		c.Int(&t.of[1], 0, MaxColumns)
	}
	if c.Reading() {
		t.kind = termKind(kind)
	}
}

func (m *model) soundPolynomials() bool {
	used := map[int]bool{}
	for _, p := range m.polynomials {
		for k, j := range p.powers {
			if j > len(m.columns) || used[j] {
				return false
			}
			if t, base := m.powerIn(j); t < 0 || base != p.base || m.terms[t].power != k+1 {
				return false
			}
			used[j] = true
		}
		if len(p.powers) < 2-min(p.base, 1) {
			return false
		}
	}
	return true
}

func (m *model) soundForm() bool {
	degree := len(m.terms) - 1
	if m.form == designForm {
		return !m.noConstant
	}
	if degree != 1 && m.form != polynomialForm || len(m.polynomials) == 1 && len(m.polynomials[0].powers) != degree {
		return false
	}
	return slices.EqualFunc(m.terms, curveModel(m.form, degree, false).terms, func(a, b term) bool { return a.kind == b.kind && a.power == b.power })
}

func codeNum(c *wire.Codec, v *dd.Num) {
	c.Float(&v.Hi, anyFinite)
	c.Float(&v.Lo, anyFinite)
}

func codeSums(c *wire.Codec, s *gram.Sums, m *model) {
	c.Float(&s.Count, 1<<53)
	c.Float(&s.LogWeight, anyFinite)
	c.Int(&s.WeightExp, -largestExp, largestExp)
	wire.Array(c, &s.Axes, len(m.columns)+2, func(a *gram.Axis) {
		c.Float(&a.Shift, anyFinite)
		c.Int(&a.Exp, -largestExp, largestExp)
		c.Float(&a.Err, anyFinite)
	})
	wire.Array(c, &s.G, gram.Triangle(len(s.Axes)), func(v *dd.Num) { codeNum(c, v) })
	for j := 0; j < len(s.Axes) && c.Reading(); j++ {
		c.Require(s.Count > 0 && s.Weight() > 0 && s.WeightExp%2 == 0 && s.Square(j) >= 0 && s.Axes[j].Err >= 0, "sums")
	}
}

func codeTally(c *wire.Codec, t *tally) {
	filled := t.model != nil
	if c.Bool(&filled); !filled {
		return
	}
	if c.Reading() {
		t.model = new(model)
	}
	codeModel(c, t.model)
	c.Bool(&t.knownScale)
	c.Bool(&t.faded)
	codeSums(c, &t.sums, t.model)
}

func codeResult(c *wire.Codec, r *Result) {
	t := tally{model: r.model, sums: r.sums, knownScale: r.knownScale}
	codeTally(c, &t)
	if c.Require(t.model != nil, "fit"); !c.OK() {
		return
	}
	r.model, r.sums, r.knownScale = t.model, t.sums, t.knownScale
	columns := len(r.model.columns)
	c.Int(&r.constant, 0, columns)
	wire.List(c, &r.dropped, columns, func(j *int) { c.Int(j, 1, columns) })
	wire.Array(c, &r.gamma, columns+1, func(v *dd.Num) { codeNum(c, v) })
	wire.Array(c, &r.coef, columns, func(v *float64) { c.Float(v, anyFinite) })
	codeNum(c, &r.rss)
	codeNum(c, &r.tss)
	c.Float(&r.relativeError, math.Inf(1))
	constrained := r.constraints != nil
	if c.Bool(&constrained); constrained {
		if c.Reading() {
			r.constraints = new(constraints)
		}
		c.Float(&r.constraints.ridge, anyFinite)
		wire.List(c, &r.constraints.held, columns, func(j *int) { c.Int(j, 1, columns) })
	}
	c.Require(r.rss.Hi >= 0, "statistics")
}
