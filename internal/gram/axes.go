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

// lightExp is log₂ of a factor on the weights below which the sums are rescaled first, so that they do not underflow.
const lightExp = -100

// RoomyExp returns the Exp that stores values near 2^magnitude as about 2²⁰⁰.
// The room below is for rows whose weights are tiny beside the others.
func RoomyExp(magnitude int) int {
	const storedExp = 200
	if isZero(magnitude) {
		return 0
	}
	return magnitude - storedExp
}

// isZero reports whether a magnitude is that of 0, which is dd.NoExponent give or take some scales.
func isZero(magnitude int) bool { return magnitude <= dd.NoExponent/2 }

// floorEven rounds an exponent down to an even one, so that the scale that it stands for has an exact square root.
func floorEven(exp int) int { return exp &^ 1 }

// Magnitude returns about log₂ of the size of column j's values or of their error, in the caller's units.
func (s *Sums) Magnitude(j int) int {
	const leastExp = -1074 // of any float64; far heavier rows can leave a weight of 0
	exp := dd.Exponent(s.Axes[j].Shift)
	if square := s.Square(j) + s.Axes[j].Err; square > 0 {
		weightExp := max(dd.Exponent(s.Weight()), leastExp)
		exp = max(exp, (dd.Exponent(square)-weightExp)/2)
	}
	return s.Axes[j].Exp + exp
}

// weightMagnitude returns about log₂ Σw, in the caller's units.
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

// setWeightExp changes the scale in which the weights are stored. exp must be even.
func (s *Sums) setWeightExp(exp int) {
	by := s.WeightExp - exp
	if by == 0 {
		return
	}
	if by < lightExp {
		for j := 1; j < len(s.Axes); j++ {
			s.SetExp(j, RoomyExp(s.Magnitude(j)))
		}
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

// shiftWith returns the shift that column j should have once it gains rows with the given Σw, Σw·z and Σw·z².
//
// The shift stays until the mean is 8 standard deviations away, which costs the sums six bits at most. Closer than
// that, x − shift would often need a low part, and the slower kernel. Sums in float64 have no bits to spare, and no
// use for low parts, so their shift stays only until the mean is 1 standard deviation away.
func (s *Sums) shiftWith(j int, weight, sum, squares float64) float64 {
	// A mean that is k standard deviations away makes up k²/(k² + 1) of the sum of squares.
	const eightAway, oneAway = 64.0 / 65, 0.5
	share := eightAway
	if s.Float64 {
		share = oneAway
	}
	sum += s.G[Triangle(j)].Hi
	mean := sum / (weight + s.Weight())
	if float64(mean*sum) > share*(squares+s.Square(j)) {
		return s.Axes[j].Shift + mean
	}
	return s.Axes[j].Shift
}

// Normalise rescales the weights and columns so that each sum of squares is in [1, 4), or is 0.
func (s *Sums) Normalise() {
	const largestErrorExp = 100 // of eⱼ afterwards, so that a column that is all error does not overflow

	onesExp := dd.Exponent(s.Weight()) >> 1 // log₂ of the length of the ones
	s.WeightExp += 2 * onesExp

	var few [16]float64 // keeps the scales of a small fit off the heap
	scales := few[:0]
	k := 0
	for j := range s.Axes {
		a := &s.Axes[j]
		exp := onesExp // log₂ of the length of the column
		if square := s.Square(j); square != 0 {
			exp = dd.Exponent(square) >> 1
		} else if a.Shift != 0 {
			exp += dd.Exponent(a.Shift)
		}
		exp = max(exp, dd.Exponent(a.Err)>>1-largestErrorExp)

		scale := dd.Ldexp(1, -exp)
		scales = append(scales, scale)
		*a = Axis{Shift: dd.Ldexp(a.Shift, onesExp-exp), Exp: a.Exp + exp - onesExp, Err: a.Err * scale * scale}
		for _, other := range scales {
			s.G[k] = s.G[k].Scaled(scale).Scaled(other)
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
	largest := s.Magnitude(j)
	for _, t := range terms {
		largest = max(largest, s.magnitudeOf(t))
	}
	s.SetExp(j, RoomyExp(largest))

	shift := dd.Of(s.Axes[j].Shift) // takes the constant parts, so that they swamp nothing
	lengths := 0.0                  // Σ‖term‖
	for _, t := range terms {
		if isZero(s.magnitudeOf(t)) {
			continue
		}
		m := t.Coef.Ldexp(t.Exp + s.Axes[t.Column].Exp - s.Axes[j].Exp)
		if t.Column == Ones {
			shift = shift.Add(m)
			lengths += float64(math.Abs(m.Hi) * math.Sqrt(s.Weight()))
			continue
		}
		shift = shift.AddMul(m, dd.Of(s.Axes[t.Column].Shift))
		lengths += float64(math.Abs(m.Hi) * math.Sqrt(s.Uncentred(t.Column)))
		s.AddMultiple(j, t.Column, m)
	}
	s.Axes[j].Shift = shift.Hi
	s.AddMultiple(j, Ones, dd.Of(shift.Lo))
	e := s.Error(j) + float64(8*dd.U*lengths)
	s.Axes[j].Err = e * e
}

// magnitudeOf returns about log₂ of the size of a multiple's values, in the caller's units.
func (s *Sums) magnitudeOf(t Multiple) int {
	exp := t.Exp + dd.Exponent(t.Coef.Hi)
	if t.Column == Ones {
		return exp
	}
	return exp + s.Magnitude(t.Column)
}

// SetAxes changes the scales and shifts of the sums to those of o.
func (s *Sums) SetAxes(o *Sums) {
	for j, a := range o.Axes {
		s.SetExp(j, a.Exp)
		s.SetShift(j, a.Shift)
	}
}
