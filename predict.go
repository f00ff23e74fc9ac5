package lsq

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// Predict returns the fitted value for each row of d, which must be built as
// the fit's design was. Named columns may come in any order, and factors keep
// the fit's levels, so d may have any number of rows.
//
// A label that the fit never saw is [ErrDomain]. A row whose value depends on
// which column was dropped is [ErrSingular].
func (r *Result) Predict(d *Design) ([]float64, error) {
	s, err := r.newRows(d)
	if err != nil {
		return nil, err
	}
	values := make([]float64, s.rows)
	if err := r.eachValue(s, func(b *reader, fitted []float64) error {
		copy(values[b.from:], fitted)
		return nil
	}); err != nil {
		return nil, err
	}
	return values, nil
}

// Residuals returns y less the fitted value for each row of d, rounded once. The
// rows may be the fit's or new ones. A row that the options leave out, as they would in [Fit], gets NaN.
func (r *Result) Residuals(d *Design, y []float64, opts ...Option) ([]float64, error) {
	s, err := r.observedRows(d, y, opts, "Residuals")
	if err != nil {
		return nil, err
	}
	residuals := slices.Repeat([]float64{math.NaN()}, s.rows)
	if err := r.eachValue(s, func(b *reader, values []float64) error {
		if len(values) == b.span {
			copy(residuals[b.from:], values)
			return nil
		}
		for i, v := range values {
			residuals[b.row(i)] = v
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return residuals, nil
}

// observedRows returns d's rows and their y, read as the columns of the fit.
func (r *Result) observedRows(d *Design, y []float64, opts []Option, call string) (*sample, error) {
	if r.empty() {
		return nil, errNoFit
	}
	s := new(sample)
	err := s.opts.Parse(opts, fitOptions, call)
	if err == nil {
		err = s.take(d, y)
	}
	if err == nil {
		err = s.conform(r.model, d)
	}
	if err == nil {
		err = s.checkPolynomials()
	}
	return s, err
}

var errNoFit = fmt.Errorf("%w: the result is empty, and not that of a fit", ErrShape)

// newRows returns d's rows, read as the columns of the fit.
func (r *Result) newRows(d *Design) (*sample, error) {
	if r.empty() {
		return nil, errNoFit
	}
	if err := d.Err(); err != nil {
		return nil, err
	}
	s := &sample{inputs: d.inputs, rows: d.length()}
	if err := s.conform(r.model, d); err != nil {
		return nil, err
	}
	return s, s.checkPolynomials()
}

// eachValue passes each block of s to visit, with its fitted values, or with its
// residuals if s has a y. Blocks come in any order.
func (r *Result) eachValue(s *sample, visit func(b *reader, values []float64) error) error {
	y := r.sums.Axes[r.y()]
	gamma := r.gamma
	if r.constants() != 0 { // the caller's constant column may hold other values now
		gamma = slices.Clone(gamma)
		gamma[r.constant] = r.constantSlope()
	}
	return s.pass(pass{columns: r.y() + 1, visit: func(b *reader) error {
		if err := b.expand(); err != nil {
			return err
		}
		if b.anyNotFiniteUnused(gamma) {
			return b.notFinite()
		}
		residuals := b.panel.Residuals(&b.block, r.sums.Axes, gamma)
		if b.y == nil { // they are those of y = 0
			for i := range b.block.Rows {
				residuals.Hi[i] = -dd.Num{Hi: residuals.Hi[i], Lo: residuals.Lo[i]}.Plus(-y.Shift).Hi + 0
			}
		}
		values := residuals.Hi[:b.block.Rows]
		gram.Shift(residuals, values, y.Exp, 0)
		if !allFinite(values) {
			return b.notFinite()
		}
		if err := r.estimable(b); err != nil {
			return err
		}
		return visit(b, values)
	}})
}

// anyNotFiniteUnused looks for NaN and Inf in the columns that a zero coefficient would hide.
func (r *reader) anyNotFiniteUnused(gamma []dd.Num) bool {
	for j, c := range r.model.columns {
		if gamma[j+1].Hi == 0 && !allFinite(r.values[c.term]) {
			return true
		}
	}
	return false
}

// constantSlope is the coefficient of the caller's constant column, on that column's axis.
func (r *Result) constantSlope() dd.Num {
	if r.model.termOf(r.constant).kind == constantTerm && len(r.model.polynomials) > 0 {
		return dd.Num{} // bare rows cannot stand for such a design, so the column is 1
	}
	v := slices.Clone(r.gamma)
	v[0] = v[0].Plus(r.sums.Axes[r.y()].Shift)
	r.toCaller(v, false)
	return v[r.constant]
}

func (r *Result) estimable(b *reader) error {
	if len(r.dropped) == 0 {
		return nil
	}
	var z, work []dd.Num
	for i := range b.block.Rows {
		z = r.workingRow(z, &b.block, i)
		if j := r.uncertainty().breaks(z, &work); j != 0 {
			return r.notEstimable(b.row(i), j)
		}
	}
	return nil
}

func (r *Result) notEstimable(row, j int) error {
	return fmt.Errorf("%w: row %d cannot be estimated, as the dropped column %q does not follow the others there as it did in the fit",
		ErrSingular, row, r.model.name(j-1))
}

// workingRow returns row i of a block in the working columns, in z's memory.
func (r *Result) workingRow(z []dd.Num, b *gram.Block, i int) []dd.Num {
	z = append(z[:0], dd.Of(1))
	for j := 1; j < r.y(); j++ {
		z = append(z, b.Columns[j-1].At(i, r.sums.Axes[j]))
	}
	if r.constants() == 0 || z[r.constant].Hi == 0 {
		return z
	}
	// The caller's constant column has moved. That adds a multiple of the
	// working row of the point where every other column is 0.
	moved := z[r.constant].Div(dd.Of(r.sums.Axes[r.constant].Shift))
	z[0], z[r.constant] = z[0].Add(moved), dd.Num{}
	for j := 1; j < r.y(); j++ {
		if j != r.constant {
			z[j] = z[j].AddMul(moved, dd.Of(-r.sums.Axes[j].Shift))
		}
	}
	for _, p := range r.model.polynomials {
		if p.base != 0 {
			continue
		}
		unit, power := r.sums.Axes[p.powers[0]].Exp, moved
		for k, j := range p.powers {
			power = power.Times(dd.Ldexp(-p.centre, -unit))
			z[j] = z[j].Add(power.Ldexp((k+1)*unit - r.sums.Axes[j].Exp))
		}
	}
	return z
}
