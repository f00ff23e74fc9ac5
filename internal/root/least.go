package root

import "math"

// Least returns the least float64 from 0 to most at which holds is true, or most if there is none. The condition
// must be false up to some point and true from there on. Floats that are not negative are ordered as their bits are, so
// bisecting the bits takes at most 63 tests, and most may be +Inf.
func Least(holds func(x float64) bool, most float64) float64 {
	lo, hi := uint64(0), math.Float64bits(most)
	for lo < hi {
		middle := (lo + hi) / 2
		if holds(math.Float64frombits(middle)) {
			hi = middle
		} else {
			lo = middle + 1
		}
	}
	return math.Float64frombits(lo)
}
