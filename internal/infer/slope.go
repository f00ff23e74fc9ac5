package infer

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/trust"
)

// A slope is what differences along some axes show of a function at the estimate.
type slope struct {
	function *function
	axes     *axes

	noise  float64 // the rounding error of the function's values, which includes that of the coefficients
	spread float64 // roughly how far the function moves within a standard error
	step   float64 // the first that a difference tries

	length    float64   // of the slope along the axes, which is the standard error
	doubt     float64   // a bound on the error of that length
	direction []float64 // in which the function rises fastest, with the length 1

	weights      []float64 // the gradient in all the coefficients, over length
	cancellation float64   // the standard error if none of the coefficients' parts in it cancelled, over length
}

const (
	differenceOrder = 6   // of the formula for a slope, which is the number of its points
	retryShortening = 256 // of the first step, if the slope could not be measured
)

// measureSlope takes the differences of f along the axes.
func measureSlope(f *function, a *axes) *slope {
	s := &slope{function: f, axes: a, weights: make([]float64, len(f.coef))}
	s.measureNoise()
	s.chooseStep()
	slopes := s.alongAxes()
	if !s.isMeasured() { // the steps may have straddled a pole
		s.step /= retryShortening
		slopes = s.alongAxes()
	}
	if !s.isMeasured() {
		return s
	}
	for k := range slopes {
		slopes[k] /= s.length
	}
	for k, g := range a.gradient(slopes) {
		j := a.used[k]
		s.weights[j] = g.Hi / a.stdErr[j]
		s.cancellation += math.Abs(g.Hi)
		if a.idle[k] {
			slopes[k] = 0
		}
	}
	s.direction = slopes
	return s
}

// alongAxes returns the derivative along each axis, and sets the length and its doubt.
func (s *slope) alongAxes() []float64 {
	slopes := make([]float64, len(s.axes.used))
	s.length, s.doubt = 0, 0
	for k := range slopes {
		derivative, doubt := s.differentiate(s.axes.unit(k))
		slopes[k] = derivative
		if !s.axes.idle[k] {
			s.length = math.Hypot(s.length, derivative)
			s.doubt = math.Hypot(s.doubt, doubt)
		}
	}
	return slopes
}

// rise returns the change in the function from the estimate to a multiple of the point t.
func (s *slope) rise(t []float64, multiple float64) float64 {
	return s.function.at(s.axes.place(scaled(t, multiple))) - s.function.value
}

// measureNoise sets the spread and the noise. The noise is how far the function departs from a straight line over a
// distance that is too short to show any bend. That distance grows until the function changes at all, since it may
// round its values coarsely.
func (s *slope) measureNoise() {
	const (
		shortest, longest = 0x1p-20, 0x1p-5 // distances, in standard errors
		growth            = 32
		points            = 8
	)
	line := s.axes.oblique()
	for _, side := range [...]float64{1, -1} {
		if rise := s.rise(line, side); dd.Finite(rise) {
			s.spread = max(s.spread, math.Abs(rise))
		}
	}
	line = scaled(line, shortest)
	whole := s.stirredRise(line, 1)
	for distance := shortest; whole == 0 && distance < longest; distance *= growth {
		line = scaled(line, growth)
		whole = s.stirredRise(line, 1)
	}

	departure := 0.0
	for k := range points {
		share := irregular(k) * irregular(k*k)
		departure = max(departure, math.Abs(s.stirredRise(line, share)-float64(share*whole)))
	}
	s.noise = dd.U * math.Abs(s.function.value)
	if dd.Finite(departure) { // and otherwise the estimate is at the edge of the function's domain
		s.noise = max(s.noise, departure)
	}
}

// stirredRise is [slope.rise] on a line along which each coefficient also moves by some dozens of units in its last
// place. So a coefficient that would hardly move still shows its rounding, as do terms of the function that cancel.
func (s *slope) stirredRise(t []float64, multiple float64) float64 {
	const stir = 64 * dd.U
	point := s.axes.place(scaled(t, multiple))
	for k, j := range s.axes.used {
		point[j] += float64(multiple * stir * irregular(k) * point[j])
	}
	return s.function.at(point) - s.function.value
}

// chooseStep sets the first step, which balances noise and truncation for a function that bends within a standard
// error. In a fit that is all but exact, it is many standard errors, and yet a tiny share of the coefficients.
func (s *slope) chooseStep() {
	const (
		clearOfNoise = 1e4  // how many times its noise a step should move the function
		mostShare    = 1e-8 // of a coefficient, in a step of many standard errors
		leastNoise   = dd.U // as a share of the spread
	)
	share := leastNoise
	if s.noise > 0 {
		share = max(share, s.noise/s.spread)
	}
	longest := 0.0
	for _, j := range s.axes.used {
		longest = max(longest, mostShare*math.Abs(s.axes.coef[j])/s.axes.stdErr[j])
	}
	s.step = max(math.Pow(min(share, 1), 1.0/(differenceOrder+1))/2, min(clearOfNoise*share, longest))
	s.step = dd.Ldexp(1, dd.Exponent(s.step)) // a power of two, so that the points do not depend on how Pow rounds
}

