package infer

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/wire"
)

// A SmallSample holds the rules for a likelihood that has estimated a scale or a shape, among K parameters, from M
// values. Each rule is the one that is exact for a linear model with normal noise, and tends to the usual one as M
// grows. With no more values than parameters, the rules give NaN.
//
// The zero value has the usual rules, of the normal distribution and χ², for a likelihood whose scale is known.
type SmallSample struct{ M, K float64 }

// Applies reports whether the rules differ from the usual ones.
func (s SmallSample) Applies() bool { return s.K > 0 }

// tooFew reports whether no value is left over to judge the scale by.
func (s SmallSample) tooFew() bool { return s.Applies() && !(s.M > s.K) }

// Scale returns what the rules make of Wald's standard errors. The maximum of a normal likelihood understates σ by
// √(M/(M − K)). With that factor and t on M − K degrees of freedom, Wald's interval is exact for a linear model, and
// good for others. The factor is NaN unless M exceeds K.
func (s SmallSample) Scale() Scale {
	switch {
	case !s.Applies():
		return Scale{Sigma: 1, DF: math.Inf(1)}
	case s.tooFew():
		return Scale{Sigma: math.NaN(), DF: s.M - s.K}
	}
	return Scale{Sigma: math.Sqrt(s.M / (s.M - s.K)), DF: s.M - s.K}
}

// Widen returns e with the tests and intervals of the rules. Its standard errors stay as they are.
func (s SmallSample) Widen(e Estimates) Estimates {
	if !s.Applies() {
		return e
	}
	scale := s.Scale()
	e.df = scale.DF
	e.widening = scale.Sigma
	return e
}

// WaldCritical returns the number of standard errors on each side of Wald's interval at a level.
func (s SmallSample) WaldCritical(level float64) float64 {
	scale := s.Scale()
	return dist.Critical(level, scale.DF) * scale.Sigma
}

// RatioCritical returns the root of the rise in −2·ln L at the ends of a profile interval.
// For a linear model that rise is M·ln(1 + t²/(M − K)), where t is Student's.
func (s SmallSample) RatioCritical(level float64) float64 {
	if !s.Applies() {
		return dist.Critical(level, math.Inf(1))
	}
	t := dist.Critical(level, s.M-s.K)
	return math.Sqrt(s.M * math.Log1p(t*t/(s.M-s.K)))
}

// RatioTest returns a likelihood-ratio test with the p-value of the rules, which are those of the larger fit.
// For a linear model, the statistic is M·ln(1 + DF·F/(M − K)), where F is Fisher's.
func (s SmallSample) RatioTest(test Test) (Test, error) {
	if s.tooFew() {
		return NoTest, fmt.Errorf("%w: the test needs more uncensored values than parameters", check.ErrTooFewRows)
	}
	if s.Applies() {
		df, spare := float64(test.DF), s.M-s.K
		test.P = dist.FTail(math.Expm1(test.Statistic/s.M)*spare/df, df, spare)
	}
	return test, nil
}

// AtLimit returns a likelihood-ratio test of one parameter against a limit at the edge of its family. Nothing lies
// beyond the limit, so half of its samples give a statistic of 0, and p is half that of χ². In a small sample more
// than half do, so the test needs no other rule.
func AtLimit(test Test) Test {
	if test.Statistic > 0 {
		test.P /= 2
	}
	return test
}

// Line returns the line of a summary that says why the rules give NaN, or "" if they do not.
func (s SmallSample) Line() string {
	if !s.tooFew() {
		return ""
	}
	return fmt.Sprintf("no intervals or tests: %s uncensored values are too few for %s parameters",
		report.Number(s.M), report.Number(s.K))
}

// Code saves or loads the rules, as the codec directs.
func (s *SmallSample) Code(c *wire.Codec) {
	c.Finite(&s.M)
	c.Float(&s.K, check.MaxColumns+1)
	c.Require(s.M >= 0 && s.K >= 0, "sample size")
}
