package nonlinear

import (
	"fmt"
	"log/slog"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
)

// A Result is a finished fit. It never changes, and keeps the model but none of the caller's slices.
// It is safe for concurrent use if the model is. Standard errors,
// tests and intervals are those of the model made linear at the fit, except that [Result.CoefIntervals]
// allows for curvature.
// A statistic that the fit does not define is NaN, as are all those of a nil or zero Result.
type Result struct {
	lsq.Estimates
	found  record
	model  fittedModel
	origin float64 // see Origin

	matched func() *Result // nil, or what gives the result with its true bends: see withTrueEndsLater
}

// none stands in for a nil or zero Result.
var none = &Result{found: record{score: infer.NoScore, sigma: math.NaN()}}

func (r *Result) orNone() *Result {
	if r == nil || r.found.stop == 0 {
		return none
	}
	return r
}

// Stop returns the reason why the fit ended.
func (r *Result) Stop() Stop { return r.orNone().found.stop }

// Iterations returns the number of steps that the fit took.
func (r *Result) Iterations() int { return r.orNone().found.iterations }

// AtBound returns the numbers of the parameters that are at a bound. Such a parameter may truly be off its bound,
// so all the standard errors, tests and intervals are those of the model made linear at the fit, without the bounds.
func (r *Result) AtBound() []int { return slices.Clone(r.orNone().found.atBound) }

// Origin returns 0, unless an exponential or a power had to be written about a
// point among the data: y = scale·exp(rate·(x − Origin)), or scale·(x/Origin)^exponent.
func (r *Result) Origin() float64 { return r.orNone().origin }

// N returns the number of observations that the fit used, as [lsq.Result.N] does. For [FitResiduals] it is the number
// of residuals.
func (r *Result) N() int { return r.orNone().found.score.N() }

// DF returns the residual degrees of freedom: the rows, less the parameters that are neither fixed nor at a bound.
func (r *Result) DF() int { return r.orNone().found.score.DF() }

// RSS returns the residual sum of squares, Σ wᵢrᵢ², whatever the loss. Under [lsq.Sigmas] that is χ².
func (r *Result) RSS() float64 { return r.orNone().found.score.RSS() }

// Sigma returns the residual standard deviation, √(RSS/DF), or under a robust
// loss the scale that the standard errors use.
func (r *Result) Sigma() float64 { return r.orNone().found.sigma }

// R2 returns 1 − RSS/Σw(y − ȳ)². For a nonlinear model it can be negative.
func (r *Result) R2() float64 {
	found := &r.orNone().found
	share := dd.Ldexp(found.score.Loss.Sqrt().Hi, found.score.Exp) / found.variation
	return 1 - share*share
}

// LogLik returns the log-likelihood for normal errors, as [lsq.Result.LogLik]
// does. It is NaN for a robust loss, at a bound, or without convergence.
func (r *Result) LogLik() float64 {
	found := &r.orNone().found
	if found.stop != Converged || found.robust || len(found.atBound) > 0 {
		return math.NaN()
	}
	return found.score.NormalLogLik(found.logWeight)
}

// AIC returns −2·LogLik + 2k. The k parameters include σ if it was estimated.
func (r *Result) AIC() float64 { return r.orNone().found.score.AIC(r.LogLik()) }

// BIC returns −2·LogLik + k·ln n.
func (r *Result) BIC() float64 { return r.orNone().found.score.BIC(r.LogLik()) }

// ChiSquare tests whether the residuals are as small as the [lsq.Sigmas] say. Without Sigmas it is NaN.
func (r *Result) ChiSquare() lsq.Test {
	if math.IsNaN(r.LogLik()) {
		return lsq.Test(infer.NoTest)
	}
	return lsq.Test(r.found.score.ChiSquare())
}

