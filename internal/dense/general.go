package dense

import (
	"math"

	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// General holds the LU factors of a square matrix, with its rows exchanged. It stores a matrix by columns, so each Row
// of a kernel.Matrix here is a column.
type General struct {
	n           int
	lu          kernel.Matrix // U, and below the diagonal the multiples of its rows that were added, which are −L
	swaps       []int         // the row that came to each pivot
	reciprocals []float64     // of the pivots
	corner      []float64     // scratch for one block
}

// square returns an n×n matrix of zeros, in old's memory if it fits. The vector loops may run on into its padding,
// which is up to 3 more columns and at least 3 more entries in each.
func square(old kernel.Matrix, n int) kernel.Matrix {
	stride := wholeVectors(n + 3)
	if n > block {
		stride = oddLines(n + 3)
	}
	return kernel.ByRows(gram.Zeroed(old.Data, wholeVectors(n)*stride), stride)
}

// wholeVectors rounds n up to a multiple of 4.
func wholeVectors(n int) int { return (n + 3) &^ 3 }

const (
	// leastPivot is the smallest usable pivot, for entries of about 1. Any less leaves too few digits to refine.
	leastPivot = 0x1p-36
	// mostUnblocked is the most columns that are quicker to eliminate one by one, as they fit in the first-level cache.
	mostUnblocked = 72
)

// Factor factors the n×n matrix a of a [System]. Each pivot is the largest entry that is left in its column.
// It stops at the first column that has no usable pivot, and returns the number of columns before that, or n.
func (g *General) Factor(a kernel.Matrix, n int) (rank int) {
	g.n = n
	g.lu = kernel.ByRows(append(g.lu.Data[:0], a.Data...), a.Stride)
	g.swaps = g.swaps[:0]
	g.reciprocals = g.reciprocals[:0]
	for first := 0; first < n; {
		end := n
		if n-first > mostUnblocked {
			end = first + block
		}
		if rank := g.factorColumns(first, end); rank < end || end == n {
			g.swap(0, first, first, rank)
			return rank
		}
		g.spread(first)
		first = end
	}
	return n
}

// spread applies the exchanges and the row operations of the block that begins at first to the other columns.
func (g *General) spread(first int) {
	end := first + block
	share := span
	if g.n-end < 2*span { // too little work to repay a goroutine
		share = g.n
	}
	g.invertCorner(first)
	parallel.Each(g.n, share, 0, g, func(g *General, from, to int) {
		g.swap(from, min(to, first), first, end)
		g.swap(max(from, end), to, first, end)
		g.eliminate(max(from, end), to, first)
	})
}

// factorColumns eliminates among the columns first … end−1, and exchanges rows in those columns only.
// It returns the first column that has no usable pivot, or end.
func (g *General) factorColumns(first, end int) int {
	data, stride := g.lu.Data, g.lu.Stride
	for k := first; k < end; k++ {
		column := data[k*stride+k : k*stride+g.n] // from the diagonal down
		at := largestAt(column)
		if !(math.Abs(column[at]) >= leastPivot) {
			return k
		}
		reciprocal := 1 / column[at]
		g.swaps = append(g.swaps, k+at)
		g.reciprocals = append(g.reciprocals, reciprocal)
		if at != 0 {
			for i := first*stride + k; i < end*stride; i += stride {
				data[i], data[i+at] = data[i+at], data[i]
			}
		}
		multiples := column[1:]
		for i := range multiples {
			multiples[i] *= -reciprocal
		}
		if k+1 < end {
			pivotRow := data[(k+1)*stride+k:]
			kernel.AddOuter(pivotRow[1:], stride, pivotRow, stride, end-k-1, 1, multiples[:wholeVectors(len(multiples))])
		}
	}
	return end
}

// largestAt returns the place of the first entry of greatest magnitude.
// It compares the bits without the sign, as integers need no branch.
func largestAt(values []float64) (at int) {
	var largest uint64
	for i, v := range values {
		if size := math.Float64bits(v) << 1; size > largest {
			largest, at = size, i
		}
	}
	return at
}

// swap applies to the columns from … to−1 the exchanges of the pivots first … end−1.
func (g *General) swap(from, to, first, end int) {
	for j := from; j < to; j++ {
		column := g.lu.Row(j, g.n)
		for k, i := range g.swaps[first:end] {
			column[first+k], column[i] = column[i], column[first+k]
		}
	}
}

// invertCorner sets the corner to the inverse of the triangle of L in the block that begins at first.
func (g *General) invertCorner(first int) {
	g.corner = gram.Zeroed(g.corner, block*block)
	for k := block - 1; k >= 0; k-- {
		column := g.corner[k*block:][:block]
		column[k] = 1
		from := k &^ 3
		kernel.AddOuter(g.corner[from:], block, g.lu.From(first, first+k).Data, g.lu.Stride, k, 1, column[from:])
	}
}

// eliminate applies the row operations of the block that begins at first to the columns from … to−1. Their entries in
// the block's rows become those of U, through the corner, and then multiples of those rows are added to the later ones.
func (g *General) eliminate(from, to, first int) {
	const most = 64 // columns at a time
	var buffer [most * block]float64
	copied := kernel.ByRows(buffer[:], block)
	end := first + block
	below := (g.n - end + 7) &^ 7 // whole tiles are quicker, and take in only padding
	for ; from < to; from += most {
		columns := wholeVectors(min(most, to-from))
		for j := range columns {
			entries := g.lu.Row(from+j, end)[first:]
			copy(buffer[j*block:], entries)
			clear(entries)
		}
		u := g.lu.From(from, first)
		kernel.AddProduct(u, copied, kernel.ByRows(g.corner, block), columns, block, block)
		for j := range columns {
			copy(buffer[j*block:], u.Row(j, block))
		}
		kernel.AddProduct(g.lu.From(from, end), copied, g.lu.From(first, end), columns, below, block)
	}
}

// Norm returns the Frobenius norm of the factors together, which shows how far elimination has made the entries grow.
func (g *General) Norm() float64 { return math.Sqrt(kernel.Inner(g.lu.Data, g.lu.Data)) }

// Solve replaces the four right sides in b with a⁻¹b. Entry i of each is in b[4i : 4i+4]. If Factor stopped early,
// Solve takes only the columns before that one, with the rows of their pivots, and the rest of b is left meaningless.
func (g *General) Solve(b []float64) {
	data, stride, n := g.lu.Data, g.lu.Stride, len(g.swaps)
	for k, i := range g.swaps {
		p, q := (*[Sides]float64)(b[Sides*k:]), (*[Sides]float64)(b[Sides*i:])
		*p, *q = *q, *p
	}
	for k := range n - 1 {
		kernel.AddOuter(b[Sides*(k+1):], Sides, data[k*stride+k+1:], 1, n-k-1, 1, b[Sides*k:][:Sides])
	}
	for k := n - 1; k > 0; k-- {
		kernel.AddOuter(b, Sides, data[k*stride:], 1, k, -g.reciprocals[k], b[Sides*k:][:Sides])
	}
	for k, reciprocal := range g.reciprocals {
		x := (*[Sides]float64)(b[Sides*k:])
		x[0], x[1], x[2], x[3] = x[0]*reciprocal, x[1]*reciprocal, x[2]*reciprocal, x[3]*reciprocal
	}
}

// Sides is the number of right sides that [General.Solve] takes. They fill a vector, and so cost no more than one.
const Sides = 4
