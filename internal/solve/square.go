package solve

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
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
	a, b []dd.Num
	exps []int // xⱼ is 2^exps[j] times the scaled system's
}

// Square is SolveCramer and SolveGauss, apart from the factoring.
func Square(a [][]float64, b []float64, s SquareFactoring) ([]float64, error) {
	if err := checkSquare(a, b); err != nil {
		return nil, err
	}
	singular := fmt.Errorf("%w: the equations are dependent, up to the rounding of their entries", check.ErrSingular)
	q := newSquare(a, b)
	if !s.FactorSquare(slices.Clone(q.a), q.n) {
		return nil, singular
	}
	inverse := invert(nil, s, q.n)
	if q.nearlySingular(inverse) {
		return nil, singular
	}
	x := q.refined(s, inverse)
	for j := range x {
		x[j] = math.Ldexp(x[j], q.exps[j])
		if !dd.Finite(x[j]) {
			return nil, fmt.Errorf("%w: unknown %d overflows; rescale the system", check.ErrNotFinite, j)
		}
	}
	return x, nil
}

func checkSquare(a [][]float64, b []float64) error {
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
		if j := slices.IndexFunc(row, func(v float64) bool { return !dd.Finite(v) }); j >= 0 {
			return check.NotFinite(fmt.Sprintf("column %d of a", j), i, row[j])
		}
	}
	return check.Finite("b", b)
}

func newSquare(a [][]float64, b []float64) *square {
	n := len(a)
	q := &square{n: n, a: make([]dd.Num, n*n), b: make([]dd.Num, n), exps: make([]int, n)}
	rows, columns := make([]int, n), slices.Repeat([]int{dd.NoExponent}, n)
	least, most := -dd.NoExponent, dd.NoExponent
	for i, row := range a {
		rows[i] = dd.Exponent(max(slices.Max(row), -slices.Min(row)))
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
			q.a[i*n+j] = dd.Of(math.Ldexp(v, -rows[i]-columns[j]))
		}
		q.b[i], q.exps[i] = dd.Of(math.Ldexp(b[i], -rows[i]-side)), side-columns[i]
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
		sum += math.Abs(v.Hi * q.a[k%q.n*q.n+k/q.n].Hi)
	}
	return sum*dd.U >= 0.5
}

// refined solves, and corrects the answer by its residuals, taken in three
// parts, so that small unknowns are as accurate as large ones. An unknown that
// is within the rounding of those residuals, or is still shrinking, is 0.
func (q *square) refined(s Factors, inverse []dd.Num) []float64 {
	n := q.n
	x, step, size := make([]dd.Num, n), make([]dd.Num, n), make([]float64, n)
	for range 4 {
		for i := range n {
			r := dd.Triple{Hi: q.b[i].Hi}
			size[i] = 0
			for j, v := range q.a[i*n : i*n+n] {
				hi, lo := dd.Product(-v.Hi, x[j].Hi), dd.Product(-v.Hi, x[j].Lo)
				r = r.Plus(hi.Hi).Plus(hi.Lo).Plus(lo.Hi).Plus(lo.Lo)
				size[i] += 0x1p-140 * math.Abs(hi.Hi) // 2¹⁹u³: four Plus of a few u³ each, for up to 4,096 terms
			}
			step[i] = r.Num()
		}
		s.Solve(step, 1)
		for j := range x {
			x[j] = x[j].Add(step[j])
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
