package robust_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/robust"
)

// A table is data for a regression with an intercept.
type table struct {
	Columns [][]float64
	Factors [][]string
	Y       []float64
}

func (v table) design() *lsq.Design {
	d := lsq.NewDesign().Intercept()
	for j, x := range v.Columns {
		d = d.Column(fmt.Sprint("x", j), x)
	}
	for j, labels := range v.Factors {
		d = d.Factor(fmt.Sprint("g", j), labels)
	}
	return d
}

func (v table) fit(opts ...lsq.Option) *robust.Result {
	return expect.Must(robust.FitMM(v.design(), v.Y, opts...))
}

// pick returns a table of the listed rows.
func (v table) pick(list []int) table {
	picked := table{Y: rows.Pick(v.Y, list)}
	for _, x := range v.Columns {
		picked.Columns = append(picked.Columns, rows.Pick(x, list))
	}
	for _, labels := range v.Factors {
		picked.Factors = append(picked.Factors, rows.Pick(labels, list))
	}
	return picked
}

// cleanTable draws normal columns, and a y that is their sum plus standard normal noise.
func cleanTable(rng *rand.Rand, n, p int) table {
	v := table{Y: expect.Normal(rng, n, 0, 1)}
	for range p {
		x := expect.Normal(rng, n, 0, 1)
		v.Columns = append(v.Columns, x)
		for i := range x {
			v.Y[i] += x[i]
		}
	}
	return v
}

// contaminations are ways to spoil row i of a clean table.
var contaminations = map[string]func(v table, i int, rng *rand.Rand){
	"every column": func(v table, i int, _ *rand.Rand) {
		for _, x := range v.Columns {
			x[i] += 5
		}
	},
	"one column": func(v table, i int, _ *rand.Rand) { v.Columns[0][i] += 20 },
	"y":          func(v table, i int, _ *rand.Rand) { v.Y[i] += 15 },
	"a tight cluster": func(v table, i int, _ *rand.Rand) {
		for j, x := range v.Columns {
			x[i] = x[i]/10 + float64(j%3-1)
		}
		v.Y[i] = v.Y[i]/10 + 60
	},
	"three clusters": func(v table, i int, _ *rand.Rand) {
		for j, x := range v.Columns {
			x[i] += 6 * math.Sin(float64((1+i%3)*(j+1)))
		}
		v.Y[i] += 40 * float64(i%3*2-1)
	},
	"scattered": func(v table, i int, rng *rand.Rand) {
		for _, x := range v.Columns {
			x[i] = 10 * rng.NormFloat64()
		}
	},
	"another plane": func(v table, i int, _ *rand.Rand) { v.Y[i] *= -3 },
}

// spoiledTable returns a table whose first rows are bad.
func spoiledTable(rng *rand.Rand, n, p, bad int, kind string) table {
	v := cleanTable(rng, n, p)
	for i := range bad {
		contaminations[kind](v, i, rng)
	}
	return v
}

// sScale returns the S-scale of some residuals of a fit with p coefficients, by bisection.
func sScale(residuals []float64, p int) float64 {
	lo, hi := 0.0, 1e3
	for range 45 {
		s := (lo + hi) / 2
		sum := fixture.Sum(len(residuals), func(i int) float64 {
			rest := max(0, 1-residuals[i]*residuals[i]/(1.54764*1.54764*s*s))
			return 1 - rest*rest*rest
		})
		if sum > float64(len(residuals)-p)/2 {
			lo = s
		} else {
			hi = s
		}
	}
	return hi
}

// cleanScale returns the S-scale after some reweightings from the fit of the good rows, which follow the bad ones.
func (v table) cleanScale(bad int) (scale float64) {
	d := v.design()
	w := expect.Fill(len(v.Y), func(i int) float64 { return float64(min(1, max(0, i+1-bad))) })
	for range 8 {
		fit := expect.Must(lsq.Fit(d, v.Y, lsq.Weights(w)))
		residuals := expect.Must(fit.Residuals(d, v.Y))
		scale = sScale(residuals, len(fit.Coef()))
		for i, r := range residuals {
			w[i] = math.Pow(max(0, 1-math.Pow(r/(1.54764*scale), 2)), 2)
		}
	}
	return scale
}

// firstIfShort returns some cases, or in the short form only the first. That form
// runs where a fused multiply-add is done in software, and a large search takes seconds.
func firstIfShort[T any](cases []T) []T {
	if testing.Short() {
		return cases[:1]
	}
	return cases
}

