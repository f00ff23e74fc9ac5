// Package robust fits linear models that outliers in y cannot bend.
//
// [FitLAD] and [FitQuantile] minimise absolute errors, exactly. [FitHuber] and
// [FitBisquare] are M-estimates: nearly as precise as least squares for normal
// errors, with weights that show which rows were discounted. None of them
// guards against a row that is also far out in the columns.
//
// A fit takes [lsq.Weights], [lsq.SkipMissing], [lsq.DropDependent],
// [lsq.Workers], [lsq.MaxIterations] and [lsq.Callback].
package robust

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// An Option is the module's one option type.
type Option = lsq.Option

// Tuning sets the constant of [FitHuber] or [FitBisquare], in units of the scale. A smaller one discounts more rows.
func Tuning(c float64) Option {
	return option.New(option.Tuning, func(s *option.Set) { s.Tuning = c })
}

const common = option.Weights | option.SkipMissing | option.DropDependent | option.Workers | option.Iterating

// A problem is the caller's data, and the fit so far.
type problem struct {
	*refit.Problem
	y          []float64
	count      int              // of the rows that take part
	fit        *refit.Predictor // at first that of least squares
	near       *refit.Predictor // the same fit in the working columns of the first, after a reduction
	iterating  *option.Set      // the options that bear on the iterations
	iterations int
	onFit      float64 // a residual within this is rounding
}

// newProblem fits least squares. Close the problem afterwards.
func newProblem(d *rows.Design, y []float64, opts []Option, allowed option.Kind, call string) (_ *problem, err error) {
	opened, err := refit.Open(opts, allowed, call)
	if err != nil {
		return nil, err
	}
	p := &problem{Problem: opened, y: y, fit: new(refit.Predictor)}
	p.iterating = &p.Options
	defer p.Options.Limits.Watch.Catch(&err)
	err = p.Take(d, y)
	if err == nil {
		err = p.solve(p.fit, nil)
	}
	if err == nil && p.fit.Rank() == 0 {
		err = fmt.Errorf("%w: every column is all zeros", lsq.ErrSingular)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	p.count = int(p.fit.Sums.Count)
	return p, nil
}

func (p *problem) solve(fit *refit.Predictor, r rows.Response) error {
	if err := p.Sum(r); err != nil {
		return err
	}
	return p.Solve(fit)
}

func undetermined(err error) bool {
	return errors.Is(err, lsq.ErrSingular) || errors.Is(err, lsq.ErrTooFewRows)
}

// step counts an iteration.
func (p *problem) step(usually int, coef []float64, loss func() float64) error {
	p.iterations++
	if p.iterating.Iteration.Callback == nil {
		return p.iterating.Iteration.Step(p.iterations, usually, coef, 0)
	}
	return p.iterating.Iteration.Step(p.iterations, usually, coef, loss())
}

// weightOf returns the caller's weight for row i of a block.
func weightOf(b *rows.Block, i int) float64 {
	if b.W == nil {
		return 1
	}
	return b.W[i]
}

// perRow returns a list with NaN for each of the caller's rows, which those that are left out keep.
func (p *problem) perRow() []float64 {
	if p.count == len(p.y) {
		return make([]float64, len(p.y))
	}
	return slices.Repeat([]float64{math.NaN()}, len(p.y))
}

// typicalRoot is the root of the mean weight.
func (p *problem) typicalRoot() float64 {
	return dd.Ldexp(math.Sqrt(p.First.Sums.Weight()/float64(p.count)), p.First.Sums.WeightExp/2)
}
