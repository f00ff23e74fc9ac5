package rows

import (
	"fmt"
	"math"
	"sync"

	"github.com/lsq/lsq/internal/absorb"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
)

// A Block is up to gram.BlockRows of a sample's rows, and the memory in which one
// goroutine works on them. It is filled in stages: read takes the caller's
// values, choose leaves rows out, and Weigh and Expand fill the gram.Block.
type Block struct {
	gram.Block
	Y, W    []float64 // nil if there is no y, or no weights, sigmas or counts
	Sorted  []int32   // the group of each row, in a pass that takes them by groups
	Scratch []dd.Num  // for whoever visits it

	sample     *Sample
	pass       pass
	chunk      int                   // that it belongs to, below parallel.MostChunks
	from, span int                   // its place among the caller's rows
	kept       [gram.BlockRows]int32 // the rows that take part, unless all do
	values     [][]float64           // for each number term
	expanded   *model.Model          // whose columns it holds, if any
	operands   []wide                // the columns that products have used, about 0
	centred    []wide                // and about their centres
	copied     []float64             // rows of a matrix
	levels     [][]int32             // for each term that has labels
	gathered   []string
	layout     *layout // of its columns
	lists      []*[gram.BlockRows]int32
	lent       int // of those

	row      gram.Vector
	room     []float64
	arena    gram.Arena
	panel    gram.Panel
	sums     gram.Sums     // of the chunk
	gradient gram.Gradient // of the chunk
	xSpan    [2]float64    // of the chunk
	missing  float64       // the chunk's observations that SkipMissing has left out

	// For an absorbed factor.
	absorbed []int32 // the level of each row
	balance  absorb.Balance
	averager absorb.Averager
}

var blocks = sync.Pool{New: func() any { return new(Block) }}

func (s *Sample) open(p *pass) *Block {
	b := blocks.Get().(*Block)
	b.panel.Watch = s.limits.Watch
	b.sample, b.pass, b.values = s, *p, gram.Zeroed(b.values, len(s.inputs))
	return b
}