func TestMMAgreesWithLmrob(t *testing.T) {
	for _, c := range expect.JSON[[]struct {
		table
		Name   string
		W      []float64
		Values map[string][]expect.Number
	}]("testdata/mm.json") {
		var opts []lsq.Option
		if len(c.W) > 0 {
			opts = append(opts, lsq.Weights(c.W))
		}
		r := c.fit(opts...)
		got := map[string][]float64{"Coef": r.Coef(), "Sigma": {r.Sigma()}, "Weights": r.Weights()[:min(20, len(c.Y))]}
		expect.Reference(t, c.Name, got, c.Values, 1e-9)
	}
}

func TestMMFindsAScaleAsLowAsThatOfTheGoodRows(t *testing.T) {
	sizes := []struct{ n, p, bad int }{{40, 3, 14}, {500, 20, 150}, {300, 8, 135}, {5000, 5, 2200}}
	for kind := range contaminations {
		for _, c := range firstIfShort(sizes) {
			for seed := range expect.Cases(2) {
				v := spoiledTable(expect.Rand(seed), c.n, c.p, c.bad, kind)
				if got, want := v.fit().Sigma(), v.cleanScale(c.bad); got > want*(1+1e-3) {
					t.Errorf("%s, %v, seed %d: the scale is %v, and the good rows lead to %v", kind, c, seed, got, want)
				}
			}
		}
	}
}

// The columns are so correlated that the cluster is far out in none of them.
func TestMMFindsAClusterAcrossCorrelatedColumns(t *testing.T) {
	const n, p, bad = 500, 20, 150
	for seed := range expect.Cases(6) {
		rng := expect.Rand(seed)
		v := cleanTable(rng, n, p)
		for i, common := range expect.Normal(rng, n, 0, 10) {
			for j, x := range v.Columns {
				x[i] += common
				v.Y[i] += common
				if i < bad {
					x[i] += float64(j%2*6 - 3)
					v.Y[i] += 50.0 / p
				}
			}
		}
		if got, want := v.fit().Sigma(), v.cleanScale(bad); got > want*(1+1e-3) {
			t.Errorf("seed %d: the scale is %v, and the good rows lead to %v", seed, got, want)
		}
	}
}

func TestMMIsTheSameInAnyUnitsAndOrder(t *testing.T) {
	for seed := range expect.Cases(12) {
		rng := expect.Rand(seed)
		n := []int{25, 200, 3000}[seed%3]
		v := spoiledTable(rng, n, 3, n/4, "one column")
		v.Factors = [][]string{fixture.Labels(rng, n, 3)}
		for i, x := range v.Columns[0] {
			v.Columns[0][i] = math.Round(1000 * x)
		}
		want := v.fit()
		expect.AllNear(t, "one worker", v.fit(lsq.Workers(1)).Coef(), want.Coef(), 0)

		moved := v.pick(rng.Perm(n))
		moved.Columns[0] = fixture.Affine(moved.Columns[0], 1, 1.7e9)
		moved.Columns[1] = fixture.Affine(moved.Columns[1], 1e-30, 0)
		moved.Y = fixture.Affine(moved.Y, 1e40, 0)
		got := moved.fit()
		expect.AllNear(t, "slopes, scale and standard error",
			[]float64{got.Coef()[1] / 1e40, got.Coef()[2] / 1e70, got.Sigma() / 1e40, got.StdErr()[1] / 1e40},
			[]float64{want.Coef()[1], want.Coef()[2], want.Sigma(), want.StdErr()[1]}, 1e-8)
	}
}

func TestMMIgnoresARowHoweverFarOut(t *testing.T) {
	for _, n := range firstIfShort([]int{30, 3000}) {
		for _, spread := range [][]lsq.Option{nil, {lsq.UnequalSpread()}} {
			v := cleanTable(expect.Rand(n), n, 2)
			v.Columns[0][0] = 1e3
			want := v.fit(spread...)
			for _, far := range []float64{1e9, -1e15, 3.4e38} {
				v.Columns[0][0] = far
				got := v.fit(spread...)
				expect.AllNear(t, fmt.Sprint(n, far), slices.Concat(got.Coef(), got.StdErr()),
					slices.Concat(want.Coef(), want.StdErr()), 1e-6)
			}
		}
	}
}

// Each small level has four good rows and a bad one, so nearly every random subset is singular, or has a bad row.
func TestMMFitsEverySmallLevel(t *testing.T) {
	const levels, size = 15, 5
	for seed := range expect.Cases(4) {
		n := []int{150, 6000}[seed%2]
		v := cleanTable(expect.Rand(seed), n, 2)
		labels := slices.Repeat([]string{"rest"}, n)
		for i := range levels * size {
			labels[i] = fmt.Sprint("level ", i/size)
			v.Y[i] += float64(50 * (i / size))
			if i%size == 0 {
				v.Y[i] -= 100
			}
		}
		v.Factors = [][]string{labels}
		weights := v.fit().Weights()
		for level := range levels {
			if w := weights[level*size:][:size]; w[0] != 0 {
				t.Errorf("seed %d: level %d has the weights %v", seed, level, w)
			}
		}
	}
}

