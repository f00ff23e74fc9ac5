package accept

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/robust"
)

type robustFit = func(*lsq.Design, []float64, ...lsq.Option) (*robust.Result, error)

var robustFits = map[string]robustFit{"LAD": robust.FitLAD, "huber": robust.FitHuber, "bisquare": robust.FitBisquare}

func TestRobustFitsAgreeWithR(t *testing.T) {
	reference := expect.JSON[struct {
		Data struct {
			A, K, W, Smooth, Tied []float64
			G                     []string
		}
		Cases []struct {
			Method, Response, Terms string
			Weighted                bool
			Values                  map[string][]expect.Number
		}
	}]("testdata/robust.json")
	v := reference.Data
	for _, c := range reference.Cases {
		d := map[string]*lsq.Design{
			"a + k + g": lineDesign(v.A).Column("k", v.K).Factor("g", v.G),
			"0 + g":     lsq.NewDesign().Factor("g", v.G),
			"k * g":     lineDesign(v.K).Factor("g", v.G).Interaction("x", "g"),
		}[c.Terms]
		y, name := map[string][]float64{"smooth": v.Smooth, "tied": v.Tied}[c.Response], fmt.Sprint(c.Method, " ", c.Response, " ~ ", c.Terms, " ", c.Weighted)
		var opts []lsq.Option
		if c.Weighted {
			opts = append(opts, lsq.Weights(v.W))
		}
		if fit := robustFits[c.Method]; fit != nil {
			r := expect.Must(fit(d, y, opts...))
			expect.Reference(t, name, map[string][]float64{"Coef": r.Coef(), "StdErr": r.StdErr(), "Sigma": {r.Sigma()}, "Weights": r.Weights()[:20]}, c.Values, 1e-9)
		} else {
			r := expect.Must(robust.FitQuantile(d, y, expect.Must(strconv.ParseFloat(c.Method, 64)), opts...))
			expect.Reference(t, name, map[string][]float64{"Loss": {r.Loss()}}, c.Values, 1e-13)
		}
	}
}

// A minimum passes through two of the points, so trying every pair finds it.
func TestQuantileLineIsTheBestOfAllPairs(t *testing.T) {
	for seed := range expect.Cases(500) {
		rng := expect.Rand(seed)
		n, tau, coarse := 2+rng.IntN(25), list(0.5, 0.5, 0.25, 0.9, 0.001)[rng.IntN(5)], list(1, 2, 1024)[rng.IntN(3)]
		draw := func(int) float64 { return math.Round(coarse*rng.NormFloat64()) / coarse }
		x, y, w := expect.Fill(n, draw), expect.Fill(n, draw), expect.Fill(n, func(int) float64 { return math.Pow(10, float64(seed%4*rng.IntN(3))) })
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
				if x[a] != x[b] {
					best = min(best, loss(func(i int) float64 { return ((y[i]-y[a])*(x[b]-x[a]) - (x[i]-x[a])*(y[b]-y[a])) / (x[b] - x[a]) }))
				}
			}
		}
		origin := list(0, 1.7e9)[seed%2]
		d := lineDesign(expect.Fill(n, func(i int) float64 { return x[i] + origin }))
		r, err := robust.FitQuantile(d, y, tau, lsq.Weights(w))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		residuals := expect.Must(r.Residuals(d, y))
		if got := loss(func(i int) float64 { return residuals[i] }); math.Abs(got-best) > 1e-13*best+1e-20 || math.Abs(r.Loss()-best) > 1e-13*best {
			t.Errorf("seed %d: the loss is %v, reported as %v, and the minimum is %v", seed, got, r.Loss(), best)
		}
	}
}

func TestManyTies(t *testing.T) {
	n := expect.Cases(20000)
	groups := expect.Fill(n, func(i int) string { return strconv.Itoa(10 + i%20) })
	y := expect.Fill(n, func(i int) float64 { return float64(i%20 + i/20*3%5) })
	r := expect.Must(robust.FitLAD(lsq.NewDesign().Factor("g", groups), y))
	expect.AllNear(t, "medians", r.Coef(), expect.Fill(20, func(g int) float64 { return float64(g + 2) }), 0)
}

func TestAnOutlierOfAnySize(t *testing.T) {
	x := expect.Fill(15, func(i int) float64 { return 1.7e9 + float64(i) })
	for name, fit := range robustFits {
		for _, outlier := range list(100, -1e9, 1e150) {
			y := expect.Fill(15, func(i int) float64 { return 1 + 2*float64(i) })
			y[4] = outlier
			r, err := fit(lineDesign(x), y)
			if err != nil {
				t.Fatalf("%s with %g: %v", name, outlier, err)
			}
			expect.AllNear(t, name, r.Coef(), list(1-3.4e9, 2), 0)
			if w := r.Weights(); w != nil && (w[4] != 0 || w[3] != 1) {
				t.Errorf("%s with %g has the weights %v", name, outlier, w)
			}
		}
		expect.AllNear(t, name+" with no outlier", expect.Must(fit(lineDesign(list(0, 1, 2)), list(1, 3, 5))).Coef(), list(1, 2), 0)
		expect.AllNear(t, name+" with no spare rows", expect.Must(fit(lineDesign(list(0, 1)), list(1, 3))).StdErr(), list(math.NaN(), math.NaN()), 0)
	}
}

