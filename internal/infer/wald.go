package infer

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/solve"
)

// TestTerm is Wald's test that the named terms add nothing to the other terms. It takes the coefficients from
// coef, and their covariance from f.
func (f *Fit) TestTerm(names []string, coef []float64) (Test, error) {
	if f == None {
		return NoTest, check.ErrNoFit
	}
	if free := f.free(); free != nil {
		return free.TestTerm(names, free.Coef())
	}
	terms, err := f.findTerms(names)
	if err != nil {
		return NoTest, err
	}
	kept, dropped := f.columnsOfTerms(terms)
	routes := f.solution.Confounded(append(dropped, kept...))
	if len(routes) == len(dropped)+len(kept) {
		return NoTest, fmt.Errorf("%w: %s cannot be tested, as the other terms can explain all that it does",
			check.ErrSingular, sumOfTerms(names))
	}
	test := f.waldOfColumns(kept, routes, coef)
	if math.IsNaN(test.P) && f.areAllSlopes(kept) && slices.Equal(coef, f.solution.OwnCoef()) {
		test = f.waldOfAll() // in the working columns, which do not cancel at a far origin
	}
	if math.IsNaN(test.P) {
		reason := "lack standard errors, as the summary explains"
		switch {
		case f.covariance.spread.kind == Clustered:
			reason += ", or are too many for the clusters that bear on them"
		case f.HasSandwich():
			reason += ", or are too many for the rows that bear on them"
		case len(names) > 1:
			reason += ", or cancel beyond their digits, as at a far origin"
		}
		return NoTest, fmt.Errorf("%w: %s cannot be tested, as its coefficients %s",
			check.ErrSingular, sumOfTerms(names), reason)
	}
	return test, nil
}

// sumOfTerms writes the names of some terms for a message, as in "x" + "g".
func sumOfTerms(names []string) string {
	quoted := make([]string, len(names))
	for k, name := range names {
		quoted[k] = strconv.Quote(name)
	}
	return strings.Join(quoted, " + ")
}

// findTerms returns the numbers of the terms that have any of the names.
func (f *Fit) findTerms(names []string) (all []int, err error) {
	if len(names) == 0 {
		return nil, fmt.Errorf("%w: TestTerm needs the name of at least one term", check.ErrShape)
	}
	m := f.solution.Model
	for _, name := range names {
		terms := m.Terms.Find(name)
		if terms == nil {
			if k := slices.Index(f.Names(), name); k >= 0 {
				return nil, fmt.Errorf("%w: %q is one coefficient of the term %q; test that, or see PValues",
					check.ErrShape, name, m.Terms.Group(m.Columns[k+1].Term))
			}
			return nil, fmt.Errorf("%w: the fit has no term called %q", check.ErrShape, name)
		}
		if err := f.checkTestable(terms[0], name); err != nil {
			return nil, err
		}
		all = append(all, terms...)
	}
	return all, nil
}

// columnsOfTerms returns the columns of some terms that the fit kept, and those that it dropped as dependent.
func (f *Fit) columnsOfTerms(terms []int) (kept, dropped []int) {
	x := &f.solution
	for j := 1; j < x.Y(); j++ {
		if !slices.Contains(terms, x.Model.Columns[j].Term) {
			continue
		}
		if slices.Contains(x.Dropped, j) {
			dropped = append(dropped, j)
		} else {
			kept = append(kept, j)
		}
	}
	return kept, dropped
}

// waldOfColumns tests that the kept columns of some terms add nothing to the rest of the model.
//
// A route is a linear dependence that leads from one of the term's columns to columns of other terms. Those
// could take over its coefficient, so the data cannot say that the coefficient is not 0. It is therefore moved
// along the route, and only what is then left of the term is tested.
func (f *Fit) waldOfColumns(kept []int, routes []model.Route, coef []float64) Test {
	x, u := &f.solution, f.uncertainty()
	y := x.Y()
	covariance := x.CovarianceToCaller(nil, u.inverse.Matrix())
	values := make([]dd.Num, y)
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
	if len(kept) == 0 {
		return NoTest
	}
	return f.wald(covariance, kept, ratios, f.jointOf(kept))
}

