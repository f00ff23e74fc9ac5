package lsq

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/report"
)

// tDF is the degrees of freedom of the t distribution, which is the normal one if the scale is known.
func (r *Result) tDF() float64 {
	if r.knownScale {
		return math.Inf(1)
	}
	return r.df()
}

// estimates has all but the covariance.
func (r *Result) estimates() Estimates {
	if r.empty() {
		return Estimates{}
	}
	return Estimates{names: r.Names(), coef: r.coef, stdErr: r.uncertainty().stdErr, df: r.tDF()}
}

// TValues returns each coefficient over its standard error. Under [Sigmas] that is a z value.
func (r *Result) TValues() []float64 { return r.estimates().TValues() }

// PValues returns the two-sided p-value for each coefficient being 0: from
// Student's t, or under [Sigmas] from the normal distribution.
func (r *Result) PValues() []float64 { return r.estimates().PValues() }

// CoefIntervals returns a confidence interval for each coefficient, at a level such as 0.95.
// The ends are NaN if the level is not between 0 and 1.
func (r *Result) CoefIntervals(level float64) (lo, hi []float64) {
	return r.estimates().CoefIntervals(level)
}

// Covariance returns the covariance matrix of the coefficients, σ²·(MᵀWM)⁻¹,
// with σ = 1 under [Sigmas]. The row and column of a dropped coefficient are NaN.
func (r *Result) Covariance() [][]float64 {
	if r.empty() {
		return nil
	}
	c, exps := r.toCallerBothWays(r.uncertainty().inverse), r.exps(nil)
	scale, exp := r.noise()
	variance, se := scale.Mul(scale), r.uncertainty().stdErr
	covariance := make([][]float64, len(se))
	for i := range covariance {
		for j := range se {
			v := dd.Ldexp(c[(max(i, j)+1)*r.y()+min(i, j)+1].Mul(variance).Hi, exps[i+1]+exps[j+1]+2*(exp+headroom))
			if math.IsNaN(se[i] + se[j]) {
				v = math.NaN()
			} else if math.Abs(v)/se[i] < 1e-26*se[j] { // a correlation that is only rounding
				v = 0
			}
			covariance[i] = append(covariance[i], v)
		}
	}
	return covariance
}

// AdjR2 returns R² adjusted for the number of coefficients.
func (r *Result) AdjR2() float64 {
	if r.empty() {
		return math.NaN()
	}
	return r.meanSquare().Times(float64(r.constants()) - r.sums.Count).Div(r.tss).Plus(1).Hi
}

// LogLik returns the log-likelihood of the fit for normal errors. Their
// variance is taken as RSS/n, unless [Sigmas] gave it.
func (r *Result) LogLik() float64 {
	if r.empty() {
		return math.NaN()
	}
	n := r.sums.Count
	switch {
	case r.constraints != nil:
		return math.NaN()
	case r.knownScale:
		return (r.sums.LogWeight - r.RSS() - n*dd.Ln2Pi.Hi) / 2
	case r.rss.Hi == 0:
		return math.Inf(1)
	}
	logVariance := r.rss.Div(dd.Of(n)).Log().Add(dd.Ln2.Times(float64(2 * r.unit())))
	return logVariance.Add(dd.Ln2Pi).Plus(1).Times(-n / 2).Plus(r.sums.LogWeight / 2).Hi
}

// AIC returns −2·LogLik + 2k. As in R, the k parameters include σ if it was estimated.
func (r *Result) AIC() float64 { return r.criterion(func(float64) float64 { return 2 }) }

// BIC returns −2·LogLik + k·ln n, with k as for [Result.AIC].
func (r *Result) BIC() float64 { return r.criterion(math.Log) }

func (r *Result) criterion(price func(n float64) float64) float64 {
	if r.empty() {
		return math.NaN()
	}
	k := float64(r.rank())
	if !r.knownScale {
		k++
	}
	return k*price(r.sums.Count) - 2*r.LogLik()
}

// A Test is the outcome of an F test, or of a χ² test where the scale is known.
type Test struct {
	Statistic float64
	DF        int     // of χ², or of F's numerator
	ErrorDF   int     // of F's denominator, or 0 for a χ² test
	P         float64 // the chance of so large a statistic if the simpler model holds
}

