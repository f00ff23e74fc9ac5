package nonlinear

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/solve"
)

// A survey is what the derivatives say about a point. Its lists have an entry for each moving parameter.
type survey struct {
	solved      bool           // J is not singular, so that the next four fields are set
	fit         solve.Solution // the fit of the residuals on J
	step        []float64      // the coefficients of that fit, which are the Gauss-Newton step δ
	sensitivity []float64      // √(JᵀJ)⁻¹ⱼⱼ
	slack       float64        // ‖Jδ‖, which is 0 at a stationary point

	stepError float64 // relative: the error of J, over its distance from a singular matrix
	coarse    bool    // the point is only as near a minimum as a model with small jumps allows
}

// singular reports whether J is too near a singular matrix for its inverse to mean anything.
func (v *survey) singular() bool { return !(v.stepError < 1e-3) }

// survey takes new derivatives of that order at the current point, and replaces s.latest.
func (s *search) survey(order int) error {
	p, d, l := s.problem, &s.jacobian, &s.linear
	if err := d.update(s.at, central); err != nil {
		return err
	}
	if order != central && p.gradient == nil {
		if err := d.update(s.at, order); err != nil {
			return err
		}
	}
	v := &s.latest
	*v = survey{fit: v.fit, step: v.step[:0], sensitivity: v.sensitivity[:0]} // which keeps the memory
	if err := l.linearise(d, s.at); err != nil {
		return err
	}
	l.dropHeld()
	if len(l.moving) == 0 {
		return nil
	}
	fit, err := p.solver.Fit(l.columns, s.at.r, false)
	if err != nil {
		v.stepError = math.Inf(1)
		return cancellation(err)
	}
	v.solved = true
	v.fit.Set(fit)
	v.step = append(v.step, fit.OwnCoef()...)
	v.sensitivity = p.solver.Sensitivities(v.sensitivity, fit)
	l.change(l.expand(s.newton, v.step), d.one)
	v.slack = norm(d.one)
	for k, j := range l.moving {
		v.stepError += v.sensitivity[k] * l.lengths[k] * d.accuracy[j]
	}
	return nil
}

// sigma returns the root mean square of the residuals at the current point.
func (s *search) sigma() float64 { return s.problem.data.rms(s.at.norm) }

// roundingSlack returns the slack that the rounding of the values and of the parameters explains.
func (s *search) roundingSlack() float64 {
	slack := s.jacobian.noise + 2*dd.U*norm(s.problem.data.y)
	for k, j := range s.linear.moving {
		slack += 2 * dd.U * math.Abs(s.at.b[j]) * s.linear.lengths[k]
	}
	return slack
}

// allNegligible reports whether it would make no difference to change each moving parameter by factor·changes[k].
func (s *search) allNegligible(factor float64, changes []float64) bool {
	sigma := s.sigma()
	for k, j := range s.linear.moving {
		if !negligible(factor*changes[k], s.at.b[j], sigma*s.latest.sensitivity[k]) {
			return false
		}
	}
	return true
}

// negligible reports whether a change in the parameter b is lost in its rounding, or in 12 digits of its standard
// error, or in 12 digits of b itself, provided that is also a millionth of the standard error.
func negligible(change, b, stdErr float64) bool {
	b = math.Abs(b)
	return math.Abs(change) <= max(2*dd.U*b, min(1e-12*b, 1e-6*stdErr), 1e-12*stdErr)
}

// polish finishes on the gradient. Near the minimum the sum of squares is too
// flat to compare points, but the Gauss-Newton step δ(b) is still accurate, and
// is 0 there. Where the residuals are large, b + δ converges slowly or not at
// all, so the latest steps are mixed to cancel each other (Anderson acceleration).
// It leaves the search at the point with the least slack, and s.latest describes that point.
func (s *search) polish() error {
	const mostRounds = 60
	order, err := s.surveyFinely()
	if err != nil {
		return err
	}
	v := &s.latest
	sigma := s.sigma()
	highest := s.at.norm*(1+1e-9) + s.roundingSlack() // the ‖r‖ that is still no worse than at the outset
	best := append(s.damped[:0], s.at.b...)
	leastSlack := v.slack
	idle := 0 // the rounds that have not lowered the slack, since it last halved
	var past history
	for round := 0; round < mostRounds && !v.singular(); round++ {
		if v.slack <= leastSlack && s.at.norm <= highest {
			if done, err := s.finishIfNear(sigma, highest); done || err != nil {
				return err
			}
			if v.slack < leastSlack/2 {
				idle = 0
			}
			copy(best, s.at.b)
			leastSlack = v.slack
		} else {
			idle++
		}
		patience := len(s.linear.moving) + 2 // as the mixing needs a step for each parameter
		if leastSlack <= s.roundingSlack()+v.stepError*sigma {
			patience = 1
		}
		if idle > patience {
			break
		}

		step, err := past.next(&s.linear, v)
		if err != nil {
			return err
		}
		if err := s.problem.moveTo(s.trial, s.at.b, s.linear.expand(s.newton, step)); err != nil {
			return err
		}
		if !dd.Finite(s.trial.norm) {
			break
		}
		s.acceptTrial()
		s.stride = 0
		if round == 0 { // later steps are mixed, and say nothing of the rate
			s.stride = v.slack
		}
		if err := s.onStep(s.at); err != nil {
			return err
		}
		if err := s.survey(order); err != nil {
			return err
		}
	}

	if slices.Equal(best, s.at.b) {
		return nil
	}
	if err := s.problem.moveTo(s.trial, best, nil); err != nil {
		return err
	}
	s.acceptTrial()
	return s.survey(order)
}

