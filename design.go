package lsq

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"
)

// A Design describes the matrix M in y = Mc + ε, column by column. It refers
// to the caller's data and copies none of it.
//
// Each method adds to the design and returns it. Columns keep the order in
// which they are added. A mistake is remembered, and reported by the fit.
// A finished design is safe for concurrent use.
type Design struct {
	terms  []term
	inputs []input // one for each term
	rows   int
	sized  bool // some term has fixed the number of rows
	err    error
	view   atomic.Pointer[model] // for Dims, At and String
}

// An input is where a term's values come from.
type input struct {
	x      []float64
	f      func(float64) float64
	log    bool // take ln x, for FitPower
	labels []string
	times  []time.Time
	table  *table
	column int // of the table
}

// A table supplies several terms at once.
type table struct {
	width  int
	rows   [][]float64
	viewer rowViewer
	matrix Matrix
}

// Matrix is what [Design.Matrix] reads. A Design is one, and so are gonum's matrices.
type Matrix interface {
	Dims() (r, c int)
	At(i, j int) float64
}

type rowViewer interface{ RawRowView(i int) []float64 }

// NewDesign returns a design with no columns. No constant is implied: see [Design.Intercept].
func NewDesign() *Design {
	d := new(struct {
		Design
		terms  [4]term
		inputs [4]input
	})
	d.Design.terms, d.Design.inputs = d.terms[:0], d.inputs[:0]
	return &d.Design
}

// Clone returns a design with the same columns, to which more can be added without changing d.
func (d *Design) Clone() *Design {
	if d == nil {
		return nil
	}
	return &Design{terms: slices.Clip(d.terms), inputs: slices.Clip(d.inputs), rows: d.rows, sized: d.sized, err: d.err}
}

// Intercept adds the constant: a column of ones.
func (d *Design) Intercept() *Design { return d.add(term{kind: constantTerm}, input{}, -1) }

// Column adds x.
func (d *Design) Column(name string, x []float64) *Design { return d.Power(name, x, 1) }

// Power adds xᵏ, which the fit takes exactly. Its column is called name^k.
//
// When a design has a constant and every power of the same x from 1 up, the
// fit works about a centre, so x may be years or timestamps.
func (d *Design) Power(name string, x []float64, k int) *Design {
	if err := checkDegree(k); err != nil {
		return d.fail(fmt.Errorf("%w (column %q)", err, name))
	}
	if k == 0 {
		return d.add(term{kind: constantTerm}, input{x: x}, len(x))
	}
	return d.add(term{kind: numberTerm, name: name, power: k}, input{x: x}, len(x))
}

func checkDegree(k int) error {
	switch {
	case k < 0:
		return fmt.Errorf("%w: the degree is %d, and must be 0 or more", ErrDomain, k)
	case k > MaxDegree:
		return fmt.Errorf("%w: the degree is %d, and the limit is %d", ErrTooLarge, k, MaxDegree)
	}
	return nil
}

// Func adds f(x). The fit may call f more than once for a row, so f must give the same value each time.
func (d *Design) Func(name string, x []float64, f func(float64) float64) *Design {
	if f == nil {
		return d.fail(fmt.Errorf("%w: the function of column %q is nil", ErrDomain, name))
	}
	return d.add(term{kind: numberTerm, name: name, power: 1}, input{x: x, f: f}, len(x))
}

// Factor adds a column of zeros and ones, called name=label, for each distinct
// label in sorted order. The first label is the reference level and gets no
// column, except in the first factor of a design that has no constant. Labels
// that occur only in rows that the fit leaves out are not levels.
func (d *Design) Factor(name string, labels []string) *Design {
	return d.add(term{kind: factorTerm, name: name}, input{labels: labels}, len(labels))
}

// Levels sets the levels of the factor with that name, the reference level first.
// Use it to choose the reference, or when a batch of a stream may lack some levels.
func (d *Design) Levels(name string, levels ...string) *Design {
	if d == nil {
		return nil
	}
	t := slices.IndexFunc(d.terms, func(t term) bool { return t.kind == factorTerm && t.name == name })
	switch {
	case t < 0:
		return d.fail(fmt.Errorf("%w: Levels names %q, but no such factor comes before it", ErrShape, name))
	case len(levels) > MaxColumns:
		return d.fail(tooManyLevels(name))
	case len(levels) == 0 || len(codesOf(levels)) != len(levels):
		return d.fail(fmt.Errorf("%w: the levels of %q must be distinct, and at least one", ErrDomain, name))
	}
	d.terms = slices.Clone(d.terms) // results share the old terms
	d.terms[t].setLevels(slices.Clone(levels))
	d.view.Store(nil)
	return d
}

