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

// The float64 rung factors G in plain float64. It is for large, well-conditioned systems, and has two forms. With
// model.Float64Sums the sums are in float64 too, and refinement from the rows makes the answer exact. With
// model.Float64Factors the sums are in double-double, and each solve is refined from them.

// errNeedsDoubleDouble says that factors in float64 prove too few digits.
var errNeedsDoubleDouble = errors.New("the equations are too ill-conditioned for float64")

// MostInflation is the largest variance inflation, G⁻¹ⱼⱼ·Gⱼⱼ, at which plain float64 serves for inference.
// It typically loses a few u times the inflation, and so keeps 11 digits.
const MostInflation = 4e3

// float64Factors are the factors of G in plain float64.
type float64Factors struct {
	matrix dense.Symmetric
	right  []float64 // scratch for a right-hand side
}

// inFloat64 reports whether the system is factored in float64.
func (s *System) inFloat64() bool { return s.basis.Precision.FactorsInFloat64() }

// factorInFloat64 factors G and finds the sensitivities. Unless the rank is settled, it returns errNeedsDoubleDouble
// if the factors do not prove 6 digits of the standard errors, and that no column is dependent.
func (s *System) factorInFloat64() error {
	if s.N == 0 {
		return errNeedsDoubleDouble
	}
	sums := &s.basis.Sums
	err := s.float64s.matrix.Factor(s.N, s.Limits, func(k int, row []float64) {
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
	diagonal := s.Sensitivity // holds G⁻¹ₖₖ until its root is taken
	eigenvalue := s.float64s.matrix.Diagonal(diagonal)
	s.inflation = 0
	for k, j := range s.unknowns {
		s.inflation = max(s.inflation, diagonal[k]*sums.Square(j))
		s.Sensitivity[k] = math.Sqrt(diagonal[k])
	}
	// A penalised fit has no standard errors, and [Solver.invert] can factor its sums again for the leverages. Its
	// constant is inflated wherever the reference is a rare level among many.
	tolerable := s.inflation <= MostInflation || s.penalised && s.sumsOutdoFactors()
	if s.Rule.Settled || tolerable && s.provesVariances(eigenvalue) && s.provesIndependence() {
		return nil
	}
	return errNeedsDoubleDouble
}

// provesVariances reports whether the factors in float64 give 6 digits of every standard error.
// The eigenvalue is at least the largest of G⁻¹.
//
// The sums and the elimination perturb entry (i, j) by at most eᵢeⱼ. That changes any zᵀG⁻¹z by at most the
// share (Σ eᵢ·sensitivity[i])² of itself, and also by at most Σeᵢ² times the largest eigenvalue of G⁻¹.
// In that sum, the growth can stand for the part that is due to the elimination. It is far less if most products are 0.
func (s *System) provesVariances(eigenvalue float64) bool {
	const tolerance = 2e-6 // of a variance, and so 1e-6 of its root
	sums := &s.basis.Sums
	var moved float64    // Σ eᵢ·sensitivity[i]
	var squares float64  // Σeᵢ²
	var fromSums float64 // the part of Σeᵢ² that is not due to the elimination
	for k, j := range s.unknowns {
		square := sums.Axes[j].Err + float64(s.N+2)*dd.U*sums.Square(j)
		moved += math.Sqrt(square) * s.Sensitivity[k]
		squares += square
		fromSums += sums.Axes[j].Err
	}
	if min(moved*moved, squares*eigenvalue) > tolerance {
		squares = fromSums + float64(s.N+2)*dd.U*s.float64s.matrix.Growth()
	}
	return min(moved*moved, squares*eigenvalue) <= tolerance
}

// provesIndependence reports whether the rounding of the columns' values is too small to have hidden a dependence.
// It changes a combination of length 1 by at most Σ StorageError·sensitivity, and half of that length must be left.
func (s *System) provesIndependence() bool {
	change := 0.0
	for k, sensitivity := range s.Sensitivity {
		change += s.StorageError(k) * sensitivity
	}
	return change < 0.5
}

// retryInDoubleDouble finds the first answer to equations that float64 has failed.
// It reads the rows again only if the sums themselves are in float64.
func (s *Solver) retryInDoubleDouble(e *model.Equations, answer func(*model.Equations) error) (err error) {
	if e.Precision == model.Float64Sums {
		e, err = s.rows.Sum(e.Model)
		if err != nil {
			return err
		}
	}
	precise := *e // shares the sums
	precise.Precision = model.DoubleDouble
	return answer(&precise)
}

// factoringError returns what factoring and solving add to the error of an entry of G, as a share of the lengths of its
// two columns. There is a rounding for every column, and once more for the division.
func (x *Solution) factoringError() float64 {
	steps := float64(x.Y() + 2)
	if x.Precision == model.Float64Sums {
		return 3 * dd.U * steps // once to eliminate, and once for each triangle that a solve applies
	}
	return eliminationError * steps // solveFromSums makes factors in float64 as good as these
}

// needsEveryDigit reports whether refinement must go on although rule 1 is met. A pass with sums in float64 gains few
// digits to spare, so such a fit is refined until every coefficient is within an ulp, however small its term.
// A step of an iteration has no such need.
func (s *Solver) needsEveryDigit() bool {
	return s.final && s.solution.Precision == model.Float64Sums && !s.caller.allDigits()
}

// solve replaces b with G⁻¹b.
func (f *float64Factors) solve(b []dd.Num) {
	f.right = f.right[:0]
	for _, v := range b {
		f.right = append(f.right, v.Hi)
	}
	f.matrix.Solve(f.right)
	for k, v := range f.right {
		b[k] = dd.Of(v)
	}
}

// sumsOutdoFactors reports whether the sums are in double-double and their factors in float64.
func (s *System) sumsOutdoFactors() bool { return s.basis.Precision == model.Float64Factors }

// solveFromSums replaces v with G⁻¹v, for sums in double-double whose factors are in float64. It refines from the sums,
// at six digits or more a step, until what is left is the rounding of their products with the answer, as it would be
// after elimination in double-double.
func (s *System) solveFromSums(v []dd.Num) {
	const leastGain = 1e4 // in the squared length of a step; steps that gain under two digits have reached the rounding
	right, step := slices.Clone(v), slices.Clone(v)
	clear(v)
	previous := math.Inf(1)
	for {
		s.solveByFactors(step)
		kernel.AddMul(v, dd.Of(1), step)
		size := dd.Dot(step, step).Hi
		worthAnother := size < previous/leastGain && size > dd.U2*dd.U2*dd.Dot(v, v).Hi
		if !worthAnother {
			return
		}
		copy(step, right)
		subtractProduct(step, s.basis.Sums.G, v)
		previous = size
	}
}

// subtractProduct takes g·v from r, for a symmetric matrix g that is stored as its lower triangle.
func subtractProduct(r, g, v []dd.Num) {
	for j := range v {
		row := g[gram.Triangle(j):][:j+1]
		kernel.AddMul(r[:j+1], v[j].Neg(), row)
		var sums [4]dd.Num // which need not wait for each other
		for i, entry := range row[:j] {
			if entry.Hi != 0 {
				sums[i%len(sums)] = sums[i%len(sums)].AddMul(entry, v[i])
			}
		}
		for _, sum := range sums {
			r[j] = r[j].Sub(sum)
		}
	}
}

// defersInverse reports whether the standard errors of x follow from its factors alone. The
// whole inverse of a wide fit is large, so it then waits until something else needs it. That halves the time
// of a fit and its standard errors, for a factor with 1,000 levels.
func defersInverse(x *Solution) bool {
	return x.Precision.FactorsInFloat64() && x.Conversion == nil && !x.HasImpliedConstant()
}

// sensitivitiesIfDeferred returns √G⁻¹ⱼⱼ for each of the caller's columns if x defers its inverse, and otherwise nil.
// x must be the last solution that s factored.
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

// deferInverse gives v only its diagonal, and leaves the matrix to [Inverse.Complete].
func (s *Solver) deferInverse(v *Inverse, x *Solution) error {
	sensitivities := x.sensitivities
	if sensitivities == nil { // as in a loaded fit
		err := s.system.factor(x, RankRule{Settled: true})
		if err == nil {
			sensitivities = s.sensitivitiesIfDeferred(x)
		} else if !tampered(err) {
			return err
		}
	}
	v.deferred.Store(x)
	v.diagonal = make([]dd.Num, x.Y())
	for j, root := range sensitivities {
		v.diagonal[j] = dd.Product(root, root).Ldexp(-2 * model.Headroom)
	}
	return nil
}

// tampered reports whether err, from factoring a finished fit again, says that float64 no longer serves for it.
// That happens only if a saved fit has been altered. Its inverse is then left as zeros.
func tampered(err error) bool { return err == errNeedsDoubleDouble }

// invertInto puts the inverse in a matrix g of the given width, at the rows and columns of the unknowns.
func (f *float64Factors) invertInto(g []dd.Num, width int, unknowns []int, limits parallel.Limits) error {
	const tile = 64 // half of the triangle is read down its columns, so it is copied in squares that stay in the cache
	lower, err := f.matrix.Inverse(limits)
	if err != nil {
		return err
	}
	n := len(unknowns)
	return parallel.Try(n, tile, limits.Workers, g, func(g []dd.Num, from, to int) error {
		for first := 0; first < n; first += tile {
			if err := limits.Watch.Err(); err != nil {
				return err
			}
			for k := from; k < to; k++ {
				for l := first; l < min(first+tile, n); l++ {
					g[unknowns[k]*width+unknowns[l]].Hi = lower.Data[max(k, l)*lower.Stride+min(k, l)]
				}
			}
		}
		return nil
	})
}
