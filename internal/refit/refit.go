// Package refit solves one least-squares problem again and again, for an
// iterative fit. The design is resolved once, and the memory is reused.
package refit

import (
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
	"github.com/lsq/lsq/internal/solvers"
)

// A Problem is a design whose y and weights change from step to step. Close it afterwards.
type Problem struct {
	*rows.Sample
	Options option.Set
	First   solve.Solution // which fixes the columns that are estimated
	Held    *Held          // a coefficient that each solution is to have, or nil

	solver      *solve.Solver
	equations   *model.Equations
	sensitivity float64      // of the first solution
	centred     *model.Model // about the centres of the last solution
}

// Held is the coefficient of a column.
type Held struct {
	Column int
	Value  float64
}

// LogDet is solve.Solver.LogDet for the last solution.
func (p *Problem) LogDet() float64 { return p.solver.LogDet() }

// Open parses the options, and begins a Problem.
func Open(opts []option.Option, allowed option.Kind, call string) (*Problem, error) {
	p := new(Problem)
	if err := p.Options.Parse(opts, allowed, call); err != nil {
		return nil, err
	}
	p.Sample = rows.Open(&p.Options.Rows, p.Options.Limits)
	p.solver = solvers.Pool().Open()
	return p, nil
}

// Close lets go of the caller's data.
func (p *Problem) Close() {
	p.Sample.Close()
	p.solver.Close()
}

// Take reads the design, and looks up its labels.
func (p *Problem) Take(d *rows.Design, y []float64) error {
	if err := d.RefuseAbsorbed("an iterative fit"); err != nil {
		return err
	}
	err := p.Sample.Take(d, y)
	if err == nil {
		err = p.Resolve()
	}
	return err
}

// Sum forms the normal equations of a working response, or for nil of the caller's own y and weights.
func (p *Problem) Sum(r rows.Response) (err error) {
	p.Substitute(r)
	if p.centred == nil {
		p.equations, err = p.NormalEquations(p.Options.Solving.Demands())
	} else {
		p.equations, err = p.Sample.Sum(p.centred)
	}
	return err
}

// Solve solves the latest of those into fit. Weights can make a column
// dependent, so it requires the columns of the first solution.
func (p *Problem) Solve(fit *Predictor) error {
	x, err := p.solver.Step(p.equations, p.Sample, &p.Options.Solving)
	switch {
	case err != nil:
		return err
	case p.centred == nil:
		p.First.Set(x)
		p.sensitivity = p.solver.Sensitivity()
	case !slices.Equal(x.Dropped, p.First.Dropped):
		return fmt.Errorf("%w: the rows that count do not determine every coefficient", check.ErrSingular)
	}
	if p.centred = x.Model; p.Held != nil {
		p.solver.Hold(p.Held.Column, p.Held.Value)
	}
	fit.Set(x)
	fit.gamma = x.AnyRow(fit.gamma, false)
	return nil
}

// A Predictor is a solution that can be evaluated on the problem's blocks.
type Predictor struct {
	solve.Solution
	gamma []dd.Num
}

// Fitted returns Mc for each row of the block.
func (f *Predictor) Fitted(b *rows.Block) ([]float64, error) {
	if err := b.Expand(f.Model); err != nil {
		return nil, err
	}
	return b.Fitted(&f.Basis, f.gamma), nil
}

// Residuals returns y less that.
func (f *Predictor) Residuals(b *rows.Block) ([]float64, error) {
	if err := b.Expand(f.Model); err != nil {
		return nil, err
	}
	residuals := b.Residuals(&f.Basis, f.gamma)
	return residuals, b.CheckValues(residuals, nil)
}

// Clone returns a copy.
func (f *Predictor) Clone() *Predictor {
	c := &Predictor{gamma: slices.Clone(f.gamma)}
	c.Set(&f.Solution)
	return c
}

// Moved returns a copy that only predicts, with each step, in the units of y, added to the coefficient of its working column.
func (f *Predictor) Moved(columns []int, steps []float64) *Predictor {
	c := f.Clone()
	for k, j := range columns {
		c.Gamma[j] = c.Gamma[j].Plus(dd.Ldexp(steps[k], -f.YAxis().Exp))
	}
	c.FollowGamma()
	c.gamma = c.AnyRow(c.gamma, false)
	return c
}

// Restart forgets the first solution, and takes one block of rows out of so many from now on.
func (p *Problem) Restart(thinning int) {
	p.centred = nil
	p.Thin(thinning)
}

// FirstPredictor returns a copy of the first solution.
func (p *Problem) FirstPredictor() *Predictor {
	f := &Predictor{gamma: p.First.AnyRow(nil, false)}
	f.Set(&p.First)
	return f
}

// WellConditioned reports whether rounding the first solution's working columns to float64 would cost fewer than four digits.
func (p *Problem) WellConditioned() bool { return p.sensitivity < 1e4 }

// Equations returns the latest sums.
func (p *Problem) Equations() *model.Equations { return p.equations }

// Residuals sets out to y less the fitted values, in the rows that take part. Both have an entry for each of the caller's rows.
func (p *Problem) Residuals(out []float64, f *Predictor, y []float64) error {
	return p.Each(func(b *rows.Block) error {
		b.Y = b.Gather(b.Buffer(), y)
		residuals, err := f.Residuals(b)
		b.Scatter(out, residuals)
		return err
	})
}

// Weighted is a working response that has weights, and no state. It fills y and w for each row of a block.
type Weighted func(b *rows.Block, y, w []float64) error

// Begin implements [rows.Response].
func (Weighted) Begin() {}

// Weighting implements [rows.Response].
func (Weighted) Weighting() rows.Weighting { return rows.ByWeights }

// Respond implements [rows.Response].
func (f Weighted) Respond(b *rows.Block, y, w []float64) error { return f(b, y, w) }

// Lists returns the response that is given in full, with an entry for each of the caller's rows.
func Lists(allY, allW []float64) Weighted {
	return func(b *rows.Block, y, w []float64) error {
		b.Gather(y, allY)
		b.Gather(w, allW)
		return nil
	}
}
