package glm

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/newton"
	"github.com/lsq/lsq/internal/refit"
)

// ridgePenalty returns the ridge penalty at a point. Like the solver, it spares the column that serves as the constant.
func (l *likelihood) ridgePenalty(at newton.Point) (sum float64) {
	if l.ridge == 0 || at == nil {
		return 0
	}
	coef, levels := at.Coef(), at.Latest().Penalty()
	for k, c := range coef {
		if column := k + 1; column != at.Latest().Constant && !levels.Covers(column) {
			sum += l.ridge * c * c
		}
	}
	var squares dd.Num // whose signs differ
	for _, square := range levels.Squares() {
		v := square.At(coef)
		squares = squares.AddMul(v.Mul(square.Weight), v)
	}
	sum += l.ridge * squares.Hi
	return sum
}

// addFirth turns the equations of a plain step, which have just been summed, into those of Firth's step.
// It returns Firth's penalty, −ln det(information), which is +Inf where the information is singular.
func (l *likelihood) addFirth() (float64, error) {
	plain, err := l.Solve()
	if refit.Undetermined(err) {
		return math.Inf(1), nil
	}
	if err != nil {
		return 0, err
	}
	penalty := -l.problem.LogDet()
	l.response.from = l.response.at // the move has been described already
	l.response.leverages, err = infer.New(&plain.Solution, infer.Classical).Leverages(l.problem.Rows)
	if err != nil {
		return 0, err
	}
	return penalty, l.problem.Sum(&l.response)
}

// addFirthSlopes adds the slopes of Firth's penalty to those of a batch, for each unit of a row's weight.
//
// The slope of ½·ln det(information) is Σ h·x·(ln curvature)′/2, over the rows' leverages h.
// That is the score of h/2 more of each outcome in every row, and the step takes the curvature of those too.
func (r *response) addFirthSlopes(v *batch) error {
	leverages, err := r.leverages(v.block)
	if err != nil {
		return err
	}
	for i, leverage := range leverages {
		h := leverage * r.unit * v.curvature[i]
		score, curvature := r.family.firth(v, i)
		v.score[i] += h * score
		v.curvature[i] += h * curvature
	}
	return nil
}
