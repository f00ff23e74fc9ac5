package solve_test

// These tests are of SolveCramer, SolveGauss and Determinants.

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestSingularityIsNotTheDeterminant(t *testing.T) {
	for name, solve := range fixture.SquareSolvers {
		for _, s := range []float64{1e-9, 1e-200, 1e200} {
			got := expect.Must(solve([][]float64{{s, 0, 0}, {0, s, 0}, {0, 0, s}}, []float64{s, 2 * s, 4 * s}))
			expect.AllNear(t, name, got, []float64{1, 2, 4}, 0)
		}
		got := expect.Must(solve([][]float64{{0, 1}, {1, 0}}, []float64{1e300, 1e-300}))
		expect.AllNear(t, name, got, []float64{1e-300, 1e300}, 0)
		got = expect.Must(solve([][]float64{{3, 7, 1}, {11, 5, 13}, {2, 9, 4}}, []float64{7, 5, 9}))
		expect.AllNear(t, name, got, []float64{0, 1, 0}, 0)
		for _, a := range [][][]float64{
			{{.1, .2, .3}, {.4, .5, .6}, {.7, .8, .9}},
			{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}},
			{{.1, .2, .3}, {.3, .6, .9}, {.7, 1.4, 2.1}},
			{{1, 2, 3}, {0, 0, 0}, {1, 1, 1}},
			{{1, 0, 3}, {2, 0, 1}, {1, 0, 1}},
		} {
			expect.Error(t, expect.Err(solve(a, []float64{1, 0, 0})), lsq.ErrSingular)
		}
	}
}

func TestSolversRefuseBadInput(t *testing.T) {
	for _, solve := range fixture.SquareSolvers {
		expect.Error(t, expect.Err(solve(nil, nil)), lsq.ErrShape)
		expect.Error(t, expect.Err(solve([][]float64{{1, 2}, {3}}, []float64{1, 2})), lsq.ErrShape, "row 1")
		expect.Error(t, expect.Err(solve([][]float64{{1}}, []float64{1, 2})), lsq.ErrShape)
		_, err := solve([][]float64{{1, 2}, {math.NaN(), 1}}, []float64{1, 2})
		expect.Error(t, err, lsq.ErrNotFinite, "row 1", "column 0")
		expect.Error(t, expect.Err(solve([][]float64{{1e-300}}, []float64{1e300})), lsq.ErrNotFinite, "overflows")
	}
	expect.Error(t, expect.Err(lsq.SolveCramer(make([][]float64, 4), make([]float64, 4))), lsq.ErrShape, "SolveGauss")
}

// checkSolvers requires each solver that takes a system of this size to give the correctly rounded solution.
func checkSolvers(t *testing.T, a [][]float64, b []float64) {
	t.Helper()
	rows := expect.Fill(len(a), func(i int) exact.Vector { return exact.Column(a[i]) })
	want := exact.Apply(exact.Invert(rows), exact.Column(b))
	for name, solve := range fixture.SquareSolvers {
		if name == "Gauss" || len(a) <= 3 {
			expect.AllNear(t, name, expect.Must(solve(a, b)), want.Floats(), 0)
		}
	}
}

func TestSolversRoundOnce(t *testing.T) {
	for seed := range expect.Cases(300) {
		rng := expect.Rand(seed)
		n := fixture.Pick(rng, 1, 2, 3, 3, 5, 12)
		closeness := fixture.Pick(rng, 1, 1e-5, 1e-10)
		common := expect.Normal(rng, n, 0, 1)
		units := expect.Fill(2*n, func(int) float64 { return fixture.Pick(rng, 1, 1, 1e-80, 1e60) })
		a := expect.Fill(n, func(i int) []float64 {
			return expect.Fill(n, func(j int) float64 {
				return (common[j] + closeness*rng.NormFloat64()) * units[i] * units[n+j]
			})
		})
		checkSolvers(t, a, expect.Fill(n, func(i int) float64 { return rng.NormFloat64() * units[i] }))
	}
	hilbert := expect.Fill(10, func(i int) []float64 {
		return expect.Fill(10, func(j int) float64 { return 1 / float64(i+j+1) })
	})
	checkSolvers(t, hilbert, hilbert[0][:10:10])
}

// On Wilkinson's matrix a search of one column for the pivot doubles the last column at each step.
func TestGaussAvoidsGrowth(t *testing.T) {
	const n = 130
	x := expect.Fill(n, func(j int) float64 { return float64(j%7 + 1) })
	a := make([][]float64, n)
	b := make([]float64, n)
	for i := range a {
		a[i] = expect.Fill(n, func(j int) float64 { return -math.Min(1, math.Max(0, float64(i-j))) })
		a[i][i], a[i][n-1] = 1, 1
		for j := range x {
			b[i] += a[i][j] * x[j]
		}
	}
	expect.AllNear(t, "x", expect.Must(lsq.SolveGauss(a, b)), x, 0)
}

func TestLargeSquareSystemsAreExactOrSingular(t *testing.T) {
	for seed := range expect.Cases(40) {
		rng := expect.Rand(seed)
		n := 16 + seed*37%150
		least := 1
		if seed%2 == 1 { // so that some unknowns are 0
			least = -4
		}
		x := expect.Fill(n, func(int) float64 { return float64(least + rng.IntN(9)) })
		a := expect.Fill(n, func(int) []float64 {
			return expect.Fill(n, func(int) float64 { return float64(3 * (rng.IntN(201) - 100)) })
		})
		b := expect.Fill(n, func(i int) float64 {
			return fixture.Sum(n, func(j int) float64 { return a[i][j] * x[j] }) / 3
		})
		got := expect.Must(lsq.SolveGauss(a, b))
		want := expect.Fill(n, func(j int) float64 { return x[j] / 3 })
		expect.AllNear(t, "thirds", got, want, 0)
		for j := range n {
			a[n/2][j] = 0.1*a[0][j] + 0.7*a[n-1][j]
		}
		expect.Error(t, expect.Err(lsq.SolveGauss(a, b)), lsq.ErrSingular)
	}
}

func TestDeterminantsAreExact(t *testing.T) {
	det, replaced, err := lsq.Determinants([][]float64{{2, 1, -1}, {-3, -1, 2}, {-2, 1, 2}}, []float64{8, -11, -3})
	expect.OK(err)
	expect.AllNear(t, "determinants", append(replaced, det), []float64{-2, -3, 1, -1}, 0)

	det, _, _ = lsq.Determinants([][]float64{{1e8 + 1, 1e8}, {1e8, 1e8 - 1}}, []float64{0, 0})
	expect.Near(t, "one that cancels", det, -1, 0)
	_, _, err = lsq.Determinants([][]float64{{1, 2}}, []float64{1})
	expect.Error(t, err, lsq.ErrShape)
}
