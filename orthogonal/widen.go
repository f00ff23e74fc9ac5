package orthogonal

import "math"

// It is the angle of a line whose error is close to normal, and the slope is its tangent. So where the points fix the
// direction only loosely, Wald's interval for the slope is too short on the steep side, and the truth may even lie
// beyond the vertical. A fit therefore finds how far its 95% interval should reach, and widens Wald's to that.

// usualLevel is the confidence level for which the widening is found.
const usualLevel = 0.95

// farEnd returns the distance from the slope b to the further end of its interval, or +Inf if the interval holds the
// vertical. halfWidth is that of the interval to first order, and shareX is vx/(vy + b²·vx).
//
// In units that make the two errors equal, the first-order half-width is an angle φ. stretch takes φ² to
// tan Δ/φ, for the true half-width Δ. The rest is the tangent of a sum.
func farEnd(halfWidth, b, shareX float64, stretch func(angleSquared float64) float64) float64 {
	bend := math.Abs(b) * shareX
	angleSquared := halfWidth * halfWidth * max(0, shareX-bend*bend)
	distance := halfWidth * stretch(angleSquared)
	if !(bend*distance < 1) {
		return math.Inf(1)
	}
	return distance / (1 - bend*distance)
}

// withEstimatedScale is the stretch for sin 2Δ = 2φ. That is Creasy's interval, which is exact for normal errors.
func withEstimatedScale(angleSquared float64) float64 { return 2 / (1 + math.Sqrt(1-4*angleSquared)) }

// withKnownScale is the stretch for sin Δ = φ, as χ² rises with sin²Δ.
func withKnownScale(angleSquared float64) float64 { return 1 / math.Sqrt(1-angleSquared) }

// wideningFor returns the factor by which Wald's interval, of that half-width, must grow to reach a distance.
// It is 1 if Wald's is nearly enough.
func wideningFor(distance, halfWidth float64) float64 {
	const tolerated = 1.1 // a 95% interval that is short by this factor on both sides still covers 92.5%

	if distance <= tolerated*halfWidth {
		return 1
	}
	return distance / halfWidth
}
