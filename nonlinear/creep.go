package nonlinear

import (
	"errors"
	"math"
)

// Where the data does not show a built-in curve, its best fit is often a limit, such as a step function or a power.
// Damped steps would creep towards that for thousands of iterations. This file speeds them up, and ends them once they
// gain next to nothing. A model of the caller's gets every iteration, as its start may lie far out on a level stretch.

// stiffen raises the scale of each parameter that has turned back in a damped step, and relaxes the others again.
// With large residuals the loss can bend far more in one parameter than JᵀJ shows, as it does in the place of a steep
// curve between two rows. That parameter would zigzag, and keep the region too small for the rest to make headway.
func (t *region) stiffen(from, to *point) {
	const raise, relax = 2, 1.5 // empirical
	for j, before := range t.moved {
		t.moved[j] = to.b[j] - from.b[j]
		stiffness := max(1, t.stiffness[j]/relax)
		if before < 0 && t.moved[j] > 0 || before > 0 && t.moved[j] < 0 {
			stiffness = raise * t.stiffness[j]
		}
		t.scales[j] *= stiffness / t.stiffness[j]
		t.stiffness[j] = stiffness
	}
}

// errCreeping ends a descent whose steps gain nothing that the data could tell from noise.
var errCreeping = errors.New("creeping along a level valley")

// runsOff reports whether the latest step raised the height of a curve that already dwarfs the data. The rows then see
// only the far tail of its shape, and more steps would end in overflow. The scale of an exponential may be of any size.
// A profile goes on, as a fit that stopped short of its target would give it a false end.
func (s *search) runsOff() bool {
	const farAbove = 1e100 // times the largest y

	f := s.problem.family
	height, _, _ := f.split(s.at.b)
	before, _, _ := f.split(s.trial.b)
	dwarfs := math.Abs(height)*s.problem.sketch.unit > farAbove
	return f.toUsualOrigin == nil && s.target == 0 && dwarfs && math.Abs(height) > math.Abs(before)
}

// A pace measures the gain of a descent over each stretch of steps.
type pace struct {
	steps int
	norm  float64 // ‖r‖ when the stretch began
}

// creeps counts the step that a search has taken, and reports whether that ends a stretch with next to no gain.
func (p *pace) creeps(s *search) bool {
	const ( // all are empirical
		stretch   = 15
		leastGain = 1e-3 // of the sum of squares, in units of σ²
		patience  = 1000 // stretches like the latest, as the pace may quicken
	)
	p.steps++
	if p.steps < stretch || s.stride > 0 { // full Gauss-Newton steps may converge slowly, but they do not creep
		return false
	}
	gain := p.norm - s.at.norm
	*p = pace{norm: s.at.norm}
	mayReachTarget := s.target > 0 && s.at.norm-s.target < patience*gain
	return 2*gain/s.at.norm*s.problem.data.count() < leastGain && !mayReachTarget
}
