package model

import (
	"math"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/order"
	"github.com/lsq/lsq/internal/wire"
)

// A Spline is one column of a natural cubic spline, in the basis of R's ns.
//
// That basis is the cubic B-splines less the first, turned by the two Householder
// reflections that set aside the second derivatives at the two ends.
type Spline struct {
	Index, DF int       // of the column, from 0, and how many there are
	Origin    float64   // the least x
	Knots     []float64 // less the origin, from 0 up to the greatest x; nil until a fit has seen x

	ends, weights []float64 // the knots with their ends fourfold, and the column in B-splines
}

// Knots returns those for df columns, at the quantiles of x, which it reorders. It reports false if x has too few distinct values.
func Knots(x []float64, df int, watch check.Watch) (origin float64, knots []float64, ok bool) {
	if len(x) == 0 {
		return 0, nil, false
	}
	origin = slices.Min(x)
	for k, done := 0, 0; k <= df; k++ { // none of x[:done] is greater than any of the rest
		watch.Poll()
		place, part := math.Modf(float64(k) * float64(len(x)-1) / float64(df))
		i := int(place)
		below := order.Nth(x[done:], i-done) - origin
		above := slices.Min(x[min(i+1, len(x)-1):]) - origin
		knots, done = append(knots, below+float64(part*(above-below))), i
	}
	if !(knots[df] > 0 && dd.Finite(knots[df])) {
		return 0, nil, false
	}
	// Ties can put an inner knot on an end. It then goes an eighth of the way to the next knot.
	inner, most := knots[1:df], knots[df]
	if first := knots[slices.IndexFunc(knots, func(v float64) bool { return v > 0 })]; df > 1 {
		for k := 0; k < len(inner) && inner[k] == 0; k++ {
			inner[k] = first / 8
		}
		last := knots[slices.Index(knots, most)-1]
		for k := len(inner) - 1; k >= 0 && inner[k] == most; k-- {
			inner[k] = most - (most-last)/8
		}
	}
	return origin, knots, true
}

// WithKnots returns the column for these knots.
func (s Spline) WithKnots(origin float64, knots []float64) *Spline {
	s.Origin, s.Knots, s.ends = origin, knots, nil
	for k := range s.DF + 7 {
		s.ends = append(s.ends, knots[max(0, min(k-3, s.DF))]/knots[s.DF])
	}
	// At an end, only the three nearest B-splines bend.
	n, t := s.DF+2, s.ends
	left, right := make([]float64, n), make([]float64, n)
	left[0], left[1] = -(1/t[4] + 1/t[5]), 1/t[5]
	a, b := 1/(1-t[n]), 1/(1-t[n-1])
	right[n-1], right[n-2], right[n-3] = a, -(a + b), b
	reflection := func(v []float64, first int) func(u []float64) {
		v = slices.Clone(v[first:])
		length := math.Copysign(math.Sqrt(kernel.Inner(v, v)), v[0])
		v[0] += length
		return func(u []float64) { kernel.AddScaled(u[first:], -kernel.Inner(v, u[first:])/(length*v[0]), v) }
	}
	first := reflection(left, 0)
	first(right)
	s.weights = make([]float64, n+1)
	s.weights[s.Index+3] = 1
	reflection(right, 1)(s.weights[1:])
	first(s.weights[1:])
	return &s
}

// At returns the column's value, by de Boor's rule. Beyond the knots it is a straight line.
func (s *Spline) At(x float64) float64 {
	t, w, n := s.ends, s.weights, len(s.weights)
	u := (x - s.Origin) / s.Knots[s.DF]
	switch {
	case !(u > 0):
		return w[0] + float64(3*(w[1]-w[0])/t[4]*u)
	case u >= 1:
		return w[n-1] + float64(3*(w[n-1]-w[n-2])/(1-t[n-1])*(u-1))
	}
	k, _ := slices.BinarySearch(t, u) // t[k−1] < u ≤ t[k]
	d := [4]float64(w[k-4:])
	for r := 1; r < 4; r++ {
		for j := 3; j >= r; j-- {
			from := t[k-4+j]
			d[j] = d[j-1] + float64((d[j]-d[j-1])*((u-from)/(t[k+j-r]-from)))
		}
	}
	return d[3]
}

// Equal reports whether two columns, which may be nil, are the same.
func (s *Spline) Equal(o *Spline) bool {
	return s == o || s != nil && o != nil && s.Index == o.Index && s.Origin == o.Origin && slices.Equal(s.Knots, o.Knots)
}

func (s *Spline) code(c *wire.Codec) *Spline {
	var saved Spline
	if s != nil {
		saved = *s
	}
	c.Int(&saved.DF, 1, MaxSplineDF)
	c.Int(&saved.Index, 0, saved.DF-1)
	c.Finite(&saved.Origin)
	wire.Array(c, &saved.Knots, saved.DF+1, c.Finite)
	if k := saved.Knots; c.Reading() {
		if c.Require(slices.IsSorted(k) && k[0] == 0 && k[1]/k[saved.DF] > 0 && k[saved.DF-1]/k[saved.DF] < 1, "knots"); c.OK() {
			return saved.WithKnots(saved.Origin, k)
		}
	}
	return s
}

// MaxSplineDF is far above any use, and keeps the knots that are saved with each column within bounds.
const MaxSplineDF = 256

// Group returns the name by which the caller knows term t. A spline's columns share one.
func (terms Terms) Group(t int) string {
	switch term := &terms[t]; {
	case term.Spline != nil:
		return term.Name[:max(0, strings.LastIndexByte(term.Name, '['))]
	case term.Kind == Product && terms.hasSpline(t):
		return terms.Group(term.Of[0]) + ":" + terms.Group(term.Of[1])
	}
	return terms.Name(t)
}

func (terms Terms) hasSpline(t int) bool {
	term := &terms[t]
	return term.Spline != nil || term.Kind == Product && (terms.hasSpline(term.Of[0]) || terms.hasSpline(term.Of[1]))
}

// Find returns the first term of that name, or all the terms of a spline or of its interaction.
func (terms Terms) Find(name string) (found []int) {
	for t := range terms {
		if terms.Group(t) == name && (found == nil || terms.hasSpline(t) && terms.hasSpline(found[0])) {
			found = append(found, t)
		}
	}
	return found
}
