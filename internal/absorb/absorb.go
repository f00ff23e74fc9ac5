// Package absorb removes a factor of many levels (the "fixed effects") from a least-squares problem, so that
// the rest is solved as if the factor were not there.
//
// A factor's own block of MᵀM is diagonal. Eliminating it therefore takes from each other column its weighted mean in
// each level, which is the "within" transformation. A fit with an absorbed factor goes through these steps:
//
//  1. An [Averager] makes a pass over the rows, level by level, and fills a [Factor] with the means.
//  2. [Factor.Within] takes them from the dense columns of each block, before the block is summed, so that nothing cancels.
//  3. A sparse column would fill in, so [Factor.Eliminate] takes Σ W·m·mᵀ from its sums afterwards, over the levels'
//     weights W and means m.
//  4. The solver sees ordinary sums that have no constant. If it refines, a [Balance] corrects each gradient.
//  5. The Factor stays with the fit, and gives back what the sums have lost: each level's own constant and leverage,
//     and the variation between the levels.
package absorb

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/wire"
)

// A Factor is the weight of each level, and the means of the columns in it.
// It does not change once it has been eliminated from the sums, so results share it.
type Factor struct {
	dense  []int // the dense columns, with y last
	exps   []int // their means are stored times 2^−exp, and those of sparse columns as they are
	levels []level
	means  []mean         // a level's follow each other, one for each dense column
	shares [][]gram.Entry // by level: the means of the sparse columns, in order, where they are not 0

	between       []between // by column
	weightExp     int       // of the weights in between
	typicalShares int
}

// A level has the weight weight·2^exp.
type level struct {
	weight dd.Num
	exp    int
}

// weightIn returns the level's weight in units of 2^exp.
func (l *level) weightIn(exp int) dd.Num { return l.weight.Ldexp(l.exp - exp) }

// A mean is origin + offset. The origin is the value in one of the level's heaviest rows, so the
// offset is as small as the variation within the level, and is exactly 0 if there is none.
type mean struct {
	origin float64
	offset dd.Num
}

// num rounds the mean to two parts.
func (m mean) num() dd.Num { return m.offset.Plus(m.origin) }

// NewFactor has room for that many levels. dense lists the dense columns, with y last, and exps their scales.
func NewFactor(dense, exps []int, levels int) *Factor {
	return &Factor{
		dense:  dense,
		exps:   exps,
		levels: make([]level, levels),
		means:  make([]mean, levels*len(dense)),
		shares: make([][]gram.Entry, levels),
	}
}

// meansOf returns the means of the dense columns in a level.
func (f *Factor) meansOf(level int) []mean { return f.means[level*len(f.dense):][:len(f.dense)] }

// IsDense reports whether column j loses its means row by row.
func (f *Factor) IsDense(j int) bool {
	_, found := slices.BinarySearch(f.dense, j)
	return found
}

// SharesOfRow is the number of sparse columns that have a mean in the level of a typical row.
func (f *Factor) SharesOfRow() int { return f.typicalShares }

// Within takes the means from the columns of b, whose rows have these levels. The dense columns keep three parts
// if exactly is set, and otherwise two. The sparse ones get deductions, whose fitted values are those of [Factor.Offsets].
func (f *Factor) Within(b *gram.Block, levels []int32, offsets []dd.Num, arena *gram.Arena, exactly bool) {
	b.Deductions = gram.Deductions{Groups: levels, Entries: f.shares, Fitted: offsets}
	for k, j := range f.dense {
		if j == len(b.Columns) { // a block without y
			break
		}
		column := rescaled(b.Columns[j], f.exps[k], arena)
		if exactly {
			b.Columns[j] = f.lessMeansExactly(column, k, levels, arena)
		} else {
			b.Columns[j] = f.lessMeans(column, k, levels, arena)
		}
	}
}

