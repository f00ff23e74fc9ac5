// Package dd is double-double arithmetic: a number is the unevaluated sum of
// two float64 values, and carries about 32 decimal digits.
//
// Everything is built on two error-free transformations, [Sum] and [Product].
// Each returns a rounded result together with its rounding error, which is
// itself a float64. [Triple] carries a third part, for about 48 digits.
//
// Error bounds are in units of u = 2⁻⁵³, and hold where nothing overflows or
// underflows. A product that feeds a sum is wrapped in float64(...), which
// forbids the compiler to fuse the two, so every architecture gives the same bits.
package dd

import "math"

const (
	U  = 0x1p-53 // the unit roundoff of float64
	U2 = U * U   // the unit roundoff of Num
)

// A Num is the number Hi + Lo, where Hi is that sum rounded to float64.
type Num struct{ Hi, Lo float64 }

// Of returns x as a Num.
func Of(x float64) Num { return Num{Hi: x} }

// Int returns n exactly, as the sum of its upper and lower 32 bits.
func Int(n int64) Num { return Sum(float64(n>>32)*0x1p32, float64(n&(1<<32-1))) }

// Uint128 returns high·2⁶⁴ + low, for a high below 2⁵³.
func Uint128(high, low uint64) Num {
	return Sum(float64(high)*0x1p64, float64(low>>32)*0x1p32).Plus(float64(low & (1<<32 - 1)))
}

// Sum returns a + b exactly. It is Knuth's TwoSum.
func Sum(a, b float64) Num {
	s := a + b
	t := s - a
	return Num{s, (a - (s - t)) + (b - t)}
}

// Ordered returns a + b, exactly if |a| ≥ |b|. It is Dekker's FastTwoSum, with half the operations of [Sum].
func Ordered(a, b float64) Num {
	s := a + b
	return Num{s, b - (s - a)}
}

// Product returns a·b exactly.
func Product(a, b float64) Num {
	p := float64(a * b)
	return Num{p, math.FMA(a, b, -p)}
}

// Neg returns −x.
func (x Num) Neg() Num { return Num{-x.Hi, -x.Lo} }

// Add returns x + y, within 3u²·|x + y|.
func (x Num) Add(y Num) Num {
	s := Sum(x.Hi, y.Hi)
	t := Sum(x.Lo, y.Lo)
	s = Ordered(s.Hi, s.Lo+t.Hi)
	return Ordered(s.Hi, s.Lo+t.Lo)
}

// Sub returns x − y, within 3u²·|x − y|.
func (x Num) Sub(y Num) Num { return x.Add(y.Neg()) }

// Plus returns x + y, within 2u²·|x + y|.
func (x Num) Plus(y float64) Num {
	s := Sum(x.Hi, y)
	return Ordered(s.Hi, s.Lo+x.Lo)
}

// Mul returns x·y, within 6u²·|x·y|.
func (x Num) Mul(y Num) Num {
	p := float64(x.Hi * y.Hi)
	return Ordered(p, math.FMA(x.Lo, y.Hi, math.FMA(x.Hi, y.Lo, math.FMA(x.Hi, y.Hi, -p))))
}

// Times returns x·y, within 2u²·|x·y|.
func (x Num) Times(y float64) Num {
	p := float64(x.Hi * y)
	return Ordered(p, math.FMA(x.Lo, y, math.FMA(x.Hi, y, -p)))
}

// AddMul returns x + a·b, within 12u²·(|x| + |a·b|). More closely, the product
// costs 6u²·|a·b|, and the two sums of low parts 3u²·|x| + 7u²·|a·b| at worst.
func (x Num) AddMul(a, b Num) Num {
	p := float64(a.Hi * b.Hi)
	e := math.FMA(a.Lo, b.Hi, math.FMA(a.Hi, b.Lo, math.FMA(a.Hi, b.Hi, -p)))
	s := Sum(x.Hi, p)
	return Ordered(s.Hi, s.Lo+(x.Lo+e))
}

// Div returns x/y, within 10u²·|x/y|.
func (x Num) Div(y Num) Num {
	q := x.Hi / y.Hi
	r := math.FMA(-q, y.Lo, math.FMA(-q, y.Hi, x.Hi)+x.Lo)
	return Ordered(q, r/y.Hi)
}

// Sqrt returns √x, within 4u²·√x.
func (x Num) Sqrt() Num {
	r := math.Sqrt(x.Hi)
	if r == 0 || math.IsInf(r, 0) {
		return Of(r)
	}
	return Ordered(r, (math.FMA(-r, r, x.Hi)+x.Lo)/(2*r))
}

// Scaled returns x·f, for f a power of two.
func (x Num) Scaled(f float64) Num { return Num{float64(x.Hi * f), float64(x.Lo * f)} }

// Ldexp returns x·2ᵉ.
func (x Num) Ldexp(e int) Num { return Num{Ldexp(x.Hi, e), Ldexp(x.Lo, e)} }

// The layout of a float64, whose normal numbers have exponents from −1022 to 1023.
const (
	fractionBits = 52
	exponentMask = 0x7ff
	exponentBias = 1023
)

// Pow2 returns 2ᵉ, for |e| ≤ 1022.
func Pow2(e int) float64 { return math.Float64frombits(uint64(e+exponentBias) << fractionBits) }

// Ldexp returns x·2ᵉ, as [math.Ldexp] does, but takes only one multiplication for the usual exponents.
func Ldexp(x float64, e int) float64 {
	if uint(e+1022) > 2044 { // |e| > 1022, in one comparison
		return math.Ldexp(x, e)
	}
	return float64(x * Pow2(e))
}

// NoExponent is the Exponent of 0. It lies below every other, and leaves room for arithmetic.
const NoExponent = -1 << 22

// Exponent returns ⌊log₂|x|⌋ for a finite x.
func Exponent(x float64) int {
	if field := int(math.Float64bits(x) >> fractionBits & exponentMask); field != 0 {
		return field - exponentBias
	}
	if x == 0 {
		return NoExponent
	}
	return math.Ilogb(x) // x is subnormal
}

// Finite reports whether x is neither NaN nor an infinity.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// Dot returns Σ a[j]·b[j].
func Dot(a, b []Num) (sum Num) {
	for j, v := range a {
		sum = sum.AddMul(v, b[j])
	}
	return sum
}
