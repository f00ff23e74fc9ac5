package model

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sort"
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
	Given     bool      // the caller chose the knots, and otherwise they are quantiles of some rows

	ends, weights []float64 // the knots with their ends fourfold, and the column in B-splines
}

// ranked returns how many values there are, if each x stands for its count, and a function that gives the one of
// a rank, with the next. Ranks must be asked for in order. It may reorder x. Nil counts are all 1.
func ranked(x, counts []float64) (n float64, pair func(rank float64) (below, above float64)) {
	done := 0 // none of x[:done] is greater than any of the rest
	if counts == nil {
		return float64(len(x)), func(rank float64) (below, above float64) {
			below, done = order.Nth(x[done:], int(rank)-done), int(rank)
			return below, slices.Min(x[min(done+1, len(x)-1):])
		}
	}
	type run struct{ x, end float64 }
	runs := make([]run, len(x))
	for i := range x {
		runs[i] = run{x[i], counts[i]}
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.x, b.x) })
	for i := range runs {
		n += runs[i].end
		runs[i].end = n
	}
	at := func(rank float64) float64 {
		return runs[sort.Search(len(runs)-1, func(i int) bool { return runs[i].end > rank })].x
	}
	return n, func(rank float64) (below, above float64) { return at(rank), at(rank + 1) }
}

// ErrNoKnots says that the x of a spline has too few distinct values, or a range that overflows.
var ErrNoKnots = errors.New("x has no range for knots")

// Knots returns those for df columns, at the quantiles of x, as ranked takes it. Its error is [ErrNoKnots] or that of the watch.
func Knots(x, counts []float64, df int, watch check.Watch) (origin float64, knots []float64, err error) {
	if len(x) == 0 {
		return 0, nil, ErrNoKnots
	}
	origin = slices.Min(x)
	n, pair := ranked(x, counts)
	for k := range df + 1 {
		if err := watch.Err(); err != nil {
			return 0, nil, err
		}
		rank, part := math.Modf(float64(k) * (n - 1) / float64(df))
		below, above := pair(rank)
		below, above = below-origin, above-origin
		knots = append(knots, below+float64(part*(above-below)))
	}
	if !(knots[df] > 0 && dd.Finite(knots[df])) {
		return 0, nil, ErrNoKnots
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
	return origin, knots, nil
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
	k, _ := slices.BinarySearch(t, u)
	for t[k] == u { // t[k−1] ≤ u < t[k]: the curve jumps where four knots meet, and R takes the right side
		k++
	}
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

// Admits reports whether a design's column s, which may be nil, can be read through the knots of a model's.
func (s *Spline) Admits(fitted *Spline) bool { return s == nil || !s.Given || s.Equal(fitted) }

// Beyond reports whether x is outside the knots, where the spline is a straight line.
func (s *Spline) Beyond(x float64) bool { return x < s.Origin || x-s.Origin > s.Knots[s.DF] }

// code describes the saved form. Saving only reads s, which other goroutines may be predicting with.
func (s *Spline) code(c *wire.Codec) {
	c.Int(&s.DF, 1, MaxSplineDF)
	c.Int(&s.Index, 0, s.DF-1)
	c.Finite(&s.Origin)
	wire.Array(c, &s.Knots, s.DF+1, c.Finite)
	if c.Since(3) {
		c.Bool(&s.Given)
	}
	c.Require(c.Reading() && SoundKnots(s.Knots), "knots")
	if c.Reading() {
		*s = *s.WithKnots(s.Origin, s.Knots)
	}
}

// SoundKnots reports whether knots, less their origin, are in order, and no inner one is lost in the rounding of an end.
func SoundKnots(knots []float64) bool {
	df := len(knots) - 1
	return slices.IsSorted(knots) && knots[0] == 0 && knots[1]/knots[df] > 0 && knots[df-1]/knots[df] < 1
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
