package main

import (
	"fmt"

	"github.com/lsq/lsq"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"
)

// textbook times square systems and the estimates in closed form, at the sizes of course notes, as ratios to gonum.
func textbook() {
	heading("Call", "lsq", "gonum", "lsq ÷ gonum", "Whole unknowns", "Thirds", "Singular")
	for _, n := range []int{2, 3} {
		squareRow("SolveCramer", lsq.SolveCramer, n)
	}
	for _, n := range []int{2, 3, 5, 8, 16, 37, 100, 200} {
		squareRow("SolveGauss", lsq.SolveGauss, n)
	}

	x := normal(12)
	counts := make([]int, len(x))
	for i := range counts {
		counts[i] = int(drawPoisson(1.5))
	}
	times := race(
		timed(func() { new(distuv.Normal).Fit(x, nil) }),
		timed(func() { must(lsq.NormalMLE(x)) }),
		timed(func() { must(lsq.PoissonMLE(counts)) }),
	)
	heading("12 values", "lsq", "gonum's `Normal.Fit`", "lsq ÷ gonum")
	for k, name := range []string{"`NormalMLE`", "`PoissonMLE`"} {
		row(name, duration(times[k+1]), duration(times[0]), ratio(times[k+1], times[0]))
	}
}

// A squareSolver is SolveCramer or SolveGauss.
type squareSolver func(a [][]float64, b []float64) ([]float64, error)

// squareRow prints the times for an n×n system of normal values, and then the ratios for three systems of whole
// numbers: one with whole unknowns, one whose unknowns are thirds, and one that is singular. Some unknowns are 0.
func squareRow(name string, solve squareSolver, n int) {
	own, gonum := raceSquare(solve, dense(normalColumns(n, n)), normal(n))
	cells := []string{fmt.Sprintf("`%s`, %d×%d", name, n, n), duration(own), duration(gonum), ratio(own, gonum)}

	a := mat.NewDense(n, n, fill(n*n, func(int) float64 { return float64(rng.IntN(39) - 19) }))
	var product mat.VecDense
	product.MulVec(a, mat.NewVecDense(n, fill(n, func(j int) float64 { return float64(j % 5) })))
	b := product.RawVector().Data
	cells = append(cells, ratio(raceSquare(solve, a, b)))

	a.Scale(3, a)
	cells = append(cells, ratio(raceSquare(solve, a, b)))

	a.SetRow(n-1, fill(n, func(j int) float64 { return 2*a.At(0, j) + 5*a.At(n-2, j) }))
	row(append(cells, ratio(raceSquare(solve, a, b)))...)
}

// raceSquare returns the times that lsq and gonum's SolveVec take to solve a·x = b, or to refuse it.
func raceSquare(solve squareSolver, a *mat.Dense, b []float64) (own, gonum float64) {
	rows, right := rowsOf(a), mat.NewVecDense(len(b), b)
	times := race(
		timed(func() { solve(rows, b) }),
		timed(func() { new(mat.VecDense).SolveVec(a, right) }),
	)
	return times[0], times[1]
}
