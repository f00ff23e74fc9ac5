package lsq

import (
	"fmt"
	"sync"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/option"
)

// A sample is the rows of one call: the caller's data, and the model and options to read it by.
type sample struct {
	model  *model
	inputs []input // one for each of the model's terms
	rows   int
	y      []float64 // nil in a prediction
	logY   bool
	opts   option.Set
	batch  bool // more rows may follow, so no column is known to hold only ones
	faded  bool // the count says nothing of the number of rows

	total gram.Sums // what the last pass summed

	// The state of a refinement pass.
	frame    *gram.Sums
	coef     []dd.Num
	gradient gram.Gradient
	triple   bool // take powers to three parts
}

// take checks that the design, y and the weights agree in length.
func (s *sample) take(d *Design, y []float64) error {
	if err := d.Err(); err != nil {
		return err
	}
	s.inputs, s.rows = d.inputs, d.rows
	if !d.sized {
		s.rows = len(y)
	}
	return s.takeY(y)
}

func (s *sample) takeY(y []float64) error {
	s.y = y
	if err := check.Length("y", len(y), s.rows); err != nil {
		return err
	}
	if err := s.opts.CheckLength(s.rows); err != nil {
		return err
	}
	if s.rows == 0 {
		return fmt.Errorf("%w: there is no data", ErrTooFewRows)
	}
	return nil
}

// A pass says what to do with the rows. Each chunk of them is started,
// visited a block at a time, and committed in its turn.
type pass struct {
	columns       int // for the choice of chunks
	visit         func(*reader) error
	start, commit func(*reader) // may be nil
}

func (s *sample) pass(p pass) error {
	chunk := gram.ChunkRows(s.rows, p.columns)
	if s.rows > chunk {
		return gram.Run(s.rows, chunk, s.goroutines(p.columns), s.opener(p))
	}
	r := s.open()
	r.job = p
	err := r.Work(0, s.rows)
	if err == nil {
		r.Commit()
	}
	r.Close()
	return err
}

func (s *sample) opener(p pass) func() gram.Worker {
	return func() gram.Worker {
		r := s.open()
		r.job = p
		return r
	}
}

func (s *sample) goroutines(columns int) int {
	if s.opts.Has(option.Workers) {
		return s.opts.Workers
	}
	for k := range s.inputs {
		if in := &s.inputs[k]; in.f != nil || in.table != nil && in.table.matrix != nil && in.table.viewer == nil {
			return 1
		}
	}
	return 1 << 24 / gram.Triangle(columns) // half a gigabyte of partial sums
}

// sum leaves MᵀM and Mᵀy in s.total. It starts again if a polynomial's centre was a poor guess.
func (s *sample) sum() error {
	const mostTries = 5
	for try := 1; ; try++ {
		s.total.Reset(len(s.model.columns) + 2)
		err := s.pass(pass{columns: len(s.total.Axes), start: (*reader).startSums, visit: (*reader).addBlock, commit: (*reader).commitSums})
		if err != nil || try == mostTries || s.total.Count == 0 || !s.recentre() {
			return err
		}
	}
}

func (r *reader) startSums() { r.sums.Reset(len(r.model.columns) + 2) }

func (r *reader) commitSums() {
	if r.total.Count == 0 {
		r.total, r.sums = r.sums, r.total
	} else {
		r.total.Absorb(&r.sums)
	}
}

func (r *reader) addBlock() error {
	r.weigh()
	if err := r.expand(); err != nil {
		return err
	}
	if !r.sums.AddBlock(&r.block, &r.panel) {
		return r.notFinite()
	}
	return nil
}

// sumResiduals leaves Mᵀr and rᵀr in s.gradient, for coefficients on the axes of frame.
func (s *sample) sumResiduals(frame *gram.Sums, coef []dd.Num) error {
	s.frame, s.coef, s.gradient = frame, coef, gram.Zeroed(s.gradient, len(frame.Axes))
	return s.pass(pass{
		columns: len(frame.Axes),
		start:   func(r *reader) { r.partial = gram.Zeroed(r.partial, len(r.gradient)) },
		visit: func(r *reader) error {
			if err := r.expand(); err != nil {
				return err
			}
			r.weigh()
			r.partial.AddBlock(&r.block, r.frame, r.coef, &r.panel)
			return nil
		},
		commit: func(r *reader) { r.gradient.Absorb(r.partial) },
	})
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func (s *sample) open() *reader {
	r := readers.Get().(*reader)
	r.sample = s
	r.values = gram.Zeroed(r.values, len(s.inputs))
	return r
}

// Work implements [gram.Worker].
func (r *reader) Work(from, to int) error {
	if r.job.start != nil {
		r.job.start(r)
	}
	for ; from < to; from += r.span {
		err := r.gather(from, from+min(gram.BlockRows, to-from))
		if err == nil && r.block.Rows > 0 {
			err = r.job.visit(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Commit implements [gram.Worker].
func (r *reader) Commit() {
	if r.job.commit != nil {
		r.job.commit(r)
	}
}

// Close lets go of the caller's data, and keeps the memory for another call.
func (r *reader) Close() {
	clear(r.values)
	clear(r.block.Columns)
	r.sample, r.job, r.ys, r.ws = nil, pass{}, nil, nil
	readers.Put(r)
}
