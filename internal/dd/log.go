package dd

import "math"

var (
	Ln2   = Num{0.6931471805599453, 2.3190468138462996e-17} // ln 2
	Ln2Pi = Num{1.8378770664093456, -7.756588316134483e-17} // ln 2π
)

// Log returns ln x for a positive, finite x, within about 20u²·|ln x|.
//
// With x = 2ᵉ·m and m within √2 of 1, ln m = 2(s + s³/3 + s⁵/5 + …) for
// s = (m − 1)/(m + 1). Each term gains five bits, as s² < 0.03.
func (x Num) Log() Num {
	if !(x.Hi > 0 && Finite(x.Hi)) {
		return Of(math.Log(x.Hi))
	}
	e := Exponent(x.Hi)
	m := x.Ldexp(-e)
	if m.Hi > math.Sqrt2 {
		m = m.Scaled(0.5)
		e++
	}
	s := m.Plus(-1).Div(m.Plus(1))
	square := s.Mul(s)
	power := s
	sum := s
	for k := 3.0; math.Abs(power.Hi) > U2*math.Abs(sum.Hi); k += 2 {
		power = power.Mul(square)
		sum = sum.Add(power.Div(Of(k)))
	}
	return Ln2.Times(float64(e)).Add(sum.Scaled(2))
}

// Exp returns eˣ to the precision of a float64, which math.Exp(x.Hi) misses by |x|·u.
func (x Num) Exp() float64 {
	if x.Hi > 709 && x.Hi < 710 { // where some versions of math.Exp overflow early
		return 2 * x.Sub(Ln2).Exp()
	}
	e := math.Exp(x.Hi)
	if e == 0 || !Finite(e) {
		return e
	}
	return math.FMA(e, x.Lo, e) // as exp(x.Lo) is 1 + x.Lo, to this precision
}
