package mle

import (
	"math"
	"math/bits"
	"sync"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// The least numbers of rows in a chunk, which is the work that is worth handing to another goroutine.
const (
	cheapChunk  = 1 << 15     // where a row costs a few instructions of a kernel
	costlyChunk = kernel.Rows // where it costs a tail probability, or a call of the caller's function
)

// chunkLength returns the length of the chunks into which n rows are cut: a whole number of blocks that depends on
// n alone, so that a sum does not depend on the number of goroutines.
func chunkLength(n, leastChunk int) int {
	return max(leastChunk, n/parallel.MostChunks+kernel.Rows) / kernel.Rows * kernel.Rows
}

// A pairSum is a sum in double-double precision, with a second one that needs only float64.
type pairSum struct {
	precise dd.Num
	plain   float64
}

func (a pairSum) merge(b pairSum) pairSum {
	return pairSum{a.precise.Add(b.precise), a.plain + b.plain}
}

// A blockFunc returns the two values that a block of rows adds to a pairSum.
type blockFunc func(from, to int) (precise, plain float64)

// sumChunk adds up the blocks of one chunk of rows.
func sumChunk(from, to int, watch check.Watch, block blockFunc) (sum pairSum, err error) {
	for ; from < to; from += kernel.Rows {
		if err := watch.Err(); err != nil {
			return sum, err
		}
		precise, plain := block(from, min(from+kernel.Rows, to))
		sum.precise = sum.precise.Plus(precise)
		sum.plain += plain
	}
	return sum, nil
}

// sumBlocks adds up the blocks of n rows. Both sums are NaN if the call is cancelled: see [objective].
func sumBlocks(n, leastChunk int, limits parallel.Limits, block blockFunc) (dd.Num, float64) {
	var sum pairSum
	var err error
	if chunk := chunkLength(n, leastChunk); n <= chunk {
		sum, err = sumChunk(0, n, limits.Watch, block)
	} else {
		work := func(from, to int) (pairSum, error) { return sumChunk(from, to, limits.Watch, block) }
		sum, err = parallel.Reduce(n, chunk, limits.Workers, work, pairSum.merge)
	}
	if err != nil {
		return dd.Of(math.NaN()), math.NaN()
	}
	return sum.precise, sum.plain
}

// blockPool lends scratch memory for one block of rows.
var blockPool = sync.Pool{New: func() any { return new([kernel.Rows]float64) }}

// sum returns Σ wᵢ·termᵢ over a batch. terms fills out with the terms of a block of x.
func (s *sample) sum(b batch, terms func(out, x []float64)) dd.Num {
	if len(b.x) == 0 {
		return dd.Num{}
	}
	sum, _ := sumBlocks(len(b.x), cheapChunk, s.limits, func(from, to int) (float64, float64) {
		out := blockPool.Get().(*[kernel.Rows]float64)
		defer blockPool.Put(out)
		terms(out[:to-from], b.x[from:to])
		return kernel.Inner(b.weights(from, to), out[:]), 0
	})
	return sum
}

// sumOfValues returns Σ wᵢ·xᵢ over a batch.
func (s *sample) sumOfValues(b batch) float64 {
	return s.sum(b, func(out, x []float64) { copy(out, x) }).Hi
}

// mapped returns a batch with the weights of b, whose values are those that f gives for each block of b's.
func (s *sample) mapped(b batch, f func(out, x []float64)) batch {
	out := make([]float64, len(b.x))
	sumBlocks(len(out), cheapChunk, s.limits, func(from, to int) (_, _ float64) {
		f(out[from:to], b.x[from:to])
		return 0, 0
	})
	return batch{out, b.w}
}

// logsOf returns a batch of ln(x/centre), for each value x of b.
func (s *sample) logsOf(b batch, centre float64) batch {
	return s.mapped(b, func(out, x []float64) { kernel.LogRatios(out, x, centre) })
}

// rowTotals describe the rows that take part in a fit.
type rowTotals struct {
	count   float64 // of observations
	weight  float64
	missing float64 // the observations that SkipMissing left out
	digest  uint64  // a hash that ignores the order of the rows, to tell whether two fits had the same data
}

// add counts a row of weight w that stands for that many observations.
func (t *rowTotals) add(w, timesSeen float64, values ...float64) {
	t.weight += w
	t.count += timesSeen
	h := math.Float64bits(w)
	for _, v := range values {
		h = hash(h, v)
	}
	t.digest += h
}

// hash mixes v into h.
func hash(h uint64, v float64) uint64 {
	const golden = 0x9e3779b97f4a7c15 // 2⁶⁴ over the golden ratio
	hi, lo := bits.Mul64(h^golden, math.Float64bits(v)^(golden>>1))
	return hi ^ lo
}
