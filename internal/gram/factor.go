package gram

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// A Factor stands for some columns of zeros and ones, of which each row has at most one. It costs its rows, and not its levels.
// Those columns have no values in the block, and their axes have no shift.
type Factor struct {
	Columns [BlockRows]int32 // for each row, the one that holds its 1, or Ones for none
}

// addFactors adds the sums of b's factors with the strips on the left, and with each other.
//
// Each is a run of at most n = Count additions, each off by 4u² of the two columns' lengths. The other
// column's squared bound is at least ε of its own, so 4nu²·(1 + 4nu²/ε) of this one's covers them.
func (s *Sums) addFactors(b *Block, left []kernel.Strip, slots []slot) {
	n := s.Count + float64(b.Rows)
	share := 4 * dd.U2 * (1 + 8*n*dd.U2/kernel.TileError(int(min(n, BlockRows))))
	weights := &left[0]
	for f := range b.Factors {
		for i, column := range b.Factors[f].Columns[:b.Rows] {
			j := int(column)
			if j == Ones {
				continue
			}
			a := &s.Axes[j]
			one := dd.Ldexp(1, -a.Exp)
			for k := range slots {
				accumulate(&s.G[index(j, slots[k].column)], float64(one*left[k].Hi[i]), float64(one*left[k].Lo[i]))
			}
			for g := range b.Factors[:f+1] {
				if other := int(b.Factors[g].Columns[i]); other != Ones {
					both := dd.Ldexp(one, -s.Axes[other].Exp)
					accumulate(&s.G[index(j, other)], float64(both*weights.Hi[i]), float64(both*weights.Lo[i]))
				}
			}
			a.Err += float64(share*s.Square(j)) + float64(64*dd.U2*one*one*weights.Hi[i]) // the second is for the rounding of w·z
		}
	}
}

// subtractFactors takes their terms from the residuals.
func subtractFactors(r *kernel.Strip, b *Block, axes []Axis, coef []dd.Num) {
	for f := range b.Factors {
		for i, j := range b.Factors[f].Columns[:b.Rows] {
			if j != Ones {
				c := coef[j].Ldexp(-axes[j].Exp)
				v := dd.Sum(r.Hi[i], -c.Hi)
				r.Hi[i], r.Lo[i] = v.Hi, (v.Lo-c.Lo)+r.Lo[i]
			}
		}
	}
}

// addFactors adds the weighted residuals of each level.
func (g Gradient) addFactors(b *Block, s *Sums, weighted *kernel.Strip) {
	for f := range b.Factors {
		for i, j := range b.Factors[f].Columns[:b.Rows] {
			if j != Ones {
				by := b.WeightExp - s.WeightExp - s.Axes[j].Exp
				g[j] = g[j].Plus(dd.Ldexp(weighted.Hi[i], by)).Plus(dd.Ldexp(weighted.Lo[i], by))
			}
		}
	}
}

// Faint reports whether some column is so short that its products may have lost their low parts to underflow.
func (s *Sums) Faint() bool {
	for j := range s.Axes {
		if square := s.Square(j); square != 0 && square < smallestSquare {
			return true
		}
	}
	return false
}
