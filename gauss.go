package lsq

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// SolveGauss solves the square system a·x = b, of any size, by Gaussian
// elimination with complete pivoting.
//
// It works in extended precision and rounds once. It returns [ErrSingular] if
// a is singular, or so nearly that rounding its entries could be all that hides it.
func SolveGauss(a [][]float64, b []float64) ([]float64, error) {
	return solveSquare(a, b, new(gauss))
}

// gauss holds a matrix as the row operations leave it: the upper triangle U,
// and below the diagonal the multiples that were added to make zeros there.
type gauss struct {
	n     int
	a     []dd.Num
	swaps [][2]int // the row and the column that came to each pivot; none for normal equations
}

// factor eliminates in the general n×n matrix a, and reports whether every pivot is not 0.
func (g *gauss) factor(a []dd.Num, n int) bool {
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
		if row[k] = entry.Neg().Div(pivotRow[k]); entry.Hi != 0 {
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

// solve replaces the n×m matrix b, by rows, with a⁻¹b: it repeats the row
// operations on b, and substitutes back.
func (g *gauss) solve(b []dd.Num, m int) {
	n := g.n
	for k, swap := range g.swaps {
		swapRows(b, m, k, swap[0])
	}
	for i := range n {
		combine(b[i*m:i*m+m], g.a[i*n:i*n+i], b, 1)
	}
	for i := n - 1; i >= 0; i-- {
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
}

// combine adds sign·multiples[k] times row k of b to row.
func combine(row, multiples, b []dd.Num, sign float64) {
	for k, v := range multiples {
		switch v = v.Scaled(sign); {
		case len(row) == 1:
			row[0] = row[0].AddMul(v, b[k])
		case v.Hi != 0:
			kernel.AddMul(row, v, b[k*len(row):])
		}
	}
}
