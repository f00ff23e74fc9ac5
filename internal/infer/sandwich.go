package infer

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/rows"
)

// A Spread says what a fit is to assume about the errors of its rows.
type Spread struct {
	Kind       SpreadKind
	Lag        int  // if they are Autocorrelated
	Likelihood bool // the fit is a GLM, whose clusters get no correction for the number of columns
}

// A spread is what a finished fit keeps of its Spread.
type spread struct {
	kind SpreadKind
	size int // the number of clusters, or the lag
}

// A SpreadKind is one such assumption. The saved form of a fit has these numbers.
type SpreadKind uint8

const (
	Uniform        SpreadKind = iota // independent, with one variance for a weight of 1
	Unequal                          // independent, with any variances
	Clustered                        // related within the clusters of the sample's choice of rows
	Autocorrelated                   // related up to some rows apart
)

// Sandwich goes over the rows of f again, and returns the fit with a covariance
// G⁻¹·meat·G⁻¹ that allows for their spread. If that is uniform, it returns f itself.
//
// The meat is Σ s·sᵀ. For a row's score z·w·r, each s is a score over 1 − h, or the sum of those in a cluster, or the sum of
// those in a moving window, which gives Bartlett's weights. Rounding s costs only κ·u, as long as that sum keeps every digit.
func (f *Fit) Sandwich(s *rows.Sample, how Spread) (*Fit, error) {
	switch how.Kind {
	case Unequal:
		return f.unequalSandwich(s)
	case Clustered:
		return f.clusteredSandwich(s, how.Likelihood)
	case Autocorrelated:
		return f.autocorrelatedSandwich(s, how.Lag)
	}
	return f, nil
}

// unequalSandwich is HC3, in which each score is over 1 − h.
func (f *Fit) unequalSandwich(s *rows.Sample) (sandwiched *Fit, err error) {
	err = f.Precisely(s, func(fit *Fit) (err error) {
		c := fit.newScorer(s)
		c.leavesOut = true
		if c.reader, err = fit.newReader(s); err != nil {
			return err
		}
		err = c.each(rows.Pass{}, func(m *meat, _ *rows.Block, _ int, times float64) { m.add(m.score, times) })
		if err != nil {
			return err
		}
		sandwiched = fit.with(c.covariance(spread{kind: Unequal}, 1))
		return nil
	})
	return sandwiched, err
}

// clusteredSandwich is CR1: for g clusters, its factor is g/(g − 1), times (n − 1)/(n − k) unless the fit is a likelihood's.
func (f *Fit) clusteredSandwich(s *rows.Sample, likelihood bool) (*Fit, error) {
	x, c := &f.solution, f.newScorer(s)
	nesting := newNesting(x)
	clusters, err := c.sumClusters(nesting)
	if err != nil {
		return nil, err
	}
	factor := float64(clusters) / float64(clusters-1)
	if !likelihood {
		n := x.Sums.Count
		factor *= (n - 1) / (n - float64(nesting.rank(x)))
	}
	return f.with(c.covariance(spread{Clustered, clusters}, factor)), nil
}

// autocorrelatedSandwich is Newey and West's, with the factor n/(n − k).
func (f *Fit) autocorrelatedSandwich(s *rows.Sample, lag int) (*Fit, error) {
	c := f.newScorer(s)
	if err := c.sumWindows(lag); err != nil {
		return nil, err
	}
	n, k := f.solution.Sums.Count, float64(f.solution.Rank())
	return f.with(c.covariance(spread{Autocorrelated, lag}, n/(n-k)/float64(lag+1))), nil
}

// A scorer finds the scores of a fit's own rows, and sums them into a meat.
type scorer struct {
	*reader
	sample    *rows.Sample
	leavesOut bool // each score is over 1 − h, as it would be if the fit had been made without its row
	meats     rows.Parts[meat]
}

// newScorer has the sample follow f, and returns a scorer that needs no leverages.
func (f *Fit) newScorer(s *rows.Sample) *scorer {
	x := &f.solution
	s.Follow(&x.Basis, x.Offsets)
	c := &scorer{reader: &reader{x: x}, sample: s}
	c.meats.Start = func() meat { return newMeat(x, s.Sparse()) }
	return c
}

// covariance returns the sandwich whose meat is a factor times what the scorer has summed.
func (c *scorer) covariance(kind spread, factor float64) Covariance {
	if !dd.Finite(factor) { // no rows are spare
		factor = 0
	}
	total := make([]dd.Num, gram.Triangle(c.x.Y()))
	for m := range c.meats.All() {
		kernel.AddMul(total, dd.Of(factor), m.triangle())
	}
	return Covariance{meat: total, spread: kind}
}

