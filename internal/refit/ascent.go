package refit

import (
	"errors"
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dense"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
)

// An Ascent takes Newton's steps in plain float64, in the working columns of one solution. Each costs a
// third of a step through the solver, so an iterative fit goes most of the way by these, and ends with one of those.
type Ascent struct {
	At *Predictor

	problem *Problem
	columns []int
	chunks  [parallel.MostChunks][]float64 // each a triangle of AddSlopes, and then the reach of each column
	hessian dense.Symmetric
}

// Ascends reports whether an Ascent could gain. It takes every column as dense, where the solver's own steps take a factor by its rows.
func (p *Problem) Ascends() bool {
	const leastRows, mostColumns = 512, 512
	return p.Len() >= leastRows && p.Model().Y() <= mostColumns && !p.Sparse()
}

// NewAscent begins at a solution. It returns nil if it would not gain, or if rounding the columns would cost too much.
func (p *Problem) NewAscent(from *Predictor) *Ascent {
	if !p.Ascends() || from.Rank() == 0 || !p.WellConditioned() {
		return nil
	}
	return &Ascent{At: from, problem: p, columns: from.Unknowns()}
}

// Base is the part of every fitted value that Combine leaves out, so that a far origin of y costs no digits.
func (f *Predictor) Base() float64 { return dd.Ldexp(f.YAxis().Shift, f.YAxis().Exp) }

var errMoved = errors.New("the constant column is not constant")

// Rounded returns some of a block's working columns in plain float64, as rows.Block.Rounded does.
func (f *Predictor) Rounded(b *rows.Block, columns []int, reach []float64) (z kernel.Matrix, err error) {
	if err := b.Expand(f.Model); err != nil {
		return z, err
	}
	z, ok := b.Rounded(&f.Basis, columns, reach)
	if !ok {
		return z, errMoved
	}
	return z, nil
}

// Combine returns Mc less the Base, from those.
func (f *Predictor) Combine(b *rows.Block, columns []int, z kernel.Matrix) []float64 {
	fitted := b.Buffer()
	clear(fitted)
	for k, j := range columns {
		kernel.AddScaled(fitted, dd.Ldexp(f.Gamma[j].Hi, f.YAxis().Exp), z.Row(k, b.Rows))
	}
	return fitted
}

// Fitted returns Mc less the Base, for each row of the block.
func (a *Ascent) Fitted(b *rows.Block) ([]float64, error) { return a.fitted(b, nil) }

func (a *Ascent) fitted(b *rows.Block, reach []float64) ([]float64, error) {
	z, err := a.At.Rounded(b, a.columns, reach)
	if err != nil {
		return nil, err
	}
	return a.At.Combine(b, a.columns, z), nil
}

// Step moves At by Newton's step. For each row, slopes gives the derivative of its gain in its fitted value, and minus the second derivative.
// It returns a bound on how far any fitted value has moved, or NaN, with At as it was, if there is no such step.
func (a *Ascent) Step(slopes func(b *rows.Block, fitted []float64) (pull, curvature []float64)) (moved float64) {
	n := len(a.columns)
	size := gram.Triangle(n + 1)
	for _, sums := range a.chunks {
		clear(sums)
	}
	if a.problem.Each(func(b *rows.Block) error {
		if a.chunks[b.Chunk()] == nil {
			a.chunks[b.Chunk()] = make([]float64, size+n)
		}
		sums := a.chunks[b.Chunk()]
		fitted, err := a.fitted(b, sums[size:])
		if err == nil {
			pull, curvature := slopes(b, fitted)
			err = b.AddSlopes(sums, n, pull, curvature)
		}
		return err
	}) != nil {
		return math.NaN()
	}
	total := make([]float64, size+n)
	step, reach := total[gram.Triangle(n):][:n], total[size:]
	for _, sums := range a.chunks {
		if sums != nil {
			kernel.AddScaled(total[:size], 1, sums)
			for k, v := range sums[size:] {
				reach[k] = max(reach[k], v)
			}
		}
	}
	if a.hessian.Factor(n, a.problem.Limits(), func(i int, row []float64) {
		for k := range row {
			row[k] = total[gram.Triangle(i+k)+i]
		}
	}) != nil {
		return math.NaN()
	}
	a.hessian.Solve(step)
	for k, v := range step {
		moved += math.Abs(v) * reach[k]
	}
	if !dd.Finite(moved) {
		return math.NaN()
	}
	a.At = a.At.Moved(a.columns, step)
	return moved
}
