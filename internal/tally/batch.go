package tally

import (
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
)

// AddDesign adds a batch. A small one waits among the pending rows, and any other is summed and merged.
func (t *Tally) AddDesign(d *rows.Design, y []float64, choice *rows.Choice, limits parallel.Limits) error {
	if err := t.usable(); err != nil {
		return err
	}
	batch := rows.Open(choice, limits)
	defer batch.Close()
	small, byTerm := t.mayWait(batch, d, y)
	if !small {
		if err := batch.TakeBatch(t.sums.faded.Model, d, y); err != nil {
			return err
		}
		return t.mergeBatch(batch)
	}
	if err := t.addSmall(batch, d, y, byTerm); err != nil {
		return err
	}
	// Make room for the next batch now, as that may fail, and must then change nothing.
	return t.makeRoom(len(y), byTerm)
}

// addSmall adds a batch that may wait. It tries to keep all its rows as pending ones, then those that take part, and
// only then sums it.
func (t *Tally) addSmall(batch *rows.Sample, d *rows.Design, y []float64, byTerm bool) error {
	if t.wait(batch, d, y, nil, byTerm) {
		return nil
	}
	if err := batch.TakeBatch(t.sums.faded.Model, d, y); err != nil {
		return err
	}
	// A row that is to be refused or left out must not cost a pass over the sums, which may be vast beside it.
	kept, err := batch.Kept()
	if err != nil {
		return err
	}
	if kept != nil && t.wait(batch, d, y, kept, byTerm) {
		t.sums.faded.Missing += batch.Missing()
		return nil
	}
	return t.mergeBatch(batch)
}

// mayWait reports whether a batch is small and plain enough for the pending rows, and whether those would be by term.
func (t *Tally) mayWait(batch *rows.Sample, d *rows.Design, y []float64) (small, byTerm bool) {
	e := &t.sums.faded
	weighting := batch.Choice().Weighting
	if e.Model == nil || e.KnownScale || len(y) == 0 || weighting == rows.BySigmas || weighting == rows.ByCounts {
		return false, false
	}
	repeats, byTerm := d.Repeats(e.Model, y)
	return repeats && len(y) <= t.room(byTerm)/2, byTerm
}

// wait adds the kept rows of a small batch, or for nil all of them, to the pending ones. It reports whether it could.
func (t *Tally) wait(batch *rows.Sample, d *rows.Design, y []float64, kept []int, byTerm bool) bool {
	if t.pending.Rows > 0 && !t.hasRoom(len(y), byTerm) {
		return false // making room would change the sums, and the batch may yet fail
	}
	if err := t.makeRoom(len(y), byTerm); err != nil {
		return false
	}
	if !t.pending.AddDesign(t.sums.faded.Model, d, y, kept, batch.Choice(), batch.Limits().Watch) {
		return false
	}
	t.owner.claim()
	t.sums.faded.Weighted = t.sums.faded.Weighted || batch.Choice().Weighting == rows.ByWeights
	t.sums.faded.SkipsMissing = t.sums.faded.SkipsMissing || batch.Choice().SkipMissing
	return true
}

// mergeBatch sums a batch, and merges its sums.
func (t *Tally) mergeBatch(batch *rows.Sample) error {
	summed, err := sumBatch(batch)
	if err != nil {
		return err
	}
	return t.merge(&summed)
}
