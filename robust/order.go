package robust

import (
	"math"

	"github.com/lsq/lsq/internal/order"
)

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
			lo, hi = order.Between(r.room, n/2-2*math.Sqrt(n)), order.Between(r.room, n/2+2*math.Sqrt(n))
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
			return order.Between(r.room, inside)
		}
	}
}
