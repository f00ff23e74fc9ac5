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

// At returns the column's value, by de Boor's rule. Beyond the knots it is a straight line.
func (s *Spline) At(x float64) float64 {
	t := s.padded
	w := s.weights
	n := len(w)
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
