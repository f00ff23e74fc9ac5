package main

import (
	"fmt"
	"strings"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/lasso"
)

// lassos times the lasso with 10 folds and 100 penalties, beside a plain fit of 1,000,000×10 and two peers.
func lassos() {
	r := startR()
	defer r.stop()
	plain, _, mean := correlated(1e6, 10)
	plainY := responses(mean, drawNormal)
	heading("10 folds, 100 penalties", "`lasso.Fit`", "÷ plain", "`LassoCV`", "÷ plain", "`cv.glmnet`", "÷ plain")
	for _, shape := range [][2]int{{1e6, 10}, {1e5, 100}, {1e4, 1000}, {30, 3}} {
		name := fmt.Sprintf("%d×%d", shape[0], shape[1])
		if !strings.Contains(name, *only) {
			continue
		}
		d, columns, eta := correlated(shape[0], shape[1]+1)
		y := responses(eta, drawNormal)
		python.load(with(columns[:shape[1]], y)...) // the peers add the constant themselves
		r.load(with(columns[:shape[1]], y)...)
		var theirs []float64 // which have other folds, and so are not compared
		times := race(
			timed(func() { must(lsq.Fit(plain, plainY)) }),
			timed(func() { must(lasso.Fit(d, y)) }),
			python.job("lasso", &theirs),
			r.job("lasso", &theirs),
		)
		cells := []string{name}
		for _, t := range times[1:] {
			cells = append(cells, duration(t), ratio(t, times[0]))
		}
		row(cells...)
	}
}
