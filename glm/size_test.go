package glm_test

// These tests are of the size of a negative binomial fit.

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
)

// With a constant alone, package mle finds the same fit in another way.
func TestAConstantAloneIsTheNegativeBinomialOfPackageMLE(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(120) {
		rng := expect.Rand(seed)
		n := fixture.Pick(rng, 10, 100, 2000)
		mean := fixture.Pick(rng, 0.3, 4, 60)
		size := fixture.Pick(rng, 1, 5, 300)
		unit := fixture.Pick(rng, 1.0, 1, 1, 1e7)
		y := expect.Fill(n, func(int) float64 { return unit * fixture.Overdispersed(rng, mean, size) })
		want, err := mle.Fit(mle.NegativeBinomial, y)
		if err != nil {
			continue
		}
		got := expect.Must(glm.FitNegativeBinomial(lsq.NewDesign().Intercept(), y))
		gotValues := []float64{got.Size(), math.Exp(got.Coef()[0]), got.LogLik()}
		expect.AllNear(t, fmt.Sprint("seed ", seed), gotValues, append(want.Coef(), want.LogLik()), 1e-8)
	}
}

func TestEvenCountsGiveThePoissonLimit(t *testing.T) {
	x := fixture.Grid(6, 0, 1)
	y := []float64{3, 4, 4, 5, 6, 7}
	limit := fixture.Reloaded(expect.Must(glm.FitNegativeBinomial(fixture.LineDesign(x), y)))
	plain := expect.Must(glm.FitPoisson(fixture.LineDesign(x), y))
	got := append(limit.StdErr(), limit.Size(), limit.Coef()[1], limit.AIC())
	want := append(plain.StdErr(), math.Inf(1), plain.Coef()[1], plain.AIC()+2)
	expect.AllNear(t, "the limit", got, want, 1e-10)
	expect.Contains(t, limit.String(), "size is infinite")
	if strings.Contains(plain.String(), "overdispersed") {
		t.Error("even counts are called overdispersed")
	}
}

// fitGroups fits a mean to each group of counts.
func fitGroups(groups [][]float64, fit fitter) *glm.Result {
	var labels []string
	for k, group := range groups {
		labels = append(labels, slices.Repeat([]string{fmt.Sprint(k)}, len(group))...)
	}
	return expect.Must(fit(lsq.NewDesign().Intercept().Factor("g", labels), slices.Concat(groups...)))
}

// groupLogLik is that of negative binomial counts, each group about its own mean, which is the estimate at any size.
func groupLogLik(groups [][]float64, size float64) (logLik float64) {
	for _, group := range groups {
		mean := fixture.Sum(len(group), func(i int) float64 { return group[i] }) / float64(len(group))
		for _, y := range group {
			logLik += fixture.Sum(int(y), func(k int) float64 {
				return math.Log((size + float64(k)) / (size + mean) * mean / float64(k+1))
			})
			logLik -= size * math.Log1p(mean/size)
		}
	}
	return logLik
}

func TestTheSizeIsTheHighestMaximum(t *testing.T) {
	r := fitGroups([][]float64{{12, 1, 0, 2, 6}, {1016, 967, 1047}}, glm.FitNegativeBinomial)
	expect.AllNear(t, "size and likelihood", []float64{r.Size(), r.LogLik()}, []float64{9609.1, -32.8644}, 1e-5)

	for seed := range expect.Cases(40) {
		rng := expect.Rand(seed)
		groups := expect.Fill(2+rng.IntN(2), func(k int) []float64 {
			mean := []float64{4, 400, 40}[k]
			sizes := fixture.Pick(rng, []int{1, 1, 2}, []int{30, 300, 5000}, []int{3, 30, 5000})
			size := fixture.Pick(rng, sizes...)
			group := expect.Fill(3+rng.IntN(5), func(int) float64 { return fixture.Overdispersed(rng, mean, size) })
			group[0]++ // so that no group is all 0
			return group
		})
		r := fitGroups(groups, glm.FitNegativeBinomial)
		expect.Near(t, "the likelihood", r.LogLik(), groupLogLik(groups, min(r.Size(), 1e18)), 1e-10)
		for size := 0.01; size < 1e8; size *= 1.3 {
			if other := groupLogLik(groups, size); other > r.LogLik()+1e-8 {
				t.Fatalf("%v: the size %v has the likelihood %v, and %v has %v",
					groups, r.Size(), r.LogLik(), size, other)
			}
		}
	}
}

