package robust

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/slopes"
)

// If y is rounded, the slopes pile up on a few fractions, such as 0, and the ends of Sen's interval are drawn to those.
// Dithering, which spreads the values of y evenly over their steps, removes that bias.

// harmlessBias is how many standard errors an end of Sen's interval may lie inside the dithered one's, and stand.
// A bias moves the misses to one side, where a 95% interval then has about 7% of them.
const harmlessBias = 0.5

// allowForRounding widens Sen's intervals at some levels, where the rounding of y has moved an end too far in.
func (s *senInference) allowForRounding(intervals []senInterval, levels []float64) {
	step := s.stepOfY()
	tilt := step / spreadOfX(s.points, s.n) // about twice the most that rounding adds to a slope
	coarse := func(i senInterval) bool {
		const harmlessShare = 0.2 // of the width, which at 95% is a bias of 0.4 standard errors
		return tilt > harmlessShare*(i.hi-i.lo)
	}
	if !slices.ContainsFunc(intervals, coarse) {
		return
	}
	if intervals[0].lo == intervals[0].hi && s.onOneLine() {
		return
	}
	dithered := s.dither(step)
	unknown := float64(s.shareOfTiltUnknown(dithered, step) * tilt)
	for k, other := range s.search(dithered, levels, s.null.untiedDeviation, harmlessBias) {
		if coarse(intervals[k]) {
			intervals[k].lo = min(intervals[k].lo, other.lo-unknown)
			intervals[k].hi = max(intervals[k].hi, other.hi+unknown)
		}
	}
}

// stepOfY returns the step to which y is rounded. It is 0 if there is none, or if dithering could overflow.
func (s *senInference) stepOfY() float64 {
	values := make([]float64, s.n)
	for k := range values {
		values[k] = s.points.Point(k).Y
	}
	step := findGrid(values).step
	if !dd.Finite(max(-slices.Min(values), slices.Max(values)) + step) {
		return 0
	}
	return step
}

// onOneLine reports whether all the slopes are equal. The step of y is then that of the line, and shows no rounding.
func (s *senInference) onOneLine() bool {
	ends, _ := s.points.At([]int64{0, s.points.Pairs() - 1}, s.limits())
	return ends[0] == ends[1]
}

// dither returns the points, each with y moved by up to half a step. They are in order, and any run of multiples of
// the golden ratio is evenly spread modulo 1, so the moves add little noise of their own to the slope.
func (s *senInference) dither(step float64) *slopes.Set {
	points := make([]slopes.Point, s.n)
	for k := range points {
		_, place := math.Modf(float64(float64(k) * math.Phi))
		points[k] = s.points.Point(k)
		points[k].Y += float64(step * (place - 0.5))
	}
	dithered, _ := slopes.New(points, s.limits())
	return dithered
}

// shareOfTiltUnknown returns how much of a step's rise across the points the data cannot show, from 0 to 1.
//
// Noise of half a step or more tells where in its step the line lies. With no noise, the line could rise by a step
// more or less and give the same y, which dithering cannot mend. In between, the share is empirical.
func (s *senInference) shareOfTiltUnknown(dithered *slopes.Set, step float64) float64 {
	const noiseless, noisy = 0.25, 0.4 // median sizes of the dithered residuals, in steps
	slope, _ := dithered.Median(s.limits())
	if !dd.Finite(slope) {
		return 1
	}
	intercept, _ := dithered.Intercept(slope, s.limits())
	line := Line{slope: slope, intercept: intercept, inference: s}
	residuals := make([]float64, s.n)
	for k := range residuals {
		p := dithered.Point(k)
		residuals[k] = p.Y - line.At(p.X)
	}
	return max(0, min((noisy-medianSize(residuals)/step)/(noisy-noiseless), 1))
}
