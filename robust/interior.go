package robust

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/order"
	"github.com/lsq/lsq/internal/parallel"
)

// An interior is a point of a program at which every slack is positive, with a direction in which to move.
// At the minimum, over·below and under·above are 0 in every row.
type interior struct {
	program *program
	rows    []interiorRow // for each of the caller's rows
	chunks  [][]int       // of the rows that take part
	scale   float64       // the unit of the residuals

	gap          float64 // Σ over·below + under·above, which bounds how far the loss is above its minimum
	primal, dual float64 // how much of the direction keeps the slacks of the residuals, and of the pulls, positive
}

// slacks are the distances of one row from its limits.
type slacks struct {
	over, under  float64 // r = over − under
	above, below float64 // how far the pull is above its lower limit, and below its upper
}

// gap returns the row's part in the duality gap.
func (s slacks) gap() float64 { return s.over*s.below + s.under*s.above }

// An interiorRow is the slacks of a row, and their direction.
type interiorRow struct {
	at                   slacks
	dOver, dUnder, dPull float64
}

// errNoDirection means that the weights of an interior point have grown too far apart to solve for another step.
var errNoDirection = errors.New("the interior-point method can go no further")

// approach comes near the minimum from inside the limits on the pulls, by
// Mehrotra's predictor and corrector (the Frisch-Newton method of Portnoy and
// Koenker). It leaves the residuals and pulls there. It need not arrive: the
// simplex method finishes from anywhere, only more slowly.
func (g *program) approach() error {
	const (
		mostRounds = 50
		nearEnough = 1e-3 // the gap of all the rows, in typical residuals of one
	)
	scale := g.typicalSize()
	if scale == 0 { // the fit is exact already
		return nil
	}
	t := newInterior(g, scale)
	weight := 0.0
	for _, i := range g.rows {
		weight += g.unit[i]
	}
	target := nearEnough * weight / float64(len(g.rows)) * (g.problem.finestScale(scale) / scale)

	coef := slices.Clone(g.quantile.fit.OwnCoef())
	for round := 0; round < mostRounds && t.gap > target; round++ {
		err := t.step()
		if errors.Is(err, errNoDirection) {
			return g.problem.linear.Cancelled()
		}
		if err != nil {
			return err
		}
		for j, d := range g.trial.OwnCoef() {
			coef[j] += t.primal * d * t.scale
		}
		if err := g.quantile.count(coef, g.loss); err != nil {
			return err
		}
	}
	return nil
}

// typicalSize returns the mean size of the residuals, with the largest few cut down to the next,
// as they may be outliers or the sums of a reduction.
func (g *program) typicalSize() (mean float64) {
	sizes := g.sizes()
	few := min(len(sizes)/4, 2+len(sizes)/100)
	most := order.Nth(sizes, len(sizes)-1-few)
	most = cmp.Or(most, slices.Max(sizes))
	for _, size := range sizes {
		mean += min(size, most) / float64(len(sizes))
	}
	return mean
}

// newInterior returns the point with the program's residuals, in units of scale, and with every pull at 0.
func newInterior(g *program, scale float64) *interior {
	const chunkRows = 1 << 13 // which is fixed, so that no sum depends on the number of goroutines
	t := &interior{
		program: g,
		rows:    make([]interiorRow, len(g.residuals)),
		chunks:  slices.Collect(slices.Chunk(g.rows, chunkRows)),
		scale:   scale,
	}
	for _, i := range g.rows {
		r := g.residuals[i] / scale
		s := slacks{
			over:  max(r, 0) + 0.5,
			under: max(-r, 0) + 0.5,
			above: (1 - g.tau) * g.unit[i],
			below: g.tau * g.unit[i],
		}
		t.rows[i].at = s
		t.gap = t.gap + s.over*s.below + s.under*s.above
	}
	return t
}

