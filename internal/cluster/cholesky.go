package cluster

import (
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// Cholesky factors the n×n matrix g as UᵀU, in double-double. It replaces the upper triangle of g with U, and returns
// the lower triangular W = U⁻ᵀ, for which W·g·Wᵀ is the identity. It reports false if g is singular at that precision.
func Cholesky(g []dd.Num, n int, watch check.Watch) (w []dd.Num, ok bool, err error) {
	const leastPivot = 100 * dd.U2 // as a share of its diagonal entry; a smaller one is rounding error

	w = make([]dd.Num, n*n)
	for k := range n {
		if err := watch.Err(); err != nil {
			return nil, false, err
		}
		uRow, wRow := g[k*n+k:k*n+n], w[k*n:k*n+k+1]
		wRow[k] = dd.Of(1)
		diagonal := uRow[0].Hi
		for l := range k {
			if multiple := g[l*n+k].Neg(); multiple.Hi != 0 {
				kernel.AddMul(uRow, multiple, g[l*n+k:])
				kernel.AddMul(wRow[:l+1], multiple, w[l*n:])
			}
		}
		if !(uRow[0].Hi > leastPivot*diagonal) {
			return nil, false, nil
		}
		factor := dd.Of(1).Div(uRow[0].Sqrt())
		for _, row := range [...][]dd.Num{uRow, wRow} {
			for j := range row {
				row[j] = row[j].Mul(factor)
			}
		}
	}
	return w, true, nil
}
