package tally

import (
	"fmt"
	"log/slog"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/wire"
)

// A Window holds the latest rows.
type Window struct {
	owner owner
	size  int
	queue queue
	seen  int // how many rows have ever been added, for messages
}

// NewWindow returns a window of that many rows.
func NewWindow(size int) (*Window, error) {
	if size < 1 {
		return nil, fmt.Errorf("%w: the size of the window is %d, and must be at least 1", check.ErrDomain, size)
	}
	return &Window{size: size}, nil
}

// usable returns an error if w was not made by NewWindow, or is a stale copy.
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
	if err := rows.CheckRow(q.model, row, y, w.seen); err != nil {
		return err
	}
	if q.model == nil {
		q.model = model.Bare(len(row))
	}
	w.owner.claim()
	q.push(row, y)
	w.seen++
	if q.rows > w.size {
		q.pop()
	}
	return nil
}

// Snapshot returns the sums of the rows in the window.
func (w *Window) Snapshot(watch check.Watch) (*Snapshot, error) {
	if err := w.usable(); err != nil {
		return nil, err
	}
	return w.queue.snapshot(watch)
}

// String says how full the window is.
func (w *Window) String() string {
	if err := w.usable(); err != nil {
		return "no window"
	}
	return fmt.Sprintf("a window with %d of %d rows", w.queue.rows, w.size)
}

// LogValue gives the rows in the window, and its size.
func (w *Window) LogValue() slog.Value {
	if w == nil {
		return report.Nil
	}
	return slog.GroupValue(slog.Int("rows", w.queue.rows), slog.Int("size", w.size))
}

// windowMagic begins the saved form of a window.
const windowMagic = "lsqW"

// code describes the saved form.
func (w *Window) code(c *wire.Codec) {
	width := 0
	if w.queue.model != nil {
		width = w.queue.model.Width()
	}
	c.Require(c.Since(2), "version")
	if c.Reading() {
		w.owner.claim()
	}
	c.Count(&w.size)
	c.Count(&w.seen)
	c.Int(&width, 0, check.MaxColumns)
	c.Require(w.size > 0 || width == 0, "size")
	if c.Reading() && width > 0 {
		w.queue.model = model.Bare(width)
	}
	if w.queue.model != nil {
		w.queue.code(c, w.size)
		c.Require(w.queue.rows > 0, "rows")
	}
}

// Save returns the binary form.
func (w *Window) Save() ([]byte, error) {
	if err := w.owner.check(); err != nil {
		return nil, err
	}
	return wire.Encode(windowMagic, w.code), nil
}

// Load replaces w with a saved window.
func (w *Window) Load(data []byte) error { return load(w, data, windowMagic, (*Window).code) }
