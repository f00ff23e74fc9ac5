package robust

import (
	"math"
	"math/bits"
	"slices"
)

// nth returns the value that would be at place k if the values were sorted. It
// reorders them, and leaves none before that place greater, and none after it less.
func nth(values []float64, k int) float64 {
	for rounds := 3 * bits.Len(uint(len(values))); len(values) > 16 && rounds > 0; rounds-- {
		a, b, c := values[0], values[len(values)/2], values[len(values)-1]
		pivot, i, j := max(min(a, b), min(max(a, b), c)), 0, len(values)-1
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j], i, j = values[j], values[i], i+1, j-1
			}
		}
		if k < i {
			values = values[:i]
		} else {
			values, k = values[i:], k-i
		}
	}
	slices.Sort(values)
	return values[k]
}

// between interpolates at a place among the sorted values that need not be whole. It reorders them.
func between(values []float64, place float64) float64 {
	k, part := math.Modf(max(0, min(place, float64(len(values)-1))))
	v := nth(values, int(k))
	if part == 0 {
		return v
	}
	return v*(1-part) + slices.Min(values[int(k)+1:])*part
}

// normalMedian is the median size of a standard normal value, to the four digits that MASS uses.
const normalMedian = 0.6745

// A ranker finds medians, and keeps its memory from one to the next.
type ranker struct{ room []float64 }

// medianSize returns the median magnitude of the count values that are not NaN, and leaves them as they are.
// Among many, a sample brackets it, so that only a few need be copied and ordered.
func (r *ranker) medianSize(values []float64, count int) float64 {
	place, lo, hi := float64(count-1)/2, 0.0, math.Inf(1)
	if stride := len(values)>>13 | 1; stride > 4 {
		r.room = r.room[:0]
		for i := 0; i < len(values); i += stride {
			if v := values[i]; v == v {
				r.room = append(r.room, math.Abs(v))
			}
		}
		if n := float64(len(r.room)); n > 100 { // 4 standard deviations of the sample's median
			lo, hi = between(r.room, n/2-2*math.Sqrt(n)), between(r.room, n/2+2*math.Sqrt(n))
		}
	}
	for ; ; lo, hi = 0, math.Inf(1) {
		// Magnitudes are ordered as their bits are, with NaN last, and the difference of two has the sign in its top bit.
		least, width, below := math.Float64bits(lo), math.Float64bits(hi)-math.Float64bits(lo), uint64(0)
		r.room = r.room[:0]
		for _, v := range values {
			above := math.Float64bits(v)&^(1<<63) - least
			below += above >> 63
			if above <= width {
				r.room = append(r.room, math.Abs(v))
			}
		}
		if inside := place - float64(below); inside >= 0 && inside <= float64(len(r.room)-1) || math.IsInf(hi, 1) && lo == 0 {
			return between(r.room, inside)
		}
	}
}
