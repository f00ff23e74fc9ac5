package dense

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// General holds a square matrix as the row operations leave it: U, and below the diagonal the multiples that were added.
type General struct {
	n     int
	lu    kernel.Matrix
	swaps []int // the column that came to each pivot
}

// Factor takes the n×n matrix a, by rows, and reports whether no pivot is 0. Each is the largest that is left in its row.
func (g *General) Factor(a []float64, n int) bool {
	g.n, g.lu, g.swaps = n, zeroed(g.lu, n), make([]int, n)
	lu := g.lu
	for i := range n {
		copy(lu.Row(i, n), a[i*n:])
	}
	var inverse [block * block]float64
	for first := 0; first < n; first += block {
		last := min(first+block, n)
		if !g.factorRows(first, last) {
			return false
		}
		// The multiples for a later row are its entries in these columns, times minus the inverse of this corner of U.
		size := last - first
		undo := kernel.ByRows(inverse[:], block)
		clear(inverse[:])
		for i := size - 1; i >= 0; i-- {
			row, corner := undo.Row(i, size), lu.Row(first+i, last)[first:]
			row[i] = -1
			for k := i + 1; k < size; k++ {
				kernel.AddScaled(row, -corner[k], undo.Row(k, size))
			}
			for j := range row {
				row[j] /= corner[i]
			}
		}
		parallel.Each(n, span, 0, first, func(first, from, to int) {
			var entries [span * block]float64
			for i := from; i < to; i++ {
				if i < first || i >= last {
					g.swap(i, first, last)
				}
			}
			for from = max(from, last); from < to; from += span {
				rows := min(span, to-from)
				for i := range rows {
					row := lu.Row(from+i, last)[first:]
					copy(entries[i*block:], row)
					clear(row)
				}
				kernel.AddProduct(lu.From(from, first), kernel.ByRows(entries[:], block), undo, rows, size, size)
				for i := range rows {
					copy(entries[i*block:], lu.Row(from+i, last)[first:])
				}
				kernel.AddProduct(lu.From(from, last), kernel.ByRows(entries[:], block), lu.From(first, last), rows, n-last, size)
			}
		})
	}
	return true
}

// swap applies to row i the exchanges of the pivots from … to−1.
func (g *General) swap(i, from, to int) {
	row := g.lu.Row(i, g.n)
	for k := from; k < to; k++ {
		row[k], row[g.swaps[k]] = row[g.swaps[k]], row[k]
	}
}

func (g *General) factorRows(first, last int) bool {
	for k := first; k < last; k++ {
		pivotRow, largest := g.lu.Row(k, g.n), 0.0
		for j, v := range pivotRow[k:] {
			if math.Abs(v) > largest {
				largest, g.swaps[k] = math.Abs(v), k+j
			}
		}
		if largest == 0 {
			return false
		}
		for i := first; i < last; i++ {
			g.swap(i, k, k+1)
			if row := g.lu.Row(i, g.n); i > k {
				row[k] /= -pivotRow[k]
				kernel.AddScaled(row[k+1:], row[k], pivotRow[k+1:])
			}
		}
	}
	return true
}

// Solve replaces b with a⁻¹b.
func (g *General) Solve(b []float64) {
	for i := range b {
		b[i] += kernel.Inner(g.lu.Row(i, i), b)
	}
	for i := g.n - 1; i >= 0; i-- {
		row := g.lu.Row(i, g.n)
		b[i] = (b[i] - kernel.Inner(row[i+1:], b[i+1:])) / row[i]
	}
	for k, j := range slices.Backward(g.swaps) {
		b[k], b[j] = b[j], b[k]
	}
}
