// Package trust holds what the searches of packages nonlinear and mle share: a
// trust region, and finite-difference formulas for functions that come without
// derivatives.
//
// Such a search replaces its function by a quadratic model, and believes the
// model only within some radius of the current point. If the model's own step δ
// is longer, it is shortened by adding a damping λ·DᵀD to the model's curvature,
// as in Levenberg and Marquardt's method. D is a diagonal matrix of the
// parameters' scales. [Region.Damp] finds λ, and [Region.Resize] adjusts the
// radius by how well the model predicted the result. The caller does the algebra.
package trust

import "math"

// A step need only be about as long as the radius. These are its limits, as multiples of the radius.
const (
	shortestStep = 0.75
	longestStep  = 1.25
)

// A Region is the trust region ‖Dδ‖ ≤ Radius, for the caller's scales D.
type Region struct {
	Radius float64
	lambda float64 // the latest damping, which is the first guess for the next
}

// Lambda returns the damping that Damp last found.
func (r *Region) Lambda() float64 { return r.lambda }

// Admits reports whether a step with ‖Dδ‖ = length is in the region, or near enough.
func (r *Region) Admits(length float64) bool { return length <= longestStep*r.Radius }

// Damp finds a damping λ whose step has a length within a quarter of the radius,
// and reports whether there is any step.
//
// solve returns ‖Dδ‖ for a λ, or +Inf if that λ has no step. Its last call is for the answer,
// so the caller may keep the step that it computed last. undamped is the length for λ = 0.
// The step for λ = most must be within the radius, and a λ below least is as good as none.
//
// 1/‖Dδ‖ is almost linear in λ, so the secant method takes few solves.
func (r *Region) Damp(undamped, least, most float64, solve func(lambda float64) float64) bool {
	// These limits are empirical.
	const (
		maxSolves     = 40
		deepestCut    = 1e-4 // the smallest share of high that a bisection tries, as low may be 0
		narrowBracket = 1.5  // the ratio high/low at which λ is known well enough
	)
	low, high := 0.0, most // the step is too long at low, and admitted at high
	found := false         // whether high has been tried
	solved := math.NaN()   // the λ of the last call of solve

	// The secant method seeks a zero of miss = Radius/‖Dδ‖ − 1.
	previous := 0.0
	previousMiss := r.Radius/undamped - 1
	guess := r.lambda
	for range maxSolves {
		if !(guess > low && guess < high) {
			guess = max(math.Sqrt(low)*math.Sqrt(high), high*deepestCut)
		}
		length := solve(guess)
		solved = guess
		if r.Admits(length) {
			found = true
			high = guess
			if length >= shortestStep*r.Radius || guess < least {
				break
			}
		} else {
			low = guess
		}
		if found && high < narrowBracket*low {
			break
		}
		miss := r.Radius/length - 1
		next := guess - miss*(guess-previous)/(miss-previousMiss)
		previous, previousMiss = guess, miss
		guess = next
	}
	r.lambda = high
	if found && solved == high {
		return true
	}
	return !math.IsInf(solve(high), 1)
}

// Resize adjusts the radius after a trial step with ‖Dδ‖ = length, and reports whether to take the step.
// ratio is the function's actual gain over the gain that the model predicted.
func (r *Region) Resize(length, ratio float64, undamped bool) bool {
	// These are the customary thresholds of trust-region methods.
	const (
		acceptable = 1e-4
		poor       = 0.25
		good       = 0.75
	)
	switch {
	case !(ratio >= poor): // or NaN
		r.Radius = min(r.Radius, length) / 3
	case ratio >= good || undamped:
		r.Radius = 2 * length
	}
	return ratio > acceptable
}
