package infer

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// axes are directions in which some coefficients vary independently, each with the variance 1. With the correlation
// matrix UᵀU, the point t moves the coefficients by Uᵀt standard errors. A variance is then a sum of squares, and
// does not cancel however strongly the coefficients are correlated.
//
// A covariance may be singular, as that of few clusters is. A coefficient that the earlier ones determine has an idle
// axis, which moves it alone. Such an axis serves to find a function's gradient, and adds no variance.
type axes struct {
	used         []int     // the coefficients that move
	coef, stdErr []float64 // of all the coefficients
	root         []dd.Num  // U, by rows
	idle         []bool
	rounding     float64 // of a correlation
}

// newAxes returns the axes of some coefficients of e, which vary together as source says.
func newAxes(e Estimates, used []int, source covariant) (*axes, error) {
	n := len(used)
	a := &axes{used: used, coef: e.coef, stdErr: e.stdErr, idle: make([]bool, n)}
	a.root, a.rounding = source.correlations(used)
	if slices.ContainsFunc(a.root, func(r dd.Num) bool { return !dd.Finite(r.Hi) }) {
		return nil, fmt.Errorf("%w: the covariance of the coefficients is out of the range of float64; use other units",
			check.ErrNotFinite)
	}
	for k := range n {
		row := a.root[k*n:][:n]
		clear(row[:k])
		for l := range k {
			kernel.AddMul(row[k:], a.root[l*n+k].Neg(), a.root[l*n+k:])
		}
		if row[k].Hi <= float64(n)*a.rounding {
			a.idle[k] = true
			clear(row)
			row[k] = dd.Of(1)
			continue
		}
		pivot := row[k].Sqrt()
		for l := k; l < n; l++ {
			row[l] = row[l].Div(pivot)
		}
	}
	return a, nil
}

// moves returns by how many standard errors the point t moves each coefficient that is used.
func (a *axes) moves(t []float64) []dd.Num {
	n := len(t)
	moves := make([]dd.Num, n)
	for k, distance := range t {
		if distance != 0 {
			kernel.AddMul(moves[k:], dd.Of(distance), a.root[k*n+k:])
		}
	}
	return moves
}

// place returns all the coefficients at the point t.
func (a *axes) place(t []float64) []float64 {
	point := slices.Clone(a.coef)
	for k, move := range a.moves(t) {
		j := a.used[k]
		point[j] = move.Times(a.stdErr[j]).Plus(point[j]).Hi
	}
	return point
}

// unit returns the point at the distance 1 along axis k.
func (a *axes) unit(k int) []float64 {
	t := make([]float64, len(a.used))
	t[k] = 1
	return t
}

// oblique returns a point that lies between 1/2 and 1 from the origin along each axis that is not idle.
func (a *axes) oblique() []float64 {
	t := make([]float64, len(a.used))
	for k, idle := range a.idle {
		if !idle {
			t[k] = irregular(k)
		}
	}
	return t
}

// gradient returns a function's change for one standard error of each coefficient, from its slopes along the axes.
func (a *axes) gradient(slopes []float64) []dd.Num {
	n := len(slopes)
	gradient := make([]dd.Num, n)
	for k, slope := range slices.Backward(slopes) {
		row := a.root[k*n:][:n]
		gradient[k] = dd.Of(slope).Sub(dd.Dot(row[k+1:], gradient[k+1:])).Div(row[k])
	}
	return gradient
}

// scaled returns a new vector that is a multiple of t.
func scaled(t []float64, factor float64) []float64 {
	multiple := make([]float64, len(t))
	kernel.AddScaled(multiple, factor, t)
	return multiple
}

// lengthOf returns the Euclidean length of t, without overflow.
func lengthOf(t []float64) (length float64) {
	for _, v := range t {
		length = math.Hypot(length, v)
	}
	return length
}
