package dd

import "math"

var (
	Ln2   = Num{0.6931471805599453, 2.3190468138462996e-17} // ln 2
	Ln2Pi = Num{1.8378770664093456, -7.756588316134483e-17} // ln 2π
)

// Log returns ln x for a positive, finite x, within about 20u²·|ln x|.
//
// With x = 2ᵉ·m for m within √2 of 1, and c the nearest multiple of 1/128 to m, ln m = ln c + 2(s + s³/3 + s⁵/5 + …)
// for s = (m − c)/(m + c). Each term gains 17 bits, so six are enough, and the last three need only float64.
func (x Num) Log() Num {
	if !(x.Hi > 0 && Finite(x.Hi)) {
		return Of(math.Log(x.Hi))
	}
	e := Exponent(x.Hi)
	m := x.Scaled(Pow2(-e / 2)).Scaled(Pow2(e/2 - e)) // in two steps, as 2⁻ᵉ may be out of range
	if m.Hi > math.Sqrt2 {
		m = m.Scaled(0.5)
		e++
	}
	k := int(float64(m.Hi*logSteps) + 0.5)
	c := float64(k) / logSteps
	known := logTable[k-firstLogStep].AddMul(Ln2, Of(float64(e)))

	s := Ordered(m.Hi-c, m.Lo).Div(m.Plus(c)) // m.Hi − c is exact
	square := s.Mul(s)
	z := square.Hi
	rest := float64(z * (2.0/7 + float64(z*(2.0/9+float64(z*(2.0/11))))))
	series := twoThirds.AddMul(square, twoFifths.Plus(rest))
	return known.Add(s.Scaled(2)).AddMul(s.Mul(square), series)
}

var (
	twoThirds = Of(2).Div(Of(3))
	twoFifths = Of(2).Div(Of(5))
)

// The multiples of 1/logSteps from firstLogStep to lastLogStep are those nearest to the numbers from 1/√2 to √2.
const (
	logSteps     = 128
	firstLogStep = 91
	lastLogStep  = 181
)

// logTable holds ln(k/logSteps) for each k from firstLogStep, by the series for c = 1.
var logTable = func() (table [lastLogStep - firstLogStep + 1]Num) {
	const lastPower = 45 // each term gains five bits, as s² < 0.03
	for i := range table {
		k := float64(firstLogStep + i)
		s := Of(k - logSteps).Div(Of(k + logSteps))
		square := s.Mul(s)
		var series Num
		for power := float64(lastPower); power > 1; power -= 2 {
			series = series.Add(Of(1).Div(Of(power))).Mul(square)
		}
		table[i] = s.Add(s.Mul(series)).Scaled(2)
	}
	return table
}()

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
