package nonlinear

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/solve"
)

// An uncertainty is the model made linear at its minimum, from which come the standard errors and the intervals.
type uncertainty struct {
	fit     *infer.Fit // a fit on the columns of J, with its covariance scaled; nil if there are no standard errors
	scale   float64    // the standard deviation of a row, by which that covariance is scaled
	moving  []int      // the parameter of each column
	unknown []int      // the columns that have no standard error
	note    string     // why there are no standard errors, or how they were found

	robustSigma float64 // the scale of the residuals, by Huber's formula, under a robust loss

	// A parameter at a bound may truly be off it, so the uncertainty is that of the fit without the bounds, as it is
	// for a linear fit. The model may have no values there, so that free fit is of the model made linear.
	// freeStep is the step to it, in each moving parameter. It is nil if no parameter is at a bound.
	freeStep []float64

	// bends has the infer.Shape.Bend of each parameter, as the caller sees them. It is nil if there are no standard
	// errors, or if the fit was saved with plain Wald intervals, which it then keeps.
	bends []float64

	// An interval at a new x takes differences of the model with these steps, and within these bounds.
	steps, lower, upper []float64
}

// The notes that a summary may have.
const (
	noteFailed    = "no standard errors: this is only the best point that was found"
	noteAllFixed  = "no standard errors: every parameter is fixed"
	noteDependent = "no standard errors: the derivatives are dependent at the minimum"
	noteCoarse    = "the model is not smooth, so the parameters are within only 0.05 standard errors of the minimum"
	noteRobust    = "the loss is robust, and the standard errors are Huber's"
)

// withLeastSquares returns u with the classical covariance of a fit on J, at a minimum that has the given score.
func (u uncertainty) withLeastSquares(onJ *solve.Solution, score *infer.Score) uncertainty {
	u.scale = leastSquaresScale(score)
	u.fit = infer.New(onJ, infer.Classical.Scaled(infer.Scale{Sigma: u.scale, DF: score.ErrorDF()}))
	return u
}

// withFit returns u with the covariance of a finished fit on J, rescaled for rows of that standard deviation,
// which is known to df degrees of freedom.
func (u uncertainty) withFit(onJ *infer.Fit, scale, df float64) uncertainty {
	u.scale = scale
	u.fit = onJ.Scaled(infer.Scale{Sigma: scale, DF: df, Unknown: u.unknown})
	return u
}

// leastSquaresScale returns the standard deviation of a weighted row: 1 under Sigmas, and otherwise the estimate.
func leastSquaresScale(score *infer.Score) float64 {
	if score.KnownScale {
		return 1
	}
	return score.Sigma()
}

// uncertainty returns that of the surveyed point, which is a minimum with the given score.
func (s *search) uncertainty(score infer.Score) (uncertainty, error) {
	p, d := s.problem, &s.jacobian
	u := uncertainty{moving: p.box.free, steps: make([]float64, p.box.size()), lower: p.box.lower, upper: p.box.upper}
	for _, j := range u.moving {
		if d.onKink(j) {
			u.steps[j] = d.kinkSteps[j]
		} else {
			u.steps[j] = d.step(j, precise, s.at.b[j])
		}
	}
	noSlope := func(j int) bool { return !slices.Contains(s.linear.moving, j) }
	switch {
	case len(u.moving) == 0:
		u.note = noteAllFixed
		return u, nil
	case p.box.atBound(s.at.b) != nil:
		return s.freeUncertainty(u, score)
	case !s.latest.solved || slices.ContainsFunc(u.moving, noSlope):
		u.note = noteDependent
		return u, nil
	case p.loss.robust():
		return s.robustUncertainty(u, &score)
	}

	if s.latest.coarse {
		u.note = noteCoarse
	}
	return u.withLeastSquares(&s.latest.fit, &score), nil
}

// freeUncertainty returns u for a minimum that has that score, and has parameters at their bounds.
func (s *search) freeUncertainty(u uncertainty, bounded infer.Score) (uncertainty, error) {
	p, d := s.problem, &s.jacobian
	residuals := s.at.r
	if p.loss.robust() {
		residuals = s.workingResiduals()
	}
	onJ, err := p.solver.Fit(pick(d.columns, u.moving), residuals, false)
	if err != nil {
		u.note = infer.NoFreeFit
		return u, cancellation(err)
	}
	var free survey
	for k, sensitivity := range p.solver.Sensitivities(nil, onJ) {
		j := u.moving[k]
		free.stepError += sensitivity * d.lengths[j] * d.accuracy[j]
	}
	score := infer.NewScore(onJ.RSS, onJ.Unit(), bounded.Count, len(u.moving), bounded.KnownScale)
	if free.singular() || score.ErrorDF() <= 0 {
		u.note = infer.NoFreeFit
		return u, nil
	}
	u.freeStep = slices.Clone(onJ.OwnCoef())
	if p.loss.robust() {
		return s.robustUncertainty(u, &score)
	}
	if s.latest.coarse {
		u.note = noteCoarse
	}
	return u.withLeastSquares(onJ, &score), nil
}

