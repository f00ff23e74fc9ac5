package infer_test

// These tests are of what the sandwiches do for small samples: CR2, and the degrees of freedom.

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

type smallReference struct {
	Data struct {
		fixture.Table
		Town, Day []string
	}
	Cases map[string]map[string][]expect.Number
}

func TestSandwichesAgreeWithClubSandwich(t *testing.T) {
	ref := expect.JSON[smallReference]("testdata/small.json")
	v := ref.Data
	compare := func(name string, first int, stdErr, p []float64, term, all lsq.Test) {
		got := map[string][]float64{
			"StdErr": stdErr[first:][:3],
			"P":      p[first:][:3],
			"Term":   {term.Statistic, term.P},
			"All":    {all.Statistic, all.P},
		}
		want := ref.Cases[name]
		if all.DF == 0 { // the fit has no test of these three slopes
			delete(got, "All")
			want = map[string][]expect.Number{"StdErr": want["StdErr"], "P": want["P"], "Term": want["Term"]}
		}
		expect.Reference(t, name, got, want, 1e-9)
	}
	linear := func(name string, d *lsq.Design, first int, opts ...lsq.Option) {
		r := fixture.Reloaded(expect.Must(lsq.Fit(d, v.Y, opts...)))
		compare(name, first, r.StdErr(), r.PValues(), expect.Must(r.TestTerm("g")), r.FTest())
	}
	d := lsq.NewDesign().Intercept().Column("x", v.X).Factor("g", v.G)
	weights := lsq.Weights(v.W)
	linear("plain", d, 1, lsq.Clusters(v.User))
	linear("weighted", d, 1, lsq.Clusters(v.User), weights)
	linear("HC3", d, 1, lsq.UnequalSpread(), weights)
	counts := fixture.Reloaded(expect.Must(glm.FitPoisson(d, v.Count, lsq.Clusters(v.User))))
	compare("Poisson", 1, counts.StdErr(), counts.PValues(), expect.Must(counts.TestTerm("g")), lsq.Test{})

	for name, labels := range map[string][]string{"user": v.User, "town": v.Town, "day": v.Day} {
		linear(name, lsq.NewDesign().Column("x", v.X).Absorb("user", v.User).Factor("g", v.G), 0, lsq.Clusters(labels), weights)
		r := expect.Must(lsq.Fit(d.Clone().Factor("user", v.User), v.Y, lsq.Clusters(labels), weights))
		compare(name, 1, r.StdErr(), r.PValues(), expect.Must(r.TestTerm("g")), lsq.Test{})
	}
}

func TestMissingRowsKeepTheirPlaceInALag(t *testing.T) {
	ref := expect.JSON[smallReference]("testdata/small.json")
	v := ref.Data
	y := slices.Clone(v.Y)
	for _, row := range []int{4, 39, 40, 41, 42, 43} {
		y[row] = math.NaN()
	}
	d := lsq.NewDesign().Column("x", v.X).Intercept().Factor("g", v.G)
	r := expect.Must(lsq.Fit(d, y, lsq.Autocorrelated(30), lsq.SkipMissing()))
	_, hi := r.CoefIntervals(0.95)
	want := ref.Cases["lagged"]
	for k, j := range []int{0, 2, 3, 1} {
		se := r.StdErr()[j]
		expect.Near(t, "the standard error", se, float64(want["StdErr"][k]), 1e-10)
		expect.Near(t, "the critical value", (hi[j]-r.Coef()[j])/se, float64(want["Critical"][k]), 1e-6)
	}
}

