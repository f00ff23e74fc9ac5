package check

import (
	"context"
	"errors"
	"fmt"
)

// A Watch tells a long loop when the caller's context is done. The zero one never says so.
//
// Every loop whose cost is more than a pass over one block of rows, or over the sums, asks it and returns its error.
type Watch struct{ Context context.Context }

// Err returns nil until the context is done, and from then on an error that wraps the context's.
func (w Watch) Err() error {
	if w.Context == nil {
		return nil
	}
	return contextError(w.Context)
}

func contextError(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		return nil
	}
	if cause := context.Cause(ctx); cause != nil && cause != err {
		err = fmt.Errorf("%w: %w", err, cause)
	}
	return fmt.Errorf("%w: %w", errStopped, err)
}

var errStopped = errors.New("lsq: stopped")

// Stopped reports whether err came from a Watch. A search that takes a failed step
// as a reason to try another must give up instead if this is true.
func Stopped(err error) bool { return errors.Is(err, errStopped) }
