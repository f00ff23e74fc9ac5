package rows

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
)

// One pass can sum each fold of a cross-validation apart. It takes a stretch of the rows at a time, so that its memory
// does not grow with their number. It sorts the stretch by fold, and a chunk then has some rows of one fold.
// Where the sums are small, a chunk has rows of every fold instead, so that each row is fetched from memory only once.

// DefaultFolds is the number of folds, unless the caller gives labels.
const DefaultFolds = 10

// SumFolds returns the sums of each fold that has rows, with powers taken about 0. The folds are the labels of the
// choice's Clusters, in the order in which they first occur, or without those are as [dealByHash] makes them.
func (s *Sample) SumFolds() ([]*model.Equations, error) {
	for {
		p := &foldPass{sample: s, model: s.model.Uncentred(), labels: label.NewIndex(nil)}
		if err := p.run(); err != nil {
			return nil, err
		}
		folds := p.equations()
		if len(folds) == 0 {
			return nil, s.model.CheckCount(0, false)
		}
		if s.layout == nil {
			return folds, nil
		}
		var total, scratch gram.Sums
		for _, e := range folds {
			total.MergeCopy(&e.Sums, &scratch)
		}
		if !s.replan(&total) {
			return folds, nil
		}
	}
}

// A foldPass sums the rows of each fold.
type foldPass struct {
	sample *Sample
	model  *model.Model
	labels *label.Index // of the caller's folds so far
	sums   []gram.Sums  // by fold

	// The stretch in hand.
	from    int       // its first row
	members [][]int32 // by fold: its rows, counted from the first
	chunks  []foldChunk
}

// A foldChunk is the members from … to−1 of each of some folds, or as many of those as it has.
type foldChunk struct {
	firstFold, folds int
	from, to         int
}

// run makes the pass.
func (p *foldPass) run() error {
	const leastStretch = 40 * gram.BlockRows * DefaultFolds // which repays starting the goroutines

	s := p.sample
	s.missing = 0
	columns := p.model.Y() + 1
	stretch := leastStretch * (1 + 2*gram.Triangle(columns)/leastStretch) // enough rows to repay merging the sums
	for p.from = 0; p.from < s.rows; p.from += min(stretch, s.rows-p.from) {
		if err := p.deal(min(stretch, s.rows-p.from)); err != nil {
			return err
		}
		p.cutChunks(columns)
		p.sums = append(p.sums, make([]gram.Sums, len(p.members)-len(p.sums))...)
		if err := parallel.Run(len(p.chunks), 1, s.goroutines(columns), p.open); err != nil {
			return err
		}
	}
	return nil
}

// cutChunks divides the members of the stretch into p.chunks.
func (p *foldPass) cutChunks(columns int) {
	const (
		smallSums  = 1 << 14 // entries in the sums of all the folds, which stay in the cache beside the rows
		sharedRows = 5 * gram.BlockRows
	)
	folds, length := 1, gram.ChunkRows(0, columns)
	switch {
	case len(p.members)*gram.Triangle(columns) <= smallSums:
		folds, length = len(p.members), sharedRows
	case p.sample.layout != nil: // sparse rows cost little beside a merge
		length = max(length, gram.Triangle(columns))
	}
	p.chunks = p.chunks[:0]
	for first := 0; first < len(p.members); first += folds {
		longest := 0
		for _, members := range p.members[first:][:folds] {
			longest = max(longest, len(members))
		}
		for from := 0; from < longest; from += length {
			p.chunks = append(p.chunks, foldChunk{first, folds, from, min(from+length, longest)})
		}
	}
}

// deal sorts a stretch of that many rows into p.members.
func (p *foldPass) deal(rows int) error {
	labels := p.sample.choice.Clusters
	if labels == nil {
		p.dealByHash(rows)
		return nil
	}
	return p.dealByLabel(labels[p.from:][:rows])
}

