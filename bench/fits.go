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

func design(columns [][]float64) *lsq.Design {
	d := lsq.NewDesign()
	for _, x := range columns {
		d.Column("", x)
	}
	return d
}

func dense(columns [][]float64) *mat.Dense {
	m := mat.NewDense(len(columns[0]), len(columns), nil)
	for j, x := range columns {
		m.SetCol(j, x)
	}
	return m
}

func solveVec(m *mat.Dense, y []float64) []float64 {
	var c mat.VecDense
	check(c.SolveVec(m, mat.NewVecDense(len(y), y)))
	return c.RawVector().Data
}

// A shape is one row of the main table.
type shape struct {
	name        string
	columns     [][]float64
	entry       func(i, j int) dd.Num // of the exact matrix, if the columns are rounded
	y           []float64
	ours, gonum func() []float64
}

func line(name string, rows int) shape {
	x, y, c := normal(rows), normal(rows), make([]float64, 2)
	return shape{
		name: name, y: y, columns: [][]float64{fill(rows, func(int) float64 { return 1 }), x},
		ours: func() []float64 { return must(lsq.FitLine(x, y)).Coef() },
		gonum: func() []float64 {
			c[0], c[1] = stat.LinearRegression(x, y, nil, false)
			return c
		},
	}
}

func table(name string, rows, width int) shape {
	columns, y := normalColumns(rows, width), normal(rows)
	d, m := design(columns), dense(columns)
	return shape{
		name: name, columns: columns, y: y,
		ours:  func() []float64 { return must(lsq.Fit(d, y)).Coef() },
		gonum: func() []float64 { return solveVec(m, y) },
	}
}

func polynomial(name string, rows, degree int) shape {
	x := normal(rows)
	s := shape{name: name, y: normal(rows), entry: func(i, j int) dd.Num {
		p := dd.Of(1)
		for range j {
			p = p.Times(x[i])
		}
		return p
	}}
	for j := range degree + 1 {
		s.columns = append(s.columns, fill(rows, func(i int) float64 { return s.entry(i, j).Hi }))
	}
	m := dense(s.columns)
	s.ours = func() []float64 { return must(lsq.FitPolynomial(x, s.y, degree)).Coef() }
	s.gonum = func() []float64 { return solveVec(m, s.y) }
	return s
}

// digits returns a judge of the correct digits in the worst coefficient. The
// error of c is (MᵀM)⁻¹Mᵀ(y − Mc), which it finds from residuals in
// double-double and gonum's Cholesky, without any solver of lsq's.
func (s *shape) digits() func(c []float64) float64 {
	entry := s.entry
	if entry == nil {
		entry = func(i, j int) dd.Num { return dd.Of(s.columns[j][i]) }
	}
	var gram mat.SymDense
	var factors mat.Cholesky
	gram.SymOuterK(1, dense(s.columns).T())
	factors.Factorize(&gram)
	return func(c []float64) float64 {
		g := make([]dd.Num, len(c))
		for i, y := range s.y {
			r := dd.Of(y)
			for j := range c {
				r = r.AddMul(entry(i, j), dd.Of(-c[j]))
			}
			for j := range c {
				g[j] = g[j].AddMul(entry(i, j), r)
			}
		}
		var miss mat.VecDense
		check(factors.SolveVecTo(&miss, mat.NewVecDense(len(c), fill(len(c), func(j int) float64 { return g[j].Hi }))))
		worst := 0x1p-53
		for j := range c {
			worst = max(worst, math.Abs(miss.AtVec(j)/c[j]))
		}
		return -math.Log10(worst)
	}
}

func fits() {
	heading("Fit", "lsq", "gonum", "`dgels`", "`AᵀA` + Cholesky", "gonum ÷ lsq", "`dgels` ÷ lsq", "lsq's allocations")
	for _, build := range []func() shape{
		func() shape { return line("line, 16 points", 16) },
		func() shape { return line("line, 1,000", 1000) },
		func() shape { return line("line, 1,000,000", 1e6) },
		func() shape { return table("32×3", 32, 3) },
		func() shape { return table("1,000×10", 1000, 10) },
		func() shape { return table("1,000,000×10", 1e6, 10) },
		func() shape { return polynomial("degree 5, 1,000,000", 1e6, 5) },
	} {
		s := build()
		python.load(append(s.columns[:len(s.columns):len(s.columns)], s.y)...)
		var answers [4][]float64
		times := race(timed(func() { answers[0] = s.ours() }), timed(func() { answers[1] = s.gonum() }),
			python.job("dgels", &answers[2]), python.job("cholesky", &answers[3]))
		cells, digits := []string{s.name}, s.digits()
		for k, t := range times {
			if cells = append(cells, duration(t)); t > 0 {
				cells[k+1] += fmt.Sprintf(" (%.1f)", digits(answers[k]))
			}
		}
		row(append(cells, ratio(times[1], times[0]), ratio(times[2], times[0]), fmt.Sprint(testing.AllocsPerRun(5, func() { s.ours() })))...)
	}
}
