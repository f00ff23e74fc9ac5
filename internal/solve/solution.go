package solve

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/wire"
)

// A Solution is the coefficients of a fit, with the bound on their error. Its slices are indexed by column.
type Solution struct {
	model.Basis
	Gamma       []dd.Num
	Coef        []float64    // the caller's, rounded
	Dropped     []int        // the caller's columns that depend on earlier ones
	Skipped     []int        // the working columns that were left out for them, which are usually the same
	Unresolved  bool         // the RSS is lost in its error bound, and may or may not be 0
	RSS, TSS    dd.Num       // in the units of the sums
	Error       float64      // bounds the error in any term, relative to the contract's T
	Constraints *Constraints // nil for plain least squares
	Pool        *Pool        // of solvers that can factor the sums again

	Offsets       []dd.Num  // LevelOffsets for Gamma
	sensitivities []float64 // of the caller's columns, if the solve of rough sums found them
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
	x.Constant, x.Conversion, x.Dropped, x.Skipped, x.Constraints = o.Constant, o.Conversion, o.Dropped, o.Skipped, o.Constraints
	x.Pool = o.Pool
	x.Offsets, x.sensitivities = o.Offsets, o.sensitivities
	x.RSS, x.TSS, x.Error, x.Unresolved = o.RSS, o.TSS, o.Error, o.Unresolved
}

// Own returns the coefficients of the model's own columns, without the hidden ones.
func (x *Solution) Own() []float64 { return x.Coef[1:] }

// FollowGamma sets the caller's coefficients from a Gamma that has been moved.
func (x *Solution) FollowGamma() {
	coef := slices.Clone(x.Gamma)
	x.CoefToCaller(coef)
	for j := 1; j < len(coef); j++ {
		x.Coef[j] = dd.Ldexp(coef[j].Hi, x.Exp(j))
	}
}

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
func (x *Solution) Rank() int { return x.Model.Rank() - len(x.Dropped) - len(x.Held()) }

// AnyRow returns γ, in old's memory, for rows in which the column that served as the constant may hold other values.
// An Intercept can do so only in bare rows.
func (x *Solution) AnyRow(old []dd.Num, bare bool) []dd.Num {
	gamma := append(old[:0], x.Gamma...)
	if !x.ConstantColumn() || !bare && x.Model.TermOf(x.Constant).Kind == model.Constant {
		return gamma
	}
	x.CoefToCaller(gamma)
	slope := gamma[x.Constant]
	copy(gamma, x.Gamma)
	gamma[x.Constant] = slope
	return gamma
}

// candidates appends the working columns that are neither fixed nor held, in the order in which their rank is decided.
func (x *Solution) candidates(columns []int) []int {
	if x.HasConstant() {
		columns = append(columns, gram.Ones)
	}
	columns = x.Model.Sequence(columns)
	kept, held := columns[:0], x.Held()
	for _, j := range columns {
		if j == gram.Ones || j != x.Constant && !(x.Model.ThroughOrigin && j == gram.LineIntercept) && !slices.Contains(held, j) {
			kept = append(kept, j)
		}
	}
	return kept
}

// Unknowns returns the working columns that were solved for.
func (x *Solution) Unknowns() []int {
	return slices.DeleteFunc(x.candidates(nil), func(j int) bool { return slices.Contains(x.Skipped, j) })
}

// interpolates reports whether the fit must pass through every row.
func (x *Solution) interpolates() bool {
	return x.Sums.Count == float64(x.Rank()) && x.Ridge() == 0 && !x.Faded
}

// Code describes the saved form, as model.Equations.Code does.
func (x *Solution) Code(c *wire.Codec) {
	x.Equations.Code(c)
	c.Require(x.Model != nil && !x.Model.Terms.HasOpen(), "fit")
	if !c.OK() {
		return
	}
	if c.Reading() {
		x.Coef = make([]float64, x.Model.Y())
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
	c.Require(x.RSS.Hi >= 0 && (x.HasConstant() != x.Absorbs() || x.Model.Origins == nil && !x.Absorbs()), "statistics")
	var routes []model.Route
	if x.Conversion != nil {
		routes = x.Routes
	}
	if c.Since(2) {
		wire.Enum(c, &x.Precision, model.Float64Factors)
		c.Bool(&x.Unresolved)
		wire.List(c, &x.Skipped, last, column)
		wire.List(c, &routes, last, func(r *model.Route) {
			column(&r.Column)
			wire.Array(c, &r.Null, x.Model.Y(), c.Num)
		})
	} else {
		x.Skipped = x.Dropped
	}
	if c.Reading() {
		x.Convert()
		x.AddRoutes(routes)
		x.Offsets = x.LevelOffsets(x.Gamma)
	}
}
