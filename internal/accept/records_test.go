package accept

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/robust"
)

type records struct {
	X, W, Y, Count []float64
	G, User        []string
}

type recordsReference struct {
	Data, New records
	Cases     map[string]map[string][]expect.Number
}

type questioned interface {
	Coef() []float64
	StdErr() []float64
	TestTerm(string) (lsq.Test, error)
	Combine([]float64) (lsq.Estimates, error)
}

func TestRecordsAgainstR(t *testing.T) {
	ref := expect.JSON[recordsReference]("testdata/records.json")
	v := ref.Data
	d := lsq.NewDesign().Intercept().Spline("x", v.X, 4).Factor("g", v.G)
	for kind, opts := range map[string][]lsq.Option{"plain": nil, "clusters": {lsq.Clusters(v.User)}, "unequal": {lsq.UnequalSpread()}, "lagged": {lsq.Autocorrelated(3)}} {
		for name, r := range map[string]questioned{
			"linear":   reloaded(expect.Must(lsq.Fit(d, v.Y, opts...))),
			"weighted": expect.Must(lsq.Fit(d, v.Y, append(opts, lsq.Weights(v.W))...)),
			"Poisson":  reloaded(expect.Must(glm.FitPoisson(d, v.Count, opts...))),
			"gamma":    expect.Must(glm.FitGamma(d, v.Y, opts...)),
		} {
			test, sum := expect.Must(r.TestTerm("x")), expect.Must(r.Combine(list(0, 0, 0, 0, 0, -1, 1)))
			if test.ErrorDF > 0 {
				test.Statistic *= 4
			}
			if kind == "clusters" && test.ErrorDF != 19 {
				t.Errorf("%s: 20 clusters give %d degrees of freedom", name, test.ErrorDF)
			}
			got := map[string][]float64{"Coef": r.Coef(), "StdErr": r.StdErr(), "Wald": {test.Statistic}, "Combine": append(sum.Coef(), sum.StdErr()...)}
			expect.Reference(t, name+" "+kind, got, ref.Cases[name+" "+kind], 1e-10)
		}
	}
	for _, origin := range list(0, 1.7e9) {
		crossed := func(v records) *lsq.Design {
			x := expect.Fill(len(v.X), func(i int) float64 { return math.Round(1000*v.X[i]) + origin })
			return lsq.NewDesign().Intercept().Spline("x", x, 3).Factor("g", v.G).Reference("g", "c").Interaction("x", "g")
		}
		r := reloaded(expect.Must(lsq.Fit(crossed(v), v.Y)))
		test := expect.Must(r.TestTerm("x:g"))
		expect.Reference(t, "crossed", map[string][]float64{"Predict": expect.Must(r.Predict(crossed(ref.New))), "Test": {test.Statistic, float64(test.DF), test.P}}, ref.Cases["crossed"], 1e-10)
		expect.Contains(t, strings.Join(r.Names(), " "), "g=a g=b", "x[3]:g=b")
		expect.AllNear(t, "streamed", expect.Must(shipped(accumulate(crossed(v), v.Y)).Solve()).Coef(), r.Coef(), 1e-14)
		expect.AllNear(t, "through At", expect.Must(lsq.Fit(lsq.NewDesign().Matrix(crossed(v)), v.Y)).Coef(), r.Coef(), 1e-12)
	}
}

