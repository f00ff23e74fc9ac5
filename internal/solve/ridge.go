package solve

import (
	"math"
	"math/big"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
)

// A ridge penalty adds λ times the square of each of the caller's coefficients to the loss, but spares a constant.
// In the working columns that is γᵀΛγ, so the equations become (G + Λ)γ = ZᵀWy. Λ is diagonal, except in the columns
// that a [model.Penalty] covers so that no level is the reference. There it is a sum of squares.

// choosePenalty sets s.levels. Given the column that never varies, it returns the one that the penalty spares.
// Only a column of ones is spared, and not if it is a level, since all levels are treated alike.
func (s *Solver) choosePenalty(e *model.Equations, constant int) (spared int) {
	m, axis := e.Model, e.Sums.Axes[constant]
	if constant != model.NoColumn && dd.Ldexp(axis.Shift, axis.Exp) == 1 {
		if s.settings.KeepReferences || !m.Terms.HasFactor(m.Columns[constant].Term) {
			spared = constant
		}
	}
	if !s.settings.KeepReferences {
		s.levels = model.NewPenalty(m, spared)
	}
	return spared
}

// eachSquare calls visit for each of the squares in Λ, in the units of the sums. The entries last only for the call.
func (s *Solver) eachSquare(visit func(weight dd.Num, entries []gram.Entry)) {
	x := &s.solution
	// The entries take the root of λ's power of 2, which keeps them and the weight in range.
	half := (dd.Exponent(x.Ridge()) - x.Sums.WeightExp) / 2
	lambda := dd.Ldexp(x.Ridge(), -2*half-x.Sums.WeightExp)
	var entries []gram.Entry
	for _, square := range x.Penalty().Squares() {
		entries = append(entries[:0], square.Entries...)
		for k, e := range entries {
			entries[k].Value = e.Value.Ldexp(half - x.Sums.Axes[e.Column].Exp)
		}
		visit(square.Weight.Times(lambda), entries)
	}
}

// combine returns Σ Value·v[Column].
func combine(entries []gram.Entry, v []dd.Num) (sum dd.Num) {
	for _, e := range entries {
		sum = sum.AddMul(e.Value, v[e.Column])
	}
	return sum
}

// lambda returns the penalty on γⱼ² alone, in the units of the sums. It is 0 for a column that is in the squares.
func (s *Solver) lambda(j int) float64 {
	x := &s.solution
	if x.Ridge() == 0 || s.fixed.spares(j) || x.Penalty().Covers(j) {
		return 0
	}
	return dd.Ldexp(x.Ridge(), -2*x.Sums.Axes[j].Exp-x.Sums.WeightExp)
}

// addPenalty adds Λ to the sums. The RSS that then comes out includes the penalty.
func (s *Solver) addPenalty() {
	x, sums := &s.solution, &s.solution.Sums
	if x.Ridge() == 0 {
		return
	}
	// A column whose values are smaller than √(λ/Σw) takes that as its scale, so that its penalty stays in range.
	magnitude := (dd.Exponent(x.Ridge()) - dd.Exponent(sums.Weight()) - sums.WeightExp) / 2
	for j := 1; j < x.Y(); j++ {
		if magnitude > sums.Magnitude(j) && !s.fixed.spares(j) {
			sums.SetExp(j, magnitude)
		}
		if x.Penalty().Covers(j) && sums.Square(j) == 0 {
			s.fixed.empty = append(s.fixed.empty, j)
		}
		sums.Put(j, j, sums.At(j, j).Plus(s.lambda(j)))
	}
	s.eachSquare(func(weight dd.Num, entries []gram.Entry) {
		for k, a := range entries {
			row := sums.G[gram.Triangle(a.Column):]
			weighted := a.Value.Mul(weight)
			for _, b := range entries[:k+1] {
				row[b.Column] = row[b.Column].AddMul(weighted, b.Value)
			}
		}
	})
}

