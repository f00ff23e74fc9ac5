package infer_test

// These tests are of the sandwich covariances: Clusters, UnequalSpread and Autocorrelated.

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// A sandwichReference is testdata/sandwich.json: a data set, rows to predict, and what R reports for each fit.
type sandwichReference struct {
	Data, New fixture.Table
	Cases     map[string]map[string][]expect.Number
}

// A questioned is a fit whose terms can be tested, and whose coefficients can be combined.
type questioned interface {
	Coef() []float64
	StdErr() []float64
	TestTerm(...string) (lsq.Test, error)
	Combine([]float64) (lsq.Estimates, error)
}

func TestSandwichErrorsAgreeWithR(t *testing.T) {
	ref := expect.JSON[sandwichReference]("testdata/sandwich.json")
	v := ref.Data
	d := lsq.NewDesign().Intercept().Spline("x", v.X, 4).Factor("g", v.G)
	for kind, opts := range map[string][]lsq.Option{
		"plain":    nil,
		"clusters": {lsq.Clusters(v.User)},
		"unequal":  {lsq.UnequalSpread()},
		"lagged":   {lsq.Autocorrelated(3)},
	} {
		for name, r := range map[string]questioned{
			"linear":   fixture.Reloaded(expect.Must(lsq.Fit(d, v.Y, opts...))),
			"weighted": expect.Must(lsq.Fit(d, v.Y, append(opts, lsq.Weights(v.W))...)),
			"Poisson":  fixture.Reloaded(expect.Must(glm.FitPoisson(d, v.Count, opts...))),
			"gamma":    expect.Must(glm.FitGamma(d, v.Y, opts...)),
		} {
			test := expect.Must(r.TestTerm("x"))
			sum := expect.Must(r.Combine([]float64{0, 0, 0, 0, 0, -1, 1}))
			if test.ErrorDF > 0 { // R gives χ², which is F times the spline's 4 columns
				test.Statistic *= 4
			}
			got := map[string][]float64{
				"Coef":    r.Coef(),
				"StdErr":  r.StdErr(),
				"Wald":    {test.Statistic},
				"Combine": append(sum.Coef(), sum.StdErr()...),
			}
			if kind != "plain" { // Hotelling's correction scales the statistic; small_test.go checks that
				delete(got, "Wald")
				delete(ref.Cases[name+" "+kind], "Wald")
			}
			expect.Reference(t, name+" "+kind, got, ref.Cases[name+" "+kind], 1e-10)
		}
	}
}

func TestAutocorrelatedTakesATrendInTheOrderOfItsTimes(t *testing.T) {
	v := expect.JSON[sandwichReference]("testdata/sandwich.json").Data
	n := len(v.Y)
	order := expect.Rand(1).Perm(n)
	times := expect.Fill(n, func(i int) time.Time { return fixture.Noon.Add(time.Duration(order[i]) * time.Second) })
	y := expect.Fill(n, func(i int) float64 { return v.Y[order[i]] })
	shuffled := expect.Must(lsq.FitTrend(times, y, lsq.Autocorrelated(4)))
	inOrder := expect.Must(lsq.FitLine(fixture.Grid(n, 0, 1), v.Y, lsq.Autocorrelated(4)))
	expect.Near(t, "the slope's standard error", shuffled.StdErr()[1]*1e9, inOrder.StdErr()[1], 1e-12)
}

func TestSandwichesTakeCountsAsRepeatedRows(t *testing.T) {
	v := expect.JSON[sandwichReference]("testdata/sandwich.json").Data
	d := fixture.LineDesign(v.X)
	counts := func(times int) lsq.Option { return lsq.Counts(slices.Repeat([]int{times}, len(v.Y))) }
	repeated := func(times int) *lsq.Design { return fixture.LineDesign(slices.Repeat(v.X, times)) }

	linear := expect.Must(lsq.Fit(d, v.Y, counts(2), lsq.UnequalSpread()))
	wantLinear := expect.Must(lsq.Fit(repeated(2), slices.Repeat(v.Y, 2), lsq.UnequalSpread()))
	expect.AllNear(t, "counts", linear.StdErr(), wantLinear.StdErr(), 1e-12)

	got := expect.Must(glm.FitPoisson(d, v.Count, counts(8), lsq.Clusters(v.User)))
	want := expect.Must(glm.FitPoisson(repeated(8), slices.Repeat(v.Count, 8), lsq.Clusters(slices.Repeat(v.User, 8))))
	expect.AllNear(t, "counts in a GLM", got.StdErr(), want.StdErr(), 1e-10)

	got = expect.Must(glm.FitGamma(d, v.Y, counts(2), lsq.UnequalSpread()))
	want = expect.Must(glm.FitGamma(repeated(2), slices.Repeat(v.Y, 2), lsq.UnequalSpread()))
	expect.AllNear(t, "their degrees of freedom", got.PValues(), want.PValues(), 1e-9)
}

