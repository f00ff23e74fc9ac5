package accept

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/robust"
)

// These tests are of the rung in plain float64, which only large problems take.

// mixed returns normal columns that share a part of the given size, and their sum with noise.
func mixed(rng *rand.Rand, rows, width int, shared float64) (columns [][]float64, y []float64) {
	common, y := expect.Normal(rng, rows, 0, shared), expect.Normal(rng, rows, 0, 1)
	for j := range width {
		origin := pick(rng, 0.0, 0, 3, 1e6)
		columns = append(columns, expect.Fill(rows, func(i int) float64 {
			v := common[i] + rng.NormFloat64()
			y[i] += v * float64(j%5-2) / 8 / (1 + shared)
			return v + origin
		}))
	}
	return columns, y
}

func designOf(columns [][]float64) *lsq.Design {
	d := lsq.NewDesign().Intercept()
	for _, x := range columns {
		d.Column("", x)
	}
	return d
}

// A stream sums in double-double however wide it is, and is itself checked against math/big.
func TestWideFitsAgreeWithStreams(t *testing.T) {
	for seed := range expect.Cases(16) {
		rng := expect.Rand(seed)
		width := 47 + rng.IntN(110)
		columns, y := mixed(rng, width+pick(rng, 3, 40, 700, 2100), width, pick(rng, 0.0, 1, 5, 20, 100))
		d, opts := designOf(columns), pick(rng, nil, []lsq.Option{lsq.Weights(expect.Fill(len(y), func(int) float64 { return 0.1 + rng.Float64() }))})
		if seed%4 == 1 {
			d.Power("x1", columns[0], 2).Column("again", columns[1])
		} else if seed%4 == 2 {
			d.Power("x1", columns[0], 2)
		}
		got, want := expect.Must(lsq.Fit(d, y, append(opts, lsq.DropDependent())...)), expect.Must(accumulate(d, y, opts...).Solve(lsq.DropDependent()))
		name := fmt.Sprint("seed ", seed)
		expect.AllNear(t, name, append(got.Coef(), got.RSS(), got.R2()), append(want.Coef(), want.RSS(), want.R2()), 1e-15)
		expect.AllNear(t, name+" errors", got.StdErr(), want.StdErr(), 1e-11)
		expect.AllNear(t, name+" saved", reloaded(got).StdErr(), got.StdErr(), 0)
		expect.AllNear(t, name+" covariance", list(got.Covariance()[1][1]), list(want.Covariance()[1][1]), 1e-11)
	}
}

func TestAWideFitMeetsRuleOne(t *testing.T) {
	for _, shared := range list(0, 12, 1e6) { // the last is too ill-conditioned for float64
		columns, y := mixed(expect.Rand(1), 150, 49, shared)
		vectors := append([]exact.Vector{exact.Column(same(len(y), 1))}, expect.Fill(len(columns), func(j int) exact.Vector { return exact.Column(columns[j]) })...)
		want := exact.Solve(vectors, exact.Column(y), nil)
		expect.EachKernel(t, func(t *testing.T) {
			got := expect.Must(lsq.Fit(designOf(columns), y))
			ruleOne(t, "wide", got, want)
			expect.AllNear(t, "errors", got.StdErr(), want.StdErr(), 1e-11)
		})
	}
}

// One row at a time is always taken in double-double.
func TestManyIntervalsAgreeWithSingleOnes(t *testing.T) {
	for seed := range expect.Cases(12) {
		rng := expect.Rand(seed)
		columns, y := mixed(rng, 300, pick(rng, 1, 4, 39), pick(rng, 0.0, 10, 60, 1e5))
		columns[0][7] += 1e4 // a leverage near 1
		fit := expect.Must(lsq.Fit(designOf(columns), affine(y, 1e-9, 0)))
		lo, hi, err := fit.MeanIntervals(designOf(columns), 0.9)
		expect.OK(err)
		for i := 0; i < len(y); i += 7 {
			one := joinedOrPanic(fit.MeanIntervals(designOf(expect.Fill(len(columns), func(j int) []float64 { return columns[j][i : i+1] })), 0.9))
			expect.Near(t, "width", hi[i]-lo[i], one[1]-one[0], 1e-11)
		}
	}
}

