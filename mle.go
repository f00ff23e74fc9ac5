package lsq

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// A PoissonEstimate is the maximum-likelihood estimate of a Poisson rate.
type PoissonEstimate struct {
	N      int     // the number of counts
	Lambda float64 // their mean
	StdErr float64 // √(λ/n)
	LogLik float64 // ln L at Lambda
}

// PoissonMLE estimates the rate λ of independent Poisson counts. The log-likelihood
//
//	ln L = (Σx)·ln λ − nλ − Σ ln(x!)
//
// is greatest where λ is the mean count.
func PoissonMLE(counts []int) (PoissonEstimate, error) {
	if len(counts) == 0 {
		return PoissonEstimate{}, fmt.Errorf("%w: there are no counts", ErrTooFewRows)
	}
	var high, low uint64 // Σx in 128 bits
	var factorials dist.LogFactorials
	for i, x := range counts {
		if x < 0 {
			return PoissonEstimate{}, check.Domain("the count", i, float64(x), "0 or more")
		}
		var carry uint64
		low, carry = bits.Add64(low, uint64(x), 0)
		high += carry
		factorials.Add(int64(x))
	}
	total := fromUint128(high, low)
	n := dd.Of(float64(len(counts)))
	lambda := total.Div(n)
	e := PoissonEstimate{N: len(counts), Lambda: lambda.Hi, StdErr: total.Sqrt().Div(n).Hi}
	if total.Hi > 0 { // the terms cancel to 1 part in λ·ln λ, which double-double has room for
		e.LogLik = total.Mul(lambda.Log().Plus(-1)).Sub(factorials.Sum()).Hi
	}
	return e, nil
}

// fromUint128 returns high·2⁶⁴ + low as a double-double. The low word is halved, so that it fits in an int64.
func fromUint128(high, low uint64) dd.Num {
	return dd.Int(int64(low >> 1)).Scaled(2).Plus(float64(low & 1)).Plus(float64(high) * 0x1p64)
}

// String returns the rate, its standard error and the log-likelihood on one line.
func (e PoissonEstimate) String() string {
	return fmt.Sprintf("Poisson rate %s (std. error %s), log-likelihood %s, n = %d",
		report.Number(e.Lambda), report.Number(e.StdErr), report.Number(e.LogLik), e.N)
}

// Interval returns the exact (Garwood) confidence interval for λ, from the χ²
// distribution. Both ends are NaN if the level is not between 0 and 1.
func (e PoissonEstimate) Interval(level float64) (lo, hi float64) {
	const mostTotal = 1e40 // more than any slice of int can add up to

	n := float64(e.N)
	total := math.Round(e.Lambda * n)
	if check.Level(level) != nil || e.N < 1 || !(total >= 0 && total < mostTotal) {
		return math.NaN(), math.NaN()
	}
	tail := (1 - level) / 2
	if total > 0 {
		lo = dist.ChiSquareBelow(tail, 2*total) / (2 * n)
	}
	return lo, dist.ChiSquareAbove(tail, 2*total+2) / (2 * n)
}

// A NormalEstimate is the maximum-likelihood estimate of a normal distribution.
type NormalEstimate struct {
	N                int // the number of values
	Mean             float64
	StdErr           float64 // of the mean, √(UnbiasedVariance/n)
	Variance         float64 // Σ(x − Mean)²/n: the maximum-likelihood estimate, which is too small on average
	UnbiasedVariance float64 // Σ(x − Mean)²/(n − 1), or NaN for one value
	LogLik           float64 // ln L at Mean and Variance, or +Inf if the values are all equal
}

// NormalMLE estimates the mean m and the variance σ² of independent normal values. The log-likelihood
//
//	ln L = −(n/2)·ln(2πσ²) − Σ(x − m)²/(2σ²)
//
// is greatest at the least-squares fit of a constant, so it has the accuracy of [Fit].
func NormalMLE(x []float64) (NormalEstimate, error) {
	sample := rows.Open(&rows.Choice{}, parallel.Limits{})
	defer sample.Close()
	if err := sample.TakeValues(x); err != nil {
		return NormalEstimate{}, err
	}
	mean, err := leastSquares(sample, &solve.Settings{}, classical)
	if err != nil {
		return NormalEstimate{}, cmp.Or(check.Finite("x", x), err)
	}
	n := dd.Of(float64(len(x)))
	s := mean.Score()
	return NormalEstimate{
		N:                len(x),
		Mean:             mean.Solution().OwnCoef()[0],
		Variance:         dd.Ldexp(s.Loss.Div(n).Hi, 2*s.Exp),
		UnbiasedVariance: dd.Ldexp(s.Dispersion.Hi, 2*s.Exp),
		LogLik:           mean.LogLik(),
		StdErr:           dd.Ldexp(s.Dispersion.Div(n).Sqrt().Hi, s.Exp),
	}, nil
}

// String returns the mean with its standard error, both variances and the log-likelihood on one line.
func (e NormalEstimate) String() string {
	return fmt.Sprintf("normal mean %s (std. error %s), variance %s (unbiased %s), log-likelihood %s, n = %d",
		report.Number(e.Mean), report.Number(e.StdErr), report.Number(e.Variance), report.Number(e.UnbiasedVariance),
		report.Number(e.LogLik), e.N)
}

// MeanInterval returns the exact confidence interval for the mean, from
// Student's t. Both ends are NaN for one value, or a level that is not between 0 and 1.
func (e NormalEstimate) MeanInterval(level float64) (lo, hi float64) {
	half := dist.Critical(level, float64(e.N-1)) * e.StdErr
	return e.Mean - half, e.Mean + half
}

// VarianceInterval returns the exact confidence interval for the variance, from
// χ². Both ends are NaN for one value, or a level that is not between 0 and 1.
func (e NormalEstimate) VarianceInterval(level float64) (lo, hi float64) {
	if check.Level(level) != nil {
		return math.NaN(), math.NaN()
	}
	df := float64(e.N - 1)
	tail := (1 - level) / 2
	lo = e.UnbiasedVariance * (df / dist.ChiSquareAbove(tail, df))
	hi = e.UnbiasedVariance * (df / dist.ChiSquareBelow(tail, df))
	return lo, hi
}
