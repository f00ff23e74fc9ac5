package lsq

import (
	"context"
	"time"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// An Option changes how a fit is made. Options that conflict, or that do not
// apply to the call, give [ErrDomain].
type Option = option.Option

// Weights gives each row a relative weight: the fit minimises Σ wᵢrᵢ², and
// estimates the scale of the noise from the residuals. A row of weight 0 is
// left out, whatever it holds.
func Weights(w []float64) Option {
	return option.New(option.Weights, func(s *option.Set) {
		s.Rows.Weighting = rows.ByWeights
		s.Rows.Weights = w
	})
}

// Sigmas gives the known standard deviation of each y: the fit minimises
// χ² = Σ (rᵢ/sᵢ)², and the standard errors are not rescaled by the residuals.
func Sigmas(s []float64) Option {
	return option.New(option.Sigmas, func(set *option.Set) {
		set.Rows.Weighting = rows.BySigmas
		set.Rows.Weights = s
	})
}

// Counts says that row i was seen n[i] times. The result is that of repeating the rows.
func Counts(n []int) Option {
	return option.New(option.Counts, func(s *option.Set) {
		s.Rows.Weighting = rows.ByCounts
		s.Rows.Counts = n
	})
}

// ThroughOrigin fits a curve with no constant term, which is then reported as
// 0. A [Design] needs no such option: leave out its Intercept.
func ThroughOrigin() Option { return option.New(option.ThroughOrigin, nil) }

// SkipMissing leaves out the rows that hold a NaN or an empty label, instead
// of failing. The fit then predicts NaN for such rows.
func SkipMissing() Option {
	return option.New(option.SkipMissing, func(s *option.Set) { s.Rows.SkipMissing = true })
}

// DropDependent drops each column that is a combination of the constant and
// the columns before it, instead of failing. See [Result.Dropped].
func DropDependent() Option {
	return option.New(option.DropDependent, func(s *option.Set) { s.Solving.DropDependent = true })
}

// Workers allows at most n goroutines. The result is the same for every n.
//
// By default a large fit uses GOMAXPROCS of them, unless it has to call the
// caller's code, such as a Func or a matrix's At. Passing Workers says that
// this code is safe for concurrent use.
func Workers(n int) Option {
	return option.New(option.Workers, func(s *option.Set) { s.Limits.Workers = n })
}

// Ridge adds the penalty λ·Σ cⱼ² to what a linear fit minimises, for every
// column but the constant. With λ > 0 the columns may be dependent, or more than the rows.
// The penalty depends on the columns' units, so give them comparable ones.
//
// With λ > 0 no level of a factor is the reference. The fit is that of a design with a penalised column for every
// level, in interactions too, so its values do not depend on the order of the levels. The list of coefficients is the
// usual one, in which each level is a difference from the first. A label that the fit has not seen has no effect on a
// prediction, and is no error.
func Ridge(lambda float64) Option {
	return option.New(option.Ridge, func(s *option.Set) { s.Solving.Ridge = lambda })
}

// Bounds keeps coefficient j between lower[j] and upper[j]. Use an infinity for no bound on one coefficient,
// and nil for no bounds on that side. For non-negative least squares, pass zeros as lower and nil as upper.
// [Result.AtBound] lists the coefficients that a bound holds back. Equal bounds fix a coefficient.
//
// Standard errors, tests and intervals are those of the fit without the bounds, and are NaN if the data does not
// determine that. An interval spans those about both fits' estimates, and a coefficient's is cut off at its bounds.
func Bounds(lower, upper []float64) Option {
	return option.New(option.Bounds, func(s *option.Set) {
		s.Solving.Bounds = solve.Bounds{Lower: lower, Upper: upper}
	})
}

// Clusters gives cluster-robust standard errors, which allow for related noise in rows that share a label,
// such as the rows of one user. It changes every standard error, test and interval, and no coefficient. The
// estimator is CR2, and each coefficient has its own degrees of freedom, by Satterthwaite's rule.
func Clusters(labels []string) Option {
	return option.New(option.Clusters, func(s *option.Set) {
		s.Spread.Kind = infer.Clustered
		s.Rows.Clusters = labels
	}).PerRow(len(labels), nil)
}

// UnequalSpread gives heteroskedasticity-robust standard errors (HC3), which allow for a variance that
// differs between rows in some unknown way. It changes no coefficient.
func UnequalSpread() Option {
	return option.New(option.UnequalSpread, func(s *option.Set) { s.Spread.Kind = infer.Unequal })
}

// Autocorrelated gives Newey-West standard errors, which allow for related noise in rows that are up to lag
// apart. The rows must be in order, except that [FitTrend] takes them in the order of their times.
func Autocorrelated(lag int) Option {
	return option.New(option.Autocorrelated, func(s *option.Set) {
		s.Spread = infer.Spread{Kind: infer.Autocorrelated, Lag: lag}
	})
}

// Independent gives a trend the textbook's errors, which hold only if the noise in one sample says nothing of that in
// the next. The range of a forecast is then that of the trend, and not of the metric. See [FitTrend].
func Independent() Option { return option.New(option.Independent, nil) }

// Seasons adds to a trend a shape that repeats with each period, such as a day and a week. The fit chooses the number
// of harmonics in each shape from the data, up to 48. A period is a fixed duration, and does not follow a change of clocks.
//
// It applies to [FitTrend], and to [TrendStream.Solve] for a window. The error is [ErrTooFewRows] if the samples do not
// span a period twice, or if half of the period never has a sample.
func Seasons(periods ...time.Duration) Option {
	return option.New(option.Seasons, func(s *option.Set) { s.Seasons = periods })
}

// Context ends a call within some milliseconds of ctx being done, with an error that wraps the context's
// error. Every call that takes options takes this one. The context is checked between calls of your own
// functions, such as a model or a [Design.Func], and so cannot interrupt one.
func Context(ctx context.Context) Option {
	return option.New(option.Context, func(s *option.Set) { s.Limits.Watch.Context = ctx })
}

// MaxIterations allows at most n iterations to a fit of package nonlinear, glm or robust. A fit that needs
// more returns [ErrNoConvergence].
func MaxIterations(n int) Option {
	return option.New(option.MaxIterations, func(s *option.Set) { s.Iteration.MaxIterations = n })
}

// A Step is the state of an iterative fit, as a [Callback] sees it.
type Step struct {
	Iteration int       // from 1
	Coef      []float64 // a copy
	Loss      float64   // what the fit minimises: the RSS, the deviance, or a robust loss
}

// Callback has f called, on the caller's goroutine, at each step of a fit of
// package nonlinear, glm or robust. If f returns an error, the fit stops and returns it, wrapped.
func Callback(f func(Step) error) Option {
	return option.New(option.Callback, func(s *option.Set) {
		if f != nil {
			s.Iteration.Callback = func(iteration int, coef []float64, loss float64) error {
				return f(Step{iteration, coef, loss})
			}
		}
	})
}
