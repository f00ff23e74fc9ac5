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
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/solve"
)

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
	if !s.Scale(a, b) {
		return nil, undecided
	}
	e.x = gram.Zeroed(e.x, n)
	e.sides = gram.Zeroed(e.sides, dense.Sides*n)
	e.residuals.Reset(n)
	if rank := e.factors.Factor(s.Columns, n); rank < n {
		return nil, e.checkDependence(a, rank)
	}
	e.residuals.Add(1, s.Right)
	inverseNorm := e.firstStep()

	// ‖a‖·‖a⁻¹‖ bounds the sum by which solve.Square judges singularity. Factors that have grown far beyond a are
	// those of a matrix that is further from it, so then their size stands in for ‖a‖.
	condition := max(s.Norm(), e.factors.Norm()/ordinaryGrowth) * inverseNorm
	if !(condition*dd.U < solve.SingularShare) {
		return nil, undecided
	}
	return e.refine(a, b, inverseNorm)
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

// gauss is elimination in double-double, for normal equations and for the systems that float64 leaves undecided.
// It holds a matrix as the row operations leave it: the upper triangle U, and below the diagonal the multiples that
// were added to make zeros there.
type gauss struct {
	n     int
	a     []dd.Num
	swaps [][2]int // the row and the column that came to each pivot; none for normal equations

	// These serve to find the rank of normal equations.
	lower      []float64 // L⁻¹, as a lower triangle
	storage    []float64 // by column: the rounding error in the caller's values
	resolution []float64 // by column: the least squared length that the sums can resolve
}

// FactorSquare eliminates in the general n×n matrix a, and reports whether every pivot is not 0.
func (g *gauss) FactorSquare(a []dd.Num, n int) bool {
	*g = gauss{n: n, a: a}
	for k := range n {
		if !g.pivot(k) {
			return false
		}
		g.eliminate(k, false)
	}
	return true
}

// pivot moves the largest remaining entry to (k, k). That keeps the entries
// from growing, which a search of one column alone does not.
func (g *gauss) pivot(k int) bool {
	n := g.n
	largest := 0.0
	row, column := k, k
	for i := k; i < n; i++ {
		for j, v := range g.a[i*n+k : i*n+n] {
			if math.Abs(v.Hi) > largest {
				largest = math.Abs(v.Hi)
				row, column = i, k+j
			}
		}
	}
	g.swaps = append(g.swaps, [2]int{row, column})
	swapRows(g.a, n, k, row)
	for i := range n {
		g.a[i*n+k], g.a[i*n+column] = g.a[i*n+column], g.a[i*n+k]
	}
	return largest > 0
}

// swapRows exchanges rows i and k of a matrix that is stored by rows.
func swapRows(a []dd.Num, width, i, k int) {
	for j := range width {
		a[i*width+j], a[k*width+j] = a[k*width+j], a[i*width+j]
	}
}

// eliminate clears column k below the diagonal. A symmetric matrix stays
// symmetric, so then only its upper triangle is read and kept up to date.
func (g *gauss) eliminate(k int, symmetric bool) {
	n := g.n
	pivotRow := g.a[k*n : k*n+n]
	for i := k + 1; i < n; i++ {
		row := g.a[i*n : i*n+n]
		entry, from := row[k], k+1
		if symmetric {
			entry, from = pivotRow[i], i
		}
		row[k] = entry.Neg().Div(pivotRow[k])
		if entry.Hi != 0 {
			kernel.AddMul(row[from:], row[k], pivotRow[from:])
		}
	}
}

// skip takes the place of eliminate for an unknown that is to be 0.
func (g *gauss) skip(k int) {
	for i := k; i < g.n; i++ {
		g.a[i*g.n+k] = dd.Num{}
	}
}

// Solve replaces b with a⁻¹b.
func (g *gauss) Solve(b []dd.Num) {
	g.SolveMany(b, 1, check.Watch{}) // which cannot fail without a context
}

// SolveMany replaces the n×m matrix b, by rows, with a⁻¹b: it repeats the row
// operations on b, and substitutes back.
func (g *gauss) SolveMany(b []dd.Num, m int, watch check.Watch) error {
	n := g.n
	for k, swap := range g.swaps {
		swapRows(b, m, k, swap[0])
	}
	// The row operations leave any leading rows of zeros as they are.
	nonzero := slices.IndexFunc(b[:n*m], func(v dd.Num) bool { return v.Hi != 0 })
	first := max(0, nonzero) / max(1, m)
	for i := first; i < n; i++ {
		if err := watch.Err(); err != nil {
			return err
		}
		combine(b[i*m:i*m+m], g.a[i*n+first:i*n+i], b[first*m:], 1)
	}
	for i := n - 1; i >= 0; i-- {
		if err := watch.Err(); err != nil {
			return err
		}
		row, pivot := b[i*m:i*m+m], g.a[i*n+i]
		if pivot.Hi == 0 { // the unknown was skipped
			clear(row)
			continue
		}
		combine(row, g.a[i*n+i+1:i*n+n], b[i*m+m:], -1)
		for j := range row {
			row[j] = row[j].Div(pivot)
		}
	}
	for k, swap := range slices.Backward(g.swaps) {
		swapRows(b, m, k, swap[1])
	}
	return nil
}

