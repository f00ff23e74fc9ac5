package robust_test

// These tests are of FitQuantile and FitLAD.

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/robust"
)

// A minimum passes through two of the points, so trying every pair finds it.
func TestQuantileLineIsTheBestOfAllPairs(t *testing.T) {
	for seed := range expect.Cases(500) {
		rng := expect.Rand(seed)
		n := 2 + rng.IntN(25)
		tau := fixture.Pick(rng, 0.5, 0.5, 0.25, 0.9, 0.001)
		coarse := fixture.Pick(rng, 1.0, 2, 1024)
		draw := func(int) float64 { return math.Round(coarse*rng.NormFloat64()) / coarse }
		x := expect.Fill(n, draw)
		y := expect.Fill(n, draw)
		w := expect.Fill(n, func(int) float64 { return math.Pow(10, float64(seed%4*rng.IntN(3))) })
		x[0], x[1] = -1, 1
		loss := func(r func(i int) float64) (sum float64) {
			for i := range x {
				sum += w[i] * max(tau*r(i), (tau-1)*r(i))
			}
			return sum
		}
		best := math.Inf(1)
		for a := range x {
			for b := range a {
				if x[a] == x[b] {
					continue
				}
				residual := func(i int) float64 {
					return ((y[i]-y[a])*(x[b]-x[a]) - (x[i]-x[a])*(y[b]-y[a])) / (x[b] - x[a])
				}
				best = min(best, loss(residual))
			}
		}
		origin := float64(seed%2) * 1.7e9
		d := fixture.LineDesign(fixture.Affine(x, 1, origin))
		r, err := robust.FitQuantile(d, y, tau, lsq.Weights(w))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		residuals := expect.Must(r.Residuals(d, y))
		got := loss(func(i int) float64 { return residuals[i] })
		if math.Abs(got-best) > 1e-13*best+1e-20 || math.Abs(r.Loss()-best) > 1e-13*best {
			t.Errorf("seed %d: the loss is %v, reported as %v, and the minimum is %v", seed, got, r.Loss(), best)
		}
	}
}

func TestManyTiesGiveExactMedians(t *testing.T) {
	n := expect.Cases(20000)
	groups := expect.Fill(n, func(i int) string { return strconv.Itoa(10 + i%20) })
	y := expect.Fill(n, func(i int) float64 { return float64(i%20 + i/20*3%5) })
	r := expect.Must(robust.FitLAD(lsq.NewDesign().Factor("g", groups), y))
	expect.AllNear(t, "medians", r.Coef(), expect.Fill(20, func(g int) float64 { return float64(g + 2) }), 0)
}

// For normal errors, the variance of a quantile is τ(1 − τ)/φ² that of a mean.
func TestQuantileStandardErrorsAreThoseOfTheory(t *testing.T) {
	rng := expect.Rand(2)
	d := fixture.LineDesign(expect.Normal(rng, 20000, 0, 1))
	y := expect.Normal(rng, 20000, 0, 3)
	plain := expect.Must(lsq.Fit(d, y)).StdErr()[1]
	for tau, density := range map[float64]float64{0.5: 0.3989, 0.9: 0.1755} {
		r := expect.Must(robust.FitQuantile(d, y, tau))
		expect.Near(t, "standard error", r.StdErr()[1], plain*math.Sqrt(tau*(1-tau))/density, 0.08)
		lo, hi, err := r.MeanIntervals(fixture.LineDesign([]float64{0}), 0.9)
		los, his := r.CoefIntervals(0.9)
		expect.AllNear(t, "the interval at 0", expect.Must(append(lo, hi...), err), []float64{los[0], his[0]}, 1e-13)
	}
}

