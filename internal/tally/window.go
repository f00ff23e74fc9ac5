package tally

import (
	"fmt"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
)

// A Window holds the latest rows.
type Window struct {
	owner owner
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

func (w *Window) usable() error {
	if w == nil || w.size == 0 {
		return fmt.Errorf("%w: the window was not made by NewWindow", check.ErrShape)
	}
	return w.owner.check()
}

// Add adds a row, and drops the oldest if the window was full.
func (w *Window) Add(row []float64, y float64) error {
	if err := w.usable(); err != nil {
		return err
	}
	q := &w.queue
	if err := rows.CheckRow(q.model, row, y, q.seen); err != nil {
		return err
	}
	if q.model == nil {
		q.model = model.Bare(len(row))
	}
	w.owner.claim()
	q.push(row, y)
	if q.rows > w.size {
		q.pop()
	}
	return nil
}

// Snapshot returns the sums of the rows in the window, for a solve with these options.
func (w *Window) Snapshot(opts []option.Option) *Snapshot {
	if err := w.usable(); err != nil {
		return &Snapshot{err: err}
	}
	return w.queue.snapshot(opts, option.Solving)
}
