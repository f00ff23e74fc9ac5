package glm

import (
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// observations are the caller's responses, with their weights, trials and offsets. They hand those out in batches.
type observations struct {
	family   *family // which says what y may be
	y        []float64
	settings *responseSettings

	// These are set by summarise.
	rows    *rows.Sample
	summary summary

	batches rows.Parts[batch] // memory, so that a batch allocates nothing
}

func newObservations(f *family, y []float64, s *responseSettings) *observations {
	return &observations{family: f, y: y, settings: s}
}

// choose returns the settings with one more rule for the rows: those with no trials or no offset are left out.
func (o *observations) choose(s refit.Settings) refit.Settings {
	if o.settings.hasTrials || o.settings.offsets.any() {
		s.Rows.Admit = o.admit
	}
	return s
}

// admit checks a row's trials and offset, and reports whether the row takes part.
func (o *observations) admit(row int) (bool, error) {
	if o.settings.hasTrials {
		n := o.settings.trials[row]
		if n < 0 {
			return false, check.Domain("the number of trials", row, float64(n), "0 or more")
		}
		if n == 0 {
			return false, o.checkY(row, 0)
		}
	}
	certainAtZero := o.y[row] == 0 && o.family.side(0, 1) < 0
	return o.settings.offsets.check(row, certainAtZero)
}

// counted reports whether a row's weight is the number of times that it was seen.
func (o *observations) counted() bool { return o.rows.Choice().Weighting == rows.ByCounts }

// checkY requires the y of a row to be possible in so many trials.
func (o *observations) checkY(row int, trials float64) error {
	if must := o.family.domain(o.y[row], trials, !o.settings.quasi); must != "" {
		return check.Domain("y", row, o.y[row], must)
	}
	return nil
}

// batch returns the observations of a block, with no slopes yet. It lasts until the next block of the same chunk.
func (o *observations) batch(b *rows.Block) *batch {
	ones := kernel.Ones[:b.Rows]
	v := o.batches.Of(b)
	*v = batch{block: b, y: b.Y, weight: ones, trials: ones, offset: o.settings.offsets.ofBlock(b)}
	if b.W != nil {
		v.weight = b.W
	}
	if o.settings.hasTrials {
		v.trials = b.Buffer()
		for i := range v.trials {
			v.trials[i] = float64(o.settings.trials[b.Row(i)])
		}
	}
	return v
}

// findSlopes fills in the slopes of a batch under the family f, where Mc has the fitted values.
func (o *observations) findSlopes(f *family, v *batch, fitted []float64) {
	v.eta = fitted
	if o.settings.offsets.any() {
		v.eta = v.buffer()
		copy(v.eta, fitted)
		kernel.AddScaled(v.eta, 1, v.offset)
	}
	v.score = v.buffer()
	v.curvature = v.buffer()
	f.slopes(v)
}

// mostTerms is how many sums one pass of [observations.sum] can make.
const mostTerms = 4

// terms are values for each row of a batch, which are to be summed. Those that are not needed are nil.
type terms [mostTerms][]float64

// totals are the weighted sums of some terms.
type totals [mostTerms]dd.Num

// add adds x to total k. A total that overflows keeps its sign, which double-double addition would lose.
func (t *totals) add(k int, x dd.Num) {
	if plain := t[k].Hi + x.Hi; !dd.Finite(plain) {
		t[k] = dd.Of(plain)
		return
	}
	t[k] = t[k].Add(x)
}

func (t *totals) merge(other *totals) {
	for k, x := range other {
		t.add(k, x)
	}
}

// fittedValues returns Mc for each row of a block.
type fittedValues func(*rows.Block) ([]float64, error)

// sum returns Σ weight·term over the rows, for each of the terms that termsOf returns.
// It gives termsOf each batch with its slopes under the family f, where Mc has the values that fitted returns.
func (o *observations) sum(f *family, fitted fittedValues, termsOf func(*batch) terms) (sums [mostTerms]float64, _ error) {
	total, err := rows.Reduce(o.rows, rows.Pass{}, rows.Reduction[totals]{
		Add: func(part *totals, b *rows.Block) error {
			values, err := fitted(b)
			if err != nil {
				return err
			}
			v := o.batch(b)
			o.findSlopes(f, v, values)
			for k, term := range termsOf(v) {
				part.add(k, dd.Of(kernel.Inner(term, v.weight)))
			}
			return nil
		},
		Merge: (*totals).merge,
	})
	for k := range total {
		sums[k] = total[k].Hi
	}
	return sums, err
}
