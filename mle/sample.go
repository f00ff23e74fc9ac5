package mle

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/option"
)

// A batch is some values and their weights, which are nil if all are 1.
type batch struct{ x, w []float64 }

func (b batch) weight(i int) float64 {
	if b.w == nil {
		return 1
	}
	return b.w[i]
}

// weights returns those of a block of rows.
func (b batch) weights(from, to int) []float64 {
	if b.w == nil {
		return kernel.Ones[:to-from]
	}
	return b.w[from:to]
}

func (b *batch) add(x, w float64, weighted bool) {
	if b.x = append(b.x, x); weighted {
		b.w = append(b.w, w)
	}
}

// A stretch is some observations that lie above lo and at most at hi.
type stretch struct{ lo, hi, weight float64 }

// A sample is the observations of a family. It may share the caller's x, so no result keeps one.
type sample struct {
	check.Watch
	census
	exact, beyond batch // the second are only known to exceed their x
	stretches     []stretch
	window        stretch // outside which nothing is seen
	truncated     bool
	exactWeight   float64
	least, most   float64 // the least upper end and the greatest lower one
	goroutines    int
}

// sum adds up a value for each row of a batch, with its weight. terms fills them for a block of x.
func (s *sample) sum(b batch, terms func(out, x []float64)) dd.Num {
	if len(b.x) == 0 {
		return dd.Num{}
	}
	sum, _ := total(len(b.x), 1<<15, s.goroutines, func(from, to int) (float64, float64) {
		s.Poll()
		out := blocks.Get().(*[kernel.Rows]float64)
		defer blocks.Put(out)
		terms(out[:to-from], b.x[from:to])
		return kernel.Inner(b.weights(from, to), out[:]), 0
	})
	return sum
}

var blocks = sync.Pool{New: func() any { return new([kernel.Rows]float64) }}

// mapped returns a batch with the same weights, whose x are those that f gives for each block.
func (s *sample) mapped(b batch, f func(out, x []float64)) batch {
	out := make([]float64, len(b.x))
	total(len(out), 1<<15, s.goroutines, func(from, to int) (_, _ float64) {
		s.Poll()
		f(out[from:to], b.x[from:to])
		return 0, 0
	})
	return batch{out, b.w}
}

func (k *kind) newSample(x []float64, set *option.Set) (*sample, error) {
	s := &sample{window: stretch{math.Inf(-1), math.Inf(1), 0}, least: math.Inf(1), most: math.Inf(-1), goroutines: set.Limits.Workers, Watch: set.Limits.Watch}
	seen := s.window
	if set.Has(option.Truncated) {
		if seen = (stretch{lo: set.Censoring.Window[0], hi: set.Censoring.Window[1]}); !(seen.lo < seen.hi) {
			return nil, fmt.Errorf("%w: Truncated has the ends %v and %v, and the first must be the lower", lsq.ErrDomain, seen.lo, seen.hi)
		}
		s.window = k.within(seen, s.window)
		s.truncated = dd.Finite(s.window.lo) || dd.Finite(s.window.hi)
	}
	if set.Has(option.Censored) && set.Has(option.Between) {
		return nil, fmt.Errorf("%w: the options Censored and Between conflict; give a censored value the upper end +Inf", lsq.ErrDomain)
	}
	if !set.Has(sampleOptions|option.Weighting) && s.takePlain(k, x) {
		return s, nil
	}
	weighted := set.Has(option.Weighting)
	s.exact.x = make([]float64, 0, len(x))
	if set.Has(option.Censored) {
		s.beyond.x = make([]float64, 0, len(x))
	}
	for i, lo := range x {
		s.Poll()
		w, err := weightOf(set, i)
		if err != nil {
			return nil, err
		}
		hi := lo
		if set.Has(option.Between) {
			hi = set.Censoring.Ends[i]
		}
		running := set.Has(option.Censored) && set.Censoring.Running[i]
		switch {
		case w == 0:
			continue
		case set.Has(option.SkipMissing) && (math.IsNaN(w) || math.IsNaN(lo) || math.IsNaN(hi)):
			s.missing += timesSeen(set, w)
			continue
		case math.IsNaN(lo) || lo == hi && !dd.Finite(lo):
			return nil, check.NotFinite("x", i, lo)
		case math.IsNaN(hi):
			return nil, check.NotFinite("the upper end", i, hi)
		case hi < lo:
			return nil, check.Domain("the upper end", i, hi, "at least x")
		case lo == hi && !running:
			if must := k.demands(lo); must != "" {
				return nil, check.Domain("x", i, lo, must)
			} else if lo < seen.lo || lo > seen.hi {
				return nil, check.Domain("x", i, lo, "within the ends of Truncated")
			}
			s.takeExact(set, lo, w, weighted)
			continue
		}
		if running && k.discrete {
			lo, hi = math.Floor(lo)+1, math.Inf(1)
		} else if running {
			hi = math.Inf(1)
		}
		r := k.within(stretch{lo, hi, w}, s.window)
		if !(r.lo < r.hi) {
			return nil, fmt.Errorf("%w: row %d, from %v to %v, holds no value that could have been seen", lsq.ErrDomain, i, lo, hi)
		}
		s.takeStretch(set, r, weighted)
	}
	if s.count == 0 {
		return nil, errNoRows
	}
	if !dd.Finite(s.weight) {
		return nil, fmt.Errorf("%w: the weights' sum overflows; rescale them", lsq.ErrNotFinite)
	}
	return s, check.Count(s.count)
}

