package trust

import "math"

// Central and OneSided are the multiples of a step at which a difference formula takes its points,
// on both sides of 0 or on one. Any first few of them make a formula too.
var (
	Central  = []float64{1, -1, 2, -2, 3, -3, 4, -4}
	OneSided = []float64{1, 2, 3, 4, 5, 6, 7, 8}
)

// Weights finds the finite-difference formulas for some distinct offsets, none of which is 0:
//
//	f′(0) ≈ Σ first[k]·(f(offsets[k]) − f(0))
//	f″(0) ≈ Σ second[k]·(f(offsets[k]) − f(0))
//
// They are the derivatives at 0 of Lagrange's polynomial through 0 and the offsets. second may be nil.
func Weights(first, second, offsets []float64) {
	for k, offset := range offsets {
		weight := 1 / offset
		reciprocals := 0.0
		for _, other := range offsets {
			if other != offset {
				weight = weight * other / (other - offset)
				reciprocals += 1 / other
			}
		}
		first[k] = weight
		if second != nil {
			second[k] = -2 * weight * reciprocals
		}
	}
}

// Truncation estimates the error of the last of three derivatives, whose formulas have successive orders.
// The errors of successive orders fall by about a fixed factor, which the lower orders show.
func Truncation(low, middle, high float64) float64 {
	estimate := math.Abs(high - middle)
	if ratio := 2 * estimate / math.Abs(middle-low); ratio < 1 {
		estimate *= ratio
	}
	return estimate
}

// ShortenStep tries a difference formula with shorter and shorter steps from h, until its truncation error is lost in
// the rounding error of the function's values. It returns the least error of the derivative, or +Inf if no step will do.
//
// try takes the formula's points about h apart. It returns the true step, and the truncation error of the derivative
// times that step, and reports whether the values were finite. keep is called after each try that is the best so far.
func ShortenStep(h, rounding float64, try func(h float64) (step, truncation float64, ok bool), keep func()) float64 {
	const maxTries = 12
	leastError := math.Inf(1)
	for tries := 0; tries < maxTries; h, tries = h/4, tries+1 {
		step, truncation, ok := try(h)
		if !ok {
			continue
		}
		if total := (truncation + rounding) / math.Abs(step); total < leastError {
			leastError = total
			keep()
		} else if total > 30*leastError { // rounding has taken over
			break
		}
		if truncation <= 4*rounding {
			break
		}
	}
	return leastError
}
