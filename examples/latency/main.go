// Latency finds the family of distributions that best suits a service's histogram
// of response times, and gives its 99th percentile if that family fits.
//
//	go run ./examples/latency
package main

import (
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/mle"
)

// The edges of the buckets, in milliseconds, and the requests in each. The data is made up.
var (
	edges    = []float64{0, 10, 25, 50, 100, 250, 500, 1000, math.Inf(1)}
	requests = []int{48, 631, 1415, 1642, 1076, 163, 23, 2}
)

func main() {
	if err := report(os.Stdout, edges, requests); err != nil {
		log.Fatal(err)
	}
}

// report compares the families by AIC, tests the best against the buckets, and prints what it finds.
func report(w io.Writer, edges []float64, requests []int) error {
	// Each request is known only to lie between the two edges of its bucket.
	from, to := edges[:len(requests)], edges[1:]
	opts := []mle.Option{mle.Between(to), lsq.Counts(requests)}

	var best *mle.Distribution
	for _, family := range []mle.Family{mle.Exponential, mle.Gamma, mle.Weibull, mle.LogNormal} {
		fit, err := mle.Fit(family, from, opts...)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%-12v AIC %.1f\n", family, fit.AIC())
		if best == nil || fit.AIC() < best.AIC() {
			best = fit
		}
	}
	test, err := best.GoodnessOfFit(from, opts...)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "\n%v\ngoodness of fit: %v\n", best, test)

	// The best of several families may still be a poor one, and its tail would then be wrong.
	if test.P < 0.05 {
		_, err = fmt.Fprintln(w,
			"None of these families suits the buckets, so there is no estimate beyond what they show.")
		return err
	}
	lo, hi := best.QuantileInterval(0.99, 0.95)
	_, err = fmt.Fprintf(w, "The 99th percentile is %.0f ms (95%%: %.0f to %.0f).\n", best.Quantile(0.99), lo, hi)
	return err
}
