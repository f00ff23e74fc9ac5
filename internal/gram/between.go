package gram

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// These methods give back what the sums lose with an absorbed factor: the variation between its levels.

// between describes a column's means: their own mean, and their sum of squares about that.
type between struct {
	mean, squares dd.Num
	exp           int
}

// SetAbsorbed makes a, which is new, that of the sums, and finds those. Each dense column is taken about its origin in a heavy level.
func (s *Sums) SetAbsorbed(a *Absorbed) {
	var total dd.Num
	heaviest := 0
	for l := range a.Levels {
		if a.Levels[l].Exp > a.Levels[heaviest].Exp {
			heaviest = l
		}
	}
	s.Absorbed, a.between, a.weightExp = a, make([]between, len(s.Axes)), a.Levels[heaviest].Exp
	origins, y := a.MeansOf(heaviest), len(a.Dense)-1
	shares, squares := 1.0, 0.0 // a level with more shares has more rows
	for l := range a.Levels {
		weight := a.Levels[l].weight(a.weightExp)
		add := func(b *between, m dd.Num) {
			weighted := weight.Mul(m)
			b.mean, b.squares = b.mean.Add(weighted), b.squares.AddMul(weighted, m)
		}
		n := float64(len(a.Levels[l].Shares))
		total, shares, squares = total.Add(weight), shares+n, squares+float64(n*n)
		means := a.MeansOf(l)
		for k, m := range means[:y] { // which serve only bounds
			b, d := &a.between[a.Dense[k]], (m.Origin-origins[k].Origin)+m.Offset.Hi
			b.mean.Hi, b.squares.Hi = b.mean.Hi+float64(weight.Hi*d), b.squares.Hi+float64(weight.Hi*d*d)
		}
		add(&a.between[a.Dense[y]], dd.Sum(means[y].Origin, -origins[y].Origin).Add(means[y].Offset))
		for _, share := range a.Levels[l].Shares {
			add(&a.between[share.Column], share.Mean)
		}
	}
	a.typicalShares = int(squares / shares)
	for j := range a.between {
		b := &a.between[j]
		sum := b.mean
		b.mean = sum.Div(total)
		if b.squares = b.squares.AddMul(sum.Neg(), b.mean); b.squares.Hi < 0 {
			b.squares = dd.Num{}
		}
	}
	for k, j := range a.Dense {
		a.between[j].mean, a.between[j].exp = a.between[j].mean.Plus(origins[k].Origin), a.Exps[k]
	}
}

// Between returns the mean of column j, and the part of its variation that the levels explain, as the axis would store them.
func (s *Sums) Between(j int) (mean, squares dd.Num) {
	a := s.Absorbed
	b := &a.between[j]
	by := b.exp - s.Axes[j].Exp
	mean, squares = b.mean.Ldexp(by), b.squares.Ldexp(2*by+a.weightExp-s.WeightExp)
	if !(squares.Hi < largestSquare) { // beside which what is left of the column is nothing
		squares = dd.Of(largestSquare)
	}
	if !(math.Abs(mean.Hi) < 0x1p300) {
		mean = dd.Of(math.Copysign(0x1p300, b.mean.Hi))
	}
	return mean, squares
}

// Offsets returns, for each level, Σ coef·mean over the sparse columns, or nil if there are none.
func (s *Sums) Offsets(coef []dd.Num) []dd.Num {
	if s.Absorbed == nil || len(s.Absorbed.Dense) == s.Y() {
		return nil
	}
	offsets := make([]dd.Num, len(s.Absorbed.Levels))
	for l := range offsets {
		for _, share := range s.Absorbed.Levels[l].Shares {
			offsets[l] = offsets[l].AddMul(coef[share.Column], share.Mean.Ldexp(-s.Axes[share.Column].Exp))
		}
	}
	return offsets
}

// LevelMeans sets z to those of a level, y's included, as the axes would store them.
func (s *Sums) LevelMeans(z *Vector, level int) {
	a := s.Absorbed
	z.Reset(len(s.Axes))
	for k, m := range a.MeansOf(level) {
		z.Add(a.Dense[k], m.Num().Ldexp(a.Exps[k]-s.Axes[a.Dense[k]].Exp))
	}
	for _, share := range a.Levels[level].Shares {
		z.Add(share.Column, share.Mean.Ldexp(-s.Axes[share.Column].Exp))
	}
}

// LevelOf returns two things about the level of row i of b, which are 0 if no factor is absorbed:
// its mean y as the axis would store it, and the leverage that its own constant gives a row of weight 1.
func (s *Sums) LevelOf(b *Block, i int) (y, leverage dd.Num) {
	a := s.Absorbed
	if a == nil {
		return y, leverage
	}
	level, k := &a.Levels[b.Levels[i]], len(a.Dense)-1
	return a.MeansOf(int(b.Levels[i]))[k].Num().Ldexp(a.Exps[k] - s.Axes[s.Y()].Exp), dd.Of(1).Div(level.Weight).Ldexp(s.WeightExp - level.Exp)
}

// Pool makes s the sums that there would be if no factor were absorbed.
func (s *Sums) Pool() {
	a := s.Absorbed
	if a == nil {
		return
	}
	centre := make([]dd.Num, len(s.Axes))
	for _, j := range a.Dense {
		mean, _ := s.Between(j)
		centre[j], s.Axes[j].Shift = dd.Of(-mean.Hi), mean.Hi
	}
	var z Vector
	s.G[Ones] = dd.Num{}
	for l := range a.Levels {
		s.LevelMeans(&z, l)
		for _, j := range a.Dense {
			z.Add(j, centre[j])
		}
		z.Add(Ones, dd.Of(1))
		z.AddOuter(s.G, a.Levels[l].weight(s.WeightExp))
	}
	s.Absorbed = nil
}
