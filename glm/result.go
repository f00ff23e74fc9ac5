package glm

import (
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/report"
)

// A Result is a finished fit. It never changes, is safe for concurrent use, and
// keeps none of the caller's data. Its tests and intervals are Wald's: with z
// values, or t values where the dispersion is estimated. A statistic that the
// fit does not define is NaN, as are all those of a nil or zero Result.
type Result struct {
	lsq.Estimates
	family     family
	linear     *infer.Fit // the last step, whose covariance is the inverse of the information
	iterations int
	hasOffset  bool
	quasi      bool
	digest     int // of the rows, to tell whether two fits had the same; negative if it is version 1's

	count, weight, total    float64 // the observations, Σw·trials, and Σw·y
	deviance, null, pearson float64
	perfect                 float64
}

var none = &Result{linear: infer.None, deviance: math.NaN(), null: math.NaN()}

func (r *Result) orNone() *Result {
	if r == nil || r.family == nil {
		return none
	}
	return r
}

// result ends the fit, whose last pass was at the estimate, and solves that for the information.
func (n *newton) result() (r *Result, err error) {
	var last refit.Predictor
	if err := n.Solve(&last); err != nil {
		return nil, err
	}
	there, linear := n.response.total(), infer.New(&last.Solution)
	n.response.kind, n.response.still = scoring, true
	if err := linear.FindErrors(n.Sample, true); err != nil {
		return nil, err
	}
	x := linear.Solution()
	estimated := n.Options.Has(option.Overdispersed) || n.family == gamma{} // the dispersion
	x.KnownScale, x.Sums.WeightExp = !(estimated && linear.HasOwnErrors()), x.Sums.WeightExp+n.weightExp
	r = &Result{family: n.family, linear: linear, iterations: n.iterations, digest: int(n.digest >> 33),
		hasOffset: n.Options.Has(offsetOptions), quasi: n.Options.Has(option.Overdispersed), count: n.count,
		deviance: there.deviance.Hi, pearson: there.pearson.Hi, perfect: n.census.perfect.Hi, weight: n.weights.Hi * n.mean.trials, total: n.weights.Hi * n.mean.y}
	if r.null, err = n.nullDeviance(n.mean.y / n.mean.trials); err != nil {
		return nil, err
	}
	linear.Prepare(n.Options.Watch)
	return r.estimated(), nil
}

func (r *Result) estimated() *Result {
	s := r.score()
	if !s.KnownScale && !r.linear.HasOwnErrors() {
		r.linear = r.linear.Scaled(s.Sigma(), s.ErrorDF())
	}
	r.Estimates = lsq.Estimates(r.linear.Estimates(r.linear.Coef()))
	return r
}

// score has the deviance as its loss, and Pearson's estimate of the dispersion.
func (r *Result) score() infer.Score {
	r = r.orNone()
	s := infer.NewScore(dd.Of(r.pearson), 0, r.count, r.linear.Solution().Rank(), !r.quasi && r.family != gamma{})
	s.Loss, s.Tolerance = dd.Of(r.deviance), 1e-6
	if !s.KnownScale {
		s.Tolerance *= s.Dispersion.Hi
	}
	return s
}

// DF returns the residual degrees of freedom: the observations, less the coefficients that were estimated.
func (r *Result) DF() int { return r.score().DF() }

// Dropped returns the numbers of the columns that [lsq.DropDependent] removed.
func (r *Result) Dropped() []int { return r.orNone().linear.Dropped() }

// Iterations returns the number of steps that the fit took.
func (r *Result) Iterations() int { return r.orNone().iterations }

// Deviance returns twice the log-likelihood by which the fit falls short of a perfect one.
func (r *Result) Deviance() float64 { return r.orNone().deviance }

// NullDeviance returns the deviance of the constant alone, or of Mc = 0 if the design has no constant. The offset stays.
func (r *Result) NullDeviance() float64 { return r.orNone().null }

// Dispersion returns Pearson's χ² over DF. A gamma or [Overdispersed] fit scales
// its errors by that. The others assume that it is 1, and are too sure of themselves if it is well above.
func (r *Result) Dispersion() float64 { return r.score().Dispersion.Hi }

// LogLik returns the log-likelihood. As in R, a gamma fit takes the mean deviance as its dispersion here.
func (r *Result) LogLik() float64 {
	switch r := r.orNone(); {
	case r.quasi:
		return math.NaN()
	case r.family != gamma{}:
		return r.perfect - r.deviance/2
	case r.deviance == 0:
		return math.Inf(1)
	}
	shape := r.weight / r.deviance
	return r.perfect + r.weight*(math.Log(shape)-stirlingGap(shape)-0.5)
}

// AIC returns −2·LogLik + 2k. The k parameters include the dispersion of a gamma fit.
func (r *Result) AIC() float64 { return r.score().AIC(r.LogLik()) }

// BIC returns −2·LogLik + k·ln n.
func (r *Result) BIC() float64 { return r.score().BIC(r.LogLik()) }

// Compare is the likelihood-ratio test of two nested fits: a χ² test of the
// fall in deviance, or an F test where the dispersion is estimated. Both must
// have the same family, y, weights and offset. Either may be the receiver.
func (r *Result) Compare(other *Result) (lsq.Test, error) {
	a, b := r.orNone(), other.orNone()
	if a != none && b != none && (a.family != b.family || a.quasi != b.quasi) {
		return lsq.Test(infer.NoTest), fmt.Errorf("%w: the fits have different families, and cannot be compared", lsq.ErrShape)
	}
	if a.linear.HasOwnErrors() || b.linear.HasOwnErrors() {
		return lsq.Test(infer.NoTest), infer.ErrOwnErrors
	}
	near := func(x, y float64) bool { return math.Abs(x-y) <= 1e-9*(1+math.Abs(x)) }
	same := a.digest == b.digest || a.digest^b.digest < 0 && near(a.weight, b.weight) && near(a.total, b.total) && near(a.perfect, b.perfect)
	test, err := infer.Compare(a.score(), b.score(), same)
	return lsq.Test(test), err
}

// TestTerm is [lsq.Result.TestTerm] for this fit. It is Wald's test, where [Result.Compare] is the likelihood-ratio test.
func (r *Result) TestTerm(name string) (lsq.Test, error) {
	test, err := r.orNone().linear.TestTerm(name, r.Coef())
	return lsq.Test(test), err
}

// Combine is [lsq.Result.Combine] for this fit, on the scale of the link.
func (r *Result) Combine(weights []float64) (lsq.Estimates, error) {
	e, err := r.orNone().linear.Combine(weights, r.orNone().linear)
	return lsq.Estimates(e), err
}

// String returns a table of the coefficients, and the statistics of the fit.
func (r *Result) String() string {
	if r.orNone() == none {
		return infer.NoFit
	}
	use, aic := "which scales the errors", ""
	if r.linear.HasOwnErrors() {
		use = "which the errors do not use"
	} else if r.score().KnownScale {
		use = "which the errors assume to be 1"
	}
	if !r.quasi {
		aic = "AIC " + report.Number(r.AIC())
	}
	return infer.Estimates(r.Estimates).Summary(
		fmt.Sprintf("%s deviance %s on %d degrees of freedom, null deviance %s", r.family.name(), report.Number(r.deviance), r.DF(), report.Number(r.null)),
		"dispersion "+report.Number(r.Dispersion())+", "+use, aic, r.linear.ErrorsLine(), r.linear.DroppedLine())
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

// Format makes package fmt print a value as it does a pointer.
func (r Result) Format(f fmt.State, verb rune) { report.Format(f, verb, r.String()) }
