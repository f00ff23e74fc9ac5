package infer

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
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
	n, k, m := x.Sums.Count, float64(x.Rank()), newMeat(x.Unknowns())
	if len(m.columns) == 0 {
		return nil
	}
	var kind spread
	var factor float64
	var err error
	switch {
	case options.Has(option.UnequalSpread):
		kind, factor = spread{kind: unequal}, 1
		err = f.eachScore(s, m.columns, true, func(_ int, score []float64, times float64) { m.add(score, times) })
	case options.Has(option.Clusters):
		kind.kind = clustered
		kind.size, err = f.sumClusters(s, m)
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
	f.spread, f.meat = kind, m.triangle(x.Y(), factor)
	f.lazy.Store(nil)
	return nil
}

// eachScore offers the score of one observation in each row, in order, and how many the row stands for. With leftOut, that is over 1 − h.
func (f *Fit) eachScore(s *rows.Sample, columns []int, leftOut bool, take func(row int, score []float64, times float64)) error {
	x, score := &f.solution, make([]float64, len(columns))
	var u *uncertainty
	var rough *solve.RoughInverse
	if leftOut {
		u = f.uncertainty()
		rough = u.Rough(x, s.Len())
	}
	var row, work []dd.Num
	return s.EachWeighed(x.Model, func(b *rows.Block) error {
		leverages, _ := f.roughLeverages(b, rough)
		z, _ := b.Rounded(&x.Basis, columns, nil)
		for i, r := range b.ExactResiduals(&x.Basis, x.Gamma).Hi[:b.Rows] {
			w, times := dd.Of(1).Ldexp(-x.Sums.WeightExp), 1.0
			if b.Weights != nil {
				w = dd.Num{Hi: b.Weights.Hi[i], Lo: b.Weights.Lo[i]}.Ldexp(b.WeightExp - x.Sums.WeightExp)
			}
			if s.Options.Has(option.Counts) {
				times = float64(s.Options.Counts[b.Row(i)])
				w = w.Div(dd.Of(times))
			}
			spare := 1 - leverages[i]*w.Hi
			if leftOut && !(spare > 0.25 && leverages[i] > 0) {
				row = x.Row(row, &b.Block, i)
				if spare = u.Leverage(row, &work).Mul(w).Neg().Plus(1).Hi; spare < 1e-12 {
					return fmt.Errorf("%w: row %d alone fixes a coefficient, so UnequalSpread has no residual to go by; remove that row or column", check.ErrSingular, b.Row(i))
				}
			}
			for k := range score {
				score[k] = z.Data[k*z.Stride+i] * (w.Hi * r / spare)
			}
			take(b.Row(i), score, times)
		}
		return nil
	})
}

func (f *Fit) sumClusters(s *rows.Sample, m *meat) (clusters int, err error) {
	labels, places, width, blank := s.Options.Clusters, map[string]int{}, len(m.columns), -1
	var sums []dd.Num
	last, place := "", 0
	err = f.eachScore(s, m.columns, false, func(row int, score []float64, times float64) {
		if label, known := labels[row], true; label == "" && blank < 0 {
			blank = row
		} else if label != last {
			if place, known = places[label]; !known {
				place, places[label], sums = len(sums), len(sums), append(sums, make([]dd.Num, width)...)
			}
			last = label
		}
		for k := 0; blank < 0 && k < width; k++ {
			sums[place+k] = sums[place+k].Plus(score[k] * times)
		}
	})
	switch {
	case err != nil:
		return 0, err
	case blank >= 0:
		return 0, fmt.Errorf("%w: the label of Clusters is empty in row %d; fill it in, or pass SkipMissing()", check.ErrNotFinite, blank)
	case len(places) < 2:
		return 0, fmt.Errorf("%w: Clusters needs at least two, and all the rows are in one", check.ErrTooFewRows)
	}
	for sum := range slices.Chunk(sums, width) {
		m.addSum(sum)
	}
	return len(places), nil
}

func (f *Fit) sumWindows(s *rows.Sample, m *meat) error {
	width, length := len(m.columns), s.Options.Lag+1
	if float64(length) > f.solution.Sums.Count {
		return fmt.Errorf("%w: the lag is %d, and must be less than the number of rows", check.ErrDomain, s.Options.Lag)
	}
	sum, window, next := make([]dd.Num, width), make([]float64, length*width), 0
	slide := func(score []float64) {
		leaving := window[next*width:][:width]
		for k, v := range score {
			sum[k], leaving[k] = sum[k].Plus(v).Plus(-leaving[k]), v
		}
		next = (next + 1) % length
		m.addSum(sum)
	}
	type sample struct {
		row   int
		score [2]float64
	}
	var samples []sample // of a trend, which wait to be put in order
	times := s.Times()
	err := f.eachScore(s, m.columns, false, func(row int, score []float64, _ float64) {
		if times == nil {
			slide(score)
		} else {
			samples = append(samples, sample{row, [2]float64(score)})
		}
	})
	slices.SortStableFunc(samples, func(a, b sample) int { return times[a.row].Round(0).Compare(times[b.row].Round(0)) })
	for _, v := range samples {
		slide(v.score[:])
	}
	for range length - 1 {
		slide(make([]float64, width))
	}
	return err
}

// A meat sums the outer products of vectors that have an entry for each of some columns.
type meat struct {
	columns []int
	waiting rows.Buffer
	sums    gram.Sums
	rounded []float64
}

func newMeat(columns []int) *meat {
	m := &meat{columns: columns, waiting: rows.NewBuffer(len(columns), gram.BlockRows), rounded: make([]float64, len(columns))}
	m.sums.Reset(len(columns) + 1)
	return m
}

func (m *meat) add(v []float64, times float64) {
	if m.waiting.Add(v, 0, times); m.waiting.Rows == gram.BlockRows {
		m.flush()
	}
}

func (m *meat) addSum(sum []dd.Num) {
	for k, v := range sum {
		m.rounded[k] = v.Hi
	}
	m.add(m.rounded, 1)
}

func (m *meat) flush() {
	m.waiting.AddTo(&m.sums, 0, model.DesignForm)
	m.waiting.Rows = 0
}

// triangle returns the sum times a factor, as the lower triangle for all the columns below y.
func (m *meat) triangle(y int, factor float64) []dd.Num {
	m.flush()
	all := make([]dd.Num, gram.Triangle(y))
	for k, j := range m.columns {
		m.sums.SetShift(k+1, 0)
		for l, i := range m.columns[:k+1] {
			if dd.Finite(factor) {
				all[gram.Triangle(max(i, j))+min(i, j)] = m.sums.At(k+1, l+1).Times(factor).Ldexp(m.sums.WeightExp + m.sums.Axes[k+1].Exp + m.sums.Axes[l+1].Exp)
			}
		}
	}
	return all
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
