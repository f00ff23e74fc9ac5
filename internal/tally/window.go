package tally

import (
	"fmt"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
)

// A Window holds the latest rows.
type Window struct {
	size  int
	queue queue
}

// NewWindow returns a window of that many rows.
func NewWindow(size int) (*Window, error) {
	if size < 1 {
		return nil, fmt.Errorf("%w: the size of the window is %d, and must be at least 1", check.ErrDomain, size)
	}
	return &Window{size: size}, nil
}

var errNoWindow = fmt.Errorf("%w: the window was not made by NewWindow", check.ErrShape)

// Add adds a row, and drops the oldest if the window was full.
func (w *Window) Add(row []float64, y float64) error {
	if w == nil || w.size == 0 {
		return errNoWindow
	}
	q := &w.queue
	if err := rows.CheckRow(q.model, row, y, q.seen); err != nil {
		return err
	}
	if q.model == nil {
		q.model = model.Bare(len(row))
	}
	q.push(row, y)
	if q.rows > w.size {
		q.pop()
	}
	return nil
}

// Snapshot returns the sums of the rows in the window, for a solve with these options.
func (w *Window) Snapshot(opts []option.Option) *Snapshot {
	if w == nil || w.size == 0 {
		return &Snapshot{err: errNoWindow}
	}
	return w.queue.snapshot(opts)
}

// A Series holds the samples of a trend: all of them, or those in the latest span of time.
type Series struct {
	span   time.Duration // 0 for no limit
	latest time.Time
	queue  queue
}

// NewSeries returns a series with a span.
func NewSeries(span time.Duration) (*Series, error) {
	if span <= 0 {
		return nil, fmt.Errorf("%w: the span is %v, and must be positive", check.ErrDomain, span)
	}
	return &Series{span: span}, nil
}

// Add adds a sample, and drops those that it leaves too old.
func (s *Series) Add(t time.Time, y float64) error {
	if s == nil {
		return errNil
	}
	q, t := &s.queue, t.Round(0) // without its monotonic reading
	switch {
	case !dd.Finite(y):
		return check.NotFinite("y", q.seen, y)
	case s.span > 0 && q.model != nil && t.Before(s.latest):
		return fmt.Errorf("%w: the time %s is earlier than the latest sample, at %s; a window needs its samples in order",
			check.ErrDomain, t.Format(time.RFC3339Nano), s.latest.Format(time.RFC3339Nano))
	}
	ns := rows.Nanoseconds(t)
	q.model, s.latest = model.Curve(model.TrendForm, 1, false), t
	q.push([]float64{ns.Hi, ns.Lo}, y)
	if s.span == 0 {
		q.collapse()
		return nil
	}
	for cutoff := ns.Sub(dd.Int(int64(s.span))); ; q.pop() {
		first := q.segments[0]
		if oldest := (dd.Num{Hi: first.Field(0)[q.expired], Lo: first.Field(1)[q.expired]}); oldest.Sub(cutoff).Hi > 0 {
			return nil
		}
	}
}

// Snapshot returns the sums of the samples.
func (s *Series) Snapshot() *Snapshot {
	if s == nil {
		return &Snapshot{err: errNil}
	}
	return s.queue.snapshot(nil)
}
