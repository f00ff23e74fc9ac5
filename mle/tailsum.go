package mle

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// Each censored value adds w·f(x) to a log-likelihood, where f is the logarithm of a tail. That is costly, and a search
// needs the sum for some hundred distributions. But f is smooth, so over a run of neighbouring values it is a
// polynomial to within rounding, and a few values of f give the whole sum:
//
//	Σᵢ wᵢ·f(xᵢ) = Σₖ cₖ·Σᵢ wᵢ·pₖ(xᵢ),  where f = Σₖ cₖ·pₖ
//
// The inner sums do not depend on f. The pₖ are Newton's polynomials on Leja's nodes: pₖ is 0 at the nodes before k,
// and node k is the xᵢ at which it is largest, where it is scaled to be 1. So cₖ is what the terms before it miss at
// their worst point. If the last two are not negligible, each half of the run is summed on its own.

const (
	runNodes    = 20           // the values of f that stand for a run; empirical
	shortestRun = 2 * runNodes // a run that is no longer is summed term by term
)

// A run is some distinct values in order, with their positive weights. It is not safe for concurrent use.
type run struct {
	x, w []float64

	// These are made on first use.
	basis  *newtonBasis
	halves []run
}

// sum returns Σ wᵢ·f(xᵢ), for a smooth f that is monotonic and never positive. It is NaN if the call is cancelled.
func (r *run) sum(f func(x float64) float64, watch check.Watch) (sum dd.Num) {
	if len(r.x) <= shortestRun {
		for i, x := range r.x {
			sum = sum.Plus(r.w[i] * f(x))
		}
		return sum
	}
	if watch.Err() != nil {
		return dd.Of(math.NaN())
	}
	if r.basis == nil {
		r.basis = newNewtonBasis(r.x, r.w)
		half := len(r.x) / 2
		r.halves = []run{{x: r.x[:half], w: r.w[:half]}, {x: r.x[half:], w: r.w[half:]}}
	}
	if sum, ok := r.basis.sum(f); ok {
		return sum
	}
	return r.halves[0].sum(f, watch).Add(r.halves[1].sum(f, watch))
}

// A newtonBasis is the polynomials pₖ of a run.
type newtonBasis struct {
	nodes   [runNodes]float64
	atNodes [runNodes][runNodes]float64 // pⱼ at node k, in row k and for j < k
	moments [runNodes]float64           // Σᵢ wᵢ·pₖ(xᵢ)
}

// newNewtonBasis returns the basis for more than runNodes distinct values, which have those weights.
func newNewtonBasis(x, w []float64) *newtonBasis {
	b := new(newtonBasis)
	p := slices.Repeat([]float64{1}, len(x)) // pₖ at each value
	var largest [runNodes]float64            // of each pₖ, before it was scaled
	at := 0
	for k := range b.nodes {
		node := x[at]
		b.nodes[k] = node
		b.moments[k] = kernel.Inner(w, p) / p[at]
		largest[k] = p[at]
		b.atNodes[k][0] = 1
		for j := 1; j < k; j++ {
			b.atNodes[k][j] = b.atNodes[k][j-1] * (node - b.nodes[j-1]) / largest[j]
		}
		most := 0.0
		for i, v := range x {
			p[i] = p[i] / largest[k] * (v - node)
			if size := math.Abs(p[i]); size > most {
				most, at = size, i
			}
		}
	}
	return b
}

// sum returns Σ wᵢ·f(xᵢ) from the values of f at the nodes, and reports whether that is good to about its rounding.
func (b *newtonBasis) sum(f func(x float64) float64) (sum dd.Num, ok bool) {
	const negligible = 64 * dd.U // a few roundings in each value of f, as the interpolation magnifies them
	var c [runNodes]float64
	for k, node := range b.nodes {
		c[k] = f(node)
		for j, p := range b.atNodes[k][:k] {
			c[k] -= c[j] * p
		}
		sum = sum.Add(dd.Product(c[k], b.moments[k]))
	}
	meanSize := 1 + math.Abs(sum.Hi)/b.moments[0]
	missed := max(math.Abs(c[runNodes-2]), math.Abs(c[runNodes-1]))
	return sum, dd.Finite(meanSize) && missed <= negligible*meanSize
}

// rangeTerms are the distinct ranges of a sample, arranged for the sum of their log probabilities.
type rangeTerms struct {
	above  run // the lower ends of ranges that reach the top of the window
	below  run // the upper ends of ranges that reach its bottom
	others []interval
}

// newRangeTerms arranges distinct ranges that are in order, and reuses their memory.
func newRangeTerms(ranges []interval, window interval) *rangeTerms {
	const few = 256 // ranges, on which the bases that fail would cost about as much as the others save
	if len(ranges) <= few {
		return &rangeTerms{others: ranges}
	}
	t := &rangeTerms{others: ranges[:0]}
	for _, r := range ranges {
		switch {
		case r.hi == window.hi && dd.Finite(r.lo):
			t.above.x = append(t.above.x, r.lo)
			t.above.w = append(t.above.w, r.weight)
		case r.lo == window.lo && dd.Finite(r.hi):
			t.below.x = append(t.below.x, r.hi)
			t.below.w = append(t.below.w, r.weight)
		default:
			t.others = append(t.others, r)
		}
	}
	return t
}

// sum returns the weighted sum of the log probabilities under l, and the sum of the sizes of its terms.
func (t *rangeTerms) sum(m *model, l law, s *sample) (dd.Num, float64) {
	others, size := sumBlocks(len(t.others), costlyChunk, s.limits, func(from, to int) (sum, size float64) {
		for _, r := range t.others[from:to] {
			term := r.weight * m.logProbability(l, r.lo, r.hi)
			sum += term
			size += math.Abs(term)
		}
		return sum, size
	})
	above := t.above.sum(func(lo float64) float64 { return m.logProbability(l, lo, s.window.hi) }, s.limits.Watch)
	below := t.below.sum(func(hi float64) float64 { return m.logProbability(l, s.window.lo, hi) }, s.limits.Watch)
	open := above.Add(below)
	return others.Add(open), size + math.Abs(open.Hi)
}
