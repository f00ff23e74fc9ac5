// Package root finds the roots and minima of functions of one variable.
//
// [Search] is for a costly function, such as one that makes a whole fit for each value, and needs no bracket.
// [Bisect] and [Least] are for cheap functions. They need a bracket, and spend dozens of values to be sure.
// [GoldenSection] finds a minimum, and [Lowest] is its form for a plain function on a bracket.
package root

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// A Search goes out from a point at which a costly function is below 0, to where it is 0. It takes few values
// if the function is nearly linear, as a distance in standard errors is.
type Search struct {
	From      float64 // the starting point
	Miss      float64 // the function's value at From
	Stride    float64 // a guess at the distance to the root, with its sign
	Bound     float64 // the point that the search must not pass; it may be infinite
	Far       float64 // the distance beyond which the search gives up, and returns Bound
	Tolerance float64 // for the function's value, and for the bracket as a share of the distance from From
}

// Within returns the point between From and Bound that is nearest to x.
func (s Search) Within(x float64) float64 {
	return max(min(s.From, s.Bound), min(x, max(s.From, s.Bound)))
}

// Find returns the root of miss, or the bound if there is none. If the function jumps across 0, Find returns
// the place of the jump. The function may return NaN, which shortens the stride. If that leaves no way on, ok
// is false, and at is as far as the function was seen to be below 0.
//
// Find strides outward until it has a bracket, and then closes in by false position with the Illinois rule.
func (s Search) Find(miss func(at float64) float64) (at float64, ok bool) {
	// These settings are empirical.
	const (
		mostTries = 200
		retreat   = 4   // a stride that meets NaN is cut by this factor
		flatShare = 0.1 // a value that changes by less than this share of itself makes a secant useless
	)
	inside, missInside := s.From, s.Miss
	outside, missOutside := math.NaN(), math.NaN() // until the root is bracketed
	stride := s.Stride
	previous := 0.0 // the last value that was not NaN
	flat := false
	for tries := 0; tries < mostTries && inside != s.Bound; tries++ {
		bracketed := !math.IsNaN(outside)
		switch {
		case !bracketed:
			at = s.Within(inside + stride)
		case math.IsInf(missOutside, 1) || flat:
			at = inside/2 + outside/2
		default:
			at = inside - missInside*(outside-inside)/(missOutside-missInside)
		}

		v := miss(at)
		switch {
		case math.IsNaN(v):
			stride = (at - inside) / retreat
			outside = math.NaN()
			if inside+stride == inside {
				return inside, false
			}
			continue
		case math.Abs(v) < s.Tolerance, s.isNarrow(outside-inside, at):
			return at, true
		case v < 0:
			if previous < 0 { // the Illinois rule: an end that has stayed twice counts for half
				missOutside /= 2
			}
			if !bracketed && math.Abs(at-s.From) > s.Far {
				return s.Bound, true
			}
			stride = (at - inside) * strideGrowth(missInside, v)
			inside, missInside = at, v
		default:
			if previous > 0 {
				missInside /= 2
			}
			outside, missOutside = at, v
		}
		flat = math.Abs(v-previous) < flatShare*math.Abs(v)
		previous = v
	}
	return inside, inside == s.Bound
}

// isNarrow reports whether a bracket of the given width about a point is within the tolerance, or a few ulps.
func (s Search) isNarrow(width, at float64) bool {
	return math.Abs(width) <= s.Tolerance*math.Abs(at-s.From)+4*dd.U*math.Abs(at)
}

// strideGrowth returns the next stride as a multiple of the last, which took the function from before to
// after. Both are below 0. It aims a little beyond the root of the secant, so as to bracket the true root.
func strideGrowth(before, after float64) float64 {
	// These settings are empirical.
	const (
		overshoot   = 1.2
		least, most = 0.05, 3
		leastRise   = 1e-300 // a function that has not risen gets the longest stride
	)
	return min(most, max(least, overshoot*after/min(before-after, -leastRise)))
}