// workingResiduals returns ψ/mean(ψ′) for each row, whose fit on J is a Newton step under a robust loss.
func (s *search) workingResiduals() []float64 {
	p := s.problem
	residuals := make([]float64, len(p.data.y))
	curvatures := 0.0
	for i, y := range p.data.y {
		root, slope, curvature := p.lossOf(i).at(y - s.at.f[i])
		residuals[i] = root * slope
		curvatures += curvature * p.data.rootTimes(i) * p.data.rootTimes(i)
	}
	if curvatures > 0 { // and otherwise there will be no standard errors
		for i := range residuals {
			residuals[i] *= p.data.count() / curvatures
		}
	}
	return residuals
}

// freeParameters returns the parameters of the free fit, for a fit that ended at b, or nil if none is at a bound.
func (u *uncertainty) freeParameters(b []float64) []float64 {
	if u.freeStep == nil {
		return nil
	}
	free := slices.Clone(b)
	for k, j := range u.moving {
		free[j] += u.freeStep[k]
	}
	return free
}

// robustUncertainty returns u with the covariance of an M-estimate, by Huber's formula.
func (s *search) robustUncertainty(u uncertainty, score *infer.Score) (uncertainty, error) {
	p := s.problem
	unit := max(min(p.loss.constant, s.at.norm), math.SmallestNonzeroFloat64) // of ψ, which keeps its squares in range
	columns := pick(s.jacobian.columns, u.moving)
	curved := make([][]float64, len(columns)) // each row weighted by its ψ′
	var psi infer.Psi
	for i, y := range p.data.y {
		if err := p.limits.Watch.Err(); err != nil {
			return u, err
		}
		root, slope, curvature := p.lossOf(i).at(y - s.at.f[i])
		rootTimes := p.data.rootTimes(i)
		psi.Add(0, root*slope/unit/rootTimes, curvature, rootTimes*rootTimes)
		for k, column := range columns {
			curved[k] = append(curved[k], column[i]*math.Sqrt(max(curvature, infer.LeastSlope)))
		}
	}

	// Only the normal matrices of the two fits matter, so their y is 0.
	zeros := s.jacobian.one
	clear(zeros)
	latest, err := p.solver.Fit(columns, zeros, false)
	if err != nil {
		u.note = noteDependent
		return u, cancellation(err)
	}
	var onPlain solve.Solution
	onPlain.Set(latest)
	onCurved, err := p.solver.Fit(curved, zeros, false) // which is nil if they are singular
	if cancellation(err) != nil {
		return u, err
	}
	fit, scale, err := psi.Fit(&onPlain, onCurved, unit, score.ErrorDF(), p.limits.Watch)
	if err != nil {
		return u, err
	}

	u.unknown = scale.Unknown
	u.robustSigma = unit * psi.Scale(len(u.moving))
	u.note = noteRobust
	if u.unknown != nil {
		names := report.List(pick(p.names, u.moving), u.unknown)
		u.note = "no standard errors for " + names + ": every row that bears on that is discounted"
	}
	return u.withFit(fit, scale.Sigma, score.ErrorDF()), nil
}

// covariance returns the standard errors and the covariance matrix of all n parameters.
// A fixed parameter has a standard error of 0, and one at a bound has none unless there is a free fit.
func (u *uncertainty) covariance(n int, atBound []int) (stdErr []float64, covariance [][]float64) {
	if u.freeStep != nil {
		atBound = nil
	}
	vector := vectors(n+1, n)
	stdErr = vector()
	covariance = make([][]float64, n)
	for j := range covariance {
		covariance[j] = vector()
		for k := range n {
			if u.fit == nil || slices.Contains(atBound, j) || slices.Contains(atBound, k) {
				covariance[j][k] = math.NaN()
			}
		}
		stdErr[j] = covariance[j][j]
	}
	if u.fit == nil {
		return stdErr, covariance
	}
	ofMoving := u.fit.StdErr()
	for k, row := range u.fit.Covariance() {
		stdErr[u.moving[k]] = ofMoving[k]
		for l, v := range row {
			covariance[u.moving[k]][u.moving[l]] = v
		}
	}
	return stdErr, covariance
}
