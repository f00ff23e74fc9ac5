package infer

import (
	"fmt"
	"log/slog"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/solve"
)

// These are the statistics of a least-squares fit.

// Score returns the fit's.
func (f *Fit) Score() Score {
	if f.covariance.meat != nil {
		return f.score(f.uncertainty())
	}
	return f.score(nil)
}

func (f *Fit) score(u *uncertainty) Score {
	x := &f.solution
	s := NewScore(x.RSS, x.Unit(), x.Sums.Count, x.Rank(), x.KnownScale)
	if f.covariance.meat != nil && x.Faded {
		s.Spent, s.Dispersion = u.spent, x.RSS.Div(dd.Of(s.Count-u.spent))
	}
	if x.Ridge() > 0 || x.Unresolved || tooFaded(&f.solution) {
		s.Dispersion = dd.Of(math.NaN())
	}
	return s
}

// testable reports whether the tests that rest on the RSS hold.
func (f *Fit) testable() bool {
	return f.solution.Constraints == nil && !f.solution.Unresolved && !tooFaded(&f.solution)
}

// R2 returns the share of the variation in y that the fit explains.
func (f *Fit) R2() float64 { return f.solution.TSS.Sub(f.solution.RSS).Div(f.solution.TSS).Hi }

// AdjR2 returns R² adjusted for the number of coefficients.
func (f *Fit) AdjR2() float64 {
	x := &f.solution
	return f.Score().Dispersion.Times(float64(x.Constants()) - x.Sums.Count).Div(x.TSS).Plus(1).Hi
}

// LogLik returns the log-likelihood for normal errors.
func (f *Fit) LogLik() float64 {
	if !f.testable() {
		return math.NaN()
	}
	return f.Score().NormalLogLik(f.solution.Sums.LogWeight)
}

// FTest tests the fit against the constant alone, or against y = 0.
func (f *Fit) FTest() Test {
	x := &f.solution
	if !f.testable() {
		return NoTest
	}
	if f.HasOwnErrors() {
		return f.waldOfAll()
	}
	score, constant := f.Score(), float64(x.Constants())
	if f.covariance.meat != nil {
		constant *= f.covariance.meat[0].Hi / x.Sums.Weight()
	}
	return score.TestGain(x.TSS.Sub(x.RSS), x.Rank()-x.Constants(), score.Spent-constant)
}

// ChiSquare tests the residuals against the sigmas.
func (f *Fit) ChiSquare() Test {
	if !f.testable() {
		return NoTest
	}
	return f.Score().ChiSquare()
}

// Compare tests two nested fits.
func (f *Fit) Compare(o *Fit) (Test, error) {
	if !f.testable() || !o.testable() {
		return NoTest, fmt.Errorf("%w: the test does not hold for a fit with a penalty or an active bound, or with no RSS to go by", check.ErrDomain)
	}
	if f.HasOwnErrors() || o.HasOwnErrors() {
		return NoTest, ErrOwnErrors
	}
	return Compare(f.Score(), o.Score(), f != None && o != None && sameResponse(&f.solution, &o.solution))
}

// ErrOwnErrors is the error of a comparison that would ignore how a fit's errors were found.
var ErrOwnErrors = fmt.Errorf("%w: that test takes the rows to be independent and equally precise; use TestTerm", check.ErrDomain)

