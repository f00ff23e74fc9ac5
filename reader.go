package lsq

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/option"
)

// A reader takes a sample a block at a time, for one goroutine. Here it
// gathers the caller's values and chooses the rows; expand.go makes the columns.
type reader struct {
	*sample
	job pass

	from, span int         // the block's place among the caller's rows
	kept       []int       // the rows that take part, unless all do
	values     [][]float64 // for each number term
	ys, ws     []float64
	block      gram.Block
	operands   []wide // the columns that products have used

	arena   gram.Arena
	panel   gram.Panel
	sums    gram.Sums
	partial gram.Gradient
}

// row returns the caller's number for row i of the block.
func (r *reader) row(i int) int {
	if r.block.Rows == r.span {
		return r.from + i
	}
	return r.from + r.kept[i]
}

func (r *reader) buffer(n int) []float64 { return r.arena.Strip().Hi[:n] }

// gather reads the rows from … to−1, less those that take no part.
func (r *reader) gather(from, to int) error {
	r.arena.Reset()
	r.from, r.span = from, to-from
	r.block = gram.Block{Rows: r.span, Columns: r.block.Columns}
	if err := r.gatherTerms(from, to); err != nil {
		return err
	}
	if r.y != nil {
		r.ys = r.y[from:to]
	}
	if r.opts.Has(option.Counts) {
		r.ws = r.buffer(r.span)
		for i, n := range r.opts.Counts[from:to] {
			r.ws[i] = float64(n)
		}
	} else if r.opts.Has(option.Weighting) {
		r.ws = r.opts.Weights[from:to]
	}
	if !allPositive(r.ws) || r.opts.Has(option.SkipMissing) && r.anyNotFinite() {
		if err := r.chooseRows(); err != nil {
			return err
		}
	}
	return r.takeLogs()
}

func (r *reader) gatherTerms(from, to int) error {
	for t := 0; t < len(r.inputs); t++ {
		switch in := &r.inputs[t]; {
		case in.table != nil:
			run := 1 // terms that are the next columns of the same table
			for t+run < len(r.inputs) && r.inputs[t+run].table == in.table && r.inputs[t+run].column == in.column+run {
				run++
			}
			columns := r.values[t : t+run]
			for k := range columns {
				columns[k] = r.buffer(r.span)
			}
			if err := in.table.read(columns, in.column, from, to); err != nil {
				return err
			}
			t += run - 1
		case in.f != nil:
			r.values[t] = r.buffer(r.span)
			for i, x := range in.x[from:to] {
				r.values[t][i] = apply(in.f, x)
			}
		case in.x != nil:
			r.values[t] = in.x[from:to]
		}
	}
	return nil
}

// apply is f(x), except that f cannot hide an x that is not finite.
func apply(f func(float64) float64, x float64) float64 {
	if !dd.Finite(x) {
		return x
	}
	return f(x)
}

// read copies the rows from … to−1 of the columns that begin at first.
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
			return fmt.Errorf("%w: row %d has %d values, and the table has %d columns", ErrShape, from+i, len(rows[i]), t.width)
		}
	}
	kernel.Transpose(columns, first, rows)
	return nil
}

// allPositive reports whether every value is above 0 and finite.
func allPositive(x []float64) bool {
	var worst uint64
	for _, v := range x {
		worst = max(worst, math.Float64bits(v)-1)
	}
	return worst < math.Float64bits(math.MaxFloat64)
}

func (r *reader) anyNotFinite() bool {
	for _, v := range r.values {
		if !allFinite(v) {
			return true
		}
	}
	return !allFinite(r.ys)
}

// chooseRows removes the rows of weight 0, and under SkipMissing those with a NaN.
func (r *reader) chooseRows() error {
	var out [gram.BlockRows]bool
	markMissing := func(x []float64) {
		for i, v := range x {
			out[i] = out[i] || math.IsNaN(v)
		}
	}
	if r.opts.Has(option.SkipMissing) {
		markMissing(r.ys)
		for _, v := range r.values {
			markMissing(v)
		}
	}
	for i, w := range r.ws {
		keep, err := r.opts.Keeps(r.from+i, w)
		if err != nil {
			return err
		}
		out[i] = out[i] || !keep
	}
	r.kept = r.kept[:0]
	for i := range r.span {
		if !out[i] {
			r.kept = append(r.kept, i)
		}
	}
	r.block.Rows = len(r.kept)
	for t, v := range r.values {
		r.values[t] = r.compact(v)
	}
	r.ys, r.ws = r.compact(r.ys), r.compact(r.ws)
	return nil
}

func (r *reader) compact(x []float64) []float64 {
	if x == nil {
		return nil
	}
	kept := r.buffer(len(r.kept))
	for i, k := range r.kept {
		kept[i] = x[k]
	}
	return kept
}

func (r *reader) takeLogs() (err error) {
	if r.model.form == powerForm && r.inputs[1].log {
		r.values[1], err = r.logs("x", r.values[1])
	}
	if r.logY && err == nil {
		r.ys, err = r.logs("y", r.ys)
	}
	return err
}

func (r *reader) logs(name string, x []float64) ([]float64, error) {
	logs := r.buffer(len(x))
	for i, v := range x {
		if v <= 0 && dd.Finite(v) {
			return nil, check.Domain(name, r.row(i), v, "positive, as the fit takes its logarithm")
		}
		logs[i] = apply(math.Log, v)
	}
	return logs, nil
}

// notFinite names the block's first value that is NaN or infinite.
func (r *reader) notFinite() error {
	for i := range r.block.Rows {
		for t, v := range r.values {
			switch {
			case v == nil || dd.Finite(v[i]):
			case r.model.terms[t].kind == constantTerm:
				return r.blame("x", i, v[i])
			default:
				return r.blame(fmt.Sprintf("column %q", r.model.termName(t)), i, v[i])
			}
		}
		if r.ys != nil && !dd.Finite(r.ys[i]) {
			return r.blame("y", i, r.ys[i])
		}
	}
	return fmt.Errorf("%w: a value computed from rows %d to %d overflows; rescale the data", ErrNotFinite, r.from, r.from+r.span-1)
}

func (r *reader) blame(name string, i int, v float64) error {
	err := check.NotFinite(name, r.row(i), v)
	if math.IsNaN(v) && r.y != nil {
		return fmt.Errorf("%w, or pass SkipMissing()", err)
	}
	return err
}

// allFinite reports whether no value is NaN or infinite.
func allFinite(x []float64) bool {
	var carries uint64
	for _, v := range x {
		carries |= exponentPlusOne(v)
	}
	return carries>>63 == 0
}

// exponentPlusOne carries into the top bit only for NaN and the infinities, whose exponent is all ones.
func exponentPlusOne(v float64) uint64 { return math.Float64bits(v)&(0x7ff<<52) + 1<<52 }
