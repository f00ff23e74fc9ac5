package dist

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// This file has the regularised incomplete gamma and beta functions, in double-double.
// P and Q are the lower and upper tails of the gamma distribution, and I is the lower tail of the beta.

// converged is the relative change at which a series or a continued fraction stops.
const converged = 1e-19

var logGammaOfHalf = LogGamma(dd.Of(0.5))

// logGammaOfShape returns ln Γ(a). Every tail of Student's t and of the normal has a shape of ½.
func logGammaOfShape(a float64) dd.Num {
	if a == 0.5 {
		return logGammaOfHalf
	}
	return LogGamma(dd.Of(a))
}

// gammaTails evaluates the incomplete gamma function of shape a at x.
func gammaTails(a float64, x, logX dd.Num) tails {
	const (
		largeShape = 1e7 // from which the power series, with about √a terms, is too long
		nearMean   = 20  // standard deviations
	)
	density := logX.Times(a).Sub(x).Sub(logGammaOfShape(a))
	switch {
	case a >= largeShape && math.Abs(x.Hi-a) < nearMean*math.Sqrt(a):
		return temme(a, x, density)
	case x.Hi >= a+1:
		return tails{log: density.Sub(upperGammaFraction(a, x).Log()), side: upper, density: density}
	case a >= largeShape:
		return tails{log: density.Sub(lowerGammaFraction(a, x).Log()), side: lower, density: density}
	default:
		return tails{log: density.Add(lowerGammaSeries(a, x).Log()), side: lower, density: density}
	}
}

// lowerGammaSeries returns P over xᵃe⁻ˣ/Γ(a), which is 1/a + x/(a(a + 1)) + x²/(a(a + 1)(a + 2)) + ….
func lowerGammaSeries(a float64, x dd.Num) dd.Num {
	term := dd.Of(1).Div(dd.Of(a))
	sum := term
	for k := 1.0; term.Hi > converged*sum.Hi; k++ {
		term = term.Mul(x).Div(dd.Sum(a, k))
		sum = sum.Add(term)
	}
	return sum
}

// lowerGammaFraction returns xᵃe⁻ˣ/Γ(a) over P, which is a − x + x/(a + 1 − x + 2x/(a + 2 − x + …)).
func lowerGammaFraction(a float64, x dd.Num) dd.Num {
	return continuedFraction(dd.Of(a).Sub(x), func(k float64) (dd.Num, dd.Num) {
		return x.Times(k), dd.Sum(a, k).Sub(x)
	})
}

// upperGammaFraction returns xᵃe⁻ˣ/Γ(a) over Q, which is Legendre's continued fraction
// x + 1 − a + 1(a − 1)/(x + 3 − a + 2(a − 2)/(x + 5 − a + …)).
func upperGammaFraction(a float64, x dd.Num) dd.Num {
	first := x.Plus(-a).Plus(1)
	return continuedFraction(first, func(k float64) (dd.Num, dd.Num) {
		return dd.Sum(a, -k).Times(k), first.Plus(2 * k)
	})
}

// temme evaluates the incomplete gamma function for a large shape, near the mean, by Temme's uniform expansion:
//
//	Q = ½·erfc(η·√(a/2)) + e^(−aη²/2)/√(2πa)·(c₀(η) + c₁(η)/a + …)
//
// where η²/2 = μ − ln(1 + μ) and μ = x/a − 1. Here |η| < 0.007, so short series give c₀ and c₁.
func temme(a float64, x, density dd.Num) tails {
	mu := x.Plus(-a).Div(dd.Of(a))
	var halfSquare dd.Num // η²/2 = Σ (−μ)ᵏ/k, from k = 2
	power := mu.Neg()
	for k := 2.0; k < 12; k++ {
		power = power.Mul(mu.Neg())
		halfSquare = halfSquare.Add(power.Div(dd.Of(k)))
	}
	eta := math.Copysign(math.Sqrt(2*halfSquare.Hi), mu.Hi)
	c0 := -1.0/3 + eta*(1.0/12-eta*(2.0/135-eta*(1.0/864+eta/2835)))
	minusC1 := 1.0/540 + eta/288
	c := c0 - minusC1/a

	// Below the mean the smaller tail is P, which has the same form with the opposite sign of c.
	smaller := upper
	if mu.Hi < 0 {
		smaller = lower
		c = -c
	}
	// The term in z.Lo corrects erfc for the rounding of its argument.
	z := halfSquare.Times(a).Sqrt()
	area := math.Erfc(z.Hi)/2 + halfSquare.Times(-a).Exp()*(c/math.Sqrt(2*math.Pi*a)-z.Lo/math.SqrtPi)
	return tails{log: dd.Of(area).Log(), side: smaller, density: density}
}

