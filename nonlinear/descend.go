package nonlinear

import (
	"errors"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/trust"
)

// A search moves a point downhill. It holds all that changes during one attempt.
// Unless a method says otherwise, its error is from the context or from onStep, and at is then still a sound point.
type search struct {
	problem   *problem
	at, trial *point
	onStep    func(at *point) error // is called after each step, and may stop the search

	jacobian  jacobian
	linear    linear  // the problem at the latest derivatives
	latest    survey  // what the latest derivatives said, once the polishing has begun
	stride    float64 // ‖Jδ‖ of the last step, if that was a full Gauss-Newton one, and otherwise 0
	target    float64 // see settle
	crept     bool    // the latest descent ended with errCreeping
	separated bool    // the descent has turned to variable projection: see separate.go

	// Scratch memory.
	points                         [2]point
	bent                           model.Equations
	scales, newton, damped, better []float64 // for each parameter
	stiffness, moved               []float64 // for the region
}

// searchFrom returns a search that stands at b.
func (p *problem) searchFrom(b []float64) (*search, error) {
	short := vectors(10, p.box.size())
	long := vectors(4, len(p.data.y))
	s := &search{
		problem:   p,
		jacobian:  newJacobian(p),
		linear:    newLinear(p),
		latest:    survey{step: short(), sensitivity: short()},
		scales:    short(),
		newton:    short(),
		damped:    short(),
		better:    short(),
		stiffness: short(),
		moved:     short(),
	}
	for k := range s.points {
		s.points[k] = point{b: short(), f: long(), r: long()}
	}
	s.at, s.trial = &s.points[0], &s.points[1]
	return s, p.moveTo(s.at, b, nil)
}

// acceptTrial makes the trial point the current one. The old point becomes the trial.
func (s *search) acceptTrial() { s.at, s.trial = s.trial, s.at }

// A strategy says how an attempt begins, and how it measures its steps.
type strategy struct {
	firstRadius float64 // as a share of the length of the start
	relative    bool    // steps are measured by the parameters' own sizes, and otherwise by their effect on the model
	warmStart   bool    // see search.warmStart
	shrinkStart bool    // see search.shrinkStart
}

// A region is the trust region ‖Dδ‖ ≤ Radius, in which the linear model is believed.
type region struct {
	trust.Region
	scales []float64 // D

	// These are for each parameter: see stiffen.
	stiffness []float64 // the factor by which its scale has been raised
	moved     []float64 // its change in the latest step
}

// rescale updates D for new derivatives, and sets the radius if there is none.
func (t *region) rescale(how strategy, l *linear, spans []float64) {
	const (
		least     = 1e-3 // a parameter near 0 may move as far as changes the residuals by this share
		mostSpans = 1000 // that count towards a parameter's size, as the size of a timestamp says nothing
	)
	length := least * l.at.norm
	for k, j := range l.moving {
		size := min(math.Abs(l.at.b[j]), mostSpans*spans[j])
		switch {
		case !how.relative:
			t.scales[j] = max(t.scales[j], l.lengths[k])
		case size == 0 && t.Radius == 0:
			t.scales[j] = l.lengths[k] / l.at.norm
		default:
			t.scales[j] = t.stiffness[j] / max(size, min(least*l.at.norm/l.lengths[k], 0.5*t.stiffness[j]/t.scales[j]))
		}
		length = math.Hypot(length, size*t.scales[j])
	}
	if t.Radius != 0 {
		return
	}
	t.Radius = how.firstRadius
	if !how.relative {
		t.Radius *= length
	}
}

// An outcome is what came of one iteration of a descent.
type outcome int

const (
	stuck         outcome = iota // no step helps
	stepTooSmall                 // the Gauss-Newton step is too small for the sum of squares to judge
	lastStep                     // a step was taken, and no other is needed
	predictedStep                // a full Gauss-Newton step gained what the linear model predicted
	otherStep                    // any other step was taken
)

