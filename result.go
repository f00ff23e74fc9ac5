package lsq

import (
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
)

// A Result is a finished fit. It never changes, is safe for concurrent use,
// and keeps none of the caller's data. Slices that it returns are the caller's
// own, with one entry for each column of the design. A statistic that the fit
// does not define is NaN, as are all those of a nil or zero Result.
type Result infer.Handle

func (r *Result) fit() *infer.Fit { return r.handle().Fit(solvers) }

func (r *Result) handle() *infer.Handle { return (*infer.Handle)(r) }

// Coef returns the coefficients.
func (r *Result) Coef() []float64 { return r.handle().Coef() }

// Names returns the names of the columns.
func (r *Result) Names() []string { return r.fit().Names() }

// Effects returns the fixed effects: the constant of each level of the factor that [Design.Absorb] added. It
// returns nil if there is no such factor.
func (r *Result) Effects() map[string]float64 { return r.fit().Effects() }

// Dropped returns the indices of the columns that [DropDependent] removed. Each has the coefficient 0 and a
// NaN standard error.
func (r *Result) Dropped() []int { return r.fit().Dropped() }

// AtBound returns the indices of the columns whose coefficients [Bounds] holds back. Such a coefficient may
// truly be off its bound, so all the standard errors, tests and intervals are those of the fit without bounds.
func (r *Result) AtBound() []int { return r.fit().AtBound() }

// Digits returns a lower bound on the decimal digits that the arithmetic got
// right: −log₁₀ of the largest error in any term cⱼ·Mⱼ, relative to the
// largest term or to y. It is at most 15.95, as a float64 holds no more. It
// says nothing about the noise in the data: for that, see [Result.StdErr].
func (r *Result) Digits() float64 { return r.fit().Digits() }

// StdErr returns the standard errors of the coefficients.
//
// They are all NaN for a [Ridge] fit. They are also NaN if no rows are spare to estimate the scale of the
// noise from, unless [Sigmas] gave it. A column that was dropped, or is at a bound, has NaN too.
// [Result.String] gives the reason.
func (r *Result) StdErr() []float64 { return r.fit().StdErr() }

// Covariance returns the covariance matrix of the coefficients. By default it is σ²·(MᵀWM)⁻¹, with σ = 1
// under [Sigmas]. The row and column of a dropped coefficient are NaN.
func (r *Result) Covariance() [][]float64 { return r.fit().Covariance() }

// TValues returns each coefficient divided by its standard error. Under [Sigmas] these are z values.
func (r *Result) TValues() []float64 { return r.fit().Table().TValues() }

// PValues returns the two-sided p-value for each coefficient being 0: from
// Student's t, or under [Sigmas] from the normal distribution.
func (r *Result) PValues() []float64 { return r.fit().Table().PValues() }

// CoefIntervals returns a confidence interval for each coefficient, at a level such as 0.95.
// The ends are NaN if the level is not between 0 and 1.
func (r *Result) CoefIntervals(level float64) (lo, hi []float64) {
	return r.fit().Table().CoefIntervals(level)
}

// N returns the number of observations that the fit used. A row of weight 0, or one that [SkipMissing] left out, is
// none, and a row with [Counts] is that many. After [NormalEquations.Forget], N is the sum of what remains of each
// row, rounded down.
func (r *Result) N() int { return r.handle().Values(solvers).N() }

// DF returns the residual degrees of freedom: [Result.N], less the coefficients that were estimated.
func (r *Result) DF() int { return r.fit().Score().DF() }

// RSS returns the residual sum of squares, Σ wᵢrᵢ². Under [Sigmas] that is χ².
func (r *Result) RSS() float64 { return r.fit().Score().RSS() }

// Sigma returns the residual standard deviation, √(RSS/DF).
func (r *Result) Sigma() float64 { return r.fit().Score().Sigma() }

// R2 returns R², the share of the variation in y that the fit explains. The
// variation is taken about the mean if a column is constant, and otherwise
// about 0 ("uncentred"). R² is NaN if there is no variation.
func (r *Result) R2() float64 { return r.fit().R2() }