// penalty returns γᵀΛγ.
func (s *Solver) penalty() (sum dd.Num) {
	x := &s.solution
	if x.Ridge() == 0 {
		return sum
	}
	for j := 1; j < x.Y(); j++ {
		sum = sum.AddMul(x.Gamma[j].Times(s.lambda(j)), x.Gamma[j])
	}
	s.eachSquare(func(weight dd.Num, entries []gram.Entry) {
		fitted := combine(entries, x.Gamma)
		sum = sum.AddMul(fitted.Mul(weight), fitted)
	})
	return sum
}

// penalise adds the parts of the penalty and of the extra rows to the sums of a refinement pass.
func (s *Solver) penalise(g gram.Gradient) {
	x := &s.solution
	if x.Ridge() == 0 {
		return
	}
	add := func(j int, v dd.Num) { g[j] = g[j].Plus(v.Hi).Plus(v.Lo) }
	for j, gamma := range x.Gamma {
		add(j, gamma.Times(-s.lambda(j)))
	}
	s.eachSquare(func(weight dd.Num, entries []gram.Entry) {
		slope := combine(entries, x.Gamma).Mul(weight.Neg())
		for _, e := range entries {
			add(e.Column, e.Value.Mul(slope))
		}
	})
	penalty := s.penalty()
	for _, row := range s.fixed.extraRows {
		fitted := dd.Dot(row, x.Gamma)
		for j, a := range row {
			add(j, a.Mul(fitted.Neg()))
		}
		penalty = penalty.AddMul(fitted, fitted)
	}
	add(x.Y(), penalty)
}

// penaliseExactly adds the parts of the penalty and of the extra rows to the sums of a pass in math/big.
func (s *Solver) penaliseExactly(g, gamma []*big.Float) {
	x := &s.solution
	if x.Ridge() == 0 {
		return
	}
	for j := 1; j < x.Y(); j++ {
		addRowExactly(g, gamma, dd.Of(s.lambda(j)), []gram.Entry{{Column: j, Value: dd.Of(1)}})
	}
	s.eachSquare(func(weight dd.Num, entries []gram.Entry) { addRowExactly(g, gamma, weight, entries) })
	for _, row := range s.fixed.extraRows {
		entries := make([]gram.Entry, len(row))
		for j, a := range row {
			entries[j] = gram.Entry{Column: j, Value: a}
		}
		addRowExactly(g, gamma, dd.Of(1), entries)
	}
}

// addRowExactly adds to the gradient g, at the coefficients gamma, a row with the given weight and a y of 0.
func addRowExactly(g, gamma []*big.Float, weight dd.Num, row []gram.Entry) {
	fitted := bigOf(dd.Num{}, 0)
	for _, e := range row {
		fitted.Add(fitted, new(big.Float).Mul(bigOf(e.Value, 0), gamma[e.Column]))
	}
	weighted := new(big.Float).Mul(fitted, bigOf(weight, 0))
	for _, e := range row {
		g[e.Column].Sub(g[e.Column], new(big.Float).Mul(bigOf(e.Value, 0), weighted))
	}
	rss := g[len(gamma)]
	rss.Add(rss, weighted.Mul(weighted, fitted))
}

// regulariseDependent deals with dependent columns whose penalty is too small beside them for the sums to resolve.
//
// Let Zn = 0. The minimum has ZᵀWr = Λγ, and so nᵀΛγ = 0. An extra row Λn with a y of 0
// therefore leaves the minimum where it is, and at a length of 1 it makes the equations regular.
func (s *Solver) regulariseDependent() error {
	x, system := &s.solution, &s.system
	for _, d := range system.Dependent {
		row := system.cleanRelation(d).v
		if err := s.confirm(row, d); err != nil {
			return err
		}
		s.freeEmptyColumns(row)
		s.timesPenalty(row)
		// The rows must not be nearly parallel, as they are where several relations share a heavily penalised column.
		orthonormalise(row, s.fixed.extraRows)
		s.fixed.extraRows = append(s.fixed.extraRows, row)
	}
	for _, row := range s.fixed.extraRows {
		for i, a := range row {
			kernel.AddMul(x.Sums.G[gram.Triangle(i):][:i+1], a, row)
		}
	}
	if err := system.factor(x, RankRule{}); err != nil {
		return err
	}
	if len(system.Dependent) > 0 {
		return s.dependenceError(system.Dependent[0].Combination, false)
	}
	return nil
}

