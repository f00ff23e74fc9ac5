package infer

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/wire"
)

// A Score says how well a fit of any kind did. The fit's tests, information criteria and comparisons follow
// from it.
type Score struct {
	Loss       dd.Num  // the RSS or the deviance, in units of 4^Exp
	Dispersion dd.Num  // an estimate of σ² in the same units, or NaN if the fit has none
	Exp        int     // the power of two that is kept apart from σ
	Tolerance  float64 // by how much Loss may be above the minimum
	Count      float64 // of the observations
	Rank       int     // the parameters that were estimated, apart from σ
	Spent      float64 // the degrees of freedom that the parameters take from the loss: Rank, unless rows have faded
	KnownScale bool    // σ is 1, whatever the estimate says
}

// NewScore returns the score of a sum of squares, in units of 4^exp.
func NewScore(rss dd.Num, exp int, count float64, rank int, knownScale bool) Score {
	const tolerance = 1e-12 // two sums of squares that differ by a smaller share count as equal; this is empirical
	s := Score{
		Loss:       rss,
		Dispersion: dd.Of(math.NaN()),
		Exp:        exp,
		Tolerance:  tolerance * rss.Hi,
		Count:      count,
		Rank:       rank,
		Spent:      float64(rank),
		KnownScale: knownScale,
	}
	if s.df() > 0 {
		s.Dispersion = rss.Div(dd.Of(s.df()))
	}
	return s
}

// NoScore is the score of a nil or zero result.
var NoScore = NewScore(dd.Of(math.NaN()), 0, 0, 0, false)

// df returns the residual degrees of freedom as a float64, which holds them even where an int has 32 bits.
func (s Score) df() float64 { return s.Count - float64(s.Rank) }

// N returns the number of observations. It is rounded down if rows have faded, as the degrees of freedom are.
func (s Score) N() int { return wholeCount(s.Count) }

// DF returns the residual degrees of freedom.
func (s Score) DF() int { return wholeCount(s.df()) }

// wholeCount rounds a count down, to an int that is not negative.
func wholeCount(count float64) int {
	if count >= math.MaxInt {
		return math.MaxInt
	}
	return int(max(0, count))
}

// ErrorDF returns the degrees of freedom of the t distribution, or +Inf for the normal distribution if the
// scale is known.
func (s Score) ErrorDF() float64 {
	if s.KnownScale {
		return math.Inf(1)
	}
	return s.df()
}

// RSS returns the loss in the caller's units.
func (s Score) RSS() float64 { return dd.Ldexp(s.Loss.Hi, 2*s.Exp) }

// Sigma returns the root of the dispersion, in the caller's units.
func (s Score) Sigma() float64 { return dd.Ldexp(s.Dispersion.Sqrt().Hi, s.Exp) }

// NormalLogLik returns the log-likelihood for normal errors, given Σ ln w. Their variance is RSS/n, unless it is known.
func (s Score) NormalLogLik(logWeight float64) float64 {
	switch n := s.Count; {
	case s.KnownScale || math.IsNaN(s.Loss.Hi):
		return (logWeight - s.RSS() - n*dd.Ln2Pi.Hi) / 2
	case s.Loss.Hi == 0:
		return math.Inf(1)
	default:
		logVariance := s.Loss.Div(dd.Of(n)).Log().Add(dd.Ln2.Times(float64(2 * s.Exp)))
		return logVariance.Add(dd.Ln2Pi).Plus(1).Times(-n / 2).Plus(logWeight / 2).Hi
	}
}

// AIC returns −2·logLik + 2k. The k parameters include σ if it was estimated.
func (s Score) AIC(logLik float64) float64 { return s.parameters()*2 - 2*logLik }

// BIC returns −2·logLik + k·ln n.
func (s Score) BIC(logLik float64) float64 { return s.parameters()*math.Log(s.Count) - 2*logLik }

// parameters returns the number of parameters that AIC and BIC count.
func (s Score) parameters() float64 {
	if s.KnownScale {
		return float64(s.Rank)
	}
	return float64(s.Rank + 1)
}

