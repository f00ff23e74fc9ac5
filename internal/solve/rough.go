package solve

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dense"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// The rough rung works in plain float64. It is for large, well-conditioned systems, whose answers refinement then makes exact.

var errTooRough = errors.New("rough sums will not do")

// roughFactors are those of rough sums.
type roughFactors struct {
	dense.Symmetric
	right []float64
}

// Solve implements [Factors], for one column.
func (f *roughFactors) Solve(b []dd.Num, _ int) {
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
func (f *roughFactors) invertInto(g []dd.Num, width int, unknowns []int) {
	const tile = 64
	inverse := f.Inverse()
	gram.Each(len(unknowns), tile, 0, g, func(g []dd.Num, from, to int) {
		for first := 0; first < len(unknowns); first += tile {
			f.Poll()
			for k := from; k < to; k++ {
				for l := first; l < min(first+tile, len(unknowns)); l++ {
					g[unknowns[k]*width+unknowns[l]].Hi = inverse.Data[max(k, l)*inverse.Stride+min(k, l)]
				}
			}
		}
	})
}

// MostInflation is the largest G⁻¹ⱼⱼ·Gⱼⱼ at which plain float64 serves for inference. It typically loses a few u times that, and so keeps 11 digits.
const MostInflation = 4e3

// factorRoughly reports whether the factors prove 6 digits of the standard errors, and that no column is dependent.
//
// The sums and the elimination perturb entry (i, j) by at most eᵢeⱼ. That changes any zᵀG⁻¹z by at most the
// share (Σ eᵢ·sensitivity[i])² of itself, and also by at most Σeᵢ² times the largest eigenvalue of G⁻¹.
// In that sum, the growth can stand for the part that is due to the elimination. It is far less if most products are 0.
func (s *System) factorRoughly() bool {
	sums, goroutines := &s.basis.Sums, 0
	if s.options != nil {
		goroutines = s.options.Workers
	}
	if s.rough.Watch = s.Watch; s.N == 0 || !s.rough.Factor(s.N, goroutines, func(k int, row []float64) {
		for l, j := range s.unknowns[k:] {
			row[l] = sums.At(s.unknowns[k], j).Hi
		}
	}) {
		return false
	}
	eigenvalue := s.rough.Diagonal(s.Sensitivity)
	var moved, squares, errors, inflation, stored float64
	for k, j := range s.unknowns {
		square := sums.Axes[j].Err + float64(s.N+2)*dd.U*sums.Square(j)
		errors += sums.Axes[j].Err
		inflation, s.Sensitivity[k] = max(inflation, s.Sensitivity[k]*sums.Square(j)), math.Sqrt(s.Sensitivity[k])
		moved, squares, stored = moved+math.Sqrt(square)*s.Sensitivity[k], squares+square, stored+s.StorageError(k)*s.Sensitivity[k]
	}
	if min(moved*moved, squares*eigenvalue) > 2e-6 {
		squares = errors + float64(s.N+2)*dd.U*s.rough.Growth()
	}
	return s.Rule.Settled || inflation <= MostInflation && min(moved*moved, squares*eigenvalue) <= 2e-6 && stored < 0.5
}

// solveRoughly returns the solution of a square system, or nil if it is small, ill-conditioned, or not certain to the last digit.
func (q *square) solveRoughly() []float64 {
	const leastRows, probes, margin = 16, 3, 1e4
	var factors dense.General
	n := q.n
	if n < leastRows || !factors.Factor(q.a, n) {
		return nil
	}
	// For a random v, ‖a⁻¹v‖ is about the Frobenius norm of a⁻¹. It is less by the margin, at each probe, once in 1e12.
	step, inverse := make([]float64, n), 0.0
	random := rand.New(rand.NewPCG(1, 2))
	for range probes {
		for i := range step {
			step[i] = random.NormFloat64()
		}
		factors.Solve(step)
		inverse = max(inverse, margin*math.Sqrt(kernel.Inner(step, step)))
	}
	condition := inverse * math.Sqrt(kernel.Inner(q.a, q.a)) // which bounds the sum in nearlySingular
	if !(condition*dd.U < 0.5) {
		return nil
	}
	x, r, previous := make([]dd.Num, n), make([]dd.Num, n), math.Inf(1)
	for range 12 {
		q.residuals(r, x)
		for i, v := range r {
			step[i] = v.Hi
		}
		factors.Solve(step)
		rounded, least := make([]float64, n), math.Inf(1)
		for j := range x {
			x[j] = x[j].Plus(step[j])
			rounded[j], least = x[j].Hi, min(least, math.Abs(x[j].Hi))
		}
		// While the steps shrink, what is left is less than the last.
		size, noise := gram.Largest(step), condition*residualError*gram.Largest(rounded)
		if shrinks := size < previous/16; shrinks && size+noise <= withinUlp*least {
			return rounded
		} else if !shrinks || size <= noise {
			return q.withZeros(rounded, size+noise)
		}
		previous = size
	}
	return nil
}

// withZeros sets the unknowns that are within their error to 0. It returns x if that solves the system exactly, and otherwise nil.
func (q *square) withZeros(x []float64, bound float64) []float64 {
	exact, r := make([]dd.Num, q.n), make([]dd.Num, q.n)
	for j, v := range x {
		if math.Abs(v) <= bound {
			x[j] = 0
		}
		exact[j].Hi = x[j]
	}
	if q.residuals(r, exact); slices.ContainsFunc(r, func(v dd.Num) bool { return v.Hi != 0 }) {
		return nil
	}
	return x
}
