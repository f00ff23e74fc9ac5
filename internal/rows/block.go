package rows

import (
	"sync"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// A Block is up to gram.BlockRows of a sample's rows, and the memory in which one goroutine works on them. It is filled
// in stages: read takes the caller's values, choose leaves rows out, and Weigh and Expand fill the gram.Block.
type Block struct {
	gram.Block
	Y, W    []float64 // nil if there is no y, or no weights, sigmas or counts
	Sorted  []int32   // the group of each row, in a pass that takes them by groups
	Scratch []dd.Num  // for whoever visits the block

	// Where the rows come from.
	sample     *Sample
	pass       pass
	chunk      int                   // the number of the block's chunk, below parallel.MostChunks
	from, span int                   // the block was read from the caller's rows from … from+span−1
	kept       [gram.BlockRows]int32 // the rows that take part, counted from the first, unless all do

	// What was read, by term.
	values [][]float64 // for a number
	levels [][]int32   // for a term that has labels

	// What Expand has made of it.
	expanded   *model.Model // whose columns the block holds, if any
	layout     *layout      // of those columns
	operands   []wide       // by column: those that products have used, about 0
	centred    []wide       // by column: those that are taken about centres
	absorption blockAbsorption

	// What the chunk has gathered so far.
	sums     gram.Sums
	gradient gram.Gradient
	xSpan    [2]float64 // the least and the most x of a polynomial
	missing  float64    // the observations that SkipMissing has left out

	// Memory that is reused from block to block.
	arena     gram.Arena
	panel     gram.Panel
	row       gram.Vector              // see WorkingRow
	room      []float64                // see Room
	copied    []float64                // rows of a matrix
	phases    []model.Phase            // see harmonicColumn
	bSplines  [][]float64              // see splineColumn
	gathered  []string                 // see labels
	lists     []*[gram.BlockRows]int32 // see integers
	listsLent int
}

// blocks keeps the memory of blocks between calls.
var blocks = sync.Pool{New: func() any { return new(Block) }}

// open returns a block for one goroutine of a pass.
func (s *Sample) open(p *pass) *Block {
	b := blocks.Get().(*Block)
	b.panel.Watch = s.limits.Watch
	b.sample = s
	b.pass = *p
	b.values = gram.Zeroed(b.values, len(s.inputs))
	return b
}

// Work visits the blocks of the chunk that has the rows from … to−1. It implements [parallel.Worker].
func (b *Block) Work(from, to int) error {
	b.chunk = from / b.pass.chunk
	b.missing = 0
	if b.pass.start != nil {
		b.pass.start(b)
	}
	if g := b.pass.groups; g != nil {
		from, to = g.Border(from), g.Border(to)
	}
	span := gram.BlockRows * max(1, b.pass.stride) // the rows that one block is drawn from
	step := span * max(1, b.sample.thinning)
	for ; from < to; from += min(step, to-from) {
		if err := b.take(from, from+min(span, to-from)); err != nil {
			return err
		}
	}
	if b.pass.finish != nil {
		return b.pass.finish(b)
	}
	return nil
}

// take reads the rows from … to−1, prepares them if the pass has a model, and visits them unless none is left.
func (b *Block) take(from, to int) error {
	if err := b.Watch().Err(); err != nil {
		return err
	}
	if err := b.read(from, to); err != nil || b.Rows == 0 {
		return err
	}
	if m := b.pass.model; m != nil {
		if err := b.prepare(m); err != nil || b.Rows == 0 {
			return err
		}
	}
	return b.pass.visit(b)
}

// Commit hands the chunk's results to the sample. It implements [parallel.Worker].
func (b *Block) Commit() {
	b.sample.missing += b.missing
	if b.pass.commit != nil {
		b.pass.commit(b)
	}
}

// Close lets go of the caller's data, and keeps the memory for another call.
func (b *Block) Close() {
	clear(b.values)
	clear(b.Columns)
	clear(b.levels)
	clear(b.gathered[:cap(b.gathered)])
	b.sample = nil
	b.pass = pass{}
	b.Y, b.W = nil, nil
	b.expanded = nil
	b.layout = nil
	b.Deductions = gram.Deductions{}
	b.absorption.release()
	b.panel.Watch = check.Watch{}
	blocks.Put(b)
}

// Watch returns the watch of the call, for a visitor that is slow over each row.
func (b *Block) Watch() check.Watch { return b.panel.Watch }

// contiguous reports whether the block has every row of its span, in the caller's order.
func (b *Block) contiguous() bool { return b.Rows == b.span }

// Row returns the caller's number for row i of the block.
func (b *Block) Row(i int) int {
	if b.contiguous() {
		return b.from + i
	}
	return b.from + int(b.kept[i])
}

// Scatter copies a value for each row of the block to its place in a list of all the caller's rows.
func (b *Block) Scatter(all, values []float64) {
	if b.contiguous() {
		copy(all[b.from:], values)
		return
	}
	for i, v := range values {
		all[b.Row(i)] = v
	}
}

// Gather fills values with the block's entries in a list of all the caller's rows, and returns it.
func (b *Block) Gather(values, all []float64) []float64 {
	if b.contiguous() {
		copy(values, all[b.from:])
		return values
	}
	all = all[b.from:]
	for i, k := range b.kept[:len(values)] {
		values[i] = all[k]
	}
	return values
}

// View returns the block's entries in a list of all the caller's rows. They may share its memory, and are only to be
// read.
func (b *Block) View(all []float64) []float64 {
	if b.contiguous() {
		return all[b.from:][:b.span]
	}
	return b.Gather(b.Buffer(), all)
}

// Buffer lends room for a value for each row, until the next block.
func (b *Block) Buffer() []float64 { return b.arena.Strip().Hi[:b.Rows] }

// integers lends room for an integer for each row, until the next block.
func (b *Block) integers() []int32 {
	if b.listsLent == len(b.lists) {
		b.lists = append(b.lists, new([gram.BlockRows]int32))
	}
	b.listsLent++
	return b.lists[b.listsLent-1][:b.Rows]
}
