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

// A Factoring factors normal equations, by Cramer's rule or by elimination.
type Factoring interface {
	// Factor may keep and change s.G, and fills in what it finds. It fails only if s is cancelled.
	Factor(s *System) (Factors, error)
}

// Factors stand for the inverse of a matrix.
type Factors interface {
	// Solve replaces the vector b with the inverse times b.
	Solve(b []dd.Num)
	// SolveMany replaces the n×m matrix b, by rows, with the inverse times b. It fails only if it is cancelled.
	SolveMany(b []dd.Num, m int, watch check.Watch) error
	// LogDet returns the logarithm of the determinant of normal equations, without their dependent columns.
	LogDet() float64
}

// A System is the normal equations in the N columns that are to be solved for, the unknowns.
// The index k counts unknowns, and j counts working columns.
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
	unknowns  []int     // the column of each unknown, the constant first
	byColumn  []float64 // the Sensitivity of each column, and 0 outside the unknowns

	factoring Factoring
	factors   Factors        // in double-double
	float64s  float64Factors // used in their place if the basis asks for float64
	inflation float64        // the largest variance inflation, if the factors are in float64
	right     []dd.Num       // scratch for a right-hand side
}

// A RankRule says what becomes of dependent columns.
type RankRule struct {
	Drop    bool  // drop them, instead of failing
	Settled bool  // a fit has already found them: see System.WasDropped
	dropped []int // the working columns that it found
}

// HasDropped reports whether an earlier fit has settled the rank, and dropped some column.
func (r *RankRule) HasDropped() bool { return len(r.dropped) > 0 }

// A Dependence is an unknown that the earlier ones explain.
type Dependence struct {
	Unknown     int
	Combination []float64 // a combination of the unknowns up to this one, which is about 0
	Limit       float64   // the length below which the combination counts as 0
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
	if s.inFloat64() {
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

// factorInDoubleDouble lays out G, and hands it to Cramer's rule or elimination, in the root's factoring.go.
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
	if s.inFloat64() {
		return s.float64s.matrix.LogDet()
	}
	return s.factors.LogDet()
}

// WasDropped reports whether the fit that settled the rank dropped unknown k.
func (s *System) WasDropped(k int) bool { return slices.Contains(s.Rule.dropped, s.unknowns[k]) }

// IsConstant reports whether unknown k is the hidden ones, which come first and depend on nothing.
func (s *System) IsConstant(k int) bool { return s.unknowns[k] == gram.Ones }

// SumError returns eₖ, where the sum (k, l) is off by at most eₖ·eₗ.
func (s *System) SumError(k int) float64 { return s.basis.Sums.Error(s.unknowns[k]) }

// StorageError returns the length of two roundings in each value of unknown k's column. The
// constant is exact, and a penalty settles the answer whatever the rounding.
func (s *System) StorageError(k int) float64 {
	if s.unknowns[k] == gram.Ones || s.penalised {
		return 0
	}
	return storageError(s.basis, s.unknowns[k])
}

// storageError returns the length of two roundings in each value of working column j.
//
// It counts the rounding of a centred variable about its own origin, unless the model has a power of the variable:
// its powers are all rounded together, and a sum of their errors' sizes would be far too large.
func storageError(b *model.Basis, j int) float64 {
	length := math.Sqrt(b.ColumnUncentred(j))
	if b.Model.Centred(j) {
		for _, l := range b.Model.Origins.Lowerings[j] {
			if b.Model.Raises(l.Linear) {
				continue
			}
			term := math.Abs(b.Model.Centres[l.Linear]) * math.Sqrt(b.ColumnUncentred(l.Column))
			length += dd.Ldexp(term, b.Sums.Axes[l.Column].Exp-b.Sums.Axes[j].Exp)
		}
	}
	return 2 * dd.U * length
}

// centred returns the sum of squares of the part of column j that is solved for: about its mean if the model has a
// constant, and otherwise as the sums have it.
func centred(b *model.Basis, j int) float64 {
	if j == gram.Ones || !b.HasConstant() {
		return b.Sums.Square(j)
	}
	return b.Sums.Centred(j)
}

// centredLength returns the length of the part of column j that is solved for.
func (x *Solution) centredLength(j int) float64 { return math.Sqrt(centred(&x.Basis, j)) }

const (
	// unresolved is the share of a centred column's squared length that counts as nothing.
	// It is (2e-13)², which admits κ = 1e12 with a factor of 5 to spare.
	unresolved = 4e-26
	// typicalSumError is what a sum of squares is typically off by, as a share of the column as it is stored.
	typicalSumError = 1e-29
	// pessimism is the factor by which the worst-case bound on a sum typically exceeds its error. It is empirical.
	pessimism = 100
)

// Resolution returns the squared length of a part of unknown k's column that the sums cannot tell from 0.
// It is what counts as nothing, and what the sums are typically off by.
func (s *System) Resolution(k int) float64 {
	sums := &s.basis.Sums
	j := s.unknowns[k]
	return unresolved*centred(s.basis, j) + typicalSumError*sums.Square(j) + sums.Axes[j].Err/pessimism
}

// solve replaces v, which is indexed by column, with G⁻¹v. The result is 0 outside the unknowns.
func (s *System) solve(v []dd.Num) {
	if s.sumsOutdoFactors() {
		s.solveFromSums(v)
		return
	}
	s.solveByFactors(v)
}

// solveByFactors replaces v, which is indexed by column, with G⁻¹v as nearly as one use of the factors gives it.
func (s *System) solveByFactors(v []dd.Num) {
	s.right = s.right[:0]
	for _, j := range s.unknowns {
		s.right = append(s.right, v[j])
	}
	if s.inFloat64() {
		s.float64s.solve(s.right)
	} else {
		s.factors.Solve(s.right)
	}
	clear(v)
	for k, j := range s.unknowns {
		v[j] = s.right[k]
	}
}