// step takes one step of Mehrotra's method. The predictor aims at a gap of 0, and shows how far the gap could fall.
// The corrector aims at the gap times the cube of that share, spread evenly over the rows.
// The direction of the coefficients is left in the program's trial.
func (t *interior) step() error {
	g := t.program
	if err := t.findDirection(0, false); err != nil {
		return err
	}
	predicted, err := t.sum(func(rows []int) (gap float64) {
		for _, i := range rows {
			gap += t.moved(i).gap()
		}
		return gap
	})
	if err != nil {
		return err
	}
	if err := t.findDirection(math.Pow(predicted/t.gap, 3)*t.gap/float64(2*len(g.rows)), true); err != nil {
		return err
	}
	t.gap, err = t.sum(func(rows []int) (gap float64) {
		for _, i := range rows {
			s := t.moved(i)
			t.rows[i].at = s
			gap = gap + s.over*s.below + s.under*s.above
			g.residuals[i] = (s.over - s.under) * t.scale
			g.pulls[i] = g.tau - s.below/(s.above+s.below)
		}
		return gap
	})
	return err
}

// moved returns the slacks of row i after the move along the direction.
func (t *interior) moved(i int) slacks {
	row := &t.rows[i]
	return slacks{
		over:  row.at.over + t.primal*row.dOver,
		under: row.at.under + t.primal*row.dUnder,
		above: row.at.above + t.dual*row.dPull,
		below: row.at.below - t.dual*row.dPull,
	}
}

// findDirection finds Newton's step towards the point at which over·below and under·above are the target in every row.
// With corrected set, it allows for the second-order terms of the last direction.
func (t *interior) findDirection(target float64, corrected bool) error {
	g := t.program
	err := t.each(func(_ int, rows []int) {
		for _, i := range rows {
			row := &t.rows[i]
			if !corrected {
				row.dPull = 0
			}
			perBelow, perAbove := 1/row.at.below, 1/row.at.above
			row.dOver = (target+row.dOver*row.dPull)*perBelow - row.at.over
			row.dUnder = (target-row.dUnder*row.dPull)*perAbove - row.at.under
			g.z[i] = row.dUnder - row.dOver
			g.w[i] = 1 / (row.at.over*perBelow + row.at.under*perAbove)
		}
	})
	if err != nil {
		return err
	}
	if g.probe(g.z) != nil {
		return errNoDirection
	}
	return t.completeDirection()
}

// completeDirection finds the rest of the direction from the program's misses, and how far it can be followed.
func (t *interior) completeDirection() error {
	const share = 0.9995 // of the way to the nearest limit
	g := t.program
	primals, duals := make([]float64, len(t.chunks)), make([]float64, len(t.chunks))
	err := t.each(func(chunk int, rows []int) {
		primal, dual := 1/share, 1/share
		for _, i := range rows {
			row := &t.rows[i]
			row.dPull = g.w[i] * g.misses[i]
			if g.w[i] == 0 || math.IsNaN(row.dPull) {
				return // with lengths of 0
			}
			row.dOver += row.at.over * row.dPull / row.at.below
			row.dUnder -= row.at.under * row.dPull / row.at.above
			primal = keepPositive(primal, row.at.over, row.dOver)
			primal = keepPositive(primal, row.at.under, row.dUnder)
			dual = keepPositive(dual, row.at.above, row.dPull)
			dual = keepPositive(dual, row.at.below, -row.dPull)
		}
		primals[chunk], duals[chunk] = primal, dual
	})
	if err != nil {
		return err
	}
	t.primal, t.dual = share*slices.Min(primals), share*slices.Min(duals)
	if t.dual == 0 {
		return errNoDirection
	}
	return nil
}

// keepPositive shortens a length, if that much of the change would make the slack negative.
func keepPositive(length, slack, change float64) float64 {
	if slack+length*change < 0 {
		return -slack / change
	}
	return length
}

// each calls work for each chunk of the rows, on several goroutines.
func (t *interior) each(work func(chunk int, rows []int)) error {
	limits := t.program.problem.linear.Limits()
	return parallel.Try(len(t.chunks), 1, limits.Workers, t.chunks, func(chunks [][]int, from, to int) error {
		for k := from; k < to; k++ {
			if err := limits.Watch.Err(); err != nil {
				return err
			}
			work(k, chunks[k])
		}
		return nil
	})
}

// sum returns the sum of what work returns for each chunk of the rows, in their order.
func (t *interior) sum(work func(rows []int) float64) (total float64, err error) {
	parts := make([]float64, len(t.chunks))
	err = t.each(func(chunk int, rows []int) { parts[chunk] = work(rows) })
	for _, part := range parts {
		total += part
	}
	return total, err
}
