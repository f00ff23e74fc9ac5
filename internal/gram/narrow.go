package gram

import "github.com/lsq/lsq/internal/kernel"

// A narrow block has only one or two columns besides ones, as a line has. kernel.Pair finds all its sums in one loop.

// The places of the sums in a kernel.Pair, for its columns a and b.
const (
	sumA = iota
	sumB
	sumAA
	sumAB
	sumBB
)

// subtractsExactly reports, from a bound on Σ(x − shift)², that every x − shift is exact in float64. By Sterbenz's
// lemma that is so if x is within a factor of 2 of the shift, and so if (x − shift)² ≤ shift²/4. The 5 leaves a margin.
func subtractsExactly(shift, squares float64) bool { return shift == 0 || squares < shift*shift/5 }

// addNarrow adds a narrow block without weights straight from the caller's slices, if the axes suit it as they stand.
// Otherwise it changes nothing, and returns false.
//
// Loading the block into a panel instead makes a long fit of one column about 30% slower.
func (s *Sums) addNarrow(b *Block) bool {
	if b.Dense != nil || len(b.Columns) > LineY+1 || s.Count == 0 {
		return false
	}
	slots := make([]slot, 1, LineY+1)
	slots[0].squares = float64(b.Rows)
	for j := 1; j < len(b.Columns); j++ {
		c := &b.Columns[j]
		if c.IsOnes() && s.Axes[j].holdsOnes() {
			continue
		}
		if !s.mayReadInPlace(j, c) {
			return false
		}
		slots = append(slots, slot{column: j})
	}
	columns := slots[1:]
	if len(columns) != 1 && len(columns) != 2 {
		return false
	}
	i, j := columns[0].column, columns[len(columns)-1].column
	var pair kernel.Pair
	pair.Sum(b.Columns[i].Hi, b.Columns[j].Hi, s.Axes[i].Shift, s.Axes[j].Shift)

	sums := [2]float64{pair.Hi[sumA], pair.Hi[sumB]}
	squares := [2]float64{pair.Hi[sumAA], pair.Hi[sumBB]}
	for k := range columns {
		if !s.axisSuits(columns[k].column, b.Rows, sums[k], squares[k]) {
			return false
		}
		columns[k].squares = squares[k]
	}
	s.addPair(&pair, b.Rows, i, j)
	s.addErrors(b, slots)
	s.Count += b.Count
	return true
}

// mayReadInPlace reports whether column j needs no scaling and has no low parts, and whether a block of rows like
// those so far would subtract its shift exactly.
func (s *Sums) mayReadInPlace(j int, c *Column) bool {
	a := &s.Axes[j]
	return c.Lo == nil && c.Exp == a.Exp && subtractsExactly(a.Shift, s.Square(j)/s.Weight()*BlockRows)
}

// axisSuits reports whether new rows with the given Σz and Σz² were in range, had their shift subtracted exactly,
// and call for no other shift.
func (s *Sums) axisSuits(j, rows int, sum, squares float64) bool {
	shift := s.Axes[j].Shift
	return squares > smallestSquare && squares < LargestSquare &&
		subtractsExactly(shift, squares) &&
		s.shiftWith(j, float64(rows), sum, squares) == shift
}

// isPlainPair reports whether the strips are the ones and two columns without low parts.
func isPlainPair(slots []slot) bool { return len(slots) == 3 && !slots[1].low && !slots[2].low }

// addPlainPair adds a narrow block that has been loaded into the panel, and has no weights or low parts.
//
// It is up to a tenth quicker than addProducts, and the two round the last bits of their sums differently.
func (s *Sums) addPlainPair(p *Panel, rows int) {
	var pair kernel.Pair
	pair.Sum(p.plain[1].Hi[:rows], p.plain[2].Hi[:rows], 0, 0)
	s.addPair(&pair, rows, p.slots[1].column, p.slots[2].column)
}

// addPair adds the sums of columns a and b, where b is a or comes after it.
func (s *Sums) addPair(pair *kernel.Pair, rows, a, b int) {
	s.G[0] = s.G[0].Plus(float64(rows))
	Accumulate(&s.G[Triangle(a)], pair.Hi[sumA], pair.Lo[sumA])
	Accumulate(&s.G[Triangle(a)+a], pair.Hi[sumAA], pair.Lo[sumAA])
	if b != a {
		Accumulate(&s.G[Triangle(b)], pair.Hi[sumB], pair.Lo[sumB])
		Accumulate(&s.G[Triangle(b)+a], pair.Hi[sumAB], pair.Lo[sumAB])
		Accumulate(&s.G[Triangle(b)+b], pair.Hi[sumBB], pair.Lo[sumBB])
	}
}
