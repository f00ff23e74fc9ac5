package lsq

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// A Line is y = Intercept() + Slope()·x, with the coefficients in that order.
// Its [Result] gives it Coef, StdErr, R2 and the rest of the statistics.
type Line struct{ Result }

// FitLine fits a straight line to the points (x[i], y[i]).
func FitLine(x, y []float64, opts ...Option) (*Line, error) {
	c, err := fitCurve("FitLine", model.LineForm, 1, x, y, opts)
	return (*Line)(c), err
}

// Intercept returns the value at x = 0.
func (l *Line) Intercept() float64 { return (*curve)(l).result().handle().CoefOf(gram.LineIntercept) }

// Slope returns the change in y for each unit of x.
func (l *Line) Slope() float64 { return (*curve)(l).result().handle().CoefOf(gram.LineX) }

// SlopeInterval returns a confidence interval for the slope, or NaN if the level is not between 0 and 1.
func (l *Line) SlopeInterval(level float64) (lo, hi float64) {
	return (*curve)(l).fit().Table().SlopeInterval(level)
}

// At returns the value of the line at x.
func (l *Line) At(x float64) float64 { return (*curve)(l).at(x) }

// MeanInterval returns a confidence interval for the mean of y at x, at a level
// such as 0.95. The ends are NaN if there is none: for a level that is not
// between 0 and 1, or an x that a fit with dropped columns cannot estimate.
func (l *Line) MeanInterval(x, level float64) (lo, hi float64) {
	return (*curve)(l).meanInterval(x, level)
}

// PredictionInterval returns an interval for a new observation at x, at a level such as 0.95. It is wider
// than the interval for the mean, as it includes the observation's own noise.
//
// It takes the options of [Result.PredictionIntervals], for one row, and returns NaN where that method
// returns an error. So after a fit with [Sigmas], pass Sigmas([]float64{s}) for the new observation.
func (l *Line) PredictionInterval(x, level float64, opts ...Option) (lo, hi float64) {
	return (*curve)(l).predictionInterval(x, level, opts)
}

// Inverse reads an unknown x off the line, as in calibration. It returns the x at which the line has the
// value y. It also returns the least and the greatest x whose prediction interval holds y, at a level such as
// 0.95.
//
// The options describe the noise in y, and each takes a list of one value. After a fit with [Weights] or
// [Sigmas], pass the same option for the unknown. If y is the mean of n replicates, pass Counts([]int{n}), as
// well as any weight or sigma, which is that of one replicate.
//
// The error is [ErrDomain] if there is no such x, and [ErrSingular] if there are several. An end that the
// data does not limit is infinite, or 0 for a curve of positive x. The ends are NaN if the fit has no
// standard errors. If the fit had Weights or Sigmas and the unknown has none, Inverse returns x alone, with
// ErrDomain.
func (l *Line) Inverse(y, level float64, opts ...Option) (x, lo, hi float64, err error) {
	return (*curve)(l).inverse(y, level, opts)
}

// Diagnose returns the residuals, leverage and influence of each point. Pass the points and options that were
// fitted, as [Result.Diagnose] describes.
func (l *Line) Diagnose(x, y []float64, opts ...Option) (*Diagnostics, error) {
	return (*curve)(l).diagnose(x, y, opts)
}

// String returns the equation of the line. Where the data lies far from 0, the equation is written about a
// point near the data, so that its six digits are of use. For the table of statistics, print the embedded
// Result.
func (l Line) String() string { return l.fit().Equation() }

// A Polynomial is y = Σ Coef()[k]·xᵏ.
//
// Far from x = 0 those terms cancel, so that even exactly rounded coefficients
// give poor values. At works about the centre of the data, and stays accurate.
type Polynomial struct{ Result }

// FitPolynomial fits a polynomial of the given degree to the points (x[i], y[i]).
func FitPolynomial(x, y []float64, degree int, opts ...Option) (*Polynomial, error) {
	c, err := fitCurve("FitPolynomial", model.PolynomialForm, degree, x, y, opts)
	return (*Polynomial)(c), err
}

// At returns the value of the curve at x.
func (p *Polynomial) At(x float64) float64 { return (*curve)(p).at(x) }

// MeanInterval returns a confidence interval for the mean of y at x, at a level such as 0.95. Its ends are
// NaN in the cases that [Line.MeanInterval] lists.
func (p *Polynomial) MeanInterval(x, level float64) (lo, hi float64) {
	return (*curve)(p).meanInterval(x, level)
}

// PredictionInterval returns an interval for a new observation at x, at a level such as 0.95.
// [Line.PredictionInterval] describes the options.
func (p *Polynomial) PredictionInterval(x, level float64, opts ...Option) (lo, hi float64) {
	return (*curve)(p).predictionInterval(x, level, opts)
}

