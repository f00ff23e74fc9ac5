// Package newton minimises a loss that is a sum over the rows, in which each row's term depends on the coefficients c
// only through its fitted value, the row's entry in Mc. The deviance of a generalised linear model is such a loss, and
// so is that of an M-estimate.
//
// For such a loss, a step of Newton's method is a weighted least-squares fit. A row's score is minus half the
// derivative of its term, and its curvature is half the second derivative. The step fits the working response
// Mc + score/curvature, with the curvatures as weights.
//
// A [Driver] takes two kinds of step. An exact step goes through package solve, so it is accurate however badly the
// columns are conditioned, and it is halved if it raises the loss. A float64 step forms and solves the same equations
// in plain float64 for a third of the cost, and has no safeguard. [Driver.Minimise] goes through these stages in order:
//
//  1. a warm start, by float64 steps on a subsample of the rows;
//  2. float64 steps on all the rows;
//  3. exact steps, unless the float64 steps have converged.
//
// The first two only save time. If one does not suit the problem, or fails, the next begins afresh, so every verdict on
// the data comes from an exact step. The caller ends the fit with one exact solve at the minimum, for its covariance.
package newton

import (
	"errors"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/iterate"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// An Objective is a loss that a [Driver] can minimise.
type Objective interface {
	// Start returns a first estimate from the rows that the problem is reading, which may be a subsample,
	// and what Try finds there.
	Start() (*refit.Predictor, Trial, error)

	// Slopes returns the weighted score and curvature of each row of a block, for a float64 step.
	// A row's fitted value is base + fitted[i]. Slopes may overwrite fitted, and runs on several goroutines at once.
	Slopes(b *rows.Block, base float64, fitted []float64) (score, curvature []float64)

	// Try evaluates the loss at the point to, and describes the move there from the point from.
	Try(from, to Point) (Trial, error)

	// Solve returns the end of the exact step from the point that was last tried.
	Solve() (*refit.Predictor, error)

	// Loss returns the loss at the point that the driver has reached, as a caller's callback is to see it.
	Loss(at Point) (float64, error)
}

// A Trial describes a point, and a move to it.
type Trial struct {
	// Loss decides whether a step must be shortened, and is +Inf if it overflows.
	// An objective whose steps always go downhill may leave it 0.
	Loss float64

	// Absolute is the largest change in any fitted value.
	// Relative is the largest change as a share of what the objective takes for the size of that value.
	Absolute, Relative float64

	// Unbounded means that the loss falls for ever in the direction of the move.
	Unbounded bool
}

// A Scale is a parameter of the loss that is estimated again from the residuals after each step, as that of an
// M-estimate is. After an exact step [Objective.Try] sees to that, and after a float64 step these methods do.
type Scale interface {
	// Unit returns the scale in the units of the fitted values. The size of a step is measured in it.
	Unit() float64

	// Update estimates the scale after a float64 step, and returns its relative change.
	// It returns [ErrGaveUp] if float64 is too coarse to go on with.
	Update(step Float64Step) (change float64, err error)
}

var (
	// ErrGaveUp means that a stage could not do its job, so that the next one must.
	// Minimise and Resume never return it.
	ErrGaveUp = errors.New("the float64 steps do not converge")

	// ErrUnbounded means that an exact step has shown the loss to have no minimum.
	ErrUnbounded = errors.New("the loss has no minimum")

	// ErrOverflow means that no share of a step has a finite loss.
	ErrOverflow = errors.New("the loss overflows")
)

// A Driver minimises one objective. Its exported fields may be changed between calls.
type Driver struct {
	Problem   *refit.Problem
	Objective Objective
	Scale     Scale // nil if the loss has none
	Float64   Float64Rules
	Exact     ExactRules

	Control    iterate.Control // the caller's limit and callback
	MostSteps  int             // of one call, unless Control has a limit
	Iterations int             // the steps that have been counted

	at        Point   // where the search stands, or nil if it has no start
	tried     bool    // the objective's latest evaluation was at the point where the search stands
	loss      float64 // at that point, if it has been tried
	converged bool
	stepper   stepper // whose Hessian a warm start leaves to the next stage
}

// A stage takes the search some of the way. It returns ErrGaveUp if it fails in a way that a later stage may not.
type stage func(*Driver) error

// giveUp turns an error that a later stage may not meet into ErrGaveUp. A cancellation stays as it is.
func giveUp(err error) error {
	if check.Stopped(err) {
		return err
	}
	return ErrGaveUp
}

// Minimise returns the minimum, beginning at the objective's own start.
func (d *Driver) Minimise() (Point, error) {
	return d.run(nil, (*Driver).warmStart, (*Driver).float64Steps, (*Driver).exactSteps)
}

// Resume returns the minimum, beginning at a point near it. It is for a loss that has changed a little since that
// point was found, or a coefficient that has come to be held.
func (d *Driver) Resume(from Point) (Point, error) {
	if d.Float64.Approximate { // the float64 steps would lead away from the minimum
		return d.ResumeExactly(from)
	}
	return d.run(from, (*Driver).float64Steps, (*Driver).exactSteps)
}

// ResumeExactly is [Driver.Resume] by exact steps alone.
func (d *Driver) ResumeExactly(from Point) (Point, error) {
	return d.run(from, (*Driver).exactSteps)
}

// run goes through the stages until one converges. A stage that gives up leaves nothing behind: the next one begins
// at from, or at the objective's start if that is nil.
func (d *Driver) run(from Point, stages ...stage) (Point, error) {
	d.moveTo(from)
	d.converged = false
	d.stepper.share = 0
	for _, stage := range stages {
		err := stage(d)
		if errors.Is(err, ErrGaveUp) {
			d.moveTo(from)
			d.stepper.share = 0
			continue
		}
		if err != nil {
			return nil, err
		}
		if d.converged {
			break
		}
	}
	return d.at, nil
}

// moveTo moves the search to a point at which the objective has not been tried.
func (d *Driver) moveTo(at Point) {
	d.at = at
	d.tried = false
}

// ensureStart moves the search to the objective's start, unless it already stands somewhere.
// The start need not be downhill from c = 0, so it is shortened only to keep the loss finite.
func (d *Driver) ensureStart() error {
	if d.at != nil {
		return nil
	}
	first, trial, err := d.Objective.Start()
	if err != nil {
		return err
	}
	return d.shorten(first, 1, trial, finiteLoss)
}

// count counts the step that has just been taken, shows it to the callback, and enforces the limit on iterations.
// The current call began when the count was since.
func (d *Driver) count(since int) error {
	d.Iterations++
	if err := d.Problem.Cancelled(); err != nil {
		return err
	}
	var coef []float64
	var loss float64
	if d.Control.Callback != nil {
		var err error
		if loss, err = d.Objective.Loss(d.at); err != nil {
			return err
		}
		coef = d.at.Coef()
	}
	return d.Control.Step(d.Iterations, since+d.MostSteps, coef, loss)
}
