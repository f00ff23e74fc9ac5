package solve

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// A SquareFactoring is elimination in double-double, for a matrix that need not be symmetric.
type SquareFactoring interface {
	// FactorSquare factors the n×n matrix a, by rows, which it may keep and change.
	// It reports whether no pivot or determinant is 0.
	FactorSquare(a []dd.Num, n int) bool
	Factors
}

// A square is a caller's system, with its rows and columns scaled to about 1 by powers of two.
type square struct {
	n    int
	a, b []float64
	exps []int // xⱼ is 2^exps[j] times the scaled system's
}

// Square solves the square system a·x = b in double-double, with the given factoring. It takes the systems that
// SolveGauss cannot settle in float64: those that are ill-conditioned, extreme in scale, or not valid.
func Square(a [][]float64, b []float64, s SquareFactoring) ([]float64, error) {
	if err := CheckSquare(a, b); err != nil {
		return nil, err
	}
	q := newSquare(a, b)
	x, err := q.solveScaled(s)
	if err != nil {
		return nil, err
	}
	for j := range x {
		x[j] = math.Ldexp(x[j], q.exps[j])
		if !dd.Finite(x[j]) {
			return nil, fmt.Errorf("%w: unknown %d overflows; rescale the system", check.ErrNotFinite, j)
		}
	}
	return x, nil
}

// CheckSquare returns an error unless the system is square and finite.
func CheckSquare(a [][]float64, b []float64) error {
	switch n := len(a); {
	case n == 0:
		return fmt.Errorf("%w: the system is empty", check.ErrShape)
	case n > check.MaxColumns:
		return check.Columns(n)
	}
	if err := check.Length("b", len(b), len(a)); err != nil {
		return err
	}
	for i, row := range a {
		if len(row) != len(a) {
			return fmt.Errorf("%w: row %d has %d entries, and a square system of %d rows needs as many",
				check.ErrShape, i, len(row), len(a))
		}
		if !dd.Finite(gram.Largest(row)) {
			j := slices.IndexFunc(row, func(v float64) bool { return !dd.Finite(v) })
			return check.NotFinite(fmt.Sprintf("column %d of a", j), i, row[j])
		}
	}
	return check.Finite("b", b)
}

// newSquare scales a system: first each row by its largest entry, and then each column by its largest.
func newSquare(a [][]float64, b []float64) *square {
	n := len(a)
	rowExps := make([]int, n)
	columnExps := slices.Repeat([]int{dd.NoExponent}, n)
	least, most := -dd.NoExponent, dd.NoExponent // the exponents in b, once the rows are scaled
	for i, row := range a {
		rowExps[i] = dd.Exponent(gram.Largest(row))
		for j, v := range row {
			columnExps[j] = max(columnExps[j], dd.Exponent(v)-rowExps[i])
		}
		if b[i] != 0 {
			exp := dd.Exponent(b[i]) - rowExps[i]
			least, most = min(least, exp), max(most, exp)
		}
	}
	// b is put in the middle of the range of float64, or lower if its largest entry would be near overflow.
	const highestExp = 1000
	rightExp := max((least+most)/2, most-highestExp)

	q := &square{n: n, a: make([]float64, n*n), b: make([]float64, n), exps: make([]int, n)}
	for i, row := range a {
		for j, v := range row {
			q.a[i*n+j] = dd.Ldexp(v, -rowExps[i]-columnExps[j])
		}
		q.b[i] = dd.Ldexp(b[i], -rowExps[i]-rightExp)
		q.exps[i] = rightExp - columnExps[i]
	}
	return q
}

// ErrDependentEquations is the error for a square system that has no unique solution.
var ErrDependentEquations = fmt.Errorf("%w: the equations are dependent, up to the rounding of their entries",
	check.ErrSingular)

// solveScaled returns the solution of the scaled system, by the given factoring and refinement.
func (q *square) solveScaled(s SquareFactoring) ([]float64, error) {
	entries := make([]dd.Num, len(q.a))
	for k, v := range q.a {
		entries[k].Hi = v
	}
	if !s.FactorSquare(entries, q.n) {
		return nil, ErrDependentEquations
	}
	inverse, err := inverseOf(nil, s, q.n, parallel.Limits{})
	if err != nil {
		return nil, err
	}
	if q.nearlySingular(inverse) {
		return nil, ErrDependentEquations
	}
	return q.refined(s, inverse), nil
}

