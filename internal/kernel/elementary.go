package kernel

import "math"

// Go's exp and log differ between processors, and on amd64 math.Log is wrong for
// subnormal numbers. These are within one ulp, and give the same bits everywhere.

// ln 2, in a part of 33 bits whose multiples are exact, and the rest.
const (
	ln2Hi = 0x1.62e42fefp-1
	ln2Lo = math.Ln2 - ln2Hi
)

// logSeries is 2/3, 2/5, …: ln((1 + s)/(1 − s)) = 2s + s·Σ logSeries[k]·s^(2k+2). As s² < 0.03, the next term is below 2⁻⁶⁰.
var logSeries = [...]float64{2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21}

// rootHalf is the bits of √½.
const rootHalf = 0x3fe6a09e667f3bcd

// Log returns ln x.
//
// With x = 2ᵉ·(1 + f) and 1 + f within √2 of 1, s = f/(2 + f) and 2s = f − s·f. Written
// as f − (h − s·(h + series)) for h = f²/2, the rounding of s touches only a small term.
func Log(x float64) float64 {
	e := 0.0
	switch {
	case !(x > 0 && x <= math.MaxFloat64):
		return math.Log(x)
	case x < 0x1p-1022:
		x, e = x*0x1p54, -54
	}
	bits := math.Float64bits(x) + (1023<<52 - rootHalf)
	e += float64(int(bits>>52) - 1023)
	f := math.Float64frombits(bits&(1<<52-1)+rootHalf) - 1
	s, h := f/(2+f), float64(0.5*f*f)
	square, c := float64(s*s), &logSeries
	series := horner(horner(horner(c[9], square, c[8], c[7], c[6]), square, c[5], c[4], c[3]), square, c[2], c[1], c[0])
	small := math.FMA(s, math.FMA(series, square, h), float64(e*ln2Lo))
	return math.FMA(e, ln2Hi, f-(h-small))
}

var logTable = spread(append([]float64{math.Float64frombits(1<<64 - 1<<52), math.Float64frombits(1 << 52), math.Float64frombits(1023<<52 - rootHalf), math.Float64frombits(1<<52 - 1),
	math.Float64frombits(rootHalf), 0x1p52, 0x1p52 + 1023, 1, 2, 0.5, ln2Hi, ln2Lo}, logSeries[:]...))

// Logs sets dst[i] to Log(x[i]).
func Logs(dst, x []float64) {
	dst = dst[:len(x)]
	for i := 0; i < len(x); {
		if whole := min(len(x)-i, Rows) &^ 3; Vector && whole > 0 {
			done := logAsm(&dst[i], &x[i], whole, &logTable[0]) // which stops at four that are not all normal and positive
			if i += done; done == whole {
				continue
			}
		}
		dst[i] = Log(x[i])
		i++
	}
}

// expSeries is 1/2!, 1/3!, …. As |r| < 0.35, the next term is below 2⁻⁵⁷.
var expSeries = [...]float64{1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800}

// Adding rounder to a small number leaves the nearest whole number, plus 1023, in the low bits.
const rounder = 0x1.8p52 + 1023

var expTable = spread(append([]float64{-746, 710, math.Log2E, rounder, -ln2Hi, -ln2Lo, 0.5, 1}, expSeries[:]...))

// Exp returns eˣ, as 2ᵏ·(1 + r + r²·series) for x = k·ln 2 + r.
func Exp(x float64) float64 {
	if x > 710 || x < -746 {
		x = max(-746, min(x, 710))
	}
	k := math.FMA(x, math.Log2E, rounder) - rounder
	r := math.FMA(k, -ln2Lo, math.FMA(k, -ln2Hi, x))
	c := &expSeries
	series := math.FMA(math.FMA(c[11], r, c[10]), r, c[9])
	series = horner(horner(horner(series, r, c[8], c[7], c[6]), r, c[5], c[4], c[3]), r, c[2], c[1], c[0])
	half := math.FMA(k, 0.5, rounder) // 2ᵏ may be out of range, and its two halves are not
	rest := (k - (half - rounder)) + rounder
	return (1 + math.FMA(float64(r*r), series, r)) * math.Float64frombits(math.Float64bits(half)<<52) * math.Float64frombits(math.Float64bits(rest)<<52)
}

// Exps sets dst[i] to Exp(x[i]).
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

// horner takes three steps of Horner's rule.
func horner(p, x, a, b, c float64) float64 { return math.FMA(math.FMA(math.FMA(p, x, a), x, b), x, c) }

// spread repeats each constant in every lane.
func spread(constants []float64) (table []lanes) {
	for _, c := range constants {
		table = append(table, lanes{c, c, c, c})
	}
	return table
}

// LogRatio returns ln(x/origin), with all its digits even where x is near the origin.
func LogRatio(x, origin float64) float64 { return mendRatio(Log(x/origin), x, origin) }

// LogRatios sets dst[i] to LogRatio(x[i], origin), and returns it.
func LogRatios(dst, x []float64, origin float64) []float64 {
	dst = dst[:len(x)]
	for i, v := range x {
		dst[i] = v / origin
	}
	Logs(dst, dst)
	for i, v := range x {
		dst[i] = mendRatio(dst[i], v, origin)
	}
	return dst
}

// mendRatio restores what the quotient lost, to rounding or to its range.
func mendRatio(log, x, origin float64) float64 {
	if math.Abs(log) > 700 {
		return Log(x) - Log(origin)
	}
	return log + math.FMA(-(x/origin), origin, x)/x
}
