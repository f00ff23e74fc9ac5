package dist

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// These return the logarithms of the areas below and above a point.

func (t tails) logs() (below, above float64) { return t.side(false).Hi, t.side(true).Hi }

// GammaLogs takes the gamma distribution of that shape and a scale of 1, at shape·eᵗ.
func GammaLogs(shape, t float64) (below, above float64) {
	if shape > 1e24 { // whose skew is below 1e-12
		return StudentLogs(math.Sqrt(shape)*math.Expm1(t/3)*3, math.Inf(1))
	}
	if math.Abs(t) < 0.5 { // a large shape needs the point to more digits than a float64 has
		x := dd.Sum(1, math.Expm1(t)).Times(shape)
		return gammaTails(shape, x, x.Log()).logs()
	}
	logX := dd.Of(shape).Log().Plus(min(t, 500))
	return gammaTails(shape, dd.Of(logX.Exp()), logX).logs()
}

// BetaLogs takes the beta distribution at the point whose odds are top/bottom.
func BetaLogs(a, b, top float64, bottom dd.Num) (below, above float64) {
	if variance := 1/a + 1/b; variance < 1e-10 { // the fraction would be long, and the log odds are normal but for a slight skew
		z := (kernel.LogRatio(top/bottom.Hi, a/b) + (0.5/a - 0.5/b)) / math.Sqrt(variance)
		if math.Abs(z) < 100 {
			return StudentLogs(z-(1/b-1/a)/math.Sqrt(variance)/6*(z*z-1), math.Inf(1))
		}
	}
	return betaTails(a, b, dd.Of(1).Div(bottom), top, 1).logs()
}

// StudentLogs takes Student's t. With df = +Inf, that is normal.
func StudentLogs(t, df float64) (below, above float64) {
	var outer float64
	switch size := math.Abs(t); {
	case math.IsInf(df, 1) && size < 30:
		outer = kernel.Log(math.Erfc(size/math.Sqrt2) / 2)
	case math.IsInf(size, 1):
		outer = -size
	case size == 0:
		outer = -math.Ln2
	default:
		outer = absT(df)(size).side(true).Hi - math.Ln2
	}
	inner := math.Log1p(-kernel.Exp(outer))
	if t < 0 {
		return outer, inner
	}
	return inner, outer
}
