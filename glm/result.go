package glm

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/solve"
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
	firth      bool
	sized      bool // the size was estimated, though it may have come out infinite
	profile    infer.Profile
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
	if n.seeksSize {
		if err := n.findSize(); err != nil {
			return nil, err
		}
	}
	if kind := n.lastKind(); n.response.kind != kind {
		if _, err := n.try(kind, n.at); err != nil {
			return nil, err
		}
	}
	var last refit.Predictor
	if err := n.Solve(&last); err != nil {
		return nil, err
	}
	if n.ridge > 0 {
		last.Constraints = &solve.Constraints{Ridge: n.ridge}
	}
	there, linear := n.response.total(), infer.New(&last.Solution, infer.Classical)
	n.response.kind, n.response.still = scoring, true
	x := linear.Solution()
	if n.Options.Has(option.Errors) { // which go by the observations and their residuals, where a step may have neither
		x.Sums.Count, x.RSS = n.count, there.pearson.Ldexp(-2*x.Unit()-n.weightExp)
	}
	spread := n.Options.Spread
	spread.Likelihood = true
	if linear, err = linear.Sandwich(n.Sample, spread); err != nil {
		return nil, err
	}
	linear = infer.New(linear.Solution(), linear.CovarianceModel())
	x = linear.Solution()
	estimated := n.Options.Has(option.Overdispersed) || n.family == gamma{} // the dispersion
	x.KnownScale, x.Sums.WeightExp = !(estimated && linear.HasOwnErrors()), x.Sums.WeightExp+n.weightExp
	r = &Result{family: n.family, linear: linear, iterations: n.iterations, digest: int(n.digest >> 33),
		hasOffset: n.Options.Has(offsetOptions), quasi: n.Options.Has(option.Overdispersed), count: n.count, firth: n.Options.Has(option.Firth), sized: n.seeksSize,
		deviance: there.deviance.Hi, pearson: there.pearson.Hi, perfect: n.census.perfect.Hi, weight: n.weights.Hi * n.mean.trials, total: n.weights.Hi * n.mean.y}
	if r.null, err = n.nullDeviance(n.mean.y / n.mean.trials); err != nil {
		return nil, err
	}
	if err := linear.Prepare(n.Options.Limits.Watch); err != nil {
		return nil, err
	}
	if r.estimated(); n.Options.Has(option.Profile) {
		if err := n.findProfile(r); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Result) estimated() *Result {
	s := r.score()
	if !s.KnownScale && !r.linear.HasOwnErrors() && r.ridge() == 0 {
		r.linear = r.linear.Scaled(infer.Scale{Sigma: s.Sigma(), DF: s.ErrorDF()})
	}
	r.Estimates = lsq.Estimates(r.linear.Estimates(r.linear.Coef()))
	return r
}

func (r *Result) ridge() float64 { return r.linear.Solution().Ridge() }

