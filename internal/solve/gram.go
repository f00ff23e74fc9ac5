package solve

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// The linear algebra of the active set is written once, for vectors in float64 or in double-double.
// Single numbers are always double-doubles, as they are few.

// A number is an entry of a vector.
type number interface{ float64 | dd.Num }

// An arithmetic is the operations on vectors of one precision.
type arithmetic[T number] struct {
	round  func(dd.Num) T
	widen  func(T) dd.Num
	addMul func(y []T, m dd.Num, x []T)
	dot    func(a, b []T) dd.Num
	divide func(quotient, a []T, b []dd.Num)
}

var plainArithmetic = arithmetic[float64]{
	round:  func(v dd.Num) float64 { return v.Hi },
	widen:  dd.Of,
	addMul: func(y []float64, m dd.Num, x []float64) { kernel.AddScaled(y, m.Hi, x) },
	dot:    func(a, b []float64) dd.Num { return dd.Of(kernel.Inner(a, b)) },
	divide: func(quotient, a []float64, b []dd.Num) {
		for i, v := range a {
			quotient[i] = v / b[i].Hi
		}
	},
}

var preciseArithmetic = arithmetic[dd.Num]{
	round:  func(v dd.Num) dd.Num { return v },
	widen:  func(v dd.Num) dd.Num { return v },
	addMul: kernel.AddMul,
	dot:    dd.Dot,
	divide: func(quotient, a, b []dd.Num) {
		for i, v := range a {
			quotient[i] = v.Div(b[i])
		}
	},
}

// A Gram is a symmetric matrix of sums of products, with y's column last. It fetches a row when that is first needed,
// so a search that frees few columns costs little, however many there are. It is for one goroutine at a time.
type Gram struct {
	fill    func(j int, row []dd.Num)
	plain   matrix[float64]
	precise matrix[dd.Num]
	product []dd.Num // scratch
}

// NewGram returns the n×n matrix whose row j is written by fill, as far as the slice that it is given goes.
func NewGram(n int, fill func(j int, row []dd.Num)) *Gram {
	fetched := make([]dd.Num, n)
	fetch := func(j int) []dd.Num {
		fill(j, fetched)
		return fetched
	}
	return &Gram{
		fill:    fill,
		plain:   matrix[float64]{ops: &plainArithmetic, fetch: fetch, rows: make([][]float64, n)},
		precise: matrix[dd.Num]{ops: &preciseArithmetic, fetch: fetch, rows: make([][]dd.Num, n)},
		product: make([]dd.Num, n),
	}
}

// gramOf returns the matrix of some sums, which must not change while it is in use.
func gramOf(sums *gram.Sums) *Gram { return NewGram(sums.Y()+1, sums.CopyRow) }

// Square returns vᵀ·G·v, which it computes in double-double.
func (g *Gram) Square(v []dd.Num) float64 {
	g.precise.times(g.product, v)
	return dd.Dot(v, g.product).Hi
}

// PlainSquares returns vᵀ·G·v for each of many vectors, in float64.
// It reads the lower triangle once, and keeps none of it.
func (g *Gram) PlainSquares(vectors [][]dd.Num) []float64 {
	const tile, panelRows = 8, 16 // multiples of the tiles of kernel.AddProduct

	// V has a row for each column of G that some vector uses, and the vectors are its columns.
	var used []int
	for j := range g.product {
		if slices.ContainsFunc(vectors, func(v []dd.Num) bool { return v[j].Hi != 0 }) {
			used = append(used, j)
		}
	}
	width := (len(vectors) + tile - 1) / tile * tile
	v := kernel.ByRows(make([]float64, len(used)*width), width)
	for k, vector := range vectors {
		for i, j := range used {
			v.Data[i*width+k] = vector[j].Hi
		}
	}

	squares := make([]float64, width)
	panel := kernel.ByRows(make([]float64, panelRows*len(used)), len(used))
	product := kernel.ByRows(make([]float64, panelRows*width), width)
	for first := 0; first < len(used); first += panelRows {
		rows := min(panelRows, len(used)-first)
		for r, j := range used[first:][:rows] {
			g.fill(j, g.product[:j+1])
			row := panel.Row(r, first+r+1)
			for i := range row {
				row[i] = 2 * g.product[used[i]].Hi // for the upper triangle too
			}
			row[first+r] /= 2
		}
		clear(product.Data)
		kernel.AddProduct(product, panel, v, rows, width, first+rows)
		for r := range rows {
			for k, entry := range v.Row(first+r, width) {
				squares[k] += float64(entry * product.Data[r*width+k])
			}
		}
	}
	return squares[:len(vectors)]
}

// A matrix holds the rows of a [Gram] that have been needed in one precision.
type matrix[T number] struct {
	ops   *arithmetic[T]
	fetch func(j int) []dd.Num
	rows  [][]T
	sum   []T // scratch
}

// row returns row j, which is only to be read.
func (m *matrix[T]) row(j int) []T {
	if m.rows[j] == nil {
		row := make([]T, len(m.rows))
		for i, v := range m.fetch(j) {
			row[i] = m.ops.round(v)
		}
		m.rows[j] = row
	}
	return m.rows[j]
}

// timesSome sets the wanted entries of product to those of the matrix times v.
func (m *matrix[T]) timesSome(product, v []dd.Num, wanted func(j int) bool) {
	m.sum = m.sum[:0]
	for _, c := range v {
		m.sum = append(m.sum, m.ops.round(c))
	}
	for j := range product {
		if wanted(j) {
			product[j] = m.ops.dot(m.row(j), m.sum)
		}
	}
}

// times sets product to the matrix times v.
func (m *matrix[T]) times(product, v []dd.Num) {
	m.sum = gram.Zeroed(m.sum, len(v))
	for j, c := range v {
		if c.Hi != 0 {
			m.ops.addMul(m.sum, c, m.row(j))
		}
	}
	for j, sum := range m.sum {
		product[j] = m.ops.widen(sum)
	}
}
