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

// A Design is the caller's terms and their data. The root package documents
// its methods. Each does nothing to a nil design, and remembers a mistake.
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
	d := new(struct {
		Design
		terms  [4]model.Term
		inputs [4]input
		cached atomic.Pointer[model.Model]
	})
	d.Design.terms, d.Design.inputs, d.Design.cached = d.terms[:0], d.inputs[:0], &d.cached
	return &d.Design
}

// Clone returns a design that can grow without changing d.
func (d *Design) Clone() *Design {
	if d == nil {
		return nil
	}
	return &Design{terms: slices.Clip(d.terms), inputs: slices.Clip(d.inputs), rows: d.rows, sized: d.sized, err: d.err, cached: new(atomic.Pointer[model.Model])}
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
	return d.add(model.Term{Kind: model.Number, Name: name, Power: 1, Source: model.Computed}, input{x: x, f: f}, len(x))
}

// Factor adds a column for each level.
func (d *Design) Factor(name string, labels []string) *Design {
	return d.add(model.Term{Kind: model.Factor, Name: name}, input{labels: labels}, len(labels))
}

// Absorb adds a factor that has no columns.
func (d *Design) Absorb(name string, labels []string) *Design {
	if d != nil && d.terms.Has(model.Absorbed) {
		return d.fail(fmt.Errorf("%w: %q is absorbed already, and only one factor can be; absorb the largest, and add the others with Factor", check.ErrDomain, d.terms.Name(d.terms.Absorbed())))
	}
	return d.add(model.Term{Kind: model.Absorbed, Name: name}, input{labels: labels}, len(labels))
}

// Levels sets a factor's levels.
func (d *Design) Levels(name string, levels []string) *Design {
	return d.change("Levels", name, func(t *model.Term) error {
		if len(levels) > check.MaxColumns {
			return tooManyLevels(name)
		} else if !t.SetLevels(slices.Clone(levels)) {
			return fmt.Errorf("%w: the levels of %q must be distinct, and at least one", check.ErrDomain, name)
		}
		return nil
	})
}

// Reference chooses a factor's first level.
func (d *Design) Reference(name, label string) *Design {
	return d.change("Reference", name, func(t *model.Term) error {
		if t.Reference = label; label == "" {
			return fmt.Errorf("%w: the Reference of %q is empty; to make that a level, list it first in Levels", check.ErrDomain, name)
		}
		return nil
	})
}

func (d *Design) change(call, factor string, f func(*model.Term) error) *Design {
	if d == nil {
		return nil
	}
	terms := slices.Clone(d.terms) // results share the old ones
	t := slices.IndexFunc(terms, func(t model.Term) bool { return t.Kind == model.Factor && t.Name == factor })
	if a := terms.Absorbed(); t < 0 && a >= 0 && terms[a].Name == factor {
		return d.fail(d.RefuseAbsorbed(call))
	} else if t < 0 {
		return d.fail(fmt.Errorf("%w: %s names %q, but no such factor comes before it", check.ErrShape, call, factor))
	}
	if err := f(&terms[t]); err != nil {
		return d.fail(err)
	}
	d.terms = terms
	d.cached.Store(nil)
	return d
}

func tooManyLevels(name string) error {
	return fmt.Errorf("%w: factor %q has more than %d levels; Absorb it, or group its labels", check.ErrTooLarge, name, check.MaxColumns)
}

// Interaction adds the products of two earlier terms.
func (d *Design) Interaction(a, b string) *Design {
	if d == nil {
		return nil
	}
	var sides [2][]int
	for k, name := range [...]string{a, b} {
		if sides[k] = slices.DeleteFunc(d.terms.Find(name), func(t int) bool { return d.terms[t].Kind == model.Constant }); len(sides[k]) == 0 {
			return d.fail(fmt.Errorf("%w: the interaction %q needs a term called %q before it", check.ErrShape, a+":"+b, name))
		} else if d.terms[sides[k][0]].Kind == model.Absorbed {
			return d.fail(d.RefuseAbsorbed("Interaction"))
		}
	}
	switch {
	case a == b && (d.terms[sides[0][0]].Kind == model.Factor || len(sides[0]) > 1):
		return d.fail(fmt.Errorf("%w: %q cannot interact with itself", check.ErrDomain, a))
	case d.terms.Order(sides[0][0])+d.terms.Order(sides[1][0]) > model.MaxOrder:
		return d.fail(fmt.Errorf("%w: the interaction %q has more than %d terms", check.ErrTooLarge, a+":"+b, model.MaxOrder))
	}
	for _, second := range sides[1] {
		for _, first := range sides[0] {
			d.add(model.Term{Kind: model.Product, Name: d.terms.Name(first) + ":" + d.terms.Name(second), Of: [2]int{first, second}}, input{}, anyRows)
		}
	}
	return d
}

