package solve

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// A Factoring takes normal equations apart, by Cramer's rule or by elimination.
type Factoring interface {
	// Factor may keep and change s.G, and fills in what it finds.
	Factor(s *System) Factors
}

// Factors stand for the inverse of a matrix.
type Factors interface {
	// Solve replaces the n×m matrix b, by rows, with the inverse times b.
	Solve(b []dd.Num, m int)
}

// NewFactoring is set by the root package, where the two algorithms are, and which every caller of this one imports.
var NewFactoring func() Factoring

// A System is the normal equations in the N columns that are to be solved for, the unknowns.
type System struct {
	N    int
	G    []dd.Num // N×N, by rows
	Rule RankRule

	// What the factoring finds.
	Sensitivity []float64    // √G⁻¹ₖₖ: how far unknown k can move, for a change of length 1 in the fitted values
	CramerError float64      // the relative error of Cramer's rule, and 0 for elimination
	Dependent   []Dependence // in order. Unless they are to be dropped, the factoring stops at the first.

	basis       *model.Basis
	penalised   bool
	unknowns    []int     // their columns, the constant first
	sensitivity []float64 // by column, and 0 outside the unknowns
	factoring   Factoring
	factors     Factors
	right       []dd.Num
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
func (s *System) factor(x *Solution, rule RankRule) error {
	s.basis, s.penalised, s.Rule, s.unknowns = &x.Basis, x.Ridge() > 0, rule, s.unknowns[:0]
	if x.HasConstant() {
		s.unknowns = append(s.unknowns, gram.Ones)
	}
	for j := 1; j < x.Y(); j++ {
		if j != x.Constant && !(x.Model.NoConstant && j == gram.LineIntercept) && !slices.Contains(x.Held(), j) {
			s.unknowns = append(s.unknowns, j)
		}
	}
	n := len(s.unknowns)
	s.N, s.G, s.Sensitivity, s.CramerError, s.Dependent = n, slices.Grow(s.G[:0], n*n)[:n*n], gram.Zeroed(s.Sensitivity, n), 0, nil
	for k, j := range s.unknowns {
		row := x.Sums.G[gram.Triangle(j):]
		for l, i := range s.unknowns[:k+1] {
			s.G[k*n+l], s.G[l*n+k] = row[i], row[i]
		}
	}
	s.factors = s.factoring.Factor(s)
	if len(s.Dependent) > 0 && !rule.Drop {
		return s.describe(s.Dependent[0].Combination)
	}
	s.sensitivity = gram.Zeroed(s.sensitivity, x.Y())
	for k, j := range s.unknowns {
		s.sensitivity[j] = s.Sensitivity[k]
	}
	return nil
}

// WasDropped reports whether the fit that settled the rank dropped unknown k.
func (s *System) WasDropped(k int) bool { return slices.Contains(s.Rule.dropped, s.unknowns[k]) }

// SumError is eₖ, where the sum (k, l) is off by at most eₖ·eₗ.
func (s *System) SumError(k int) float64 { return s.basis.Sums.Error(s.unknowns[k]) }

// StorageError is the length of two roundings in each value of unknown k's column. The
// constant is exact, and a penalty settles the answer whatever the rounding.
func (s *System) StorageError(k int) float64 {
	if s.unknowns[k] == gram.Ones || s.penalised {
		return 0
	}
	return 2 * dd.U * math.Sqrt(s.basis.Sums.Uncentred(s.unknowns[k]))
}

// Centred is the sum of squares of unknown k's column, after the constant is removed if the model has one.
func (s *System) Centred(k int) float64 { return centred(s.basis, s.unknowns[k]) }

func centred(b *model.Basis, j int) float64 {
	if j == gram.Ones || !b.HasConstant() {
		return b.Sums.Square(j)
	}
	return b.Sums.Centred(j)
}

// Resolution is the squared length of a part of unknown k's column that the sums cannot tell from 0.
// It is (2e-13)² of the centred column, which admits κ = 1e12 with a factor of 5 to spare, plus what the
// sums are typically off by: 1e-29 of the column as stored, and a hundredth of its worst-case bound.
func (s *System) Resolution(k int) float64 {
	sums, j := &s.basis.Sums, s.unknowns[k]
	return 4e-26*s.Centred(k) + 1e-29*sums.Square(j) + sums.Axes[j].Err/100
}

// solve replaces v, which is indexed by column, with G⁻¹v. That is 0 outside the unknowns.
func (s *System) solve(v []dd.Num) {
	s.right = s.right[:0]
	for _, j := range s.unknowns {
		s.right = append(s.right, v[j])
	}
	s.factors.Solve(s.right, 1)
	clear(v)
	for k, j := range s.unknowns {
		v[j] = s.right[k]
	}
}

// describe returns the error for the last unknown of the combination v, which is about 0.
func (s *System) describe(v []float64) error {
	m, j, advice := s.basis.Model, s.unknowns[len(v)-1], "remove it, or pass DropDependent()"
	if t := m.TermOf(j); (t.Kind == model.Product || t.Power > 1) && !m.Centres(j) {
		advice = "if it is made from values far from 0, subtract an origin from those; otherwise " + advice
	}
	name, constant := m.Name(j), s.basis.HasConstant()
	largest, offset, offsets := 0.0, 0.0, 0.0
	for k, c := range v {
		largest = max(largest, math.Abs(c)*math.Sqrt(s.Centred(k)))
		part := -c * s.basis.Sums.Axes[s.unknowns[k]].Shift
		if s.unknowns[k] == gram.Ones {
			part = c
		}
		offset, offsets = offset+part, offsets+math.Abs(part)
	}
	var others []string
	for k, c := range v[:len(v)-1] {
		if i := s.unknowns[k]; i != gram.Ones && math.Abs(c)*math.Sqrt(s.Centred(k)) > 1e-7*largest {
			others = append(others, fmt.Sprintf("%q", m.Name(i)))
		}
	}
	switch {
	case len(others) == 0 && constant:
		return fmt.Errorf("%w: column %q does not vary; %s", check.ErrSingular, name, advice)
	case len(others) == 0:
		return fmt.Errorf("%w: column %q is all zeros; %s", check.ErrSingular, name, advice)
	case len(others) > 8:
		others = append(others[:7], fmt.Sprintf("%d more", len(others)-7))
	}
	if constant && math.Abs(offset) > 1e-9*(offsets+largest) {
		others = append(others, "the constant")
	}
	list := others[len(others)-1]
	if len(others) > 1 {
		list = strings.Join(others[:len(others)-1], ", ") + " and " + list
	}
	return fmt.Errorf("%w: up to rounding, column %q is a combination of %s; %s", check.ErrSingular, name, list, advice)
}
