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

// Equation writes a curve out. Where the data lies far from 0, it does so about
// a point near the data, so that six digits are of use.
func (f *Fit) Equation() string {
	if f == None {
		return NoFit
	}
	origin := f.displayOrigin()
	switch f.solution.Model.Form {
	case model.ExponentialForm:
		return "y = " + report.Number(f.At(origin)) + "·exp(" + report.Number(f.solution.Coef[gram.LineX]) + "·" + offset(origin) + "), fitted on the log scale"
	case model.PowerForm:
		x, from := "x", 1.0
		if origin != 0 {
			from = roundDecimal(math.Exp(origin), math.Exp(origin))
			x = "(x/" + report.Exact(from) + ")"
		}
		return "y = " + report.Number(f.At(from)) + "·" + x + "^" + report.Number(f.solution.Coef[gram.LineX]) + ", fitted on the log scale"
	}
	var b strings.Builder
	for k, a := range f.about(origin) {
		switch {
		case a == 0:
			continue
		case b.Len() == 0:
			b.WriteString(report.Number(a))
		default:
			b.WriteString(report.Sign(a) + report.Number(math.Abs(a)))
		}
		if k > 0 {
			b.WriteString("·" + offset(origin))
		}
		if k > 1 {
			b.WriteString("^" + strconv.Itoa(k))
		}
	}
	if b.Len() == 0 {
		return "y = 0"
	}
	return "y = " + b.String()
}

func offset(origin float64) string {
	if origin == 0 {
		return "x"
	}
	return "(x" + report.Sign(-origin) + report.Exact(math.Abs(origin)) + ")"
}

// displayOrigin is 0, or a round abscissa near the data if an equation about 0 would lose three digits.
func (f *Fit) displayOrigin() float64 {
	x := &f.solution
	degree := x.Model.Width() - 1
	if !x.HasConstant() || degree == 0 {
		return 0
	}
	centre, sd := x.CurveMoments()
	mean := centre.Hi
	loss := math.Pow(math.Abs(mean)/sd, float64(degree))
	if x.Model.Form.LogY() {
		loss = 20 * math.Abs(mean*x.Coef[gram.LineX]) // which also keeps the scale within e^±50 of the data
	}
	if sd == 0 || loss < 1000 {
		return 0
	}
	return roundDecimal(mean, sd)
}

// roundDecimal rounds x at the leading decimal place of unit.
func roundDecimal(x, unit float64) float64 {
	digits := math.Floor(math.Log10(math.Abs(x))) - math.Floor(math.Log10(unit))
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', int(max(0, min(digits, 17))), 64), 64)
	return rounded
}

// about returns the coefficients of the powers of x − origin.
func (f *Fit) about(origin float64) (coef []float64) {
	x := &f.solution
	if origin == 0 {
		return x.Own()
	}
	if x.Model.Origins == nil {
		return append([]float64{f.At(origin)}, x.Coef[gram.LineX:]...)
	}
	moved, v := x.Basis, slices.Clone(x.Gamma)
	moved.Model = x.Model.About(x.Model.Origins, slices.Clone(x.Model.Centres))
	moved.Model.Centres[gram.LineX] -= origin
	moved.Convert()
	moved.CoefToCaller(v)
	largest := 0.0
	for _, a := range v {
		largest = max(largest, math.Abs(a.Hi))
	}
	for j := 1; j < x.Y(); j++ {
		if math.Abs(v[j].Hi) <= 1e-24*largest { // only rounding
			v[j].Hi = 0
		}
		coef = append(coef, dd.Ldexp(v[j].Hi, moved.Exp(j)))
	}
	return coef
}
