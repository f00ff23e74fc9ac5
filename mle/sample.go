package mle

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
)

// A sample is the observations to which a family is fitted, sorted by how well each is known.
// It may share the caller's x, so no result keeps one.
type sample struct {
	exact    batch
	censored batch      // each is only known to exceed its x
	ranges   []interval // all the others

	window    interval // outside which nothing is seen
	truncated bool     // the window cuts off part of the support

	totals      rowTotals
	exactWeight float64
	open        tails // the weight of the ranges that run to each end of the window

	// The least upper end and the greatest lower end of any observation. For exact values, the minimum and maximum.
	leastUpper, greatestLower float64

	limits parallel.Limits // for the passes over the sample
}

// A batch is some values and their weights, which are nil if all are 1.
type batch struct{ x, w []float64 }

func (b batch) weight(i int) float64 {
	if b.w == nil {
		return 1
	}
	return b.w[i]
}

// weights returns the weights of a block of rows.
func (b batch) weights(from, to int) []float64 {
	if b.w == nil {
		return kernel.Ones[:to-from]
	}
	return b.w[from:to]
}

// add appends a value, and its weight if the batch is weighted.
func (b *batch) add(x, w float64, weighted bool) {
	b.x = append(b.x, x)
	if weighted {
		b.w = append(b.w, w)
	}
}

// intervals returns each value as both ends of an interval, for mergeEqual. Plain numbers sort in half the time that
// intervals do, so it sorts them first where it can.
func (b batch) intervals() []interval {
	const brief = 1 << 17 // values, whose sort need not look for a cancellation
	if b.w == nil && len(b.x) <= brief {
		b.x = slices.Clone(b.x)
		slices.Sort(b.x)
	}
	all := make([]interval, len(b.x))
	for i, x := range b.x {
		all[i] = interval{x, x, b.weight(i)}
	}
	return all
}

// An interval is the values above lo and at most hi, with the weight of the observations that are known to lie there.
type interval struct{ lo, hi, weight float64 }

// tails are an amount for each end of a distribution.
type tails struct{ below, above float64 }

// uncensored returns the number of values that tell of a scale or a shape, and the shares of the sample that are
// censored in each tail. A range with two ends counts as a value. So does a pair of ranges that are open at opposite
// ends, as a sample may have no other kind. Weights stand for more values if their sum exceeds the count.
func (s *sample) uncensored() (values float64, censored tails) {
	pairs := min(s.open.below, s.open.above)
	total := s.totals.weight
	values = max(0, total-max(s.open.below, s.open.above))
	if s.totals.count > total {
		values = values / total * s.totals.count
	}
	return values, tails{(s.open.below - pairs/2) / total, (s.open.above - pairs/2) / total}
}

// censoring says how the caller's values were observed.
type censoring struct {
	running []bool    // of Censored, or nil
	upper   []float64 // of Between, or nil
	window  interval  // of Truncated, with both ends included; otherwise the whole line
}

// newSample returns a sample with no observations.
func newSample(window interval, limits parallel.Limits) *sample {
	return &sample{
		window:        window,
		truncated:     dd.Finite(window.lo) || dd.Finite(window.hi),
		leastUpper:    math.Inf(1),
		greatestLower: math.Inf(-1),
		limits:        limits,
	}
}

