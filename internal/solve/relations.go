package solve

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// relation returns the combination of the working columns that is 0, with 1 for the dependent one.
func (s *System) relation(d Dependence) []dd.Num {
	v, j := make([]dd.Num, s.basis.Y()), s.unknowns[d.Unknown]
	for i := range v {
		v[i] = s.basis.Sums.At(i, j).Neg()
	}
	s.solve(v)
	v[j] = dd.Of(1)
	return v
}

// cleanRelation is relation, with 0 for each entry that the limit leaves in doubt. It also returns the others' errors.
func (s *System) cleanRelation(d Dependence) (v, errors []dd.Num) {
	v, errors = s.relation(d), make([]dd.Num, s.basis.Y())
	for i := range v {
		errors[i].Hi = d.Limit*s.byColumn[i] + conversionError*math.Abs(v[i].Hi)
		if math.Abs(v[i].Hi) <= errors[i].Hi {
			v[i], errors[i] = dd.Num{}, dd.Num{}
		}
	}
	return v, errors
}

// A nullVector is a combination of the caller's columns that is 0, with a bound on the error of each entry.
type nullVector struct{ v, errors []dd.Num }

// sureness is how many times its error entry j is.
func (n nullVector) sureness(j int) float64 {
	return math.Abs(n.v[j].Hi) / (n.errors[j].Hi + math.SmallestNonzeroFloat64)
}

// nullSpace returns a vector for each dependence that the factoring found. The basis must have no routes, which would erase them.
func (s *System) nullSpace(basis *model.Basis) (vectors []nullVector) {
	for _, d := range s.Dependent {
		v, errors := s.cleanRelation(d)
		basis.ToCaller(v)
		basis.ErrorsToCaller(errors)
		vectors = append(vectors, nullVector{v, errors})
	}
	return vectors
}

// echelon eliminates among the vectors, with pivots in the given columns, in their order. An entry that is within
// its error is no pivot. Each route is one pivot's vector, which has 0 in the columns of the routes before it.
func echelon(open []nullVector, columns []int) (routes []model.Route) {
	for _, j := range columns {
		if len(open) == 0 {
			break
		}
		best := 0
		for k, r := range open {
			if r.sureness(j) <= 1 {
				r.v[j], r.errors[j] = dd.Num{}, dd.Num{}
			} else if r.sureness(j) > open[best].sureness(j) {
				best = k
			}
		}
		pivot := open[best]
		lead := pivot.v[j]
		if lead.Hi == 0 {
			continue
		}
		open = slices.Delete(open, best, best+1)
		for i := range pivot.v {
			if math.Abs(pivot.v[i].Hi) <= pivot.errors[i].Hi {
				pivot.v[i], pivot.errors[i] = dd.Num{}, dd.Num{}
			}
			pivot.v[i] = pivot.v[i].Div(lead)
			pivot.errors[i].Hi /= math.Abs(lead.Hi)
		}
		for _, r := range open {
			multiple, multipleError := r.v[j], r.errors[j].Hi
			for i := 0; i < len(r.v) && multiple.Hi != 0; i++ {
				r.v[i] = r.v[i].AddMul(multiple.Neg(), pivot.v[i])
				r.errors[i].Hi += math.Abs(multiple.Hi)*pivot.errors[i].Hi + multipleError*math.Abs(pivot.v[i].Hi)
			}
			r.v[j], r.errors[j] = dd.Num{}, dd.Num{}
		}
		routes = append(routes, model.Route{Column: j, Null: pivot.v})
	}
	return routes
}

// Confounded finds which of the given columns add nothing to the rest of the model, whichever the fit has dropped.
// Each route names one of them, and gives it as a combination of those that come after it and of the model's other columns.
// The given columns that have no route are independent of each other and of the rest.
func (x *Solution) Confounded(columns []int) []model.Route {
	if len(x.Dropped) == 0 {
		return nil
	}
	s := x.Pool.Open()
	defer s.Close()
	if s.system.factor(x, x.settledRank()) != nil { // which only a tampered fit fails
		return nil
	}
	basis := x.WithoutRoutes()
	return echelon(s.system.nullSpace(&basis), columns)
}

// settledRank is the rule by which the sums of x are factored again.
func (x *Solution) settledRank() RankRule {
	return RankRule{Drop: true, Settled: true, dropped: x.Skipped}
}

// dropDependent decides which of the caller's columns are dropped. Usually they are the working
// columns that were skipped. But expanding the centres, or a constant that a factor implies, can give
// such a column a coefficient. Then the relations are taken to the caller's columns, and brought to
// echelon form from the last column back: the last column of each is dropped, and the rest take its part.
func (s *Solver) dropDependent() error {
	x, system := &s.solution, &s.system
	for _, d := range system.Dependent {
		x.Skipped = append(x.Skipped, system.unknowns[d.Unknown])
	}
	slices.Sort(x.Skipped)
	x.Dropped = x.Skipped
	if !x.fillsSkipped() {
		return nil
	}
	lastFirst := x.Model.Sequence(nil)
	slices.Reverse(lastFirst)
	routes := echelon(system.nullSpace(&x.Basis), lastFirst)
	if len(routes) < len(system.Dependent) {
		return s.describe(system.Dependent[0].Combination, true)
	}
	x.AddRoutes(routes)
	x.Dropped = nil
	for _, r := range routes {
		x.Dropped = append(x.Dropped, r.Column)
	}
	slices.Sort(x.Dropped)
	return nil
}

// fillsSkipped reports whether ToCaller could give a skipped column a coefficient.
func (x *Solution) fillsSkipped() bool {
	skipped := func(j int) bool { return slices.Contains(x.Skipped, j) }
	from, to := x.Model.WholeFactor()
	return x.Implied() && slices.ContainsFunc(x.Skipped, func(j int) bool { return from <= j && j < to }) ||
		slices.ContainsFunc(x.Model.CentredColumns(), func(j int) bool {
			return !skipped(j) && slices.ContainsFunc(x.Model.Origins.Lowerings[j], func(l model.Lowering) bool { return skipped(l.Column) })
		})
}
