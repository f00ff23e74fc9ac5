package lsq

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/option"
)

// weigh gives the block its weights, scaled into range by an even power of two.
func (r *reader) weigh() {
	b := &r.block
	b.Count = float64(b.Rows)
	if len(r.ws) == 0 {
		return
	}
	w := r.arena.Strip()
	b.Weights = w
	clear(w.Lo[:kernel.Padded(b.Rows)])
	if r.opts.Has(option.Sigmas) {
		// Ordinary sigmas need no scale. Otherwise the least is made about 1.
		e := 0
		if gram.Shift(w, r.ws, 0, 0).Max > 0x1p50 || !reciprocals(w, b.Rows) {
			e = dd.Exponent(slices.Min(r.ws))
			for i, s := range gram.Load(&w.Hi, r.ws, -e) {
				w.Hi[i] = min(s, math.MaxFloat64)
			}
			reciprocals(w, b.Rows)
		}
		kernel.Multiply(w, w, w, b.Rows)
		b.WeightExp, b.LogWeight = -2*e, -2*kernel.SumOfLogs(r.ws)
		return
	}
	scan := gram.Shift(w, r.ws, 0, 0)
	if e := dd.Exponent(scan.Max); max(e, -e) > 100 {
		b.WeightExp = e &^ 1
		gram.Shift(w, r.ws, -b.WeightExp, 0)
	}
	if r.opts.Has(option.Counts) {
		b.Count = scan.Sum
	} else {
		b.LogWeight = kernel.SumOfLogs(r.ws)
	}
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
