package solve

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// relation returns the combination of the working columns that is 0, with 1 for the dependent one.
func (s *System) relation(d Dependence) []dd.Num {
	j := s.unknowns[d.Unknown]
	v := make([]dd.Num, s.basis.Y())
	for i := range v {
		v[i] = s.basis.Sums.At(i, j).Neg()
	}
	s.solve(v)
	v[j] = dd.Of(1)
	return v
}

// A nullVector is a combination of columns that is 0, with a bound on the error of each entry.
type nullVector struct{ v, bounds []dd.Num }

// zero makes entry j exactly 0.
func (n nullVector) zero(j int) { n.v[j], n.bounds[j] = dd.Num{}, dd.Num{} }

// zeroDoubtful makes each entry 0 that is within its error bound.
func (n nullVector) zeroDoubtful() {
	for j := range n.v {
		if math.Abs(n.v[j].Hi) <= n.bounds[j].Hi {
			n.zero(j)
		}
	}
}

// significance returns the ratio of entry j to its error bound.
func (n nullVector) significance(j int) float64 {
	return math.Abs(n.v[j].Hi) / (n.bounds[j].Hi + math.SmallestNonzeroFloat64)
}

// divide divides the vector by a number.
func (n nullVector) divide(by dd.Num) {
	for j := range n.v {
		n.v[j] = n.v[j].Div(by)
		n.bounds[j].Hi /= math.Abs(by.Hi)
	}
}

// eliminate makes entry j 0, by subtracting a multiple of a pivot that has 1 there.
func (n nullVector) eliminate(j int, pivot nullVector) {
	multiple, multipleError := n.v[j], n.bounds[j].Hi
	if multiple.Hi != 0 {
		for i := range n.v {
			n.v[i] = n.v[i].AddMul(multiple.Neg(), pivot.v[i])
			n.bounds[i].Hi += math.Abs(multiple.Hi)*pivot.bounds[i].Hi + multipleError*math.Abs(pivot.v[i].Hi)
		}
	}
	n.zero(j)
}

// cleanRelation returns a dependence as a null vector of the working columns,
// with 0 for each entry that its limit leaves in doubt.
func (s *System) cleanRelation(d Dependence) nullVector {
	n := nullVector{v: s.relation(d), bounds: make([]dd.Num, s.basis.Y())}
	for j := range n.v {
		n.bounds[j].Hi = d.Limit*s.byColumn[j] + conversionError*math.Abs(n.v[j].Hi)
	}
	n.zeroDoubtful()
	return n
}

// nullSpace returns a null vector of the caller's columns for each dependence that the factoring found.
// The basis must have no routes, which would erase them.
func (s *System) nullSpace(basis *model.Basis) (vectors []nullVector) {
	for _, d := range s.Dependent {
		n := s.cleanRelation(d)
		basis.ToCaller(n.v)
		basis.BoundsToCaller(n.bounds)
		vectors = append(vectors, n)
	}
	return vectors
}

// echelon brings the vectors to echelon form, with pivots in the given columns, in their order.
// Each route is one pivot's vector, which has 0 in the columns of the routes before it.
func echelon(vectors []nullVector, columns []int) (routes []model.Route) {
	for _, j := range columns {
		if len(vectors) == 0 {
			break
		}
		best := choosePivot(vectors, j)
		pivot := vectors[best]
		lead := pivot.v[j]
		if lead.Hi == 0 {
			continue
		}
		vectors = slices.Delete(vectors, best, best+1)
		pivot.zeroDoubtful()
		pivot.divide(lead)
		for _, n := range vectors {
			n.eliminate(j, pivot)
		}
		routes = append(routes, model.Route{Column: j, Null: pivot.v})
	}
	return routes
}

// choosePivot returns the index of the vector whose entry j is the most significant.
// An entry that is within its error bound is no pivot, and is made 0.
func choosePivot(vectors []nullVector, j int) (best int) {
	for k, n := range vectors {
		if n.significance(j) <= 1 {
			n.zero(j)
		} else if n.significance(j) > vectors[best].significance(j) {
			best = k
		}
	}
	return best
}

// Confounded finds which of the given columns add nothing to the rest of the model, whichever the fit has dropped.
// Each route names one of them, and gives it as a combination of those that come after it and of the model's other
// columns. The given columns that have no route are independent of each other and of the rest.
func (x *Solution) Confounded(columns []int) []model.Route {
	if len(x.Dropped) == 0 {
		return nil
	}
	s := x.Pool.Open()
	defer s.Close()
	if err := s.system.factor(x, x.settledRank()); err != nil { // only a saved fit that has been altered fails
		return nil
	}
	basis := x.WithoutRoutes()
	return echelon(s.system.nullSpace(&basis), columns)
}

// settledRank returns the rule by which the sums of x are factored again: drop just the columns that the fit did.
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
		return s.dependenceError(system.Dependent[0].Combination, true)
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
	if x.HasImpliedConstant() { // the constant is spread over the levels of a factor
		from, to := x.Model.WholeFactor()
		if slices.ContainsFunc(x.Skipped, func(j int) bool { return from <= j && j < to }) {
			return true
		}
	}
	// A centred column expands into lower ones.
	intoSkipped := func(l model.Lowering) bool { return x.skips(l.Column) }
	for _, j := range x.Model.CentredColumns() {
		if !x.skips(j) && slices.ContainsFunc(x.Model.Origins.Lowerings[j], intoSkipped) {
			return true
		}
	}
	return false
}
