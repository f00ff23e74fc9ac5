package cluster

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/eigen"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// modeWork returns about how many multiplications it takes to find that many modes of a unit with that many rows.
func modeWork(rows, modes float64) float64 { return (2*rows + 10*modes) * modes * modes }

// adjustByModes finds the modes of the current unit, and applies the gain to each.
func (a *Accumulator) adjustByModes(times float64) error {
	p, u := a.problem, &a.unit
	y, count, err := a.compress()
	if err != nil {
		return err
	}
	a.concentrate(y, count, times)
	width := u.width()
	a.hat = gram.Zeroed(a.hat, count*count)
	for i := range count {
		solved := u.solve(y.Row(i, width), &a.solved)
		for j := range i + 1 {
			h := kernel.Inner(solved, y.Row(j, width))
			a.hat[i*count+j], a.hat[j*count+i] = h, h
		}
	}
	a.eigenvalues = gram.Zeroed(a.eigenvalues, count)
	a.offDiagonal = gram.Zeroed(a.offDiagonal, count)
	if err := eigen.Diagonalise(a.hat, a.eigenvalues, a.offDiagonal, y, p.Watch); err != nil {
		return err
	}

	if p.small {
		a.modes.startUnit(u.levels, times)
	}
	for i, lambda := range a.eigenvalues {
		a.addMode(y.Row(i, width), y.Row(i, width+1)[width], max(0, lambda))
	}
	return nil
}

// addMode takes a mode q with the eigenvalue λ, as its row Zᵀq and its residual qᵀr.
func (a *Accumulator) addMode(row []float64, residual, lambda float64) {
	const leastRowSpare = 1e-12 // HC3 refuses a row with less, unless it is a whole level and so has no influence

	p := a.problem
	values, levels := row[:len(a.unit.active)], row[len(a.unit.active):]
	spare := 1 - lambda
	own := 1.0 // f(λ)²·(1 − λ)
	switch {
	case p.Estimator == HC3:
		spare = max(spare, leastRowSpare)
		own = 1 / spare
	case spare < leastSpare:
		a.addUnseen(values)
		return
	default:
		kernel.AddScaled(a.outcome.Score, residual/math.Sqrt(spare), values)
	}
	projected := own * lambda / spare
	e := a.influence(values, nil)
	addSquares(a.own, own, e)
	addSquares(a.projected, projected, e)
	leverage := max(0, lambda-squares(levels))
	a.own[p.count] += float64(own * leverage)
	a.projected[p.count] += float64(projected * leverage)
	if p.small {
		a.modes.add(values, row, own, spare)
	}
}

// addUnseen notes an unseen mode, by its row in the active columns.
func (a *Accumulator) addUnseen(values []float64) {
	a.outcome.Unseen = append(a.outcome.Unseen, slices.Clone(values))
}

// compress returns the unit's rows, each followed by its residual. If they outnumber the columns, it returns R of their
// QR factorisation, which has the same sums of products and one row for each column.
func (a *Accumulator) compress() (y kernel.Matrix, count int, err error) {
	u := &a.unit
	width := u.width()
	count = min(u.rows, width)
	a.rows = gram.Zeroed(a.rows, count*(width+1))
	y = kernel.ByRows(a.rows, width+1)
	if u.rows <= width {
		for i := range count {
			row := y.Row(i, width+1)
			u.spread(row, 1, i)
			row[width] = u.residuals[i]
		}
		return y, count, nil
	}

	batch := max(256, 2*width) // rows that stay in the cache, and repay taking R again
	for first := 0; first < u.rows; first += batch {
		if err := a.problem.Watch.Err(); err != nil {
			return y, 0, err
		}
		fresh := min(batch, u.rows-first)
		height := fresh
		if first > 0 {
			height += width
		}
		a.byRow = gram.Zeroed(a.byRow, (width+1)*height)
		columns := kernel.ByRows(a.byRow, height)
		for i := range fresh {
			u.spread(a.byRow[i:], height, first+i)
			a.byRow[width*height+i] = u.residuals[first+i]
		}
		for i := range height - fresh {
			for j, v := range y.Row(i, width+1) {
				a.byRow[j*height+fresh+i] = v
			}
		}
		triangulate(y, columns, width, height)
	}
	return y, count, nil
}

// negligible is a squared length that counts as 0, since its terms may have underflowed.
const negligible = 1e-250

// triangulate sets the width rows of r to those of R, for width + 1 columns of the given height, which it overwrites.
// It is the modified Gram-Schmidt method, whose R is backward stable whatever the rank.
func triangulate(r, columns kernel.Matrix, width, height int) {
	for j := range width {
		row, q := r.Row(j, width+1), columns.Row(j, height)
		clear(row)
		square := squares(q)
		if square < negligible {
			continue
		}
		row[j] = math.Sqrt(square)
		kernel.Scale(q, 1/row[j])
		for l := j + 1; l <= width; l++ {
			row[l] = kernel.Inner(q, columns.Row(l, height))
			kernel.AddScaled(columns.Row(l, height), -row[l], q)
		}
	}
}
