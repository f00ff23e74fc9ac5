package dense

import (
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// The matrix min(i, j) + 1 is L·Lᵀ for L a triangle of ones, so its inverse has 2 on the diagonal but for a last 1, and −1 beside that.
func TestSymmetric(t *testing.T) {
	for _, n := range []int{1, 31, 33, 150, 300} {
		var s Symmetric
		if s.Factor(n, parallel.Limits{}, func(i int, row []float64) { copy(row, slices.Repeat([]float64{float64(i + 1)}, n)) }) != nil {
			t.Fatal("no factors")
		}
		diagonal, inverse := make([]float64, n), expect.Must(s.Inverse(parallel.Limits{}))
		expect.Near(t, "the bound on the eigenvalues", s.Diagonal(diagonal), float64(min(n*n, 4)), 0)
		for i := range n {
			want := expect.Fill(i+1, func(j int) float64 { return map[int]float64{i - 1: -1, i: float64(min(2, n-i))}[j] })
			expect.AllNear(t, "the inverse", append(inverse.Row(i, i+1)[:i+1:i+1], diagonal[i]), append(want, want[i]), 0)
		}
	}
	if new(Symmetric).Factor(2, parallel.Limits{}, func(i int, row []float64) { copy(row, []float64{1, 2}) }) != ErrIndefinite {
		t.Error("an indefinite matrix has factors")
	}
}

func TestGeneral(t *testing.T) {
	for _, n := range []int{1, 2, 7, 31, 33, 72, 73, 150, 301} {
		rng := expect.Rand(n)
		a := expect.Fill(n, func(int) []float64 { return expect.Normal(rng, n, 0, 1) })
		x := expect.Normal(rng, n, 9, 1)
		var s System
		var g General
		b := expect.Fill(n, func(i int) float64 { return kernel.Inner(a[i], x) })
		if !s.Scale(a, b) || g.Factor(s.Columns, n) != n {
			t.Fatal("no factors")
		}
		sides := expect.Fill(Sides*n, func(i int) float64 { return s.Right[i/Sides] })
		g.Solve(sides)
		got := expect.Fill(n, func(j int) float64 { return s.Unscale(j, sides[Sides*j+j%Sides]) })
		expect.AllNear(t, "the solution", got, x, 1e-9)
	}
}
