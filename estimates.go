package lsq

import (
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
)

// Estimates are coefficients with standard errors, and the tests and intervals
// that follow from those. The results of packages nonlinear, glm and robust
// embed them, and a [Result] has the same methods.
type Estimates infer.Estimates

// NewEstimates copies the estimates of a fit that is built on this package.
// df is the degrees of freedom of their t distribution, or +Inf for the normal.
// The covariance comes with the standard errors, as it can overflow where they do not.
func NewEstimates(names []string, coef, stdErr []float64, covariance [][]float64, df float64) (Estimates, error) {
	lengths, rows := []int{len(names), len(stdErr), len(covariance)}, slices.Clone(covariance)
	for i, row := range covariance {
		lengths, rows[i] = append(lengths, len(row)), slices.Clone(row)
	}
	for _, n := range lengths {
		if err := check.Length("a list of names, standard errors or covariances", n, len(coef)); err != nil {
			return Estimates{}, err
		}
	}
	return Estimates(infer.NewEstimates(slices.Clone(names), slices.Clone(coef), slices.Clone(stdErr), rows, df)), nil
}

// Names returns the names of the coefficients.
func (e Estimates) Names() []string { return infer.Estimates(e).Names() }

// Coef returns the coefficients.
func (e Estimates) Coef() []float64 { return infer.Estimates(e).Coef() }

// StdErr returns their standard errors.
func (e Estimates) StdErr() []float64 { return infer.Estimates(e).StdErr() }

// Covariance returns their covariance matrix.
func (e Estimates) Covariance() [][]float64 { return infer.Estimates(e).Covariance() }

// TValues returns each coefficient over its standard error. Where the scale is known, that is a z value.
func (e Estimates) TValues() []float64 { return infer.Estimates(e).TValues() }

// PValues returns the two-sided p-value for each coefficient being 0.
func (e Estimates) PValues() []float64 { return infer.Estimates(e).PValues() }

// CoefIntervals returns a confidence interval for each coefficient, at a level such as 0.95.
// The ends are NaN if the level is not between 0 and 1.
func (e Estimates) CoefIntervals(level float64) (lo, hi []float64) {
	return infer.Estimates(e).CoefIntervals(level)
}

// String returns the estimates as an aligned table.
func (e Estimates) String() string { return infer.Estimates(e).Summary() }

// A Test is the outcome of an F test, or of a χ² test where the scale is known.
// That of package mle's GoodnessOfFit has a distance as its statistic, and no degrees of freedom.
type Test struct {
	Statistic float64
	DF        int     // of χ², or of F's numerator
	ErrorDF   int     // of F's denominator, or 0 for a χ² test
	P         float64 // the chance of so large a statistic if the simpler model holds
}

// String returns the test on one line.
func (t Test) String() string { return infer.Test(t).String() }
