package accept

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

type linearData struct {
	A, B, W, Twice, Y []float64
	G, H              []string
}

type linearReference struct {
	Data  linearData
	Cases []struct {
		Formula  string
		Weighted bool
		Values   map[string][]expect.Number
	}
}

func (v *linearData) designs() map[string]*lsq.Design {
	none, one := lsq.NewDesign, func() *lsq.Design { return lsq.NewDesign().Intercept() }
	return map[string]*lsq.Design{
		"y ~ a":                       one().Column("a", v.A),
		"y ~ 0 + a + b":               none().Column("a", v.A).Column("b", v.B),
		"y ~ a + b + I(b^2) + I(b^3)": one().Column("a", v.A).Column("b", v.B).Power("b", v.B, 2).Power("b", v.B, 3),
		"y ~ a + g + h":               one().Column("a", v.A).Factor("g", v.G).Factor("h", v.H),
		"y ~ 0 + g + h + a":           none().Factor("g", v.G).Factor("h", v.H).Column("a", v.A),
		"y ~ a + b + twice + g":       one().Column("a", v.A).Column("b", v.B).Column("twice", v.Twice).Factor("g", v.G),
		"y ~ a * b":                   one().Column("a", v.A).Column("b", v.B).Interaction("a", "b"),
		"y ~ a * g":                   one().Column("a", v.A).Factor("g", v.G).Interaction("a", "g"),
		"y ~ g * h":                   one().Factor("g", v.G).Factor("h", v.H).Interaction("g", "h"),
		"y ~ 0 + g * b":               none().Factor("g", v.G).Column("b", v.B).Interaction("g", "b"),
	}
}

func joined(lo, hi []float64) []float64 { return append(lo, hi...) }

func joinedOrPanic(lo, hi []float64, err error) []float64 { return expect.Must(joined(lo, hi), err) }

func testValues(t lsq.Test) []float64 {
	return list(t.Statistic, float64(t.DF), float64(t.ErrorDF), t.P)
}

// everything asks r for all that it can tell. The options are those of the fit.
func everything(r *lsq.Result, d *lsq.Design, y []float64, opts, newRows []lsq.Option) map[string][]float64 {
	g := expect.Must(r.Diagnose(d, y, opts...))
	return map[string][]float64{
		"Coef": r.Coef(), "StdErr": r.StdErr(), "T": r.TValues(), "P": r.PValues(),
		"Covariance": slices.Concat(r.Covariance()...), "CoefIntervals": joined(r.CoefIntervals(0.99)),
		"Statistics": list(r.Sigma(), r.R2(), r.AdjR2(), r.LogLik(), r.AIC(), r.BIC()), "F": testValues(r.FTest()),
		"MeanIntervals":       joinedOrPanic(r.MeanIntervals(d, 0.9)),
		"PredictionIntervals": joinedOrPanic(r.PredictionIntervals(d, 0.9, newRows...)),
		"Fitted":              g.Fitted, "Residuals": g.Residuals, "Leverage": g.Leverage, "Standardized": g.Standardized,
		"Studentized": g.Studentized, "Cook": g.Cook, "LeaveOneOut": g.LeaveOneOut, "PRESS": {g.PRESS},
		"DurbinWatson": {g.DurbinWatson}, "VIF": g.VIF, "HC": slices.Concat(g.HC[:]...),
	}
}

func TestAgreesWithR(t *testing.T) {
	reference := expect.JSON[linearReference]("testdata/linear.json")
	v := reference.Data
	for _, c := range reference.Cases {
		var weights []lsq.Option
		if c.Weighted {
			weights = append(weights, lsq.Weights(v.W))
		}
		d := v.designs()[c.Formula]
		fit := expect.Must(lsq.Fit(d, v.Y, append(weights, lsq.DropDependent())...))
		small := lsq.NewDesign().Intercept()
		if fit.Names()[0] != "intercept" {
			small = lsq.NewDesign().Column("a", v.A)
		}
		for way, r := range map[string]*lsq.Result{"fitted": fit, "streamed": expect.Must(accumulate(d, v.Y, weights...).Solve(lsq.DropDependent()))} {
			got := everything(r, d, v.Y, weights, weights)
			if c.Values["Compare"] != nil {
				got["Compare"] = testValues(expect.Must(expect.Must(lsq.Fit(small, v.Y, weights...)).Compare(r)))
			}
			expect.Reference(t, fmt.Sprintf("%s, weighted %v, %s", c.Formula, c.Weighted, way), got, c.Values, 1e-10)
		}
		expect.AllNear(t, c.Formula+" through At", expect.Must(lsq.Fit(lsq.NewDesign().Matrix(d), v.Y, append(weights, lsq.DropDependent())...)).Coef(), fit.Coef(), 1e-12)
	}
	wantNames(t, expect.Must(lsq.Fit(v.designs()["y ~ g * h"], v.Y)), "intercept", "g=green", "g=red", "h=v", "g=green:h=v", "g=red:h=v")
}

