package solve

import (
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/wire"
)

// Code writes x to c, or reads it from c and checks it. The order of the calls is the saved form.
func (x *Solution) Code(c *wire.Codec) {
	x.Equations.Code(c)
	c.Require(x.Model != nil && !x.Model.Terms.HasOpen(), "fit")
	if !c.OK() {
		return
	}
	x.codeCoefficients(c)
	c.Num(&x.RSS)
	c.Num(&x.TSS)
	c.Finite(&x.Error)
	x.codeConstraints(c)
	c.Require(x.RSS.Hi >= 0 && x.hasValidConstant(), "statistics")

	var routes []model.Route
	if x.Conversion != nil {
		routes = x.Routes
	}
	if c.Since(2) {
		wire.Enum(c, &x.Precision, model.Float64Factors)
		c.Bool(&x.Unresolved)
		x.codeColumns(c, &x.Skipped)
		x.codeRoutes(c, &routes)
	} else {
		x.Skipped = x.Dropped
	}
	if c.Reading() {
		x.Convert()
		x.AddRoutes(routes)
		x.findOffsets()
	}
}

func (x *Solution) codeCoefficients(c *wire.Codec) {
	if c.Reading() {
		x.Coef = make([]float64, x.Model.Y())
	}
	last := x.Model.Width()
	c.Int(&x.Constant, model.NoColumn, last)
	x.codeColumns(c, &x.Dropped)
	wire.Array(c, &x.Gamma, x.Model.Y(), c.Num)
	for j := 1; j <= last; j++ {
		c.Finite(&x.Coef[j])
	}
}

func (x *Solution) codeConstraints(c *wire.Codec) {
	constrained := x.Constraints != nil
	c.Bool(&constrained)
	if !constrained {
		return
	}
	if c.Reading() {
		x.Constraints = new(Constraints)
	}
	c.Finite(&x.Constraints.Ridge)
	x.codeColumns(c, &x.Constraints.Held)
	if c.Since(3) && x.Ridge() > 0 && x.Model.Terms.Has(model.Factor) {
		x.codePenalty(c)
	}
}

// codePenalty writes or reads whether every level has a penalty, and if so which column has none.
func (x *Solution) codePenalty(c *wire.Codec) {
	everyLevel := x.Penalty() != nil
	c.Bool(&everyLevel)
	if !everyLevel {
		return
	}
	var spared int
	if !c.Reading() {
		spared = x.Penalty().Spared
	}
	c.Int(&spared, model.NoColumn, x.Model.Width())
	if c.Reading() && c.OK() {
		x.Constraints.Penalty = model.NewPenalty(x.Model, spared)
	}
}

// codeColumns writes or reads a list of the model's own columns.
func (x *Solution) codeColumns(c *wire.Codec, columns *[]int) {
	last := x.Model.Width()
	wire.List(c, columns, last, func(j *int) { c.Int(j, 1, last) })
}

func (x *Solution) codeRoutes(c *wire.Codec, routes *[]model.Route) {
	last := x.Model.Width()
	wire.List(c, routes, last, func(r *model.Route) {
		c.Int(&r.Column, 1, last)
		wire.Array(c, &r.Null, x.Model.Y(), c.Num)
	})
}
