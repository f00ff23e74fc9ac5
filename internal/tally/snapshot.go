// Package tally keeps the sums of rows that are no longer at hand, for fits to streams.
//
// The normal equations of two sets of rows add up to those of both, so a stream needs to keep only its sums. A [Tally]
// gathers rows and batches, merges with other tallies, and can let old rows fade. A [Window] has the sums of the latest
// so many rows, and a [Series] those of a trend's samples in the latest span of time. Neither ever subtracts a row,
// which would leave its rounding error behind: each keeps its rows in a queue of partial sums instead.
//
// To be solved, a stream copies its sums into a [Snapshot], which the solver reads in place of rows.
package tally

import (
	"fmt"
	"math"
	"sync"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
)

// A Snapshot is a copy of a stream's sums, which stands for the rows in one solve. Close it afterwards.
type Snapshot struct {
	sums
	ends rows.Buffer // the first and last rows of a window
}

// snapshots keeps the memory of snapshots between calls.
var snapshots = sync.Pool{New: func() any { return new(Snapshot) }}

// newSnapshot returns a snapshot that has no rows.
func newSnapshot() *Snapshot { return snapshots.Get().(*Snapshot) }

// buffer returns empty room for that many rows.
func (s *Snapshot) buffer(width, room int) *rows.Buffer {
	if s.ends.Width != width || s.ends.Room != room {
		s.ends = rows.NewBuffer(width, room)
	}
	s.ends.Rows = 0
	return &s.ends
}

// mergeCopy adds part to total, by way of a copy in the snapshot's memory. That leaves part as it is, where Merge would
// move it to the axes of rows that will leave the queue before it.
func (s *Snapshot) mergeCopy(total, part *gram.Sums) { total.MergeCopy(part, &s.faded.Sums) }

// Close keeps the memory for another call.
func (s *Snapshot) Close() {
	s.sums = sums{faded: model.Equations{Sums: s.faded.Sums}}
	snapshots.Put(s)
}

// NormalEquations returns the snapshot's sums, unless there are no rows.
// It cannot meet a solver's demands, as the rows are gone.
func (s *Snapshot) NormalEquations(model.Demands) (*model.Equations, error) {
	if s.faded.Model == nil && s.faded.Missing > 0 {
		return nil, fmt.Errorf("%w: every row that was added has a missing value", check.ErrTooFewRows)
	}
	if s.faded.Model == nil {
		return nil, fmt.Errorf("%w: no rows have been added", check.ErrTooFewRows)
	}
	return &s.faded, nil
}

// CheckKnots refuses a spline whose knots came from a first batch that was unlike the rest. The spline is
// a straight line for the rows beyond its knots, so its fit would be far from that of all the rows at once.
func (s *Snapshot) CheckKnots() error {
	const mostBeyond = 0.1 // of the rows
	if s.faded.Model == nil {
		return nil
	}
	terms := s.faded.Model.Terms
	for t := range terms {
		if share := s.beyond[t] / s.faded.Sums.Count; share > mostBeyond {
			return fmt.Errorf("%w: %.0f%% of the rows lie outside the knots of spline %q, "+
				"which came from the first batch; place them with Design.Knots, and add the rows again",
				check.ErrDomain, math.Ceil(100*share), terms.Group(t))
		}
	}
	return nil
}

// Sum returns the snapshot's sums for m, which is their own model with fewer origins.
func (s *Snapshot) Sum(m *model.Model) (*model.Equations, error) {
	s.faded.SetOrigins(m.Origins)
	return &s.faded, nil
}

// Squared returns the sums with the squares of the factors by which rows have faded, or nil if none has.
func (s *Snapshot) Squared() *model.Equations { return s.squared }

// Gradient returns nil, as the rows are gone.
func (s *Snapshot) Gradient(*model.Basis, []dd.Num, bool) (gram.Gradient, error) { return nil, nil }