// differentiate returns the derivative of the function in a direction, and a bound on its error. The differences are
// central, unless the function has values on only one side.
func (s *slope) differentiate(direction []float64) (derivative, doubt float64) {
	var latest float64
	try := func(h float64) (step, truncation float64, ok bool) {
		for _, formula := range [...]struct {
			multiples []float64
			step      float64
		}{{trust.Central, h}, {trust.OneSided, h}, {trust.OneSided, -h}} {
			rises := s.rises(direction, formula.multiples[:differenceOrder], formula.step)
			if rises == nil {
				continue
			}
			low := difference(formula.multiples, rises[:differenceOrder-4])
			middle := difference(formula.multiples, rises[:differenceOrder-2])
			high := difference(formula.multiples, rises)
			latest = high / formula.step
			return h, trust.Truncation(low, middle, high), true
		}
		return 0, 0, false
	}
	doubt = trust.ShortenStep(s.step, max(s.noise, dd.U*s.spread), try, func() { derivative = latest })
	return derivative, doubt
}

// rises returns the function's change at some multiples of a step in a direction, or nil if any is not finite.
func (s *slope) rises(direction, multiples []float64, step float64) []float64 {
	rises := make([]float64, len(multiples))
	for k, m := range multiples {
		rises[k] = s.rise(direction, m*step)
		if !dd.Finite(rises[k]) {
			return nil
		}
	}
	return rises
}

// difference returns the derivative, in units of the step, from the rises at the first few multiples of that step.
func difference(multiples, rises []float64) float64 {
	weights := make([]float64, len(rises))
	trust.Weights(weights, nil, multiples[:len(rises)])
	return kernel.Inner(weights, rises)
}

// isMeasured reports whether the function has a slope that is clear of its error.
func (s *slope) isMeasured() bool {
	const mostDoubt = 0.03 // as a share of the slope; the true error is several times smaller than its bound
	return s.doubt < mostDoubt*s.length && dd.Finite(s.length)
}

// checkRounding returns an error if rounding spoils the function's value, its slope or its variance.
func (s *slope) checkRounding() error {
	const (
		slightNoise  = 1e-4  // as a share of the spread: less noise than this is not what hides a slope
		mostNoise    = 0.1   // as a share of the standard error
		lastDigits   = 1e-13 // as a share of the value: no more noise than this is always accepted
		mostRounding = 0.01  // as a share of the variance
		advice       = "if the coefficients cancel, subtract an origin from the columns"
	)
	hidesSlope := !s.isMeasured() && s.noise > slightNoise*s.spread
	hidesValue := s.isMeasured() && s.noise > mostNoise*s.length
	if (hidesSlope || hidesValue) && s.noise > lastDigits*math.Abs(s.function.value) {
		return fmt.Errorf("%w: the function jumps by about %s from rounding or steps, which hides its standard error; %s",
			check.ErrSingular, report.Short(s.noise), advice)
	}
	if s.axes.rounding*s.cancellation*s.cancellation > mostRounding {
		return fmt.Errorf("%w: the variance of the function is lost in the rounding of the covariance; %s",
			check.ErrSingular, advice)
	}
	return nil
}

// isLinear reports whether the function keeps its slope out to some radius, along that slope and obliquely.
func (s *slope) isLinear(radius float64) bool {
	const tolerance = 1e-9 // as a share of the standard error
	for _, t := range [...][]float64{s.direction, s.axes.oblique()} {
		expected := float64(radius * s.length * kernel.Inner(s.direction, t))
		allowed := 4 * (s.noise + float64(radius*lengthOf(t)*max(s.doubt, tolerance*s.length)))
		if !(math.Abs(s.rise(t, radius)-expected) <= allowed && math.Abs(s.rise(t, -radius)+expected) <= allowed) {
			return false
		}
	}
	return true
}

// extrapolate returns the value that the function would have at some coefficients, if it were linear.
func (s *slope) extrapolate(coef []float64) float64 {
	stdErrs := 0.0
	for _, j := range s.axes.used {
		stdErrs += float64(s.weights[j] * (coef[j] - s.axes.coef[j]))
	}
	return s.function.value + float64(stdErrs*s.length)
}
