package lsq

import (
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// Fit finds the coefficients c that make Mc closest to y, for the matrix M
// that the design describes:
//
//	minimise Σ wᵢ·(yᵢ − (Mc)ᵢ)²
//
// It forms the normal equations MᵀM·c = Mᵀy in about twice the precision of a
// float64, solves them, and refines the answer if its error bound calls for
// that. Each coefficient is the exact one, to within one unit in the last place
// or a term too small to matter. Where the data does not determine c, Fit returns [ErrSingular].
func Fit(d *Design, y []float64, opts ...Option) (*Result, error) {
	var options option.Set
	if err := options.Parse(opts, fitOptions, "Fit"); err != nil {
		return nil, err
	}
	if constraints := options.Given & (option.Ridge | option.Bounds); constraints != 0 {
		if err := d.data().RefuseAbsorbed(constraints.String()); err != nil {
			return nil, err
		}
	}

	// The design has chosen the function. Write y = Mc + ε: lay out the columns
	// of M, for the rows that count.
	sample := rows.Open(&options.Rows, options.Limits)
	defer sample.Close()
	if err := sample.Take(d.data(), y); err != nil {
		return nil, err
	}
	fit, err := leastSquares(sample, &options.Solving, classical)
	if err != nil {
		return nil, err
	}

	// Clusters, UnequalSpread and Autocorrelated need another pass, for the standard errors.
	return newResult(fit.Sandwich(sample, options.Spread))
}

// fitOptions are the options that Fit takes.
const fitOptions = option.Reading | option.Solving | option.Errors

// A source is the rows of a fit: the caller's data, or a stream's sums.
type source interface {
	NormalEquations(model.Demands) (*model.Equations, error)
	solve.Rows
}

// leastSquares is the rest of the textbook's method, which every linear fit follows.
// The solution lasts only as long as the solver does, so finish must copy it into a fit.
func leastSquares(
	data source, settings *solve.Settings, finish func(*solve.Solution) *infer.Fit,
) (*infer.Fit, error) {
	// Compute MᵀM and Mᵀy, usually in one pass over the rows.
	equations, err := data.NormalEquations(settings.Demands())
	if err != nil {
		return nil, err
	}

	// Solve MᵀM·c = Mᵀy, by Cramer's rule or by elimination (see factoring.go).
	// The solver goes back to the data only if its error bound asks for that.
	solver := solvers.Open()
	defer solver.Close()
	if settings.Bounds.Given() && settings.Ridge == 0 {
		return solveWithin(solver, equations, data, *settings, finish)
	}
	solution, err := solver.Solve(equations, data, settings)
	if err != nil {
		return nil, err
	}

	// Put c back into the function.
	return finish(solution), nil
}

// solveWithin solves under bounds. It first solves without them, as the standard errors come from that free fit,
// and as it is the answer if it keeps to them.
func solveWithin(
	solver *solve.Solver, equations *model.Equations, data source, settings solve.Settings,
	finish func(*solve.Solution) *infer.Fit,
) (*infer.Fit, error) {
	lower, upper, err := settings.Bounds.For(equations.Model.Width())
	if err != nil {
		return nil, err
	}
	unbounded := settings
	unbounded.Bounds = solve.Bounds{Lower: lower, Upper: upper}.Fixing()
	var free *infer.Fit // which stays nil if the data does not determine it
	solution, err := solver.Solve(equations, data, &unbounded)
	if check.Stopped(err) {
		return nil, err
	}
	if err == nil {
		free = finish(solution)
		if free.Inside(lower, upper) {
			return free.Within(lower, upper), nil
		}
	}
	solution, err = solver.Solve(equations, data, &settings)
	if err != nil {
		return nil, err
	}
	return finish(solution).HeldWithin(lower, upper, free), nil
}

// classical finishes a fit with the usual covariance, σ²·(MᵀWM)⁻¹.
func classical(solution *solve.Solution) *infer.Fit { return infer.New(solution, infer.Classical) }

// newResult gives a fit its public type, unless there is an error to pass on.
func newResult(fit *infer.Fit, err error) (*Result, error) {
	if err != nil {
		return nil, err
	}
	return (*Result)(fit.Handle()), nil
}
