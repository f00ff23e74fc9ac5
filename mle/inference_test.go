package mle_test

// These tests are of the intervals and tests of a fitted distribution.

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
)

// drawn returns a sample from a fit, by way of its quantiles.
func drawn(rng *rand.Rand, d *mle.Distribution, n int) []float64 {
	return expect.Fill(n, func(int) float64 { return d.Quantile(rng.Float64()) })
}

func TestQuantileIntervalsCover(t *testing.T) {
	truth := expect.Must(mle.Fit(mle.Weibull, fixture.Lifetimes))
	missed := 0
	trials := expect.Trials(400)
	for seed := range trials {
		x := drawn(expect.Rand(seed), truth, 100)
		running := expect.Fill(len(x), func(i int) bool { return x[i] > 3 })
		observed := expect.Fill(len(x), func(i int) float64 { return min(x[i], 3) })
		lo, hi := expect.Must(mle.Fit(mle.Weibull, observed, mle.Censored(running))).QuantileInterval(0.99, 0.95)
		if q := truth.Quantile(0.99); !(lo < q && q < hi) {
			missed++
		}
	}
	if missed > trials/10 || missed < trials/50 {
		t.Errorf("%d of %d intervals miss", missed, trials)
	}
}

func TestManyValuesGiveAQuantileTheIntervalOfTheDeltaMethod(t *testing.T) {
	d := expect.Must(mle.Fit(mle.Normal, slices.Repeat(fixture.Lifetimes, 100)))
	const critical = 1.961946145659345 // R's qt(0.975, 1198)
	half := critical * d.Coef()[1] * math.Sqrt((1+math.Pow(1.2815515655446004, 2)/2)/1198)
	got := fixture.Pair(d.QuantileInterval(0.9, 0.95))
	want := fixture.Affine([]float64{-1, 1}, half, d.Quantile(0.9))
	expect.AllNear(t, "a normal quantile", got, want, 1e-8)
}

// The exact interval is the mean + s·qt(c(0.025, 0.975), 11, ncp = qnorm(0.9)·√12)/√12, in R. The rules spend one more
// degree of freedom, and the ideal sample is an approximation, so they come within a tenth of its width.
func TestAFewValuesGiveAQuantileNearlyItsExactInterval(t *testing.T) {
	d := expect.Must(mle.Fit(mle.Normal, fixture.Lifetimes))
	s := d.Coef()[1] * math.Sqrt(12.0/11)
	want := fixture.Affine([]float64{0.664773, 2.452040}, s, d.Coef()[0])
	expect.Within(t, "a normal quantile", fixture.Pair(d.QuantileInterval(0.9, 0.95)), want, (want[1]-want[0])/10)
}

func TestQuantileIntervalsOfAFewValuesAreNested(t *testing.T) {
	x := fixture.Affine(fixture.Lifetimes, 0.2, 0)
	for _, family := range []mle.Family{mle.LogNormal, mle.Gamma, mle.Weibull, mle.Beta, mle.StudentT, mle.GEV} {
		d := expect.Must(mle.Fit(family, x))
		for _, p := range []float64{1e-6, 0.5, 0.9} {
			least, most := d.Quantile(p), d.Quantile(p)
			for _, level := range []float64{0.001, 0.5, 0.95, 0.99} {
				lo, hi := d.QuantileInterval(p, level)
				if !(lo <= least && hi > most) {
					t.Errorf("%v at %v, %v: %v to %v, after %v to %v", family, p, level, lo, hi, least, most)
				}
				least, most = lo, hi
			}
		}
	}
}

// Five values have the mean 3 and the sum of squares 10, so the rules have t on 3 degrees of freedom.
func TestTheRulesForAFewValuesAgreeWithEachOther(t *testing.T) {
	const critical = 3.182446305283708 // R's qt(0.975, 3)
	want := fixture.Affine([]float64{-1, 1}, critical*math.Sqrt(10.0/3/5), 3)
	d := fixture.Reloaded(expect.Must(mle.Fit(mle.Normal, fixture.Y, mle.Profile(0.95))))
	lo, hi := d.CoefIntervals(0.95)
	expect.AllNear(t, "Wald", []float64{lo[0], hi[0]}, want, 1e-7)
	lo, hi = d.ProfileIntervals()
	expect.AllNear(t, "profile", []float64{lo[0], hi[0]}, want, 1e-7)
	atEnd := expect.Must(mle.Fit(mle.Normal, fixture.Y, mle.FixedAt(0, want[0])))
	expect.Near(t, "Compare", expect.Must(atEnd.Compare(d)).P, 0.05, 1e-7)

	want = fixture.Affine([]float64{-1, 1}, 1.959963984540054/math.Sqrt(5), 3)
	lo, hi = expect.Must(mle.Fit(mle.Normal, fixture.Y, mle.FixedAt(1, 1))).CoefIntervals(0.95)
	expect.AllNear(t, "a fixed scale", []float64{lo[0], hi[0]}, want, 1e-7)
	unit := func(x float64, b []float64) float64 { return -(x - b[0]) * (x - b[0]) / 2 }
	known := expect.Must(mle.Maximize(unit, fixture.Y, []float64{0}, mle.KnownScale()))
	expect.AllNear(t, "a known scale", fixture.Joined(known.CoefIntervals(0.95)), want, 1e-7)
}

