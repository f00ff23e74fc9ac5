package dist

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// converged is the relative change at which a series or a fraction stops.
const converged = 1e-19

// LogGamma returns ln Γ(a) for a > 0, within 1e-17 + 1e-30·a·ln a. It steps up
// to a ≥ 16 by Γ(a + 1) = a·Γ(a), and then uses Stirling's series.
func LogGamma(a dd.Num) dd.Num {
	product := dd.Of(1)
	for ; a.Hi < 16; a = a.Plus(1) {
		product = product.Mul(a)
	}
	return a.Plus(-0.5).Mul(a.Log()).Sub(a).Add(dd.Ln2Pi.Scaled(0.5)).Plus(Stirling(a.Hi)).Sub(product.Log())
}

// Stirling returns ln Γ(a) − (a − ½)·ln a + a − ½·ln 2π, which is small for a large a, and has all its digits there.
func Stirling(a float64) float64 {
	if a < 8 {
		logGamma, _ := math.Lgamma(a)
		return logGamma - (a-0.5)*kernel.Log(a) + a - dd.Ln2Pi.Hi/2
	}
	r := 1 / (a * a)
	return (1.0/12 - r*(1.0/360-r*(1.0/1260-r*(1.0/1680-r*(1.0/1188-r*(691.0/360360-r*(1.0/156-r*(3617.0/122400-r*(43867.0/244188-r*174611/125400))))))))) / a
}

// StirlingSlope returns the derivative of that: ψ(a) − ln a + 1/(2a).
func StirlingSlope(a float64) float64 {
	const large = 12
	if a < large { // by ψ(a) = ψ(a + 1) − 1/a
		b, sum := a, 0.5/a
		for ; b < large; b++ {
			sum -= 1 / b
		}
		return StirlingSlope(b) - 0.5/b + kernel.LogRatio(b, a) + sum
	}
	r := 1 / (a * a)
	return -r * (1.0/12 - r*(1.0/120-r*(1.0/252-r*(1.0/240-r*(1.0/132-r*(691.0/32760-r*(1.0/12-r*3617/8160)))))))
}

// gammaTails evaluates the incomplete gamma function of shape a at x.
func gammaTails(a float64, x, logX dd.Num) tails {
	t := tails{density: logX.Times(a).Sub(x).Sub(LogGamma(dd.Of(a))), upper: x.Hi >= a+1}
	switch {
	case a >= 1e7 && math.Abs(x.Hi-a) < 20*math.Sqrt(a):
		return temme(a, x, t.density)
	case a >= 1e7 && !t.upper:
		// The series of the next case would need about √a terms.
		t.log = t.density.Sub(fraction(dd.Of(a).Sub(x), func(k float64) (dd.Num, dd.Num) {
			return x.Times(k), dd.Sum(a, k).Sub(x)
		}).Log())
	case !t.upper:
		// P = density·(1/a + x/(a(a + 1)) + …)
		term := dd.Of(1).Div(dd.Of(a))
		sum := term
		for k := 1.0; term.Hi > converged*sum.Hi; k++ {
			term = term.Mul(x).Div(dd.Sum(a, k))
			sum = sum.Add(term)
		}
		t.log = t.density.Add(sum.Log())
	default:
		// Legendre: Q = density/(x + 1 − a + 1(a − 1)/(x + 3 − a + 2(a − 2)/(x + 5 − a + …)))
		first := x.Plus(-a).Plus(1)
		t.log = t.density.Sub(fraction(first, func(k float64) (dd.Num, dd.Num) {
			return dd.Sum(a, -k).Times(k), first.Plus(2 * k)
		}).Log())
	}
	return t
}

// temme is the uniform expansion for a large shape, near the mean:
//
//	Q = ½·erfc(η·√(a/2)) + e^(−aη²/2)/√(2πa)·(c₀(η) + c₁(η)/a + …)
//
// where η²/2 = μ − ln(1 + μ) and μ = x/a − 1. Here |η| < 0.007, so short series give c₀ and c₁.
func temme(a float64, x, density dd.Num) tails {
	mu := x.Plus(-a).Div(dd.Of(a))
	half, power := dd.Num{}, mu.Neg() // η²/2, and (−μ)ᵏ
	for k := 2.0; k < 12; k++ {
		power = power.Mul(mu.Neg())
		half = half.Add(power.Div(dd.Of(k)))
	}
	eta := math.Copysign(math.Sqrt(2*half.Hi), mu.Hi)
	c := -1.0/3 + eta*(1.0/12-eta*(2.0/135-eta*(1.0/864+eta/2835))) - (1.0/540+eta/288)/a
	if mu.Hi < 0 {
		c = -c
	}
	z := half.Times(a).Sqrt()
	area := math.Erfc(z.Hi)/2 + half.Times(-a).Exp()*(c/math.Sqrt(2*math.Pi*a)-z.Lo/math.SqrtPi)
	return tails{log: dd.Of(area).Log(), upper: mu.Hi >= 0, density: density}
}

// betaTails evaluates the incomplete beta function I(a, b) at r/(1 + r), for
// the odds r = scale·vᵖ and p = 1 or 2. Its density is that of r.
func betaTails(a, b float64, scale dd.Num, v, p float64) tails {
	logOdds := dd.Of(v).Log().Times(p).Add(scale.Log())
	base := dd.Of(v)
	flipped := logOdds.Hi > 0
	if flipped { // work with 1/r, as r may overflow
		a, b, logOdds = b, a, logOdds.Neg()
		scale, base = dd.Of(1).Div(scale), dd.Of(1).Div(base)
	}
	odds := scale.Mul(base)
	if p == 2 {
		odds = odds.Mul(base)
	}
	total := odds.Plus(1)
	logBeta := LogGamma(dd.Of(a)).Add(LogGamma(dd.Of(b))).Sub(LogGamma(dd.Sum(a, b)))
	t := tails{upper: flipped, density: logOdds.Times(a).Sub(total.Log().Mul(dd.Sum(a, b))).Sub(logBeta)}
	x := odds.Div(total)
	if x.Hi > (a+1)/(a+b+2) { // the fraction converges quickly only below the mean
		a, b, x, t.upper = b, a, dd.Of(1).Div(total), !t.upper
	}
	// I = density/(a·(1 + d₁/(1 + d₂/(1 + …))))
	t.log = t.density.Sub(fraction(dd.Of(1), func(k float64) (dd.Num, dd.Num) {
		m := math.Floor(k / 2)
		top := dd.Sum(b, -m).Times(m)
		if k != 2*m {
			top = dd.Sum(a, m).Mul(dd.Sum(a, b).Plus(m)).Neg()
		}
		return top.Mul(x).Div(dd.Sum(a, k-1).Mul(dd.Sum(a, k))), dd.Of(1)
	}).Times(a).Log())
	return t
}

// fraction evaluates b₀ + a₁/(b₁ + a₂/(b₂ + …)) forwards, by Lentz's method.
// It stops after two small steps in a row, as odd and even steps can differ greatly in size.
func fraction(b0 dd.Num, term func(k float64) (a, b dd.Num)) dd.Num {
	value, c, d := b0, b0, dd.Num{}
	for k, small := 1.0, 0; small < 2; k++ {
		a, b := term(k)
		d = dd.Of(1).Div(b.Add(a.Mul(d)))
		c = b.Add(a.Div(c))
		step := c.Mul(d)
		value = value.Mul(step)
		if small++; math.Abs(step.Plus(-1).Hi) > converged {
			small = 0
		}
	}
	return value
}
