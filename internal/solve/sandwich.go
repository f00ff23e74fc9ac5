package solve

import (
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
)

// Sandwich replaces the covariance G⁻¹ with G⁻¹·meat·G⁻¹, and returns the trace of G⁻¹·meat.
// The meat is a lower triangle, by rows, in the units of x's sums.
func (v *Inverse) Sandwich(x *Solution, meat []dd.Num, watch check.Watch) (trace float64, err error) {
	if err := v.Complete(watch); err != nil {
		return 0, err
	}
	v.sandwiched = true
	g := v.Matrix()
	y := x.Y()
	meatAt := func(i, k int) dd.Num { return meat[gram.Triangle(max(i, k))+min(i, k)] }
	inverseAt := func(i, k int) dd.Num { return g[i*y+k] }

	half := make([]dd.Num, y*y) // meat·G⁻¹
	if err := addProduct(half, meatAt, g, y, wholeMatrix, watch); err != nil {
		return 0, err
	}
	sandwich := make([]dd.Num, y*y)
	if err := addProduct(sandwich, inverseAt, half, y, lowerTriangle, watch); err != nil {
		return 0, err
	}
	for i := range y {
		trace += half[i*y+i].Hi
		for k := range i + 1 {
			g[i*y+k], g[k*y+i] = sandwich[i*y+k], sandwich[i*y+k]
		}
	}
	v.diagonal, _ = x.VariancesToCaller(v.diagonal, half, g) // half is only scratch by now
	return trace, nil
}

// AddOuter adds d·dᵀ to the covariance, for a direction d in the working columns of x.
func (v *Inverse) AddOuter(x *Solution, d []dd.Num) {
	g, y := v.Matrix(), x.Y()
	for i, multiple := range d {
		kernel.AddMul(g[i*y:i*y+y], multiple, d)
	}
	v.diagonal, _ = x.VariancesToCaller(v.diagonal, nil, g)
}

// An extent says how much of a matrix is wanted.
type extent int

const (
	wholeMatrix extent = iota
	lowerTriangle
)

// addProduct adds a·b to the wanted part of c, for n×n matrices by rows.
func addProduct(c []dd.Num, a func(i, k int) dd.Num, b []dd.Num, n int, wanted extent, watch check.Watch) error {
	return parallel.Try(n, slab, 0, c, func(c []dd.Num, from, to int) error {
		for k := range n {
			if err := watch.Err(); err != nil {
				return err
			}
			for i := from; i < to; i++ {
				row := c[i*n : i*n+n]
				if wanted == lowerTriangle {
					row = row[:i+1]
				}
				if multiple := a(i, k); multiple.Hi != 0 {
					kernel.AddMul(row, multiple, b[k*n:])
				}
			}
		}
		return nil
	})
}

// SandwichDiagonal returns the diagonal of G⁻¹·meat·G⁻¹ in the caller's columns, times 2^−model.Headroom, and leaves v
// as it is. The meat is a lower triangle, by rows, in the units of x's sums.
func (v *Inverse) SandwichDiagonal(x *Solution, meat []dd.Num, watch check.Watch) ([]dd.Num, error) {
	y := x.Y()
	influence := slices.Clone(v.Matrix()) // each row goes to the caller's columns in its turn
	half := make([]dd.Num, y)
	diagonal := make([]dd.Num, y)
	for i := range y {
		if err := watch.Err(); err != nil {
			return nil, err
		}
		row := influence[i*y : i*y+y]
		for j := range row {
			row[j] = row[j].Ldexp(-model.Headroom / 2)
		}
		x.ToCaller(row)

		// The meat is symmetric, so its lower triangle counts twice, with half of the diagonal.
		clear(half)
		for k, m := range meat[gram.Triangle(i):][:i+1] {
			if k == i {
				m = m.Scaled(0.5)
			}
			if m.Hi != 0 {
				kernel.AddMul(half, m, influence[k*y:])
			}
		}
		for j := range row {
			diagonal[j] = diagonal[j].AddMul(half[j].Scaled(2), row[j])
		}
	}
	return diagonal, nil
}
