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
	s.inputs, s.rows = d.inputs, d.Len()
	if err := s.layOut(d.terms); err != nil {
		return nil, err
	}
	d.cached.Store(s.model)
	return s.model, nil
}

// currentModel is cachedModel, after a new look at labels that the caller may have changed.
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

// entry returns v and exp, for the entry v·2^exp.
func entry(m *model.Model, inputs []input, i, j int) (v dd.Num, exp int) {
	c, v := m.Columns[j], dd.Of(1)
	switch t, in := m.TermOf(j), &inputs[c.Term]; t.Kind {
	case model.Number:
		value := in.through(t.Spline)
		x, e := math.Frexp(value.at(i))
		if !dd.Finite(x) {
			return dd.Of(math.Pow(x, float64(t.Power))), 0
		}
		for range t.Power {
			v, exp = v.Times(x), exp+e
		}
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

const gap, heading = -1, -2

// excerpt lists 0 … n−1, with a gap in the middle if n is large.
func excerpt(n int) (shown []int) {
	for i := 0; i < n; i++ {
		if i == 8 && n > 12 {
			shown, i = append(shown, gap), n-3
		}
		shown = append(shown, i)
	}
	return shown
}
