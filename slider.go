package lsq

import (
	"slices"

	"github.com/lsq/lsq/internal/gram"
)

// A slider is a queue of rows that can give their sums at any time. It only
// ever adds sums, so a row that has left leaves nothing behind.
//
// The rows lie in segments. The first segment and the last are summed afresh
// each time. The full ones between them are a queue made of two stacks: each of
// the older ones holds its sum with those after it on that stack, and the newer
// ones share one running sum. When the older stack is empty, the newer one
// becomes it, so each segment is added a fixed number of times.
type slider struct {
	tally               // the model, and the sums of the segments between the first and the last
	segments []*segment // the last is never full
	expired  int        // rows that have left the first segment
	older    int        // how many segments after the first are on the older stack
	newer    gram.Sums
	scratch  gram.Sums
	spare    *segment
	rows     int // in the queue
	seen     int // ever, for messages
}

type segment struct {
	rowBuffer
	sums gram.Sums
}

const segmentRows = 32

// push adds a row that has been checked.
func (s *slider) push(row []float64, y float64) {
	if s.segments == nil {
		s.sums.Reset(s.width() + 2)
		s.open(len(row))
	}
	last := s.segments[len(s.segments)-1]
	last.add(row, y, 1)
	s.rows, s.seen = s.rows+1, s.seen+1
	if last.rows < segmentRows {
		return
	}
	if len(s.segments) > 1 {
		last.sums.Reset(s.width() + 2)
		last.addTo(&last.sums, 0, s.model.form)
		s.add(&s.newer, &last.sums)
		s.add(&s.sums, &last.sums)
	}
	s.open(len(row))
}

func (s *slider) open(width int) {
	next := s.spare
	if s.spare = nil; next == nil {
		next = &segment{rowBuffer: newRowBuffer(width, segmentRows)}
	}
	next.rows = 0
	s.segments = append(s.segments, next)
}

// add leaves part as it is, where Absorb would move it to the axes of rows that will leave before it.
func (s *slider) add(total, part *gram.Sums) {
	s.scratch.Set(part)
	total.Absorb(&s.scratch)
}

// pop removes the oldest row.
func (s *slider) pop() {
	s.rows--
	if s.expired++; s.expired < segmentRows {
		return
	}
	s.spare, s.segments[0] = s.segments[0], nil
	s.segments, s.expired = s.segments[1:], 0
	if s.older--; s.older < 0 {
		between := s.segments[1:max(1, len(s.segments)-1)]
		for k := range slices.Backward(between[:max(0, len(between)-1)]) {
			s.add(&between[k].sums, &between[k+1].sums)
		}
		s.older = len(between)
		s.newer.Reset(s.width() + 2)
	}
	s.sums.Reset(s.width() + 2)
	if s.older > 0 {
		s.sums.Set(&s.segments[1].sums)
	}
	s.add(&s.sums, &s.newer)
}

// collapse keeps only the sums of the full segments, for a queue that no row will leave.
func (s *slider) collapse() {
	if first := s.segments[0]; first.rows == segmentRows {
		first.addTo(&s.sums, 0, s.model.form)
		s.spare, s.segments = first, append(s.segments[:0], s.segments[1])
	}
}

// solve fits the rows in the queue, which it only reads.
func (s *slider) solve(opts []Option, r *Result) error {
	return s.tally.solve(opts, r, func(f *fitter) {
		f.total.Set(&s.sums)
		first, last := s.segments[0], s.segments[len(s.segments)-1]
		if first == last {
			first.addTo(&f.total, s.expired, s.model.form)
			return
		}
		if f.ends.width != first.width || f.ends.values == nil { // one block is quicker than two
			f.ends = newRowBuffer(first.width, 2*segmentRows)
		}
		f.ends.rows = first.rows - s.expired + last.rows
		for k := range first.width + 1 {
			to := f.ends.column(k)
			copy(to[copy(to, first.column(k)[s.expired:]):], last.column(k))
		}
		f.ends.addTo(&f.total, 0, s.model.form)
	})
}
