package infer

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
)

// TestTerm is Wald's test that a term adds nothing to the others. It takes the coefficients from coef, and their errors from f.
func (f *Fit) TestTerm(name string, coef []float64) (Test, error) {
	if f == None {
		return NoTest, check.ErrNoFit
	}
	x := &f.solution
	terms := x.Model.Terms.Find(name)
	if terms == nil {
		if k := slices.Index(f.Names(), name); k >= 0 {
			return NoTest, fmt.Errorf("%w: %q is one coefficient of the term %q; test that, or see PValues", check.ErrShape, name, x.Model.Terms.Group(x.Model.Columns[k+1].Term))
		}
		return NoTest, fmt.Errorf("%w: the fit has no term called %q", check.ErrShape, name)
	}
	if err := f.checkTestable(terms[0], name); err != nil {
		return NoTest, err
	}
	var dropped, kept []int
	for j := 1; j < x.Y(); j++ {
		switch {
		case !slices.Contains(terms, x.Model.Columns[j].Term):
		case slices.Contains(x.Dropped, j):
			dropped = append(dropped, j)
		default:
			kept = append(kept, j)
		}
	}
	routes := x.Confounded(append(dropped, kept...))
	if len(routes) == len(dropped)+len(kept) {
		return NoTest, fmt.Errorf("%w: %q cannot be tested, as the other terms can explain all that it does", check.ErrSingular, name)
	}
	test := f.waldOfColumns(kept, routes, coef)
	if math.IsNaN(test.P) {
		reason := "lack standard errors, as the summary explains"
		if f.covariance.spread.kind == Clustered {
			reason += ", or outnumber the clusters"
		}
		return NoTest, fmt.Errorf("%w: %q cannot be tested, as its coefficients %s", check.ErrSingular, name, reason)
	}
	return test, nil
}

// waldOfColumns tests that the kept columns of a term add nothing to the rest of the model.
//
// Where a route leads from one of them to columns of other terms, those could take over its coefficient, and the data
// cannot say that it is not 0. So that coefficient is moved along the route, and only what is then left is tested.
func (f *Fit) waldOfColumns(kept []int, routes []model.Route, coef []float64) Test {
	x, u, y := &f.solution, f.uncertainty(), f.solution.Y()
	covariance, values := x.CovarianceToCaller(nil, u.Matrix()), make([]dd.Num, y)
	for _, j := range kept {
		if math.IsNaN(u.stdErr[j-1]) {
			return NoTest
		}
		values[j] = dd.Of(coef[j-1]).Ldexp(-x.Exp(j))
	}
	for _, route := range routes {
		from := route.Column
		kept = slices.DeleteFunc(kept, func(j int) bool { return j == from })
		for _, j := range kept {
			share := route.Null[j].Neg()
			values[j] = values[j].AddMul(share, values[from])
			kernel.AddMul(covariance[j*y:j*y+y], share, covariance[from*y:])
			for i := range y {
				covariance[i*y+j] = covariance[i*y+j].AddMul(share, covariance[i*y+from])
			}
		}
	}
	var ratios []dd.Num
	for _, j := range kept {
		stdErr := dd.Ldexp(covariance[j*y+j].Sqrt().Mul(u.scale).Hi, u.exp+model.Headroom)
		ratios = append(ratios, dd.Of(values[j].Hi/stdErr))
	}
	return f.wald(covariance, kept, ratios)
}

