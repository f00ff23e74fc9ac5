package solve

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// Cramer's rule is trusted while the product of G's diagonal is at most MaxCramerRatio times its determinant.
// Its error is CramerRounding times that ratio, which the root package derives, so it loses at most 30 of its 106 bits.
const (
	CramerRounding = 64 * dd.U2
	MaxCramerRatio = 1 << 24
)

// A Quick is the lowest rung of the ladder: the sums of a line or a parabola with their solution, in far less memory
// than a [Solution].
type Quick struct {
	Sums  gram.Quick
	Gamma [gram.QuickColumns]dd.Num  // of 1, t and t², about the shifts; a line's last is 0
	Coef  [gram.QuickColumns]float64 // the caller's coefficients

	relativeError float64 // bounds the relative error of every coefficient
	rowsRSS       float64 // the RSS, if the sums could not tell it, and otherwise rssFromSums
}

// rssFromSums stands for an RSS that is left to be found from the sums.
const rssFromSums = -1

// quickBounds are bounds on the errors of a [Quick]'s coefficients.
type quickBounds [gram.QuickColumns]float64

// Accept finishes q, once Cramer's rule has given Gamma and the determinant of its equations e. It reports whether the
// coefficients and the RSS are certain to the last digit. If they are not, the points need the general solver.
//
// The bounds are those of boundFirst, for n unknowns whose sums are off by ε. Let ρ be the product of G's diagonal over
// its determinant. No cofactor exceeds the product of its own diagonal, so each sensitivity times its column's length
// is at most √ρ. So A ≤ n√(ερ), and B = √ε·termSum.
func (q *Quick) Accept(e *gram.QuickEquations, det dd.Num, points *gram.Points) bool {
	const (
		amplification = 1.0005   // exceeds 1/(1 − A²), as ρ < 2²⁴
		inFloat64     = 8 * dd.U // the rounding of a sum of squares that is found below, as a share of termSum²
	)
	s := &q.Sums
	n := s.Columns()
	var lengths [gram.QuickColumns]float64
	diagonal := 1.0
	termSum := math.Sqrt(s.YY.Hi)
	fitted := 0.0 // the sum of squares of the fitted values, which is only to be compared with its error
	for k := range n {
		diagonal *= e.Matrix[k*n+k].Hi
		lengths[k] = math.Sqrt(e.Matrix[k*n+k].Hi)
		termSum += float64(math.Abs(q.Gamma[k].Hi) * lengths[k])
		fitted += float64(q.Gamma[k].Hi * e.Right[k].Hi)
	}
	ratio := diagonal / det.Hi // ρ
	root := math.Sqrt(ratio)
	eps := s.Eps + float64(float64(n+2)*eliminationError) // once for each column, with the hidden ones and y
	cramer := float64(cramerTerms * CramerRounding * ratio)
	forward := (float64(float64(n)*amplification*eps*root) + cramer) * termSum
	leastKnown := float64((float64((eps+cramer)/dd.U) + inFloat64) * termSum * termSum) // as a sum of squares

	// x must also be clear of its own rounding: sensitivity·StorageError = (√ρ/‖t‖)·2u·|shift|·√Σw is below 1/4.
	independent := ratio < MaxCramerRatio && 8*dd.U*root*math.Abs(s.ShiftX)*lengths[0] < lengths[1]
	explained := fitted - float64(s.Y.Hi*s.Y.Hi)/s.W.Hi
	if !independent || !(explained > leastKnown) {
		return false
	}
	var bounds quickBounds
	for k := range n {
		bounds[k] = forward * root / lengths[k]
	}
	switch {
	case s.YY.Hi-fitted > leastKnown:
		q.rowsRSS = rssFromSums
	case points.W != nil || len(points.X) > gram.BlockRows: // refinement minds light rows, and is quicker on many
		return false
	case q.makeExact(points, &bounds):
		bounds = quickBounds{}
	case len(points.X) > n && !q.findRSS(points, forward, termSum): // n points leave no residuals
		return false
	}
	return q.convert(&bounds)
}

// makeExact reports whether the curve goes exactly through every point once Gamma is rounded to float64, and to 0 where
// its bounds allow. If so, that is the exact solution, and it replaces Gamma.
func (q *Quick) makeExact(points *gram.Points, bounds *quickBounds) bool {
	var gamma [gram.QuickColumns]dd.Num
	for k, g := range q.Gamma {
		if math.Abs(g.Hi) > bounds[k] {
			gamma[k].Hi = g.Hi
		}
	}
	shift := q.Sums.ShiftX - points.Origin
	for i, x := range points.X {
		value := gamma[2].Hi
		for k := 1; k >= 0; k-- { // Horner's rule, in which no step may round
			product := dd.Product(value, x-shift)
			sum := dd.Sum(product.Hi, gamma[k].Hi)
			if product.Lo != 0 || sum.Lo != 0 {
				return false
			}
			value = sum.Hi
		}
		if value != points.Y[i]-q.Sums.ShiftY {
			return false
		}
	}
	q.Gamma = gamma
	return true
}

