package lsq

import (
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/report"
)

// String returns a table of the coefficients, and the statistics of the fit.
func (r *Result) String() string {
	if r.empty() {
		return "no fit"
	}
	rows := [][]string{{"", "coefficient", "std. error"}}
	for j, se := range r.StdErr() {
		rows = append(rows, []string{report.Name(r.model.name(j)), report.Number(r.coef[j]), report.Number(se)})
		if slices.Contains(r.dropped, j+1) {
			rows[j+1][2] = "dropped"
		}
	}
	r2 := "R²"
	if r.constant == 0 {
		r2 = "uncentred R²"
	}
	return report.Table(rows, 2) + fmt.Sprintf("σ %s on %d degrees of freedom, %s %s", report.Number(r.Sigma()), r.DF(), r2, report.Number(r.R2()))
}