// wald tests that the coefficients of some columns are 0. It takes each over its standard error, and any multiple of their covariance, indexed by column.
func (f *Fit) wald(covariance []dd.Num, columns []int, ratios []dd.Num) Test {
	n, y, df := len(columns), f.solution.Y(), f.uncertainty().df
	correlation := make([]dd.Num, n*n)
	for k, j := range columns {
		for l, i := range columns {
			correlation[k*n+l] = covariance[j*y+i].Div(covariance[j*y+j].Sqrt()).Div(covariance[i*y+i].Sqrt())
		}
	}
	// Elimination leaves uncorrelated parts, whose squares add.
	sum := 0.0
	for k := range n {
		pivot := correlation[k*n+k]
		if math.IsInf(ratios[k].Hi, 0) { // a perfect fit
			sum = math.Inf(1)
			break
		} else if !(pivot.Hi > 1e-20) {
			return NoTest
		}
		sum += ratios[k].Hi * ratios[k].Hi / pivot.Hi
		for l := k + 1; l < n; l++ {
			multiple := correlation[k*n+l].Div(pivot).Neg()
			kernel.AddMul(correlation[l*n+l:l*n+n], multiple, correlation[k*n+l:])
			ratios[l] = ratios[l].AddMul(multiple, ratios[k])
		}
	}
	switch q := float64(n); {
	case n == 0 || math.IsNaN(sum):
		return NoTest
	case math.IsInf(df, 1):
		return Test{Statistic: sum, DF: n, P: dist.ChiSquareTail(sum, q)}
	default:
		return Test{Statistic: sum / q, DF: n, ErrorDF: int(min(df, math.MaxInt32)), P: dist.FTail(sum/q, q, df)}
	}
}

// waldOfAll is FTest for a fit that has its own errors.
func (f *Fit) waldOfAll() Test {
	x, u := &f.solution, f.uncertainty()
	columns := slices.DeleteFunc(x.Unknowns(), func(j int) bool { return j == gram.Ones })
	var ratios []dd.Num
	for _, j := range columns {
		ratios = append(ratios, x.Gamma[j].Div(u.Matrix()[j*x.Y()+j].Sqrt().Mul(u.scale)))
	}
	if x.Implied() || u.blind != nil || slices.ContainsFunc(u.stdErr, math.IsNaN) && len(x.Dropped) == 0 {
		return NoTest
	}
	return f.wald(u.Matrix(), columns, ratios)
}

// Combine returns Σ weights[j]·cⱼ for the coefficients of f, with its error from those of errors.
func (f *Fit) Combine(weights []float64, errors *Fit) (Estimates, error) {
	if f == None {
		return Estimates{}, check.ErrNoFit
	}
	if width := f.solution.Model.Width(); len(weights) != width {
		return Estimates{}, fmt.Errorf("%w: %d weights for %d coefficients", check.ErrShape, len(weights), width)
	}
	if err := check.Finite("the weights", weights); err != nil {
		return Estimates{}, err
	}
	x, u := &f.solution, errors.uncertainty()
	z := x.WorkingRow(weights)
	value := dd.Dot(z, x.Gamma).AddMul(z[gram.Ones], dd.Of(x.YAxis().Shift)).Ldexp(x.YAxis().Exp).Hi + 0

	var work []dd.Num
	z = errors.solution.WorkingRow(weights)
	length := 0.0
	for _, v := range z {
		length = math.Hypot(length, v.Hi)
	}
	size := dd.Exponent(length)
	row := &gram.Vector{Values: z}
	row.Scale(-size) // a relation holds up to the rounding of a row of the usual size
	if j := u.Breaks(row, &work); j != model.NoColumn {
		return Estimates{}, fmt.Errorf("%w: that combination cannot be estimated, as it depends on %q being the column that was dropped", check.ErrSingular, x.Model.Name(j))
	}
	stdErr := dd.Ldexp(u.fittedError(&errors.solution, row, dd.Num{}, &work), size)
	for j, w := range weights {
		cancels := u.blind != nil && !slices.Contains(x.Held(), j+1) // or else fittedError has seen that it does not
		if w != 0 && math.IsNaN(u.stdErr[j]) && !slices.Contains(x.Dropped, j+1) && !cancels {
			stdErr = math.NaN()
		}
	}
	if !dd.Finite(value) {
		return Estimates{}, fmt.Errorf("%w: the combination overflows", check.ErrNotFinite)
	}
	return NewEstimates([]string{"combination"}, []float64{value}, []float64{stdErr}, [][]float64{{stdErr * stdErr}}, u.df), nil
}