func TestRelatedErrorsCover(t *testing.T) {
	const n = 2000 // as each of these is a rule for large samples
	users := expect.Fill(n, func(i int) string { return fmt.Sprint(i / 20) })
	for name, c := range map[string]struct {
		option lsq.Option
		draw   func(rng *rand.Rand, i int, x, before float64) float64
	}{
		"clusters": {lsq.Clusters(users), func(rng *rand.Rand, i int, _, before float64) float64 {
			return list(rng.NormFloat64(), before)[min(1, i%20)]
		}},
		"unequal": {lsq.UnequalSpread(), func(rng *rand.Rand, _ int, x, _ float64) float64 { return x * x * rng.NormFloat64() }},
		"lagged":  {lsq.Autocorrelated(25), func(rng *rand.Rand, _ int, _, before float64) float64 { return before/2 + rng.NormFloat64() }},
	} {
		missed, trials, x := [2]int{}, expect.Cases(400), grid(n, -1, 2.0/n)
		for seed := range trials {
			rng, before := expect.Rand(seed), 0.0
			y := expect.Fill(n, func(i int) float64 { before = c.draw(rng, i, x[i], before); return before })
			for k, opts := range [][]lsq.Option{{c.option}, nil} {
				if lo, hi := expect.Must(lsq.FitLine(x, y, opts...)).CoefIntervals(0.95); !(lo[1] < 0 && hi[1] > 0) {
					missed[k]++
				}
			}
		}
		if missed[0] > trials/10 || missed[1] < trials/10 {
			t.Errorf("%s: of %d intervals %d miss, and %d of the plain ones", name, trials, missed[0], missed[1])
		}
	}
}

func TestRelatedErrorsAtTheirEdges(t *testing.T) {
	v := expect.JSON[recordsReference]("testdata/records.json").Data
	n := len(v.Y)
	order := expect.Rand(1).Perm(n)
	times := expect.Fill(n, func(i int) time.Time { return noon.Add(time.Duration(order[i]) * time.Second) })
	trend := expect.Must(lsq.FitTrend(times, expect.Fill(n, func(i int) float64 { return v.Y[order[i]] }), lsq.Autocorrelated(4)))
	expect.Near(t, "a shuffled trend", trend.StdErr()[1]*1e9, expect.Must(lsq.FitLine(grid(n, 0, 1), v.Y, lsq.Autocorrelated(4))).StdErr()[1], 1e-12)

	twice, d := slices.Repeat([]int{2}, n), lineDesign(v.X)
	repeated := lineDesign(slices.Repeat(v.X, 2))
	expect.AllNear(t, "counts", expect.Must(lsq.Fit(d, v.Y, lsq.Counts(twice), lsq.UnequalSpread())).StdErr(), expect.Must(lsq.Fit(repeated, slices.Repeat(v.Y, 2), lsq.UnequalSpread())).StdErr(), 1e-12)
	expect.AllNear(t, "counts in a GLM", expect.Must(glm.FitPoisson(d, v.Count, lsq.Counts(slices.Repeat([]int{8}, n)), lsq.Clusters(v.User))).StdErr(),
		expect.Must(glm.FitPoisson(lineDesign(slices.Repeat(v.X, 8)), slices.Repeat(v.Count, 8), lsq.Clusters(slices.Repeat(v.User, 8)))).StdErr(), 1e-10)

	expect.AllNear(t, "their degrees of freedom", expect.Must(glm.FitGamma(d, v.Y, lsq.Counts(twice), lsq.UnequalSpread())).PValues(),
		expect.Must(glm.FitGamma(repeated, slices.Repeat(v.Y, 2), lsq.UnequalSpread())).PValues(), 1e-9)

	r := expect.Must(lsq.Fit(d, v.Y, lsq.UnequalSpread()))
	expect.Near(t, "tiny weights", expect.Must(r.Combine(list(0, 1e-200))).StdErr()[0], 1e-200*r.StdErr()[1], 1e-14)
	expect.AllNear(t, "HC3", r.StdErr(), expect.Must(r.Diagnose(d, v.Y)).HC[3], 1e-12)
	expect.Near(t, "the F test", r.FTest().P, r.PValues()[1], 1e-12)
	far := expect.Must(lsq.FitPolynomial(affine(grid(n, 0, 1), 1, 1.7e9), v.Y, 2, lsq.Clusters(v.User)))
	at := expect.Must(far.Combine(list(1, 1.7e9, 1.7e9*1.7e9)))
	expect.AllNear(t, "a far origin", joined(at.CoefIntervals(0.9)), list(far.MeanInterval(1.7e9, 0.9)), 1e-10)
	huber := expect.Must(robust.FitHuber(d, v.Y))
	expect.AllNear(t, "a robust fit", append(expect.Must(huber.Combine(list(0, 1))).PValues(), expect.Must(huber.TestTerm("x")).P), same(2, huber.PValues()[1]), 1e-12)

	marked := expect.Must(lsq.Fit(lsq.NewDesign().Intercept().Factor("g", v.G), v.Y, lsq.Clusters(v.G)))
	expect.AllNear(t, "columns that mark the clusters", marked.StdErr(), same(3, nan), 0)
	dependent := expect.Must(lsq.Fit(d.Clone().Column("again", v.X), v.Y, lsq.DropDependent()))
	expect.Must(dependent.Combine(list(0, 1e-9, 1e-9)))
	for _, c := range []struct {
		err, want error
		words     string
	}{
		{expect.Err(dependent.Combine(list(0, 1, 0))), lsq.ErrSingular, "again"},
		{expect.Err(r.Combine(list(1))), lsq.ErrShape, "weights"},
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
		{expect.Err(dependent.Combine(list(0, 1e200, 0))), lsq.ErrSingular, "again"},
		{expect.Err(lsq.Fit(d.Clone().Factor("g", v.G).Reference("g", "z"), v.Y)), lsq.ErrDomain, `"z"`},
		{expect.Err(lsq.Fit(lsq.NewDesign().Spline("x", same(n, 1), 3), v.Y)), lsq.ErrSingular, "does not vary"},
	} {
		expect.Error(t, c.err, c.want, c.words)
	}
}

