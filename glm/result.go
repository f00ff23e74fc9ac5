package glm

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/derived"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
)

// A Result is a finished fit. It never changes, is safe for concurrent use, and
// keeps none of the caller's data. Its tests and intervals are Wald's: with z
// values, or t values where the dispersion is estimated. A statistic that the
// fit does not define is NaN.
type Result struct {
	lsq.Estimates
	family     family
	linear     *lsq.Result // the last step, whose covariance is the inverse of the information
	iterations int
	hasOffset  bool
	quasi      bool
	digest     int // of the rows, to tell whether two fits had the same

	count, weight, total    float64 // the observations, Σw·trials, and Σw·y
	deviance, null, pearson float64
	perfect                 float64
}

// hasConstant reports whether the design has a constant, which is the one coefficient that the F test leaves out.
func (n *newton) hasConstant() bool { return n.first.FTest().DF < derived.Rank(n.first) }

func (n *newton) result() (*Result, error) {
	r := &Result{family: n.family, iterations: n.iterations, hasOffset: n.offsets != nil, quasi: n.opts.Has(option.Overdispersed)}
	sums := n.work(func(i int) float64 { return n.linear[i] }, inference)
	r.deviance, r.pearson, r.perfect = sums[sumDeviance].Hi, sums[sumPearson].Hi, sums[sumPerfect].Hi
	r.weight, r.total = sums[sumTrials].Hi, sums[sumY].Hi
	var digest uint64
	for i, w := range n.weights {
		if w == 0 {
			continue
		}
		if r.count++; n.opts.Has(option.Counts) {
			r.count += w - 1
		}
		for _, v := range [...]float64{w, n.y[i], n.trials(i), n.offset(i)} {
			digest = (bits.RotateLeft64(digest, 29) ^ math.Float64bits(v)) * 0x9e3779b97f4a7c15
		}
	}
	r.digest = int(digest >> 33)

	// One more fit gives the information at the estimate. For gamma it is no Newton step, so it must not move.
	if (n.family == gamma{}) {
		copy(n.z, n.linear)
	}
	var err error
	if r.linear, err = n.solve(); err != nil {
		return nil, err
	}
	if r.null, err = n.nullDeviance(r); err != nil {
		return nil, err
	}
	return r.estimated(), nil
}

func (r *Result) estimated() *Result {
	r.Estimates = derived.Estimates(r.linear.Coef(), r.linear, r.scale(), r.tDF())
	return r
}

// nullDeviance fits the constant alone, if there is one. It spoils n.
func (n *newton) nullDeviance(r *Result) (float64, error) {
	switch {
	case !n.hasConstant():
		return n.work(func(int) float64 { return 0 }, deviances)[sumDeviance].Hi, nil
	case n.offsets == nil:
		eta := n.link(r.total / r.weight)
		return n.work(func(int) float64 { return eta }, deviances)[sumDeviance].Hi, nil
	}
	plain := *n.rows
	plain.opts.Callback, plain.opts.MaxIterations = nil, 0
	null := newNewton(&plain, lsq.NewDesign().Intercept())
	if err := null.run(); err != nil {
		return 0, err
	}
	return null.try(0, deviances), nil
}

func (r *Result) estimatesDispersion() bool { return r.quasi || r.family == gamma{} }

func (r *Result) scale() float64 {
	if r.estimatesDispersion() {
		return math.Sqrt(r.Dispersion())
	}
	return 1
}

func (r *Result) df() float64 { return r.count - float64(derived.Rank(r.linear)) }

func (r *Result) tDF() float64 {
	if r.estimatesDispersion() {
		return r.df()
	}
	return math.Inf(1)
}

// DF returns the residual degrees of freedom: the observations, less the coefficients that were estimated.
func (r *Result) DF() int { return int(min(r.df(), math.MaxInt)) }

// Dropped returns the numbers of the columns that [lsq.DropDependent] removed.
func (r *Result) Dropped() []int { return r.linear.Dropped() }

// Iterations returns the number of steps that the fit took.
func (r *Result) Iterations() int { return r.iterations }

// Deviance returns twice the log-likelihood by which the fit falls short of a perfect one.
func (r *Result) Deviance() float64 { return r.deviance }

// NullDeviance returns the deviance of the constant alone, or of Mc = 0 if the design has no constant. The offset stays.
func (r *Result) NullDeviance() float64 { return r.null }

// Dispersion returns Pearson's χ² over DF. A gamma or [Overdispersed] fit scales
// its errors by that. The others assume that it is 1, and are too sure of themselves if it is well above.
func (r *Result) Dispersion() float64 {
	if r.df() <= 0 {
		return math.NaN()
	}
	return r.pearson / r.df()
}

// LogLik returns the log-likelihood. As in R, a gamma fit takes the mean deviance as its dispersion here.
func (r *Result) LogLik() float64 {
	switch {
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

func (r *Result) parameters() float64 {
	if r.estimatesDispersion() {
		return float64(derived.Rank(r.linear) + 1)
	}
	return float64(derived.Rank(r.linear))
}

// AIC returns −2·LogLik + 2k. The k parameters include the dispersion of a gamma fit.
func (r *Result) AIC() float64 { return 2*r.parameters() - 2*r.LogLik() }

// BIC returns −2·LogLik + k·ln n.
func (r *Result) BIC() float64 { return r.parameters()*math.Log(r.count) - 2*r.LogLik() }

// Compare is the likelihood-ratio test of two nested fits: a χ² test of the
// fall in deviance, or an F test where the dispersion is estimated. Both must
// have the same family, y, weights and offset. Either may be the receiver.
func (r *Result) Compare(other *Result) (lsq.Test, error) {
	if r == nil || other == nil || r.family != other.family || r.quasi != other.quasi || r.digest != other.digest {
		return derived.NoTest, fmt.Errorf("%w: the fits have different families, rows, y, weights or offsets, and cannot be compared", lsq.ErrShape)
	}
	large, small := r, other
	if small.df() < large.df() {
		large, small = small, large
	}
	return derived.Nested((small.deviance-large.deviance)/large.scale()/large.scale(), int(small.df()-large.df()), large.tDF())
}

// String returns a table of the coefficients, and the statistics of the fit.
func (r *Result) String() string {
	if r == nil || r.family == nil {
		return "no fit"
	}
	use := "which the errors assume to be 1"
	if r.estimatesDispersion() {
		use = "which scales the errors"
	}
	text := r.Estimates.String() + fmt.Sprintf("%s deviance %s on %d degrees of freedom, null deviance %s\ndispersion %s, %s",
		r.family.name(), report.Number(r.deviance), r.DF(), report.Number(r.null), report.Number(r.Dispersion()), use)
	if !r.quasi {
		text += "\nAIC " + report.Number(r.AIC())
	}
	return text + report.Dropped(r.Names(), r.Dropped())
}
