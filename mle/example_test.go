package mle_test

import (
	"fmt"
	"log"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/mle"
)

func ExampleFit() {
	fit, err := mle.Fit(mle.Gamma, []float64{.62, 1.91, 1.13, 3.42, .87, 2.28, 1.46, .35, 1.72, 4.95, 1.08, 2.66})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("shape %.6f ± %.6f, scale %.6f\n", fit.Coef()[0], fit.StdErr()[0], fit.Coef()[1])
	// Output:
	// shape 2.307197 ± 0.882319, scale 0.810868
}

// Three parts have failed, and two are still running. The exponential's rate is the failures over the total time.
func ExampleCensored() {
	hours, running := []float64{100, 300, 400, 600, 600}, []bool{false, false, false, true, true}
	fit, err := mle.Fit(mle.Exponential, hours, mle.Censored(running))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f failures an hour, and %.0f%% outlast 1,000 hours\n", fit.Coef()[0], 100*fit.Survival(1000))
	// Output:
	// 0.0015 failures an hour, and 22% outlast 1,000 hours
}

// The course notes write down the Poisson likelihood, take its logarithm, and find that it is greatest at the mean count.
func ExampleMaximize() {
	logChance := func(count int, b []float64) float64 { // of λˣ·exp(−λ)/x!
		logFactorial, _ := math.Lgamma(float64(count + 1))
		return float64(count)*math.Log(b[0]) - b[0] - logFactorial
	}
	counts := []int{3, 1, 4, 2, 0, 5, 3, 2}
	fit, err := mle.Maximize(logChance, counts, []float64{1}, mle.Names("λ"))
	if err != nil {
		log.Fatal(err)
	}
	formula, err := lsq.PoissonMLE(counts)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("by search:  %.6f ± %.6f\n", fit.Coef()[0], fit.StdErr()[0])
	fmt.Printf("by formula: %.6f ± %.6f\n", formula.Lambda, formula.StdErr)
	// Output:
	// by search:  2.500000 ± 0.559017
	// by formula: 2.500000 ± 0.559017
}
