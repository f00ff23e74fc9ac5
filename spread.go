package lsq

import (
	"math"
	"slices"
	"sync"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// A spread is what standard errors and intervals need. It costs more than the
// coefficients do, so it is worked out when it is first asked for.
type spread struct {
	once sync.Once
	*uncertainty
}

type uncertainty struct {
	inverse   []dd.Num // G⁻¹ by rows, indexed like γ
	relations []relation
	stdErr    []float64
}

// A relation held in every row of the fit: Σ combination[j]·zⱼ was 0, up to a length of limit.
type relation struct {
	alias
	combination []dd.Num
}

func (r *Result) uncertainty() *uncertainty {
	r.spread.once.Do(func() {
		var s system
		s.factor(&r.basis, rankRule{drop: true, settled: true, dropped: r.dropped}) // cannot fail
		u := &uncertainty{inverse: s.inverse()}
		for _, a := range s.aliases {
			v := make([]dd.Num, r.y())
			for j := range v {
				v[j] = r.sums.At(j, a.column).Neg()
			}
			s.solve(v)
			v[a.column] = dd.Of(1)
			u.relations = append(u.relations, relation{a, v})
		}
		u.stdErr = r.standardErrors(u.inverse)
		r.spread.uncertainty = u
	})
	return r.spread.uncertainty
}

// noise returns the standard deviation of a row of weight 1 as scale·2^exp, in the units of the sums.
func (r *Result) noise() (scale dd.Num, exp int) {
	if r.knownScale && r.constraints == nil {
		return dd.Of(1), -r.unit()
	}
	return r.meanSquare().Sqrt(), 0
}

// headroom is the exponent by which covariances are held down while they change
// basis. Far from a polynomial's centre they grow as the square of its coefficients.
const headroom = 400

// toCallerBothWays returns B·G⁻¹·Bᵀ·4^−headroom by rows, for B the map of toCaller.
func (r *Result) toCallerBothWays(inverse []dd.Num) []dd.Num {
	n := r.y()
	c := make([]dd.Num, n*n)
	for k, v := range inverse {
		c[k] = v.Ldexp(-2 * headroom)
	}
	for range 2 {
		for i := range n {
			r.toCaller(c[i*n:i*n+n], false)
		}
		for i := range n {
			for j := range i {
				c[i*n+j], c[j*n+i] = c[j*n+i], c[i*n+j]
			}
		}
	}
	return c
}

func (r *Result) standardErrors(inverse []dd.Num) []float64 {
	c, exps := r.toCallerBothWays(inverse), r.exps(nil)
	scale, exp := r.noise()
	se := make([]float64, len(r.coef))
	for j := 1; j < r.y(); j++ {
		se[j-1] = dd.Ldexp(c[j*r.y()+j].Sqrt().Mul(scale).Hi, exps[j]+exp+headroom)
		if slices.Contains(r.dropped, j) {
			se[j-1] = math.NaN()
		}
	}
	return se
}

// leverage returns zᵀG⁻¹z, and leaves G⁻¹z in work.
func (u *uncertainty) leverage(z []dd.Num, work *[]dd.Num) dd.Num {
	*work = gram.Zeroed(*work, len(z))
	for j, v := range z {
		if v.Hi != 0 {
			kernel.AddMul(*work, v, u.inverse[j*len(z):])
		}
	}
	return dot(z, *work)
}

func dot(a, b []dd.Num) (sum dd.Num) {
	for j, v := range a {
		sum = sum.AddMul(v, b[j])
	}
	return sum
}

// breaks returns the dropped column whose relation the row z does not keep, or 0.
// A relation is known only up to its limit, and less well the further z is from the data.
func (u *uncertainty) breaks(z []dd.Num, work *[]dd.Num) int {
	for _, rel := range u.relations {
		if miss := math.Abs(dot(rel.combination, z).Hi) / 8; miss > rel.limit &&
			miss > rel.limit*math.Sqrt(u.leverage(z, work).Hi) {
			return rel.column
		}
	}
	return 0
}