func TestTooFewFailuresGiveNoIntervals(t *testing.T) {
	running := mle.Censored([]bool{false, false, true, true})
	d := expect.Must(mle.Fit(mle.Weibull, []float64{1, 2, 3, 3}, running, mle.Profile(0.95)))
	got := slices.Concat(fixture.Joined(d.CoefIntervals(0.95)), fixture.Joined(d.ProfileIntervals()),
		fixture.Pair(d.QuantileInterval(0.5, 0.95)))
	expect.AllNear(t, "intervals", got, fixture.Repeat(10, math.NaN()), 0)
	expect.Contains(t, fixture.Reloaded(d).String(), "2 uncensored values are too few")
}

func TestALimitHasHalfThePOfChiSquare(t *testing.T) {
	x := []float64{3, 4, 5, 4, 3, 5, 4, 2, 6, 19}
	for family, limit := range map[mle.Family]mle.Family{mle.StudentT: mle.Normal, mle.NegativeBinomial: mle.Poisson} {
		a, b := expect.Must(mle.Fit(family, x)), expect.Must(mle.Fit(limit, x))
		want := math.Erfc(math.Sqrt(a.LogLik()-b.LogLik())) / 2
		got := []float64{expect.Must(a.Compare(b)).P, expect.Must(b.Compare(a)).P}
		expect.AllNear(t, family.String(), got, []float64{want, want}, 1e-10)
	}
}

func TestAHeldParameterHasTheErrorsOfTheFreeFit(t *testing.T) {
	held := fixture.Reloaded(expect.Must(mle.Fit(mle.Normal, fixture.Y, lsq.Bounds(nil, []float64{2, 9}))))
	expect.AllNear(t, "errors", held.StdErr(), []float64{math.Sqrt(2.0 / 5), math.Sqrt(2.0 / 10)}, 1e-7)
	if _, hi := held.CoefIntervals(0.95); hi[0] != 2 {
		t.Errorf("the interval ends at %v", hi[0])
	}

	poisson := func(x float64, b []float64) float64 { return -b[0] } // for a count of 0
	for _, r := range []*mle.Result{
		&expect.Must(mle.Fit(mle.Normal, []float64{1, 1, 1}, lsq.Bounds([]float64{-9, 1}, nil))).Result,
		expect.Must(mle.Maximize(poisson, []float64{0, 0, 0}, []float64{1}, lsq.Bounds([]float64{0}, nil))),
	} {
		expect.Near(t, "with no free fit", r.StdErr()[0], math.NaN(), 0)
		expect.Contains(t, fixture.Reloaded(r).String(), "no standard errors", "Profile")
	}
}

func TestQuantileIntervalsOfCountsAreNestedAndCover(t *testing.T) {
	nested := func(d *mle.Distribution, p float64) {
		least, most := d.Quantile(p), d.Quantile(p)
		for _, level := range []float64{0.2, 0.5, 0.8, 0.95, 0.999} {
			lo, hi := d.QuantileInterval(p, level)
			if !(lo <= least && hi >= most && lo == math.Floor(lo) && hi == math.Floor(hi)) {
				t.Fatalf("%v\nhas %v to %v at the level %v, and %v to %v at a lower one", d, lo, hi, level, least, most)
			}
			least, most = lo, hi
		}
	}
	nested(expect.Must(mle.Fit(mle.NegativeBinomial, []float64{5, 7, 1, 3, 3})), 0.99)

	// For a size of 2 and a mean of 6, the chance of more than k is (3/4)^(k+1)·(1 + (k+1)/4), which first falls below
	// 1% at 22.
	const truth = 22
	runs := expect.Trials(200)
	covered := 0
	for seed := range runs {
		rng := expect.Rand(seed)
		counts := expect.Fill(20, func(int) float64 { return fixture.Overdispersed(rng, 6, 2) })
		d := expect.Must(mle.Fit(mle.NegativeBinomial, counts))
		if lo, hi := d.QuantileInterval(0.99, 0.95); lo <= truth && truth <= hi {
			covered++
		}
		if seed%10 == 0 {
			nested(d, fixture.Pick(rng, 0.01, 0.5, 0.99))
		}
	}
	if 10*covered < 9*runs {
		t.Errorf("%d of %d intervals cover", covered, runs)
	}
}

