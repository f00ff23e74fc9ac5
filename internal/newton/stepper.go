package newton

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dense"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// A Float64Step is one of Newton's steps in plain float64.
type Float64Step struct {
	To       *refit.Predictor // where it ends
	Number   int              // from 0, in its stage, not counting chord steps
	Size     float64          // a bound on the change in any fitted value, in units of the Scale if there is one
	Previous float64          // the size of the step before, or +Inf
	chord    bool             // it took the Hessian of an earlier step
}

// A stepper finds float64 steps. It works in the centred and scaled working columns z of the solution that it steps
// from, and solves H·step = g, for the Hessian H = Σ curvature·z·zᵀ and the gradient g = Σ score·z.
//
// Summing H costs the square of the width, and g only the width. So a chord step sums g alone, and takes the last H.
type stepper struct {
	problem   *refit.Problem
	objective Objective
	ridge     float64
	hessian   dense.Symmetric
	share     float64 // the part of the rows that the Hessian is of, or 0 if there is none
}

// slopeSums are the equations of a step, summed over some of the rows.
type slopeSums struct {
	triangle []float64 // the lower triangle of H by rows, with g as one more row; for a chord step, only that row
	reach    []float64 // the largest |z| in each column
}

func newSlopeSums(columns int, chord bool) slopeSums {
	size := gram.Triangle(columns + 1)
	if chord {
		size = columns + 1
	}
	return slopeSums{triangle: make([]float64, size), reach: make([]float64, columns)}
}

// gradient returns g, in the sums' own memory.
func (s *slopeSums) gradient() []float64 {
	n := len(s.reach)
	return s.triangle[len(s.triangle)-(n+1):][:n]
}

func (s *slopeSums) merge(other *slopeSums) {
	kernel.AddScaled(s.triangle, 1, other.triangle)
	for k, v := range other.reach {
		s.reach[k] = max(s.reach[k], v)
	}
}

// step returns Newton's step from a solution, or a chord step. Its error is ErrGaveUp, unless the fit is cancelled.
func (s *stepper) step(from *refit.Predictor, chord bool) (Float64Step, error) {
	columns := from.Unknowns()
	sums, err := s.sum(from, columns, chord)
	if err != nil {
		return Float64Step{}, giveUp(err)
	}
	s.addRidge(sums, from, columns, chord)
	if !chord {
		if err := s.factor(sums); err != nil {
			return Float64Step{}, giveUp(err)
		}
		s.share = 1
	}
	change := sums.gradient()
	s.hessian.Solve(change)
	for k := range change {
		change[k] *= s.share
	}
	s.hold(change, from, columns)

	size := 0.0
	for k, v := range change {
		size += math.Abs(v) * sums.reach[k]
	}
	if !dd.Finite(size) {
		return Float64Step{}, ErrGaveUp
	}
	return Float64Step{To: from.Moved(columns, change), Size: size, chord: chord}, nil
}

// sum makes the one pass over the rows that a step needs.
func (s *stepper) sum(from *refit.Predictor, columns []int, chord bool) (slopeSums, error) {
	base := from.Base()
	return rows.Reduce(s.problem.Rows, rows.Pass{}, rows.Reduction[slopeSums]{
		Start: func() slopeSums { return newSlopeSums(len(columns), chord) },
		Add: func(part *slopeSums, b *rows.Block) error {
			z, err := from.Rounded(b, columns, part.reach)
			if err != nil {
				return err
			}
			score, curvature := s.objective.Slopes(b, base, from.Combine(b, columns, z))
			if !chord {
				return b.AddDerivatives(part.triangle, len(columns), score, curvature)
			}
			for k := range columns {
				part.triangle[k] += kernel.Inner(score, z.Row(k, b.Rows))
			}
			return nil
		},
		Merge: (*slopeSums).merge,
	})
}

// addRidge adds the slope and curvature of the ridge penalty to the sums.
func (s *stepper) addRidge(sums slopeSums, from *refit.Predictor, columns []int, chord bool) {
	if s.ridge == 0 {
		return
	}
	gradient := sums.gradient()
	for k, j := range columns {
		if j == gram.Ones || from.Penalty().Covers(j) { // the constant has no penalty, and the squares come below
			continue
		}
		// A ridge fit takes its powers about 0, so a step of 1 in working column j adds 2^exp to the caller's cⱼ alone.
		exp := -from.Sums.Axes[j].Exp
		gradient[k] -= dd.Ldexp(s.ridge*from.Coef[j], exp)
		if !chord {
			sums.triangle[gram.Triangle(k)+k] += dd.Ldexp(s.ridge, 2*exp)
		}
	}
	s.addSquares(sums, from, columns, chord)
}

// addSquares adds the slope and curvature of the ridge penalty on the terms that have a factor.
func (s *stepper) addSquares(sums slopeSums, from *refit.Predictor, columns []int, chord bool) {
	if from.Penalty() == nil {
		return
	}
	places := make([]int, from.Y()) // among the columns, which under a penalty are all but the constant
	for k, j := range columns {
		places[j] = k
	}
	gradient := sums.gradient()
	var values []float64 // of a square's entries, for the working columns
	for _, square := range from.Penalty().Squares() {
		weight := s.ridge * square.Weight.Hi
		slope := weight * square.At(from.OwnCoef()).Hi
		values = values[:0]
		for _, e := range square.Entries {
			value := dd.Ldexp(e.Value.Hi, -from.Sums.Axes[e.Column].Exp)
			values = append(values, value)
			k := places[e.Column]
			gradient[k] -= slope * value
			if chord {
				continue
			}
			for i, earlier := range values {
				l := places[square.Entries[i].Column]
				sums.triangle[gram.Triangle(max(k, l))+min(k, l)] += weight * value * earlier
			}
		}
	}
}

// factor factors H. It fails unless H is positive definite.
func (s *stepper) factor(sums slopeSums) error {
	return s.hessian.Factor(len(sums.reach), s.problem.Limits(), func(i int, row []float64) {
		for k := range row {
			row[k] = sums.triangle[gram.Triangle(i+k)+i]
		}
	})
}

// hold turns a free step into the best one that gives a held coefficient its value, if the problem holds one.
// That coefficient changes by aᵀ·step, for some vector a, and the cheapest way to change it is along H⁻¹a.
func (s *stepper) hold(change []float64, from *refit.Predictor, columns []int) {
	held := s.problem.Held
	if held == nil {
		return
	}
	unit := make([]float64, len(from.OwnCoef()))
	unit[held.Column-1] = 1
	row := from.ContrastRow(unit)
	a := make([]float64, len(columns))
	way := make([]float64, len(columns))
	for k, j := range columns {
		a[k] = row[j].Hi
	}
	copy(way, a)
	s.hessian.Solve(way)
	excess := from.Coef[held.Column] - held.Value + kernel.Inner(a, change)
	kernel.AddScaled(change, -excess/kernel.Inner(a, way), way)
}
