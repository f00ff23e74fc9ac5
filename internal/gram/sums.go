// Package gram does the arithmetic of a pass over the rows, one [Block] of rows at a time.
//
// Its main type is [Sums]: the weighted sum of the products of every pair of columns, which is the Gram matrix of the
// normal equations. The sums are in double-double, and carry a bound on their own rounding error. Each column is stored
// about a shift and at a scale of its own, its [Axis], which moves as rows arrive, so that the sums neither cancel nor
// overflow. Two Sums can be merged, which is how a fit runs in parallel and how it streams. A [Gradient] sums the
// residuals of given coefficients, for iterative refinement.
//
// # Notation
//
// Columns have one numbering, here and in every package above: [Ones], then the model's p columns from 1, and then y.
// A caller's column x is stored as z. u is 2⁻⁵³, and the sum (i, j) is off by at most eᵢ·eⱼ. A strip is one column of a
// block, laid out for the loops of package kernel.
package gram

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// Bounds on the relative rounding errors of operations in double-double.
const (
	addMulError     = 12 * dd.U2 // dd.Num.AddMul
	accumulateError = 4 * dd.U2  // Accumulate
	mulError        = 6 * dd.U2  // dd.Num.Mul
)

// Ones is the hidden column of ones, which is there whether or not the model has
// a constant: its sums let any other column move to a new origin.
const Ones = 0

// An Axis says how a column x is stored: as z = x·2^−Exp − Shift. The scale
// keeps the products in range, and the shift keeps them from cancelling.
type Axis struct {
	Shift float64
	Exp   int
	Err   float64 // eⱼ², where the sum (i, j) is off by at most eᵢ·eⱼ
}

// Sums holds Σ w·zᵢ·zⱼ for every pair of columns.
type Sums struct {
	Axes      []Axis
	G         []dd.Num // the lower triangle, row by row
	WeightExp int      // a weight is stored as w·2^−WeightExp; always even
	Count     float64  // the number of observations
	LogWeight float64  // Σ ln w
	Float64   bool     // rows are summed in plain float64, and the error bounds say so
}

// Triangle returns the number of entries in a lower triangle with that many columns.
// Row j of such a triangle starts at Triangle(j).
func Triangle(columns int) int { return columns * (columns + 1) / 2 }

// index returns the place of entry (i, j) or (j, i) in a lower triangle.
func index(i, j int) int { return Triangle(max(i, j)) + min(i, j) }

// Y returns the column that holds y, which is the last.
func (s *Sums) Y() int { return len(s.Axes) - 1 }

// At returns the sum for columns i and j.
func (s *Sums) At(i, j int) dd.Num { return s.G[index(i, j)] }

// CopyRow sets row to the sums of column j with the first len(row) columns.
func (s *Sums) CopyRow(j int, row []dd.Num) {
	copy(row, s.G[Triangle(j):][:j+1])
	for i := j + 1; i < len(row); i++ {
		row[i] = s.G[Triangle(i)+j]
	}
}

// Put sets the sum for columns i and j.
func (s *Sums) Put(i, j int, v dd.Num) { s.G[index(i, j)] = v }

// Weight returns Σw.
func (s *Sums) Weight() float64 { return s.G[0].Hi }

// Square returns Σw·zⱼ².
func (s *Sums) Square(j int) float64 { return s.G[Triangle(j)+j].Hi }

// Mean returns the weighted mean of zⱼ.
func (s *Sums) Mean(j int) float64 { return s.G[Triangle(j)].Hi / s.Weight() }

// Centred returns column j's sum of squares about its mean.
func (s *Sums) Centred(j int) float64 {
	return max(0, s.Square(j)-float64(s.G[Triangle(j)].Hi/s.Weight()*s.G[Triangle(j)].Hi))
}

// CentredProduct returns the sum of the products of columns i and j about their means, in double-double.
func (s *Sums) CentredProduct(i, j int) dd.Num {
	return s.At(i, j).Sub(s.At(i, Ones).Div(s.G[0]).Mul(s.At(j, Ones)))
}

