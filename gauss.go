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

	// For the rank of normal equations.
	lower, storage, resolution []float64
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
	n, largest, row, column := g.n, 0.0, k, k
	for i := k; i < n; i++ {
		for j, v := range g.a[i*n+k : i*n+n] {
			if math.Abs(v.Hi) > largest {
				largest, row, column = math.Abs(v.Hi), i, k+j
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
	first := max(0, slices.IndexFunc(b[:n*m], func(v dd.Num) bool { return v.Hi != 0 })) / max(1, m) // rows of zeros stay so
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
		if pivot.Hi == 0 {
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

// LogDet implements [solve.Factors]. The determinant is the product of the pivots.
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
//
// The column is dependent if the remainder is no longer than either
//   - the rounding in the caller's values, provided that the other columns, and
//     not the constant alone, have shortened it to an eighth; or
//   - what the sums can resolve.
func (g *gauss) factorNormal(s *solve.System) error {
	n := s.N
	*g = gauss{n: n, a: s.G, lower: gram.Zeroed(g.lower, gram.Triangle(n)), storage: g.storage[:0], resolution: g.resolution[:0]}
	variance := s.Sensitivity // until the end
	for k := range n {
		if err := s.Limits.Watch.Err(); err != nil {
			return err
		}
		g.storage, g.resolution = append(g.storage, s.StorageError(k)), append(g.resolution, s.Resolution(k))
		v := g.remainder(k)
		stored, unresolved := 0.0, 0.0
		for i, c := range v {
			stored += math.Abs(c) * g.storage[i]
			unresolved += c * c * g.resolution[i]
		}
		pivot, limit := g.a[k*n+k].Hi, max(unresolved, min(stored*stored, s.Centred(k)/64))
		dependent := !(pivot > limit) && !s.IsConstant(k)
		if s.Rule.Settled {
			dependent = s.WasDropped(k)
		}
		if dependent {
			s.Dependent = append(s.Dependent, solve.Dependence{Unknown: k, Combination: v, Limit: max(math.Sqrt(limit), stored)})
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

// remainder returns row k of L⁻¹. It serves only bounds, so float64 is enough.
func (g *gauss) remainder(k int) []float64 {
	row := func(i int) []float64 { return g.lower[gram.Triangle(i):][:i+1] }
	v, m := row(k), g.a[k*g.n:][:k]
	v[k] = 1
	for i := 0; i < k; i += 4 {
		done := 0
		if i+4 <= k { // four rows at a time, as far as the shortest goes
			done = i + 1
			a, b, c, d, to := row(i)[:done], row(i + 1)[:done], row(i + 2)[:done], row(i + 3)[:done], v[:done]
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
