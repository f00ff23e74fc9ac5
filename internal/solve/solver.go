// Package solve turns normal equations into a [Solution] that meets the accuracy
// contract. It bounds the error of a first answer, refines that from the rows
// until the bound is small enough, and applies penalties and bounds.
//
// G = ZᵀWZ is the matrix of the equations in the working columns z of a
// model.Basis, γ are the coefficients of those, and u = 2⁻⁵³.
package solve

import (
	"slices"
	"sync"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
)

// Rows are what the solver may ask of the data, beyond its first sums.
type Rows interface {
	// Sum returns the normal equations for a model with fewer polynomials.
	Sum(m *model.Model) (*model.Equations, error)
	// Gradient returns Zᵀr and rᵀr for the residuals of gamma, or nil if the rows are gone.
	// With exactPowers set, the powers in Z are taken to three parts.
	Gradient(b *model.Basis, gamma []dd.Num, exactPowers bool) (gram.Gradient, error)
}

// A Solver is the working memory of one solve at a time.
type Solver struct {
	rows        Rows
	exactPowers bool

	solution Solution // under construction
	system   System
	fixed    fixed
	bound    errorBound
	caller   callerCoef
	step     []dd.Num
}

// New returns a solver that uses the factoring.
func New(f Factoring) *Solver { return &Solver{system: System{factoring: f}} }

var solvers = sync.Pool{New: func() any { return New(NewFactoring()) }}

// Open returns a solver from a pool. Close it afterwards.
func Open() *Solver { return solvers.Get().(*Solver) }

// Close keeps the memory for another call.
func (s *Solver) Close() {
	s.rows, s.solution.Model, s.system.basis = nil, nil, nil
	solvers.Put(s)
}

// Solve solves the normal equations of the rows, under the options that bear on
// solving. The solution is valid until the solver is used again, or is closed.
func (s *Solver) Solve(e *model.Equations, rows Rows, options *option.Set) (solution *Solution, err error) {
	s.rows, s.exactPowers = rows, false
	if options.Ridge > 0 || options.Has(option.Bounds) {
		err = s.solveConstrained(e, options)
	} else {
		err = s.solveUnconstrained(e, options)
	}
	if err != nil {
		return nil, err
	}
	return &s.solution, nil
}

// solveUnconstrained is the ladder: a first answer with its error bound, refinement if that is too large, and rounding.
func (s *Solver) solveUnconstrained(e *model.Equations, options *option.Set) error {
	if err := s.firstAboutCentres(e, options); err != nil {
		return err
	}
	if err := s.refine(); err != nil {
		return err
	}
	return s.round()
}

// firstAboutCentres finds the first answer about the origins that suit the data.
// It gives those up where a dropped column would not then come out as 0.
func (s *Solver) firstAboutCentres(e *model.Equations, options *option.Set) (err error) {
	x := &s.solution
	for imply := true; err == nil; {
		if err := checkCount(e, options); err != nil {
			return err
		}
		s.begin(e, e.FindConstant(), nil)
		if !x.HasConstant() && imply {
			x.Constant = e.ImpliedConstant()
		}
		if x.Centrable(nil) == x.Model {
			if err := s.first(options.Has(option.DropDependent)); err != nil {
				return err
			}
		}
		if x.droppedALevel() {
			imply = false
		} else if simpler := x.Centrable(x.Dropped); simpler != x.Model {
			e, err = s.rows.Sum(simpler)
		} else {
			break
		}
	}
	return err
}

// droppedALevel reports whether a dropped column is among those that the implied constant is added to.
func (x *Solution) droppedALevel() bool {
	if len(x.Dropped) == 0 || !x.Implied() {
		return false
	}
	from, to := x.Model.WholeFactor()
	return slices.ContainsFunc(x.Dropped, func(j int) bool { return from <= j && j < to })
}

func checkCount(e *model.Equations, options *option.Set) error {
	return e.Model.CheckCount(e.Sums.Count, options.NeedsRank() && !e.Faded)
}

// begin starts a solution from a copy of the sums.
func (s *Solver) begin(e *model.Equations, constant int, c *Constraints) {
	x := &s.solution
	x.Equations.Set(e)
	x.Constant, x.Constraints, x.Dropped = constant, c, nil
}

// first scales the sums, factors them, and solves for γ and the RSS, with their error bounds.
func (s *Solver) first(drop bool) error {
	x := &s.solution
	s.normalise()
	if err := s.system.factor(x, RankRule{Drop: drop}); err != nil {
		return err
	}
	for _, d := range s.system.Dependent {
		x.Dropped = append(x.Dropped, s.system.unknowns[d.Unknown])
	}
	y := x.Y()
	right := s.lessHeld(x.Sums.G[gram.Triangle(y):][:y])
	x.Gamma = append(x.Gamma[:0], right...)
	s.system.solve(x.Gamma)

	x.RSS, x.TSS = x.Sums.At(y, y), x.totalSquares()
	for _, j := range s.system.unknowns {
		x.RSS = x.RSS.AddMul(x.Gamma[j].Neg(), right[j])
	}
	for k, j := range x.Held() {
		x.Gamma[j] = s.heldGamma(k)
		x.RSS = x.RSS.AddMul(x.Gamma[j].Neg(), right[j].Add(x.Sums.At(y, j)))
	}
	s.boundFirst()
	return nil
}

// normalise readies the sums for solving. Only a constant can take up the shifts.
func (s *Solver) normalise() {
	x := &s.solution
	for j := 1; !x.HasConstant() && j <= x.Y(); j++ {
		x.Sums.SetShift(j, 0)
	}
	s.addPenalty()
	x.Sums.Normalise()
	s.makeRoomForHeld()
}

// totalSquares is the variation in y: about its mean if the statistics have a constant, and otherwise about 0.
func (x *Solution) totalSquares() dd.Num {
	y := x.Y()
	squares, sum, weight := x.Sums.At(y, y), x.Sums.At(y, gram.Ones), x.Sums.At(gram.Ones, gram.Ones)
	switch shift := x.YAxis().Shift; {
	case x.Implied():
		return squares.Add(sum.Scaled(2).Add(weight.Times(shift)).Times(shift))
	case x.HasConstant():
		return squares.AddMul(sum.Neg(), sum.Div(weight))
	}
	return squares
}