// Centre returns the weighted mean of column j in the caller's units, in double-double.
func (s *Sums) Centre(j int) dd.Num {
	return s.At(j, Ones).Div(s.G[0]).Plus(s.Axes[j].Shift).Ldexp(s.Axes[j].Exp)
}

// Uncentred returns column j's sum of squares about the caller's origin.
func (s *Sums) Uncentred(j int) float64 {
	if s.Axes[j].Shift == 0 {
		return s.Square(j)
	}
	mean := s.Mean(j) + s.Axes[j].Shift
	return s.Centred(j) + float64(mean*mean*s.Weight())
}

// Error returns eⱼ.
func (s *Sums) Error(j int) float64 { return math.Sqrt(s.Axes[j].Err) }

// Reset empties s, and gives it the columns up to y.
func (s *Sums) Reset(y int) {
	*s = Sums{Axes: Zeroed(s.Axes, y+1), G: Zeroed(s.G, Triangle(y+1))}
}

// Zeroed returns n zero values, in old's memory if they fit.
func Zeroed[T any](old []T, n int) []T {
	if cap(old) < n {
		return make([]T, n)
	}
	clear(old[:n])
	return old[:n]
}

// Set makes s a copy of o.
func (s *Sums) Set(o *Sums) {
	s.Axes = append(s.Axes[:0], o.Axes...)
	s.G = append(s.G[:0], o.G...)
	s.WeightExp = o.WeightExp
	s.Count = o.Count
	s.LogWeight = o.LogWeight
	s.Float64 = o.Float64
}

// NoSource is the source that gives a column of zeros in [Sums.Select].
const NoSource = -1

// Select makes each column j what column sources[j] was.
func (s *Sums) Select(sources []int) {
	axes := make([]Axis, len(sources))
	g := make([]dd.Num, Triangle(len(sources)))
	for j, from := range sources {
		if from == NoSource {
			continue
		}
		axes[j] = s.Axes[from]
		for i, other := range sources[:j+1] {
			if other != NoSource {
				g[Triangle(j)+i] = s.At(from, other)
			}
		}
	}
	s.Axes, s.G = axes, g
}

// Merge adds o to s. It may move o to other axes.
func (s *Sums) Merge(o *Sums) {
	if o.Count == 0 {
		return
	}
	if s.Count == 0 {
		s.Set(o)
		return
	}
	s.alignScales(o)
	s.alignShifts(o)
	for j := range s.Axes { // the AddMul below adds its own rounding
		s.Axes[j].Err += o.Axes[j].Err + float64(addMulError*(s.Square(j)+o.Square(j)))
	}
	for j := range s.Axes {
		row := Triangle(j)
		kernel.AddMul(s.G[row:row+j+1], dd.Of(1), o.G[row:])
	}
	s.Count += o.Count
	s.LogWeight += o.LogWeight
}

// MergeCopy adds o to s, and leaves o as it is. It overwrites scratch.
func (s *Sums) MergeCopy(o, scratch *Sums) {
	sameAxis := func(a, b Axis) bool { return a.Exp == b.Exp && a.Shift == b.Shift }
	if s.Count != 0 && (s.WeightExp != o.WeightExp || !slices.EqualFunc(s.Axes, o.Axes, sameAxis)) {
		scratch.Set(o)
		o = scratch
	}
	s.Merge(o)
}

// alignScales gives s and o the same scales, which are those of the larger values wherever they differ.
func (s *Sums) alignScales(o *Sums) {
	if s.WeightExp != o.WeightExp {
		exp := floorEven(max(s.weightMagnitude(), o.weightMagnitude()))
		s.setWeightExp(exp)
		o.setWeightExp(exp)
	}
	for j := 1; j < len(s.Axes); j++ {
		if s.Axes[j].Exp != o.Axes[j].Exp {
			exp := RoomyExp(max(s.Magnitude(j), o.Magnitude(j)))
			s.SetExp(j, exp)
			o.SetExp(j, exp)
		}
	}
}

