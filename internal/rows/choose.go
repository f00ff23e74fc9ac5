package rows

import (
	"math"

	"github.com/lsq/lsq/internal/gram"
)

// choose removes the rows that the choice leaves out, and counts the missing ones. It goes by the block's own W.
func (b *Block) choose(c *Choice) error {
	judgesEach := c.Admit != nil || c.SkipMissing && len(c.Lists) > 0
	hasGaps := c.SkipMissing && !b.finite()
	if !judgesEach && !hasGaps && allPositive(b.W) {
		return nil
	}
	var incomplete [gram.BlockRows]bool
	if hasGaps {
		b.markIncomplete(&incomplete)
	}
	var places [gram.BlockRows]uint8
	kept := places[:0]
	for i := range b.Rows {
		w := 1.0
		if b.W != nil {
			w = b.W[i]
		}
		verdict := Kept
		ordinary := w > 0 && w <= math.MaxFloat64 && !incomplete[i]
		if judgesEach || !ordinary {
			var err error
			if verdict, err = c.Judge(b.Row(i), w, incomplete[i]); err != nil {
				return err
			}
		}
		switch verdict {
		case Kept:
			kept = append(kept, uint8(i))
		case Missing:
			b.missing += c.TimesSeen(b.Row(i))
		}
	}
	if len(kept) < b.Rows {
		b.keep(kept)
	}
	return nil
}

// allPositive reports whether every value is above 0 and finite.
// Less 1, the bits of 0, of a negative number, of +Inf and of NaN are all at least those of the largest float64.
func allPositive(x []float64) bool {
	var worst uint64
	for _, v := range x {
		worst = max(worst, math.Float64bits(v)-1)
	}
	return worst < math.Float64bits(math.MaxFloat64)
}

// markIncomplete marks the rows that hold a NaN or an empty label.
func (b *Block) markIncomplete(incomplete *[gram.BlockRows]bool) {
	markNaN := func(x []float64) {
		for i, v := range x {
			incomplete[i] = incomplete[i] || math.IsNaN(v)
		}
	}
	markNaN(b.Y)
	for t, v := range b.values {
		markNaN(v)
		if b.sample.inputs[t].labels == nil {
			continue
		}
		for i := range b.Rows {
			incomplete[i] = incomplete[i] || b.blank(t, i)
		}
	}
}

// keep shortens the block to the rows at these places, which are in order.
func (b *Block) keep(places []uint8) {
	for n, i := range places {
		b.kept[n] = int32(b.Row(int(i)) - b.from)
		if b.Sorted != nil {
			b.Sorted[n] = b.Sorted[i]
		}
	}
	b.Rows = len(places)
	b.expanded = nil
	compact := func(x []float64) []float64 {
		if x == nil {
			return nil
		}
		some := b.Buffer()
		for n, i := range places {
			some[n] = x[i]
		}
		return some
	}
	for t, v := range b.values {
		b.values[t] = compact(v)
	}
	b.Y = compact(b.Y)
	b.W = compact(b.W)
}
