package newton

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/refit"
)

// ExactRules say when the exact steps of an objective have converged, and when one is shortened or lengthened.
type ExactRules struct {
	// The steps have converged once a [Trial] is below either of these.
	Absolute, Relative float64

	// They have also converged once rounding keeps them from shrinking: when a relative size
	// is below Noise, and is more than StallRate times the least so far.
	Noise, StallRate float64

	// A step that moves no fitted value by more than Safe is taken without a look at the loss.
	Safe float64

	// Extrapolate lets steps be lengthened. It is for steps that leave out part of the curvature,
	// and so converge only linearly.
	Extrapolate bool
}

// converged reports whether a step is the last that is needed, given the least relative size of those before it.
func (r ExactRules) converged(step Trial, least float64) bool {
	small := step.Absolute < r.Absolute || step.Relative < r.Relative
	stalled := step.Relative < r.Noise && step.Relative >= r.StallRate*least
	return small || stalled
}

// exactSteps is the last stage. It steps until it converges or fails.
func (d *Driver) exactSteps() error {
	if err := d.prepareExactSteps(); err != nil {
		return err
	}
	since := d.Iterations
	history := newHistory()
	for !d.converged {
		next, step, err := d.propose()
		if err != nil {
			return err
		}
		d.converged = d.Exact.converged(step, history.least)
		if step.Unbounded && !d.converged {
			return ErrUnbounded
		}
		history.add(step.Relative)
		share := 1.0
		if d.Exact.Extrapolate && !d.converged {
			share = history.extrapolate()
		}
		if err := d.descend(next, share, step); err != nil {
			return err
		}
		if err := d.count(since); err != nil {
			return err
		}
	}
	return nil
}

// prepareExactSteps brings the search to a point that has been tried, has a finite
// loss, and obeys any held coefficient.
func (d *Driver) prepareExactSteps() error {
	if err := d.ensureStart(); err != nil || d.tried {
		return err
	}
	trial, err := d.Objective.Try(d.at, d.at)
	if err != nil {
		return err
	}
	if d.Problem.Held == nil {
		return d.accept(d.at, trial)
	}
	// Only a whole step gives the held coefficient its value, so that is taken though the loss rises.
	next, trial, err := d.propose()
	if err != nil {
		return err
	}
	return d.accept(At(next), trial)
}

// propose solves for the next step, and tries the whole of it.
func (d *Driver) propose() (*refit.Predictor, Trial, error) {
	next, err := d.Objective.Solve()
	if err != nil {
		return nil, Trial{}, err
	}
	step, err := d.Objective.Try(d.at, At(next))
	return next, step, err
}

// descend takes a share of the step to next, or as much of that as lowers the loss. The trial is of the whole step.
func (d *Driver) descend(next *refit.Predictor, share float64, whole Trial) error {
	const lossRounding = 1e-14 // a relative rise in the loss that may be only rounding
	highest := d.loss + lossRounding*math.Abs(d.loss)
	return d.shorten(next, share, whole, func(share, loss float64) bool {
		risky := share*whole.Absolute > d.Exact.Safe
		return d.converged || loss <= highest || !risky
	})
}

// finiteLoss is the test for shorten that accepts any finite loss. It gives up on one after about thirty halvings.
func finiteLoss(share, loss float64) bool { return dd.Finite(loss) || share < 2e-9 }

// shorten halves a share of the step to next until it is good, and takes it. The trial is of the whole step.
// A share above 1 that is not good goes straight back to 1.
func (d *Driver) shorten(next *refit.Predictor, share float64, whole Trial, good func(share, loss float64) bool) error {
	if share == 1 {
		if good(share, whole.Loss) {
			return d.accept(At(next), whole)
		}
		share /= 2
	}
	for {
		to := d.at.Towards(next, share)
		trial, err := d.Objective.Try(d.at, to)
		if err != nil {
			return err
		}
		if good(share, trial.Loss) {
			return d.accept(to, trial)
		}
		share = min(share/2, 1)
	}
}

// accept moves the search to the point that was last tried.
func (d *Driver) accept(to Point, trial Trial) error {
	if !dd.Finite(trial.Loss) {
		return ErrOverflow
	}
	d.at = to
	d.tried = true
	d.loss = trial.Loss
	return nil
}

// A history follows the relative sizes of the exact steps.
type history struct {
	last, least        float64
	rate, previousRate float64 // each of the last two sizes over the one before it
}

func newHistory() history { return history{last: math.Inf(1), least: math.Inf(1)} }

func (h *history) add(size float64) {
	h.previousRate = h.rate
	h.rate = size / h.last
	h.last = size
	h.least = min(h.least, size)
}

// extrapolate returns the multiple of the last step to take. Steps that shrink at a steady rate ρ
// add up to 1/(1 − ρ) times the first (Aitken). The thresholds are empirical.
func (h *history) extrapolate() float64 {
	const (
		slowRate = 0.4 // quicker steps need no help
		longest  = 50
	)
	rate := h.rate
	steady := math.Abs(rate-h.previousRate) < (1-rate)/5
	if !steady || rate <= slowRate {
		return 1
	}
	*h = newHistory() // as the sizes before a jump are no guide to those after it
	return min(1/(1-rate), longest)
}
