package infer

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// This file holds the statistics and the tests that follow from the RSS of a least-squares fit.

// Score returns the fit's RSS, with its degrees of freedom and the estimate of σ².
func (f *Fit) Score() Score {
	if f.covariance.meat != nil {
		return f.score(f.uncertainty())
	}
	return f.score(nil)
}

// score returns the fit's score. It reads u only if the covariance has a meat, and otherwise u may be nil.
func (f *Fit) score(u *uncertainty) Score {
	x := &f.solution
	s := NewScore(x.RSS, x.Unit(), x.Sums.Count, x.Rank(), x.KnownScale)
	if f.covariance.meat != nil && x.Faded {
		s.Spent = u.inverse.spent
		s.Dispersion = x.RSS.Div(dd.Of(s.Count - s.Spent))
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
	if f.HasSandwich() {
		return f.waldOfAll()
	}
	score := f.Score()
	constant := float64(x.Constants()) // the degrees of freedom that the constant alone takes from the RSS
	if f.covariance.meat != nil {
		constant *= f.covariance.meat[0].Hi / x.Sums.Weight()
	}
	return score.TestGain(x.TSS.Sub(x.RSS), x.Rank()-x.Constants(), score.Spent-constant)
}

// ChiSquare tests whether the residuals are as small as the caller's sigmas say.
func (f *Fit) ChiSquare() Test {
	if !f.testable() {
		return NoTest
	}
	return f.Score().ChiSquare()
}
