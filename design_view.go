package lsq

import (
	"math"
	"slices"
	"strconv"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/report"
)

// viewed returns the columns that a fit of all the rows would have.
func (d *Design) viewed() (*model, error) {
	if err := d.Err(); err != nil {
		return nil, err
	}
	if m := d.view.Load(); m != nil {
		return m, nil
	}
	s := newFitter()
	defer s.release()
	s.inputs, s.rows = d.inputs, d.length()
	if err := s.layOut(d.terms); err != nil {
		return nil, err
	}
	d.view.Store(s.model)
	return s.model, nil
}

// Dims returns the numbers of rows and columns of M, or zeros if the design has a mistake.
func (d *Design) Dims() (r, c int) {
	m, err := d.viewed()
	if err != nil {
		return 0, 0
	}
	return d.length(), len(m.columns)
}

// At returns the entry of M in row i and column j, or NaN if there is none.
func (d *Design) At(i, j int) float64 {
	m, err := d.viewed()
	if err != nil || i < 0 || d.sized && i >= d.rows || j < 0 || j >= len(m.columns) {
		return math.NaN()
	}
	v, exp := d.entry(m, i, j)
	return math.Ldexp(v.Hi, exp)
}

// entry returns v and exp, for the entry v·2^exp.
func (d *Design) entry(m *model, i, j int) (v dd.Num, exp int) {
	c, v := m.columns[j], dd.Of(1)
	switch t, in := &m.terms[c.term], &d.inputs[c.term]; t.kind {
	case numberTerm:
		x, e := math.Frexp(in.at(i))
		if !dd.Finite(x) {
			return dd.Of(math.Pow(x, float64(t.power))), 0
		}
		for range t.power {
			v, exp = v.Times(x), exp+e
		}
	case factorTerm:
		if in.labels[i] != t.levels[c.level] {
			v.Hi = 0
		}
	case productTerm:
		a, e := d.entry(m, i, c.of[0])
		b, f := d.entry(m, i, c.of[1])
		return a.Mul(b), e + f
	}
	return v, exp
}

// at returns one value of a number term.
func (in *input) at(i int) float64 {
	switch t := in.table; {
	case in.f != nil:
		return apply(in.f, in.x[i])
	case t == nil:
		return in.x[i]
	case t.matrix != nil:
		return t.matrix.At(i, in.column)
	case len(t.rows[i]) == t.width:
		return t.rows[i][in.column]
	}
	return math.NaN()
}

// String shows M under the names of its columns, without the middle of a large one.
func (d *Design) String() string {
	m, err := d.viewed()
	if err != nil {
		return "invalid design: " + err.Error()
	}
	rows, columns := excerpt(d.length()), excerpt(len(m.columns))
	var cells [][]string
	for _, i := range slices.Insert(rows, 0, heading) {
		var line []string
		for _, j := range columns {
			switch {
			case i == gap || j == gap:
				line = append(line, "…")
			case i == heading:
				line = append(line, report.Name(m.name(j)))
			default:
				line = append(line, report.Exact(d.At(i, j)))
			}
		}
		cells = append(cells, line)
	}
	return report.Table(cells, 2) + "(" + strconv.Itoa(d.length()) + " × " + strconv.Itoa(len(m.columns)) + ")"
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