// The levels that lie in one cluster lose their errors, and nothing else does.
func TestLevelsThatShowNoNoise(t *testing.T) {
	for seed := range expect.Cases(120) {
		rng, levels := expect.Rand(seed), []int{3, 9, 70}[seed%3]
		n, lone := 30*levels, rng.IntN(levels+1) // there may be none
		g := expect.Fill(n, func(i int) string { return fmt.Sprintf("%02d", i%levels) })
		users := expect.Fill(n, func(i int) string { return fmt.Sprint(min(1, (i%levels)^lone) * (1 + i/levels%25)) })
		x, y := expect.Normal(rng, n, pick(rng, 0, 1.7e9), 1), expect.Fill(n, func(int) float64 { return 1 + poisson(rng, 1+9*rng.ExpFloat64()) })
		d, clusters := lsq.NewDesign().Intercept().Factor("g", g).Column("x", x), lsq.Clusters(users)
		linear := reloaded(expect.Must(lsq.Fit(d, y, clusters)))
		r, lo := questioned(linear), joinedOrPanic(linear.MeanIntervals(d, 0.95))
		if seed%2 == 1 {
			counts := expect.Must(pick(rng, glm.FitPoisson, glm.FitGamma, glm.FitNegativeBinomial)(d, y, clusters))
			r, lo = counts, joinedOrPanic(counts.MeanIntervals(d, 0.95))
		}
		for j, se := range r.StdErr() {
			lost, either := j < levels && (lone == j || lone == 0), j == 0 && lone == 0 && x[0] > 1e9 // far from the data, the constant's error is the slope's
			if math.IsNaN(se) != lost && !either || j < levels && math.IsNaN(lo[j]) != (lone == j) {
				t.Fatalf("seed %d: level %d is in one cluster, and column %d has the error %v and the end %v", seed, lone, j, se, lo[j])
			}
		}
		if lone < levels-2 && !(expect.Must(r.Combine(append(same(levels-2, 0), -1, 1, 0))).StdErr()[0] > 0) {
			t.Errorf("seed %d: the contrast of two other levels has no error", seed)
		}
		absorbed := expect.Must(lsq.Fit(lsq.NewDesign().Absorb("user", users).Column("x", x).Column("once", append(list(1), same(n-1, 0)...)), y, clusters))
		if se := absorbed.StdErr(); math.IsNaN(se[0]) || !math.IsNaN(se[1]) {
			t.Errorf("seed %d: beside an absorbed factor, the errors are %v", seed, se)
		}
	}

	g, y := strings.Fields("a b a b a b a b c"), list(1, 5, 2, 7, 4, 6, 3, 9, 8)
	single := expect.Must(lsq.Fit(lsq.NewDesign().Intercept().Factor("g", g), y, lsq.Autocorrelated(1)))
	expect.Near(t, "a level of one row", single.StdErr()[2], nan, 0)
	expect.Contains(t, single.String(), "no standard errors for what rests")
	for _, option := range []lsq.Option{lsq.Clusters(strings.Fields("p p q q r r s s")), lsq.UnequalSpread(), lsq.Autocorrelated(1)} {
		d := lsq.NewDesign().Absorb("g", g[:8])
		alone := reloaded(expect.Must(lsq.Fit(d, y[:8], option)))
		_, _, err := alone.MeanIntervals(d, 0.95)
		expect.Error(t, err, lsq.ErrDomain, "absorbed")
		expect.Near(t, "the F test of an absorbed factor alone", alone.FTest().P, nan, 0)
	}
}

