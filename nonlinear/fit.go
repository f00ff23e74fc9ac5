// Package nonlinear fits any model by least squares, with no need for derivatives or tuning.
//
//	decay := func(t float64, b []float64) float64 { return b[0] * math.Exp(-b[1]*t) }
//	fit, err := nonlinear.Fit(decay, t, y, []float64{1, 1})
//
// The common curves are built in, and find their own start: see [FitExponential], [FitGaussian] and [FitDoseResponse].
//
// The method is a trust-region Levenberg-Marquardt, whose linear steps are solved as package lsq's fits are. It
// finishes on the gradient, with differences of high order, and then checks that the point is an isolated minimum.
//
// A fit that fails once it has evaluated its start on all the rows returns an error and also a result, with
// the best point so far and no standard errors.
//
// Besides the options here, a fit takes [lsq.Weights], [lsq.Sigmas], [lsq.Counts], [lsq.SkipMissing], [lsq.Bounds],
// [lsq.MaxIterations], [lsq.Callback], [lsq.Context] and [lsq.Workers], and Profile of package mle. The model runs on
// one goroutine unless Workers allows more. The built-in curves take [FixedAt] in place of [Fixed], and no [Names] or
// [Gradient].
package nonlinear

// Notation, for the whole package: b is the parameters, f the model's values, r = y − f the residuals, and J the
// Jacobian ∂f/∂b. All of y, f, r and J are multiplied by √w. δ is a step in b, and D is the diagonal matrix of the
// scales in which a step is measured.

import (
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/refit"
)

// Fit finds the parameters b, beginning at start, that
//
//	minimise Σ wᵢ·(yᵢ − model(xᵢ, b))²
//
// X may be any type, such as float64 or a struct of several predictors. Where
// the model is not defined it may return NaN, which only rejects that step.
func Fit[X any](model func(x X, b []float64) float64, x []X, y, start []float64, opts ...Option) (*Result, error) {
	set, err := readOptions(opts, fitOptions, "nonlinear.Fit")
	if err != nil {
		return nil, err
	}
	data, x, err := chooseRows(&set.rows, set.limits, x, y)
	if err != nil {
		return nil, err
	}
	if model == nil {
		return nil, fmt.Errorf("%w: the model is nil", lsq.ErrShape)
	}
	values := &pointwise[X]{model: model, x: x, limits: set.limits}
	return fitFrom(start, set, data, x, values, fittedModel{function: model})
}

// FitResiduals finds the parameters b, beginning at start, that minimise Σ wᵢ·rᵢ².
// The function fills r, which has n entries. A [Gradient] gets the number of a
// residual as its x. The result has no model to predict with, and no R².
func FitResiduals(residuals func(b, r []float64), n int, start []float64, opts ...Option) (*Result, error) {
	set, err := readOptions(opts, residualOptions, "nonlinear.FitResiduals")
	switch {
	case err != nil:
		return nil, err
	case residuals == nil:
		return nil, fmt.Errorf("%w: the function is nil", lsq.ErrShape)
	case n > math.MaxInt32/8:
		return nil, fmt.Errorf("%w: %d residuals", lsq.ErrTooLarge, n)
	}

	// The residuals are a model whose x is the number of the row, and whose y is 0.
	numbers := make([]int, max(n, 0))
	for i := range numbers {
		numbers[i] = i
	}
	data, numbers, err := chooseRows(&set.rows, set.limits, numbers, make([]float64, len(numbers)))
	if err != nil {
		return nil, err
	}
	values := &residualVector{fill: residuals, kept: numbers, all: make([]float64, n), watch: set.limits.Watch}
	return fitFrom(start, set, data, numbers, values, fittedModel{})
}

// fitFrom fits a model of the caller's own, from the caller's start.
func fitFrom[X any](start []float64, set *settings, data observations, x []X,
	values evaluator, model fittedModel) (*Result, error) {
	var gradient gradientFunc
	if set.gradient != nil {
		var err error
		if gradient, err = gradientAt(set, x); err != nil {
			return nil, err
		}
	}
	names, lower, upper, err := set.parameters.Check(start)
	if err != nil {
		return nil, err
	}
	p := &problem{
		data:     data,
		model:    values,
		gradient: gradient,
		names:    names,
		box:      newBox(lower, upper, set.parameters.Bounds.Given()),
		loss:     set.loss,
		limits:   set.limits,
		solver:   refit.OpenColumns(set.limits),
	}
	defer p.solver.Close()
	if err := p.checkEnoughRows(); err != nil {
		return nil, err
	}

	end, err := p.solve(set.parameters.Start(start), &progress{control: set.iteration})
	return p.finish(end, err, model, set.profileLevel)
}
