package gram

import (
	"errors"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// ErrNotFinite says that a block holds a NaN or an infinity. It is for the caller to find the row, and name it.
var ErrNotFinite = errors.New("a value in the block is not finite")

// AddBlock adds b's rows to the sums: it loads the columns into the panel's strips, adds their products, and extends
// the error bound. An error is [ErrNotFinite] or that of the panel's watch, and leaves s unusable.
func (s *Sums) AddBlock(b *Block, p *Panel) error {
	if b.Rows == 0 {
		return nil
	}
	if s.Count == 0 {
		s.WeightExp = b.WeightExp
	}
	weighted := b.Weights != nil || s.WeightExp != 0
	if !weighted && s.addNarrow(b) {
		return nil
	}
	used, err := s.loadBlock(b, p, weighted)
	if err != nil {
		return err
	}
	slots := p.slots[:used]
	switch {
	case s.Float64:
		err = s.addInFloat64(p, used, b.Rows, weighted)
	case !weighted && isPlainPair(slots):
		s.addPlainPair(p, b.Rows)
	default:
		err = s.addProducts(p, used, b.Rows, weighted)
	}
	if err != nil {
		return err
	}
	if len(b.Factors) > 0 {
		s.addFactors(b, p.leftStrips(used, weighted), slots)
	}
	s.addErrors(b, slots)
	s.Count += b.Count
	s.LogWeight += b.LogWeight
	return nil
}

// loadBlock puts b's weights and dense columns in the panel, and returns the number of strips that it has used.
// A column that its axis stores as zeros gets no strip.
func (s *Sums) loadBlock(b *Block, p *Panel, weighted bool) (used int, err error) {
	filled := b.Filled()
	p.prepare(len(filled)+1, b.Rows, weighted)
	p.slots[0].squares = float64(b.Rows)
	if weighted {
		p.slots[0].squares = s.loadWeights(b, p)
	}
	used = 1
	for _, j := range filled {
		scan, finite := s.loadColumn(j, &b.Columns[j], p, used, weighted)
		if !finite {
			return 0, ErrNotFinite
		}
		if scan.Max != 0 {
			p.slots[used].low = scan.Low != 0
			used++
		}
	}
	return used, nil
}

// loadWeights puts the weights in p.weighted[0], on the scale of s, and returns their sum.
func (s *Sums) loadWeights(b *Block, p *Panel) float64 {
	ones, loaded := &p.plain[0], &p.weighted[0]
	weights := b.Weights
	if weights == nil {
		weights = ones
	}
	sum, _ := kernel.Multiply(loaded, weights, ones, b.Rows)
	if b.WeightExp == s.WeightExp {
		return sum
	}
	s.setWeightExp(floorEven(max(s.weightMagnitude(), b.WeightExp+dd.Exponent(sum))))
	by := b.WeightExp - s.WeightExp
	Load(&loaded.Hi, loaded.Hi[:b.Rows], by)
	Load(&loaded.Lo, loaded.Lo[:b.Rows], by)
	return dd.Ldexp(sum, by)
}

// loadColumn puts column j in strip k. If the new rows call for another scale or shift, it moves the column's axis,
// and loads the column again.
func (s *Sums) loadColumn(j int, c *Column, p *Panel, k int, weighted bool) (scan kernel.Scan, finite bool) {
	const mostMoves = 8 // a float64 mean is a little off, so the shift may need a few moves to settle
	a := &s.Axes[j]
	if c.IsOnes() && (s.Count == 0 || a.holdsOnes()) {
		a.Shift = 1
		return scan, true
	}
	if a.Exp != c.Exp && s.onlyZeros(j) {
		s.SetExp(j, c.Exp)
	}
	rescaled := false
	for moves := 0; ; moves++ {
		scan = p.load(k, c, a)
		sum, squares := scan.Sum, scan.Squares
		if weighted && scan.Max != 0 {
			sum, squares = kernel.Multiply(&p.weighted[k], &p.weighted[0], &p.plain[k], len(c.Hi))
		}
		tooLarge := !(scan.Squares <= LargestSquare) // or not finite
		tooSmall := scan.Max != 0 && squares+s.Square(j) < smallestSquare
		if (tooLarge || tooSmall) && !rescaled {
			largest := Largest(c.Hi)
			if !dd.Finite(largest) {
				return scan, false
			}
			s.SetExp(j, RoomyExp(max(s.Magnitude(j), c.Exp+dd.Exponent(largest))))
			rescaled = true
			continue
		}
		shift := s.shiftWith(j, p.slots[0].squares, sum, squares)
		if shift == a.Shift || moves >= mostMoves {
			p.slots[k].column = j
			p.slots[k].squares = squares
			return scan, true
		}
		s.SetShift(j, shift)
	}
}

// onlyZeros reports whether column j has been exactly 0 in every row so far, so that any scale suits it.
func (s *Sums) onlyZeros(j int) bool {
	return s.Axes[j].Shift == 0 && s.Square(j) == 0 && s.Axes[j].Err == 0
}

// addProducts adds the product of every pair of strips, in double-double. A call of the kernel takes two strips on the
// left against kernel.Width on the right, and those stay in the cache while the left ones pass by.
func (s *Sums) addProducts(p *Panel, used, rows int, weighted bool) error {
	left := p.leftStrips(used, weighted)
	slots := p.slots[:used]
	for first := 0; first < used; first += kernel.Width {
		if err := p.Watch.Err(); err != nil {
			return err
		}
		for i := first; i < used; i += 2 {
			pair := left[i:min(i+2, used)]
			last := min(i+len(pair), first+kernel.Width) - 1
			kernel.Tiles(&p.products, pair, p.plain[first:], last-first+1, rows, p.lows(i, first, last, weighted))
			for row := range pair {
				sums := s.G[Triangle(slots[i+row].column):]
				addRow(sums, slots[first:min(i+row, last)+1], p.products[row][:])
			}
		}
	}
	return nil
}

// addRow adds products to a row of sums, at the slots' columns. It goes one at a time until the columns
// that are left are consecutive and fill whole vectors, which saves about a tenth of a wide fit.
func addRow(sums []dd.Num, slots []slot, products []dd.Num) {
	end := slots[len(slots)-1].column + 1
	for k := range slots {
		j := slots[k].column
		if rest := len(slots) - k; end-j == rest && rest%lanes == 0 {
			kernel.AddMul(sums[j:end], dd.Of(1), products[k:])
			return
		}
		Accumulate(&sums[j], products[k].Hi, products[k].Lo)
	}
}

// addErrors extends the error bound, once the products of the slots have been added.
//
// Errors of at most aᵢaⱼ and bᵢbⱼ add up to at most √(aᵢ² + bᵢ²)·√(aⱼ² + bⱼ²), so the squares add: ε for the block,
// and 4u² for Accumulate. A column x = z + shift that is rounded by δ moves a sum by δ‖xⱼ‖·‖zᵢ‖, which is
// (δ‖xⱼ‖/√ε)·(√ε‖zᵢ‖). The 4 in that part is 2 for the rounding of either column, times 2 in ‖x‖² ≤ 2(‖z‖² + ‖shift‖²).
func (s *Sums) addErrors(b *Block, slots []slot) {
	eps := kernel.TileError(b.Rows)
	if s.Float64 {
		eps = kernel.InnersError(b.Rows)
	}
	for _, slot := range slots {
		j := slot.column
		a := &s.Axes[j]
		a.Err += float64(eps*slot.squares) + float64(accumulateError*s.Square(j))
		if j != Ones && b.Columns[j].Rounding != 0 {
			delta := b.Columns[j].Rounding
			squares := slot.squares + float64(a.Shift*a.Shift*slots[0].squares)
			a.Err += float64(4 * delta * (delta / eps) * squares)
		}
	}
}