// findRSS sums the squares of the residuals of a nearly perfect fit, and reports whether that meets the contract.
//
// The exact residuals are orthogonal to the error in the fitted values, which so adds only its own square. Rounding
// them by a length δ moves the sum by 2δ‖r‖, which must not reach its last digit unless they are lost in the rounding
// of y, as those of a table of decimals are.
func (q *Quick) findRSS(points *gram.Points, forward, termSum float64) bool {
	const (
		residualError = 26 * dd.U2 // two AddMul and a Plus
		roundingOfY   = 2 * dd.U   // two roundings in each value, as in storageError
	)
	shift := q.Sums.ShiftX - points.Origin
	var rss dd.Num
	squares := 0.0 // of y
	for i, x := range points.X {
		t, y := dd.Of(x-shift), points.Y[i]
		r := q.Gamma[0].AddMul(q.Gamma[1].AddMul(q.Gamma[2], t), t).Plus(q.Sums.ShiftY - y)
		rss = rss.AddMul(r, r)
		squares += float64(y * y)
	}
	q.rowsRSS = rss.Hi
	length, delta := math.Sqrt(rss.Hi), float64(residualError*termSum)
	resolved := 8*delta < dd.U*length || length < roundingOfY*math.Sqrt(squares)
	return resolved && 4*(forward+delta)*(forward+delta) < dd.U*rss.Hi
}

// convert finds the caller's coefficients, by synthetic division, and reports whether each is within an ulp.
func (q *Quick) convert(bounds *quickBounds) bool {
	constant := inexact{q.Gamma[0], bounds[0]}
	linear := inexact{q.Gamma[1], bounds[1]}
	if q.Sums.ShiftY != 0 {
		constant.value = constant.value.Plus(q.Sums.ShiftY)
	}
	shift := q.Sums.ShiftX
	if q.Sums.Bend != nil {
		square := inexact{q.Gamma[2], bounds[2]}
		linear = linear.lessTimes(square, shift)
		constant = constant.lessTimes(linear, shift)
		linear = linear.lessTimes(square, shift)
		return q.round(0, constant) && q.round(1, linear) && q.round(2, square)
	}
	if shift != 0 {
		constant = constant.lessTimes(linear, shift)
	}
	return q.round(0, constant) && q.round(1, linear)
}

// round sets the caller's coefficient k, and reports whether it is within an ulp.
func (q *Quick) round(k int, c inexact) bool {
	q.Coef[k] = c.value.Hi + 0 // adding 0 turns −0 into 0
	size := math.Abs(c.value.Hi)
	if share := c.bound / size; share > q.relativeError { // and not for an exact 0, which gives NaN
		q.relativeError = share
	}
	return c.bound <= withinUlp*size
}

// An inexact is a number with a bound on its error.
type inexact struct {
	value dd.Num
	bound float64
}

// lessTimes returns a − b·shift. That does not round if a and b have no low parts and b·shift has none, so an
// exact fit keeps its zeros.
func (a inexact) lessTimes(b inexact, shift float64) inexact {
	value := a.value.AddMul(b.value, dd.Of(-shift))
	bound := a.bound + float64(math.Abs(shift)*b.bound)
	if b.value.Lo != 0 || a.value.Lo != 0 || dd.Product(shift, b.value.Hi).Lo != 0 {
		bound += float64(conversionError * (math.Abs(a.value.Hi) + math.Abs(shift*b.value.Hi)))
	}
	return inexact{value, bound}
}

// Expand writes q out as a general solution, for a curve of that form. x must be new.
func (q *Quick) Expand(x *Solution, form model.Form) {
	s := &q.Sums
	s.Expand(&x.Sums)
	x.Model = model.Curve(form, s.Columns()-1, false)
	if s.Bend != nil {
		x.Model = x.Model.CurveAbout(s.ShiftX)
		x.Span = s.Bend.Span
		x.Convert()
	}
	x.Constant = gram.LineIntercept
	x.Gamma = gram.Zeroed(x.Gamma, x.Y())
	x.Coef = append(append(x.Coef, 0), q.Coef[:s.Columns()]...)
	x.RSS = s.YY
	for k := range s.Columns() {
		j := gram.ColumnOfPower(k)
		x.Gamma[j] = q.Gamma[k]
		x.RSS = x.RSS.AddMul(q.Gamma[k].Neg(), x.Sums.At(x.Y(), j))
	}
	if q.rowsRSS != rssFromSums {
		x.RSS = dd.Of(q.rowsRSS)
	}
	x.TSS = x.TotalSquares()
	x.Error = q.relativeError
}
