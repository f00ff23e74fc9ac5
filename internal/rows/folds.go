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
// does not grow with their number. It sorts the stretch by fold, and each chunk then has the rows of a single fold.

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

// A foldChunk is some rows of one fold.
type foldChunk struct {
	fold    int
	members []int32
}

// run makes the pass.
func (p *foldPass) run() error {
	const leastStretch = 6400 * DefaultFolds // whole blocks for each default fold, and few enough to stay in the cache

	s := p.sample
	s.missing = 0
	columns := p.model.Y() + 1
	stretch := leastStretch * (1 + 2*gram.Triangle(columns)/leastStretch) // enough rows to repay merging the sums
	chunk := gram.ChunkRows(min(stretch, s.rows), columns)
	if s.layout != nil {
		chunk = stretch // sparse rows cost little beside a merge
	}
	goroutines := s.goroutines(columns)
	if s.rows <= gram.BlockRows {
		goroutines = 1
	}
	for p.from = 0; p.from < s.rows; p.from += min(stretch, s.rows-p.from) {
		if err := p.deal(min(stretch, s.rows-p.from)); err != nil {
			return err
		}
		p.chunks = p.chunks[:0]
		for fold, members := range p.members {
			for some := range slices.Chunk(members, chunk) {
				p.chunks = append(p.chunks, foldChunk{fold, some})
			}
		}
		p.sums = append(p.sums, make([]gram.Sums, len(p.members)-len(p.sums))...)
		if err := parallel.Run(len(p.chunks), 1, goroutines, p.open); err != nil {
			return err
		}
	}
	return nil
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
	pass  *foldPass
	block *Block
	fold  int
}

// open returns the worker for one goroutine.
func (p *foldPass) open() parallel.Worker {
	return &foldWorker{pass: p, block: p.sample.open(&pass{model: p.model, visit: (*Block).addSums})}
}

// Work sums chunk k.
func (w *foldWorker) Work(k, _ int) error {
	b, chunk, from := w.block, w.pass.chunks[k], w.pass.from
	w.fold = chunk.fold
	b.missing = 0
	b.startSums()
	for picked := range slices.Chunk(chunk.members, gram.BlockRows) {
		b.pass.picked = picked
		if err := b.take(from, from+len(picked)); err != nil {
			return err
		}
	}
	return nil
}

// Commit merges the chunk's sums into those of its fold.
func (w *foldWorker) Commit() {
	w.block.Commit()
	total, part := &w.pass.sums[w.fold], &w.block.sums
	if total.Count == 0 {
		*total, *part = *part, *total // which spares a copy
		return
	}
	total.Merge(part)
}

// Close gives the block back.
func (w *foldWorker) Close() { w.block.Close() }

// pickListed makes the block's rows those that the pass has picked.
func (b *Block) pickListed() {
	b.span = math.MaxInt32 // the rows may be anywhere after the first
	copy(b.kept[:], b.pass.picked)
}
