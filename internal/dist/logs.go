package dist

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// logs returns the logarithms of the areas below and above the point.
func (t tails) logs() (below, above float64) { return t.logArea(lower).Hi, t.logArea(upper).Hi }

// GammaLogTails returns the logarithms of the areas below and above the point shape·eᵗ,
// for the gamma distribution with that shape and a scale of 1.
func GammaLogTails(shape, t float64) (below, above float64) {
	const hugeShape = 1e24 // beyond which the skew is of the order of 1e-12
	if shape > hugeShape {
		// The cube root of the variable is normal (Wilson and Hilferty).
		return StudentLogTails(math.Sqrt(shape)*math.Expm1(t/3)*3, math.Inf(1))
	}
	if math.Abs(t) < 0.5 {
		// Near the mean, a large shape needs the point to more digits than a float64 has.
		x := dd.Sum(1, math.Expm1(t)).Times(shape)
		return gammaTails(shape, x, x.Log()).logs()
	}
	logX := dd.Of(shape).Log().Plus(min(t, 500)) // limited, so that x is finite
	return gammaTails(shape, dd.Of(logX.Exp()), logX).logs()
}

// BetaLogTails returns the logarithms of the areas below and above the point whose odds are top/bottom,
// for the beta distribution with shapes a and b.
func BetaLogTails(a, b, top float64, bottom dd.Num) (below, above float64) {
	// With a tiny variance the continued fraction would be long, except far out in a tail.
	// The log odds are then normal but for a slight skew, which one term corrects.
	const (
		tinyVariance = 1e-10
		farOut       = 100 // standard deviations
	)
	if variance := 1/a + 1/b; variance < tinyVariance {
		z := (kernel.LogRatio(top/bottom.Hi, a/b) + (0.5/a - 0.5/b)) / math.Sqrt(variance)
		if math.Abs(z) < farOut {
			skew := (1/b - 1/a) / math.Sqrt(variance)
			return StudentLogTails(z-skew/6*(z*z-1), math.Inf(1))
		}
	}
	return betaTails(a, b, dd.Of(1).Div(bottom), top, 1).logs()
}

// StudentLogTails returns the logarithms of the areas below and above t, for Student's t distribution.
// With df = +Inf, the distribution is normal.
func StudentLogTails(t, df float64) (below, above float64) {
	const erfcRange = 30 // within which the normal tail, at least 1e-198, is far from underflow

	// The outer tail lies on the far side of t from 0, and is the smaller.
	var outer float64
	switch size := math.Abs(t); {
	case math.IsInf(df, 1) && size < erfcRange:
		outer = kernel.Log(math.Erfc(size/math.Sqrt2) / 2)
	case math.IsInf(size, 1):
		outer = math.Inf(-1)
	case size == 0:
		outer = -math.Ln2
	default:
		outer = absT(df)(size).logArea(upper).Hi - math.Ln2
	}
	inner := math.Log1p(-kernel.Exp(outer))
	if t < 0 {
		return outer, inner
	}
	return inner, outer
}
