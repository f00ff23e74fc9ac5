package infer

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/cluster"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// A sandwich keeps the degrees of freedom for the test of each term, and for that of all the slopes. Those of any other
// set of terms would need the rows again, so this file approximates them.
//
// For q uncorrelated estimates, the degrees of freedom are η = q(q + 1)/V, where V is the sum of the variances of all
// the entries of their sandwich. So a term adds qᵢ(qᵢ + 1)/ηᵢ to V. An entry between two terms is taken to have the
// variance 1/√(ηᵢηⱼ), which it has if both rest on the same clusters. Otherwise it has less, and the test is
// cautious.

// keptJoint returns an entry of Covariance.joint, or the zero value if the fit has none.
func (f *Fit) keptJoint(place int) jointDF {
	if f.covariance.joint == nil {
		return jointDF{}
	}
	return f.covariance.joint[place]
}

// jointOf returns what the test of some columns, in rising order, needs to know of the fit's sandwich.
func (f *Fit) jointOf(columns []int) jointDF {
	x := &f.solution
	groups := groupByTerm(x.Model, columns)
	if len(groups) == 1 || f.covariance.joint == nil || !f.hasOwnDF() {
		return f.keptJoint(x.Model.Columns[columns[0]].Term)
	}
	if f.areAllSlopes(columns) {
		return f.keptJoint(len(x.Model.Terms))
	}

	var own, roots float64 // Σqᵢ/ηᵢ and Σqᵢ/√ηᵢ
	mean := 1.0
	for _, group := range groups {
		term := jointDF{df: f.covariance.df[group[0]-1], mean: 1}
		if len(group) > 1 {
			term = f.keptJoint(x.Model.Columns[group[0]].Term)
		}
		own += float64(len(group)) / term.df
		roots += float64(len(group)) / math.Sqrt(term.df)
		mean = min(mean, term.mean)
	}
	q := float64(len(columns))
	return jointDF{df: q * (q + 1) / (own + float64(roots*roots)) / f.overlap(columns, groups), mean: mean}
}

// overlap returns by how much the degrees of freedom of some columns fall because their groups are correlated: what one
// term adds to another may rest on fewer clusters than either does. The degrees of freedom of combinations show that,
// but are themselves cautious. So they count in proportion to 1 − Λ, where Wilks's Λ is 1 for uncorrelated groups.
func (f *Fit) overlap(columns []int, groups [][]int) float64 {
	classical := f.solution.CovarianceToCaller(nil, f.uncertainty().classical.Matrix())
	together, logLambda := f.reciprocalDF(columns, classical)
	apart := 0.0
	for _, group := range groups {
		sum, logDet := f.reciprocalDF(group, classical)
		apart += sum
		logLambda -= logDet
	}
	return 1 + float64(max(0, together/apart-1)*max(0, -math.Expm1(logLambda)))
}

// groupByTerm parts some columns by the name under which TestTerm knows their term.
func groupByTerm(m *model.Model, columns []int) (groups [][]int) {
	placeOf := map[string]int{}
	for _, j := range columns {
		name := m.Terms.Group(m.Columns[j].Term)
		if _, found := placeOf[name]; !found {
			placeOf[name] = len(groups)
			groups = append(groups, nil)
		}
		groups[placeOf[name]] = append(groups[placeOf[name]], j)
	}
	return groups
}

// reciprocalDF returns Σ1/ν over uncorrelated combinations that span some columns, where ν is the degrees of freedom of
// each. It takes the classical covariance in the caller's columns, and also returns the logarithm of the determinant of
// those columns' part of it. Both are NaN if that is singular.
func (f *Fit) reciprocalDF(columns []int, classical []dd.Num) (sum, logDet float64) {
	x, q := &f.solution, len(columns)
	covariance := make([]dd.Num, 0, q*q)
	for _, j := range columns {
		for _, i := range columns {
			covariance = append(covariance, classical[j*x.Y()+i])
		}
	}
	whitener, ok, _ := cluster.Cholesky(covariance, q, check.Watch{}) // which cannot fail without a context
	if !ok {
		return math.NaN(), math.NaN()
	}
	for k := range q {
		logDet += 2 * covariance[k*q+k].Log().Hi
	}
	weights := make([]float64, x.Model.Width())
	for combination := range slices.Chunk(whitener, q) {
		for k, j := range columns {
			weights[j-1] = dd.Ldexp(combination[k].Hi, x.YAxis().Exp-x.Exp(j)-model.Headroom)
		}
		sum += 1 / f.dfOfWeights(weights)
	}
	return sum, logDet
}
