// Package solve turns normal equations into a [Solution] that meets the accuracy contract of docs/accuracy.md.
//
// A solve climbs a ladder, and stops at the first rung whose error bound is small enough. It factors the sums, takes a
// first answer from them alone, and bounds its error (this file, system.go and errorbound.go). If the bound is too
// large, it corrects the answer by the residuals of the rows, which is iterative refinement: in double-double
// (refine.go), and as a last resort in math/big (exact.go). Then it rounds the coefficients to float64 (round.go).
// Two cheaper rungs come first: quick.go for a line or a parabola, and float64.go for a large, well-conditioned system.
//
// The other files deal with dependent columns (dependent.go and relations.go), a ridge penalty (ridge.go), bounds on
// the coefficients (bounds.go, activeset.go and unique.go), the inverse from which standard errors come (inverse.go,
// sandwich.go and leverage.go), and a caller's own square system (square.go).
//
// # Notation
//
// G = ZᵀWZ is the matrix of the equations in the working columns z of a [model.Basis], which are the caller's columns
// shifted and scaled. γ are the coefficients of the working columns, r is the residuals, κ is the condition number of
// Z, and u = 2⁻⁵³. The sum (i, j) is off by at most eᵢ·eⱼ. The sensitivity of column j is √G⁻¹ⱼⱼ.
//
// The contract's rule 1 is that each coefficient is within one ulp of the exact one, or is off by a term below 1e-18
// of T, the larger of ‖y‖ and the largest term. A term is a coefficient times the length of its column.
package solve

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// Rows are what the solver may ask of the data, beyond its first sums.
type Rows interface {
	// Sum returns the normal equations of the same rows in double-double, for a model that may have lost its origins.
	Sum(m *model.Model) (*model.Equations, error)
	// Gradient returns ZᵀWr and rᵀWr for the residuals of gamma, or nil if the rows are gone.
	// With exactPowers set, the powers in Z are taken to three parts.
	Gradient(b *model.Basis, gamma []dd.Num, exactPowers bool) (gram.Gradient, error)
}

// A Solver is the working memory of one solve at a time. It comes from a [Pool].
type Solver struct {
	pool *Pool

	// The task.
	settings Settings
	rows     Rows
	final    bool // the answer goes to the caller, and is not a step of an iteration

	// What is known so far.
	solution    Solution // under construction
	system      System
	fixed       fixed
	levels      *model.Penalty // the ridge penalty on the terms that have a factor, or nil
	bound       errorBound
	caller      callerCoef
	lightest    lightest
	exactPowers bool // refinement takes the powers in Z to three parts

	step []dd.Num // scratch, mostly for a correction to γ
}

// Solve solves the normal equations of the rows, under the settings.
// The solution is valid until the solver is used again, or is closed.
func (s *Solver) Solve(e *model.Equations, rows Rows, settings *Settings) (*Solution, error) {
	s.final = true
	return s.solve(e, rows, settings)
}

// Step is [Solver.Solve] for one step of an iteration. The next step corrects the answer, so Step never refines in
// math/big, does not refine for the sake of the RSS, and does not refuse an answer that has no certain digit.
func (s *Solver) Step(e *model.Equations, rows Rows, settings *Settings) (*Solution, error) {
	s.final = false
	return s.solve(e, rows, settings)
}

// solve climbs the ladder: a first answer, refinement, and rounding.
func (s *Solver) solve(e *model.Equations, rows Rows, settings *Settings) (*Solution, error) {
	s.reset(rows, settings)
	needsFullRank := settings.Demands().FullRank && !e.Faded
	if err := e.Model.CheckCount(e.Sums.Count, needsFullRank); err != nil {
		return nil, err
	}
	if err := s.answer(e); err != nil {
		return nil, err
	}
	if err := s.refineIfNeeded(); err != nil {
		return nil, err
	}
	if err := s.round(); err != nil {
		return nil, err
	}
	x := &s.solution
	x.Pool = s.pool
	x.findOffsets()
	x.sensitivities = s.sensitivitiesIfDeferred(x)
	return x, nil
}

