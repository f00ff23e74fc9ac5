// Package iterate holds what the caller may say about any search for parameters: how
// long it may go on, who hears of its progress, and which parameters are free to move.
package iterate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
)

// A Control is the caller's say over the iterations of a fit. The zero value allows the usual number, and tells no one.
type Control struct {
	MaxIterations int // or 0 for the usual limit
	Callback      func(iteration int, coef []float64, loss float64) error
	Watch         check.Watch
}

// Inner returns the control for a fit that is made on the way to the caller's, as for a profile. Only the watch carries over.
func (c *Control) Inner() Control { return Control{Watch: c.Watch} }

// Step is to be called at each iteration, counting from 1. It reports to the callback, and returns an error if the fit
// must stop: it is cancelled, the callback says so, or it is past the caller's limit or else the usual one.
func (c *Control) Step(iteration, usualLimit int, coef []float64, loss float64) error {
	if err := c.Watch.Err(); err != nil {
		return err
	}
	if iteration > cmp.Or(c.MaxIterations, usualLimit) {
		return fmt.Errorf("%w: the limit of %d iterations is reached; raise it with MaxIterations", check.ErrNoConvergence, iteration-1)
	}
	if c.Callback == nil {
		return nil
	}
	if err := c.Callback(iteration, slices.Clone(coef), loss); err != nil {
		return fmt.Errorf("lsq: the callback stopped the fit: %w", err)
	}
	return nil
}
