package gram

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// A Factor stands for some sparse columns of a block, of which each row has at most one that is not 0, such as the
// indicators of a factor's levels. Its cost goes with the number of rows, and not of levels.
// The sparse columns have no values in the block, and their axes have no shift.
type Factor struct {
	Columns [BlockRows]int32 // for each row, the column that is not 0, or Ones if there is none
	Values  Column           // for each row, the value in that column; 1 if Values.Hi is nil
}

// At returns the value of row i, times 2^−exp.
func (f *Factor) At(i, exp int) dd.Num {
	if f.Values.Hi == nil {
		return dd.Of(dd.Ldexp(1, -exp))
	}
	return f.Values.At(i, Axis{Exp: exp})
}

// addFactors adds the sums of b's factors with the strips on the left, and with each other.
func (s *Sums) addFactors(b *Block, left []kernel.Strip, slots []slot) {
	const underflowed = 0x1p-1000 // stands for a sum of squares that has underflowed, so that OutOfRange sees it

	var few [16]int // keeps the starts of a small fit off the heap
	starts := few[:0]
	for k := range slots {
		starts = append(starts, Triangle(slots[k].column))
	}
	weights := &left[0]
	for f := range b.Factors {
		factor := &b.Factors[f]
		perSum, perRow := factor.errorShares(s.Count + float64(b.Rows))
		for i, column := range factor.Columns[:b.Rows] {
			j := int(column)
			if j == Ones {
				continue
			}
			a := &s.Axes[j]
			row := s.G[Triangle(j):][:j+1]
			z := dd.Of(1)
			weighted := dd.Num{Hi: weights.Hi[i], Lo: weights.Lo[i]} // w·z

			// The sums with the strips, and the column's own square.
			if factor.Values.Hi == nil && a.Exp == 0 { // z is 1, and multiplying by it would cost a fit 45% more
				for k, start := range starts {
					sum := &s.G[start+j]
					if other := slots[k].column; other < j {
						sum = &row[other]
					}
					v := dd.Sum(sum.Hi, left[k].Hi[i])
					*sum = dd.Ordered(v.Hi, (v.Lo+sum.Lo)+left[k].Lo[i])
				}
				row[j] = row[Ones]
			} else {
				z = factor.At(i, a.Exp)
				for k := range slots {
					sum := &s.G[index(j, slots[k].column)]
					*sum = sum.AddMul(z, dd.Num{Hi: left[k].Hi[i], Lo: left[k].Lo[i]})
				}
				weighted = weighted.Mul(z)
				row[j] = row[j].AddMul(weighted, z)
			}
			if row[j].Hi == 0 && z.Hi != 0 {
				row[j].Hi = underflowed
			}

			// The sums with the earlier factors.
			for g := range b.Factors[:f] {
				if other := int(b.Factors[g].Columns[i]); other != Ones {
					sum := &s.G[index(j, other)]
					*sum = sum.AddMul(weighted, b.Factors[g].At(i, s.Axes[other].Exp))
				}
			}
			a.Err += float64(perSum*row[j].Hi) + float64(perRow*weighted.Hi*z.Hi)
		}
	}
}

// errorShares returns what one row adds to eⱼ² for a sparse column, among n rows in all: a share of the column's sum
// of squares so far, and a share of the row's own w·z².
//
// Each sum is a run of at most n additions, each off by δ = 4u² of the two columns' lengths, or by 12u² with a product.
// The other column's squared bound is at least ε of its own, so nδ·(1 + 2nδ/ε) of this one's covers them.
// The row's own share is for the rounding of w·z, and for that of the values, as in addErrors.
func (f *Factor) errorShares(n float64) (perSum, perRow float64) {
	const weightingError = 64 * dd.U2
	eps := kernel.TileError(int(min(n, BlockRows)))
	delta := accumulateError
	if f.Values.Hi != nil {
		delta = addMulError
	}
	rounding := f.Values.Rounding
	return delta * (1 + 2*n*delta/eps), weightingError + float64(4*rounding*(rounding/eps))
}

// subtractFactors takes the terms of b's sparse columns from the residuals r.
func subtractFactors(r *kernel.Strip, b *Block, axes []Axis, coef []dd.Num) {
	subtract := func(i int, term dd.Num) {
		v := dd.Sum(r.Hi[i], -term.Hi)
		r.Hi[i], r.Lo[i] = v.Hi, (v.Lo-term.Lo)+r.Lo[i]
	}
	for f := range b.Factors {
		factor := &b.Factors[f]
		for i, j := range factor.Columns[:b.Rows] {
			if j == Ones {
				continue
			}
			if factor.Values.Hi == nil {
				subtract(i, coef[j].Ldexp(-axes[j].Exp))
			} else {
				subtract(i, coef[j].Mul(factor.At(i, axes[j].Exp)))
			}
		}
	}
	if d := &b.Deductions; d.Fitted != nil {
		for i, group := range d.Groups[:b.Rows] {
			subtract(i, d.Fitted[group].Neg())
		}
	}
}

// addFactors adds the products of the sparse columns with the weighted residuals.
func (g Gradient) addFactors(b *Block, s *Sums, weighted *kernel.Strip) {
	for f := range b.Factors {
		values := &b.Factors[f].Values
		for i, j := range b.Factors[f].Columns[:b.Rows] {
			if j == Ones {
				continue
			}
			v := dd.Triple{Hi: weighted.Hi[i], Lo: weighted.Lo[i]}
			by := b.WeightExp - s.WeightExp + values.Exp - s.Axes[j].Exp
			if values.Hi != nil {
				v = v.Mul(values.Triple(i))
				g[j] = g[j].Plus(dd.Ldexp(v.Tail, by))
			}
			g[j] = g[j].Plus(dd.Ldexp(v.Hi, by)).Plus(dd.Ldexp(v.Lo, by))
		}
	}
}

// OutOfRange reports whether some column is so short or so long that its products may have left the range of double-double.
// Only a sparse column can be, as it is not rescaled while its rows are added.
func (s *Sums) OutOfRange() bool {
	const nearOverflow = 0x1p900
	for j := range s.Axes {
		if square := s.Square(j); square != 0 && !(square >= smallestSquare && square < nearOverflow) {
			return true
		}
	}
	return false
}

// Row sets z to row i of b, as the axes store it. Its columns are those below y.
func (s *Sums) Row(z *Vector, b *Block, i int) {
	if b.Dense == nil {
		z.Support = nil
		z.Values = append(z.Values[:0], dd.Of(1))
		for j := 1; j < s.Y(); j++ {
			z.Values = append(z.Values, b.Columns[j].At(i, s.Axes[j]))
		}
		return
	}
	z.Reset(s.Y())
	z.Add(Ones, dd.Of(1))
	for _, j := range b.Dense[:len(b.Dense)-1] {
		z.Add(j, b.Columns[j].At(i, s.Axes[j]))
	}
	b.eachSparse(i, s.Axes, z.Add)
}

// eachSparse calls take with what the sparse columns hold in row i, as the axes store it.
// A column may come twice, and then holds the sum.
func (b *Block) eachSparse(i int, axes []Axis, take func(j int, z dd.Num)) {
	for f := range b.Factors {
		if j := int(b.Factors[f].Columns[i]); j != Ones {
			take(j, b.Factors[f].At(i, axes[j].Exp))
		}
	}
	if d := &b.Deductions; d.Entries != nil {
		for _, e := range d.Entries[d.Groups[i]] {
			take(e.Column, e.Value.Neg().Ldexp(-axes[e.Column].Exp))
		}
	}
}
