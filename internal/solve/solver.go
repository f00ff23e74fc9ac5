// Package solve turns normal equations into a [Solution] that meets the accuracy
// contract of docs/accuracy.md. It bounds the error of a first answer, refines that
// from the rows until the bound is small enough, and applies penalties and bounds.
//
// The contract's rule 1 is that each coefficient is within one ulp of the exact one,
// or is off by a term below 1e-18 of T, the larger of ‖y‖ and the largest term.
//
// G = ZᵀWZ is the matrix of the equations in the working columns z of a
// model.Basis, γ are the coefficients of those, and u = 2⁻⁵³.
package solve

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
)

// Rows are what the solver may ask of the data, beyond its first sums.
type Rows interface {
	// Sum returns the normal equations for the same model without its origins.
	Sum(m *model.Model) (*model.Equations, error)
	// Gradient returns ZᵀWr and rᵀWr for the residuals of gamma, or nil if the rows are gone.
	// With exactPowers set, the powers in Z are taken to three parts.
	Gradient(b *model.Basis, gamma []dd.Num, exactPowers bool) (gram.Gradient, error)
}

// A Solver is the working memory of one solve at a time.
type Solver struct {
	pool        *Pool
	settings    Settings
	rows        Rows
	exactPowers bool
	final       bool // the answer goes to the caller
	lightest    lightest

	solution Solution // under construction
	system   System
	fixed    fixed
	bound    errorBound
	caller   callerCoef
	step     []dd.Num
}

// Solve solves the normal equations of the rows, under the settings.
// The solution is valid until the solver is used again, or is closed.
func (s *Solver) Solve(e *model.Equations, rows Rows, settings *Settings) (*Solution, error) {
	s.final = true
	return s.solve(e, rows, settings)
}

// Step is Solve for one step of an iteration. The next step corrects it, so it does without the last rung, and without vouching.
func (s *Solver) Step(e *model.Equations, rows Rows, settings *Settings) (*Solution, error) {
	s.final = false
	return s.solve(e, rows, settings)
}

func (s *Solver) solve(e *model.Equations, rows Rows, settings *Settings) (*Solution, error) {
	s.rows = rows
	s.settings = *settings
	s.system.Limits = settings.Limits
	s.exactPowers = false
	s.lightest = lightest{}
	s.fixed = fixed{}
	if err := e.Model.CheckCount(e.Sums.Count, settings.Demands().FullRank && !e.Faded); err != nil {
		return nil, err
	}
	firstAnswer := s.firstAnswer
	if settings.constrained() {
		firstAnswer = s.constrainedAnswer
	}
	if err := firstAnswer(e); err != nil {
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
	x.Offsets = x.LevelOffsets(x.Gamma)
	x.sensitivities = s.sensitivitiesIfDeferred(x)
	return x, nil
}

// Sensitivity returns the largest √G⁻¹ⱼⱼ of the last solve, which is about its condition number.
func (s *Solver) Sensitivity() float64 { return slices.Max(s.system.byColumn) }

// LogDet returns ln det(MᵀWM) for the last solve, less a constant. Shifts and centres leave a determinant as it is, and scales do not.
func (s *Solver) LogDet() float64 {
	x, exp := &s.solution, 0
	for _, j := range x.Unknowns() {
		exp += 2*x.Sums.Axes[j].Exp + x.Sums.WeightExp
	}
	return s.system.logDet() + float64(exp)*math.Ln2
}

// Hold moves the last solution to the best one in which column j has that coefficient. Then it only predicts.
// For that coefficient aᵀγ, the move is along G⁻¹a.
func (s *Solver) Hold(j int, value float64) {
	x, unit := &s.solution, make([]float64, s.solution.Model.Width())
	unit[j-1] = 1
	a := x.WorkingRow(unit)
	miss := dd.Dot(a, x.Gamma).AddMul(a[gram.Ones], dd.Of(x.YAxis().Shift)).Plus(-dd.Ldexp(value, -x.YAxis().Exp))
	way := slices.Clone(a)
	s.system.solve(way)
	kernel.AddMul(x.Gamma, miss.Div(dd.Dot(a, way)).Neg(), way)
	x.FollowGamma()
}

// SensitivityOf returns √G⁻¹ⱼⱼ for the last solve, as the caller's column j has it. The model must have no origins.
func (s *Solver) SensitivityOf(j int) float64 { return s.sensitivityOf(&s.solution, j) }

func (s *Solver) sensitivityOf(x *Solution, j int) float64 {
	if j != x.Constant {
		return s.system.byColumn[j]
	}
	row := gram.Zeroed(s.step, x.Y()) // the constant's coefficient is this combination of γ
	for k := range row {
		row[k] = dd.Of(-x.Sums.Axes[k].Shift)
	}
	row[gram.Ones], row[j] = dd.Of(1), dd.Num{}
	s.step = append(row, row...)
	s.system.solve(s.step[:x.Y()])
	return math.Sqrt(dd.Dot(s.step[:x.Y()], s.step[x.Y():]).Hi) / math.Abs(x.Sums.Axes[j].Shift)
}

// firstAnswer solves from the sums alone. Only a constant can take up the origins, so without one they are given up.
func (s *Solver) firstAnswer(e *model.Equations) (err error) {
	constant := e.FindConstant()
	if constant == model.NoColumn {
		constant = e.ImpliedConstant()
	}
	if constant == model.NoColumn && e.Model.Origins != nil && e.Model.Effects == 0 {
		if e, err = s.rows.Sum(e.Model.Uncentred()); err != nil {
			return err
		}
		constant = e.FindConstant()
	}
	if err := s.begin(e, constant, nil); err != nil {
		return err
	}
	err = s.factor(e, s.settings.DropDependent)
	if err == errNeedsDoubleDouble {
		return s.retryInDoubleDouble(e)
	}
	if err != nil {
		return err
	}
	s.substitute()
	return nil
}

// begin starts a solution from a copy of the sums.
func (s *Solver) begin(e *model.Equations, constant int, c *Constraints) error {
	x, watch := &s.solution, s.settings.Limits.Watch
	if err := watch.Err(); err != nil {
		return err
	}
	x.Equations.Set(e)
	x.Constant = constant
	x.Constraints = c
	x.Dropped, x.Skipped = nil, nil
	x.Unresolved = false
	if !x.HasConstant() { // as only a constant can take up the shifts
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

// factor takes the sums apart, and deals with any dependent columns. e is the sums as they came.
func (s *Solver) factor(e *model.Equations, drop bool) error {
	x, system := &s.solution, &s.system
	if err := system.factor(x, RankRule{Drop: drop || x.Ridge() > 0}); err != nil {
		return err
	}
	for _, d := range system.Dependent {
		if blamed := s.blamesOrigin(e, d); blamed || !system.Rule.Drop {
			return s.describe(d.Combination, blamed)
		}
	}
	switch {
	case len(system.Dependent) == 0:
		return nil
	case x.Ridge() > 0:
		return s.shareOut()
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

	x.RSS, x.TSS = x.Sums.At(y, y), x.TotalSquares()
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