func TestMMFindsAnExactFit(t *testing.T) {
	for _, c := range []struct{ n, bad int }{{5, 1}, {20, 0}, {20, 9}, {101, 49}, {5000, 2400}} {
		for _, slope := range []float64{0, 2, 0.1} {
			rng := expect.Rand(c.n)
			x := fixture.Grid(c.n, 0, 1)
			y := fixture.Affine(x, slope, 3*slope)
			for _, i := range rng.Perm(c.n)[:c.bad] {
				y[i] += 50 * math.Sqrt(float64(c.n)) * rng.NormFloat64()
			}
			r := expect.Must(robust.FitMM(fixture.LineDesign(x), y))
			name := fmt.Sprint(c, slope)
			expect.Within(t, name, r.Coef(), []float64{3 * slope, slope}, 1e-11)
			expect.AllNear(t, name, r.StdErr(), fixture.Repeat(2, math.NaN()), 0)
			expect.Contains(t, r.String(), "no standard errors")
		}
	}
}

func TestMMNeverHasAStandardErrorOfZero(t *testing.T) {
	for seed := range expect.Cases(600) {
		rng := expect.Rand(seed)
		p := rng.IntN(4)
		v := cleanTable(rng, p+1+rng.IntN(12), p)
		step := fixture.Pick(rng, 1e-9, 1, 3)
		for i, y := range v.Y {
			v.Y[i] = math.Round(y / step)
		}
		r := v.fit()
		expect.Finite(t, r.Coef())
		if slices.ContainsFunc(r.StdErr(), func(se float64) bool { return se < 1e-9 }) {
			t.Errorf("seed %d: %v", seed, r)
		}
	}
}

func TestMMWithCountsIsThatOfTheRepeatedRows(t *testing.T) {
	for _, n := range firstIfShort([]int{40, 2500}) {
		rng := expect.Rand(n)
		v := spoiledTable(rng, n, 2, n/5, "every column")
		counts := expect.Fill(n, func(int) int { return rng.IntN(4) })
		var repeated []int
		for i, count := range counts {
			repeated = append(repeated, slices.Repeat([]int{i}, count)...)
		}
		got, want := fixture.Reloaded(v.fit(lsq.Counts(counts))), v.pick(repeated).fit()
		expect.AllNear(t, "counts", slices.Concat(got.Coef(), got.StdErr(), got.PValues()),
			slices.Concat(want.Coef(), want.StdErr(), want.PValues()), 1e-8)
	}
}

// leverageTable returns a table in which some rows are far out in the first column and lie on the plane,
// and others are far out and lie off it.
func leverageTable(rng *rand.Rand, n, p, good, bad int) table {
	v := spoiledTable(rng, n, p, bad, "one column")
	for i := n - good; i < n; i++ {
		v.Columns[0][i] -= 8
		v.Y[i] -= 8
	}
	for i := range bad {
		v.Y[i] -= 40
	}
	return v
}

func TestMMIntervalsCover(t *testing.T) {
	for _, c := range []struct{ n, p, good, bad int }{{20, 1, 0, 0}, {20, 4, 0, 0}, {20, 1, 2, 2}, {60, 3, 3, 12}} {
		trials, misses := expect.Trials(400), 0
		for seed := range trials {
			lo, hi := leverageTable(expect.Rand(seed), c.n, c.p, c.good, c.bad).fit().CoefIntervals(0.95)
			if !(lo[1] <= 1 && 1 <= hi[1]) {
				misses++
			}
		}
		if misses > trials/10 {
			t.Errorf("%v: %d intervals of %d miss", c, misses, trials)
		}
	}
}

func TestARejectedRowAddsNoPrecisionHoweverFarOut(t *testing.T) {
	rng := expect.Rand(1)
	x := expect.Normal(rng, 60, 0, 1)
	y := expect.Fill(60, func(i int) float64 { return 3*x[i] + rng.NormFloat64() })
	errorsWith := func(far float64) []float64 {
		x[3] = far
		return expect.Must(robust.FitMM(lsq.NewDesign().Intercept().Column("x", x), y)).StdErr()
	}
	want := errorsWith(1e4)
	for _, far := range []float64{1e20, 1e60, 9.99e99} {
		expect.AllNear(t, "standard errors", errorsWith(far), want, 1e-6)
	}
}
