package robust

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/order"
	"github.com/lsq/lsq/internal/rows"
)

// A ranker finds medians, and keeps its memory from one to the next.
type ranker struct {
	counts  []int // how often each value was seen, or nil for once
	room    []float64
	counted []order.Counted
}

// ranker returns a ranker for lists that have an entry for each of the caller's rows.
func (p *problem) ranker() *ranker { return &ranker{counts: p.settings.Rows.Counts} }

// medianSize returns the median magnitude of some values, of which none is NaN.
func medianSize(values []float64) float64 {
	return new(ranker).medianSize(values, float64(len(values)))
}

// medianSize returns the median magnitude of the values that are not NaN, which stand for count observations.
// Among many, the fixed subsample brackets it, so that only a few need be copied and ordered.
func (r *ranker) medianSize(values []float64, count float64) float64 {
	place := (count - 1) / 2
	if r.counts != nil {
		return r.countedSize(values, place)
	}
	if lo, hi, ok := r.bracket(values); ok {
		inside := place - float64(r.collect(values, lo, hi))
		if inside >= 0 && inside <= float64(len(r.room)-1) {
			return order.Between(r.room, inside)
		}
	}
	r.collect(values, 0, math.Inf(1))
	return order.Between(r.room, place)
}

// countedSize returns the magnitude at a place among the values that are not NaN, each repeated by its count.
func (r *ranker) countedSize(values []float64, place float64) float64 {
	r.counted = slices.Grow(r.counted[:0], len(values))
	for i, v := range values {
		if !math.IsNaN(v) {
			r.counted = append(r.counted, order.Counted{Value: math.Abs(v), Times: float64(r.counts[i])})
		}
	}
	return order.BetweenCounted(r.counted, place)
}

// bracket returns two magnitudes that very likely have the median between them, unless
// there are too few values to gain by that.
func (r *ranker) bracket(values []float64) (lo, hi float64, ok bool) {
	const sampleSize, leastStride, leastSample = 1 << 13, 4, 100
	stride := len(values) / sampleSize
	if stride < leastStride {
		return 0, 0, false
	}
	r.room = r.room[:0]
	for from := 0; from+stride <= len(values); from += stride {
		if v := values[rows.Subsampled(from, stride)]; !math.IsNaN(v) {
			r.room = append(r.room, math.Abs(v))
		}
	}
	n := float64(len(r.room))
	if n <= leastSample {
		return 0, 0, false
	}
	margin := 2 * math.Sqrt(n) // 4 standard deviations of the median's place in the sample
	return order.Between(r.room, n/2-margin), order.Between(r.room, n/2+margin), true
}

// collect sets r.room to the magnitudes from lo to hi, and returns how many are below lo.
//
// Magnitudes are ordered as their bits are, with NaN last, and the difference of two has its sign in the top bit.
// So the count needs no branch, which half of the values would mispredict.
func (r *ranker) collect(values []float64, lo, hi float64) (below uint64) {
	const signBit = 1 << 63
	least := math.Float64bits(lo)
	width := math.Float64bits(hi) - least
	r.room = r.room[:0]
	for _, v := range values {
		above := math.Float64bits(v)&^signBit - least
		below += above >> 63
		if above <= width {
			r.room = append(r.room, math.Abs(v))
		}
	}
	return below
}
