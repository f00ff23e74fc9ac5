package trust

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
