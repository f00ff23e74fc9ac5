package lsq

import (
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/tally"
)

// A Window is a rolling regression: it fits the latest rows of a stream. It combines partial sums and never
// subtracts, so rounding error does not build up, and a row that has left leaves no trace.
//
// A window keeps its rows. The average cost of Add, and of Solve, does not depend on its size. Add must not
// run at the same time as any other call; Solve only reads the window.
type Window tally.Window

// NewWindow returns an empty window that holds up to size rows.
func NewWindow(size int) (*Window, error) {
	w, err := tally.NewWindow(size)
	return (*Window)(w), err
}

// Add adds one row of M and its y, and drops the oldest row if the window was
// full. A call that returns an error changes nothing.
func (w *Window) Add(row []float64, y float64) error { return (*tally.Window)(w).Add(row, y) }

// Solve fits the rows in the window, as [NormalEquations.Solve] does.
func (w *Window) Solve(opts ...Option) (*Result, error) {
	var options option.Set
	if err := options.Parse(opts, option.Solving|option.Workers, "Solve"); err != nil {
		return nil, err
	}
	sums, err := (*tally.Window)(w).Snapshot(options.Limits.Watch)
	if err != nil {
		return nil, err
	}
	defer sums.Close()
	return newResult(leastSquares(sums, &options.Solving, classical))
}

// String says how full the window is.
func (w Window) String() string { return (*tally.Window)(&w).String() }