// No size lies beyond the Poisson limit, so half of all Poisson samples give a statistic of 0.
func TestOverdispersionHasHalfThePOfChiSquare(t *testing.T) {
	groups := [][]float64{{12, 1, 0, 2, 6}, {9, 7, 13}}
	wide := fitGroups(groups, glm.FitNegativeBinomial)
	plain := fitGroups(groups, glm.FitPoisson)
	statistic := 2 * (groupLogLik(groups, wide.Size()) - groupLogLik(groups, 1e18))
	for _, test := range []lsq.Test{expect.Must(wide.Compare(plain)), expect.Must(plain.Compare(wide))} {
		want := []float64{statistic, 1, 0, math.Erfc(math.Sqrt(statistic/2)) / 2}
		expect.AllNear(t, "the test", fixture.TestValues(test), want, 1e-10)
	}
}

// Counts make a few rows, whose sizes are all scanned, into many, of which a subsample is.
func TestManyRowsGiveTheSameSize(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(6) {
		rng := expect.Rand(seed)
		mean, size := fixture.Pick(rng, 0.1, 4, 900), fixture.Pick(rng, 1, 5, 300)
		x := expect.Normal(rng, 500, 0, 1)
		y := expect.Fill(len(x), func(i int) float64 { return fixture.Overdispersed(rng, mean*math.Exp(x[i]/2), size) })
		times := expect.Fill(len(x), func(int) int { return 1 + rng.IntN(240) })
		times[3] = 1 // a row that the subsample lacks
		switch seed % 3 {
		case 1:
			y[3] = 1e8
		case 2:
			x[3] = 60
		}
		var manyX, manyY []float64
		for i, n := range times {
			manyX = append(manyX, fixture.Repeat(n, x[i])...)
			manyY = append(manyY, fixture.Repeat(n, y[i])...)
		}
		values := func(r *glm.Result) []float64 { return append(append(r.Coef(), r.StdErr()...), r.Size(), r.LogLik()) }
		want := expect.Must(glm.FitNegativeBinomial(fixture.LineDesign(x), y, lsq.Counts(times)))
		got := expect.Must(glm.FitNegativeBinomial(fixture.LineDesign(manyX), manyY))
		expect.AllNear(t, fmt.Sprint("seed ", seed), values(got), values(want), 1e-10)
	}
}

// A row whose mean overflows still has a finite likelihood, and among many others it does not flatten the fit.
func TestANegativeBinomialMeanMayOverflow(t *testing.T) {
	t.Parallel()
	const far, repeats = 3000, 120
	rng := expect.Rand(1)
	x := expect.Normal(rng, 500, 0, 1)
	y := expect.Fill(len(x), func(i int) float64 { return fixture.Overdispersed(rng, math.Exp(1+x[i]/2), 1) })
	manyX := append(slices.Repeat(x, repeats), far)
	manyY := append(slices.Repeat(y, repeats), 2)
	times := append(slices.Repeat([]int{repeats}, len(x)), 1)
	x, y = append(x, far), append(y, 2)

	logGamma := func(v float64) float64 {
		value, _ := math.Lgamma(v)
		return value
	}
	logLik := func(c []float64) (sum float64) { // of the intercept, the slope and the size
		theta := c[2]
		for i, n := range times {
			eta := c[0] + c[1]*x[i]
			logTotal := eta + math.Log1p(theta*math.Exp(-eta)) // ln(μ + θ)
			ways := logGamma(y[i]+theta) - logGamma(theta) - logGamma(y[i]+1)
			sum += float64(n) * (ways + y[i]*eta + theta*math.Log(theta) - (y[i]+theta)*logTotal)
		}
		return sum
	}
	counted := expect.Must(glm.FitNegativeBinomial(fixture.LineDesign(x), y, lsq.Counts(times)))
	repeated := expect.Must(glm.FitNegativeBinomial(fixture.LineDesign(manyX), manyY))
	for _, fit := range []*glm.Result{counted, repeated} {
		best := append(fit.Coef(), fit.Size())
		if !math.IsInf(math.Exp(best[1]*far), 1) {
			t.Errorf("the mean does not overflow at %v", best)
		}
		expect.AllNear(t, "the log-likelihood", []float64{fit.LogLik()}, []float64{logLik(best)}, 1e-12)
		for k := range best {
			for _, step := range []float64{-1e-5, 1e-5} {
				moved := slices.Clone(best)
				moved[k] += step
				if logLik(moved) >= logLik(best) {
					t.Errorf("%v is likelier than the fit, %v", moved, best)
				}
			}
		}
	}
	if _, err := repeated.Diagnose(fixture.LineDesign(manyX), manyY); err != nil {
		t.Error(err)
	}
}
