package accept

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
)

type fitter = func(*lsq.Design, []float64, ...lsq.Option) (*glm.Result, error)

func named(name string, x ...float64) *lsq.Design { return lsq.NewDesign().Intercept().Column(name, x) }

func TestGLMsAgreeWithR(t *testing.T) {
	reference := expect.JSON[struct {
		Data struct {
			A, W, Exposure, Twice, Count, Outcome, Successes, Amount []float64
			G                                                        []string
			Trials                                                   []int
		}
		Cases []struct {
			Model, Terms string
			Weighted     bool
			Values       map[string][]expect.Number
		}
	}]("testdata/glm.json")
	v := reference.Data
	exposure, tenths := glm.Exposure(v.Exposure), glm.Offset(expect.Fill(len(v.A), func(i int) float64 { return v.Exposure[i] / 10 }))
	for _, c := range reference.Cases {
		m := map[string]struct {
			fit           fitter
			y             []float64
			offset, other []lsq.Option
		}{
			"poisson":  {glm.FitPoisson, v.Count, nil, nil},
			"exposure": {glm.FitPoisson, v.Count, []lsq.Option{exposure}, nil},
			"quasi":    {glm.FitPoisson, v.Count, []lsq.Option{exposure}, []lsq.Option{glm.Overdispersed()}},
			"logistic": {glm.FitLogistic, v.Outcome, nil, nil},
			"trials":   {glm.FitLogistic, v.Successes, nil, []lsq.Option{glm.Trials(v.Trials)}},
			"offset":   {glm.FitLogistic, v.Outcome, []lsq.Option{tenths}, nil},
			"gamma":    {glm.FitGamma, v.Amount, nil, nil},
		}[c.Model]
		d, small := named("a", v.A...).Factor("g", v.G), lsq.NewDesign().Intercept()
		if strings.HasPrefix(c.Terms, "0") {
			d, small = lsq.NewDesign().Column("a", v.A).Factor("g", v.G), lsq.NewDesign().Column("a", v.A)
		} else if strings.HasSuffix(c.Terms, "twice") {
			d = named("a", v.A...).Power("a", v.A, 2).Column("twice", v.Twice)
		}
		opts := append(slices.Concat(m.offset, m.other), lsq.DropDependent())
		if c.Weighted {
			opts = append(opts, lsq.Weights(v.W))
		}
		r := expect.Must(m.fit(d, m.y, opts...))
		test := expect.Must(r.Compare(expect.Must(m.fit(small, m.y, opts...))))
		lo, hi, err := r.MeanIntervals(d, 0.9, m.offset...)
		expect.OK(err)
		expect.Reference(t, fmt.Sprint(c.Model, " ~ ", c.Terms, " ", c.Weighted), map[string][]float64{
			"Coef": r.Coef(), "StdErr": r.StdErr(), "P": r.PValues(), "Compare": {test.Statistic, float64(test.DF), test.P},
			"Statistics": {r.Deviance(), r.NullDeviance(), r.AIC(), r.BIC(), r.Dispersion(), float64(r.DF())},
			"Predict":    expect.Must(r.Predict(d, m.offset...))[:8], "Lower": lo[:8], "Upper": hi[:8],
		}, c.Values, 1e-10)
	}
}

func TestAConstantAloneIsPoissonMLE(t *testing.T) {
	for _, counts := range [][]int{{3, 1, 4, 2, 0, 5, 3, 2}, {0, 0, 0, 1}, {2e9, 2e9 + 70000}} {
		d, want := lsq.NewDesign().Intercept(), expect.Must(lsq.PoissonMLE(counts))
		r := expect.Must(glm.FitPoisson(d, expect.Fill(len(counts), func(i int) float64 { return float64(counts[i]) })))
		lambda := expect.Must(r.Predict(d))[0]
		expect.Near(t, "λ", lambda, want.Lambda, 3e-15)
		expect.AllNear(t, "its error and likelihood", list(r.StdErr()[0]*lambda, r.LogLik()), list(want.StdErr, want.LogLik), 1e-11)
	}
}

