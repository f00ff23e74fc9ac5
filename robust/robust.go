// Package robust fits linear models that outliers in y cannot bend.
//
// [FitLAD] and [FitQuantile] minimise absolute errors, exactly. [FitHuber] and
// [FitBisquare] are M-estimates: nearly as precise as least squares for normal
// errors, with weights that show which rows were discounted. None of them
// guards against a row that is also far out in the columns.
//
// A fit takes [lsq.Weights], [lsq.Counts], [lsq.SkipMissing], [lsq.DropDependent], [lsq.Workers],
// [lsq.Context], [lsq.MaxIterations] and [lsq.Callback]. The M-estimates also take [lsq.Clusters],
// [lsq.UnequalSpread] and [lsq.Autocorrelated].
//
// [FitTheilSen] fits a straight line that outliers in x cannot bend either. It lists its own options.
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
	count        int     // of the rows that take part
	observations float64 // the same, with each row as often as Counts says that it was seen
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
	if err := p.linear.Sum(nil); err != nil {
		return err
	}
	if err := p.linear.Solve(p.leastSquares); err != nil {
		return err
	}
	if p.rank() == 0 {
		return fmt.Errorf("%w: every column is all zeros", lsq.ErrSingular)
	}
	p.observations = p.leastSquares.Sums.Count
	if !p.counted() {
		p.count = int(p.observations)
		return nil
	}
	return p.linear.Rows.InOrder(func(b *rows.Block) error {
		p.count += b.Rows
		return nil
	})
}

func (p *problem) close() { p.linear.Close() }

// rank returns the number of coefficients that are estimated.
func (p *problem) rank() int { return p.leastSquares.Rank() }

// df returns the residual degrees of freedom.
func (p *problem) df() float64 { return p.observations - float64(p.rank()) }

// solve sets fit to the least-squares fit of a working response.
func (p *problem) solve(fit *refit.Predictor, r rows.Response) error {
	if err := p.linear.Sum(r); err != nil {
		return err
	}
	if err := p.linear.Solve(fit); err != nil {
		return err
	}
	if p.counted() { // the working weights do not say how often a row was seen
		fit.Sums.Count = p.observations
	}
	return nil
}

// counted reports whether the caller gave Counts. Sums over the rows take those as weights, but the size of a
// residual is that of one observation, whose weight is 1.
func (p *problem) counted() bool { return p.settings.Rows.Weighting == rows.ByCounts }

// times returns how often one of the caller's rows was seen.
func (p *problem) times(row int) float64 { return p.settings.Rows.TimesSeen(row) }

// observationsIn returns the number of observations that the rows of a block stand for.
func (p *problem) observationsIn(b *rows.Block) (count float64) {
	if !p.counted() {
		return float64(b.Rows)
	}
	for _, times := range b.W {
		count += times
	}
	return count
}

// precisions returns the weight of one observation in each row of a block, or nil if all are 1.
func (p *problem) precisions(b *rows.Block) []float64 {
	if p.counted() {
		return nil
	}
	return b.W
}

// precisionOf returns the weight of one observation in row i of a block.
func (p *problem) precisionOf(b *rows.Block, i int) float64 {
	if p.counted() {
		return 1
	}
	return weightOf(b, i)
}

// weightOf returns the caller's weight or count for row i of a block.
func weightOf(b *rows.Block, i int) float64 {
	if b.W == nil {
		return 1
	}
	return b.W[i]
}

// typicalRootWeight returns the square root of the mean weight of an observation.
func (p *problem) typicalRootWeight() float64 {
	sums := &p.leastSquares.Sums
	return dd.Ldexp(math.Sqrt(sums.Weight()/p.observations), sums.WeightExp/2)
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
