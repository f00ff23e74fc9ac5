package lsq

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// quickRows is the most rows for quickLine. Beyond that, goroutines gain more than it saves.
const quickRows = 1 << 16

// quickLine fits an ordinary line without the general machinery, which costs
// more than the arithmetic of a short one. It fills r and returns true only if
// both coefficients and the RSS are certain to the last digit. Anything else,
// bad input included, is left to the general path.
//
// The bounds are those of solution.first, for two unknowns. With
// d = det/(n·Σx²), each reach times its column's length is 1/√d, so A = 2√(ε/d).
func quickLine(r *Result, x, y []float64) bool {
	s := &r.sums
	if len(x) != len(y) || len(x) < 3 || len(x) > quickRows || !s.SetLine(x, y) {
		return false
	}
	const ix, iy = gram.LineX, gram.LineY
	n, sx, sxx, sy, sxy, syy := s.G[0], s.At(ix, 0), s.At(ix, ix), s.At(iy, 0), s.At(iy, ix), s.At(iy, iy)
	var c cramer
	c.factor([]dd.Num{n, sx, sx, sxx}, 2)
	gamma := [2]dd.Num{sy, sxy}
	c.solve(gamma[:], 1)
	shiftX := s.Axes[ix].Shift
	intercept, slope := gamma[0].Plus(s.Axes[iy].Shift).AddMul(gamma[1], dd.Of(-shiftX)).Hi, gamma[1].Hi
	r.rss = syy.AddMul(gamma[0].Neg(), sy).AddMul(gamma[1].Neg(), sxy)
	r.tss = syy.AddMul(sy.Neg(), sy.Div(n))

	lengthOne, lengthX := math.Sqrt(n.Hi), math.Sqrt(sxx.Hi)
	weakness := n.Hi * sxx.Hi / c.det.Hi // 1/d
	root := math.Sqrt(weakness)
	eps, slip := s.Axes[0].Err/n.Hi+48*dd.U2, 64*dd.U2*weakness
	mass := math.Sqrt(syy.Hi) + math.Abs(gamma[0].Hi)*lengthOne + math.Abs(slope)*lengthX
	drift := (2.001*eps*root + 3*slip) * mass
	slopeBound := drift * root / lengthX
	interceptBound := drift*root/lengthOne + math.Abs(shiftX)*(slopeBound+0x1p-98*math.Abs(slope))
	rssError := (eps + 3*slip) * mass * mass

	// The fit must also be clear of a dependent x, by the test of tryCramer.
	independent := weakness < 1<<24 && 8*dd.U*root*math.Abs(shiftX)*lengthOne < lengthX
	if !(independent && slopeBound < withinUlp*math.Abs(slope) && interceptBound < withinUlp*math.Abs(intercept) &&
		rssError < dd.U*min(r.rss.Hi, r.tss.Sub(r.rss).Hi)) {
		return false
	}
	r.constant, r.relativeError = 1, max(slopeBound/math.Abs(slope), interceptBound/math.Abs(intercept))
	r.gamma = append(r.gamma, gamma[0], dd.Num{}, gamma[1])
	r.coef = append(r.coef, intercept, slope)
	return true
}
