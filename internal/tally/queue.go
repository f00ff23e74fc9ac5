package tally

import (
	"slices"

	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
)

// A queue holds rows, and can give their sums at any time. It only ever adds
// sums, so a row that has left leaves nothing behind.
//
// The rows lie in segments. The first segment and the last are summed afresh
// each time. The full ones between them are a queue made of two stacks: each of
// the older ones holds its sum with those after it on that stack, and the newer
// ones share one running sum. When the older stack is empty, the newer one
// becomes it, so each segment is added a fixed number of times.
type queue struct {
	model    *model.Model // nil until there is a row
	between  gram.Sums    // of the segments between the first and the last
	segments []*segment   // the last is never full
	expired  int          // rows that have left the first segment
	older    int          // how many segments after the first are on the older stack
	newer    gram.Sums
	scratch  gram.Sums
	spare    *segment
	rows     int // in the queue
	seen     int // ever, for messages
}

type segment struct {
	rows.Buffer
	sums gram.Sums
}

const segmentRows = 32

// push adds a row that has been checked.
func (q *queue) push(row []float64, y float64) {
	if q.segments == nil {
		q.between.Reset(q.model.Y())
		q.open(len(row))
	}
	last := q.segments[len(q.segments)-1]
	last.Add(row, y, 1)
	q.rows, q.seen = q.rows+1, q.seen+1
	if last.Rows < segmentRows {
		return
	}
	if len(q.segments) > 1 {
		last.sums.Reset(q.model.Y())
		last.AddTo(&last.sums, 0, q.model.Form)
		q.add(&q.newer, &last.sums)
		q.add(&q.between, &last.sums)
	}
	q.open(len(row))
}

func (q *queue) open(width int) {
	next := q.spare
	if next == nil {
		next = &segment{Buffer: rows.NewBuffer(width, segmentRows)}
	}
	next.Rows = 0
	q.segments, q.spare = append(q.segments, next), nil
}

// add leaves part as it is, where Absorb would move it to the axes of rows that will leave before it.
func (q *queue) add(total, part *gram.Sums) {
	q.scratch.Set(part)
	total.Absorb(&q.scratch)
}

// pop removes the oldest row.
func (q *queue) pop() {
	q.rows, q.expired = q.rows-1, q.expired+1
	if q.expired < segmentRows {
		return
	}
	q.spare, q.segments[0] = q.segments[0], nil
	q.segments, q.expired, q.older = q.segments[1:], 0, q.older-1
	if q.older < 0 {
		full := q.segments[1:max(1, len(q.segments)-1)]
		for k := range slices.Backward(full[:max(0, len(full)-1)]) {
			q.add(&full[k].sums, &full[k+1].sums)
		}
		q.older = len(full)
		q.newer.Reset(q.model.Y())
	}
	q.between.Reset(q.model.Y())
	if q.older > 0 {
		q.between.Set(&q.segments[1].sums)
	}
	q.add(&q.between, &q.newer)
}

// collapse keeps only the sums of the full segments, for a queue that no row will leave.
func (q *queue) collapse() {
	if first := q.segments[0]; first.Rows == segmentRows {
		first.AddTo(&q.between, 0, q.model.Form)
		q.spare, q.segments = first, append(q.segments[:0], q.segments[1])
	}
}

// snapshot sums the rows in the queue, which it only reads.
func (q *queue) snapshot(opts []option.Option, allowed option.Kind) *Snapshot {
	s := newSnapshot(opts, allowed)
	if q.model == nil {
		return s
	}
	s.faded.Set(&model.Equations{Model: q.model, Sums: q.between})
	first, last := q.segments[0], q.segments[len(q.segments)-1]
	if first == last {
		first.AddTo(&s.faded.Sums, q.expired, q.model.Form)
		return s
	}
	s.buffer(first.Width).Rows = first.Rows - q.expired + last.Rows // one block is quicker than two
	for k := range first.Width + 1 {
		to := s.ends.Field(k)
		copy(to[copy(to, first.Field(k)[q.expired:]):], last.Field(k))
	}
	s.ends.AddTo(&s.faded.Sums, 0, q.model.Form)
	return s
}