func TestSeparation(t *testing.T) {
	g := list(0, 0, 0, 1, 1, 1)
	a, b := list(1, 2, 3, 4, 1, 2, 3, 4, 2, 2), list(3.5, 2.5, 1.5, 0.5, 4.5, 3.5, 2.5, 1.5, 3, 3)
	mixed := list(0, 0, 0, 0, 1, 1, 1, 1, 0, 1) // a + b is below 5, above it, or on it
	for name, c := range map[string]struct {
		fit   fitter
		d     *lsq.Design
		y     []float64
		words string
	}{
		"quasi-complete":   {glm.FitLogistic, named("g", g...), list(0, 1, 0, 1, 1, 1), "column g separates"},
		"a group of zeros": {glm.FitPoisson, named("g", g...), list(2, 3, 4, 0, 0, 0), "column g separates"},
		"complete":         {glm.FitLogistic, named("noise", 3, 1, 4, 1, 5, 9).Column("x", list(1, 2, 3, 4, 5, 6)), g, "column x separates"},
		"at a timestamp":   {glm.FitLogistic, named("t", 1.7e12, 1.7e12+1, 1.7e12+2, 1.7e12+2, 1.7e12+3, 1.7e12+9), g, "column t separates"},
		"a combination":    {glm.FitLogistic, named("a", a...).Column("b", b), mixed, "combination of intercept, a, b"},
		"a level":          {glm.FitPoisson, lsq.NewDesign().Intercept().Factor("f", strings.Fields("a a b b c c")), list(1, 2, 0, 0, 5, 0), "f=b"},
		"the reference":    {glm.FitPoisson, lsq.NewDesign().Intercept().Factor("f", strings.Fields("a a b b c c")), list(0, 0, 1, 2, 5, 0), "f=a has only outcomes of 0"},
		"all zeros":        {glm.FitPoisson, lsq.NewDesign().Intercept(), list(0, 0), "intercept"},
	} {
		for _, opts := range [][]lsq.Option{nil, {lsq.DropDependent()}} {
			t.Run(name, func(t *testing.T) { expect.Error(t, expect.Err(c.fit(c.d, c.y, opts...)), glm.ErrSeparated, c.words) })
		}
	}
}

func TestNoFalseAlarm(t *testing.T) {
	expect.AllNear(t, "saturated", expect.Must(glm.FitPoisson(named("x", 0, 1), list(2, 6))).Coef(), list(math.Ln2, math.Log(3)), 3e-16)

	// A far point on the right side adds nothing, however sure the fit is of it.
	x, y := list(1, 2, 3, 4, 5, 6), list(0, 0, 1, 0, 1, 1)
	want := expect.Must(glm.FitLogistic(named("x", x...), y)).Coef()
	for _, far := range list(1e3, 1e6, 1e11) {
		expect.AllNear(t, "with a far point", expect.Must(glm.FitLogistic(named("x", append(x, far)...), append(y, 1))).Coef(), want, 1e-13)
	}
	expect.Must(glm.FitLogistic(named("x", 1, 2, 3, 3+1e-9, 4, 5), y))
	stamps := expect.Fill(6, func(i int) float64 { return x[i] + 1.7e15 })
	expect.Near(t, "over timestamps", expect.Must(glm.FitLogistic(named("x", stamps...), y)).Coef()[1], want[1], 1e-14)
}

// With one x, an estimate exists just when the outcomes overlap. At it, the residuals are perpendicular to the columns.
func TestConvergesOrFindsSeparation(t *testing.T) {
	for seed := range expect.Cases(600) {
		rng := expect.Rand(seed)
		n, steep := 4+rng.IntN(12), 6*rng.Float64()
		x := expect.Fill(n, func(i int) float64 {
			return math.Round(3*rng.NormFloat64()) * math.Exp(float64(seed%3)*rng.NormFloat64())
		})
		y := expect.Fill(n, func(i int) float64 { return min(1, math.Floor(rng.Float64()+1/(1+math.Exp(-steep*x[i])))) })
		overlaps := func(sign float64) bool {
			for i := range x {
				for k := range x {
					if y[i] < y[k] && sign*x[i] > sign*x[k] {
						return true
					}
				}
			}
			return false
		}
		r, err := glm.FitLogistic(named("x", x...), y)
		if exists := overlaps(1) && overlaps(-1); exists != (err == nil) || !exists && !errors.Is(err, glm.ErrSeparated) && slices.Min(x) < slices.Max(x) {
			t.Errorf("seed %d: x = %v, y = %v: %v", seed, x, y, err)
		} else if exists {
			var score, size float64
			for i, p := range expect.Must(r.Predict(named("x", x...))) {
				score, size = score+(y[i]-p)*x[i], size+math.Abs(x[i])
			}
			if math.Abs(score) > 1e-14*size {
				t.Errorf("seed %d: the score is %g", seed, score)
			}
		}
	}
}

func TestHighLeverage(t *testing.T) {
	r := expect.Must(glm.FitPoisson(named("x", 0, 1, 1, 0, 100, 0, 0), list(100, 1e5, 1e6, 1000, 1, 100, 1e4)))
	expect.AllNear(t, "as R finds from the null model", r.Coef(), list(12.13314, -0.0322386), 2e-6)
}

// Counts that span many orders of magnitude leave some rows with means that underflow.
func TestHeavyTails(t *testing.T) {
	for seed := range expect.Cases(500) {
		rng, n := expect.Rand(seed), 5+seed%40
		spread := func(sd float64) []float64 {
			return expect.Fill(n, func(int) float64 { return math.Ceil(math.Exp(sd * rng.NormFloat64())) })
		}
		d, y := named("x", append(spread(2)[1:], 0)...).Column("z", expect.Normal(rng, n, 0, 1)), spread(8)
		for _, fit := range []fitter{glm.FitPoisson, glm.FitGamma} {
			if r, err := fit(d, y); err != nil || !(r.Deviance() <= r.NullDeviance()) {
				t.Errorf("seed %d: %v\n%v", seed, err, r)
			}
		}
	}
}

