package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/nistmodels"
	"github.com/lsq/lsq/nonlinear"
)

// nonlinearFits times nonlinear fits, beside scipy's. NIST's problems run only if LSQ_NIST names their folder.
func nonlinearFits() {
	heading("Nonlinear fit", "lsq", "scipy", "scipy ÷ lsq")

	peak := curve{
		name: "a Gaussian peak, 1,000,000 points",
		job:  "peak",
		fit:  nonlinear.FitGaussian,
		model: func(x float64, b []float64) float64 {
			z := (x - b[1]) / b[2]
			return b[0] * math.Exp(-z*z/2)
		},
		start: []float64{2, 0, 1},
		opts:  []lsq.Option{lsq.Workers(2)},
	}
	x := fill(1e6, func(int) float64 { return 10*rng.Float64() - 5 })
	y := fill(len(x), func(i int) float64 { return peak.model(x[i], []float64{3, 0.4, 1.3}) + 0.1*rng.NormFloat64() })
	peak.compare(x, y)

	saturation := curve{
		name:  "Michaelis-Menten, 16 points",
		job:   "saturation",
		fit:   nonlinear.FitMichaelisMenten,
		model: func(x float64, b []float64) float64 { return b[0] * x / (b[1] + x) },
		start: []float64{1, 1},
	}
	x = fill(16, func(i int) float64 { return float64(i+1) / 2 })
	y = fill(16, func(i int) float64 { return saturation.model(x[i], []float64{3, 2}) + 0.05*rng.NormFloat64() })
	saturation.compare(x, y)

	if folder := os.Getenv("LSQ_NIST"); folder != "" {
		nistProblems(folder)
	}
}

// A curve is a model that lsq can fit in two ways: by a function of its own, or by nonlinear.Fit.
type curve struct {
	name string
	job  string // the peer's, which runs curve_fit from the same start

	// fit is the curve's own function, which finds its own start.
	fit func(x, y []float64, opts ...lsq.Option) (*nonlinear.Result, error)

	// These are for nonlinear.Fit.
	model func(x float64, b []float64) float64
	start []float64
	opts  []lsq.Option
}

// compare prints a row for each of the two ways.
func (c curve) compare(x, y []float64) {
	python.load(x, y)
	var ours, theirs []float64
	times := race(
		timed(func() { ours = must(c.fit(x, y)).Coef() }),
		timed(func() { must(nonlinear.Fit(c.model, x, y, c.start, c.opts...)) }),
		python.job(c.job, &theirs),
	)
	agree(ours, theirs, 1e-4)
	own, general, scipy := times[0], times[1], times[2]
	row(c.name+", from its own start", duration(own), duration(scipy), ratio(scipy, own))
	row("the same through `nonlinear.Fit`", duration(general), duration(scipy), ratio(scipy, general))
}

// nistProblems times all of NIST's nonlinear problems, from both of their starts, and counts the accurate answers.
func nistProblems(folder string) {
	var sets []expect.NISTSet
	for _, path := range must(filepath.Glob(filepath.Join(folder, "nonlinear", "*.json"))) {
		sets = append(sets, expect.JSON[expect.NISTSet](path))
	}
	var ours, theirs []float64 // the correct digits of each run
	fitAll := func() {
		ours = ours[:0]
		for _, set := range sets {
			x, y := nistmodels.Points(set.Name, set.X, set.Y)
			for _, start := range [][]float64{set.Start1, set.Start2} {
				fit := must(nonlinear.Fit(nistmodels.Models[set.Name], x, y, start))
				ours = append(ours, expect.Digits(fit.Coef(), set.Coef, 11))
			}
		}
	}
	times := race(timed(fitAll), python.job("nist", &theirs))

	cell := func(seconds float64, digits []float64) string {
		if seconds == 0 {
			return ""
		}
		accurate := slices.DeleteFunc(digits, func(d float64) bool { return d < 7 })
		return fmt.Sprintf("%s (%d runs with 7 digits)", duration(seconds), len(accurate))
	}
	row("NIST's 54 runs, against `least_squares` with tolerances of 1e-15",
		cell(times[0], ours), cell(times[1], theirs), ratio(times[1], times[0]))
}