// likelihood is the score by which fits compare. With a size, that is one more parameter, and the deviances of two fits are not on one scale.
func (r *Result) likelihood(sized bool) infer.Score {
	s := r.score()
	if sized {
		s.Loss, s.Tolerance = dd.Of(-2*r.LogLik()), 1e-6+1e-12*math.Abs(r.LogLik())
	}
	if r.orNone().sized {
		s.Rank, s.Spent = s.Rank+1, s.Spent+1
	}
	return s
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

// Size returns that of a negative binomial fit, which R calls theta: the smaller, the more the counts vary. It is +Inf at the Poisson limit.
func (r *Result) Size() float64 {
	if f, ok := r.orNone().family.(negativeBinomial); ok {
		return f.size
	} else if r.orNone().sized {
		return math.Inf(1)
	}
	return math.NaN()
}

// Iterations returns the number of steps that the fit took.
func (r *Result) Iterations() int { return r.orNone().iterations }

// Deviance returns twice the log-likelihood by which the fit falls short of a perfect one.
func (r *Result) Deviance() float64 { return r.orNone().deviance }

// NullDeviance returns the deviance of the constant alone, or of Mc = 0 if the design has no constant. The offset stays.
func (r *Result) NullDeviance() float64 { return r.orNone().null }

// Dispersion returns Pearson's χ² over DF. A gamma or [Overdispersed] fit scales
// its errors by that. The others assume that it is 1, and are too sure of themselves if it is well above.
func (r *Result) Dispersion() float64 { return r.score().Dispersion.Hi }

// LogLik returns the log-likelihood, without the penalty of [Firth], and NaN under [lsq.Ridge].
// As in R, a gamma fit takes the mean deviance as its dispersion here.
func (r *Result) LogLik() float64 {
	switch r := r.orNone(); {
	case r.quasi || r.ridge() > 0:
		return math.NaN()
	case r.family != gamma{}:
		return r.perfect - r.deviance/2
	case r.deviance == 0:
		return math.Inf(1)
	}
	shape := r.weight / r.deviance
	return r.perfect + r.weight*(math.Log(shape)-stirlingGap(shape)-0.5)
}

// AIC returns −2·LogLik + 2k. The k parameters include the dispersion of a gamma fit, or the size of a negative binomial one.
func (r *Result) AIC() float64 { return r.likelihood(false).AIC(r.LogLik()) }

// BIC returns −2·LogLik + k·ln n.
func (r *Result) BIC() float64 { return r.likelihood(false).BIC(r.LogLik()) }

// Compare is the likelihood-ratio test of two nested fits: a χ² test of the
// fall in deviance, or an F test where the dispersion is estimated. Both must
// have the same family, y, weights and offset. Either may be the receiver.
//
// A Poisson fit may be compared with a negative binomial one, which tests for overdispersion. With the same columns P is half that of χ², as no size is beyond +Inf.
func (r *Result) Compare(other *Result) (lsq.Test, error) {
	a, b := r.orNone(), other.orNone()
	counts := func(r *Result) bool { return r.sized || r.family == poisson{} }
	if a.firth || b.firth || a.ridge() > 0 || b.ridge() > 0 {
		return lsq.Test(infer.NoTest), fmt.Errorf("%w: the test does not hold for a fit with a penalty", lsq.ErrDomain)
	}
	if a != none && b != none && (a.family != b.family && !(counts(a) && counts(b)) || a.quasi != b.quasi) {
		return lsq.Test(infer.NoTest), fmt.Errorf("%w: the fits have different families, and cannot be compared", lsq.ErrShape)
	}
	if a.linear.HasOwnErrors() || b.linear.HasOwnErrors() {
		return lsq.Test(infer.NoTest), infer.ErrOwnErrors
	}
	near := func(x, y float64) bool { return math.Abs(x-y) <= 1e-9*(1+math.Abs(x)) }
	same := a.digest == b.digest || a.digest^b.digest < 0 && near(a.weight, b.weight) && near(a.total, b.total) && near(a.perfect, b.perfect)
	large, small := a.likelihood(a.sized || b.sized), b.likelihood(a.sized || b.sized)
	test, err := infer.Compare(large, small, same)
	if a.sized != b.sized && err == nil {
		if a.sized != (large.Rank > small.Rank) {
			return lsq.Test(infer.NoTest), fmt.Errorf("%w: neither fit is a special case of the other", lsq.ErrShape)
		} else if test.DF == 1 && test.Statistic > 0 {
			test.P /= 2
		}
	}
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
func (r Result) String() string {
	if r.orNone() == none {
		return infer.NoFit
	}
	lines := []string{fmt.Sprintf("%s deviance %s on %d degrees of freedom, null deviance %s", r.family.name(), report.Number(r.deviance), r.DF(), report.Number(r.null))}
	add := func(applies bool, line string) {
		if applies {
			lines = append(lines, line)
		}
	}
	use := "which scales the errors"
	if r.linear.HasOwnErrors() {
		use = "which the errors do not use"
	} else if r.score().KnownScale {
		use = "which the errors assume to be 1"
	}
	add(r.sized && dd.Finite(r.Size()), "size "+report.Number(r.Size()))
	add(math.IsInf(r.Size(), 1), "the size is infinite: the counts vary no more than Poisson's do")
	add(r.ridge() == 0, "dispersion "+report.Number(r.Dispersion())+", "+use)
	add(r.overdispersed(), "the counts are overdispersed, so these errors are too small: use FitNegativeBinomial, or pass Overdispersed()")
	add(!math.IsNaN(r.AIC()), "AIC "+report.Number(r.AIC()))
	add(r.firth, "the likelihood has Firth's penalty")
	add(r.ridge() > 0, "no standard errors or tests: the ridge penalty "+report.Number(r.ridge())+" biases the coefficients")
	return infer.Estimates(r.Estimates).Summary(slices.Concat(lines, r.profile.Lines(r.Names()), []string{r.linear.ErrorsLine()}, r.linear.LeftOutLines())...)
}

// overdispersed reports whether Pearson's χ² rejects a plain Poisson fit, at the 1% level. A row adds 2 + 1/μ to its variance, and not 2.
func (r *Result) overdispersed() bool {
	if r.family != (poisson{}) || r.sized || r.quasi || r.linear.HasOwnErrors() || r.ridge() > 0 {
		return false
	}
	share := 2 / (2 + r.weight/r.total)
	return dist.ChiSquareTail(share*r.pearson, share*float64(r.DF())) < 0.01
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
