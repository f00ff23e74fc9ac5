package glm

import (
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
)

// Compare is the likelihood-ratio test of two nested fits: a χ² test of the
// fall in deviance, or an F test where the dispersion is estimated. Both must
// have the same family, y, weights and offset. Either may be the receiver.
//
// A Poisson fit may be compared with a negative binomial one, which tests for overdispersion.
// With the same columns P is half that of χ², as no size is beyond +Inf. In any other
// test of a negative binomial fit, P allows for the error of the size, and is above that of χ².
func (r *Result) Compare(other *Result) (lsq.Test, error) {
	a, b := r.orNone(), other.orNone()
	if err := checkComparable(a, b); err != nil {
		return lsq.Test(infer.NoTest), err
	}
	scoreA, scoreB := a.scoreWithSize(), b.scoreWithSize()
	if a.hasSize() || b.hasSize() { // deviances at different sizes are not on one scale
		scoreA, scoreB = withLogLik(scoreA, a.LogLik()), withLogLik(scoreB, b.LogLik())
	}
	test, err := infer.Compare(scoreA, scoreB, sameRows(a, b))
	if err != nil {
		return lsq.Test(test), err
	}
	larger, smaller := a, b
	if scoreB.Rank > scoreA.Rank {
		larger, smaller = b, a
	}
	if smaller.hasSize() && !larger.hasSize() {
		return lsq.Test(infer.NoTest), fmt.Errorf("%w: neither fit is a special case of the other", lsq.ErrShape)
	}
	if larger.hasSize() && !smaller.hasSize() && test.DF == 1 {
		return lsq.Test(infer.AtLimit(test)), nil
	}
	test, err = larger.small.RatioTest(test)
	return lsq.Test(test), err
}

// checkComparable requires two fits to be of kinds for which the likelihood-ratio test holds.
func checkComparable(a, b *Result) error {
	bothFitted := a != none && b != none
	switch {
	case a.firth || b.firth || a.ridge() > 0 || b.ridge() > 0:
		return fmt.Errorf("%w: the test does not hold for a fit with a penalty", lsq.ErrDomain)
	case bothFitted && (a.family.code != b.family.code || a.quasi != b.quasi):
		return fmt.Errorf("%w: the fits have different families, and cannot be compared", lsq.ErrShape)
	case a.linear.HasSandwich() || b.linear.HasSandwich():
		return infer.ErrSandwich
	}
	return nil
}

// withLogLik returns a score whose loss is −2·logLik, in place of the deviance.
func withLogLik(s infer.Score, logLik float64) infer.Score {
	s.Loss = dd.Of(-2 * logLik)
	s.Tolerance = 1e-6 + 1e-12*math.Abs(logLik)
	return s
}

// sameRows reports whether two fits had the same observations.
// Digests from different versions of the saved form cannot be compared, so then it goes by some totals.
func sameRows(a, b *Result) bool {
	if sameVersion := (a.digest < 0) == (b.digest < 0); sameVersion {
		return a.digest == b.digest
	}
	near := func(x, y float64) bool { return math.Abs(x-y) <= 1e-9*(1+math.Abs(x)) }
	return near(a.weight, b.weight) && near(a.total, b.total) && near(a.saturated, b.saturated)
}
