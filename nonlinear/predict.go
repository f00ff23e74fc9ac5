package nonlinear

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
)

// At returns the model's value at x. If the fit's x was not a float64 it is NaN: use [Predict].
func (r *Result) At(x float64) float64 {
	model, err := modelOf[float64](r)
	if err != nil {
		return math.NaN()
	}
	return model(x, slices.Clone(r.found.b))
}

// MeanInterval is [MeanIntervals] for one float64, and gives NaN where that gives an error.
func (r *Result) MeanInterval(x, level float64) (lo, hi float64) {
	return onlyInterval(MeanIntervals(r, []float64{x}, level))
}

// PredictionInterval is [PredictionIntervals] for one float64, and gives NaN where that gives an error.
func (r *Result) PredictionInterval(x, level float64, opts ...Option) (lo, hi float64) {
	return onlyInterval(PredictionIntervals(r, []float64{x}, level, opts...))
}

// onlyInterval returns the ends of the one interval in a list, or NaN if there is an error.
func onlyInterval(lo, hi []float64, err error) (float64, float64) {
	if err != nil {
		return math.NaN(), math.NaN()
	}
	return lo[0], hi[0]
}

// Inverse is [lsq.Polynomial.Inverse] for a fit whose x was a float64.
func (r *Result) Inverse(y, level float64, opts ...Option) (x, lo, hi float64, err error) {
	nan := math.NaN()
	if _, err := modelOf[float64](r); err != nil {
		return nan, nan, nan, err
	}
	if err := infer.CheckInverse(y, level); err != nil {
		return nan, nan, nan, err
	}
	unknown, err := readUnknown(opts)
	if err != nil {
		return nan, nan, nan, err
	}
	sigma, noSigma := unknown.Sigma(r.found.noiseSigma(), r.found.weighted, r.found.score.KnownScale)
	c := infer.Calibration{
		At:     r.At,
		StdErr: func(x []float64) []float64 { return r.predictionStdErr(x, sigma) },
		DF:     r.found.errorDF(),
		Least:  r.found.span[0],
		Most:   r.found.span[1],
		Edge:   math.Inf(-1),
		Marks:  r.found.b,
	}
	if f := r.model.curve.family; f != nil && f.ratios {
		c.Edge = 0
	}
	x, lo, hi, err = c.Inverse(y, level)
	if err == nil && noSigma != nil {
		return x, nan, nan, noSigma
	}
	return x, lo, hi, err
}

// predictionStdErr returns the standard error of a new observation at each x, or NaN if there is none.
// The observation's own noise has the standard deviation sigma.
func (r *Result) predictionStdErr(x []float64, sigma float64) []float64 {
	model, err := evaluatorOf(r, x, check.Watch{})
	if err != nil {
		return infer.NaNs(len(x))
	}
	values := make([]float64, len(x))
	if err := model.evaluate(r.found.b, values); err != nil {
		return infer.NaNs(len(x))
	}
	free, stdErr, err := r.fittedStdErr(model, values)
	if err != nil {
		return infer.NaNs(len(x))
	}
	for i, v := range stdErr {
		// A calibration's band is about the curve itself, so its distance from any free fit counts as an error.
		stdErr[i] = math.Hypot(math.Hypot(v, free[i]-values[i]), sigma)
	}
	return stdErr
}

// modelOf returns the model of a fit, or an error if it has none that takes an X.
func modelOf[X any](r *Result) (func(X, []float64) float64, error) {
	model, _ := r.orNone().model.function.(func(X, []float64) float64)
	if model == nil {
		return nil, fmt.Errorf("%w: the result has no model of type %T", lsq.ErrShape, model)
	}
	return model, nil
}

// evaluatorOf returns the model of a fit at some new x. It runs on one goroutine.
func evaluatorOf[X any](r *Result, x []X, watch check.Watch) (evaluator, error) {
	model, err := modelOf[X](r)
	if err != nil {
		return nil, err
	}
	limits := parallel.Limits{Workers: 1, Watch: watch}
	if numbers, ok := any(x).([]float64); ok && r.model.curve.family != nil {
		return &curveValues{curve: r.model.curve, x: numbers, limits: limits}, nil
	}
	return &pointwise[X]{model: model, x: x, limits: limits}, nil
}

// Predict returns the model's value at each x, which must be of the fit's type.
func Predict[X any](r *Result, x []X) ([]float64, error) {
	model, err := evaluatorOf(r, x, check.Watch{})
	if err != nil {
		return nil, err
	}
	return predict(r, model, x)
}

