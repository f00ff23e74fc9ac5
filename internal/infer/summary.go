package infer

import (
	"fmt"
	"log/slog"
	"math"

	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/report"
)

// Summary returns the table of the coefficients, and the statistics of the fit.
func (f *Fit) Summary() string {
	const enoughDigits = 15 // the summary mentions the accuracy only if it is lower

	if f == None {
		return NoFit
	}
	x := &f.solution
	e := f.Table()
	e.names = f.Names()
	if x.Model.ThroughOrigin { // the constant is 0 by request, so it is not shown
		e.names = e.names[1:]
		e.coef = e.coef[1:]
		e.stdErr = e.stdErr[1:]
		if e.free != nil {
			e.free = e.free[1:]
			e.lower, e.upper = e.lower[1:], e.upper[1:]
		}
		if e.eachDF != nil {
			e.eachDF = e.eachDF[1:]
		}
	}

	var lines []string
	if x.Model.Form.LogY() {
		lines = append(lines, "fitted to ln y")
	}
	lines = append(lines, f.absorbedLine())
	lines = append(lines, f.goodnessLines()...)
	if test := f.FTest(); !x.KnownScale && !math.IsNaN(test.P) {
		lines = append(lines, test.String())
	}
	if digits := f.Digits(); digits < enoughDigits {
		lines = append(lines, fmt.Sprintf("the arithmetic is sure of only %.0f digits", math.Floor(digits)))
	}
	lines = append(lines, f.caveats()...)
	lines = append(lines, f.LeftOutLines()...)
	return e.Summary(lines...)
}

// goodnessLines returns the lines of a summary that say how close the fit is: σ or the RSS, and R².
func (f *Fit) goodnessLines() []string {
	x := &f.solution
	score := f.Score()
	r2 := "R² " + report.Number(f.R2())
	switch {
	case x.Ridge() > 0, !f.testable() && x.Constraints == nil: // there is no estimate of σ
		return []string{"RSS " + report.Number(score.RSS()) + ", " + r2}
	case x.Constraints != nil && x.KnownScale:
		return []string{"χ² " + report.Number(score.RSS()) + ", " + r2}
	}
	noConstant := x.Constants() == 0 && !x.Model.Terms.Has(model.Constant)
	if noConstant || x.Model.ThroughOrigin {
		r2 = "uncentred " + r2
	}
	return []string{score.ScaleLine(), r2 + ", adjusted " + report.Number(f.AdjR2())}
}

// LogValue returns the coefficients and the main statistics, as a group for log/slog. A trend has its slope
// in place of the coefficients, in a unit that suits it.
func (f *Fit) LogValue() slog.Value {
	if f == None {
		return slog.StringValue(NoFit)
	}
	e := f.Table()
	score := f.Score()
	statistics := []slog.Attr{
		report.Float("rows", score.Count),
		slog.Int("df", score.DF()),
		report.Float("sigma", score.Sigma()),
		report.Float("r2", f.R2()),
	}
	if f.solution.Model.Form != model.TrendForm {
		e.names = f.Names()
		return e.LogValue(statistics...)
	}
	middle, per, unit := f.trendUnits()
	trend := []slog.Attr{
		report.Float("slope", f.SlopePer(per)),
		report.Float("stderr", e.stdErr[1]*float64(per)),
		slog.String("per", unit),
		slog.Time("at", middle),
		report.Float("value", f.AtTime(middle)),
	}
	return slog.GroupValue(append(trend, statistics...)...)
}

// caveats returns the lines of a summary that say why a statistic is NaN, or does not mean what it usually
// does.
func (f *Fit) caveats() (lines []string) {
	const missing = "no standard errors or tests: "
	if f.free() != nil {
		return f.freeCaveats()
	}
	x := &f.solution
	switch {
	case x.Ridge() > 0:
		lines = append(lines, missing+"the ridge penalty "+report.Number(x.Ridge())+" biases the coefficients")
	case tooFaded(&f.solution):
		lines = append(lines, missing+"the rows have faded to less than one degree of freedom")
	case x.Unresolved && x.KnownScale:
		lines = append(lines, "no tests of the fit: the RSS is too small for the sums to resolve")
	case x.Unresolved:
		lines = append(lines, missing+"the RSS is too small for the sums to resolve")
	case f.Score().df() <= 0 && !x.KnownScale:
		lines = append(lines, missing+"no rows are spare")
	}
	return append(lines, f.CovarianceLine(), HeldLine(f.Names(), f.AtBound()))
}

// HeldLine is the line of a summary that lists the coefficients at a bound, if there are any.
func HeldLine(names []string, held []int) string {
	if len(held) == 0 {
		return ""
	}
	return "a bound holds back " + report.List(names, held) + "; any errors take that as fixed"
}

// LeftOutLines returns the lines of a summary for any rows that were missing and any columns that were
// dropped.
func (f *Fit) LeftOutLines() []string {
	lines := []string{MissingLine(f.solution.Missing)}
	if len(f.solution.Dropped) > 0 {
		lines = append(lines, "dropped, as dependent on earlier columns: "+report.List(f.Names(), f.Dropped()))
	}
	return lines
}

// MissingLine is the line of a summary that counts the rows which SkipMissing left out, if there are any.
func MissingLine(count float64) string {
	switch count {
	case 0:
		return ""
	case 1:
		return "left out: 1 row with a missing value"
	}
	return "left out: " + report.Exact(count) + " rows with missing values"
}

// CovarianceLine returns the line of a summary that names the fit's covariance, or "" if it is the usual one.
func (f *Fit) CovarianceLine() (line string) {
	if m := f.covariance.memory; m != nil {
		return m.line()
	}
	switch f.covariance.spread.kind {
	case Uniform:
		return ""
	case Unequal:
		line = "the errors allow for unequal spread (HC3)"
	case Clustered:
		line = fmt.Sprintf("the errors allow for %d clusters", f.covariance.spread.size)
	case Autocorrelated:
		line = fmt.Sprintf("the errors allow for autocorrelation up to a lag of %d (Newey-West)",
			f.covariance.spread.size)
	}
	if f.uncertainty().hidesSome() {
		line += "\nno standard errors for what rests on a level or column that shows no noise: " +
			"it lies in one cluster or row, or its y are equal"
	}
	return line
}