// each makes the pass, and offers the rows of each chunk in order.
// The chunk's meat holds the score of one observation in the row, which stands for so many.
func (c *scorer) each(pass rows.Pass, take func(m *meat, b *rows.Block, i int, times float64)) error {
	x := c.x
	pass.Model = x.Model
	pass.Sums = gram.Triangle(x.Y())
	return c.sample.Visit(pass, func(b *rows.Block) error {
		m := c.meats.Of(b)
		leverages, _, err := c.leverages(b)
		if err != nil {
			return err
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
			spare := 1 - leverages[i]*w.Hi
			if c.leavesOut && !(spare > 0.25 && leverages[i] > 0) {
				if _, own := b.LevelConstant(&x.Basis, i); alone(own, w) {
					continue
				}
				spare = c.leverage(b, i).Mul(w).Neg().Plus(1).Hi
				if spare < LeastSpare && x.Precision.FactorsInFloat64() {
					return ErrNeedsPrecision
				}
				if spare < 1e-12 {
					return fmt.Errorf("%w: row %d alone fixes a coefficient, so UnequalSpread has no residual to go by; remove that row or column", check.ErrSingular, b.Row(i))
				}
			}
			pull := w.Hi * r / spare
			if m.sparse {
				m.score.set(b.WorkingRow(&x.Basis, i), pull)
			}
			for k := 0; !m.sparse && k < len(m.columns); k++ {
				m.score.values[k] = z.Data[k*z.Stride+i] * pull
			}
			take(m, b, i, times)
		}
		return nil
	})
}

// sumClusters sums the outer product of each cluster's score, and returns the number of clusters. It shows each row to the nesting.
func (c *scorer) sumClusters(nesting *nesting) (clusters int, err error) {
	groups, err := c.sample.ByCluster()
	if err != nil {
		return 0, err
	}
	labels := c.sample.Choice().Clusters
	var blank atomic.Int64 // the first row of the cluster whose label is empty, counting from 1
	err = c.each(rows.Pass{Groups: groups}, func(m *meat, b *rows.Block, i int, times float64) {
		cluster := b.Sorted[i] + 1
		if cluster != m.cluster {
			m.endCluster()
			m.cluster = cluster
			if labels[b.Row(i)] == "" {
				blank.Store(int64(b.Row(i) + 1))
			}
		}
		m.score.addTo(&m.sum, times)
		nesting.see(b, i, cluster)
	})
	if err != nil {
		return 0, err
	}
	for m := range c.meats.All() {
		m.endCluster()
		clusters += m.clusters
	}
	switch {
	case blank.Load() > 0:
		return 0, fmt.Errorf("%w: the label of Clusters is empty in row %d; fill it in, or pass SkipMissing()", check.ErrNotFinite, blank.Load()-1)
	case clusters < 2:
		return 0, fmt.Errorf("%w: Clusters needs at least two, and all the rows are in one", check.ErrTooFewRows)
	}
	return clusters, nil
}

func (c *scorer) sumWindows(lag int) error {
	s := c.sample
	length := lag + 1
	if float64(lag) >= c.x.Sums.Count {
		return fmt.Errorf("%w: the lag is %d, and must be less than the number of rows", check.ErrDomain, lag)
	}
	window, next, uses := make([]score, length), 0, make([]int, c.x.Y()) // how many of the window's scores have each column
	var m *meat                                                          // of the one chunk
	slide := func(arriving score) {
		leaving := &window[next]
		arriving.addTo(&m.sum, 1)
		leaving.addTo(&m.sum, -1)
		if m.sparse {
			for _, j := range arriving.columns {
				uses[j]++
			}
			for _, j := range leaving.columns {
				uses[j]--
			}
			m.sum.Prune(func(j int) bool { return uses[j] == 0 })
			arriving.columns = append(leaving.columns[:0], arriving.columns...)
		}
		*leaving, next = score{arriving.columns, append(leaving.values[:0], arriving.values...)}, (next+1)%length
		m.addSum()
	}
	type sample struct {
		row   int
		score [2]float64
	}
	var samples []sample // of a trend, which wait to be put in order
	times := s.Times()
	if err := c.each(rows.Pass{InOrder: true}, func(chunk *meat, b *rows.Block, i int, _ float64) {
		m = chunk
		if times == nil {
			slide(m.score)
		} else {
			samples = append(samples, sample{b.Row(i), [2]float64(m.score.values)})
		}
	}); err != nil {
		return err
	}
	slices.SortStableFunc(samples, func(a, b sample) int { return times[a.row].Round(0).Compare(times[b.row].Round(0)) })
	for k := range samples {
		slide(score{m.columns, samples[k].score[:]})
	}
	for range length - 1 {
		slide(score{})
	}
	return nil
}

// HasOwnErrors reports whether the covariance is a sandwich of the residuals, which needs no scale.
func (f *Fit) HasOwnErrors() bool { return f.covariance.spread.kind != Uniform }

// ErrorDF returns the degrees of freedom of the tests and intervals.
func (f *Fit) ErrorDF() float64 { return f.uncertainty().df }

// plain returns f with the errors of least squares.
func (f *Fit) plain() *Fit {
	if !f.HasOwnErrors() {
		return f
	}
	return f.with(Classical)
}

// ErrorsLine is the line of a summary that says how the errors were found, if not in the usual way.
func (f *Fit) ErrorsLine() (line string) {
	switch f.covariance.spread.kind {
	case Uniform:
		return ""
	case Unequal:
		line = "the errors allow for unequal spread (HC3)"
	case Clustered:
		line = fmt.Sprintf("the errors allow for %d clusters", f.covariance.spread.size)
	case Autocorrelated:
		line = fmt.Sprintf("the errors allow for autocorrelation up to a lag of %d (Newey-West)", f.covariance.spread.size)
	}
	if f.uncertainty().blind != nil {
		line += "\nno standard errors for what rests on a level or column that shows no noise: it lies in one cluster or row, or its y are equal"
	}
	return line
}
