package nonlinear

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
)

// At returns the model's value at x. If the fit's x was not a float64 it is NaN: use [Predict].
func (r *Result) At(x float64) float64 {
	model, err := modelOf[float64](r)
	if err != nil {
		return math.NaN()
	}
	return model(x, slices.Clone(r.b))
}

// MeanInterval is [MeanIntervals] for one float64, and gives NaN where that gives an error.
func (r *Result) MeanInterval(x, level float64) (lo, hi float64) {
	return only(MeanIntervals(r, []float64{x}, level))
}

// PredictionInterval is [PredictionIntervals] for one float64, and gives NaN where that gives an error.
func (r *Result) PredictionInterval(x, level float64, opts ...Option) (lo, hi float64) {
	return only(PredictionIntervals(r, []float64{x}, level, opts...))
}

// Inverse is [lsq.Polynomial.Inverse] for a fit whose x was a float64.
func (r *Result) Inverse(y, level float64) (x, lo, hi float64, err error) {
	nan := math.NaN()
	if _, err := modelOf[float64](r); err != nil || infer.CheckInverse(y, level) != nil {
		return nan, nan, nan, cmp.Or(err, infer.CheckInverse(y, level))
	}
	c := infer.Calibration{At: r.At, DF: r.score.ErrorDF(), Least: r.span[0], Most: r.span[1], Edge: math.Inf(-1), Marks: r.b}
	if r.family != nil && r.family.ratios {
		c.Edge = 0
	}
	c.Errors = func(x []float64) []float64 {
		model, values := valuesAt(r, x, check.Watch{}), make([]float64, len(x))
		model(r.b, values)
		errors, err := r.fittedErrors(model, values)
		if err != nil {
			return slices.Repeat([]float64{nan}, len(x))
		}
		for i, v := range errors {
			errors[i] = math.Hypot(v, r.sigma)
		}
		return errors
	}
	if x, lo, hi, err = c.Inverse(y, level); err == nil && r.score.KnownScale {
		return x, nan, nan, infer.ErrUnknownSigma
	}
	return x, lo, hi, err
}

func only(lo, hi []float64, err error) (float64, float64) {
	if err != nil {
		return math.NaN(), math.NaN()
	}
	return lo[0], hi[0]
}

func modelOf[X any](r *Result) (model func(X, []float64) float64, err error) {
	if r != nil {
		model, _ = r.model.(func(X, []float64) float64)
	}
	if model == nil {
		return nil, fmt.Errorf("%w: the result has no model of type %T", lsq.ErrShape, model)
	}
	return model, nil
}

// valuesAt evaluates the model, which must take an X, at each x.
func valuesAt[X any](r *Result, x []X, watch check.Watch) func(b, out []float64) {
	if plain, ok := any(x).([]float64); ok && r.curve != nil {
		return func(b, out []float64) { r.curve(b, plain, out) }
	}
	model, _ := modelOf[X](r)
	return pointwise(model, x, 1, watch)
}

// Predict returns the model's value at each x, which must be of the fit's type.
func Predict[X any](r *Result, x []X) ([]float64, error) { return predict(r, x, check.Watch{}) }

func predict[X any](r *Result, x []X, watch check.Watch) ([]float64, error) {
	if _, err := modelOf[X](r); err != nil {
		return nil, err
	}
	values := make([]float64, len(x))
	valuesAt(r, x, watch)(r.b, values)
	plain, _ := any(x).([]float64)
	for i, v := range values {
		if r.skipsMissing && (plain == nil && math.IsNaN(v) || plain != nil && math.IsNaN(plain[i])) {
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
	var set option.Set
	if err := set.ParsePrediction(opts); err != nil {
		return nil, nil, err
	}
	watch := set.Limits.Watch
	scatter, err := infer.NewScatter(&set.Rows, len(x), r.score.KnownScale, r.skipsMissing, r.Sigma())
	if err != nil {
		return nil, nil, err
	}
	return intervals(r, x, level, scatter, watch)
}

func intervals[X any](r *Result, x []X, level float64, scatter infer.Scatter, watch check.Watch) (lo, hi []float64, err error) {
	defer watch.Catch(&err)
	values, err := predict(r, x, watch)
	if err != nil {
		return nil, nil, err
	}
	stdErr, err := r.fittedErrors(valuesAt(r, x, watch), values)
	if err != nil {
		return nil, nil, err
	}
	return infer.Intervals(values, stdErr, scatter, level, r.score.ErrorDF())
}

// fittedErrors returns σ·√(gᵀ(JᵀJ)⁻¹g) for the gradient g at each new point.
func (r *Result) fittedErrors(model func(b, out []float64), values []float64) ([]float64, error) {
	if r.errors == nil || len(values) == 0 {
		return slices.Repeat([]float64{math.NaN()}, len(values)), nil
	}
	d := newJacobian(&problem{opts: new(option.Set), values: model, y: values, lower: r.lower, upper: r.upper})
	undefined := func(column []float64) bool { // a missing row has no value, and is given no slope
		for i, v := range values {
			if math.IsNaN(v) {
				column[i] = 0
			}
		}
		return check.Finite("", column) != nil
	}
	at, gradients := &point{b: r.b, f: values}, rows.NewDesign()
	for _, j := range r.moving {
		if !d.difference(at, j, precise, r.steps[j]) || undefined(d.columns[j]) {
			d.probe(at, j, max(r.steps[j]/1000, smallestStep(r.b[j]))) // near the edge of the model's domain
			undefined(d.columns[j])
		}
		gradients.Power("", d.columns[j], 1)
	}
	_, stdErr, err := r.errors.PredictWithErrors(gradients, check.Watch{})
	return stdErr, err
}
