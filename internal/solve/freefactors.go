package solve

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
)

// freeFactors stand for the inverse of the part of G that belongs to the free columns.
// Those are known by their places, in the order in which they were added.
type freeFactors interface {
	// add appends each of up to batchColumns columns, unless it depends on those before it.
	// It returns all the columns that it now has, in a list that is only to be read.
	add(columns []int, rule pivotRule) []int
	// remove takes out the column at place k.
	remove(k int)
	// reset takes out every column.
	reset()
	// solve replaces b, which has an entry for each place, with the inverse times b.
	solve(b []dd.Num)
}

// A pivotRule gives the ridge that is added to the sum of squares of column j. If the other columns then leave no more
// of that sum than leastPivot, the column depends on them.
type pivotRule func(j int) (ridge, leastPivot float64)

// batchColumns is the most columns that are added to the factors in one sweep over them. It is what the cache holds.
const batchColumns = 8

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

	work      [batchColumns][]T // scratch
	undivided []T               // scratch
}

func (f *ldl[T]) add(columns []int, rule pivotRule) []int {
	ops, batch := f.g.ops, f.work[:len(columns)]
	for c, j := range columns {
		row := f.g.row(j)
		batch[c] = batch[c][:0]
		for _, i := range f.columns {
			batch[c] = append(batch[c], row[i])
		}
	}
	f.substituteForward(batch)
	for c, j := range columns {
		if !f.extend(j, batch[c], rule) {
			continue
		}
		for later := c + 1; later < len(columns); later++ { // their substitution takes one more step
			entry := ops.widen(f.g.row(columns[later])[j]).Sub(ops.dot(batch[c], batch[later]))
			batch[later] = append(batch[later], ops.round(entry))
		}
	}
	return f.columns
}

// extend appends column j, and reports whether it could. w is L⁻¹ times its sums with the columns so far,
// and becomes its row of L.
func (f *ldl[T]) extend(j int, w []T, rule pivotRule) bool {
	ops := f.g.ops
	ridge, leastPivot := rule(j)
	f.undivided = append(f.undivided[:0], w...)
	ops.divide(w, f.undivided, f.d)
	d := ops.widen(f.g.row(j)[j]).Plus(ridge).Sub(ops.dot(w, f.undivided))
	if !(d.Hi > leastPivot) {
		return false
	}
	for k, l := range w {
		f.l[k] = append(f.l[k], l)
	}
	place := len(f.columns)
	f.columns = append(f.columns, j)
	f.d = append(f.d, d)
	f.l = slices.Grow(f.l, 1)[:place+1]
	f.l[place] = slices.Grow(f.l[place][:0], len(f.g.rows)-place) // which keeps any memory from before a reset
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
	w := f.work[0][:0]
	for _, v := range b {
		w = append(w, ops.round(v))
	}
	f.work[0] = w
	f.substituteForward(f.work[:1])
	for k := len(b) - 1; k >= 0; k-- {
		b[k] = ops.widen(w[k]).Div(f.d[k]).Sub(ops.dot(f.l[k], w[k+1:]))
		w[k] = ops.round(b[k])
	}
}

// substituteForward multiplies each of some vectors by L⁻¹.
func (f *ldl[T]) substituteForward(vectors [][]T) {
	ops := f.g.ops
	for k, l := range f.l {
		for _, w := range vectors {
			ops.addMul(w[k+1:], ops.widen(w[k]).Neg(), l)
		}
	}
}
