package nonlinear

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
)

// strategies are tried in turn, each from the start, until an attempt ends at a minimum.
var strategies = []strategy{
	{firstRadius: 0.1, warmStart: true},
	{firstRadius: 0.1, relative: true},
	{firstRadius: 100},
	{firstRadius: 0.1, shrinkStart: true},
}

// errStillMoving ends an attempt that has used up its iterations. Unlike the caller's limit, it allows another.
var errStillMoving = fmt.Errorf("%w: still moving after %d iterations", lsq.ErrNoConvergence, attemptIterations)

// solve minimises the loss from a start. If it fails, the ending is the lowest point at which an attempt ended.
func (p *problem) solve(start []float64, count *progress) (ending, error) {
	end, err := p.tryStrategies(start, count)
	end.iterations = count.iterations
	return end, err
}

func (p *problem) tryStrategies(start []float64, count *progress) (best ending, failure error) {
	sizes := slices.Clone(start) // what is large for each parameter: see monitor
	for k, how := range strategies {
		s, err := p.searchFrom(start)
		if err != nil {
			return best.cancelled(), err
		}
		if k == 0 && !dd.Finite(s.at.norm) {
			return s.ending(NotFinite), s.notFinite()
		}
		applies, err := s.prepare(how)
		if err == nil && !applies {
			continue
		}
		var end ending
		if err != nil {
			end = s.ending(Cancelled)
		} else {
			s.onStep = p.monitor(count, start, sizes)
			end, err = s.checkedAttempt(how, sizes)
		}

		if err == nil {
			// A minimum will not do if an earlier attempt got lower, by more than a hundredth of σ².
			if k == 0 || end.norm <= best.norm*(1+0.005/p.data.count()) {
				return s.converged()
			}
			continue
		}
		if k == 0 || end.norm < best.norm {
			best, failure = end, err
		}
		if endsTheFit(end.stop, err) {
			best.stop = end.stop
			return best, err
		}
		if s.crept { // towards a limit of the curve, to which the other strategies would only follow it
			break
		}
	}
	return best, failure
}

// endsTheFit reports whether the failure of an attempt rules out any other.
func endsTheFit(stop Stop, err error) bool {
	callersLimit := stop == IterationLimit && !errors.Is(err, errStillMoving)
	return callersLimit || stop == Cancelled || stop == WrongGradient
}

// monitor returns the function that one attempt calls after each step, to count it and to tell the caller.
// It also keeps up the sizes: the size of a parameter is its start, or if that is 0, the most that it has been.
func (p *problem) monitor(count *progress, start, sizes []float64) func(at *point) error {
	limit := count.iterations + attemptIterations
	return func(at *point) error {
		for j, b := range at.b {
			if start[j] == 0 {
				sizes[j] = max(sizes[j], math.Abs(b))
			}
		}
		if err := count.step(at.b, at.norm); err != nil {
			return err
		}
		if count.iterations >= limit && count.control.MaxIterations == 0 {
			return p.advise(errStillMoving, "try another start, or allow more with MaxIterations")
		}
		return nil
	}
}

// prepare moves the start as the strategy asks, and reports whether the strategy is worth an attempt.
func (s *search) prepare(how strategy) (applies bool, err error) {
	switch {
	case how.warmStart:
		return true, s.warmStart(how)
	case how.shrinkStart:
		return s.shrinkStart()
	}
	return true, nil
}

// shrinkStart moves a start whose model is far worse than 0, as a steep exponential's is, and reports whether it did.
// Such a model is all in one or two rows, so that its derivatives say nothing of the rest.
// Of the moves that bring one parameter towards 0, it takes the least that does about as well as 0.
func (s *search) shrinkStart() (moved bool, err error) {
	const (
		farWorse   = 50   // times the residuals that would be good enough; empirical
		leastShare = 1e-9 // of a parameter, that is kept
	)
	enough := 2 * norm(s.problem.data.y)
	if !(s.at.norm > farWorse*enough) {
		return false, nil
	}
	step := s.damped
	for share := 0.5; share > leastShare; share /= 2 {
		for _, j := range s.problem.box.free {
			clear(step)
			step[j] = (share - 1) * s.at.b[j]
			if err := s.problem.moveTo(s.trial, s.at.b, step); err != nil {
				return false, err
			}
			if s.trial.norm <= enough {
				s.acceptTrial()
				return true, nil
			}
		}
	}
	return false, nil
}

// checkedAttempt makes an attempt, and then checks any derivatives of the caller's where it ended.
func (s *search) checkedAttempt(how strategy, sizes []float64) (ending, error) {
	end, failure := s.attempt(how, sizes)
	if s.problem.gradient == nil || endsTheFit(end.stop, failure) {
		return end, failure
	}
	if stop, err := s.checkGradient(); err != nil {
		end.stop = stop
		return end, err
	}
	return end, failure
}