// Compare is [lsq.Result.Compare] for nested models of the same y. For a nonlinear model the test is approximate.
func (r *Result) Compare(other *Result) (lsq.Test, error) {
	a, b := r.orNone(), other.orNone()
	bothFitted := a != none && b != none
	if bothFitted && (math.IsNaN(a.LogLik()) || math.IsNaN(b.LogLik())) {
		return lsq.Test(infer.NoTest),
			fmt.Errorf("%w: the test needs two fits that converged, with no robust loss or active bound", lsq.ErrDomain)
	}
	test, err := infer.Compare(a.found.score, b.found.score, sameData(&a.found, &b.found))
	return lsq.Test(test), err
}

// sameData reports whether two fits have the same summary statistics of y and of the weights.
func sameData(a, b *record) bool {
	sameVariation := math.Float64bits(a.variation) == math.Float64bits(b.variation) // which may be NaN
	return a.logWeight == b.logWeight && a.mean == b.mean && sameVariation
}

// String returns a table of the parameters, the statistics of the fit, and why it ended.
func (r Result) String() string {
	if r.orNone() == none {
		return infer.NoFit
	}
	found := &r.found
	scale := fmt.Sprintf("σ %s on %d degrees of freedom, RSS %s",
		report.Number(found.sigma), r.DF(), report.Number(r.RSS()))
	if !math.IsNaN(r.ChiSquare().Statistic) {
		scale = found.score.ScaleLine()
	}
	lines := append([]string{scale}, found.profile.Lines(r.Names())...)
	lines = append(lines, r.curvatureLines()...)
	lines = append(lines,
		infer.MissingLine(found.missing),
		found.uncertainty.note,
		r.heldLine(),
		fmt.Sprintf("%v at iteration %d", found.stop, found.iterations))
	return r.equation() + infer.Estimates(r.Estimates).Summary(lines...)
}

// heldLine returns the line of a summary that lists the parameters at a bound, if there are any.
func (r *Result) heldLine() string {
	u := &r.found.uncertainty
	if u.fit != nil && u.freeStep == nil { // as in a fit that was saved without its free fit
		return infer.HeldLine(r.Names(), r.found.atBound)
	}
	return infer.FreedLine(r.Names(), r.found.atBound, u.fit != nil)
}

// equation returns the lines that head the summary of a built-in curve, or nothing for any other model.
func (r *Result) equation() string {
	f := r.model.curve.family
	if f == nil {
		return ""
	}
	equation := "y = " + f.equation + ", fitted on the original scale\n"
	switch {
	case r.origin == 0:
		return equation
	case f.ratios:
		return equation + "with x/" + report.Exact(r.origin) + " in place of x\n"
	}
	return equation + "with x - " + report.Exact(r.origin) + " in place of x\n"
}

// LogValue gives log/slog the first 20 parameters, their standard errors, and the main statistics.
func (r *Result) LogValue() slog.Value {
	if r == nil {
		return report.Nil
	}
	if r.found.stop == 0 {
		return slog.StringValue(infer.NoFit)
	}
	statistics := []slog.Attr{
		report.Float("rows", r.found.score.Count),
		slog.Int("df", r.DF()),
		report.Float("sigma", r.Sigma()),
		report.Float("r2", r.R2()),
		slog.String("stop", r.Stop().String()),
	}
	if r.origin != 0 {
		statistics = append(statistics, report.Float("origin", r.origin))
	}
	return infer.Estimates(r.Estimates).LogValue(statistics...)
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
// Where the model is curved within a coefficient's uncertainty, one end moves out, and may be infinite.
// An interval stays within any bounds, and never goes below 0 for a built-in curve's half or width.
//
// An end that may be infinite takes dozens of further fits. A built-in curve of up to 1,024 rows leaves them until it is
// first asked for an interval, printed or saved, and keeps a copy of its rows until then.
func (r *Result) CoefIntervals(level float64) (lo, hi []float64) {
	return r.orNone().Estimates.CoefIntervals(level)
}

// Derive estimates a function of the parameters, as [lsq.Result.Derive] does. Its interval allows for the shape of
// each parameter's own.
func (r *Result) Derive(f func(coef []float64) float64) (lsq.Estimates, error) {
	return r.orNone().Estimates.Derive(f)
}
