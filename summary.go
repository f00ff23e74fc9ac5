package lsq

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/report"
)

// String returns a table of the coefficients, and the statistics of the fit.
func (r Result) String() string {
	if r.empty() {
		return "no fit"
	}
	e := r.estimates()
	if r.model.noConstant {
		e.names, e.coef, e.stdErr = e.names[1:], e.coef[1:], e.stdErr[1:]
	}
	text := e.String()
	if r.model.form.logY() {
		text += "fitted to ln y\n"
	}
	if r.constraints != nil {
		return text + "RSS " + report.Number(r.RSS()) + ", R² " + report.Number(r.R2()) + "\n" + r.explainConstraints()
	}
	if r.knownScale {
		text += r.ChiSquare().String() + ", for the given sigmas\n"
	} else {
		text += fmt.Sprintf("σ %s on %d degrees of freedom\n", report.Number(r.Sigma()), r.DF())
	}
	if r.constants() == 0 {
		text += "uncentred "
	}
	text += "R² " + report.Number(r.R2()) + ", adjusted " + report.Number(r.AdjR2())
	if f := r.FTest(); !r.knownScale && !math.IsNaN(f.P) {
		text += "\n" + f.String()
	}
	if digits := r.Digits(); digits < 15 {
		text += fmt.Sprintf("\nthe arithmetic is sure of only %.0f digits", math.Floor(digits))
	}
	return text + report.Dropped(r.Names(), r.Dropped())
}
