package refit

import (
	"errors"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// A Predictor is a solution that can be evaluated on the blocks of its problem, in either of two ways.
// [Predictor.Fitted] and [Predictor.Residuals] work in double-double. [Predictor.Rounded] and [Predictor.Combine] work
// in plain float64, which is quicker, and is good enough where the problem is well conditioned.
type Predictor struct {
	solve.Solution
	gamma []dd.Num // its working coefficients, in a form that also holds for rows that had no weight
}

// set makes f a copy of x.
func (f *Predictor) set(x *solve.Solution) {
	f.Solution.Set(x)
	f.gamma = x.GammaForNewRows(f.gamma, false)
}

// NewPredictor returns the predictor of a copy of x.
func NewPredictor(x *solve.Solution) *Predictor {
	f := new(Predictor)
	f.set(x)
	return f
}

// Clone returns a copy.
func (f *Predictor) Clone() *Predictor { return NewPredictor(&f.Solution) }

// Moved returns a copy with each step, in the units of y, added to the coefficient of its working column.
// The copy's sums and statistics are still those of f, so it is good only for its coefficients and predictions.
func (f *Predictor) Moved(columns []int, steps []float64) *Predictor {
	c := f.Clone()
	for k, j := range columns {
		c.Gamma[j] = c.Gamma[j].Plus(dd.Ldexp(steps[k], -f.YAxis().Exp))
	}
	c.FollowGamma()
	c.gamma = c.GammaForNewRows(c.gamma, false)
	return c
}

// Fitted returns Mc for each row of a block.
func (f *Predictor) Fitted(b *rows.Block) ([]float64, error) {
	if err := b.Expand(f.Model); err != nil {
		return nil, err
	}
	return b.Fitted(&f.Basis, f.gamma), nil
}

// Residuals returns y − Mc for each row of a block.
func (f *Predictor) Residuals(b *rows.Block) ([]float64, error) {
	if err := b.Expand(f.Model); err != nil {
		return nil, err
	}
	residuals := b.Residuals(&f.Basis, f.gamma)
	return residuals, b.CheckValues(residuals, nil)
}

// errNotConstant means that the column which served as a solution's constant has another value in some row.
var errNotConstant = errors.New("the constant column is not constant")

// Rounded returns some of a block's working columns in plain float64, one in each row of a matrix.
// Unless reach is nil, it raises each entry of that to the largest magnitude in its column.
func (f *Predictor) Rounded(b *rows.Block, columns []int, reach []float64) (z kernel.Matrix, err error) {
	if err := b.Expand(f.Model); err != nil {
		return z, err
	}
	z, ok := b.Rounded(&f.Basis, columns, reach)
	if !ok {
		return z, errNotConstant
	}
	return z, nil
}

// Combine returns Mc less [Predictor.Base] for each row of a block, from the columns z that Rounded returned.
func (f *Predictor) Combine(b *rows.Block, columns []int, z kernel.Matrix) []float64 {
	fitted := b.Buffer()
	clear(fitted)
	for k, j := range columns {
		kernel.AddScaled(fitted, dd.Ldexp(f.Gamma[j].Hi, f.YAxis().Exp), z.Row(k, b.Rows))
	}
	return fitted
}

// Base returns the part of every fitted value that Combine leaves out, so that a far origin of y costs no digits.
func (f *Predictor) Base() float64 { return dd.Ldexp(f.YAxis().Shift, f.YAxis().Exp) }
