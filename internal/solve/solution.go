package solve

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/wire"
)

// A Solution is the coefficients of a fit, with the bound on their error. Its slices are indexed by column.
type Solution struct {
	model.Basis
	Gamma       []dd.Num
	Coef        []float64 // the caller's, rounded
	Dropped     []int
	RSS, TSS    dd.Num       // in the units of the sums
	Error       float64      // bounds the error in any term, relative to the contract's T
	Constraints *Constraints // nil for plain least squares
}

// Constraints are what kept a fit from plain least squares. They speak of the
// caller's coefficients, so such a fit takes its powers about 0.
type Constraints struct {
	Ridge float64
	Held  []int // the columns whose coefficients are at a bound
}

// Set makes x a copy of o, in x's memory if it fits.
func (x *Solution) Set(o *Solution) {
	x.Equations.Set(&o.Equations)
	x.Gamma, x.Coef = append(x.Gamma[:0], o.Gamma...), append(x.Coef[:0], o.Coef...)
	x.Constant, x.Dropped, x.RSS, x.TSS, x.Error, x.Constraints = o.Constant, o.Dropped, o.RSS, o.TSS, o.Error, o.Constraints
}

// Own returns the coefficients of the model's own columns, without the hidden ones.
func (x *Solution) Own() []float64 { return x.Coef[1:] }

// Ridge returns the penalty, or 0.
func (x *Solution) Ridge() float64 {
	if x.Constraints == nil {
		return 0
	}
	return x.Constraints.Ridge
}

// Held returns the columns that are at a bound.
func (x *Solution) Held() []int {
	if x.Constraints == nil {
		return nil
	}
	return x.Constraints.Held
}

// Rank is the number of coefficients that were estimated.
func (x *Solution) Rank() int { return x.Model.Rank() - len(x.Dropped) }

// AnyRow returns γ, in old's memory, for rows in which the column that served as the constant may hold other values.
func (x *Solution) AnyRow(old []dd.Num) []dd.Num {
	gamma := append(old[:0], x.Gamma...)
	// Bare rows cannot stand for a design with polynomials, so its Intercept is always 1.
	if x.Constants() == 0 || x.Model.TermOf(x.Constant).Kind == model.Constant && len(x.Model.Polynomials) > 0 {
		return gamma
	}
	x.CoefToCaller(gamma)
	slope := gamma[x.Constant]
	copy(gamma, x.Gamma)
	gamma[x.Constant] = slope
	return gamma
}

// interpolates reports whether the fit must pass through every row.
func (x *Solution) interpolates() bool {
	return x.Sums.Count == float64(x.Rank()) && x.Constraints == nil
}

// Code describes the saved form, as model.Equations.Code does.
func (x *Solution) Code(c *wire.Codec) {
	e := model.Equations{Model: x.Model, Sums: x.Sums, KnownScale: x.KnownScale}
	e.Code(c)
	c.Require(e.Model != nil, "fit")
	if !c.OK() {
		return
	}
	if c.Reading() {
		x.Equations, x.Coef = e, make([]float64, e.Model.Y())
	}
	last := x.Model.Width()
	column := func(j *int) { c.Int(j, 1, last) }
	c.Int(&x.Constant, model.NoColumn, last)
	wire.List(c, &x.Dropped, last, column)
	wire.Array(c, &x.Gamma, x.Model.Y(), c.Num)
	for j := 1; j <= last; j++ {
		c.Finite(&x.Coef[j])
	}
	c.Num(&x.RSS)
	c.Num(&x.TSS)
	c.Finite(&x.Error)
	constrained := x.Constraints != nil
	c.Bool(&constrained)
	if constrained {
		if c.Reading() {
			x.Constraints = new(Constraints)
		}
		c.Finite(&x.Constraints.Ridge)
		wire.List(c, &x.Constraints.Held, last, column)
	}
	c.Require(x.RSS.Hi >= 0, "statistics")
}