// attempt goes to a minimum and judges it. If the judging finds a lower point, it goes on from there.
func (s *search) attempt(how strategy, sizes []float64) (end ending, failure error) {
	const mostRounds = 4
	for range mostRounds {
		end, failure = s.minimise(how)
		if failure != nil {
			return end, failure
		}
		end.stop, failure = s.judge(sizes)
		smoothMinimum := failure == nil && s.latest.solved && !s.latest.coarse && s.jacobian.roughness == 0
		switch {
		case end.stop == Cancelled:
			return end, failure
		case s.at.norm != end.norm: // the judging has moved on
			continue
		case smoothMinimum, s.problem.builtIn(): // a built-in curve has no kinks
			return end, failure
		}

		// A kink may be the cause of the trouble.
		kinks, err := s.findKinks(sizes, wideKinkSearch)
		if err != nil {
			return end.cancelled(), err
		}
		if kinks == nil {
			break
		}
		kinks, err = s.slideToKinks(kinks, sizes)
		if err != nil {
			return s.ending(Cancelled), err
		}
		if kinks == nil { // the minimum is clear of them, so derivatives can finish
			continue
		}
		var movedOn bool
		end, movedOn, failure = s.finishAtKinks(kinks, sizes)
		if !movedOn {
			break
		}
	}
	return end, failure
}

// minimise descends as far as the sum of squares can guide it, and then finishes on the gradient.
func (s *search) minimise(how strategy) (ending, error) {
	err := s.descend(how)
	if err == nil && s.jacobian.roughness > 0 {
		// Noise that was seen on the way, as near a pole, must not excuse a poor end. Real noise will be seen again.
		s.jacobian = newJacobian(s.problem)
		err = s.descend(how)
	}
	s.crept = err == errCreeping // and yet the polishing may find a minimum nearby
	if err != nil && !s.crept {
		return s.ending(interrupted(err)), err
	}

	descended := s.ending(Cancelled)
	err = s.polish()
	switch {
	case check.Stopped(err) && descended.norm < s.at.norm: // as the polishing may go uphill on its way
		return descended, err
	case err != nil:
		return s.ending(interrupted(err)), err
	}
	return s.ending(Converged), nil
}

// ending returns the current point as the end of an attempt.
func (s *search) ending(stop Stop) ending {
	end := ending{stop: stop, b: slices.Clone(s.at.b), norm: s.at.norm, length: s.at.norm}
	if p := s.problem; p.loss.robust() {
		residuals := s.jacobian.one
		eachRow(p, subtraction{out: residuals, x: p.data.y, y: s.at.f}, subtraction.run)
		end.length = norm(residuals)
	}
	return end
}

// converged returns the current point as the end of a fit that has succeeded, with its uncertainty.
func (s *search) converged() (ending, error) {
	end := s.ending(Converged)
	u, err := s.uncertainty(s.problem.score(end))
	if err != nil {
		return end.cancelled(), err
	}
	end.uncertainty = u
	return end, nil
}

// notFinite returns the error for a start at which the loss is not finite.
func (s *search) notFinite() error {
	i := slices.IndexFunc(s.at.r, func(r float64) bool { return !dd.Finite(r) })
	if i < 0 {
		return fmt.Errorf("%w: the residuals overflow at the start; choose another", lsq.ErrNotFinite)
	}
	return fmt.Errorf("%w: at the start, the model is %v in row %d; choose another start",
		lsq.ErrNotFinite, s.at.f[i], s.problem.data.callersRow(i))
}

// checkGradient compares the caller's derivatives with differences. The Stop is the reason for any error.
func (s *search) checkGradient() (Stop, error) {
	const tolerance = 1e-5 // relative, beyond the error of the differences
	withoutGradient := *s.problem
	withoutGradient.gradient = nil
	given, found := &s.jacobian, newJacobian(&withoutGradient)
	found.roughness = given.roughness
	copy(found.lengths, given.lengths)
	copy(found.spans, given.spans)
	if err := found.update(s.at, central); err != nil {
		return Cancelled, err
	}
	if err := given.update(s.at, central); err != nil {
		return Cancelled, err
	}
	copy(given.spans, found.spans) // as the result takes differences for its intervals

	for _, j := range s.problem.box.free {
		subtraction{out: found.one, x: given.columns[j], y: found.columns[j]}.run(0, len(found.one))
		miss := norm(found.one) / math.Max(found.lengths[j], given.lengths[j])
		if miss > tolerance+100*found.accuracy[j] && found.lengths[j] > 0 {
			return WrongGradient, fmt.Errorf(
				"%w: the Gradient in %q is off by %.2g of the model's own slope; correct it, or leave it out",
				lsq.ErrDomain, s.problem.names[j], miss)
		}
	}
	return Converged, nil
}