// Work implements [parallel.Worker].
func (b *Block) Work(from, to int) error {
	b.chunk = from / b.pass.chunk
	b.missing = 0
	if b.pass.start != nil {
		b.pass.start(b)
	}
	if g := b.pass.groups; g != nil {
		from, to = g.Border(from), g.Border(to)
	}
	for span := gram.BlockRows * max(1, b.pass.stride); from < to; from += min(span*max(1, b.sample.thinning), to-from) {
		if err := b.take(from, from+min(span, to-from)); err != nil {
			return err
		}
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

// Commit implements [parallel.Worker].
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
	b.sample, b.pass, b.Y, b.W, b.expanded, b.layout = nil, pass{}, nil, nil, nil, nil
	b.Deductions = gram.Deductions{}
	b.absorbed = nil
	b.balance = absorb.Balance{}
	b.panel.Watch = check.Watch{}
	blocks.Put(b)
}

// Watch returns the watch of the call, for a visitor that is slow over each row.
func (b *Block) Watch() check.Watch { return b.panel.Watch }

// Row returns the caller's number for row i of the block.
func (b *Block) Row(i int) int {
	if b.Rows == b.span {
		return b.from + i
	}
	return b.from + int(b.kept[i])
}

// Scatter copies a value for each row of the block to its place in a list of all the caller's rows.
func (b *Block) Scatter(all, values []float64) {
	if b.Rows == b.span {
		copy(all[b.from:], values)
		return
	}
	for i, v := range values {
		all[b.Row(i)] = v
	}
}

// Gather is the reverse, and returns the values.
func (b *Block) Gather(values, all []float64) []float64 {
	if b.Rows == b.span {
		copy(values, all[b.from:])
		return values
	}
	all = all[b.from:]
	for i, k := range b.kept[:len(values)] {
		values[i] = all[k]
	}
	return values
}

// View is Gather for values that are only read, and so need no copy while the block has all its rows.
func (b *Block) View(all []float64) []float64 {
	if b.Rows == b.span {
		return all[b.from:][:b.span]
	}
	return b.Gather(b.Buffer(), all)
}

// Buffer lends room for a value for each row, until the next block.
func (b *Block) Buffer() []float64 { return b.arena.Strip().Hi[:b.Rows] }

// read takes the rows from … to−1, less those that take no part.
func (b *Block) read(from, to int) error {
	s, choice := b.sample, &b.sample.choice
	b.arena.Reset()
	b.from, b.span, b.expanded, b.Y, b.W, b.Sorted, b.lent = from, to-from, nil, nil, nil, nil, 0
	b.Block = gram.Block{Rows: b.span, Columns: b.Columns, Factors: b.Factors[:0]}
	if b.pass.labelsOnly {
		return nil
	}
	if s.derive != nil {
		for t := range b.values {
			b.values[t] = b.Buffer()
		}
		b.Y = b.Buffer()
		s.derive(from, b.values, b.Y)
		return nil
	}
	if g := b.pass.groups; g != nil {
		b.from, b.span = 0, 1<<31-1 // which is more than it has, so that each row goes by its number
		copy(b.kept[:], g.Order[from:to])
		b.Sorted = b.integers()
		g.CodesAt(b.Sorted, from)
	} else if stride := b.pass.stride; stride > 1 {
		b.Rows = b.span / stride
		for i := range b.Rows {
			b.kept[i] = int32(Subsampled(from+i*stride, stride) - from)
		}
	}
	if err := b.readTerms(from, to); err != nil {
		return err
	}
	if s.y != nil {
		b.Y = b.View(s.y)
	}
	switch choice.Weighting {
	case ByCounts:
		b.W = b.Buffer()
		for i := range b.W {
			b.W[i] = float64(choice.Counts[b.Row(i)])
		}
	case ByWeights, BySigmas:
		b.W = b.View(choice.Weights)
	}
	if !choice.TakesAll() {
		if err := b.choose(choice); err != nil {
			return err
		}
	}
	if s.logs && s.model.Form.LogY() {
		return b.takeLogs()
	}
	return nil
}

func (b *Block) readTerms(from, to int) error {
	inputs := b.sample.inputs
	for t := 0; t < len(inputs); t++ {
		switch in := &inputs[t]; {
		case in.x != nil && in.f == nil:
			b.values[t] = b.View(in.x)
		case in.f != nil || in.table != nil && b.Rows != b.span:
			b.values[t] = b.Buffer()
			for i := range b.Rows {
				if err := b.Watch().Err(); err != nil {
					return err
				}
				b.values[t][i] = in.at(b.Row(i))
			}
		case in.table != nil:
			run := 1 // terms that are the next fields of the same table
			for t+run < len(inputs) && inputs[t+run].table == in.table && inputs[t+run].field == in.field+run {
				run++
			}
			columns := b.values[t : t+run]
			for k := range columns {
				columns[k] = b.Buffer()
			}
			if err := in.table.read(columns, in.field, from, to, &b.copied, b.panel.Watch); err != nil {
				return err
			}
			t += run - 1
		}
	}
	return nil
}

func (b *Block) takeLogs() (err error) {
	if b.sample.model.Form == model.PowerForm {
		b.values[1], err = b.logs("x", b.values[1])
	}
	if err == nil {
		b.Y, err = b.logs("y", b.Y)
	}
	return err
}

func (b *Block) logs(name string, x []float64) ([]float64, error) {
	logs := b.Buffer()
	if kernel.Logs(logs, x); AllFinite(logs) {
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

// blank reports whether term t has an empty label in row i, which is a missing value unless it is one of the levels.
func (b *Block) blank(t, i int) bool {
	labels := b.sample.inputs[t].labels
	if labels == nil || labels[b.Row(i)] != "" {
		return false
	}
	return b.sample.model.Terms[t].Codes.Code("") == label.Unknown
}

func (b *Block) finite() bool {
	for t, v := range b.values {
		for i := 0; b.sample.inputs[t].labels != nil && i < b.Rows; i++ {
			if b.blank(t, i) {
				return false
			}
		}
		if !AllFinite(v) {
			return false
		}
	}
	return AllFinite(b.Y)
}

// CheckFinite requires every value in the block to be finite.
func (b *Block) CheckFinite() error {
	if b.finite() {
		return nil
	}
	return b.NotFinite()
}

// explain turns gram.ErrNotFinite into an error that names the value. It leaves any other as it is.
func (b *Block) explain(err error) error {
	if err == gram.ErrNotFinite {
		return b.NotFinite()
	}
	return err
}

// NotFinite names the block's first value that is NaN or infinite.
func (b *Block) NotFinite() error {
	terms := b.sample.model.Terms
	for i := range b.Rows {
		for t, v := range b.values {
			switch {
			case b.blank(t, i):
				advice := "fill it in"
				if terms[t].Kind == model.Factor {
					advice += `, list "" in Levels`
				}
				return b.advise(fmt.Errorf("%w: factor %q has an empty label in row %d; %s", check.ErrNotFinite, terms.Name(t), b.Row(i), advice), true)
			case v == nil || dd.Finite(v[i]):
			case terms[t].Kind == model.Constant:
				return b.blame("x", i, v[i])
			default:
				return b.blame(fmt.Sprintf("column %q", terms.Name(t)), i, v[i])
			}
		}
		if b.Y != nil && !dd.Finite(b.Y[i]) {
			return b.blame("y", i, b.Y[i])
		}
	}
	return fmt.Errorf("%w: a value computed from rows %d to %d overflows; rescale the data", check.ErrNotFinite, b.Row(0), b.Row(max(0, b.Rows-1)))
}

func (b *Block) blame(name string, i int, v float64) error {
	return b.advise(check.NotFinite(name, b.Row(i), v), math.IsNaN(v))
}

func (b *Block) advise(err error, missing bool) error {
	if missing && b.sample.choice.OffersSkip {
		return fmt.Errorf("%w, or pass SkipMissing()", err)
	}
	return err
}

var zeros [check.MaxColumns]float64

// AllFinite reports whether no value in a block or a row is NaN or infinite, either of which times 0 is NaN.
func AllFinite(x []float64) bool { return kernel.Inner(x, zeros[:]) == 0 }
