package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lsq/lsq"
	"gonum.org/v1/gonum/mat"
)

// rng draws all the data, so a run of the same sections always sees the same values.
var rng = rand.New(rand.NewPCG(1, 2))

// fill returns f(0), …, f(n−1).
func fill(n int, f func(i int) float64) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = f(i)
	}
	return v
}

// ones returns a constant column.
func ones(n int) []float64 { return slices.Repeat([]float64{1}, n) }

// normal draws n standard normal values.
func normal(n int) []float64 { return fill(n, func(int) float64 { return rng.NormFloat64() }) }

// normalColumns draws a table of standard normal values.
func normalColumns(rows, columns int) [][]float64 {
	x := make([][]float64, columns)
	for j := range x {
		x[j] = normal(rows)
	}
	return x
}

// design returns lsq's design of the columns.
func design(columns [][]float64) *lsq.Design {
	d := lsq.NewDesign()
	for _, x := range columns {
		d.Column("", x)
	}
	return d
}

// dense returns gonum's matrix of the columns.
func dense(columns [][]float64) *mat.Dense {
	m := mat.NewDense(len(columns[0]), len(columns), nil)
	for j, x := range columns {
		m.SetCol(j, x)
	}
	return m
}

// rowsOf returns the rows of m, in the same memory.
func rowsOf(m *mat.Dense) [][]float64 {
	n, _ := m.Dims()
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = m.RawRowView(i)
	}
	return rows
}

// correlated draws standard normal columns, any two of which have a correlation of 0.36, and ends them with
// a constant. It returns their design, the columns themselves, and the linear predictor Mc for a fixed c.
func correlated(rows, width int) (d *lsq.Design, columns [][]float64, eta []float64) {
	common := normal(rows)
	columns = normalColumns(rows, width-1)
	eta = slices.Repeat([]float64{0.3}, rows)
	for j, x := range columns {
		for i := range x {
			x[i] = 0.8*x[i] + 0.6*common[i]
			eta[i] += x[i] * (float64(j%9) - 3.9) / 16
		}
	}
	return design(columns).Intercept(), append(columns, ones(rows)), eta
}

// responses draws a response for each value of the linear predictor.
func responses(eta []float64, draw func(eta float64) float64) []float64 {
	return fill(len(eta), func(i int) float64 { return draw(eta[i]) })
}

// drawNormal draws from a normal distribution whose mean is eta.
func drawNormal(eta float64) float64 { return eta + rng.NormFloat64() }

// drawWithOutliers draws as drawNormal does, but one value in twenty is 10 to 30 too high.
func drawWithOutliers(eta float64) float64 {
	if rng.IntN(20) == 0 {
		eta += 10 + 20*rng.Float64()
	}
	return drawNormal(eta)
}

// drawBinary draws 1 with the log-odds eta, and otherwise 0.
func drawBinary(eta float64) float64 { return math.Floor(rng.Float64() + 1/(1+math.Exp(-eta))) }

// drawPoisson draws from a Poisson distribution whose mean is exp(eta), by counting arrivals up to that time.
func drawPoisson(eta float64) (count float64) {
	for time := rng.ExpFloat64(); time < math.Exp(eta); time += rng.ExpFloat64() {
		count++
	}
	return count
}

// drawGamma draws from a gamma distribution whose shape is 2, and whose scale is exp(eta).
func drawGamma(eta float64) float64 { return math.Exp(eta) * (rng.ExpFloat64() + rng.ExpFloat64()) }

// drawNegativeBinomial draws a Poisson count whose mean is itself a gamma variable, as drawGamma gives.
func drawNegativeBinomial(eta float64) float64 {
	return drawPoisson(eta + math.Log(rng.ExpFloat64()+rng.ExpFloat64()))
}
