package rows

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// A splineColumn is a [basisColumn]. The columns of a spline share their B-splines, of which a row has only four.
type splineColumn struct{ spline *model.Spline }

func (c splineColumn) at(x dd.Num) float64 { return apply(c.spline.At, x.Hi) }

// precedes requires the next column of the same spline. That has the same x, though pending rows hold a copy for each.
func (c splineColumn) precedes(_, next *input) bool {
	other, ok := next.basis.(splineColumn)
	return ok && other.spline.Follows(c.spline)
}

func (c splineColumn) fill(b *Block, inputs []input, values [][]float64) {
	zeros := func() []float64 {
		column := b.Buffer()
		clear(column)
		return column
	}
	b.bSplines = b.bSplines[:0]
	for range c.spline.BSplines() {
		b.bSplines = append(b.bSplines, zeros())
	}
	x := b.View(inputs[0].x)
	c.spline.FillBSplines(b.bSplines, x)
	for k := range inputs {
		values[k] = inputs[k].basis.(splineColumn).spline.Combine(b.bSplines, zeros)
	}
	if AllFinite(x) {
		return
	}
	for i, v := range x {
		if !dd.Finite(v) { // which every column passes on as it is, to be skipped or named
			for k := range inputs {
				values[k][i] = v
			}
		}
	}
}
