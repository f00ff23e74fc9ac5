package glm

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
)

// A Result is a finished fit. It never changes, is safe for concurrent use, and
// keeps none of the caller's data. Its tests and intervals are Wald's: with z
// values, or t values where a dispersion or a size is estimated or there are clusters.
// A statistic that the fit does not define is NaN, as are all those of a nil or zero Result.
type Result struct {
	lsq.Estimates
	family     *family
	size       float64    // of a negative binomial, which may be +Inf; NaN if none was estimated
	linear     *infer.Fit // the last step, whose covariance is that of the estimate
	widened    *infer.Fit // linear, with its covariance widened as the tests and intervals need
	small      infer.SmallSample
	profile    infer.Profile
	iterations int

	hasOffset bool
	quasi     bool // the fit is Overdispersed
	firth     bool

	count  float64 // of the observations
	weight float64 // Σ w·trials
	total  float64 // Σ w·y
	digest int     // tells whether two fits had the same rows; negative if it is from version 1 of the saved form

	deviance, null float64
	pearson        float64 // χ²
	saturated      float64 // the log-likelihood of a perfect fit
}

// withEstimates returns a copy of r that has its Estimates. Where the dispersion
// is estimated, and the covariance is not a sandwich, it first scales the covariance by that.
func withEstimates(r Result) *Result {
	if s := r.score(); !s.KnownScale && !r.linear.HasSandwich() && r.ridge() == 0 {
		r.linear = r.linear.Scaled(infer.Scale{Sigma: s.Sigma(), DF: s.ErrorDF()})
	}
	r.widened = r.linear
	if r.small.Applies() {
		r.widened = r.linear.Scaled(r.small.Scale())
	}
	r.Estimates = lsq.Estimates(r.small.Widen(r.linear.Estimates(r.linear.Coef())))
	return &r
}

// none stands in for a nil or zero Result.
var none = &Result{linear: infer.None, widened: infer.None, size: noSize, deviance: math.NaN(), null: math.NaN()}

func (r *Result) orNone() *Result {
	if r == nil || r.family == nil {
		return none
	}
	return r
}

// ridge returns the penalty λ, or 0.
func (r *Result) ridge() float64 { return r.linear.Solution().Ridge() }

// hasSize reports whether a negative binomial's size was estimated, though it may have come out infinite.
func (r *Result) hasSize() bool { return !math.IsNaN(r.size) }

// score returns the goodness of the fit, with the deviance as its loss, and Pearson's estimate of the dispersion.
func (r *Result) score() infer.Score {
	const rounding = 1e-6 // of a deviance, for a dispersion of 1
	r = r.orNone()
	knownScale := r == none || !r.family.estimatesDispersion(r.quasi)
	s := infer.NewScore(dd.Of(r.pearson), 0, r.count, r.linear.Solution().Rank(), knownScale)
	s.Loss = dd.Of(r.deviance)
	s.Tolerance = rounding
	if !knownScale {
		s.Tolerance *= s.Dispersion.Hi
	}
	return s
}

// scoreWithSize is score, with any size counted as one more parameter.
func (r *Result) scoreWithSize() infer.Score {
	s := r.score()
	if r.orNone().hasSize() {
		s.Rank++
		s.Spent++
	}
	return s
}

// N returns the number of observations that the fit used, as [lsq.Result.N] does. A row is one observation however
// many [Trials] it has.
func (r *Result) N() int { return r.score().N() }

// DF returns the residual degrees of freedom: the observations, less the coefficients that were estimated.
func (r *Result) DF() int { return r.score().DF() }

// Dropped returns the numbers of the columns that [lsq.DropDependent] removed.
func (r *Result) Dropped() []int { return r.orNone().linear.Dropped() }

// Size returns the size of a negative binomial fit, which R calls theta: the smaller, the more the counts vary.
// It is +Inf at the Poisson limit.
func (r *Result) Size() float64 { return r.orNone().size }

// Iterations returns the number of steps that the fit took.
func (r *Result) Iterations() int { return r.orNone().iterations }

// Deviance returns twice the log-likelihood by which the fit falls short of a perfect one.
func (r *Result) Deviance() float64 { return r.orNone().deviance }

