package mle

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// Each range adds w·f to a log-likelihood, where f is the logarithm of its probability. That is costly, and a search
// needs the sum for some hundred distributions. But f is smooth in the place x and the width h of the range, so over a
// run of neighbours it is a polynomial to within rounding, and a few values of f give the whole sum:
//
//	Σᵢ wᵢ·f(xᵢ, hᵢ) = Σⱼₖ cⱼₖ·Σᵢ wᵢ·qⱼ(hᵢ)·pₖ(xᵢ),  where f = Σⱼₖ cⱼₖ·qⱼ·pₖ
//
// The inner sums, or moments, do not depend on f. The pₖ and qⱼ are each a [lejaBasis]. Terms are added until they are
// negligible, and if they shrink too slowly for that, each half of the run is summed on its own. Tails have no width,
// and so only q₀. For ranges with two ends, ln h is taken out of f, as it is not smooth at 0. Many exact values are
// summed in the same way, for a family that has no sufficient statistics.

// A rangeKind says which ends of a range vary within a run.
type rangeKind uint8

const (
	upperTail  rangeKind = iota // the range reaches the top of the window
	lowerTail                   // the range reaches its bottom
	twoEnded                    // it reaches neither
	exactValue                  // both ends are the value, and f is its log density
)

// place returns the place of a range.
func (k rangeKind) place(r interval) float64 {
	if k == lowerTail {
		return r.hi
	}
	return r.lo
}

// width returns the width of a range, or 1 unless it has two ends.
func (k rangeKind) width(r interval) float64 {
	if k == twoEnded {
		return r.hi - r.lo
	}
	return 1
}

// moved returns the range that is like r, but for its place and width.
func (k rangeKind) moved(r interval, place, width float64) interval {
	switch k {
	case upperTail:
		r.lo = place
	case lowerTail:
		r.hi = place
	case twoEnded:
		r.lo, r.hi = place, place+width
	case exactValue:
		r.lo, r.hi = place, place
	}
	return r
}

// The lengths up to which a run is summed term by term. Both are empirical.
const (
	shortestRun       = 48
	shortestUnevenRun = 400 // where the widths differ by more than rounding
)

// A run is some distinct ranges of one kind, with positive weights. It is not safe for concurrent use.
type run struct {
	kind   rangeKind
	ranges []interval

	// These are made on first use.
	middle         interval // a typical range
	places, widths *lejaBasis
	moments        [][mostNodes]float64 // for qⱼ and pₖ, in row j
	logWidths      float64              // Σᵢ wᵢ·ln(hᵢ/h₀), for the least width h₀
	halves         []run
}

// sum returns Σ wᵢ·f(rangeᵢ) over the ranges that can be interpolated, and appends the others to rest.
// The sum is NaN if the call is cancelled.
func (r *run) sum(f func(interval) float64, rest *[]interval, watch check.Watch) dd.Num {
	if watch.Err() != nil {
		return dd.Of(math.NaN())
	}
	if !r.prepare() {
		*rest = append(*rest, r.ranges...)
		return dd.Num{}
	}
	typical := f(r.middle)
	if !dd.Finite(typical) { // and then neither is the sum
		return dd.Of(typical)
	}
	if c, ok := r.interpolate(f, typical); ok {
		return r.total(c, watch)
	}
	if r.halves == nil {
		r.split(watch)
	}
	return r.halves[0].sum(f, rest, watch).Add(r.halves[1].sum(f, rest, watch))
}

// prepare makes the bases if they are not yet made, and reports whether the run is long enough to gain by them.
func (r *run) prepare() bool {
	const even = 1e-6 // the share by which widths may differ and need few terms
	if len(r.ranges) <= shortestRun {
		return false
	}
	if r.places == nil {
		places, widths, _ := r.columns(r.ranges)
		r.places, r.widths = newLejaBasis(places), newLejaBasis(widths)
		r.middle = r.ranges[len(r.ranges)/2]
	}
	return len(r.ranges) > shortestUnevenRun || r.widths.extent() < even*r.widths.nodes[0]
}

// columns returns the place, width and weight of each of some ranges.
func (r *run) columns(ranges []interval) (places, widths, weights []float64) {
	n := len(ranges)
	places, widths, weights = make([]float64, n), make([]float64, n), make([]float64, n)
	for i, v := range ranges {
		places[i] = r.kind.place(v)
		widths[i] = r.kind.width(v)
		weights[i] = v.weight
	}
	return places, widths, weights
}

// split halves the run by place or by width, whichever varies more.
func (r *run) split(watch check.Watch) {
	key := r.kind.place
	if r.widths.extent() > r.places.extent() {
		key = r.kind.width
	}
	sortIntervals(r.ranges, watch, func(a, b interval) int { return cmp.Compare(key(a), key(b)) })
	half := len(r.ranges) / 2
	r.halves = []run{{kind: r.kind, ranges: r.ranges[:half]}, {kind: r.kind, ranges: r.ranges[half:]}}
}

