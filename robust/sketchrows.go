package robust

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dense"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/rows"
)

// This file chooses the rows of a sketch.

// A sketchRow is a row on its way into a sketch.
type sketchRow struct {
	number      int
	times, root float64
	y           float64
	z           []dd.Num // the working columns of least squares
}

// sketchRows returns the rows of a sketch, sorted by their values.
func (p *problem) sketchRows(columns []int) ([]sketchRow, error) {
	chances, err := p.samplingChances(columns)
	if err != nil {
		return nil, err
	}
	basis := &p.leastSquares.Basis
	var sample []sketchRow
	due := 0.5 // a row is taken each time that the chances add up to this
	err = p.linear.Rows.InOrder(func(b *rows.Block) error {
		if err := b.Expand(basis.Model); err != nil {
			return err
		}
		for i := range b.Rows {
			number, chance := b.Row(i), 1.0
			if chances != nil {
				chance = chances[number]
			}
			if chance < 1 {
				due -= chance
				if due > 0 {
					continue
				}
				due += 0.5 + rows.Jitter(number) // which is 1 on average, and follows no period of the data
			}
			sample = append(sample, sketchRow{
				number: number,
				times:  p.times(number) / chance,
				root:   math.Sqrt(p.precisionOf(b, i)),
				y:      b.Y[i],
				z:      rows.Pick(b.WorkingRow(basis, i).Values, columns),
			})
		}
		return nil
	})
	slices.SortFunc(sample, compareRows)
	return sample, err
}

func compareRows(a, b sketchRow) int {
	if a.y != b.y {
		return cmp.Compare(a.y, b.y)
	}
	byValue := slices.CompareFunc(a.z, b.z, func(u, v dd.Num) int { return cmp.Compare(u.Sub(v).Hi, 0) })
	return cmp.Or(byValue, cmp.Compare(a.root, b.root), cmp.Compare(a.times, b.times))
}

// samplingChances returns the chance that each of the caller's rows is in the sketch, or nil if all are.
// A row of high leverage has a higher chance, so that even the rarest level of a factor keeps some rows.
func (p *problem) samplingChances(columns []int) ([]float64, error) {
	const leastRows, rowsPerColumn = 1000, 20 // empirical
	size := max(leastRows, rowsPerColumn*len(columns))
	if p.count <= 2*size {
		return nil, nil
	}
	chances, err := p.leverages(columns)
	for i, leverage := range chances {
		chances[i] = min(1, max(float64(size)*p.times(i)/p.observations, rowsPerColumn*leverage))
	}
	return chances, err
}

// leverages returns the rough leverage of each of the caller's rows in the fit of least squares.
func (p *problem) leverages(columns []int) ([]float64, error) {
	fit := p.leastSquares
	var inverse dense.Symmetric
	err := inverse.Factor(len(columns), p.linear.Limits(), func(i int, row []float64) {
		for k := range row {
			row[k] = fit.Sums.At(columns[i+k], columns[i]).Hi
		}
		row[0] *= 1 + damping*float64(len(columns))
	})
	if err != nil {
		return nil, err
	}
	leverages := make([]float64, len(p.y))
	err = p.linear.Rows.Each(func(b *rows.Block) error {
		z, err := fit.Rounded(b, columns, nil)
		if err != nil {
			return err
		}
		sum, along := b.Buffer(), b.Buffer()
		clear(sum)
		for i := range columns {
			clear(along)
			for k, multiple := range inverse.Root(i) {
				kernel.AddScaled(along, multiple, z.Row(k, b.Rows))
			}
			kernel.Times(along, along, along)
			kernel.AddScaled(sum, 1, along)
		}
		for i := range sum {
			sum[i] *= dd.Ldexp(weightOf(b, i), -fit.Sums.WeightExp)
		}
		b.Scatter(leverages, sum)
		return nil
	})
	return leverages, err
}
