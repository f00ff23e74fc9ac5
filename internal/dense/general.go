package dense

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// General holds the LU factors of a square matrix, with its columns exchanged.
type General struct {
	n     int
	lu    kernel.Matrix // U, and below the diagonal the multiples of its rows that were added, which are −L
	swaps []int         // the column that came to each pivot
}

// Factor factors the n×n matrix a, by rows, and reports whether no pivot is 0.
// Each pivot is the largest entry that is left in its row.
func (g *General) Factor(a []float64, n int) bool {
	g.n = n
	g.lu = zeroed(g.lu, n)
	g.swaps = make([]int, n)
	for i := range n {
		copy(g.lu.Row(i, n), a[i*n:])
	}
	corner := kernel.ByRows(make([]float64, block*block), block)
	for first := 0; first < n; first += block {
		end := min(first+block, n)
		if !g.factorRows(first, end) {
			return false
		}
		g.invertCorner(corner, first, end)
		parallel.Each(n, span, 0, g, func(g *General, from, to int) {
			for i := from; i < to; i++ {
				if i < first || i >= end {
					g.swap(i, first, end)
				}
			}
			g.eliminate(max(from, end), to, corner, first, end)
		})
	}
	return true
}

// factorRows eliminates among the rows first … end−1, and reports whether no pivot is 0.
// It exchanges columns in those rows only.
func (g *General) factorRows(first, end int) bool {
	for k := first; k < end; k++ {
		pivotRow := g.lu.Row(k, g.n)
		largest := 0.0
		for j, v := range pivotRow[k:] {
			if math.Abs(v) > largest {
				largest = math.Abs(v)
				g.swaps[k] = k + j
			}
		}
		if largest == 0 {
			return false
		}
		for i := first; i < end; i++ {
			g.swap(i, k, k+1)
		}
		for i := k + 1; i < end; i++ {
			row := g.lu.Row(i, g.n)
			row[k] /= -pivotRow[k]
			kernel.AddScaled(row[k+1:], row[k], pivotRow[k+1:])
		}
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

// invertCorner sets corner to minus the inverse of the triangle of U in the rows and columns first … end−1.
func (g *General) invertCorner(corner kernel.Matrix, first, end int) {
	size := end - first
	clear(corner.Data)
	for i := size - 1; i >= 0; i-- {
		row := corner.Row(i, size)
		u := g.lu.Row(first+i, end)[first:]
		row[i] = -1
		for k := i + 1; k < size; k++ {
			kernel.AddScaled(row, -u[k], corner.Row(k, size))
		}
		for j := range row {
			row[j] /= u[i]
		}
	}
}

// eliminate clears the columns first … end−1 in the rows from … to−1, by adding multiples of the pivot rows. A row's
// multiples are its entries in those columns times the corner from invertCorner, and are stored in their place.
func (g *General) eliminate(from, to int, corner kernel.Matrix, first, end int) {
	var buffer [span * block]float64
	copied := kernel.ByRows(buffer[:], block)
	size := end - first
	for ; from < to; from += span {
		rows := min(span, to-from)
		for i := range rows {
			entries := g.lu.Row(from+i, end)[first:]
			copy(buffer[i*block:], entries)
			clear(entries)
		}
		kernel.AddProduct(g.lu.From(from, first), copied, corner, rows, size, size)
		for i := range rows {
			multiples := g.lu.Row(from+i, end)[first:]
			copy(buffer[i*block:], multiples)
		}
		kernel.AddProduct(g.lu.From(from, end), copied, g.lu.From(first, end), rows, g.n-end, size)
	}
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
