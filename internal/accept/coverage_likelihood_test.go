package accept

// These tests simulate likelihoods of a few values, and count how often their intervals hold the truth.

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
)

// A likelihoodTally has, for each kind of interval, whether each one that was given held the truth.
type likelihoodTally map[string][]bool

func (c likelihoodTally) note(name string, lo, truth, hi float64) {
	if !math.IsNaN(lo+hi) || math.IsInf(lo, -1) && math.IsInf(hi, 1) {
		c[name] = append(c[name], lo <= truth && truth <= hi)
	}
}

// check requires that each kind of interval is mostly given, and misses in at most a tenth of the trials.
func (c likelihoodTally) check(t *testing.T, trials int) {
	t.Helper()
	if len(c) == 0 {
		t.Error("no intervals were given")
	}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		given := len(c[name])
		missed := len(slices.DeleteFunc(c[name], func(held bool) bool { return held }))
		t.Logf("%s: %.1f%% of %d", name, 100-100*float64(missed)/float64(given), given)
		if !testing.Short() && (missed > trials/10 || given < trials/3) {
			t.Errorf("%s: %d of %d intervals miss, in %d trials", name, missed, given, trials)
		}
	}
}

func TestIntervalsOfAFewValuesCover(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		family           mle.Family
		truth            []float64
		values, failures int // the failures are those expected before all the rest are censored
		long             bool
	}{
		{mle.Normal, []float64{1, 2}, 5, 0, false},
		{mle.Weibull, []float64{1.5, 2}, 5, 0, false},
		{mle.Weibull, []float64{1.5, 2}, 100, 6, false},
		{mle.GEV, []float64{1, 2, 0.2}, 20, 0, false},
		{mle.StudentT, []float64{3, 1, 2}, 20, 0, false},
		{mle.StudentT, []float64{3, 1, 2}, 15, 0, false},
		{mle.Gamma, []float64{2, 2}, 5, 0, true},
		{mle.Weibull, []float64{1.5, 2}, 10, 0, true},
		{mle.Weibull, []float64{1.5, 2}, 20, 0, true},
		{mle.LogNormal, []float64{1, 1}, 30, 10, true},
		{mle.GEV, []float64{1, 2, -0.2}, 50, 0, true},
		{mle.StudentT, []float64{5, 1, 2}, 50, 0, true},
	} {
		if c.long && !expect.Long() {
			continue
		}
		t.Run(fmt.Sprint(c.family, " ", c.values), func(t *testing.T) {
			fixed := lsq.Bounds(c.truth, c.truth)
			truth := expect.Must(mle.Fit(c.family, []float64{0.2, 0.4, 0.5, 0.7}, fixed))
			end := math.Inf(1)
			if c.failures > 0 {
				end = truth.Quantile(float64(c.failures) / float64(c.values))
			}
			tally := likelihoodTally{}
			trials := plainOrLong(100, 4)
			for seed := range trials {
				rng := expect.Rand(seed)
				x := expect.Fill(c.values, func(int) float64 { return min(end, truth.Quantile(rng.Float64())) })
				running := expect.Fill(c.values, func(i int) bool { return x[i] == end })
				d, err := mle.Fit(c.family, x, mle.Censored(running))
				if err != nil {
					continue
				}
				lo, hi := d.CoefIntervals(0.95)
				for j, name := range d.Names() {
					tally.note(name, lo[j], c.truth[j], hi[j])
				}
				from, to := d.QuantileInterval(0.99, 0.95)
				tally.note("the 0.99 quantile", from, truth.Quantile(0.99), to)
			}
			tally.check(t, trials)
		})
	}
}

func TestProfilesAndComparisonsOfAFewValuesCover(t *testing.T) {
	t.Parallel()
	tally := likelihoodTally{}
	trials := plainOrLong(150, 4)
	for seed := range trials {
		rng := expect.Rand(seed)
		x := expect.Fill(4, func(int) float64 { return rng.ExpFloat64() })
		weibull := expect.Must(mle.Fit(mle.Weibull, x, mle.Profile(0.95)))
		lo, hi := weibull.ProfileIntervals()
		tally.note("shape", lo[0], 1, hi[0])
		tally.note("scale", lo[1], 1, hi[1])
		test := expect.Must(weibull.Compare(expect.Must(mle.Fit(mle.Exponential, x))))
		tally.note("a true exponential", 0.05, test.P, 1)
	}
	tally.check(t, trials)
}