// Test has the fields of lsq.Test, which documents them.
type Test struct {
	Statistic   float64
	DF, ErrorDF int
	P           float64
}

// NoTest is a test that does not apply.
var NoTest = Test{Statistic: math.NaN(), P: math.NaN()}

// String returns the test on one line.
func (t Test) String() string {
	if math.IsNaN(t.P) || t == (Test{}) {
		return "no test"
	}
	if t.DF == 0 { // which is a test of goodness of fit, by simulation
		return fmt.Sprintf("distance %s, p %s", report.Number(t.Statistic), report.Short(t.P))
	}
	if t.ErrorDF == 0 {
		return fmt.Sprintf("χ² %s on %d degrees of freedom, p %s",
			report.Number(t.Statistic), t.DF, report.Short(t.P))
	}
	return fmt.Sprintf("F %s on %d and %d degrees of freedom, p %s",
		report.Number(t.Statistic), t.DF, t.ErrorDF, report.Short(t.P))
}

// TestGain tests a fall in the loss that took df more parameters: by χ² if the scale is known, and otherwise by F.
// By chance alone the loss would fall by spent·σ².
func (s Score) TestGain(gain dd.Num, df int, spent float64) Test {
	if spent != float64(df) {
		gain = gain.Times(float64(df) / spent)
	}
	if s.KnownScale {
		statistic := dd.Ldexp(gain.Hi, 2*s.Exp)
		return Test{Statistic: statistic, DF: df, P: dist.ChiSquareTail(statistic, float64(df))}
	}
	f := gain.Hi / float64(df) / s.Dispersion.Hi
	return Test{Statistic: f, DF: df, ErrorDF: s.DF(), P: dist.FTail(f, float64(df), s.df())}
}

// ChiSquare tests whether the residuals are as small as a known scale says.
func (s Score) ChiSquare() Test {
	if !s.KnownScale {
		return NoTest
	}
	return Test{Statistic: s.RSS(), DF: s.DF(), P: dist.ChiSquareTail(s.RSS(), s.df())}
}

// Compare tests the larger of two nested fits against the smaller. The caller says whether they had the same data.
func Compare(large, small Score, sameData bool) (Test, error) {
	if small.Rank > large.Rank {
		large, small = small, large
	}
	switch {
	case large.Count == 0 || small.Count == 0:
		return NoTest, check.ErrNoFit
	case !sameData || large.Count != small.Count || large.KnownScale != small.KnownScale:
		return NoTest, fmt.Errorf("%w: the fits have different rows, y, weights or offsets, and cannot be compared",
			check.ErrShape)
	}
	gain := small.Loss.Ldexp(2 * (small.Exp - large.Exp)).Sub(large.Loss)
	if small.Rank == large.Rank || gain.Hi < -large.Tolerance {
		return NoTest, fmt.Errorf("%w: neither fit is a special case of the other, with fewer coefficients",
			check.ErrShape)
	}
	if gain.Hi < 0 {
		gain = dd.Num{}
	}
	return large.TestGain(gain, large.Rank-small.Rank, large.Spent-small.Spent), nil
}

// ScaleLine is the line of a summary that gives σ, or tests it if it is known.
func (s Score) ScaleLine() string {
	if s.KnownScale {
		return s.ChiSquare().String() + ", for the given sigmas"
	}
	return fmt.Sprintf("σ %s on %d degrees of freedom", report.Number(s.Sigma()), s.DF())
}

// Code saves or loads the score, as the codec directs.
func (s *Score) Code(c *wire.Codec) {
	c.Statistics(&s.Loss.Hi, &s.Loss.Lo, &s.Dispersion.Hi, &s.Dispersion.Lo, &s.Tolerance, &s.Count, &s.Spent)
	c.Int(&s.Exp, math.MinInt16, math.MaxInt16)
	c.Int(&s.Rank, 0, check.MaxColumns)
	c.Bool(&s.KnownScale)
}
