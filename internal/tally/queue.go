package tally

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/wire"
)

// A queue holds rows, and can give their sums at any time. It only ever adds
// sums, so a row that has left leaves nothing behind.
//
// The rows are cut into segments. The first segment and the last are summed afresh
// each time. The full ones between them are a queue made of two stacks: each of
// the older ones holds its sum with those after it on that stack, and the newer
// ones share one running sum. When the older stack is empty, the newer one
// becomes it, so each segment is added a fixed number of times.
//
// A row's place is counted from the start of the first segment.
type queue struct {
	model *model.Model   // nil until there is a row
	pages []*rows.Buffer // which hold the rows
	head  int            // the place of the oldest
	rows  int

	middle         []*gram.Sums // of each segment between the first and the last
	older          int          // how many of those are on the older stack
	newer, between gram.Sums    // of the rest of them, and of all

	sparePage *rows.Buffer
	spareSums *gram.Sums
}

const pageRows = 32

// segment is the rows in one: so many that its sums take half as much memory as they do, or less.
func (q *queue) segment() int { return (2*(q.model.Y()+1) + pageRows - 1) / pageRows * pageRows }

// page returns the one that holds a place.
func (q *queue) page(place int) *rows.Buffer { return q.pages[place/pageRows-q.head/pageRows] }

// push adds a row that has been checked.
func (q *queue) push(row []float64, y float64) {
	tail := q.head + q.rows
	if tail%pageRows == 0 || len(q.pages) == 0 {
		if q.sparePage == nil {
			page := rows.NewBuffer(len(row), pageRows)
			q.sparePage = &page
		}
		q.sparePage.Rows = tail % pageRows
		q.pages, q.sparePage = append(q.pages, q.sparePage), nil
	}
	q.pages[len(q.pages)-1].Add(row, y, 1)
	q.rows, tail = q.rows+1, tail+1
	if tail%pageRows != 0 || tail%q.segment() != 0 || tail == q.segment() {
		return
	}
	scratch := newSnapshot()
	defer scratch.Close()
	last := q.spareSums
	if last == nil {
		last = new(gram.Sums)
	}
	q.middle, q.spareSums = append(q.middle, last), nil
	last.Reset(q.model.Y())
	q.sumRows(last, scratch, check.Watch{}, [2]int{tail - q.segment(), tail})
	scratch.add(&q.newer, last)
	scratch.add(&q.between, last)
}

// sumRows adds the rows in some ranges of places, in blocks that are as long as can be. It fails only if it is cancelled.
func (q *queue) sumRows(sums *gram.Sums, scratch *Snapshot, watch check.Watch, ranges ...[2]int) error {
	block := scratch.buffer(q.model.Width(), min(2*q.segment(), gram.BlockRows))
	for _, r := range ranges {
		for from := r[0]; from < r[1]; from += pageRows - from%pageRows {
			if block.Rows+pageRows > block.Room {
				if err := watch.Err(); err != nil {
					return err
				}
				block.AddTo(sums, q.model.Form)
			}
			block.Append(q.page(from), from%pageRows)
		}
	}
	block.AddTo(sums, q.model.Form)
	return nil
}

// add leaves part as it is, where Merge would move it to the axes of rows that will leave before it.
func (s *Snapshot) add(total, part *gram.Sums) {
	s.faded.Sums.Set(part)
	total.Merge(&s.faded.Sums)
}

// pop removes the oldest row.
func (q *queue) pop() {
	if q.rows, q.head = q.rows-1, q.head+1; q.head%pageRows != 0 {
		return
	}
	q.sparePage, q.pages[0] = q.pages[0], nil
	if q.pages = q.pages[1:]; q.head < q.segment() {
		return
	}
	if q.head = 0; len(q.middle) == 0 {
		return
	}
	q.spareSums, q.middle[0] = q.middle[0], nil
	q.middle, q.older = q.middle[1:], q.older-1
	scratch := newSnapshot()
	defer scratch.Close()
	if q.older < 0 {
		q.stack(len(q.middle), scratch)
	}
	if q.between.Count = 0; q.older > 0 {
		q.between.Set(q.middle[0])
	}
	scratch.add(&q.between, &q.newer)
}

// stack makes that many segments the older stack, and the rest the newer. Each holds its own sum alone.
func (q *queue) stack(older int, scratch *Snapshot) {
	for k := range slices.Backward(q.middle[:max(0, older-1)]) {
		scratch.add(q.middle[k], q.middle[k+1])
	}
	q.older, q.newer.Count = older, 0
	for k := older; k < len(q.middle); k++ {
		scratch.add(&q.newer, q.middle[k])
	}
}

// collapse keeps only the sums of a full page, for a queue that no row will leave.
func (q *queue) collapse() {
	if q.rows < pageRows {
		return
	}
	if q.between.Count == 0 {
		q.between.Reset(q.model.Y())
	}
	q.pages[0].AddTo(&q.between, q.model.Form)
	q.sparePage, q.pages, q.rows = q.pages[0], q.pages[:0], 0
}

// snapshot sums the rows in the queue, which it only reads.
func (q *queue) snapshot(watch check.Watch) (*Snapshot, error) {
	s := newSnapshot()
	if q.model == nil {
		return s, nil
	}
	if s.faded.Set(&model.Equations{Model: q.model, Sums: q.between}); q.between.Count == 0 {
		s.faded.Sums.Reset(q.model.Y())
	}
	tail, segment := q.head+q.rows, q.segment()
	if err := q.sumRows(&s.faded.Sums, s, watch, [2]int{q.head, min(tail, segment)}, [2]int{max(segment, tail-tail%segment), tail}); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// code describes the saved form, for a queue that has its model and at most that many rows. The rows and their places give
// back every sum, bit for bit, except that of all the middle segments, which was added up in an order that depended on the past.
func (q *queue) code(c *wire.Codec, most int) {
	width, count, older := q.model.Width(), q.rows, q.older
	c.Int(&q.head, 0, q.segment()-1)
	c.Int(&count, 0, min(most, math.MaxInt32-q.segment()))
	row := make([]float64, width+1)
	for i := 0; i < count && c.OK(); i++ {
		for k := range row {
			if !c.Reading() && c.OK() {
				row[k] = q.page(q.head + i).Field(k)[(q.head+i)%pageRows]
			}
			c.Finite(&row[k])
		}
		if c.Reading() {
			q.push(row[:width], row[width])
		}
	}
	if c.Int(&older, 0, len(q.middle)); c.Reading() {
		scratch := newSnapshot()
		q.stack(older, scratch)
		scratch.Close()
	}
	summed := q.between.Count > 0
	if c.Bool(&summed); summed {
		model.CodeSums(c, &q.between, q.model.Y())
	}
	c.Require(summed || len(q.middle) == 0, "sums")
}
