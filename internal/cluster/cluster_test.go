package cluster

// These tests compare the package with its definitions, worked out with n×n matrices.

import (
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/expect"
)

type matrix [][]float64

func newMatrix(rows, columns int, at func(i, j int) float64) matrix {
	return expect.Fill(rows, func(i int) []float64 { return expect.Fill(columns, func(j int) float64 { return at(i, j) }) })
}

func dot(a, b []float64) (sum float64) {
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

func (m matrix) times(v []float64) []float64 {
	return expect.Fill(len(m), func(i int) float64 { return dot(m[i], v) })
}

func addMultiple(dst []float64, multiple float64, v []float64) {
	for i := range dst {
		dst[i] += multiple * v[i]
	}
}

// A dense is a fit with an absorbed factor, whose clusters are runs of rows.
type dense struct {
	columns   matrix // orthonormal, and orthogonal to the levels
	hat       matrix
	residuals []float64
	each      int // rows in a cluster
}

const (
	denseRows    = 48
	denseColumns = 3
	denseLevels  = 7
)

// loading returns the value of row i in the column of its level, which is i modulo the number of levels.
func loading(i int) float64 {
	return 1 / math.Sqrt(float64((denseRows-i%denseLevels+denseLevels-1)/denseLevels))
}

func newDense(seed, each int) *dense {
	rng := expect.Rand(seed)
	basis := newMatrix(denseLevels, denseRows, func(level, i int) float64 {
		if i%denseLevels != level {
			return 0
		}
		return loading(i)
	})
	for range denseColumns + 1 { // the last serves for the residuals
		v := expect.Normal(rng, denseRows, 0, 1)
		for _, q := range basis {
			addMultiple(v, -dot(v, q), q)
		}
		length := math.Sqrt(dot(v, v))
		basis = append(basis, expect.Fill(denseRows, func(i int) float64 { return v[i] / length }))
	}
	fitted := basis[:len(basis)-1]
	hat := newMatrix(denseRows, denseRows, func(i, j int) (sum float64) {
		for _, q := range fitted {
			sum += q[i] * q[j]
		}
		return sum
	})
	return &dense{columns: fitted[denseLevels:], hat: hat, residuals: basis[len(fitted)], each: each}
}

// within returns v with zeros outside cluster g.
func (d *dense) within(g int, v []float64) []float64 {
	part := make([]float64, len(v))
	copy(part[g*d.each:], v[g*d.each:][:d.each])
	return part
}

// gained returns (I − H_g)^−power·v for cluster g, by the binomial series.
func (d *dense) gained(g int, power float64, v []float64) []float64 {
	term := d.within(g, v)
	sum := slices.Clone(term)
	for k, coefficient := 1.0, 1.0; dot(term, term) > 1e-30; k++ {
		term = d.within(g, d.hat.times(term))
		coefficient *= (k - 1 + power) / k
		addMultiple(sum, coefficient, term)
	}
	return sum
}

// df returns Satterthwaite's degrees of freedom for the first column.
func (d *dense) df(power float64) float64 {
	t := expect.Fill(denseRows/d.each, func(g int) []float64 { return d.gained(g, power, d.columns[0]) })
	var trace, square float64
	for g := range t {
		spare := slices.Clone(t[g])
		addMultiple(spare, -1, d.hat.times(t[g]))
		trace += dot(spare, t[g])
		for h := range t {
			square += dot(spare, t[h]) * dot(spare, t[h])
		}
	}
	return trace * trace / square
}

// accumulate shows the clusters to a new accumulator, whose one target is the first column. Unless adjust is nil, it
// takes the place of the method that the accumulator would choose.
func (d *dense) accumulate(estimator Estimator, adjust func(*Accumulator) error) (a *Accumulator, scores matrix) {
	p := &Problem{Targets: []Target{{Size: 1, Directions: [][]float64{{1, 0, 0}}}}, Lag: d.each - 1, Factor: 1}
	p.Shape = Shape{estimator, denseRows, float64(denseRows / d.each), denseColumns, denseLevels}
	p.Prepare()
	a = p.NewAccumulator()
	for i := range denseRows {
		a.Add(&Row{
			Values:   expect.Fill(denseColumns, func(j int) float64 { return d.columns[j][i] }),
			Residual: d.residuals[i],
			Root:     1,
			Level:    int32(i % denseLevels),
			Loading:  loading(i),
			Place:    i,
		})
		if (i+1)%d.each > 0 {
			continue
		}
		if adjust == nil {
			expect.Must(a.End(1))
		} else {
			a.beginOutcome()
			expect.OK(adjust(a))
			a.endUnit(1)
		}
		scores = append(scores, slices.Clone(a.outcome.Score))
	}
	return a, scores
}

func TestEachMethodGivesTheScoresAndDegreesOfFreedomOfCR2(t *testing.T) {
	for name, adjust := range map[string]func(*Accumulator) error{
		"modes":     nil,
		"gradients": func(a *Accumulator) error { return a.adjustByGradients(1) },
	} {
		for seed, each := range []int{2, 6, 16} {
			d := newDense(seed, each)
			a, scores := d.accumulate(CR2, adjust)
			sums := make([]float64, denseColumns*denseColumns)
			for g, score := range scores {
				expect.AllNear(t, name+": a score", score, d.columns.times(d.gained(g, 0.5, d.residuals)), 1e-8)
				block := expect.Fill(denseColumns, func(j int) []float64 { return d.columns.times(d.within(g, d.columns[j])) })
				for k := range sums {
					sums[k] += dot(block[k/denseColumns], block[k%denseColumns])
				}
			}
			want := d.df(0.5)
			expect.Near(t, name+": the degrees of freedom", expect.Must(a.Moments())[0].DF, want, 1e-7)
			if bound := a.tallies[0].moments(1, 1).DF; !(bound <= want && bound > want/2) {
				t.Errorf("%s: the bound on %v degrees of freedom is %v", name, want, bound)
			}
			if each > 2 { // no cluster has so little leverage that it is left out
				expect.AllNear(t, name+": the concentration", a.Concentration(), sums, 1e-10)
			}
		}
	}
}

func TestTheDegreesOfFreedomOfHC3(t *testing.T) {
	d := newDense(3, 1)
	a, _ := d.accumulate(HC3, nil)
	expect.Near(t, "the degrees of freedom", expect.Must(a.Moments())[0].DF, d.df(1), 1e-10)
}

func TestTheMomentsOfNeweyWest(t *testing.T) {
	const span = 6
	d := newDense(4, span)
	e := d.columns[0]
	form := newMatrix(denseRows, denseRows, func(i, j int) float64 {
		return e[i] * e[j] * max(0, 1-math.Abs(float64(i-j))/span)
	})
	product := newMatrix(denseRows, denseRows, func(i, j int) float64 { return form[i][j] - dot(form[i], d.hat[j]) })
	var trace, square float64
	for i, row := range product {
		trace += row[i]
		for j, v := range row {
			square += v * product[j][i]
		}
	}
	a, _ := d.accumulate(NeweyWest, nil)
	got := make([]Moments, 1)
	expect.OK(a.refine(got))
	expect.AllNear(t, "the moments", []float64{got[0].Mean, got[0].DF}, []float64{trace, trace * trace / square}, 1e-10)
}

func TestInflationIsItsSum(t *testing.T) {
	const n = 20
	for _, rho := range []float64{0.1, 0.9, 0.999} {
		want := 1.0
		for k := 1.0; k < n; k++ {
			want += 2 * (1 - k/n) * math.Pow(rho, k)
		}
		expect.Near(t, "the inflation", inflation(rho, n), want, 1e-9)
	}
}