func TestNegativeBinomialRegressionOfAFewRowsCovers(t *testing.T) {
	t.Parallel()
	tally := likelihoodTally{}
	trials := plainOrLong(100, 4)
	for _, n := range []int{6, 10} {
		d := fixture.LineDesign(expect.Fill(n, func(i int) float64 { return float64(i % 2) }))
		for seed := range trials {
			rng := expect.Rand(seed)
			y := expect.Fill(n, func(int) float64 { return fixture.Overdispersed(rng, 20, 2) })
			fit := expect.Must(glm.FitNegativeBinomial(d, y, mle.Profile(0.95)))
			lo, hi := fit.CoefIntervals(0.95)
			tally.note(fmt.Sprint(n, " rows, Wald"), lo[1], 0, hi[1])
			lo, hi = fit.ProfileIntervals()
			tally.note(fmt.Sprint(n, " rows, profile"), lo[1], 0, hi[1])
			lo, hi, _ = fit.MeanIntervals(d, 0.95)
			tally.note(fmt.Sprint(n, " rows, mean"), lo[0], 20, hi[0])
			test := expect.Must(fit.Compare(expect.Must(glm.FitNegativeBinomial(lsq.NewDesign().Intercept(), y))))
			tally.note(fmt.Sprint(n, " rows, Compare"), 0.05, test.P, 1)
		}
	}
	tally.check(t, trials)
}

// The coverage of a chance is summed exactly, over every number of heads.
func TestTheIntervalOfAChanceStaysInRangeAndCovers(t *testing.T) {
	t.Parallel()
	toss := func(head bool, b []float64) float64 {
		if head {
			return math.Log(b[0])
		}
		return math.Log1p(-b[0])
	}
	for _, n := range []int{5, 10, 30} {
		covered := make([]float64, 99) // for each whole percentage
		ways := 1.0
		for heads := range n + 1 {
			tosses := expect.Fill(n, func(i int) bool { return i < heads })
			fit := expect.Must(mle.Maximize(toss, tosses, []float64{0.5}, lsq.Bounds([]float64{0}, []float64{1})))
			lo, hi := fixture.Reloaded(fit).CoefIntervals(0.95)
			if !(0 <= lo[0] && hi[0] <= 1) {
				t.Errorf("%d heads in %d give %v to %v", heads, n, lo, hi)
			}
			for k := range covered {
				if p := float64(k+1) / 100; lo[0] <= p && p <= hi[0] {
					covered[k] += ways * math.Pow(p, float64(heads)) * math.Pow(1-p, float64(n-heads))
				}
			}
			ways *= float64(n-heads) / float64(heads+1)
		}
		t.Logf("%d tosses: at least %.3f", n, slices.Min(covered))
		if slices.Min(covered) < 0.9 {
			t.Errorf("%d tosses cover %.3f", n, covered)
		}
	}
}

func TestALikelihoodCoversWhenABoundHolds(t *testing.T) {
	t.Parallel()
	normal := func(row [3]float64, b []float64) float64 {
		z := (row[2] - b[0]*row[0] - b[1]*row[1]) / b[2]
		return -z*z/2 - math.Log(b[2])
	}
	tally := likelihoodTally{}
	trials := plainOrLong(150, 4)
	for seed := range trials {
		rng := expect.Rand(seed)
		rows := expect.Fill(30, func(int) [3]float64 { // the two columns are correlated by 0.9
			u := rng.NormFloat64()
			v := 0.9*u + math.Sqrt(0.19)*rng.NormFloat64()
			return [3]float64{u, v, 0.3*u + v + rng.NormFloat64()}
		})
		bounds := lsq.Bounds([]float64{0, math.Inf(-1), 0}, nil)
		lo, hi := expect.Must(mle.Maximize(normal, rows, []float64{1, 1, 1}, bounds)).CoefIntervals(0.95)
		tally.note("the bounded slope", lo[0], 0.3, hi[0])
		tally.note("the other slope", lo[1], 1, hi[1])

		x := expect.Fill(30, func(int) float64 { return rng.ExpFloat64() + rng.ExpFloat64() })
		lo, hi = expect.Must(mle.Fit(mle.Gamma, x, lsq.Bounds(nil, []float64{2.5, math.Inf(1)}))).CoefIntervals(0.95)
		tally.note("a bounded shape", lo[0], 2, hi[0])
		tally.note("its scale", lo[1], 1, hi[1])
	}
	tally.check(t, trials)
}
