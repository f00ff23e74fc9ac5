package infer

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/root"
)

// The interval of a derived estimate is the range of its function over a ball in the coordinates of its axes, whose
// radius is the critical value. That is the profile interval if the log-likelihood is a parabola. So the interval of
// exp(c) is the exponential of that of c, and the interval of a ratio is Fieller's.
//
// The function is not kept, so its range is found at a fixed list of levels, and interpolated between them.

// reachLevels are the levels at which the range is found. Saved estimates rely on them.
var reachLevels = [...]float64{0.5, 0.68, 0.8, 0.9, 0.95, 0.98, 0.99, 0.999}

// usualLevel is the place in reachLevels of the level at which the ends are searched for most thoroughly.
const usualLevel = 4

// A reach holds the distances from an estimate to the ends of its interval, at each of reachLevels.
type reach struct{ below, above []float64 }

// reachRadii returns the critical value of each of reachLevels, times a widening.
func reachRadii(df, widening float64) []float64 {
	radii := make([]float64, len(reachLevels))
	for k, level := range reachLevels {
		radii[k] = dist.Critical(level, df) * widening
	}
	return radii
}

// distanceAt returns the distance to an end at a positive critical value, on a line through the nearest two that are
// known.
func distanceAt(distances []float64, critical, df float64) float64 {
	radii := reachRadii(df, 1)
	k, found := slices.BinarySearch(radii, critical)
	k = min(k, len(radii)-1)
	if found || math.IsInf(distances[k], 1) {
		return distances[k]
	}
	var innerRadius, inner float64
	if k > 0 {
		innerRadius, inner = radii[k-1], distances[k-1]
	}
	return inner + float64((distances[k]-inner)*((critical-innerRadius)/(radii[k]-innerRadius)))
}

// findReach returns the reach of a function of the coefficients of e, which has the slope s. If a bound acts, the range
// also spans a second ball about the free fit, and free holds the function's value there. The distances are then
// from the nearer of the two values.
func (e Estimates) findReach(s *slope, radii []float64) (r reach, free []float64) {
	value := s.function.value
	b := &ball{estimates: e, slope: s, centre: e.coef}
	b.ends = [2]*end{newEnd(-1, value, radii), newEnd(+1, value, radii)}
	b.allowForCurvature()
	b.search()

	least, greatest := value, value
	if e.free != nil {
		b.centre = e.free
		if atFree := b.search(); dd.Finite(atFree) {
			free = []float64{atFree}
			least, greatest = min(value, atFree), max(value, atFree)
		}
	}
	// Each coefficient's bend is known only along its own profile. Two bends may cancel in the function where the true
	// ones would not, so neither end is then drawn in from Wald's.
	leastPerRadius := 0.0
	if len(s.axes.used) > 1 && slices.ContainsFunc(s.axes.used, e.isBent) {
		leastPerRadius = s.length
	}
	for k, radius := range radii {
		r.below = append(r.below, max(least+b.ends[0].heights[k], radius*leastPerRadius))
		r.above = append(r.above, max(b.ends[1].heights[k]-greatest, radius*leastPerRadius))
	}
	return r, free
}

// isBent reports whether the interval of coefficient j follows a bend in its profile.
func (e Estimates) isBent(j int) bool { return e.shapeOf(j).Bend != 0 }

// An end is one end of an interval at all of reachLevels. A height is the function's value times the end's sign.
type end struct {
	sign    float64
	radii   []float64
	heights []float64 // the greatest that has been seen within each radius
	turned  bool      // a walk has met a turning point, so the end may lie inside the ball
}

// newEnd returns an end that has seen only the estimate's value.
func newEnd(sign, value float64, radii []float64) *end {
	return &end{sign: sign, radii: slices.Clone(radii), heights: slices.Repeat([]float64{sign * value}, len(radii))}
}

// see notes that the function has a value, which may be NaN, at some distance from the centre.
func (e *end) see(value, distance float64) {
	const rounding = 1e-12 // of a distance
	for k, radius := range e.radii {
		if distance <= radius*(1+rounding) && e.sign*value > e.heights[k] {
			e.heights[k] = e.sign * value
		}
	}
}

// A ball is the search for the range of a function about a centre. Both ends see every value that it meets.
type ball struct {
	estimates Estimates
	slope     *slope
	ends      [2]*end // the lower and the upper
	centre    []float64
	atCentre  float64
}

// at returns the function's value at a multiple of the point t. Each coefficient moves as the end of its own interval
// does, so that one which must be positive stays so. A lone coefficient also stays within its bounds. Several are not
// held to theirs: the ball may lack the true coefficients, and the points in it that give the true value of the function
// may all be beyond the bounds.
func (b *ball) at(t []float64, multiple float64) float64 {
	e, a := &b.estimates, b.slope.axes
	t = scaled(t, multiple)
	point := e.Coef()
	for k, move := range a.moves(t) {
		j := a.used[k]
		point[j] = e.endAt(j, move.Hi/cmp.Or(e.widening, 1)) + (b.centre[j] - e.coef[j])
		if len(a.used) == 1 {
			lower, upper := e.boundsOf(j)
			point[j] = max(lower, min(point[j], upper))
		}
	}
	value := b.slope.function.at(point)
	for _, end := range b.ends {
		end.see(value, lengthOf(t))
	}
	return value
}

