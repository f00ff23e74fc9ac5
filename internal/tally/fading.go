package tally

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/rows"
)

// A fading holds the factors of Forget that are still to be applied. They wait with the pending rows, and become
// weights when those are summed, so that a call to Forget does not cost a pass over the sums. A nil one has none.
type fading struct {
	factors []float64 // by pending row: the factor that came just after it; it ends at the latest factor
	product float64   // of the factors, roughly
}

// postpone notes a factor that comes after that many pending rows, and reports whether it could.
func (f *fading) postpone(factor float64, pending int) bool {
	const leastProduct = 0x1p-32 // which keeps the weights of one block far from underflow

	product := factor
	if f.waiting() {
		product *= f.product
	}
	if pending == len(f.factors) || product < leastProduct {
		return false
	}
	for len(f.factors) < pending-1 {
		f.factors = append(f.factors, 1)
	}
	f.factors = append(f.factors, factor)
	f.product = product
	return true
}

// waiting reports whether any factor is still to be applied.
func (f *fading) waiting() bool { return f != nil && len(f.factors) > 0 }

// reset drops the factors, once they have been applied.
func (f *fading) reset() {
	if f != nil {
		f.factors = f.factors[:0]
	}
}

// count returns the number of observations in all, from the number in the sums and that of the pending rows.
func (f *fading) count(summed float64, pending int) float64 {
	if !f.waiting() {
		return summed + float64(pending)
	}
	for _, factor := range f.factors {
		summed = float64((summed + 1) * factor)
	}
	return summed + float64(pending-len(f.factors))
}

// addRows fades the sums s, and adds the pending rows with what is left of each. It leaves f and p as they are.
// If any factor is waiting, the rows must be bare, and s must have its squared sums.
func (f *fading) addRows(s *sums, p *rows.Pending) error {
	if !f.waiting() {
		return s.addRows(p)
	}
	var memory [gram.BlockRows]dd.Num
	shares := memory[:p.Rows]
	left := dd.Of(1)
	for i := p.Rows - 1; i >= 0; i-- {
		if i < len(f.factors) {
			left = left.Times(f.factors[i])
		}
		shares[i] = left
	}
	s.fade(left)
	s.faded.Weighted = s.faded.Weighted || p.Weighted()

	rounding := 2 * dd.U2 * float64(len(f.factors)+1) // bounds the relative error of a share times a weight
	addBare(&s.faded, p.Buffer, shares)
	s.faded.Sums.AllowWeightError(rounding)
	for i, share := range shares {
		shares[i] = share.Mul(share)
	}
	addBare(s.squared, p.Buffer, shares)
	s.squared.Sums.AllowWeightError(4 * rounding) // twice as much, and 6u² for the squaring
	return nil
}