// AdjR2 returns R² adjusted for the number of coefficients.
func (r *Result) AdjR2() float64 { return r.fit().AdjR2() }

// LogLik returns the log-likelihood of the fit for normally distributed noise, whose variance is taken as
// RSS/n unless [Sigmas] gave it.
func (r *Result) LogLik() float64 { return r.fit().LogLik() }

// AIC returns Akaike's information criterion, −2·LogLik + 2k. As in R, the k parameters include σ if it was
// estimated. Of two fits to the same data, the lower value is the better.
func (r *Result) AIC() float64 { return r.fit().Score().AIC(r.LogLik()) }

// BIC returns the Bayesian information criterion, −2·LogLik + k·ln n, for n observations. The k parameters
// include σ if it was estimated.
func (r *Result) BIC() float64 { return r.fit().Score().BIC(r.LogLik()) }

// FTest tests the fit against the constant alone, or against y = 0 if it has
// no constant. Under [Sigmas] it is the χ² test of the same question.
func (r *Result) FTest() Test { return Test(r.fit().FTest()) }

// ChiSquare tests whether the residuals are as small as the [Sigmas] say. A
// small P means that the model or the sigmas are wrong. Without Sigmas it is NaN.
func (r *Result) ChiSquare() Test { return Test(r.fit().ChiSquare()) }

// Compare tests whether the larger of two nested fits explains more than the
// smaller, as R's anova does. Both must have the same y and weights, and the
// smaller model must be a special case of the larger. Either may be the receiver.
func (r *Result) Compare(other *Result) (Test, error) {
	test, err := r.fit().Compare(other.fit())
	return Test(test), err
}

// TestTerm tests whether all the coefficients of one or more terms are 0, given the other terms. A name is that of a
// numeric column, such as "x" or "x^2", or of a whole factor, spline or interaction, such as "x:g". A name that is
// repeated counts once, and no names give [ErrShape]. The test is Wald's, with the fit's own covariance. For a plain
// fit it equals the F test of R's anova, against the fit without those terms.
//
// After [DropDependent], it tests only what the terms add to all the other columns, the dropped ones
// included. The test can then have fewer degrees of freedom than the terms have coefficients. If it would have
// none, the error is [ErrSingular].
func (r *Result) TestTerm(names ...string) (Test, error) {
	test, err := r.fit().TestTerm(names, r.Coef())
	return Test(test), err
}

// Combine estimates the linear combination Σ weights[j]·cⱼ, such as the difference of two levels, or one
// group's slope. The answer has one entry, with its standard error, test and interval. If the combination
// depends on which column was dropped, the error is [ErrSingular].
func (r *Result) Combine(weights []float64) (Estimates, error) {
	e, err := r.fit().Combine(weights, r.fit())
	return Estimates(e), err
}

// Derive estimates a function of the coefficients, such as a ratio, a half-life or a parabola's vertex. The answer has
// one entry: the value of f, with the delta method's standard error and Wald's test of its being 0. Its interval is the
// range of f over the coefficients that the data allows at that level. So it follows any skew, and is infinite if f
// has a pole there, as a ratio has whose denominator may be 0.
//
// f gets a copy of the coefficients, in the order of [Result.Coef], and is not kept. It is called about a dozen times
// for each coefficient that it uses, some standard errors away and perhaps beyond any [Bounds]. It may return NaN where
// it is not defined.
//
// The standard error and the interval are NaN if f uses a coefficient that has no standard error, or has no slope at
// the estimate, and the answer's String says why. The error is [ErrNotFinite] if the value is not finite, and
// [ErrSingular] if rounding hides how f varies, as when coefficients cancel at a far origin.
func (r *Result) Derive(f func(coef []float64) float64) (Estimates, error) {
	e, err := r.fit().Derive(r.fit().Table(), f)
	return Estimates(e), err
}

