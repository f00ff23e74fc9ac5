// Package glm fits generalised linear models by maximum likelihood: Poisson
// and negative binomial regression for counts, logistic regression for outcomes, and gamma
// regression for positive amounts. Each has the form
//
//	link(mean of y) = Mc + offset
//
// for the matrix M of an [lsq.Design]. The method is Newton's, with each step a
// weighted least-squares fit, and it runs to full precision.
//
// Where no estimate exists, because some columns separate the outcomes, a fit
// returns [ErrSeparated] and names them. [Firth] then gives a finite one.
//
// Besides the options here, a fit takes [lsq.Weights], which multiply the rows'
// log-likelihoods, [lsq.Counts], [lsq.SkipMissing], [lsq.DropDependent],
// [lsq.Workers], [lsq.MaxIterations], [lsq.Callback], [lsq.Clusters], [lsq.UnequalSpread], [lsq.Autocorrelated],
// [lsq.Context], [lsq.Ridge], which adds its penalty to the deviance, and Profile, of package mle.
package glm

import (
	"fmt"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// ErrSeparated means that the likelihood keeps rising as some coefficients grow without limit. It wraps [lsq.ErrSingular].
var ErrSeparated = fmt.Errorf("%w: no estimate exists", lsq.ErrSingular)

// An Option is the module's one option type.
type Option = lsq.Option

// Offset adds a known term to each row's Mc.
func Offset(offset []float64) Option {
	return option.New(option.Offset, func(s *option.Set) { s.Offset = offset }).PerRow(len(offset), offset)
}

// Exposure gives the time, area or population behind each count, so that
// exp(Mc) is a rate. It is the offset ln(exposure), for a Poisson or gamma fit.
func Exposure(exposure []float64) Option {
	return option.New(option.Exposure, func(s *option.Set) { s.Exposure = exposure }).PerRow(len(exposure), exposure)
}

// Trials says that y[i] of a logistic fit counts the successes in n[i] trials.
func Trials(n []int) Option {
	return option.New(option.Trials, func(s *option.Set) { s.Trials = n }).PerRow(len(n), nil)
}

// Overdispersed scales the errors of a Poisson or logistic fit by
// [Result.Dispersion], for counts that vary more than the family allows. This is
// R's quasipoisson or quasibinomial. y need not be whole, and there is no AIC.
func Overdispersed() Option { return option.New(option.Overdispersed, nil) }

// Firth adds half of ln det(information) to the log-likelihood of a logistic or Poisson fit. The estimate is then
// finite even where the outcomes are separated, and is less biased. Ask for a profile, as Wald's intervals are then poor.
func Firth() Option { return option.New(option.Firth, nil) }

const common = option.Weights | option.Counts | option.SkipMissing | option.DropDependent | option.Workers | option.Iterating | option.Offset |
	option.Errors | option.Ridge | option.Profile

// FitPoisson fits counts y, whose mean is exp(Mc).
func FitPoisson(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fit(poisson{}, d, y, opts, common|option.Exposure|option.Overdispersed|option.Firth, "glm.FitPoisson")
}

// FitNegativeBinomial fits counts y, whose mean μ is exp(Mc), and whose variance is μ + μ²/[Result.Size]. It estimates the size too,
// as MASS's glm.nb does. If the counts vary no more than Poisson's do, the size is +Inf, and the fit is the Poisson one.
func FitNegativeBinomial(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fit(negativeBinomial{}, d, y, opts, common|option.Exposure, "glm.FitNegativeBinomial")
}

// FitLogistic fits outcomes y of 0 or 1, or successes out of [Trials]. The chance of a success is 1/(1 + exp(−Mc)).
func FitLogistic(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fit(logistic{}, d, y, opts, common|option.Trials|option.Overdispersed|option.Firth, "glm.FitLogistic")
}

// FitGamma fits positive amounts y, whose mean is exp(Mc), and whose standard deviation is proportional to that.
func FitGamma(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fit(gamma{}, d, y, opts, common|option.Exposure, "glm.FitGamma")
}

func fit(f family, d *lsq.Design, y []float64, opts []Option, allowed option.Kind, call string) (_ *Result, err error) {
	problem, err := refit.Open(opts, allowed, call)
	if err != nil {
		return nil, err
	}
	defer problem.Close()
	defer problem.Options.Limits.Watch.Catch(&err)
	data := &observations{family: f, Problem: problem, iterating: &problem.Options, offersFirth: allowed&option.Firth != 0}
	if _, data.seeksSize = f.(negativeBinomial); data.seeksSize {
		data.family = poisson{}
	}
	if err := data.take(y, func() error { return problem.Take((*rows.Design)(d), y) }); err != nil {
		return nil, err
	}
	for _, thinning := range data.thinnings() {
		if r, err := (&newton{observations: data}).hurry(thinning); r != nil || err != nil {
			return r, err
		}
		problem.Restart(1)
	}
	n := &newton{observations: data}
	if err := n.run(); err != nil {
		return nil, err
	}
	return n.result()
}
