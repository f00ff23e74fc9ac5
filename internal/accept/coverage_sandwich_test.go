package accept

// This test counts how often the intervals of a sandwich hold the truth, on small and uneven samples.

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// clusteredRows draws rows whose y is noise, half of it shared by a cluster. It also returns x of each row's cluster.
func clusteredRows(rng *rand.Rand, clusters int, size, x func(g int) int) (labels []string, xs, y []float64) {
	for g := range clusters {
		shared := rng.NormFloat64()
		for range size(g) {
			labels = append(labels, fmt.Sprint(g))
			xs = append(xs, float64(x(g)))
			y = append(y, shared+rng.NormFloat64())
		}
	}
	return labels, xs, y
}

// autoregression draws n values of stationary noise whose neighbours have the correlation rho.
func autoregression(rng *rand.Rand, n int, rho float64) []float64 {
	v := rng.NormFloat64() / math.Sqrt(1-rho*rho)
	return expect.Fill(n, func(int) float64 {
		v = rho*v + rng.NormFloat64()
		return v
	})
}

// A sandwichTrial draws a sample in which the truth is 0, and returns an interval.
type sandwichTrial func(rng *rand.Rand) (lo, hi float64)

func sandwichTrials() map[string]sandwichTrial {
	last := func(d *lsq.Design, y []float64, option lsq.Option) (float64, float64) {
		r := expect.Must(lsq.Fit(d, y, option))
		lo, hi := r.CoefIntervals(0.95)
		return lo[len(lo)-1], hi[len(hi)-1]
	}
	five := func(int) int { return 5 }
	first := func(count int) func(int) int { return func(g int) int { return 1 - min(1, g/count) } }
	treated := func(clusters int, size, x func(int) int) sandwichTrial {
		return func(rng *rand.Rand) (float64, float64) {
			labels, x, y := clusteredRows(rng, clusters, size, x)
			return last(fixture.LineDesign(x), y, lsq.Clusters(labels))
		}
	}
	arms := func(clusters int) sandwichTrial {
		return func(rng *rand.Rand) (float64, float64) {
			labels, x, y := clusteredRows(rng, clusters, five, func(g int) int { return g % 5 })
			d := lsq.NewDesign().Intercept().Factor("arm", expect.Fill(len(x), func(i int) string { return fmt.Sprint(x[i]) }))
			test := expect.Must(expect.Must(lsq.Fit(d, y, lsq.Clusters(labels))).TestTerm("arm"))
			return 0.05 - test.P, 1 // which holds 0 unless the test rejects
		}
	}
	skewed := func(rng *rand.Rand) (x, y []float64) {
		x = expect.Fill(30, func(int) float64 { return math.Exp(rng.NormFloat64()) })
		return x, expect.Fill(30, func(i int) float64 { return math.Sqrt(x[i]) * rng.NormFloat64() })
	}
	lagged := func(n, lag int) sandwichTrial {
		return func(rng *rand.Rand) (float64, float64) {
			return last(fixture.LineDesign(fixture.Grid(n, 0, 1)), expect.Normal(rng, n, 0, 1), lsq.Autocorrelated(lag))
		}
	}
	// Each coefficient rests on the noise that parts the two columns in every row, and their sum on two units.
	sumOfTwins := func(rng *rand.Rand, x, y []float64, option lsq.Option) (float64, float64) {
		twin := func(i int) float64 { return x[i] + 0.03*rng.NormFloat64() }
		d := lsq.NewDesign().Intercept().Column("a", expect.Fill(len(x), twin)).Column("b", expect.Fill(len(x), twin))
		lo, hi := expect.Must(expect.Must(lsq.Fit(d, y, option)).Combine([]float64{0, 1, 1})).CoefIntervals(0.95)
		return lo[0], hi[0]
	}
	longMemory := func(lag int) sandwichTrial {
		return func(rng *rand.Rand) (float64, float64) {
			return last(lsq.NewDesign().Intercept(), autoregression(rng, 100, 0.9), lsq.Autocorrelated(lag))
		}
	}
	return map[string]sandwichTrial{
		"a sum that rests on 2 clusters": func(rng *rand.Rand) (float64, float64) {
			labels, x, y := clusteredRows(rng, 30, five, first(2))
			return sumOfTwins(rng, x, y, lsq.Clusters(labels))
		},
		"HC3, a sum that rests on 2 rows": func(rng *rand.Rand) (float64, float64) {
			x := expect.Fill(100, func(i int) float64 { return float64(first(2)(i)) })
			return sumOfTwins(rng, x, expect.Normal(rng, 100, 0, 1), lsq.UnequalSpread())
		},
		"a Poisson mean, 10 clusters": func(rng *rand.Rand) (float64, float64) {
			const clusters, each = 10, 8
			shared, xs := expect.Normal(rng, clusters, -0.125, 0.5), expect.Normal(rng, clusters, 0, 1)
			labels := expect.Fill(clusters*each, func(i int) string { return fmt.Sprint(i / each) })
			x := expect.Fill(len(labels), func(i int) float64 { return xs[i/each] })
			y := expect.Fill(len(x), func(i int) float64 { return fixture.Poisson(rng, math.Exp(1+x[i]/2+shared[i/each])) })
			r := expect.Must(glm.FitPoisson(fixture.LineDesign(x), y, lsq.Clusters(labels)))
			ends := fixture.MustJoin(r.MeanIntervals(fixture.LineDesign([]float64{2}), 0.95))
			return math.Log(ends[0]) - 2, math.Log(ends[1]) - 2
		},
		"a mean, correlation 0.9, lag 10": longMemory(10),
		"a mean, correlation 0.9, lag 25": longMemory(25),
		"a slope, correlation 0.5, lag 5": func(rng *rand.Rand) (float64, float64) {
			return last(fixture.LineDesign(fixture.Grid(30, 0, 1)), autoregression(rng, 30, 0.5), lsq.Autocorrelated(5))
		},
		"30 unequal clusters": treated(30, func(g int) int { return 1 + 100/(g+1)/(g/4+1) }, func(g int) int { return g % 2 }),
		"2 treated of 30":     treated(30, five, first(2)),
		"1 treated, crossed": func(rng *rand.Rand) (float64, float64) {
			labels, x, y := clusteredRows(rng, 30, five, first(1))
			d := lsq.NewDesign().Absorb("day", fixture.Labels(rng, len(y), 5)).Column("x", x)
			return last(d, y, lsq.Clusters(labels))
		},
		"5 clusters, 100 singletons": func(rng *rand.Rand) (float64, float64) {
			labels, _, y := clusteredRows(rng, 105, func(g int) int { return 1 + 9*first(5)(g) }, five)
			d := lsq.NewDesign().Absorb("user", labels).Column("x", expect.Normal(rng, len(y), 0, 1))
			return last(d, y, lsq.Clusters(labels))
		},
		"5 arms, 10 clusters": arms(10),
		"5 arms, 30 clusters": arms(30),
		"HC3, a skewed x": func(rng *rand.Rand) (float64, float64) {
			x, y := skewed(rng)
			return last(fixture.LineDesign(x), y, lsq.UnequalSpread())
		},
		"HC3, a mean at the largest x": func(rng *rand.Rand) (float64, float64) {
			x, y := skewed(rng)
			return expect.Must(lsq.FitLine(x, y, lsq.UnequalSpread())).MeanInterval(slices.Max(x), 0.95)
		},
		"HC3, a group of 2": func(rng *rand.Rand) (float64, float64) {
			x := expect.Fill(30, func(i int) float64 { return float64(first(2)(i)) })
			return last(fixture.LineDesign(x), expect.Normal(rng, 30, 0, 1), lsq.UnequalSpread())
		},
		"lag 25 of 100": lagged(100, 25),
		"lag 60 of 100": lagged(100, 60),
	}
}