// betaTails evaluates the incomplete beta function I(a, b) at r/(1 + r), for
// the odds r = scale·vᵖ and p = 1 or 2. Its density is that of r.
func betaTails(a, b float64, scale dd.Num, v, p float64) tails {
	logOdds := dd.Of(v).Log().Times(p).Add(scale.Log())
	base := dd.Of(v)
	s := lower
	if logOdds.Hi > 0 { // r may overflow, so work with 1/r, which exchanges the shapes and the tails
		a, b = b, a
		s = upper
		logOdds = logOdds.Neg()
		scale = dd.Of(1).Div(scale)
		base = dd.Of(1).Div(base)
	}
	odds := scale.Mul(base)
	if p == 2 {
		odds = odds.Mul(base)
	}
	total := odds.Plus(1)
	logBeta := logGammaOfShape(a).Add(logGammaOfShape(b)).Sub(LogGamma(dd.Sum(a, b)))
	density := logOdds.Times(a).Sub(total.Log().Mul(dd.Sum(a, b))).Sub(logBeta)

	x := odds.Div(total)
	if x.Hi > (a+1)/(a+b+2) { // the fraction converges quickly only below the mean, so work with 1 − x
		a, b = b, a
		s = s.other()
		x = dd.Of(1).Div(total)
	}
	return tails{log: density.Sub(betaFraction(a, b, x).Times(a).Log()), side: s, density: density}
}

// betaFraction returns f = 1 + d₁/(1 + d₂/(1 + …)), for which I(x; a, b) = xᵃ(1 − x)ᵇ/(B(a, b)·a·f). Its terms are
//
//	d₂ₘ   = m(b − m)·x / ((a + 2m − 1)(a + 2m))
//	d₂ₘ₊₁ = −(a + m)(a + b + m)·x / ((a + 2m)(a + 2m + 1))
func betaFraction(a, b float64, x dd.Num) dd.Num {
	return continuedFraction(dd.Of(1), func(k float64) (dd.Num, dd.Num) {
		m := math.Floor(k / 2)
		var top dd.Num
		if k == 2*m {
			top = dd.Sum(b, -m).Times(m)
		} else {
			top = dd.Sum(a, m).Mul(dd.Sum(a, b).Plus(m)).Neg()
		}
		bottom := dd.Sum(a, k-1).Mul(dd.Sum(a, k))
		return top.Mul(x).Div(bottom), dd.Of(1)
	})
}

// continuedFraction evaluates b₀ + a₁/(b₁ + a₂/(b₂ + …)) forwards, by Lentz's method.
// It stops after two small steps in a row, as odd and even steps can differ greatly in size.
func continuedFraction(b0 dd.Num, term func(k float64) (a, b dd.Num)) dd.Num {
	value := b0
	c := b0      // the latest convergent's numerator, over the one before
	var d dd.Num // the denominator before, over the latest
	smallSteps := 0
	for k := 1.0; smallSteps < 2; k++ {
		a, b := term(k)
		d = dd.Of(1).Div(b.Add(a.Mul(d)))
		c = b.Add(a.Div(c))
		step := c.Mul(d)
		value = value.Mul(step)
		if math.Abs(step.Plus(-1).Hi) > converged {
			smallSteps = 0
		} else {
			smallSteps++
		}
	}
	return value
}
