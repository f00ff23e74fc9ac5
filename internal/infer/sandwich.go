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
	n, k, m := x.Sums.Count, float64(x.Rank()), newMeat(x, s.Sparse())
	if len(m.columns) == 0 {
		return nil
	}
	var kind spread
	var factor float64
	var err error
	switch {
	case options.Has(option.UnequalSpread):
		kind, factor = spread{kind: unequal}, 1
		err = f.eachScore(s, m, nil, func(_ *rows.Block, _ int, score score, times float64) { m.add(score, times) })
	case options.Has(option.Clusters):
		var nested bool
		kind.kind = clustered
		if kind.size, nested, err = f.sumClusters(s, m); nested { // the effects then count as one constant
			k -= float64(x.Model.Effects - 1)
		}
		if factor = float64(kind.size) / float64(kind.size-1); !likelihood {
			factor *= (n - 1) / (n - k)
		}
	default:
		kind, factor = spread{autocorrelated, options.Lag}, n/(n-k)/float64(options.Lag+1)
		err = f.sumWindows(s, m)
	}
	if err != nil {
		return err
	}
	f.spread, f.meat = kind, m.triangle(factor)
	f.lazy.Store(nil)
	return nil
}

// eachScore offers the score of one observation in each row, and how many the row stands for. The order is that of the groups,
// if there are any. Under UnequalSpread a score is over 1 − h.
func (f *Fit) eachScore(s *rows.Sample, m *meat, groups *label.Groups, take func(b *rows.Block, i int, score score, times float64)) error {
	x, leftOut := &f.solution, s.Options.Has(option.UnequalSpread)
	reader, score := &reader{x: x}, score{m.columns, make([]float64, len(m.columns))}
	if leftOut {
		reader = f.newReader(s)
	}
	return s.EachWeighed(x.Model, groups, func(b *rows.Block) error {
		leverages, _ := reader.leverages(b)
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
				if spare = reader.leverage(b, i).Mul(w).Neg().Plus(1).Hi; spare < 1e-12 {
					return fmt.Errorf("%w: row %d alone fixes a coefficient, so UnequalSpread has no residual to go by; remove that row or column", check.ErrSingular, b.Row(i))
				}
			}
			pull := w.Hi * r / spare
			if m.sparse {
				score.set(b.WorkingRow(&x.Basis, i), pull)
			}
			for k := 0; !m.sparse && k < len(score.values); k++ {
				score.values[k] = z.Data[k*z.Stride+i] * pull
			}
			take(b, i, score, times)
		}
		return nil
	})
}

// sumClusters also reports whether there is an absorbed factor, each of whose levels lies in one cluster.
func (f *Fit) sumClusters(s *rows.Sample, m *meat) (clusters int, nested bool, err error) {
	groups, err := s.ByCluster()
	if err != nil {
		return 0, false, err
	}
	var sum gram.Vector
	clusterOf := make([]int32, f.solution.Model.Effects) // each level's latest, from 1
	current, blank, nested := int32(0), -1, len(clusterOf) > 0
	err = f.eachScore(s, m, groups, func(b *rows.Block, i int, score score, times float64) {
		if code := groups.Codes[b.Row(i)]; code != current || clusters == 0 {
			if clusters++; s.Options.Clusters[b.Row(i)] == "" {
				blank = b.Row(i)
			}
			if current = code; clusters > 1 {
				m.addSum(&sum)
			}
			sum.Reset(f.solution.Y())
		}
		score.addTo(&sum, times)
		if nested {
			latest := &clusterOf[b.Levels[i]]
			nested, *latest = *latest == 0 || *latest == int32(clusters), int32(clusters)
		}
	})
	switch {
	case err != nil:
		return 0, false, err
	case blank >= 0:
		return 0, false, fmt.Errorf("%w: the label of Clusters is empty in row %d; fill it in, or pass SkipMissing()", check.ErrNotFinite, blank)
	case clusters < 2:
		return 0, false, fmt.Errorf("%w: Clusters needs at least two, and all the rows are in one", check.ErrTooFewRows)
	}
	m.addSum(&sum)
	return clusters, nested, nil
}

func (f *Fit) sumWindows(s *rows.Sample, m *meat) error {
	length, y := s.Options.Lag+1, f.solution.Y()
	if float64(length) > f.solution.Sums.Count {
		return fmt.Errorf("%w: the lag is %d, and must be less than the number of rows", check.ErrDomain, s.Options.Lag)
	}
	var sum gram.Vector
	sum.Reset(y)
	window, next, uses := make([]score, length), 0, make([]int, y) // how many of the window's scores have each column
	slide := func(arriving score) {
		leaving := &window[next]
		arriving.addTo(&sum, 1)
		leaving.addTo(&sum, -1)
		if m.sparse {
			for _, j := range arriving.columns {
				uses[j]++
			}
			for _, j := range leaving.columns {
				uses[j]--
			}
			sum.Prune(func(j int) bool { return uses[j] == 0 })
			arriving.columns = append(leaving.columns[:0], arriving.columns...)
		}
		*leaving, next = score{arriving.columns, append(leaving.values[:0], arriving.values...)}, (next+1)%length
		m.addSum(&sum)
	}
	type sample struct {
		row   int
		score [2]float64
	}
	var samples []sample // of a trend, which wait to be put in order
	times := s.Times()
	err := f.eachScore(s, m, nil, func(b *rows.Block, i int, score score, _ float64) {
		if times == nil {
			slide(score)
		} else {
			samples = append(samples, sample{b.Row(i), [2]float64(score.values)})
		}
	})
	slices.SortStableFunc(samples, func(a, b sample) int { return times[a.row].Round(0).Compare(times[b.row].Round(0)) })
	for k := range samples {
		slide(score{m.columns, samples[k].score[:]})
	}
	for range length - 1 {
		slide(score{})
	}
	return err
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

// publishOwnErrors is publish for those. Scores that cancel in every cluster, as those of a column that marks
// one do, say nothing of that coefficient's error. Nor does a fit that has no rows to spare.
func (f *Fit) publishOwnErrors(u *uncertainty) {
	x, plain := &f.solution, f.plain().invert()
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
	f.lazy.Store(u)
}

// ErrorsLine is the line of a summary that says how the errors were found, if not in the usual way.
func (f *Fit) ErrorsLine() string {
	switch f.spread.kind {
	case unequal:
		return "the errors allow for unequal spread (HC3)"
	case clustered:
		return fmt.Sprintf("the errors allow for %d clusters, and are NaN for a column that only tells those apart", f.spread.size)
	case autocorrelated:
		return fmt.Sprintf("the errors allow for autocorrelation up to a lag of %d (Newey-West)", f.spread.size)
	}
	return ""
}
