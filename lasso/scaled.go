package lasso

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/solve"
)

// A scaled is the sums of some rows, with each column scaled to a mean square of 1: about its mean if the fit has a
// constant, and otherwise about 0. y is scaled too. The coefficients of such columns are called γ.
//
// Its lists go by the columns of the sums, and are in their units. It never changes.
type scaled struct {
	sums    *gram.Sums
	centred bool
	mean    []dd.Num // about the column's shift
	length  []dd.Num // the root of the mean square, or 0 for a column that takes no part
	weights []dd.Num // the standard deviation over the length, which turns γ into the b that is penalised
	errors  []float64

	// Entry (i, j) of the scaled matrix is sum(i, j)·factorᵢ·factorⱼ − offsetᵢ·offsetⱼ + originᵢ·originⱼ.
	factor, offset, origin []dd.Num
}

// newScaled normalises the sums, and keeps them.
func newScaled(sums *gram.Sums, centred bool) *scaled {
	// The error of a scaled entry is at least that of the arithmetic here and in a gradient. The sums' own bound can be
	// far above their error, and the search would then stop too soon. Both limits are empirical.
	const leastError, mostError = 1e-28, 1e-25

	sums.Normalise()
	n := sums.Y() + 1
	list := func() []dd.Num { return make([]dd.Num, n) }
	s := &scaled{
		sums:    sums,
		centred: centred,
		mean:    list(),
		length:  list(),
		weights: list(),
		errors:  make([]float64, n),
		factor:  list(),
		offset:  list(),
		origin:  list(),
	}
	weight := sums.At(gram.Ones, gram.Ones)
	for j := 1; j < n; j++ {
		s.mean[j] = sums.At(j, gram.Ones).Div(weight)
		variance := s.variance(j)
		var origin dd.Num
		if !centred {
			origin = s.mean[j].Plus(sums.Axes[j].Shift)
		}
		square := variance.AddMul(origin, origin)
		if square.Hi == 0 || variance.Hi == 0 && j != sums.Y() {
			continue
		}
		length := square.Sqrt()
		s.length[j] = length
		s.weights[j] = variance.Sqrt().Div(length)
		s.errors[j] = math.Sqrt(min(leastError+sums.Axes[j].Err/(weight.Hi*square.Hi), mostError))
		s.factor[j] = dd.Of(1).Div(length.Mul(weight.Sqrt()))
		s.offset[j] = s.mean[j].Div(length)
		s.origin[j] = origin.Div(length)
	}
	return s
}

// variance returns the variance of column j, whose mean is known, or 0 if the sums cannot tell it from that.
func (s *scaled) variance(j int) dd.Num {
	const errorsInVariance = 4 // one in the sum of squares, two in the square of the sum, and one in the weight
	squares := s.sums.At(j, j).AddMul(s.mean[j].Neg(), s.sums.At(j, gram.Ones))
	if squares.Hi <= errorsInVariance*s.sums.Axes[j].Err {
		return dd.Num{}
	}
	return squares.Div(s.sums.At(gram.Ones, gram.Ones))
}

// y returns the column that holds y.
func (s *scaled) y() int { return s.sums.Y() }

// fillRow writes the mean products of scaled column j with the first len(row) of them.
func (s *scaled) fillRow(j int, row []dd.Num) {
	s.sums.CopyRow(j, row)
	own := s.factor[j]
	for i, factor := range s.factor[:len(row)] {
		row[i] = row[i].Mul(factor.Mul(own))
	}
	kernel.AddMul(row, s.offset[j].Neg(), s.offset)
	if !s.centred {
		kernel.AddMul(row, s.origin[j], s.origin)
	}
}

// newGram returns the matrix of the scaled columns.
func (s *scaled) newGram() *solve.Gram { return solve.NewGram(s.y()+1, s.fillRow) }

// centre returns the point about which column j is scaled, times 2^−exp in the caller's units, as a sum of two parts.
func (s *scaled) centre(j, exp int) (shift float64, mean dd.Num) {
	if !s.centred {
		return 0, dd.Num{}
	}
	axis := s.sums.Axes[j]
	return dd.Ldexp(axis.Shift, axis.Exp-exp), s.mean[j].Ldexp(axis.Exp - exp)
}

// emptyingPenalty returns the least λ·α at which every coefficient is 0, rounded up.
func (s *scaled) emptyingPenalty() float64 {
	y := s.y()
	row := make([]dd.Num, y+1)
	s.fillRow(y, row)
	largest := 0.0
	for j, w := range s.weights[:y] {
		if w.Hi != 0 && math.Abs(row[j].Hi) > s.errors[j]*s.errors[y] {
			largest = max(largest, math.Abs(row[j].Mul(s.length[y]).Div(w).Hi))
		}
	}
	return dd.Ldexp(largest*(1+4*dd.U), s.sums.Axes[y].Exp)
}

// working sets c to the coefficients that γ gives the columns of the sums, and for the ones to the constant.
func (s *scaled) working(c, gamma []dd.Num) {
	y := s.y()
	clear(c)
	constant := s.mean[y]
	for j, g := range gamma[:y] {
		if g.Hi != 0 {
			c[j] = g.Mul(s.length[y]).Div(s.length[j])
			constant = constant.AddMul(c[j].Neg(), s.mean[j])
		}
	}
	if s.centred {
		c[gram.Ones] = constant
	}
}
