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
)

// A Problem is a design whose y and weights change from step to step. Close it afterwards.
type Problem struct {
	*rows.Sample
	First solve.Solution // which fixes the columns that are estimated

	solver    *solve.Solver
	equations *model.Equations
	centred   *model.Model // about the centres of the last solution
}

// Open is rows.Open for a Problem.
func Open(opts []option.Option, allowed option.Kind, call string) *Problem {
	return &Problem{Sample: rows.Open(opts, allowed, call), solver: solve.Open()}
}

// Close lets go of the caller's data.
func (p *Problem) Close() {
	p.Sample.Close()
	p.solver.Close()
}

// Take reads the design, and looks up its labels.
func (p *Problem) Take(d *rows.Design, y []float64) error {
	err := p.Sample.Take(d, y)
	if err == nil {
		p.Resolve()
	}
	return err
}

// Sum forms the normal equations of a working response, or for nil of the caller's own y and weights.
func (p *Problem) Sum(r rows.Response) (err error) {
	p.Substitute(r)
	if p.centred == nil {
		p.equations, err = p.NormalEquations()
	} else {
		p.equations, err = p.Sample.Sum(p.centred)
	}
	return err
}

// Solve solves the latest of those into fit. Weights can make a column
// dependent, so it requires the columns of the first solution.
func (p *Problem) Solve(fit *Predictor) error {
	x, err := p.solver.Solve(p.equations, p.Sample, &p.Options)
	switch {
	case err != nil:
		return err
	case p.centred == nil:
		p.First.Set(x)
	case !slices.Equal(x.Dropped, p.First.Dropped):
		return fmt.Errorf("%w: the rows that count do not determine every coefficient", check.ErrSingular)
	}
	p.centred = x.Model
	fit.Set(x)
	fit.gamma = x.AnyRow(fit.gamma)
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

// Residuals sets out to y less the fitted values, in the rows that take part. Both have an entry for each of the caller's rows.
func (p *Problem) Residuals(out []float64, f *Predictor, y []float64) error {
	return p.Each(func(b *rows.Block) error {
		b.Y = b.Gather(b.Buffer(), y)
		if err := b.Expand(f.Model); err != nil {
			return err
		}
		residuals := b.Residuals(&f.Basis, f.gamma)
		b.Scatter(out, residuals)
		return b.CheckValues(residuals, nil)
	})
}

// Lists are a working response that is given in full, with an entry for each of the caller's rows.
type Lists struct {
	Y, W []float64
	Kind option.Kind // of W
}

// Begin implements [rows.Response].
func (*Lists) Begin() {}

// Weighting implements [rows.Response].
func (l *Lists) Weighting() option.Kind { return l.Kind }

// Respond implements [rows.Response].
func (l *Lists) Respond(b *rows.Block, y, w []float64) error {
	b.Gather(y, l.Y)
	b.Gather(w, l.W)
	return nil
}
