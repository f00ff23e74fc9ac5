package solve

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dense"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// A SquareFactoring is Cramer's rule or elimination, for a matrix that need not be symmetric.
type SquareFactoring interface {
	// FactorSquare takes the n×n matrix a, by rows, which it may keep and change. It reports whether no pivot or determinant is 0.
	FactorSquare(a []dd.Num, n int) bool
	Factors
}

// A square is a caller's system, with its rows and columns scaled to about 1 by powers of two.
type square struct {
	n    int
	a, b []float64
	exps []int // xⱼ is 2^exps[j] times the scaled system's
}

// Square is SolveCramer and SolveGauss, apart from the factoring.
func Square(a [][]float64, b []float64, s SquareFactoring) ([]float64, error) {
	if err := CheckSquare(a, b); err != nil {
		return nil, err
	}
	singular := fmt.Errorf("%w: the equations are dependent, up to the rounding of their entries", check.ErrSingular)
	q := newSquare(a, b)
	x := q.solveRoughly()
	if x == nil {
		entries := make([]dd.Num, len(q.a))
		for k, v := range q.a {
			entries[k].Hi = v
		}
		if !s.FactorSquare(entries, q.n) {
			return nil, singular
		}
		inverse, err := invert(nil, s, q.n, parallel.Limits{})
		if err != nil {
			return nil, err
		}
		if q.nearlySingular(inverse) {
			return nil, singular
		}
		x = q.refined(s, inverse)
	}
	for j := range x {
		x[j] = math.Ldexp(x[j], q.exps[j])
		if !dd.Finite(x[j]) {
			return nil, fmt.Errorf("%w: unknown %d overflows; rescale the system", check.ErrNotFinite, j)
		}
	}
	return x, nil
}

// CheckSquare requires a system to be square and finite.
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
			return fmt.Errorf("%w: row %d has %d entries, and a square system of %d rows needs as many", check.ErrShape, i, len(row), len(a))
		}
		if !dd.Finite(gram.Largest(row)) {
			j := slices.IndexFunc(row, func(v float64) bool { return !dd.Finite(v) })
			return check.NotFinite(fmt.Sprintf("column %d of a", j), i, row[j])
		}
	}
	return check.Finite("b", b)
}

func newSquare(a [][]float64, b []float64) *square {
	n := len(a)
	q := &square{n: n, a: make([]float64, n*n), b: make([]float64, n), exps: make([]int, n)}
	rows, columns := make([]int, n), slices.Repeat([]int{dd.NoExponent}, n)
	least, most := -dd.NoExponent, dd.NoExponent
	for i, row := range a {
		rows[i] = dd.Exponent(gram.Largest(row))
		for j, v := range row {
			columns[j] = max(columns[j], dd.Exponent(v)-rows[i])
		}
		if e := dd.Exponent(b[i]) - rows[i]; b[i] != 0 {
			least, most = min(least, e), max(most, e)
		}
	}
	side := max((least+most)/2, most-1000) // leaves b room at both ends
	for i, row := range a {
		for j, v := range row {
			q.a[i*n+j] = dd.Ldexp(v, -rows[i]-columns[j])
		}
		q.b[i], q.exps[i] = dd.Ldexp(b[i], -rows[i]-side), side-columns[i]
	}
	return q
}

// nearlySingular reports whether rounding could account for the determinant.
// Moving each entry by a relative u moves det by up to u·Σ|aᵢⱼ|·|a⁻¹ⱼᵢ| of
// itself, whatever the scales of the rows and columns. An inverse near 1/u²
// is the solver's own rounding, of a pivot that should be 0.
func (q *square) nearlySingular(inverse []dd.Num) bool {
	sum := 0.0
	for k, v := range inverse {
		if !(math.Abs(v.Hi) < 1e27) {
			return true
		}
		sum += math.Abs(v.Hi * q.a[k%q.n*q.n+k/q.n])
	}
	return sum*dd.U >= 0.5
}

