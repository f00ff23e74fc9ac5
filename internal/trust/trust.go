// Package trust is what every search without derivatives shares: the weights of a difference formula, and the trust region.
package trust

import "math"

// Weights sets first and second to the weights of f(offset) − f(0) in the first two derivatives at 0 of the polynomial through those points.
// The second may be nil.
func Weights(first, second, offsets []float64) {
	for k, offset := range offsets {
		weight, sum := 1/offset, 0.0
		for _, other := range offsets {
			if other != offset {
				weight, sum = weight*other/(other-offset), sum+1/other
			}
		}
		if first[k] = weight; second != nil {
			second[k] = -2 * weight * sum
		}
	}
}

// The multiples of a step at which a formula takes its points, on both sides or on one. Any first few of them make a formula too.
var (
	Central  = []float64{1, -1, 2, -2, 3, -3, 4, -4}
	OneSided = []float64{1, 2, 3, 4, 5, 6, 7, 8}
)

// A Region is ‖Dδ‖ ≤ Radius, for the caller's scales D. A model of the function is believed in it.
type Region struct {
	Radius float64
	lambda float64
}

// Lambda returns the damping that Damp last found.
func (r *Region) Lambda() float64 { return r.lambda }

// Admits reports whether a step of that length is near enough to the region.
func (r *Region) Admits(length float64) bool { return length <= 1.25*r.Radius }

// Damp finds a damping λ whose step is within a quarter of the radius, and reports whether there is any step.
// solve returns ‖Dδ‖ for a λ, or +Inf if that has no step, and its last call is for the answer.
// The step for most must be within the radius, and least is as good as none. 1/‖Dδ‖ is almost linear in λ, so secants take few solves.
func (r *Region) Damp(undamped, least, most float64, solve func(lambda float64) float64) bool {
	low, high, guess, latest := 0.0, most, r.lambda, math.NaN()
	before, missBefore, found := 0.0, r.Radius/undamped-1, false
	for range 40 {
		if !(guess > low && guess < high) {
			guess = max(math.Sqrt(low)*math.Sqrt(high), high*1e-4)
		}
		length := solve(guess)
		if latest = guess; r.Admits(length) {
			found, high = true, guess
			if length >= 0.75*r.Radius || guess < least {
				break
			}
		} else {
			low = guess
		}
		if found && high < 1.5*low {
			break
		}
		miss := r.Radius/length - 1
		guess, before, missBefore = guess-miss*(guess-before)/(miss-missBefore), guess, miss
	}
	r.lambda = high
	return found && latest == high || !math.IsInf(solve(high), 1)
}

// Resize follows a step of that length, which gained the given share of what was promised. It reports whether to take the step.
func (r *Region) Resize(length, ratio float64, undamped bool) bool {
	switch {
	case !(ratio >= 0.25):
		r.Radius = min(r.Radius, length) / 3
	case ratio >= 0.75 || undamped:
		r.Radius = 2 * length
	}
	return ratio > 1e-4
}
