package lsq

// These tests are of the bounds by which SolveCramer and SolveGauss answer without double-double elimination.

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/solve"
)

// A system is a·x = b.
type system struct {
	a [][]float64
	b []float64
}

// matrixOf returns the n×n matrix of the given entries.
func matrixOf(n int, entry func(i, j int) float64) [][]float64 {
	return expect.Fill(n, func(i int) []float64 { return expect.Fill(n, func(j int) float64 { return entry(i, j) }) })
}

// withSolution returns the system whose b is a·x, rounded.
func withSolution(a [][]float64, x []float64) system {
	return system{a, expect.Fill(len(a), func(i int) float64 {
		return exact.Float(exact.Dot(exact.Column(a[i]), exact.Column(x), nil))
	})}
}

// smallWhole draws a whole number from −9 to 9.
func smallWhole(rng *rand.Rand) float64 { return float64(rng.IntN(19) - 9) }

// hardSystem draws a system that is near one of the edges: of singularity, of range, or of an unknown that is 0.
func hardSystem(rng *rand.Rand, n int) system {
	pick := func(values ...float64) float64 { return values[rng.IntN(len(values))] }
	unit, sparsity := pick(1, 1, 3, 0.1, 0.25), pick(0, 0, 0.3, 0.6)
	whole := rng.IntN(2) == 0
	a := matrixOf(n, func(i, j int) float64 {
		switch {
		case i != j && rng.Float64() < sparsity:
			return 0
		case whole:
			return unit * smallWhole(rng)
		}
		return rng.NormFloat64()
	})
	for range int(pick(0, 0, 1, 1, 2)) { // a row or a column is nearly a combination of two others
		p, q, r := rng.IntN(n), rng.IntN(n), rng.IntN(n)
		closeness, weight, byRows := pick(0, 1, 1)*math.Exp2(-58*rng.Float64()), pick(2, 0.7), rng.IntN(2) == 0
		for k := range n {
			if noise := closeness * rng.NormFloat64(); byRows {
				a[p][k] = a[q][k] + weight*a[r][k] + noise
			} else {
				a[k][p] = a[k][q] + weight*a[k][r] + noise
			}
		}
	}
	tiny := pick(0, 0, 1) * math.Exp2(-200*rng.Float64())
	s := withSolution(a, expect.Fill(n, func(int) float64 { return pick(tiny, smallWhole(rng), smallWhole(rng)) }))

	divisor, spread := pick(1, 1, 3), pick(0, 0, 0, 20, 64, 129, 400, 500)
	exps := expect.Fill(2*n, func(int) int { return int(spread * pick(-1, 1, 0, rng.Float64())) })
	for i, row := range a {
		for j := range row {
			row[j] = math.Ldexp(divisor*row[j], exps[i]+exps[n+j])
		}
		s.b[i] = math.Ldexp(s.b[i], exps[i])
	}
	return s
}

// checkAgainstExact requires the verdict of double-double elimination. It requires each unknown to be within an ulp of
// the exact one, or else to be what that elimination gives, which is 0 for one that three parts cannot resolve.
func checkAgainstExact(t *testing.T, seed int, s system) {
	t.Helper()
	slow, slowErr := solve.Square(s.a, s.b, new(gauss))
	var want exact.Vector
	if slowErr == nil {
		rows := expect.Fill(len(s.a), func(i int) exact.Vector { return exact.Column(s.a[i]) })
		want = exact.Apply(exact.Invert(rows), exact.Column(s.b))
	}
	solvers := []func([][]float64, []float64) ([]float64, error){SolveGauss}
	if len(s.a) <= maxCramer {
		solvers = append(solvers, SolveCramer)
	}
	for k, solver := range solvers {
		got, err := solver(s.a, s.b)
		if (err == nil) != (slowErr == nil) || errors.Is(err, ErrSingular) != errors.Is(slowErr, ErrSingular) {
			t.Fatalf("seed %d, solver %d: the error is %v, and in double-double %v", seed, k, err, slowErr)
		}
		for j, v := range got {
			// The oracle leaves a trace of its own rounding in place of a 0.
			trace := v == 0 && want[j].MantExp(nil) < -900
			same := math.Float64bits(v) == math.Float64bits(slow[j])
			if !exact.WithinUlp(v, want[j]) && !same && !trace {
				t.Fatalf("seed %d, solver %d: unknown %d is %v, want %v", seed, k, j, v, exact.Float(want[j]))
			}
		}
	}
}