// residualError is that of a residual, as a share of its terms: the 2²⁰u³ of kernel.Dot.
const residualError = 0x1p-139

// residuals sets r to b − a·x, which it takes in three parts.
func (q *square) residuals(r, x []dd.Num) {
	strips := make([]kernel.Strip, (q.n+kernel.Rows-1)/kernel.Rows)
	for j, v := range x {
		strips[j/kernel.Rows].Hi[j%kernel.Rows], strips[j/kernel.Rows].Lo[j%kernel.Rows] = -v.Hi, -v.Lo
	}
	parallel.Each(q.n, 256, 0, q, func(q *square, from, to int) {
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
	n := q.n
	x, step, size := make([]dd.Num, n), make([]dd.Num, n), make([]float64, n)
	for range 4 {
		q.residuals(step, x)
		s.Solve(step)
		for j := range x {
			x[j] = x[j].Add(step[j])
		}
	}
	for i := range size {
		for j, v := range q.a[i*n : i*n+n] {
			size[i] += residualError * math.Abs(v*x[j].Hi)
		}
	}
	rounded := make([]float64, n)
	for j := range x {
		noise := math.Abs(step[j].Hi)
		for i, v := range inverse[j*n : j*n+n] {
			noise += math.Abs(v.Hi) * size[i]
		}
		if v := x[j].Hi; math.Abs(v) > noise || !dd.Finite(v) {
			rounded[j] = v
		}
	}
	return rounded
}

// solveRoughly returns the solution of a square system, or nil if it is small, ill-conditioned, or not certain to the last digit.
func (q *square) solveRoughly() []float64 {
	const leastRows, probes, margin = 16, 3, 1e4
	var factors dense.General
	n := q.n
	if n < leastRows || !factors.Factor(q.a, n) {
		return nil
	}
	// For a random v, ‖a⁻¹v‖ is about the Frobenius norm of a⁻¹. It is less by the margin, at each probe, once in 1e12.
	step, inverse := make([]float64, n), 0.0
	random := rand.New(rand.NewPCG(1, 2))
	for range probes {
		for i := range step {
			step[i] = random.NormFloat64()
		}
		factors.Solve(step)
		inverse = max(inverse, margin*math.Sqrt(kernel.Inner(step, step)))
	}
	condition := inverse * math.Sqrt(kernel.Inner(q.a, q.a)) // which bounds the sum in nearlySingular
	if !(condition*dd.U < 0.5) {
		return nil
	}
	x, r, previous := make([]dd.Num, n), make([]dd.Num, n), math.Inf(1)
	for range 12 {
		q.residuals(r, x)
		for i, v := range r {
			step[i] = v.Hi
		}
		factors.Solve(step)
		rounded, least := make([]float64, n), math.Inf(1)
		for j := range x {
			x[j] = x[j].Plus(step[j])
			rounded[j], least = x[j].Hi, min(least, math.Abs(x[j].Hi))
		}
		// While the steps shrink, what is left is less than the last.
		size, noise := gram.Largest(step), condition*residualError*gram.Largest(rounded)
		if shrinks := size < previous/16; shrinks && size+noise <= withinUlp*least {
			return rounded
		} else if !shrinks || size <= noise {
			return q.withZeros(rounded, size+noise)
		}
		previous = size
	}
	return nil
}

// withZeros sets the unknowns that are within their error to 0. It returns x if that solves the system exactly, and otherwise nil.
func (q *square) withZeros(x []float64, bound float64) []float64 {
	exact, r := make([]dd.Num, q.n), make([]dd.Num, q.n)
	for j, v := range x {
		if math.Abs(v) <= bound {
			x[j] = 0
		}
		exact[j].Hi = x[j]
	}
	if q.residuals(r, exact); slices.ContainsFunc(r, func(v dd.Num) bool { return v.Hi != 0 }) {
		return nil
	}
	return x
}
