package lsq

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/rows"
)

// A Formula describes a model of rows that have the type T, such as a struct. It has the terms of a [Design], with a
// function of the row in place of each slice. [Formula.Design] gives the design of some rows, to fit or to predict
// with, and [Formula.Predictor] predicts one row at a time.
//
// Each method adds to the formula and returns it. A mistake is remembered, and reported by the fit or the predictor.
// A finished formula is safe for concurrent use, if its functions are.
type Formula[T any] struct {
	steps []step[T]
	err   error // for a nil function; the design finds every other mistake
}

// A step is one call that built a formula. At most one of its functions of the row is set.
type step[T any] struct {
	number  func(T) float64
	label   func(T) string
	numbers func(T) []float64
	width   int // of the numbers, or 0 if they have no names to count

	add func(d *Design, data *stepData) // makes the same call of a design
}

// A stepData holds what the function of a step gave for each row.
type stepData struct {
	x      []float64
	labels []string
	table  [][]float64
}

// NewFormula returns a formula with no terms. No constant is implied: see [Formula.Intercept].
func NewFormula[T any]() *Formula[T] { return new(Formula[T]) }

// Values returns f of each row, such as the y or the [Weights] of a fit. It returns nil if f is nil.
func Values[T any](rows []T, f func(T) float64) []float64 {
	if f == nil {
		return nil
	}
	values := make([]float64, len(rows))
	for i := range rows {
		values[i] = f(rows[i])
	}
	return values
}

// Clone returns a formula with the same terms, to which more can be added without changing f.
func (f *Formula[T]) Clone() *Formula[T] {
	if f == nil {
		return nil
	}
	return &Formula[T]{steps: slices.Clone(f.steps), err: f.err}
}

// Intercept adds the constant, as [Design.Intercept] does.
func (f *Formula[T]) Intercept() *Formula[T] {
	return f.with(step[T]{add: func(d *Design, _ *stepData) { d.Intercept() }})
}

// Column adds a number, as [Design.Column] does.
func (f *Formula[T]) Column(name string, x func(T) float64) *Formula[T] { return f.Power(name, x, 1) }

// Power adds xᵏ, as [Design.Power] does. Prefer it to a Column that computes the power, which a fit cannot centre.
func (f *Formula[T]) Power(name string, x func(T) float64, k int) *Formula[T] {
	return f.withNumber(name, x, func(d *Design, data *stepData) { d.Power(name, data.x, k) })
}

// Func adds g(x), as [Design.Func] does. A fit remembers some values of g, so a predictor that has another g is
// refused. No such check is possible of the function of a Column.
func (f *Formula[T]) Func(name string, x func(T) float64, g func(float64) float64) *Formula[T] {
	return f.withNumber(name, x, func(d *Design, data *stepData) { d.Func(name, data.x, g) })
}

// Factor adds a categorical variable, as [Design.Factor] does.
func (f *Formula[T]) Factor(name string, label func(T) string) *Formula[T] {
	return f.withLabel(name, label, func(d *Design, data *stepData) { d.Factor(name, data.labels) })
}

// Absorb adds fixed effects, as [Design.Absorb] does.
func (f *Formula[T]) Absorb(name string, label func(T) string) *Formula[T] {
	return f.withLabel(name, label, func(d *Design, data *stepData) { d.Absorb(name, data.labels) })
}

// Levels sets the levels of the named factor, as [Design.Levels] does.
func (f *Formula[T]) Levels(name string, levels ...string) *Formula[T] {
	levels = slices.Clone(levels)
	return f.with(step[T]{add: func(d *Design, _ *stepData) { d.Levels(name, levels...) }})
}

// Reference chooses the reference level of the named factor, as [Design.Reference] does.
func (f *Formula[T]) Reference(name, label string) *Formula[T] {
	return f.with(step[T]{add: func(d *Design, _ *stepData) { d.Reference(name, label) }})
}

// Spline adds a natural cubic spline of df columns, as [Design.Spline] does.
func (f *Formula[T]) Spline(name string, x func(T) float64, df int) *Formula[T] {
	return f.withNumber(name, x, func(d *Design, data *stepData) { d.Spline(name, data.x, df) })
}

// Knots sets the knots of the named spline, as [Design.Knots] does.
func (f *Formula[T]) Knots(name string, knots ...float64) *Formula[T] {
	knots = slices.Clone(knots)
	return f.with(step[T]{add: func(d *Design, _ *stepData) { d.Knots(name, knots...) }})
}

// Harmonics adds a shape that repeats in x with the given period, as [Design.Harmonics] does.
func (f *Formula[T]) Harmonics(name string, x func(T) float64, period float64, count int) *Formula[T] {
	return f.withNumber(name, x, func(d *Design, data *stepData) { d.Harmonics(name, data.x, period, count) })
}

// Interaction adds the products of two earlier terms, as [Design.Interaction] does.
func (f *Formula[T]) Interaction(a, b string) *Formula[T] {
	return f.with(step[T]{add: func(d *Design, _ *stepData) { d.Interaction(a, b) }})
}

