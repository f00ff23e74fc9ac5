package nonlinear

import (
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/kernel"
)

// A record is all that a fit found. It is what a saved fit holds, and the rest of a Result is derived from it.
type record struct {
	stop       Stop
	iterations int
	b          []float64 // as the model takes them
	atBound    []int

	score           infer.Score
	sigma           float64
	mean, variation float64 // of y, and the length of y about that mean
	logWeight       float64 // Σ ln w
	robust          bool
	weighted        bool
	skipsMissing    bool
	missing         float64    // how many rows SkipMissing left out
	span            [2]float64 // of x

	uncertainty uncertainty
	profile     infer.Profile
}

// errorDF returns the degrees of freedom of the tests and intervals. The free fit estimates those at a bound too.
func (found *record) errorDF() float64 {
	if found.uncertainty.freeStep == nil {
		return found.score.ErrorDF()
	}
	return found.score.ErrorDF() - float64(len(found.atBound))
}

// noiseSigma returns the σ of a new observation, which is the free fit's.
func (found *record) noiseSigma() float64 {
	if u := &found.uncertainty; u.freeStep != nil && !found.robust {
		return u.scale
	}
	return found.sigma
}

// A fittedModel is what a Result predicts with. It is the zero value after FitResiduals, which has no model.
type fittedModel struct {
	function any   // a func(X, []float64) float64, for the X of the fit
	curve    curve // whose family is nil unless the model is built in
}

// newResult builds the result of a fit, or of one that has been loaded.
func newResult(found record, model fittedModel, names []string) *Result {
	u := &found.uncertainty
	stdErr, covariance := u.covariance(len(found.b), found.atBound)
	reported := coefficients{values: found.b, stdErr: stdErr, covariance: covariance, free: u.freeParameters(found.b)}
	if model.curve.family != nil {
		reported = model.curve.report(reported, u)
	}
	estimates := infer.NewEstimates(names, reported.values, reported.stdErr, reported.covariance, found.errorDF())
	estimates = found.shape(estimates, reported, model.curve)
	return &Result{Estimates: lsq.Estimates(estimates), found: found, model: model, origin: reported.origin}
}

// finish is conclude with all that the intervals need of the model: the bends, and the profiles unless their level is 0.
func (p *problem) finish(end ending, failure error, model fittedModel, level float64) (*Result, error) {
	if failure == nil {
		end, failure = p.withBends(end, model.curve)
	}
	r, err := p.conclude(end, failure, model)
	if err != nil {
		return r, err
	}
	finished := r
	if r.hasOpenEnd() {
		if level == 0 && p.mayMatchLater() {
			return p.withTrueEndsLater(r), nil
		}
		finished = p.withTrueEnds(r)
	}
	if level != 0 {
		finished = p.withProfile(finished, level)
	}
	if finished == r { // nothing was fitted again
		return r, nil
	}

	// To the search for an end, a cancelled refit is just one that failed. A context stays done, so it is asked here.
	if err := p.limits.Watch.Err(); err != nil {
		return p.conclude(end.cancelled(), err, model)
	}
	return finished, nil
}

// conclude returns the result and the error of a fit that ended there, with that failure or with nil.
// It never calls the model, as the fit may have been cancelled.
func (p *problem) conclude(end ending, failure error, model fittedModel) (*Result, error) {
	if end.b == nil {
		return nil, failure
	}
	found := p.describe(end)

	// R² needs a pass over the rows, for which a cancelled fit must not wait. Bare residuals have no y.
	if end.stop != Cancelled && model.function != nil {
		var err error
		found.mean, found.variation, err = p.meanOfY()
		if err != nil {
			return p.conclude(end.cancelled(), err, model)
		}
	}
	return newResult(found, model, p.names), failure
}

// score returns the sum of squares at an ending, with its degrees of freedom.
func (p *problem) score(end ending) infer.Score {
	length, exp := math.Frexp(end.length)
	estimated := len(p.box.free) - len(p.box.atBound(end.b))
	score := infer.NewScore(dd.Product(length, length), exp, p.data.count(), estimated, p.data.knownScale)
	score.Tolerance = 1e-6 * score.Dispersion.Hi
	return score
}

// describe returns the record of an ending, apart from the mean of y and any profile.
func (p *problem) describe(end ending) record {
	found := record{
		stop:         end.stop,
		iterations:   end.iterations,
		b:            end.b,
		atBound:      p.box.atBound(end.b),
		score:        p.score(end),
		sigma:        math.NaN(),
		variation:    math.NaN(),
		robust:       p.loss.robust(),
		weighted:     p.data.weighted,
		skipsMissing: p.data.skipsMissing,
		missing:      p.data.missing,
		span:         p.data.span,
		uncertainty:  end.uncertainty,
	}
	if end.stop != Converged {
		found.uncertainty.note = noteFailed
	}
	switch {
	case !found.robust:
		found.sigma = found.score.Sigma()
	case end.uncertainty.fit != nil:
		found.sigma = end.uncertainty.robustSigma
	}
	if !p.data.counted() { // as each observation then has the weight 1
		for roots := range slices.Chunk(p.data.roots, kernel.Rows) {
			found.logWeight += 2 * kernel.SumOfLogs(roots)
		}
	}
	return found
}

// meanOfY returns the weighted mean of y, and the length of y about it. They are 0 and NaN if y does not vary.
func (p *problem) meanOfY() (mean, variation float64, err error) {
	fit, err := p.solver.FitDerived(len(p.data.y), 1, func(from int, columns [][]float64, y []float64) {
		copy(y, p.data.y[from:])
		copy(columns[0], kernel.Ones)
		p.data.weigh(columns[0], from)
	})
	if err != nil || !(fit.RSS.Hi > 0) {
		return 0, math.NaN(), cancellation(err)
	}
	return fit.OwnCoef()[0], dd.Ldexp(fit.RSS.Sqrt().Hi, fit.Unit()), nil
}
