package infer

import "math"

// OriginOfLine returns the x about which to write the equation of a line, for data with that centre and spread.
// It is 0, or a round number near the data if an equation about 0 would lose three digits.
func OriginOfLine(centre, spread float64) float64 {
	const mostLoss = 1000
	if !(spread > 0 && math.Abs(centre)/spread >= mostLoss) {
		return 0
	}
	return roundDecimal(centre, spread)
}

// EquationOfLine returns as text the line that has a slope, and that value at the origin.
func EquationOfLine(origin, value, slope float64) string {
	return "y = " + polynomialText([]float64{value, slope}, shiftedX(origin))
}
