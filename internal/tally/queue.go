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
	head  int            // the place of the oldest row
	rows  int

	middle  []*gram.Sums // of each segment between the first and the last, oldest first
	older   int          // how many of the middle segments are on the older stack
	newer   gram.Sums    // of the rest of them
	between gram.Sums    // of all of them

	// Memory that has been freed, for the next page and the next segment.
	sparePage *rows.Buffer
	spareSums *gram.Sums
}

// pageRows is the number of rows in a page, which is the unit in which a queue takes and frees memory.
const pageRows = 32

// segment returns the number of rows in a segment. It is whole pages, and so many that a segment's sums take half as
// much memory as its rows do, or less.
func (q *queue) segment() int { return (2*(q.model.Y()+1) + pageRows - 1) / pageRows * pageRows }

// page returns the page that holds a place.
func (q *queue) page(place int) *rows.Buffer { return q.pages[place/pageRows-q.head/pageRows] }

// push adds a row that has been checked.
func (q *queue) push(row []float64, y float64) {
	tail := q.head + q.rows
	if tail%pageRows == 0 || len(q.pages) == 0 {
		q.addPage(len(row), tail%pageRows)
	}
	q.pages[len(q.pages)-1].Add(row, y, 1)
	q.rows++
	tail++
	if tail%pageRows != 0 { // the usual case, which needs no division
		return
	}
	if segment := q.segment(); tail%segment == 0 && tail > segment {
		q.finishSegment(places{tail - segment, tail})
	}
}

// addPage appends a page for rows of that width, whose first few places are not in use.
func (q *queue) addPage(width, unused int) {
	page := q.sparePage
	q.sparePage = nil
	if page == nil {
		buffer := rows.NewBuffer(width, pageRows)
		page = &buffer
	}
	page.Rows = unused
	q.pages = append(q.pages, page)
}

// finishSegment sums the last segment, which has just been filled, and puts it on the newer stack.
func (q *queue) finishSegment(segment places) {
	scratch := newSnapshot()
	defer scratch.Close()
	sums := q.spareSums
	q.spareSums = nil
	if sums == nil {
		sums = new(gram.Sums)
	}
	q.middle = append(q.middle, sums)
	sums.Reset(q.model.Y())
	q.sumRows(sums, scratch, check.Watch{}, segment) // cannot fail, with nothing to cancel it
	scratch.mergeCopy(&q.newer, sums)
	scratch.mergeCopy(&q.between, sums)
}

// places are those of the rows from … to−1.
type places struct{ from, to int }

// sumRows adds the rows in some ranges of places, in blocks that are as long as can be.
// It fails only if it is cancelled.
func (q *queue) sumRows(sums *gram.Sums, scratch *Snapshot, watch check.Watch, ranges ...places) error {
	block := scratch.buffer(q.model.Width(), min(2*q.segment(), gram.BlockRows))
	for _, r := range ranges {
		for from := r.from; from < r.to; from += pageRows - from%pageRows {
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

// pop removes the oldest row.
func (q *queue) pop() {
	q.rows--
	q.head++
	if q.head%pageRows != 0 {
		return
	}
	q.sparePage = q.pages[0]
	q.pages[0] = nil
	q.pages = q.pages[1:]
	if q.head < q.segment() {
		return
	}
	q.head = 0
	if len(q.middle) > 0 {
		q.nextSegment()
	}
}

// nextSegment makes the oldest of the middle segments the first one, and takes it out of their sum.
func (q *queue) nextSegment() {
	q.spareSums = q.middle[0]
	q.middle[0] = nil
	q.middle = q.middle[1:]
	scratch := newSnapshot()
	defer scratch.Close()
	if q.older > 0 {
		q.older--
	} else {
		q.stack(len(q.middle), scratch)
	}
	q.between.Count = 0 // which empties the sums
	if q.older > 0 {
		q.between.Set(q.middle[0])
	}
	scratch.mergeCopy(&q.between, &q.newer)
}

// stack makes that many of the middle segments the older stack, and the rest the newer.
// Each must hold its own sum alone.
func (q *queue) stack(older int, scratch *Snapshot) {
	for k := range slices.Backward(q.middle[:max(0, older-1)]) {
		scratch.mergeCopy(q.middle[k], q.middle[k+1])
	}
	q.older = older
	q.newer.Count = 0
	for k := older; k < len(q.middle); k++ {
		scratch.mergeCopy(&q.newer, q.middle[k])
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
	q.sparePage = q.pages[0]
	q.pages = q.pages[:0]
	q.rows = 0
}

// snapshot sums the rows in the queue, which it only reads.
func (q *queue) snapshot(watch check.Watch) (*Snapshot, error) {
	s := newSnapshot()
	if q.model == nil {
		return s, nil
	}
	s.faded.Set(&model.Equations{Model: q.model, Sums: q.between})
	if q.between.Count == 0 {
		s.faded.Sums.Reset(q.model.Y())
	}
	tail := q.head + q.rows
	segment := q.segment()
	first := places{q.head, min(tail, segment)}
	last := places{max(segment, tail-tail%segment), tail}
	if err := q.sumRows(&s.faded.Sums, s, watch, first, last); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// code describes the saved form, for a queue that has its model and at most that many rows. The rows and their places
// give back every sum, bit for bit, except that of all the middle segments, which was added up in an order that
// depended on the past, and so is saved too.
func (q *queue) code(c *wire.Codec, most int) {
	count := q.rows
	c.Int(&q.head, 0, q.segment()-1)
	c.Int(&count, 0, min(most, math.MaxInt32-q.segment()))
	q.codeRows(c, count)

	older := q.older
	c.Int(&older, 0, len(q.middle))
	if c.Reading() {
		scratch := newSnapshot()
		q.stack(older, scratch)
		scratch.Close()
	}

	summed := q.between.Count > 0
	c.Bool(&summed)
	if summed {
		model.CodeSums(c, &q.between, q.model.Y())
	}
	c.Require(summed || len(q.middle) == 0, "sums")
}

// codeRows describes the saved form of that many rows, each with its y last. Reading pushes them.
func (q *queue) codeRows(c *wire.Codec, count int) {
	width := q.model.Width()
	row := make([]float64, width+1)
	for i := range count {
		if !c.OK() {
			return
		}
		if !c.Reading() {
			q.copyRow(row, i)
		}
		for k := range row {
			c.Finite(&row[k])
		}
		if c.Reading() {
			q.push(row[:width], row[width])
		}
	}
}

// copyRow copies row i, counted from the oldest, with its y last.
func (q *queue) copyRow(row []float64, i int) {
	place := q.head + i
	page := q.page(place)
	for k := range row {
		row[k] = page.Field(k)[place%pageRows]
	}
}
