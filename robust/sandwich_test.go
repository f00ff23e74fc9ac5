package robust_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/robust"
)

// With a constant that discounts no row, Huber's estimate is least squares, and so has its sandwiches.
func TestASandwichThatDiscountsNothingIsThatOfLeastSquares(t *testing.T) {
	c := newCountedTable(2, 120, 3, 0)
	weights := lsq.Weights(expect.Fill(len(c.y), func(i int) float64 { return 1e40 * float64(c.counts[i]) }))
	shop := expect.Fill(len(c.y), func(i int) string { return fmt.Sprint(i * i / 1000) })
	for _, spread := range []lsq.Option{lsq.Clusters(shop), lsq.UnequalSpread(), lsq.Autocorrelated(3)} {
		got := expect.Must(robust.FitHuber(c.design(), c.y, weights, spread, robust.Tuning(1000)))
		want := expect.Must(lsq.Fit(c.design(), c.y, weights, spread))
		expect.AllNear(t, "p-values", got.PValues(), want.PValues(), 1e-8)
		expect.Near(t, "term", expect.Must(got.TestTerm("group")).P, expect.Must(want.TestTerm("group")).P, 1e-8)
		lo, _, _ := got.MeanIntervals(c.design(), 0.95)
		wantLo, _, _ := want.MeanIntervals(c.design(), 0.95)
		expect.AllNear(t, "means", lo, wantLo, 1e-8)

		got = expect.Must(robust.FitBisquare(c.design(), c.y, weights, spread))
		loaded := reloaded(got)
		expect.AllNear(t, "loaded", statisticsOf(loaded, c.design()), statisticsOf(got, c.design()), 0)
		expect.Contains(t, loaded.String(), got.String(), "the errors allow for")
	}
}

// A clusteredTrial treats the first of some clusters, to no effect. A twentieth of its rows are outliers.
type clusteredTrial struct {
	name              string
	clusters, treated int
	size              func(cluster int) int
	step              float64 // to which y is rounded, or 0
}

func (c clusteredTrial) draw(seed int) (d *lsq.Design, y []float64, labels []string) {
	rng := expect.Rand(seed)
	var treated, x []float64
	for k := range c.clusters {
		effect, level := 0.7*rng.NormFloat64(), rng.NormFloat64()
		for range c.size(k) {
			v := effect + rng.NormFloat64()
			if rng.IntN(20) == 0 {
				v += 20 * rng.NormFloat64()
			}
			if c.step > 0 {
				v = c.step * math.Round(v/c.step)
			}
			y = append(y, v)
			x = append(x, level+rng.NormFloat64())
			treated = append(treated, float64(min(1, max(0, c.treated-k))))
			labels = append(labels, fmt.Sprint(k))
		}
	}
	return lsq.NewDesign().Intercept().Column("treated", treated).Column("x", x), y, labels
}

func TestClusteredIntervalsCover(t *testing.T) {
	ten := func(int) int { return 10 }
	for _, c := range []clusteredTrial{
		{"few", 6, 3, ten, 0},
		{"unequal", 20, 10, func(k int) int { return 2 + 40/(1+k%10)/(1+k%10) }, 0},
		{"few treated", 20, 2, ten, 0},
		{"rounded", 12, 6, ten, 3},
	} {
		for _, name := range []string{"Huber", "bisquare"} {
			trials := expect.Trials(300)
			var misses, unknown [3]int
			for seed := range trials {
				d, y, labels := c.draw(seed)
				lo, hi := expect.Must(countedFits[name](d, y, lsq.Clusters(labels))).CoefIntervals(0.95)
				for k := range lo {
					if math.IsNaN(lo[k]) {
						unknown[k]++
					} else if lo[k] > 0 || hi[k] < 0 {
						misses[k]++
					}
				}
			}
			t.Logf("%s, %s: %v misses and %v NaN of %d", c.name, name, misses, unknown, trials)
			for k := range misses {
				if !testing.Short() && (misses[k] > trials/10 || unknown[k] > trials/20) {
					t.Errorf("%s, %s: the interval of coefficient %d covers too seldom", c.name, name, k)
				}
			}
		}
	}
}

func TestOneTreatedClusterHasNoStandardError(t *testing.T) {
	for seed := range 10 {
		d, y, labels := clusteredTrial{clusters: 12, treated: 1, size: func(int) int { return 10 }}.draw(seed)
		fit := expect.Must(robust.FitHuber(d, y, lsq.Clusters(labels)))
		if stdErr := fit.StdErr(); !math.IsNaN(stdErr[1]) || !(stdErr[2] > 0) {
			t.Errorf("the standard errors are %v", stdErr)
		}
		expect.Contains(t, fit.String(), "no standard errors for")
	}
}

// Where y spreads widest, most rows are on the concave part of the bisquare, or beyond it.
func TestUnequalSpreadCoversWhereTheLossIsConcave(t *testing.T) {
	trials, misses := expect.Trials(600), 0
	for seed := range trials {
		rng := expect.Rand(seed)
		x := expect.Normal(rng, 100, 0, 1)
		y := expect.Fill(len(x), func(i int) float64 { return (0.2 + x[i]*x[i]) * rng.NormFloat64() })
		fit := expect.Must(robust.FitBisquare(lsq.NewDesign().Intercept().Column("x", x), y, lsq.UnequalSpread()))
		if lo, hi := fit.CoefIntervals(0.95); !(lo[1] < 0 && hi[1] > 0) {
			misses++
		}
	}
	t.Logf("%d misses of %d", misses, trials)
	if !testing.Short() && misses > trials/10 {
		t.Error("the interval of the slope covers too seldom")
	}
}