// Leaving a row out and fitting again is what the diagnostics stand for.
func TestDiagnosticsOfManyRows(t *testing.T) {
	rng := expect.Rand(3)
	columns, y := mixed(rng, 40_000, 3, 2)
	w := expect.Fill(len(y), func(int) float64 { return 0.1 + rng.Float64() })
	columns[0][5], y[9] = columns[0][5]+1e5, 1e7
	d := designOf(columns)
	fit := expect.Must(lsq.Fit(d, y, lsq.Weights(w)))
	got := expect.Must(fit.Diagnose(d, y, lsq.Weights(w)))
	expect.AllNear(t, "fitted", got.Fitted, expect.Must(fit.Predict(d)), 1e-15)
	for _, i := range []int{0, 5, 9, 39_999} {
		without := expect.Must(lsq.Fit(d, y, lsq.Weights(replaced(w, i, 0))))
		miss := expect.Must(without.Residuals(d, y))[i]
		spare := got.Residuals[i] / miss
		expect.AllNear(t, "left out", list(got.LeaveOneOut[i], 1-got.Leverage[i], got.Studentized[i]), list(miss, spare, miss*math.Sqrt(w[i]*spare)/without.Sigma()), 1e-10)
	}
	var jumps float64
	var meat [2]float64
	covariance := fit.Covariance()[2]
	for i, r := range got.Residuals {
		if i > 0 {
			jumps += math.Pow(math.Sqrt(w[i])*r-math.Sqrt(w[i-1])*got.Residuals[i-1], 2)
		}
		pull := w[i] * r * sum(4, func(j int) float64 { return covariance[j-1] * d.At(i, j-1) }) / (fit.Sigma() * fit.Sigma())
		meat[0], meat[1] = meat[0]+pull*pull, meat[1]+math.Pow(pull/(1-got.Leverage[i]), 2)
	}
	expect.AllNear(t, "sums", list(got.DurbinWatson, got.HC[0][2], got.HC[3][2]), list(jumps/fit.RSS(), math.Sqrt(meat[0]), math.Sqrt(meat[1])), 1e-7)
}

func TestLargeSquareSystems(t *testing.T) {
	for seed := range expect.Cases(40) {
		rng, n := expect.Rand(seed), 16+seed*37%150
		x := expect.Fill(n, func(int) float64 { return float64(rng.IntN(9) - seed%2*4 + 1 - seed%2) }) // half of them with zeros
		a := expect.Fill(n, func(int) []float64 {
			return expect.Fill(n, func(int) float64 { return float64(3 * (rng.IntN(201) - 100)) })
		})
		b := expect.Fill(n, func(i int) float64 { return sum(n, func(j int) float64 { return a[i][j-1] * x[j-1] }) / 3 })
		expect.AllNear(t, "thirds", expect.Must(lsq.SolveGauss(a, b)), expect.Fill(n, func(j int) float64 { return x[j] / 3 }), 0)
		for j := range n {
			a[n/2][j] = 0.1*a[0][j] + 0.7*a[n-1][j]
		}
		expect.Error(t, expect.Err(lsq.SolveGauss(a, b)), lsq.ErrSingular)
	}
}

// Counts make a few rows, which take the exact steps, into many, which do not.
func TestManyRowsAgreeWithTheirCounts(t *testing.T) {
	for seed := range expect.Cases(9) {
		rng := expect.Rand(seed)
		columns, eta := mixed(rng, 200, 3, pick(rng, 0.0, 3))
		fit := []fitter{glm.FitLogistic, glm.FitPoisson, glm.FitGamma}[seed%3]
		y := expect.Fill(len(eta), func(i int) float64 {
			return list(math.Floor(rng.Float64()+1/(1+math.Exp(-eta[i]))), poisson(rng, math.Exp(eta[i])), math.Exp(eta[i]))[seed%3]
		})
		times := []int{5, 300, 400}[seed/3%3]
		columns = append(columns, expect.Fill(len(y), func(i int) float64 { return float64(i / 180) }))
		repeat := func(v []float64) []float64 { // in the last case sorted, so that a thinned sample lacks some rows
			if times == 400 {
				return expect.Fill(len(v)*times, func(i int) float64 { return v[i/times] })
			}
			return slices.Repeat(v, times)
		}
		want := expect.Must(fit(designOf(columns), y, lsq.Counts(slices.Repeat([]int{times}, len(y)))))
		d := designOf(expect.Fill(len(columns), func(j int) []float64 { return repeat(columns[j]) }))
		got := expect.Must(fit(d, repeat(y)))
		values := func(r *glm.Result) []float64 {
			return slices.Concat(r.Coef(), r.StdErr(), list(r.Deviance(), r.NullDeviance(), r.Dispersion(), r.AIC()))
		}
		expect.AllNear(t, fmt.Sprint("seed ", seed), values(got), values(want), 1e-11)
		expect.AllNear(t, "one goroutine", values(expect.Must(fit(d, repeat(y), lsq.Workers(1)))), values(got), 0)
	}
}

