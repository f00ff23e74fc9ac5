package infer

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/solve"
)

// A sandwich is degenerate along a combination of columns whose scores cancel. Where the design makes them cancel,
// package cluster finds that. This search adds to the unseen part (see unseen.go) in the two cases that it cannot judge:
// a level whose y happen to be all equal, and a fit that was saved before version 3 of the format.

// degenerateLength is so great that an estimate has no standard error if more than 1e-18 of its variance lies along a
// degenerate direction. Such a direction is exact, so any share that is not rounding error is real.
const degenerateLength = 1e7

// findDegenerate returns one mix of all the directions in which the meat is degenerate, each of about the length
// degenerateLength, or nil if there are none. It tries each working column, with and without its shift, and what the
// columns of each term leave of the constant, which for a factor is its reference level.
func findDegenerate(x *solve.Solution, meat []dd.Num) []dd.Num {
	search := degenerateSearch{solution: x, meat: meat}
	byTerm := make([][]int, len(x.Model.Terms))
	for _, j := range x.Unknowns() {
		search.try([]int{j}, dd.Of(1))
		if j != gram.Ones {
			search.tryRemainder(0, j)
			term := x.Model.Columns[j].Term
			byTerm[term] = append(byTerm[term], j)
		}
	}
	for _, columns := range byTerm {
		if columns != nil {
			search.tryRemainder(1, columns...)
		}
	}
	return search.mix
}

// A degenerateSearch collects the directions in which a meat is degenerate.
type degenerateSearch struct {
	solution *solve.Solution
	meat     []dd.Num
	mix      []dd.Num // a sum of multiples of the directions found so far, by working column
	found    int
}

// try adds the direction d = Σ weights[k]·columns[k] to the mix, if the meat is degenerate along it.
func (s *degenerateSearch) try(columns []int, weights ...dd.Num) {
	// Scores are rounded to float64, so those that cancel leave a little rounding error and not 0. This is the most, as
	// a share of the meat that the classical model expects. It is empirical.
	const cancelledMeat = 1e-20

	x := s.solution
	sums := &x.Sums
	var noise, square, sum dd.Num // dᵀ·meat·d, dᵀ·G·d, and the weighted sum of d over the rows
	for k, j := range columns {
		sum = sum.AddMul(weights[k], sums.At(j, gram.Ones))
		for l, i := range columns {
			product := weights[k].Mul(weights[l])
			noise = noise.AddMul(product, s.meat[triangleIndex(i, j)])
			square = square.AddMul(product, sums.At(i, j))
		}
	}
	varying := square
	if len(columns) > 1 && columns[0] == gram.Ones {
		// Take out the mean, which at a far origin would hide the rest.
		varying = square.Sub(sum.Mul(sum).Div(sums.At(gram.Ones, gram.Ones)))
	}
	if !(math.Abs(noise.Hi) < cancelledMeat*varying.Hi*x.RSS.Hi/sums.Count) {
		return
	}

	if s.mix == nil {
		s.mix = make([]dd.Num, x.Y())
	}
	s.found++
	// The sine gives each direction an irregular share of the mix, so that no two cancel.
	share := degenerateLength * (2 + math.Sin(float64(s.found))) / math.Sqrt(square.Hi)
	for k, j := range columns {
		s.mix[j] = s.mix[j].AddMul(weights[k], dd.Of(share))
	}
}

// tryRemainder tries a constant less the sum of some columns, as they were before their shift and scale. If
// the model has no constant, it tries the sum alone.
func (s *degenerateSearch) tryRemainder(constant float64, columns ...int) {
	weights := []dd.Num{dd.Of(constant)}
	for _, j := range columns {
		axis := s.solution.Sums.Axes[j]
		weights[0] = weights[0].Plus(-dd.Ldexp(axis.Shift, axis.Exp))
		weights = append(weights, dd.Of(-dd.Ldexp(1, axis.Exp)))
	}
	if s.solution.HasConstant() {
		s.try(append([]int{gram.Ones}, columns...), weights...)
	} else {
		s.try(columns, weights[1:]...)
	}
}