// Spline adds a term for each column of a natural cubic spline.
func (d *Design) Spline(name string, x []float64, df int) *Design {
	if df < 1 || df > model.MaxSplineDF {
		return d.fail(fmt.Errorf("%w: spline %q has %d degrees of freedom, and must have from 1 to %d", check.ErrDomain, name, df, model.MaxSplineDF))
	}
	for k := range df {
		d.add(model.Term{Kind: model.Number, Name: fmt.Sprintf("%s[%d]", name, k+1), Power: 1, Source: model.Splined, Spline: &model.Spline{Index: k, DF: df}}, input{x: x}, len(x))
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
	first, df := columns[0], d.terms[columns[0]].Spline.DF
	if len(knots) != df+1 {
		return d.fail(fmt.Errorf("%w: spline %q has %d degrees of freedom, and so needs %d knots, its two ends included; there are %d",
			check.ErrShape, name, df, df+1, len(knots)))
	}
	offsets := make([]float64, len(knots))
	for k, knot := range knots {
		offsets[k] = knot - knots[0]
		if !dd.Finite(offsets[k]) {
			return d.fail(fmt.Errorf("%w: knot %d of spline %q is %v", check.ErrNotFinite, k, name, knot))
		}
	}
	if !model.SoundKnots(offsets) || len(slices.Compact(slices.Clone(offsets))) < len(offsets) {
		return d.fail(fmt.Errorf("%w: the knots of spline %q must be distinct, and in rising order", check.ErrDomain, name))
	}
	d.terms = slices.Clone(d.terms) // results share the old ones
	for k := range df {
		d.terms[first+k].Spline = model.Spline{Index: k, DF: df, Given: true}.WithKnots(knots[0], offsets)
	}
	d.cached.Store(nil)
	return d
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
		if _, err := other.cachedModel(); err != nil || other.terms.Has(model.Absorbed) {
			err = cmp.Or(err, other.RefuseAbsorbed("Matrix"))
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
	d.terms, d.inputs = slices.Grow(d.terms, t.width), slices.Grow(d.inputs, t.width)
	for k := range t.width {
		column := model.Term{Kind: model.Number, Power: 1}
		if len(names) != 0 {
			column.Name = names[k]
		}
		d.add(column, input{table: t, field: k}, rows)
	}
	return d
}

func (d *Design) add(t model.Term, in input, rows int) *Design {
	switch {
	case d == nil || d.err != nil:
		return d
	case len(d.terms) == check.MaxColumns:
		return d.fail(check.Columns(len(d.terms) + 1))
	case rows != anyRows && d.sized && rows != d.rows:
		name := append(slices.Clip(d.terms), t).Name(len(d.terms))
		return d.fail(fmt.Errorf("%w: column %q has %d rows, and the columns before it have %d", check.ErrShape, name, rows, d.rows))
	case rows != anyRows:
		d.rows, d.sized = rows, true
	}
	d.terms, d.inputs = append(d.terms, t), append(d.inputs, in)
	if d.cached == nil || d.cached.Load() != nil {
		d.cached = new(atomic.Pointer[model.Model])
	}
	return d
}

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

// check is Err, and also requires each matrix to have the shape that it was added with.
func (d *Design) check() error {
	err := d.Err()
	for t := 0; err == nil && t < len(d.inputs); t++ {
		if in := &d.inputs[t]; in.table != nil && in.table.matrix != nil && in.field == 0 {
			if rows, width := in.table.matrix.Dims(); rows != d.rows || width != in.table.width {
				err = fmt.Errorf("%w: a matrix was %d×%d when it was added, and is now %d×%d; build the design again", check.ErrShape, d.rows, in.table.width, rows, width)
			}
		}
	}
	return err
}

// Len is the number of rows. A design with nothing but a constant counts as one row.
func (d *Design) Len() int {
	if !d.sized {
		return 1
	}
	return d.rows
}
