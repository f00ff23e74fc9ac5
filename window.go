package lsq

import "fmt"

// A Window fits the latest rows of a stream. It combines partial sums and never
// subtracts, so nothing drifts, and a row that has left leaves no trace.
//
// It keeps its rows. The average cost of a row, and of Solve, does not depend
// on the size. Add needs the window to itself; Solve only reads it.
type Window struct {
	size  int
	queue slider
}

// NewWindow returns an empty window that holds up to size rows.
func NewWindow(size int) (*Window, error) {
	if size < 1 {
		return nil, fmt.Errorf("%w: the size of the window is %d, and must be at least 1", ErrDomain, size)
	}
	return &Window{size: size}, nil
}

var errNoWindow = fmt.Errorf("%w: the window was not made by NewWindow", ErrShape)

// Add adds one row of M and its y, and drops the oldest row if the window was
// full. A call that returns an error changes nothing.
func (w *Window) Add(row []float64, y float64) error {
	if w == nil || w.size == 0 {
		return errNoWindow
	}
	q := &w.queue
	if err := checkRow(q.model, row, y, q.seen); err != nil {
		return err
	}
	if q.model == nil {
		q.model = unnamedModel(len(row))
	}
	if q.push(row, y); q.rows > w.size {
		q.pop()
	}
	return nil
}

// Solve fits the rows in the window, as [NormalEquations.Solve] does.
func (w *Window) Solve(opts ...Option) (*Result, error) {
	if w == nil || w.size == 0 {
		return nil, errNoWindow
	}
	r := newResult(w.queue.width())
	if err := w.queue.solve(opts, r); err != nil {
		return nil, err
	}
	return r, nil
}
