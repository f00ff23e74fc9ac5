package accept

import (
	"math"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/mle"
)

func TestRangesMustHaveAnEdgeForEachParameter(t *testing.T) {
	for family, parameters := range map[mle.Family]int{mle.Normal: 2, mle.LogNormal: 2, mle.Exponential: 1, mle.Gamma: 2, mle.Weibull: 2,
		mle.Beta: 2, mle.StudentT: 3, mle.GEV: 3, mle.Poisson: 1, mle.NegativeBinomial: 2} {
		// buckets fits a histogram that has so many inner edges.
		buckets := func(edges int, opts ...lsq.Option) error {
			from, to := list(-inf, 0.2, 0.4, 0.6)[:edges+1], append(list(0.2, 0.4, 0.6)[:edges], inf)
			if family == mle.Poisson || family == mle.NegativeBinomial {
				from, to = list(0, 1, 2, 3)[:edges+1], append(list(0, 1, 2)[:edges], inf)
			}
			return expect.Err(mle.Fit(family, from, append(opts, mle.Between(to), lsq.Counts([]int{60, 40, 35, 50}[:edges+1]))...))
		}
		t.Run(family.String(), func(t *testing.T) {
			expect.OK(buckets(parameters))
			expect.Error(t, buckets(parameters-1), lsq.ErrSingular)
			expect.Error(t, buckets(parameters-1, lsq.Bounds(nil, same(parameters, 1e3))), lsq.ErrSingular)
		})
	}
	zeros := []lsq.Option{mle.Censored([]bool{false, true}), lsq.Counts([]int{60, 40})}
	expect.Error(t, expect.Err(mle.Fit(mle.NegativeBinomial, list(0, 0), zeros...)), lsq.ErrSingular, "2 ranges", "2 parameters")
	expect.Error(t, expect.Err(mle.Fit(mle.NegativeBinomial, list(1, 2, 2), mle.Truncated(1, 2))), lsq.ErrSingular, "2 ranges")
	// With a size of 1, the chance of a 0 is 1/(1 + mean).
	expect.AllNear(t, "a fixed size", expect.Must(mle.Fit(mle.NegativeBinomial, list(0, 0), append(zeros, mle.FixedAt(0, 1))...)).Coef(), list(1, 2.0/3), 1e-10)
}

func TestQuantileIntervalsOfCountsAreNestedAndCover(t *testing.T) {
	nested := func(d *mle.Distribution, p float64) {
		least, most := d.Quantile(p), d.Quantile(p)
		for _, level := range list(0.2, 0.5, 0.8, 0.95, 0.999) {
			lo, hi := d.QuantileInterval(p, level)
			if !(lo <= least && hi >= most && lo == math.Floor(lo) && hi == math.Floor(hi)) {
				t.Fatalf("%v\nhas %v to %v at the level %v, and %v to %v at a lower one", d, lo, hi, level, least, most)
			}
			least, most = lo, hi
		}
	}
	nested(expect.Must(mle.Fit(mle.NegativeBinomial, list(5, 7, 1, 3, 3))), 0.99)

	// For a size of 2 and a mean of 6, the chance of more than k is (3/4)^(k+1)·(1 + (k+1)/4), which first falls below 1% at 22.
	const truth = 22
	runs, covered := expect.Cases(200), 0
	for seed := range runs {
		rng := expect.Rand(seed)
		d := expect.Must(mle.Fit(mle.NegativeBinomial, expect.Fill(20, func(int) float64 { return overdispersed(rng, 6, 2) })))
		if lo, hi := d.QuantileInterval(0.99, 0.95); lo <= truth && truth <= hi {
			covered++
		}
		if seed%10 == 0 {
			nested(d, pick(rng, 0.01, 0.5, 0.99))
		}
	}
	if 10*covered < 9*runs {
		t.Errorf("%d of %d intervals cover", covered, runs)
	}
}

func TestAPositiveParameterHasNoTestOfZero(t *testing.T) {
	normal, gamma := expect.Must(mle.Fit(mle.Normal, baseY)), expect.Must(mle.Fit(mle.Gamma, baseY))
	// The mean is 3, with the variance 2/5.
	expect.AllNear(t, "p-values", append(normal.PValues(), gamma.PValues()...), list(math.Erfc(3/math.Sqrt(0.8)), nan, nan, nan), 1e-6)
	if text := normal.String() + gamma.String(); strings.Contains(text, "NaN") || strings.Count(text, " p\n") != 1 {
		t.Error(text)
	}
	if text := expect.Must(gamma.GoodnessOfFit(baseY)).String(); !strings.HasPrefix(text, "distance 0.") {
		t.Error(text)
	}
}