// readSample checks the caller's rows, and returns those that take part.
func readSample(m *model, x []float64, choice *rows.Choice, c censoring, limits parallel.Limits) (*sample, error) {
	s := newSample(m.restrict(c.window, wholeLine), limits)
	weighted := choice.Weighting != rows.Unweighted
	if !weighted && c.running == nil && c.upper == nil && c.window == wholeLine {
		summary, err := summarise(x, m.discrete, limits)
		if err != nil {
			return nil, err
		}
		if summary.suits(m) { // and otherwise the loop below skips or names the row that does not
			s.share(x, summary)
			return s, nil
		}
	}

	s.exact.x = make([]float64, 0, len(x))
	if c.running != nil {
		s.censored.x = make([]float64, 0, len(x))
	}
	for i, lo := range x {
		if err := limits.Watch.Err(); err != nil {
			return nil, err
		}
		hi := lo
		if c.upper != nil {
			hi = c.upper[i]
		}
		w := choice.Weight(i)
		verdict, err := choice.Judge(i, w, math.IsNaN(lo) || math.IsNaN(hi))
		if err != nil {
			return nil, err
		}
		if verdict == rows.Missing {
			s.totals.missing += choice.TimesSeen(i)
		}
		if verdict != rows.Kept {
			continue
		}
		running := c.running != nil && c.running[i]
		if lo == hi && !running {
			if err := m.checkExact(i, lo, c.window); err != nil {
				return nil, err
			}
			s.addExact(lo, w, choice.TimesSeen(i), weighted)
			continue
		}
		r, err := m.rangeOf(i, interval{lo, hi, w}, running, s.window)
		if err != nil {
			return nil, err
		}
		s.addRange(r, choice.TimesSeen(i), weighted)
	}
	if s.totals.count == 0 {
		return nil, errNoRows
	}
	if !dd.Finite(s.totals.weight) {
		return nil, fmt.Errorf("%w: the weights' sum overflows; rescale them", lsq.ErrNotFinite)
	}
	return s, check.Count(s.totals.count)
}

// checkExact requires the exact value of a row to be one that could have been seen.
func (m *model) checkExact(row int, x float64, window interval) error {
	if !dd.Finite(x) {
		return check.NotFinite("x", row, x)
	}
	if must := m.requirement(x); must != "" {
		return check.Domain("x", row, x, must)
	}
	if x < window.lo || x > window.hi {
		return check.Domain("x", row, x, "within the ends of Truncated")
	}
	return nil
}

// rangeOf checks the ends that the caller gave for a row, and returns the interval in which its value lies.
func (m *model) rangeOf(row int, given interval, running bool, window interval) (interval, error) {
	switch {
	case math.IsNaN(given.lo) || given.lo == given.hi && !dd.Finite(given.lo):
		return interval{}, check.NotFinite("x", row, given.lo)
	case math.IsNaN(given.hi):
		return interval{}, check.NotFinite("the upper end", row, given.hi)
	case given.hi < given.lo:
		return interval{}, check.Domain("the upper end", row, given.hi, "at least x")
	}
	if running {
		given.hi = math.Inf(1)
		if m.discrete {
			given.lo = math.Floor(given.lo) + 1
		}
	}
	r := m.restrict(given, window)
	if !(r.lo < r.hi) {
		return interval{}, fmt.Errorf("%w: row %d, from %v to %v, holds no value that could have been seen",
			lsq.ErrDomain, row, given.lo, given.hi)
	}
	return r, nil
}

// restrict returns the part of r, whose ends are both included, that lies in the window and the support.
// An end at or beyond the support's own is made infinite.
func (m *model) restrict(r, window interval) interval {
	if m.discrete {
		r.lo, r.hi = math.Ceil(r.lo)-1, math.Floor(r.hi)
	}
	r.lo = max(r.lo, window.lo, m.support.lo)
	r.hi = min(r.hi, window.hi, m.support.hi)
	if r.lo < r.hi && r.lo == m.support.lo {
		r.lo = math.Inf(-1)
	}
	if r.lo < r.hi && r.hi == m.support.hi {
		r.hi = math.Inf(1)
	}
	return r
}

// addExact adds a value of weight w, which stands for that many observations.
func (s *sample) addExact(x, w, timesSeen float64, weighted bool) {
	s.exact.add(x, w, weighted)
	s.totals.add(w, timesSeen, x)
	s.exactWeight += w
	if x < s.leastUpper {
		s.leastUpper = x
	}
	if x > s.greatestLower {
		s.greatestLower = x
	}
}

