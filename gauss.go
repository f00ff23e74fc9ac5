package lsq

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dense"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/solve"
)

// This file solves a square system by Gaussian elimination in float64. It corrects the answer by its residuals r until
// the bound ‖a⁻¹‖·‖r‖ leaves no digit in doubt. If that fails, the system goes to double-double (rowoperations.go).

// SolveGauss solves the square system a·x = b, of any size, by Gaussian
// elimination with pivoting.
//
// It refines the answer in extended precision and rounds once. It returns [ErrSingular] if
// a is singular, or so nearly that rounding its entries could be all that hides it.
func SolveGauss(a [][]float64, b []float64) ([]float64, error) {
	if isSquare(a, b) {
		if len(a) == 1 { // there is nothing to eliminate, and a division rounds once
			if x := b[0] / a[0][0]; x != 0 && dd.Finite(x) {
				return []float64{x}, nil
			}
		}
		e := eliminations.Get().(*elimination)
		x, verdict := e.solve(a, b)
		eliminations.Put(e)
		switch verdict {
		case solved:
			return x, nil
		case singular:
			return nil, solve.ErrDependentEquations
		}
	}
	return solve.Square(a, b, new(gauss))
}

// isSquare reports whether a·x = b is a square system of a size that is allowed.
func isSquare(a [][]float64, b []float64) bool {
	for _, row := range a {
		if len(row) != len(a) {
			return false
		}
	}
	return len(b) == len(a) && len(a) > 0 && len(a) <= check.MaxColumns
}

// A verdict is what elimination in float64 could show about a system.
type verdict int

const (
	undecided verdict = iota
	solved
	singular
)

// An elimination solves a square system with factors in float64 and residuals in three parts.
type elimination struct {
	system    dense.System
	factors   dense.General
	x         []dd.Triple     // the sum of the steps so far
	residuals dense.Residuals // b − a·x
	sides     []float64       // the right sides of one step, of which the first is the residuals
}

var eliminations = sync.Pool{New: func() any { return new(elimination) }}

// solve eliminates, substitutes, and refines the answer.
func (e *elimination) solve(a [][]float64, b []float64) ([]float64, verdict) {
	const ordinaryGrowth = 16 // of the factors over a, in norm; empirical

	n, s := len(a), &e.system
	e.x = gram.Zeroed(e.x, n)
	e.sides = gram.Zeroed(e.sides, dense.Sides*n)
	e.residuals.Reset(n)
	if !s.Scale(a, b) {
		return nil, undecided
	}

	// Eliminate.
	if rank := e.factors.Factor(s.Columns, n); rank < n {
		return nil, e.checkDependence(a, rank)
	}

	// Substitute, starting from x = 0, whose residuals are b.
	e.residuals.Add(1, s.Right)
	inverseNorm := e.firstStep()

	// Refine, unless a may be singular: ‖a‖·‖a⁻¹‖ bounds the sum by which solve.Square judges that. Factors that have
	// grown far beyond a are those of a matrix that is further from it, so then their size stands in for ‖a‖.
	condition := max(s.Norm(), e.factors.Norm()/ordinaryGrowth) * inverseNorm
	if !(condition*dd.U < solve.SingularShare) {
		return nil, undecided
	}
	return e.refine(a, b, inverseNorm)
}

// firstStep solves the system, and returns a bound on ‖a⁻¹‖ in the Frobenius norm, from three random right sides v that
// are solved beside it. Σ‖a⁻¹v‖² is ‖a⁻¹‖² on average, and is less by the margin squared about once in 1e12.
func (e *elimination) firstStep() (inverseNorm float64) {
	const margin = 1e4
	var random rand.PCG
	random.Seed(1, 2)
	uniform := func() float64 { return float64(int64(random.Uint64())) * 0x1p-63 }
	for i := range e.x {
		v := (*[dense.Sides]float64)(e.sides[dense.Sides*i:])
		v[1], v[2], v[3] = uniform(), uniform(), uniform()
	}
	e.step(len(e.x))
	squares := 0.0
	for i := range e.x {
		v := (*[dense.Sides]float64)(e.sides[dense.Sides*i:])
		squares += float64(v[1]*v[1]) + float64(v[2]*v[2]) + float64(v[3]*v[3])
		v[1], v[2], v[3] = 0, 0, 0
	}
	return margin * math.Sqrt(squares)
}