// wald tests that the coefficients of some columns are all 0. It takes each coefficient over its standard
// error, in ratios, and any multiple of the covariance matrix of all the columns. It reads joint only if the
// covariance has degrees of freedom for joint tests.
//
// Where a sandwich has η degrees of freedom for q coefficients, the statistic is taken for Hotelling's T², so that
// (η − q + 1)/(η·q) times it is F on q and η − q + 1 degrees of freedom.
func (f *Fit) wald(covariance []dd.Num, columns []int, ratios []dd.Num, joint jointDF) Test {
	n := len(columns)
	correlations := make([]dd.Num, n*n)
	for k, j := range columns {
		for l, i := range columns {
			correlations[k*n+l] = correlation(covariance, f.solution.Y(), j, i)
		}
	}
	statistic := waldStatistic(correlations, ratios)
	if n == 0 || math.IsNaN(statistic) {
		return NoTest
	}
	q, df := float64(n), f.uncertainty().df
	switch c := &f.covariance; {
	case n == 1 && c.df != nil:
		df = c.df[columns[0]-1]
	case c.joint != nil:
		df = joint.df - q + 1
		if !(df > 0) {
			return NoTest
		}
		statistic *= joint.mean * df / joint.df
	}
	if math.IsInf(df, 1) {
		return Test{Statistic: statistic, DF: n, P: dist.ChiSquareTail(statistic, q)}
	}
	return Test{
		Statistic: statistic / q,
		DF:        n,
		ErrorDF:   int(min(max(1, math.Round(df)), math.MaxInt32)),
		P:         dist.FTail(statistic/q, q, df),
	}
}

// waldStatistic returns tᵀR⁻¹t for the ratios t and their correlation matrix R, or NaN if R is singular. It
// overwrites both. Elimination leaves parts of t that are uncorrelated, so that their squares add.
func waldStatistic(correlations, ratios []dd.Num) (sum float64) {
	const leastPivot = 1e-20 // a smaller one is taken to be rounding error; this is empirical

	n := len(ratios)
	for k := range n {
		if math.IsInf(ratios[k].Hi, 0) { // a perfect fit
			return math.Inf(1)
		}
		pivot := correlations[k*n+k]
		if !(pivot.Hi > leastPivot) {
			return math.NaN()
		}
		sum += ratios[k].Hi * ratios[k].Hi / pivot.Hi
		for l := k + 1; l < n; l++ {
			multiple := correlations[k*n+l].Div(pivot).Neg()
			kernel.AddMul(correlations[l*n+l:l*n+n], multiple, correlations[k*n+l:])
			ratios[l] = ratios[l].AddMul(multiple, ratios[k])
		}
	}
	return sum
}

// waldOfAll is Wald's test that every coefficient but the constant is 0. It takes the place of the F test for
// a fit that has a sandwich covariance.
func (f *Fit) waldOfAll() Test {
	x, u := &f.solution, f.uncertainty()
	columns := slopeColumns(x)
	var ratios []dd.Num
	for _, j := range columns {
		ratios = append(ratios, x.Gamma[j].Div(u.inverse.Matrix()[j*x.Y()+j].Sqrt().Mul(u.scale)))
	}
	lacksStdErr := slices.ContainsFunc(u.stdErr, math.IsNaN) && len(x.Dropped) == 0
	if x.HasImpliedConstant() || u.hidesSome() || lacksStdErr {
		return NoTest
	}
	return f.wald(u.inverse.Matrix(), columns, ratios, f.keptJoint(len(x.Model.Terms)))
}

// slopeColumns returns the working columns that were solved for, apart from the constant.
func slopeColumns(x *solve.Solution) []int {
	return slices.DeleteFunc(x.Unknowns(), func(j int) bool { return j == gram.Ones })
}

// areAllSlopes reports whether some columns, in rising order, are those that [Fit.waldOfAll] tests.
func (f *Fit) areAllSlopes(columns []int) bool {
	x := &f.solution
	return len(x.Dropped) == 0 && slices.Equal(columns, slices.Sorted(slices.Values(slopeColumns(x))))
}