// Interaction adds the products of two earlier terms, which it finds by name:
// "x", "x^2", a factor, or an earlier interaction such as "x:g". A factor
// contributes each level but its reference. With the two terms that is R's a*b.
func (d *Design) Interaction(a, b string) *Design {
	if d == nil {
		return d
	}
	product, m := term{kind: productTerm, name: a + ":" + b}, model{terms: d.terms}
	for k, name := range [...]string{a, b} {
		t := 0
		for t < len(d.terms) && (d.terms[t].kind == constantTerm || m.termName(t) != name) {
			t++
		}
		if product.of[k] = t; t == len(d.terms) {
			return d.fail(fmt.Errorf("%w: the interaction %q needs a term called %q before it", ErrShape, product.name, name))
		}
	}
	switch {
	case a == b && d.terms[product.of[0]].kind == factorTerm:
		return d.fail(fmt.Errorf("%w: factor %q cannot interact with itself", ErrDomain, a))
	case order(d.terms, product.of[0])+order(d.terms, product.of[1]) > maxOrder:
		return d.fail(fmt.Errorf("%w: the interaction %q has more than %d terms", ErrTooLarge, product.name, maxOrder))
	}
	return d.add(product, input{}, -1)
}

// Rows adds the columns of a table that is stored by rows. Give a name for
// each column, or none: they are then called x1, x2, ….
func (d *Design) Rows(rows [][]float64, names ...string) *Design {
	width := len(names)
	if len(rows) > 0 {
		width = len(rows[0])
	}
	return d.addTable(&table{width: width, rows: rows}, len(rows), names)
}

// Matrix adds the columns of m, named as for [Design.Rows]. If m also has
// RawRowView(i int) []float64, as gonum's Dense does, the fit reads that instead of At.
func (d *Design) Matrix(m Matrix, names ...string) *Design {
	if v := reflect.ValueOf(m); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return d.fail(fmt.Errorf("%w: the matrix is nil", ErrShape))
	}
	if other, ok := m.(*Design); ok { // which may be d itself, or may grow
		other = other.Clone()
		if _, err := other.viewed(); err != nil {
			return d.fail(err)
		}
		m = other
	}
	rows, width := m.Dims()
	if rows < 0 {
		return d.fail(fmt.Errorf("%w: the matrix has %d rows", ErrShape, rows))
	}
	viewer, _ := m.(rowViewer)
	return d.addTable(&table{width: width, viewer: viewer, matrix: m}, rows, names)
}

func (d *Design) addTable(t *table, rows int, names []string) *Design {
	switch {
	case d == nil:
		return nil
	case t.width > MaxColumns:
		return d.fail(tooManyColumns(t.width))
	case t.width < 1 && rows == 0:
		return d.fail(fmt.Errorf("%w: the table is empty", ErrTooFewRows))
	case t.width < 1:
		return d.fail(fmt.Errorf("%w: the table has no columns", ErrShape))
	case len(names) != 0 && len(names) != t.width:
		return d.fail(fmt.Errorf("%w: %d names for a table of %d columns", ErrShape, len(names), t.width))
	}
	d.terms, d.inputs = slices.Grow(d.terms, t.width), slices.Grow(d.inputs, t.width)
	for j := range t.width {
		column := term{kind: numberTerm, power: 1}
		if len(names) != 0 {
			column.name = names[j]
		}
		d.add(column, input{table: t, column: j}, rows)
	}
	return d
}

// add appends a term with that many rows, or with −1 for any number.
func (d *Design) add(t term, in input, rows int) *Design {
	switch {
	case d == nil || d.err != nil:
		return d
	case len(d.terms) == MaxColumns:
		return d.fail(tooManyColumns(MaxColumns + 1))
	case rows >= 0 && d.sized && rows != d.rows:
		name := (&model{terms: append(slices.Clip(d.terms), t)}).termName(len(d.terms))
		return d.fail(fmt.Errorf("%w: column %q has %d rows, and the columns before it have %d", ErrShape, name, rows, d.rows))
	case rows >= 0:
		d.rows, d.sized = rows, true
	}
	d.terms, d.inputs = append(d.terms, t), append(d.inputs, in)
	if d.view.Load() != nil {
		d.view.Store(nil)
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
		return fmt.Errorf("%w: the design is nil", ErrShape)
	case d.err == nil && len(d.terms) == 0:
		return fmt.Errorf("%w: the design has no columns", ErrShape)
	}
	return d.err
}

// length is the number of rows. A design with nothing but a constant counts as one row.
func (d *Design) length() int {
	if !d.sized {
		return 1
	}
	return d.rows
}
