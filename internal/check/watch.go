package check

import (
	"context"
	"fmt"
)

// A Watch cancels a call once its context is done. The zero one never does.
//
// It does so by a panic that the call's entry point catches, as encoding/json does with its errors. The loops that
// poll lie under searches which take a failed step as a reason to try another, and none of those may go on.
type Watch struct{ Context context.Context }

type cancelled struct{ error }

// Err returns the error of a context that is done.
func (w Watch) Err() error {
	if w.Context == nil || w.Context.Err() == nil {
		return nil
	}
	err, cause := w.Context.Err(), context.Cause(w.Context)
	if cause != nil && cause != err {
		err = fmt.Errorf("%w: %w", err, cause)
	}
	return fmt.Errorf("lsq: stopped: %w", err)
}

// Poll ends the call if it is cancelled.
func (w Watch) Poll() {
	if w.Context != nil {
		w.poll()
	}
}

func (w Watch) poll() {
	if err := w.Err(); err != nil {
		panic(cancelled{err})
	}
}

// Cancels reports whether the value of a panic is that of a Poll.
func Cancels(value any) bool {
	_, ours := value.(cancelled)
	return ours
}

// Catch is to be deferred by a call that may poll. It turns a cancellation into the call's error, and lets any other panic go on.
func (w Watch) Catch(err *error) {
	if w.Context == nil {
		return
	}
	if p := recover(); p != nil {
		c, ours := p.(cancelled)
		if !ours {
			panic(p)
		}
		*err = c.error
	}
}