// Predict returns the fitted value for each row of d, which must be built as the fit's design was. Named
// columns may come in any order, and factors keep the fit's levels, so d may have any number of rows.
//
// The error is [ErrDomain] for a label that the fit never saw, and [ErrSingular] for a row whose value
// depends on which column was dropped. After a fit with [Ridge], a new label is no error, and has no effect.
func (r *Result) Predict(d *Design) ([]float64, error) {
	return r.fit().Predict(d.data(), check.Watch{})
}

// Residuals returns y minus the fitted value for each row of d, rounded once. The rows may be the fit's or
// new ones. A row that the options leave out, as they would in [Fit], gets NaN.
func (r *Result) Residuals(d *Design, y []float64, opts ...Option) ([]float64, error) {
	var options option.Set
	if err := options.Parse(opts, fitOptions, "Residuals"); err != nil {
		return nil, err
	}
	return r.fit().Residuals(d.data(), y, &options.Rows, options.Limits)
}

// MeanIntervals returns a confidence interval for the mean of y at each row of
// d, at a level such as 0.95. The design is as for [Result.Predict].
func (r *Result) MeanIntervals(d *Design, level float64) (lo, hi []float64, err error) {
	return r.fit().MeanIntervals(d.data(), level)
}

// PredictionIntervals returns an interval for a new observation at each row of d, at a level such as 0.95.
// The new rows have weight 1, unless [Weights] gives their weights. If the fit was made with [Sigmas], pass
// the Sigmas of the new rows.
func (r *Result) PredictionIntervals(d *Design, level float64, opts ...Option) (lo, hi []float64, err error) {
	var options option.Set
	if err := options.ParsePrediction(opts); err != nil {
		return nil, nil, err
	}
	return r.fit().PredictionIntervals(d.data(), level, &options.Rows, options.Limits.Watch)
}

// Diagnostics show which rows a fit depends on, and whether its residuals behave as least squares assumes.
// The names in brackets are R's.
type Diagnostics struct {
	// One value for each row, and NaN for a row that the fit left out. Under
	// Counts, a value is that of one of the row's observations.
	Fitted       []float64
	Residuals    []float64 // y − Fitted
	Leverage     []float64 // how much a row's y moves its own fitted value, from 0 to 1 (hatvalues)
	Standardized []float64 // the residual over its standard error (rstandard)
	Studentized  []float64 // the same, with σ estimated without that row, unless Sigmas gave it (rstudent)
	Cook         []float64 // how far the fit would move without the row (cooks.distance)
	LeaveOneOut  []float64 // the residual from the fit that is made without the row

	PRESS        float64 // Σ w·LeaveOneOut²: the lower, the better the model predicts
	DurbinWatson float64 // of the weighted residuals, in order: near 2 if neighbours are independent

	// One value for each column.
	VIF []float64    // by how much the other columns inflate the coefficient's variance; NaN for the constant
	HC  [4][]float64 // standard errors that allow for unequal variances: HC0 to HC3 (sandwich::vcovHC)
}

// Diagnose returns the residuals, leverage and influence of each row, and other checks of the fit.
//
// A result keeps no data, so pass the design and y that were fitted, with the same weights, and [SkipMissing]
// if the fit had it. For any other data the error is [ErrShape].
func (r *Result) Diagnose(d *Design, y []float64, opts ...Option) (*Diagnostics, error) {
	return diagnose(r.fit(), opts, fitOptions, func(s *rows.Sample, m *model.Model) error {
		return s.TakeObserved(m, d.data(), y)
	})
}

// diagnose returns the diagnostics of a fit's own rows, which take puts into a sample. The caller may pass
// any of the options that the fit takes.
func diagnose(
	fit *infer.Fit, opts []Option, takes option.Kind, take func(*rows.Sample, *model.Model) error,
) (*Diagnostics, error) {
	var options option.Set
	if err := options.Parse(opts, takes, "Diagnose"); err != nil {
		return nil, err
	}
	d, err := fit.Diagnose(&options.Rows, options.Limits, take)
	return (*Diagnostics)(d), err
}

// String returns a table of the coefficients, and the statistics of the fit.
func (r Result) String() string { return r.fit().Summary() }
