package gram

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// A Factor stands for some sparse columns, of which each row has at most one that is not 0. It costs its rows, and not its levels.
// Those columns have no values in the block, and their axes have no shift.
type Factor struct {
	Columns [BlockRows]int32 // for each row, that one, or Ones for none
	Values  Column           // what it holds. With no Hi, that is 1.
}

// At returns the value of row i, times 2^−exp.
func (f *Factor) At(i, exp int) dd.Num {
	if f.Values.Hi == nil {
		return dd.Of(dd.Ldexp(1, -exp))
	}
	return f.Values.At(i, Axis{Exp: exp})
}

// addFactors adds the sums of b's factors with the strips on the left, and with each other.
//
// Each is a run of at most n = Count additions, each off by δ = 4u² of the two columns' lengths, or by 12u² with a product.
// The other column's squared bound is at least ε of its own, so nδ·(1 + 2nδ/ε) of this one's covers them.
func (s *Sums) addFactors(b *Block, left []kernel.Strip, slots []slot) {
	n, weights := s.Count+float64(b.Rows), &left[0]
	eps := kernel.TileError(int(min(n, BlockRows)))
	var few [16]int
	starts := few[:0] // of the slots' rows of sums
	for k := range slots {
		starts = append(starts, Triangle(slots[k].column))
	}
	for f := range b.Factors {
		factor, delta := &b.Factors[f], 4*dd.U2
		if factor.Values.Hi != nil {
			delta = 12 * dd.U2
		}
		share := delta * (1 + 2*n*delta/eps)
		rounding := 64*dd.U2 + float64(4*factor.Values.Rounding*(factor.Values.Rounding/eps)) // of w·z, and as in addErrors
		for i, column := range factor.Columns[:b.Rows] {
			j := int(column)
			if j == Ones {
				continue
			}
			a, row := &s.Axes[j], s.G[Triangle(j):][:j+1]
			weighted, z := dd.Num{Hi: weights.Hi[i], Lo: weights.Lo[i]}, dd.Of(1)
			if factor.Values.Hi == nil && a.Exp == 0 {
				for k, start := range starts {
					sum := &s.G[start+j]
					if column := slots[k].column; column < j {
						sum = &row[column]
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
			if row[j].Hi == 0 && z.Hi != 0 { // it has underflowed, which Faint is to see
				row[j].Hi = 0x1p-1000
			}
			for g := range b.Factors[:f] {
				if other := int(b.Factors[g].Columns[i]); other != Ones {
					sum := &s.G[index(j, other)]
					*sum = sum.AddMul(weighted, b.Factors[g].At(i, s.Axes[other].Exp))
				}
			}
			a.Err += float64(share*row[j].Hi) + float64(rounding*weighted.Hi*z.Hi)
		}
	}
}

// subtractFactors takes their terms from the residuals.
func subtractFactors(r *kernel.Strip, b *Block, axes []Axis, coef []dd.Num) {
	subtract := func(i int, term dd.Num) {
		v := dd.Sum(r.Hi[i], -term.Hi)
		r.Hi[i], r.Lo[i] = v.Hi, (v.Lo-term.Lo)+r.Lo[i]
	}
	for f := range b.Factors {
		factor := &b.Factors[f]
		for i, j := range factor.Columns[:b.Rows] {
			if j != Ones && factor.Values.Hi == nil {
				subtract(i, coef[j].Ldexp(-axes[j].Exp))
			} else if j != Ones {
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
			v, by := dd.Triple{Hi: weighted.Hi[i], Lo: weighted.Lo[i]}, b.WeightExp-s.WeightExp+values.Exp-s.Axes[j].Exp
			if values.Hi != nil {
				v = v.Mul(values.Triple(i))
				g[j] = g[j].Plus(dd.Ldexp(v.Tail, by))
			}
			g[j] = g[j].Plus(dd.Ldexp(v.Hi, by)).Plus(dd.Ldexp(v.Lo, by))
		}
	}
}

// Faint reports whether some column is so short or so long that its products may have left the range of double-double.
func (s *Sums) Faint() bool {
	for j := range s.Axes {
		if square := s.Square(j); square != 0 && !(square >= smallestSquare && square < 0x1p900) {
			return true
		}
	}
	return false
}

// Row sets z to row i of b, as the axes store it. Its columns are those below y.
func (s *Sums) Row(z *Vector, b *Block, i int) {
	if b.Dense == nil {
		z.Values, z.Support = append(z.Values[:0], dd.Of(1)), nil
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

// eachSparse offers what the sparse columns hold in row i, as the axes store it. A column may come twice, and then holds the sum.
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
