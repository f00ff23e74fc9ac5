package infer

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// Combine returns the estimate Σ weights[j]·cⱼ. The coefficients c are those of f, and the standard error
// comes from the covariance of withCovariance, which may be f itself.
func (f *Fit) Combine(weights []float64, withCovariance *Fit) (Estimates, error) {
	e, err := f.combine(weights, withCovariance, f.bounds)
	if err != nil || f.bounds == nil {
		return e, err
	}
	value := e.coef[0]
	if free := f.free(); free != nil {
		e, err = free.combine(weights, free, f.bounds)
		if err != nil {
			return Estimates{}, err
		}
	}
	return f.bounds.combination(e, weights, value), nil
}

// combine returns the estimate Σ weights[j]·cⱼ, with Wald's interval. The bounds, which may be nil, serve only to say
// which coefficients are fixed, and so add to the value and not to its variance.
func (f *Fit) combine(weights []float64, withCovariance *Fit, b *bounds) (Estimates, error) {
	if f == None {
		return Estimates{}, check.ErrNoFit
	}
	x := &f.solution
	if width := x.Model.Width(); len(weights) != width {
		return Estimates{}, fmt.Errorf("%w: %d weights for %d coefficients", check.ErrShape, len(weights), width)
	}
	if err := check.Finite("the weights", weights); err != nil {
		return Estimates{}, err
	}
	z := x.ContrastRow(weights)
	value := dd.Dot(z, x.Gamma).AddMul(z[gram.Ones], dd.Of(x.YAxis().Shift)).Ldexp(x.YAxis().Exp).Hi + 0
	weights = b.withoutFixed(weights)

	// A dependence among the columns holds up to the rounding of a row of the usual size, so test a row of that size.
	row, exp := unitRow(withCovariance.solution.ContrastRow(weights))
	u := withCovariance.uncertainty()
	var work []dd.Num
	if j := u.inverse.Breaks(row, &work); j != model.NoColumn {
		return Estimates{}, fmt.Errorf("%w: that combination cannot be estimated, "+
			"as it depends on %q being the column that was dropped", check.ErrSingular, x.Model.Name(j))
	}
	if !dd.Finite(value) {
		return Estimates{}, fmt.Errorf("%w: the combination overflows", check.ErrNotFinite)
	}
	stdErr := dd.Ldexp(u.fittedStdErr(&withCovariance.solution, row, dd.Num{}, &work), exp)
	if f.usesUnknownStdErr(weights, u) {
		stdErr = math.NaN()
	}
	covariance := [][]float64{{stdErr * stdErr}}
	df := withCovariance.combinedDF(weights, row)
	return NewEstimates([]string{"combination"}, []float64{value}, []float64{stdErr}, covariance, df), nil
}

// combinedDF returns the degrees of freedom of the combination that has those weights, and the working row z.
func (f *Fit) combinedDF(weights []float64, z *gram.Vector) float64 {
	used := func(w float64) bool { return w != 0 }
	k := slices.IndexFunc(weights, used)
	if f.covariance.df != nil && k >= 0 && !slices.ContainsFunc(weights[k+1:], used) {
		return f.covariance.df[k]
	}
	return f.dfAt(z)
}

// unitRow divides z by 2^exp, in place, so that its length is about 1.
func unitRow(z []dd.Num) (row *gram.Vector, exp int) {
	length := 0.0
	for _, v := range z {
		length = math.Hypot(length, v.Hi)
	}
	exp = dd.Exponent(length)
	row = &gram.Vector{Values: z}
	row.Scale(-exp)
	return row, exp
}

// usesUnknownStdErr reports whether a combination gives weight to a coefficient that has no standard error in
// u. Dropped coefficients and unseen noise do not count here: they may cancel in a combination, and
// Breaks and fittedStdErr find out whether they do.
func (f *Fit) usesUnknownStdErr(weights []float64, u *uncertainty) bool {
	x := &f.solution
	for j, w := range weights {
		if w == 0 || !math.IsNaN(u.stdErr[j]) {
			continue
		}
		dropped := slices.Contains(x.Dropped, j+1)
		unseen := u.hidesSome() && !slices.Contains(x.Held(), j+1)
		if !dropped && !unseen {
			return true
		}
	}
	return false
}

// dfOfWeights returns the degrees of freedom of the combination Σ weights[j]·cⱼ.
func (f *Fit) dfOfWeights(weights []float64) float64 {
	row, _ := unitRow(f.solution.ContrastRow(weights))
	return f.combinedDF(weights, row)
}
