package lsq

import (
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
// that. Each coefficient is the exact one, to within one ulp or a term too
// small to matter. Where the data does not determine c, it returns [ErrSingular].
func Fit(d *Design, y []float64, opts ...Option) (_ *Result, err error) {
	// The design has chosen the function. Write y = Mc + ε: lay out the columns
	// of M, for the rows that count.
	sample := rows.Open(opts, fitOptions, "Fit")
	defer sample.Close()
	defer sample.Options.Catch(&err)
	if err := sample.Take(d.data(), y); err != nil {
		return nil, err
	}
	r, err := leastSquares(sample, &sample.Options, newResult)
	return withErrors(r, err, r, sample)
}

const fitOptions = option.Reading | option.Solving | option.Errors

// A source is the rows of a fit: the caller's data, or a stream's sums.
type source interface {
	NormalEquations() (*model.Equations, error)
	solve.Rows
}

// leastSquares is the rest of the textbook's method, which every linear fit follows.
func leastSquares[T any](data source, options *option.Set, keep func(*solve.Solution) *T) (*T, error) {
	// Compute MᵀM and Mᵀy, usually in one pass over the rows.
	equations, err := data.NormalEquations()
	if err != nil {
		return nil, err
	}

	// Solve MᵀM·c = Mᵀy, by Cramer's rule or by elimination (see normal.go).
	// The solver goes back to the data only if its error bound asks for that.
	solver := solve.Open()
	defer solver.Close()
	solution, err := solver.Solve(equations, data, options)
	if err != nil {
		return nil, err
	}

	// Put c back into the function: a result that outlives the solver's memory.
	return keep(solution), nil
}

func newResult(solution *solve.Solution) *Result { return (*Result)(infer.New(solution).Handle()) }

// withErrors goes over the rows again if an option asks for errors that allow for groups, time or unequal spread. r is the fit's result.
func withErrors[T any](fit *T, err error, r *Result, sample *rows.Sample) (*T, error) {
	if err == nil {
		err = r.fit().FindErrors(sample, false)
	}
	if err != nil {
		return nil, err
	}
	return fit, nil
}
