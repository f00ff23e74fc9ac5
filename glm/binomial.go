package glm

import "math"

// This file has what is true of y successes in n trials under any link. Each function suits
// the field of [family] that it is named for.

// binomialDomain requires y to be from 0 to n.
func binomialDomain(y, n float64, whole bool) string {
	inRange := y >= 0 && y <= n
	switch {
	case inRange && (!whole || y == math.Floor(y)):
		return ""
	case n == 1 && whole:
		return "0 or 1, unless Trials gives more"
	}
	return "a count from 0 to the row's trials"
}

// binomialSide is −1 for a row with no successes, and +1 for a row with no failures.
func binomialSide(y, n float64) float64 {
	switch y {
	case 0:
		return -1
	case n:
		return +1
	}
	return 0
}

// binomialSaturated sets out to the log-likelihood of each row when its chance of a success is y/n.
func binomialSaturated(v *batch, out []float64) {
	clear(out)
	for i, n := range v.trials {
		y := v.y[i]
		if n != 1 || y*(1-y) != 0 { // a single outcome can be fitted with certainty
			out[i] = stirlingGap(n) - stirlingGap(y) - stirlingGap(n-y)
		}
	}
}

// binomialDeviances returns the deviance of each row, given its expected numbers of successes and of failures.
// It is the deviance of two Poisson counts, so nothing cancels. Where an expected number has underflowed, it asks
// logExpected for the logarithm, with a sign of +1 for the successes and −1 for the failures.
func binomialDeviances(v *batch, successes, failures []float64, logExpected func(i int, sign float64) float64) []float64 {
	failed := v.buffer()
	for i, y := range v.y {
		failed[i] = v.trials[i] - y
	}
	out := countDeviances(v, v.y, successes, func(i int) float64 { return logExpected(i, +1) })
	for i, d := range countDeviances(v, failed, failures, func(i int) float64 { return logExpected(i, -1) }) {
		out[i] += d
	}
	return out
}
