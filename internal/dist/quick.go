package dist

import (
	"math"
	"sync/atomic"

	"github.com/lsq/lsq/internal/dd"
)

// quickDF is the most degrees of freedom for quickTwoSided. Its error grows with them, to about 2e-14.
const quickDF = 200

// perBeta holds 1/B(df/2, ½).
var perBeta = func() (table [quickDF + 1]float64) {
	values := [2]dd.Num{dd.Of(0.5), dd.Of(1).Div(dd.Num{Hi: math.Pi, Lo: 1.2246467991473532e-16})} // for 2 and for 1
	for df := 1; df <= quickDF; df++ {
		table[df], values[df%2] = values[df%2].Hi, values[df%2].Times(float64(df+1)).Div(dd.Of(float64(df)))
	}
	return table
}()

// quickTwoSided is TwoSided in plain float64, for t ≥ 0. It declines all but few and whole degrees of freedom, and ordinary t.
//
// The area is I(x; a, ½), for a = df/2 and x = df/(df + t²). Near the middle it is 1 less a series
// in 1 − x, whose terms are positive. In the tail it is the fraction of betaTails.
func quickTwoSided(t, df float64) (p float64, ok bool) {
	if !(df >= 1 && df <= quickDF && df == math.Trunc(df) && t < 1e50) {
		return 0, false
	}
	a, square := df/2, dd.Product(t, t)
	base := square.Plus(df).Div(dd.Of(df))
	x, y := 1/base.Hi, square.Hi/(df*base.Hi)
	front := math.Pow(base.Hi, -a) * (1 - float64(a*base.Lo*x)) * math.Sqrt(y) * perBeta[int(df)]
	if t < 2 && y < 0.5 {
		sum := 1.0
		for k, term := 0.0, 1.0; term > 1e-17; k++ {
			term = float64(term * (y * (a + 0.5 + k) / (1.5 + k)))
			sum += term
		}
		return 1 - float64(2*front*sum), true
	}
	// The fraction's convergents are value = Σ change, and each denominator is kept as its ratio to the last.
	ratio := (a + 1) / (0.5 + float64((a+0.5)*y)) // 1/(1 + d₁), which would cancel as it stands
	value, change := ratio, ratio-1
	for m := 1.0; math.Abs(change) > 1e-17*value; m++ {
		for _, d := range [...]float64{m * (0.5 - m) * x / ((a + 2*m - 1) * (a + 2*m)), -(a + m) * (a + 0.5 + m) * x / ((a + 2*m) * (a + 2*m + 1))} {
			pull := float64(d * ratio)
			ratio = 1 / (1 + pull)
			change = float64(-change * pull * ratio)
			value += change
		}
	}
	return front * value / a, front > 1e-290
}

// A remembered is a value of Critical, which programs ask for again and again.
type remembered struct{ level, df, critical float64 }

var criticals [256]atomic.Pointer[remembered]

// Critical returns the c for which P(|T| ≤ c) = level. With df = +Inf, T is normal.
func Critical(level, df float64) float64 {
	slot := &criticals[(math.Float64bits(level)^math.Float64bits(df))*0x9e3779b97f4a7c15>>56]
	r := slot.Load()
	if r == nil || r.level != level || r.df != df {
		r = &remembered{level, df, quantile(absT(df), df > 0, level, false, 1)}
		slot.Store(r)
	}
	return r.critical
}
