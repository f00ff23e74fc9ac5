package kernel

import "math"

// Below expLowest, eˣ rounds to 0, and above expHighest it overflows.
const (
	expLowest  = -746
	expHighest = 710
)

// rounder is added to a small number to leave the nearest whole number, plus the exponent's bias, in the low bits.
const rounder = 0x1.8p52 + exponentBias

// expSeries is 1/2!, 1/3!, …. As |r| < 0.35, the next term is below 2⁻⁵⁷.
var expSeries = [...]float64{
	1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040,
	1.0 / 40320, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800,
}

// expTable holds the constants of expAsm, in the order in which gen names them.
var expTable = spread(append([]float64{
	expLowest,
	expHighest,
	math.Log2E,
	rounder,
	-ln2Hi,
	-ln2Lo,
	0.5,
	1,
}, expSeries[:]...))

// Exp returns eˣ within one ulp, with the same bits on every processor.
//
// With x = k·ln 2 + r for a whole k, eˣ = 2ᵏ·(1 + r + r²·series).
func Exp(x float64) float64 {
	if x > expHighest || x < expLowest {
		x = max(expLowest, min(x, expHighest))
	}
	k := math.FMA(x, math.Log2E, rounder) - rounder
	r := math.FMA(k, -ln2Lo, math.FMA(k, -ln2Hi, x))

	c := &expSeries
	series := math.FMA(math.FMA(c[11], r, c[10]), r, c[9])
	series = horner(series, r, c[8], c[7], c[6])
	series = horner(series, r, c[5], c[4], c[3])
	series = horner(series, r, c[2], c[1], c[0])

	// 2ᵏ may be out of range, so it is applied in two halves, which are not.
	half := math.FMA(k, 0.5, rounder)
	rest := (k - (half - rounder)) + rounder
	return (1 + math.FMA(float64(r*r), series, r)) * powerOfTwo(half) * powerOfTwo(rest)
}

// powerOfTwo returns 2ᵏ, given k + rounder. It moves the low bits into the exponent field.
func powerOfTwo(rounded float64) float64 {
	return math.Float64frombits(math.Float64bits(rounded) << fractionBits)
}

// Exps sets dst[i] to Exp(x[i]) for each x.
func Exps(dst, x []float64) {
	dst = dst[:len(x)]
	for Vector && len(x) >= 4 {
		whole := min(len(x), Rows) &^ 3
		expAsm(&dst[0], &x[0], whole, &expTable[0])
		dst, x = dst[whole:], x[whole:]
	}
	for i, v := range x {
		dst[i] = Exp(v)
	}
}