func TestTinyPValue(t *testing.T) {
	// 101 values with the mean 20·√(1/101) and s = 1 have t = 20.
	y := make([]float64, 101)
	for i := range y {
		y[i] = 20/math.Sqrt(101) + float64(min(i, 1)*(1-i%2*2))
	}
	expect.Near(t, "p", expect.Must(lsq.Fit(lsq.NewDesign().Intercept(), y)).PValues()[0], 9.994267861337e-37, 1e-12)
	expect.Near(t, "p", expect.Must(lsq.FitLine(baseX, baseY)).PValues()[1], 0.1040880386618, 1e-12)
	expect.AllNear(t, "no spare rows", expect.Must(lsq.FitLine(list(0, 1), list(1, 3))).PValues(), list(nan, nan), 0)
}

func TestKnownSigmas(t *testing.T) {
	// χ² = 3.6/2² on 3 degrees of freedom, and the slope's standard error is 2/√10.
	sigmas := lsq.Sigmas(affine(baseX, 0, 2))
	l := expect.Must(lsq.FitLine(baseX, baseY, sigmas))
	const chi, z = 0.9, 1.959963984540054
	expect.AllNear(t, "χ²", testValues(l.ChiSquare()), list(chi, 3, 0, math.Erfc(math.Sqrt(chi/2))+math.Sqrt(2*chi/math.Pi)*math.Exp(-chi/2)), 1e-14)
	p := math.Erfc(math.Sqrt(1.6 / 2))
	expect.AllNear(t, "slope", append(testValues(l.FTest()), l.PValues()[1]), list(1.6, 1, 0, p, p), 1e-14)
	logLik := -chi/2 - 5*math.Log(2*math.Sqrt(2*math.Pi))
	expect.AllNear(t, "likelihood", list(l.LogLik(), l.AIC()), list(logLik, 4-2*logLik), 1e-14)
	half := z * math.Sqrt(4.0/5+9)
	expect.AllNear(t, "new row", list(l.PredictionInterval(2, 0.95, lsq.Sigmas(list(3)))), list(3-half, 3+half), 1e-14)
	expect.AllNear(t, "new row without a sigma", list(l.PredictionInterval(2, 0.95)), list(nan, nan), 0)
	expect.Near(t, "standardized", expect.Must(l.Diagnose(baseX, baseY, sigmas)).Studentized[2], -0.5/math.Sqrt(0.8), 1e-15)
	expect.Contains(t, l.Result.String(), " z ", "χ² 0.9 on 3")
}

func TestCountsAreRepeatedRows(t *testing.T) {
	counts := lsq.Counts([]int{2, 1, 0, 3, 1})
	x, y := list(0, 0, 1, 3, 3, 3, 4), list(1, 1, 3, 5, 5, 5, 4)
	got := everything(expect.Must(lsq.Fit(lineDesign(baseX), baseY, counts)), lineDesign(baseX), baseY, []lsq.Option{counts}, nil)
	for name, want := range everything(expect.Must(lsq.Fit(lineDesign(x), y)), lineDesign(x), y, nil, nil) {
		switch len(want) {
		case 7:
			want = list(want[0], want[2], nan, want[3], want[6])
		case 14:
			continue
		}
		expect.AllNear(t, name, got[name], want, 1e-14)
	}
}

func TestInferenceIgnoresOriginAndUnits(t *testing.T) {
	x, y := list(0, 1, 2, 3, 5, 8, 9), list(1, 3, 2, 5, 4, 9, 14)
	ask := func(unit, origin, yUnit float64) []float64 {
		x, y := affine(x, unit, origin), affine(y, yUnit, 0)
		p := expect.Must(lsq.FitPolynomial(x, y, 2))
		g, at := expect.Must(p.Diagnose(x, y)), 11*unit+origin
		inY := slices.Concat(list(p.MeanInterval(at, 0.95)), list(p.PredictionInterval(at, 0.95)), g.LeaveOneOut,
			joinedOrPanic(p.MeanIntervals(lineDesign(x).Power("x", x, 2), 0.5)), list(g.HC[3][2]*unit*unit))
		return slices.Concat(affine(inY, 1/yUnit, 0), g.Leverage, g.Studentized, g.Cook, list(p.PValues()[2], p.FTest().P, g.DurbinWatson))
	}
	want := ask(1, 0, 1)
	expect.AllNear(t, "timestamps", ask(1, 1.7e15, 1), want, 1e-15)
	expect.AllNear(t, "units", ask(0x1p300, 0, 0x1p700), want, 1e-15)
}