// freeEmptyColumns gives a relation n its least penalty, by changing it in the columns that are all zeros, such as a
// level that has no rows. Zn stays 0, and Λn becomes 0 in those columns, whose small scales would otherwise make them
// the whole of the extra row.
func (s *Solver) freeEmptyColumns(n []dd.Num) {
	if len(s.fixed.empty) == 0 {
		return
	}
	change := make([]dd.Num, len(n))
	for _, j := range s.fixed.empty {
		for i, v := range n {
			change[j] = change[j].AddMul(v, s.solution.Sums.At(i, j))
		}
	}
	s.system.solve(change)
	for _, j := range s.fixed.empty {
		n[j] = n[j].Sub(change[j])
	}
}

// timesPenalty replaces n with a multiple of Λn whose largest entry is near 1.
// Λ may itself be below the range of float64, so the columns' scales are applied by their exponents alone.
func (s *Solver) timesPenalty(n []dd.Num) {
	n[gram.Ones], n[s.fixed.exempt] = dd.Num{}, dd.Num{}
	s.overScales(n)
	s.timesSquares(n)
	s.overScales(n)
}

// timesSquares replaces the coefficients n with Pn, in the columns that a [model.Penalty] covers.
func (s *Solver) timesSquares(n []dd.Num) {
	penalty := s.solution.Penalty()
	coef := slices.Clone(n)
	for j := range n {
		if penalty.Covers(j) {
			n[j] = dd.Num{}
		}
	}
	sizes := make([]float64, len(n)) // of what is added up in each entry
	for _, square := range penalty.Squares() {
		slope := combine(square.Entries, coef).Mul(square.Weight)
		size := 0.0
		for _, e := range square.Entries {
			size += math.Abs(e.Value.Hi * coef[e.Column].Hi * square.Weight.Hi)
		}
		for _, e := range square.Entries {
			n[e.Column] = n[e.Column].AddMul(e.Value, slope)
			sizes[e.Column] += math.Abs(e.Value.Hi) * size
		}
	}
	const rounding = 1e-28 // what is left of an entry that [Solver.freeEmptyColumns] has cancelled; empirical
	for _, j := range s.fixed.empty {
		if math.Abs(n[j].Hi) <= rounding*sizes[j] {
			n[j] = dd.Num{}
		}
	}
}

// overScales divides each entry of v by the scale of its column, and then all by a power of 2 near the largest.
func (s *Solver) overScales(v []dd.Num) {
	axes := s.solution.Sums.Axes
	largest := dd.NoExponent
	for j := range v {
		largest = max(largest, dd.Exponent(v[j].Hi)-axes[j].Exp)
	}
	for j := range v {
		v[j] = v[j].Ldexp(-axes[j].Exp - largest - 1)
	}
}

// orthonormalise makes v orthogonal to the earlier vectors and of length 1, by a step of Gram–Schmidt.
func orthonormalise(v []dd.Num, earlier [][]dd.Num) {
	for _, e := range earlier {
		kernel.AddMul(v, dd.Dot(v, e).Div(dd.Dot(e, e)).Neg(), e)
	}
	length := dd.Dot(v, v).Sqrt()
	for j := range v {
		v[j] = v[j].Div(length)
	}
}

// confirm requires the rows, if they are at hand, to keep a relation up to the rounding of their values.
// It takes the relation as coefficients, magnified until y is nothing beside it, so that the RSS is its squared length.
func (s *Solver) confirm(relation []dd.Num, d Dependence) error {
	const magnifyingExp = 200
	x := &s.solution
	magnified := make([]dd.Num, len(relation))
	rounding := 0.0
	for j, c := range relation {
		magnified[j] = c.Ldexp(magnifyingExp)
		rounding += math.Abs(c.Hi) * storageError(&x.Basis, j)
	}
	gradient, err := s.rows.Gradient(&x.Basis, magnified, true)
	if err != nil || gradient == nil {
		return err
	}
	length := dd.Ldexp(math.Sqrt(gradient[x.Y()].Hi), -magnifyingExp)
	if !(length <= rounding) {
		return s.dependenceError(d.Combination, false)
	}
	return nil
}
