package nonlinear

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/solve"
)

// A survey is what the derivatives say about a point.
type survey struct {
	*linear
	solved      bool           // J is not singular, so that there is:
	fit         solve.Solution // the fit of the residuals on J,
	step        []float64      // which is Gauss-Newton's step in the moving parameters,
	sensitivity []float64      // and √(JᵀJ)⁻¹ⱼⱼ
	slack       float64        // ‖Jδ‖, which is 0 at a stationary point
	coarse      bool           // the point is as near a minimum as a rough model allows
	stepError   float64        // relative: the error of J, over its distance from a singular matrix
}

// survey takes new derivatives. It replaces the last survey.
func (s *search) survey(order int) *survey {
	s.update(s.at, central)
	if order != central && s.gradient == nil {
		s.update(s.at, order)
	}
	v := &s.latest
	*v = survey{linear: &s.near, fit: v.fit, step: v.step[:0], sensitivity: v.sensitivity[:0]}
	v.linearise(s.jacobian, s.at)
	v.dropHeld()
	if len(v.moving) == 0 {
		return v
	}
	fit, err := s.solver.Fit(v.columns, s.at.r, false)
	if err != nil {
		v.stepError = math.Inf(1)
		return v
	}
	v.fit.Set(fit)
	v.solved, v.step, v.sensitivity = true, append(v.step, fit.Own()...), s.solver.Sensitivities(v.sensitivity, fit)
	v.change(v.widen(s.newton, v.step), s.one)
	v.slack = norm(s.one)
	for k, j := range v.moving {
		v.stepError += v.sensitivity[k] * v.lengths[k] * s.errors[j]
	}
	return v
}

// singular reports whether J is too near a singular matrix for its inverse to mean anything.
func (v *survey) singular() bool { return !(v.stepError < 1e-3) }

// floor is the slack that the rounding of the values and of the parameters explains.
func (s *search) floor(v *survey) float64 {
	floor := s.noise + 2*dd.U*norm(s.y)
	for k, j := range v.moving {
		floor += 2 * dd.U * math.Abs(s.at.b[j]) * v.lengths[k]
	}
	return floor
}

// small reports whether changing each parameter by that much would make no difference.
func (s *search) small(v *survey, change func(k int) float64) bool {
	sigma := s.at.norm / math.Sqrt(float64(len(s.y)))
	for k, j := range v.moving {
		if !negligible(change(k), s.at.b[j], sigma*v.sensitivity[k]) {
			return false
		}
	}
	return true
}

// negligible reports whether a change in the parameter b is lost in its rounding, or in 12 digits of it or of its standard error.
func negligible(change, b, stdErr float64) bool {
	b = math.Abs(b)
	return math.Abs(change) <= max(2*dd.U*b, min(1e-12*b, 1e-6*stdErr), 1e-12*stdErr)
}

// polish finishes on the gradient. Near the minimum the sum of squares is too
// flat to compare points, but the Gauss-Newton step δ(b) is still accurate, and
// is 0 there. Where the residuals are large, b + δ converges slowly or not at
// all, so the latest steps are mixed to cancel each other (Anderson). It leaves
// the point with the least slack, and returns the survey of that point.
func (s *search) polish() (*survey, error) {
	order := central
	v := s.survey(order)
	sigma := s.at.norm / math.Sqrt(float64(len(s.y)))
	if v.stepError > 1e-8 || !s.small(v, func(k int) float64 { return v.stepError * sigma * v.sensitivity[k] }) {
		order = precise
		v = s.survey(order)
	}
	var past history
	best, least, limit := append(s.damped[:0], s.at.b...), v.slack, s.at.norm*(1+1e-9)+s.floor(v)
	for idle, round := 0, 0; !v.singular() && round < 60; round++ {
		if v.slack <= least && s.at.norm <= limit {
			idle--
			if v.slack < least/2 {
				idle = -1
			}
			copy(best, s.at.b)
			if s.small(v, func(k int) float64 { return v.step[k] }) {
				return v, nil
			}
			// After a step that gained many digits, this one will too, and needs no new derivatives to show it.
			if rate := max(3*v.slack/s.stride, 1e-3); rate < 0.1 && v.slack < 1e-5*sigma && s.small(v, func(k int) float64 { return rate * v.step[k] }) {
				s.moveTo(s.trial, s.at.b, v.widen(s.newton, v.step))
				if s.trial.norm <= limit {
					s.at, s.trial, v.slack = s.trial, s.at, rate*v.slack
				}
				return v, nil
			}
			least = v.slack
		}
		patience := len(v.moving) + 2
		if least <= s.floor(v)+v.stepError*sigma {
			patience = 1
		}
		idle++
		if idle > patience {
			break
		}
		s.moveTo(s.trial, s.at.b, v.widen(s.newton, past.next(v)))
		if !dd.Finite(s.trial.norm) {
			break
		}
		s.at, s.trial, s.stride = s.trial, s.at, 0
		if round == 0 { // later steps are mixed, and say nothing of the rate
			s.stride = v.slack
		}
		if err := s.report(s.at); err != nil {
			return nil, err
		}
		v = s.survey(order)
	}
	if !slices.Equal(best, s.at.b) {
		s.moveTo(s.at, best, nil)
		v = s.survey(order)
	}
	return v, nil
}

// A history is the latest points and their steps, in the moving parameters, the newest first.
type history struct {
	moving                 []int
	points, steps, columns [][]float64
	known                  int
	target, mixed          []float64
}

// next returns the step to the mix of the points b + δ whose steps δ best cancel.
func (h *history) next(v *survey) []float64 {
	n := len(v.moving)
	if !slices.Equal(h.moving, v.moving) {
		vector, lists := vectors(3*n+2, n), make([][]float64, 3*n)
		for m := range lists {
			lists[m] = vector()
		}
		*h = history{moving: slices.Clone(v.moving), points: lists[:n], steps: lists[n : 2*n], columns: lists[2*n:], target: vector(), mixed: vector()}
	}
	for k, step := range v.step { // in units of the sensitivity
		h.target[k], h.mixed[k] = step/v.sensitivity[k], step
		for m := range h.known {
			h.columns[m][k] = (step - h.steps[m][k]) / v.sensitivity[k]
		}
	}
	if h.known > 0 {
		mix, err := v.solver.Fit(h.columns[:h.known], h.target, true)
		for m := 0; err == nil && m < h.known; m++ {
			for k, j := range v.moving {
				h.mixed[k] -= mix.Own()[m] * ((v.at.b[j] - h.points[m][k]) + (v.step[k] - h.steps[m][k]))
			}
		}
	}
	for m := n - 1; m > 0; m-- {
		h.points[m], h.points[m-1], h.steps[m], h.steps[m-1] = h.points[m-1], h.points[m], h.steps[m-1], h.steps[m]
	}
	for k, j := range v.moving {
		h.points[0][k], h.steps[0][k] = v.at.b[j], v.step[k]
	}
	h.known = min(h.known+1, n)
	return h.mixed
}