// predict returns the values of a model at its x. Each must be finite, unless it is missing and the fit allowed that.
func predict[X any](r *Result, model evaluator, x []X) ([]float64, error) {
	values := make([]float64, len(x))
	if err := model.evaluate(r.found.b, values); err != nil {
		return nil, err
	}
	// A NaN here makes its row missing. An x that is not a number can show that only through the model's value.
	markers, ok := any(x).([]float64)
	if !ok {
		markers = values
	}
	for i, v := range values {
		if r.found.skipsMissing && math.IsNaN(markers[i]) {
			values[i] = math.NaN()
		} else if !dd.Finite(v) {
			return nil, check.NotFinite("the model", i, v)
		}
	}
	return values, nil
}

// MeanIntervals returns a confidence interval for the mean of y at each x, at a
// level such as 0.95. The ends are NaN if the fit has no standard errors.
func MeanIntervals[X any](r *Result, x []X, level float64) (lo, hi []float64, err error) {
	return intervals(r, x, level, nil, check.Watch{})
}

// PredictionIntervals returns an interval for a new observation at each x. It
// takes the options of [lsq.Result.PredictionIntervals].
func PredictionIntervals[X any](r *Result, x []X, level float64, opts ...Option) (lo, hi []float64, err error) {
	if _, err := modelOf[X](r); err != nil {
		return nil, nil, err
	}
	choice, watch, err := readPredictionOptions(opts)
	if err != nil {
		return nil, nil, err
	}
	found := &r.found
	scatter, err := infer.NewScatter(&choice, len(x), found.score.KnownScale, found.skipsMissing, found.noiseSigma())
	if err != nil {
		return nil, nil, err
	}
	return intervals(r, x, level, scatter, watch)
}

// intervals returns those for new observations with that scatter, or for the mean if the scatter is nil.
func intervals[X any](r *Result, x []X, level float64,
	scatter infer.Scatter, watch check.Watch) (lo, hi []float64, err error) {
	model, err := evaluatorOf(r, x, watch)
	if err != nil {
		return nil, nil, err
	}
	values, err := predict(r, model, x)
	if err != nil {
		return nil, nil, err
	}
	free, stdErr, err := r.fittedStdErr(model, values)
	if err != nil {
		return nil, nil, err
	}
	lo, hi, err = infer.Intervals(free, stdErr, scatter, level, r.found.errorDF())
	if err == nil && r.found.uncertainty.freeStep != nil {
		infer.Extend(lo, hi, values)
	}
	return lo, hi, err
}

// fittedStdErr returns the standard error of each of a model's values: σ·√(gᵀ(JᵀJ)⁻¹g), for the gradient g there.
// It also returns the values of the free fit, which are the same list if no parameter is at a bound.
func (r *Result) fittedStdErr(model evaluator, values []float64) (free, stdErr []float64, err error) {
	u := &r.found.uncertainty
	if u.fit == nil || len(values) == 0 {
		return slices.Clone(values), infer.NaNs(len(values)), nil
	}
	d := newJacobian(&problem{model: model, data: observations{y: values}, box: box{lower: u.lower, upper: u.upper}})
	at := &point{b: r.found.b, f: values}
	gradients := rows.NewDesign()
	free = values
	if u.freeStep != nil {
		free = slices.Clone(values)
	}
	for k, j := range u.moving {
		column := d.columns[j]
		ok, err := d.difference(at, j, precise, u.steps[j])
		if err != nil {
			return nil, nil, err
		}
		clearMissing(column, values)
		if !ok || check.Finite("", column) != nil { // as near the edge of the model's domain, so take shorter steps
			if _, _, err := d.probe(at, j, max(u.steps[j]/1000, smallestStep(at.b[j]))); err != nil {
				return nil, nil, err
			}
			clearMissing(column, values)
		}
		gradients.Power("", column, 1)
		if u.freeStep != nil {
			kernel.AddScaled(free, u.freeStep[k], column)
		}
	}
	_, stdErr, err = u.fit.PredictWithStdErr(gradients, check.Watch{})
	return free, stdErr, err
}

// clearMissing gives a slope of 0 to each row that has no value.
func clearMissing(slopes, values []float64) {
	for i, v := range values {
		if math.IsNaN(v) {
			slopes[i] = 0
		}
	}
}
