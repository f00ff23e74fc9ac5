package robust_test

// These tests are of what all the robust fits have in common.

import (
	"context"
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

type robustFit = func(*lsq.Design, []float64, ...lsq.Option) (*robust.Result, error)

var robustFits = map[string]robustFit{
	"LAD":      robust.FitLAD,
	"huber":    robust.FitHuber,
	"bisquare": robust.FitBisquare,
	"MM":       robust.FitMM,
}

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
			"a + k + g": fixture.LineDesign(v.A).Column("k", v.K).Factor("g", v.G),
			"0 + g":     lsq.NewDesign().Factor("g", v.G),
			"k * g":     fixture.LineDesign(v.K).Factor("g", v.G).Interaction("x", "g"),
		}[c.Terms]
		y := map[string][]float64{"smooth": v.Smooth, "tied": v.Tied}[c.Response]
		name := fmt.Sprint(c.Method, " ", c.Response, " ~ ", c.Terms, " ", c.Weighted)
		var opts []lsq.Option
		if c.Weighted {
			opts = append(opts, lsq.Weights(v.W))
		}
		if fit := robustFits[c.Method]; fit != nil {
			r := expect.Must(fit(d, y, opts...))
			got := map[string][]float64{
				"Coef":    r.Coef(),
				"StdErr":  r.StdErr(),
				"Sigma":   {r.Sigma()},
				"Weights": r.Weights()[:20],
			}
			expect.Reference(t, name, got, c.Values, 1e-9)
		} else {
			r := expect.Must(robust.FitQuantile(d, y, expect.Must(strconv.ParseFloat(c.Method, 64)), opts...))
			expect.Reference(t, name, map[string][]float64{"Loss": {r.Loss()}}, c.Values, 1e-13)
		}
	}
}

func TestAnOutlierOfAnySizeIsIgnored(t *testing.T) {
	x := expect.Fill(15, func(i int) float64 { return 1.7e9 + float64(i) })
	for name, fit := range robustFits {
		for _, outlier := range []float64{100, -1e9, 1e150} {
			y := expect.Fill(15, func(i int) float64 { return 1 + 2*float64(i) })
			y[4] = outlier
			r, err := fit(fixture.LineDesign(x), y)
			if err != nil {
				t.Fatalf("%s with %g: %v", name, outlier, err)
			}
			expect.AllNear(t, name, r.Coef(), []float64{1 - 3.4e9, 2}, 0)
			if w := r.Weights(); w != nil && (w[4] != 0 || w[3] != 1) {
				t.Errorf("%s with %g has the weights %v", name, outlier, w)
			}
		}
		got := expect.Must(fit(fixture.LineDesign([]float64{0, 1, 2}), []float64{1, 3, 5})).Coef()
		expect.AllNear(t, name+" with no outlier", got, []float64{1, 2}, 0)
		got = expect.Must(fit(fixture.LineDesign([]float64{0, 1}), []float64{1, 3})).StdErr()
		expect.AllNear(t, name+" with no spare rows", got, []float64{math.NaN(), math.NaN()}, 0)
	}
}

func TestFitsEndWhenTheirScaleCollapses(t *testing.T) {
	levels := lsq.NewDesign().Intercept().Factor("g", []string{"a", "a", "a", "b", "b", "b", "c", "c", "c"})
	got := expect.Must(robust.FitBisquare(levels, []float64{1, 0, 0, 2, 0, 2, 0, 0, 0})).Coef()
	expect.AllNear(t, "tied levels", got, []float64{0, 2, 0}, 0)
	got = expect.Must(robust.FitHuber(fixture.LineDesign([]float64{1, 2, 3, 4, 5}), []float64{3, 1, 5, 7, 9})).Coef()
	expect.AllNear(t, "slowly", got, []float64{-1, 2}, 0)
	for seed := range expect.Cases(1000) {
		rng := expect.Rand(seed)
		n := 5 + seed%8
		d := fixture.LineDesign(expect.Fill(n, func(i int) float64 { return float64(i) }))
		if seed%2 == 0 {
			d = lsq.NewDesign().Intercept().
				Factor("g", expect.Fill(n, func(i int) string { return strconv.Itoa(i % 3) }))
		}
		y := expect.Fill(n, func(i int) float64 {
			return float64(seed%2*2*i) + math.Round(rng.NormFloat64()/(0.1+rng.Float64())/2)
		})
		for name, fit := range robustFits {
			if _, err := fit(d, y); err != nil {
				t.Errorf("%s of %v, seed %d: %v", name, y, seed, err)
			}
		}
	}
}

func TestRowsAndColumnsThatAreLeftOutChangeNothing(t *testing.T) {
	x := []float64{0, 1, 2, 3, 4, 5, 6, 7}
	y := []float64{1, 3.5, 4, 30, 9.25, 11, 12.5, 15}
	for name, fit := range robustFits {
		want := expect.Must(fit(fixture.LineDesign(x), y))
		more := append(slices.Clone(x), math.NaN(), 9, 10)
		d := fixture.LineDesign(more).Column("again", more)
		moreY := append(slices.Clone(y), 1, math.NaN(), 1e9)
		weights := lsq.Weights([]float64{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0})
		got := expect.Must(fit(d, moreY, lsq.SkipMissing(), lsq.DropDependent(), weights))
		gotValues := slices.Concat(got.Coef(), got.StdErr())
		wantValues := slices.Concat(want.Coef(), []float64{0}, want.StdErr(), []float64{math.NaN()})
		expect.AllNear(t, name, gotValues, wantValues, 1e-12)
		expect.Contains(t, got.String(), "dropped", "again")
	}
}

func TestRobustFitsRefuseBadInput(t *testing.T) {
	d := fixture.LineDesign([]float64{0, 1, 2, 3, 4})
	y := []float64{1, 3, 2, 50, 4}
	for _, fit := range robustFits {
		expect.Error(t, expect.Err(fit(nil, y)), lsq.ErrShape)
		expect.Error(t, expect.Err(fit(d, []float64{1, math.NaN(), 2, 3, 4})), lsq.ErrNotFinite, "row 1")
		expect.Error(t, expect.Err(fit(d, y, lsq.Sigmas(y))), lsq.ErrDomain, "does not apply")
		expect.Error(t, expect.Err(fit(d, y, robust.Tuning(-1))), lsq.ErrDomain)
		expect.Error(t, expect.Err(fit(d, y, lsq.MaxIterations(1))), lsq.ErrNoConvergence)
		_, err := fit(d, y, lsq.Callback(func(lsq.Step) error { return context.Canceled }))
		expect.Error(t, err, context.Canceled)
	}
	expect.Error(t, expect.Err(robust.FitQuantile(d, y, 1)), lsq.ErrDomain)
	expect.Error(t, expect.Err(new(robust.Result).Predict(d)), lsq.ErrShape)
}
