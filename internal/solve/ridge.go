package solve

import (
	"math"
	"math/big"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// A ridge penalty adds λ times the square of each of the caller's coefficients to the loss, but spares a constant.
// In the working columns that is γᵀΛγ for a diagonal Λ, so the equations become (G + Λ)γ = ZᵀWy.

// lambda returns Λⱼⱼ, the penalty on γⱼ² in the units of the sums.
func (s *Solver) lambda(j int) float64 {
	x := &s.solution
	if x.Ridge() == 0 || s.fixed.spares(j) {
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
		sums.Put(j, j, sums.At(j, j).Plus(s.lambda(j)))
	}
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
		unit := make([]dd.Num, j+1)
		unit[j] = dd.Of(1)
		addRowExactly(g, gamma, unit, s.lambda(j))
	}
	for _, row := range s.fixed.extraRows {
		addRowExactly(g, gamma, row, 1)
	}
}

// addRowExactly adds to the gradient g, at the coefficients gamma, a row with the given weight and a y of 0.
func addRowExactly(g, gamma []*big.Float, row []dd.Num, weight float64) {
	fitted := bigOf(dd.Num{}, 0)
	for j, a := range row {
		fitted.Add(fitted, new(big.Float).Mul(bigOf(a, 0), gamma[j]))
	}
	weighted := new(big.Float).Mul(fitted, big.NewFloat(weight))
	for j, a := range row {
		g[j].Sub(g[j], new(big.Float).Mul(bigOf(a, 0), weighted))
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

// timesPenalty replaces n with a multiple of Λn whose largest entry is near 1.
// Λⱼⱼ goes as 4^−Exp, and may itself be below the range of float64, so only the exponents are used.
func (s *Solver) timesPenalty(n []dd.Num) {
	axes := s.solution.Sums.Axes
	largest := dd.NoExponent
	for j := range n {
		if s.fixed.spares(j) {
			n[j] = dd.Num{}
		}
		largest = max(largest, dd.Exponent(n[j].Hi)-2*axes[j].Exp)
	}
	for j := range n {
		n[j] = n[j].Ldexp(-2*axes[j].Exp - largest - 1)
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
