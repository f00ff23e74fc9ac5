package gram

import (
	"runtime"
	"sync"
)

// A Worker serves one goroutine of Run.
type Worker interface {
	Work(from, to int) error // sum up a chunk of rows
	Commit()                 // add that sum to the total
	Close()
}

// ChunkRows is the length of the chunks for a table of that shape: long
// enough to repay a goroutine and a merge. It never depends on the number of
// goroutines, so neither does any sum.
func ChunkRows(rows, columns int) int {
	const leastWork, leastRows, mostChunks = 3 << 20, 4 * BlockRows, 32
	n := max(leastWork/(columns*(columns+12)), leastRows, rows/mostChunks+1)
	return (n + BlockRows - 1) / BlockRows * BlockRows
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
	var helpers sync.WaitGroup
	for range min(goroutines, r.chunks) - 1 {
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
		panic(r.panicked)
	case r.aborted:
		runtime.Goexit()
	}
	return r.err
}

type run struct {
	rows, chunk, chunks int
	open                func() Worker

	mu               sync.Mutex
	turn             sync.Cond
	taken, committed int
	err              error
	aborted          bool // a goroutine panicked or exited
	panicked         any
}

func (r *run) work(helper bool) {
	returned := false
	defer func() {
		if returned {
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if helper { // the caller's own panic needs no carrying, and keeps its stack
			r.panicked = recover()
		}
		r.aborted = true
		r.turn.Broadcast()
	}()
	w := r.open()
	for k, ok := r.take(); ok; k, ok = r.take() {
		from := k * r.chunk
		r.commit(k, w, w.Work(from, from+min(r.chunk, r.rows-from)))
	}
	w.Close()
	returned = true
}

func (r *run) stopped() bool { return r.aborted || r.err != nil }

func (r *run) take() (k int, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.taken++
	return r.taken - 1, r.taken <= r.chunks && !r.stopped()
}

func (r *run) commit(k int, w Worker, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.committed != k && !r.stopped() {
		r.turn.Wait()
	}
	if !r.stopped() {
		if r.err = err; err == nil {
			w.Commit()
		}
	}
	r.committed++
	r.turn.Broadcast()
}
