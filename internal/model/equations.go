package model

import (
	"math"

	"github.com/lsq/lsq/internal/absorb"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// Equations are the normal equations of some rows: their sums, and what the columns mean.
type Equations struct {
	Model        *Model // nil until there is a row
	Sums         gram.Sums
	KnownScale   bool       // the rows came with Sigmas
	Weighted     bool       // the rows came with Weights
	Faded        bool       // Forget has made the count less than the number of rows
	SkipsMissing bool       // rows that hold a NaN were to be left out
	Missing      float64    // how many observations were left out
	Span         [2]float64 // the least and the most x of a polynomial that bends
	Precision    Precision
	Absorbed     *absorb.Factor // whose means the sums have lost, or nil
}

// Set makes e a copy of o, in e's memory if it fits.
func (e *Equations) Set(o *Equations) {
	e.Model = o.Model
	e.Sums.Set(&o.Sums)
	e.KnownScale = o.KnownScale
	e.Weighted = o.Weighted
	e.Faded = o.Faded
	e.SkipsMissing = o.SkipsMissing
	e.Missing = o.Missing
	e.Span = o.Span
	e.Precision = o.Precision
	e.Absorbed = o.Absorbed
}

// A Precision says how much of the work on some equations is in plain float64. That is
// several times as fast for many columns, and refinement makes the answer exact all the same.
type Precision uint8

// The saved form of a fit has these numbers.
const (
	DoubleDouble   Precision = iota
	Float64Sums              // the sums, and so also their factors
	Float64Factors           // the factors alone, as sparse sums are cheap in any precision
)

// FactorsInFloat64 reports whether the equations are factored and inverted in plain float64.
func (p Precision) FactorsInFloat64() bool { return p != DoubleDouble }

// Demands are what a solver requires of the equations that are summed for it.
type Demands struct {
	FullRank     bool // there must be as many rows as coefficients
	Uncentred    bool // powers are taken about 0, as a penalty speaks of the caller's coefficients
	DoubleDouble bool // float64 will not do
}

// NoColumn stands where a column is looked for and there is none. No model's own column has its number.
const NoColumn = gram.Ones

// FindConstant returns the column that serves as the constant: the design's
// Intercept, or else a column of ones, or else any other that never varies.
func (e *Equations) FindConstant() int {
	m := e.Model
	if m.ThroughOrigin {
		return NoColumn
	}
	best := NoColumn
	for j := 1; j < m.Y(); j++ {
		isConstant := e.Sums.Square(j) == 0 && e.Sums.Axes[j].Shift != 0 && !m.Centred(j)
		if !isConstant {
			continue
		}
		if m.TermOf(j).Kind == Constant {
			return j
		}
		if best == NoColumn || e.IsOnes(j) && !e.IsOnes(best) {
			best = j
		}
	}
	return best
}

// IsOnes reports whether column j, which never varies, is a number of the caller's that is always 1.
func (e *Equations) IsOnes(j int) bool {
	a := e.Sums.Axes[j]
	return dd.Ldexp(a.Shift, a.Exp) == 1 && e.Model.TermOf(j).Kind == Number
}

// ImpliedConstant returns the heaviest level of a factor that keeps them all, or NoColumn.
// Such levels add up to 1, so the hidden ones can stand for one of them, and take up the origins.
func (e *Equations) ImpliedConstant() (heaviest int) {
	from, to := e.Model.WholeFactor()
	if from == to || !e.addUpToOne(from, to) { // they may not, if bare rows have joined the sums
		return NoColumn
	}
	most := 0.0
	for j := from; j < to; j++ {
		a := e.Sums.Axes[j]
		if share := dd.Ldexp(a.Shift+e.ColumnMean(j), a.Exp); share > most {
			heaviest, most = j, share
		}
	}
	return heaviest
}

// addUpToOne reports whether the columns from … to−1 add up to 1 in every row, as their sum less 1 has no length.
func (e *Equations) addUpToOne(from, to int) bool {
	const tolerance = 1e-24 // the sums are good to 5e-28, which leaves room for their merges
	s := &e.Sums
	// The columns' sum less 1 is offset + Σ 2^Exp·z.
	offset := dd.Of(-1)
	var sum, square dd.Num // of Σ 2^Exp·z, over the rows
	for j := from; j < to; j++ {
		a := s.Axes[j]
		offset = offset.Plus(dd.Ldexp(a.Shift, a.Exp))
		sum = sum.Add(s.At(j, gram.Ones).Ldexp(a.Exp))
		for k := from; k < to; k++ {
			square = square.Add(s.At(j, k).Ldexp(a.Exp + s.Axes[k].Exp))
		}
	}
	square = square.AddMul(offset, sum.Scaled(2).AddMul(offset, s.At(gram.Ones, gram.Ones)))
	return math.Abs(square.Hi) <= tolerance*s.Weight()
}

// CallerSystem returns MᵀM and Mᵀy in the caller's own columns, rounded. It changes the sums.
func (e *Equations) CallerSystem() (mtm [][]float64, mty []float64) {
	// Moving two origins takes up to four steps of 12u² each, so an entry below this, relative to the lengths of its
	// columns, is their rounding error.
	const roundingOfMoves = 64 * dd.U2
	s, y := &e.Sums, e.Model.Y()
	moved := e.moveToZero()
	entry := func(i, j int) float64 {
		v := s.At(i, j).Hi
		if (moved[i] || moved[j]) && math.Abs(v) < roundingOfMoves*math.Sqrt(s.Square(i))*math.Sqrt(s.Square(j)) {
			return 0
		}
		return dd.Ldexp(v, s.Axes[i].Exp+s.Axes[j].Exp+s.WeightExp) + 0 // adding 0 turns −0 into 0
	}
	for i := 1; i < y; i++ {
		row := make([]float64, 0, e.Model.Width())
		for j := 1; j < y; j++ {
			row = append(row, entry(i, j))
		}
		mtm = append(mtm, row)
		mty = append(mty, entry(i, y))
	}
	return mtm, mty
}

// moveToZero takes every column about 0, with no centre or shift. It reports, by column, whether that has moved it.
func (e *Equations) moveToZero() (moved []bool) {
	y := e.Model.Y()
	moved = make([]bool, y+1)
	for j := range y {
		moved[j] = e.Model.Centred(j)
	}
	e.SetOrigins(nil)
	for j := 1; j <= y; j++ {
		moved[j] = moved[j] || e.Sums.Axes[j].Shift != 0
		e.Sums.SetShift(j, 0)
	}
	return moved
}
