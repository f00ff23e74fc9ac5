// Package robust fits linear models that outliers in y cannot bend.
//
// [FitLAD] and [FitQuantile] minimise absolute errors, exactly. [FitHuber] and
// [FitBisquare] are M-estimates: nearly as precise as least squares for normal
// errors, with weights that show which rows were discounted. None of them
// guards against a row that is also far out in the columns.
//
// Each step is a weighted fit by package lsq. A fit takes [lsq.Weights],
// [lsq.SkipMissing], [lsq.DropDependent], [lsq.Workers], [lsq.MaxIterations] and [lsq.Callback].
package robust

import (
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/derived"
	"github.com/lsq/lsq/internal/option"
)

// An Option is the module's one option type.
type Option = lsq.Option

// Tuning sets the constant of [FitHuber] or [FitBisquare], in units of the scale. A smaller one discounts more rows.
func Tuning(c float64) Option {
	return option.New(option.Tuning, func(s *option.Set) { s.Tuning = c })
}

const common = option.Weights | option.SkipMissing | option.DropDependent | option.Workers | option.Iterating

// A problem is the caller's data. Its vectors have an entry for each of the caller's rows.
type problem struct {
	opts    option.Set
	design  *lsq.Design
	y       []float64
	passed  []Option
	weights []float64 // the caller's, and 0 for a row that is left out
	rows    []int     // the ones that take part

	plain      *lsq.Result // the least-squares fit
	residuals  []float64   // of that, at first
	iterations int
}

func newProblem(d *lsq.Design, y []float64, opts []Option, allowed option.Kind, call string) (*problem, error) {
	p := &problem{design: d, y: y}
	err := p.opts.Parse(opts, allowed, call)
	if err != nil {
		return nil, err
	}
	p.passed = derived.Passed(&p.opts, option.SkipMissing|option.DropDependent|option.Workers)
	first := p.passed
	if p.opts.Has(option.Weights) {
		first = append(first, lsq.Weights(p.opts.Weights))
	}
	if p.plain, err = lsq.Fit(d, y, first...); err != nil {
		return nil, err
	}
	if derived.Rank(p.plain) == 0 {
		return nil, fmt.Errorf("%w: every column is all zeros", lsq.ErrSingular)
	}
	if p.residuals, err = p.plain.Residuals(d, y, first...); err != nil {
		return nil, err
	}
	p.weights = make([]float64, len(y))
	for i, r := range p.residuals {
		if !math.IsNaN(r) {
			p.rows, p.weights[i] = append(p.rows, i), p.opts.Weight(i)
		}
	}
	return p, nil
}

// solve fits z with the weights w, and requires the columns of the plain fit.
func (p *problem) solve(z, w []float64) (*lsq.Result, error) {
	fit, err := lsq.Fit(p.design, z, append(p.passed, lsq.Weights(w))...)
	if err == nil && !derived.SameColumns(fit, p.plain) {
		return nil, fmt.Errorf("%w: the rows that count do not determine every coefficient", lsq.ErrSingular)
	}
	return fit, err
}

// residualsOf returns z less the fit's values, in the rows whose weight is not 0.
func (p *problem) residualsOf(fit *lsq.Result, z, w []float64) ([]float64, error) {
	return fit.Residuals(p.design, z, append(p.passed, lsq.Weights(w))...)
}

// step counts an iteration.
func (p *problem) step(usually int, coef []float64, loss func() float64) error {
	if p.iterations++; p.opts.Callback == nil {
		return p.opts.Step(p.iterations, usually, coef, 0)
	}
	return p.opts.Step(p.iterations, usually, coef, loss())
}

// gather returns f for each row that takes part.
func (p *problem) gather(f func(i int) float64) []float64 {
	values := make([]float64, len(p.rows))
	for k, i := range p.rows {
		values[k] = f(i)
	}
	return values
}
