package lsq

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/report"
)

// Estimates are coefficients with standard errors, and the tests and intervals
// that follow from those. The results of packages nonlinear, glm and robust
// embed them, and a [Result] has the same methods.
type Estimates struct {
	names        []string
	coef, stdErr []float64
	covariance   [][]float64
	df           float64
}

// NewEstimates copies the estimates of a fit that is built on this package.
// df is the degrees of freedom of their t distribution, or +Inf for the normal.
// The covariance comes with the standard errors, as it can overflow where they do not.
func NewEstimates(names []string, coef, stdErr []float64, covariance [][]float64, df float64) (Estimates, error) {
	lengths := []int{len(names), len(stdErr), len(covariance)}
	for _, row := range covariance {
		lengths = append(lengths, len(row))
	}
	for _, n := range lengths {
		if err := check.Length("a list of names, standard errors or covariances", n, len(coef)); err != nil {
			return Estimates{}, err
		}
	}
	return Estimates{slices.Clone(names), slices.Clone(coef), slices.Clone(stdErr), cloneRows(covariance), df}, nil
}

func cloneRows(a [][]float64) (c [][]float64) {
	for _, row := range a {
		c = append(c, slices.Clone(row))
	}
	return c
}

// Names returns the names of the coefficients.
func (e Estimates) Names() []string { return slices.Clone(e.names) }

// Coef returns the coefficients.
func (e Estimates) Coef() []float64 { return slices.Clone(e.coef) }

// StdErr returns their standard errors.
func (e Estimates) StdErr() []float64 { return slices.Clone(e.stdErr) }

// Covariance returns their covariance matrix.
func (e Estimates) Covariance() [][]float64 { return cloneRows(e.covariance) }

// TValues returns each coefficient over its standard error. Where the scale is known, that is a z value.
func (e Estimates) TValues() []float64 {
	t := e.Coef()
	for j := range t {
		if t[j] /= e.stdErr[j]; e.stdErr[j] == 0 && slices.ContainsFunc(e.stdErr, func(se float64) bool { return se > 0 }) {
			t[j] = math.NaN() // it was fixed, and not estimated
		}
	}
	return t
}

// PValues returns the two-sided p-value for each coefficient being 0.
func (e Estimates) PValues() []float64 {
	p := e.TValues()
	for j, t := range p {
		p[j] = dist.TwoSided(t, e.df)
	}
	return p
}

// CoefIntervals returns a confidence interval for each coefficient, at a level such as 0.95.
// The ends are NaN if the level is not between 0 and 1.
func (e Estimates) CoefIntervals(level float64) (lo, hi []float64) {
	critical := dist.Critical(level, e.df)
	for j, c := range e.coef {
		lo, hi = append(lo, c-critical*e.stdErr[j]), append(hi, c+critical*e.stdErr[j])
	}
	return lo, hi
}

// MarshalJSON always fails: save the fit that the estimates belong to.
func (e Estimates) MarshalJSON() ([]byte, error) { return nil, cannotSave("Estimates on their own") }

// String returns the estimates as an aligned table.
func (e Estimates) String() string {
	rows := [][]string{{"", "coefficient", "std. error", "t", "p"}}
	if math.IsInf(e.df, 1) {
		rows[0][3] = "z"
	}
	t, p := e.TValues(), e.PValues()
	for j, name := range e.names {
		rows = append(rows, []string{report.Name(name), report.Number(e.coef[j]), report.Number(e.stdErr[j]), report.Short(t[j]), report.Short(p[j])})
	}
	return report.Table(rows, 2)
}