func (s *sample) takeExact(set *option.Set, x, w float64, weighted bool) {
	s.exact.add(x, w, weighted)
	s.add(set, w, x)
	s.exactWeight += w
	if x < s.least {
		s.least = x
	}
	if x > s.most {
		s.most = x
	}
}

func (s *sample) takeStretch(set *option.Set, r stretch, weighted bool) {
	s.add(set, r.weight, r.lo, r.hi)
	s.least, s.most = min(s.least, r.hi), max(s.most, r.lo)
	if math.IsInf(r.hi, 1) && dd.Finite(r.lo) {
		s.beyond.add(r.lo, r.weight, weighted)
	} else {
		s.stretches = append(s.stretches, r)
	}
}

// takePlain takes x as it is, and reports whether every value is one that the family allows.
func (s *sample) takePlain(k *kind, x []float64) bool {
	const one = 0x3ff << 52 // the bits of each weight
	var mutex sync.Mutex
	least, most, digest := math.Inf(1), math.Inf(-1), uint64(0)
	_, bad := total(len(x), 1<<15, s.goroutines, func(from, to int) (_, bad float64) {
		lo, hi, sum := x[from], x[from], uint64(0)
		for _, v := range x[from:to] {
			if sum += mix(one, v); !(v >= lo && v <= hi) {
				lo, hi = min(lo, v), max(hi, v)
			}
		}
		for i := from; k.discrete && i < to; i++ {
			bad += x[i] - math.Floor(x[i])
		}
		mutex.Lock()
		defer mutex.Unlock()
		least, most, digest = min(least, lo), max(most, hi), digest+sum
		return 0, bad
	})
	if bad > 0 || !dd.Finite(least) || !dd.Finite(most) || k.demands(least) != "" || k.demands(most) != "" {
		return false
	}
	n := float64(len(x))
	s.exact.x, s.census, s.exactWeight, s.least, s.most = x, census{count: n, weight: n, digest: digest}, n, least, most
	return true
}

// within returns the part of r, whose ends are included, that lies in the window. An end at or beyond the family's own is made infinite.
func (k *kind) within(r, window stretch) stretch {
	if k.discrete {
		r.lo, r.hi = math.Ceil(r.lo)-1, math.Floor(r.hi)
	}
	r.lo, r.hi = max(r.lo, window.lo, k.support.lo), min(r.hi, window.hi, k.support.hi)
	if r.lo < r.hi && r.lo == k.support.lo {
		r.lo = math.Inf(-1)
	}
	if r.lo < r.hi && r.hi == k.support.hi {
		r.hi = math.Inf(1)
	}
	return r
}

