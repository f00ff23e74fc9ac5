package mle_test

// These tests are of Fit, for each family of distributions.

import (
	"io"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
)

// A likelihoodCase is a sample in testdata/mle.json, with its estimates. Way says how the values were observed.
type likelihoodCase struct {
	Family, Way              string
	X, Upper                 []expect.Number
	Running                  []bool
	Counts                   []int
	Window, Coef, StdErr     []float64
	LogLik, At, Density, CDF float64
}

// inUnits returns the family, the values and the options, after x is moved and stretched.
func (c *likelihoodCase) inUnits(unit, origin float64) (family mle.Family, x []float64, opts []lsq.Option) {
	moved := func(v []expect.Number) []float64 {
		return expect.Fill(len(v), func(i int) float64 { return float64(v[i])*unit + origin })
	}
	switch c.Way {
	case "censored":
		opts = append(opts, mle.Censored(c.Running))
	case "buckets":
		opts = append(opts, mle.Between(moved(c.Upper)), lsq.Counts(c.Counts))
	case "truncated":
		opts = append(opts, mle.Truncated(c.Window[0]*unit+origin, c.Window[1]*unit+origin))
	}
	k := slices.IndexFunc(fixture.Families, func(f mle.Family) bool { return f.String() == c.Family })
	return fixture.Families[k], moved(c.X), opts
}

func TestFamiliesAgreeWithMpmath(t *testing.T) {
	for _, c := range expect.JSON[[]likelihoodCase]("testdata/mle.json") {
		t.Run(c.Family+", "+c.Way, func(t *testing.T) {
			family, x, opts := c.inUnits(1, 0)
			d := expect.Must(mle.Fit(family, x, append(opts, mle.Profile(0.9))...))
			got := append(d.Coef(), d.LogLik(), d.Density(c.At), d.CDF(c.At), 1-d.Survival(c.At))
			want := append(c.Coef, c.LogLik, c.Density, c.CDF, c.CDF)
			expect.AllNear(t, "estimates", got, want, 1e-10)
			expect.AllNear(t, "errors", d.StdErr(), c.StdErr, 1e-7)
			expect.Near(t, "quantile", d.Quantile(d.CDF(c.At)*(1-1e-13)), c.At, 1e-9)

			loaded := fixture.Reloaded(d)
			got = fixture.Pair(loaded.QuantileInterval(0.9, 0.95))
			expect.AllNear(t, "loaded", got, fixture.Pair(d.QuantileInterval(0.9, 0.95)), 0)
			if loaded.String() != d.String() {
				t.Errorf("loaded\n%v\nsaved\n%v", loaded, d)
			}

			// At the end of a profile interval, the likelihood-ratio test has the profile's level.
			lo, hi := d.ProfileIntervals()
			for k, end := range fixture.Joined(lo, hi) {
				twoMaxima := family == mle.GEV && c.Way == "truncated"
				if end != 0 && !math.IsInf(end, 0) && !twoMaxima {
					lower := fixture.Replaced(fixture.Repeat(len(lo), math.Inf(-1)), k%len(lo), end)
					upper := fixture.Replaced(fixture.Repeat(len(lo), math.Inf(1)), k%len(lo), end)
					held := expect.Must(mle.Fit(family, x, append(opts, lsq.Bounds(lower, upper))...))
					expect.Near(t, "the test at an end", expect.Must(d.Compare(held)).P, 0.1, 1e-6)
				}
			}

			if family == mle.Beta || family >= mle.Poisson { // shares and counts have no units
				return
			}
			for _, unit := range []float64{0x1p-900, 0x1p30, 0x1p900} {
				_, x, opts := c.inUnits(unit, 0)
				scaled := expect.Must(mle.Fit(family, x, opts...))
				got := fixture.Pair(scaled.QuantileInterval(0.99, 0.95))
				want := fixture.Affine(fixture.Pair(d.QuantileInterval(0.99, 0.95)), unit, 0)
				expect.AllNear(t, "in other units", got, want, 1e-7)
				expect.Near(t, "in other units", scaled.Quantile(0.99), unit*d.Quantile(0.99), 1e-10)
			}
		})
	}
}

// Many values are guessed at from a few, and summed in chunks. Counts of a few take neither path.
func TestManyValuesAgreeWithTheirCounts(t *testing.T) {
	for _, c := range expect.JSON[[]likelihoodCase]("testdata/mle.json") {
		if family, x, _ := c.inUnits(1, 0); c.Way == "exact" {
			many := slices.Repeat(x, 1001)
			got := expect.Must(mle.Fit(family, many))
			expect.AllNear(t, c.Family, append(got.Coef(), got.LogLik()), append(c.Coef, 1001*c.LogLik), 1e-10)
			expect.AllNear(t, "one goroutine", expect.Must(mle.Fit(family, many, lsq.Workers(1))).Coef(), got.Coef(), 0)

			counted := expect.Must(mle.Fit(family, x, lsq.Counts(slices.Repeat([]int{1001}, len(x)))))
			gotValues := append(got.StdErr(), got.BIC())
			expect.AllNear(t, c.Family+" errors", gotValues, append(counted.StdErr(), counted.BIC()), 1e-7)
		}
	}
}

