package dist

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// quickDF is the most degrees of freedom for quickTwoSided. Its error grows with them, to about 2e-14.
const quickDF = 200

// quickTolerance is the relative change at which a float64 series or fraction stops. It is below the unit roundoff.
const quickTolerance = 1e-17

// inverseBeta holds 1/B(df/2, ½) for each whole df. It starts from 1/π for df = 1 and ½ for df = 2,
// and steps by two with B(a + 1, ½) = B(a, ½)·a/(a + ½).
var inverseBeta = func() (table [quickDF + 1]float64) {
	pi := dd.Num{Hi: math.Pi, Lo: 1.2246467991473532e-16}
	next := [2]dd.Num{dd.Of(0.5), dd.Of(1).Div(pi)} // for even and for odd df
	for df := 1; df <= quickDF; df++ {
		value := next[df%2]
		table[df] = value.Hi
		next[df%2] = value.Times(float64(df + 1)).Div(dd.Of(float64(df)))
	}
	return table
}()

// quickTwoSided returns P(|T| > t) in plain float64, for t ≥ 0. It declines unless
// df is a whole number up to quickDF, and t and the area are well within the range of float64.
//
// The area is I(x; a, ½), for a = df/2 and x = df/(df + t²). Near the middle it is 1 less a series
// in y = 1 − x, whose terms are positive. In the tail it is the continued fraction of betaTails.
func quickTwoSided(t, df float64) (p float64, ok bool) {
	const (
		largestT      = 1e50
		smallestFront = 1e-290
	)
	tabulated := df >= 1 && df <= quickDF && df == math.Trunc(df)
	if !(tabulated && t < largestT) {
		return 0, false
	}
	a := df / 2
	square := dd.Product(t, t)
	base := square.Plus(df).Div(dd.Of(df)) // 1/x
	x := 1 / base.Hi
	y := square.Hi / (df * base.Hi)

	// front is xᵃ·√y/B(a, ½). The power would magnify the rounding of its base, so it is corrected for base.Lo.
	front := math.Pow(base.Hi, -a) * (1 - float64(a*base.Lo*x)) * math.Sqrt(y) * inverseBeta[int(df)]
	if t < 2 && y < 0.5 {
		return 1 - float64(2*front*centralSeries(a, y)), true
	}
	return front * tailFraction(a, x, y) / a, front > smallestFront
}

// centralSeries returns 1 + y·(a + ½)/(3/2) + y²·(a + ½)(a + 3/2)/((3/2)(5/2)) + ….
func centralSeries(a, y float64) float64 {
	sum := 1.0
	term := 1.0
	for k := 0.0; term > quickTolerance; k++ {
		term = float64(term * (y * (a + 0.5 + k) / (1.5 + k)))
		sum += term
	}
	return sum
}

// tailFraction returns 1/(1 + d₁/(1 + d₂/(1 + …))), the continued fraction of I(x; a, ½), where y = 1 − x.
// It sums the changes from one convergent to the next, and keeps only the ratio of the last two denominators.
func tailFraction(a, x, y float64) float64 {
	ratio := (a + 1) / (0.5 + float64((a+0.5)*y)) // 1/(1 + d₁), which would cancel as it stands
	value := ratio
	change := ratio - 1
	for m := 1.0; math.Abs(change) > quickTolerance*value; m++ {
		even := m * (0.5 - m) * x / ((a + 2*m - 1) * (a + 2*m))           // d₂ₘ
		odd := -(a + m) * (a + 0.5 + m) * x / ((a + 2*m) * (a + 2*m + 1)) // d₂ₘ₊₁
		for _, d := range [...]float64{even, odd} {
			scaled := float64(d * ratio)
			ratio = 1 / (1 + scaled)
			change = float64(-change * scaled * ratio)
			value += change
		}
	}
	return value
}