func TestSquareSystemsKeepTheContractAtTheEdges(t *testing.T) {
	for seed := range expect.Cases(3000) {
		rng := expect.Rand(seed)
		n := 1 + rng.IntN(3)
		switch {
		case seed%100 == 0:
			n = 9 + rng.IntN(16)
		case seed%3 == 0:
			n = 4 + rng.IntN(5)
		}
		checkAgainstExact(t, seed, hardSystem(rng, n))
	}
}

func TestSquareSystemsOfExtremeScale(t *testing.T) {
	for k, s := range []system{
		{[][]float64{{1e300, 1e-300}, {0, 1e-200}}, []float64{0, 1e100}}, // scaling a row loses an entry
		{[][]float64{{1e200, 1e-200}, {1, 0}}, []float64{0, 1e-100}},
		{[][]float64{{1, 0}, {1, 1}}, []float64{1e-60, 1}},
		{[][]float64{{1, 0}, {0, 1}}, []float64{1e-310, 1e200}},
		{[][]float64{{3, 1}, {1, 2}}, []float64{5e-324, 2e-323}},
		{[][]float64{{3, 1}, {1, 2}}, []float64{0, 0}},
		{[][]float64{{0x1p128, 0x1p-128}, {0x1p-128, -0x1p128}}, []float64{0x1p-128, 0}},
		{[][]float64{{1, 1, 1}, {1, 1e-30, 0}, {1, 0, 1e-30}}, []float64{1, 2, 3}}, // only its inverse is too large
		{[][]float64{{1, 1, 1}, {1, 1e-24, 0}, {1, 0, 1e-24}}, []float64{1, 2, 3}},
	} {
		checkAgainstExact(t, k, s)
	}
}

// Ordinary systems, and ordinary refusals, must not need double-double elimination at any size.
func TestFloat64SettlesOrdinarySystems(t *testing.T) {
	expect.EachKernel(t, func(t *testing.T) {
		for _, n := range []int{3, 4, 5, 8, 13, 32, 33, 72, 73, 105, 150} {
			rng := expect.Rand(n)
			var e elimination
			x := expect.Fill(n, func(j int) float64 { return float64(j%5 - 1) })
			s := withSolution(matrixOf(n, func(int, int) float64 { return 3 * smallWhole(rng) }), x)
			got, _ := e.solve(s.a, s.b)
			expect.AllNear(t, "whole numbers", got, x, 0)

			got, _ = e.solve(s.a, expect.Fill(n, func(i int) float64 { return s.b[i] / 3 }))
			expect.AllNear(t, "thirds", got, expect.Fill(n, func(j int) float64 { return x[j] / 3 }), 0)

			normal := matrixOf(n, func(int, int) float64 { return rng.NormFloat64() })
			got, _ = e.solve(normal, s.b)
			expect.AllNear(t, "normal entries", got, expect.Must(solve.Square(normal, s.b, new(gauss))), 0)

			for _, k := range []int{n - 1, n/2 + 1} {
				for _, row := range s.a {
					row[k] = 2*row[0] - row[k/2]
				}
				if _, verdict := e.solve(s.a, s.b); verdict != singular {
					t.Errorf("column %d of %d is dependent, and the verdict is %d", k, n, verdict)
				}
			}
		}
	})
}

func TestSquareSolversAllocateOnceAndKeepTheirInput(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector empties pools at random")
	}
	a, b := [][]float64{{3, 7, 1}, {11, 5, 13}, {2, 9, 4}}, []float64{7, 5, 9}
	before := slices.Concat(a[0], a[1], a[2], b)
	for _, solver := range []func([][]float64, []float64) ([]float64, error){SolveCramer, SolveGauss} {
		if n := testing.AllocsPerRun(100, func() { expect.Must(solver(a, b)) }); n > 1 {
			t.Errorf("a solve takes %v allocations", n)
		}
	}
	expect.AllNear(t, "the input", slices.Concat(a[0], a[1], a[2], b), before, 0)
}

func TestDeterminantsAreWithinTheirBound(t *testing.T) {
	for seed := range expect.Cases(500) {
		s := hardSystem(expect.Rand(seed), 2+seed%2)
		var d determinants
		if !d.expand(s.a, s.b) {
			continue
		}
		want := exact.Of(0).SetRat(exactDeterminant(s.a))
		miss := exact.Sub(exact.Add(exact.Of(d.det.value.Hi), exact.Of(d.det.value.Lo)), want)
		if math.Abs(exact.Float(miss)) > determinantError*d.det.terms || !dd.Finite(d.det.terms) {
			t.Fatalf("seed %d: the determinant is off by %v, with terms of %v", seed, exact.Float(miss), d.det.terms)
		}
	}
}
