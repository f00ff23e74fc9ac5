package infer

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/report"
)

// Equation returns a curve as text. Where the data lies far from 0, the equation is written about a point
// near the data, so that its six digits are of use.
func (f *Fit) Equation() string {
	const onLogScale = ", fitted on the log scale"
	if f == None {
		return NoFit
	}
	origin := f.displayOrigin()
	switch f.solution.Model.Form {
	case model.ExponentialForm:
		rate := report.Number(f.solution.Coef[gram.LineX])
		return "y = " + report.Number(f.At(origin)) + "·exp(" + rate + "·" + shiftedX(origin) + ")" + onLogScale
	case model.PowerForm:
		base, unit := "x", 1.0
		if origin != 0 { // the origin is a value of ln x
			unit = roundDecimal(math.Exp(origin), math.Exp(origin))
			base = "(x/" + report.Exact(unit) + ")"
		}
		exponent := report.Number(f.solution.Coef[gram.LineX])
		return "y = " + report.Number(f.At(unit)) + "·" + base + "^" + exponent + onLogScale
	}
	return "y = " + polynomialText(f.coefAbout(origin), shiftedX(origin))
}

// polynomialText returns Σ coef[k]·variableᵏ as text, without the terms that are 0.
func polynomialText(coef []float64, variable string) string {
	var b strings.Builder
	for k, a := range coef {
		switch {
		case a == 0:
			continue
		case b.Len() == 0:
			b.WriteString(report.Number(a))
		default:
			b.WriteString(report.Sign(a) + report.Number(math.Abs(a)))
		}
		if k > 0 {
			b.WriteString("·" + variable)
		}
		if k > 1 {
			b.WriteString("^" + strconv.Itoa(k))
		}
	}
	if b.Len() == 0 {
		return "0"
	}
	return b.String()
}

// shiftedX returns x − origin as text.
func shiftedX(origin float64) string {
	if origin == 0 {
		return "x"
	}
	return "(x" + report.Sign(-origin) + report.Exact(math.Abs(origin)) + ")"
}

// displayOrigin returns 0, or a round abscissa near the data if an equation about 0 would lose three digits.
func (f *Fit) displayOrigin() float64 {
	const logLoss = 20 // the loss for each unit of ln y, which keeps the scale within e^±50 of the data
	x := &f.solution
	degree := x.Model.Width() - 1
	if !x.HasConstant() || degree == 0 {
		return 0
	}
	centre, sd := x.CurveMoments()
	mean := centre.Hi
	loss := math.Pow(math.Abs(mean)/sd, float64(degree))
	if x.Model.Form.LogY() {
		loss = logLoss * math.Abs(mean*x.Coef[gram.LineX])
	}
	return originFor(mean, sd, loss)
}

// originFor returns 0, unless an equation about 0 would magnify the rounding of its coefficients by a loss of three
// digits. It then returns a round number near the centre of the data.
func originFor(centre, spread, loss float64) float64 {
	const mostLoss = 1000
	if !(spread > 0 && loss >= mostLoss) {
		return 0
	}
	return roundDecimal(centre, spread)
}

// roundDecimal rounds x at the leading decimal place of unit.
func roundDecimal(x, unit float64) float64 {
	const mostDigits = 17 // that a float64 can need
	digits := math.Floor(math.Log10(math.Abs(x))) - math.Floor(math.Log10(unit))
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', int(max(0, min(digits, mostDigits))), 64), 64)
	return rounded
}

// coefAbout returns the coefficients of a polynomial in the powers of x − origin.
func (f *Fit) coefAbout(origin float64) (coef []float64) {
	const negligible = 1e-24 // a smaller share of the largest term is taken to be rounding error; this is empirical
	x := &f.solution
	if origin == 0 {
		return x.OwnCoef()
	}
	if x.Model.Origins == nil {
		return append([]float64{f.At(origin)}, x.Coef[gram.LineX:]...)
	}
	moved := x.Basis
	moved.Model = x.Model.About(x.Model.Origins, slices.Clone(x.Model.Centres))
	moved.Model.Centres[gram.LineX] -= origin
	moved.Convert()
	v := slices.Clone(x.Gamma)
	moved.CoefToCaller(v)
	largest := 0.0
	for _, a := range v {
		largest = max(largest, math.Abs(a.Hi))
	}
	for j := 1; j < x.Y(); j++ {
		if math.Abs(v[j].Hi) <= negligible*largest {
			v[j].Hi = 0
		}
		coef = append(coef, dd.Ldexp(v[j].Hi, moved.Exp(j)))
	}
	return coef
}
