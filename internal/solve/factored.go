package solve

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// After a solve, a Solver still holds the factors of G. This file has what can be asked of them.

// Sensitivity returns the largest √G⁻¹ⱼⱼ of the last solve, which is about its condition number.
func (s *Solver) Sensitivity() float64 { return slices.Max(s.system.byColumn) }

// SensitivityOf returns √G⁻¹ⱼⱼ for the caller's column j, in the last solve. The model must have no origins.
func (s *Solver) SensitivityOf(j int) float64 { return s.sensitivityOf(&s.solution, j) }

// sensitivityOf returns √G⁻¹ⱼⱼ for the caller's column j of x, which must be the last solution that s factored.
func (s *Solver) sensitivityOf(x *Solution, j int) float64 {
	if j != x.Constant {
		return s.system.byColumn[j]
	}
	// The constant takes up every shift, so its coefficient is a combination aᵀγ, whose sensitivity is √(aᵀG⁻¹a).
	n := x.Y()
	s.step = gram.Zeroed(s.step, 2*n)
	a, solved := s.step[:n], s.step[n:]
	for k := range a {
		a[k] = dd.Of(-x.Sums.Axes[k].Shift)
	}
	a[gram.Ones] = dd.Of(1)
	a[j] = dd.Num{}
	copy(solved, a)
	s.system.solve(solved)
	return math.Sqrt(dd.Dot(solved, a).Hi) / math.Abs(x.Sums.Axes[j].Shift)
}

// LogDet returns ln det(MᵀWM) for the model matrix M of the last solve, less a constant.
// Shifts and centres leave a determinant as it is, so only the scales of the columns have to be undone.
func (s *Solver) LogDet() float64 {
	x := &s.solution
	exp := 0
	for _, j := range x.Unknowns() {
		exp += 2*x.Sums.Axes[j].Exp + x.Sums.WeightExp
	}
	return s.system.logDet() + float64(exp)*math.Ln2
}

// Hold moves the last solution to the best one in which the coefficient of column j has the given value. Afterwards
// the solution is good only for predicting: its RSS and its error bound are those from before the move.
//
// If the coefficient is aᵀγ, the move is along G⁻¹a.
func (s *Solver) Hold(j int, value float64) {
	x := &s.solution
	unit := make([]float64, x.Model.Width())
	unit[j-1] = 1
	a := x.ContrastRow(unit)
	coef := dd.Dot(a, x.Gamma).AddMul(a[gram.Ones], dd.Of(x.YAxis().Shift))
	excess := coef.Plus(-dd.Ldexp(value, -x.YAxis().Exp))

	direction := slices.Clone(a)
	s.system.solve(direction)
	kernel.AddMul(x.Gamma, excess.Div(dd.Dot(a, direction)).Neg(), direction)
	x.FollowGamma()
}
