// Package tally keeps sums that outlive their rows: it merges them, lets them
// fade, and slides a window over them. A [Snapshot] hands them to the solver.
package tally

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
)

// A Tally is the sums of all the rows that it has been given. The latest rows wait among the pending ones, until there
// are enough to sum quickly. It is the root package's NormalEquations, which documents its methods.
type Tally struct {
	owner   owner
	sums    sums
	pending rows.Pending
	fading  *fading // nil until a factor could wait
}

var (
	errNil         = fmt.Errorf("%w: the accumulator is nil", check.ErrShape)
	errMixedScales = fmt.Errorf("%w: some rows have Sigmas and some do not; give them for all or for none",
		check.ErrDomain)
)

// usable returns an error if t is nil, or is a stale copy.
func (t *Tally) usable() error {
	if t == nil {
		return errNil
	}
	return t.owner.check()
}

// Add adds a bare row, which is plain numbers without a design.
func (t *Tally) Add(row []float64, y, w float64) error {
	ordinaryWeight := w > 0 && w <= math.MaxFloat64
	if ordinaryWeight && t.readyForBare() && t.pending.Add(row, y, w) {
		t.owner.claim()
		return nil
	}
	return t.addSlowly(row, y, w)
}

// readyForBare reports whether a bare row can go straight among the pending ones.
// Those have room by column only once the model is closed.
func (t *Tally) readyForBare() bool {
	return t != nil && t.owner.current() && !t.pending.ByTerm && t.pending.Rows < t.pending.Room
}

// addSlowly takes a row that has no room yet for itself or its weight, or is bad, or has weight 0.
func (t *Tally) addSlowly(row []float64, y, w float64) error {
	if err := t.usable(); err != nil {
		return err
	}
	number := int(t.count())
	if err := rows.ByWeights.Check(number, w); err != nil || w == 0 {
		return err
	}
	if err := t.checkBare(row, y, number); err != nil {
		return err
	}
	if err := t.beginChange(); err != nil {
		return err
	}
	if e := &t.sums.faded; e.Model == nil {
		e.Model = model.Bare(len(row))
		e.Sums.Reset(e.Model.Y())
	} else if err := t.sums.close(); err != nil {
		return err
	}
	if err := t.makeRoom(1, false); err != nil {
		return err
	}
	t.pending.AllowWeight(w)
	t.pending.Add(row, y, w)
	return nil
}

// checkBare requires the bare row with that number to suit the columns that a fit of the rows so far would have.
func (t *Tally) checkBare(row []float64, y float64, number int) error {
	m, err := t.model()
	if err != nil {
		return err
	}
	if m != nil {
		if m, err = m.Closed(); err != nil {
			return err
		}
	}
	if err := rows.CheckRow(m, row, y, number); err != nil {
		return err
	}
	if t.sums.faded.KnownScale {
		return errMixedScales
	}
	return nil
}

// Merge adds the rows that other has seen.
func (t *Tally) Merge(other *Tally) error {
	if err := cmp.Or(t.usable(), other.usable()); err != nil {
		return err
	}
	o := newSnapshot()
	defer o.Close()
	if err := other.copyTo(&o.sums); err != nil {
		return err
	}
	if o.faded.Model == nil && o.faded.Missing == 0 { // it has seen nothing
		return nil
	}
	return t.merge(&o.sums)
}

// merge adds the sums o, which it may change.
// Copies of t share its memory, so it first makes sure, from the models alone, that nothing can fail.
func (t *Tally) merge(o *sums) error {
	if o.faded.Sums.Count > 0 {
		if err := t.checkJoin(&o.faded); err != nil {
			return err
		}
	}
	if err := t.beginChange(); err != nil {
		return err
	}
	return t.sums.merge(o)
}

// checkJoin requires that the rows of o can be added to those of t, the pending ones included.
func (t *Tally) checkJoin(o *model.Equations) error {
	m, err := t.model()
	if err != nil {
		return err
	}
	all := t.sums.faded
	all.Model = m
	all.Sums.Count = t.count()
	_, err = jointModel(&all, o)
	return err
}

// Forget multiplies the weight of every row so far.
func (t *Tally) Forget(factor float64) error {
	if err := t.usable(); err != nil {
		return err
	}
	if !(factor > 0 && factor <= 1) {
		return fmt.Errorf("%w: the factor is %v, and must be above 0 and at most 1", check.ErrDomain, factor)
	}
	if t.sums.faded.Model == nil || factor == 1 {
		return nil
	}
	t.owner.claim()
	if t.sums.squared != nil && !t.pending.ByTerm {
		if t.fading == nil {
			t.fading = new(fading)
		}
		if t.fading.postpone(factor, t.pending.Rows) {
			return nil
		}
	}
	if err := t.flush(); err != nil {
		return err
	}
	t.sums.fade(dd.Of(factor))
	return nil
}

// copyTo makes s, which is empty, the sums of all the rows, the pending ones included.
func (t *Tally) copyTo(s *sums) error {
	s.faded.Set(&t.sums.faded)
	s.beyond = maps.Clone(t.sums.beyond)
	if t.sums.squared != nil {
		s.squared = new(model.Equations)
		s.squared.Set(t.sums.squared)
	}
	return t.fading.addRows(s, &t.pending)
}

// Snapshot returns the sums as they stand, coded as a fit of all the rows would be.
func (t *Tally) Snapshot() (*Snapshot, error) {
	if err := t.usable(); err != nil {
		return nil, err
	}
	s := newSnapshot()
	if t.sums.faded.Model == nil {
		s.faded.Missing = t.sums.faded.Missing
		return s, nil
	}
	err := t.copyTo(&s.sums)
	if err == nil {
		err = s.close()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.recodeForOnes()
	return s, nil
}

// LogValue gives the observations so far, and the columns.
func (t *Tally) LogValue() slog.Value {
	if t == nil {
		return report.Nil
	}
	s, err := t.Snapshot()
	if err != nil {
		return slog.StringValue(err.Error())
	}
	defer s.Close()
	if s.faded.Model == nil {
		return slog.GroupValue(slog.Float64("rows", 0))
	}
	return slog.GroupValue(slog.Float64("rows", s.faded.Sums.Count), slog.Int("columns", s.faded.Model.Width()))
}