// Inverse returns the x at which the polynomial has the value y, with an interval for that x at a level such
// as 0.95. [Line.Inverse] describes the interval, the options and the errors.
//
// A crossing within the range of the fitted x counts first, and otherwise one that the curve reaches from an
// end of that range without turning. The interval leaves out any separate stretch beyond that range.
func (p *Polynomial) Inverse(y, level float64, opts ...Option) (x, lo, hi float64, err error) {
	return (*curve)(p).inverse(y, level, opts)
}

// Diagnose returns the residuals, leverage and influence of each point. Pass the points and options that were
// fitted, as [Result.Diagnose] describes.
func (p *Polynomial) Diagnose(x, y []float64, opts ...Option) (*Diagnostics, error) {
	return (*curve)(p).diagnose(x, y, opts)
}

// String returns the equation of the polynomial. Where the data lies far from 0, the equation is written
// about a point near the data.
func (p Polynomial) String() string { return p.fit().Equation() }

// An Exponential is y = Scale()·exp(Rate()·x). Its [Result] is that of the line ln y = ln Scale + Rate·x, so
// the coefficients and statistics there are on the log scale.
type Exponential struct{ Result }

// FitExponential fits an exponential by least squares on ln y, which suits
// noise that is proportional to y. Each y must be positive. Weights and
// sigmas apply to ln y.
func FitExponential(x, y []float64, opts ...Option) (*Exponential, error) {
	c, err := fitCurve("FitExponential", model.ExponentialForm, 1, x, y, opts)
	return (*Exponential)(c), err
}

// Scale returns the value at x = 0. With years or timestamps as x it can be
// beyond the range of float64, and so 0 or +Inf. At is accurate all the same.
func (e *Exponential) Scale() float64 { return e.At(0) }

// Rate returns the change in ln y for each unit of x.
func (e *Exponential) Rate() float64 { return (*curve)(e).result().handle().CoefOf(gram.LineX) }

// At returns the value of the curve at x, in the units of y.
func (e *Exponential) At(x float64) float64 { return (*curve)(e).at(x) }

// MeanInterval returns a confidence interval for the curve at x, at a level such as 0.95. The interval is
// found for the mean of ln y and returned in the units of y, so it is for the median of y, which is below the
// mean. Its ends are NaN in the cases that [Line.MeanInterval] lists.
func (e *Exponential) MeanInterval(x, level float64) (lo, hi float64) {
	return (*curve)(e).meanInterval(x, level)
}

// PredictionInterval returns an interval for a new observation at x, at a level such as 0.95, in the units of
// y. [Line.PredictionInterval] describes the options.
func (e *Exponential) PredictionInterval(x, level float64, opts ...Option) (lo, hi float64) {
	return (*curve)(e).predictionInterval(x, level, opts)
}

// Inverse returns the x at which the curve has the value y, with an interval for that x at a level such as
// 0.95. All are in the units of x and y, not their logarithms. [Line.Inverse] describes the interval, the
// options and the errors.
func (e *Exponential) Inverse(y, level float64, opts ...Option) (x, lo, hi float64, err error) {
	return (*curve)(e).inverse(y, level, opts)
}

// Diagnose returns the residuals, leverage and influence of each point, on the log scale. Pass the points and
// options that were fitted, as [Result.Diagnose] describes.
func (e *Exponential) Diagnose(x, y []float64, opts ...Option) (*Diagnostics, error) {
	return (*curve)(e).diagnose(x, y, opts)
}

// String returns the equation of the exponential. Where the data lies far from 0, the equation is written
// about a point near the data.
func (e Exponential) String() string { return e.fit().Equation() }

// A Power is y = Scale()·x^Exponent(). Its [Result] is that of the line ln y = ln Scale + Exponent·ln x, so
// the coefficients and statistics there are on the log scale. The result's column is called "ln x".
type Power struct{ Result }

// FitPower fits a power law by least squares on ln x and ln y. Each x and y
// must be positive. Weights and sigmas apply to ln y.
func FitPower(x, y []float64, opts ...Option) (*Power, error) {
	c, err := fitCurve("FitPower", model.PowerForm, 1, x, y, opts)
	return (*Power)(c), err
}

// Scale returns the value at x = 1.
func (p *Power) Scale() float64 { return p.At(1) }

// Exponent returns the change in ln y for each unit of ln x.
func (p *Power) Exponent() float64 { return (*curve)(p).result().handle().CoefOf(gram.LineX) }

// At returns the value of the curve at x, in the units of y.
func (p *Power) At(x float64) float64 { return (*curve)(p).at(x) }

// MeanInterval returns a confidence interval for the curve at x, at a level such as 0.95. The interval is
// found for the mean of ln y and returned in the units of y, so it is for the median of y, which is below the
// mean. Its ends are NaN in the cases that [Line.MeanInterval] lists.
func (p *Power) MeanInterval(x, level float64) (lo, hi float64) {
	return (*curve)(p).meanInterval(x, level)
}

// PredictionInterval returns an interval for a new observation at x, at a level such as 0.95, in the units of
// y. [Line.PredictionInterval] describes the options.
func (p *Power) PredictionInterval(x, level float64, opts ...Option) (lo, hi float64) {
	return (*curve)(p).predictionInterval(x, level, opts)
}

