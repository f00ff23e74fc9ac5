package lsq

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// lambda is the penalty on γⱼ², in the units of the sums.
func (b *basis) lambda(j int) float64 {
	if b.ridge() == 0 || j == 0 || j == b.constraints.exempt {
		return 0
	}
	return dd.Ldexp(b.ridge(), -2*b.sums.Axes[j].Exp-b.sums.WeightExp)
}

// addPenalty adds λ to the diagonal. The RSS that then comes out includes the penalty.
func (b *basis) addPenalty() {
	s := &b.sums
	for j := 1; b.ridge() > 0 && j < b.y(); j++ {
		if size := (dd.Exponent(b.ridge()) - dd.Exponent(s.Weight()) - s.WeightExp) / 2; size > s.Magnitude(j) && j != b.constraints.exempt {
			s.SetExp(j, size)
		}
		diagonal := &s.G[gram.Triangle(j)+j]
		*diagonal = diagonal.Plus(b.lambda(j))
	}
}

func (r *Result) penalty() (sum dd.Num) {
	for j := 1; r.ridge() > 0 && j < r.y(); j++ {
		sum = sum.AddMul(r.gamma[j].Times(r.lambda(j)), r.gamma[j])
	}
	return sum
}

// penalise adds the penalty's part to the sums of a refinement pass.
func (r *Result) penalise(g gram.Gradient) {
	if r.ridge() == 0 {
		return
	}
	for j, gamma := range r.gamma {
		pull := gamma.Times(-r.lambda(j))
		g[j] = g[j].Plus(pull.Hi).Plus(pull.Lo)
	}
	penalty := r.penalty()
	g[r.y()] = g[r.y()].Plus(penalty.Hi).Plus(penalty.Lo)
}
