package nonlinear_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
)

// countedPeak returns noisy rows about a peak, with outliers, and the times from 0 to 3 that each was seen.
func countedPeak(seed, rows int) (x, y []float64, counts []int) {
	rng := expect.Rand(seed)
	for i := range rows {
		v, noise := 10*rng.Float64(), 0.2*rng.NormFloat64()
		if i%13 == 0 {
			noise *= 8
		}
		x = append(x, v)
		y = append(y, 5*math.Exp(-(v-4)*(v-4)/4)+noise)
		counts = append(counts, rng.IntN(4))
	}
	return x, y, counts
}

var peakFits = map[string]func(x, y []float64, opts ...lsq.Option) (*nonlinear.Result, error){
	"built in": nonlinear.FitGaussian,
	"own": func(x, y []float64, opts ...lsq.Option) (*nonlinear.Result, error) {
		peak := func(x float64, b []float64) float64 { return b[0] * math.Exp(-(x-b[1])*(x-b[1])/(2*b[2]*b[2])) }
		return nonlinear.Fit(peak, x, y, []float64{3, 5, 2}, opts...)
	},
}

var countedOptions = [][]lsq.Option{
	nil,
	{mle.Profile(0.95)},
	{nonlinear.HuberLoss(0.3)},
	{nonlinear.CauchyLoss(0.5)},
	{nonlinear.HuberLoss(0.3), lsq.Bounds(nil, []float64{4.7, 10, 10})},
}

func countedStatistics(fit *nonlinear.Result) []float64 {
	lo, hi := fit.CoefIntervals(0.95)
	profileLo, profileHi := fit.ProfileIntervals()
	newLo, newHi := fit.PredictionInterval(3, 0.95)
	others := []float64{fit.Sigma(), fit.RSS(), fit.R2(), fit.AIC(), fit.BIC(), float64(fit.DF()), newLo, newHi}
	return slices.Concat(fit.Coef(), fit.StdErr(), lo, hi, profileLo, profileHi, others)
}

func TestCountsAreRepeatedRows(t *testing.T) {
	for seed, rows := range []int{20, 60, 600} {
		x, y, counts := countedPeak(seed, rows)
		var allX, allY []float64
		for i, times := range counts {
			allX = append(allX, slices.Repeat(x[i:i+1], times)...)
			allY = append(allY, slices.Repeat(y[i:i+1], times)...)
		}
		for name, fit := range peakFits {
			for _, opts := range countedOptions {
				got := expect.Must(fit(x, y, append(opts, lsq.Counts(counts))...))
				if name == "built in" {
					saved := expect.Must(json.Marshal(got))
					expect.OK(json.Unmarshal(saved, got))
				}
				want := expect.Must(fit(allX, allY, opts...))
				expect.AllNear(t, fmt.Sprint(name, rows, opts), countedStatistics(got), countedStatistics(want), 1e-6)
			}
		}
	}
}

// Multiplying every count by k leaves the estimate as it is, and divides the standard errors by about √k.
func TestCountsOfBillions(t *testing.T) {
	const factor = 7e8
	x, y, counts := countedPeak(1, 600)
	many := expect.Fill(len(counts), func(i int) int { return factor * counts[i] })
	for name, fit := range peakFits {
		for _, opts := range countedOptions {
			got := expect.Must(fit(x, y, append(opts, lsq.Counts(many))...))
			want := expect.Must(fit(x, y, append(opts, lsq.Counts(counts))...))
			what := fmt.Sprint(name, opts)
			expect.AllNear(t, what, got.Coef(), want.Coef(), 1e-8)
			expect.Near(t, what, got.StdErr()[1], want.StdErr()[1]/math.Sqrt(factor), 0.01)
		}
	}
}
