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
	"sync"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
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

// New returns a solver that uses the factoring.
func New(f Factoring) *Solver { return &Solver{system: System{factoring: f}} }

var solvers = sync.Pool{New: func() any { return New(NewFactoring()) }}

// Open returns a solver from a pool. Close it afterwards.
func Open() *Solver { return solvers.Get().(*Solver) }

// Close keeps the memory for another call.
func (s *Solver) Close() {
	s.rows, s.solution.Model, s.system.basis, s.system.options = nil, nil, nil, nil
	s.solution.Sums.Absorbed, s.solution.Offsets, s.system.Watch, s.system.rough.Watch = nil, nil, check.Watch{}, check.Watch{}
	solvers.Put(s)
}

// Solve solves the normal equations of the rows, under the options that bear on
// solving. The solution is valid until the solver is used again, or is closed.
func (s *Solver) Solve(e *model.Equations, rows Rows, options *option.Set) (*Solution, error) {
	s.final = true
	return s.solve(e, rows, options)
}

// Step is Solve for one step of an iteration. The next step corrects it, so it does without the last rung, and without vouching.
func (s *Solver) Step(e *model.Equations, rows Rows, options *option.Set) (*Solution, error) {
	s.final = false
	return s.solve(e, rows, options)
}

func (s *Solver) solve(e *model.Equations, rows Rows, options *option.Set) (*Solution, error) {
	s.rows, s.system.options, s.exactPowers, s.lightest, s.fixed = rows, options, false, lightest{}, fixed{}
	s.system.Watch = options.Watch
	if err := e.Model.CheckCount(e.Sums.Count, options.NeedsRank() && !e.Faded); err != nil {
		return nil, err
	}
	firstAnswer := s.firstAnswer
	if options.Ridge > 0 || options.Has(option.Bounds) {
		firstAnswer = s.constrainedAnswer
	}
	if err := firstAnswer(e, options); err != nil {
		return nil, err
	}
	if err := s.refineIfNeeded(); err != nil {
		return nil, err
	}
	if err := s.round(); err != nil {
		return nil, err
	}
	s.solution.Offsets = s.solution.Sums.Offsets(s.solution.Gamma)
	if s.solution.sensitivities = nil; defers(&s.solution) {
		s.solution.sensitivities = s.roughSensitivities(&s.solution)
	}
	return &s.solution, nil
}

// Sensitivity returns the largest √G⁻¹ⱼⱼ of the last solve, which is about its condition number.
func (s *Solver) Sensitivity() float64 { return slices.Max(s.system.byColumn) }

// LogDet returns ln det(MᵀWM) for the last solve, less a constant. Shifts and centres leave a determinant as it is, and scales do not.
func (s *Solver) LogDet() float64 {
	x, exp := &s.solution, 0
	for _, j := range x.Unknowns() {
		exp += 2*x.Sums.Axes[j].Exp + x.Sums.WeightExp
	}
	return s.system.factors.LogDet() + float64(exp)*math.Ln2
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
func (s *Solver) firstAnswer(e *model.Equations, options *option.Set) (err error) {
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
	s.begin(e, constant, nil)
	err = s.factor(e, options.Has(option.DropDependent))
	if err == errTooRough {
		if e.Sums.Rough {
			if e, err = s.rows.Sum(e.Model); err != nil {
				return err
			}
		}
		e.Wide = false
		return s.firstAnswer(e, options)
	} else if err != nil {
		return err
	}
	s.substitute()
	return nil
}

// begin starts a solution from a copy of the sums.
func (s *Solver) begin(e *model.Equations, constant int, c *Constraints) {
	x := &s.solution
	s.system.Poll()
	x.Equations.Set(e)
	s.system.Poll()
	x.Constant, x.Constraints, x.Dropped, x.Skipped, x.Unresolved = constant, c, nil, nil, false
	// Only a constant can take up the shifts.
	for j := 1; !x.HasConstant() && j <= x.Y(); j++ {
		x.Sums.SetShift(j, 0)
	}
	s.addPenalty()
	x.Sums.Normalise()
	s.system.Poll()
	s.makeRoomForHeld()
	x.Convert()
}

// factor takes the sums apart, and deals with any dependent columns. e is the sums as they came.
func (s *Solver) factor(e *model.Equations, drop bool) error {
	x, system := &s.solution, &s.system
	if !system.factor(x, RankRule{Drop: drop || x.Ridge() > 0}) {
		return errTooRough
	}
	for _, d := range system.Dependent {
		if blamed := s.blamesOrigin(e, d); blamed || !system.Rule.Drop {
			return system.describe(d.Combination, blamed)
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

	x.RSS, x.TSS = x.Sums.At(y, y), x.totalSquares()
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

// totalSquares is the variation in y: about its mean if the statistics have a constant, and otherwise about 0.
func (x *Solution) totalSquares() dd.Num {
	y := x.Y()
	squares, sum, weight := x.Sums.At(y, y), x.Sums.At(y, gram.Ones), x.Sums.At(gram.Ones, gram.Ones)
	switch shift := x.YAxis().Shift; {
	case x.Absorbs():
		_, between := x.Sums.Between(y)
		return squares.Add(between)
	case x.Implied():
		return squares.Add(sum.Scaled(2).Add(weight.Times(shift)).Times(shift))
	case x.HasConstant():
		return squares.AddMul(sum.Neg(), sum.Div(weight))
	}
	return squares
}
