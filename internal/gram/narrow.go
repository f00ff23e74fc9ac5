package gram

import (
	"github.com/lsq/lsq/internal/kernel"
)

// subtractsExactly reports, from Σ(x − shift)², that every x is within a factor of 2 of the shift (Sterbenz).
func subtractsExactly(shift, squares float64) bool { return shift == 0 || squares < shift*shift/5 }

// addNarrow adds a block that has one or two columns besides ones, straight
// from the caller's slices, if the axes suit it as they stand.
func (s *Sums) addNarrow(b *Block) bool {
	if len(b.Columns) > 4 || s.Count == 0 {
		return false
	}
	slots := make([]slot, 1, 4)
	for j := 1; j < len(b.Columns); j++ {
		c, a := &b.Columns[j], &s.Axes[j]
		switch {
		case c.IsOnes() && a.holdsOnes():
		case c.Lo != nil || c.Exp != a.Exp || !subtractsExactly(a.Shift, s.Square(j)/s.Weight()*BlockRows):
			return false
		default:
			slots = append(slots, slot{column: j})
		}
	}
	if len(slots) == 1 || len(slots) == 4 {
		return false
	}
	i, j := slots[1].column, slots[len(slots)-1].column
	var pair kernel.Pair
	pair.Sum(b.Columns[i].Hi, b.Columns[j].Hi, s.Axes[i].Shift, s.Axes[j].Shift)
	slots[0].squares = float64(b.Rows)
	for k := range slots[1:] {
		column, squares := slots[k+1].column, pair.Hi[2+2*k]
		shift := s.Axes[column].Shift
		if !(squares > smallestSquare && squares < LargestSquare) || !subtractsExactly(shift, squares) ||
			s.shiftWith(column, slots[0].squares, pair.Hi[k], squares) != shift {
			return false
		}
		slots[k+1].squares = squares
	}
	s.addPair(&pair, b.Rows, i, j)
	s.addErrors(b, slots)
	s.Count += b.Count
	return true
}

// addPair adds the sums of columns a and b, where b is a or comes after it.
func (s *Sums) addPair(pair *kernel.Pair, rows, a, b int) {
	s.G[0] = s.G[0].Plus(float64(rows))
	Accumulate(&s.G[Triangle(a)], pair.Hi[0], pair.Lo[0])
	Accumulate(&s.G[Triangle(a)+a], pair.Hi[2], pair.Lo[2])
	if b != a {
		Accumulate(&s.G[Triangle(b)], pair.Hi[1], pair.Lo[1])
		Accumulate(&s.G[Triangle(b)+a], pair.Hi[3], pair.Lo[3])
		Accumulate(&s.G[Triangle(b)+b], pair.Hi[4], pair.Lo[4])
	}
}
