// Package robust fits linear models that outliers in y cannot bend.
//
// [FitLAD] and [FitQuantile] minimise absolute errors, exactly. [FitHuber] and
// [FitBisquare] are M-estimates: nearly as precise as least squares for normal
// errors, with weights that show which rows were discounted. None of them
// guards against a row that is also far out in the columns.
//
// Each step is a weighted least-squares fit. A fit takes [lsq.Weights],
// [lsq.SkipMissing], [lsq.DropDependent], [lsq.Workers], [lsq.MaxIterations] and [lsq.Callback].
package robust

import (
	"fmt"

	"github.com/lsq/lsq"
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

// A problem is the caller's data. Its vectors have an entry for each of the caller's rows.
type problem struct {
	*refit.Problem
	options *option.Set // those of the iterations
	y       []float64
	weights []float64 // the caller's, and 0 for a row that is left out
	rows    []int     // the ones that take part

	fit        *refit.Predictor // at first that of least squares
	residuals  []float64        // of that
	iterations int

	working  refit.Lists // the response of a step
	z, w     []float64   // room for that
	gathered []float64
}

// newProblem fits least squares. The caller closes the problem, even after an error.
func newProblem(d *lsq.Design, y []float64, opts []Option, allowed option.Kind, call string) (*problem, error) {
	p := &problem{Problem: refit.Open(opts, allowed, call), y: y, fit: new(refit.Predictor)}
	p.options = &p.Options
	if err := p.Take((*rows.Design)(d), y); err != nil {
		return p, err
	}
	if err := p.Sum(nil); err != nil {
		return p, err
	}
	if err := p.Solve(p.fit); err != nil {
		return p, err
	}
	if p.fit.Rank() == 0 {
		return p, fmt.Errorf("%w: every column is all zeros", lsq.ErrSingular)
	}
	n := len(y)
	p.weights, p.residuals, p.z, p.w = make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	p.rows = make([]int, 0, int(p.fit.Sums.Count))
	p.InOrder(func(b *rows.Block) error {
		for k := range b.Rows {
			i := b.Row(k)
			p.rows, p.weights[i] = append(p.rows, i), 1
		}
		b.Scatter(p.weights, b.W)
		return nil
	})
	p.gathered = make([]float64, len(p.rows))
	return p, p.Residuals(p.residuals, p.fit, y)
}

// solve fits z with the weights w.
func (p *problem) solve(fit *refit.Predictor, z, w []float64) error {
	p.working = refit.Lists{Y: z, W: w, Kind: option.Weights}
	if err := p.Sum(&p.working); err != nil {
		return err
	}
	return p.Solve(fit)
}

// refit makes p.fit that fit, and p.residuals those of y from it.
func (p *problem) refit(z, w []float64) error {
	if err := p.solve(p.fit, z, w); err != nil {
		return err
	}
	return p.Residuals(p.residuals, p.fit, p.y)
}

// step counts an iteration.
func (p *problem) step(usually int, coef []float64, loss func() float64) error {
	p.iterations++
	if p.options.Callback == nil {
		return p.options.Step(p.iterations, usually, coef, 0)
	}
	return p.options.Step(p.iterations, usually, coef, loss())
}

// gather returns f for each row that takes part, in memory that the next call reuses.
func (p *problem) gather(f func(i int) float64) []float64 {
	for k, i := range p.rows {
		p.gathered[k] = f(i)
	}
	return p.gathered
}
