package glm_test

// These tests compare fits with those of R, and with closed forms.

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
)

// A fitter is a function of package glm that fits one family.
type fitter = func(*lsq.Design, []float64, ...lsq.Option) (*glm.Result, error)

// named returns the design of an intercept and one column of that name.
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
	exposure := glm.Exposure(v.Exposure)
	tenths := glm.Offset(expect.Fill(len(v.A), func(i int) float64 { return v.Exposure[i] / 10 }))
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
		d := named("a", v.A...).Factor("g", v.G)
		small := lsq.NewDesign().Intercept()
		if strings.HasPrefix(c.Terms, "0") {
			d = lsq.NewDesign().Column("a", v.A).Factor("g", v.G)
			small = lsq.NewDesign().Column("a", v.A)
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
		got := map[string][]float64{
			"Coef":       r.Coef(),
			"StdErr":     r.StdErr(),
			"P":          r.PValues(),
			"Compare":    {test.Statistic, float64(test.DF), test.P},
			"Statistics": {r.Deviance(), r.NullDeviance(), r.AIC(), r.BIC(), r.Dispersion(), float64(r.DF())},
			"Predict":    expect.Must(r.Predict(d, m.offset...))[:8],
			"Lower":      lo[:8],
			"Upper":      hi[:8],
		}
		expect.Reference(t, fmt.Sprint(c.Model, " ~ ", c.Terms, " ", c.Weighted), got, c.Values, 1e-10)
	}
}

// allOf returns the estimates and diagnostics of a fit that has been saved and loaded, under the names that R's have.
func allOf(r *glm.Result, d *lsq.Design, y []float64, opts ...lsq.Option) map[string][]float64 {
	r = fixture.Reloaded(r)
	g := fixture.Reloaded(expect.Must(r.Diagnose(d, y, opts...)))
	return map[string][]float64{
		"Coef":         r.Coef(),
		"StdErr":       r.StdErr(),
		"Profile":      fixture.Joined(r.ProfileIntervals()),
		"Fitted":       g.Fitted,
		"Residuals":    g.Residuals,
		"Deviance":     g.Deviance,
		"Pearson":      g.Pearson,
		"Leverage":     g.Leverage,
		"Standardized": g.Standardized,
		"Studentized":  g.Studentized,
		"Cook":         g.Cook,
	}
}

func TestNegativeBinomialAndPoissonAgreeWithR(t *testing.T) {
	ref := expect.JSON[fixture.Tables]("testdata/counts.json")
	profile := mle.Profile(0.95)
	v := ref.Data["Quine"]
	small := lsq.NewDesign().Intercept().Factor("age", v.G)
	d := small.Clone().Factor("group", v.User)
	counts := expect.Must(glm.FitNegativeBinomial(d, v.Y, profile))
	plain := expect.Must(glm.FitPoisson(d, v.Y))
	got := allOf(counts, d, v.Y)
	got["Statistics"] = []float64{
		fixture.Reloaded(counts).Size(),
		counts.Deviance(),
		counts.NullDeviance(),
		counts.LogLik(),
		counts.AIC(),
		counts.BIC(),
	}
	got["Compare"] = []float64{expect.Must(counts.Compare(expect.Must(glm.FitNegativeBinomial(small, v.Y)))).Statistic}
	expect.Reference(t, "negative binomial", got, ref.Cases["counts"], 1e-7) // as far as glm.nb goes
	expect.Reference(t, "Poisson", allOf(plain, d, v.Y), ref.Cases["Poisson"], 1e-10)
	expect.Contains(t, plain.String(), "overdispersed", "FitNegativeBinomial")

	gotValues := expect.Must(plain.Compare(counts)).Statistic
	expect.Near(t, "against Poisson", gotValues, 2*(counts.LogLik()-plain.LogLik()), 1e-12)
}

// whole returns counts that a reference file holds as float64.
func whole(x []float64) []int { return expect.Fill(len(x), func(i int) int { return int(x[i]) }) }

