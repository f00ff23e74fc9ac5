// Package root finds where a function of one number passes 0.
package root

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// A Search goes out from a point at which a costly function is below 0, to where it is 0. It
// takes few values if the function is nearly linear, as a distance in standard errors is.
type Search struct {
	From, Miss float64 // the point, and the value there
	Stride     float64 // a guess at the way, with its sign
	Bound      float64 // which is not to be passed; it may be infinite
	Far        float64 // the distance beyond which the search gives up, and takes the bound
	Tolerance  float64 // of the value, and relative to the distance
}

// Within returns the point from the start to the bound that is nearest to x.
func (s Search) Within(x float64) float64 {
	return max(min(s.From, s.Bound), min(x, max(s.From, s.Bound)))
}

// Find returns the root, or the bound if there is none. If the function jumps across 0, it returns the place of the jump.
// The function may be NaN, which shortens the stride. If that leaves no way on, ok is false, and at is
// as far as the function was seen to be below 0.
func (s Search) Find(miss func(at float64) float64) (at float64, ok bool) {
	const mostTries = 200
	inside, missInside := s.From, s.Miss
	outside, missOutside := math.NaN(), math.NaN() // until the root is bracketed
	stride := s.Stride
	previous, level := 0.0, false // the last value, and whether it hardly changed, so that a secant says nothing
	for tries := 0; tries < mostTries && inside != s.Bound; tries++ {
		switch {
		case math.IsNaN(outside):
			at = s.Within(inside + stride)
		case math.IsInf(missOutside, 1) || level:
			at = inside/2 + outside/2
		default:
			at = inside - missInside*(outside-inside)/(missOutside-missInside)
		}
		v := miss(at)
		switch {
		case math.IsNaN(v):
			stride, outside = (at-inside)/4, math.NaN()
			if inside+stride == inside {
				return inside, false
			}
			continue
		case math.Abs(v) < s.Tolerance || math.Abs(outside-inside) <= s.Tolerance*math.Abs(at-s.From)+4*dd.U*math.Abs(at):
			return at, true
		case v < 0:
			if previous < 0 { // the Illinois rule
				missOutside /= 2
			}
			if math.IsNaN(outside) && math.Abs(at-s.From) > s.Far {
				return s.Bound, true
			}
			stride = (at - inside) * min(3, max(0.05, 1.2*v/min(missInside-v, -1e-300)))
			inside, missInside = at, v
		default:
			if previous > 0 {
				missInside /= 2
			}
			outside, missOutside = at, v
		}
		previous, level = v, math.Abs(v-previous) < 0.1*math.Abs(v)
	}
	return inside, inside == s.Bound
}

// Bisect returns the float64 from a to b at which a cheap function, whose signs differ at those, is nearest to 0.
func Bisect(f func(float64) float64, a, b float64) float64 {
	ordinal := func(bits int64) int64 { return bits ^ int64(uint64(bits>>63)>>1) } // its own inverse
	fa, fb := f(a), f(b)
	for {
		i, k := ordinal(int64(math.Float64bits(a))), ordinal(int64(math.Float64bits(b)))
		middle := i>>1 + k>>1 + i&k&1
		if fa == 0 || fb == 0 || middle == i || middle == k {
			break
		}
		x := math.Float64frombits(uint64(ordinal(middle)))
		if v := f(x); (v < 0) == (fa < 0) && v != 0 {
			a, fa = x, v
		} else {
			b, fb = x, v
		}
	}
	if math.Abs(fb) < math.Abs(fa) {
		return b
	}
	return a
}

// Lowest returns a point between a and b near which a cheap function, with one valley there, is least.
func Lowest(f func(float64) float64, a, b float64) float64 {
	for range 90 {
		if third := b/3 - a/3; f(a+third) < f(b-third) {
			b -= third
		} else {
			a += third
		}
	}
	return a/2 + b/2
}
