package rows

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// A Design is the caller's terms and their data. The root package documents its methods. Those that build it return it,
// so that calls can be chained: each does nothing to a nil design, and the first mistake is kept for [Design.Err].
type Design struct {
	terms  model.Terms
	inputs []input // one for each term
	rows   int
	sized  bool // some term has fixed the number of rows
	err    error
	cached *atomic.Pointer[model.Model] // see cachedModel; nil until there is a term
}

// NewDesign returns a design with no columns, and room for a few.
func NewDesign() *Design {
	memory := new(struct { // one allocation for all the parts
		design Design
		terms  [4]model.Term
		inputs [4]input
		cached atomic.Pointer[model.Model]
	})
	d := &memory.design
	d.terms = memory.terms[:0]
	d.inputs = memory.inputs[:0]
	d.cached = &memory.cached
	return d
}

// NewDesignOf returns a design with no columns, which has that many rows even if no term brings data.
func NewDesignOf(rows int) *Design {
	d := NewDesign()
	d.rows = rows
	d.sized = true
	return d
}

// FailedDesign returns a design whose mistake is err.
func FailedDesign(err error) *Design { return NewDesign().fail(err) }

// Clone returns a design that can grow without changing d.
func (d *Design) Clone() *Design {
	if d == nil {
		return nil
	}
	return &Design{
		terms:  slices.Clip(d.terms),
		inputs: slices.Clip(d.inputs),
		rows:   d.rows,
		sized:  d.sized,
		err:    d.err,
		cached: new(atomic.Pointer[model.Model]),
	}
}

// anyRows is the length of a term that has no data of its own.
const anyRows = -1

// Intercept adds the constant.
func (d *Design) Intercept() *Design {
	return d.add(model.Term{Kind: model.Constant}, input{}, anyRows)
}

// Power adds xᵏ.
func (d *Design) Power(name string, x []float64, k int) *Design {
	if err := check.Degree(k); err != nil {
		return d.fail(fmt.Errorf("%w (column %q)", err, name))
	}
	if k == 0 {
		return d.add(model.Term{Kind: model.Constant}, input{x: x}, len(x))
	}
	return d.add(model.Term{Kind: model.Number, Name: name, Power: k, Source: model.Given}, input{x: x}, len(x))
}

// Func adds f(x).
func (d *Design) Func(name string, x []float64, f func(float64) float64) *Design {
	if f == nil {
		return d.fail(fmt.Errorf("%w: the function of column %q is nil", check.ErrDomain, name))
	}
	term := model.Term{Kind: model.Number, Name: name, Power: 1, Source: model.Computed}
	return d.add(term, input{x: x, f: f}, len(x))
}

// Factor adds a column for each level.
func (d *Design) Factor(name string, labels []string) *Design {
	return d.add(model.Term{Kind: model.Factor, Name: name}, input{labels: labels}, len(labels))
}

// Levels sets a factor's levels.
func (d *Design) Levels(name string, levels []string) *Design {
	return d.changeFactor("Levels", name, func(t *model.Term) error {
		if len(levels) > check.MaxColumns {
			return tooManyLevels(name)
		}
		if !t.SetLevels(slices.Clone(levels)) {
			return fmt.Errorf("%w: the levels of %q must be distinct, and at least one", check.ErrDomain, name)
		}
		return nil
	})
}

// Reference chooses a factor's first level.
func (d *Design) Reference(name, label string) *Design {
	return d.changeFactor("Reference", name, func(t *model.Term) error {
		if label == "" {
			return fmt.Errorf("%w: the Reference of %q is empty; to make that a level, list it first in Levels",
				check.ErrDomain, name)
		}
		t.Reference = label
		return nil
	})
}

// changeFactor applies a change to the factor of that name, on behalf of the named call.
func (d *Design) changeFactor(call, name string, change func(*model.Term) error) *Design {
	if d == nil {
		return nil
	}
	t := slices.IndexFunc(d.terms, func(t model.Term) bool { return t.Kind == model.Factor && t.Name == name })
	if t < 0 && d.absorbs(name) {
		return d.fail(d.RefuseAbsorbed(call))
	}
	if t < 0 {
		return d.fail(fmt.Errorf("%w: %s names %q, but no such factor comes before it", check.ErrShape, call, name))
	}
	terms := slices.Clone(d.terms) // results share the old ones
	if err := change(&terms[t]); err != nil {
		return d.fail(err)
	}
	d.terms = terms
	d.cached.Store(nil)
	return d
}

