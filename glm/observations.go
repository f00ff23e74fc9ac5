package glm

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// observations are the caller's data, and what one look at it finds.
type observations struct {
	family
	*refit.Problem
	y []float64
	census
	weightExp   int // weights are taken times 2^−weightExp, so that they sum to about 1
	iterations  int
	offersFirth bool
	iterating   *option.Set                // the options that bear on those
	ridge       float64                    // as the caller gave it
	seeksSize   bool                       // the fit goes on from Poisson to negative binomial
	batches     [parallel.MostChunks]batch // one for each goroutine
}

// A census is what does not depend on the coefficients.
type census struct {
	count                   float64
	digest, power           uint64 // a polynomial in the rows' hashes, to tell whether two fits had the same, and its next power
	weights, perfect        dd.Num
	mean                    struct{ y, trials, offset float64 } // weighted
	leastOffset, mostOffset float64
	mostY                   float64
}

var zeros [gram.BlockRows]float64

// batch returns the rows of a block, before they are given a working response.
func (o *observations) batch(b *rows.Block) *batch {
	v := &o.batches[b.Chunk()]
	*v = batch{Block: b, y: b.Y, weight: b.W, trials: kernel.Ones[:b.Rows], offset: zeros[:b.Rows]}
	if b.W == nil {
		v.weight = v.trials
	}
	if o.Options.Has(option.Trials) {
		v.trials = b.Buffer()
		for i := range v.trials {
			v.trials[i] = float64(o.Options.Trials[b.Row(i)])
		}
	}
	if o.Options.Has(option.Offset) {
		v.offset = b.View(o.Options.Offset)
	}
	if o.Options.Has(option.Exposure) {
		logs := b.Buffer()
		kernel.Logs(logs, b.View(o.Options.Exposure))
		kernel.AddScaled(logs, 1, v.offset)
		v.offset = logs
	}
	return v
}

// slopesAt finds the slopes of a batch where Mc is linear.
func (o *observations) slopesAt(v *batch, linear []float64) {
	v.eta, v.score, v.curvature = linear, v.Buffer(), v.Buffer()
	if o.Options.Has(offsetOptions) {
		v.eta = append(v.Buffer()[:0], linear...)
		kernel.AddScaled(v.eta, 1, v.offset)
	}
	o.slopes(v)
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

// take chooses the rows that read gives the sample, checks them, and takes the census.
func (o *observations) take(y []float64, read func() error) error {
	o.y = y
	if o.Options.Has(rowOptions) {
		o.Choice().Admit = o.admit
	}
	if err := read(); err != nil {
		return err
	}
	var chunks [parallel.MostChunks]census
	err := o.Each(func(b *rows.Block) error {
		if !rows.AllFinite(b.Y) { // the sums will check the columns
			return b.NotFinite()
		}
		v, whole := o.batch(b), !o.Options.Has(option.Overdispersed)
		for i, y := range v.y {
			if o.demands(y, v.trials[i], whole) != "" {
				return o.checkY(b.Row(i), v.trials[i])
			}
		}
		chunks[b.Chunk()].absorb(o.censusOf(v))
		return nil
	})
	for _, c := range chunks {
		o.absorb(c)
	}
	o.weightExp = max(dd.Exponent(o.weights.Hi), -1000) &^ 1
	o.ridge, o.Options.Solving.Ridge = o.Options.Solving.Ridge, dd.Ldexp(o.Options.Solving.Ridge, -o.weightExp)
	return err
}

// censusOf is that of one batch.
func (o *observations) censusOf(v *batch) census {
	total, perfect := kernel.Inner(v.weight, kernel.Ones), v.Buffer()
	o.family.perfect(v, perfect)
	c := census{count: float64(v.Rows), weights: dd.Of(total), perfect: dd.Of(kernel.Inner(v.weight, perfect))}
	if o.Options.Has(option.Counts) {
		c.count = total
	}
	shares := v.Scaled(v.weight, -dd.Exponent(total)-1)
	mean := func(x []float64) float64 { return kernel.Inner(shares, x) / dd.Ldexp(total, -dd.Exponent(total)-1) }
	c.mean.y, c.mean.trials = mean(v.y), mean(v.trials)
	if o.seeksSize {
		c.mostY = gram.Largest(v.y)
	}
	if o.Options.Has(offsetOptions) {
		c.mean.offset, c.leastOffset, c.mostOffset = mean(v.offset), slices.Min(v.offset), slices.Max(v.offset)
	}
	const odd = 0x9e3779b97f4a7c15
	digest, power := uint64(0), uint64(1)
	for i, y := range v.y {
		others := bits.RotateLeft64(math.Float64bits(v.weight[i]), 13) ^ bits.RotateLeft64(math.Float64bits(v.trials[i]), 37) ^ math.Float64bits(v.offset[i])
		hi, lo := bits.Mul64(others^odd, math.Float64bits(y)^(odd>>1))
		digest, power = digest*odd+(hi^lo), power*odd
	}
	c.digest, c.power = digest, power
	return c
}

func (c *census) absorb(o census) {
	if c.count == 0 {
		*c = o
	} else if o.count > 0 {
		c.count, c.digest, c.weights, c.perfect = c.count+o.count, c.digest*o.power+o.digest, c.weights.Add(o.weights), c.perfect.Add(o.perfect)
		c.power *= o.power
		c.mostY = max(c.mostY, o.mostY)
		m, share := &c.mean, o.weights.Hi/c.weights.Hi
		m.y, m.trials, m.offset = m.y+(o.mean.y-m.y)*share, m.trials+(o.mean.trials-m.trials)*share, m.offset+(o.mean.offset-m.offset)*share
		c.leastOffset, c.mostOffset = min(c.leastOffset, o.leastOffset), max(c.mostOffset, o.mostOffset)
	}
}
