package refit

import (
	"github.com/lsq/lsq/internal/rows"
)

// Weighted is a [rows.Response] that needs no state. It fills the working y and weight of each row of a block.
type Weighted func(b *rows.Block, y, w []float64) error

// Begin implements [rows.Response].
func (Weighted) Begin() {}

// Weighting implements [rows.Response].
func (Weighted) Weighting() rows.Weighting { return rows.ByWeights }

// Respond implements [rows.Response].
func (f Weighted) Respond(b *rows.Block, y, w []float64) error { return f(b, y, w) }

// Lists returns the working response whose y and weights are given in full,
// with an entry for each of the caller's rows.
func Lists(allY, allW []float64) Weighted {
	return func(b *rows.Block, y, w []float64) error {
		b.Gather(y, allY)
		b.Gather(w, allW)
		return nil
	}
}
