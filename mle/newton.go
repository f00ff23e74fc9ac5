package mle

import (
	"errors"
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dense"
	"github.com/lsq/lsq/internal/iterate"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/trust"
)

// A search is a point on its way to the maximum of an objective, with what has been learnt about the derivatives there.
// It moves by Newton's method in a trust region, with derivatives from finite differences.
//
// Steps and derivatives are in units of each axis's span, and the derivatives are those of logLik/size. They are then
// of order 1 whatever the units of the parameters and the number of rows, and so is each tolerance.
type search struct {
	objective objective
	report    reporter // or nil

	at    []float64
	value dd.Num  // of the log-likelihood at that point
	size  float64 // the sum of the sizes of its terms

	free        []int // the parameters that are not fixed
	moving      []int // the free parameters that no bound holds back
	axes        []axis
	gradient    []float64
	information []float64 // minus the second derivatives, by rows

	factors dense.Symmetric // of the information in the moving parameters, with damping added to its diagonal
	damping float64
	fillRow func(k int, row []float64) // dampedRow, bound once so that a step allocates nothing
	step    []float64                  // in the moving parameters
	trial   []float64                  // scratch for a point that is being tried
}

// newSearch begins at the point within the bounds that is nearest to start, with a guess at each span.
func newSearch(o objective, start []float64, span func(j int) float64) *search {
	n := len(start)
	floats, ints := make([]float64, n*(n+4)), make([]int, 2*n)
	s := &search{
		objective:   o,
		at:          floats[:n:n],
		gradient:    floats[n : 2*n],
		trial:       floats[2*n : 3*n],
		step:        floats[3*n : 4*n],
		information: floats[4*n:],
		free:        ints[:0:n],
		moving:      ints[n:n],
		axes:        make([]axis, n),
	}
	s.fillRow = s.dampedRow
	for j, b := range start {
		s.at[j] = o.clamp(j, b)
		s.axes[j].span = span(j)
		if o.lower[j] < o.upper[j] {
			s.free = append(s.free, j)
		}
	}
	s.value, s.size = o.logLik(s.at)
	return s
}

// unitSpan is the guess at each span for coordinates that are already scaled.
func unitSpan(int) float64 { return 1 }

// span returns the span of parameter j.
func (s *search) span(j int) float64 { return s.axes[j].span }

// moveTo moves the search to a copy of that point.
func (s *search) moveTo(at []float64) {
	copy(s.at, at)
	s.value, s.size = s.objective.logLik(s.at)
}

// acceptTrial moves the search to its trial point, where the log-likelihood has that value and size.
func (s *search) acceptTrial(value dd.Num, size float64) {
	s.at, s.trial = s.trial, s.at
	s.value, s.size = value, size
}

var (
	errStalled = fmt.Errorf("%w: no step raises the likelihood, and yet the point is no maximum", lsq.ErrNoConvergence)
	errRunaway = fmt.Errorf("%w: the likelihood keeps rising as the parameters move on", lsq.ErrNoConvergence)
)

// iterate takes steps until what is left to gain is too little for the log-likelihood to judge, which leaves the
// parameters with about 8 digits. It returns errRunaway if that takes more than maxSteps.
func (s *search) iterate(maxSteps int) error {
	region := trust.Region{Radius: 0.5}
	for range maxSteps {
		if !dd.Finite(s.value.Hi) || !s.differentiate(lowOrder) {
			return errStalled
		}
		s.findMoving()
		if len(s.moving) == 0 {
			return nil
		}
		if converged, err := s.takeStep(&region); converged || err != nil {
			return err
		}
	}
	return errRunaway
}

// takeStep shrinks the region until a step in it raises the log-likelihood, and takes that step.
func (s *search) takeStep(region *trust.Region) (converged bool, err error) {
	const (
		leastDamping = 1e-14
		leastStep    = 1e-14     // a shorter one is rounding error
		leastGain    = 16 * dd.U // a smaller one is lost in the rounding of the log-likelihood
		lastStep     = 2e-4      // a full step leaves an error of about the square of its length
	)
	undamped := s.solve(0)
	for {
		full := region.Admits(undamped)
		if !full && !region.Damp(undamped, leastDamping, s.mostDamping(region.Radius), s.solve) {
			return true, nil
		}
		length, predicted := s.propose()
		if !(length > leastStep) || predicted > 0 && predicted < leastGain {
			return true, nil
		}
		value, size := s.objective.logLik(s.trial)
		ratio := value.Sub(s.value).Hi / s.size / predicted
		if !(predicted > 0 && dd.Finite(ratio)) {
			ratio = 0
		}
		if region.Resize(length, ratio, full) {
			s.acceptTrial(value, size)
			return full && length < lastStep, s.reportStep()
		}
		undamped = math.Inf(1)
	}
}

