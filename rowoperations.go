package lsq

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// This file is Gaussian elimination in double-double, one row operation at a time. It solves normal equations
// (factoring.go), and the square systems that float64 leaves undecided (gauss.go).

// gauss holds a matrix as the row operations leave it: the upper triangle U, and below the diagonal the multiples that
// were added to make zeros there.
type gauss struct {
	n     int
	a     []dd.Num
	swaps [][2]int // the row and the column that came to each pivot; none for normal equations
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
