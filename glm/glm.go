// Package glm fits generalised linear models by maximum likelihood: Poisson and
// negative binomial regression for counts, logistic regression for outcomes, and
// gamma regression for positive amounts. Each has the form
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
// [lsq.Workers], [lsq.MaxIterations], [lsq.Callback], [lsq.Clusters],
// [lsq.UnequalSpread], [lsq.Autocorrelated], [lsq.Context], [lsq.Ridge], which adds
// its penalty to the deviance, and Profile, of package mle.
package glm

import (
	"errors"
	"fmt"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/newton"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// ErrSeparated means that the likelihood keeps rising as some coefficients grow without limit.
// It wraps [lsq.ErrSingular].
var ErrSeparated = fmt.Errorf("%w: no estimate exists", lsq.ErrSingular)

// A fit goes this way. Its options become settings (options.go). The rows are checked and summarised (observations.go,
// summary.go). A driver of package newton maximises the likelihood (likelihood.go, response.go), which takes each row's
// slopes from the family (family.go). One more solve at the maximum gives the covariance, and the result (finish.go).

// fit is the whole of a family's Fit function, which call names.
func fit(f *family, d *lsq.Design, y []float64, opts []Option, call string) (*Result, error) {
	settings, err := readFitOptions(opts, f.options, call)
	if err != nil {
		return nil, err
	}
	return fitBy((*fitter).maximise, f, d, y, settings)
}

// fitBy reads the data, finds the maximum of its likelihood by the given search, and builds the result.
func fitBy(search func(*fitter) (maximum, error), f *family, d *lsq.Design, y []float64, s *settings) (*Result, error) {
	data := newObservations(f, y, &s.response)
	problem := refit.Open(data.choose(s.problem))
	defer problem.Close()
	if err := problem.Take((*rows.Design)(d), y); err != nil {
		return nil, err
	}
	if err := data.summarise(problem.Rows); err != nil {
		return nil, err
	}
	fitter := newFitter(problem, data, s)
	top, err := search(fitter)
	if err != nil {
		return nil, err
	}
	return fitter.finish(top)
}

// A fitter is one fit in progress: its data, their likelihood, and the driver that maximises that.
type fitter struct {
	settings   *settings
	problem    *refit.Problem
	data       *observations
	likelihood *likelihood
	driver     newton.Driver
}

// A maximum is what a search finds.
type maximum struct {
	at        newton.Point
	family    *family
	size      float64 // of a negative binomial, or NaN if none was estimated
	saturated float64 // the log-likelihood of a perfect fit, in that family
}

func newFitter(problem *refit.Problem, data *observations, s *settings) *fitter {
	const mostSteps, mostFirthSteps = 200, 1000 // Firth's steps converge only linearly
	l := newLikelihood(problem, data, s.ridge, s.firth)
	f := &fitter{settings: s, problem: problem, data: data, likelihood: l}
	f.driver = newton.Driver{Problem: problem, Objective: l, Control: s.control, MostSteps: mostSteps}
	if s.firth {
		f.driver.MostSteps = mostFirthSteps
	}
	return f
}

// maximise is the search of a family that has no parameters but the coefficients.
func (f *fitter) maximise() (maximum, error) {
	data := f.data
	allAlike := data.family.side(data.summary.meanOutcome(), 1) != 0
	if allAlike && f.settings.ridge > 0 && data.rows.Model().Terms.Has(model.Constant) {
		return maximum{}, fmt.Errorf("%w: all the outcomes are alike, and Ridge does not hold back the constant; "+
			"pass Firth() instead, or add data", ErrSeparated)
	}
	f.driver.Float64, f.driver.Exact = f.likelihood.rules()
	at, err := f.driver.Minimise()
	if err != nil {
		return maximum{}, f.explain(err)
	}
	f.likelihood.mayBeUnbounded = false
	return maximum{at: at, family: data.family, size: noSize, saturated: data.summary.saturated.Hi}, nil
}

// resume finds the maximum again from a point near it, after the family has
// changed or a coefficient has come to be held.
func (f *fitter) resume(from newton.Point) (newton.Point, error) {
	f.driver.Float64, f.driver.Exact = f.likelihood.rules()
	return f.driver.Resume(from)
}

// explain turns a failure of the driver into the error that the caller gets.
func (f *fitter) explain(err error) error {
	switch {
	case errors.Is(err, newton.ErrOverflow):
		return fmt.Errorf("%w: the deviance overflows; rescale y or the offset", lsq.ErrNotFinite)
	case errors.Is(err, newton.ErrUnbounded) || f.stuckOnSeparation(err):
		return f.separation()
	}
	return err
}
