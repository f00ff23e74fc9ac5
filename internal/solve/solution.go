package solve

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// A Solution is the coefficients of a fit, with the bound on their error. Its slices are indexed by column.
// It is a [model.Basis], the working columns and their sums, in which the equations have been solved.
type Solution struct {
	model.Basis
	Gamma       []dd.Num     // the coefficients of the working columns
	Coef        []float64    // the coefficients of the caller's columns, rounded
	Dropped     []int        // the caller's columns that depend on earlier ones
	Skipped     []int        // the working columns that were left out for them, which are usually the same
	Unresolved  bool         // the RSS is lost in its error bound, and may or may not be 0
	RSS, TSS    dd.Num       // the residual and total sums of squares, in the units of the sums
	Error       float64      // bounds the error in any term, relative to the contract's T
	Constraints *Constraints // nil for plain least squares
	Pool        *Pool        // lends solvers that can factor the sums again
	Offsets     []dd.Num     // [model.Equations.LevelOffsets] for Gamma

	sensitivities []float64 // √G⁻¹ⱼⱼ for the caller's columns, if the inverse is deferred and the solve found them
}

// Constraints are what kept a fit from plain least squares. They speak of the
// caller's coefficients, so such a fit takes its powers about 0.
type Constraints struct {
	Ridge float64 // the penalty λ on each squared coefficient
	Held  []int   // the columns whose coefficients are at a bound

	// Penalty says what λ multiplies in the terms that have a factor. If it is nil, that is Σc² there too.
	Penalty *model.Penalty
}

// Set makes x a copy of o, in x's memory if it fits. The sums and the coefficients are copied, and the rest is shared.
func (x *Solution) Set(o *Solution) {
	x.Equations.Set(&o.Equations)
	x.Constant = o.Constant
	x.Conversion = o.Conversion
	x.Gamma = append(x.Gamma[:0], o.Gamma...)
	x.Coef = append(x.Coef[:0], o.Coef...)
	x.Dropped, x.Skipped = o.Dropped, o.Skipped
	x.Unresolved = o.Unresolved
	x.RSS, x.TSS = o.RSS, o.TSS
	x.Error = o.Error
	x.Constraints = o.Constraints
	x.Pool = o.Pool
	x.Offsets = o.Offsets
	x.sensitivities = o.sensitivities
}

// OwnCoef returns the coefficients of the model's own columns, without the hidden column of ones.
func (x *Solution) OwnCoef() []float64 { return x.Coef[1:] }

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

// Penalty returns the form of the penalty on the terms that have a factor, which may be nil.
func (x *Solution) Penalty() *model.Penalty {
	if x.Constraints == nil {
		return nil
	}
	return x.Constraints.Penalty
}

// NewLabels returns what the fit makes of a label that it has not seen, or nil if it has no value for one.
func (x *Solution) NewLabels() *model.NewLabels {
	if x.Penalty() == nil {
		return nil
	}
	return x.Penalty().NewLabels(func(j int) dd.Num { return x.Gamma[j].Ldexp(x.Exp(j)) })
}

// Held returns the columns whose coefficients are at a bound.
func (x *Solution) Held() []int {
	if x.Constraints == nil {
		return nil
	}
	return x.Constraints.Held
}

// Rank returns the number of coefficients that were estimated.
func (x *Solution) Rank() int { return x.Model.Rank() - len(x.Dropped) - len(x.Held()) }

// GammaForNewRows returns a γ that is valid for new rows, in old's memory if it fits.
//
// The column that served as the constant never varied in the fit, so Gamma has 0 for it. A new row may hold another
// value there, and the result has the column's own slope. An Intercept term can hold another value only in a bare
// row, which gives the value of each column directly.
func (x *Solution) GammaForNewRows(old []dd.Num, bare bool) []dd.Num {
	gamma := append(old[:0], x.Gamma...)
	if !x.ConstantColumn() {
		return gamma
	}
	if !bare && x.Model.TermOf(x.Constant).Kind == model.Constant {
		return gamma
	}
	x.CoefToCaller(gamma)
	slope := gamma[x.Constant]
	copy(gamma, x.Gamma)
	gamma[x.Constant] = slope
	return gamma
}

// fixedAtZero reports whether column j is the intercept of a curve that must pass through the origin.
func (x *Solution) fixedAtZero(j int) bool {
	return x.Model.ThroughOrigin && j == gram.LineIntercept
}

// candidates appends the working columns that are neither fixed nor held, in the order in which their rank is decided.
// The hidden ones come first, in place of the caller's constant.
func (x *Solution) candidates(columns []int) []int {
	if x.HasConstant() {
		columns = append(columns, gram.Ones)
	}
	columns = x.Model.Sequence(columns)
	held := x.Held()
	kept := columns[:0]
	for _, j := range columns {
		free := j != x.Constant && !x.fixedAtZero(j) && !slices.Contains(held, j)
		if free || j == gram.Ones {
			kept = append(kept, j)
		}
	}
	return kept
}

// Unknowns returns the working columns that were solved for.
func (x *Solution) Unknowns() []int { return slices.DeleteFunc(x.candidates(nil), x.skips) }

// skips reports whether working column j was left out as dependent.
func (x *Solution) skips(j int) bool { return slices.Contains(x.Skipped, j) }

// interpolates reports whether the fit must pass through every row.
func (x *Solution) interpolates() bool {
	return x.Sums.Count == float64(x.Rank()) && x.Ridge() == 0 && !x.Faded
}
