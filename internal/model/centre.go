package model

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// A Polynomial is a run of columns x, x², …, xᵈ that is summed in powers of
// x − Centre. In an interaction, each is multiplied by one level of a factor.
type Polynomial struct {
	Powers []int // their columns
	Base   int   // the column of x⁰: that level, or gram.Ones
	Centre float64
}

// SameColumns reports whether p and q are the same run, about whatever centres.
func (p Polynomial) SameColumns(q Polynomial) bool { return slices.Equal(p.Powers, q.Powers) }

// PowerIn returns the number term in column j, or −1, and the base that it is
// multiplied by. It sees through only the product of a number and a factor.
func (m *Model) PowerIn(j int) (t, base int) {
	c := m.Columns[j]
	switch m.TermOf(j).Kind {
	case Number:
		return c.Term, gram.Ones
	case Product:
		for side, k := range c.Of {
			if other := c.Of[1-side]; m.TermOf(k).Kind == Number && m.TermOf(other).Kind == Factor {
				return m.Columns[k].Term, other
			}
		}
	}
	return -1, gram.Ones
}

// XOf returns the term that holds p's x.
func (m *Model) XOf(p Polynomial) int {
	t, _ := m.PowerIn(p.Powers[0])
	return t
}

// Centres reports whether column j is part of a polynomial.
func (m *Model) Centres(j int) bool {
	return slices.ContainsFunc(m.Polynomials, func(p Polynomial) bool { return slices.Contains(p.Powers, j) })
}

// WithPolynomials returns a copy of m that has other polynomials.
func (m *Model) WithPolynomials(p []Polynomial) *Model {
	c := *m
	c.Polynomials = p
	return &c
}

// Recentred returns the model with each centre moved that the sums show to be far
// from the weighted mean of its x, or m itself if none is. An offset of 1/degree
// standard deviations changes the condition number by a small factor only.
func (m *Model) Recentred(s *gram.Sums) *Model {
	for k, p := range m.Polynomials {
		mean, sd, weight := p.Moments(s)
		if weight == 0 {
			continue
		}
		centre := RoundCentre(mean.Plus(p.Centre).Hi, sd)
		allowed := sd / float64(max(4, len(p.Powers)))
		if len(p.Powers) == 1 {
			allowed = 8 * sd // as for any single column
		}
		if math.Abs(mean.Hi) > allowed && centre != p.Centre && dd.Finite(centre) {
			m = m.WithPolynomials(slices.Clone(m.Polynomials))
			m.Polynomials[k].Centre = centre
		}
	}
	return m
}

// Moments returns the weighted mean and standard deviation of x − Centre over the
// rows of p's base, and those rows' weight, in the units of the sums.
func (p Polynomial) Moments(s *gram.Sums) (mean dd.Num, sd, weight float64) {
	t, a := p.Powers[0], s.Axes[p.Powers[0]]
	mean = dd.Sum(a.Shift, s.Mean(t))
	if p.Base == gram.Ones {
		return mean.Ldexp(a.Exp), dd.Ldexp(math.Sqrt(s.Centred(t)/s.Weight()), a.Exp), s.Weight()
	}
	b := s.Axes[p.Base]
	share := dd.Ldexp(b.Shift+s.Mean(p.Base), b.Exp)
	if !(share > 0) {
		return dd.Num{}, 0, 0
	}
	// Far from the centre the variance cancels, but then the mean is all that matters.
	m := mean.Hi / share
	variance := s.Uncentred(t)/s.Weight()/share - float64(m*m)
	return dd.Of(m).Ldexp(a.Exp), dd.Ldexp(math.Sqrt(max(0, variance)), a.Exp), share * s.Weight()
}

// RoundCentre returns a short binary number near the mean, which keeps small whole numbers exact.
func RoundCentre(mean, sd float64) float64 {
	grid := dd.Exponent(sd) - 5
	if dd.Exponent(mean)-grid > 52 || !dd.Finite(sd) {
		return mean
	}
	if centre := math.Ldexp(math.Round(math.Ldexp(mean, -grid)), grid); dd.Finite(centre) {
		return centre + 0
	}
	return mean
}

// KeepPolynomials goes back to plain powers of x for each polynomial that is not among the given ones.
func (e *Equations) KeepPolynomials(wanted []Polynomial) {
	var kept []Polynomial
	for _, p := range e.Model.Polynomials {
		if slices.ContainsFunc(wanted, p.SameColumns) {
			kept = append(kept, p)
		} else {
			e.Sums.Recentre(p.Powers, p.Base, dd.Of(p.Centre))
		}
	}
	if len(kept) != len(e.Model.Polynomials) {
		e.Model = e.Model.WithPolynomials(kept)
	}
}

// Centrable returns the model without the polynomials that cannot be solved about
// a centre, or b.Model itself if all can. Expanding (x − centre)ᵏ needs a
// constant, and every lower power.
func (b *Basis) Centrable(droppedColumns []int) *Model {
	dropped := func(j int) bool { return slices.Contains(droppedColumns, j) }
	var kept []Polynomial
	for _, p := range b.Model.Polynomials {
		first := slices.IndexFunc(p.Powers, dropped)
		if b.HasConstant() && (first == 0 || !dropped(p.Base)) && (first < 0 || !slices.ContainsFunc(p.Powers[first:], func(j int) bool { return !dropped(j) })) {
			kept = append(kept, p)
		}
	}
	if len(kept) == len(b.Model.Polynomials) {
		return b.Model
	}
	return b.Model.WithPolynomials(kept)
}
