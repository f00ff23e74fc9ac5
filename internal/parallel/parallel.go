// Package parallel shares a loop among goroutines, without letting their number change its result.
//
// A loop over n items is cut into chunks whose length depends on the problem alone. Chunks are worked on in any order,
// and their results are merged one at a time, first to last. Floating-point addition is not associative, so that fixed
// order is what gives a fit the same bits on one core and on sixty-four.
package parallel

import "github.com/lsq/lsq/internal/check"

// Limits are what the caller allows a computation.
type Limits struct {
	Workers int // the most goroutines, or 0 if the caller has not said
	Watch   check.Watch
}

// MostChunks is the most chunks into which a pass over the rows is cut.
const MostChunks = 32

// Each calls work on chunks of the items 0 … n−1, on at most the given number of goroutines (0 for no limit).
// With one goroutine there is one chunk, so the result must not depend on where the chunks are cut. The work gets its
// data as an argument, since a closure that held the data would be allocated even where no goroutine starts.
func Each[T any](n, chunk, goroutines int, data T, work func(data T, from, to int)) {
	if goroutines == 1 || n <= chunk {
		work(data, 0, n)
		return
	}
	runPlain(n, chunk, goroutines, data, func(data T, from, to int) error {
		work(data, from, to)
		return nil
	})
}

// Try is [Each] for work that can fail. It returns the error of the first chunk that does.
func Try[T any](n, chunk, goroutines int, data T, work func(data T, from, to int) error) error {
	if goroutines == 1 || n <= chunk {
		return work(data, 0, n)
	}
	return runPlain(n, chunk, goroutines, data, work)
}

// runPlain shares work that has no result to merge. It is a function of its own so that the data of [Each] and [Try]
// stays off the heap where no goroutine starts.
func runPlain[T any](n, chunk, goroutines int, data T, work func(data T, from, to int) error) error {
	w := plainWorker(func(from, to int) error { return work(data, from, to) })
	return Run(n, chunk, goroutines, func() Worker { return w })
}

// A plainWorker is a [Worker] that has no memory, and nothing to commit.
type plainWorker func(from, to int) error

func (w plainWorker) Work(from, to int) error { return w(from, to) }
func (plainWorker) Commit()                   {}
func (plainWorker) Close()                    {}

// Reduce calls work on each chunk of the items 0 … n−1, and merges the results in order into a zero total.
// The chunks are the same for any number of goroutines.
func Reduce[T any](
	n, chunk, goroutines int, work func(from, to int) (T, error), merge func(total, part T) T,
) (T, error) {
	var total T
	err := Run(n, chunk, goroutines, func() Worker { return &reducer[T]{work: work, merge: merge, total: &total} })
	return total, err
}

// A reducer is the [Worker] of [Reduce]. It holds the result of one chunk until its turn comes to be merged.
type reducer[T any] struct {
	work  func(from, to int) (T, error)
	merge func(total, part T) T
	total *T
	part  T
}

func (r *reducer[T]) Work(from, to int) (err error) {
	r.part, err = r.work(from, to)
	return err
}

func (r *reducer[T]) Commit() { *r.total = r.merge(*r.total, r.part) }
func (*reducer[T]) Close()    {}
