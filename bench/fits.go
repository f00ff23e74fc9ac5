package main

import (
	"fmt"
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// fits times linear fits of several shapes, beside gonum and LAPACK. Each time is followed by its correct digits.
func fits() {
	heading("Fit", "lsq", "gonum", "`dgels`", "`AᵀA` + Cholesky", "gonum ÷ lsq", "`dgels` ÷ lsq", "lsq's allocations")
	compareFits("line, 16 points", lineProblem(16))
	compareFits("line, 1,000", lineProblem(1000))
	compareFits("line, 1,000,000", lineProblem(1e6))
	compareFits("32×3", tableProblem(32, 3))
	compareFits("1,000×10", tableProblem(1000, 10))
	compareFits("1,000,000×10", tableProblem(1e6, 10))
	compareFits("degree 5, 1,000,000", polynomialProblem(1e6, 5))
}

// compareFits prints the row for one problem.
func compareFits(name string, p problem) {
	python.load(with(p.columns, p.y)...)
	var answers [4][]float64
	times := race(
		timed(func() { answers[0] = p.ours() }),
		timed(func() { answers[1] = p.gonum() }),
		python.job("dgels", &answers[2]),
		python.job("cholesky", &answers[3]),
	)
	digits := p.digitCounter()
	cells := []string{name}
	for k, t := range times {
		cell := duration(t)
		if t > 0 {
			cell += fmt.Sprintf(" (%.1f)", digits(answers[k]))
		}
		cells = append(cells, cell)
	}
	allocations := testing.AllocsPerRun(5, func() { p.ours() })
	cells = append(cells, ratio(times[1], times[0]), ratio(times[2], times[0]), fmt.Sprint(allocations))
	row(cells...)
}

// A problem is some data, with the calls by which lsq and gonum find its coefficients.
type problem struct {
	columns     [][]float64
	entry       func(i, j int) dd.Num // of the exact matrix if the columns are rounded, and otherwise nil
	y           []float64
	ours, gonum func() []float64
}

func lineProblem(rows int) problem {
	x, y := normal(rows), normal(rows)
	c := make([]float64, 2)
	return problem{
		columns: [][]float64{ones(rows), x},
		y:       y,
		ours:    func() []float64 { return must(lsq.FitLine(x, y)).Coef() },
		gonum: func() []float64 {
			c[0], c[1] = stat.LinearRegression(x, y, nil, false)
			return c
		},
	}
}

func tableProblem(rows, width int) problem {
	columns, y := normalColumns(rows, width), normal(rows)
	d := design(columns)
	m := dense(columns)
	return problem{
		columns: columns,
		y:       y,
		ours:    func() []float64 { return must(lsq.Fit(d, y)).Coef() },
		gonum:   func() []float64 { return solveVec(m, y) },
	}
}

func polynomialProblem(rows, degree int) problem {
	x, y := normal(rows), normal(rows)
	power := func(i, j int) dd.Num {
		p := dd.Of(1)
		for range j {
			p = p.Times(x[i])
		}
		return p
	}
	var columns [][]float64
	for j := range degree + 1 {
		columns = append(columns, fill(rows, func(i int) float64 { return power(i, j).Hi }))
	}
	m := dense(columns)
	return problem{
		columns: columns,
		entry:   power,
		y:       y,
		ours:    func() []float64 { return must(lsq.FitPolynomial(x, y, degree)).Coef() },
		gonum:   func() []float64 { return solveVec(m, y) },
	}
}

// solveVec returns gonum's least-squares solution.
func solveVec(m *mat.Dense, y []float64) []float64 {
	var c mat.VecDense
	check(c.SolveVec(m, mat.NewVecDense(len(y), y)))
	return c.RawVector().Data
}

// digitCounter returns a function that counts the correct digits in the worst of some coefficients c.
// The error of c is (MᵀM)⁻¹Mᵀ(y − Mc), which it finds from residuals in
// double-double and gonum's Cholesky, without any solver of lsq's.
func (p *problem) digitCounter() func(c []float64) float64 {
	entry := p.entry
	if entry == nil {
		entry = func(i, j int) dd.Num { return dd.Of(p.columns[j][i]) }
	}
	var gram mat.SymDense
	gram.SymOuterK(1, dense(p.columns).T())
	var cholesky mat.Cholesky
	cholesky.Factorize(&gram)

	return func(c []float64) float64 {
		gradient := make([]dd.Num, len(c))
		for i, y := range p.y {
			residual := dd.Of(y)
			for j := range c {
				residual = residual.AddMul(entry(i, j), dd.Of(-c[j]))
			}
			for j := range c {
				gradient[j] = gradient[j].AddMul(entry(i, j), residual)
			}
		}
		rounded := fill(len(c), func(j int) float64 { return gradient[j].Hi })
		var miss mat.VecDense
		check(cholesky.SolveVecTo(&miss, mat.NewVecDense(len(c), rounded)))
		worst := dd.U
		for j := range c {
			worst = max(worst, math.Abs(miss.AtVec(j)/c[j]))
		}
		return -math.Log10(worst)
	}
}