// tooManyLevels returns the error for the named factor, whose levels would be too many columns.
func tooManyLevels(name string) error {
	return fmt.Errorf("%w: factor %q has more than %d levels; Absorb it, or group its labels",
		check.ErrTooLarge, name, check.MaxColumns)
}

// Interaction adds the products of two earlier terms.
func (d *Design) Interaction(a, b string) *Design {
	if d == nil {
		return nil
	}
	name := a + ":" + b
	firsts, err := d.interacting(a, name)
	if err != nil {
		return d.fail(err)
	}
	seconds, err := d.interacting(b, name)
	if err != nil {
		return d.fail(err)
	}
	if a == b && (d.terms[firsts[0]].Kind == model.Factor || len(firsts) > 1) {
		return d.fail(fmt.Errorf("%w: %q cannot interact with itself", check.ErrDomain, a))
	}
	if d.terms.Order(firsts[0])+d.terms.Order(seconds[0]) > model.MaxOrder {
		return d.fail(fmt.Errorf("%w: the interaction %q has more than %d terms",
			check.ErrTooLarge, name, model.MaxOrder))
	}
	for _, second := range seconds {
		for _, first := range firsts {
			product := model.Term{
				Kind: model.Product,
				Name: d.terms.Name(first) + ":" + d.terms.Name(second),
				Of:   [2]int{first, second},
			}
			d.add(product, input{}, anyRows)
		}
	}
	return d
}

// interacting returns the terms that a name stands for on one side of an interaction: one, or all those of a spline.
func (d *Design) interacting(name, interaction string) ([]int, error) {
	terms := slices.DeleteFunc(d.terms.Find(name), func(t int) bool { return d.terms[t].Kind == model.Constant })
	if len(terms) == 0 {
		return nil, fmt.Errorf("%w: the interaction %q needs a term called %q before it",
			check.ErrShape, interaction, name)
	}
	if !d.terms[terms[0]].Multipliable() {
		return nil, d.RefuseAbsorbed("Interaction")
	}
	return terms, nil
}

// Spline adds a term for each column of a natural cubic spline.
func (d *Design) Spline(name string, x []float64, df int) *Design {
	if df < 1 || df > model.MaxSplineDF {
		return d.fail(fmt.Errorf("%w: spline %q has %d degrees of freedom, and must have from 1 to %d",
			check.ErrDomain, name, df, model.MaxSplineDF))
	}
	for k := range df {
		term := model.Term{
			Kind:   model.Number,
			Name:   fmt.Sprintf("%s[%d]", name, k+1),
			Power:  1,
			Source: model.Splined,
			Spline: &model.Spline{Index: k, DF: df},
		}
		d.add(term, input{x: x}, len(x))
	}
	return d
}

// Knots gives a spline the caller's knots, its two ends included.
func (d *Design) Knots(name string, knots []float64) *Design {
	if d == nil {
		return nil
	}
	columns := d.terms.Find(name)
	if columns == nil || d.terms[columns[0]].Spline == nil {
		return d.fail(fmt.Errorf("%w: Knots names %q, but no such spline comes before it", check.ErrShape, name))
	}
	first := columns[0]
	df := d.terms[first].Spline.DF
	offsets, err := knotOffsets(name, knots, df)
	if err != nil {
		return d.fail(err)
	}
	d.terms = slices.Clone(d.terms) // results share the old ones
	for k := range df {
		d.terms[first+k].Spline = model.Spline{Index: k, DF: df, Given: true}.WithKnots(knots[0], offsets)
	}
	d.cached.Store(nil)
	return d
}

// knotOffsets checks the caller's knots for the named spline, and returns each less the first.
func knotOffsets(name string, knots []float64, df int) ([]float64, error) {
	if len(knots) != df+1 {
		return nil, fmt.Errorf("%w: spline %q has %d degrees of freedom, and so needs %d knots, "+
			"its two ends included; there are %d", check.ErrShape, name, df, df+1, len(knots))
	}
	offsets := make([]float64, len(knots))
	for k, knot := range knots {
		offsets[k] = knot - knots[0]
		if !dd.Finite(offsets[k]) {
			return nil, fmt.Errorf("%w: knot %d of spline %q is %v", check.ErrNotFinite, k, name, knot)
		}
	}
	repeats := len(slices.Compact(slices.Clone(offsets))) < len(offsets)
	if repeats || !model.SoundKnots(offsets) {
		return nil, fmt.Errorf("%w: the knots of spline %q must be distinct, and in rising order",
			check.ErrDomain, name)
	}
	return offsets, nil
}

