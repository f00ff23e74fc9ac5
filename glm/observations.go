package glm

import (
	"math"
	"math/bits"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// observations are the caller's data, and what one look at it finds.
type observations struct {
	family
	*refit.Problem
	y []float64

	count                   float64
	digest                  uint64      // to tell whether two fits had the same rows
	mean                    observation // weighted
	leastOffset, mostOffset float64
}

// An observation is one row, apart from its columns.
type observation struct{ y, weight, trials, offset float64 }

func (o *observations) row(b *rows.Block, i int) observation {
	v := observation{y: b.Y[i], weight: 1, trials: 1}
	if b.W != nil {
		v.weight = b.W[i]
	}
	if o.Options.Has(rowOptions) {
		row := b.Row(i)
		v.offset = offsetOf(&o.Options, row)
		if o.Options.Has(option.Trials) {
			v.trials = float64(o.Options.Trials[row])
		}
	}
	return v
}

const (
	offsetOptions = option.Offset | option.Exposure
	rowOptions    = offsetOptions | option.Trials
)

func offsetOf(s *option.Set, row int) (offset float64) {
	if s.Has(option.Offset) {
		offset = s.Offset[row]
	}
	if s.Has(option.Exposure) {
		offset += kernel.Log(s.Exposure[row])
	}
	return offset
}

// checkOffset reports whether a row has a finite offset. Under SkipMissing it may be NaN. With nothing
// seen, the exposure may be 0: the mean is then 0 for any coefficients, and the row says nothing of them.
func checkOffset(s *option.Set, row int, nothingSeen bool) (bool, error) {
	for _, part := range [...]struct {
		kind   option.Kind
		values []float64
	}{{option.Offset, s.Offset}, {option.Exposure, s.Exposure}} {
		if !s.Has(part.kind) {
			continue
		}
		switch v := part.values[row]; {
		case math.IsNaN(v) && s.Has(option.SkipMissing):
			return false, nil
		case nothingSeen && (part.kind == option.Exposure && v == 0 || part.kind == option.Offset && math.IsInf(v, -1)):
			return false, nil
		case !dd.Finite(v):
			return false, check.NotFinite("the "+part.kind.String(), row, v)
		case part.kind == option.Exposure && v <= 0:
			return false, check.Domain("the Exposure", row, v, "positive, or 0 with a count of 0")
		}
	}
	return true, nil
}

// admit leaves out a row that has no trials or no offset.
func (o *observations) admit(row int) (bool, error) {
	if o.Options.Has(option.Trials) {
		switch n := o.Options.Trials[row]; {
		case n < 0:
			return false, check.Domain("the number of trials", row, float64(n), "0 or more")
		case n == 0:
			return false, o.checkY(row, 0)
		}
	}
	return checkOffset(&o.Options, row, o.y[row] == 0 && o.family != gamma{})
}

func (o *observations) checkY(row int, trials float64) error {
	if must := o.demands(o.y[row], trials, !o.Options.Has(option.Overdispersed)); must != "" {
		return check.Domain("y", row, o.y[row], must)
	}
	return nil
}

// take chooses the rows, checks them, and finds what does not depend on the coefficients.
func (o *observations) take(d *rows.Design, y []float64) error {
	o.y, o.leastOffset, o.mostOffset = y, math.Inf(1), math.Inf(-1)
	if o.Options.Has(rowOptions) {
		o.Admit = o.admit
	}
	if err := o.Take(d, y); err != nil {
		return err
	}
	return o.InOrder(func(b *rows.Block) error {
		if err := b.CheckFinite(); err != nil {
			return err
		}
		for i := range b.Rows {
			v := o.row(b, i)
			if err := o.checkY(b.Row(i), v.trials); err != nil {
				return err
			}
			o.note(v)
		}
		return nil
	})
}

func (o *observations) note(v observation) {
	if o.Options.Has(option.Counts) {
		o.count += v.weight
	} else {
		o.count++
	}
	for _, part := range [...]float64{v.weight, v.y, v.trials, v.offset} {
		o.digest = (bits.RotateLeft64(o.digest, 29) ^ math.Float64bits(part)) * 0x9e3779b97f4a7c15
	}
	m := &o.mean
	m.weight += v.weight
	share := v.weight / m.weight
	m.y, m.trials, m.offset = m.y+(v.y-m.y)*share, m.trials+(v.trials-m.trials)*share, m.offset+(v.offset-m.offset)*share
	o.leastOffset, o.mostOffset = min(o.leastOffset, v.offset), max(o.mostOffset, v.offset)
}
