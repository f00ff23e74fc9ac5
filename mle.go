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
	for i, x := range counts {
		if x < 0 {
			return PoissonEstimate{}, check.Domain("the count", i, float64(x), "0 or more")
		}
		var carry uint64
		low, carry = bits.Add64(low, uint64(x), 0)
		high += carry
	}
	total := dd.Uint128(high, low)
	n := dd.Of(float64(len(counts)))
	lambda := total.Div(n)
	e := PoissonEstimate{N: len(counts), Lambda: lambda.Hi, StdErr: total.Sqrt().Div(n).Hi}
	if total.Hi > 0 { // the terms cancel to 1 part in λ·ln λ, which double-double has room for
		e.LogLik = total.Mul(lambda.Log().Plus(-1)).Sub(dist.SumLogFactorials(counts)).Hi
	}
	return e, nil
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
// is greatest where m is the mean of the values, and σ² is their mean squared deviation from it.
// That is the least-squares fit of a constant, and it has the accuracy of [Fit].
func NormalMLE(x []float64) (NormalEstimate, error) {
	if mean, ok := certainMean(x); ok {
		return newNormalEstimate(len(x), mean, squaredDeviations(x, mean), 0), nil
	}
	return fitConstant(x)
}

// certainMean returns the mean of a short sample, and reports whether it is certain to the last digit. It also
// requires a scale at which squared deviations neither overflow nor underflow.
//
// The rounding error of each addition is found exactly. Only the sum of those errors rounds, by at most n·u times
// the sum of their magnitudes. So it is exact for whole numbers, and for values that are nearly equal.
func certainMean(x []float64) (mean float64, ok bool) {
	const mostValues = 256 // beyond this many, the vector loops of a fit are quicker
	if len(x) > mostValues {
		return 0, false
	}
	var sum, lost, lostSize, size float64
	for _, v := range x {
		s := dd.Sum(sum, v)
		sum = s.Hi
		lost += s.Lo
		lostSize += math.Abs(s.Lo)
		size += math.Abs(v)
	}
	n := float64(len(x))
	total := dd.Sum(sum, lost)
	ok = n*dd.U*lostSize <= certainShare*math.Abs(total.Hi) && size > 0x1p-300 && size < 0x1p300
	return total.Div(dd.Of(n)).Hi, ok
}

// squaredDeviations returns Σ(x − m)² about the exact mean m.
// That is Σd² − (Σd)²/n, for the deviations d from the rounded mean.
//
// No value is nearer to the mean than its rounding is, so the subtraction loses at most one bit. Σd² is within about
// n²u² of itself. The second term matters only if the deviations are a few ulps, and then their sum is exact.
func squaredDeviations(x []float64, mean float64) dd.Num {
	var squares, lost, sum float64
	for _, v := range x {
		d := dd.Sum(v, -mean)
		square := dd.Product(d.Hi, d.Hi)
		s := dd.Sum(squares, square.Hi)
		squares = s.Hi
		lost += s.Lo + (square.Lo + float64(2*d.Hi*d.Lo))
		sum += d.Hi
	}
	return dd.Ordered(squares, lost).Sub(dd.Product(sum, sum).Div(dd.Of(float64(len(x)))))
}

// fitConstant is NormalMLE by the general fit, which takes any length and scale, and reports bad input.
func fitConstant(x []float64) (NormalEstimate, error) {
	sample := rows.Open(&rows.Choice{}, parallel.Limits{})
	defer sample.Close()
	if err := sample.TakeValues(x); err != nil {
		return NormalEstimate{}, err
	}
	mean, err := leastSquares(sample, &solve.Settings{}, classical)
	if err != nil {
		return NormalEstimate{}, cmp.Or(check.Finite("x", x), err)
	}
	s := mean.Score()
	return newNormalEstimate(len(x), mean.Solution().OwnCoef()[0], s.Loss, s.Exp), nil
}

// newNormalEstimate returns the estimate for n values whose squared deviations, in units of 2^exp, add up to squares.
func newNormalEstimate(n int, mean float64, squares dd.Num, exp int) NormalEstimate {
	count := float64(n)
	variance := squares.Div(dd.Of(count))
	unbiased := squares.Div(dd.Of(count - 1))
	logLik := math.Inf(1)
	if squares.Hi != 0 { // ln L = −(n/2)·(ln σ² + ln 2π + 1)
		constant := dd.Ln2Pi.Plus(1).AddMul(dd.Ln2, dd.Of(float64(2*exp)))
		logLik = variance.Log().Add(constant).Times(-count / 2).Hi
	}
	return NormalEstimate{
		N:                n,
		Mean:             mean,
		StdErr:           dd.Ldexp(unbiased.Div(dd.Of(count)).Sqrt().Hi, exp),
		Variance:         dd.Ldexp(variance.Hi, 2*exp),
		UnbiasedVariance: dd.Ldexp(unbiased.Hi, 2*exp),
		LogLik:           logLik,
	}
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