func TestLogScaleIntervalsAreInTheCallersUnits(t *testing.T) {
	x := affine(baseX, 1, 1)
	logs := func(v []float64) []float64 { return expect.Fill(len(v), func(i int) float64 { return math.Log(v[i]) }) }
	expect.AllNear(t, "exponential", logs(list(expect.Must(lsq.FitExponential(x, baseY)).PredictionInterval(7, 0.9))),
		list(expect.Must(lsq.FitLine(x, logs(baseY))).PredictionInterval(7, 0.9)), 1e-14)
	expect.AllNear(t, "power", logs(list(expect.Must(lsq.FitPower(x, baseY)).MeanInterval(7, 0.9))),
		list(expect.Must(lsq.FitLine(logs(x), logs(baseY))).MeanInterval(math.Log(7), 0.9)), 1e-14)
}

func TestDiagnosticEdges(t *testing.T) {
	// A level with one row has leverage 1, and nothing to compare that row with.
	d := lsq.NewDesign().Factor("g", []string{"a", "a", "a", "b", "a"})
	y := list(1, 2, 1e9, 7, nan)
	g := expect.Must(expect.Must(lsq.Fit(d, y, lsq.SkipMissing())).Diagnose(d, y, lsq.SkipMissing()))
	expect.AllNear(t, "lone row", list(g.Leverage[3], g.Residuals[3], g.Studentized[3], g.Cook[3], g.Leverage[4]), list(1, 0, nan, nan, nan), 0)
	expect.Near(t, "gross outlier", g.Studentized[2], (1e9-1.5)/math.Sqrt(0.75), 1e-12)
}

func TestInferenceRefusesBadInput(t *testing.T) {
	d, l := lineDesign(baseX), expect.Must(lsq.FitLine(baseX, baseY))
	last := func(_, _ []float64, err error) error { return err }
	expect.Error(t, last(l.MeanIntervals(d, 95)), lsq.ErrDomain, "level")
	expect.Error(t, last(l.PredictionIntervals(nil, 0.9)), lsq.ErrShape)
	expect.Error(t, last(l.PredictionIntervals(d, 0.9, lsq.Sigmas(baseY))), lsq.ErrDomain, "Sigmas")
	expect.Error(t, last(l.PredictionIntervals(d, 0.9, lsq.Weights(list(1)))), lsq.ErrShape)
	expect.AllNear(t, "a bad level", append(joined(l.CoefIntervals(0)), list(l.MeanInterval(1, 1))...), list(nan, nan, nan, nan, nan, nan), 0)
	expect.Error(t, expect.Err(l.Diagnose(baseX, replaced(baseY, 1, 3.1))), lsq.ErrShape, "not the ones")
	expect.Error(t, expect.Err(l.Diagnose(baseX, baseY, lsq.Weights(baseY))), lsq.ErrShape, "not the ones")
	expect.Error(t, expect.Err(l.Diagnose(baseX, replaced(baseY, 1, nan))), lsq.ErrNotFinite, "row 1")
	expect.Error(t, expect.Err(l.Compare(&l.Result)), lsq.ErrShape, "special case")
	expect.Error(t, expect.Err(l.Compare(&expect.Must(lsq.FitPolynomial(baseX, baseX, 2)).Result)), lsq.ErrShape, "different")
	expect.Error(t, expect.Err(l.Compare(nil)), lsq.ErrShape)
	expect.Error(t, lineDesign(baseX).Interaction("x", "z").Err(), lsq.ErrShape, `"z"`)

	flat := expect.Must(lsq.FitLine(list(2, 2, 2), list(1, 2, 3), lsq.DropDependent()))
	expect.AllNear(t, "away from the only x", list(flat.MeanInterval(3, 0.9)), list(nan, nan), 0)
	expect.Error(t, last(flat.MeanIntervals(lineDesign(list(2, 3)), 0.9)), lsq.ErrSingular, "row 1")
}