// descend is Levenberg-Marquardt, in Moré's form. It stops when the sum of
// squares can no longer judge a step, which leaves the parameters with 5 to 8 digits.
// The descent of a built-in curve may also end with errCreeping.
func (s *search) descend(how strategy) error {
	d, l := &s.jacobian, &s.linear
	clear(s.scales)
	clear(s.moved)
	for j := range s.stiffness {
		s.stiffness[j] = 1
	}
	t := region{scales: s.scales, stiffness: s.stiffness, moved: s.moved}
	order := central
	if slices.Max(d.spans) > 0 { // they have been measured already
		order = forward
	}
	pace := pace{norm: s.at.norm}
	s.separated = false
	for steps := 0; ; steps++ {
		if err := d.updateForDescent(s.at, order); err != nil {
			return err
		}
		if err := l.linearise(d, s.at); err != nil {
			return err
		}
		if len(l.moving) == 0 || s.at.norm <= d.noise {
			return nil
		}
		if err := s.problem.solver.Sum(&l.normal, l.columns, s.at.r); err != nil {
			return cancellation(err)
		}
		if steps == slowSteps && s.problem.canSeparate() {
			s.separated = true
		}
		t.rescale(how, l, d.spans)
		if s.separated {
			t.undampLinear(l)
		}

		outcome, err := s.advance(&t)
		switch {
		case err != nil:
			return err
		case outcome == stuck && order == forward: // perhaps only for want of better derivatives
			order = central
			t.Radius = 0
			continue
		case outcome == stuck || outcome == stepTooSmall:
			return nil
		}
		if err := s.onStep(s.at); err != nil || outcome == lastStep {
			return err
		}
		if s.problem.builtIn() && (pace.creeps(s) || s.runsOff()) {
			return errCreeping
		}
		if s.problem.builtIn() && s.stride == 0 {
			t.stiffen(s.trial, s.at)
		}
		order = central
		if outcome == predictedStep {
			order = forward
		}
	}
}

// errUnsettled cuts short the descent of settle.
var errUnsettled = errors.New("still moving")

// settle is a short descent that the caller does not see. It reports whether that came to rest.
// If it is only asked whether ‖r‖ can fall below a target, it also stops once more steps would hardly change the margin.
// A target of 0 is none.
func (s *search) settle(how strategy, target float64) (settled bool, err error) {
	const (
		mostSteps = 200
		slight    = 0.003 // the gain of a step, as a share of the margin; empirical
	)
	steps := 0
	before := s.at.norm
	s.target = target
	s.onStep = func(at *point) error {
		steps++
		if steps > mostSteps || before-at.norm < slight*(target-at.norm) {
			return errUnsettled
		}
		before = at.norm
		return nil
	}
	err = s.descend(how)
	return err == nil, cancellation(err)
}

// advance shrinks the region until a step in it lowers the sum of squares, and takes that step.
// A gain is the share of the sum of squares that a step removes.
func (s *search) advance(t *region) (outcome, error) {
	const (
		mostTries  = 200   // which shrink the region by 1e95
		mostRadius = 1e100 // beyond which the region is not enlarged
		goodRatio  = 0.75  // of the gain to that predicted, below which a bent step is tried too
	)
	l := &s.linear
	undamped := l.solve(s.newton, &l.normal, 0, t.scales)
	// Rounding error hides a smaller gain. It averages out over the rows, however often each was seen.
	leastGain := max(1e-15, 2*s.jacobian.noise/s.at.norm/math.Sqrt(float64(len(s.at.r))))
	rejected := false
	for range mostTries {
		step := s.newton
		full := dd.Finite(undamped) && t.Admits(undamped)
		if !full {
			step = s.damped
			if !l.solveWithin(step, t, undamped) {
				return stuck, s.problem.limits.Watch.Err()
			}
		}
		length := scaledLength(step, t.scales)
		change := s.jacobian.one
		l.change(step, change)
		predicted := s.at.gain(change)
		if !(predicted > leastGain) {
			if full && !rejected {
				return stepTooSmall, nil
			}
			if rejected || t.Radius > mostRadius || length < t.Radius/2 {
				return stuck, nil
			}
			t.Radius *= 100 // the region is too small to see anything in
			continue
		}

		gain, err := s.try(step)
		if err != nil {
			return stuck, err
		}
		ratio := gain / predicted
		if ratio < goodRatio && !s.separated && dd.Finite(s.trial.norm) {
			gain, err = s.bend(t, step, change, full)
			if err != nil {
				return stuck, err
			}
			ratio = max(ratio, gain/predicted)
		}
		if t.Resize(length, ratio, full) {
			return s.takeStep(full, predicted, ratio), nil
		}
		rejected = true
	}
	return stuck, nil
}

