package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/lsq/lsq/internal/check"
)

// A Worker holds the memory for one chunk at a time.
type Worker interface {
	Work(from, to int) error // sum up a chunk of rows
	Commit()                 // add that sum to the total
	Close()
}

// Run works through the rows in chunks, on at most the given number of
// goroutines (0 for no limit), of which the caller's is one. Chunks are
// committed one at a time, in order. The first chunk that fails stops the
// run: its error is returned, or its panic continues in the caller.
func Run(rows, chunk, goroutines int, open func() Worker) error {
	r := &run{rows: rows, chunk: chunk, chunks: (rows + chunk - 1) / chunk, open: open}
	r.turn.L = &r.mu
	if limit := runtime.GOMAXPROCS(0); goroutines == 0 || goroutines > limit {
		goroutines = limit
	}
	goroutines = min(goroutines, r.chunks)
	r.finished, r.spare = make([]outcome, r.chunks), make([]Worker, 2*goroutines)
	var helpers sync.WaitGroup
	for range goroutines - 1 {
		helpers.Add(1)
		go func() {
			defer helpers.Done()
			r.work(true)
		}()
	}
	func() {
		defer helpers.Wait()
		r.work(false)
	}()
	switch {
	case r.panicked != nil:
		r.panicked.raise()
	case r.aborted:
		runtime.Goexit()
	}
	for _, w := range r.spare {
		if w != nil {
			w.Close()
		}
	}
	return r.err
}

type run struct {
	rows, chunk, chunks int
	open                func() Worker

	mu               sync.Mutex
	turn             sync.Cond
	taken, committed int
	finished         []outcome // chunks that wait for their turn, while their goroutines go on
	spare            []Worker  // idle ones, and nil for each that may yet be opened
	err              error
	aborted          bool // a goroutine panicked or exited
	panicked         *helperPanic
}

type outcome struct {
	worker Worker
	err    error
}

func (r *run) work(helper bool) {
	returned := false
	var latest task
	defer func() {
		if returned {
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if helper { // the caller's own panic needs no carrying, and keeps its stack
			if value := recover(); value != nil {
				r.panicked = &helperPanic{value, debug.Stack(), latest}
			}
		}
		r.aborted = true
		r.turn.Broadcast()
	}()
	for k, w, ok := r.take(); ok; k, w, ok = r.take() {
		if w == nil {
			w = r.open()
		}
		from := k * r.chunk
		latest = task{w, from, from + min(r.chunk, r.rows-from)}
		r.finish(k, outcome{w, latest.work()})
	}
	returned = true
}

// A task is one chunk of the rows, with the worker that has taken it.
type task struct {
	worker   Worker
	from, to int
}

func (t task) work() error { return t.worker.Work(t.from, t.to) }

// A helperPanic is a panic on another goroutine than the caller's.
type helperPanic struct {
	value any
	stack []byte
	task  task
}

// raise continues the panic on the caller's goroutine. Passing the value on would lose the place where it
// happened, so it works the chunk again. The panic then recurs with its own value and stack, as it would have with
// one goroutine. If it does not recur, the new panic's text has the first one's value and stack.
func (p *helperPanic) raise() {
	if check.Cancels(p.value) {
		panic(p.value)
	}
	p.task.work()
	panic(fmt.Errorf("%v\n\nlsq: that panic was on a worker's %s", p.value, p.stack))
}

func (r *run) stopped() bool { return r.aborted || r.err != nil }

func (r *run) take() (k int, w Worker, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.spare) == 0 && !r.stopped() {
		r.turn.Wait()
	}
	if r.taken == r.chunks || r.stopped() {
		return 0, nil, false
	}
	r.taken++
	w, r.spare = r.spare[len(r.spare)-1], r.spare[:len(r.spare)-1]
	return r.taken - 1, w, true
}

// finish records chunk k, and commits every chunk whose turn has come.
func (r *run) finish(k int, o outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finished[k] = o
	for ; r.committed < r.chunks && r.finished[r.committed].worker != nil && !r.stopped(); r.committed++ {
		next := r.finished[r.committed]
		if r.err = next.err; r.err == nil {
			next.worker.Commit()
		}
		r.spare = append(r.spare, next.worker)
	}
	r.turn.Broadcast()
}