// allowForCurvature lengthens the radii of one end, if the function curves across its slope. It does not if its
// contours are flat, as those of a ratio are, or of any function of one linear combination.
//
// The sum of the second derivatives across the slope is twice the bias of the estimate: a sum of squares, or the
// largest of several coefficients, tends to be too large. The end on the other side searches further by that sum,
// which is what a sum of squares needs near 0. In n coordinates the truth is about √n away, so that is the most.
func (b *ball) allowForCurvature() {
	const distance = 1.95 // of the differences, which is within a 95% ball and long enough to meet a kink there

	s, curvature := b.slope, 0.0
	if len(s.direction) == 1 {
		return
	}
	for k, idle := range s.axes.idle {
		if idle {
			continue
		}
		across := s.axes.unit(k)
		kernel.AddScaled(across, -s.direction[k], s.direction)
		second := (b.at(across, distance) - s.function.value) + (b.at(across, -distance) - s.function.value)
		if dd.Finite(second) {
			curvature += second / s.length / (distance * distance)
		}
	}
	for _, end := range b.ends {
		extra := min(max(0, -end.sign*curvature), math.Sqrt(float64(len(s.direction))))
		for k := range end.radii {
			end.radii[k] += extra
		}
	}
}

// search looks for both ends, and returns the function's value at the centre.
func (b *ball) search() float64 {
	s := b.slope
	b.atCentre = b.at(s.direction, 0)
	for _, end := range b.ends {
		steepest := scaled(s.direction, end.sign)
		b.walk(end, steepest, end.radii...)
		if len(steepest) == 1 {
			continue
		}
		usual := end.radii[usualLevel]
		highest, settled := b.climb(end, steepest, usual)
		b.walk(end, highest, end.radii...)
		for _, radius := range end.radii { // the best direction turns about in proportion to the radius
			b.at(blend(steepest, highest, radius/usual), radius)
		}
		if !settled && !end.turned { // a kink has stopped the climb, so the slope is all that there is to go by
			for _, radius := range end.radii {
				end.see(b.atCentre+float64(end.sign*radius*s.length), radius)
			}
		}
	}
	return b.atCentre
}

// walk goes out in a direction through some radii, and returns the greatest height that it meets. Where the height
// first falls, or is not defined, it searches for the turning point.
func (b *ball) walk(e *end, direction []float64, radii ...float64) float64 {
	height, reached, turned := e.sign*b.atCentre, 0.0, false
	for _, radius := range radii {
		next := e.sign * b.at(direction, radius)
		switch {
		case next >= height-b.slope.noise:
			height, reached = next, radius
		case !turned:
			height = b.turn(e, direction, reached, height, radius, next)
			turned, e.turned = true, true
		}
	}
	return height
}

// turn returns the greatest height in a direction, short of the distance far. The best so far is the height at the
// distance near. If the function has a pole, it comes back from the other side, and so both ends are infinite.
func (b *ball) turn(e *end, direction []float64, near, height, far, farHeight float64) float64 {
	const leastPole = 1e3 // times the changes that were seen before the search; this is empirical

	seen := max(math.Abs(height-e.sign*b.atCentre), math.Abs(farHeight-e.sign*b.atCentre))
	top, _ := root.GoldenSection(near, (far-near)/2, func(distance float64) (bool, error) {
		if distance <= 0 || distance >= far {
			return false, nil
		}
		next := e.sign * b.at(direction, distance)
		improves := next > height
		if improves {
			height = next
		}
		return improves, nil
	})
	if height-e.sign*b.atCentre > leastPole*seen {
		for _, end := range b.ends {
			end.see(math.Inf(int(end.sign)), top)
		}
		return math.Inf(1)
	}
	return height
}

// climb returns the direction of the highest point at a radius, starting from the given one. The gradient points
// outwards at that point, so each round turns towards the gradient, or part of the way if that overshoots. It reports
// whether it found such a point.
func (b *ball) climb(e *end, direction []float64, radius float64) (_ []float64, settled bool) {
	const (
		mostRounds = 5
		leastShare = 0.25 // of the turn
		aligned    = 1e-4 // the 1 − cos of a turn that would move the end by about that share
	)
	height := e.sign * b.at(direction, radius)
	for range mostRounds {
		if !dd.Finite(height) {
			return direction, true
		}
		uphill := b.uphill(e, scaled(direction, radius), height)
		if !(kernel.Inner(uphill, direction) < 1-aligned) {
			return direction, true
		}
		before, from := height, direction
		for share := 1.0; share >= leastShare && height == before; share /= 2 {
			turned := blend(from, uphill, share)
			if next := b.walk(e, turned, radius); next > height {
				direction, height = turned, next
			}
		}
		if height == before {
			break
		}
	}
	return direction, false
}

// uphill returns the direction in which the height rises fastest from the point t, by forward differences.
func (b *ball) uphill(e *end, t []float64, height float64) []float64 {
	s := b.slope
	rises := make([]float64, len(t))
	for k, idle := range s.axes.idle {
		if !idle {
			moved := slices.Clone(t)
			moved[k] += s.step
			rises[k] = (e.sign*b.at(moved, 1) - height) / s.length
		}
	}
	return scaled(rises, 1/lengthOf(rises))
}

// blend returns the direction, of length 1, that lies a share of the way from one direction to another.
func blend(from, to []float64, share float64) []float64 {
	between := scaled(from, 1-share)
	kernel.AddScaled(between, share, to)
	if length := lengthOf(between); length > 0 {
		return scaled(between, 1/length)
	}
	return to
}