// Repeated rows make a problem too large for the exact methods, while Counts leave it small.
func TestLargeClustersAgreeWithSmallOnes(t *testing.T) {
	if testing.Short() {
		t.Skip("the clusters must be large, which is slow where FMA is emulated")
	}
	const n, times = 1200, 60
	rng := expect.Rand(1)
	x, y := expect.Normal(rng, n, 0, 1), expect.Normal(rng, n, 0, 1)
	g, clusters := fixture.Labels(rng, n, 200), fixture.Labels(rng, n, 12)
	treated := expect.Fill(n, func(i int) float64 { return map[string]float64{clusters[0]: 1}[clusters[i]] })
	for _, absorbs := range []bool{false, true} {
		fit := func(times int, opts ...lsq.Option) *lsq.Result {
			d := lsq.NewDesign().Column("x", slices.Repeat(x, times)).Column("treated", slices.Repeat(treated, times))
			if absorbs {
				d.Absorb("g", slices.Repeat(g, times))
			} else {
				d.Intercept().Factor("g", slices.Repeat(g, times))
			}
			opts = append(opts, lsq.Clusters(slices.Repeat(clusters, times)))
			return expect.Must(lsq.Fit(d, slices.Repeat(y, times), opts...))
		}
		small, large := fit(1, lsq.Counts(slices.Repeat([]int{times}, n))), fit(times*4)
		expect.AllNear(t, "the errors", large.StdErr(), small.StdErr(), 1e-9)
		expect.Near(t, "the one treated cluster", large.StdErr()[1], math.NaN(), 0)
		_, got := large.CoefIntervals(0.95)
		_, want := small.CoefIntervals(0.95)
		ratio := (got[0] - large.Coef()[0]) / (want[0] - small.Coef()[0]) // 1, but for rounding, if both are exact
		if !(ratio > 1-1e-9 && ratio < 1.1) {
			t.Errorf("the bound on the degrees of freedom makes the interval %v times as wide", ratio)
		}
	}
}

// For a mean of g equal clusters, CR2 is the t test of the clusters' means.
func TestManyEqualClustersGiveTheTTest(t *testing.T) {
	const g = 5000
	rng := expect.Rand(2)
	a, b := expect.Normal(rng, g, 0, 1), expect.Normal(rng, g, 0, 1)
	labels := expect.Fill(2*g, func(i int) string { return string(rune('0' + i%g)) })
	means := expect.Fill(g, func(i int) float64 { return (a[i] + b[i]) / 2 })
	got := expect.Must(lsq.Fit(lsq.NewDesign().Intercept(), append(a, b...), lsq.Clusters(labels)))
	want := expect.Must(lsq.Fit(lsq.NewDesign().Intercept(), means))
	expect.AllNear(t, "the interval", fixture.Joined(got.CoefIntervals(0.95)), fixture.Joined(want.CoefIntervals(0.95)), 1e-10)
}

// A fitted value must not depend much on where x has its origin, nor on which level is the reference.
func TestASmallReferenceLevelHasFewDegreesOfFreedom(t *testing.T) {
	const n, each = 240, 8
	y := expect.Normal(expect.Rand(3), n, 0, 1)
	clusters := expect.Fill(n, func(i int) string { return fmt.Sprint(i / each) })
	arm := expect.Fill(n, func(i int) string { return []string{"few", "many"}[min(1, i/(2*each))] })
	year := expect.Fill(n, func(i int) float64 { return float64(2010 + i%each) })
	// critical returns the critical values at 95% for the mean of an arm, from MeanIntervals and from Combine.
	critical := func(reference, at string) []float64 {
		d := lsq.NewDesign().Intercept().Factor("arm", arm).Reference("arm", reference).Column("year", year)
		r := fixture.Reloaded(expect.Must(lsq.Fit(d, y, lsq.Clusters(clusters))))
		weights := []float64{1, 1, 2014}
		if at == reference {
			weights[1] = 0
		}
		e := expect.Must(r.Combine(weights))
		_, combined := e.CoefIntervals(0.95)
		row := lsq.NewDesign().Intercept().Factor("arm", []string{at}).Column("year", []float64{2014})
		_, mean, err := r.MeanIntervals(row, 0.95)
		if err != nil {
			t.Fatal(err)
		}
		return []float64{(mean[0] - e.Coef()[0]) / e.StdErr()[0], (combined[0] - e.Coef()[0]) / e.StdErr()[0]}
	}
	expect.AllNear(t, "the mean of two clusters", critical("few", "few"), critical("many", "few"), 1e-9)
	// The mean of n equal clusters has Student's t on n − 1 degrees of freedom. A width may be off by 5%.
	for _, reference := range []string{"few", "many"} {
		expect.AllNear(t, "the mean of two clusters", critical(reference, "few"), fixture.Repeat(2, 12.706), 0.05)
		expect.AllNear(t, "the mean of 28 clusters", critical(reference, "many"), fixture.Repeat(2, 2.052), 0.02)
	}
}