// takeStep moves to the trial point, whose gain had that ratio to the predicted one, and classifies the step.
func (s *search) takeStep(full bool, predicted, ratio float64) outcome {
	const (
		tinyGain    = 1e-9 // as a share of the sum of squares
		tinyInRows  = 1e-6 // as a share of σ²
		leastStride = 3e-8 // as a share of ‖r‖: about √ε, which is the least that changes a sum of squares
	)
	s.acceptTrial()
	if !full {
		s.stride = 0
		return otherStep
	}
	before := s.stride
	s.stride = math.Sqrt(predicted) * s.trial.norm
	nextStride := s.stride * (s.stride / before) // if they go on shrinking at this rate
	asPredicted := ratio > 0.8 && ratio < 1.2
	switch {
	case predicted < tinyGain && (!asPredicted || predicted*s.problem.data.count() < tinyInRows):
		return lastStep
	case asPredicted && nextStride < leastStride*s.at.norm:
		return lastStep
	case asPredicted:
		return predictedStep
	}
	return otherStep
}

// try makes the trial point for a step. It returns the gain, or −Inf if the model is far worse there, or not finite.
func (s *search) try(step []float64) (gain float64, err error) {
	if err := s.problem.moveTo(s.trial, s.at.b, step); err != nil {
		return 0, err
	}
	if s.separated && dd.Finite(s.trial.norm) {
		if err := s.refitLinear(); err != nil {
			return 0, err
		}
	}
	if !(s.trial.norm < 2*s.at.norm) {
		return math.Inf(-1), nil
	}
	fall := s.jacobian.other
	for i, r := range s.at.r {
		fall[i] = r - s.trial.r[i]
	}
	return s.at.gain(fall), nil
}

// bend retries a step that fell short, along a parabola: it solves again for the residuals less what the linear model
// missed. That lets the steps follow a curved valley. It overwrites change, which is the step's Jδ, and returns the
// gain of the trial point that it leaves, or −Inf if it has tried no other.
func (s *search) bend(t *region, step, change []float64, full bool) (gain float64, err error) {
	l := &s.linear
	for i, r := range s.trial.r {
		change[i] += r // Jδ + r(b + δ), which is r(b) for a linear model
	}
	lambda := t.Lambda()
	if full {
		lambda = 0
	}
	if err := s.problem.solver.Sum(&s.bent, l.columns, change); err != nil {
		return math.Inf(-1), cancellation(err)
	}
	if !dd.Finite(l.solve(s.better, &s.bent, lambda, t.scales)) {
		return math.Inf(-1), s.problem.limits.Watch.Err()
	}

	// A correction that is not small beside the step is beyond what a parabola can describe.
	turn := l.spare
	for j := range turn {
		turn[j] = s.better[j] - step[j]
	}
	if !(scaledLength(turn, t.scales) < scaledLength(step, t.scales)/2) {
		return math.Inf(-1), nil
	}
	straight := s.trial.norm
	gain, err = s.try(s.better)
	if err != nil || s.trial.norm < straight || straight >= s.at.norm {
		return gain, err
	}
	return s.try(step)
}