func TestTestsAndCombinationsUseTheSandwich(t *testing.T) {
	v := expect.JSON[sandwichReference]("testdata/sandwich.json").Data
	n := len(v.Y)
	d := fixture.LineDesign(v.X)
	r := expect.Must(lsq.Fit(d, v.Y, lsq.UnequalSpread()))
	got := expect.Must(r.Combine([]float64{0, 1e-200})).StdErr()[0]
	expect.Near(t, "tiny weights", got, 1e-200*r.StdErr()[1], 1e-14)
	expect.AllNear(t, "HC3", r.StdErr(), expect.Must(r.Diagnose(d, v.Y)).HC[3], 1e-12)
	expect.Near(t, "the F test", r.FTest().P, r.PValues()[1], 1e-12)

	far := expect.Must(lsq.FitPolynomial(fixture.Affine(fixture.Grid(n, 0, 1), 1, 1.7e9), v.Y, 2, lsq.Clusters(v.User)))
	at := expect.Must(far.Combine([]float64{1, 1.7e9, 1.7e9 * 1.7e9}))
	gotValues := fixture.Joined(at.CoefIntervals(0.9))
	expect.AllNear(t, "a far origin", gotValues, fixture.Pair(far.MeanInterval(1.7e9, 0.9)), 1e-10)
}

func TestSandwichesAndCombinationsRefuseBadInput(t *testing.T) {
	v := expect.JSON[sandwichReference]("testdata/sandwich.json").Data
	n := len(v.Y)
	d := fixture.LineDesign(v.X)
	r := expect.Must(lsq.Fit(d, v.Y, lsq.UnequalSpread()))
	marked := expect.Must(lsq.Fit(lsq.NewDesign().Intercept().Factor("g", v.G), v.Y, lsq.Clusters(v.G)))
	expect.AllNear(t, "columns that mark the clusters", marked.StdErr(), fixture.Repeat(3, math.NaN()), 0)

	dependent := expect.Must(lsq.Fit(d.Clone().Column("again", v.X), v.Y, lsq.DropDependent()))
	expect.Must(dependent.Combine([]float64{0, 1e-9, 1e-9}))
	for _, c := range []struct {
		err, want error
		words     string
	}{
		{expect.Err(dependent.Combine([]float64{0, 1, 0})), lsq.ErrSingular, "again"},
		{expect.Err(r.Combine([]float64{1})), lsq.ErrShape, "weights"},
		{expect.Err(r.TestTerm("z")), lsq.ErrShape, `"z"`},
		{expect.Err(marked.TestTerm("g")), lsq.ErrSingular, "clusters"},
		{expect.Err(r.Compare(dependent)), lsq.ErrDomain, "TestTerm"},
		{expect.Err(lsq.Fit(d, v.Y, lsq.Clusters(v.User), lsq.UnequalSpread())), lsq.ErrDomain, "conflict"},
		{expect.Err(lsq.Fit(d, v.Y, lsq.Clusters(v.User[1:]))), lsq.ErrShape, "Clusters"},
		{expect.Err(lsq.Fit(d, v.Y, lsq.Clusters(append([]string{""}, v.User[1:]...)))), lsq.ErrNotFinite, "row 0"},
		{expect.Err(lsq.Fit(d, v.Y, lsq.Clusters(slices.Repeat([]string{"a"}, n)))), lsq.ErrTooFewRows, "two"},
		{expect.Err(lsq.Fit(d, v.Y, lsq.Autocorrelated(n))), lsq.ErrDomain, "lag"},
		{expect.Err(lsq.Fit(d, v.Y, lsq.Autocorrelated(math.MaxInt))), lsq.ErrDomain, "lag"},
		{expect.Err(glm.FitPoisson(d, v.Count, glm.Firth(), lsq.Clusters(v.User))), lsq.ErrDomain, "conflict"},
		{expect.Err(marked.TestTerm("g=b")), lsq.ErrShape, `the term "g"`},
		{expect.Err(dependent.Combine([]float64{0, 1e200, 0})), lsq.ErrSingular, "again"},
		{expect.Err(lsq.Fit(d.Clone().Factor("g", v.G).Reference("g", "z"), v.Y)), lsq.ErrDomain, `"z"`},
		{
			expect.Err(lsq.Fit(lsq.NewDesign().Spline("x", fixture.Repeat(n, 1), 3), v.Y)),
			lsq.ErrSingular,
			"does not vary",
		},
	} {
		expect.Error(t, c.err, c.want, c.words)
	}
}