// findMoving lists the free parameters that the gradient does not press against a bound.
func (s *search) findMoving() {
	s.moving = s.moving[:0]
	for _, j := range s.free {
		heldBelow := s.at[j] == s.objective.lower[j] && s.gradient[j] <= 0
		heldAbove := s.at[j] == s.objective.upper[j] && s.gradient[j] >= 0
		if !heldBelow && !heldAbove {
			s.moving = append(s.moving, j)
		}
	}
}

// mostDamping returns a damping that outweighs any curvature, and keeps the step within the radius.
func (s *search) mostDamping(radius float64) float64 {
	curvature := math.Sqrt(kernel.Inner(s.information, s.information))
	slope := math.Sqrt(kernel.Inner(s.gradient, s.gradient))
	return curvature + slope/radius + 1e-300
}

// dampedRow fills row with row k of the damped information in the moving parameters, from its diagonal on.
func (s *search) dampedRow(k int, row []float64) {
	for l, j := range s.moving[k:] {
		row[l] = s.information[s.moving[k]*len(s.at)+j]
	}
	row[0] += s.damping
}

// solve sets s.step to the Newton step with that damping, and returns its length.
// It returns +Inf if the damped information is not positive definite.
func (s *search) solve(damping float64) float64 {
	s.damping = damping
	if s.factors.Factor(len(s.moving), parallel.Limits{Workers: 1}, s.fillRow) != nil {
		return math.Inf(1)
	}
	step := s.step[:len(s.moving)]
	for k, j := range s.moving {
		step[k] = s.gradient[j]
	}
	s.factors.Solve(step)
	return math.Sqrt(kernel.Inner(step, step))
}

// propose cuts s.step short at the bounds, and sets s.trial to its end.
// It returns the step's length, and the gain that the quadratic model predicts.
func (s *search) propose() (length, predicted float64) {
	copy(s.trial, s.at)
	for k, j := range s.moving {
		s.trial[j] = s.objective.clamp(j, s.at[j]+s.step[k]*s.axes[j].span)
		s.step[k] = (s.trial[j] - s.at[j]) / s.axes[j].span
	}
	for k, j := range s.moving {
		meanSlope := s.gradient[j]
		for l, i := range s.moving {
			meanSlope -= s.information[j*len(s.at)+i] * s.step[l] / 2
		}
		length += s.step[k] * s.step[k]
		predicted += s.step[k] * meanSlope
	}
	return math.Sqrt(length), predicted
}

// A reporter is told of each step of a search, and returns a stopError if the search must end.
type reporter func(at []float64, logLik float64) error

// reportStep tells the reporter, if there is one, that the search has moved.
func (s *search) reportStep() error {
	if s.report == nil {
		return nil
	}
	return s.report(s.at, s.value.Hi)
}

// A stepCounter counts the steps of all the searches of one fit, against the caller's limit and for the callback.
type stepCounter struct {
	control iterate.Control
	steps   int
}

// usualIterations is the limit on the steps of a fit, unless the caller sets another.
const usualIterations = 2000

// reporter returns a reporter that counts into c. coef turns a search's point into the
// caller's parameters, and constant is the part of the log-likelihood that the search leaves out.
func (c *stepCounter) reporter(coef func(at []float64) []float64, constant float64) reporter {
	return func(at []float64, logLik float64) error {
		c.steps++
		if c.control.Callback != nil {
			at = coef(at)
		}
		if err := c.control.Step(c.steps, usualIterations, at, -2*(logLik+constant)); err != nil {
			return stopError{err}
		}
		return nil
	}
}

// A stopError ends a fit at the caller's wish: by a limit on the iterations, a callback or a context.
// After any other error of a search, another start or method may be tried.
type stopError struct{ error }

func (e stopError) Unwrap() error { return e.error }

// isStop reports whether err is a stopError.
func isStop(err error) bool { return err != nil && errors.As(err, new(stopError)) }