// lessMeans returns c, which is dense column k, less its mean in each row's level.
func (f *Factor) lessMeans(c gram.Column, k int, levels []int32, arena *gram.Arena) gram.Column {
	rows, means, width := len(c.Hi), f.means[k:], len(f.dense)
	z, origins, offsets := arena.Strip(), &arena.Strip().Hi, arena.Strip()
	for i, level := range levels { // a short loop, so that its cache misses overlap
		m := &means[int(level)*width]
		origins[i] = m.origin
		offsets.Hi[i], offsets.Lo[i] = m.offset.Hi, m.offset.Lo
	}
	copy(z.Hi[:], c.Hi)
	clear(z.Lo[:])
	kernel.Subtract(z, origins, dd.Of(1), rows)
	if c.Lo != nil {
		copy(origins[:], c.Lo)
		kernel.Subtract(z, origins, dd.Of(-1), rows)
	}
	kernel.Subtract(z, &offsets.Hi, dd.Of(1), rows)
	kernel.Subtract(z, &offsets.Lo, dd.Of(1), rows)
	kernel.Multiply(z, z, &ones, rows) // which brings the two parts apart
	return gram.Column{Hi: z.Hi[:rows], Lo: z.Lo[:rows], Exp: c.Exp}
}

var ones = kernel.Strip{Hi: [gram.BlockRows]float64(kernel.Ones)}

// lessMeansExactly is lessMeans in three parts, for refinement.
func (f *Factor) lessMeansExactly(c gram.Column, k int, levels []int32, arena *gram.Arena) gram.Column {
	rows, means, width := len(c.Hi), f.means[k:], len(f.dense)
	z, tail := arena.Strip(), arena.Strip().Hi[:rows]
	for i, level := range levels {
		m := &means[int(level)*width]
		v := c.Triple(i).Plus(-m.origin).Plus(-m.offset.Hi).Plus(-m.offset.Lo)
		z.Hi[i], z.Lo[i], tail[i] = v.Hi, v.Lo, v.Tail
	}
	return gram.Column{Hi: z.Hi[:rows], Lo: z.Lo[:rows], Tail: tail, Exp: c.Exp}
}

// rescaled returns the same values as c, with that Exp.
func rescaled(c gram.Column, exp int, arena *gram.Arena) gram.Column {
	for _, part := range [...]*[]float64{&c.Hi, &c.Lo, &c.Tail} {
		if *part != nil && c.Exp != exp {
			*part = gram.Load(&arena.Strip().Hi, *part, c.Exp-exp)
		}
	}
	c.Exp = exp
	return c
}

// Code describes the saved form of a factor with that many levels, which has been eliminated from the sums s.
func (f *Factor) Code(c *wire.Codec, s *gram.Sums, levels int) {
	exp := func(e *int) { c.Int(e, -gram.LargestExp, gram.LargestExp) }
	last := gram.Ones
	wire.List(c, &f.dense, s.Y(), func(j *int) {
		c.Int(j, last+1, s.Y())
		last = *j
	})
	c.Require(last == s.Y() && len(f.dense) <= math.MaxInt/levels, "dense columns")
	wire.Array(c, &f.exps, len(f.dense), exp)
	wire.Array(c, &f.means, len(f.dense)*levels, func(m *mean) {
		c.Finite(&m.origin)
		c.Num(&m.offset)
	})
	next := 0
	wire.Array(c, &f.levels, levels, func(l *level) {
		c.Num(&l.weight)
		exp(&l.exp)
		if next == len(f.shares) { // in reading
			f.shares = append(f.shares, nil)
		}
		wire.List(c, &f.shares[next], s.Y(), func(share *gram.Entry) {
			c.Int(&share.Column, 1, s.Y())
			c.Num(&share.Value)
			c.Require(!f.IsDense(share.Column), "sparse column")
		})
		next++
	})
	c.Require(!slices.ContainsFunc(s.Axes, func(a gram.Axis) bool { return a.Shift != 0 }), "shifts")
	if c.Reading() {
		f.findBetween(len(s.Axes))
	}
}
