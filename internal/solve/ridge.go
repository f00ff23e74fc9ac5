package solve

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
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
	g[x.Y()] = g[x.Y()].Plus(penalty.Hi).Plus(penalty.Lo)
}
