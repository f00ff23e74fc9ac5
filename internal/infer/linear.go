package infer

import (
	"fmt"
	"math"
	"strings"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/report"
)

// These are the statistics of a least-squares fit.

// Score returns the fit's. With a penalty or an active bound it has no estimate of σ.
func (f *Fit) Score() Score {
	x := &f.solution
	s := NewScore(x.RSS, x.Unit(), x.Sums.Count, x.Rank(), x.KnownScale)
	if x.Constraints != nil {
		s.Dispersion = dd.Of(math.NaN())
	}
	return s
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
	if f.solution.Constraints != nil {
		return math.NaN()
	}
	return f.Score().NormalLogLik(f.solution.Sums.LogWeight)
}

// FTest tests the fit against the constant alone, or against y = 0.
func (f *Fit) FTest() Test {
	x := &f.solution
	if x.Constraints != nil {
		return NoTest
	}
	return f.Score().TestGain(x.TSS.Sub(x.RSS), x.Rank()-x.Constants())
}

// ChiSquare tests the residuals against the sigmas.
func (f *Fit) ChiSquare() Test {
	if f.solution.Constraints != nil {
		return NoTest
	}
	return f.Score().ChiSquare()
}

// Compare tests two nested fits.
func (f *Fit) Compare(o *Fit) (Test, error) {
	if f.solution.Constraints != nil || o.solution.Constraints != nil {
		return NoTest, fmt.Errorf("%w: the test does not hold for a fit with a penalty or an active bound", check.ErrDomain)
	}
	return Compare(f.Score(), o.Score(), f.SameResponse(o))
}

// SameResponse compares the weights' sum, and the first two moments of y.
func (f *Fit) SameResponse(o *Fit) bool {
	a, b := &f.solution, &o.solution
	squares, weight := a.Sums.Uncentred(a.Y()), a.Sums.Weight()
	agree := func(x, y float64, exp int, scale float64) bool { return math.Abs(x-dd.Ldexp(y, exp)) <= 1e-12*scale }
	ya, yb := a.YAxis(), b.YAxis()
	return agree(weight, b.Sums.Weight(), b.Sums.WeightExp-a.Sums.WeightExp, weight) &&
		agree(ya.Shift+a.Sums.Mean(a.Y()), yb.Shift+b.Sums.Mean(b.Y()), yb.Exp-ya.Exp, math.Sqrt(squares/weight)) &&
		agree(squares, b.Sums.Uncentred(b.Y()), 2*(b.Unit()-a.Unit()), squares)
}

// Summary returns the table of the coefficients, and the statistics of the fit.
func (f *Fit) Summary() string {
	if f == None {
		return NoFit
	}
	x, e, score := &f.solution, f.Table(), f.Score()
	e.names = f.Names()
	if x.Model.NoConstant {
		e.names, e.coef, e.stdErr = e.names[1:], e.coef[1:], e.stdErr[1:]
	}
	var lines []string
	if x.Model.Form.LogY() {
		lines = append(lines, "fitted to ln y")
	}
	r2 := "R² " + report.Number(f.R2())
	if x.Constraints != nil {
		return e.Summary(append(lines, "RSS "+report.Number(score.RSS())+", "+r2, f.constraintsLine())...)
	}
	if x.Constants() == 0 {
		r2 = "uncentred " + r2
	}
	lines = append(lines, score.ScaleLine(), r2+", adjusted "+report.Number(f.AdjR2()))
	if test := f.FTest(); !x.KnownScale && !math.IsNaN(test.P) {
		lines = append(lines, test.String())
	}
	if digits := f.Digits(); digits < 15 {
		lines = append(lines, fmt.Sprintf("the arithmetic is sure of only %.0f digits", math.Floor(digits)))
	}
	return e.Summary(append(lines, f.DroppedLine())...)
}

func (f *Fit) constraintsLine() string {
	var reasons []string
	if ridge := f.solution.Ridge(); ridge > 0 {
		reasons = append(reasons, "the ridge penalty "+report.Number(ridge)+" biases the coefficients")
	}
	if held := f.AtBound(); held != nil {
		reasons = append(reasons, "a bound holds back "+report.List(f.Names(), held))
	}
	return "no standard errors or tests: " + strings.Join(reasons, ", and ")
}

// DroppedLine is the line of a summary that lists the dropped columns, if there are any.
func (f *Fit) DroppedLine() string {
	if len(f.solution.Dropped) == 0 {
		return ""
	}
	return "dropped, as dependent on earlier columns: " + report.List(f.Names(), f.Dropped())
}