// surveyFinely surveys the current point with the lowest order of differences whose error does not show in the
// parameters, and returns that order.
func (s *search) surveyFinely() (order int, err error) {
	const mostStepError = 1e-8 // as the standard errors have this error too
	if err := s.survey(central); err != nil {
		return 0, err
	}
	v := &s.latest
	if v.stepError > mostStepError || !s.allNegligible(v.stepError*s.sigma(), v.sensitivity) {
		return precise, s.survey(precise)
	}
	return central, nil
}

// finishIfNear reports whether the polishing is done, because the surveyed step is negligible or the next one will be.
// In the second case it takes the step, unless that puts ‖r‖ above highest.
func (s *search) finishIfNear(sigma, highest float64) (done bool, err error) {
	v := &s.latest
	if s.allNegligible(1, v.step) {
		return true, nil
	}
	// After a step that gained many digits, this one will too, and needs no new derivatives to show it.
	rate := convergenceRate(v.slack, s.stride)
	if !(rate < 0.1 && v.slack < 1e-5*sigma && s.allNegligible(rate, v.step)) {
		return false, nil
	}
	if err := s.problem.moveTo(s.trial, s.at.b, s.linear.expand(s.newton, v.step)); err != nil {
		return false, err
	}
	if s.trial.norm <= highest {
		s.acceptTrial()
		v.slack *= rate
	}
	return true, nil
}

// convergenceRate returns a cautious estimate of the ratio of the next step to the latest, from the sizes of the
// latest and of the one before it. The margin and the floor are empirical.
func convergenceRate(latest, before float64) float64 { return max(3*latest/before, 1e-3) }

// A history is the latest points and their Gauss-Newton steps, in the moving parameters, the newest first.
type history struct {
	moving        []int
	points, steps [][]float64
	known         int // how many of those are filled

	// Scratch memory.
	columns       [][]float64
	target, mixed []float64
}

func newHistory(moving []int) history {
	n := len(moving)
	vector := vectors(3*n+2, n)
	lists := make([][]float64, 3*n)
	for m := range lists {
		lists[m] = vector()
	}
	return history{
		moving:  slices.Clone(moving),
		points:  lists[:n],
		steps:   lists[n : 2*n],
		columns: lists[2*n:],
		target:  vector(),
		mixed:   vector(),
	}
}

// next returns the step to the mix of the points b + δ whose steps δ best cancel, and remembers the surveyed point.
func (h *history) next(l *linear, v *survey) ([]float64, error) {
	if !slices.Equal(h.moving, l.moving) {
		*h = newHistory(l.moving)
	}
	copy(h.mixed, v.step)
	if h.known > 0 {
		if err := h.mix(l, v); err != nil {
			return nil, err
		}
	}

	n := len(l.moving)
	for m := n - 1; m > 0; m-- { // the oldest comes to the front, to be overwritten
		h.points[m], h.points[m-1] = h.points[m-1], h.points[m]
		h.steps[m], h.steps[m-1] = h.steps[m-1], h.steps[m]
	}
	for k, j := range l.moving {
		h.points[0][k] = l.at.b[j]
		h.steps[0][k] = v.step[k]
	}
	h.known = min(h.known+1, n)
	return h.mixed, nil
}

// mix corrects h.mixed by the fit of the latest step on its differences from the earlier ones, if that fit succeeds.
func (h *history) mix(l *linear, v *survey) error {
	for k, step := range v.step { // in units of the sensitivity
		h.target[k] = step / v.sensitivity[k]
		for m := range h.known {
			h.columns[m][k] = (step - h.steps[m][k]) / v.sensitivity[k]
		}
	}
	fit, err := l.problem.solver.Fit(h.columns[:h.known], h.target, true)
	if err != nil {
		return cancellation(err)
	}
	for m, share := range fit.OwnCoef()[:h.known] {
		for k, j := range l.moving {
			h.mixed[k] -= share * ((l.at.b[j] - h.points[m][k]) + (v.step[k] - h.steps[m][k]))
		}
	}
	return nil
}