// sameResponse compares the weights, and y's mean and variance. It also compares y's covariance with each
// column that has the same mean and variance in both fits, which tells y from the same values in another order.
func sameResponse(a, b *solve.Solution) bool {
	p, q := &a.Whole().Sums, &b.Whole().Sums
	const tolerance = 1e-12
	agree := func(x, y dd.Num, exp int, limit float64) bool { return math.Abs(x.Sub(y.Ldexp(exp)).Hi) <= limit }
	mean := func(s *gram.Sums, j int) dd.Num { return s.At(j, gram.Ones).Div(s.At(gram.Ones, gram.Ones)) }
	covariance := func(s *gram.Sums, i, j int) dd.Num {
		return s.At(i, j).Div(s.At(gram.Ones, gram.Ones)).Sub(mean(s, i).Mul(mean(s, j)))
	}
	// sumError is the sums' own error in column j of a, or column k of b, as a standard deviation in a's units.
	sumError := func(j, k int) float64 {
		return p.Error(j)/math.Sqrt(p.Weight()) + dd.Ldexp(q.Error(k)/math.Sqrt(q.Weight()), q.Axes[k].Exp-p.Axes[j].Exp)
	}
	sd := func(j int) float64 { return math.Sqrt(math.Abs(covariance(p, j, j).Hi)) }
	sameCovariance := func(i, j, k, l int) bool {
		return agree(covariance(p, i, j), covariance(q, k, l), q.Axes[k].Exp+q.Axes[l].Exp-p.Axes[i].Exp-p.Axes[j].Exp, tolerance*sd(i)*sd(j)+4*sumError(i, k)*sumError(j, l))
	}
	sameColumn := func(j, k int) bool {
		return sameCovariance(j, j, k, k) &&
			agree(mean(p, j).Plus(p.Axes[j].Shift), mean(q, k).Plus(q.Axes[k].Shift), q.Axes[k].Exp-p.Axes[j].Exp, tolerance*sd(j)+sumError(j, k))
	}
	if !agree(p.At(gram.Ones, gram.Ones), q.At(gram.Ones, gram.Ones), q.WeightExp-p.WeightExp, tolerance*p.Weight()) ||
		!(math.Abs(p.LogWeight-q.LogWeight) <= 1e-9*(p.Count+math.Abs(p.LogWeight))) || !sameColumn(a.Y(), b.Y()) {
		return false
	}
	names := b.Model.Names()
	for j := 1; j < a.Y(); j++ {
		k := slices.Index(names, a.Model.Name(j)) + 1
		if k != model.NoColumn && a.Model.TermOf(j).Name != "" && sameColumn(j, k) && !sameCovariance(j, a.Y(), k, b.Y()) {
			return false
		}
	}
	return true
}

// Summary returns the table of the coefficients, and the statistics of the fit.
func (f *Fit) Summary() string {
	if f == None {
		return NoFit
	}
	x, e, score := &f.solution, f.Table(), f.Score()
	e.names = f.Names()
	if x.Model.ThroughOrigin {
		e.names, e.coef, e.stdErr = e.names[1:], e.coef[1:], e.stdErr[1:]
	}
	var lines []string
	if x.Model.Form.LogY() {
		lines = append(lines, "fitted to ln y")
	}
	lines = append(lines, f.absorbedLine())
	r2 := "R² " + report.Number(f.R2())
	switch {
	case x.Ridge() > 0 || !f.testable() && x.Constraints == nil:
		lines = append(lines, "RSS "+report.Number(score.RSS())+", "+r2)
	case x.Constraints != nil && x.KnownScale:
		lines = append(lines, "χ² "+report.Number(score.RSS())+", "+r2)
	case x.Constants() == 0 && !x.Model.Terms.Has(model.Constant) || x.Model.ThroughOrigin:
		lines = append(lines, score.ScaleLine(), "uncentred "+r2+", adjusted "+report.Number(f.AdjR2()))
	default:
		lines = append(lines, score.ScaleLine(), r2+", adjusted "+report.Number(f.AdjR2()))
	}
	if test := f.FTest(); !x.KnownScale && !math.IsNaN(test.P) {
		lines = append(lines, test.String())
	}
	if digits := f.Digits(); digits < 15 {
		lines = append(lines, fmt.Sprintf("the arithmetic is sure of only %.0f digits", math.Floor(digits)))
	}
	return e.Summary(append(append(lines, f.caveats()...), f.LeftOutLines()...)...)
}

// LogValue returns the group of the coefficients and the main statistics. A trend has its slope, in a unit that suits it.
func (f *Fit) LogValue() slog.Value {
	if f == None {
		return slog.StringValue(NoFit)
	}
	e, score := f.Table(), f.Score()
	statistics := []slog.Attr{report.Float("rows", score.Count), slog.Int("df", score.DF()), report.Float("sigma", score.Sigma()), report.Float("r2", f.R2())}
	if f.solution.Model.Form == model.TrendForm {
		middle, per, unit := f.trendUnits()
		return slog.GroupValue(append([]slog.Attr{report.Float("slope", f.SlopePer(per)), report.Float("stderr", e.stdErr[1]*float64(per)), slog.String("per", unit),
			slog.Time("at", middle), report.Float("value", f.AtTime(middle))}, statistics...)...)
	}
	e.names = f.Names()
	return e.LogValue(statistics...)
}

// caveats say why a statistic is NaN, or does not mean what it usually does.
func (f *Fit) caveats() (lines []string) {
	x, missing := &f.solution, "no standard errors or tests: "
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
	return append(lines, f.ErrorsLine(), HeldLine(f.Names(), f.AtBound()))
}

// HeldLine is the line of a summary that lists the coefficients at a bound, if there are any.
func HeldLine(names []string, held []int) string {
	if len(held) == 0 {
		return ""
	}
	return "a bound holds back " + report.List(names, held) + "; any errors take that as fixed"
}

// LeftOutLines are the lines of a summary for the rows that were missing and the columns that were dropped, if any were.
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
