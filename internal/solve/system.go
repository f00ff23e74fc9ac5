package solve

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
)

// A Factoring takes normal equations apart, by Cramer's rule or by elimination.
type Factoring interface {
	// Factor may keep and change s.G, and fills in what it finds. It fails only if s is cancelled.
	Factor(s *System) (Factors, error)
}

// Factors stand for the inverse of a matrix.
type Factors interface {
	// Solve replaces the vector b with the inverse times b.
	Solve(b []dd.Num)
	// SolveMany is Solve for the columns of an n×m matrix, by rows. That may take long, so it heeds a watch.
	SolveMany(b []dd.Num, m int, watch check.Watch) error
	// LogDet returns the logarithm of the determinant of normal equations, without their dependent columns.
	LogDet() float64
}

// A System is the normal equations in the N columns that are to be solved for, the unknowns.
type System struct {
	Limits parallel.Limits
	N      int
	G      []dd.Num // N×N, by rows
	Rule   RankRule

	// What the factoring finds.
	Sensitivity []float64    // √G⁻¹ₖₖ: how far unknown k can move, for a change of length 1 in the fitted values
	CramerError float64      // the relative error of Cramer's rule, and 0 for elimination
	Dependent   []Dependence // in order. Unless they are to be dropped, the factoring stops at the first.

	basis     *model.Basis
	penalised bool
	unknowns  []int     // their columns, the constant first
	byColumn  []float64 // the Sensitivity of each column, and 0 outside the unknowns
	factoring Factoring
	factors   Factors // unless the basis has its factors in float64
	right     []dd.Num
	float64s  float64Factors
}

// A RankRule says what becomes of dependent columns.
type RankRule struct {
	Drop    bool // drop them, instead of failing
	Settled bool // a fit has already found them: see System.WasDropped
	dropped []int
}

// HasDropped reports whether the rank is settled, and short.
func (r *RankRule) HasDropped() bool { return len(r.dropped) > 0 }

// A Dependence is an unknown that the earlier ones explain.
type Dependence struct {
	Unknown     int
	Combination []float64 // of the unknowns up to it, which is about 0
	Limit       float64   // the length below which that counts as 0
}

// factor prepares to solve for the columns of x that are neither fixed nor held.
// If x asks for factors in float64 and those will not do, the error is errNeedsDoubleDouble.
func (s *System) factor(x *Solution, rule RankRule) error {
	s.basis = &x.Basis
	s.penalised = x.Ridge() > 0
	s.Rule = rule
	s.unknowns = x.candidates(s.unknowns[:0])
	s.N = len(s.unknowns)
	s.Sensitivity = gram.Zeroed(s.Sensitivity, s.N)
	s.CramerError = 0
	s.Dependent = nil

	var err error
	if x.Precision.FactorsInFloat64() {
		err = s.factorInFloat64()
	} else {
		err = s.factorInDoubleDouble()
	}
	if err != nil {
		return err
	}
	s.byColumn = gram.Zeroed(s.byColumn, x.Y())
	for k, j := range s.unknowns {
		s.byColumn[j] = s.Sensitivity[k]
	}
	return nil
}

// factorInDoubleDouble lays out G, and hands it to Cramer's rule or elimination, in the root package's normal.go.
func (s *System) factorInDoubleDouble() (err error) {
	n := s.N
	s.G = slices.Grow(s.G[:0], n*n)[:n*n]
	for k, j := range s.unknowns {
		if err := s.Limits.Watch.Err(); err != nil {
			return err
		}
		for l, i := range s.unknowns[:k+1] {
			v := s.basis.Sums.At(i, j)
			s.G[k*n+l], s.G[l*n+k] = v, v
		}
	}
	s.factors, err = s.factoring.Factor(s)
	return err
}

// logDet returns the logarithm of the determinant of G, without its dependent columns.
func (s *System) logDet() float64 {
	if s.basis.Precision.FactorsInFloat64() {
		return s.float64s.LogDet()
	}
	return s.factors.LogDet()
}

// WasDropped reports whether the fit that settled the rank dropped unknown k.
func (s *System) WasDropped(k int) bool { return slices.Contains(s.Rule.dropped, s.unknowns[k]) }

// IsConstant reports whether unknown k is the hidden ones, which come first and depend on nothing.
func (s *System) IsConstant(k int) bool { return s.unknowns[k] == gram.Ones }

// SumError is eₖ, where the sum (k, l) is off by at most eₖ·eₗ.
func (s *System) SumError(k int) float64 { return s.basis.Sums.Error(s.unknowns[k]) }

// StorageError is the length of two roundings in each value of unknown k's column. The
// constant is exact, and a penalty settles the answer whatever the rounding.
func (s *System) StorageError(k int) float64 {
	if s.unknowns[k] == gram.Ones || s.penalised {
		return 0
	}
	return storageError(s.basis, s.unknowns[k])
}

// storageError counts the rounding of a centred variable about its own origin, unless the column has a power of it:
// its powers are all rounded together, and a sum of their errors' sizes would be far too large.
func storageError(b *model.Basis, j int) float64 {
	sums := &b.Sums
	length := math.Sqrt(b.ColumnUncentred(j))
	for i := 0; b.Model.Centred(j) && i < len(b.Model.Origins.Lowerings[j]); i++ {
		if l := b.Model.Origins.Lowerings[j][i]; !b.Model.Raises(l.Linear) {
			length += dd.Ldexp(math.Abs(b.Model.Centres[l.Linear])*math.Sqrt(b.ColumnUncentred(l.Column)), sums.Axes[l.Column].Exp-sums.Axes[j].Exp)
		}
	}
	return 2 * dd.U * length
}

// Centred is the sum of squares of unknown k's column, after the constant is removed if the model has one.
func (s *System) Centred(k int) float64 {
	if s.basis.Absorbs() {
		return s.basis.ColumnCentred(s.unknowns[k])
	}
	return centred(s.basis, s.unknowns[k])
}

// centred is that of the part of column j that is solved for, which is without the means of an absorbed factor.
func centred(b *model.Basis, j int) float64 {
	if j == gram.Ones || !b.HasConstant() {
		return b.Sums.Square(j)
	}
	return b.Sums.Centred(j)
}

// unresolved is the share of a centred column's squared length that counts as nothing.
// It is (2e-13)², which admits κ = 1e12 with a factor of 5 to spare.
const unresolved = 4e-26

// Resolution is the squared length of a part of unknown k's column that the sums cannot tell from 0. It adds what the
// sums are typically off by: 1e-29 of the column as stored, and a hundredth of its worst-case bound.
func (s *System) Resolution(k int) float64 {
	sums, j := &s.basis.Sums, s.unknowns[k]
	return unresolved*centred(s.basis, j) + 1e-29*sums.Square(j) + sums.Axes[j].Err/100
}

// solve replaces v, which is indexed by column, with G⁻¹v. That is 0 outside the unknowns.
func (s *System) solve(v []dd.Num) {
	if s.basis.Precision == model.Float64Factors {
		s.polish(v)
		return
	}
	s.solveByFactors(v)
}

func (s *System) solveByFactors(v []dd.Num) {
	s.right = s.right[:0]
	for _, j := range s.unknowns {
		s.right = append(s.right, v[j])
	}
	if s.basis.Precision.FactorsInFloat64() {
		s.float64s.solve(s.right)
	} else {
		s.factors.Solve(s.right)
	}
	clear(v)
	for k, j := range s.unknowns {
		v[j] = s.right[k]
	}
}
