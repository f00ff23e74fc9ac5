package solve

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
)

// An Inverse is what standard errors and intervals need from a solution's equations.
type Inverse struct {
	g          []dd.Num // see Matrix
	deferred   atomic.Pointer[Solution]
	turn       sync.Mutex
	diagonal   []dd.Num // of that in the caller's columns, as Basis.CovarianceToCaller leaves it
	relations  []relation
	sandwiched bool // G is a covariance of another form
}

// A relation held in every row of the fit: Σ combination[j]·zⱼ was 0, up to a length of limit.
type relation struct {
	column      int // the dropped one
	combination []dd.Num
	limit       float64
}

// Find makes v, which is new, the inverse for x, which must not change afterwards. It fails only if it is cancelled.
// The inverse of a wide fit is large, and standard errors need only its diagonal, so the rest may wait for [Inverse.Matrix].
func (v *Inverse) Find(x *Solution, watch check.Watch) error {
	s := x.Pool.Open()
	defer s.Close()
	s.system.Limits.Watch = watch
	if !defersInverse(x) {
		if err := s.invert(v, x); err != nil {
			return err
		}
		v.diagonal, s.step = x.VariancesToCaller(v.diagonal, s.step, v.g)
		return nil
	}
	sensitivities := x.sensitivities
	if sensitivities == nil { // as in a loaded fit
		switch err := s.system.factor(x, RankRule{Settled: true}); err {
		case nil:
			sensitivities = s.sensitivitiesIfDeferred(x)
		case errNeedsDoubleDouble: // which only a tampered fit gives
		default:
			return err
		}
	}
	v.deferred.Store(x)
	v.diagonal = make([]dd.Num, x.Y())
	for j, root := range sensitivities {
		v.diagonal[j] = dd.Product(root, root).Ldexp(-2 * model.Headroom)
	}
	return nil
}

// Matrix returns G⁻¹ by rows, indexed by column, with zeros outside the unknowns.
func (v *Inverse) Matrix() []dd.Num {
	v.Complete(check.Watch{}) // which cannot fail without a context
	return v.g
}

// Complete finds the whole matrix now, if that was put off. It fails only if it is cancelled.
func (v *Inverse) Complete(watch check.Watch) error {
	if v.deferred.Load() == nil {
		return nil
	}
	v.turn.Lock()
	defer v.turn.Unlock()
	x := v.deferred.Load()
	if x == nil {
		return nil
	}
	s := x.Pool.Open()
	defer s.Close()
	s.system.Limits.Watch = watch
	if err := s.invert(v, x); err != nil {
		return err
	}
	v.deferred.Store(nil)
	return nil
}

// invert factors the sums of x again, and fills in the matrix and the relations of v.
func (s *Solver) invert(v *Inverse, x *Solution) error {
	system, y := &s.system, x.Y()
	v.g = gram.Zeroed(v.g, y*y)
	err := system.factor(x, x.settledRank())
	switch {
	case err == errNeedsDoubleDouble: // which only a tampered fit gives
		return nil
	case err != nil:
		return err
	case x.Precision.FactorsInFloat64():
		return system.float64s.invertInto(v.g, y, system.unknowns, system.Limits)
	}
	if s.step, err = invert(s.step, system.factors, system.N, system.Limits); err != nil {
		return err
	}
	for k, j := range system.unknowns {
		for l, i := range system.unknowns[:k+1] {
			entry := s.step[k*system.N+l]
			v.g[j*y+i], v.g[i*y+j] = entry, entry
		}
	}
	for _, d := range system.Dependent {
		v.relations = append(v.relations, relation{system.unknowns[d.Unknown], system.relation(d), d.Limit})
	}
	return nil
}

// Lend gives v, which is new, some memory: enough for two columns if it has 12 entries.
func (v *Inverse) Lend(room []dd.Num) {
	n := len(room) / 4
	v.diagonal, v.g = room[:0:n], room[n:n]
}

// Sandwich replaces the covariance G⁻¹ with G⁻¹·meat·G⁻¹, and returns the trace of G⁻¹·meat.
// The meat is a lower triangle, by rows, in the units of x's sums.
func (v *Inverse) Sandwich(x *Solution, meat []dd.Num, watch check.Watch) (trace float64, err error) {
	if err := v.Complete(watch); err != nil {
		return 0, err
	}
	y, g := x.Y(), v.Matrix()
	v.sandwiched = true
	left := make([]dd.Num, y*y)
	if err := multiply(left, g, y, false, watch, func(i, k int) dd.Num { return meat[gram.Triangle(max(i, k))+min(i, k)] }); err != nil {
		return 0, err
	}
	product := make([]dd.Num, y*y)
	if err := multiply(product, left, y, true, watch, func(i, k int) dd.Num { return g[i*y+k] }); err != nil {
		return 0, err
	}
	for i := range y {
		trace += left[i*y+i].Hi
		for k := range i + 1 {
			g[i*y+k], g[k*y+i] = product[i*y+k], product[i*y+k]
		}
	}
	v.diagonal, _ = x.VariancesToCaller(v.diagonal, left, g)
	return trace, nil
}

// slab is how many rows or columns of a large matrix stay in the cache, while all of another passes by.
const slab = 32

