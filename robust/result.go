package robust

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/refit"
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
	covariance covariance
	method     string // names the loss
	iterations int
	loss       float64
	sigma      float64
	weights    []float64 // nil for a quantile fit
}

// A covariance says how uncertain a robust fit's coefficients are.
type covariance struct {
	fit   *infer.Fit  // a linear fit that has this covariance, though other coefficients
	scale infer.Scale // the one that fit has
	note  string      // says why any coefficients have no standard errors, and how ties were allowed for
}

// addNote adds a line to the note.
func (c *covariance) addNote(line string) { c.note = strings.TrimSpace(c.note + "\n" + line) }

// plainCovariance returns the covariance of least squares, for errors with the standard deviation sigma.
func (p *problem) plainCovariance(sigma float64) covariance {
	scale := infer.Scale{Sigma: sigma, DF: p.df()}
	return covariance{fit: infer.New(&p.leastSquares.Solution, infer.Classical.Scaled(scale)), scale: scale}
}

// noCovariance returns the covariance of a fit that has no standard errors, for the given reason.
func (p *problem) noCovariance(reason string) covariance {
	c := p.plainCovariance(math.NaN())
	c.note = "no standard errors: " + reason
	return c
}

// finished returns the finished fit that predicts as a solution does.
func finished(x *refit.Predictor) *infer.Fit { return infer.New(&x.Solution, infer.Classical) }

// newResult returns the result that has all the fields of r, and the Estimates that follow from those.
func newResult(r Result) *Result {
	r.Estimates = lsq.Estimates(r.covariance.fit.Estimates(r.fit.Coef()))
	return &r
}

// none stands in for a nil or zero Result.
var none = &Result{fit: infer.None, covariance: covariance{fit: infer.None}, sigma: math.NaN(), loss: math.NaN()}

func (r *Result) orNone() *Result {
	if r == nil || r.fit == nil {
		return none
	}
	return r
}

// N returns the number of observations that the fit used, as [lsq.Result.N] does. It includes the outliers.
func (r *Result) N() int { return r.orNone().covariance.fit.N() }

// DF returns the residual degrees of freedom: the observations, less the coefficients that were estimated.
func (r *Result) DF() int { return r.orNone().covariance.fit.Score().DF() }

// Dropped returns the numbers of the columns that [lsq.DropDependent] removed.
func (r *Result) Dropped() []int { return r.orNone().fit.Dropped() }

// Iterations returns the number of steps that the fit took.
func (r *Result) Iterations() int { return r.orNone().iterations }

// Loss returns what the fit minimised.
func (r *Result) Loss() float64 { return r.orNone().loss }

// Sigma returns the scale: the median absolute residual over 0.6745,
// which for normal errors estimates their standard deviation.
// In an M-estimate of tied values, it is at least their rounding step. Ratings may raise it to half their range.
func (r *Result) Sigma() float64 { return r.orNone().sigma }

// Weights returns how much each row counts in an M-estimate, from 1 down to 0
// for an outlier, and NaN for a row that was left out. It is nil for a quantile fit.
func (r *Result) Weights() []float64 { return slices.Clone(r.orNone().weights) }

// Predict is [lsq.Result.Predict] for this fit.
func (r *Result) Predict(d *lsq.Design) ([]float64, error) {
	return r.orNone().fit.Predict((*rows.Design)(d), check.Watch{})
}

// ForPredictor makes the result an [lsq.Regression], from which an [lsq.Formula] can predict one row at a time.
func (r *Result) ForPredictor() infer.Regression {
	if r.orNone() == none {
		return infer.Regression{}
	}
	return infer.Regression{Kind: "robust", Values: r.fit, Uncertainty: r.covariance.fit}
}

// Residuals is [lsq.Result.Residuals] for this fit.
func (r *Result) Residuals(d *lsq.Design, y []float64, opts ...Option) ([]float64, error) {
	choice, limits, err := readResidualsOptions(opts)
	if err != nil {
		return nil, err
	}
	return r.orNone().fit.Residuals((*rows.Design)(d), y, choice, limits)
}

// MeanIntervals returns a confidence interval for each value of [Result.Predict], at a level such as 0.95.
func (r *Result) MeanIntervals(d *lsq.Design, level float64) (lo, hi []float64, err error) {
	values, err := r.Predict(d)
	if err != nil {
		return nil, nil, err
	}
	_, stdErr, err := r.covariance.fit.PredictForIntervals((*rows.Design)(d), level, check.Watch{})
	if err != nil {
		return nil, nil, err
	}
	return infer.Intervals(values, stdErr, nil, level, r.covariance.scale.DF)
}

// TestTerm is [lsq.Result.TestTerm] for this fit.
func (r *Result) TestTerm(names ...string) (lsq.Test, error) {
	test, err := r.orNone().covariance.fit.TestTerm(names, r.Coef())
	return lsq.Test(test), err
}

// Combine is [lsq.Result.Combine] for this fit.
func (r *Result) Combine(weights []float64) (lsq.Estimates, error) {
	e, err := r.orNone().fit.Combine(weights, r.orNone().covariance.fit)
	return lsq.Estimates(e), err
}

// Derive is [lsq.Result.Derive] for this fit.
func (r *Result) Derive(f func(coef []float64) float64) (lsq.Estimates, error) {
	e, err := r.orNone().covariance.fit.Derive(infer.Estimates(r.orNone().Estimates), f)
	return lsq.Estimates(e), err
}

// String returns a table of the coefficients, and the statistics of the fit.
func (r Result) String() string {
	if r.orNone() == none {
		return infer.NoFit
	}
	lines := []string{
		fmt.Sprintf("%s: loss %s, scale %s on %d degrees of freedom",
			r.method, report.Number(r.loss), report.Number(r.sigma), r.DF()),
		r.discountedLine(),
		r.covariance.fit.CovarianceLine(),
		r.covariance.note,
	}
	return infer.Estimates(r.Estimates).Summary(append(lines, r.fit.LeftOutLines()...)...)
}

// discountedLine returns the line of a summary that counts an M-estimate's outliers, or "" for a quantile fit.
func (r *Result) discountedLine() string {
	if r.weights == nil {
		return ""
	}
	count := 0
	for _, w := range r.weights {
		if w < 0.5 {
			count++
		}
	}
	return fmt.Sprint("rows with less than half their weight: ", count)
}

// The methods of the embedded Estimates are repeated here, so that a nil result has them too.

// Names returns the names of the coefficients.
func (r *Result) Names() []string { return r.orNone().Estimates.Names() }

// Coef returns the coefficients.
func (r *Result) Coef() []float64 { return r.orNone().Estimates.Coef() }

// StdErr returns the standard errors of the coefficients.
func (r *Result) StdErr() []float64 { return r.orNone().Estimates.StdErr() }

// Covariance returns the covariance matrix of the coefficients.
func (r *Result) Covariance() [][]float64 { return r.orNone().Estimates.Covariance() }

// TValues returns each coefficient over its standard error.
func (r *Result) TValues() []float64 { return r.orNone().Estimates.TValues() }

// PValues returns the two-sided p-value for each coefficient being 0.
func (r *Result) PValues() []float64 { return r.orNone().Estimates.PValues() }

// CoefIntervals returns a confidence interval for each coefficient, at a level such as 0.95.
func (r *Result) CoefIntervals(level float64) (lo, hi []float64) {
	return r.orNone().Estimates.CoefIntervals(level)
}
