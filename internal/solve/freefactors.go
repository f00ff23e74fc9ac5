package solve

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// This file is the linear algebra of the active set. It is written once, for vectors in float64 or in double-double.
// Single numbers are always double-doubles, as they are few.

// A number is an entry of a vector.
type number interface{ float64 | dd.Num }

// An arithmetic is the operations on vectors of one precision.
type arithmetic[T number] struct {
	round  func(dd.Num) T
	widen  func(T) dd.Num
	addMul func(y []T, m dd.Num, x []T)
	dot    func(a, b []T) dd.Num
}

var plainArithmetic = arithmetic[float64]{
	round:  func(v dd.Num) float64 { return v.Hi },
	widen:  dd.Of,
	addMul: func(y []float64, m dd.Num, x []float64) { kernel.AddScaled(y, m.Hi, x) },
	dot:    func(a, b []float64) dd.Num { return dd.Of(kernel.Inner(a, b)) },
}

var preciseArithmetic = arithmetic[dd.Num]{
	round:  func(v dd.Num) dd.Num { return v },
	widen:  func(v dd.Num) dd.Num { return v },
	addMul: kernel.AddMul,
	dot:    dd.Dot,
}

// A Gram is a symmetric matrix of sums of products, with y's column last. It fetches a row when that is first needed,
// so a search that frees few columns costs little, however many there are. It is for one goroutine at a time.
type Gram struct {
	plain   matrix[float64]
	precise matrix[dd.Num]
	product []dd.Num // scratch
}

// NewGram returns the n×n matrix whose row j is written by fill.
func NewGram(n int, fill func(j int, row []dd.Num)) *Gram {
	fetched := make([]dd.Num, n)
	fetch := func(j int) []dd.Num {
		fill(j, fetched)
		return fetched
	}
	return &Gram{
		plain:   matrix[float64]{ops: &plainArithmetic, fetch: fetch, rows: make([][]float64, n)},
		precise: matrix[dd.Num]{ops: &preciseArithmetic, fetch: fetch, rows: make([][]dd.Num, n)},
		product: make([]dd.Num, n),
	}
}

// gramOf returns the matrix of some sums, which must not change while it is in use.
func gramOf(sums *gram.Sums) *Gram { return NewGram(sums.Y()+1, sums.CopyRow) }

// times sets product to G·v, in double-double if precisely is set, and otherwise in float64.
func (g *Gram) times(product, v []dd.Num, precisely bool) {
	if precisely {
		g.precise.times(product, v)
	} else {
		g.plain.times(product, v)
	}
}

// Square returns vᵀ·G·v, in double-double if precisely is set, and otherwise in float64.
func (g *Gram) Square(v []dd.Num, precisely bool) float64 {
	g.times(g.product, v, precisely)
	return dd.Dot(v, g.product).Hi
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

// freeFactors stand for the inverse of the part of G that belongs to the free columns.
// Those are known by their places, in the order in which they were added.
type freeFactors interface {
	// add appends column j, with a ridge added to its sum of squares. It returns false instead if what the other
	// columns leave of that sum is not above leastPivot.
	add(j int, ridge, leastPivot float64) bool
	// remove takes out the column at place k.
	remove(k int)
	// reset takes out every column.
	reset()
	// solve replaces b, which has an entry for each place, with the inverse times b.
	solve(b []dd.Num)
}

// newFreeFactors returns factors that have no column yet, in double-double if precisely is set.
func newFreeFactors(g *Gram, precisely bool) freeFactors {
	if precisely {
		return &ldl[dd.Num]{g: &g.precise}
	}
	return &ldl[float64]{g: &g.plain}
}

// An ldl is freeFactors in the form L·D·Lᵀ. Each operation takes a time that goes with the square of their number.
type ldl[T number] struct {
	g       *matrix[T]
	columns []int
	d       []dd.Num
	l       [][]T // the columns of L, below the diagonal
	work    []T
}

func (f *ldl[T]) add(j int, ridge, leastPivot float64) bool {
	ops, row := f.g.ops, f.g.row(j)
	f.work = f.work[:0]
	for _, i := range f.columns {
		f.work = append(f.work, row[i])
	}
	f.substituteForward()
	d := ops.widen(row[j]).Plus(ridge)
	for k, entry := range f.work {
		w := ops.widen(entry)
		l := w.Div(f.d[k])
		d = d.AddMul(l.Neg(), w)
		f.work[k] = ops.round(l)
	}
	if !(d.Hi > leastPivot) {
		return false
	}
	for k, l := range f.work {
		f.l[k] = append(f.l[k], l)
	}
	place := len(f.columns)
	f.columns = append(f.columns, j)
	f.d = append(f.d, d)
	f.l = slices.Grow(f.l, 1)[:place+1]
	f.l[place] = f.l[place][:0] // which keeps any memory from before a reset
	return true
}

// remove adds d·l·lᵀ of the column that goes to what the later ones factor, which is an update of rank one.
func (f *ldl[T]) remove(k int) {
	ops := f.g.ops
	w, weight := f.l[k], f.d[k]
	for i := range k {
		f.l[i] = slices.Delete(f.l[i], k-i-1, k-i)
	}
	f.columns = slices.Delete(f.columns, k, k+1)
	f.d = slices.Delete(f.d, k, k+1)
	f.l = slices.Delete(f.l, k, k+1)
	for i := k; i < len(f.d); i++ {
		entry := ops.widen(w[0])
		w = w[1:]
		d := f.d[i].AddMul(weight.Mul(entry), entry)
		ops.addMul(w, entry.Neg(), f.l[i])
		ops.addMul(f.l[i], weight.Mul(entry).Div(d), w)
		weight = weight.Mul(f.d[i].Div(d))
		f.d[i] = d
	}
}

func (f *ldl[T]) reset() {
	f.columns = f.columns[:0]
	f.d = f.d[:0]
	f.l = f.l[:0]
}

func (f *ldl[T]) solve(b []dd.Num) {
	ops := f.g.ops
	f.work = f.work[:0]
	for _, v := range b {
		f.work = append(f.work, ops.round(v))
	}
	f.substituteForward()
	for k := len(b) - 1; k >= 0; k-- {
		b[k] = ops.widen(f.work[k]).Div(f.d[k]).Sub(ops.dot(f.l[k], f.work[k+1:]))
		f.work[k] = ops.round(b[k])
	}
}

// substituteForward multiplies f.work by L⁻¹.
func (f *ldl[T]) substituteForward() {
	ops := f.g.ops
	for k, l := range f.l {
		ops.addMul(f.work[k+1:], ops.widen(f.work[k]).Neg(), l)
	}
}
