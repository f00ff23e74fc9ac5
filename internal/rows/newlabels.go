package rows

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
)

// AllowNewLabels lets the rows have labels that a fit has not seen, unless n is nil. Such a label has 0 in all its
// factor's columns, and [Block.Fitted] and [Block.Residuals] correct for that.
func (s *Sample) AllowNewLabels(n *model.NewLabels) { s.newLabels = n }

// firstMissingLabel returns the first row of the block whose label in term t is empty and is no level, or −1.
func (b *Block) firstMissingLabel(t int, levels []int32) int {
	for i, level := range levels {
		if level == label.Unknown && b.sample.inputs[t].labels[b.Row(i)] == "" {
			return i
		}
	}
	return -1
}

// subtractNewLabels takes the corrections for new labels from the residuals r, which are in the units of the sums.
func (b *Block) subtractNewLabels(basis *model.Basis, r *kernel.Strip) {
	n := b.sample.newLabels
	if n == nil || !b.hasNewLabel() {
		return
	}
	for i := range b.Rows {
		level := func(t int) int { return int(b.levels[t][i]) }
		number := func(t int) float64 { return b.values[t][i] }
		if c := n.Correction(level, number); c.Hi != 0 {
			v := dd.Num{Hi: r.Hi[i], Lo: r.Lo[i]}.Sub(c.Ldexp(-basis.YAxis().Exp))
			r.Hi[i], r.Lo[i] = v.Hi, v.Lo
		}
	}
}

// hasNewLabel reports whether some row of the block, which has been expanded, has a label that is no level.
func (b *Block) hasNewLabel() bool {
	terms := b.sample.model.Terms
	for t := range terms {
		if terms[t].Kind == model.Factor && slices.Contains(b.levels[t], label.Unknown) {
			return true
		}
	}
	return false
}

// NewLabelCorrection returns what the row that was last read gains for its new labels, in the units of the sums.
func (s *Single) NewLabelCorrection(n *model.NewLabels) dd.Num {
	level := func(t int) int { return s.levels[t] }
	number := func(t int) float64 { return *s.x[t] }
	return n.Correction(level, number).Ldexp(-s.reader.basis.YAxis().Exp)
}
