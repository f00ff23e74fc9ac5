package dist

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// LogGamma returns ln Γ(a) for a > 0, within 1e-17 + 1e-30·a·ln a. It steps up
// to a ≥ 16 by Γ(a + 1) = a·Γ(a), and then uses Stirling's series.
func LogGamma(a dd.Num) dd.Num {
	product := dd.Of(1)
	for a.Hi < 16 {
		product = product.Mul(a)
		a = a.Plus(1)
	}
	leading := a.Plus(-0.5).Mul(a.Log()).Sub(a).Add(dd.Ln2Pi.Scaled(0.5))
	stirling := leading.Plus(StirlingRemainder(a.Hi))
	if product == dd.Of(1) {
		return stirling
	}
	return stirling.Sub(product.Log())
}

// StirlingRemainder returns the remainder of Stirling's formula, ln Γ(a) − (a − ½)·ln a + a − ½·ln 2π.
// For a large a the remainder is small, and is computed to all its digits.
func StirlingRemainder(a float64) float64 {
	const large = 8 // from which ten terms of the asymptotic series are enough
	if a < large {
		logGamma, _ := math.Lgamma(a)
		return logGamma - (a-0.5)*kernel.Log(a) + a - dd.Ln2Pi.Hi/2
	}
	// Σ B₂ₖ/(2k·(2k − 1)·a²ᵏ⁻¹), for the Bernoulli numbers B, by Horner's rule.
	r := 1 / (a * a)
	later := 691.0/360360 - r*(1.0/156-r*(3617.0/122400-r*(43867.0/244188-r*174611/125400)))
	return (1.0/12 - r*(1.0/360-r*(1.0/1260-r*(1.0/1680-r*(1.0/1188-r*later))))) / a
}

// StirlingRemainderSlope returns the derivative of [StirlingRemainder], ψ(a) − ln a + 1/(2a), where ψ is the digamma function.
func StirlingRemainderSlope(a float64) float64 {
	const large = 12 // from which eight terms of the asymptotic series are enough
	if a < large {
		// Step up to b by ψ(a) = ψ(a + 1) − 1/a.
		b := a
		sum := 0.5 / a
		for ; b < large; b++ {
			sum -= 1 / b
		}
		return StirlingRemainderSlope(b) - 0.5/b + kernel.LogRatio(b, a) + sum
	}
	// −Σ B₂ₖ/(2k·a²ᵏ), for the Bernoulli numbers B, by Horner's rule.
	r := 1 / (a * a)
	return -r * (1.0/12 - r*(1.0/120-r*(1.0/252-r*(1.0/240-r*(1.0/132-r*(691.0/32760-r*(1.0/12-r*3617/8160)))))))
}