// interpolate returns the coefficients of f, and reports whether they give it to about its rounding.
// typical is one value of f, which tells the size of the others.
func (r *run) interpolate(f func(interval) float64, typical float64) (c [][mostNodes]float64, ok bool) {
	// A few roundings in each value of f, as the interpolation magnifies them. A difference of tails has more.
	negligible := 64 * dd.U * (1 + math.Abs(typical))
	if r.kind == twoEnded {
		negligible *= 16
	}
	c = make([][mostNodes]float64, 0, 2)
	for j, width := range r.widths.nodes {
		var known [mostNodes]float64 // the coefficients that the earlier rows give at this width
		for i := range c {
			kernel.AddScaled(known[:], r.widths.atNodes[j][i], c[i][:])
		}
		row, largest := r.places.correct(known, negligible, func(place float64) float64 {
			at := r.kind.moved(r.middle, place, width)
			return f(at) - r.logWidth(r.kind.width(at))
		})
		if isHopeless(j, largest, negligible) {
			return nil, false
		}
		c = append(c, row)
		if j > 0 && largest <= negligible {
			return c, true
		}
	}
	return c, r.widths.whole
}

// logWidth returns the part of f that is not interpolated, for a range of that width.
func (r *run) logWidth(width float64) float64 { return kernel.Log(width / r.widths.nodes[0]) }

// total returns the sum for the coefficients c.
func (r *run) total(c [][mostNodes]float64, watch check.Watch) dd.Num {
	if r.moments == nil {
		r.findMoments(watch)
	}
	sum := dd.Of(r.logWidths)
	for j := range c {
		for k, moment := range r.moments[j] {
			sum = sum.Add(dd.Product(c[j][k], moment))
		}
	}
	return sum
}

// findMoments sets the sums over the run that do not depend on f. logWidths is NaN if the call is cancelled.
func (r *run) findMoments(watch check.Watch) {
	r.moments = make([][mostNodes]float64, len(r.widths.nodes))
	rows := min(len(r.ranges), kernel.Rows)
	p, q := make([]float64, len(r.places.nodes)*rows), make([]float64, len(r.widths.nodes)*rows)
	var logWidths dd.Num
	for block := range slices.Chunk(r.ranges, rows) {
		if watch.Err() != nil {
			r.logWidths = math.NaN()
			return
		}
		n := len(block)
		places, widths, weights := r.columns(block)
		r.places.tabulate(p, places, kernel.Ones)
		r.widths.tabulate(q, widths, weights)
		for j := range r.widths.nodes {
			for k := range r.places.nodes {
				r.moments[j][k] += kernel.Inner(q[j*n:][:n], p[k*n:][:n])
			}
		}
		for i, width := range widths {
			logWidths = logWidths.Plus(weights[i] * r.logWidth(width))
		}
	}
	r.logWidths = logWidths.Hi
}

// rangeTerms are the distinct ranges of a sample, arranged for the sum of their log probabilities.
// They are not safe for concurrent use.
type rangeTerms struct {
	runs   []run // one of each kind, or none
	others []interval
}

// newRangeTerms arranges distinct ranges, and reuses their memory.
func newRangeTerms(ranges []interval, window interval) *rangeTerms {
	if len(ranges) <= shortestRun {
		return &rangeTerms{others: ranges}
	}
	t := &rangeTerms{runs: []run{{kind: upperTail}, {kind: lowerTail}, {kind: twoEnded}}, others: ranges[:0]}
	for _, r := range ranges {
		list := &t.others
		switch {
		case r.hi == window.hi && dd.Finite(r.lo):
			list = &t.runs[upperTail].ranges
		case r.lo == window.lo && dd.Finite(r.hi):
			list = &t.runs[lowerTail].ranges
		case dd.Finite(r.hi - r.lo):
			list = &t.runs[twoEnded].ranges
		}
		*list = append(*list, r)
	}
	return t
}

// sum returns the weighted sum of the log probabilities under l, and the sum of the sizes of its terms.
func (t *rangeTerms) sum(m *model, l law, s *sample) (dd.Num, float64) {
	f := func(r interval) float64 { return m.logProbability(l, r.lo, r.hi) }
	rest := t.others
	var interpolated dd.Num
	for k := range t.runs {
		interpolated = interpolated.Add(t.runs[k].sum(f, &rest, s.limits.Watch))
	}
	t.others = rest[:len(t.others)] // which keeps the room for the next sum
	direct := rest                  // a copy for the closure, so that rest stays on the stack
	sum, size := sumBlocks(len(direct), costlyChunk, s.limits, func(from, to int) (sum, size float64) {
		for _, r := range direct[from:to] {
			term := r.weight * m.logProbability(l, r.lo, r.hi)
			sum += term
			size += math.Abs(term)
		}
		return sum, size
	})
	return sum.Add(interpolated), size + math.Abs(interpolated.Hi)
}

// smoothSum returns a function that gives factor·Σ wᵢ·termᵢ over the exact values, for terms that are smooth in x and
// may change between its calls. The factor must make them log densities, but for a constant.
func (s *sample) smoothSum(terms func(out, x []float64)) func(factor float64) dd.Num {
	const few = 10_000 // values, whose sort and bases would cost about as much as they save
	if len(s.exact.x) <= few {
		return func(factor float64) dd.Num { return s.sum(s.exact, terms).Times(factor) }
	}
	values := run{kind: exactValue, ranges: mergeEqual(s.exact.intervals(), s.limits.Watch)}
	var rest []interval
	var direct batch
	var x, term [1]float64
	return func(factor float64) dd.Num {
		rest = rest[:0]
		interpolated := values.sum(func(r interval) float64 {
			x[0] = r.lo
			terms(term[:], x[:])
			return factor * term[0]
		}, &rest, s.limits.Watch)
		direct = batch{direct.x[:0], direct.w[:0]}
		for _, r := range rest {
			direct.add(r.lo, r.weight, true)
		}
		return s.sum(direct, terms).Times(factor).Add(interpolated)
	}
}
