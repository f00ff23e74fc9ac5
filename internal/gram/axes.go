package gram

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// A column is rescaled when its sum of squares leaves this range, inside which
// no product overflows and no low part underflows.
const (
	smallestSquare = 0x1p-600
	largestSquare  = 0x1p600
)

// roomyExp is the Exp that stores values near 2^magnitude as about 2²⁰⁰. The
// room below is for rows whose weights are tiny beside the others.
func roomyExp(magnitude int) int {
	if magnitude <= dd.NoExponent/2 {
		return 0
	}
	return magnitude - 200
}

// Magnitude is about log₂ of the size of column j's values, in the caller's units.
func (s *Sums) Magnitude(j int) int {
	e := dd.Exponent(s.Axes[j].Shift)
	if square := s.Square(j); square > 0 {
		e = max(e, (dd.Exponent(square)-max(dd.Exponent(s.Weight()), -1074))/2) // far heavier rows can leave a weight of 0
	}
	return s.Axes[j].Exp + e
}

func (s *Sums) weightMagnitude() int { return s.WeightExp + dd.Exponent(s.Weight()) }

// SetExp changes the scale in which column j is stored.
func (s *Sums) SetExp(j, exp int) {
	a := &s.Axes[j]
	by := a.Exp - exp
	if by == 0 {
		return
	}
	for i := range s.Axes {
		if k := index(i, j); i == j {
			s.G[k] = s.G[k].Ldexp(2 * by)
		} else {
			s.G[k] = s.G[k].Ldexp(by)
		}
	}
	*a = Axis{Shift: dd.Ldexp(a.Shift, by), Exp: exp, Err: dd.Ldexp(a.Err, 2*by)}
}

func (s *Sums) setWeightExp(exp int) {
	by := s.WeightExp - exp
	if by == 0 {
		return
	}
	for k := range s.G {
		s.G[k] = s.G[k].Ldexp(by)
	}
	for j := range s.Axes {
		s.Axes[j].Err = dd.Ldexp(s.Axes[j].Err, by)
	}
	s.WeightExp = exp
}

// SetShift changes the origin about which column j is stored.
func (s *Sums) SetShift(j int, shift float64) {
	a := &s.Axes[j]
	if a.Shift != shift && s.Count != 0 {
		s.AddMultiple(j, Ones, dd.Sum(a.Shift, -shift))
	}
	a.Shift = shift
}

// shiftWith returns the shift that column j should have once it gains rows
// with the given Σw, Σw·z and Σw·z². It stays until the mean is 8 standard
// deviations away, which costs the sums six bits at most. Closer than that,
// x − shift would often need a low part, and the slower kernel.
func (s *Sums) shiftWith(j int, weight, sum, squares float64) float64 {
	sum += s.G[Triangle(j)].Hi
	mean := sum / (weight + s.Weight())
	if float64(mean*sum) > 64.0/65*(squares+s.Square(j)) {
		return s.Axes[j].Shift + mean
	}
	return s.Axes[j].Shift
}

// Normalise rescales the weights and columns so that each sum of squares is in [1, 4), or is 0.
func (s *Sums) Normalise() {
	var few [16]float64
	scales := few[:0]
	unit := dd.Exponent(s.Weight()) >> 1
	s.WeightExp += 2 * unit
	k := 0
	for j := range s.Axes {
		a, half := &s.Axes[j], unit
		if square := s.Square(j); square != 0 {
			half = dd.Exponent(square) >> 1
		} else if a.Shift != 0 {
			half += dd.Exponent(a.Shift)
		}
		f := dd.Ldexp(1, -half)
		scales = append(scales, f)
		*a = Axis{Shift: dd.Ldexp(a.Shift, unit-half), Exp: a.Exp + half - unit, Err: a.Err * f * f}
		for _, g := range scales {
			s.G[k] = s.G[k].Scaled(f).Scaled(g)
			k++
		}
	}
}

// Recentre turns columns that hold t, t², t³, … into the same powers of t + d.
// Each may be multiplied by the column base, which may be Ones.
func (s *Sums) Recentre(powers []int, base int, d dd.Num) {
	if d.Hi == 0 {
		return
	}
	// In units of 2^unit, both t and d are about 1 or less.
	unit := dd.Exponent(d.Hi) + 1
	for k, j := range powers {
		unit = max(unit, s.Magnitude(j)/(k+1)+1)
	}
	// The constant parts go to the shifts, so that they swamp nothing.
	shifts := make([]dd.Num, len(powers)+1)
	if shifts[0] = dd.Of(1); base != Ones {
		shifts[0] = dd.Of(s.Axes[base].Shift).Ldexp(s.Axes[base].Exp)
	}
	for k, j := range powers {
		s.SetExp(j, (k+1)*unit)
		shifts[k+1] = dd.Of(s.Axes[j].Shift)
	}
	// Pascal's triangle: each sweep multiplies the higher powers by (t + d)/t.
	d = d.Ldexp(-unit)
	for sweep := range powers {
		for k := len(powers) - 1; k >= sweep; k-- {
			shifts[k+1] = shifts[k+1].AddMul(d, shifts[k])
			if k > 0 {
				s.AddMultiple(powers[k], powers[k-1], d)
			} else if base != Ones {
				s.AddMultiple(powers[0], base, d.Ldexp(s.Axes[base].Exp))
			}
		}
	}
	for k, j := range powers {
		s.Axes[j].Shift = shifts[k+1].Hi
		s.AddMultiple(j, Ones, dd.Of(shifts[k+1].Lo))
	}
}

// Error returns eⱼ.
func (s *Sums) Error(j int) float64 { return math.Sqrt(s.Axes[j].Err) }
