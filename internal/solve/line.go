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

// A Line is the lowest rung of the ladder: the sums of a straight line with their solution, in a third of the memory
// of a [Solution].
type Line struct {
	gram.Line
	Gamma [2]dd.Num  // the intercept and the slope, about the shifts
	Coef  [2]float64 // the caller's intercept and slope

	relativeError float64 // bounds the relative error of either coefficient
}

// Accept finishes l, once Cramer's rule has given Gamma and the determinant. It reports whether both coefficients and
// the RSS are certain to the last digit. If they are not, the line needs the general solver.
//
// The bounds are those of boundFirst, for two unknowns whose sums are off by ε.
// With ρ = Σw·Σx²/det, each sensitivity times its column's length is √ρ. So A = 2√(ερ) and B = √ε·termSum.
func (l *Line) Accept(det dd.Num) bool {
	const (
		amplification = 1.0005    // exceeds 1/(1 − A²), as ρ < 2²⁴
		rssRounding   = 16 * dd.U // of an RSS that is found in float64, as a share of Σy²
		tinyRSS       = 1e-12     // a share of Σy² below which that rounding leaves only about 3 digits
	)
	slope := l.Gamma[1].Hi
	intercept := l.Gamma[0].Plus(l.ShiftY).AddMul(l.Gamma[1], dd.Of(-l.ShiftX)).Hi
	l.Coef = [2]float64{intercept, slope}

	// The RSS is needed only to compare with its error, so float64 is enough unless it is tiny.
	explained := slope * slope * det.Hi / l.W.Hi
	rss := l.YY.Hi - l.Y.Hi*l.Y.Hi/l.W.Hi - explained - rssRounding*l.YY.Hi
	if rss < tinyRSS*l.YY.Hi {
		rss = l.rss().Hi
	}

	lengthOne, lengthX := math.Sqrt(l.W.Hi), math.Sqrt(l.XX.Hi)
	ratio := l.W.Hi * l.XX.Hi / det.Hi // ρ
	root := math.Sqrt(ratio)
	eps := l.Eps + (gram.LineY+1)*eliminationError // once for each column
	cramer := cramerTerms * (CramerRounding * ratio)
	termSum := math.Sqrt(l.YY.Hi) + math.Abs(l.Gamma[0].Hi)*lengthOne + math.Abs(slope)*lengthX

	forward := (2*amplification*eps*root + cramer) * termSum
	slopeError := forward * root / lengthX
	interceptError := forward*root/lengthOne + math.Abs(l.ShiftX)*(slopeError+conversionError*math.Abs(slope))
	rssError := (eps + cramer) * termSum * termSum
	l.relativeError = max(slopeError/math.Abs(slope), interceptError/math.Abs(intercept))

	// x must also be clear of its own rounding: sensitivity·StorageError = (√ρ/‖x‖)·2u·|shift|·√Σw is below 1/4.
	independent := ratio < MaxCramerRatio && 8*dd.U*root*math.Abs(l.ShiftX)*lengthOne < lengthX
	knowsSquares := rssError < dd.U*rss && rssError < dd.U*explained
	return independent && knowsSquares && l.relativeError < withinUlp
}

// rss returns the residual sum of squares.
func (l *Line) rss() dd.Num {
	return l.YY.AddMul(l.Gamma[0].Neg(), l.Y).AddMul(l.Gamma[1].Neg(), l.XY)
}

// Expand writes the line out as a general solution. x must be new, and still lacks its model afterwards.
func (l *Line) Expand(x *Solution) {
	l.Line.Expand(&x.Sums)
	x.Constant = gram.LineIntercept
	x.Gamma = append(x.Gamma, l.Gamma[0], dd.Num{}, l.Gamma[1])
	x.Coef = append(x.Coef, 0, l.Coef[0], l.Coef[1])
	x.RSS = l.rss()
	x.TSS = l.YY.AddMul(l.Y.Neg(), l.Y.Div(l.W))
	x.Error = l.relativeError
}
