package rows

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
)

// read takes the rows from … to−1, less those that take no part.
func (b *Block) read(from, to int) error {
	s := b.sample
	b.reset(from, to)
	if b.pass.labelsOnly {
		return nil
	}
	if s.derive != nil {
		b.readDerived()
		return nil
	}
	switch {
	case b.pass.groups != nil:
		b.pickGrouped(from, to)
	case b.pass.picked != nil:
		b.pickListed()
	case b.pass.stride > 1:
		b.pickSubsample()
	}
	if err := b.readTerms(); err != nil {
		return err
	}
	if s.y != nil {
		b.Y = b.View(s.y)
	}
	if !s.choice.TakesAll() {
		b.readWeights()
		if err := b.choose(&s.choice); err != nil {
			return err
		}
	}
	if s.isCurve && s.model.Form.LogY() {
		return b.takeLogs()
	}
	return nil
}

// reset empties the block, and gives it all the rows from … to−1.
func (b *Block) reset(from, to int) {
	b.arena.Reset()
	b.listsLent = 0
	b.from, b.span = from, to-from
	b.Block = gram.Block{Rows: b.span, Columns: b.Columns, Factors: b.Factors[:0]}
	b.Y, b.W = nil, nil
	b.Sorted = nil
	b.expanded = nil
}

// readDerived has the sample's Derivation compute the block.
func (b *Block) readDerived() {
	for t := range b.values {
		b.values[t] = b.Buffer()
	}
	b.Y = b.Buffer()
	b.sample.derive(b.from, b.values, b.Y)
}

// pickGrouped makes the block's rows those at the places from … to−1 in the order of the pass's groups.
func (b *Block) pickGrouped(from, to int) {
	groups := b.pass.groups
	b.from, b.span = 0, math.MaxInt32 // the rows may be anywhere, so kept holds the caller's own numbers
	copy(b.kept[:], groups.Order[from:to])
	b.Sorted = b.integers()
	groups.CodesAt(b.Sorted, from)
}

// pickSubsample keeps only the rows of the block's span that are in the fixed subsample.
func (b *Block) pickSubsample() {
	from, stride := b.from, b.pass.stride
	b.Rows = b.span / stride
	for i := range b.Rows {
		b.kept[i] = int32(Subsampled(from+i*stride, stride) - from)
	}
}

// readWeights fills W with the weights, sigmas or counts, if there are any.
func (b *Block) readWeights() {
	choice := &b.sample.choice
	switch choice.Weighting {
	case ByCounts:
		b.W = b.Buffer()
		for i := range b.W {
			b.W[i] = float64(choice.Counts[b.Row(i)])
		}
	case ByWeights, BySigmas:
		b.W = b.View(choice.Weights)
	}
}

// readTerms fills the values of each number term.
func (b *Block) readTerms() error {
	inputs := b.sample.inputs
	for t := 0; t < len(inputs); t++ {
		switch in := &inputs[t]; {
		case in.basis != nil:
			t += b.readBasis(t) - 1
		case in.x != nil && in.f == nil:
			b.values[t] = b.View(in.x)
		case in.f != nil:
			if err := b.readOneByOne(t); err != nil {
				return err
			}
		case in.table != nil:
			columns := b.values[t : t+adjacentFields(inputs[t:])]
			for k := range columns {
				columns[k] = b.Buffer()
			}
			if err := in.table.read(columns, in.field, b); err != nil {
				return err
			}
			t += len(columns) - 1
		}
	}
	return nil
}

// readOneByOne fills the values of term t singly. Each may run the caller's code, which may be slow.
func (b *Block) readOneByOne(t int) error {
	in := &b.sample.inputs[t]
	values := b.Buffer()
	b.values[t] = values
	for i := range values {
		if err := b.Watch().Err(); err != nil {
			return err
		}
		values[i] = in.at(b.Row(i))
	}
	return nil
}

// adjacentFields returns how many of the first inputs are consecutive fields of one table, and so can be read at once.
func adjacentFields(inputs []input) int {
	first := &inputs[0]
	n := 1
	for n < len(inputs) && inputs[n].table == first.table && inputs[n].field == first.field+n {
		n++
	}
	return n
}

// takeLogs replaces y with its logarithm, and in a power law x too.
func (b *Block) takeLogs() (err error) {
	if b.sample.model.Form == model.PowerForm {
		b.values[1], err = b.logs("x", b.values[1])
		if err != nil {
			return err
		}
	}
	b.Y, err = b.logs("y", b.Y)
	return err
}

// logs returns the logarithms of the named values, which must be positive.
// A NaN or an infinity is passed on as it is, for NotFinite to name.
func (b *Block) logs(name string, x []float64) ([]float64, error) {
	logs := b.Buffer()
	kernel.Logs(logs, x)
	if AllFinite(logs) {
		return logs, nil
	}
	for i, v := range x {
		if v <= 0 && dd.Finite(v) {
			return nil, check.Domain(name, b.Row(i), v, "positive, as the fit takes its logarithm")
		}
		logs[i] = apply(kernel.Log, v)
	}
	return logs, nil
}

// labels returns the label of each row in term t. They last until the next call.
func (b *Block) labels(t int) []string {
	all := b.sample.inputs[t].labels
	if b.contiguous() {
		return all[b.from:][:b.Rows]
	}
	b.gathered = b.gathered[:0]
	for i := range b.Rows {
		b.gathered = append(b.gathered, all[b.Row(i)])
	}
	return b.gathered
}

// levelsOf returns the level of each row, in the term t that has labels.
func (b *Block) levelsOf(t int) ([]int32, error) {
	term, in := &b.sample.model.Terms[t], &b.sample.inputs[t]
	levels := b.integers()
	switch {
	case in.codes != nil && b.contiguous():
		levels = in.codes[b.from:][:b.Rows]
	case in.codes != nil && b.pass.groups != nil && &b.pass.groups.Codes[0] == &in.codes[0]: // sorted by this term
		levels = b.Sorted[:b.Rows]
	case in.codes != nil:
		for i := range levels {
			levels[i] = in.codes[b.Row(i)]
		}
	default:
		term.Codes.Find(levels, b.labels(t))
	}
	i := slices.Index(levels, label.Unknown)
	hasNoReference := term.Whole && b.sample.isFitted // so a new label can have 0 in every column
	if i >= 0 && (hasNoReference || b.sample.newLabels != nil) {
		i = b.firstMissingLabel(t, levels)
	}
	switch {
	case i < 0:
		return levels, nil
	case in.labels[b.Row(i)] == "":
		return nil, b.NotFinite()
	}
	return nil, fmt.Errorf("%w: factor %q is %q in row %d, which is not one of its %d levels",
		check.ErrDomain, b.sample.model.Terms.Name(t), in.labels[b.Row(i)], b.Row(i), len(term.Levels))
}

// checkLabels requires each label in the block to be a level of its factor.
func (b *Block) checkLabels() error {
	terms := b.sample.model.Terms
	for t := range terms {
		if !terms[t].Labelled() {
			continue
		}
		if _, err := b.levelsOf(t); err != nil {
			return err
		}
	}
	return nil
}
