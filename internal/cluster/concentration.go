package cluster

import (
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// An estimate that is not a target can be asked for once the rows are gone, so one matrix must serve for them all.
//
// With whitened rows and B_g = Z_gᵀZ_g, the estimate in the unit direction d has the share dᵀB_g·d of its variance from
// unit g. Its concentration is the sum of the squares of those shares, which is 1/n for a mean of n equal units.
// By Cauchy's inequality that is at most dᵀ(ΣB_g²)d.

// leastConcentrated is the total leverage below which a unit is left out of ΣB_g². All such units together add no more
// than this to any concentration, and a large, even sample then costs nothing.
const leastConcentrated = 0.02

// Concentration returns ΣB_g² by rows, after the last unit. It is nil if no unit has much leverage, and for NeweyWest.
// If the rows are sparse, each term is B_g(ZᵀZ)⁻¹B_g. Units that were only iterated on are left out.
func (a *Accumulator) Concentration() []float64 { return a.concentration }

// concentrate adds the term of the current unit, for which the given rows of y have the same sums of products.
func (a *Accumulator) concentrate(y kernel.Matrix, count int, times float64) {
	u, width := &a.unit, a.problem.Width
	k := len(u.active)
	trace := 0.0
	for i := range count {
		trace += kernel.Inner(y.Row(i, k), u.solve(y.Row(i, k), &a.solved))
	}
	if trace < leastConcentrated {
		return
	}
	if a.concentration == nil {
		a.concentration = make([]float64, width*width)
	}
	for i := range count {
		solved := u.solve(y.Row(i, k), &a.solved)
		a.byColumn = gram.Zeroed(a.byColumn, k)
		image := a.byColumn // of row i, under B_g(ZᵀZ)⁻¹
		for j := range count {
			kernel.AddScaled(image, times*kernel.Inner(solved, y.Row(j, k)), y.Row(j, k))
		}
		for slot, v := range y.Row(i, k) {
			u.addScaled(a.concentration[u.active[slot]*width:][:width], v, image)
		}
	}
}
