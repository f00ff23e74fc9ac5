package main

import (
	"fmt"

	"github.com/lsq/lsq"
)

// A request is a row of ten numbers and a label.
type request struct {
	x     [10]float64
	label string
}

// predictor times the calls of a Predictor, beside building a design of one row and predicting with that.
func predictor() {
	heading("Ten numbers and", "`At`", "`MeanInterval`", "`PredictionInterval`", "one-row `Predict`", "÷ `At`")
	numbers := lsq.NewFormula[request]()
	for k := range len(request{}.x) {
		numbers.Column(fmt.Sprint("x", k), func(r request) float64 { return r.x[k] })
	}
	label := func(r request) string { return r.label }
	comparePredictions("a factor of 5 levels", numbers.Clone().Intercept().Factor("g", label), 5)
	comparePredictions("a factor of 1,000 levels", numbers.Clone().Intercept().Factor("g", label), 1000)
	comparePredictions("1,000 absorbed levels", numbers.Clone().Absorb("g", label), 1000)
}

// comparePredictions prints the row for one formula, whose factor has that many levels.
func comparePredictions(name string, formula *lsq.Formula[request], levels int) {
	requests := make([]request, 10_000)
	for i := range requests {
		requests[i] = request{x: [10]float64(normal(10)), label: fmt.Sprint("level ", i%levels)}
	}
	fit := must(lsq.Fit(formula.Design(requests), normal(len(requests))))
	p := must(formula.Predictor(fit))
	one := requests[3:4]
	agree([]float64{must(p.At(one[0]))}, must(fit.Predict(formula.Design(one))), 1e-15)
	times := race(
		timed(func() { must(p.At(one[0])) }),
		timed(func() { p.MeanInterval(one[0], 0.95) }),
		timed(func() { p.PredictionInterval(one[0], 0.95) }),
		timed(func() { must(fit.Predict(formula.Design(one))) }),
	)
	row(name, duration(times[0]), duration(times[1]), duration(times[2]), duration(times[3]), ratio(times[3], times[0]))
}