func TestSandwichesCoverOnSmallSamples(t *testing.T) {
	t.Parallel()
	trials := expect.Trials(400)
	if expect.Long() {
		trials *= 5
	}
	for name, trial := range sandwichTrials() {
		var widths []float64
		missed := 0
		for seed := range trials {
			lo, hi := trial(expect.Rand(seed))
			if math.IsNaN(lo) {
				continue
			}
			widths = append(widths, hi-lo)
			if lo > 0 || hi < 0 {
				missed++
			}
		}
		slices.Sort(widths)
		t.Logf("%s: %d of %d miss, median width %.3g", name, missed, len(widths), widths[len(widths)/2:][:min(1, len(widths))])
		lacking := len(widths) < trials && name != "1 treated, crossed"
		if lacking || missed > trials/10 && !testing.Short() {
			t.Errorf("%s: that is not what a level of 95%% promises", name)
		}
	}
}

func TestTheJointTestOfNeweyWestKeepsItsLevels(t *testing.T) {
	t.Parallel()
	const n = 100
	trials := expect.Trials(400)
	if expect.Long() {
		trials *= 5
	}
	for _, c := range []struct {
		rho float64
		lag int
	}{{0, 4}, {0.5, 8}, {0.5, 25}, {0.8, 12}} {
		p := expect.Fill(trials, func(seed int) float64 {
			rng := expect.Rand(seed)
			d := lsq.NewDesign().Intercept()
			for _, name := range []string{"a", "b", "c"} {
				d.Column(name, autoregression(rng, n, c.rho))
			}
			return expect.Must(lsq.Fit(d, autoregression(rng, n, c.rho), lsq.Autocorrelated(c.lag))).FTest().P
		})
		slices.Sort(p) // any NaN comes first, and so counts as a rejection
		for _, level := range []float64{0.9, 0.95, 0.99} {
			rejected, _ := slices.BinarySearch(p, 1-level)
			t.Logf("%+v at %v: %d of %d reject", c, level, rejected, trials)
			// Twice the nominal rate is allowed, as it is at 95%, and two rejections for chance.
			if float64(rejected) > 2*(1-level)*float64(trials)+2 && !testing.Short() {
				t.Errorf("%+v: that is not what a level of %v promises", c, level)
			}
		}
	}
}
