package dd

import "math"

// A Triple is the unevaluated sum of three float64 values: about 48 digits.
type Triple struct{ Hi, Lo, Tail float64 }

// Plus returns t + x, within a few u³·(|t| + |x|).
func (t Triple) Plus(x float64) Triple {
	hi := Sum(t.Hi, x)
	lo := Sum(t.Lo, hi.Lo)
	return renormalise(hi.Hi, lo.Hi, t.Tail+lo.Lo)
}

// Mul returns t·v, within about 30u³·|t·v|.
func (t Triple) Mul(v Triple) Triple {
	// The terms of relative size 1 and u are summed exactly.
	p := Product(t.Hi, v.Hi)
	a := Product(t.Hi, v.Lo)
	b := Product(t.Lo, v.Hi)
	cross := Sum(a.Hi, b.Hi)
	lo := Sum(p.Lo, cross.Hi)

	// Those of size u² are summed in float64, and smaller ones are left out.
	tail := (a.Lo + b.Lo) + (cross.Lo + lo.Lo)
	tail = math.FMA(t.Hi, v.Tail, math.FMA(t.Tail, v.Hi, math.FMA(t.Lo, v.Lo, tail)))
	return renormalise(p.Hi, lo.Hi, tail)
}

// Num rounds t to two parts.
func (t Triple) Num() Num { return Sum(t.Hi, t.Lo).Plus(t.Tail) }

// renormalise returns a + b + c exactly, with the overlap between the parts removed.
func renormalise(a, b, c float64) Triple {
	low := Sum(b, c)
	high := Sum(a, low.Hi)
	low = Sum(high.Lo, low.Lo)
	return Triple{high.Hi, low.Hi, low.Lo}
}
