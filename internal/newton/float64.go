package newton

import (
	"math"

	"github.com/lsq/lsq/internal/refit"
)

// Float64Rules say how far the float64 steps of an objective can take it.
type Float64Rules struct {
	// Tolerance is the error that may be left in any fitted value, in units of the [Scale] if there is one.
	Tolerance float64

	// Subsample allows a warm start. It is for a loss with one minimum, as a subsample could lead to another.
	Subsample bool

	// Approximate means that [Objective.Slopes] leaves out a small part of the loss.
	// The float64 steps then only find a start for the exact ones, and are not counted.
	Approximate bool

	// Ridge is the λ of a penalty λ·Σc² on all but the constant, in the units of the weights of [Objective.Slopes].
	Ridge float64
}

// startTolerance is the Tolerance of steps that only find a start for others. It is about the standard error
// of a fitted value in the smallest subsample, so more steps would not bring the start nearer.
const startTolerance = 1e-2

// float64Pays reports whether float64 steps are quicker than exact ones. They take every column as dense, where the
// solver takes a factor by its rows. The limits on the size are empirical.
func (d *Driver) float64Pays() bool {
	const leastRows, mostColumns = 512, 512
	rows := d.Problem.Rows
	return rows.Len() >= leastRows && rows.Model().Y() <= mostColumns && !rows.Sparse()
}

// Thinning returns by how much a warm start thins the rows of a problem, or 1 if a subsample would save nothing.
// The size of the subsample is empirical.
func Thinning(p *refit.Problem) int {
	const leastRows, leastRowsPerColumn, leastThinning = 1 << 14, 100, 3
	thinning := p.Rows.Len() / max(leastRows, leastRowsPerColumn*p.Rows.Model().Width())
	if thinning < leastThinning || p.Subsampled() {
		return 1
	}
	return thinning
}

// warmStart is the first stage. It moves the search to near the minimum of a subsample.
func (d *Driver) warmStart() error {
	thinning := Thinning(d.Problem)
	if !d.Float64.Subsample || !d.float64Pays() || thinning == 1 {
		return nil
	}
	d.Problem.Subsample(thinning)
	defer d.Problem.Subsample(1)

	// What is wrong with a subsample need not be wrong with the data. Nor can it show that a column is dependent.
	if err := d.ensureStart(); err != nil {
		return giveUp(err)
	}
	if len(d.Problem.First.Dropped) > 0 {
		return ErrGaveUp
	}
	err := d.iterateFloat64(float64Run{tolerance: startTolerance, ridge: d.Float64.Ridge / float64(thinning)})
	d.stepper.share /= float64(thinning)
	return err
}

// float64Steps is the second stage. It moves the search to the minimum, or near it if the slopes are approximate.
func (d *Driver) float64Steps() error {
	if !d.float64Pays() {
		return nil
	}
	if err := d.ensureStart(); err != nil {
		return err
	}
	if !d.canStepInFloat64() {
		return nil
	}
	if d.Float64.Approximate {
		return d.iterateFloat64(float64Run{tolerance: startTolerance * startTolerance, ridge: d.Float64.Ridge})
	}
	err := d.iterateFloat64(float64Run{tolerance: d.Float64.Tolerance, ridge: d.Float64.Ridge, counted: true})
	d.converged = err == nil
	return err
}

// canStepInFloat64 reports whether the search stands at a solution whose working columns can bear rounding to float64.
func (d *Driver) canStepInFloat64() bool {
	return d.at.IsSolution() && d.at.Latest().Rank() > 0 && d.Problem.WellConditioned()
}

// A float64Run is what differs between the stages that take float64 steps.
type float64Run struct {
	tolerance float64
	ridge     float64
	counted   bool // the caller sees the steps
}

