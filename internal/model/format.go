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
	CodeSums(c, &e.Sums, e.Model.Y())
	e.codeAbsorbed(c)
}

func (m *Model) code(c *wire.Codec) {
	wire.Enum(c, &m.Form, TrendForm)
	c.Bool(&m.ThroughOrigin)
	c.Bool(&m.NeedsOnes)
	wire.List(c, (*[]Term)(&m.Terms), check.MaxColumns, func(t *Term) { t.code(c) })
	for t := 0; t < len(m.Terms) && c.Reading(); t++ {
		if of := m.Terms[t].Of; m.Terms[t].Kind == Product {
			c.Require(max(of[0], of[1]) < t && m.Terms[of[0]].Multipliable() && m.Terms[of[1]].Multipliable() &&
				m.Terms.Order(t) <= MaxOrder, "interaction")
		}
		c.Require(m.Terms[t].Kind != Absorbed || m.Terms.Absorbed() == t, "absorbed factors")
	}
	c.Require(c.Reading() && m.Expand() == nil && m.Width()+m.Effects > 0, "columns")
	if !c.OK() {
		return
	}
	if c.Since(2) {
		m.codeOrigins(c)
	} else {
		m.readPolynomials(c)
	}
	c.Require(c.Reading() && m.soundOrigins() && m.soundForm(), "centres")
}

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

// readPolynomials reads the centres of version 1, which were those of runs x, x², …, each times at most one level.
func (m *Model) readPolynomials(c *wire.Codec) {
	count := 0
	c.Int(&count, 0, m.Width())
	if count > 0 {
		m.Origins, m.Centres = &Origins{Variables: m.Terms.OwnVariables(), Lowerings: make([][]Lowering, m.Y())}, make([]float64, m.Y())
	}
	for ; count > 0 && c.OK(); count-- {
		var centre float64
		var lower int
		var powers []int
		c.Finite(&centre)
		c.Int(&lower, 0, m.Width())
		wire.List(c, &powers, check.MaxDegree, func(j *int) { c.Int(j, 1, m.Width()) })
		for k := 0; k < len(powers) && c.OK(); k++ {
			j := powers[k]
			m.Origins.Lowerings[j], m.Origins.Variables[m.XOf(j)] = []Lowering{{powers[0], k + 1, lower}}, m.XOf(powers[0])
			m.Centres[powers[0]], lower = centre, j
		}
	}
}

// soundOrigins completes the origins, and reports whether each lowering leads down as later code expects.
func (m *Model) soundOrigins() bool {
	if m.Origins == nil {
		return true
	}
	all := m.Origins.Lowerings
	for j, lowerings := range all {
		degree := 0
		for i, l := range lowerings {
			// What is left has the same variables, with this one's power less by 1.
			var left []Lowering
			for k, other := range lowerings {
				if k == i {
					other.Power--
				} else if other.Linear == l.Linear {
					return false
				}
				if other.Power > 0 {
					left = append(left, other)
				}
			}
			if !m.Linear(l.Linear) || m.Degree(l.Linear) != 1 || m.Degree(l.Column) != m.Degree(j)-1 || l.Column != gram.Ones && m.TermOf(l.Column).Kind == Constant ||
				!slices.EqualFunc(left, all[l.Column], func(a, b Lowering) bool { return a.Linear == b.Linear && a.Power == b.Power }) {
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

func (t *Term) code(c *wire.Codec) {
	const openFactor = Absorbed + 1
	kind := t.Kind
	if t.Open {
		kind = openFactor
	}
	if wire.Enum(c, &kind, openFactor); c.Reading() {
		if t.Kind, t.Open = kind, kind == openFactor; t.Open {
			t.Kind = Factor
		}
	}
	c.String(&t.Name)
	switch t.Kind {
	case Number:
		c.Int(&t.Power, 1, check.MaxDegree)
		if c.Since(2) {
			wire.Enum(c, &t.Source, Splined)
		}
		if t.Source == Splined && c.OK() {
			if c.Reading() {
				t.Spline = new(Spline)
			}
			t.Spline.code(c)
		}
		if t.Source == Computed && c.Since(3) {
			t.codeProbes(c)
		}
	case Factor, Absorbed:
		wire.List(c, &t.Levels, math.MaxInt32, c.String)
		c.Require(c.Reading() && t.SetLevels(t.Levels), "levels")
		if t.Open && c.OK() {
			c.Bool(&t.Whole)
			c.String(&t.Reference)
			c.Require(t.Whole || t.Reference == t.Levels[0], "reference")
		}
	case Product:
		c.Int(&t.Of[0], 0, check.MaxColumns)
		c.Int(&t.Of[1], 0, check.MaxColumns)
	}
}

func (m *Model) soundForm() bool {
	degree := len(m.Terms) - 1
	if m.Form == DesignForm {
		return !m.ThroughOrigin
	}
	if degree != 1 && m.Form != PolynomialForm || m.Origins != nil && len(m.Origins.Order) != degree {
		return false
	}
	return slices.EqualFunc(m.Terms, Curve(m.Form, degree, false).Terms, func(a, b Term) bool { return a.Kind == b.Kind && a.Power == b.Power })
}

// CodeSums describes sums that have the columns up to y.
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
	for j := 0; j < len(s.Axes) && c.Reading(); j++ {
		c.Require(s.Square(j) >= 0 && s.Axes[j].Err >= 0, "sums")
	}
	if c.Reading() { // the ones are stored as they are, and their sum is all but exact
		ones := s.Axes[gram.Ones]
		c.Require(s.Count > 0 && s.Weight() > 0 && s.WeightExp%2 == 0 && ones.Shift == 0 && ones.Exp == 0 && ones.Err < 1e-12*s.Weight(), "weights")
	}
}
