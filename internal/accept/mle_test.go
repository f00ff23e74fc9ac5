package accept

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

func TestPoissonEdges(t *testing.T) {
	e := expect.Must(lsq.PoissonMLE([]int{0, 0, 0}))
	expect.AllNear(t, "zeros", append(list(e.Interval(0.95)), e.Lambda, e.LogLik, e.StdErr), list(0, -math.Log(0.025)/3, 0, 0, 0), 1e-14)
	for _, level := range list(0, 1, -1, 95, nan) {
		expect.AllNear(t, "a bad level", list(e.Interval(level)), list(nan, nan), 0)
	}
	// At λ = x, Stirling's series gives ln L = −½·ln 2πx − 1/(12x) + ….
	for _, x := range []int{5000, min(1e15, math.MaxInt), math.MaxInt} {
		e, v := expect.Must(lsq.PoissonMLE([]int{x, x, x})), float64(x)
		expect.Near(t, "λ", e.Lambda, v, 0)
		expect.Near(t, "ln L", e.LogLik, 3*(-math.Log(2*math.Pi*v)/2-1/(12*v)+1/(360*v*v*v)), 1e-12)
		lo, hi := e.Interval(0.95)
		expect.Near(t, "width", hi-lo, 2*1.959963984540054*math.Sqrt(v/3), 1/math.Sqrt(v)+1e-5)
	}
	expect.Error(t, expect.Err(lsq.PoissonMLE([]int{1, -2})), lsq.ErrDomain, "row 1")
	expect.Error(t, expect.Err(lsq.PoissonMLE(nil)), lsq.ErrTooFewRows)
}

func TestNormalEdges(t *testing.T) {
	e := expect.Must(lsq.NormalMLE(list(.1, .1, .1)))
	expect.AllNear(t, "equal values", append(list(e.MeanInterval(0.9)), e.Mean, e.Variance, e.LogLik), list(.1, .1, .1, 0, inf), 0)
	expect.AllNear(t, "a bad level", append(list(e.MeanInterval(1)), list(e.VarianceInterval(0))...), list(nan, nan, nan, nan), 0)
	e = expect.Must(lsq.NormalMLE(list(7)))
	expect.AllNear(t, "one value", append(list(e.MeanInterval(0.9)), e.Mean, e.Variance, e.UnbiasedVariance), list(nan, nan, 7, 0, nan), 0)
	expect.Near(t, "cancelling values", expect.Must(lsq.NormalMLE(list(1e16, 1, -1e16))).Mean, 1.0/3, 0)

	// The variance overflows, but the rest does not. With one degree of freedom, t is 1 at the level ½.
	e = expect.Must(lsq.NormalMLE(list(1e200, 3e200)))
	expect.AllNear(t, "huge values", append(list(e.MeanInterval(0.5)), e.LogLik), list(1e200, 3e200, -math.Log(2*math.Pi)-1-400*math.Ln10), 1e-14)

	expect.Error(t, expect.Err(lsq.NormalMLE(list(1, nan))), lsq.ErrNotFinite, "x is NaN in row 1")
	expect.Error(t, expect.Err(lsq.NormalMLE(nil)), lsq.ErrTooFewRows)
}
