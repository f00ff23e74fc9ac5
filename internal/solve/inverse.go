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

// An Inverse is G⁻¹ for a solution's equations, from which standard errors and intervals come.
// After [Inverse.Sandwich] it holds a sandwich covariance in the place of G⁻¹.
type Inverse struct {
	g          []dd.Num   // the matrix; read it through Matrix
	diagonal   []dd.Num   // in the caller's columns, as Basis.CovarianceToCaller leaves it
	relations  []relation // one for each dropped column
	sandwiched bool       // g is a sandwich

	deferred   atomic.Pointer[Solution] // whose matrix has yet to be found, or nil
	completing sync.Mutex               // held while it is found
}

// A relation is a linear dependence that held in every row of the fit: Σ combination[j]·zⱼ was 0,
// up to a length of limit.
type relation struct {
	column      int // the dropped one
	combination []dd.Num
	limit       float64
}

// Lend gives a new inverse some memory, which spares a small fit an allocation. 12 entries are enough for two columns.
func (v *Inverse) Lend(room []dd.Num) {
	n := len(room) / 4
	v.diagonal = room[:0:n]
	v.g = room[n:n]
}

// Find makes v, which is new, the inverse for x, which must not change afterwards. It fails only if it is cancelled.
// The inverse of a wide fit is large, and standard errors need only its diagonal, so the rest may wait for
// [Inverse.Matrix] or [Inverse.Complete].
func (v *Inverse) Find(x *Solution, watch check.Watch) error {
	s := x.Pool.Open()
	defer s.Close()
	s.system.Limits.Watch = watch
	if defersInverse(x) {
		return s.deferInverse(v, x)
	}
	if err := s.invert(v, x); err != nil {
		return err
	}
	v.diagonal, s.step = x.VariancesToCaller(v.diagonal, s.step, v.g)
	return nil
}

// Matrix returns G⁻¹ by rows, indexed by column, with zeros outside the unknowns.
func (v *Inverse) Matrix() []dd.Num {
	v.Complete(check.Watch{}) // cannot fail without a context
	return v.g
}

// Complete finds the whole matrix now, if [Inverse.Find] put that off. It fails only if it is cancelled.
// Several goroutines may call it at once.
func (v *Inverse) Complete(watch check.Watch) error {
	if v.deferred.Load() == nil {
		return nil
	}
	v.completing.Lock()
	defer v.completing.Unlock()
	x := v.deferred.Load()
	if x == nil { // another goroutine has found it meanwhile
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
	system := &s.system
	y := x.Y()
	v.g = gram.Zeroed(v.g, y*y)
	err := system.factor(x, x.settledRank())
	switch {
	case tampered(err):
		return nil
	case err != nil:
		return err
	case system.penalised && system.sumsOutdoFactors() && system.inflation > MostInflation:
		precise := *x
		precise.Precision = model.DoubleDouble
		return s.invert(v, &precise)
	case system.inFloat64():
		return system.float64s.invertInto(v.g, y, system.unknowns, system.Limits)
	}
	s.step, err = inverseOf(s.step, system.factors, system.N, system.Limits)
	if err != nil {
		return err
	}
	for k, j := range system.unknowns {
		for l, i := range system.unknowns[:k+1] {
			entry := s.step[k*system.N+l]
			v.g[j*y+i], v.g[i*y+j] = entry, entry
		}
	}
	for _, d := range system.Dependent {
		v.relations = append(v.relations, relation{
			column:      system.unknowns[d.Unknown],
			combination: system.relation(d),
			limit:       d.Limit,
		})
	}
	return nil
}

// slab is how many rows or columns of a large matrix stay in the cache, while all of another passes by.
const slab = 32

// inverseOf returns the n×n inverse that the factors stand for, by rows, in old's memory if it fits.
func inverseOf(old []dd.Num, f Factors, n int, limits parallel.Limits) ([]dd.Num, error) {
	inverse := gram.Zeroed(old, n*n)
	if n <= 4*slab {
		return inverse, solveUnits(inverse, f, 0, n, limits.Watch)
	}
	return inverse, invertBySlabs(inverse, f, n, limits)
}

// invertBySlabs finds a few columns of a large inverse at a time, so that they stay in the cache, and so that
// goroutines can share the work. Even on one goroutine, that saves a sixth of a fit with 700 columns.
func invertBySlabs(inverse []dd.Num, f Factors, n int, limits parallel.Limits) error {
	return parallel.Try(n, 2*slab, limits.Workers, inverse, func(inverse []dd.Num, from, to int) error {
		width := to - from
		columns := make([]dd.Num, n*width)
		if err := solveUnits(columns, f, from, to, limits.Watch); err != nil {
			return err
		}
		for i := range n {
			copy(inverse[i*n+from:i*n+to], columns[i*width:])
		}
		return nil
	})
}

// solveUnits fills a matrix of zeros with the columns from … to−1 of the inverse.
func solveUnits(b []dd.Num, f Factors, from, to int, watch check.Watch) error {
	width := to - from
	for i := from; i < to; i++ {
		b[i*width+i-from] = dd.Of(1)
	}
	return f.SolveMany(b, width, watch)
}

// Diagonal returns entry (j, j) of the inverse in the caller's columns, as Basis.CovarianceToCaller leaves it.
func (v *Inverse) Diagonal(j int) float64 { return v.diagonal[j].Hi }

// StdErr returns the standard error of coefficient j, if a row of weight 1 has the standard deviation scale·2^exp in
// the units of the sums. It is NaN for a column that was dropped or is held.
func (v *Inverse) StdErr(x *Solution, j int, scale dd.Num, exp int) float64 {
	if slices.Contains(x.Dropped, j) || slices.Contains(x.Held(), j) {
		return math.NaN()
	}
	return dd.Ldexp(v.diagonal[j].Sqrt().Mul(scale).Hi, x.Exp(j)+exp+model.Headroom)
}

// Influence sets work to G⁻¹z for a working row.
func (v *Inverse) Influence(z *gram.Vector, work *[]dd.Num) {
	g := v.Matrix()
	n := len(z.Values)
	*work = gram.Zeroed(*work, n)
	for j, zj := range z.Values {
		if zj.Hi != 0 {
			kernel.AddMul(*work, zj, g[j*n:])
		}
	}
}

// Leverage returns zᵀG⁻¹z for a working row. If z is [gram.Vector.IsDense], it leaves G⁻¹z in work.
func (v *Inverse) Leverage(z *gram.Vector, work *[]dd.Num) dd.Num {
	if z.IsDense() {
		v.Influence(z, work)
		return z.Dot(*work)
	}
	return z.QuadraticForm(v.Matrix())
}

// Breaks returns the dropped column whose relation the row z does not keep, or model.NoColumn. Such a row has no
// estimable prediction. A relation is known only up to its limit, and less well the further z is from the data.
func (v *Inverse) Breaks(z *gram.Vector, work *[]dd.Num) int {
	const margin = 8 // a new row may be rounded more than those of the fit were
	for _, r := range v.relations {
		miss := math.Abs(z.Dot(r.combination).Hi) / margin
		if miss > r.limit && miss > r.limit*math.Sqrt(v.Leverage(z, work).Hi) {
			return r.column
		}
	}
	return model.NoColumn
}