func TestManyRowsCanBeSeparated(t *testing.T) {
	x := expect.Normal(expect.Rand(1), 60_000, 0, 1)
	rare := expect.Fill(len(x), func(i int) float64 { return float64(i / 59_990) })
	y := expect.Fill(len(x), func(i int) float64 { return max(rare[i], float64(i%2)) })
	expect.Error(t, expect.Err(glm.FitLogistic(lineDesign(x).Column("rare", rare), y)), glm.ErrSeparated, "rare")
}

// An M-estimate is the weighted fit with its own weights, and its scale is that of its own residuals.
func TestManyRowsGiveAFixedPoint(t *testing.T) {
	for seed := range expect.Cases(12) {
		rng := expect.Rand(seed)
		columns, y := mixed(rng, pick(rng, 601, 5001), 4, 1)
		w, far, level := same(len(y), 1), pick(rng, 8.0, 30, 1e9), pick(rng, 0.0, 1e3)
		for i := range y {
			if y[i] += level * columns[0][i]; rng.IntN(10) == 0 {
				y[i] += far * rng.Float64()
			}
			w[i] += float64(seed % 3 * rng.IntN(2))
		}
		d := designOf(columns)
		r := expect.Must([]func(*lsq.Design, []float64, ...lsq.Option) (*robust.Result, error){robust.FitHuber, robust.FitBisquare}[seed%2](d, y, lsq.Weights(w)))
		discounts, residuals := r.Weights(), expect.Must(r.Residuals(d, y))
		sizes := expect.Fill(len(y), func(i int) float64 { return math.Abs(residuals[i]) * math.Sqrt(w[i]) })
		slices.Sort(sizes)
		expect.Near(t, "scale", r.Sigma(), sizes[len(y)/2]/0.6745, 1e-11)
		again := expect.Must(lsq.Fit(d, y, lsq.Weights(expect.Fill(len(y), func(i int) float64 { return w[i] * discounts[i] }))))
		for j, c := range again.Coef() {
			if math.Abs(r.Coef()[j]-c) > 1e-9*r.StdErr()[j]+1e-15*math.Abs(c) {
				t.Errorf("seed %d: coefficient %d is %v, and reweighting gives %v", seed, j, r.Coef()[j], c)
			}
		}
	}
}

// Weights make a few rows, which are fitted whole, into many, which are reduced.
func TestManyRowsGiveTheSameQuantile(t *testing.T) {
	for seed := range expect.Cases(12) {
		rng := expect.Rand(seed)
		columns, y := mixed(rng, 3000, 2, 1)
		tau, times := pick(rng, 0.5, 0.9, 0.02, 0.999), expect.Fill(len(y), func(int) float64 { return float64(1 + rng.IntN(9)) })
		for i := range y {
			y[i] = list(y[i], math.Round(y[i]), y[i]*math.Exp(2*float64(i)/3000), y[i]+1e9)[seed%4]
		}
		repeat := func(v []float64) (all []float64) {
			for i := range v {
				all = append(all, same(int(times[i]), v[i])...)
			}
			return all
		}
		want := expect.Must(robust.FitQuantile(designOf(columns), y, tau, lsq.Weights(times)))
		got := expect.Must(robust.FitQuantile(designOf([][]float64{repeat(columns[0]), repeat(columns[1])}), repeat(y), tau))
		expect.Near(t, fmt.Sprint("seed ", seed), got.Loss(), want.Loss(), 1e-13)
	}
}
