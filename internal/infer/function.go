package infer

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
)

// A function is the caller's function of the coefficients, while an estimate is derived from it.
type function struct {
	call  func([]float64) float64
	coef  []float64
	value float64 // at coef
}

func newFunction(call func([]float64) float64, coef []float64) *function {
	f := &function{call: call, coef: coef}
	f.value = f.at(coef)
	return f
}

// at returns the function's value at a point. The caller's function gets a new copy, which it may change or keep.
func (f *function) at(point []float64) float64 { return f.call(slices.Clone(point)) }

// atChanged returns the function's value at a point, with c in place of coefficient j.
func (f *function) atChanged(point []float64, j int, c float64) float64 {
	changed := slices.Clone(point)
	changed[j] = c
	return f.call(changed)
}

// uses returns the coefficients of e that change the function, and are not fixed. It moves each one alone in both
// directions, and then among all the others, because a product of two zeros changes only if both move.
func (f *function) uses(e Estimates) (used []int) {
	allMoved := e.movedAll(1)
	atAllMoved := f.at(allMoved)
	for j, c := range e.coef {
		if e.isFixed(j) {
			continue
		}
		changes := f.atChanged(e.coef, j, e.moved(j, 1)) != f.value ||
			f.atChanged(e.coef, j, e.moved(j, -1)) != f.value
		if !changes && !math.IsNaN(atAllMoved) {
			changes = f.atChanged(allMoved, j, c) != atAllMoved
		}
		if changes {
			used = append(used, j)
		}
	}
	return used
}

// variesFarAway reports whether a function that is flat near the coefficients of e changes anywhere further off.
func (f *function) variesFarAway(e Estimates) bool {
	for _, strides := range [...]float64{1e1, 1e3, 1e12} {
		if f.at(e.movedAll(strides)) != f.value || f.at(e.movedAll(-strides)) != f.value {
			return true
		}
	}
	return false
}

// moved returns coefficient j after some strides, each of which is long enough to show whether a function uses it.
func (e Estimates) moved(j int, strides float64) float64 {
	const (
		stdErrs    = 3    // in a stride
		leastShare = 1e-8 // of the coefficient, which moves it well clear of its rounding
	)
	c := e.coef[j]
	if e.hasStdErr(j) {
		return c + float64(strides*max(stdErrs*e.stdErr[j], leastShare*math.Abs(c)))
	}
	// Nothing gives the units of this coefficient, so the stride is that of the largest.
	largest := 1.0
	for _, other := range e.coef {
		if dd.Finite(other) {
			largest = max(largest, math.Abs(other))
		}
	}
	if !dd.Finite(c) {
		return largest
	}
	return c + float64(strides*largest)
}

// movedAll returns the coefficients after each one that is not fixed has moved by an irregular share of some strides.
func (e Estimates) movedAll(strides float64) []float64 {
	point := e.Coef()
	for j := range point {
		if !e.isFixed(j) {
			point[j] = e.moved(j, strides*irregular(j))
		}
	}
	return point
}

// irregular returns entry k of a fixed sequence of both signs, whose magnitudes lie between 1/2 and 1. They follow no
// pattern that a function is likely to share, so they do not cancel in it.
func irregular(k int) float64 {
	_, fraction := math.Modf(float64(float64(k+1) * math.Phi))
	if fraction < 0.5 {
		return fraction - 1
	}
	return fraction
}