// step solves for the residuals with the first columns of a, adds the solution to x, and updates the residuals.
func (e *elimination) step(columns int) {
	for i := range e.x {
		e.sides[dense.Sides*i] = e.residuals.At(i)
	}
	e.factors.Solve(e.sides)
	for j := range columns {
		step := e.sides[dense.Sides*j]
		e.residuals.Add(-step, e.system.Column(j))
		e.x[j] = e.x[j].Plus(step)
	}
}

// refine corrects x by its residuals r until every unknown is certain.
// The error of x is a⁻¹r, so no unknown is off by more than ‖a⁻¹‖·‖r‖, however the steps were rounded.
func (e *elimination) refine(a [][]float64, b []float64, inverseNorm float64) ([]float64, verdict) {
	const (
		leastGain  = 16       // by which each step must shrink the residuals, to be worth another
		resolution = 0x1p-155 // the share of their terms below which residuals are mostly their own rounding
	)
	previous := math.Inf(1)
	for {
		size, rounding, terms := e.residuals.Norms()
		bound := inverseNorm * (size + rounding)
		last := !(size < previous/leastGain) || size <= max(rounding, resolution*terms)
		if e.settled(bound) && e.zerosHold(a, b, bound, last) {
			return e.answer(bound)
		}
		if last {
			return nil, undecided
		}
		previous = size
		e.step(len(a))
	}
}

// settled reports whether an error bound leaves each unknown either within an ulp once it is rounded, or possibly 0.
// The bound has a margin of 10,000, so nearly every unknown rounds to the float64 nearest to the exact one.
func (e *elimination) settled(bound float64) bool {
	const withinUlp = 0x1p-56 // a relative error of at most an eighth of an ulp
	for j := range e.x {
		if size := math.Abs(e.x[j].Hi); !(bound < withinUlp*size || size <= bound) {
			return false
		}
	}
	return true
}

// zerosHold reports whether the unknowns that are within the bound are 0. No bound can show that, but it is so if the
// equations hold without them, as closely as three parts can tell. Unless the other unknowns may be exact in float64,
// as whole numbers are, that is worth trying only after the last step.
func (e *elimination) zerosHold(a [][]float64, b []float64, bound float64, last bool) bool {
	c := dense.Candidate{X: e.x, Parts: 1, Zero: bound}
	switch {
	case !slices.ContainsFunc(e.x, func(x dd.Triple) bool { return math.Abs(x.Hi) <= bound }):
		return true
	case last:
		c.Parts = 3
	case slices.ContainsFunc(e.x, func(x dd.Triple) bool { return math.Abs(x.Lo) > bound }):
		return false
	}
	return e.system.SolvedBy(c, solve.ResidualError, a, b)
}

// answer rounds x in the caller's units, with 0 for any unknown within the bound. It leaves an overflow undecided.
func (e *elimination) answer(bound float64) ([]float64, verdict) {
	x := make([]float64, len(e.x))
	for j := range x {
		if v := e.x[j].Hi; math.Abs(v) > bound {
			x[j] = e.system.Unscale(j, v)
		}
		if !dd.Finite(x[j]) {
			return nil, undecided
		}
	}
	return x, solved
}

// checkDependence judges a matrix whose column k has no usable pivot. It finds the combination x of that column and the
// earlier ones that is nearest to 0. If each entry of a·x is at most u times its terms, then rounding the entries of a
// could make it exactly singular.
func (e *elimination) checkDependence(a [][]float64, k int) verdict {
	const negligible = 0x1p-70 // what two steps may leave in place of a 0; empirical, and any x is a valid proof

	s := &e.system
	e.x[k].Hi = 1
	e.residuals.Add(-1, s.Column(k))
	e.step(k)
	e.step(k)
	if s.SolvedBy(dense.Candidate{X: e.x, Parts: 2, Zero: negligible}, dd.U, a, nil) {
		return singular
	}
	return undecided
}
