package lsq

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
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
	return solve.Square(a, b, new(gauss))
}

// gauss holds a matrix as the row operations leave it: the upper triangle U,
// and below the diagonal the multiples that were added to make zeros there.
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
