// Package nonlinear fits any model by least squares, with no need for derivatives or tuning.
//
//	decay := func(t float64, b []float64) float64 { return b[0] * math.Exp(-b[1]*t) }
//	fit, err := nonlinear.Fit(decay, t, y, []float64{1, 1})
//
// The common curves find their own start: see [FitExponential] and its kin.
//
// The method is a trust-region Levenberg-Marquardt, whose linear steps are
// solved as package lsq's fits are. It finishes on the gradient, with differences of high
// order, and then checks that the point is a minimum and that it is isolated.
//
// A fit that fails after it has begun returns an error and also a result, with
// the best point so far and no standard errors.
//
// Besides the options here, a fit takes [lsq.Weights], [lsq.Sigmas],
// [lsq.SkipMissing], [lsq.Bounds], [lsq.MaxIterations], [lsq.Callback], [lsq.Context] and
// [lsq.Workers]. The model runs on one goroutine unless Workers allows more.
// It also takes Profile, of package mle. The curves that find their own start take [FixedAt] in place of [Fixed], and no [Names] or [Gradient].
package nonlinear

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

const (
	dataOptions  = option.Weights | option.Sigmas | option.SkipMissing | option.Workers | option.Iterating | option.Loss | option.Bounds | option.FixedAt | option.Profile
	modelOptions = option.Names | option.Fixed | option.Gradient
)

// Fit finds the parameters b, beginning at start, that
//
//	minimise Σ wᵢ·(yᵢ − model(xᵢ, b))²
//
// X may be any type, such as float64 or a struct of several predictors. Where
// the model is not defined it may return NaN, which only rejects that step.
func Fit[X any](model func(x X, b []float64) float64, x []X, y, start []float64, opts ...Option) (_ *Result, err error) {
	set := new(option.Set)
	if err := set.Parse(opts, dataOptions|modelOptions, "nonlinear.Fit"); err != nil {
		return nil, err
	}
	sample := rows.Open(&set.Rows, set.Limits)
	defer sample.Close()
	defer set.Limits.Watch.Catch(&err)
	p, x, err := takePoints(set, sample, x, y)
	if err != nil {
		return nil, err
	}
	if model == nil {
		return nil, fmt.Errorf("%w: the model is nil", lsq.ErrShape)
	}
	p.values = pointwise(model, x, max(1, p.opts.Limits.Workers), p.opts.Limits.Watch)
	if err := takeGradient(p, x); err != nil {
		return nil, err
	}
	p.some = func(rows []int) func(b, out []float64) {
		return pointwise(model, pick(x, rows), 1, p.opts.Limits.Watch)
	}
	r, err := p.solveFrom(start)
	if r != nil {
		r.model = model
	}
	return r, err
}

// takePoints returns a problem that has its options and its rows, and their x.
func takePoints[X any](set *option.Set, sample *rows.Sample, x []X, y []float64) (*problem, []X, error) {
	p := &problem{opts: set}
	plain, _ := any(x).([]float64)
	if err := check.Length("y", len(y), len(x)); err != nil {
		return nil, nil, err
	}
	if err := p.takeRows(sample, y, plain); err != nil {
		return nil, nil, err
	}
	x = pick(x, p.kept)
	if plain, ok := any(x).([]float64); ok {
		p.span = rows.Widen(rows.NoSpan, plain)
	}
	return p, x, nil
}

// pointwise evaluates the model at each x. The model gets a copy of b, so it cannot disturb the fit.
func pointwise[X any](model func(x X, b []float64) float64, x []X, workers int, watch check.Watch) func(b, out []float64) {
	var own []float64 // that copy, where one goroutine takes all the rows
	some := func(v loop, from, to int) {
		var b []float64
		if to-from == len(x) {
			own = append(own[:0], v.x...)
			b = own
		} else {
			b = slices.Clone(v.x)
		}
		out, model := v.out[from:to], model
		for i, x := range x[from:to] {
			watch.Poll()
			out[i] = model(x, b)
		}
	}
	return func(b, out []float64) {
		parallel.Each(len(x), len(x)/(4*workers)+1, workers, loop{x: b, out: out}, some)
	}
}

func takeGradient[X any](p *problem, x []X) error {
	if !p.opts.Has(option.Gradient) {
		return nil
	}
	gradient, _ := p.opts.Gradient.(func(X, []float64, []float64))
	if gradient == nil {
		return fmt.Errorf("%w: the Gradient must be a %T, and not nil", lsq.ErrDomain, gradient)
	}
	workers := max(1, p.opts.Limits.Workers)
	p.gradient = func(b []float64, columns [][]float64) {
		parallel.Each(len(x), len(x)/(4*workers)+1, workers, b, func(b []float64, from, to int) {
			b, row := slices.Clone(b), make([]float64, len(b))
			for i := from; i < to; i++ {
				p.opts.Limits.Watch.Poll()
				clear(row)
				gradient(x[i], b, row)
				for j, v := range row {
					columns[j][i] = v
				}
			}
		})
	}
	return nil
}

// FitResiduals finds the parameters b, beginning at start, that minimise Σ wᵢ·rᵢ².
// The function fills r, which has n entries. A [Gradient] gets the number of a
// residual as its x. The result has no model to predict with, and no R².
func FitResiduals(residuals func(b, r []float64), n int, start []float64, opts ...Option) (_ *Result, err error) {
	set := new(option.Set)
	if err := set.Parse(opts, (dataOptions|modelOptions)&^(option.SkipMissing|option.Workers), "nonlinear.FitResiduals"); err != nil {
		return nil, err
	}
	sample := rows.Open(&set.Rows, set.Limits)
	defer sample.Close()
	defer set.Limits.Watch.Catch(&err)
	switch {
	case residuals == nil:
		return nil, fmt.Errorf("%w: the function is nil", lsq.ErrShape)
	case n > math.MaxInt32/8:
		return nil, fmt.Errorf("%w: %d residuals", lsq.ErrTooLarge, n)
	}
	numbers := make([]int, max(n, 0))
	for i := range numbers {
		numbers[i] = i
	}
	p, numbers, err := takePoints(set, sample, numbers, make([]float64, len(numbers)))
	if err == nil {
		err = takeGradient(p, numbers)
	}
	if err != nil {
		return nil, err
	}
	all, own := make([]float64, n), make([]float64, len(start))
	p.bare = true
	p.values = func(b, out []float64) {
		p.opts.Limits.Watch.Poll()
		clear(all)
		residuals(append(own[:0], b...), all)
		for i, row := range numbers {
			out[i] = all[row]
		}
	}
	return p.solveFrom(start)
}

// solveFrom is solve for a start that the caller gave.
func (p *problem) solveFrom(start []float64) (*Result, error) {
	if err := p.takeParameters(start); err != nil {
		return nil, err
	}
	p.solver = refit.OpenColumns(p.opts.Limits)
	defer p.solver.Close()
	return p.watched(func() (*Result, error) { return p.profiled(p.solve(p.opts.Parameters.Start(start))) })
}
