package root

import "math"

// Bisect returns the float64 between a and b at which f is nearest to 0. The signs of f(a) and f(b) must differ.
func Bisect(f func(float64) float64, a, b float64) float64 {
	fa, fb := f(a), f(b)
	for fa != 0 && fb != 0 {
		x, ok := between(a, b)
		if !ok {
			break
		}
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

// Least returns the least float64 from 0 to most at which holds is true, or most if there is none. The condition
// must be false up to some point and true from there on. It is not tested at most, which may be +Inf.
func Least(holds func(x float64) bool, most float64) float64 {
	// This is a step whose upper side is the nearer to 0, so that Bisect ends on that side.
	step := func(x float64) float64 {
		if x == most || !math.Signbit(x) && holds(x) {
			return 1
		}
		return -2
	}
	// It starts from −0, which is the float64 just below 0.
	return Bisect(step, math.Copysign(0, -1), most)
}

// between returns the float64 that halves the number of float64 values from a to b, and reports whether any lies
// strictly between them. So a bisection takes at most 64 steps on any scale.
func between(a, b float64) (x float64, ok bool) {
	i, k := toOrdinal(a), toOrdinal(b)
	middle := i>>1 + k>>1 + i&k&1 // (i + k)/2, rounded down, without overflow
	return fromOrdinal(middle), middle != i && middle != k
}

// toOrdinal numbers the float64 values in order, so that neighbours differ by 1. The bits of a negative value
// grow with its size, so all but the sign are flipped.
func toOrdinal(x float64) int64 {
	n := int64(math.Float64bits(x))
	if n < 0 {
		n ^= math.MaxInt64
	}
	return n
}

// fromOrdinal is the inverse of toOrdinal.
func fromOrdinal(n int64) float64 {
	if n < 0 {
		n ^= math.MaxInt64
	}
	return math.Float64frombits(uint64(n))
}
