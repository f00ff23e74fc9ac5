package solve

import (
	"sync"

	"github.com/lsq/lsq/internal/parallel"
)

// A Pool lends solvers, which keep their memory from one fit to the next.
//
// Cramer's rule and elimination are in the root package, which lies above this one. So that package makes the pool, and
// passes them in. A [Solution] remembers its pool, as its standard errors need the same algorithms later.
type Pool struct{ idle sync.Pool }

// NewPool returns a pool in which each solver has a factoring of its own.
func NewPool(newFactoring func() Factoring) *Pool {
	p := new(Pool)
	p.idle.New = func() any { return &Solver{pool: p, system: System{factoring: newFactoring()}} }
	return p
}

// Open lends a solver. Close it afterwards.
func (p *Pool) Open() *Solver { return p.idle.Get().(*Solver) }

// Close lets go of the caller's data, and returns the solver to its pool.
func (s *Solver) Close() {
	s.rows = nil
	s.settings = Settings{}
	s.solution.Model = nil
	s.solution.releaseLevels()
	s.system.basis = nil
	s.system.Limits = parallel.Limits{}
	s.pool.idle.Put(s)
}
