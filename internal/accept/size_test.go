package accept

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
)

// groupLogLik is that of negative binomial counts, each group about its own mean, which is the estimate at any size.
func groupLogLik(groups [][]float64, size float64) (logLik float64) {
	for _, group := range groups {
		mean := sum(len(group), func(i int) float64 { return group[i-1] }) / float64(len(group))
		for _, y := range group {
			logLik += sum(int(y), func(k int) float64 { return math.Log((size + float64(k-1)) / (size + mean) * mean / float64(k)) })
			logLik -= size * math.Log1p(mean/size)
		}
	}
	return logLik
}

func fitGroups(groups [][]float64, fit fitter) *glm.Result {
	var labels []string
	for k, group := range groups {
		labels = append(labels, slices.Repeat([]string{fmt.Sprint(k)}, len(group))...)
	}
	return expect.Must(fit(lsq.NewDesign().Intercept().Factor("g", labels), slices.Concat(groups...)))
}

func TestTheSizeIsTheHighestMaximum(t *testing.T) {
	r := fitGroups([][]float64{{12, 1, 0, 2, 6}, {1016, 967, 1047}}, glm.FitNegativeBinomial)
	expect.AllNear(t, "size and likelihood", list(r.Size(), r.LogLik()), list(9609.1, -32.8644), 1e-5)

	for seed := range expect.Cases(40) {
		rng := expect.Rand(seed)
		groups := expect.Fill(2+rng.IntN(2), func(k int) []float64 {
			mean, size := list(4, 400, 40)[k], pick(rng, []int{1, 1, 2}, []int{30, 300, 5000}, []int{3, 30, 5000})[rng.IntN(3)]
			group := expect.Fill(3+rng.IntN(5), func(int) float64 { return overdispersed(rng, mean, size) })
			group[0]++ // so that no group is all 0
			return group
		})
		r := fitGroups(groups, glm.FitNegativeBinomial)
		expect.Near(t, "the likelihood", r.LogLik(), groupLogLik(groups, min(r.Size(), 1e18)), 1e-10)
		for size := 0.01; size < 1e8; size *= 1.3 {
			if other := groupLogLik(groups, size); other > r.LogLik()+1e-8 {
				t.Fatalf("%v: the size %v has the likelihood %v, and %v has %v", groups, r.Size(), r.LogLik(), size, other)
			}
		}
	}
}

// No size lies beyond the Poisson limit, so half of all Poisson samples give a statistic of 0.
func TestOverdispersionHasHalfThePOfChiSquare(t *testing.T) {
	groups := [][]float64{{12, 1, 0, 2, 6}, {9, 7, 13}}
	wide, plain := fitGroups(groups, glm.FitNegativeBinomial), fitGroups(groups, glm.FitPoisson)
	statistic := 2 * (groupLogLik(groups, wide.Size()) - groupLogLik(groups, 1e18))
	for _, test := range []lsq.Test{expect.Must(wide.Compare(plain)), expect.Must(plain.Compare(wide))} {
		expect.AllNear(t, "the test", testValues(test), list(statistic, 1, 0, math.Erfc(math.Sqrt(statistic/2))/2), 1e-10)
	}
}