func TestAScaleThatCollapses(t *testing.T) {
	levels := lsq.NewDesign().Intercept().Factor("g", []string{"a", "a", "a", "b", "b", "b", "c", "c", "c"})
	expect.AllNear(t, "tied levels", expect.Must(robust.FitBisquare(levels, list(1, 0, 0, 2, 0, 2, 0, 0, 0))).Coef(), list(0, 2, 0), 0)
	expect.AllNear(t, "slowly", expect.Must(robust.FitHuber(lineDesign(list(1, 2, 3, 4, 5)), list(3, 1, 5, 7, 9))).Coef(), list(-1, 2), 0)
	for seed := range expect.Cases(1000) {
		rng, n := expect.Rand(seed), 5+seed%8
		d := lineDesign(expect.Fill(n, func(i int) float64 { return float64(i) }))
		if seed%2 == 0 {
			d = lsq.NewDesign().Intercept().Factor("g", expect.Fill(n, func(i int) string { return strconv.Itoa(i % 3) }))
		}
		y := expect.Fill(n, func(i int) float64 { return float64(seed%2*2*i) + math.Round(rng.NormFloat64()/(0.1+rng.Float64())/2) })
		for name, fit := range robustFits {
			if _, err := fit(d, y); err != nil {
				t.Errorf("%s of %v, seed %d: %v", name, y, seed, err)
			}
		}
	}
}

// For normal errors, the variance of a quantile is τ(1 − τ)/φ² that of a mean.
func TestQuantileStandardErrors(t *testing.T) {
	rng := expect.Rand(2)
	d, y := lineDesign(expect.Normal(rng, 20000, 0, 1)), expect.Normal(rng, 20000, 0, 3)
	plain := expect.Must(lsq.Fit(d, y)).StdErr()[1]
	for tau, density := range map[float64]float64{0.5: 0.3989, 0.9: 0.1755} {
		r := expect.Must(robust.FitQuantile(d, y, tau))
		expect.Near(t, "standard error", r.StdErr()[1], plain*math.Sqrt(tau*(1-tau))/density, 0.08)
		lo, hi, err := r.MeanIntervals(lineDesign(list(0)), 0.9)
		los, his := r.CoefIntervals(0.9)
		expect.AllNear(t, "the interval at 0", expect.Must(append(lo, hi...), err), list(los[0], his[0]), 1e-13)
	}
}

func TestRowsAndColumnsThatAreLeftOut(t *testing.T) {
	x, y := list(0, 1, 2, 3, 4, 5, 6, 7), list(1, 3.5, 4, 30, 9.25, 11, 12.5, 15)
	for name, fit := range robustFits {
		want := expect.Must(fit(lineDesign(x), y))
		more := append(slices.Clone(x), math.NaN(), 9, 10)
		got := expect.Must(fit(lineDesign(more).Column("again", more), append(slices.Clone(y), 1, math.NaN(), 1e9),
			lsq.SkipMissing(), lsq.DropDependent(), lsq.Weights(list(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0))))
		expect.AllNear(t, name, slices.Concat(got.Coef(), got.StdErr()), slices.Concat(want.Coef(), list(0), want.StdErr(), list(math.NaN())), 1e-12)
		expect.Contains(t, got.String(), "dropped", "again")
	}
}

func TestRobustFitsRefuseBadInput(t *testing.T) {
	d, y := lineDesign(list(0, 1, 2, 3, 4)), list(1, 3, 2, 50, 4)
	for _, fit := range robustFits {
		expect.Error(t, expect.Err(fit(nil, y)), lsq.ErrShape)
		expect.Error(t, expect.Err(fit(d, list(1, math.NaN(), 2, 3, 4))), lsq.ErrNotFinite, "row 1")
		expect.Error(t, expect.Err(fit(d, y, lsq.Sigmas(y))), lsq.ErrDomain, "does not apply")
		expect.Error(t, expect.Err(fit(d, y, robust.Tuning(-1))), lsq.ErrDomain)
		expect.Error(t, expect.Err(fit(d, y, lsq.MaxIterations(1))), lsq.ErrNoConvergence)
		expect.Error(t, expect.Err(fit(d, y, lsq.Callback(func(lsq.Step) error { return context.Canceled }))), context.Canceled)
	}
	expect.Error(t, expect.Err(robust.FitQuantile(d, y, 1)), lsq.ErrDomain)
	expect.Error(t, expect.Err(new(robust.Result).Predict(d)), lsq.ErrShape)
}

// Least squares leans so far towards a shifted end that no row stands out.
func TestBisquareIgnoresAShiftedEnd(t *testing.T) {
	for seed := range expect.Cases(40) {
		rng := expect.Rand(seed)
		n, shift, sign := pick(rng, 50, 200, 5000), pick(rng, 20, 100, 1e6), pick(rng, -1.0, 1)
		x, noise := grid(n, 0, 1/float64(n)), expect.Normal(rng, n, 0, 1)
		clean := n * 4 / 5
		y := expect.Fill(n, func(i int) float64 { return sign*(5*x[i]-shift*float64(i/clean)) + noise[i] })
		r, want := expect.Must(robust.FitBisquare(lineDesign(x), y)), expect.Must(lsq.FitLine(x[:clean], y[:clean]))
		if math.Abs(r.Coef()[1]-want.Slope()) > 2*want.StdErr()[1] || slices.Max(r.Weights()[clean:]) > 0 {
			t.Errorf("seed %d: the slope is %v, and that of the clean rows is %v", seed, r.Coef()[1], want.Slope())
		}
	}
}
