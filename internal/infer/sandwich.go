package infer

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
)

// A spread says how a fit's covariance allows for errors that are unequal or related.
type spread struct {
	kind spreadKind
	size int // the number of clusters, or the lag
}

type spreadKind uint8

const (
	oneSpread spreadKind = iota
	unequal
	clustered
	autocorrelated
)

// FindErrors gives f, which is new, the covariance G⁻¹·meat·G⁻¹ that the sample's options ask for, if they ask for one.
// A likelihood is a GLM's, whose clusters get no correction for the columns.
//
// The meat is Σ s·sᵀ. For a row's score z·w·r, each s is a score over 1 − h, or the sum of those in a cluster, or the sum of those
// in a moving window, which gives Bartlett's weights. Rounding s costs only κ·u, as long as that sum keeps every digit.
func (f *Fit) FindErrors(s *rows.Sample, likelihood bool) error {
	options := &s.Options
	if !options.Has(option.Errors) {
		return nil
	}
	x := &f.solution
	s.Follow(&x.Basis, x.Offsets)
	n, k, c := x.Sums.Count, float64(x.Rank()), &scorer{reader: &reader{x: x}, sample: s}
	var kind spread
	var factor float64
	var err error
	switch {
	case options.Has(option.UnequalSpread):
		kind, factor = spread{kind: unequal}, 1
		err = f.Precisely(s, func(fit *Fit) error {
			f.solution = fit.solution // whose working columns are those of the meat
			f.lazy.Store(nil)
			s.Follow(&x.Basis, x.Offsets)
			*c = scorer{reader: f.newReader(s), sample: s}
			return c.each(nil, 0, func(m *meat, _ *rows.Block, _ int, times float64) { m.add(m.score, times) })
		})
	case options.Has(option.Clusters):
		var nested bool
		kind.kind = clustered
		if kind.size, nested, err = c.sumClusters(); nested { // the effects then count as one constant
			k -= float64(x.Model.Effects - 1)
		}
		if factor = float64(kind.size) / float64(kind.size-1); !likelihood {
			factor *= (n - 1) / (n - k)
		}
	default:
		kind, factor = spread{autocorrelated, options.Lag}, n/(n-k)/float64(options.Lag+1)
		err = c.sumWindows()
	}
	if err != nil {
		return err
	}
	if !dd.Finite(factor) { // no rows are spare
		factor = 0
	}
	f.spread, f.meat = kind, make([]dd.Num, gram.Triangle(x.Y()))
	for _, m := range c.meats {
		if m != nil {
			kernel.AddMul(f.meat, dd.Of(factor), m.triangle())
		}
	}
	f.lazy.Store(nil)
	return nil
}

// A scorer finds the scores of a fit's own rows. Under UnequalSpread they are over 1 − h.
type scorer struct {
	*reader
	sample *rows.Sample
	meats  [gram.MostChunks]*meat
}