func TestAFarOriginOnlyMovesALocation(t *testing.T) {
	far := fixture.Affine([]float64{.625, 1.875, 1.125, 3.5, .875, 2.25, 1.5, .375, 1.75, 9, 1, 2.625}, 1, 1.7e12)
	for _, family := range []mle.Family{mle.Normal, mle.StudentT, mle.GEV} {
		got := expect.Must(mle.Fit(family, far))
		want := expect.Must(mle.Fit(family, fixture.Affine(far, 1, -1.7e12)))
		gotValues := append(got.StdErr(), got.LogLik(), got.CDF(1.7e12+2))
		wantValues := append(want.StdErr(), want.LogLik(), want.CDF(2))
		expect.AllNear(t, family.String(), gotValues, wantValues, 1e-8)
	}
}

func TestHardLikelihoodsAreMaximised(t *testing.T) {
	for _, unit := range []float64{1, 1e3, 1e9} {
		d := expect.Must(mle.Fit(mle.Gamma, fixture.Affine(fixture.Lifetimes, unit, 0)))
		expect.AllNear(t, "gamma", d.Coef(), []float64{2.30719718445185, 0.810868419024104 * unit}, 1e-12)
		expect.Near(t, "its error", d.StdErr()[0], 0.882319488, 1e-8)
	}

	d := expect.Must(mle.Fit(mle.Weibull, fixture.Affine(fixture.Lifetimes, 1e-3, 0)))
	expect.AllNear(t, "Weibull", d.Coef(), []float64{1.57961315520009, 0.00209543736935428}, 1e-12)
	expect.Near(t, "its error", d.StdErr()[1], 0.000405171513, 1e-7)

	narrow := fixture.Affine([]float64{-31, 12, 4, -8, 27, -15, 9, 41, -22, 2, -5, 18}, 1e-6, 10)
	d = expect.Must(mle.Fit(mle.Gamma, narrow))
	expect.Near(t, "a narrow gamma", d.Coef()[0], 2.579168e11, 1e-6)

	times := append([]float64{35, 210, 480, 770, 940}, fixture.Repeat(995, 1000)...)
	d = expect.Must(mle.Fit(mle.Weibull, times, mle.Censored(expect.Fill(1000, func(i int) bool { return i >= 5 }))))
	expect.AllNear(t, "few failures", d.Coef(), []float64{0.838390942381081, 553791.501471069}, 1e-10)
	if lo, _ := d.CoefIntervals(0.95); !(lo[1] > 0) {
		t.Errorf("a scale's interval begins at %v", lo[1])
	}
}

func TestAFamilyReachesItsLimit(t *testing.T) {
	even := []float64{3, 4, 5, 4, 3, 5}
	for family, limit := range map[mle.Family]mle.Family{mle.StudentT: mle.Normal, mle.NegativeBinomial: mle.Poisson} {
		got := fixture.Reloaded(expect.Must(mle.Fit(family, even, mle.Profile(0.95))))
		want := expect.Must(mle.Fit(limit, even))
		gotValues := append(got.Coef(), got.LogLik(), got.CDF(3), got.Mean())
		wantValues := append(append([]float64{math.Inf(1)}, want.Coef()...), want.LogLik(), want.CDF(3), 4)
		expect.AllNear(t, "estimates", gotValues, wantValues, 1e-10)
		expect.AllNear(t, "errors", got.StdErr(), append([]float64{math.NaN()}, want.StdErr()...), 1e-7)
		expect.Contains(t, got.String(), limit.String()+" limit")
		if lo, hi := got.ProfileIntervals(); !(lo[0] > 0 && lo[0] < 100) || hi[0] != math.Inf(1) {
			t.Errorf("the profile interval is %v to %v", lo[0], hi[0])
		}
	}
}