// The levels that lie in one cluster lose their errors, and nothing else does.
func TestOnlyALevelInOneClusterLosesItsStandardError(t *testing.T) {
	for seed := range expect.Cases(120) {
		rng := expect.Rand(seed)
		levels := []int{3, 9, 70}[seed%3]
		n := 30 * levels
		lone := rng.IntN(levels + 1) // the level that lies in one cluster, if there is such a level
		g := expect.Fill(n, func(i int) string { return fmt.Sprintf("%02d", i%levels) })
		users := expect.Fill(n, func(i int) string {
			if i%levels == lone {
				return "0"
			}
			return fmt.Sprint(1 + i/levels%25)
		})
		x := expect.Normal(rng, n, fixture.Pick(rng, 0, 1.7e9), 1)
		y := expect.Fill(n, func(int) float64 { return 1 + fixture.Poisson(rng, 1+9*rng.ExpFloat64()) })
		d := lsq.NewDesign().Intercept().Factor("g", g).Column("x", x)
		clusters := lsq.Clusters(users)
		linear := fixture.Reloaded(expect.Must(lsq.Fit(d, y, clusters)))
		r := questioned(linear)
		lo := fixture.MustJoin(linear.MeanIntervals(d, 0.95))
		if seed%2 == 1 {
			fit := fixture.Pick(rng, glm.FitPoisson, glm.FitGamma, glm.FitNegativeBinomial)
			counts := expect.Must(fit(d, y, clusters))
			r = counts
			lo = fixture.MustJoin(counts.MeanIntervals(d, 0.95))
		}
		for j, se := range r.StdErr() {
			lost := j < levels && (lone == j || lone == 0)
			either := j == 0 && lone == 0 && x[0] > 1e9 // far from the data, the constant's error is the slope's
			wrongStdErr := math.IsNaN(se) != lost && !either
			wrongInterval := j < levels && math.IsNaN(lo[j]) != (lone == j)
			if wrongStdErr || wrongInterval {
				t.Fatalf("seed %d: level %d is in one cluster, and column %d has the error %v and the end %v",
					seed, lone, j, se, lo[j])
			}
		}
		if lone < levels-2 && !(expect.Must(r.Combine(append(fixture.Repeat(levels-2, 0), -1, 1, 0))).StdErr()[0] > 0) {
			t.Errorf("seed %d: the contrast of two other levels has no error", seed)
		}
		d = lsq.NewDesign().Absorb("user", users).Column("x", x).
			Column("once", fixture.Replaced(fixture.Repeat(n, 0), 0, 1))
		absorbed := expect.Must(lsq.Fit(d, y, clusters))
		if se := absorbed.StdErr(); math.IsNaN(se[0]) || !math.IsNaN(se[1]) {
			t.Errorf("seed %d: beside an absorbed factor, the errors are %v", seed, se)
		}
	}
}

func TestALevelOfOneRowHasNoSandwichError(t *testing.T) {
	g := strings.Fields("a b a b a b a b c")
	y := []float64{1, 5, 2, 7, 4, 6, 3, 9, 8}
	single := expect.Must(lsq.Fit(lsq.NewDesign().Intercept().Factor("g", g), y, lsq.Autocorrelated(1)))
	expect.Near(t, "a level of one row", single.StdErr()[2], math.NaN(), 0)
	expect.Contains(t, single.String(), "no standard errors for what rests")
}

func TestAnAbsorbedFactorAloneHasNoSandwichTest(t *testing.T) {
	g := strings.Fields("a b a b a b a b")
	y := []float64{1, 5, 2, 7, 4, 6, 3, 9}
	for _, option := range []lsq.Option{
		lsq.Clusters(strings.Fields("p p q q r r s s")),
		lsq.UnequalSpread(),
		lsq.Autocorrelated(1),
	} {
		d := lsq.NewDesign().Absorb("g", g)
		alone := fixture.Reloaded(expect.Must(lsq.Fit(d, y, option)))
		_, _, err := alone.MeanIntervals(d, 0.95)
		expect.Error(t, err, lsq.ErrDomain, "absorbed")
		expect.Near(t, "the F test of an absorbed factor alone", alone.FTest().P, math.NaN(), 0)
	}
}