// dealByHash gives each fold one row out of every ten, starting at a fold that is a hash of their numbers.
// So the folds are equal to within a row, and follow no period of the data.
func (p *foldPass) dealByHash(rows int) {
	runs := (rows + DefaultFolds - 1) / DefaultFolds
	if p.members == nil { // no later stretch is longer
		p.members = slices.Collect(slices.Chunk(make([]int32, runs*DefaultFolds), runs))
	}
	members := (*[DefaultFolds][]int32)(p.members)
	for run := range runs {
		first := run * DefaultFolds
		place := int(Jitter(p.from+first) * DefaultFolds)
		for fold := range members {
			members[fold][run] = int32(first + place)
			place++
			if place == DefaultFolds {
				place = 0
			}
		}
	}
	for fold := range members {
		members[fold] = members[fold][:runs]
		if int(members[fold][runs-1]) >= rows { // the last run is short
			members[fold] = members[fold][:runs-1]
		}
	}
}

// dealByLabel gives each row to the fold of its label.
func (p *foldPass) dealByLabel(labels []string) error {
	if i := slices.Index(labels, ""); i >= 0 && !p.sample.choice.SkipMissing {
		return fmt.Errorf("%w: the fold of row %d has an empty label; fill it in, or pass SkipMissing()",
			check.ErrNotFinite, p.from+i)
	}
	for fold := range p.members {
		p.members[fold] = p.members[fold][:0]
	}
	var codes [gram.BlockRows]int32
	for first := 0; first < len(labels); first += len(codes) {
		some := labels[first:min(first+len(codes), len(labels))]
		p.labels.Add(codes[:len(some)], some)
		p.members = append(p.members, make([][]int32, len(p.labels.Labels)-len(p.members))...)
		for i, fold := range codes[:len(some)] {
			p.members[fold] = append(p.members[fold], int32(first+i))
		}
	}
	return nil
}

// equations returns the folds that have rows. The first has the count of all the rows that were missing.
func (p *foldPass) equations() (folds []*model.Equations) {
	s := p.sample
	for _, sums := range p.sums {
		if sums.Count > 0 {
			folds = append(folds, &model.Equations{Model: p.model, Sums: sums, SkipsMissing: s.choice.SkipMissing})
		}
	}
	if folds != nil {
		folds[0].Missing = s.missing
	}
	return folds
}

// A foldWorker sums one chunk of a foldPass at a time. It implements [parallel.Worker].
type foldWorker struct {
	pass   *foldPass
	block  *Block
	chunk  foldChunk
	sums   []gram.Sums // of each of the chunk's folds
	adding *gram.Sums  // those of the block in hand
}

// open returns the worker for one goroutine.
func (p *foldPass) open() parallel.Worker {
	w := &foldWorker{pass: p}
	w.block = p.sample.open(&pass{model: p.model, visit: w.add})
	return w
}

// Work sums chunk k, a block of each of its folds in turn.
func (w *foldWorker) Work(k, _ int) error {
	p, b := w.pass, w.block
	w.chunk = p.chunks[k]
	b.missing = 0
	w.sums = slices.Grow(w.sums[:0], w.chunk.folds)[:w.chunk.folds]
	for f := range w.sums {
		w.sums[f].Reset(p.model.Y())
	}
	for from := w.chunk.from; from < w.chunk.to; from += gram.BlockRows {
		for f, members := range p.members[w.chunk.firstFold:][:w.chunk.folds] {
			to := min(from+gram.BlockRows, w.chunk.to, len(members))
			if from >= to {
				continue
			}
			w.adding = &w.sums[f]
			b.pass.picked = members[from:to]
			if err := b.take(p.from, p.from+to-from); err != nil {
				return err
			}
		}
	}
	return nil
}

// add adds a block to the sums of its fold.
func (w *foldWorker) add(b *Block) error { return b.explain(w.adding.AddBlock(&b.Block, &b.panel)) }

// Commit merges the chunk's sums into those of its folds.
func (w *foldWorker) Commit() {
	w.block.Commit()
	for f := range w.sums {
		total, part := &w.pass.sums[w.chunk.firstFold+f], &w.sums[f]
		if total.Count == 0 {
			*total, *part = *part, *total // which spares a copy
		} else {
			total.Merge(part)
		}
	}
}

// Close gives the block back.
func (w *foldWorker) Close() { w.block.Close() }

// pickListed makes the block's rows those that the pass has picked.
func (b *Block) pickListed() {
	b.span = math.MaxInt32 // the rows may be anywhere after the first
	copy(b.kept[:], b.pass.picked)
}
