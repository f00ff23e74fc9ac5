package lsq

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/report"
)

// A curve is a fit of y against one x: what Line, Polynomial, Exponential and Power share.
type curve struct{ Result }

// At returns the value of the curve at x, in the units of y.
func (c *curve) At(x float64) float64 {
	if c.empty() {
		return math.NaN()
	}
	var few [8]dd.Num
	x = c.abscissa(x).Hi
	v := c.fitted(c.rowAt(few[:0], dd.Of(x)))
	if !dd.Finite(v.Hi) { // far out the leading term decides, as plain arithmetic finds
		v = dd.Num{}
		for _, a := range slices.Backward(c.coef) {
			if v.Hi != 0 {
				v.Hi *= x
			}
			v.Hi += a
		}
		if math.IsNaN(x) {
			return x
		}
	}
	return c.ordinate(v)
}

// abscissa and ordinate lead to the scale of the fit, and back from it.
func (r *Result) abscissa(x float64) dd.Num {
	if !r.empty() && r.model.form == powerForm {
		x = math.Log(x)
	}
	return dd.Of(x)
}

func (r *Result) ordinate(v dd.Num) float64 {
	if r.model.form.logY() {
		return v.Exp()
	}
	return v.Hi + 0
}

// rowAt appends the working row for the abscissa x.
func (r *Result) rowAt(z []dd.Num, x dd.Num) []dd.Num {
	axes := r.sums.Axes
	z = append(z, dd.Of(1), dd.Num{})
	t, power := x.Ldexp(-axes[2].Exp).Plus(dd.Ldexp(-r.centre(), -axes[2].Exp)), dd.Of(1)
	for j := 2; j < r.y(); j++ {
		power = power.Mul(t)
		z = append(z, power.Ldexp((j-1)*axes[2].Exp-axes[j].Exp).Plus(-axes[j].Shift))
	}
	return z
}

// centre is the point about which a curve's powers are taken.
func (r *Result) centre() float64 {
	if len(r.model.polynomials) == 0 {
		return 0
	}
	return r.model.polynomials[0].centre
}

// fitted returns the value of the fit at the working row z. A value that is
// lost in the rounding of its own terms is 0.
func (r *Result) fitted(z []dd.Num) dd.Num {
	y := r.sums.Axes[r.y()]
	sum, terms := dd.Of(y.Shift), 0.0
	for j, g := range r.gamma {
		if g.Hi != 0 {
			sum, terms = sum.AddMul(g, z[j]), terms+math.Abs(g.Hi*z[j].Hi)
		}
	}
	if math.Abs(sum.Hi) < 16*dd.U2*terms {
		return dd.Num{}
	}
	return sum.Ldexp(y.Exp)
}

// String returns the equation of the curve. Where the data lies far from 0,
// the equation is written about a point near the data, so that its six digits
// are of use. For the table of statistics, print the embedded Result.
func (c *curve) String() string {
	if c.empty() {
		return "no fit"
	}
	origin := c.displayOrigin()
	switch c.model.form {
	case exponentialForm:
		return "y = " + report.Number(c.At(origin)) + "·exp(" + report.Number(c.coef[1]) + "·" + offset(origin) + "), fitted on the log scale"
	case powerForm:
		x, from := "x", 1.0
		if origin != 0 {
			from = roundDecimal(math.Exp(origin), math.Exp(origin))
			x = "(x/" + report.Exact(from) + ")"
		}
		return "y = " + report.Number(c.At(from)) + "·" + x + "^" + report.Number(c.coef[1]) + ", fitted on the log scale"
	}
	var b strings.Builder
	for k, a := range c.about(origin) {
		switch {
		case a == 0:
			continue
		case b.Len() == 0:
			b.WriteString(report.Number(a))
		default:
			b.WriteString(signOf(a) + report.Number(math.Abs(a)))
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

func signOf(a float64) string {
	if a < 0 {
		return " - "
	}
	return " + "
}

func offset(origin float64) string {
	if origin == 0 {
		return "x"
	}
	return "(x" + signOf(-origin) + report.Exact(math.Abs(origin)) + ")"
}

// displayOrigin is 0, or a round abscissa near the data if an equation about 0 would lose three digits.
func (c *curve) displayOrigin() float64 {
	if c.constant == 0 || c.y() == 2 {
		return 0
	}
	mean, spread := c.meanAndSpread()
	loss := math.Pow(math.Abs(mean)/spread, float64(c.y()-2))
	if c.model.form.logY() {
		loss = 20 * math.Abs(mean*c.coef[1]) // which also keeps the scale within e^±50 of the data
	}
	if spread == 0 || loss < 1000 {
		return 0
	}
	return roundDecimal(mean, spread)
}

// meanAndSpread returns the weighted mean and standard deviation of a curve's abscissa.
func (r *Result) meanAndSpread() (mean, spread float64) {
	offset, spread, _ := polynomial{powers: []int{2}}.moments(&r.sums)
	return offset.Plus(r.centre()).Hi, spread
}

// roundDecimal rounds x at the leading decimal place of unit.
func roundDecimal(x, unit float64) float64 {
	digits := math.Floor(math.Log10(math.Abs(x))) - math.Floor(math.Log10(unit))
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', int(max(0, min(digits, 17))), 64), 64)
	return rounded
}

// about returns the coefficients of the powers of x − origin.
func (c *curve) about(origin float64) []float64 {
	if origin == 0 {
		return c.coef
	}
	if len(c.model.polynomials) == 0 {
		return append([]float64{c.At(origin)}, c.coef[1:]...)
	}
	p := c.model.polynomials[0]
	moved := c.basis
	moved.model = c.model.withPolynomials([]polynomial{{powers: p.powers, centre: p.centre - origin}})
	v, exps := slices.Clone(c.gamma), moved.exps(nil)
	v[0] = v[0].Plus(c.sums.Axes[c.y()].Shift)
	moved.toCaller(v, false)
	largest := 0.0
	for _, a := range v {
		largest = max(largest, math.Abs(a.Hi))
	}
	coef := make([]float64, len(c.coef))
	for k := range coef {
		if a := v[k+1].Hi; math.Abs(a) > 1e-24*largest {
			coef[k] = dd.Ldexp(a, exps[k+1])
		}
	}
	return coef
}
