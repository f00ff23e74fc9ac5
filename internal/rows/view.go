// Package rows reads the caller's data: which rows count, with what weight, and what each holds in the model's columns.
// The design matrix M is never stored. It is built a block of rows at a time, used, and built again for the next pass.
//
// A [Design] is the data as the caller gave it, and a [Choice] says which of its rows take part. A [Sample] joins the
// two for one call: it finds the model's levels, knots and centres, and then makes passes over the rows. A pass cuts
// the rows into chunks, which run in parallel, and each chunk into blocks. Each [Block] is read, chosen from, weighed
// and expanded into columns, and then visited. The results of the chunks are merged in order, so they do not depend on
// the number of goroutines. [Sample.NormalEquations] and [Sample.Gradient] are the passes that a solver needs, and
// [Reduce] makes any other.
//
// A stream's rows arrive too few at a time to repay a pass, and wait in a [Buffer] or in [Pending].
// A predictor's one row is read by a [Single].
package rows

import (
	"log/slog"
	"math"
	"slices"
	"strconv"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/report"
)

// cachedModel returns the columns that a fit of all the rows would have.
func (d *Design) cachedModel() (*model.Model, error) {
	if err := d.Err(); err != nil {
		return nil, err
	}
	if m := d.cached.Load(); m != nil {
		return m, nil
	}
	s := Open(&Choice{}, parallel.Limits{})
	defer s.Close()
	s.inputs = d.inputs
	s.rows = d.Len()
	if err := s.layOut(d.terms); err != nil {
		return nil, err
	}
	d.cached.Store(s.model)
	return s.model, nil
}

// currentModel returns the columns that a fit of all the rows would have now, though the caller may have changed the
// labels since they were last looked at.
func (d *Design) currentModel() (*model.Model, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	if d.terms.NeedRows() {
		d.cached.Store(nil)
	}
	return d.cachedModel()
}

// Dims returns the numbers of rows and columns of M, or zeros if the design has a mistake.
func (d *Design) Dims() (r, c int) {
	m, err := d.currentModel()
	if err != nil {
		return 0, 0
	}
	return d.Len(), m.Width()
}

// At returns an entry of M, or NaN if there is none. As the public API does, it counts columns from 0.
func (d *Design) At(i, column int) float64 {
	m, err := d.cachedModel()
	if err != nil || i < 0 || d.sized && i >= d.rows || column < 0 || column >= m.Width() {
		return math.NaN()
	}
	v, exp := entry(m, d.inputs, i, column+1)
	return math.Ldexp(v.Hi, exp)
}

// At returns the entry of M in row i and column j.
func (s *Sample) At(i, j int) float64 {
	v, exp := entry(s.model, s.inputs, i, j)
	return math.Ldexp(v.Hi, exp)
}

// Label returns the label of factor t in row i.
func (s *Sample) Label(i, t int) string { return s.inputs[t].labels[i] }

// entry returns the entry of M in row i and column j as v·2^exp, so that a power cannot overflow on the way.
func entry(m *model.Model, inputs []input, i, j int) (v dd.Num, exp int) {
	c := m.Columns[j]
	v = dd.Of(1)
	t, in := m.TermOf(j), &inputs[c.Term]
	switch t.Kind {
	case model.Number:
		value := in.through(t.Spline)
		x := value.at(i)
		if !dd.Finite(x) {
			return dd.Of(math.Pow(x, float64(t.Power))), 0
		}
		return timesPower(v, 0, dd.Of(x), t.Power)
	case model.Factor:
		if in.labels[i] == "" && t.Codes.Code("") == label.Unknown {
			v.Hi = math.NaN()
		} else if in.labels[i] != t.Levels[c.Level] {
			v.Hi = 0
		}
	case model.Product:
		a, e := entry(m, inputs, i, c.Of[0])
		b, f := entry(m, inputs, i, c.Of[1])
		return a.Mul(b), e + f
	}
	return v, exp
}

// timesPower returns v·2^exp·xᵏ, with its power of two apart again.
func timesPower(v dd.Num, exp int, x dd.Num, k int) (dd.Num, int) {
	_, e := math.Frexp(x.Hi)
	x = x.Ldexp(-e)
	for range k {
		v = v.Mul(x)
	}
	return v, exp + k*e
}

// String shows M under the names of its columns, without the middle of a large one.
func (d *Design) String() string {
	m, err := d.currentModel()
	if err != nil {
		return "invalid design: " + err.Error()
	}
	names := m.Names()
	var cells [][]string
	for _, i := range slices.Insert(excerpt(d.Len()), 0, heading) {
		var line []string
		for _, column := range excerpt(len(names)) {
			switch {
			case i == gap || column == gap:
				line = append(line, "…")
			case i == heading:
				line = append(line, report.Name(names[column]))
			default:
				line = append(line, report.Exact(d.At(i, column)))
			}
		}
		cells = append(cells, line)
	}
	return report.Table(cells, 2) + "(" + strconv.Itoa(d.Len()) + " × " + strconv.Itoa(len(names)) + ")"
}

// LogValue gives the size of M, or the design's mistake.
func (d *Design) LogValue() slog.Value {
	if d == nil {
		return report.Nil
	}
	m, err := d.currentModel()
	if err != nil {
		return slog.StringValue("invalid design: " + err.Error())
	}
	return slog.GroupValue(slog.Int("rows", d.Len()), slog.Int("columns", m.Width()))
}

// In a printed design, these stand in for the number of a row or a column.
const (
	gap     = -1 // those that are left out
	heading = -2 // the row of names
)

// excerpt lists 0 … n−1, with a gap in the middle if n is large.
func excerpt(n int) (shown []int) {
	const first, last = 8, 3 // how many are shown at each end
	for i := 0; i < n; i++ {
		if i == first && n > first+1+last {
			shown = append(shown, gap)
			i = n - last
		}
		shown = append(shown, i)
	}
	return shown
}
