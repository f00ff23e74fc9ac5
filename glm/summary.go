package glm

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/rows"
)

// A summary holds the summary statistics of some observations: all that does not depend on the coefficients.
type summary struct {
	count     float64 // of the observations
	weight    dd.Num  // their sum
	saturated dd.Num  // the log-likelihood of a perfect fit
	digest    digest

	meanY, meanTrials, meanOffset float64 // weighted
	leastOffset, mostOffset       float64
	mostY                         float64
}

// meanOutcome returns the mean of y for each trial.
func (s *summary) meanOutcome() float64 { return s.meanY / s.meanTrials }

// weightExp returns an even exponent such that the weights, times 2^−weightExp, sum to about 1.
// It is no lower than −1000, so that this factor is finite.
func (s *summary) weightExp() int {
	exp := max(dd.Exponent(s.weight.Hi), -1000)
	return exp - exp&1
}

// summarise checks every y in the rows that take part, and finds their summary statistics.
func (o *observations) summarise(sample *rows.Sample) (err error) {
	o.rows = sample
	o.summary, err = rows.Reduce(sample, rows.Pass{}, rows.Reduction[summary]{
		Add: func(part *summary, b *rows.Block) error {
			if !rows.AllFinite(b.Y) { // the columns are checked when they are first summed
				return b.NotFinite()
			}
			v := o.batch(b)
			for i, y := range v.y {
				if o.family.domain(y, v.trials[i], !o.settings.quasi) != "" {
					return o.checkY(b.Row(i), v.trials[i])
				}
			}
			s := o.summaryOf(v)
			part.merge(&s)
			return nil
		},
		Merge: (*summary).merge,
	})
	return err
}

// summaryOf returns the summary statistics of one batch.
func (o *observations) summaryOf(v *batch) summary {
	weight := kernel.Inner(v.weight, kernel.Ones)
	saturated := v.buffer()
	o.family.saturated(v, saturated)

	// The weights are scaled to sum to less than 1, so that no weighted sum overflows.
	exp := -dd.Exponent(weight) - 1
	shares, allShares := v.block.Scaled(v.weight, exp), dd.Ldexp(weight, exp)
	mean := func(x []float64) float64 { return kernel.Inner(shares, x) / allShares }

	s := summary{
		count:      float64(len(v.y)),
		weight:     dd.Of(weight),
		saturated:  dd.Of(kernel.Inner(v.weight, saturated)),
		digest:     digestOf(v),
		meanY:      mean(v.y),
		meanTrials: mean(v.trials),
		mostY:      gram.Largest(v.y),
	}
	if o.counted() {
		s.count = weight
	}
	if o.settings.offsets.any() {
		s.meanOffset = mean(v.offset)
		s.leastOffset, s.mostOffset = slices.Min(v.offset), slices.Max(v.offset)
	}
	return s
}

// saturated returns the log-likelihood of a perfect fit under the family f. It does not read the columns.
func (o *observations) saturated(f *family) (float64, error) {
	total, err := rows.Reduce(o.rows, rows.Pass{}, rows.Reduction[totals]{
		Add: func(part *totals, b *rows.Block) error {
			v := o.batch(b)
			each := v.buffer()
			f.saturated(v, each)
			part.add(0, dd.Of(kernel.Inner(each, v.weight)))
			return nil
		},
		Merge: (*totals).merge,
	})
	return total[0].Hi, err
}

// merge adds the statistics of the rows that come next.
func (s *summary) merge(next *summary) {
	if s.count == 0 {
		*s = *next
		return
	}
	if next.count == 0 {
		return
	}
	s.count += next.count
	s.weight = s.weight.Add(next.weight)
	s.saturated = s.saturated.Add(next.saturated)
	s.digest = s.digest.then(next.digest)

	share := next.weight.Hi / s.weight.Hi
	s.meanY += (next.meanY - s.meanY) * share
	s.meanTrials += (next.meanTrials - s.meanTrials) * share
	s.meanOffset += (next.meanOffset - s.meanOffset) * share
	s.leastOffset = min(s.leastOffset, next.leastOffset)
	s.mostOffset = max(s.mostOffset, next.mostOffset)
	s.mostY = max(s.mostY, next.mostY)
}

// A digest is a hash of a run of observations, which tells whether two fits had the same ones. It is a polynomial in
// digestBase with a coefficient for each row, so it does not depend on how the rows were split up.
type digest struct {
	value uint64
	power uint64 // digestBase to the power of the number of rows
}

// digestBase is 2⁶⁴ over the golden ratio. It is odd, so its powers never become 0.
const digestBase = 0x9e3779b97f4a7c15

func digestOf(v *batch) digest {
	value, power := uint64(0), uint64(1)
	for i, y := range v.y {
		weight := bits.RotateLeft64(math.Float64bits(v.weight[i]), 13)
		trials := bits.RotateLeft64(math.Float64bits(v.trials[i]), 37)
		offset := math.Float64bits(v.offset[i])
		hi, lo := bits.Mul64(weight^trials^offset^digestBase, math.Float64bits(y)^(digestBase>>1))
		value = value*digestBase + (hi ^ lo)
		power *= digestBase
	}
	return digest{value, power}
}

// then returns the digest of d's rows followed by those of next.
func (d digest) then(next digest) digest {
	return digest{d.value*next.power + next.value, d.power * next.power}
}

// short returns the 31 bits of the digest that a result keeps.
func (d digest) short() int { return int(d.value >> 33) }
