package accept

// These tests count how often intervals hold the truth, for robust fits of rounded values and for weighted calibration.

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/robust"
)

// A roundedCase fits a line to rounded values.
type roundedCase struct {
	name  string
	rows  int
	truth [2]float64 // the intercept and the slope; NaN if the case does not define one
	draw  func(rng *rand.Rand, x float64) float64
	fit   pointsFit
}

// starsWith returns a source of ratings that have these chances of 1 to 5 stars, whatever x is.
func starsWith(chances ...float64) func(*rand.Rand, float64) float64 {
	return func(rng *rand.Rand, _ float64) float64 {
		u := rng.Float64()
		for k, chance := range chances {
			u -= chance
			if u < 0 {
				return float64(k + 1)
			}
		}
		return 5
	}
}

func roundedCases() []roundedCase {
	const z90 = 1.2815515655446004 // a quantile of the normal distribution
	whole := func(slope float64) func(*rand.Rand, float64) float64 {
		return func(rng *rand.Rand, x float64) float64 { return math.Round(20.3 + slope*x + 5*rng.NormFloat64()) }
	}
	middling := starsWith(0.05, 0.15, 0.6, 0.15, 0.05)
	glowing := starsWith(0.08, 0.04, 0.08, 0.2, 0.6)
	lopsided := starsWith(0.03, 0.02, 0.05, 0.1, 0.8)
	narrow := func(rng *rand.Rand, _ float64) float64 { return math.Round(20.2 + 0.35*rng.NormFloat64()) }
	split := starsWith(0.42, 0.05, 0.06, 0.05, 0.42)
	marks := func(rng *rand.Rand, _ float64) float64 { return fixture.Pick(rng, 80.0, 100) }
	huber, bisquare, median := onLine(robust.FitHuber), onLine(robust.FitBisquare), onLine(robust.FitLAD)
	flat := [2]float64{math.NaN(), 0}
	return []roundedCase{
		{"Huber, middling ratings", 30, [2]float64{3, 0}, middling, huber},
		{"Huber, glowing ratings", 100, flat, glowing, huber},
		{"Huber, lopsided ratings", 100, flat, lopsided, huber},
		{"bisquare, middling ratings", 30, [2]float64{3, 0}, middling, bisquare},
		{"bisquare, glowing ratings", 100, flat, glowing, bisquare},
		{"Huber, split ratings", 14, [2]float64{3, 0}, split, huber},
		{"bisquare, split ratings", 14, [2]float64{3, 0}, split, bisquare},
		{"bisquare, many split ratings", 100, [2]float64{3, 0}, split, bisquare},
		{"Huber, marks of 80 or 100", 16, [2]float64{90, 0}, marks, huber},
		{"median, a spread below the step", 300, [2]float64{20.2, 0}, narrow, median},
		{"90th percentile, a spread below the step", 300, [2]float64{20.2 + 0.35*z90, 0}, narrow, quantileOf(0.9, false)},
		{"median, ratings", 60, [2]float64{3, 0}, middling, median},
		{"median, whole numbers", 100, [2]float64{20.3, 0}, whole(0), median},
		{"median, whole numbers that rise", 100, [2]float64{20.3, 3}, whole(3), median},
		{"median, many whole numbers", 1000, [2]float64{20.3, 0.5}, whole(0.5), median},
		{"90th percentile, whole numbers", 300, [2]float64{20.3 + 5*z90, 0}, whole(0), quantileOf(0.9, false)},
	}
}

func TestIntervalsCoverOnRoundedValues(t *testing.T) {
	t.Parallel()
	for _, c := range roundedCases() {
		trials := expect.Trials(max(60, min(200, 15000/c.rows)))
		if expect.Long() {
			trials *= 5
		}
		var missed [2]int
		var widths []float64
		for seed := range trials {
			rng := expect.Rand(seed)
			x := expect.Fill(c.rows, func(i int) float64 {
				if seed%2 == 0 {
					return float64(i % 2) // two groups
				}
				return rng.Float64()
			})
			y := expect.Fill(c.rows, func(i int) float64 { return c.draw(rng, x[i]) })
			lo, hi := expect.Must(c.fit(x, y)).CoefIntervals(0.95)
			if math.IsNaN(lo[1]) {
				continue
			}
			widths = append(widths, hi[1]-lo[1])
			for j, truth := range c.truth {
				if truth < lo[j] || truth > hi[j] {
					missed[j]++
				}
			}
		}
		if len(widths) < trials*98/100 {
			t.Errorf("%s: only %d of %d fits have intervals, and %v miss", c.name, len(widths), trials, missed)
			continue
		}
		slices.Sort(widths)
		t.Logf("%s: %v of %d intervals miss, in %d trials; the median width is %.3g",
			c.name, missed, len(widths), trials, widths[len(widths)/2])
		if max(missed[0], missed[1]) > (trials+19)/10 || widths[0] < 0.01 {
			t.Errorf("%s: that is not what a level of 95%% promises; the least width is %g", c.name, widths[0])
		}
	}
}

func TestWeightedCalibrationsCover(t *testing.T) {
	t.Parallel()
	x := []float64{1, 2, 5, 10, 20, 50, 100, 200}
	weights := lsq.Weights(expect.Fill(len(x), func(i int) float64 { return 1 / (x[i] * x[i]) }))
	trials := max(1000, expect.Trials(1000)) // also under -short, as they are quick and the limits have no slack
	for _, truth := range []float64{3, 100} {
		for _, replicates := range []int{1, 4} {
			missed := 0
			for seed := range trials {
				rng := expect.Rand(seed)
				measure := func(x float64) float64 { return x * (100 + 3*rng.NormFloat64()) }
				y := expect.Fill(len(x), func(i int) float64 { return measure(x[i]) })
				line := expect.Must(lsq.FitLine(x, y, weights))
				mean := fixture.Sum(replicates, func(int) float64 { return measure(truth) }) / float64(replicates)
				at, _, _, _ := line.Inverse(mean, 0.95) // which gives x alone
				weight := lsq.Weights([]float64{1 / (at * at)})
				_, lo, hi, err := line.Inverse(mean, 0.95, weight, lsq.Counts([]int{replicates}))
				expect.OK(err)
				if !(lo <= truth && truth <= hi) {
					missed++
				}
			}
			t.Logf("x = %v, %d replicates: %d of %d intervals miss", truth, replicates, missed, trials)
			if missed > trials/10 || missed < trials/100 {
				t.Errorf("x = %v, %d replicates: that is not what a level of 95%% promises", truth, replicates)
			}
		}
	}
}
