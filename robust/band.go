package robust

import (
	"cmp"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// A band is the rows that a reduction keeps apart, and the sums of the others.
type band struct {
	rows    []int
	weights []float64
	columns []bandColumn // the working columns, and last the residuals
}

// A bandColumn is one column's values in the rows of a band, and its weighted sums over the rows on each side.
type bandColumn struct {
	values       []float64
	below, above dd.Num
}

func (b *band) merge(next *band) {
	b.rows = append(b.rows, next.rows...)
	b.weights = append(b.weights, next.weights...)
	for k, more := range next.columns {
		c := &b.columns[k]
		c.values = append(c.values, more.values...)
		c.below = c.below.Add(more.below)
		c.above = c.above.Add(more.above)
	}
}

// gather returns the band of a subsample. It also takes the rows that have crossed, which are in order.
func (r *reduction) gather(s *sorter, stride int, crossed []int) (band, error) {
	// The weights are scaled to a mean of about 1.
	weightExp := r.problem.leastSquares.Sums.WeightExp - dd.Exponent(float64(r.problem.count))
	add := func(part *band, b *rows.Block) error {
		columns, residuals, err := r.read(b)
		if err != nil {
			return err
		}
		var room [gram.BlockRows]uint8
		kept := room[:0]
		below, above := b.Buffer(), b.Buffer() // each row's weight if it is on that side, and otherwise 0
		next, _ := slices.BinarySearch(crossed, b.Row(0))
		for i, v := range residuals {
			row := b.Row(i)
			w := dd.Ldexp(weightOf(b, i), -weightExp)
			side := s.side(row, v)
			if next < len(crossed) && crossed[next] == row {
				side = 0
				next++
			}
			below[i] = w * float64((1-side)/2)
			above[i] = w * float64((1+side)/2)
			if side == 0 {
				kept = append(kept, uint8(i))
				part.rows = append(part.rows, row)
				part.weights = append(part.weights, w)
			}
		}
		for k := range part.columns {
			values := residuals
			if k < len(r.columns) {
				values = columns.Row(k, b.Rows)
			}
			c := &part.columns[k]
			c.below = c.below.Plus(kernel.Inner(values, below))
			c.above = c.above.Plus(kernel.Inner(values, above))
			for _, i := range kept {
				c.values = append(c.values, values[i])
			}
		}
		return nil
	}
	return rows.Reduce(r.problem.linear.Rows, rows.Pass{Stride: stride}, rows.Reduction[band]{
		Start: func() band { return band{columns: make([]bandColumn, len(r.columns)+1)} },
		Add:   add,
		Merge: (*band).merge,
	})
}

// solveBand returns the vertex of the reduced problem, in order, and its fit.
func (r *reduction) solveBand(s *sorter, stride int, crossed []int) (basis []int, fit *refit.Predictor, err error) {
	b, err := r.gather(s, stride, crossed)
	if err != nil {
		return nil, nil, err
	}
	if len(b.rows) < len(r.columns) {
		return nil, nil, errReductionFailed
	}
	basis, change, err := r.minimiseBand(&b, r.problem.count/stride)
	if err != nil || slices.Max(basis) >= len(b.rows) { // a fit through one of the sums is no fit through the rows
		return nil, nil, cmp.Or(r.problem.linear.Cancelled(), errReductionFailed)
	}
	for k, i := range basis {
		basis[k] = b.rows[i]
	}
	slices.Sort(basis)
	return basis, r.current.Moved(r.columns, change), nil
}

// minimiseBand fits the residuals of a band that stands for so many rows, with its two sums as two more rows.
// It returns the vertex, as places in the band, and the change in the coefficients.
func (r *reduction) minimiseBand(b *band, count int) (basis []int, change []float64, err error) {
	d := rows.NewDesign()
	for _, c := range b.columns[:len(r.columns)] {
		d.Power("", append(c.values, c.below.Hi, c.above.Hi), 1)
	}
	// The sums are moved further out, since they must stay on their sides even where some of their rows do not.
	residuals := b.columns[len(r.columns)]
	far := 10 * float64(count) * max(-slices.Min(residuals.values), slices.Max(residuals.values))
	y := append(residuals.values, residuals.below.Hi-far, residuals.above.Hi+far)

	// The current fit is near the minimum, and least squares is not. So the search begins with the fit to a y of 0.
	small, err := openProblem(d, make([]float64, len(y)), refit.Settings{Limits: r.problem.linear.Limits()})
	if err != nil {
		return nil, nil, err
	}
	defer small.close()
	small.y = y
	small.perturbation = r.problem.perturbation
	q := &quantileFit{problem: small, tau: r.tau, fit: small.leastSquares.Clone()}
	basis, err = q.solveProgram(append(b.weights, 1, 1))
	return basis, q.fit.OwnCoef(), err
}
