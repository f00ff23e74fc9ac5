package robust

import "math"

// A scaleEquation defines the S-scale of some residuals. It is the s for which Σρ(r/(c·s)) = (n − p)/2,
// where ρ is the bisquare loss, scaled to rise from 0 to 1, and c is the constant of sLoss.
type scaleEquation struct {
	target float64   // (n − p)/2
	times  []float64 // how often each row counts, or nil for once
	zero   float64   // a residual that is no larger is only rounding
}

// fullPrecision is the tolerance of [scaleEquation.solve] that leaves only rounding error.
const fullPrecision = 1e-8

// zeroRoundings is how many roundings of a typical y a residual may be, and still be 0 to a scaleEquation.
const zeroRoundings = 4

// scaleEquation returns the equation for lists that have an entry for each of the caller's rows.
func (p *problem) scaleEquation(rounding float64) scaleEquation {
	e := scaleEquation{target: p.df() / 2, zero: zeroRoundings * rounding}
	for _, count := range p.settings.Rows.Counts {
		e.times = append(e.times, float64(count))
	}
	return e
}

// solve returns the S-scale of the residuals that are not NaN, starting from a positive guess. It is 0 if too few of
// them differ from 0 to reach the target. Its relative error is about the square of the tolerance.
//
// The sum is a rising and concave function of 1/s². So Newton's method in 1/s² needs no bracket:
// once the sum is below its target, every step comes nearer from that side.
func (e *scaleEquation) solve(residuals []float64, guess, tolerance float64) float64 {
	const (
		leastFactor, mostFactor = 1.0 / 64, 1e6 // of one step, which the flat part of ρ could make infinite
		mostSteps               = 1000          // enough to cross the range of float64
	)
	scale := guess
	for range mostSteps {
		sum, slope, nonzero := e.sums(residuals, scale)
		if nonzero <= e.target {
			return 0
		}
		if sum == e.target {
			break
		}
		factor := min(max(1+(e.target-sum)/slope, leastFactor), mostFactor)
		scale /= math.Sqrt(factor)
		if math.Abs(factor-1) < tolerance {
			break
		}
	}
	return scale
}

// sums returns Σρ at a scale s, its derivative by ln(1/s²), and the number of residuals that are not 0.
func (e *scaleEquation) sums(residuals []float64, scale float64) (sum, slope, nonzero float64) {
	perUnit := 1 / (sLoss.c * scale)
	one := math.Float64bits(1)
	for i, r := range residuals {
		if math.IsNaN(r) {
			continue
		}
		times := 1.0
		if e.times != nil {
			times = e.times[i]
		}
		if math.Abs(r) > e.zero {
			nonzero += times
		}
		// Squares are ordered as their bits are, and the lesser of two integers is found without a branch.
		z := r * perUnit
		square := math.Float64frombits(min(math.Float64bits(z*z), one))
		rest := 1 - square
		weight := times * rest * rest
		sum += times - float64(weight*rest)
		slope += float64(weight * square)
	}
	return sum, 3 * slope, nonzero
}
