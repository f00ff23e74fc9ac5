package rows

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
)

// A pass says what to do with the rows. Each chunk of them is started,
// visited a block at a time, and committed in its turn.
type pass struct {
	visit         func(*Block) error
	start, commit func(*Block)       // may be nil
	finish        func(*Block) error // see Pass.Finish

	model       *model.Model  // if not nil, each block is prepared with its columns
	basis       *model.Basis  // of a gradient
	gamma       []dd.Num      // at which a gradient is taken
	exactPowers bool          // take powers to three parts
	inFloat64   bool          // sum in plain float64
	groups      *label.Groups // take the rows in this order, and cut no group between chunks
	picked      []int32       // the rows of the next block, counted from the first; nil unless the pass sums folds
	labelsOnly  bool          // read nothing, as every row takes part
	stride      int           // take one row from each so many, if it is above 1
	chunk       int           // the rows in a chunk, or 0 for the usual number
}

// run makes a pass. One that has a single chunk runs on the calling goroutine.
func (s *Sample) run(p pass) error {
	s.missing = 0
	if p.model != nil && s.response != nil {
		s.response.Begin()
	}
	columns := s.model.Y() + 1
	if p.chunk == 0 {
		stride := max(1, p.stride, s.thinning)
		p.chunk = stride * gram.ChunkRows(s.rows/stride, columns)
	}
	if s.rows > p.chunk {
		return parallel.Run(s.rows, p.chunk, s.goroutines(columns), s.opener(p))
	}
	b := s.open(&p)
	err := b.Work(0, s.rows)
	if err == nil {
		b.Commit()
	}
	b.Close()
	return err
}

// opener returns the function that gives each goroutine of a pass its block.
// It is apart from run, so that a pass of one chunk allocates nothing.
func (s *Sample) opener(p pass) func() parallel.Worker {
	return func() parallel.Worker { return s.open(&p) }
}

// goroutines returns the most that a pass may use. Unless the caller has set a number, the caller's own code is never
// run on two at once.
func (s *Sample) goroutines(columns int) int {
	if s.limits.Workers > 0 {
		return s.limits.Workers
	}
	for k := range s.inputs {
		if s.inputs[k].callsBack() {
			return 1
		}
	}
	const mostPartialSums = 1 << 24 // which take half a gigabyte
	return mostPartialSums / gram.Triangle(columns)
}

// A Pass says how to go over the rows.
// The zero value visits every block that has rows, in any order, on several goroutines.
type Pass struct {
	Stride  int           // take the fixed subsample of one row in so many, if it is above 1
	InOrder bool          // take the blocks one after another, as a single chunk
	Groups  *label.Groups // take the rows in this order, and cut no group between chunks

	// Sums is how many numbers the visitor keeps for each chunk, if they are many.
	// A chunk has at least as many rows, to repay them.
	Sums int

	// Costly says that the visitor works on a row for as long as it takes to sum many columns.
	// Shorter chunks then repay their goroutines.
	Costly bool

	// Model, unless it is nil, has the blocks made ready as they are for the normal equations:
	// with its columns, and weighed.
	Model *model.Model

	// Finish, unless it is nil, is called after the last block of each chunk, on the same goroutine.
	Finish func(*Block) error
}

// Visit makes a pass over the rows. To gather a result from them, use [Reduce].
func (s *Sample) Visit(how Pass, visit func(*Block) error) error {
	p := pass{visit: visit, finish: how.Finish, stride: how.Stride, groups: how.Groups, model: how.Model}
	switch {
	case how.InOrder:
		p.chunk = max(s.rows, 1)
	case how.Sums > 0:
		p.chunk = s.costlyChunk(how.Sums)
	case how.Costly:
		const manyColumns = 16
		p.chunk = gram.ChunkRows(s.rows, manyColumns)
	}
	return s.run(p)
}

// Each visits every block that has rows, in any order, on several goroutines.
func (s *Sample) Each(visit func(*Block) error) error { return s.Visit(Pass{}, visit) }

// InOrder visits every block that has rows, one after another.
func (s *Sample) InOrder(visit func(*Block) error) error { return s.Visit(Pass{InOrder: true}, visit) }

// costlyChunk returns the rows in a chunk that keeps that many sums: enough to repay clearing and merging them.
func (s *Sample) costlyChunk(sums int) int {
	columns := s.model.Y() + 1
	if s.layout != nil {
		columns = len(s.layout.dense) + len(s.model.Terms)
	}
	wholeBlocks := (min(sums, s.rows) + gram.BlockRows - 1) / gram.BlockRows
	return max(gram.ChunkRows(s.rows, columns), wholeBlocks*gram.BlockRows)
}

// Kept checks the values and labels of the rows that take part, and returns their numbers, or nil if all do.
func (s *Sample) Kept() (kept []int, err error) {
	count := 0
	err = s.InOrder(func(b *Block) error {
		if kept == nil && b.Row(b.Rows-1) != count+b.Rows-1 { // the first block after a row was left out
			kept = firstRows(count, s.rows)
		}
		if kept != nil {
			for i := range b.Rows {
				kept = append(kept, b.Row(i))
			}
		}
		count += b.Rows
		if err := b.checkLabels(); err != nil {
			return err
		}
		return b.CheckFinite()
	})
	if err != nil {
		return nil, err
	}
	if kept == nil && count < s.rows { // only the last rows were left out
		kept = firstRows(count, count)
	}
	return kept, nil
}

// firstRows returns 0 … n−1, in a slice of that capacity.
func firstRows(n, room int) []int {
	rows := make([]int, n, room)
	for i := range rows {
		rows[i] = i
	}
	return rows
}
