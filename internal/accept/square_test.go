package accept

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
)

var solvers = map[string]func(a [][]float64, b []float64) ([]float64, error){"Cramer": lsq.SolveCramer, "Gauss": lsq.SolveGauss}

func TestSingularityIsNotTheDeterminant(t *testing.T) {
	for name, solve := range solvers {
		for _, s := range list(1e-9, 1e-200, 1e200) {
			expect.AllNear(t, name, expect.Must(solve([][]float64{{s, 0, 0}, {0, s, 0}, {0, 0, s}}, list(s, 2*s, 4*s))), list(1, 2, 4), 0)
		}
		expect.AllNear(t, name, expect.Must(solve([][]float64{{0, 1}, {1, 0}}, list(1e300, 1e-300))), list(1e-300, 1e300), 0)
		expect.AllNear(t, name, expect.Must(solve([][]float64{{3, 7, 1}, {11, 5, 13}, {2, 9, 4}}, list(7, 5, 9))), list(0, 1, 0), 0)
		for _, a := range [][][]float64{
			{{.1, .2, .3}, {.4, .5, .6}, {.7, .8, .9}},
			{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}},
			{{.1, .2, .3}, {.3, .6, .9}, {.7, 1.4, 2.1}},
			{{1, 2, 3}, {0, 0, 0}, {1, 1, 1}},
			{{1, 0, 3}, {2, 0, 1}, {1, 0, 1}},
		} {
			expect.Error(t, expect.Err(solve(a, list(1, 0, 0))), lsq.ErrSingular)
		}
		expect.Error(t, expect.Err(solve(nil, nil)), lsq.ErrShape)
		expect.Error(t, expect.Err(solve([][]float64{{1, 2}, {3}}, list(1, 2))), lsq.ErrShape, "row 1")
		expect.Error(t, expect.Err(solve([][]float64{{1}}, list(1, 2))), lsq.ErrShape)
		expect.Error(t, expect.Err(solve([][]float64{{1, 2}, {nan, 1}}, list(1, 2))), lsq.ErrNotFinite, "row 1", "column 0")
		expect.Error(t, expect.Err(solve([][]float64{{1e-300}}, list(1e300))), lsq.ErrNotFinite, "overflows")
	}
	expect.Error(t, expect.Err(lsq.SolveCramer(make([][]float64, 4), make([]float64, 4))), lsq.ErrShape, "SolveGauss")
}

func checkSolvers(t *testing.T, a [][]float64, b []float64) {
	t.Helper()
	want := exact.Apply(exact.Invert(expect.Fill(len(a), func(i int) exact.Vector { return exact.Column(a[i]) })), exact.Column(b))
	for name, solve := range solvers {
		if name == "Gauss" || len(a) <= 3 {
			expect.AllNear(t, name, expect.Must(solve(a, b)), want.Floats(), 0)
		}
	}
}

func TestSolversRoundOnce(t *testing.T) {
	for seed := range expect.Cases(300) {
		rng := expect.Rand(seed)
		n, closeness := pick(rng, 1, 2, 3, 3, 5, 12), pick(rng, 1, 1e-5, 1e-10)
		common, units := expect.Normal(rng, n, 0, 1), expect.Fill(2*n, func(int) float64 { return pick(rng, 1, 1, 1e-80, 1e60) })
		a := expect.Fill(n, func(i int) []float64 {
			return expect.Fill(n, func(j int) float64 { return (common[j] + closeness*rng.NormFloat64()) * units[i] * units[n+j] })
		})
		checkSolvers(t, a, expect.Fill(n, func(i int) float64 { return rng.NormFloat64() * units[i] }))
	}
	hilbert := expect.Fill(10, func(i int) []float64 { return expect.Fill(10, func(j int) float64 { return 1 / float64(i+j+1) }) })
	checkSolvers(t, hilbert, hilbert[0][:10:10])
}

// On Wilkinson's matrix a search of one column for the pivot doubles the last column at each step.
func TestGaussAvoidsGrowth(t *testing.T) {
	const n = 130
	x := expect.Fill(n, func(j int) float64 { return float64(j%7 + 1) })
	a, b := make([][]float64, n), make([]float64, n)
	for i := range a {
		a[i] = expect.Fill(n, func(j int) float64 { return -math.Min(1, math.Max(0, float64(i-j))) })
		a[i][i], a[i][n-1] = 1, 1
		for j := range x {
			b[i] += a[i][j] * x[j]
		}
	}
	expect.AllNear(t, "x", expect.Must(lsq.SolveGauss(a, b)), x, 0)
}
