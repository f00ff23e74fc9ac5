package robust

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/derived"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/report"
)

// A Result is a finished fit. It never changes, is safe for concurrent use, and
// keeps none of the caller's data. Its standard errors hold for large samples,
// and its tests and intervals use Student's t. A statistic that the fit does not define is NaN.
type Result struct {
	lsq.Estimates
	fit        *lsq.Result // has the coefficients
	unscaled   *lsq.Result // has their covariance, apart from the scale
	scale      float64
	sigma      float64
	loss       float64
	weights    []float64
	method     string
	iterations int
}

// newResult takes the covariance from rows that are multiplied by the factors.
func (p *problem) newResult(fit *lsq.Result, factors []float64) (*Result, error) {
	sigmas := slices.Repeat([]float64{math.NaN()}, len(p.y))
	for _, i := range p.rows {
		sigmas[i] = min(1/factors[i], math.MaxFloat64)
	}
	unscaled, err := lsq.Fit(p.design, make([]float64, len(p.y)), append(p.passed, lsq.Sigmas(sigmas), lsq.SkipMissing())...)
	if err == nil && !derived.SameColumns(unscaled, fit) {
		err = errDegenerate
	}
	return &Result{fit: fit, unscaled: unscaled, sigma: math.NaN(), iterations: p.iterations}, err
}

func (r *Result) estimated() *Result {
	r.Estimates = derived.Estimates(r.fit.Coef(), r.unscaled, r.scale, float64(r.DF()))
	return r
}

// DF returns the residual degrees of freedom: the rows, less the coefficients that were estimated.
func (r *Result) DF() int { return r.unscaled.DF() }

// Dropped returns the numbers of the columns that [lsq.DropDependent] removed.
func (r *Result) Dropped() []int { return r.fit.Dropped() }

// Iterations returns the number of steps that the fit took.
func (r *Result) Iterations() int { return r.iterations }

// Loss returns what the fit minimised.
func (r *Result) Loss() float64 { return r.loss }

// Sigma returns the scale: the median absolute residual over 0.6745, which for normal errors estimates their standard deviation.
func (r *Result) Sigma() float64 { return r.sigma }

// Weights returns how much each row counts in an M-estimate, from 1 down to 0
// for an outlier, and NaN for a row that was left out. It is nil for a quantile fit.
func (r *Result) Weights() []float64 { return slices.Clone(r.weights) }

// Predict is [lsq.Result.Predict] for this fit.
func (r *Result) Predict(d *lsq.Design) ([]float64, error) { return r.fit.Predict(d) }

// Residuals is [lsq.Result.Residuals] for this fit.
func (r *Result) Residuals(d *lsq.Design, y []float64, opts ...Option) ([]float64, error) {
	return r.fit.Residuals(d, y, opts...)
}

// MeanIntervals returns a confidence interval for each value of [Result.Predict], at a level such as 0.95.
func (r *Result) MeanIntervals(d *lsq.Design, level float64) (lo, hi []float64, err error) {
	values, err := r.Predict(d)
	if err == nil {
		err = check.Level(level)
	}
	if err != nil {
		return nil, nil, err
	}
	reach, err := derived.Reach(r.unscaled, d)
	critical := dist.Critical(level, float64(r.DF())) * r.scale
	for i, sd := range reach {
		lo, hi = append(lo, values[i]-critical*sd), append(hi, values[i]+critical*sd)
	}
	return lo, hi, err
}

// String returns a table of the coefficients, and the statistics of the fit.
func (r *Result) String() string {
	if r == nil || r.fit == nil {
		return "no fit"
	}
	text := r.Estimates.String() + fmt.Sprintf("%s: loss %s, scale %s on %d degrees of freedom", r.method, report.Number(r.loss), report.Number(r.sigma), r.DF())
	if discounted := len(slices.DeleteFunc(r.Weights(), func(w float64) bool { return !(w < 0.5) })); r.weights != nil {
		text += fmt.Sprintf("\nrows with less than half their weight: %d", discounted)
	}
	return text + report.Dropped(r.Names(), r.Dropped())
}
