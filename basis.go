package lsq

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// A basis ties the caller's columns to the working columns z, in which a fit
// is solved and evaluated: z₀ = 1, and each other zⱼ is column j − 1 of M,
// centred if it is part of a polynomial, and then scaled and shifted by its axis.
// The working coefficients are called γ.
type basis struct {
	model       *model
	sums        gram.Sums    // normalised
	constraints *constraints // nil for plain least squares
	constant    int          // the column of the sums that z₀ stands for, or 0 if the model has no constant
}

// findConstant returns the column that serves as the constant: the design's
// Intercept, or else a column of ones, or else any other that never varies.
func findConstant(m *model, s *gram.Sums) int {
	best, rank := 0, 0
	for j := 1; j <= len(m.columns) && !m.noConstant; j++ {
		a, r := s.Axes[j], 1
		switch {
		case s.Square(j) != 0 || a.Shift == 0 || m.centres(j):
			continue
		case m.termOf(j).kind == constantTerm:
			return j
		case dd.Ldexp(a.Shift, a.Exp) == 1:
			r = 2
		}
		if r > rank {
			best, rank = j, r
		}
	}
	return best
}

// centres reports whether column j of the sums is part of a polynomial.
func (m *model) centres(j int) bool {
	for _, p := range m.polynomials {
		for _, k := range p.powers {
			if k == j {
				return true
			}
		}
	}
	return false
}

// normalise readies the sums for solving. Only a constant can take up the shifts.
func (b *basis) normalise() {
	if b.constant == 0 {
		for j := 1; j < len(b.sums.Axes); j++ {
			b.sums.SetShift(j, 0)
		}
	}
	b.addPenalty()
	b.sums.Normalise()
	b.makeRoomForHeld()
}

// y is the column of the sums that holds y.
func (b *basis) y() int { return len(b.sums.Axes) - 1 }

// unknowns appends the working columns that the fit solves for.
func (b *basis) unknowns(list []int) []int {
	if b.constant != 0 {
		list = append(list, 0)
	}
	for j := 1; j < b.y(); j++ {
		if j != b.constant && !(b.model.noConstant && j == 1) && !slices.Contains(b.held(), j) {
			list = append(list, j)
		}
	}
	return list
}

// scaleOf returns the exponent of a unit in which p's x and centre are about 1 or less.
func (b *basis) scaleOf(p *polynomial) int {
	return max(dd.Exponent(p.centre), b.sums.Axes[p.powers[0]].Exp)
}

// toCaller rewrites the combination Σ v[j]·zⱼ in the caller's columns, in
// place: v[j] then multiplies column j − 1 of M, in the units that exps gives.
// With bound set, it maps bounds on errors instead, so nothing cancels.
func (b *basis) toCaller(v []dd.Num, bound bool) {
	if b.constant == 0 {
		return
	}
	negated := func(x float64) dd.Num {
		if bound {
			return dd.Of(math.Abs(x))
		}
		return dd.Of(-x)
	}
	axes := b.sums.Axes
	for j := 1; j < len(v); j++ {
		if axes[j].Shift != 0 && v[j].Hi != 0 {
			v[0] = v[0].AddMul(v[j], negated(axes[j].Shift))
		}
	}
	for i := range b.model.polynomials {
		p := &b.model.polynomials[i]
		unit := b.scaleOf(p)
		for k, j := range p.powers {
			v[j] = v[j].Ldexp((k+1)*unit - axes[j].Exp)
		}
		// Horner's rule, repeated, expands the powers of x − centre.
		minus := negated(dd.Ldexp(p.centre, -unit))
		for sweep := range p.powers {
			for k := len(p.powers) - 1; k >= sweep; k-- {
				lower := 0
				if k > 0 {
					lower = p.powers[k-1]
				}
				v[lower] = v[lower].AddMul(minus, v[p.powers[k]])
			}
		}
	}
	v[b.constant], v[0] = v[0], dd.Num{}
	if value := axes[b.constant].Shift; value != 1 {
		v[b.constant] = v[b.constant].Div(negated(-value))
	}
}

// exps appends, for each column of the sums but y, the power of two that turns
// an entry of toCaller into a coefficient.
func (b *basis) exps(list []int) []int {
	y := b.sums.Axes[b.y()].Exp
	for _, a := range b.sums.Axes[:b.y()] {
		list = append(list, y-a.Exp)
	}
	for i := range b.model.polynomials {
		p := &b.model.polynomials[i]
		for k, j := range p.powers {
			list[j] = y - (k+1)*b.scaleOf(p)
		}
	}
	return list
}

// lengths sets least and most to bounds on the lengths of the caller's columns, in the units of toCaller.
func (b *basis) lengths(least, most []float64) {
	s := &b.sums
	for j := 1; j < b.y(); j++ {
		least[j] = math.Sqrt(s.Uncentred(j))
		most[j] = least[j]
	}
	for i := range b.model.polynomials {
		p := &b.model.polynomials[i]
		unit, root := b.scaleOf(p), math.Sqrt(s.Weight())
		centre := math.Abs(dd.Ldexp(p.centre, -unit))
		for k, j := range p.powers {
			// In the norm of order 2k, ‖x‖ is within ‖t‖ of the centre (Minkowski), and the centre is about the mean.
			power := float64(k + 1)
			t := math.Exp2((math.Log2(least[j]/root)+float64(s.Axes[j].Exp))/power - float64(unit))
			least[j] = root * math.Pow(max(0.85*centre, t-centre), power)
			most[j] = root * math.Pow(centre+t, power)
		}
	}
}
