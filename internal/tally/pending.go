package tally

import (
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
)

// room returns how many rows may wait. A stream may be one of millions, so it has little room until it has shown itself
// to be a busy one. Rows by term cost more to sum, and a pass over the sums of many levels must be shared among many.
func (t *Tally) room(byTerm bool) int {
	// These sizes are empirical.
	const (
		busy          = 1 << 14 // rows, after which a stream may keep a whole block
		least         = 16
		leastByTerm   = 64
		leastFaded    = 64 // for a stream that fades, whose count may never show it to be busy
		rowsPerColumn = 4
		sumsPerValue  = 4 // the most sums that a pass may touch for each pending value
	)
	m := t.sums.faded.Model
	room := min(max(least, rowsPerColumn*m.Width()), gram.BlockRows)
	if t.sums.faded.Faded && t.sums.faded.Sums.Count >= leastFaded {
		room = max(room, leastFaded)
	}
	if t.sums.faded.Sums.Count >= busy {
		room = gram.BlockRows
	}
	if byTerm {
		room = max(room, leastByTerm, gram.Triangle(m.Y())/(sumsPerValue*len(m.Terms)))
	}
	return room
}

// count returns the number of observations, the pending ones included.
func (t *Tally) count() float64 { return t.fading.count(t.sums.faded.Sums.Count, t.pending.Rows) }

// hasRoom reports whether that many more rows, held in that way, can join the pending ones as they are.
func (t *Tally) hasRoom(count int, byTerm bool) bool {
	return t.pending.ByTerm == byTerm && t.pending.Rows+count <= t.pending.Room
}

// makeRoom prepares for that many more pending rows, which must not exceed room(byTerm).
func (t *Tally) makeRoom(count int, byTerm bool) error {
	if t.hasRoom(count, byTerm) {
		return nil
	}
	if err := t.flush(); err != nil {
		return err
	}
	if room := t.room(byTerm); t.pending.ByTerm != byTerm || room > t.pending.Room {
		t.pending = rows.NewPending(t.sums.faded.Model, byTerm, room)
	}
	return nil
}

// flush moves the pending rows into the sums.
func (t *Tally) flush() error {
	if t.pending.Rows == 0 {
		return nil
	}
	t.owner.claim()
	if err := t.fading.addRows(&t.sums, &t.pending); err != nil {
		return err
	}
	t.pending.Rows = 0
	t.fading.reset()
	return nil
}

// beginChange comes before a change that may add levels, or close a factor.
// Pending labels are summed first, as they might afterwards be refused.
// So are rows with factors that wait, as those must not fade what is merged afterwards.
func (t *Tally) beginChange() error {
	t.owner.claim()
	if t.pending.ByTerm || t.fading.waiting() {
		return t.flush()
	}
	return nil
}

// model returns the model of all the rows, with any levels that only the pending ones have.
func (t *Tally) model() (*model.Model, error) {
	if !t.pending.HasNewLabels() {
		return t.sums.faded.Model, nil
	}
	batch := rows.Open(&rows.Choice{}, parallel.Limits{})
	defer batch.Close()
	if err := batch.TakePending(t.sums.faded.Model, &t.pending); err != nil {
		return nil, err
	}
	return t.sums.faded.Model.Join(batch.Model())
}
