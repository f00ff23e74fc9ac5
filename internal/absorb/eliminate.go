package absorb

import (
	"cmp"
	"math"
	"runtime"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// Eliminate completes the sums s, whose dense columns were taken [Factor.Within] the levels. v has seen all the rows.
//
// For n rows in the longest level, an offset is off by at most δ = (4n + 24)u² of the mean |x − origin|, and Within adds
// less than 8u² of it. That moves a sum by δ·‖x − origin‖·‖zᵢ‖, which is covered as gram covers a rounded column.
// A sparse sum loses terms that are off by 2δ + 18u², in k steps that are each off by 12u², for a column that has k levels.
func (f *Factor) Eliminate(s *gram.Sums, v *Averager, limits parallel.Limits) error {
	before := make([]float64, len(s.Axes)) // each column's sum of squares
	for j := range s.Axes {
		s.SetShift(j, 0)
	}
	for j := 1; j < len(s.Axes); j++ {
		s.Put(j, gram.Ones, dd.Num{})
		before[j] = s.Square(j)
	}
	if len(f.dense) < s.Y() {
		if err := f.subtractShares(s, limits); err != nil {
			return err
		}
	}
	f.findBetween(len(s.Axes))

	delta := float64(4*v.longest+32) * dd.U2
	eps := kernel.TileError(int(min(s.Count/parallel.MostChunks+1, gram.BlockRows))) // at most that of the blocks
	f.boundDense(s, v.roundings, delta, eps)
	f.boundSparse(s, before, delta, eps)
	return nil
}

// boundDense extends the error bounds of the dense columns, for the error δ in the means and the rounding of their values.
func (f *Factor) boundDense(s *gram.Sums, roundings []float64, delta, eps float64) {
	offsets := make([]float64, len(f.dense)) // Σ W·offset²
	for l := range f.levels {
		weight := f.levels[l].weightIn(s.WeightExp)
		for k, m := range f.meansOf(l) {
			offsets[k] += float64(weight.Hi * m.offset.Hi * m.offset.Hi)
		}
	}
	for k, j := range f.dense {
		if s.Square(j) == 0 && s.Axes[j].Err == 0 {
			s.SetExp(j, f.exps[k])
		}
		aboutOrigins := s.Square(j) + min(dd.Ldexp(offsets[k], 2*(f.exps[k]-s.Axes[j].Exp)), gram.LargestSquare)
		s.Axes[j].Err += float64(delta * (2 + delta/eps) * aboutOrigins)
		s.Axes[j].Err += float64(4 * roundings[k] * (roundings[k] / eps) * f.Uncentred(s, j))
	}
}

// boundSparse extends the error bounds of the sparse columns, whose sums of squares were as in before until they lost
// their means. A column of which no more than that bound is left is one that the levels explain, and becomes 0.
func (f *Factor) boundSparse(s *gram.Sums, before []float64, delta, eps float64) {
	steps := make([]float64, len(s.Axes))
	for _, shares := range f.shares {
		for _, share := range shares {
			steps[share.Column]++
		}
	}
	for j := 1; j < len(s.Axes); j++ {
		if steps[j] == 0 {
			continue
		}
		s.Axes[j].Err += float64((2*delta + float64(eps+(12*steps[j]+18)*dd.U2)) * before[j])
		if s.Square(j) <= s.Axes[j].Err {
			for i := range s.Axes {
				s.Put(i, j, dd.Num{})
			}
		}
	}
}

// subtractShares takes Σ W·m·mᵀ from the sums of the sparse columns.
// Each goroutine has some rows of the triangle, and goes through all the levels.
func (f *Factor) subtractShares(s *gram.Sums, limits parallel.Limits) error {
	const mostParts, leastWork = 4, 1 << 20 // as each part reads every level again
	repaid := 1 + len(f.levels)/(1+leastWork/s.Y())
	parts := min(cmp.Or(limits.Workers, mostParts), runtime.GOMAXPROCS(0), mostParts, repaid)

	// The parts of the triangle have equal areas.
	border := func(part int) int { return int(float64(s.Y()) * math.Sqrt(float64(part)/float64(parts))) }
	return parallel.Try(parts, 1, parts, s, func(s *gram.Sums, from, to int) error {
		var means gram.Vector
		for l, shares := range f.shares {
			if err := limits.Watch.Err(); err != nil {
				return err
			}
			means.Reset(s.Y())
			for _, share := range shares {
				means.Add(share.Column, stored(s, share))
			}
			means.AddOuterRows(s.G, f.levels[l].weightIn(s.WeightExp).Neg(), border(from), border(to))
		}
		return nil
	})
}

// stored returns the mean of a sparse column as the axes of s would store it.
func stored(s *gram.Sums, share gram.Entry) dd.Num {
	return share.Value.Ldexp(-s.Axes[share.Column].Exp)
}

// A Balance corrects a gradient ZᵀWr. The weighted residuals of a level would add up to 0 but for rounding, and the sparse
// columns, which keep their means, would magnify what they do add up to. The rows of each level must follow each other.
type Balance struct {
	factor   *Factor
	sums     *gram.Sums
	gradient gram.Gradient
	level    int32
	sum      dd.Triple // of that level's weighted residuals
}

// NewBalance returns a balance for a gradient on the axes of s.
func (f *Factor) NewBalance(s *gram.Sums, g gram.Gradient) Balance {
	return Balance{factor: f, sums: s, gradient: g}
}

// Add takes the weighted residuals of a block, which gram.Gradient.AddBlock has returned.
func (v *Balance) Add(b *gram.Block, weighted *kernel.Strip) {
	by := b.WeightExp - v.sums.WeightExp
	for i, level := range b.Deductions.Groups {
		if level != v.level {
			v.Finish()
			v.level = level
		}
		v.sum = v.sum.Plus(dd.Ldexp(weighted.Hi[i], by)).Plus(dd.Ldexp(weighted.Lo[i], by))
	}
}

// Finish ends the latest level, and takes its part from the gradient.
func (v *Balance) Finish() {
	sum := v.sum.Num()
	v.sum = dd.Triple{}
	if sum.Hi == 0 {
		return
	}
	s, g, level := v.sums, v.gradient, &v.factor.levels[v.level]
	subtract := func(j int, x dd.Num) { g[j] = g[j].Plus(-x.Hi).Plus(-x.Lo) }
	for _, share := range v.factor.shares[v.level] {
		subtract(share.Column, sum.Mul(share.Value).Ldexp(-s.Axes[share.Column].Exp))
	}
	subtract(s.Y(), sum.Mul(sum.Div(level.weight).Ldexp(s.WeightExp-level.exp)))
}
