package lsq

import (
	"math"

	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/solve"
)

// This file factors the normal equations of a fit, by Cramer's rule or by elimination, and judges their rank.

// A factoring solves the normal equations of every fit in the module.
type factoring struct {
	cramer cramer
	gauss  normalGauss
}

// Factor factors the system by Cramer's rule, if it is at most 3×3 and the rule is sure to be accurate.
// Otherwise it uses Gaussian elimination.
func (f *factoring) Factor(s *solve.System) (solve.Factors, error) {
	if 0 < s.N && s.N <= maxCramer && !s.Rule.HasDropped() && f.cramer.factorNormal(s) {
		return &f.cramer, nil
	}
	return &f.gauss, f.gauss.factorNormal(s)
}

// solvers is the pool of solvers, which bound the rounding error of a factoring and refine its answers.
// Package solve cannot import this one, so it is passed the factoring.
var solvers = solve.NewPool(func() solve.Factoring { return new(factoring) })

// factorNormal takes normal equations, and reports whether the rule is sure to solve them accurately.
//
// A determinant is off by up to 64u² times the product D of the diagonal, however
// small it is. For r the correlation of the last two columns, its six products
// come to at most (2 + 4|r|)·D, and cost 6u² of that. Its three terms are at most
// (1 − r²)·D, and √(1 − r²)·D between the other two, and cost 15u² and 19u² of
// those. The total is greatest near |r| = 1/2, at 52u²·D.
//
// With two weak directions that is far worse than elimination, so a small
// determinant is left to elimination. So is any chance of a dependent column,
// which elimination can name: there is none while the errors in the columns,
// each times its sensitivity, add up to less than 1. Half of that leaves a margin.
func (c *cramer) factorNormal(s *solve.System) bool {
	const mostPerturbation = 0.5

	n := s.N
	diagonal := 1.0
	for k := range n {
		diagonal *= s.G[k*n+k].Hi
	}
	if !c.factor(s.G, n) || c.det.Hi*solve.MaxCramerRatio < diagonal {
		return false
	}
	var sensitivity [maxCramer]float64
	perturbation := 0.0
	for k := range n {
		sensitivity[k] = math.Sqrt(c.cofactor[k*n+k].Hi / c.det.Hi)
		perturbation += sensitivity[k] * (s.StorageError(k) + s.SumError(k))
	}
	if !(perturbation < mostPerturbation) {
		return false
	}
	copy(s.Sensitivity, sensitivity[:])
	s.CramerError = solve.CramerRounding * diagonal / c.det.Hi
	return true
}

// A normalGauss is the elimination of normal equations, with what it needs to find their rank.
type normalGauss struct {
	gauss
	lower      []float64 // L⁻¹, as a lower triangle
	storage    []float64 // by column: the rounding error in the caller's values
	resolution []float64 // by column: the least squared length that the sums can resolve
}

// factorNormal eliminates in normal equations, and finds their rank.
//
// It takes the columns in order, which needs no pivoting as G is positive
// definite. Pivot k is the squared length of what remains of column k after the
// earlier ones are removed. That remainder is Σᵢ vᵢ·zᵢ, for v row k of L⁻¹, and
// G⁻¹ is the sum of v·vᵀ/pivot over all k.
func (g *normalGauss) factorNormal(s *solve.System) error {
	n := s.N
	*g = normalGauss{
		gauss:      gauss{n: n, a: s.G},
		lower:      gram.Zeroed(g.lower, gram.Triangle(n)),
		storage:    g.storage[:0],
		resolution: g.resolution[:0],
	}
	variance := s.Sensitivity // the diagonal of G⁻¹, whose roots are the sensitivities
	for k := range n {
		if err := s.Limits.Watch.Err(); err != nil {
			return err
		}
		g.storage = append(g.storage, s.StorageError(k))
		g.resolution = append(g.resolution, s.Resolution(k))
		v := g.remainder(k)
		pivot := g.a[k*n+k].Hi
		least, stored := g.leastPivot(v, s.Centred(k))
		dependent := !(pivot > least) && !s.IsConstant(k)
		if s.Rule.Settled { // an earlier factoring has decided the rank
			dependent = s.WasDropped(k)
		}
		if dependent {
			limit := max(math.Sqrt(least), stored)
			s.Dependent = append(s.Dependent, solve.Dependence{Unknown: k, Combination: v, Limit: limit})
			if !s.Rule.Drop {
				return nil
			}
			g.skip(k)
			continue
		}
		for i, c := range v {
			variance[i] += c * c / pivot
		}
		g.eliminate(k, true)
	}
	for k, v := range variance {
		s.Sensitivity[k] = math.Sqrt(v)
	}
	return nil
}

// leastPivot returns the pivot at or below which a column is dependent, and the rounding error that the
// caller's values put into its remainder v. The column's own sum of squares about its mean is centred.
//
// The column is dependent if the remainder is no longer than either
//   - the rounding in the caller's values, provided that the other columns, and
//     not the constant alone, have shortened it to an eighth; or
//   - what the sums can resolve.
func (g *normalGauss) leastPivot(v []float64, centred float64) (least, stored float64) {
	const shortening = 8

	unresolved := 0.0
	for i, c := range v {
		stored += math.Abs(c) * g.storage[i]
		unresolved += c * c * g.resolution[i]
	}
	return max(unresolved, min(stored*stored, centred/(shortening*shortening))), stored
}

// remainder returns row k of L⁻¹. It serves only bounds, so float64 is enough.
func (g *normalGauss) remainder(k int) []float64 {
	row := func(i int) []float64 { return g.lower[gram.Triangle(i):][:i+1] }
	m := g.a[k*g.n:][:k] // the multiples of the earlier rows that elimination added to row k
	v := row(k)
	v[k] = 1
	for i := 0; i < k; i += 4 {
		done := 0
		if i+4 <= k { // four rows at a time, as far as the shortest goes
			done = i + 1
			to := v[:done]
			a, b, c, d := row(i)[:done], row(i + 1)[:done], row(i + 2)[:done], row(i + 3)[:done]
			ma, mb, mc, md := m[i].Hi, m[i+1].Hi, m[i+2].Hi, m[i+3].Hi
			for l := range to {
				to[l] += (ma*a[l] + mb*b[l]) + (mc*c[l] + md*d[l])
			}
		}
		for q := i; q < min(i+4, k); q++ {
			for l, x := range row(q)[done:] {
				v[done+l] += m[q].Hi * x
			}
		}
	}
	return v
}
