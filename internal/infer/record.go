package infer

import (
	"slices"
	"sync/atomic"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/noise"
	"github.com/lsq/lsq/internal/rows"
)

// Judging the noise about a trend costs more than a short fit does, so it waits until an error is asked for.
// This file gathers the little that it will need, while the samples are at hand.

// A record is the samples of a trend, averaged over cells of time.
type record struct {
	cells   noise.Cells
	seasons [][]float64 // by harmonic and then by cell: Σw·value, with the weights in the units of the sums

	judged atomic.Pointer[Fit] // see [Fit.judged]
}

// WithCells returns a trend like f whose errors will allow for the memory that these cells show. It keeps them.
// Any samples of f that the cells lack must have no weights, and are taken to make up one more cell.
func (f *Fit) WithCells(cells noise.Cells) *Fit {
	trend := f.with(Classical)
	trend.record = &record{cells: cells}
	return trend
}

// cellsOf returns the cells of samples that have no weights, and were taken x nanoseconds after an origin.
func cellsOf(origin float64, x, y []float64) noise.Cells {
	earliest := slices.Min(x)
	cells := noise.NewCells(dd.Sum(origin, earliest), len(x))
	offsets := make([]float64, len(x))
	for i, t := range x {
		offsets[i] = t - earliest
	}
	cells.Add(offsets, y, nil, 0)
	return cells
}

// A Recorder fills the cells of a trend from the pass that sums its normal equations. The cells begin at the earliest
// sample, so that neither the order of the samples nor the origin of time bears on the errors.
type Recorder struct {
	sample *rows.Sample
	origin dd.Num // a guess at the earliest time
	parts  rows.Parts[noise.Cells]
}

// NewRecorder returns a recorder that observes a sample, which has taken its times.
func NewRecorder(s *rows.Sample) *Recorder {
	times := s.Times()
	r := &Recorder{sample: s, origin: rows.Nanoseconds(times[0])}
	if last := rows.Nanoseconds(times[len(times)-1]); last.Sub(r.origin).Hi < 0 {
		r.origin = last
	}
	r.parts.Start = func() noise.Cells { return noise.NewCells(r.origin, s.Len()) }
	s.Observe(r)
	return r
}

// Begin implements [rows.Observer].
func (r *Recorder) Begin() { r.parts.Reset() }

// Observe implements [rows.Observer].
func (r *Recorder) Observe(b *rows.Block, m *model.Model) {
	var weights []float64
	if b.Weights != nil {
		weights = b.Weights.Hi[:]
	}
	r.parts.Of(b).Add(r.offsets(b, m), b.Y, weights, b.WeightExp)
}

// offsets returns the nanoseconds from the origin to each sample of a block that has the columns of m.
func (r *Recorder) offsets(b *rows.Block, m *model.Model) []float64 {
	shift := r.origin.Neg()
	if m.Origins != nil {
		shift = shift.Plus(m.Centres[gram.LineX])
	}
	times, offsets := b.Columns[gram.LineX], b.Buffer()
	copy(offsets, times.Hi)
	kernel.AddScaled(offsets, shift.Hi, kernel.Ones[:])
	if times.Lo != nil {
		kernel.AddScaled(offsets, 1, times.Lo)
	}
	if shift.Lo != 0 {
		kernel.AddScaled(offsets, shift.Lo, kernel.Ones[:])
	}
	return offsets
}

// Finish returns the trend f, which has been fitted to the sample, with errors that will allow for memory.
func (r *Recorder) Finish(f *Fit) (*Fit, error) {
	r.sample.Observe(nil)
	m := f.solution.Model
	total := r.total()
	const mostGuesses = 3 // as the offset from a guess that is far out is itself rounded
	for guesses := 1; total.Earliest() != 0 && guesses < mostGuesses; guesses++ {
		r.origin = r.origin.Plus(total.Earliest())
		r.Begin()
		err := r.sample.Visit(rows.Pass{Model: m}, func(b *rows.Block) error {
			r.Observe(b, m)
			return nil
		})
		if err != nil {
			return nil, err
		}
		total = r.total()
	}
	trend := f.WithCells(total)
	if len(m.Seasons()) == 0 {
		return trend, nil
	}
	var err error
	trend.record.seasons, err = r.sumSeasons(f, &total)
	return trend, err
}

// total merges the cells of the latest pass.
func (r *Recorder) total() (total noise.Cells) {
	for part := range r.parts.All() {
		if total.Len() == 0 {
			total = *part
		} else {
			total.Merge(part)
		}
	}
	return total
}

// sumSeasons returns the sums of each harmonic of the trend f over each of the cells.
func (r *Recorder) sumSeasons(f *Fit, cells *noise.Cells) ([][]float64, error) {
	m, n := f.solution.Model, cells.Len()
	size := len(m.Seasons()) * n
	sums, err := rows.Reduce(r.sample, rows.Pass{Model: m, Sums: size}, rows.Reduction[[]float64]{
		Start: func() []float64 { return make([]float64, size) },
		Add: func(sums *[]float64, b *rows.Block) error {
			for i, offset := range r.offsets(b, m) {
				weight, times := b.Observation(&f.solution.Sums, i)
				w, place := weight.Hi*times, cells.Place(offset)
				for k, column := range b.Columns[model.FirstSeason:m.Y()] {
					(*sums)[k*n+place] += w * column.Hi[i]
				}
			}
			return nil
		},
		Merge: func(total, part *[]float64) { kernel.AddScaled(*total, 1, *part) },
	})
	return slices.Collect(slices.Chunk(sums, n)), err
}
