package nonlinear

import (
	"math"

	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/rows"
)

// pick returns the values with those numbers, or all of them for nil.
func pick[T any](all []T, numbers []int) []T { return rows.Pick(all, numbers) }

// vectors returns a source of count vectors of length n, which share one allocation.
func vectors(count, n int) func() []float64 {
	all := make([]float64, count*n)
	return func() []float64 {
		next := all[:n:n]
		all = all[n:]
		return next
	}
}

// norm returns the length of v, without overflow or underflow.
func norm(v []float64) float64 {
	sum := kernel.Inner(v, v)
	inRange := sum > 1e-280 && sum < 1e300
	if inRange || math.IsNaN(sum) {
		return math.Sqrt(sum)
	}
	length := 0.0
	for _, x := range v {
		if x != 0 {
			length = math.Hypot(length, x)
		}
	}
	return length
}

// scaledLength returns ‖Dv‖, where D has the scales on its diagonal.
func scaledLength(v, scales []float64) (length float64) {
	for j, x := range v {
		length = math.Hypot(length, x*scales[j])
	}
	return length
}

// cosine returns the cosine of the angle between two vectors of the given lengths.
func cosine(a, b []float64, lengthA, lengthB float64) (sum float64) {
	for i, x := range a {
		sum += (x / lengthA) * (b[i] / lengthB)
	}
	return sum
}

// The types below are arithmetic on each row, which eachRow can share among goroutines.
// Each is a struct with a method, because a closure would be allocated even for a fit of a few rows.

// A subtraction sets out to x − y.
type subtraction struct{ out, x, y []float64 }

func (v subtraction) run(from, to int) {
	x := v.x[from:to]
	y := v.y[from:][:len(x)]
	out := v.out[from:][:len(x)]
	for i := range x {
		out[i] = x[i] - y[i]
	}
}

// An accumulation adds factor·(x − y) to out. A nil y is 0.
type accumulation struct {
	out, x, y []float64
	factor    float64
	first     bool // out is cleared beforehand
}

func (v accumulation) run(from, to int) {
	factor := v.factor
	x := v.x[from:to]
	out := v.out[from:][:len(x)]
	if v.first {
		clear(out)
	}
	if v.y == nil {
		for i := range x {
			out[i] += factor * x[i]
		}
		return
	}
	y := v.y[from:][:len(x)]
	for i := range x {
		out[i] += factor * (x[i] - y[i])
	}
}

// A parabola finds f + slope·x + bend·x² through the values at the offsets 0, s and t.
// It sets slope, and replaces atS with bend·h.
type parabola struct {
	slope         []float64
	at0, atS, atT []float64
	s, t, h       float64
}

func (v parabola) run(from, to int) {
	perS, perT := 1/v.s, 1/v.t
	perGap := v.h / (v.s - v.t)
	part := v.s / v.h
	atS, atT, slope := v.atS[from:to], v.atT[from:to], v.slope[from:to]
	for i, f := range v.at0[from:to] {
		toS := (atS[i] - f) * perS
		toT := (atT[i] - f) * perT
		atS[i] = (toS - toT) * perGap
		slope[i] = toS - atS[i]*part
	}
}
