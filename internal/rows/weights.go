package rows

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// Weigh turns W, which holds weights, sigmas or counts, into weights that are scaled into range by an even power of two.
func (b *Block) Weigh(weighting Weighting) {
	b.Count = float64(b.Rows)
	if len(b.W) == 0 {
		return
	}
	w := b.arena.Strip()
	b.Weights = w
	clear(w.Lo[:kernel.Padded(b.Rows)])
	if weighting == BySigmas {
		// Ordinary sigmas need no scale. Otherwise the least is made about 1.
		e := 0
		if gram.Shift(w, b.W, 0, 0).Max > 0x1p50 || !reciprocals(w, b.Rows) {
			e = dd.Exponent(slices.Min(b.W))
			for i, s := range gram.Load(&w.Hi, b.W, -e) {
				w.Hi[i] = min(s, math.MaxFloat64)
			}
			reciprocals(w, b.Rows)
		}
		kernel.Multiply(w, w, w, b.Rows)
		b.WeightExp, b.LogWeight = -2*e, -2*kernel.SumOfLogs(b.W)
		return
	}
	scan := gram.Shift(w, b.W, 0, 0)
	if e := dd.Exponent(scan.Max); max(e, -e) > 100 {
		b.WeightExp = e &^ 1
		gram.Shift(w, b.W, -b.WeightExp, 0)
	}
	if weighting == ByCounts {
		b.Count = scan.Sum
	} else {
		b.LogWeight = kernel.SumOfLogs(b.W)
	}
}

// Observation returns the weight of one observation in row i of a block that is weighed, in the units of some sums, and how many the row stands for.
func (b *Block) Observation(sums *gram.Sums, i int) (weight dd.Num, times float64) {
	weight, times = dd.Of(1), 1
	if b.Weights != nil {
		weight = dd.Num{Hi: b.Weights.Hi[i], Lo: b.Weights.Lo[i]}
	}
	if choice := &b.sample.choice; choice.Weighting == ByCounts {
		times = float64(choice.Counts[b.Row(i)])
		weight = weight.Div(dd.Of(times))
	}
	return weight.Ldexp(b.WeightExp - sums.WeightExp), times
}

// reciprocals replaces the strip's high parts with their reciprocals, and reports whether all are below 2⁵⁰.
func reciprocals(w *kernel.Strip, rows int) bool {
	var largest uint64
	for i, s := range w.Hi[:rows] {
		q := 1 / s
		w.Hi[i], w.Lo[i] = q, math.FMA(-q, s, 1)*q
		largest = max(largest, math.Float64bits(q))
	}
	return largest < math.Float64bits(0x1p50)
}
