package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/nistmodels"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/robust"
)

func nonlinearFits() {
	heading("Nonlinear fit", "lsq", "scipy", "scipy ÷ lsq")
	peak := func(x float64, b []float64) float64 {
		z := (x - b[1]) / b[2]
		return b[0] * math.Exp(-z*z/2)
	}
	x := fill(1e6, func(int) float64 { return 10*rng.Float64() - 5 })
	y := fill(len(x), func(i int) float64 { return peak(x[i], []float64{3, 0.4, 1.3}) + 0.1*rng.NormFloat64() })
	var ours, theirs []float64
	// both times a curve that finds its own start, and the same model through Fit, against curve_fit from that start.
	both := func(name, job string, fit func([]float64, []float64, ...lsq.Option) (*nonlinear.Result, error), model func(float64, []float64) float64, start []float64, opts ...lsq.Option) {
		python.load(x, y)
		times := race(timed(func() { ours = must(fit(x, y)).Coef() }), timed(func() { must(nonlinear.Fit(model, x, y, start, opts...)) }), python.job(job, &theirs))
		agree(ours, theirs, 1e-4)
		row(name+", from its own start", duration(times[0]), duration(times[2]), ratio(times[2], times[0]))
		row("the same through `nonlinear.Fit`", duration(times[1]), duration(times[2]), ratio(times[2], times[1]))
	}
	both("a Gaussian peak, 1,000,000 points", "peak", nonlinear.FitGaussian, peak, []float64{2, 0, 1}, lsq.Workers(2))
	saturation := func(x float64, b []float64) float64 { return b[0] * x / (b[1] + x) }
	x = fill(16, func(i int) float64 { return float64(i+1) / 2 })
	y = fill(16, func(i int) float64 { return saturation(x[i], []float64{3, 2}) + 0.05*rng.NormFloat64() })
	both("Michaelis-Menten, 16 points", "saturation", nonlinear.FitMichaelisMenten, saturation, []float64{1, 1})

	if os.Getenv("LSQ_NIST") == "" {
		return
	}
	var sets []expect.NISTSet
	for _, path := range must(filepath.Glob(filepath.Join(os.Getenv("LSQ_NIST"), "nonlinear", "*.json"))) {
		sets = append(sets, expect.JSON[expect.NISTSet](path))
	}
	times := race(timed(func() {
		ours = ours[:0]
		for _, set := range sets {
			x, y := nistmodels.Points(set.Name, set.X, set.Y)
			for _, start := range [][]float64{set.Start1, set.Start2} {
				ours = append(ours, expect.Digits(must(nonlinear.Fit(nistmodels.Models[set.Name], x, y, start)).Coef(), set.Coef, 11))
			}
		}
	}), python.job("nist", &theirs))
	scored := func(seconds float64, digits []float64) string {
		if seconds == 0 {
			return ""
		}
		return fmt.Sprintf("%s (%d runs with 7 digits)", duration(seconds), len(slices.DeleteFunc(digits, func(d float64) bool { return d < 7 })))
	}
	row("NIST's 54 runs, against `least_squares` with tolerances of 1e-15", scored(times[0], ours), scored(times[1], theirs), ratio(times[1], times[0]))
}

// correlated returns a design with a constant and standard normal columns, any two of which have a correlation of 0.36, and Mc for some c.
func correlated(rows, width int) (d *lsq.Design, columns [][]float64, eta []float64) {
	common := normal(rows)
	columns, eta = normalColumns(rows, width-1), fill(rows, func(int) float64 { return 0.3 })
	for j, x := range columns {
		for i := range x {
			x[i] = 0.8*x[i] + 0.6*common[i]
			eta[i] += x[i] * (float64(j%9) - 3.9) / 16
		}
	}
	return design(columns).Intercept(), append(columns, fill(rows, func(int) float64 { return 1 })), eta
}

type estimates interface {
	Coef() []float64
	StdErr() []float64
}

func regression[R estimates](fit func(*lsq.Design, []float64, ...lsq.Option) (R, error)) func(*lsq.Design, []float64) estimates {
	return func(d *lsq.Design, y []float64) estimates { return must(fit(d, y)) }
}

// count draws from a Poisson distribution whose mean is exp(eta).
func count(eta float64) (k float64) {
	for time := rng.ExpFloat64(); time < math.Exp(eta); time += rng.ExpFloat64() {
		k++
	}
	return k
}

// outcome draws 1 with the log-odds eta, and otherwise 0.
func outcome(eta float64) float64 { return math.Floor(rng.Float64() + 1/(1+math.Exp(-eta))) }

func regressions() {
	r := startR()
	defer r.stop()
	d, columns, eta := correlated(1e6, 10)
	scattered := func(eta float64) float64 { return eta + rng.NormFloat64() }
	outlying := func(eta float64) float64 {
		if rng.IntN(20) == 0 {
			eta += 10 + 20*rng.Float64()
		}
		return scattered(eta)
	}
	quantile := func(tau float64) func(*lsq.Design, []float64) estimates {
		return func(d *lsq.Design, y []float64) estimates { return must(robust.FitQuantile(d, y, tau)) }
	}
	heading("1,000,000×10", "lsq", "÷ plain", "Peer", "Its time", "Peer ÷ lsq")
	for _, c := range []struct {
		name      string
		draw      func(eta float64) float64
		fit       func(*lsq.Design, []float64) estimates
		peer      *peer
		job, who  string
		tolerance float64
	}{
		{"logistic", outcome, regression(glm.FitLogistic), python, "glm LogisticRegression", "scikit-learn", 1e-4},
		{"Poisson", count, regression(glm.FitPoisson), python, "glm PoissonRegressor", "scikit-learn", 1e-4},
		{"gamma", func(eta float64) float64 { return math.Exp(eta) * (rng.ExpFloat64() + rng.ExpFloat64()) }, regression(glm.FitGamma), python, "glm GammaRegressor", "scikit-learn", 1e-4},
		{"Huber, 5% outliers", outlying, regression(robust.FitHuber), python, "huber", "scikit-learn", 0.2}, // which finds its scale in another way
		{"bisquare, the same", outlying, regression(robust.FitBisquare), nil, "", "", 0},
		{"quantile 0.5", scattered, quantile(0.5), r, "quantile 0.5", "quantreg's `pfn`", 1e-2},
		{"quantile 0.9", scattered, quantile(0.9), r, "quantile 0.9", "quantreg's `pfn`", 1e-2},
		{"quantile 0.999", scattered, quantile(0.999), nil, "", "", 0},
	} {
		y := fill(len(eta), func(i int) float64 { return c.draw(eta[i]) })
		c.peer.load(append(slices.Clip(columns), y)...)
		var ours, theirs []float64
		times := race(timed(func() { must(lsq.Fit(d, y)).StdErr() }), timed(func() {
			fit := c.fit(d, y)
			ours, _ = fit.Coef(), fit.StdErr()
		}), c.peer.job(c.job, &theirs))
		agree(ours, theirs, c.tolerance)
		row(c.name, duration(times[1]), ratio(times[1], times[0]), c.who, duration(times[2]), ratio(times[2], times[1]))
	}
}