// merged returns the stretches, and the censored values too if they are wanted, with equal ones taken together.
func (s *sample) merged(withBeyond bool) []stretch {
	all := slices.Clone(s.stretches)
	for i := 0; withBeyond && i < len(s.beyond.x); i++ {
		all = append(all, stretch{s.beyond.x[i], math.Inf(1), s.beyond.weight(i)})
	}
	return merge(all)
}

func merge(all []stretch) []stretch {
	slices.SortStableFunc(all, func(a, b stretch) int { return cmp.Or(cmp.Compare(a.lo, b.lo), cmp.Compare(a.hi, b.hi)) })
	distinct := all[:0]
	for _, r := range all {
		if last := len(distinct) - 1; last >= 0 && distinct[last].lo == r.lo && distinct[last].hi == r.hi {
			distinct[last].weight += r.weight
		} else {
			distinct = append(distinct, r)
		}
	}
	return distinct
}

// typical returns a value for each observation, from which to guess the parameters: if all are exact, themselves.
func (s *sample) typical(support stretch) batch {
	if s.beyond.x == nil && s.stretches == nil {
		return s.exact
	}
	var all batch
	for _, b := range []batch{s.exact.thinned(), s.beyond.thinned()} {
		for i, x := range b.x {
			all.add(x, b.weight(i), true)
		}
	}
	for _, r := range s.stretches {
		lo, hi := max(r.lo, support.lo), min(r.hi, support.hi)
		if middle := lo/2 + hi/2; dd.Finite(middle) {
			all.add(middle, r.weight, true)
		} else if dd.Finite(hi) {
			all.add(hi, r.weight, true)
		}
	}
	for i, x := range all.x {
		if support.lo == -1 { // a count
			all.x[i] = max(x, 0)
		}
	}
	return all
}

// thinned returns at most a few thousand of the values, evenly spaced, with weights that stand for the rest.
func (b batch) thinned() batch {
	stride := len(b.x)/4096 | 1
	if stride == 1 {
		return b
	}
	var some batch
	for i := 0; i < len(b.x); i += stride {
		some.add(b.x[i], b.weight(i)*float64(stride), true)
	}
	return some
}

// moments returns the mean and the standard deviation, which are the estimates of a normal distribution.
func moments(b batch) (mean, sd float64) {
	if b.w == nil {
		if e, err := lsq.NormalMLE(b.x); err == nil && e.Variance > 1e-290 && e.Variance < 1e290 {
			return e.Mean, math.Sqrt(e.Variance)
		}
		b.w = slices.Repeat([]float64{1}, len(b.x))
	}
	fit, err := lsq.Fit(lsq.NewDesign().Intercept(), b.x, lsq.Weights(b.w))
	if err != nil {
		return 0, 1
	}
	if mean, sd = fit.Coef()[0], fit.StdErr()[0]*math.Sqrt(float64(fit.DF())); !(sd > 0) {
		sd = cmp.Or(math.Abs(mean)/4, 1)
	}
	return mean, sd
}

// quartiles returns the median, and the distance between the other two.
func quartiles(b batch) (median, spread float64) {
	b = b.thinned()
	some, whole := make([]stretch, len(b.x)), 0.0
	for i, x := range b.x {
		some[i], whole = stretch{lo: x, weight: b.weight(i)}, whole+b.weight(i)
	}
	slices.SortFunc(some, func(a, b stretch) int { return cmp.Compare(a.lo, b.lo) })
	var ends [3]float64
	k, passed := 0, 0.0
	for _, v := range some {
		for passed += v.weight; k < 3 && passed >= whole*float64(k+1)/4; k++ {
			ends[k] = v.lo
		}
	}
	if spread = ends[2] - ends[0]; !(spread > 0 && dd.Finite(spread)) {
		_, spread = moments(b)
	}
	return ends[1], spread
}
