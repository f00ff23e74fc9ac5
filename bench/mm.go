package main

import (
	"fmt"
	"os/exec"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/robust"
)

// mmEstimates times FitMM beside robustbase's lmrob, and beside a plain fit of 1,000,000×10.
func mmEstimates() {
	r := start(exec.Command("Rscript", "-e", rScript, "robustbase"))
	defer r.stop()
	large, _, eta := correlated(1e6, 10)
	largeY := responses(eta, drawNormal)

	heading("`FitMM`, 5% outliers", "lsq", "÷ plain 1,000,000×10", "`lmrob`", "`lmrob` ÷ lsq")
	for _, c := range []struct {
		name        string
		rows, width int
		repeats     int // of lmrob, as R's clock counts milliseconds
	}{{"100,000×10", 1e5, 10, 1}, {"30×2", 30, 2, 100}} {
		d, columns, eta := correlated(c.rows, c.width)
		y := responses(eta, drawWithOutliers)
		r.load(with(columns, y)...)
		var ours, theirs []float64
		times := race(
			timed(func() { must(lsq.Fit(large, largeY)).StdErr() }),
			timed(func() { ours = coefAndStdErr(must(robust.FitMM(d, y))) }),
			r.job(fmt.Sprint("mm ", c.repeats), &theirs),
		)
		agree(ours, theirs, 1e-2)
		plain, own, other := times[0], times[1], times[2]
		row(c.name, duration(own), ratio(own, plain), duration(other), ratio(other, own))
	}
}