func TestKnots(t *testing.T) {
	x, y, counts := list(3, 0, 9, 1, 4, 7, 2, 8), list(2, 1, 7, 3, 3, 9, 4, 5), []int{1, 9, 0, 4, 1, 2, 3, 1}
	var allX, allY []float64
	for i, count := range counts {
		allX, allY = append(allX, same(count, x[i])...), append(allY, same(count, y[i])...)
	}
	spline := func(x []float64, df int) *lsq.Design { return lsq.NewDesign().Intercept().Spline("x", x, df) }
	expect.AllNear(t, "counts", expect.Must(lsq.Fit(spline(x, 3), y, lsq.Counts(counts))).Coef(), expect.Must(lsq.Fit(spline(allX, 3), allY)).Coef(), 1e-14)

	// In R: x <- c(-8:-1, rep(0, 30), 1:8); deviance(lm(cos(x) ~ splines::ns(x, 7)))
	x = slices.Concat(grid(8, -8, 1), same(30, 0), grid(8, 1, 1))
	y = expect.Fill(len(x), func(i int) float64 { return math.Cos(x[i]) })
	expect.Near(t, "four knots at one place", expect.Must(lsq.Fit(spline(x, 7), y, lsq.DropDependent())).RSS(), 4.4364379374259, 1e-10)
}

// A matrix of the same zeros and ones is summed as any other columns are.
func TestFactorsOfManyLevels(t *testing.T) {
	for seed := range expect.Cases(40) {
		rng := expect.Rand(seed)
		n := pick(rng, 90, 700, 5000)
		labels := func(levels int) []string {
			return expect.Fill(n, func(i int) string { return fmt.Sprint(max(0, rng.IntN(levels*(1+seed%2*9))-levels*(seed%2*9))) }) // half of them with one dominant
		}
		x, y, g := expect.Normal(rng, n, pick(rng, 0, 1.7e9), 1), expect.Normal(rng, n, pick(rng, 0, 1e6), 1), labels(pick(rng, 8, 20, 70))
		d, opts := lsq.NewDesign().Factor("g", g).Column("x", x).Intercept().Factor("h", labels(9)), []lsq.Option{lsq.DropDependent()}
		if seed%5 == 4 {
			d.Factor("again", g)
		}
		if orders := pick(rng, 0.0, 1, 12); orders > 0 {
			opts = append(opts, lsq.Weights(expect.Fill(n, func(int) float64 { return math.Pow(10, orders*rng.Float64()) })))
		}
		got, want := expect.Must(lsq.Fit(d, y, opts...)), expect.Must(lsq.Fit(lsq.NewDesign().Matrix(d), y, opts...))
		expect.AllNear(t, fmt.Sprint("seed ", seed), append(got.Coef(), got.RSS(), got.R2()), append(want.Coef(), want.RSS(), want.R2()), 1e-15)
		expect.AllNear(t, fmt.Sprint("errors, seed ", seed), got.StdErr(), want.StdErr(), 1e-11)
		if counts := expect.Fill(n, func(int) float64 { return 1 + poisson(rng, 3) }); seed%4 == 0 {
			expect.AllNear(t, "Poisson", expect.Must(glm.FitPoisson(d, counts, opts[0])).StdErr(), expect.Must(glm.FitPoisson(lsq.NewDesign().Matrix(d), counts, opts[0])).StdErr(), 1e-10)
		}
	}
}
