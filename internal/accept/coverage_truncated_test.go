package accept

// These tests simulate truncated samples, whose likelihoods are far from a parabola.

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/mle"
)

// truncatedSample draws n values from the part of a distribution above its quantile p.
func truncatedSample(seed, n int, truth *mle.Distribution, p float64) []float64 {
	rng := expect.Rand(seed)
	return expect.Fill(n, func(int) float64 { return truth.Quantile(p + (1-p)*rng.Float64()) })
}

// memberOf returns the member of a family that has these parameters.
func memberOf(family mle.Family, parameters ...float64) *mle.Distribution {
	return expect.Must(mle.Fit(family, []float64{0.2, 0.4, 0.5, 0.7}, lsq.Bounds(parameters, parameters)))
}

func TestIntervalsOfTruncatedSamplesCover(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		family           mle.Family
		truth            []float64
		values           int
		hidden, censored float64 // the share of the distribution below the window, and that of the sample above its end
		long             bool
	}{
		{mle.Normal, []float64{0, 1}, 15, 0.69, 0, false},
		{mle.Weibull, []float64{1.5, 2}, 15, 0.6, 0, false},
		{mle.Normal, []float64{0, 1}, 8, 0.69, 0, true},
		{mle.Normal, []float64{0, 1}, 40, 0.69, 0, true},
		{mle.Normal, []float64{0, 1}, 250, 0.69, 0, true},
		{mle.Normal, []float64{0, 1}, 15, 0.31, 0, true},
		{mle.LogNormal, []float64{1, 1}, 30, 0.5, 0.3, true},
		{mle.Weibull, []float64{1.5, 2}, 60, 0.6, 0.4, true},
		{mle.Gamma, []float64{2, 2}, 20, 0.6, 0, true},
	} {
		if c.long && !expect.Long() {
			continue
		}
		t.Run(fmt.Sprint(c.family, " ", c.values, " ", c.hidden), func(t *testing.T) {
			truth := memberOf(c.family, c.truth...)
			window := mle.Truncated(truth.Quantile(c.hidden), math.Inf(1))
			end := truth.Quantile(1 - c.censored*(1-c.hidden))
			tally := likelihoodTally{}
			trials := plainOrLong(60, 4)
			for seed := range trials {
				x := truncatedSample(seed, c.values, truth, c.hidden)
				running := expect.Fill(c.values, func(i int) bool { return x[i] > end })
				x = expect.Fill(c.values, func(i int) float64 { return min(x[i], end) })
				d, err := mle.Fit(c.family, x, window, mle.Censored(running))
				if err != nil {
					continue
				}
				lo, hi := d.CoefIntervals(0.95)
				for j, name := range d.Names() {
					tally.note(name, lo[j], c.truth[j], hi[j])
				}
				for _, p := range []float64{0.5, 0.95} {
					from, to := d.QuantileInterval(p, 0.95)
					tally.note(fmt.Sprint("quantile ", p), from, truth.Quantile(p), to)
				}
			}
			tally.check(t, trials)
		})
	}
}

func TestMildTruncationKeepsWaldsWidth(t *testing.T) {
	t.Parallel()
	truth := memberOf(mle.Normal, 0, 1)
	x := truncatedSample(1, 1000, truth, 0.05)
	d := expect.Must(mle.Fit(mle.Normal, x, mle.Truncated(truth.Quantile(0.05), math.Inf(1))))
	lo, hi := d.CoefIntervals(0.95)
	for j, stdErr := range d.StdErr() {
		ratio := (hi[j] - lo[j]) / (2 * 1.959964 * stdErr)
		t.Log(ratio)
		if !(math.Abs(ratio-1) < 0.05) {
			t.Errorf("interval %d is %v times as wide as Wald's", j, ratio)
		}
	}
}

func TestASavedTruncatedFitKeepsItsOpenInterval(t *testing.T) {
	t.Parallel()
	d := expect.Must(mle.Fit(mle.Normal, []float64{0.6, 0.7, 0.9, 1, 1.2, 1.3, 1.6, 2}, mle.Truncated(0.5, math.Inf(1))))
	var loaded mle.Distribution
	if err := json.Unmarshal(expect.Must(json.Marshal(d)), &loaded); err != nil {
		t.Fatal(err)
	}
	describe := func(d *mle.Distribution) string {
		return fmt.Sprintln(d.CoefIntervals(0.95)) + fmt.Sprintln(d.QuantileInterval(0.9, 0.95)) + d.String()
	}
	if got, want := describe(&loaded), describe(d); got != want || !strings.Contains(got, "open at one end for") {
		t.Errorf("the loaded fit is\n%s\nand the saved one was\n%s", got, want)
	}
}

func TestMaximizeSaysWhenItTakesRowsAsSums(t *testing.T) {
	t.Parallel()
	poisson := func(count float64, b []float64) float64 { return count*b[0] - math.Exp(b[0]) }
	says := func(counts []float64, opts ...mle.Option) bool {
		return strings.Contains(expect.Must(mle.Maximize(poisson, counts, []float64{1}, opts...)).String(), "as known")
	}
	if !says([]float64{30}) || says([]float64{30, 35}) || says([]float64{30}, mle.KnownScale()) {
		t.Error("the summary must tell of a known scale just when that was assumed")
	}
}
