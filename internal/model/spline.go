// Package model says what a fit's columns are, apart from the data in them.
//
// A design is a list of [Terms]: a constant, a number or its power, a factor, a product. A [Model] expands them into
// the caller's columns, which are those that the coefficients belong to. Such columns can be nearly dependent, as x and
// x² are far from 0. So a fit works in other columns that span the same space: powers and products are taken about
// centres, as the model's [Origins] describe, and each column is then scaled and shifted. [Equations] are the sums of
// the working columns, and a [Basis] carries coefficients and covariances back to the caller's.
//
// The package also matches a new design to a fitted model, joins the models of two streams, and describes the saved
// form of a model.
//
// Columns are numbered as in package gram: the hidden gram.Ones, the model's own from 1, and then y.
// Only the public API counts the model's columns from 0.
package model

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/kernel"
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

	padded  []float64 // the knots, scaled to [0, 1], with each end fourfold
	weights []float64 // the column as a combination of the B-splines
}

// WithKnots returns the column for these knots.
func (s Spline) WithKnots(origin float64, knots []float64) *Spline {
	s.Origin = origin
	s.Knots = knots
	s.padded = make([]float64, s.DF+7) // the DF + 1 knots, and three more at each end
	for k := range s.padded {
		s.padded[k] = knots[max(0, min(k-3, s.DF))] / knots[s.DF]
	}
	left, right := s.endCurvatures()
	first := reflection(left, 0)
	first(right)
	second := reflection(right, 1)

	// The column is a unit vector, after the first B-spline and the two directions that are set aside, turned back.
	s.weights = make([]float64, s.DF+3)
	s.weights[s.Index+3] = 1
	second(s.weights[1:])
	first(s.weights[1:])
	return &s
}

// endCurvatures returns multiples of the second derivatives, at each end, of the B-splines after the first.
// At an end, only the three nearest B-splines bend.
func (s *Spline) endCurvatures() (left, right []float64) {
	n := s.DF + 2
	t := s.padded
	left, right = make([]float64, n), make([]float64, n)
	left[0] = -(1/t[4] + 1/t[5])
	left[1] = 1 / t[5]
	a, b := 1/(1-t[n]), 1/(1-t[n-1])
	right[n-1] = a
	right[n-2] = -(a + b)
	right[n-3] = b
	return left, right
}

// reflection returns the Householder reflection that clears v after its entry first, as a function that works in place.
func reflection(v []float64, first int) func(u []float64) {
	v = slices.Clone(v[first:])
	length := math.Copysign(math.Sqrt(kernel.Inner(v, v)), v[0])
	v[0] += length
	return func(u []float64) { kernel.AddScaled(u[first:], -kernel.Inner(v, u[first:])/(length*v[0]), v) }
}

// At returns the column's value at a finite x, with the bits that [Spline.Combine] gives.
func (s *Spline) At(x float64) (sum float64) {
	var values [4]float64
	first := s.bSplinesAt(&values, x)
	for j, w := range s.weights[first:][:4] {
		if w != 0 {
			sum = math.FMA(w, values[j], sum)
		}
	}
	return sum
}

// BSplines is the number of B-splines that the spline's columns are combined from.
func (s *Spline) BSplines() int { return len(s.weights) }

// FillBSplines sets each of the B-splines, which must hold zeros, to its value at each x.
func (s *Spline) FillBSplines(bSplines [][]float64, x []float64) {
	var values [4]float64
	for i, v := range x {
		to := bSplines[s.bSplinesAt(&values, v):][:4]
		to[0][i], to[1][i], to[2][i], to[3][i] = values[0], values[1], values[2], values[3]
	}
}

// Combine returns the column's values, from those of the B-splines. The reflections change only the last three columns,
// so any other is one of the B-splines, and shares its memory. The last three ask for memory that holds zeros.
func (s *Spline) Combine(bSplines [][]float64, zeros func() []float64) []float64 {
	if s.Index < s.DF-3 {
		return bSplines[s.Index+3]
	}
	column := zeros()
	for j, w := range s.weights {
		if w != 0 {
			kernel.AddScaled(column, w, bSplines[j])
		}
	}
	return column
}

// bSplinesAt finds the four B-splines that may not be 0 at x, and returns the number of the first.
// Beyond the knots they go on as straight lines.
func (s *Spline) bSplinesAt(values *[4]float64, x float64) (first int) {
	t := s.padded
	u := (x - s.Origin) / s.Knots[s.DF]
	switch {
	case !(u > 0):
		rise := float64(3 / t[4] * u)
		*values = [4]float64{1 - rise, rise, 0, 0}
		return 0
	case u >= 1:
		rise := float64(3 / (1 - t[s.DF+2]) * (u - 1))
		*values = [4]float64{0, 0, -rise, 1 + rise}
		return s.DF - 1
	}

	// Find the last knot that is at most u: the curve jumps where four knots meet, and R takes the right side.
	// No branch of this search depends on u, as x is often in no order.
	for n := s.DF; n > 1; n -= n / 2 {
		passed := 0
		if t[3+first+n/2] <= u {
			passed = 1
		}
		first += passed * (n / 2)
	}

	// The recurrence of Cox and de Boor. Each B-spline is shared between two of the next degree.
	k := (*[6]float64)(t[first+1:]) // k[2] ≤ u < k[3]
	share := func(value, from, to float64) (left, right float64) {
		part := (u - from) / (to - from)
		return float64(value * (1 - part)), float64(value * part)
	}
	linear0, linear1 := share(1, k[2], k[3])
	left0, right0 := share(linear0, k[1], k[3])
	left1, right1 := share(linear1, k[2], k[4])
	a0, b0 := share(left0, k[0], k[3])
	a1, b1 := share(right0+left1, k[1], k[4])
	a2, b2 := share(right1, k[2], k[5])
	values[0], values[1], values[2], values[3] = a0, b0+a1, b1+a2, b2
	return first
}

// Follows reports whether s is the column after o, in a spline with the same knots.
func (s *Spline) Follows(o *Spline) bool {
	return s.Index == o.Index+1 && s.Origin == o.Origin && slices.Equal(s.Knots, o.Knots)
}

// Equal reports whether two columns, which may be nil, are the same.
func (s *Spline) Equal(o *Spline) bool {
	if s == nil || o == nil {
		return s == o
	}
	return s == o || s.Index == o.Index && s.Origin == o.Origin && slices.Equal(s.Knots, o.Knots)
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

// MaxSplineDF is the most columns that a spline may have.
// It is far above any use, and keeps the knots that are saved with each column within bounds.
const MaxSplineDF = 256