// NullDeviance returns the deviance of the constant alone, or of Mc = 0 if the
// design has no constant. The offset stays.
func (r *Result) NullDeviance() float64 { return r.orNone().null }

// Dispersion returns Pearson's χ² over DF. A gamma or [Overdispersed] fit scales its covariance by that.
// The others assume that it is 1, and are too sure of themselves if it is well above.
func (r *Result) Dispersion() float64 { return r.score().Dispersion.Hi }

// LogLik returns the log-likelihood, without the penalty of [Firth], and NaN under [lsq.Ridge].
// As in R, a gamma fit takes the mean deviance as its dispersion here.
func (r *Result) LogLik() float64 {
	switch {
	case r.orNone() == none || r.quasi || r.ridge() > 0:
		return math.NaN()
	case r.family.freeDispersion != nil:
		return r.saturated + r.family.freeDispersion(r.deviance, r.weight)
	}
	return r.saturated - r.deviance/2
}

// AIC returns −2·LogLik + 2k.
// The k parameters include the dispersion of a gamma fit, or the size of a negative binomial one.
func (r *Result) AIC() float64 { return r.scoreWithSize().AIC(r.LogLik()) }

// BIC returns −2·LogLik + k·ln n.
func (r *Result) BIC() float64 { return r.scoreWithSize().BIC(r.LogLik()) }

// TestTerm is [lsq.Result.TestTerm] for this fit. It is Wald's test, where
// [Result.Compare] is the likelihood-ratio test.
func (r *Result) TestTerm(names ...string) (lsq.Test, error) {
	test, err := r.orNone().widened.TestTerm(names, r.Coef())
	return lsq.Test(test), err
}

// Combine is [lsq.Result.Combine] for this fit, on the scale of the link.
func (r *Result) Combine(weights []float64) (lsq.Estimates, error) {
	e, err := r.orNone().linear.Combine(weights, r.orNone().linear)
	if err == nil {
		e = r.small.Widen(e)
	}
	return lsq.Estimates(e), err
}

// Derive is [lsq.Result.Derive] for this fit. The coefficients are on the scale of the link, so the exponential of
// one is an odds ratio or a rate ratio.
func (r *Result) Derive(f func(coef []float64) float64) (lsq.Estimates, error) {
	e, err := r.orNone().linear.Derive(infer.Estimates(r.orNone().Estimates), f)
	return lsq.Estimates(e), err
}

// String returns a table of the coefficients, and the statistics of the fit.
func (r Result) String() string {
	if r.orNone() == none {
		return infer.NoFit
	}
	lines := slices.Concat(
		r.statisticsLines(),
		r.profile.Lines(r.Names()),
		[]string{r.linear.CovarianceLine()},
		r.linear.LeftOutLines(),
	)
	return infer.Estimates(r.Estimates).Summary(lines...)
}

// statisticsLines returns the lines of a summary that describe the likelihood.
func (r *Result) statisticsLines() []string {
	lines := []string{fmt.Sprintf("%s deviance %s on %d degrees of freedom, null deviance %s",
		r.family.name, report.Number(r.deviance), r.DF(), report.Number(r.null))}
	if math.IsInf(r.size, 1) {
		lines = append(lines, "the size is infinite: the counts vary no more than Poisson's do")
	} else if r.hasSize() {
		lines = append(lines, "size "+report.Number(r.size))
	}
	lines = append(lines, r.small.Line())
	if r.ridge() > 0 {
		penalty := report.Number(r.ridge())
		return append(lines, "no standard errors or tests: the ridge penalty "+penalty+" biases the coefficients")
	}
	lines = append(lines, "dispersion "+report.Number(r.Dispersion())+", "+r.useOfDispersion())
	if r.family.advice != nil {
		lines = append(lines, r.family.advice(r))
	}
	if aic := r.AIC(); !math.IsNaN(aic) {
		lines = append(lines, "AIC "+report.Number(aic))
	}
	if r.firth {
		lines = append(lines, "the likelihood has Firth's penalty")
	}
	return lines
}

// useOfDispersion says, for a summary, what the standard errors make of the dispersion.
func (r *Result) useOfDispersion() string {
	switch {
	case r.linear.HasSandwich():
		return "which the errors do not use"
	case r.score().KnownScale:
		return "which the errors assume to be 1"
	}
	return "which scales the errors"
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