// LogDet returns the logarithm of the determinant, which is the product of the pivots that were not skipped.
func (g *gauss) LogDet() (sum float64) {
	for k := range g.n {
		if pivot := g.a[k*g.n+k].Hi; pivot != 0 {
			sum += math.Log(pivot)
		}
	}
	return sum
}

// combine adds sign·multiples[k] times row k of b to row.
func combine(row, multiples, b []dd.Num, sign float64) {
	for k, v := range multiples {
		v = v.Scaled(sign)
		switch {
		case len(row) == 1:
			row[0] = row[0].AddMul(v, b[k])
		case v.Hi != 0:
			kernel.AddMul(row, v, b[k*len(row):])
		}
	}
}

// factorNormal eliminates in normal equations, and finds their rank.
//
// It takes the columns in order, which needs no pivoting as G is positive
// definite. Pivot k is the squared length of what remains of column k after the
// earlier ones are removed. That remainder is Σᵢ vᵢ·zᵢ, for v row k of L⁻¹, and
// G⁻¹ is the sum of v·vᵀ/pivot over all k.
func (g *gauss) factorNormal(s *solve.System) error {
	n := s.N
	*g = gauss{
		n:          n,
		a:          s.G,
		lower:      gram.Zeroed(g.lower, gram.Triangle(n)),
		storage:    g.storage[:0],
		resolution: g.resolution[:0],
	}
	variance := s.Sensitivity // the diagonal of G⁻¹, whose roots are the sensitivities
	for k := range n {
		if err := s.Limits.Watch.Err(); err != nil {
			return err
		}
		g.storage = append(g.storage, s.StorageError(k))
		g.resolution = append(g.resolution, s.Resolution(k))
		v := g.remainder(k)
		pivot := g.a[k*n+k].Hi
		least, stored := g.leastPivot(v, s.Centred(k))
		dependent := !(pivot > least) && !s.IsConstant(k)
		if s.Rule.Settled { // an earlier factoring has decided the rank
			dependent = s.WasDropped(k)
		}
		if dependent {
			limit := max(math.Sqrt(least), stored)
			s.Dependent = append(s.Dependent, solve.Dependence{Unknown: k, Combination: v, Limit: limit})
			if !s.Rule.Drop {
				return nil
			}
			g.skip(k)
			continue
		}
		for i, c := range v {
			variance[i] += c * c / pivot
		}
		g.eliminate(k, true)
	}
	for k, v := range variance {
		s.Sensitivity[k] = math.Sqrt(v)
	}
	return nil
}

// leastPivot returns the pivot at or below which a column is dependent, and the rounding error that the
// caller's values put into its remainder v. The column's own sum of squares about its mean is centred.
//
// The column is dependent if the remainder is no longer than either
//   - the rounding in the caller's values, provided that the other columns, and
//     not the constant alone, have shortened it to an eighth; or
//   - what the sums can resolve.
func (g *gauss) leastPivot(v []float64, centred float64) (least, stored float64) {
	const shortening = 8

	unresolved := 0.0
	for i, c := range v {
		stored += math.Abs(c) * g.storage[i]
		unresolved += c * c * g.resolution[i]
	}
	return max(unresolved, min(stored*stored, centred/(shortening*shortening))), stored
}

// remainder returns row k of L⁻¹. It serves only bounds, so float64 is enough.
func (g *gauss) remainder(k int) []float64 {
	row := func(i int) []float64 { return g.lower[gram.Triangle(i):][:i+1] }
	m := g.a[k*g.n:][:k] // the multiples of the earlier rows that elimination added to row k
	v := row(k)
	v[k] = 1
	for i := 0; i < k; i += 4 {
		done := 0
		if i+4 <= k { // four rows at a time, as far as the shortest goes
			done = i + 1
			to := v[:done]
			a, b, c, d := row(i)[:done], row(i + 1)[:done], row(i + 2)[:done], row(i + 3)[:done]
			ma, mb, mc, md := m[i].Hi, m[i+1].Hi, m[i+2].Hi, m[i+3].Hi
			for l := range to {
				to[l] += (ma*a[l] + mb*b[l]) + (mc*c[l] + md*d[l])
			}
		}
		for q := i; q < min(i+4, k); q++ {
			for l, x := range row(q)[done:] {
				v[done+l] += m[q].Hi * x
			}
		}
	}
	return v
}
