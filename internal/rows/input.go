package rows

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// An input is where a term's values come from.
type input struct {
	x      []float64
	f      func(float64) float64
	labels []string
	codes  []uint16 // of the labels, once a sample is resolved
	times  []time.Time
	table  *table
	field  int // of the table's rows
}

// A table supplies several terms at once.
type table struct {
	width  int
	rows   [][]float64
	viewer rowViewer
	matrix Matrix
}

// Matrix is the root package's.
type Matrix interface {
	Dims() (r, c int)
	At(i, j int) float64
}

type rowViewer interface{ RawRowView(i int) []float64 }

// callsBack reports whether reading the input runs the caller's code.
func (in *input) callsBack() bool {
	return in.f != nil || in.table != nil && in.table.matrix != nil && in.table.viewer == nil
}

// at returns one value of a number term.
func (in *input) at(i int) float64 {
	switch t := in.table; {
	case in.f != nil:
		return apply(in.f, in.x[i])
	case t == nil:
		return in.x[i]
	case t.matrix != nil:
		return t.matrix.At(i, in.field)
	case len(t.rows[i]) == t.width:
		return t.rows[i][in.field]
	}
	return math.NaN()
}

// apply is f(x), except that f cannot hide an x that is not finite.
func apply(f func(float64) float64, x float64) float64 {
	if !dd.Finite(x) {
		return x
	}
	return f(x)
}

// read copies the rows from … to−1 of the fields that begin at first.
func (t *table) read(columns [][]float64, first, from, to int) error {
	if t.matrix != nil && t.viewer == nil {
		for i := from; i < to; i++ {
			for k, c := range columns {
				c[i-from] = t.matrix.At(i, first+k)
			}
		}
		return nil
	}
	var views [gram.BlockRows][]float64
	rows := views[:to-from]
	if t.viewer == nil {
		rows = t.rows[from:to]
	}
	for i := range rows {
		if t.viewer != nil {
			rows[i] = t.viewer.RawRowView(from + i)
		}
		if len(rows[i]) != t.width {
			return fmt.Errorf("%w: row %d has %d values, and the table has %d columns", check.ErrShape, from+i, len(rows[i]), t.width)
		}
	}
	kernel.Transpose(columns, first, rows)
	return nil
}

// sameX reports whether two inputs hold the same values. NaN equals NaN here.
func sameX(a, b *input) bool {
	if a.table != nil || b.table != nil || a.f != nil || b.f != nil {
		return false
	}
	return sameMemory(a, b) || slices.EqualFunc(a.x, b.x, func(u, v float64) bool { return u == v || u != u && v != v })
}

func sameMemory(a, b *input) bool { return len(a.x) > 0 && len(b.x) > 0 && &a.x[0] == &b.x[0] }

// Nanoseconds returns t's Unix time, exactly.
func Nanoseconds(t time.Time) dd.Num {
	return dd.Int(t.Unix()).Times(1e9).Plus(float64(t.Nanosecond()))
}