func TestWideRangesOfY(t *testing.T) {
	// With a factor alone, each level's mean is the estimate.
	d := lsq.NewDesign().Factor("g", strings.Fields("a a a b b c"))
	for _, c := range []struct {
		fit fitter
		y   []float64
	}{{glm.FitPoisson, list(0, 0, 1, 1e15, 3, 7)}, {glm.FitGamma, list(1e-12, 1, 1e9, 1e-200, 3e-200, 1e200)}} {
		got := expect.Must(expect.Must(c.fit(d, c.y)).Predict(d))
		expect.AllNear(t, "means", list(got[0], got[3], got[5]), list((c.y[0]+c.y[1]+c.y[2])/3, (c.y[3]+c.y[4])/2, c.y[5]), 2e-13)
	}
}

func TestRowsThatAreLeftOut(t *testing.T) {
	want := expect.Must(glm.FitPoisson(named("x", 0, 1, 1, 2, 3), list(1, 3, 3, 2, 7), glm.Exposure(list(1, 2, 2, 1, 2))))
	got := expect.Must(glm.FitPoisson(named("x", 0, nan, 1, 2, 3, 4, 5, 6), list(1, 4, 3, 2, 7, nan, -1, 2), lsq.SkipMissing(),
		lsq.Counts([]int{1, 1, 2, 1, 1, 1, 0, 1}), glm.Exposure(list(1, 1, 2, 1, 2, 1, 0, nan))))
	all := func(r *glm.Result) []float64 {
		return slices.Concat(r.Coef(), r.StdErr(), list(r.Deviance(), r.NullDeviance(), r.BIC(), r.Dispersion()))
	}
	expect.AllNear(t, "statistics", all(got), all(want), 1e-11)
}

func TestGLMsRefuseBadInput(t *testing.T) {
	d, y := named("x", 0, 1, 2), list(1, 0, 1)
	r := expect.Must(glm.FitPoisson(d, y, glm.Exposure(list(1, 2, 3))))
	for _, c := range []struct {
		err, want error
		words     string
	}{
		{expect.Err(glm.FitPoisson(d, list(1, -1, 2))), lsq.ErrDomain, "row 1"},
		{expect.Err(glm.FitPoisson(d, list(1, 1, 2.5))), lsq.ErrDomain, "row 2"},
		{expect.Err(glm.FitLogistic(d, list(1, 2, 0))), lsq.ErrDomain, "row 1"},
		{expect.Err(glm.FitLogistic(d, list(1, 3, 0), glm.Trials([]int{2, 2, 2}))), lsq.ErrDomain, "row 1"},
		{expect.Err(glm.FitLogistic(d, y, glm.Trials(nil))), lsq.ErrShape, "Trials"},
		{expect.Err(glm.FitGamma(d, y)), lsq.ErrDomain, "row 1"},
		{expect.Err(glm.FitPoisson(d, list(1, nan, 2))), lsq.ErrNotFinite, "row 1"},
		{expect.Err(glm.FitPoisson(named("x", 0, nan, 2), y, lsq.Weights(list(0, 1, 1)))), lsq.ErrNotFinite, "row 1"},
		{expect.Err(glm.FitPoisson(d, y, glm.Exposure(list(0, 1, 1)))), lsq.ErrDomain, "row 0"},
		{expect.Err(glm.FitPoisson(d, y[:2])), lsq.ErrShape, "2 values"},
		{expect.Err(glm.FitPoisson(nil, y)), lsq.ErrShape, "nil"},
		{expect.Err(glm.FitPoisson(named("x", 1, 1, 1), y)), lsq.ErrSingular, "does not vary"},
		{expect.Err(glm.FitPoisson(d, y, lsq.Sigmas(y))), lsq.ErrDomain, "does not apply"},
		{expect.Err(glm.FitPoisson(d, y, lsq.MaxIterations(1))), lsq.ErrNoConvergence, "limit of 1"},
		{expect.Err(glm.FitPoisson(d, y, lsq.Callback(func(lsq.Step) error { return context.Canceled }))), context.Canceled, "callback"},
		{expect.Err(r.Predict(d)), lsq.ErrDomain, "Exposure"},
		{expect.Err(r.Compare(r)), lsq.ErrShape, "special case"},
		{expect.Err(r.Compare(expect.Must(glm.FitLogistic(d, y)))), lsq.ErrShape, "different"},
		{expect.Err(r.Compare(expect.Must(glm.FitPoisson(lsq.NewDesign().Intercept(), y)))), lsq.ErrShape, "offsets"},
		{expect.Err(new(glm.Result).Predict(d)), lsq.ErrShape, "empty"},
	} {
		expect.Error(t, c.err, c.want, c.words)
	}
}
