package tally

import (
	"fmt"
	"sync"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
)

// A Snapshot is a copy of a stream's sums, which stands for the rows in one solve. Close it afterwards.
type Snapshot struct {
	Options   option.Set
	err       error
	equations model.Equations
	ends      rows.Buffer // the first and last rows of a window
}

var snapshots = sync.Pool{New: func() any { return new(Snapshot) }}

func newSnapshot(opts []option.Option) *Snapshot {
	s := snapshots.Get().(*Snapshot)
	s.err = s.Options.Parse(opts, option.Solving, "Solve")
	return s
}

// Close keeps the memory for another call.
func (s *Snapshot) Close() {
	if s.Options.Given != 0 {
		s.Options = option.Set{}
	}
	s.equations.Model = nil
	snapshots.Put(s)
}

// NormalEquations returns the sums, or says why they cannot be solved.
func (s *Snapshot) NormalEquations() (*model.Equations, error) {
	if s.err == nil && s.equations.Model == nil {
		return nil, fmt.Errorf("%w: no rows have been added", check.ErrTooFewRows)
	}
	return &s.equations, s.err
}

// Sum returns them for a model with fewer polynomials.
func (s *Snapshot) Sum(m *model.Model) (*model.Equations, error) {
	s.equations.KeepPolynomials(m.Polynomials)
	return &s.equations, nil
}

// Gradient returns nil, as the rows are gone.
func (s *Snapshot) Gradient(*model.Basis, []dd.Num, bool) (gram.Gradient, error) { return nil, nil }
