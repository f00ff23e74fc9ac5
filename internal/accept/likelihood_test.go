package accept

import (
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/mle"
)

var (
	lifetimes = list(.62, 1.91, 1.13, 3.42, .87, 2.28, 1.46, .35, 1.72, 4.95, 1.08, 2.66)
	families  = expect.Fill(10, func(k int) mle.Family { return mle.Normal + mle.Family(k) })
)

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
	return families[slices.IndexFunc(families, func(f mle.Family) bool { return f.String() == c.Family })], moved(c.X), opts
}

func TestFamiliesAgainstMpmath(t *testing.T) {
	for _, c := range expect.JSON[[]likelihoodCase]("testdata/mle.json") {
		t.Run(c.Family+", "+c.Way, func(t *testing.T) {
			family, x, opts := c.inUnits(1, 0)
			d := expect.Must(mle.Fit(family, x, append(opts, mle.Profile(0.9))...))
			expect.AllNear(t, "estimates", append(d.Coef(), d.LogLik(), d.Density(c.At), d.CDF(c.At), 1-d.Survival(c.At)), append(c.Coef, c.LogLik, c.Density, c.CDF, c.CDF), 1e-10)
			expect.AllNear(t, "errors", d.StdErr(), c.StdErr, 1e-7)
			expect.Near(t, "quantile", d.Quantile(d.CDF(c.At)*(1-1e-13)), c.At, 1e-9)
			loaded := reloaded(d)
			if expect.AllNear(t, "loaded", list(loaded.QuantileInterval(0.9, 0.95)), list(d.QuantileInterval(0.9, 0.95)), 0); loaded.String() != d.String() {
				t.Errorf("loaded\n%v\nsaved\n%v", loaded, d)
			}

			// At the end of a profile interval, the likelihood has fallen by half of χ²'s quantile.
			lo, hi := d.ProfileIntervals()
			for k, end := range joined(lo, hi) {
				if j := k % len(lo); end != 0 && !math.IsInf(end, 0) && (family != mle.GEV || c.Way != "truncated") { // which has two maxima there
					held := expect.Must(mle.Fit(family, x, append(opts, lsq.Bounds(replaced(same(len(lo), -inf), j, end), replaced(same(len(lo), inf), j, end)))...))
					expect.Near(t, "the test at an end", expect.Must(d.Compare(held)).P, 0.1, 1e-6)
				}
			}

			for _, unit := range list(0x1p-900, 0x1p30, 0x1p900) {
				if family == mle.Beta || family >= mle.Poisson {
					break
				}
				_, x, opts := c.inUnits(unit, 0)
				scaled := expect.Must(mle.Fit(family, x, opts...))
				expect.AllNear(t, "in other units", list(scaled.QuantileInterval(0.99, 0.95)), affine(list(d.QuantileInterval(0.99, 0.95)), unit, 0), 1e-7)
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
			expect.AllNear(t, c.Family+" errors", append(got.StdErr(), got.BIC()), append(counted.StdErr(), counted.BIC()), 1e-7)
		}
	}
}

func TestAFarOriginOfALocation(t *testing.T) {
	far := affine(list(.625, 1.875, 1.125, 3.5, .875, 2.25, 1.5, .375, 1.75, 9, 1, 2.625), 1, 1.7e12)
	for _, family := range []mle.Family{mle.Normal, mle.StudentT, mle.GEV} {
		got, want := expect.Must(mle.Fit(family, far)), expect.Must(mle.Fit(family, affine(far, 1, -1.7e12)))
		expect.AllNear(t, family.String(), append(got.StdErr(), got.LogLik(), got.CDF(1.7e12+2)), append(want.StdErr(), want.LogLik(), want.CDF(2)), 1e-8)
	}
}

func TestHardLikelihoods(t *testing.T) {
	for _, unit := range list(1, 1e3, 1e9) {
		d := expect.Must(mle.Fit(mle.Gamma, affine(lifetimes, unit, 0)))
		expect.AllNear(t, "gamma", d.Coef(), list(2.30719718445185, 0.810868419024104*unit), 1e-12)
		expect.Near(t, "its error", d.StdErr()[0], 0.882319488, 1e-8)
	}
	d := expect.Must(mle.Fit(mle.Weibull, affine(lifetimes, 1e-3, 0)))
	expect.AllNear(t, "Weibull", d.Coef(), list(1.57961315520009, 0.00209543736935428), 1e-12)
	expect.Near(t, "its error", d.StdErr()[1], 0.000405171513, 1e-7)
	d = expect.Must(mle.Fit(mle.Gamma, affine(list(-31, 12, 4, -8, 27, -15, 9, 41, -22, 2, -5, 18), 1e-6, 10)))
	expect.Near(t, "a narrow gamma", d.Coef()[0], 2.579168e11, 1e-6)
	times := append(list(35, 210, 480, 770, 940), same(995, 1000)...)
	d = expect.Must(mle.Fit(mle.Weibull, times, mle.Censored(expect.Fill(1000, func(i int) bool { return i >= 5 }))))
	expect.AllNear(t, "few failures", d.Coef(), list(0.838390942381081, 553791.501471069), 1e-10)
	if lo, _ := d.CoefIntervals(0.95); !(lo[1] > 0) {
		t.Errorf("a scale's interval begins at %v", lo[1])
	}
}

func TestLimitsOfFamilies(t *testing.T) {
	even := list(3, 4, 5, 4, 3, 5)
	for family, limit := range map[mle.Family]mle.Family{mle.StudentT: mle.Normal, mle.NegativeBinomial: mle.Poisson} {
		got, want := reloaded(expect.Must(mle.Fit(family, even, mle.Profile(0.95)))), expect.Must(mle.Fit(limit, even))
		expect.AllNear(t, "estimates", append(got.Coef(), got.LogLik(), got.CDF(3), got.Mean()), append(append(list(inf), want.Coef()...), want.LogLik(), want.CDF(3), 4), 1e-10)
		expect.AllNear(t, "errors", got.StdErr(), append(list(nan), want.StdErr()...), 1e-7)
		expect.Contains(t, got.String(), limit.String()+" limit")
		if lo, hi := got.ProfileIntervals(); !(lo[0] > 0 && lo[0] < 100) || hi[0] != inf {
			t.Errorf("the profile interval is %v to %v", lo[0], hi[0])
		}
	}
}

func TestNoEstimateExists(t *testing.T) {
	x := list(1, 2, 3)
	for _, c := range []struct {
		err, want error
		words     string
	}{
		{expect.Err(mle.Fit(mle.Weibull, x, mle.Censored([]bool{true, true, true}))), lsq.ErrSingular, "every value is censored"},
		{expect.Err(mle.Fit(mle.Weibull, x, mle.Censored([]bool{true, true, false}))), lsq.ErrSingular, "last time"},
		{expect.Err(mle.Fit(mle.Gamma, list(2, 2, 2))), lsq.ErrSingular, "all equal"},
		{expect.Err(mle.Fit(mle.Poisson, list(0, 0))), lsq.ErrSingular, "every value is 0"},
		{expect.Err(mle.Fit(mle.Normal, list(0, 1), mle.Between(list(1, 2)))), lsq.ErrSingular, "every range"},
		{expect.Err(mle.Fit(mle.Beta, list(0.5, 1, 0.2))), lsq.ErrDomain, "Between"},
		{expect.Err(mle.Fit(mle.Poisson, list(1, 2.5))), lsq.ErrDomain, "row 1"},
		{expect.Err(mle.Fit(mle.Normal, list(1, nan))), lsq.ErrNotFinite, "row 1"},
		{expect.Err(mle.Fit(mle.Normal, nil)), lsq.ErrTooFewRows, "no values"},
		{expect.Err(mle.Fit(0, x)), lsq.ErrDomain, "Family"},
		{expect.Err(mle.Fit(mle.Normal, x, mle.Between(list(1, 1, 3)))), lsq.ErrDomain, "row 1"},
		{expect.Err(mle.Fit(mle.Normal, x, mle.Truncated(2, 9))), lsq.ErrDomain, "row 0"},
		{expect.Err(mle.Fit(mle.Normal, x, mle.Censored(nil))), lsq.ErrShape, "Censored"},
		{expect.Err(mle.Fit(mle.Weibull, x, lsq.Callback(func(lsq.Step) error { return io.EOF }))), io.EOF, "callback"},
		{expect.Err(mle.Maximize(func(x float64, b []float64) float64 { return -math.Pow(x-b[0]-b[1], 2) }, x, list(0, 1), mle.Names("p", "q"))), lsq.ErrSingular, "p, q"},
		{expect.Err(mle.Maximize(func(x float64, b []float64) float64 { return -math.Log1p(math.Exp(-x * b[0])) }, x, list(0))), lsq.ErrSingular, "b0"},
		{expect.Err(mle.Maximize(func(x float64, b []float64) float64 { return math.Log(b[0]) }, x, list(-1))), lsq.ErrNotFinite, "start"},
	} {
		expect.Error(t, c.err, c.want, c.words)
	}
}

func TestMaximizeNeedsNoScaling(t *testing.T) {
	logGamma := func(x float64, b []float64) float64 {
		l, _ := math.Lgamma(b[0])
		return b[0]*math.Log(x/b[1]) - x/b[1] - math.Log(x) - l + 0*math.Log(b[0]) // which is NaN for a negative shape
	}
	logNormal := func(x float64, b []float64) float64 {
		return -math.Pow((x-b[0])/b[1], 2)/2 - math.Log(b[1]*math.Sqrt(2*math.Pi))
	}
	for _, unit := range list(1e-9, 1e-3, 1, 1e3, 1e9) {
		for family, f := range map[mle.Family]func(float64, []float64) float64{mle.Gamma: logGamma, mle.Normal: logNormal} {
			x := affine(lifetimes, unit, 0)
			want := expect.Must(mle.Fit(family, x, mle.Profile(0.95)))
			for _, opts := range [][]lsq.Option{nil, {lsq.Bounds(list(0, 0), nil)}} {
				got, err := mle.Maximize(f, x, list(1, 1), append(opts, mle.Profile(0.95))...)
				if err != nil {
					t.Fatal(family, unit, err)
				}
				expect.AllNear(t, "estimates", append(got.Coef(), got.LogLik()), append(want.Coef(), want.LogLik()), 1e-7)
				expect.AllNear(t, "errors", append(got.StdErr(), joined(got.ProfileIntervals())...), append(want.StdErr(), joined(want.ProfileIntervals())...), 1e-5)
			}
		}
	}
	x := affine(lifetimes, 1, 1.7e9)
	want := expect.Must(lsq.NormalMLE(x))
	expect.AllNear(t, "timestamps", expect.Must(mle.Maximize(logNormal, x, list(0, 1))).Coef(), list(want.Mean, math.Sqrt(want.Variance)), 1e-7)
	held := expect.Must(mle.Maximize(logNormal, lifetimes, list(0, 1), lsq.Bounds(nil, list(1, inf))))
	sd := math.Sqrt(sum(12, func(j int) float64 { return math.Pow(lifetimes[j-1]-1, 2) }) / 12)
	expect.AllNear(t, "at a bound", append(held.Coef(), held.StdErr()...), list(1, sd, nan, sd/math.Sqrt(24)), 1e-7)
	expect.AllNear(t, "fixed", expect.Must(mle.Maximize(logNormal, lifetimes, list(1, 1), mle.Fixed(0))).StdErr(), list(0, sd/math.Sqrt(24)), 1e-7)
}

// drawn returns a sample from a fit, by way of its quantiles.
func drawn(rng *rand.Rand, d *mle.Distribution, n int) []float64 {
	return expect.Fill(n, func(int) float64 { return d.Quantile(rng.Float64()) })
}

func TestQuantileIntervalsCover(t *testing.T) {
	truth, missed, trials := expect.Must(mle.Fit(mle.Weibull, lifetimes)), 0, expect.Cases(400)
	for seed := range trials {
		x := drawn(expect.Rand(seed), truth, 100)
		running := expect.Fill(len(x), func(i int) bool { return x[i] > 3 })
		lo, hi := expect.Must(mle.Fit(mle.Weibull, expect.Fill(len(x), func(i int) float64 { return min(x[i], 3) }), mle.Censored(running))).QuantileInterval(0.99, 0.95)
		if q := truth.Quantile(0.99); !(lo < q && q < hi) {
			missed++
		}
	}
	if missed > trials/10 || missed < trials/50 {
		t.Errorf("%d of %d intervals miss", missed, trials)
	}
	d := expect.Must(mle.Fit(mle.Normal, lifetimes))
	half := 1.959963984540054 * d.Coef()[1] * math.Sqrt((1+math.Pow(1.2815515655446004, 2)/2)/12)
	expect.AllNear(t, "a normal quantile", list(d.QuantileInterval(0.9, 0.95)), affine(list(-1, 1), half, d.Quantile(0.9)), 1e-8)
}

func TestGoodnessOfFit(t *testing.T) {
	// Lilliefors' 5% point for 30 normal values is 0.159, where the plain table has 0.242.
	for seed := range expect.Cases(12) {
		x := expect.Normal(expect.Rand(seed), 30, 5, 2)
		x[0] += float64(seed) * 2
		test := expect.Must(expect.Must(mle.Fit(mle.Normal, x)).GoodnessOfFit(x))
		if test.Statistic < 0.15 && test.P < 0.05 || test.Statistic > 0.17 && test.P > 0.05 {
			t.Errorf("a distance of %.3f has p = %.3f", test.Statistic, test.P)
		}
	}
	for _, c := range expect.JSON[[]likelihoodCase]("testdata/mle.json") {
		if family, x, opts := c.inUnits(1, 0); c.Way == "exact" || family == mle.Weibull || family == mle.Poisson {
			if test := expect.Must(expect.Must(mle.Fit(family, x, opts...)).GoodnessOfFit(x, opts...)); test.P < 0.01 {
				t.Errorf("%s, %s: a true family has p = %v", c.Family, c.Way, test.P)
			}
			if c.Family == "Weibull" && c.Way == "buckets" {
				expect.Near(t, "a false one", expect.Must(expect.Must(mle.Fit(mle.Exponential, x, opts...)).GoodnessOfFit(x, opts...)).P, 0.001, 1e-12)
			}
		}
	}
}

func TestGoldenDistribution(t *testing.T) {
	fresh := expect.Must(mle.Fit(mle.Gamma, lifetimes, mle.Profile(0.9)))
	var old mle.Distribution
	data := expect.Golden("gamma-v2.json", expect.Must(json.Marshal(fresh)))
	expect.OK(json.Unmarshal(data, &old))
	expect.AllNear(t, "saved", append(joined(old.ProfileIntervals()), old.Quantile(0.9)), append(joined(fresh.ProfileIntervals()), fresh.Quantile(0.9)), 1e-8)
	data[len(data)/2] ^= 1
	expect.Error(t, json.Unmarshal(data, &old), lsq.ErrFormat)
}

func TestDeterminants(t *testing.T) {
	det, replaced, err := lsq.Determinants([][]float64{{2, 1, -1}, {-3, -1, 2}, {-2, 1, 2}}, list(8, -11, -3))
	expect.OK(err)
	expect.AllNear(t, "determinants", append(replaced, det), list(-2, -3, 1, -1), 0)
	det, _, _ = lsq.Determinants([][]float64{{1e8 + 1, 1e8}, {1e8, 1e8 - 1}}, list(0, 0))
	expect.Near(t, "one that cancels", det, -1, 0)
	_, _, err = lsq.Determinants([][]float64{{1, 2}}, list(1))
	expect.Error(t, err, lsq.ErrShape)
}
