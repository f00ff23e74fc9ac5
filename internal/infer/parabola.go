package infer

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/solve"
)

// This file evaluates a line or a parabola without a working row. A [Quick], the fit that it becomes, and that fit
// once it is saved and loaded all give parabolaAt the same numbers, and so have the same values to the bit.

// parabolaAt returns shiftY + Σ gamma[k]·tᵏ. A value that is lost in the rounding error of its own terms is 0.
//
// The method is Horner's rule in float64, with a second one beside it for what each step loses and for the low parts.
// That has the accuracy of [dd.Num.AddMul], and takes no call.
func parabolaAt(gamma *[gram.QuickColumns]dd.Num, shiftY float64, t dd.Num) dd.Num {
	degree := 2
	if gamma[2].Hi == 0 {
		degree = 1
	}
	v := gamma[degree]
	terms := math.Abs(v.Hi)
	for k := degree - 1; k >= 0; k-- {
		g := gamma[k]
		product := dd.Product(v.Hi, t.Hi)
		lows := float64(v.Lo*t.Hi) + float64(v.Hi*t.Lo) + g.Lo
		v = dd.Sum(product.Hi, g.Hi)
		v.Lo += product.Lo + lows
		terms = math.Abs(terms*t.Hi) + math.Abs(g.Hi)
	}
	v = dd.Ordered(v.Hi, v.Lo)
	if shiftY != 0 {
		v = v.Plus(shiftY)
	}
	if math.Abs(v.Hi) < valueRounding*terms && terms <= math.MaxFloat64 {
		return dd.Num{}
	}
	return v
}

// A parabola is a curve of degree 1 or 2 in x − shiftX, in the caller's units. The zero value stands for a curve that
// must be evaluated from its working row.
type parabola struct {
	gamma          *[gram.QuickColumns]dd.Num
	shiftX, shiftY float64
	form           model.Form
}

// at returns the curve at the abscissa x, on the scale that it was fitted on.
func (p parabola) at(x dd.Num) dd.Num { return parabolaAt(p.gamma, p.shiftY, x.Plus(-p.shiftX)) }

// parabola returns the curve of a quick fit.
func (q *Quick) parabola() parabola {
	x := &q.Solution
	return parabola{gamma: &x.Gamma, shiftX: x.Sums.ShiftX, shiftY: x.Sums.ShiftY, form: q.Form}
}

// parabola returns the fit's curve as a parabola, which may be zero. It is worked out on first use.
func (f *Fit) parabola() *parabola {
	p := f.short.Load()
	if p == nil {
		p = newParabola(&f.solution)
		f.short.Store(p)
	}
	return p
}

// newParabola returns a curve as a parabola if it has degree 1 or 2, ordinary scales and a single origin for x.
// Otherwise it returns a zero one.
func newParabola(x *solve.Solution) *parabola {
	const largestExp = 200 // of a scale, either way, which keeps the low parts in range without it

	columns := x.Model.Width()
	if columns < 2 || columns > gram.QuickColumns || len(x.Model.Seasons()) > 0 {
		return new(parabola)
	}
	for _, axis := range x.Sums.Axes {
		if max(axis.Exp, -axis.Exp) > largestExp {
			return new(parabola)
		}
	}
	y := x.YAxis()
	p := &parabola{
		gamma:  new([gram.QuickColumns]dd.Num),
		shiftX: x.CurveCentre(),
		shiftY: dd.Ldexp(y.Shift, y.Exp),
		form:   x.Model.Form,
	}
	p.gamma[0] = x.Gamma[gram.Ones].Ldexp(y.Exp)
	for k := 1; k < columns; k++ {
		j := gram.ColumnOfPower(k)
		axis := x.Sums.Axes[j]
		p.gamma[k] = x.Gamma[j].Ldexp(y.Exp - axis.Exp)
		switch {
		case axis.Shift == 0:
		case columns == 2 && p.shiftX == 0:
			p.shiftX = dd.Ldexp(axis.Shift, axis.Exp)
		default:
			return new(parabola)
		}
	}
	return p
}
