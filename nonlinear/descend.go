package nonlinear

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/trust"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// A search moves a point downhill.
type search struct {
	*jacobian
	at, trial *point
	stride    float64               // ‖Jδ‖ of the last step, if that was a full one, and otherwise 0
	report    func(at *point) error // counts an iteration

	near                           linear // at the latest derivatives
	bent                           model.Equations
	latest                         survey
	scales, newton, damped, better []float64
}

func (p *problem) newSearch() *search {
	short, long, points := vectors(8, len(p.lower)), vectors(4, len(p.y)), new([2]point)
	for k := range points {
		points[k] = point{b: short(), f: long(), r: long()}
	}
	return &search{jacobian: newJacobian(p), at: &points[0], trial: &points[1], near: newLinear(p),
		latest: survey{step: short(), sensitivity: short()}, scales: short(), newton: short(), damped: short(), better: short()}
}

// A style says how a descent measures its steps.
type style struct {
	relative bool    // by the parameters' own sizes, and otherwise by their effect on the model
	boldness float64 // the first radius, as a share of the length of the start
	tamed    bool    // the start is first moved: see tame
}

// A region is the trust region ‖Dδ‖ ≤ radius, in which the linear model is believed.
type region struct {
	style
	scales []float64 // D
	trust.Region
}

// descend is Levenberg-Marquardt, in Moré's form. It stops when the sum of
// squares can no longer judge a step, which leaves the parameters with 5 to 8 digits.
func (s *search) descend(how style) error {
	clear(s.scales)
	t, l := region{style: how, scales: s.scales}, &s.near
	order := central
	if slices.Max(s.spans) > 0 {
		order = forward
	}
	for {
		s.update(s.at, order)
		l.linearise(s.jacobian, s.at)
		if len(l.moving) == 0 || s.at.norm <= s.noise || s.solver.Sum(&l.normal, l.columns, s.at.r) != nil {
			return nil
		}
		t.rescale(l, s.spans)
		outcome := s.advance(l, &t)
		switch {
		case outcome == there:
			return nil
		case outcome == stuck && order == forward: // perhaps only for want of better derivatives
			order, t.Radius = central, 0
			continue
		case outcome == stuck:
			return nil
		}
		if err := s.report(s.at); err != nil || outcome == arrived {
			return err
		}
		order = central
		if outcome == smooth {
			order = forward
		}
	}
}

// settle is a short descent that the caller does not see.
func (s *search) settle(how style) error {
	steps := 0
	s.report = func(*point) error {
		steps++
		if steps > 200 {
			return lsq.ErrNoConvergence
		}
		return nil
	}
	return s.descend(how)
}

// rescale updates D, and sets the radius if there is none.
func (t *region) rescale(l *linear, spans []float64) {
	const least = 1e-3 // a parameter near 0 may move as far as changes the residuals by this share
	length := least * l.at.norm
	for k, j := range l.moving {
		size := min(math.Abs(l.at.b[j]), 1000*spans[j]) // a timestamp's size says nothing
		switch {
		case !t.relative:
			t.scales[j] = max(t.scales[j], l.lengths[k])
		case size == 0 && t.Radius == 0:
			t.scales[j] = l.lengths[k] / l.at.norm
		default:
			t.scales[j] = 1 / max(size, min(least*l.at.norm/l.lengths[k], 0.5/t.scales[j]))
		}
		length = math.Hypot(length, size*t.scales[j])
	}
	if t.Radius == 0 && t.relative {
		t.Radius = t.boldness
	} else if t.Radius == 0 {
		t.Radius = t.boldness * length
	}
}

type outcome int

const (
	stuck   outcome = iota // no step helps
	there                  // the Gauss-Newton step is too small to judge
	arrived                // the step taken was too small to matter
	smooth                 // a full Gauss-Newton step did as promised
	rough
)

// advance shrinks the region until a step in it lowers the sum of squares, and takes that step.
func (s *search) advance(l *linear, t *region) outcome {
	undamped := l.solve(s.newton, &l.normal, 0, t.scales)
	resolution := max(1e-15, 2*s.noise/s.at.norm/math.Sqrt(float64(len(s.y)))) // of a gain
	rejected := false
	for range 200 { // which shrinks the region by 1e95
		step, full := s.newton, dd.Finite(undamped) && t.Admits(undamped)
		if !full {
			if step = s.damped; !l.within(step, t, undamped) {
				return stuck
			}
		}
		length := scaledLength(step, t.scales)
		l.change(step, s.one)
		promised := s.at.gain(s.one)
		if !(promised > resolution) {
			if full && !rejected {
				return there
			}
			if rejected || t.Radius > 1e100 || length < t.Radius/2 {
				return stuck
			}
			t.Radius *= 100 // the region is too small to see anything in
			continue
		}
		ratio := s.try(step) / promised
		if ratio < 0.75 && dd.Finite(s.trial.norm) {
			ratio = max(ratio, s.bend(l, t, step, full)/promised)
		}
		if t.Resize(length, ratio, full) {
			s.at, s.trial = s.trial, s.at
			before := s.stride
			s.stride = 0
			if full {
				s.stride = math.Sqrt(promised) * s.trial.norm
			}
			switch asPromised := ratio > 0.8 && ratio < 1.2; {
			case full && promised < 1e-9 && (!asPromised || promised*float64(len(s.y)) < 1e-6):
				return arrived
			case full && asPromised && s.stride*(s.stride/before) < 3e-8*s.at.norm: // at this rate, the next is too small to judge
				return arrived
			case full && asPromised:
				return smooth
			}
			return rough
		}
		rejected = true
	}
	return stuck
}

// try makes the trial point, and returns its gain, or −Inf where the model is not finite.
func (s *search) try(step []float64) float64 {
	s.moveTo(s.trial, s.at.b, step)
	if !(s.trial.norm < 2*s.at.norm) {
		return math.Inf(-1)
	}
	for i, r := range s.at.r {
		s.other[i] = r - s.trial.r[i]
	}
	return s.at.gain(s.other)
}

// bend retries a step that fell short, along a parabola: it solves again for
// the residuals less what the linear model missed. That lets the steps follow a
// curved valley. It returns the gain of the trial point that it leaves.
func (s *search) bend(l *linear, t *region, step []float64, full bool) float64 {
	for i, r := range s.trial.r {
		s.one[i] += r // Jδ + r(b + δ), which is r(b) for a linear model
	}
	lambda, better, turn := t.Lambda(), s.better, l.spare
	if full {
		lambda = 0
	}
	if s.solver.Sum(&s.bent, l.columns, s.one) != nil || !dd.Finite(l.solve(better, &s.bent, lambda, t.scales)) {
		return math.Inf(-1)
	}
	for j := range turn {
		turn[j] = better[j] - step[j]
	}
	if !(scaledLength(turn, t.scales) < scaledLength(step, t.scales)/2) {
		return math.Inf(-1)
	}
	straight := s.trial.norm
	if gain := s.try(better); s.trial.norm < straight || straight >= s.at.norm {
		return gain
	}
	return s.try(step)
}
