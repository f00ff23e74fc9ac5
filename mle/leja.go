package mle

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// mostNodes is the most values of one variable at which a function is interpolated. It is empirical.
const mostNodes = 32

// A lejaBasis is Newton's polynomials pₖ for some values. p₀ is 1, and node 0 is the least value. Each later pₖ is 0 at
// the nodes before k, and node k is the value at which it is largest, where it is scaled to be 1. So the coefficient of
// pₖ is what the terms before it miss at their worst point.
type lejaBasis struct {
	nodes   []float64
	scales  []float64   // pₖ₊₁(x) = pₖ(x)·(x − node k)·scale k
	atNodes [][]float64 // p₀ to pₖ at node k, in row k
	whole   bool        // every value is a node, so that interpolation misses nothing
}

// newLejaBasis returns the basis for some finite values.
func newLejaBasis(values []float64) *lejaBasis {
	b := &lejaBasis{nodes: []float64{slices.Min(values)}}
	p := slices.Repeat([]float64{1}, len(values)) // at each value, before it is scaled
	for scale := 1.0; len(b.nodes) < mostNodes; {
		node := b.nodes[len(b.nodes)-1]
		most, at := 0.0, 0
		for i, v := range values {
			p[i] = p[i] * scale * (v - node)
			if size := math.Abs(p[i]); size > most {
				most, at = size, i
			}
		}
		if most == 0 {
			b.whole = !slices.ContainsFunc(values, func(v float64) bool { return !slices.Contains(b.nodes, v) })
			break
		}
		scale = 1 / p[at]
		b.nodes = append(b.nodes, values[at])
		b.scales = append(b.scales, scale)
	}
	for k, node := range b.nodes {
		row := make([]float64, k+1)
		row[0] = 1
		for j := range k {
			row[j+1] = row[j] * (node - b.nodes[j]) * b.scales[j]
		}
		b.atNodes = append(b.atNodes, row)
	}
	return b
}

// tabulate fills row k of a table with pₖ at each of the values, times its weight. The rows lie end to end.
func (b *lejaBasis) tabulate(table, values, weights []float64) {
	n := len(values)
	copy(table[:n], weights)
	for k, scale := range b.scales {
		next := table[(k+1)*n:][:n]
		for i, v := range values {
			next[i] = (v - b.nodes[k]) * scale
		}
		kernel.Times(next, next, table[k*n:][:n])
	}
}

// extent returns the greatest value less the least.
func (b *lejaBasis) extent() float64 { return b.nodes[min(1, len(b.nodes)-1)] - b.nodes[0] }

// correct returns what must be added to the known coefficients to interpolate f, and the largest of those changes.
// It stops after two in a row that are negligible. The largest is NaN if it does not get that far.
func (b *lejaBasis) correct(
	known [mostNodes]float64, negligible float64, f func(x float64) float64,
) (changes [mostNodes]float64, largest float64) {
	for k, node := range b.nodes {
		missed := f(node)
		for j, p := range b.atNodes[k] {
			missed -= (known[j] + changes[j]) * p
		}
		changes[k] = missed
		largest = max(largest, math.Abs(missed))
		if k < 2 {
			continue
		}
		latest := max(math.Abs(missed), math.Abs(changes[k-1]))
		if latest <= negligible {
			return changes, largest
		}
		if isHopeless(k, latest, negligible) {
			return changes, math.NaN()
		}
	}
	if !b.whole {
		return changes, math.NaN()
	}
	return changes, largest
}

// isHopeless reports whether coefficient k, of that size, is too large for the last to be negligible.
// The coefficients of a smooth function shrink by about a fixed factor, which is seldom better after the first few.
func isHopeless(k int, size, negligible float64) bool {
	const (
		firstFew = 6
		bits     = 1.5 // gained by each coefficient; empirical
		slack    = 4   // coefficients, as they do not shrink evenly
	)
	return !dd.Finite(size) || k >= firstFew && size > dd.Ldexp(negligible, int(bits*float64(mostNodes+slack-k)))
}
