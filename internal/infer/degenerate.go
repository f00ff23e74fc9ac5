package infer

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/solve"
)

// A sandwich is degenerate along a combination of columns whose scores cancel. It takes the noise in such a direction
// to be 0, which is false, so whatever depends on the direction gets NaN for its standard error.
//
// Where the design makes them cancel, the test in unseen.go finds that too. This search is for the two cases that it
// cannot judge: a level whose y happen to be all equal, and a fit that was saved before version 3 of the format.

// Scores are rounded to float64, so those that cancel leave a little rounding error and not 0.
// These empirical thresholds tell that rounding error from a real value.
const (
	cancelledVariance = 1e-22 // a coefficient's sandwich variance, as a share of its classical variance
	cancelledMeat     = 1e-20 // the meat along a direction, as a share of what the classical model expects
	leastCoefShift    = 1e-9  // a coefficient's move along the degenerate directions, over its classical √G⁻¹ⱼⱼ
	leastFittedShift  = 1e-12 // a fitted value's move along them, as a share of the size of its terms
)

// hideDegenerate sets to NaN each standard error in u that the sandwich cannot know: one that is next to
// nothing beside the classical one, and one whose coefficient moves along a degenerate direction.
func (f *Fit) hideDegenerate(u *uncertainty, classical *inverse) {
	x := &f.solution
	for j := 1; j < x.Y(); j++ {
		if u.inverse.Diagonal(j) < cancelledVariance*classical.Diagonal(j)*x.RSS.Hi/x.Sums.Count {
			u.stdErr[j-1] = math.NaN()
		}
	}

	u.degenerate = findDegenerate(x, f.covariance.meat)
	if u.degenerate == nil {
		return
	}
	shifts := slices.Clone(u.degenerate)
	(&gram.Vector{Values: shifts}).Scale(-model.Headroom)
	x.ToCaller(shifts)
	for j := 1; j < len(shifts); j++ {
		if math.Abs(shifts[j].Hi) > leastCoefShift*math.Sqrt(classical.Diagonal(j)) {
			u.stdErr[j-1] = math.NaN()
		}
	}
}

// findDegenerate returns one mix of all the directions in which the meat is degenerate, each of about unit
// length, or nil if there are none. It tries each working column, with and without its shift, and what the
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
	share := (2 + math.Sin(float64(s.found))) / math.Sqrt(square.Hi)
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

// isDegenerateAt reports whether the fitted value at the working row z moves along a degenerate direction.
func (u *uncertainty) isDegenerateAt(z *gram.Vector) bool {
	if u.degenerate == nil {
		return false
	}
	terms := 0.0
	if z.Support == nil { // the row is dense
		for j, v := range z.Values {
			terms += math.Abs(v.Hi * u.degenerate[j].Hi)
		}
	}
	for _, j := range z.Support {
		terms += math.Abs(z.Values[j].Hi * u.degenerate[j].Hi)
	}
	return math.Abs(z.Dot(u.degenerate).Hi) > leastFittedShift*terms
}