// Rows adds the columns of a table that is stored by rows.
func (d *Design) Rows(rows [][]float64, names []string) *Design {
	width := len(names)
	if len(rows) > 0 {
		width = len(rows[0])
	}
	return d.addTable(&table{width: width, rows: rows}, len(rows), names)
}

// Matrix adds the columns of m.
func (d *Design) Matrix(m Matrix, names []string) *Design {
	if v := reflect.ValueOf(m); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return d.fail(fmt.Errorf("%w: the matrix is nil", check.ErrShape))
	}
	if other, ok := m.(*Design); ok { // which may be d itself, or may grow
		other = other.Clone()
		if _, err := other.cachedModel(); err != nil {
			return d.fail(err)
		}
		if err := other.RefuseAbsorbed("Matrix"); err != nil {
			return d.fail(err)
		}
		m = other
	}
	rows, width := m.Dims()
	if rows < 0 {
		return d.fail(fmt.Errorf("%w: the matrix has %d rows", check.ErrShape, rows))
	}
	t := &table{width: width, matrix: m}
	t.viewer, _ = m.(rowViewer)
	t.findFlat(rows)
	return d.addTable(t, rows, names)
}

// addTable adds a number term for each column of a table that has that many rows. There may be no names.
func (d *Design) addTable(t *table, rows int, names []string) *Design {
	switch {
	case d == nil || t.width > check.MaxColumns:
		return d.fail(check.Columns(t.width))
	case t.width < 1 && rows == 0:
		return d.fail(fmt.Errorf("%w: the table is empty", check.ErrTooFewRows))
	case t.width < 1:
		return d.fail(fmt.Errorf("%w: the table has no columns", check.ErrShape))
	case len(names) != 0 && len(names) != t.width:
		return d.fail(fmt.Errorf("%w: %d names for a table of %d columns", check.ErrShape, len(names), t.width))
	}
	d.terms = slices.Grow(d.terms, t.width)
	d.inputs = slices.Grow(d.inputs, t.width)
	for k := range t.width {
		column := model.Term{Kind: model.Number, Power: 1}
		if len(names) != 0 {
			column.Name = names[k]
		}
		d.add(column, input{table: t, field: k}, rows)
	}
	return d
}

// add appends a term, whose input has that many rows, or anyRows.
func (d *Design) add(t model.Term, in input, rows int) *Design {
	switch {
	case d == nil || d.err != nil:
		return d
	case len(d.terms) == check.MaxColumns:
		return d.fail(check.Columns(len(d.terms) + 1))
	case rows != anyRows && d.sized && rows != d.rows:
		name := append(slices.Clip(d.terms), t).Name(len(d.terms))
		return d.fail(fmt.Errorf("%w: column %q has %d rows, and the columns before it have %d",
			check.ErrShape, name, rows, d.rows))
	case rows != anyRows:
		d.rows = rows
		d.sized = true
	}
	d.terms = append(d.terms, t)
	d.inputs = append(d.inputs, in)
	if d.cached == nil || d.cached.Load() != nil {
		d.cached = new(atomic.Pointer[model.Model])
	}
	return d
}

// fail records a mistake, unless there has been one already.
func (d *Design) fail(err error) *Design {
	if d != nil {
		d.err = cmp.Or(d.err, err)
	}
	return d
}

// Err returns the first mistake that was made in building the design.
func (d *Design) Err() error {
	switch {
	case d == nil:
		return fmt.Errorf("%w: the design is nil", check.ErrShape)
	case d.err == nil && len(d.terms) == 0:
		return fmt.Errorf("%w: the design has no columns", check.ErrShape)
	}
	return d.err
}

// check returns the design's mistake, if it has one, and requires each matrix to have the shape that it was added with.
func (d *Design) check() error {
	if err := d.Err(); err != nil {
		return err
	}
	for t := range d.inputs {
		in := &d.inputs[t]
		if in.table == nil || in.table.matrix == nil || in.field > 0 {
			continue
		}
		if rows, width := in.table.matrix.Dims(); rows != d.rows || width != in.table.width {
			return fmt.Errorf("%w: a matrix was %d×%d when it was added, and is now %d×%d; build the design again",
				check.ErrShape, d.rows, in.table.width, rows, width)
		}
	}
	return nil
}

// Len is the number of rows. A design with nothing but a constant counts as one row.
func (d *Design) Len() int {
	if !d.sized {
		return 1
	}
	return d.rows
}
