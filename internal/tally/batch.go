package tally

import (
	"github.com/lsq/lsq/internal/model"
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
	if !small || !t.wait(d, y, nil, byTerm, batch) {
		if err := batch.TakeBatch(t.faded.Model, d, y); err != nil {
			return err
		}
		waits := false
		if small {
			// A row that is to be refused or left out must not cost a pass over the sums, which may be vast beside it.
			kept, err := batch.Kept()
			if err != nil {
				return err
			}
			waits = kept != nil && t.wait(d, y, kept, byTerm, batch)
		}
		if waits {
			t.faded.Missing += batch.Missing()
		} else if err := t.addBatch(batch); err != nil {
			return err
		}
	}
	if small { // now, as the next batch may fail, and must then change nothing
		return t.makeRoom(len(y), byTerm)
	}
	return nil
}

// mayWait reports whether a batch is small and plain enough for the pending rows, and whether those would be by term.
func (t *Tally) mayWait(batch *rows.Sample, d *rows.Design, y []float64) (small, byTerm bool) {
	e, weighting := &t.faded, batch.Choice().Weighting
	if e.Model == nil || e.KnownScale || len(y) == 0 || weighting == rows.BySigmas || weighting == rows.ByCounts {
		return false, false
	}
	repeats, byTerm := d.Repeats(e.Model, y)
	return repeats && len(y) <= t.room(byTerm)/2, byTerm
}

// wait adds the kept rows of such a batch, or for nil all of them, to the pending ones. It reports whether it could.
func (t *Tally) wait(d *rows.Design, y []float64, kept []int, byTerm bool, batch *rows.Sample) bool {
	if t.pending.Rows > 0 && !t.hasRoom(len(y), byTerm) { // making room would change the sums, and the batch may yet fail
		return false
	}
	if t.makeRoom(len(y), byTerm) != nil || !t.pending.AddDesign(t.faded.Model, d, y, kept, batch.Choice(), batch.Limits().Watch) {
		return false
	}
	t.owner.claim()
	t.faded.SkipsMissing = t.faded.SkipsMissing || batch.Choice().SkipMissing
	return true
}

func (t *Tally) addBatch(batch *rows.Sample) error {
	summed, err := sumBatch(batch)
	if err != nil {
		return err
	}
	return t.add(&summed)
}

// add absorbs o. Copies of t share its memory, so it first makes sure, from the models alone, that nothing can fail.
func (t *Tally) add(o *sums) error {
	if o.faded.Sums.Count > 0 {
		all := t.faded
		all.Sums.Count += float64(t.pending.Rows)
		var err error
		if all.Model, err = t.model(); err != nil {
			return err
		}
		if _, err := join(&all, &o.faded); err != nil {
			return err
		}
	}
	if err := t.beginChange(); err != nil {
		return err
	}
	return t.merge(o)
}

// model returns the model of all the rows, with any levels that only the pending ones have.
func (t *Tally) model() (*model.Model, error) {
	if !t.pending.HasStrangers() {
		return t.faded.Model, nil
	}
	batch := rows.Open(&rows.Choice{}, parallel.Limits{})
	defer batch.Close()
	if err := batch.TakePending(t.faded.Model, &t.pending); err != nil {
		return nil, err
	}
	return t.faded.Model.Join(batch.Model())
}

// beginChange comes before a change that may add levels, or close a factor. Pending labels go first, as they might then be refused.
func (t *Tally) beginChange() error {
	t.owner.claim()
	if t.pending.ByTerm {
		return t.flush()
	}
	return nil
}
