package infer

import (
	"fmt"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// A scorer finds the scores of a fit's own rows, and sums them into a meat.
type scorer struct {
	solution *solve.Solution
	sample   *rows.Sample
	meats    rows.Parts[meat]

	// If leaveOneOut is set, each score is divided by 1 − h, as it would be in a fit made without its row.
	leaveOneOut *leverageFinder
}

// newScorer returns a scorer for the rows of s, which it puts in the working columns of f.
func (f *Fit) newScorer(s *rows.Sample) *scorer {
	x := &f.solution
	s.UseFit(&x.Basis, x.Offsets)
	c := &scorer{solution: x, sample: s}
	c.meats.Start = func() meat { return newMeat(x, s.Sparse()) }
	return c
}

// covariance returns the sandwich whose meat is a factor times what the scorer has summed.
func (c *scorer) covariance(kind spread, factor float64) Covariance {
	total := make([]dd.Num, gram.Triangle(c.solution.Y()))
	for m := range c.meats.All() {
		kernel.AddMul(total, dd.Of(factor), m.triangle())
	}
	return Covariance{meat: total, spread: kind}
}

// A scoreVisitor is given row i of a block, which was seen some number of times. The meat is that of the
// row's chunk, and its score field holds the score of one observation of the row.
type scoreVisitor func(m *meat, b *rows.Block, i int, times float64)

// each makes a pass over the sample, and gives the rows of each chunk to visit in order.
func (c *scorer) each(pass rows.Pass, visit scoreVisitor) error {
	pass.Model = c.solution.Model
	pass.Sums = gram.Triangle(c.solution.Y())
	return c.sample.Visit(pass, func(b *rows.Block) error { return c.scoreBlock(b, visit) })
}

// scoreBlock finds the score of each row of a block, and gives it to visit.
func (c *scorer) scoreBlock(b *rows.Block, visit scoreVisitor) (err error) {
	// A quick leverage is accurate enough if it leaves 1 − h above this.
	const leastQuickSpare = 0.25

	x := c.solution
	m := c.meats.Of(b)
	var leverages []float64
	if c.leaveOneOut != nil {
		leverages, _, err = c.leaveOneOut.quick(b)
		if err != nil {
			return err
		}
	}
	var z kernel.Matrix
	if !m.sparse {
		z, _ = b.Rounded(&x.Basis, m.columns, nil)
	}
	for i, r := range b.ExactResiduals(&x.Basis, x.Gamma).Hi[:b.Rows] {
		if err := b.Watch().Err(); err != nil {
			return err
		}
		w, times := b.Observation(&x.Sums, i)
		spare := 1.0
		if c.leaveOneOut != nil {
			spare = 1 - leverages[i]*w.Hi
			if !(spare > leastQuickSpare && leverages[i] > 0) {
				if isSingleton(x, b, i, w) {
					continue
				}
				spare, err = c.exactSpare(b, i, w)
				if err != nil {
					return err
				}
			}
		}
		multiple := w.Hi * r / spare
		if m.sparse {
			m.score.set(b.WorkingRow(&x.Basis, i), multiple)
		} else {
			for k := range m.score.values {
				m.score.values[k] = z.Data[k*z.Stride+i] * multiple
			}
		}
		visit(m, b, i, times)
	}
	return nil
}

// exactSpare returns 1 − h for row i of a block, which has the weight w, from its leverage in double-double.
func (c *scorer) exactSpare(b *rows.Block, i int, w dd.Num) (float64, error) {
	const leastDivisor = 1e-12 // below this the row is taken to have no residual of its own; it is empirical

	spare := c.leaveOneOut.exact(b, i).Mul(w).Neg().Plus(1).Hi
	switch {
	case spare < LeastSpare && c.solution.Precision.FactorsInFloat64():
		return 0, ErrNeedsPrecision
	case spare < leastDivisor:
		return 0, fmt.Errorf("%w: row %d alone fixes a coefficient, so UnequalSpread has no residual to go by; "+
			"remove that row or column", check.ErrSingular, b.Row(i))
	}
	return spare, nil
}

// sumWindows slides a window of lag + 1 rows along the scores, and adds the outer product of the window's
// total to the meat at each place. Two rows k apart then meet lag + 1 − k times, which gives Bartlett's
// weights. places is the list from placesInTime.
func (c *scorer) sumWindows(lag int, places []int32) error {
	window := scoreWindow{scores: make([]score, lag+1), uses: make([]int, c.solution.Y())}

	// The scores of a trend wait, to be put in the order of their times.
	width := len(c.solution.Unknowns())
	waiting := make([]float64, width*len(places))

	var m *meat // a pass that is in order has only one chunk
	next := 0   // the row after the latest
	err := c.each(rows.Pass{InOrder: true}, func(chunk *meat, b *rows.Block, i int, _ float64) {
		m = chunk
		row := b.Row(i)
		if places != nil {
			copy(waiting[width*int(places[row]):], m.score.values)
			return
		}
		window.skip(m, row-next)
		window.slide(m, m.score)
		next = row + 1
	})
	if err != nil {
		return err
	}
	for k := range places {
		window.slide(m, score{m.columns, waiting[width*k:][:width]})
	}
	window.skip(m, lag) // until the window has slid off the end
	return nil
}

// A scoreWindow is a ring of the latest scores.
type scoreWindow struct {
	scores []score
	oldest int   // the place of the next score to leave
	uses   []int // how many of the scores have each column, if they are sparse
}

// skip slides the window over that many rows that have no score, or until it is empty.
func (w *scoreWindow) skip(m *meat, rows int) {
	for range min(rows, len(w.scores)) {
		w.slide(m, score{})
	}
}

// slide replaces the oldest score with a copy of the arriving one. It keeps the window's total in the running
// sum of m, and adds the outer product of that total to m.
func (w *scoreWindow) slide(m *meat, arriving score) {
	leaving := &w.scores[w.oldest]
	arriving.addTo(&m.sum, 1)
	leaving.addTo(&m.sum, -1)
	if m.sparse {
		for _, j := range arriving.columns {
			w.uses[j]++
		}
		for _, j := range leaving.columns {
			w.uses[j]--
		}
		m.sum.Prune(func(j int) bool { return w.uses[j] == 0 })
		leaving.columns = append(leaving.columns[:0], arriving.columns...)
	} else {
		leaving.columns = arriving.columns // dense scores share one list, which never changes
	}
	leaving.values = append(leaving.values[:0], arriving.values...)
	w.oldest = (w.oldest + 1) % len(w.scores)
	m.addSum()
}