// each offers the rows of each chunk in order: that of the groups, if there are any. A chunk has at least that many rows.
// Its meat holds the score of one observation in the row, which stands for so many.
func (c *scorer) each(groups *label.Groups, least int, take func(m *meat, b *rows.Block, i int, times float64)) error {
	x, s, leftOut := c.x, c.sample, c.sample.Options.Has(option.UnequalSpread)
	return s.EachWeighed(x.Model, groups, max(least, gram.Triangle(x.Y())), func(b *rows.Block) error {
		if c.meats[b.Chunk] == nil {
			c.meats[b.Chunk] = newMeat(x, s.Sparse())
		}
		m := c.meats[b.Chunk]
		leverages, _ := c.leverages(b)
		var z kernel.Matrix
		if !m.sparse {
			z, _ = b.Rounded(&x.Basis, m.columns, nil)
		}
		for i, r := range b.ExactResiduals(&x.Basis, x.Gamma).Hi[:b.Rows] {
			w, times := b.Observation(&x.Sums, i)
			spare := 1 - leverages[i]*w.Hi
			if leftOut && !(spare > 0.25 && leverages[i] > 0) {
				if _, own := x.Sums.LevelOf(&b.Block, i); alone(own, w) {
					continue
				}
				spare = c.leverage(b, i).Mul(w).Neg().Plus(1).Hi
				if spare < LeastSpare && x.Wide {
					return ErrNeedsPrecision
				}
				if spare < 1e-12 {
					return fmt.Errorf("%w: row %d alone fixes a coefficient, so UnequalSpread has no residual to go by; remove that row or column", check.ErrSingular, b.Row(i))
				}
			}
			b.Poll()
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

// sumClusters also reports whether there is an absorbed factor, each of whose levels lies in one cluster.
func (c *scorer) sumClusters() (clusters int, nested bool, err error) {
	groups, err := c.sample.ByCluster()
	if err != nil {
		return 0, false, err
	}
	clusterOf := make([]atomic.Int32, c.x.Model.Effects) // one of each level's, from 1
	var crossed atomic.Bool
	var blank atomic.Int64 // the first row of that cluster, from 1
	err = c.each(groups, 0, func(m *meat, b *rows.Block, i int, times float64) {
		cluster := b.Sorted[i] + 1
		if cluster != m.cluster {
			m.endCluster()
			if m.cluster = cluster; c.sample.Options.Clusters[b.Row(i)] == "" {
				blank.Store(int64(b.Row(i) + 1))
			}
		}
		m.score.addTo(&m.sum, times)
		if len(clusterOf) > 0 && !crossed.Load() {
			if known := &clusterOf[b.Levels[i]]; known.Load() != cluster && !known.CompareAndSwap(0, cluster) {
				crossed.Store(true)
			}
		}
	})
	for _, m := range c.meats {
		if m != nil {
			m.endCluster()
			clusters += m.clusters
		}
	}
	switch {
	case err != nil:
		return 0, false, err
	case blank.Load() > 0:
		return 0, false, fmt.Errorf("%w: the label of Clusters is empty in row %d; fill it in, or pass SkipMissing()", check.ErrNotFinite, blank.Load()-1)
	case clusters < 2:
		return 0, false, fmt.Errorf("%w: Clusters needs at least two, and all the rows are in one", check.ErrTooFewRows)
	}
	return clusters, len(clusterOf) > 0 && !crossed.Load(), nil
}

func (c *scorer) sumWindows() error {
	s := c.sample
	length := s.Options.Lag + 1
	if float64(s.Options.Lag) >= c.x.Sums.Count {
		return fmt.Errorf("%w: the lag is %d, and must be less than the number of rows", check.ErrDomain, s.Options.Lag)
	}
	window, next, uses := make([]score, length), 0, make([]int, c.x.Y()) // how many of the window's scores have each column
	slide := func(arriving score) {
		m, leaving := c.meats[0], &window[next]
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
	if err := c.each(nil, s.Len(), func(m *meat, b *rows.Block, i int, _ float64) {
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
		slide(score{c.meats[0].columns, samples[k].score[:]})
	}
	for range length - 1 {
		slide(score{})
	}
	return nil
}

// HasOwnErrors reports whether FindErrors has set the covariance, which then needs no scale.
func (f *Fit) HasOwnErrors() bool { return f.spread.kind != oneSpread }

// ErrorDF returns the degrees of freedom of the tests and intervals.
func (f *Fit) ErrorDF() float64 { return f.uncertainty().df }

// plain returns f with the errors of least squares.
func (f *Fit) plain() *Fit {
	if !f.HasOwnErrors() {
		return f
	}
	return &Fit{solution: f.solution, lazy: new(atomic.Pointer[uncertainty])}
}

// publishOwnErrors is publish for those. Scores that cancel say nothing of an error, nor does a fit that has no rows to spare.
func (f *Fit) publishOwnErrors(u *uncertainty, watch check.Watch) {
	x, plain := &f.solution, f.plain().invert(watch)
	if u.scale, u.exp = dd.Of(1), 0; f.spread.kind == clustered {
		u.df = float64(f.spread.size - 1)
	}
	if x.Sums.Count <= float64(x.Rank()) {
		u.scale = dd.Of(math.NaN())
	}
	u.stdErr = make([]float64, x.Model.Width())
	for j := 1; j < x.Y(); j++ {
		if u.stdErr[j-1] = u.StdErr(x, j, u.scale, 0); u.Diagonal(j) < 1e-22*plain.Diagonal(j)*x.RSS.Hi/x.Sums.Count {
			u.stdErr[j-1] = math.NaN()
		}
	}
	if u.blind = f.findBlind(); u.blind != nil {
		u.hideBlind(f, plain)
	}
	f.lazy.Store(u)
}

// ErrorsLine is the line of a summary that says how the errors were found, if not in the usual way.
func (f *Fit) ErrorsLine() (line string) {
	switch f.spread.kind {
	case oneSpread:
		return ""
	case unequal:
		line = "the errors allow for unequal spread (HC3)"
	case clustered:
		line = fmt.Sprintf("the errors allow for %d clusters", f.spread.size)
	case autocorrelated:
		line = fmt.Sprintf("the errors allow for autocorrelation up to a lag of %d (Newey-West)", f.spread.size)
	}
	if f.uncertainty().blind != nil {
		line += "\nno standard errors for what rests on a level or column that shows no noise: it lies in one cluster or row, or its y are equal"
	}
	return line
}
