package glm

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/solve"
)

// finish builds the result of a search. One more exact solve, at the maximum, gives the estimate and its covariance.
func (f *fitter) finish(top maximum) (*Result, error) {
	l, s, all := f.likelihood, f.settings, &f.data.summary
	l.family = top.family
	if err := l.ensureEvaluated(lastKind(l.family, l.ridge, l.firth), top.at); err != nil {
		return nil, err
	}
	sums := l.latest.sums
	linear, err := f.linearFit(sums.pearson)
	if err != nil {
		return nil, err
	}
	null, err := f.data.nullDeviance(top.family, linear.Solution().Constants() > 0)
	if err != nil {
		return nil, err
	}
	r := Result{
		family:     top.family,
		size:       top.size,
		linear:     linear,
		iterations: f.driver.Iterations,
		hasOffset:  s.response.offsets.any(),
		quasi:      s.response.quasi,
		firth:      s.firth,
		count:      all.count,
		weight:     all.weight.Hi * all.meanTrials,
		total:      all.weight.Hi * all.meanY,
		digest:     all.digest.short(),
		deviance:   sums.deviance.Hi,
		null:       null,
		pearson:    sums.pearson.Hi,
		saturated:  top.saturated,
	}
	if r.hasSize() && !linear.HasSandwich() && r.ridge() == 0 {
		r.small = infer.SmallSample{M: r.count, K: float64(r.scoreWithSize().Rank)}
	}
	if s.profileLevel > 0 {
		if r.profile, err = f.profile(top.at, withEstimates(r)); err != nil {
			return nil, err
		}
	}
	return withEstimates(r), nil
}

// linearFit solves the latest equations, which are at the maximum, and returns their finished fit. Its covariance is
// the inverse of the information, for a dispersion of 1, or else the sandwich that the caller asked for.
func (f *fitter) linearFit(pearson dd.Num) (*infer.Fit, error) {
	last, err := f.likelihood.Solve()
	if err != nil {
		return nil, err
	}
	x, covariance := last.Solution, infer.Classical
	sandwiched := f.settings.spread.Kind != infer.Uniform
	if sandwiched {
		if x, covariance, err = f.sandwich(x, pearson); err != nil {
			return nil, err
		}
	}

	// The steps were solved with scaled weights, and the fit is to be in the caller's.
	x.Sums.WeightExp += f.data.summary.weightExp()
	if f.settings.ridge > 0 {
		x.Constraints = &solve.Constraints{Ridge: f.settings.ridge, Penalty: x.Penalty()}
	}
	// A sandwich has t values where the dispersion is estimated. Any other covariance is scaled by withEstimates.
	x.KnownScale = !(sandwiched && f.likelihood.family.estimatesDispersion(f.settings.response.quasi))

	linear := infer.New(&x, covariance)
	if f.settings.ridge > 0 && linear.InFloat64() { // the inverse is put off, and only Diagnose will need it
		return linear, nil
	}
	return linear, linear.Prepare(f.problem.Limits().Watch)
}

// sandwich returns the sandwich covariance of the last solution, and the solution in whose working columns that is.
func (f *fitter) sandwich(x solve.Solution, pearson dd.Num) (solve.Solution, infer.Covariance, error) {
	// A sandwich goes by the observations and their residuals, and the last step may have had neither.
	x.Sums.Count = f.data.summary.count
	x.RSS = pearson.Ldexp(-2*x.Unit() - f.data.summary.weightExp())
	at := f.likelihood.latest.at
	scores := f.likelihood.newResponse(scoring, at, at)
	f.problem.Rows.Substitute(&scores)

	fit, err := infer.New(&x, infer.Classical).Sandwich(f.problem.Rows, f.settings.spread)
	if err != nil {
		return x, infer.Classical, err
	}
	return *fit.Solution(), fit.CovarianceModel(), nil
}