func TestDiagnosticsAndProfilesAgreeWithR(t *testing.T) {
	ref := expect.JSON[fixture.Tables]("testdata/counts.json")
	profile := mle.Profile(0.95)
	v := ref.Data["Menarche"]
	trials := glm.Trials(whole(v.Count))
	shares := expect.Must(glm.FitLogistic(fixture.LineDesign(v.X), v.Y, trials, profile))
	expect.Reference(t, "logistic", allOf(shares, fixture.LineDesign(v.X), v.Y, trials), ref.Cases["logistic"], 1e-9)

	v = ref.Data["Trees"]
	amounts := expect.Must(glm.FitGamma(fixture.LineDesign(v.X), v.Y, lsq.Weights(v.W), profile))
	got := allOf(amounts, fixture.LineDesign(v.X), v.Y, lsq.Weights(v.W))
	expect.Reference(t, "gamma", got, ref.Cases["gamma"], 1e-8)
	expect.Error(t, expect.Err(amounts.Diagnose(fixture.LineDesign(v.X), v.Y)), lsq.ErrShape, "not the ones")
}

func TestPenalisedFitsAgreeWithR(t *testing.T) {
	ref := expect.JSON[fixture.Tables]("testdata/counts.json")
	profile := mle.Profile(0.95)
	v := ref.Data["Endometrial"]
	d := fixture.LineDesign(v.X).Column("PI", v.W).Column("EH", v.Count)
	expect.Error(t, expect.Err(glm.FitLogistic(d, v.Y)), glm.ErrSeparated, "Firth")
	for name, fit := range map[string]fitter{"binomial": glm.FitLogistic, "poisson": glm.FitPoisson} {
		firth := fixture.Reloaded(expect.Must(fit(d, v.Y, glm.Firth())))
		ridge := fixture.Reloaded(expect.Must(fit(d, v.Y, lsq.Ridge(3))))
		got := map[string][]float64{"Coef": firth.Coef(), "StdErr": firth.StdErr(), "Deviance": {firth.Deviance()}}
		expect.Reference(t, "Firth "+name, got, ref.Cases["Firth "+name], 1e-10)
		expect.Reference(t, "ridge "+name, map[string][]float64{"Coef": ridge.Coef()}, ref.Cases["ridge "+name], 1e-9)

		gotValues := append(ridge.StdErr(), ridge.AIC())
		expect.AllNear(t, "the errors of a ridge fit", gotValues, fixture.Repeat(5, math.NaN()), 0)
		expect.Contains(t, ridge.String()+firth.String(), "ridge penalty 3 ", "Firth's")
		expect.Error(t, expect.Err(firth.Compare(ridge)), lsq.ErrDomain, "penalty")
	}
	// Heinze and Schemper (2002) give 0.61 to 7.85.
	lo, hi := expect.Must(glm.FitLogistic(d, v.Y, glm.Firth(), profile)).ProfileIntervals()
	expect.AllNear(t, "the penalised profile", []float64{lo[1], hi[1]}, []float64{0.61, 7.85}, 1e-3)
}

func TestAConstantAloneIsPoissonMLE(t *testing.T) {
	for _, counts := range [][]int{{3, 1, 4, 2, 0, 5, 3, 2}, {0, 0, 0, 1}, {2e9, 2e9 + 70000}} {
		d := lsq.NewDesign().Intercept()
		want := expect.Must(lsq.PoissonMLE(counts))
		r := expect.Must(glm.FitPoisson(d, expect.Fill(len(counts), func(i int) float64 { return float64(counts[i]) })))
		lambda := expect.Must(r.Predict(d))[0]
		expect.Near(t, "λ", lambda, want.Lambda, 3e-15)

		got := []float64{r.StdErr()[0] * lambda, r.LogLik()}
		expect.AllNear(t, "its error and likelihood", got, []float64{want.StdErr, want.LogLik}, 1e-11)
	}
}

func TestDiagnoseRefusesAnotherFamilysOptions(t *testing.T) {
	d, y := lsq.NewDesign().Intercept().Column("x", []float64{1, 2, 3, 4}), []float64{0, 9, 1, 20}
	fit := expect.Must(glm.FitPoisson(d, y))
	expect.Error(t, expect.Err(fit.Diagnose(d, y, glm.Trials([]int{50, 50, 50, 50}))), lsq.ErrDomain, "Trials")
}