// iterateFloat64 takes float64 steps until the error that is left is within the tolerance, or returns ErrGaveUp.
func (d *Driver) iterateFloat64(run float64Run) error {
	const mostSteps = 40
	if !d.canStepInFloat64() {
		return ErrGaveUp
	}
	stepper := &d.stepper
	stepper.problem = d.Problem
	stepper.objective = d.Objective
	stepper.ridge = run.ridge
	start, since := d.at, d.Iterations
	previous := math.Inf(1)
	chord := stepper.share > 0 && d.hessianCost() >= 1
	for number := 0; number < mostSteps; {
		step, err := stepper.step(d.at.Latest(), chord)
		if err != nil {
			return err
		}
		step.Number = number
		step.Previous = previous
		if d.Scale != nil {
			step.Size /= d.Scale.Unit()
		}
		if chord && !step.shrinks() { // the Hessian is too far out of date, so the step is made again
			chord = false
			if number == 0 { // it was that of a subsample, whose steps may have done harm
				d.moveTo(start)
				previous = math.Inf(1)
			}
			continue
		}
		if step.diverges() {
			return ErrGaveUp
		}

		d.moveTo(At(step.To))
		scaleChange, err := d.updateScale(step)
		done := step.within(run.tolerance) && scaleChange < 10*run.tolerance
		if err == nil && run.counted && (done || !chord) { // chord steps only refine an iteration
			err = d.count(since)
		}
		switch {
		case err != nil || done:
			return err
		case step.stalls() && scaleChange == 0:
			return ErrGaveUp
		case !chord:
			number++
		}
		previous = step.Size
		chord = d.chordPays(step, run.tolerance)
	}
	return ErrGaveUp
}

// hessianCost returns the time that a new Hessian adds to a step, in chord steps. It is empirical.
// A scale changes the Hessian from step to step, so an objective with one is to take a new one as if it were free.
func (d *Driver) hessianCost() float64 {
	const columnsPerStep = 32
	if d.Scale != nil {
		return 0
	}
	return float64(d.at.Latest().Rank()) / columnsPerStep
}

// chordPays reports whether the step after this one should be a chord step. Those shrink at a steady rate, so they go
// on if they will reach the tolerance for less than a new Hessian and the few steps that follow one.
func (d *Driver) chordPays(last Float64Step, tolerance float64) bool {
	const stepsAfter = 4
	cost := d.hessianCost()
	if !last.chord {
		return cost >= 1 && last.shrinks()
	}
	return last.Size*math.Pow(last.Size/last.Previous, cost+stepsAfter) < tolerance
}

// updateScale estimates the objective's scale after a step, if it has one, and returns its relative change.
func (d *Driver) updateScale(step Float64Step) (float64, error) {
	if d.Scale == nil {
		return 0, nil
	}
	return d.Scale.Update(step)
}

// shrinks reports whether the step is so much shorter than the one before that the minimum must be near.
func (s Float64Step) shrinks() bool {
	const slowestRate = 0.3
	return s.Size < slowestRate*s.Previous
}

// within reports whether the error that is left after the step is below the tolerance. Near the minimum each of
// Newton's steps is a fixed multiple of the square of the one before. That multiple is about 1 at most, and two steps
// give an estimate of it. Chord steps shrink at a steady rate, which is twice that from Newton's step to the first.
func (s Float64Step) within(tolerance float64) bool {
	rate := s.Size / s.Previous
	if s.chord {
		return !math.IsInf(s.Previous, 1) && 2*rate*s.Size < tolerance
	}
	return s.Size*s.Size < tolerance || s.Number > 0 && s.shrinks() && s.Size*rate*rate < tolerance
}

// diverges reports whether the step is far longer than the one before, and too long to be rounding.
func (s Float64Step) diverges() bool { return s.Size > max(10*s.Previous, 1e-3) }

// stalls reports whether the steps have stopped shrinking, as they do where there is no minimum.
// The first few may do so on their way to one, unless they are short already. The thresholds are empirical.
func (s Float64Step) stalls() bool {
	const patience, short, slowRate = 8, 0.1, 0.8
	shouldShrink := s.Number >= patience || s.Previous < short
	return shouldShrink && s.Size > slowRate*s.Previous
}