// String returns the test on one line.
func (t Test) String() string {
	if t.ErrorDF == 0 {
		return fmt.Sprintf("χ² %s on %d degrees of freedom, p %s", report.Number(t.Statistic), t.DF, report.Short(t.P))
	}
	return fmt.Sprintf("F %s on %d and %d degrees of freedom, p %s", report.Number(t.Statistic), t.DF, t.ErrorDF, report.Short(t.P))
}

var noTest = Test{Statistic: math.NaN(), P: math.NaN()}

// FTest tests the fit against the constant alone, or against y = 0 if it has
// no constant. Under [Sigmas] it is the χ² test of the same question.
func (r *Result) FTest() Test {
	if r.empty() || r.constraints != nil {
		return noTest
	}
	return r.testGain(r.tss.Sub(r.rss), r.rank()-r.constants())
}

// testGain tests a fall in the RSS, in the units of the sums, that took df more coefficients.
func (r *Result) testGain(gain dd.Num, df int) Test {
	t := Test{DF: df}
	if r.knownScale {
		t.Statistic = dd.Ldexp(gain.Hi, 2*r.unit())
		t.P = dist.ChiSquareTail(t.Statistic, float64(df))
		return t
	}
	t.ErrorDF, t.Statistic = r.DF(), gain.Hi/float64(df)/r.meanSquare().Hi
	t.P = dist.FTail(t.Statistic, float64(df), r.df())
	return t
}

// ChiSquare tests whether the residuals are as small as the [Sigmas] say. A
// small P means that the model or the sigmas are wrong. Without Sigmas it is NaN.
func (r *Result) ChiSquare() Test {
	if r.empty() || !r.knownScale || r.constraints != nil {
		return noTest
	}
	return Test{Statistic: r.RSS(), DF: r.DF(), P: dist.ChiSquareTail(r.RSS(), r.df())}
}

// Compare tests whether the larger of two nested fits explains more than the
// smaller, as R's anova does. Both must have the same y and weights, and the
// smaller model must be a special case of the larger. Either may be the receiver.
func (r *Result) Compare(other *Result) (Test, error) {
	if r.empty() || other.empty() {
		return noTest, errNoFit
	}
	if r.constraints != nil || other.constraints != nil {
		return noTest, fmt.Errorf("%w: the test does not hold for a fit with a penalty or an active bound", ErrDomain)
	}
	large, small := r, other
	if small.rank() > large.rank() {
		large, small = small, large
	}
	if !large.sameResponse(small) {
		return noTest, fmt.Errorf("%w: the fits have different rows, weights or y, and cannot be compared", ErrShape)
	}
	gain := small.rss.Ldexp(2 * (small.unit() - large.unit())).Sub(large.rss)
	if small.rank() == large.rank() || gain.Hi < -1e-12*large.rss.Hi {
		return noTest, fmt.Errorf("%w: neither fit is a special case of the other, with fewer coefficients", ErrShape)
	}
	if gain.Hi < 0 {
		gain = dd.Num{}
	}
	return large.testGain(gain, large.rank()-small.rank()), nil
}

// sameResponse compares the count, the weights' sum, and the first two moments of y.
func (r *Result) sameResponse(o *Result) bool {
	a, b := &r.sums, &o.sums
	squares, weight := a.Uncentred(r.y()), a.Weight()
	agree := func(x, y float64, exp int, scale float64) bool { return math.Abs(x-dd.Ldexp(y, exp)) <= 1e-12*scale }
	ya, yb := a.Axes[r.y()], b.Axes[o.y()]
	return a.Count == b.Count && r.knownScale == o.knownScale &&
		agree(weight, b.Weight(), b.WeightExp-a.WeightExp, weight) &&
		agree(ya.Shift+a.Mean(r.y()), yb.Shift+b.Mean(o.y()), yb.Exp-ya.Exp, math.Sqrt(squares/weight)) &&
		agree(squares, b.Uncentred(o.y()), 2*(o.unit()-r.unit()), squares)
}