// alignShifts gives s and o the same shifts: the heavier side's, except where the joint mean is far from them.
func (s *Sums) alignShifts(o *Sums) {
	heavy, light := s, o
	if o.Weight() > s.Weight() {
		heavy, light = o, s
	}
	for j := 1; j < len(s.Axes); j++ {
		d := light.Axes[j].Shift - heavy.Axes[j].Shift
		if d == 0 {
			continue
		}
		// The light side's Σw·z and Σw·z², once z has moved by d to the heavy side's shift.
		before := light.At(j, Ones).Hi
		after := before + float64(d*light.Weight())
		squares := light.Square(j) + float64(d*(before+after))

		shift := heavy.shiftWith(j, light.Weight(), after, squares)
		heavy.SetShift(j, shift)
		light.SetShift(j, shift)
	}
}

// Fade multiplies every weight, and the count, by a factor in (0, 1].
func (s *Sums) Fade(factor dd.Num) {
	// The floors keep the sums alive, at a weight that any new row swamps.
	const (
		leastCount     = 0x1p-1000
		leastWeightExp = -1 << 16
	)
	s.Count = max(s.Count*factor.Hi, leastCount)
	s.LogWeight = float64(s.LogWeight * factor.Hi)
	if dd.Exponent(factor.Hi)+dd.Exponent(s.Weight()) < lightExp {
		// The factor's exponent goes into the scale of the weights, and leaves the sums as large as they were.
		s.setWeightExp(floorEven(s.weightMagnitude()))
		exp := floorEven(dd.Exponent(factor.Hi))
		s.WeightExp = max(s.WeightExp+exp, leastWeightExp)
		factor = factor.Ldexp(-exp)
	}
	for k := range s.G {
		s.G[k] = s.G[k].Mul(factor)
	}
	for j := range s.Axes {
		s.Axes[j].Err = float64(s.Axes[j].Err * factor.Hi)
	}
	s.AllowWeightError(mulError)
}

// AllowWeightError widens the error bounds, for weights that may each be off by that share.
func (s *Sums) AllowWeightError(share float64) {
	for j := range s.Axes {
		s.Axes[j].Err += float64(share * s.Square(j))
	}
}

// AddMultiple replaces column j by zⱼ + m·zₖ. The caller accounts for the change of meaning.
//
// The errors combine as the columns do, and each new sum is rounded once or
// twice, by at most 12u²·(‖zⱼ‖ + |m|‖zₖ‖)·‖zᵢ‖. As eᵢ ≥ 4u‖zᵢ‖, adding 3u
// times the bracket to eⱼ covers that.
func (s *Sums) AddMultiple(j, k int, m dd.Num) {
	size := math.Abs(m.Hi)
	lengths := math.Sqrt(s.Square(j)) + float64(size*math.Sqrt(s.Square(k)))
	e := s.Error(j) + float64(size*s.Error(k)) + float64(3*dd.U*lengths)
	s.Axes[j].Err = e * e

	// The new square is ‖zⱼ‖² + m·zⱼᵀzₖ + m·(zⱼ + m·zₖ)ᵀzₖ: it takes the sum (j, k) both before and after the change.
	square := s.At(j, j).AddMul(m, s.At(j, k))
	for i := range s.Axes {
		if i != j {
			s.G[index(i, j)] = s.At(i, j).AddMul(m, s.At(i, k))
		}
	}
	square = square.AddMul(m, s.At(j, k))
	if square.Hi < 0 {
		square = dd.Num{}
	}
	s.G[index(j, j)] = square
}

// Accumulate adds hi + lo to g, within 4u² of the larger.
func Accumulate(g *dd.Num, hi, lo float64) {
	v := dd.Sum(g.Hi, hi)
	*g = dd.Sum(v.Hi, (v.Lo+g.Lo)+lo)
}
