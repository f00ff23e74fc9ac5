package dd

import "math"

// Triple is the unevaluated sum of three float64 values: about 48 digits.
type Triple struct{ Hi, Lo, Tail float64 }

// Plus returns t + x, within a few u³·(|t| + |x|).
func (t Triple) Plus(x float64) Triple {
	hi := Sum(t.Hi, x)
	lo := Sum(t.Lo, hi.Lo)
	return triple(hi.Hi, lo.Hi, t.Tail+lo.Lo)
}

// Mul returns t·v, within about 30u³·|t·v|.
func (t Triple) Mul(v Triple) Triple {
	p, a, b := Product(t.Hi, v.Hi), Product(t.Hi, v.Lo), Product(t.Lo, v.Hi)
	cross := Sum(a.Hi, b.Hi)
	lo := Sum(p.Lo, cross.Hi)
	tail := (a.Lo + b.Lo) + (cross.Lo + lo.Lo)
	tail = math.FMA(t.Hi, v.Tail, math.FMA(t.Tail, v.Hi, math.FMA(t.Lo, v.Lo, tail)))
	return triple(p.Hi, lo.Hi, tail)
}

// Num rounds t to two parts.
func (t Triple) Num() Num { return Sum(t.Hi, t.Lo).Plus(t.Tail) }

// triple returns a + b + c exactly, with the overlap between the parts removed.
func triple(a, b, c float64) Triple {
	low := Sum(b, c)
	high := Sum(a, low.Hi)
	low = Sum(high.Lo, low.Lo)
	return Triple{high.Hi, low.Hi, low.Lo}
}