// answer finds the first answer, under any penalty and bounds.
func (s *Solver) answer(e *model.Equations) error {
	if !s.settings.constrained() {
		return s.firstAnswer(e)
	}
	err := s.constrainedAnswer(e)
	if err == errNeedsDoubleDouble {
		return s.retryInDoubleDouble(e, s.constrainedAnswer)
	}
	return err
}

// reset takes a new task, and forgets what the last one found.
func (s *Solver) reset(rows Rows, settings *Settings) {
	s.rows = rows
	s.settings = *settings
	s.system.Limits = settings.Limits
	s.exactPowers = false
	s.lightest = lightest{}
	s.fixed = fixed{}
	s.levels = nil
}

// firstAnswer solves from the sums alone. If the model has origins and nothing to take them up, it first sums the rows
// again without them.
func (s *Solver) firstAnswer(e *model.Equations) (err error) {
	constant := e.FindConstant()
	if constant == model.NoColumn {
		constant = e.ImpliedConstant()
	}
	if mustGiveUpOrigins(e.Model, constant) {
		e, err = s.rows.Sum(e.Model.Uncentred())
		if err != nil {
			return err
		}
		constant = e.FindConstant()
	}
	if err := s.begin(e, constant, nil); err != nil {
		return err
	}
	err = s.factor(e, s.settings.DropDependent)
	if err == errNeedsDoubleDouble {
		return s.retryInDoubleDouble(e, s.firstAnswer)
	}
	if err != nil {
		return err
	}
	s.substitute()
	return nil
}

// begin starts a solution from a copy of the sums, which it penalises and scales. The constraints may be nil.
func (s *Solver) begin(e *model.Equations, constant int, c *Constraints) error {
	x := &s.solution
	watch := s.settings.Limits.Watch
	if err := watch.Err(); err != nil {
		return err
	}
	x.Equations.Set(e)
	x.Constant = constant
	x.Constraints = c
	x.Dropped, x.Skipped = nil, nil
	x.Unresolved = false
	if !x.HasConstant() { // only a constant can take up the shifts
		for j := 1; j <= x.Y(); j++ {
			x.Sums.SetShift(j, 0)
		}
	}
	if err := watch.Err(); err != nil {
		return err
	}
	s.addPenalty()
	x.Sums.Normalise()
	s.makeRoomForHeld()
	x.Convert()
	return nil
}

// factor factors the solution's sums. A dependent column is settled by the penalty if there is one, is dropped if drop
// is set, and is otherwise an error. e is the sums as they came, before [Solver.begin] changed their axes.
func (s *Solver) factor(e *model.Equations, drop bool) error {
	x, system := &s.solution, &s.system
	if err := system.factor(x, RankRule{Drop: drop || x.Ridge() > 0}); err != nil {
		return err
	}
	for _, d := range system.Dependent {
		if farOrigin := s.blamesOrigin(e, d); farOrigin || !system.Rule.Drop {
			return s.dependenceError(d.Combination, farOrigin)
		}
	}
	switch {
	case len(system.Dependent) == 0:
		return nil
	case x.Ridge() > 0:
		return s.regulariseDependent()
	}
	return s.dropDependent()
}

// substitute solves for γ and the RSS, bounds their errors, and converts γ to the caller's columns.
func (s *Solver) substitute() {
	x := &s.solution
	y := x.Y()
	right := s.lessHeld(x.Sums.G[gram.Triangle(y):][:y])
	x.Gamma = append(x.Gamma[:0], right...)
	s.system.solve(x.Gamma)

	x.TSS = x.TotalSquares()
	x.RSS = x.Sums.At(y, y)
	for _, j := range s.system.unknowns {
		x.RSS = x.RSS.AddMul(x.Gamma[j].Neg(), right[j])
	}
	for k, j := range x.Held() {
		x.Gamma[j] = s.heldGamma(k)
		x.RSS = x.RSS.AddMul(x.Gamma[j].Neg(), right[j].Add(x.Sums.At(y, j)))
	}
	s.boundFirst()
	s.convert()
}
