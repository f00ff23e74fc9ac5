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
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// A problem is the caller's data, with its fit by least squares, from which every robust fit begins.
type problem struct {
	linear       *refit.Problem
	design       *rows.Design
	settings     refit.Settings
	y            []float64
	count        int // of the rows that take part
	leastSquares *refit.Predictor
	perturbation float64 // the range of what has been added to y to part its ties, or 0
}

// openProblem reads the data, and fits least squares. Close the problem afterwards.
func openProblem(d *rows.Design, y []float64, settings refit.Settings) (*problem, error) {
	p := &problem{
		linear:       refit.Open(settings),
		design:       d,
		settings:     settings,
		y:            y,
		leastSquares: new(refit.Predictor),
	}
	if err := p.fitLeastSquares(); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *problem) fitLeastSquares() error {
	if err := p.linear.Take(p.design, p.y); err != nil {
		return err
	}
	if err := p.solve(p.leastSquares, nil); err != nil {
		return err
	}
	if p.rank() == 0 {
		return fmt.Errorf("%w: every column is all zeros", lsq.ErrSingular)
	}
	p.count = int(p.leastSquares.Sums.Count)
	return nil
}

func (p *problem) close() { p.linear.Close() }

// rank returns the number of coefficients that are estimated.
func (p *problem) rank() int { return p.leastSquares.Rank() }

// df returns the residual degrees of freedom.
func (p *problem) df() float64 { return float64(p.count - p.rank()) }

// solve sets fit to the least-squares fit of a working response, or for nil of the caller's own y and weights.
func (p *problem) solve(fit *refit.Predictor, r rows.Response) error {
	if err := p.linear.Sum(r); err != nil {
		return err
	}
	return p.linear.Solve(fit)
}

// weightOf returns the caller's weight for row i of a block.
func weightOf(b *rows.Block, i int) float64 {
	if b.W == nil {
		return 1
	}
	return b.W[i]
}

// typicalRootWeight returns the square root of the mean weight.
func (p *problem) typicalRootWeight() float64 {
	sums := &p.leastSquares.Sums
	return dd.Ldexp(math.Sqrt(sums.Weight()/float64(p.count)), sums.WeightExp/2)
}

// perRow returns a list with an entry for each of the caller's rows, to be filled. The rows that are left out keep NaN.
func (p *problem) perRow() []float64 {
	if p.count == len(p.y) {
		return make([]float64, len(p.y))
	}
	return infer.NaNs(len(p.y))
}

// fill sets the entry of each row that takes part to its value, in a list of all the caller's rows.
func (p *problem) fill(list []float64, value func(b *rows.Block, i int) float64) error {
	return p.linear.Rows.Each(func(b *rows.Block) error {
		for i := range b.Rows {
			list[b.Row(i)] = value(b, i)
		}
		return nil
	})
}
