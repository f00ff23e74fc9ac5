package robust

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
)

// A Result is a finished fit. It never changes, is safe for concurrent use, and
// keeps none of the caller's data. Its standard errors hold for large samples,
// and its tests and intervals use Student's t. A statistic that the fit does not
// define is NaN, as are all those of a nil or zero Result.
type Result struct {
	lsq.Estimates
	fit        *infer.Fit // has the coefficients
	errors     *infer.Fit // has their covariance, once it is scaled
	scale      float64
	df         float64 // of the t distribution
	unknown    []int   // the coefficients that have no standard errors, where others do
	note       string  // why
	sigma      float64
	loss       float64
	weights    []float64
	method     string
	iterations int
}

var none = &Result{fit: infer.None, errors: infer.None, sigma: math.NaN(), loss: math.NaN()}

func (r *Result) orNone() *Result {
	if r == nil || r.fit == nil {
		return none
	}
	return r
}

// newResult has the coefficients, and no errors yet.
func (p *problem) newResult(method string) *Result {
	return &Result{fit: infer.New(&p.fit.Solution, infer.Classical), errors: infer.New(&p.First, infer.Classical), scale: math.NaN(), sigma: math.NaN(),
		df: float64(p.count - p.fit.Rank()), method: method, iterations: p.iterations}
}

func (r *Result) estimated() *Result {
	r.errors = r.errors.Scaled(infer.Scale{Sigma: r.scale, DF: r.df, Unknown: r.unknown})
	r.Estimates = lsq.Estimates(r.errors.Estimates(r.fit.Coef()))
	return r
}

// DF returns the residual degrees of freedom: the rows, less the coefficients that were estimated.
func (r *Result) DF() int { return r.orNone().errors.Score().DF() }

// Dropped returns the numbers of the columns that [lsq.DropDependent] removed.
func (r *Result) Dropped() []int { return r.orNone().fit.Dropped() }

// Iterations returns the number of steps that the fit took.
func (r *Result) Iterations() int { return r.orNone().iterations }

// Loss returns what the fit minimised.
func (r *Result) Loss() float64 { return r.orNone().loss }

// Sigma returns the scale: the median absolute residual over 0.6745, which for normal errors estimates their standard deviation.
func (r *Result) Sigma() float64 { return r.orNone().sigma }

// Weights returns how much each row counts in an M-estimate, from 1 down to 0
// for an outlier, and NaN for a row that was left out. It is nil for a quantile fit.
func (r *Result) Weights() []float64 { return slices.Clone(r.orNone().weights) }

// Predict is [lsq.Result.Predict] for this fit.
func (r *Result) Predict(d *lsq.Design) ([]float64, error) {
	return r.orNone().fit.Predict((*rows.Design)(d), check.Watch{})
}

// Residuals is [lsq.Result.Residuals] for this fit.
func (r *Result) Residuals(d *lsq.Design, y []float64, opts ...Option) ([]float64, error) {
	var set option.Set
	if err := set.Parse(opts, option.Reading|option.Solving|option.Errors, "Residuals"); err != nil {
		return nil, err
	}
	return r.orNone().fit.Residuals((*rows.Design)(d), y, &set.Rows, set.Limits)
}

// MeanIntervals returns a confidence interval for each value of [Result.Predict], at a level such as 0.95.
func (r *Result) MeanIntervals(d *lsq.Design, level float64) (lo, hi []float64, err error) {
	values, err := r.Predict(d)
	if err != nil {
		return nil, nil, err
	}
	_, stdErr, err := r.errors.PredictWithErrors((*rows.Design)(d), check.Watch{})
	if err != nil {
		return nil, nil, err
	}
	return infer.Intervals(values, stdErr, nil, level, r.df)
}

// TestTerm is [lsq.Result.TestTerm] for this fit.
func (r *Result) TestTerm(name string) (lsq.Test, error) {
	test, err := r.orNone().errors.TestTerm(name, r.Coef())
	return lsq.Test(test), err
}

// Combine is [lsq.Result.Combine] for this fit.
func (r *Result) Combine(weights []float64) (lsq.Estimates, error) {
	e, err := r.orNone().fit.Combine(weights, r.orNone().errors)
	return lsq.Estimates(e), err
}

// String returns a table of the coefficients, and the statistics of the fit.
func (r Result) String() string {
	if r.orNone() == none {
		return infer.NoFit
	}
	discounted := ""
	if r.weights != nil {
		discounted = fmt.Sprint("rows with less than half their weight: ", len(slices.DeleteFunc(r.Weights(), func(w float64) bool { return !(w < 0.5) })))
	}
	loss := fmt.Sprintf("%s: loss %s, scale %s on %d degrees of freedom", r.method, report.Number(r.loss), report.Number(r.sigma), r.DF())
	return infer.Estimates(r.Estimates).Summary(append([]string{loss, discounted, r.note}, r.fit.LeftOutLines()...)...)
}

// The methods of the embedded Estimates are repeated here, so that a nil result has them too.

// Names returns the names of the coefficients.
func (r *Result) Names() []string { return r.orNone().Estimates.Names() }

// Coef returns the coefficients.
func (r *Result) Coef() []float64 { return r.orNone().Estimates.Coef() }

// StdErr returns their standard errors.
func (r *Result) StdErr() []float64 { return r.orNone().Estimates.StdErr() }

// Covariance returns their covariance matrix.
func (r *Result) Covariance() [][]float64 { return r.orNone().Estimates.Covariance() }

// TValues returns each coefficient over its standard error.
func (r *Result) TValues() []float64 { return r.orNone().Estimates.TValues() }

// PValues returns the two-sided p-value for each coefficient being 0.
func (r *Result) PValues() []float64 { return r.orNone().Estimates.PValues() }

// CoefIntervals returns a confidence interval for each coefficient, at a level such as 0.95.
func (r *Result) CoefIntervals(level float64) (lo, hi []float64) {
	return r.orNone().Estimates.CoefIntervals(level)
}