// Inverse returns the x at which the curve has the value y, with an interval for that x at a level such as
// 0.95. All are in the units of x and y, not their logarithms. [Line.Inverse] describes the interval, the
// options and the errors.
func (p *Power) Inverse(y, level float64, opts ...Option) (x, lo, hi float64, err error) {
	return (*curve)(p).inverse(y, level, opts)
}

// Diagnose returns the residuals, leverage and influence of each point, on the log scale. Pass the points and
// options that were fitted, as [Result.Diagnose] describes.
func (p *Power) Diagnose(x, y []float64, opts ...Option) (*Diagnostics, error) {
	return (*curve)(p).diagnose(x, y, opts)
}

// String returns the equation of the power law. Where the data lies far from 0, the equation is written about
// a point near the data.
func (p Power) String() string { return p.fit().Equation() }

// A curve is a fit of y against one x. Line, Polynomial, Exponential, Power and Trend all convert to it, and
// so share its methods.
type curve struct{ Result }

// curveOptions are the options that the fit of a curve takes.
const curveOptions = fitOptions | option.ThroughOrigin

// fitCurve is [Fit] for the design 1, x, …, x^degree.
func fitCurve(call string, form model.Form, degree int, x, y []float64, opts []Option) (*curve, error) {
	if len(opts) == 0 { // before anything else, as the shortest fits take only tens of nanoseconds
		if c := quickCurve(form, degree, x, y, nil); c != nil {
			return c, nil
		}
	}
	var options option.Set
	if err := options.Parse(opts, curveOptions, call); err != nil {
		return nil, err
	}
	if len(opts) > 0 && options.Only(quickOptions) {
		if c := quickCurve(form, degree, x, y, &options.Rows); c != nil {
			return c, nil
		}
	}
	sample := rows.Open(&options.Rows, options.Limits)
	defer sample.Close()
	if err := sample.TakeCurve(form, degree, options.Has(option.ThroughOrigin), x, y); err != nil {
		return nil, err
	}
	return solveCurve(sample, &options)
}

// solveCurve fits a sample that has taken its points, with the covariance that the options ask for.
func solveCurve(sample *rows.Sample, options *option.Set) (*curve, error) {
	c, err := newCurve(sample, &options.Solving)
	if err != nil || options.Spread.Kind == infer.Uniform {
		return c, err
	}
	fit, err := c.fit().Sandwich(sample, options.Spread)
	if err != nil {
		return nil, err
	}
	return &curve{Result(*fit.Handle())}, nil
}

// newCurve fits a curve by leastSquares. The curve and its fit share one allocation.
func newCurve(data source, settings *solve.Settings) (*curve, error) {
	var memory struct {
		curve curve
		store infer.Store
	}
	fit, err := leastSquares(data, settings, func(solution *solve.Solution) *infer.Fit {
		if settings.Bounds.Given() { // which may take two fits, and the store holds one
			return classical(solution)
		}
		return memory.store.New(solution, infer.Classical)
	})
	if err != nil {
		return nil, err
	}
	memory.curve.Result = Result(*fit.Handle())
	return &memory.curve, nil
}

// result returns the curve's result, or nil for a nil curve.
func (c *curve) result() *Result {
	if c == nil {
		return nil
	}
	return &c.Result
}

func (c *curve) fit() *infer.Fit { return c.result().fit() }

func (c *curve) at(x float64) float64 { return c.result().handle().At(x, solvers) }

func (c *curve) meanInterval(x, level float64) (lo, hi float64) {
	return c.fit().MeanInterval(c.fit().Abscissa(x), level)
}

func (c *curve) predictionInterval(x, level float64, opts []Option) (lo, hi float64) {
	return predictionInterval(c.fit(), c.fit().Abscissa(x), level, opts)
}

// predictionInterval returns the interval for a new observation at the abscissa t, or NaN if an option is
// wrong.
func predictionInterval(fit *infer.Fit, t dd.Num, level float64, opts []Option) (lo, hi float64) {
	var options option.Set
	if options.ParsePrediction(opts) != nil {
		return math.NaN(), math.NaN()
	}
	return fit.PredictionInterval(t, level, &options.Rows)
}

func (c *curve) inverse(y, level float64, opts []Option) (x, lo, hi float64, err error) {
	unknown, err := option.ParseUnknown(opts)
	if err != nil {
		return math.NaN(), math.NaN(), math.NaN(), err
	}
	return c.fit().Inverse(y, level, unknown)
}

func (c *curve) diagnose(x, y []float64, opts []Option) (*Diagnostics, error) {
	return diagnose(c.fit(), opts, curveOptions, func(s *rows.Sample, m *model.Model) error {
		return s.TakePoints(m, x, y)
	})
}

// load replaces the curve with a saved one, which must have the given form.
func (c *curve) load(data []byte, form model.Form) error {
	return c.result().handle().Load(data, solvers, form)
}