// Weights make a few rows, which are fitted whole, into many, which are reduced.
func TestManyRowsGiveTheSameQuantile(t *testing.T) {
	for seed := range expect.Cases(12) {
		rng := expect.Rand(seed)
		columns, y := fixture.Correlated(rng, 3000, 2, 1)
		tau := fixture.Pick(rng, 0.5, 0.9, 0.02, 0.999)
		times := expect.Fill(len(y), func(int) float64 { return float64(1 + rng.IntN(9)) })
		for i := range y {
			y[i] = []float64{y[i], math.Round(y[i]), y[i] * math.Exp(2*float64(i)/3000), y[i] + 1e9}[seed%4]
		}
		repeat := func(v []float64) (all []float64) {
			for i := range v {
				all = append(all, fixture.Repeat(int(times[i]), v[i])...)
			}
			return all
		}
		want := expect.Must(robust.FitQuantile(fixture.DesignOf(columns), y, tau, lsq.Weights(times)))
		repeated := fixture.DesignOf([][]float64{repeat(columns[0]), repeat(columns[1])})
		got := expect.Must(robust.FitQuantile(repeated, repeat(y), tau))
		expect.Near(t, fmt.Sprint("seed ", seed), got.Loss(), want.Loss(), 1e-13)
	}
}

// A few hundred weighted rows are fitted as they are. The same rows repeated have their ties parted first.
func TestHeavyTiesGiveTheSameQuantileInFewSteps(t *testing.T) {
	for seed := range expect.Cases(30) {
		rng := expect.Rand(seed)
		columns, y := fixture.Correlated(rng, 400, 3, 1)
		tau := fixture.Pick(rng, 0.5, 0.5, 0.2, 0.7, 0.9)
		most := fixture.Pick(rng, 6, 60) // which are fitted whole, and reduced
		times := expect.Fill(len(y), func(int) float64 { return float64(1 + rng.IntN(most)) })
		level := y[0]
		for i, v := range y {
			mostlyZero := v * math.Floor(rng.Float64()+0.3)
			kinds := []float64{mostlyZero, max(v, level), math.Round(v) / 10, 1e9 + math.Round(v), 1e-200 * mostlyZero}
			y[i] = kinds[seed%len(kinds)]
		}
		repeat := func(v []float64) (all []float64) {
			for i := range v {
				all = append(all, fixture.Repeat(int(times[i]), v[i])...)
			}
			return all
		}
		want := expect.Must(robust.FitQuantile(fixture.DesignOf(columns), y, tau, lsq.Weights(times)))
		repeated := fixture.DesignOf(expect.Fill(len(columns), func(j int) []float64 { return repeat(columns[j]) }))
		got := expect.Must(robust.FitQuantile(repeated, repeat(y), tau, lsq.MaxIterations(200)))
		expect.Near(t, fmt.Sprint("seed ", seed), got.Loss(), want.Loss(), 1e-13)
	}
}

// The median of each group is 0, so the fit passes through most of the rows.
func TestMostlyZerosHaveAMedianOfZero(t *testing.T) {
	rng := expect.Rand(1)
	x := expect.Normal(rng, 20000, 0, 1)
	groups := expect.Fill(len(x), func(int) string { return strconv.Itoa(rng.IntN(4)) })
	y := expect.Fill(len(x), func(i int) float64 { return math.Floor(rng.Float64()+0.3) * math.Exp(x[i]) })
	d := fixture.LineDesign(x).Factor("g", groups)
	r := expect.Must(robust.FitLAD(d, y, lsq.MaxIterations(100)))
	expect.AllNear(t, "coefficient", r.Coef(), make([]float64, 5), 0)
}

// Some values differ from the tied ones by less than is added to part the ties, and the median is among them.
func TestNearTiesAreNotTakenForTies(t *testing.T) {
	y := slices.Concat(fixture.Repeat(400, 0.0), fixture.Grid(201, 1e-12, 1e-12), fixture.Grid(400, 1, 1))
	r := expect.Must(robust.FitLAD(lsq.NewDesign().Intercept(), y))
	expect.Near(t, "median", r.Coef()[0], y[500], 1e-15)
}
