package robust

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/rows"
)

// This file samples y, and spreads it over its rounding step, by a fixed sequence with a term for each observation.
// Rows with Counts get the terms that they would get if each were repeated in its place.

// golden is the fractional part of the golden ratio, times 2⁶⁴.
const golden = 0x9e3779b97f4a7c15

// An evenSequence gives the multiples of the golden ratio, modulo 1.
// They fill the range from 0 to 1 evenly, and have no period that a design could share.
type evenSequence uint64

func (s *evenSequence) next() float64 {
	*s += golden
	return float64(float64(int64(*s>>11)) * 0x1p-53)
}

// A thinning finds the terms of an evenSequence that are below a limit, without visiting the others. By the three-gap
// theorem, each is reached from the last by one of two strides, or by both: the shortest that rises by less than the
// limit, and the shortest that falls by less.
type thinning struct {
	limit      uint64 // times 2⁶⁴, as the values are
	rise, fall stride
	at         stride // from the start to the latest term found
}

// A stride is a number of terms, and the size of the change in the value over them.
type stride struct{ terms, size uint64 }

// newThinning returns the thinning that keeps a share of the terms, which is above 0 and below 1.
func newThinning(share float64) *thinning {
	t := &thinning{
		limit: uint64(math.Ceil(share*0x1p53)) << 11,
		rise:  stride{terms: 1, size: golden},
		fall:  stride{terms: 1, size: 1<<64 - golden},
	}
	for max(t.rise.size, t.fall.size) >= t.limit { // Euclid's algorithm
		larger, smaller := &t.rise, &t.fall
		if larger.size < smaller.size {
			larger, smaller = smaller, larger
		}
		larger.terms += smaller.terms
		larger.size -= smaller.size
	}
	return t
}

// next returns the number of the next term that is kept, counting from 1.
func (t *thinning) next() float64 {
	mayRise, mayFall := t.at.size < t.limit-t.rise.size, t.at.size >= t.fall.size
	if mayRise || !mayFall {
		t.at.terms += t.rise.terms
		t.at.size += t.rise.size
	}
	if !mayRise {
		t.at.terms += t.fall.terms
		t.at.size -= t.fall.size
	}
	return float64(t.at.terms)
}

// sampleY returns y for a few hundred observations, or all if there are fewer.
// A row takes part unless its residual is NaN.
func (p *problem) sampleY(residuals []float64) []float64 {
	const size = 256
	next := func(last float64) float64 { return last + 1 }
	if p.observations > size {
		kept := newThinning(size / p.observations)
		next = func(float64) float64 { return kept.next() }
	}
	sample := make([]float64, 0, int(min(size, p.observations)))
	seen, wanted := 0.0, next(0)
	for i, r := range residuals {
		if math.IsNaN(r) {
			continue
		}
		seen += p.times(i)
		for wanted <= seen {
			sample = append(sample, p.y[i])
			wanted = next(wanted)
		}
	}
	return sample
}

// spreadOver returns the problem whose y is that of p, spread evenly over each step, and fitted with an entry for
// each of its rows. A row takes part unless its residual is NaN. Close the problem afterwards.
func (p *problem) spreadOver(step float64, residuals, fitted []float64) (*problem, []float64, error) {
	design, settings := p.design, p.settings
	var y []float64
	if p.counted() {
		var sources []int
		sources, settings.Rows.Counts = p.divideCounts(residuals)
		design = design.Pick(sources)
		y = rows.Pick(p.y, sources)
		residuals = rows.Pick(residuals, sources)
		fitted = rows.Pick(fitted, sources)
	} else {
		y = slices.Clone(p.y)
	}
	var even evenSequence
	for i, r := range residuals {
		if !math.IsNaN(r) {
			y[i] += float64(step * (even.next() - 0.5))
		}
	}
	spread, err := openProblem(design, y, settings)
	return spread, fitted, err
}

// divideCounts divides each counted row into pieces, which can then have different y. It returns the row and the count
// of each piece. A piece is one observation if those are few, and otherwise the pieces are limited in number.
func (p *problem) divideCounts(residuals []float64) (sources, counts []int) {
	const (
		mostPieces = 1 << 16 // besides one for each row; they place a quantile far more finely than a step allows
		mostValues = 1 << 22 // in the pieces' columns, which are copied
	)
	share := min(1, float64(min(mostPieces, mostValues/p.rank()))/p.observations)
	for row, r := range residuals {
		if math.IsNaN(r) {
			continue
		}
		left := p.settings.Rows.Counts[row]
		for pieces := int(math.Ceil(share * float64(left))); pieces > 0; pieces-- {
			sources = append(sources, row)
			counts = append(counts, left/pieces)
			left -= left / pieces
		}
	}
	return sources, counts
}
