package rows

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// Weights of ordinary size need no scale. These limits keep them within about 2^±100 of 1.
const (
	largestWeightExp = 100
	largestSigma     = 0x1p50 // and the largest reciprocal of one
)

// Weigh turns W, which holds weights, sigmas or counts, into the block's Weights.
// They are scaled into range by an even power of two, so that the scale has an exact square root.
func (b *Block) Weigh(weighting Weighting) {
	b.Count = float64(b.Rows)
	if len(b.W) == 0 {
		return
	}
	w := b.arena.Strip()
	b.Weights = w
	clear(w.Lo[:kernel.Padded(b.Rows)])
	if weighting == BySigmas {
		b.weighBySigmas()
		return
	}
	scan := gram.Shift(w, b.W, 0, 0)
	if e := dd.Exponent(scan.Max); max(e, -e) > largestWeightExp {
		b.WeightExp = e &^ 1 // rounded down to an even number
		gram.Shift(w, b.W, -b.WeightExp, 0)
	}
	if weighting == ByCounts {
		b.Count = scan.Sum
	} else {
		b.LogWeight = kernel.SumOfLogs(b.W)
	}
}

// weighBySigmas fills Weights with 1/σ², in two parts. Extreme sigmas are first scaled so that the least is about 1.
func (b *Block) weighBySigmas() {
	w := b.Weights
	e := 0
	scan := gram.Shift(w, b.W, 0, 0)
	if scan.Max > largestSigma || !reciprocals(w, b.Rows) {
		e = dd.Exponent(slices.Min(b.W))
		for i, s := range gram.Load(&w.Hi, b.W, -e) {
			w.Hi[i] = min(s, math.MaxFloat64)
		}
		reciprocals(w, b.Rows)
	}
	kernel.Multiply(w, w, w, b.Rows)
	b.WeightExp = -2 * e
	b.LogWeight = -2 * kernel.SumOfLogs(b.W)
}

// Observation returns the weight of one observation in row i of a block that is weighed, in the units of the sums,
// and how many observations the row stands for.
func (b *Block) Observation(sums *gram.Sums, i int) (weight dd.Num, times float64) {
	weight = dd.Of(1)
	times = 1
	if b.Weights != nil {
		weight = dd.Num{Hi: b.Weights.Hi[i], Lo: b.Weights.Lo[i]}
	}
	if choice := &b.sample.choice; choice.Weighting == ByCounts {
		times = float64(choice.Counts[b.Row(i)])
		weight = weight.Div(dd.Of(times))
	}
	return weight.Ldexp(b.WeightExp - sums.WeightExp), times
}

// reciprocals replaces the strip's high parts with their reciprocals, in two parts.
// It reports whether all are below largestSigma.
func reciprocals(w *kernel.Strip, rows int) bool {
	var largest uint64
	for i, s := range w.Hi[:rows] {
		q := 1 / s
		w.Hi[i], w.Lo[i] = q, math.FMA(-q, s, 1)*q
		largest = max(largest, math.Float64bits(q))
	}
	return largest < math.Float64bits(largestSigma)
}