// SingularShare is the share of the determinant at which the rounding of the entries is taken to account for it.
const SingularShare = 0.5

// nearlySingular reports whether rounding could account for the determinant. Moving each entry by a relative u
// moves det by up to u·Σ|aᵢⱼ|·|a⁻¹ⱼᵢ| of itself, whatever the scales of the rows and columns.
func (q *square) nearlySingular(inverse []dd.Num) bool {
	const largestEntry = 1e27 // an inverse so near 1/u² is the solver's own rounding, of a pivot that should be 0
	sum := 0.0
	for k, v := range inverse {
		if !(math.Abs(v.Hi) < largestEntry) {
			return true
		}
		j, i := k/q.n, k%q.n
		sum += math.Abs(v.Hi * q.a[i*q.n+j])
	}
	return sum*dd.U >= SingularShare
}

// ResidualError bounds the error of a residual, as a share of its terms: the 2²⁰u³ of kernel.Dot.
const ResidualError = 0x1p-139

// residuals sets r to b − a·x, which it takes in three parts.
func (q *square) residuals(r, x []dd.Num) {
	const chunkRows = 256
	strips := make([]kernel.Strip, (q.n+kernel.Rows-1)/kernel.Rows) // of −x
	for j, v := range x {
		strip, i := &strips[j/kernel.Rows], j%kernel.Rows
		strip.Hi[i], strip.Lo[i] = -v.Hi, -v.Lo
	}
	parallel.Each(q.n, chunkRows, 0, q, func(q *square, from, to int) {
		var part [kernel.Rows]float64
		for i := from; i < to; i++ {
			sum := dd.Triple{Hi: q.b[i]}
			for k := range strips {
				n := copy(part[:], q.a[i*q.n+k*kernel.Rows:(i+1)*q.n])
				clear(part[n:kernel.Padded(n)])
				for _, v := range kernel.Dot(&part, &strips[k], n) {
					sum = sum.Plus(v)
				}
			}
			r[i] = sum.Num()
		}
	})
}

// refined solves, and corrects the answer by its residuals, taken in three
// parts, so that small unknowns are as accurate as large ones. An unknown that
// is within the rounding of those residuals, or is still shrinking, is 0.
func (q *square) refined(s Factors, inverse []dd.Num) []float64 {
	const passes = 4 // the solve itself, and three corrections
	n := q.n
	x, step := make([]dd.Num, n), make([]dd.Num, n)
	for range passes {
		q.residuals(step, x)
		s.Solve(step)
		for j := range x {
			x[j] = x[j].Add(step[j])
		}
	}
	rounding := q.residualNoise(x)
	rounded := make([]float64, n)
	for j := range x {
		noise := math.Abs(step[j].Hi)
		for i, v := range inverse[j*n : j*n+n] {
			noise += math.Abs(v.Hi) * rounding[i]
		}
		if v := x[j].Hi; math.Abs(v) > noise || !dd.Finite(v) {
			rounded[j] = v
		}
	}
	return rounded
}

// residualNoise returns, for each equation, how far from holding it may be without that saying anything about x.
// That is the rounding of its residual. In an equation whose terms are all 0 or tiny, the solve may also have left
// a trace of the other equations, which shows as a residual far above the rounding of x itself.
func (q *square) residualNoise(x []dd.Num) []float64 {
	const roundingOfX = 64 * dd.U2 // as a share of the terms, with a margin
	r := make([]dd.Num, q.n)
	q.residuals(r, x)
	noise := make([]float64, q.n)
	for i := range noise {
		terms := 0.0
		for j, v := range q.a[i*q.n:][:q.n] {
			terms += math.Abs(v * x[j].Hi)
		}
		noise[i] = ResidualError * terms
		if trace := math.Abs(r[i].Hi); trace > roundingOfX*terms {
			noise[i] = 2 * trace
		}
	}
	return noise
}
