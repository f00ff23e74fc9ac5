package kernel

import "math"

// logSeries is 2/3, 2/5, …: ln((1 + s)/(1 − s)) = 2s + s·Σ logSeries[k]·s^(2k+2).
// As s² < 0.03, the next term is below 2⁻⁶⁰.
var logSeries = [...]float64{
	2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21,
}

// rootHalfBits is the bits of √½.
const rootHalfBits = 0x3fe6a09e667f3bcd

// logTable holds the constants of logAsm, in the order in which gen names them.
var logTable = spread(append([]float64{
	math.Float64frombits(1<<64 - 1<<fractionBits), // −1 in the exponent field
	math.Float64frombits(1 << fractionBits),       // +1 in the exponent field
	math.Float64frombits(oneBits - rootHalfBits),
	math.Float64frombits(fractionMask),
	math.Float64frombits(rootHalfBits),
	0x1p52, // whose low bits hold a whole number as it is
	0x1p52 + exponentBias,
	1,
	2,
	0.5,
	ln2Hi,
	ln2Lo,
}, logSeries[:]...))

// Log returns ln x within one ulp, with the same bits on every processor.
//
// With x = 2ᵉ·(1 + f) and 1 + f within √2 of 1, s = f/(2 + f) and 2s = f − s·f. Written
// as f − (h − s·(h + series)) for h = f²/2, the rounding of s touches only a small term.
func Log(x float64) float64 {
	e := 0.0
	switch {
	case !(x > 0 && x <= math.MaxFloat64):
		return math.Log(x)
	case x < smallestNormal:
		x *= 0x1p54
		e = -54
	}
	// The offset carries into the exponent field just where the significand reaches √2.
	bits := math.Float64bits(x) + (oneBits - rootHalfBits)
	e += float64(int(bits>>fractionBits) - exponentBias)
	f := math.Float64frombits(bits&fractionMask+rootHalfBits) - 1

	s := f / (2 + f)
	h := float64(0.5 * f * f)
	square := float64(s * s)
	c := &logSeries
	series := horner(c[9], square, c[8], c[7], c[6])
	series = horner(series, square, c[5], c[4], c[3])
	series = horner(series, square, c[2], c[1], c[0])
	small := math.FMA(s, math.FMA(series, square, h), float64(e*ln2Lo))
	return math.FMA(e, ln2Hi, f-(h-small))
}

// Logs sets dst[i] to Log(x[i]) for each x.
func Logs(dst, x []float64) {
	dst = dst[:len(x)]
	for i := 0; i < len(x); {
		if whole := min(len(x)-i, Rows) &^ 3; Vector && whole > 0 {
			// The assembly stops early at a group of four that are not all normal and positive.
			done := logAsm(&dst[i], &x[i], whole, &logTable[0])
			i += done
			if done == whole {
				continue
			}
		}
		dst[i] = Log(x[i])
		i++
	}
}

// LogRatio returns ln(x/origin), with all its digits even where x is near the origin.
func LogRatio(x, origin float64) float64 { return correctLogRatio(Log(x/origin), x, origin) }

// LogRatios sets dst[i] to LogRatio(x[i], origin) for each x, and returns that part of dst. dst must not overlap x.
func LogRatios(dst, x []float64, origin float64) []float64 {
	dst = dst[:len(x)]
	for i, v := range x {
		dst[i] = v / origin
	}
	Logs(dst, dst)
	for i, v := range x {
		dst[i] = correctLogRatio(dst[i], v, origin)
	}
	return dst
}

// correctLogRatio returns ln(x/origin), given the logarithm of the rounded quotient q.
// The rounding cost (x − q·origin)/x, to first order, and one fma finds that remainder exactly.
func correctLogRatio(log, x, origin float64) float64 {
	const nearOverflow = 700 // beyond which the quotient may have overflowed or underflowed
	if math.Abs(log) > nearOverflow {
		return Log(x) - Log(origin)
	}
	return log + math.FMA(-(x/origin), origin, x)/x
}

// factors describes the product of some values.
type factors struct {
	product   float64 // the product of their significands
	exponents int64   // the sum of their exponent fields
	least     float64 // the smallest of them and 1
}

// SumOfLogs returns Σ ln x for a block of positive values. It takes one
// logarithm, as the product of so few significands cannot overflow.
func SumOfLogs(x []float64) float64 {
	whole := len(x) &^ (granule - 1)
	f := factors{product: 1}
	if Vector && whole > 0 {
		significandsAsm(&x[0], whole, &f)
	} else {
		f = significandsGo(x[:whole])
	}
	if f.least < smallestNormal { // a subnormal number has no exponent field, so leave every value to the loop below
		f = factors{product: 1}
		whole = 0
	}
	f.exponents -= exponentBias * int64(whole)
	for _, v := range x[whole:] {
		fraction, e := math.Frexp(v) // from ½ to 1, and so half of the significand
		f.product = f.product * 2 * fraction
		f.exponents += int64(e - 1)
	}
	return Log(f.product) + float64(float64(f.exponents)*math.Ln2)
}

// significandsGo is the twin of significandsAsm.
func significandsGo(x []float64) factors {
	f := factors{least: 1}
	p := [granule]float64{1, 1, 1, 1, 1, 1, 1, 1}
	for i, v := range x {
		bits := math.Float64bits(v)
		f.exponents += int64(bits >> fractionBits)
		p[i%granule] *= math.Float64frombits(bits&fractionMask | oneBits)
		if v < f.least {
			f.least = v
		}
	}
	f.product = ((p[0] * p[4]) * (p[1] * p[5])) * ((p[2] * p[6]) * (p[3] * p[7]))
	return f
}
