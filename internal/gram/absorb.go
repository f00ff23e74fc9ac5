package gram

import (
	"cmp"
	"math"
	"runtime"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// A factor's own block of MᵀM is diagonal. So eliminating it takes from each other column its weighted mean in each level.
//
// A dense column loses those row by row, before it is summed, so that nothing cancels. A sparse one
// would fill in, so its sums lose Σ W·m·mᵀ afterwards, over the levels' weights W and means m.

// Absorbed is what that leaves behind. It does not change once the sums are made, so results share it.
type Absorbed struct {
	Dense  []int // the dense columns, with y last
	Exps   []int // their means are stored times 2^−Exp, and those of sparse columns as they are
	Levels []Level
	Means  []Mean // a level's follow each other, one for each dense column

	between       []between // by column
	weightExp     int       // of those
	typicalShares int
}

// A Level has the weight Weight·2^Exp.
type Level struct {
	Weight dd.Num
	Exp    int
	Shares []Share // the means of the sparse columns, in order, where they are not 0
}

// A Share is the mean of a sparse column in one level.
type Share struct {
	Column int
	Mean   dd.Num
}

// A Mean is Origin + Offset. The origin is the value in one of the level's heaviest rows, so
// the offset is as small as the variation within the level, and is exactly 0 if there is none.
type Mean struct {
	Origin float64
	Offset dd.Num
}

// Num rounds the mean to two parts.
func (m Mean) Num() dd.Num { return m.Offset.Plus(m.Origin) }

// NewAbsorbed has room for that many levels.
func NewAbsorbed(dense, exps []int, levels int) *Absorbed {
	return &Absorbed{Dense: dense, Exps: exps, Levels: make([]Level, levels), Means: make([]Mean, levels*len(dense))}
}

// MeansOf returns those of a level.
func (a *Absorbed) MeansOf(level int) []Mean { return a.Means[level*len(a.Dense):][:len(a.Dense)] }

// SharesOfRow is the number of shares in the level of a typical row.
func (a *Absorbed) SharesOfRow() int { return a.typicalShares }

// Within takes the means from the dense columns of b, which keep three parts if exactly is set.
func (a *Absorbed) Within(b *Block, arena *Arena, exactly bool) {
	b.Absorbed = a
	for k, j := range a.Dense {
		if j == len(b.Columns) { // a block without y
			break
		}
		c, z, means, n := arena.rescaled(b.Columns[j], a.Exps[k]), arena.Strip(), a.Means[k:], len(a.Dense)
		b.Columns[j] = Column{Hi: z.Hi[:b.Rows], Lo: z.Lo[:b.Rows], Exp: c.Exp}
		if exactly {
			tail := arena.Strip().Hi[:b.Rows]
			for i, level := range b.Levels {
				m := &means[int(level)*n]
				v := c.triple(i).Plus(-m.Origin).Plus(-m.Offset.Hi).Plus(-m.Offset.Lo)
				z.Hi[i], z.Lo[i], tail[i] = v.Hi, v.Lo, v.Tail
			}
			b.Columns[j].Tail = tail
			continue
		}
		origins, offsets := &arena.Strip().Hi, arena.Strip()
		for i, level := range b.Levels { // a short loop, so that its cache misses overlap
			m := &means[int(level)*n]
			origins[i], offsets.Hi[i], offsets.Lo[i] = m.Origin, m.Offset.Hi, m.Offset.Lo
		}
		copy(z.Hi[:], c.Hi)
		clear(z.Lo[:])
		if kernel.Subtract(z, origins, dd.Of(1), b.Rows); c.Lo != nil {
			copy(origins[:], c.Lo)
			kernel.Subtract(z, origins, dd.Of(-1), b.Rows)
		}
		kernel.Subtract(z, &offsets.Hi, dd.Of(1), b.Rows)
		kernel.Subtract(z, &offsets.Lo, dd.Of(1), b.Rows)
		kernel.Multiply(z, z, &ones, b.Rows) // which brings the parts apart
	}
}

var ones = kernel.Strip{Hi: [BlockRows]float64(kernel.Ones)}

// weight returns that of a level, in units of 2^exp.
func (l *Level) weight(exp int) dd.Num { return l.Weight.Ldexp(l.Exp - exp) }

// Eliminate completes sums whose dense columns were taken Within the levels. v has seen all the rows.
//
// For n rows in the longest level, an offset is off by at most δ = (4n + 24)u² of the mean |x − origin|, and Within adds less than
// 8u² of it. That moves a sum by δ·‖x − origin‖·‖zᵢ‖, which addErrors shows how to cover. A sparse
// sum loses terms that are off by 2δ + 18u², in k steps that are each off by 12u², for a column that has k levels.
func (s *Sums) Eliminate(a *Absorbed, v *Averager, goroutines int, watch check.Watch) {
	for j := range s.Axes {
		s.SetShift(j, 0)
	}
	for j := 1; j < len(s.Axes); j++ {
		s.G[Triangle(j)] = dd.Num{}
	}
	delta, steps, before := float64(4*v.Longest+32)*dd.U2, make([]float64, len(s.Axes)), make([]float64, len(s.Axes))
	for j := range before {
		before[j] = s.Square(j)
	}
	offsets := make([]float64, len(a.Dense)) // Σ W·offset²
	for l := range a.Levels {
		level := &a.Levels[l]
		weight := level.weight(s.WeightExp)
		for k, m := range a.MeansOf(l) {
			offsets[k] += float64(weight.Hi * m.Offset.Hi * m.Offset.Hi)
		}
		for _, share := range level.Shares {
			steps[share.Column]++
		}
	}
	if len(a.Dense) < s.Y() {
		s.subtractShares(a, goroutines, watch)
	}
	s.SetAbsorbed(a)
	eps := kernel.TileError(int(min(s.Count/32+1, BlockRows))) // at most that of the blocks
	for k, j := range a.Dense {
		if s.Square(j) == 0 && s.Axes[j].Err == 0 {
			s.SetExp(j, a.Exps[k])
		}
		by, d := 2*(a.Exps[k]-s.Axes[j].Exp), v.Roundings[k]
		s.Axes[j].Err += float64(delta * (2 + delta/eps) * (s.Square(j) + min(dd.Ldexp(offsets[k], by), largestSquare)))
		s.Axes[j].Err += float64(4 * d * (d / eps) * s.Uncentred(j))
	}
	for j := 1; j < len(s.Axes); j++ {
		if steps[j] == 0 {
			continue
		}
		s.Axes[j].Err += float64((2*delta + float64(eps+(12*steps[j]+18)*dd.U2)) * before[j])
		for i := 0; s.Square(j) <= s.Axes[j].Err && i < len(s.Axes); i++ { // the levels explain it all
			s.G[index(i, j)] = dd.Num{}
		}
	}
}

// subtractShares takes Σ W·m·mᵀ from the sums of the sparse columns. Each goroutine has some rows of the triangle, and goes through all the levels.
func (s *Sums) subtractShares(a *Absorbed, goroutines int, watch check.Watch) {
	parts := min(cmp.Or(goroutines, 4), runtime.GOMAXPROCS(0), 4, 1+len(a.Levels)/(1+1<<20/s.Y()))
	Each(parts, 1, parts, s, func(s *Sums, from, to int) {
		border := func(part int) int { return int(float64(s.Y()) * math.Sqrt(float64(part)/float64(parts))) }
		var means Vector
		for l := range a.Levels {
			watch.Poll()
			means.Reset(s.Y())
			for _, share := range a.Levels[l].Shares {
				means.Add(share.Column, share.Mean.Ldexp(-s.Axes[share.Column].Exp))
			}
			means.addOuterRows(s.G, a.Levels[l].weight(s.WeightExp).Neg(), border(from), border(to))
		}
	})
}

// A Balance sums the weighted residuals of each level, which would be 0 but for rounding, and takes their part from a gradient.
// The sparse columns need that, as they keep their means. The rows of each level must follow each other.
type Balance struct {
	level int32
	sum   dd.Triple
}

func (v *Balance) add(g Gradient, b *Block, s *Sums, weighted *kernel.Strip) {
	by := b.WeightExp - s.WeightExp
	for i, level := range b.Levels {
		if level != v.level {
			v.Finish(g, s)
			v.level = level
		}
		v.sum = v.sum.Plus(dd.Ldexp(weighted.Hi[i], by)).Plus(dd.Ldexp(weighted.Lo[i], by))
	}
}

// Finish ends the latest level.
func (v *Balance) Finish(g Gradient, s *Sums) {
	sum := v.sum.Num()
	if v.sum = (dd.Triple{}); sum.Hi == 0 {
		return
	}
	level := &s.Absorbed.Levels[v.level]
	subtract := func(j int, x dd.Num) { g[j] = g[j].Plus(-x.Hi).Plus(-x.Lo) }
	for _, share := range level.Shares {
		subtract(share.Column, sum.Mul(share.Mean).Ldexp(-s.Axes[share.Column].Exp))
	}
	subtract(s.Y(), sum.Mul(sum.Div(level.Weight).Ldexp(s.WeightExp-level.Exp)))
}
