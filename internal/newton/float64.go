package newton

import (
	"math"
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

// warmStart is the first stage. It moves the search to near the minimum of a subsample.
func (d *Driver) warmStart() error {
	// The size of the subsample is empirical. One of more than a third of the rows would save nothing.
	const leastRows, leastRowsPerColumn, leastThinning = 1 << 14, 400, 3
	rows := d.Problem.Rows
	thinning := rows.Len() / max(leastRows, leastRowsPerColumn*rows.Model().Width())
	if !d.Float64.Subsample || !d.float64Pays() || thinning < leastThinning {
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
	return d.iterateFloat64(float64Run{tolerance: startTolerance, ridge: d.Float64.Ridge / float64(thinning)})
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
	stepper := newStepper(d.Problem, d.Objective, run.ridge)
	since := d.Iterations
	previous := math.Inf(1)
	for number := range mostSteps {
		step, err := stepper.step(d.at.Latest())
		if err != nil {
			return err
		}
		step.Number = number
		step.Previous = previous
		if d.Scale != nil {
			step.Size /= d.Scale.Unit()
		}
		if step.diverges() {
			return ErrGaveUp
		}

		d.moveTo(At(step.To))
		scaleChange, err := d.updateScale(step)
		if err == nil && run.counted {
			err = d.count(since)
		}
		switch {
		case err != nil:
			return err
		case step.within(run.tolerance) && scaleChange < 10*run.tolerance:
			return nil
		case step.stalls() && scaleChange == 0:
			return ErrGaveUp
		}
		previous = step.Size
	}
	return ErrGaveUp
}

// updateScale estimates the objective's scale after a step, if it has one, and returns its relative change.
func (d *Driver) updateScale(step Float64Step) (float64, error) {
	if d.Scale == nil {
		return 0, nil
	}
	return d.Scale.Update(step)
}

// within reports whether the error that is left after the step is below the tolerance. Near the
// minimum each step is a fixed multiple of the square of the one before. That multiple is about 1 at
// most, and two steps give an estimate of it.
func (s Float64Step) within(tolerance float64) bool {
	const quadraticRate = 0.3 // steps that shrink more slowly are not yet near the minimum
	if s.Size*s.Size < tolerance {
		return true
	}
	rate := s.Size / s.Previous
	return s.Number > 0 && rate < quadraticRate && s.Size*rate*rate < tolerance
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