func TestDataWithNoEstimateIsRefused(t *testing.T) {
	x := []float64{1, 2, 3}
	onlyASum := func(x float64, b []float64) float64 { return -math.Pow(x-b[0]-b[1], 2) }
	everRising := func(x float64, b []float64) float64 { return -math.Log1p(math.Exp(-x * b[0])) }
	logarithm := func(x float64, b []float64) float64 { return math.Log(b[0]) }
	for _, c := range []struct {
		err, want error
		words     string
	}{
		{
			expect.Err(mle.Fit(mle.Weibull, x, mle.Censored([]bool{true, true, true}))),
			lsq.ErrSingular,
			"every value is censored",
		},
		{expect.Err(mle.Fit(mle.Weibull, x, mle.Censored([]bool{true, true, false}))), lsq.ErrSingular, "last time"},
		{expect.Err(mle.Fit(mle.Gamma, []float64{2, 2, 2})), lsq.ErrSingular, "all equal"},
		{expect.Err(mle.Fit(mle.Poisson, []float64{0, 0})), lsq.ErrSingular, "every value is 0"},
		{
			expect.Err(mle.Fit(mle.Normal, []float64{0, 1}, mle.Between([]float64{1, 2}))),
			lsq.ErrSingular,
			"every range",
		},
		{expect.Err(mle.Fit(mle.Beta, []float64{0.5, 1, 0.2})), lsq.ErrDomain, "Between"},
		{expect.Err(mle.Fit(mle.Poisson, []float64{1, 2.5})), lsq.ErrDomain, "row 1"},
		{expect.Err(mle.Fit(mle.Normal, []float64{1, math.NaN()})), lsq.ErrNotFinite, "row 1"},
		{expect.Err(mle.Fit(mle.Normal, nil)), lsq.ErrTooFewRows, "no values"},
		{expect.Err(mle.Fit(0, x)), lsq.ErrDomain, "Family"},
		{expect.Err(mle.Fit(mle.Normal, x, mle.Between([]float64{1, 1, 3}))), lsq.ErrDomain, "row 1"},
		{expect.Err(mle.Fit(mle.Normal, x, mle.Truncated(2, 9))), lsq.ErrDomain, "row 0"},
		{expect.Err(mle.Fit(mle.Normal, x, mle.Censored(nil))), lsq.ErrShape, "Censored"},
		{expect.Err(mle.Fit(mle.Weibull, x, lsq.Callback(func(lsq.Step) error { return io.EOF }))), io.EOF, "callback"},
		{expect.Err(mle.Maximize(onlyASum, x, []float64{0, 1}, mle.Names("p", "q"))), lsq.ErrSingular, "p, q"},
		{expect.Err(mle.Maximize(everRising, x, []float64{0})), lsq.ErrSingular, "b0"},
		{expect.Err(mle.Maximize(logarithm, x, []float64{-1})), lsq.ErrNotFinite, "start"},
	} {
		expect.Error(t, c.err, c.want, c.words)
	}
}

func TestRangesMustHaveAnEdgeForEachParameter(t *testing.T) {
	for family, parameters := range map[mle.Family]int{
		mle.Normal:           2,
		mle.LogNormal:        2,
		mle.Exponential:      1,
		mle.Gamma:            2,
		mle.Weibull:          2,
		mle.Beta:             2,
		mle.StudentT:         3,
		mle.GEV:              3,
		mle.Poisson:          1,
		mle.NegativeBinomial: 2,
	} {
		// buckets fits a histogram that has so many inner edges.
		buckets := func(edges int, opts ...lsq.Option) error {
			from := []float64{math.Inf(-1), 0.2, 0.4, 0.6}[:edges+1]
			to := append([]float64{0.2, 0.4, 0.6}[:edges], math.Inf(1))
			if family == mle.Poisson || family == mle.NegativeBinomial {
				from = []float64{0, 1, 2, 3}[:edges+1]
				to = append([]float64{0, 1, 2}[:edges], math.Inf(1))
			}
			counts := lsq.Counts([]int{60, 40, 35, 50}[:edges+1])
			return expect.Err(mle.Fit(family, from, append(opts, mle.Between(to), counts)...))
		}
		t.Run(family.String(), func(t *testing.T) {
			expect.OK(buckets(parameters))
			expect.Error(t, buckets(parameters-1), lsq.ErrSingular)
			expect.Error(t, buckets(parameters-1, lsq.Bounds(nil, fixture.Repeat(parameters, 1e3))), lsq.ErrSingular)
		})
	}

	zeros := []lsq.Option{mle.Censored([]bool{false, true}), lsq.Counts([]int{60, 40})}
	_, err := mle.Fit(mle.NegativeBinomial, []float64{0, 0}, zeros...)
	expect.Error(t, err, lsq.ErrSingular, "2 ranges", "2 parameters")
	_, err = mle.Fit(mle.NegativeBinomial, []float64{1, 2, 2}, mle.Truncated(1, 2))
	expect.Error(t, err, lsq.ErrSingular, "2 ranges")
	// With a size of 1, the chance of a 0 is 1/(1 + mean).
	got := expect.Must(mle.Fit(mle.NegativeBinomial, []float64{0, 0}, append(zeros, mle.FixedAt(0, 1))...)).Coef()
	expect.AllNear(t, "a fixed size", got, []float64{1, 2.0 / 3}, 1e-10)
}
