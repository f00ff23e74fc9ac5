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

var snapshots = sync.Pool{New: func() any { return new(Snapshot) }}

func newSnapshot() *Snapshot { return snapshots.Get().(*Snapshot) }

// buffer returns empty room for that many rows.
func (s *Snapshot) buffer(width, room int) *rows.Buffer {
	if s.ends.Width != width || s.ends.Room != room {
		s.ends = rows.NewBuffer(width, room)
	}
	s.ends.Rows = 0
	return &s.ends
}

// Close keeps the memory for another call.
func (s *Snapshot) Close() {
	s.sums = sums{faded: model.Equations{Sums: s.faded.Sums}}
	snapshots.Put(s)
}

// NormalEquations returns the sums, unless there are no rows. They are as they are, whatever the solver demands.
func (s *Snapshot) NormalEquations(model.Demands) (*model.Equations, error) {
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
			return fmt.Errorf("%w: %.0f%% of the rows lie outside the knots of spline %q, which came from the first batch; "+
				"place them with Design.Knots, and add the rows again", check.ErrDomain, math.Ceil(100*share), terms.Group(t))
		}
	}
	return nil
}

// Sum returns them for the same model with fewer origins.
func (s *Snapshot) Sum(m *model.Model) (*model.Equations, error) {
	s.faded.SetOrigins(m.Origins)
	return &s.faded, nil
}

// Squared returns the sums with the squares of the factors by which rows have faded, or nil if none has.
func (s *Snapshot) Squared() *model.Equations { return s.squared }

// Gradient returns nil, as the rows are gone.
func (s *Snapshot) Gradient(*model.Basis, []dd.Num, bool) (gram.Gradient, error) { return nil, nil }