// Rows adds a column for each of a row's numbers, as [Design.Rows] does. Every row must have as many, and they are
// copied at once. Give a name for each, or none: they are then called x1, x2, ….
func (f *Formula[T]) Rows(numbers func(T) []float64, names ...string) *Formula[T] {
	if numbers == nil {
		return f.withoutFunction("Rows")
	}
	names = slices.Clone(names)
	return f.with(step[T]{
		numbers: numbers,
		width:   len(names),
		add:     func(d *Design, data *stepData) { d.Rows(data.table, names...) },
	})
}

// withNumber adds a step that reads a number from each row.
func (f *Formula[T]) withNumber(name string, x func(T) float64, add func(*Design, *stepData)) *Formula[T] {
	if x == nil {
		return f.withoutFunction(fmt.Sprintf("column %q", name))
	}
	return f.with(step[T]{number: x, add: add})
}

// withLabel adds a step that reads a label from each row.
func (f *Formula[T]) withLabel(name string, label func(T) string, add func(*Design, *stepData)) *Formula[T] {
	if label == nil {
		return f.withoutFunction(fmt.Sprintf("factor %q", name))
	}
	return f.with(step[T]{label: label, add: add})
}

// with adds a step.
func (f *Formula[T]) with(s step[T]) *Formula[T] {
	if f != nil && f.err == nil {
		f.steps = append(f.steps, s)
	}
	return f
}

// withoutFunction records that the function of a term is nil.
func (f *Formula[T]) withoutFunction(term string) *Formula[T] {
	if f != nil && f.err == nil {
		f.err = fmt.Errorf("%w: the function of %s is nil", check.ErrDomain, term)
	}
	return f
}

// Err returns the first mistake that was made in building the formula. After a Rows that has no names, the columns
// depend on the data, so most later mistakes show only in the Err of a design.
func (f *Formula[T]) Err() error {
	err := f.Design(nil).Err()
	if errors.Is(err, check.ErrTooFewRows) { // to count the columns of such a Rows
		return nil
	}
	return err
}

// Design returns the design of some rows, which every fit and stream takes, as does Predict. It holds the values that
// the formula's functions give now, and does not refer to the rows.
func (f *Formula[T]) Design(rows []T) *Design {
	if err := f.checkFunctions(); err != nil {
		return failedDesign(err)
	}
	data := f.newData(len(rows), func(s *step[T]) int {
		if len(rows) == 0 {
			return 0
		}
		return len(s.numbers(rows[0]))
	})
	for i := range rows {
		if err := f.read(data, i, rows[i]); err != nil {
			return failedDesign(err)
		}
	}
	return f.designOf(data, len(rows))
}

// checkFunctions returns an error if the formula or one of its functions is nil.
func (f *Formula[T]) checkFunctions() error {
	if f == nil {
		return fmt.Errorf("%w: the formula is nil", check.ErrShape)
	}
	return f.err
}

// failedDesign returns a design whose mistake is err.
func failedDesign(err error) *Design { return (*Design)(rows.FailedDesign(err)) }

// newData returns room for n rows of each step. unnamedWidth gives the number of columns of a Rows that has no names.
func (f *Formula[T]) newData(n int, unnamedWidth func(*step[T]) int) []stepData {
	data := make([]stepData, len(f.steps))
	for k := range f.steps {
		switch s := &f.steps[k]; {
		case s.number != nil:
			data[k].x = make([]float64, n)
		case s.label != nil:
			data[k].labels = make([]string, n)
		case s.numbers != nil:
			width := s.width
			if width == 0 {
				width = unnamedWidth(s)
			}
			data[k].table = newTable(n, width)
		}
	}
	return data
}

// newTable returns n rows of zeros.
func newTable(n, width int) [][]float64 {
	all := make([]float64, n*width)
	table := make([][]float64, n)
	for i := range table {
		table[i] = all[i*width:][:width]
	}
	return table
}

// read stores what each function gives for a row, as row i of the data.
func (f *Formula[T]) read(data []stepData, i int, row T) error {
	steps := f.steps[:len(data)]
	for k := range steps {
		switch s := &steps[k]; {
		case s.number != nil:
			x := &data[k].x[i] // found first, so that the call has less to keep
			*x = s.number(row)
		case s.label != nil:
			data[k].labels[i] = s.label(row)
		case s.numbers != nil:
			numbers, room := s.numbers(row), data[k].table[i]
			if len(numbers) != len(room) {
				return fmt.Errorf("%w: row %d has %d values, and Rows has %d columns",
					check.ErrShape, i, len(numbers), len(room))
			}
			copy(room, numbers)
		}
	}
	return nil
}

// designOf returns the design that refers to n rows of data.
func (f *Formula[T]) designOf(data []stepData, n int) *Design {
	d := (*Design)(rows.NewDesignOf(n))
	for k, s := range f.steps {
		s.add(d, &data[k])
	}
	return d
}