// addRange adds a range, which stands for that many observations.
func (s *sample) addRange(r interval, timesSeen float64, weighted bool) {
	s.totals.add(r.weight, timesSeen, r.lo, r.hi)
	if r.hi >= s.window.hi {
		s.open.above += r.weight
	} else if r.lo <= s.window.lo {
		s.open.below += r.weight
	}
	s.leastUpper = min(s.leastUpper, r.hi)
	s.greatestLower = max(s.greatestLower, r.lo)
	if math.IsInf(r.hi, 1) && dd.Finite(r.lo) {
		s.censored.add(r.lo, r.weight, weighted)
	} else {
		s.ranges = append(s.ranges, r)
	}
}

// A valueSummary is what a sample must know of exact values with no weights. With one, it can share
// the caller's slice instead of copying each row, which makes a large gamma fit about four times as fast.
type valueSummary struct {
	count       int
	least, most float64 // NaN if any value is
	fractions   float64 // the sum of the fractional parts, if the values are to be whole
	digest      uint64
}

func (a valueSummary) merge(b valueSummary) valueSummary {
	if a.count == 0 {
		return b
	}
	return valueSummary{
		count:     a.count + b.count,
		least:     min(a.least, b.least),
		most:      max(a.most, b.most),
		fractions: a.fractions + b.fractions,
		digest:    a.digest + b.digest,
	}
}

// summarise returns the summary of x.
func summarise(x []float64, discrete bool, limits parallel.Limits) (valueSummary, error) {
	const bitsOfOne = 0x3ff << 52 // of each weight, for the digest
	summariseChunk := func(from, to int) (valueSummary, error) {
		least, most := math.Inf(1), math.Inf(-1)
		var digest uint64
		for _, v := range x[from:to] {
			digest += hash(bitsOfOne, v)
			if !(v >= least && v <= most) {
				least, most = min(least, v), max(most, v)
			}
		}
		summary := valueSummary{count: to - from, least: least, most: most, digest: digest}
		if discrete {
			for _, v := range x[from:to] {
				summary.fractions += v - math.Floor(v)
			}
		}
		return summary, limits.Watch.Err()
	}
	chunk := chunkLength(len(x), cheapChunk)
	if len(x) <= chunk {
		return summariseChunk(0, len(x))
	}
	return parallel.Reduce(len(x), chunk, limits.Workers, summariseChunk, valueSummary.merge)
}

// suits reports whether there are values, and the family allows every one.
func (a valueSummary) suits(m *model) bool {
	allowed := func(x float64) bool { return dd.Finite(x) && m.requirement(x) == "" }
	return a.fractions == 0 && allowed(a.least) && allowed(a.most)
}

// share makes x, which has that summary, the observations of an empty sample.
func (s *sample) share(x []float64, summary valueSummary) {
	n := float64(len(x))
	s.exact.x = x
	s.exactWeight = n
	s.totals = rowTotals{count: n, weight: n, digest: summary.digest}
	s.leastUpper, s.greatestLower = summary.least, summary.most
}

// distinctRanges returns the ranges in order, and the censored values too if they are wanted, with equal ones merged.
func (s *sample) distinctRanges(withCensored bool) []interval {
	all := slices.Clone(s.ranges)
	if withCensored {
		for i, x := range s.censored.x {
			all = append(all, interval{x, math.Inf(1), s.censored.weight(i)})
		}
	}
	return mergeEqual(all, s.limits.Watch)
}

// sortIntervals sorts intervals in place. If the call is cancelled it soon returns, with the intervals in no order.
func sortIntervals(all []interval, watch check.Watch, compare func(a, b interval) int) {
	const perLook = 1 << 14 // comparisons
	compared, cancelled := 0, false
	slices.SortFunc(all, func(a, b interval) int {
		compared++
		if compared%perLook == 0 {
			cancelled = watch.Err() != nil
		}
		if cancelled { // a sort has little to do where all are equal
			return 0
		}
		return compare(a, b)
	})
}

// mergeEqual sorts intervals as sortIntervals does, and merges those with equal ends by adding their weights.
func mergeEqual(all []interval, watch check.Watch) []interval {
	sortIntervals(all, watch, func(a, b interval) int {
		if a.lo != b.lo {
			return cmp.Compare(a.lo, b.lo)
		}
		return cmp.Compare(a.hi, b.hi)
	})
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
