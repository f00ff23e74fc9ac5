package solve

import (
	"math"
	"math/big"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// lambda is the penalty on γⱼ², in the units of the sums.
func (s *Solver) lambda(j int) float64 {
	x := &s.solution
	if x.Ridge() == 0 || j == gram.Ones || j == s.fixed.exempt {
		return 0
	}
	return dd.Ldexp(x.Ridge(), -2*x.Sums.Axes[j].Exp-x.Sums.WeightExp)
}

// addPenalty adds λ to the diagonal. The RSS that then comes out includes the penalty.
func (s *Solver) addPenalty() {
	x, sums := &s.solution, &s.solution.Sums
	for j := 1; x.Ridge() > 0 && j < x.Y(); j++ {
		if size := (dd.Exponent(x.Ridge()) - dd.Exponent(sums.Weight()) - sums.WeightExp) / 2; size > sums.Magnitude(j) && j != s.fixed.exempt {
			sums.SetExp(j, size)
		}
		diagonal := &sums.G[gram.Triangle(j)+j]
		*diagonal = diagonal.Plus(s.lambda(j))
	}
}

func (s *Solver) penalty() (sum dd.Num) {
	x := &s.solution
	for j := 1; x.Ridge() > 0 && j < x.Y(); j++ {
		sum = sum.AddMul(x.Gamma[j].Times(s.lambda(j)), x.Gamma[j])
	}
	return sum
}

// penalise adds the penalty's part to the sums of a refinement pass.
func (s *Solver) penalise(g gram.Gradient) {
	x := &s.solution
	if x.Ridge() == 0 {
		return
	}
	for j, gamma := range x.Gamma {
		pull := gamma.Times(-s.lambda(j))
		g[j] = g[j].Plus(pull.Hi).Plus(pull.Lo)
	}
	penalty := s.penalty()
	for _, row := range s.fixed.shares {
		value := dd.Dot(row, x.Gamma)
		for j, a := range row {
			pull := a.Mul(value.Neg())
			g[j] = g[j].Plus(pull.Hi).Plus(pull.Lo)
		}
		penalty = penalty.AddMul(value, value)
	}
	g[x.Y()] = g[x.Y()].Plus(penalty.Hi).Plus(penalty.Lo)
}

// penaliseExactly is penalise for a pass in math/big.
func (s *Solver) penaliseExactly(g, gamma []*big.Float) {
	x := &s.solution
	pullTowardsZero := func(row []dd.Num, weight float64) { // adds the row, with a y of 0
		value := bigOf(dd.Num{}, 0)
		for j, a := range row {
			value.Add(value, new(big.Float).Mul(bigOf(a, 0), gamma[j]))
		}
		weighted := new(big.Float).Mul(value, big.NewFloat(weight))
		for j, a := range row {
			g[j].Sub(g[j], new(big.Float).Mul(bigOf(a, 0), weighted))
		}
		g[x.Y()].Add(g[x.Y()], weighted.Mul(weighted, value))
	}
	for j := 1; x.Ridge() > 0 && j < x.Y(); j++ {
		pullTowardsZero(append(make([]dd.Num, j), dd.Of(1)), s.lambda(j))
	}
	for _, row := range s.fixed.shares {
		pullTowardsZero(row, 1)
	}
}

// shareOut deals with dependent columns whose penalty is too small beside them for the sums to resolve.
//
// Let Zn = 0. The minimum has ZᵀWr = Λγ, and so nᵀΛγ = 0. A further row Λn with a y of 0
// therefore leaves the minimum where it is, and at a length of 1 it makes the equations regular.
func (s *Solver) shareOut() error {
	x, system := &s.solution, &s.system
	for _, d := range system.Dependent {
		row, _ := system.cleanRelation(d)
		if err := s.confirm(row, d); err != nil {
			return err
		}
		largest := dd.NoExponent // λⱼ goes as 4^−Exp, and may itself be below the range of float64
		for j := range row {
			if j == gram.Ones || j == s.fixed.exempt {
				row[j] = dd.Num{}
			}
			largest = max(largest, dd.Exponent(row[j].Hi)-2*x.Sums.Axes[j].Exp)
		}
		for j := range row {
			row[j] = row[j].Ldexp(-2*x.Sums.Axes[j].Exp - largest - 1)
		}
		// The rows must not be nearly parallel, as they are where several relations share a heavily penalised column.
		for _, earlier := range s.fixed.shares {
			kernel.AddMul(row, dd.Dot(row, earlier).Div(dd.Dot(earlier, earlier)).Neg(), earlier)
		}
		for j, length := 0, dd.Dot(row, row).Sqrt(); j < len(row); j++ {
			row[j] = row[j].Div(length)
		}
		s.fixed.shares = append(s.fixed.shares, row)
	}
	for _, row := range s.fixed.shares {
		for i, a := range row {
			kernel.AddMul(x.Sums.G[gram.Triangle(i):][:i+1], a, row)
		}
	}
	if err := system.factor(x, RankRule{}); err != nil {
		return err
	}
	if len(system.Dependent) > 0 {
		return s.describe(system.Dependent[0].Combination, false)
	}
	return nil
}

// confirm requires the rows, if they are at hand, to keep a relation up to the rounding of their values.
func (s *Solver) confirm(relation []dd.Num, d Dependence) error {
	const exp = 200 // which leaves y nothing beside the relation
	x, magnified, stored := &s.solution, make([]dd.Num, len(relation)), 0.0
	for j, c := range relation {
		magnified[j], stored = c.Ldexp(exp), stored+math.Abs(c.Hi)*storageError(&x.Basis, j)
	}
	gradient, err := s.rows.Gradient(&x.Basis, magnified, true)
	if err == nil && gradient != nil && !(dd.Ldexp(math.Sqrt(gradient[x.Y()].Hi), -exp) <= stored) {
		return s.describe(d.Combination, false)
	}
	return err
}
