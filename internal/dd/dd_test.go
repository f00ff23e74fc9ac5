package dd

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/lsq/lsq/internal/exact"
)

func (x Num) big() *big.Float    { return exact.Add(exact.Of(x.Hi), exact.Of(x.Lo)) }
func (t Triple) big() *big.Float { return exact.Add(Num{t.Hi, t.Lo}.big(), exact.Of(t.Tail)) }

// within stops the test unless the relative error of got is at most the bound.
func within(t *testing.T, name string, got, want *big.Float, bound float64) {
	t.Helper()
	miss := math.Abs(exact.Float(exact.Quo(exact.Sub(got, want), want)))
	if miss > bound {
		t.Fatalf("%s is off by %g, above its bound %g", name, miss, bound)
	}
}

func TestArithmeticIsWithinItsBounds(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func() Num { return Product(rng.NormFloat64(), math.Exp(4*rng.NormFloat64())) }
	for range 2000 {
		x, y := random(), random()
		within(t, "Add", x.Add(y).big(), exact.Add(x.big(), y.big()), 3*U2)
		within(t, "Plus", x.Plus(y.Hi).big(), exact.Add(x.big(), exact.Of(y.Hi)), 2*U2)
		within(t, "Mul", x.Mul(y).big(), exact.Mul(x.big(), y.big()), 6*U2)
		within(t, "Times", x.Times(y.Hi).big(), exact.Mul(x.big(), exact.Of(y.Hi)), 2*U2)
		within(t, "Div", x.Div(y).big(), exact.Quo(x.big(), y.big()), 10*U2)

		square := x.Mul(x)
		within(t, "Sqrt", square.Sqrt().big(), exact.Sqrt(square.big()), 4*U2)
		within(t, "AddMul", square.AddMul(y, y).big(), exact.Add(square.big(), exact.Mul(y.big(), y.big())), 12*U2)

		a := Triple{Hi: x.Hi, Lo: x.Lo}.Plus(x.Lo * U / 3)
		b := Triple{Hi: y.Hi, Lo: y.Lo}.Plus(y.Lo * U / 7)
		within(t, "Triple.Mul", a.Mul(b).big(), exact.Mul(a.big(), b.big()), 30*U2*U)
	}
}

func TestLogIsWithinItsBound(t *testing.T) {
	decimal := func(digits string) *big.Float {
		v, _ := exact.Of(0).SetString(digits)
		return v
	}
	within(t, "ln 10", Of(10).Log().big(), decimal("2.302585092994045684017991454684364207601"), 20*U2)
	within(t, "ln ¾", Of(0.75).Log().big(), decimal("-0.287682072451780927439219005993827431504"), 20*U2)

	twoPi := Num{6.283185307179586, 2.4492935982947064e-16}
	want := decimal("1.837877066409345483560659472811235279723")
	within(t, "ln 2π", twoPi.Log().big(), want, 20*U2)
	within(t, "Ln2Pi", Ln2Pi.big(), want, U2)
}

// bigLog returns ln x, for x from 1/2 to 2, by the series of 2·atanh((x − 1)/(x + 1)).
func bigLog(x *big.Float) *big.Float {
	s := exact.Quo(exact.Sub(x, exact.Of(1)), exact.Add(x, exact.Of(1)))
	sum, power, square := exact.Of(0), exact.Add(s, s), exact.Mul(s, s)
	for k := 1.0; k < 90; k += 2 {
		sum = exact.Add(sum, exact.Quo(power, exact.Of(k)))
		power = exact.Mul(power, square)
	}
	return sum
}

func TestLogAtEveryStepOfItsTable(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	ln2 := bigLog(exact.Of(2))
	for k := firstLogStep - 1; k <= lastLogStep+1; k++ {
		for _, offset := range []float64{-0.5, 0.4999, 1e-9, rng.Float64(), rng.Float64()} {
			m := Product(float64(k)+offset, 1.0/3).Times(3.0 / logSteps)
			want := bigLog(m.big())
			for _, e := range []int{0, 1, -1, -900, 1022} {
				scaled := exact.Add(want, exact.Mul(ln2, exact.Of(float64(e))))
				within(t, "a logarithm", m.Ldexp(e).Log().big(), scaled, 20*U2)
			}
		}
	}
	within(t, "the least logarithm", Of(0x1p-1074).Log().big(), exact.Mul(ln2, exact.Of(-1074)), 20*U2)
}
