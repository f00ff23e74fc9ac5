package main

import (
	"fmt"
	"math"
	"runtime"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
)

// A hardRegression is a regression that could cost far more than its neighbours.
type hardRegression struct {
	name        string
	rows, width int
	draw        func(eta float64) float64
	fit         regression
	other       comparison
}

// regressionCliffs times regressions with many columns, a size to estimate, or heavy ties.
// Each is set beside a plain fit of its own shape, one of 1,000,000×10, and a peer.
func regressionCliffs() {
	r := startR()
	defer r.stop()
	logistic, negative := regressionBy(glm.FitLogistic), regressionBy(glm.FitNegativeBinomial)
	ridge := func(d *lsq.Design, y []float64) estimates { return must(glm.FitLogistic(d, y, lsq.Ridge(10))) }
	median := quantileRegression(0.5)
	// L-BFGS stops at a few digits, and an interior point is never exactly 0, so those are not compared.
	unchecked := math.Inf(1)
	cholesky := comparison{python, "glm LogisticRegression", "scikit-learn", 1e-2}
	lbfgs := comparison{python, "lbfgs 10", "scikit-learn's L-BFGS", unchecked}
	statsmodels := comparison{python, "negative", "statsmodels", 1e-2}
	quantreg := comparison{r, "interior 0.5", "quantreg's `fn`", unchecked}

	rare := func(eta float64) float64 { return drawBinary(eta/2 - 5) }
	large := func(eta float64) float64 { return math.Round(1000 * drawGamma(eta)) }
	censored := func(eta float64) float64 { return max(0, drawNormal(eta)-1) }
	counts := func(eta float64) float64 { return drawPoisson(eta - 1.5) }
	cases := []hardRegression{
		{"logistic, 100,000×100", 1e5, 100, drawBinary, logistic, cholesky},
		{"the same with `Ridge`", 1e5, 100, drawBinary, ridge, lbfgs},
		{"logistic, 1% successes", 1e5, 100, rare, logistic, cholesky},
		{"negative binomial, 1,000,000×10", 1e6, 10, drawNegativeBinomial, negative, statsmodels},
		{"the same, counts in thousands", 1e6, 10, large, negative, comparison{}},
		{"the same, Poisson counts", 1e6, 10, drawPoisson, negative, comparison{}},
		{"median, 100,000×4, no ties", 1e5, 4, drawNormal, median, quantreg},
		{"70% of y are 0", 1e5, 4, drawMostlyZero, median, quantreg},
		{"the same, quantile 0.9", 1e5, 4, drawMostlyZero, quantileRegression(0.9), comparison{}},
		{"median of y censored at 0", 1e5, 4, censored, median, quantreg},
		{"median of small counts", 1e5, 4, counts, median, quantreg},
	}

	d, _, eta := correlated(1e6, 10)
	y := responses(eta, drawNormal)
	standard := timed(func() { must(lsq.Fit(d, y)).StdErr() })
	heading("Regression", "lsq", "÷ plain", "÷ plain 1,000,000×10", "Allocated", "Peer", "Peer ÷ lsq")
	for _, c := range cases {
		c.printRow(standard)
	}
}

// drawMostlyZero draws 0 seven times in ten, and otherwise a log-normal value.
func drawMostlyZero(eta float64) float64 {
	if rng.Float64() < 0.7 {
		return 0
	}
	return math.Exp(drawNormal(eta))
}

// printRow times the regression in turn with the standard plain fit, and prints its row.
func (c hardRegression) printRow(standard contestant) {
	d, columns, eta := correlated(c.rows, c.width)
	y := responses(eta, c.draw)
	c.other.peer.load(with(columns, y)...)
	var ours, theirs []float64
	times := race(
		timed(func() { ours = coefAndStdErr(c.fit(d, y)) }),
		timed(func() { must(lsq.Fit(d, y)).StdErr() }),
		standard,
		c.other.peer.job(c.other.job, &theirs),
	)
	agree(ours, theirs, c.other.tolerance)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	c.fit(d, y)
	runtime.ReadMemStats(&after)
	allocated := fmt.Sprintf("%.1f MB", float64(after.TotalAlloc-before.TotalAlloc)/1e6)
	own := times[0]
	row(c.name, duration(own), ratio(own, times[1]), ratio(own, times[2]), allocated, c.other.name, ratio(times[3], own))
}
