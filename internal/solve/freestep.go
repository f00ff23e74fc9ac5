package solve

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// The ridge changes at each penalty of a path, and to factor n columns again costs as much as n/6 solutions. So the
// factors M may keep an earlier ridge. The equations are then M + Δ for a diagonal Δ, and the method of conjugate
// gradients solves them with M as its preconditioner. It needs no product with G, as it can keep track of M·direction.

// mostRidgeFall is how many times the ridge may fall before the factors must be built again.
// It bounds the condition number of M⁻¹·(M + Δ).
const mostRidgeFall = 8

// findStep sets a.step to the way from γ to the minimum over the free coefficients, without their bounds.
func (a *activeSet) findStep() error {
	a.steps++
	a.step = a.step[:0]
	for _, j := range a.free {
		a.step = append(a.step, a.columns[j].slope.Neg())
	}
	if slices.ContainsFunc(a.free, func(j int) bool { return a.ridgeChange(j) != 0 }) {
		return a.solveByConjugateGradients(a.step)
	}
	a.factors.solve(a.step)
	return nil
}

// ridgeChange returns Δ for free column j: its ridge, less the one that it has in the factors.
func (a *activeSet) ridgeChange(j int) float64 {
	ridge, _ := a.pivotRule(j)
	return ridge - a.columns[j].factoredRidge
}

// solveByConjugateGradients replaces b with (M + Δ)⁻¹·b, about as accurately as factors in float64 would.
func (a *activeSet) solveByConjugateGradients(b []dd.Num) error {
	const (
		tolerance      = 1e-28 // for the squared residual, as a share of the first
		mostIterations = 50    // which reach the tolerance at a condition number of mostRidgeFall
	)
	residual := slices.Clone(b)
	solved := make([]dd.Num, len(b))    // M⁻¹·residual
	direction := make([]dd.Num, len(b)) // of the next move
	image := make([]dd.Num, len(b))     // M·direction
	change := make([]dd.Num, len(b))    // (M + Δ)·direction
	clear(b)

	var first, last float64 // squared residuals, in the norm of M⁻¹
	for iteration := range mostIterations {
		if err := a.watch.Err(); err != nil {
			return err
		}
		copy(solved, residual)
		a.factors.solve(solved)
		square := dd.Dot(residual, solved).Hi
		var kept dd.Num // the share of the last direction in the next
		if iteration == 0 {
			first = square
		} else {
			kept = dd.Of(square / last)
		}
		if !(square > tolerance*first) {
			break
		}
		last = square
		for k, j := range a.free {
			direction[k] = solved[k].AddMul(kept, direction[k])
			image[k] = residual[k].AddMul(kept, image[k])
			change[k] = image[k].AddMul(dd.Of(a.ridgeChange(j)), direction[k])
		}
		length := dd.Of(square).Div(dd.Dot(direction, change))
		kernel.AddMul(b, length, direction)
		kernel.AddMul(residual, length.Neg(), change)
	}
	return nil
}
