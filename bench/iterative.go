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

func curves() {
	heading("Nonlinear fit", "lsq", "scipy", "scipy ÷ lsq")
	peak := func(x float64, b []float64) float64 {
		z := (x - b[1]) / b[2]
		return b[0] * math.Exp(-z*z/2)
	}
	x := fill(1e6, func(int) float64 { return 10*rng.Float64() - 5 })
	y := fill(len(x), func(i int) float64 { return peak(x[i], []float64{3, 0.4, 1.3}) + 0.1*rng.NormFloat64() })
	python.load(x, y)
	var ours, theirs []float64
	times := race(timed(func() { ours = must(nonlinear.Fit(peak, x, y, []float64{2, 0, 1}, lsq.Workers(2))).Coef() }), python.job("peak", &theirs))
	agree(ours, theirs, 1e-5)
	row("a Gaussian peak, 1,000,000 points, against `curve_fit`", duration(times[0]), duration(times[1]), ratio(times[1], times[0]))

	if os.Getenv("LSQ_NIST") == "" {
		return
	}
	var sets []expect.NISTSet
	for _, path := range must(filepath.Glob(filepath.Join(os.Getenv("LSQ_NIST"), "nonlinear", "*.json"))) {
		sets = append(sets, expect.JSON[expect.NISTSet](path))
	}
	times = race(timed(func() {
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

func regressions() {
	r := startR()
	defer r.stop()
	heading("Regression", "lsq", "Peer", "Its time", "Peer ÷ lsq")
	problem := func(rows int, noise func(eta float64) float64) (*lsq.Design, []float64) {
		columns := normalColumns(rows, 9)
		y := fill(rows, func(i int) (eta float64) {
			for j, x := range columns {
				eta += x[i] * float64(j-3) / 8
			}
			return noise(eta + 0.3)
		})
		table := slices.Concat(columns, [][]float64{fill(rows, func(int) float64 { return 1 }), y})
		python.load(table...)
		r.load(table...)
		return design(columns).Intercept(), y
	}

	d, y := problem(1e6, func(eta float64) float64 { return math.Floor(rng.Float64() + 1/(1+math.Exp(-eta))) })
	var answers [4][]float64
	times := race(timed(func() { answers[0] = must(glm.FitLogistic(d, y)).Coef() }),
		r.job("logistic", &answers[1]), python.job("logistic", &answers[2]), python.job("logit", &answers[3]))
	for k, name := range []string{"R's `glm.fit`", "statsmodels' `GLM`", "statsmodels' `Logit`"} {
		agree(answers[0], answers[k+1], 1e-5)
		row("logistic, 1,000,000×10", duration(times[0]), name, duration(times[k+1]), ratio(times[k+1], times[0]))
	}

	d, y = problem(1e5, func(eta float64) float64 { return eta + rng.NormFloat64()/math.Sqrt(rng.Float64()) })
	times = race(timed(func() { answers[0] = must(robust.FitLAD(d, y)).Coef() }), r.job("lad", &answers[1]))
	agree(answers[0], answers[1], 1e-4)
	row("LAD, 100,000×10", duration(times[0]), "`rq.fit(method = \"fn\")`", duration(times[1]), ratio(times[1], times[0]))
}
