package lsq

import (
	"strings"

	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
)

// constraints are what kept a fit from plain least squares. They speak of the
// caller's coefficients, so such a fit takes its powers about 0.
type constraints struct {
	ridge  float64
	held   []int     // the columns of the sums whose coefficients are at a bound
	values []float64 // those bounds, during the fit
	exempt int       // the column that the penalty spares, during the fit
}

func (f *fitter) constrained() bool { return f.opts.Ridge > 0 || f.opts.Has(option.Bounds) }

func (b *basis) ridge() float64 {
	if b.constraints == nil {
		return 0
	}
	return b.constraints.ridge
}

func (b *basis) held() []int {
	if b.constraints == nil {
		return nil
	}
	return b.constraints.held
}

// AtBound returns the numbers of the columns whose coefficients [Bounds] holds back.
// If there are any, or the fit has a [Ridge] penalty, the usual theory does not
// apply, and σ, standard errors, tests and intervals are NaN.
func (r *Result) AtBound() (columns []int) {
	if r.empty() {
		return nil
	}
	for _, j := range r.held() {
		columns = append(columns, j-1)
	}
	return columns
}

func (r *Result) explainConstraints() string {
	var reasons []string
	if r.ridge() > 0 {
		reasons = append(reasons, "the ridge penalty "+report.Number(r.ridge())+" biases the coefficients")
	}
	if len(r.held()) > 0 {
		reasons = append(reasons, "a bound holds back "+report.List(r.Names(), r.AtBound()))
	}
	return "no standard errors or tests: " + strings.Join(reasons, ", and ")
}
