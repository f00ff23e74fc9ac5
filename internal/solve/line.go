package solve

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// Cramer's rule is trusted while the product of G's diagonal is at most MaxCramerRatio times its determinant.
// Its error is CramerRounding times that ratio, which the root package derives, so it loses at most 30 of its 106 bits.
const (
	CramerRounding = 64 * dd.U2
	MaxCramerRatio = 1 << 24
)

// AcceptLine is the lowest rung of the ladder. x has the sums of gram.Sums.SetLine,
// for which Cramer's rule gave this determinant and γ. It finishes x, and returns
// true, only if both coefficients and the RSS are certain to the last digit.
//
// The bounds are those of boundFirst, for two unknowns whose sums are off by ε.
// With ρ = n·Σx²/det, each sensitivity times its column's length is √ρ. So
// A = 2√(ερ) and B = √ε·termSum, and 1/(1 − A²) < 1.0005 as ρ < 2²⁴.
func (x *Solution) AcceptLine(det dd.Num, gamma *[2]dd.Num) bool {
	const ones, ix, iy = gram.Ones, gram.LineX, gram.LineY
	s := &x.Sums
	n, sxx, sy, sxy, syy := s.At(ones, ones), s.At(ix, ix), s.At(iy, ones), s.At(iy, ix), s.At(iy, iy)
	shiftX := s.Axes[ix].Shift
	intercept, slope := gamma[0].Plus(s.Axes[iy].Shift).AddMul(gamma[1], dd.Of(-shiftX)).Hi, gamma[1].Hi
	x.RSS = syy.AddMul(gamma[0].Neg(), sy).AddMul(gamma[1].Neg(), sxy)
	x.TSS = syy.AddMul(sy.Neg(), sy.Div(n))

	lengthOne, lengthX := math.Sqrt(n.Hi), math.Sqrt(sxx.Hi)
	ratio := n.Hi * sxx.Hi / det.Hi
	root := math.Sqrt(ratio)
	eps := s.Axes[ones].Err/n.Hi + (iy+1)*eliminationError // once for each column
	cramer := cramerTerms * (CramerRounding * ratio)
	termSum := math.Sqrt(syy.Hi) + math.Abs(gamma[0].Hi)*lengthOne + math.Abs(slope)*lengthX
	forward := (2*1.0005*eps*root + cramer) * termSum
	slopeError := forward * root / lengthX
	interceptError := forward*root/lengthOne + math.Abs(shiftX)*(slopeError+conversionError*math.Abs(slope))
	rssError := (eps + cramer) * termSum * termSum

	// x must also be clear of its own rounding: sensitivity·StorageError = (√ρ/‖x‖)·2u·|shift|·√n is below 1/4.
	independent := ratio < MaxCramerRatio && 8*dd.U*root*math.Abs(shiftX)*lengthOne < lengthX
	if !(independent && slopeError < withinUlp*math.Abs(slope) && interceptError < withinUlp*math.Abs(intercept) &&
		rssError < dd.U*min(x.RSS.Hi, x.TSS.Sub(x.RSS).Hi)) {
		return false
	}
	x.Constant, x.Error = gram.LineIntercept, max(slopeError/math.Abs(slope), interceptError/math.Abs(intercept))
	x.Gamma = append(x.Gamma, gamma[0], dd.Num{}, gamma[1])
	x.Coef = append(x.Coef, 0, intercept, slope)
	return true
}