// A wide factor among many clusters is taken as sparse rows, and a fitted value still shows that it rests on two.
func TestASparseFitFindsAMeanOfTwoClusters(t *testing.T) {
	const n, each = 20000, 4
	rng := expect.Rand(7)
	clusters := expect.Fill(n, func(i int) string { return fmt.Sprint(i / each) })
	g := expect.Fill(n, func(i int) string { return fmt.Sprintf("%02d", min(i/(2*each), 1+i%39)) })
	year := expect.Fill(n, func(i int) float64 { return float64(2010 + i%each) })
	d := lsq.NewDesign().Intercept().Factor("g", g).Column("year", year)
	r := fixture.Reloaded(expect.Must(lsq.Fit(d, expect.Normal(rng, n, 0, 1), lsq.Clusters(clusters))))
	weights := fixture.Repeat(len(r.Coef()), 0)
	weights[0], weights[len(weights)-1] = 1, 2011.5
	e := expect.Must(r.Combine(weights))
	_, hi := e.CoefIntervals(0.95)
	expect.Near(t, "the critical value", (hi[0]-e.Coef()[0])/e.StdErr()[0], 12.706, 0.05)
}

// Levels of two rows give half of each cluster's modes a leverage of 1/2. Equal clusters still count as in a t test.
func TestPairsThatCrossFewClustersKeepTheirDegreesOfFreedom(t *testing.T) {
	const n = 30000
	rng := expect.Rand(4)
	pairs := expect.Fill(n, func(i int) string { return fmt.Sprint(i / 2) })
	d := lsq.NewDesign().Absorb("pair", pairs).Column("x", expect.Normal(rng, n, 0, 1))
	y := expect.Normal(rng, n, 0, 1)
	for clusters, student := range map[int]float64{5: 2.776, 30: 2.045} {
		r := expect.Must(lsq.Fit(d, y, lsq.Clusters(fixture.Labels(expect.Rand(5), n, clusters))))
		_, hi := r.CoefIntervals(0.95)
		expect.Near(t, "the critical value", (hi[0]-r.Coef()[0])/r.StdErr()[0], student, 0.02)
	}
}

func TestALevelOfEqualValuesHasNoSandwichError(t *testing.T) {
	g := expect.Fill(30, func(i int) string { return fmt.Sprint(i % 3) })
	y := expect.Normal(expect.Rand(6), 30, 0, 1)
	for i := 2; i < len(y); i += 3 {
		y[i] = 4
	}
	d := lsq.NewDesign().Intercept().Factor("g", g)
	clusters := expect.Fill(30, func(i int) string { return fmt.Sprint(i / 3) })
	for _, option := range []lsq.Option{lsq.Clusters(clusters), lsq.UnequalSpread(), lsq.Autocorrelated(2)} {
		r := fixture.Reloaded(expect.Must(lsq.Fit(d, y, option)))
		lo := fixture.MustJoin(r.MeanIntervals(d, 0.95))
		for j, se := range r.StdErr() {
			if math.IsNaN(se) != (j == 2) || math.IsNaN(lo[j]) != (j == 2) {
				t.Errorf("level %d has the error %v and the end %v", j, se, lo[j])
			}
		}
	}
}

// The file has a fit that was saved at version 2, and the CR1 errors and p-values that it then printed.
func TestAnOldFitKeepsItsClusteredErrors(t *testing.T) {
	old := expect.JSON[struct {
		Fit     *lsq.Result
		Printed string
	}]("testdata/clusters-v2.json")
	for _, r := range []*lsq.Result{old.Fit, fixture.Reloaded(old.Fit)} {
		expect.Contains(t, fmt.Sprint(r.StdErr(), r.PValues()), old.Printed)
	}
}
