package absorb

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// The methods in this file give back what the sums have lost. Each takes the sums from which
// the factor was eliminated, and answers in the units of their axes.

// between describes a column's means in the levels: their own mean, and their sum of squares about that.
type between struct {
	mean, squares dd.Num
	exp           int
}

// add takes the column's mean m in a level of that weight. Until findBetween ends, b holds Σ W·m and Σ W·m².
func (b *between) add(weight, m dd.Num) {
	weighted := weight.Mul(m)
	b.mean = b.mean.Add(weighted)
	b.squares = b.squares.AddMul(weighted, m)
}

// addInFloat64 is add for a column whose figures serve only bounds.
func (b *between) addInFloat64(weight, m float64) {
	b.mean.Hi += float64(weight * m)
	b.squares.Hi += float64(weight * m * m)
}

// findBetween finds the variation between the levels in each of that many columns.
// A dense column is taken about its origin in a heavy level, so that little cancels.
func (f *Factor) findBetween(columns int) {
	heaviest := 0
	for l := range f.levels {
		if f.levels[l].exp > f.levels[heaviest].exp {
			heaviest = l
		}
	}
	f.between = make([]between, columns)
	f.weightExp = f.levels[heaviest].exp
	origins, y := f.meansOf(heaviest), len(f.dense)-1

	var total dd.Num
	for l := range f.levels {
		weight, means := f.levels[l].weightIn(f.weightExp), f.meansOf(l)
		total = total.Add(weight)
		for k, m := range means[:y] {
			f.between[f.dense[k]].addInFloat64(weight.Hi, (m.origin-origins[k].origin)+m.offset.Hi)
		}
		f.between[f.dense[y]].add(weight, dd.Sum(means[y].origin, -origins[y].origin).Add(means[y].offset))
		for _, share := range f.shares[l] {
			f.between[share.Column].add(weight, share.Value)
		}
	}
	for j := range f.between {
		b := &f.between[j]
		sum := b.mean
		b.mean = sum.Div(total)
		b.squares = b.squares.AddMul(sum.Neg(), b.mean)
		if b.squares.Hi < 0 {
			b.squares = dd.Num{}
		}
	}
	for k, j := range f.dense {
		f.between[j].mean = f.between[j].mean.Plus(origins[k].origin)
		f.between[j].exp = f.exps[k]
	}
	f.typicalShares = typicalLength(f.shares)
}

// typicalLength is the mean length of the lists, each weighted by its length, since a level with more shares has more rows.
func typicalLength(lists [][]gram.Entry) int {
	lengths, squares := 1.0, 0.0
	for _, list := range lists {
		n := float64(len(list))
		lengths += n
		squares += float64(n * n)
	}
	return int(squares / lengths)
}

// Between returns the mean of column j, and the part of its sum of squares about that mean which the levels explain.
// Either is capped where what is left of the column is nothing beside it, so that products stay in range.
func (f *Factor) Between(s *gram.Sums, j int) (mean, squares dd.Num) {
	const largestMean = 0x1p300 // the root of gram.LargestSquare
	b := &f.between[j]
	by := b.exp - s.Axes[j].Exp
	mean = b.mean.Ldexp(by)
	if !(math.Abs(mean.Hi) < largestMean) {
		mean = dd.Of(math.Copysign(largestMean, b.mean.Hi))
	}
	squares = b.squares.Ldexp(2*by + f.weightExp - s.WeightExp)
	if !(squares.Hi < gram.LargestSquare) {
		squares = dd.Of(gram.LargestSquare)
	}
	return mean, squares
}

// Uncentred returns the sum of squares that column j had about 0, before it lost its means.
func (f *Factor) Uncentred(s *gram.Sums, j int) float64 {
	mean, squares := f.Between(s, j)
	return s.Square(j) + squares.Hi + float64(mean.Hi*mean.Hi*s.Weight())
}

// Offsets returns, for each level, Σ coef·mean over the sparse columns, or nil if there are none.
func (f *Factor) Offsets(s *gram.Sums, coef []dd.Num) []dd.Num {
	if len(f.dense) == s.Y() {
		return nil
	}
	offsets := make([]dd.Num, len(f.levels))
	for l, shares := range f.shares {
		for _, share := range shares {
			offsets[l] = offsets[l].AddMul(coef[share.Column], stored(s, share))
		}
	}
	return offsets
}

// Means sets z to the means of all the columns in a level, y's included.
func (f *Factor) Means(s *gram.Sums, level int, z *gram.Vector) {
	z.Reset(len(s.Axes))
	for k, m := range f.meansOf(level) {
		z.Add(f.dense[k], m.num().Ldexp(f.exps[k]-s.Axes[f.dense[k]].Exp))
	}
	for _, share := range f.shares[level] {
		z.Add(share.Column, stored(s, share))
	}
}

// Constant returns what a level's own constant does for one of its rows:
// it supplies the level's mean y, and adds 1/W to the leverage of a weight of 1.
func (f *Factor) Constant(s *gram.Sums, level int) (y, leverage dd.Num) {
	l, k := &f.levels[level], len(f.dense)-1
	y = f.meansOf(level)[k].num().Ldexp(f.exps[k] - s.Axes[s.Y()].Exp)
	leverage = dd.Of(1).Div(l.weight).Ldexp(s.WeightExp - l.exp)
	return y, leverage
}

// Restore undoes [Factor.Eliminate]: it makes s the sums that there would be if no factor were absorbed.
func (f *Factor) Restore(s *gram.Sums) {
	centre := make([]dd.Num, len(s.Axes))
	for _, j := range f.dense {
		mean, _ := f.Between(s, j)
		centre[j] = dd.Of(-mean.Hi)
		s.Axes[j].Shift = mean.Hi
	}
	var z gram.Vector
	s.Put(gram.Ones, gram.Ones, dd.Num{})
	for l := range f.levels {
		f.Means(s, l, &z)
		for _, j := range f.dense {
			z.Add(j, centre[j])
		}
		z.Add(gram.Ones, dd.Of(1))
		z.AddOuter(s.G, f.levels[l].weightIn(s.WeightExp))
	}
}
