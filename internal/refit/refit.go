// Package refit solves least-squares problems again and again, for the steps of an iterative fit.
//
// In a [Problem] the columns are the caller's design, and each step brings a working response: a y and a weight for
// each row, which are computed a block at a time and never stored. Generalised linear models and robust fits work that
// way. In [Columns] the columns change too, as the Jacobian of a nonlinear fit does. Both keep their memory from step
// to step, and both leave out the solver's last and costliest refinement, since the next step corrects this one.
package refit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
	"github.com/lsq/lsq/internal/solvers"
)

// Settings are what the caller has said about a Problem.
type Settings struct {
	Rows    rows.Choice
	Solving solve.Settings
	Limits  parallel.Limits
}

// A Problem is a design whose y and weights change from step to step. Open it, give it data by [Problem.Take],
// call [Problem.Sum] and [Problem.Solve] for each step, and close it.
type Problem struct {
	Rows  *rows.Sample
	First solve.Solution // the first solution, which fixes the columns that are estimated
	Held  *Held          // a coefficient that each solution is to have, or nil

	// Float64Sums lets every step of a wide problem take the solver's float64 rung, for as long as that serves.
	// Otherwise only a first step without a penalty does.
	Float64Sums bool

	solving     solve.Settings
	solver      *solve.Solver
	equations   *model.Equations // of the latest Sum
	centred     *model.Model     // the columns about the centres of the latest solution, or nil before the first
	sensitivity float64          // of the first solution, which is about its condition number
	subsampled  bool

	needsDoubleDouble bool // the float64 rung did not give the latest solution
}

// Held gives the coefficient of one column, counting from 1, a fixed value.
type Held struct {
	Column int
	Value  float64
}

// Open begins a problem.
func Open(s Settings) *Problem {
	s.Solving.Limits = s.Limits
	return &Problem{Rows: rows.Open(&s.Rows, s.Limits), solving: s.Solving, solver: solvers.Pool().Open()}
}

// Close lets go of the caller's data.
func (p *Problem) Close() {
	p.Rows.Close()
	p.solver.Close()
}

// Take reads the design, and looks up its labels once for all the steps.
func (p *Problem) Take(d *rows.Design, y []float64) error {
	if err := d.RefuseAbsorbed("an iterative fit"); err != nil {
		return err
	}
	if err := p.Rows.Take(d, y); err != nil {
		return err
	}
	return p.Rows.ResolveLabels()
}

// Limits returns what the caller allows the computation.
func (p *Problem) Limits() parallel.Limits { return p.solving.Limits }

// Cancelled returns the error of a call whose context is done, and otherwise nil.
// A search that takes a failed step as a reason to try another must ask before it does.
func (p *Problem) Cancelled() error { return p.solving.Limits.Watch.Err() }

// SetRidge changes the penalty of the solutions to come, as when the working
// weights are in another unit than the caller's.
func (p *Problem) SetRidge(lambda float64) { p.solving.Ridge = lambda }

// Subsample makes every pass from now on read one block of rows out of so many, or all of them for 1.
func (p *Problem) Subsample(thinning int) {
	p.Rows.Thin(thinning)
	p.subsampled = thinning > 1
}

// Subsampled reports whether the passes are reading only some of the blocks.
func (p *Problem) Subsampled() bool { return p.subsampled }

// Restart makes the next solution the first one again.
func (p *Problem) Restart() { p.centred = nil }

// Sum forms the normal equations of a working response, or for nil of the caller's own y and weights.
func (p *Problem) Sum(r rows.Response) (err error) {
	p.Rows.Substitute(r)
	switch {
	case p.centred == nil:
		demands := p.solving.Demands()
		demands.DoubleDouble = demands.DoubleDouble && !p.Float64Sums
		p.equations, err = p.Rows.NormalEquations(demands)
	case p.Float64Sums && !p.needsDoubleDouble:
		p.equations, err = p.Rows.SumQuickly(p.centred)
	default:
		p.equations, err = p.Rows.Sum(p.centred)
	}
	return err
}

// Equations returns the normal equations of the latest Sum.
func (p *Problem) Equations() *model.Equations { return p.equations }

// Solve sets fit to the solution of the latest Sum.
// Weights can make a column dependent, and it is an error if they leave other columns than the first solution had.
func (p *Problem) Solve(fit *Predictor) error {
	x, err := p.solver.Step(p.equations, p.Rows, &p.solving)
	switch {
	case err != nil:
		return err
	case p.centred == nil:
		p.First.Set(x)
		p.sensitivity = p.solver.Sensitivity()
	case !slices.Equal(x.Dropped, p.First.Dropped):
		return fmt.Errorf("%w: the rows that count do not determine every coefficient", check.ErrSingular)
	}
	p.centred = x.Model
	p.needsDoubleDouble = x.Precision == model.DoubleDouble
	if p.Held != nil {
		p.solver.Hold(p.Held.Column, p.Held.Value)
	}
	fit.set(x)
	return nil
}

// Undetermined reports whether an error means that the rows which have weight do not determine every coefficient.
func Undetermined(err error) bool {
	return errors.Is(err, check.ErrSingular) || errors.Is(err, check.ErrTooFewRows)
}

// LogDet returns ln det(MᵀWM) for the latest solution, less a constant.
func (p *Problem) LogDet() float64 { return p.solver.LogDet() }

// WellConditioned reports whether rounding the first solution's working columns to
// float64 would cost under four digits.
func (p *Problem) WellConditioned() bool { return p.sensitivity < 1e4 }

// Residuals sets out to y less the fitted values, in the rows that take part.
// Both slices have an entry for each of the caller's rows.
func (p *Problem) Residuals(out []float64, f *Predictor, y []float64) error {
	return p.Rows.Each(func(b *rows.Block) error {
		b.Y = b.Gather(b.Buffer(), y)
		residuals, err := f.Residuals(b)
		b.Scatter(out, residuals)
		return err
	})
}