// multiply adds a·b to c, or only its lower triangle, for n×n matrices by rows.
func multiply(c, b []dd.Num, n int, lower bool, watch check.Watch, a func(i, k int) dd.Num) error {
	return parallel.Try(n, slab, 0, c, func(c []dd.Num, from, to int) error {
		for k := range n {
			if err := watch.Err(); err != nil {
				return err
			}
			for i := from; i < to; i++ {
				if m, row := a(i, k), c[i*n:i*n+n]; m.Hi != 0 && lower {
					kernel.AddMul(row[:i+1], m, b[k*n:])
				} else if m.Hi != 0 {
					kernel.AddMul(row, m, b[k*n:])
				}
			}
		}
		return nil
	})
}

// invert returns the n×n inverse that the factors stand for, in old's memory.
func invert(old []dd.Num, f Factors, n int, limits parallel.Limits) ([]dd.Num, error) {
	inverse := gram.Zeroed(old, n*n)
	if n <= 4*slab {
		return inverse, solveUnits(inverse, f, 0, n, limits.Watch)
	}
	return inverse, invertBySlabs(inverse, f, n, limits)
}

// invertBySlabs finds a few columns of a large inverse at a time, so that they stay in the cache.
func invertBySlabs(inverse []dd.Num, f Factors, n int, limits parallel.Limits) error {
	return parallel.Try(n, 2*slab, limits.Workers, inverse, func(inverse []dd.Num, from, to int) error {
		some := make([]dd.Num, n*(to-from))
		if err := solveUnits(some, f, from, to, limits.Watch); err != nil {
			return err
		}
		for i := range n {
			copy(inverse[i*n+from:i*n+to], some[i*(to-from):])
		}
		return nil
	})
}

// solveUnits fills a matrix of zeros with the columns from … to−1 of the inverse.
func solveUnits(b []dd.Num, f Factors, from, to int, watch check.Watch) error {
	for i := from; i < to; i++ {
		b[i*(to-from)+i-from] = dd.Of(1)
	}
	return f.SolveMany(b, to-from, watch)
}

// Diagonal returns entry (j, j) of the inverse in the caller's columns, as Basis.CovarianceToCaller leaves it.
func (v *Inverse) Diagonal(j int) float64 { return v.diagonal[j].Hi }

// StdErr returns the standard error of coefficient j, if a row of weight 1 has the
// standard deviation scale·2^exp in the units of the sums. It is NaN for a column that was dropped or is held.
func (v *Inverse) StdErr(x *Solution, j int, scale dd.Num, exp int) float64 {
	if slices.Contains(x.Dropped, j) || slices.Contains(x.Held(), j) {
		return math.NaN()
	}
	return dd.Ldexp(v.diagonal[j].Sqrt().Mul(scale).Hi, x.Exp(j)+exp+model.Headroom)
}

// Influence sets work to G⁻¹z for a working row.
func (v *Inverse) Influence(z *gram.Vector, work *[]dd.Num) {
	g, n := v.Matrix(), len(z.Values)
	*work = gram.Zeroed(*work, n)
	for j, zj := range z.Values {
		if zj.Hi != 0 {
			kernel.AddMul(*work, zj, g[j*n:])
		}
	}
}

// Leverage returns zᵀG⁻¹z for a working row. If that is crowded, it leaves G⁻¹z in work.
func (v *Inverse) Leverage(z *gram.Vector, work *[]dd.Num) dd.Num {
	if z.Crowded() {
		v.Influence(z, work)
		return z.Dot(*work)
	}
	return z.Form(v.Matrix())
}

// SandwichDiagonal returns that of G⁻¹·meat·G⁻¹ in the caller's columns, held down by the headroom. The meat is as for Sandwich.
func (v *Inverse) SandwichDiagonal(x *Solution, meat []dd.Num, watch check.Watch) ([]dd.Num, error) {
	y := x.Y()
	influence, half, diagonal := slices.Clone(v.Matrix()), make([]dd.Num, y), make([]dd.Num, y)
	for i := range y {
		if err := watch.Err(); err != nil {
			return nil, err
		}
		row := influence[i*y : i*y+y]
		for j := range row {
			row[j] = row[j].Ldexp(-model.Headroom / 2)
		}
		x.ToCaller(row)
		clear(half)
		for k, m := range meat[gram.Triangle(i):][:i+1] {
			if k == i {
				m = m.Scaled(0.5)
			}
			if m.Hi != 0 {
				kernel.AddMul(half, m, influence[k*y:])
			}
		}
		for j := range row {
			diagonal[j] = diagonal[j].AddMul(half[j].Scaled(2), row[j])
		}
	}
	return diagonal, nil
}

// Breaks returns the dropped column whose relation the row z does not keep, or model.NoColumn.
// A relation is known only up to its limit, and less well the further z is from the data.
func (v *Inverse) Breaks(z *gram.Vector, work *[]dd.Num) int {
	const margin = 8 // a new row may be rounded more than those of the fit were
	for _, r := range v.relations {
		if miss := math.Abs(z.Dot(r.combination).Hi) / margin; miss > r.limit && miss > r.limit*math.Sqrt(v.Leverage(z, work).Hi) {
			return r.column
		}
	}
	return model.NoColumn
}