func TestQuantileIntervalsOfAFewCountsAreOfTheirSize(t *testing.T) {
	for _, c := range []struct {
		counts         []float64
		p, least, most float64 // between which the interval must lie
	}{
		{[]float64{4, 5, 4}, 0.99, 5, 60},
		{[]float64{1, 9, 20}, 0.5, 0, 100},
		{[]float64{1, 9}, 0.5, 0, 1000},
		{[]float64{1000, 1500, 900}, 0.5, 500, 2000},
	} {
		d := expect.Must(mle.Fit(mle.NegativeBinomial, c.counts))
		if lo, hi := d.QuantileInterval(c.p, 0.95); !(c.least <= lo && lo < hi && hi <= c.most) {
			t.Errorf("the quantile %v of %v has the interval %v to %v", c.p, c.counts, lo, hi)
		}
	}
}

func TestQuantileIntervalsOfAFewCountsCover(t *testing.T) {
	truth := expect.Must(mle.Fit(mle.NegativeBinomial, []float64{1, 5, 9}, mle.FixedAt(0, 2), mle.FixedAt(1, 6)))
	runs := expect.Trials(200)
	for _, p := range []float64{0.5, 0.99} {
		covered := 0
		for seed := range runs {
			rng := expect.Rand(seed)
			counts := expect.Fill(5, func(int) float64 { return fixture.Overdispersed(rng, 6, 2) })
			lo, hi := expect.Must(mle.Fit(mle.NegativeBinomial, counts)).QuantileInterval(p, 0.95)
			if q := truth.Quantile(p); lo <= q && q <= hi {
				covered++
			}
		}
		if 10*covered < 9*runs {
			t.Errorf("%d of %d intervals cover the quantile %v", covered, runs, p)
		}
	}
}

func TestAPositiveParameterHasNoTestOfZero(t *testing.T) {
	normal := expect.Must(mle.Fit(mle.Normal, fixture.Y))
	gamma := expect.Must(mle.Fit(mle.Gamma, fixture.Y))
	// The mean is 3, with the variance 2/5, which the rules make 2/3. So p is R's 2*pt(-3/sqrt(2/3), 3).
	got := append(normal.PValues(), gamma.PValues()...)
	want := []float64{0.0348969845101509, math.NaN(), math.NaN(), math.NaN()}
	expect.AllNear(t, "p-values", got, want, 1e-6)
	if text := normal.String() + gamma.String(); strings.Contains(text, "NaN") || strings.Count(text, " p\n") != 1 {
		t.Error(text)
	}
	if text := expect.Must(gamma.GoodnessOfFit(fixture.Y)).String(); !strings.HasPrefix(text, "distance 0.") {
		t.Error(text)
	}
}

func TestGoodnessOfFitAgreesWithLilliefors(t *testing.T) {
	// Lilliefors' 5% point for 30 normal values is 0.159, where the plain table has 0.242.
	for seed := range expect.Cases(12) {
		x := expect.Normal(expect.Rand(seed), 30, 5, 2)
		x[0] += float64(seed) * 2
		test := expect.Must(expect.Must(mle.Fit(mle.Normal, x)).GoodnessOfFit(x))
		if test.Statistic < 0.15 && test.P < 0.05 || test.Statistic > 0.17 && test.P > 0.05 {
			t.Errorf("a distance of %.3f has p = %.3f", test.Statistic, test.P)
		}
	}
}

func TestGoodnessOfFitRejectsOnlyAFalseFamily(t *testing.T) {
	for _, c := range expect.JSON[[]likelihoodCase]("testdata/mle.json") {
		if family, x, opts := c.inUnits(1, 0); c.Way == "exact" || family == mle.Weibull || family == mle.Poisson {
			if test := expect.Must(expect.Must(mle.Fit(family, x, opts...)).GoodnessOfFit(x, opts...)); test.P < 0.01 {
				t.Errorf("%s, %s: a true family has p = %v", c.Family, c.Way, test.P)
			}
			if c.Family == "Weibull" && c.Way == "buckets" {
				got := expect.Must(expect.Must(mle.Fit(mle.Exponential, x, opts...)).GoodnessOfFit(x, opts...)).P
				expect.Near(t, "a false one", got, 0.001, 1e-12)
			}
		}
	}
}
