package infer

import (
	"math"

	"github.com/lsq/lsq/internal/cluster"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/rows"
)

// A unitPass shows the rows of a fit to package cluster, a unit at a time: a cluster, a row, or a run of rows.
type unitPass struct {
	estimator cluster.Estimator
	groups    *label.Groups // the rows of each unit, or nil if each row is one
	units     float64       // how many there are, at most

	// For Newey and West's estimator.
	lag    int
	factor float64
	places []int32 // by row: its place in time; nil if the rows are in order
}

// unitSums are what a unitPass finds in one chunk.
type unitSums struct {
	framer
	accumulator *cluster.Accumulator
	sparse      bool
	scores      *meat // of the adjusted scores of clusters, or nil
	unseen      *meat // of the rows of unseen modes, or nil

	group    int32   // the current one, counting from 1, or 0
	level    int32   // the latest row's absorbed level, counting from 1
	loading  float64 // of a weight of 1 in that level
	clusters int
	blank    int // a row whose label of Clusters is empty, counting from 1, or 0
}

// run makes the pass. It gives c its degrees of freedom and its unseen part, and for clusters its meat and their number.
// If the fit is too ill-conditioned for that, c gets a meat of zeros, and so has no standard errors.
func (p unitPass) run(f *Fit, s *rows.Sample, c *Covariance) error {
	x, watch := &f.solution, s.Limits().Watch
	s.UseFit(&x.Basis, x.Offsets)
	problem := &cluster.Problem{Lag: p.lag, Factor: p.factor, Watch: watch}
	problem.Shape = cluster.Shape{
		Estimator: p.estimator,
		Rows:      s.Len(),
		Units:     p.units,
		Width:     len(x.Unknowns()),
		Levels:    x.Model.AbsorbedLevels,
	}
	fr, ok, err := f.newFrame(s, problem.Small())
	if !ok {
		c.meat = make([]dd.Num, gram.Triangle(x.Y()))
		return err
	}
	targets, err := fr.findTargets(problem.Small(), watch)
	if err != nil {
		return err
	}
	problem.Inverse = fr.sparseInverse()
	problem.Targets = targets.list
	problem.Prepare()

	parts := &rows.Parts[unitSums]{Start: func() unitSums {
		return unitSums{framer: framer{frame: fr}, accumulator: problem.NewAccumulator(), sparse: s.Sparse()}
	}}
	pass := rows.Pass{
		Groups: p.groups,
		Model:  x.Model,
		Sums:   gram.Triangle(x.Y()),
		Finish: func(b *rows.Block) error { return p.finishChunk(parts.Of(b)) },
	}
	labels := s.Choice().Clusters
	if err := s.Visit(pass, func(b *rows.Block) error { return p.addBlock(parts.Of(b), b, labels) }); err != nil {
		return err
	}

	total := problem.NewAccumulator()
	clusters, blank := 0, 0
	for part := range parts.All() {
		total.Merge(part.accumulator)
		c.meat = part.scores.addTo(c.meat)
		c.unseen = part.unseen.addTo(c.unseen)
		clusters += part.clusters
		blank = max(blank, part.blank)
	}
	if p.estimator == cluster.CR2 {
		c.spread.size = clusters
		if err := checkClusters(clusters, blank); err != nil {
			return err
		}
	}
	moments, err := total.Moments()
	if err != nil {
		return err
	}
	c.concentration = fr.restoreSums(total.Concentration())
	targets.setDF(c, x.Model, moments, c.spread.usualDF(x.Sums.Count-float64(x.Rank())))
	return nil
}

// addBlock adds the rows of a block to their units.
func (p unitPass) addBlock(u *unitSums, b *rows.Block, labels []string) error {
	x, row := u.solution, &u.row
	var residuals []float64
	if p.estimator != cluster.HC3 {
		residuals = b.Buffer()
		copy(residuals, b.ExactResiduals(&x.Basis, x.Gamma).Hi[:])
	}
	u.load(b)
	levels := b.Levels()
	times := 1.0
	for i := range b.Rows {
		if p.groups != nil && b.Sorted[i]+1 != u.group {
			if err := p.endGroup(u); err != nil {
				return err
			}
			u.group = b.Sorted[i] + 1
			if labels != nil && labels[b.Row(i)] == "" {
				u.blank = b.Row(i) + 1
			}
		}
		if i == 0 || b.Weights != nil {
			var w dd.Num
			w, times = b.Observation(&x.Sums, i)
			if p.groups != nil { // the copies of a row are in one unit, and so act as one row of their total weight
				w.Hi *= times
			}
			row.Root = math.Sqrt(w.Hi)
		}
		if levels != nil {
			if levels[i]+1 != u.level {
				u.level = levels[i] + 1
				u.loading = math.Sqrt(levelLeverage(x, b, i).Hi)
			}
			row.Level = levels[i]
			row.Loading = row.Root * u.loading
		}
		if residuals != nil {
			row.Residual = residuals[i]
		}
		if p.estimator == cluster.NeweyWest {
			row.Place = placeOf(p.places, b.Row(i))
		}
		u.take(b, i)
		u.accumulator.Add(row)
		if p.groups == nil {
			if _, err := u.accumulator.End(times); err != nil {
				return err
			}
		}
	}
	return nil
}

// endGroup finishes the current cluster or run of rows, if there is one.
func (p unitPass) endGroup(u *unitSums) error {
	if u.group == 0 {
		return nil
	}
	outcome, err := u.accumulator.End(1)
	if err != nil {
		return err
	}
	u.clusters++
	if p.estimator == cluster.CR2 {
		u.addOuter(&u.scores, outcome.Columns, outcome.Score)
	}
	for _, mode := range outcome.Unseen {
		u.addOuter(&u.unseen, outcome.Columns, mode)
	}
	return nil
}

// addOuter adds the outer product of a vector in the frame to a meat, which it makes on first use.
func (u *unitSums) addOuter(m **meat, columns []int, values []float64) {
	if *m == nil {
		fresh := newMeat(u.solution, u.sparse)
		*m = &fresh
	}
	(*m).add(u.restore(columns, values), 1)
}

// finishChunk ends the last unit of a chunk, and lets go of the memory for rows.
func (p unitPass) finishChunk(u *unitSums) error {
	err := p.endGroup(u)
	u.accumulator.Release()
	u.block = nil
	return err
}
