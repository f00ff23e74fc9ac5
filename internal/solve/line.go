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

// A Line is the lowest rung of the ladder: a solution of two unknowns, in a third of the memory.
type Line struct {
	gram.Line
	Gamma [2]dd.Num
	Coef  [2]float64 // the caller's
	error float64
}

// Accept takes the determinant, once Cramer's rule has given γ. It finishes l, and returns
// true, only if both coefficients and the RSS are certain to the last digit.
//
// The bounds are those of boundFirst, for two unknowns whose sums are off by ε.
// With ρ = Σw·Σx²/det, each sensitivity times its column's length is √ρ. So
// A = 2√(ερ) and B = √ε·termSum, and 1/(1 − A²) < 1.0005 as ρ < 2²⁴.
func (l *Line) Accept(det dd.Num) bool {
	intercept, slope := l.Gamma[0].Plus(l.ShiftY).AddMul(l.Gamma[1], dd.Of(-l.ShiftX)).Hi, l.Gamma[1].Hi
	// What the slope explains is slope²·det/Σw. Plain float64 is enough to tell an RSS that is not tiny.
	explained := slope * slope * det.Hi / l.W.Hi
	rss := l.YY.Hi - l.Y.Hi*l.Y.Hi/l.W.Hi - explained - 16*dd.U*l.YY.Hi
	if rss < 1e-12*l.YY.Hi {
		rss = l.rss().Hi
	}

	lengthOne, lengthX := math.Sqrt(l.W.Hi), math.Sqrt(l.XX.Hi)
	ratio := l.W.Hi * l.XX.Hi / det.Hi
	root := math.Sqrt(ratio)
	eps := l.Eps + (gram.LineY+1)*eliminationError // once for each column
	cramer := cramerTerms * (CramerRounding * ratio)
	termSum := math.Sqrt(l.YY.Hi) + math.Abs(l.Gamma[0].Hi)*lengthOne + math.Abs(slope)*lengthX
	forward := (2*1.0005*eps*root + cramer) * termSum
	slopeError := forward * root / lengthX
	interceptError := forward*root/lengthOne + math.Abs(l.ShiftX)*(slopeError+conversionError*math.Abs(slope))
	rssError := (eps + cramer) * termSum * termSum

	// x must also be clear of its own rounding: sensitivity·StorageError = (√ρ/‖x‖)·2u·|shift|·√Σw is below 1/4.
	independent := ratio < MaxCramerRatio && 8*dd.U*root*math.Abs(l.ShiftX)*lengthOne < lengthX
	l.Coef, l.error = [2]float64{intercept, slope}, max(slopeError/math.Abs(slope), interceptError/math.Abs(intercept))
	return independent && l.error < withinUlp && rssError < dd.U*rss && rssError < dd.U*explained
}

func (l *Line) rss() dd.Num { return l.YY.AddMul(l.Gamma[0].Neg(), l.Y).AddMul(l.Gamma[1].Neg(), l.XY) }

// Expand makes x, which is new and lacks only its model, the same solution.
func (l *Line) Expand(x *Solution) {
	l.Line.Expand(&x.Sums)
	x.Constant, x.Error, x.RSS, x.TSS = gram.LineIntercept, l.error, l.rss(), l.YY.AddMul(l.Y.Neg(), l.Y.Div(l.W))
	x.Gamma = append(x.Gamma, l.Gamma[0], dd.Num{}, l.Gamma[1])
	x.Coef = append(x.Coef, 0, l.Coef[0], l.Coef[1])
}
