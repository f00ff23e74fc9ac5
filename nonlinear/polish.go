package nonlinear

import (
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
)

// A survey is what the derivatives say about a point.
type survey struct {
	*linear
	step    []float64 // Gauss-Newton's, in the moving parameters; nil if J is singular
	reach   []float64 // √(JᵀJ)⁻¹ⱼⱼ
	inverse *lsq.Result
	slack   float64 // ‖Jδ‖, which is 0 at a stationary point
	coarse  bool    // the point is as near a minimum as a rough model allows
	doubt   float64 // the error of J, over its distance from a singular matrix
}

// survey takes new derivatives.
func (s *search) survey(order int) *survey {
	s.update(s.at, central)
	if order != central && s.gradient == nil {
		s.update(s.at, order)
	}
	v := &survey{linear: s.linearise(s.at), doubt: math.Inf(1)}
	if v.dropHeld(); len(v.moving) == 0 {
		v.step, v.doubt = []float64{}, 0
		return v
	}
	fit, err := s.unscaled(v.columns, s.at.r)
	if err != nil {
		return v
	}
	v.step, v.reach, v.inverse, v.doubt = fit.Coef(), fit.StdErr(), fit, 0
	v.change(v.spread(v.step), s.one)
	v.slack = norm(s.one)
	for k, j := range v.moving {
		v.doubt += v.reach[k] * v.lengths[k] * s.errors[j]
	}
	return v
}

// unscaled fits r to the columns with sigmas of 1, so that the covariance is (JᵀJ)⁻¹.
func (s *search) unscaled(columns [][]float64, r []float64) (*lsq.Result, error) {
	for i := range s.other {
		s.other[i] = 1
	}
	return lsq.Fit(designOf(columns), r, append(s.workers(), lsq.Sigmas(s.other))...)
}

// singular reports whether J is too near a singular matrix for its inverse to mean anything.
func (v *survey) singular() bool { return !(v.doubt < 1e-3) }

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
		b, stdErr := math.Abs(s.at.b[j]), sigma*v.reach[k]
		if !(math.Abs(change(k)) <= max(2*dd.U*b, min(1e-12*b, 1e-6*stdErr), 1e-12*stdErr)) {
			return false
		}
	}
	return true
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
	if v.doubt > 1e-8 || !s.small(v, func(k int) float64 { return v.doubt * sigma * v.reach[k] }) {
		order = precise
		v = s.survey(order)
	}
	var past history
	best, least, limit := slices.Clone(s.at.b), v.slack, s.at.norm*(1+1e-9)+s.floor(v)
	for idle, round := 0, 0; !v.singular() && round < 60; round++ {
		if v.slack <= least && s.at.norm <= limit {
			if idle--; v.slack < least/2 {
				idle = -1
			}
			if copy(best, s.at.b); s.small(v, func(k int) float64 { return v.step[k] }) {
				return v, nil
			}
			// After a step that gained many digits, this one will too, and needs no new derivatives to show it.
			if rate := max(3*v.slack/s.stride, 1e-3); rate < 0.1 && v.slack < 1e-5*sigma && s.small(v, func(k int) float64 { return rate * v.step[k] }) {
				if s.moveTo(s.trial, s.at.b, v.spread(v.step)); s.trial.norm <= limit {
					s.at, s.trial, v.slack = s.trial, s.at, rate*v.slack
				}
				return v, nil
			}
			least = v.slack
		}
		patience := len(v.moving) + 2
		if least <= s.floor(v)+v.doubt*sigma {
			patience = 1
		}
		if idle++; idle > patience {
			break
		}
		if s.moveTo(s.trial, s.at.b, past.next(v)); !dd.Finite(s.trial.norm) {
			break
		}
		if s.at, s.trial, s.stride = s.trial, s.at, 0; round == 0 { // later steps are mixed, and say nothing of the rate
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

// A history is the latest points and their steps, in the moving parameters.
type history struct {
	moving        []int
	points, steps [][]float64
}

// next returns the step to the mix of the points b + δ whose steps δ best cancel.
func (h *history) next(v *survey) []float64 {
	if !slices.Equal(h.moving, v.moving) {
		*h = history{moving: v.moving}
	}
	b, step := pick(v.at.b, v.moving), slices.Clone(v.step)
	scaled := func(earlier []float64) (d []float64) { // δ − earlier, in units of the reach
		for k := range v.step {
			d = append(d, (v.step[k]-earlier[k])/v.reach[k])
		}
		return d
	}
	var columns [][]float64
	for _, earlier := range h.steps {
		columns = append(columns, scaled(earlier))
	}
	if mix, err := lsq.Fit(designOf(columns), scaled(make([]float64, len(b))), lsq.DropDependent()); err == nil {
		for m, share := range mix.Coef() {
			for k := range step {
				step[k] -= share * ((b[k] - h.points[m][k]) + (v.step[k] - h.steps[m][k]))
			}
		}
	}
	keep := min(len(h.steps), len(b)-1)
	h.points, h.steps = append([][]float64{b}, h.points[:keep]...), append([][]float64{v.step}, h.steps[:keep]...)
	return v.spread(step)
}
