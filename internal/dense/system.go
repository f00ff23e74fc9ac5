package dense

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// A System is a square system a·x = b, with its rows, its columns and b scaled to about 1 by powers of two.
type System struct {
	Columns kernel.Matrix // each Row is a column of a, padded with zeros
	Right   []float64     // b, padded with zeros

	n          int
	rowExps    []int
	columnExps []int
	rightExp   int
	check      Residuals // scratch for SolvedBy
}

// Scaling is exact unless an entry underflows. If its column is then scaled up from leastColumn, that entry is
// still off by only 2⁻³²⁴. No unknown that float64 can solve for exceeds 2⁵³, which bounds the effect on the residuals.
const (
	leastRow    = 0x1p-1022 // so that its reciprocal is finite
	leastColumn = 0x1p-750
	underflow   = 0x1p-240 // bounds what underflow does to all the residuals together
	leastTerms  = 0x1p-90  // beside terms of this size, that is less than the rounding of three parts
)

// exponentOf returns the exponent of the largest of the values, or 0 if they are all 0. It reports whether the values
// can be scaled by that power of two, which needs the largest to be least or more.
func exponentOf(values []float64, least float64) (exp int, ok bool) {
	size := gram.Largest(values)
	if size == 0 {
		return 0, true
	}
	return dd.Exponent(size), size >= least && size < 0x1p1023
}

// Scale makes s a scaled copy of a square system: first each row by its largest entry, and then each column and b by
// its largest. It reports whether the entries are finite, and no row or column is of extreme size.
func (s *System) Scale(a [][]float64, b []float64) bool {
	s.n = len(a)
	return s.scaleRows(a) && s.scaleColumns() && s.scaleRight(b)
}

// scaleRows copies a into the columns, with each row scaled.
func (s *System) scaleRows(a [][]float64) bool {
	s.Columns = square(s.Columns, s.n)
	s.rowExps = s.rowExps[:0]
	stride := s.Columns.Stride
	for i, row := range a {
		exp, ok := exponentOf(row, leastRow)
		if !ok {
			return false
		}
		s.rowExps = append(s.rowExps, exp)
		scale, to := dd.Pow2(-exp), s.Columns.Data[i:]
		for j, v := range row {
			to[j*stride] = v * scale
		}
	}
	return true
}

// scaleColumns scales each column in place.
func (s *System) scaleColumns() bool {
	s.columnExps = s.columnExps[:0]
	for j := range s.n {
		column := s.Columns.Row(j, s.n)
		exp, ok := exponentOf(column, leastColumn)
		if !ok {
			return false
		}
		s.columnExps = append(s.columnExps, exp)
		if exp != 0 {
			scale := dd.Pow2(-exp)
			for i := range column {
				column[i] *= scale
			}
		}
	}
	return true
}

// scaleRight copies b, scaled as the rows were and then as a whole. It takes both in one step, which cannot overflow.
func (s *System) scaleRight(b []float64) bool {
	s.rightExp = dd.NoExponent
	for i, v := range b {
		if !dd.Finite(v) {
			return false
		}
		s.rightExp = max(s.rightExp, dd.Exponent(v)-s.rowExps[i])
	}
	s.Right = gram.Zeroed(s.Right, wholeVectors(s.n))
	for i, v := range b {
		s.Right[i] = dd.Ldexp(v, -s.rowExps[i]-s.rightExp)
	}
	return true
}

// Column returns column j of the scaled matrix, with its padding.
func (s *System) Column(j int) []float64 { return s.Columns.Row(j, len(s.Right)) }

// Norm returns the Frobenius norm of the scaled matrix.
func (s *System) Norm() float64 { return math.Sqrt(kernel.Inner(s.Columns.Data, s.Columns.Data)) }

// Unscale returns the caller's unknown j, given the scaled system's.
func (s *System) Unscale(j int, x float64) float64 { return dd.Ldexp(x, s.rightExp-s.columnExps[j]) }

// A Candidate is a solution of a scaled system that is to be checked.
type Candidate struct {
	X     []dd.Triple
	Parts int     // how many of the three parts of each unknown count
	Zero  float64 // an unknown that is no larger counts as 0
}

// SolvedBy reports whether each residual of c is at most the given share of its terms. Then c is the exact solution
// of a system whose every entry is within that share of the caller's, a and b. A nil b stands for zeros.
func (s *System) SolvedBy(c Candidate, share float64, a [][]float64, b []float64) bool {
	s.check.Reset(s.n)
	r := s.check
	if b != nil {
		r.Add(1, s.Right)
	}
	for j, x := range c.X {
		if math.Abs(x.Hi) <= c.Zero {
			continue
		}
		parts := [...]float64{x.Hi, x.Lo, x.Tail}
		for _, part := range parts[:c.Parts] {
			r.Add(-part, s.Column(j))
		}
	}
	for i, row := range a {
		if sums, lane := &r[i/4], i%4; sums.Terms[lane] >= leastTerms {
			if !(math.Abs(sums.Value(lane))+sums.Rounding(lane) <= share*sums.Terms[lane]) {
				return false
			}
			continue
		}
		// Terms so small may have underflowed, so they must be 0 in the caller's own equation.
		if b != nil && b[i] != 0 {
			return false
		}
		for j, v := range row {
			if v != 0 && !(math.Abs(c.X[j].Hi) <= c.Zero) {
				return false
			}
		}
	}
	return true
}

// Residuals holds b − a·x for a [System], in three parts. It is built up as a sum of multiples of columns.
type Residuals []kernel.TripleSums

// Reset makes r a list of n zeros.
func (r *Residuals) Reset(n int) { *r = gram.Zeroed(*r, wholeVectors(n)/4) }

// Add adds a multiple of a padded column.
func (r Residuals) Add(multiple float64, column []float64) { kernel.AddExactly(r, multiple, column) }

// At returns residual i.
func (r Residuals) At(i int) float64 { return r[i>>2].Value(i & 3) }

// Norms returns the sum of the magnitudes of the residuals, a bound on its error, and the sum of their terms.
func (r Residuals) Norms() (size, rounding, terms float64) {
	rounding = underflow
	for g := range r {
		s := &r[g]
		for i := range s.Terms {
			size += math.Abs(s.Value(i))
			rounding += s.Rounding(i)
			terms += s.Terms[i]
		}
	}
	return size, rounding, terms
}
