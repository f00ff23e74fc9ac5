package solve

import (
	"errors"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dense"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
)

// The rough rung works in plain float64. It is for large, well-conditioned systems, whose answers refinement then makes exact.

// errNeedsDoubleDouble says that factors in float64 prove too few digits.
var errNeedsDoubleDouble = errors.New("the equations are too ill-conditioned for float64")

// retryInDoubleDouble is firstAnswer for equations that float64 has failed. Only sums in float64 need the rows again.
func (s *Solver) retryInDoubleDouble(e *model.Equations) (err error) {
	if e.Precision == model.Float64Sums {
		if e, err = s.rows.Sum(e.Model); err != nil {
			return err
		}
	}
	precise := *e // which shares the sums
	precise.Precision = model.DoubleDouble
	return s.firstAnswer(&precise)
}

// defersInverse reports whether the standard errors of x follow from its factors alone. The
// whole inverse of a wide fit is large, so it then waits until something else needs it.
func defersInverse(x *Solution) bool {
	return x.Precision.FactorsInFloat64() && x.Conversion == nil && !x.Implied()
}

// sensitivitiesIfDeferred returns √G⁻¹ⱼⱼ for each of the caller's columns if x, which was the last to be factored, defers its inverse.
func (s *Solver) sensitivitiesIfDeferred(x *Solution) []float64 {
	if !defersInverse(x) {
		return nil
	}
	all := make([]float64, x.Y())
	all[gram.Ones] = s.system.byColumn[gram.Ones]
	for j := 1; j < x.Y(); j++ {
		all[j] = s.sensitivityOf(x, j)
	}
	return all
}

// float64Factors are those of rough sums.
type float64Factors struct {
	dense.Symmetric
	right []float64
}

// solve replaces b with G⁻¹b.
func (f *float64Factors) solve(b []dd.Num) {
	f.right = f.right[:0]
	for _, v := range b {
		f.right = append(f.right, v.Hi)
	}
	f.Symmetric.Solve(f.right)
	for k, v := range f.right {
		b[k] = dd.Of(v)
	}
}

// polish is solve for sums in double-double that have rough factors. It refines from the sums, at six digits or more
// a step, until what is left is the rounding of their products with the answer, as it would be after elimination.
func (s *System) polish(v []dd.Num) {
	g, right, step := s.basis.Sums.G, slices.Clone(v), slices.Clone(v)
	clear(v)
	for previous := math.Inf(1); ; {
		s.solveByFactors(step)
		kernel.AddMul(v, dd.Of(1), step)
		size := dd.Dot(step, step).Hi
		if !(size < previous/1e4 && size > dd.U2*dd.U2*dd.Dot(v, v).Hi) {
			return
		}
		copy(step, right)
		for j := range v {
			row := g[gram.Triangle(j):][:j+1]
			kernel.AddMul(step[:j+1], v[j].Neg(), row)
			for i, entry := range row[:j] {
				if entry.Hi != 0 {
					step[j] = step[j].AddMul(entry.Neg(), v[i])
				}
			}
		}
		previous = size
	}
}

// invertInto puts the inverse in a matrix of that width, at the rows and columns of the unknowns.
func (f *float64Factors) invertInto(g []dd.Num, width int, unknowns []int, limits parallel.Limits) error {
	const tile = 64
	inverse, err := f.Inverse(limits)
	if err != nil {
		return err
	}
	return parallel.Try(len(unknowns), tile, limits.Workers, g, func(g []dd.Num, from, to int) error {
		for first := 0; first < len(unknowns); first += tile {
			if err := limits.Watch.Err(); err != nil {
				return err
			}
			for k := from; k < to; k++ {
				for l := first; l < min(first+tile, len(unknowns)); l++ {
					g[unknowns[k]*width+unknowns[l]].Hi = inverse.Data[max(k, l)*inverse.Stride+min(k, l)]
				}
			}
		}
		return nil
	})
}

// MostInflation is the largest G⁻¹ⱼⱼ·Gⱼⱼ at which plain float64 serves for inference. It typically loses a few u times that, and so keeps 11 digits.
const MostInflation = 4e3

// factorInFloat64 returns errNeedsDoubleDouble unless the factors prove 6 digits of the standard errors, and that no column is dependent.
//
// The sums and the elimination perturb entry (i, j) by at most eᵢeⱼ. That changes any zᵀG⁻¹z by at most the
// share (Σ eᵢ·sensitivity[i])² of itself, and also by at most Σeᵢ² times the largest eigenvalue of G⁻¹.
// In that sum, the growth can stand for the part that is due to the elimination. It is far less if most products are 0.
func (s *System) factorInFloat64() error {
	if s.N == 0 {
		return errNeedsDoubleDouble
	}
	sums := &s.basis.Sums
	err := s.float64s.Factor(s.N, s.Limits, func(k int, row []float64) {
		for l, j := range s.unknowns[k:] {
			row[l] = sums.At(s.unknowns[k], j).Hi
		}
	})
	if err == dense.ErrIndefinite {
		return errNeedsDoubleDouble
	}
	if err != nil {
		return err
	}
	eigenvalue := s.float64s.Diagonal(s.Sensitivity)
	var moved, squares, errors, inflation, stored float64
	for k, j := range s.unknowns {
		square := sums.Axes[j].Err + float64(s.N+2)*dd.U*sums.Square(j)
		errors += sums.Axes[j].Err
		inflation, s.Sensitivity[k] = max(inflation, s.Sensitivity[k]*sums.Square(j)), math.Sqrt(s.Sensitivity[k])
		moved, squares, stored = moved+math.Sqrt(square)*s.Sensitivity[k], squares+square, stored+s.StorageError(k)*s.Sensitivity[k]
	}
	if min(moved*moved, squares*eigenvalue) > 2e-6 {
		squares = errors + float64(s.N+2)*dd.U*s.float64s.Growth()
	}
	proven := inflation <= MostInflation && min(moved*moved, squares*eigenvalue) <= 2e-6 && stored < 0.5
	if !proven && !s.Rule.Settled {
		return errNeedsDoubleDouble
	}
	return nil
}
