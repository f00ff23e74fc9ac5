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
		case dd.Ldexp(a.Shift, a.Exp) == 1 && m.termOf(j).kind == numberTerm:
			r = 2
		}
		if r > rank {
			best, rank = j, r
		}
	}
	return best
}

// wholeFactor returns the columns of the sums, from … to−1, of the factor that keeps all its levels.
func (m *model) wholeFactor() (from, to int) {
	for j, c := range m.columns {
		if t := &m.terms[c.term]; t.kind == factorTerm && c.level == 0 {
			return j + 1, j + 1 + len(t.levels)
		}
	}
	return 0, 0
}

// impliedConstant returns the heaviest level of a factor that keeps them all, or 0. Such
// levels add up to 1, so z₀ can stand for one of them, and take up the origins.
func impliedConstant(m *model, s *gram.Sums) (heaviest int) {
	from, to := m.wholeFactor()
	if from == to {
		return 0
	}
	// Bare rows may have joined the sums, so see that Σ levels − 1 has no length.
	offset, most := dd.Of(-1), 0.0
	var sum, square dd.Num // of Σ 2^Exp·z, over the levels
	for j := from; j < to; j++ {
		a := s.Axes[j]
		offset, sum = offset.Plus(dd.Ldexp(a.Shift, a.Exp)), sum.Add(s.At(j, 0).Ldexp(a.Exp))
		for k := from; k < to; k++ {
			square = square.Add(s.At(j, k).Ldexp(a.Exp + s.Axes[k].Exp))
		}
		if share := dd.Ldexp(a.Shift+s.Mean(j), a.Exp); share > most {
			heaviest, most = j, share
		}
	}
	square = square.AddMul(offset, sum.Scaled(2).AddMul(offset, s.At(0, 0)))
	if !(math.Abs(square.Hi) <= 1e-24*s.Weight()) {
		return 0
	}
	return heaviest
}

// implied reports whether z₀ stands for a factor's level that is not constant
// itself. As in R, the statistics then take the model to have no constant.
func (b *basis) implied() bool {
	return b.constant != 0 && b.model.termOf(b.constant).kind == factorTerm && b.sums.Square(b.constant) != 0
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
				lower, term := p.base, v[p.powers[k]]
				if k > 0 {
					lower = p.powers[k-1]
				} else {
					term = term.Ldexp(axes[lower].Exp)
				}
				v[lower] = v[lower].AddMul(minus, term)
			}
		}
	}
	if b.implied() {
		for j, to := b.model.wholeFactor(); j < to; j++ {
			v[j] = v[j].Add(v[0].Ldexp(axes[j].Exp))
		}
		v[0] = dd.Num{}
		return
	}
	if value := axes[b.constant].Shift; value != 1 {
		v[0] = v[0].Div(negated(-value))
	}
	v[b.constant], v[0] = v[b.constant].Add(v[0]), dd.Num{}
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
		_, _, weight := p.moments(s)
		unit, root := b.scaleOf(p), math.Sqrt(max(weight, 0x1p-1000))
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
