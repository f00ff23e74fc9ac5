package lsq

import (
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
)

// Estimates are coefficients with their standard errors, tests and confidence intervals. The results of
// packages nonlinear, glm and robust embed them, and a [Result] has the same methods.
type Estimates infer.Estimates

// NewEstimates returns the estimates of a fit of your own, and copies its arguments. df is the degrees of
// freedom of their t distribution, or +Inf for the normal distribution. Both the covariance and the standard
// errors are needed, because a variance can overflow where its root does not.
func NewEstimates(names []string, coef, stdErr []float64, covariance [][]float64, df float64) (Estimates, error) {
	lengths := []int{len(names), len(stdErr), len(covariance)}
	rows := slices.Clone(covariance)
	for i, row := range covariance {
		lengths = append(lengths, len(row))
		rows[i] = slices.Clone(row)
	}
	for _, n := range lengths {
		if err := check.Length("a list of names, standard errors or covariances", n, len(coef)); err != nil {
			return Estimates{}, err
		}
	}
	e := infer.NewEstimates(slices.Clone(names), slices.Clone(coef), slices.Clone(stdErr), rows, df)
	return Estimates(e), nil
}

// Names returns the names of the coefficients.
func (e Estimates) Names() []string { return infer.Estimates(e).Names() }

// Coef returns the coefficients.
func (e Estimates) Coef() []float64 { return infer.Estimates(e).Coef() }

// StdErr returns the standard errors of the coefficients.
func (e Estimates) StdErr() []float64 { return infer.Estimates(e).StdErr() }

// Covariance returns the covariance matrix of the coefficients.
func (e Estimates) Covariance() [][]float64 { return infer.Estimates(e).Covariance() }

// TValues returns each coefficient divided by its standard error. If the scale of the noise is known, these
// are z values.
func (e Estimates) TValues() []float64 { return infer.Estimates(e).TValues() }

// PValues returns the two-sided p-value for each coefficient being 0.
func (e Estimates) PValues() []float64 { return infer.Estimates(e).PValues() }

// CoefIntervals returns a confidence interval for each coefficient, at a level such as 0.95.
// The ends are NaN if the level is not between 0 and 1.
func (e Estimates) CoefIntervals(level float64) (lo, hi []float64) {
	return infer.Estimates(e).CoefIntervals(level)
}

// Derive estimates a function of the coefficients, as [Result.Derive] does. Estimates have their covariance only in
// float64, so they refuse more functions whose terms cancel. Under a sandwich, the answer has the least degrees of
// freedom among the coefficients that f uses.
func (e Estimates) Derive(f func(coef []float64) float64) (Estimates, error) {
	derived, err := infer.Estimates(e).Derive(f)
	return Estimates(derived), err
}

// String returns the estimates as an aligned table.
func (e Estimates) String() string { return infer.Estimates(e).Summary() }

// A Test is the outcome of an F test, or of a χ² test if the scale of the noise is known. A test from package
// mle's GoodnessOfFit has a distance as its statistic, and no degrees of freedom.
type Test struct {
	Statistic float64
	DF        int     // the degrees of freedom of χ², or of F's numerator
	ErrorDF   int     // the degrees of freedom of F's denominator, rounded, or 0 for a χ² test
	P         float64 // the p-value: the chance of so large a statistic if the simpler model holds
}

// String returns the test on one line.
func (t Test) String() string { return infer.Test(t).String() }
