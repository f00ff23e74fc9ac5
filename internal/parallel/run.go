package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
)

// A Worker holds the memory for one chunk at a time. [Run] reuses it for another chunk once it has committed.
type Worker interface {
	// Work sums up the rows from … to−1. Several workers do so at once.
	Work(from, to int) error
	// Commit adds the result of the last Work to the total. One worker does so at a time, in the order of the chunks.
	Commit()
	// Close releases the worker's memory, at the end of the run.
	Close()
}

// workersPerGoroutine lets a goroutine go on to another chunk while its last one waits for its turn to be committed.
const workersPerGoroutine = 2

// Run works through the rows in chunks, on at most the given number of goroutines (0 for no limit), of which the
// caller's is one. It calls open for each worker that it needs. Chunks are committed one at a time, in order.
// The first chunk that fails stops the run: its error is returned, or its panic continues in the caller.
func Run(rows, chunk, goroutines int, open func() Worker) error {
	chunks := (rows + chunk - 1) / chunk
	if limit := runtime.GOMAXPROCS(0); goroutines == 0 || goroutines > limit {
		goroutines = limit
	}
	goroutines = min(goroutines, chunks)
	r := &run{
		rows:     rows,
		chunk:    chunk,
		chunks:   chunks,
		open:     open,
		finished: make([]outcome, chunks),
		idle:     make([]Worker, workersPerGoroutine*goroutines),
	}
	r.changed.L = &r.mu
	r.workOn(goroutines)

	switch {
	case r.panicked != nil:
		r.panicked.raise()
	case r.aborted: // a helper called Goexit, as a failing test does
		runtime.Goexit()
	}
	for _, w := range r.idle {
		if w != nil {
			w.Close()
		}
	}
	return r.err
}

// A run is the state that the goroutines of one [Run] share. Those other than the caller's are its helpers.
type run struct {
	rows, chunk, chunks int
	open                func() Worker

	mu        sync.Mutex   // guards the fields below
	changed   sync.Cond    // a worker has become idle, or the run has stopped
	taken     int          // how many chunks have been started
	committed int          // how many chunks have been committed
	finished  []outcome    // by chunk: those that are done, and may still wait for their turn
	idle      []Worker     // with nil for each that may yet be opened
	err       error        // of the first chunk that failed
	aborted   bool         // a goroutine panicked or exited
	panicked  *helperPanic // if a helper panicked
}

// An outcome is a chunk that is done: the worker that holds its result, and its error.
type outcome struct {
	worker Worker
	err    error
}

// workOn works on that many goroutines, the caller's among them. It waits for the helpers even if the caller's panics.
func (r *run) workOn(goroutines int) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	for range goroutines - 1 {
		helpers.Add(1)
		go func() {
			defer helpers.Done()
			r.work(true)
		}()
	}
	r.work(false)
}

// work takes and finishes chunks until none is left. If its goroutine panics or exits, it stops the run.
func (r *run) work(helper bool) {
	var latest task
	returned := false
	defer func() {
		if returned {
			return
		}
		var panicked *helperPanic
		if helper { // the caller's own panic needs no carrying, and keeps its stack
			if value := recover(); value != nil {
				panicked = &helperPanic{value: value, stack: debug.Stack(), task: latest}
			}
		}
		r.abort(panicked)
	}()
	for {
		k, worker, ok := r.take()
		if !ok {
			break
		}
		if worker == nil {
			worker = r.open()
		}
		from := k * r.chunk
		latest = task{worker: worker, from: from, to: from + min(r.chunk, r.rows-from)}
		err := latest.work()
		r.finish(k, outcome{worker, err})
	}
	returned = true
}

// stopped reports whether no more chunks are to be started or committed. r.mu must be held.
func (r *run) stopped() bool { return r.aborted || r.err != nil }

// take waits for an idle worker, and returns it with the next chunk k. The worker is nil if one has to be opened.
// ok is false if no chunk is left, or the run has stopped.
func (r *run) take() (k int, worker Worker, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.idle) == 0 && !r.stopped() {
		r.changed.Wait()
	}
	if r.taken == r.chunks || r.stopped() {
		return 0, nil, false
	}
	k = r.taken
	r.taken++
	last := len(r.idle) - 1
	worker = r.idle[last]
	r.idle = r.idle[:last]
	return k, worker, true
}

// finish records chunk k, and commits every chunk whose turn has come.
func (r *run) finish(k int, o outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finished[k] = o
	for r.committed < r.chunks && !r.stopped() {
		next := r.finished[r.committed]
		if next.worker == nil { // it is still being worked on
			break
		}
		r.err = next.err
		if r.err == nil {
			next.worker.Commit()
		}
		r.idle = append(r.idle, next.worker)
		r.committed++
	}
	r.changed.Broadcast()
}

// abort stops the run because a goroutine has panicked or exited. panicked is nil unless a helper has panicked.
func (r *run) abort(panicked *helperPanic) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.aborted = true
	if panicked != nil {
		r.panicked = panicked
	}
	r.changed.Broadcast()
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
	p.task.work()
	panic(fmt.Errorf("%v\n\nlsq: that panic was on a worker's %s", p.value, p.stack))
}
