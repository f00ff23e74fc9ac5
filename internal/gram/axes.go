package gram

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// A column is rescaled when its sum of squares leaves this range, inside which
// no product overflows and no low part underflows.
const (
	smallestSquare = 0x1p-600
	LargestSquare  = 0x1p600
)

// LargestExp bounds the Exp of a saved axis. It is beyond any allowed power of any float64.
const LargestExp = 1 << 21

// RoomyExp is the Exp that stores values near 2^magnitude as about 2²⁰⁰. The
// room below is for rows whose weights are tiny beside the others.
func RoomyExp(magnitude int) int {
	if magnitude <= dd.NoExponent/2 {
		return 0
	}
	return magnitude - 200
}

// Magnitude is about log₂ of the size of column j's values or of their error, in the caller's units.
func (s *Sums) Magnitude(j int) int {
	e := dd.Exponent(s.Axes[j].Shift)
	if square := s.Square(j) + s.Axes[j].Err; square > 0 {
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
	for j := 1; by < -100 && j < len(s.Axes); j++ { // so that rows which become light do not underflow
		s.SetExp(j, RoomyExp(s.Magnitude(j)))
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
// x − shift would often need a low part, and the slower kernel. Rough sums have no
// bits to spare, and no use for low parts, so theirs stays for only 1.
func (s *Sums) shiftWith(j int, weight, sum, squares float64) float64 {
	sum += s.G[Triangle(j)].Hi
	mean := sum / (weight + s.Weight())
	share := 64.0 / 65
	if s.Float64 {
		share = 0.5
	}
	if float64(mean*sum) > share*(squares+s.Square(j)) {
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
		half = max(half, dd.Exponent(a.Err)>>1-100) // a column that is all error must not overflow
		f := dd.Ldexp(1, -half)
		scales = append(scales, f)
		*a = Axis{Shift: dd.Ldexp(a.Shift, unit-half), Exp: a.Exp + half - unit, Err: a.Err * f * f}
		for _, g := range scales {
			s.G[k] = s.G[k].Scaled(f).Scaled(g)
			k++
		}
	}
}

// A Multiple is Coef·2^Exp times a column, in the caller's units.
type Multiple struct {
	Column int
	Coef   dd.Num
	Exp    int
}

// AddColumns adds multiples of other columns to column j. The caller accounts for the change of meaning.
//
// A multiple's coefficient is off by 18u² for each power in it. That moves a sum by as much of
// ‖term‖·‖zᵢ‖, and eᵢ ≥ 4u‖zᵢ‖. Several powers' errors do not line up, so 8u‖term‖ more in eⱼ covers it.
func (s *Sums) AddColumns(j int, terms []Multiple) {
	if len(terms) == 0 {
		return
	}
	size := func(t Multiple) int { // about log₂ of its values
		if t.Column == Ones {
			return t.Exp + dd.Exponent(t.Coef.Hi)
		}
		return t.Exp + dd.Exponent(t.Coef.Hi) + s.Magnitude(t.Column)
	}
	largest := s.Magnitude(j)
	for _, t := range terms {
		largest = max(largest, size(t))
	}
	s.SetExp(j, RoomyExp(largest))
	// The constant parts go to the shift, so that they swamp nothing.
	shift, lengths := dd.Of(s.Axes[j].Shift), 0.0
	for _, t := range terms {
		if size(t) <= dd.NoExponent/2 {
			continue
		}
		m := t.Coef.Ldexp(t.Exp + s.Axes[t.Column].Exp - s.Axes[j].Exp)
		if t.Column == Ones {
			shift, lengths = shift.Add(m), lengths+float64(math.Abs(m.Hi)*math.Sqrt(s.Weight()))
			continue
		}
		shift, lengths = shift.AddMul(m, dd.Of(s.Axes[t.Column].Shift)), lengths+float64(math.Abs(m.Hi)*math.Sqrt(s.Uncentred(t.Column)))
		s.AddMultiple(j, t.Column, m)
	}
	s.Axes[j].Shift = shift.Hi
	s.AddMultiple(j, Ones, dd.Of(shift.Lo))
	e := s.Error(j) + float64(8*dd.U*lengths)
	s.Axes[j].Err = e * e
}

// SetAxes changes the scales and shifts of the sums to those of o.
func (s *Sums) SetAxes(o *Sums) {
	for j, a := range o.Axes {
		s.SetExp(j, a.Exp)
		s.SetShift(j, a.Shift)
	}
}

// Error returns eⱼ.
func (s *Sums) Error(j int) float64 { return math.Sqrt(s.Axes[j].Err) }
