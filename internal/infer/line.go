package infer

import "math"

// OriginOfLine returns the x about which to write the equation of a line, for data with that centre and spread.
func OriginOfLine(centre, spread float64) float64 {
	return originFor(centre, spread, math.Abs(centre)/spread)
}

// EquationOfLine returns as text the line that has a slope, and that value at the origin.
func EquationOfLine(origin, value, slope float64) string {
	return "y = " + polynomialText([]float64{value, slope}, shiftedX(origin))
}

// SlopeInterval returns the interval of the slope among the estimates of a line, or NaN if there are none.
func (e Estimates) SlopeInterval(level float64) (lo, hi float64) {
	lows, highs := e.CoefIntervals(level)
	if len(lows) < 2 {
		return math.NaN(), math.NaN()
	}
	return lows[1], highs[1]
}
