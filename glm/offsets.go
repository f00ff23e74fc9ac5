package glm

import (
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/rows"
)

// offsets are the known part of each row's η: its Offset, plus the logarithm of its Exposure.
type offsets struct {
	offset, exposure       []float64
	hasOffset, hasExposure bool
	skipMissing            bool // a NaN is no error
}

// any reports whether there is an Offset or an Exposure.
func (o *offsets) any() bool { return o.hasOffset || o.hasExposure }

// ofRow returns the offset of one of the caller's rows.
func (o *offsets) ofRow(row int) (sum float64) {
	if o.hasOffset {
		sum = o.offset[row]
	}
	if o.hasExposure {
		sum += kernel.Log(o.exposure[row])
	}
	return sum
}

// zeros is the offsets of a fit that has none.
var zeros [gram.BlockRows]float64

// ofBlock returns the offset of each row of a block, only to be read.
func (o *offsets) ofBlock(b *rows.Block) []float64 {
	sums := zeros[:b.Rows]
	if o.hasOffset {
		sums = b.View(o.offset)
	}
	if !o.hasExposure {
		return sums
	}
	logs := b.Buffer()
	kernel.Logs(logs, b.View(o.exposure))
	kernel.AddScaled(logs, 1, sums)
	return logs
}

// check reports whether a row has a finite offset, or returns an error if it has no excuse for lacking one.
// One excuse is a NaN under SkipMissing. The other, if zeroMean allows it, is an offset of −Inf or an exposure of 0:
// the row's mean is then 0 for any coefficients, so it says nothing of them.
func (o *offsets) check(row int, zeroMean bool) (bool, error) {
	if o.hasOffset {
		switch v := o.offset[row]; {
		case math.IsNaN(v) && o.skipMissing, math.IsInf(v, -1) && zeroMean:
			return false, nil
		case !dd.Finite(v):
			return false, check.NotFinite("the Offset", row, v)
		}
	}
	if o.hasExposure {
		switch v := o.exposure[row]; {
		case math.IsNaN(v) && o.skipMissing, v == 0 && zeroMean:
			return false, nil
		case !dd.Finite(v):
			return false, check.NotFinite("the Exposure", row, v)
		case v <= 0:
			return false, check.Domain("the Exposure", row, v, "positive, or 0 with a count of 0")
		}
	}
	return true, nil
}
