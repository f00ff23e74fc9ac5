package lsq

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// A system is the matrix G of the normal equations, taken apart by Cramer's
// rule or by elimination, with its dependent columns found. Vectors are
// indexed like the sums, without y.
type system struct {
	sums      *gram.Sums // normalised
	penalised bool
	unknowns  []int // their columns in the sums, the constant first
	solver    solver
	cramer    cramer
	gauss     gauss

	reach   []float64 // √G⁻¹ⱼⱼ: how far coefficient j can move, for a change of 1 in the fitted values
	slip    float64   // the relative error of Cramer's rule
	aliases []alias   // the dependent columns

	a, b []dd.Num
	v    []float64
}

// An alias is a column that the earlier ones explain.
type alias struct {
	column int
	limit  float64 // the length below which what remains of it counts as nothing
}

// A rankRule says what becomes of dependent columns.
type rankRule struct {
	drop    bool  // drop them, instead of failing
	settled bool  // a fit has already found them,
	dropped []int // and they are these
}

// factor prepares to solve for the basis's columns.
func (s *system) factor(b *basis, rule rankRule) error {
	s.sums, s.unknowns = &b.sums, b.unknowns(s.unknowns[:0])
	n := len(s.unknowns)
	s.a, s.reach = gram.Zeroed(s.a, n*n), gram.Zeroed(s.reach, len(b.sums.Axes)-1)
	s.slip, s.aliases, s.penalised = 0, nil, b.ridge() > 0
	for i, p := range s.unknowns {
		row := b.sums.G[gram.Triangle(p):]
		for j, q := range s.unknowns[:i+1] {
			s.a[i*n+j], s.a[j*n+i] = row[q], row[q]
		}
	}
	if 0 < n && n <= maxCramer && len(rule.dropped) == 0 && s.tryCramer() {
		s.solver = &s.cramer
		return nil
	}
	s.solver = &s.gauss
	return s.eliminate(b.model, rule)
}

// tryCramer reports whether Cramer's rule is sure of the system.
//
// Its determinants are off by up to 64u² times the product of the diagonal,
// however small they are. With two weak directions that is far worse than
// elimination, so a small determinant is left to elimination. So is any chance
// of a dependent column, which elimination can name.
func (s *system) tryCramer() bool {
	n, c := len(s.unknowns), &s.cramer
	diagonal := 1.0
	for _, j := range s.unknowns {
		diagonal *= s.sums.Square(j)
	}
	if !c.factor(s.a, n) || c.det.Hi < 0x1p-24*diagonal {
		return false
	}
	doubt := 0.0
	for k, j := range s.unknowns {
		s.reach[j] = math.Sqrt(c.cofactor[k*n+k].Hi / c.det.Hi)
		doubt += s.reach[j] * (s.storage(j) + s.sums.Error(j))
	}
	if !(doubt < 0.5) {
		clear(s.reach)
		return false
	}
	s.slip = 64 * dd.U2 * diagonal / c.det.Hi
	return true
}

// storage is the length of two roundings in each value of column j. The
// constant is exact, and a penalty settles the answer whatever the rounding.
func (s *system) storage(j int) float64 {
	if j == 0 || s.penalised {
		return 0
	}
	return 2 * dd.U * math.Sqrt(s.sums.Uncentred(j))
}

// centred is column j's sum of squares, after the constant is removed if the model has one.
func (s *system) centred(j int) float64 {
	if j == 0 || len(s.unknowns) == 0 || s.unknowns[0] != 0 {
		return s.sums.Square(j)
	}
	return s.sums.Centred(j)
}

// eliminate works through the columns in order, which needs no pivoting as G
// is positive definite. Pivot k is the squared length of what remains of
// column k after the earlier ones are removed. That remainder is Σᵢ vᵢ·zᵢ, for
// v row k of L⁻¹, and G⁻¹ is the sum of v·vᵀ/pivot over all k.
//
// The column is dependent if the remainder is no longer than either
//   - Σ|vᵢ|·storage(i), the rounding in the caller's values, provided that
//     the other columns, and not the constant alone, have shortened it; or
//   - what the sums can resolve, which is κ of about 5e12.
func (s *system) eliminate(m *model, rule rankRule) error {
	n := len(s.unknowns)
	s.gauss = gauss{n: n, a: s.a}
	s.v = gram.Zeroed(s.v, gram.Triangle(n)+2*n)
	storage, blur := s.v[gram.Triangle(n):][:n], s.v[gram.Triangle(n)+n:]
	for k, j := range s.unknowns {
		storage[k] = s.storage(j)
		blur[k] = 4e-26*s.centred(j) + 1e-29*s.sums.Square(j) + s.sums.Axes[j].Err/100

		v := s.remainder(k)
		stored, blurred := 0.0, 0.0
		for i, c := range v {
			stored += math.Abs(c) * storage[i]
			blurred += c * c * blur[i]
		}
		pivot, limit := s.a[k*n+k].Hi, max(blurred, min(stored*stored, s.centred(j)/64))
		dependent := !(pivot > limit)
		if rule.settled {
			dependent = slices.Contains(rule.dropped, j)
		}
		if dependent {
			if !rule.drop {
				return s.dependent(m, v)
			}
			s.aliases = append(s.aliases, alias{j, max(math.Sqrt(limit), stored)})
			s.gauss.skip(k)
			continue
		}
		for i, c := range v {
			s.reach[s.unknowns[i]] += c * c / pivot
		}
		s.gauss.eliminate(k, true)
	}
	for j, h := range s.reach {
		s.reach[j] = math.Sqrt(h)
	}
	return nil
}

// remainder returns row k of L⁻¹. It serves only bounds, so float64 is enough.
func (s *system) remainder(k int) []float64 {
	v := s.v[gram.Triangle(k):][:k+1]
	v[k] = 1
	m, row := s.a[k*len(s.unknowns):][:k], func(i int) []float64 { return s.v[gram.Triangle(i):][:i+1] }
	for i := 0; i < k; i += 4 {
		done := 0
		if i+4 <= k { // four rows at a time, as far as the shortest goes
			done = i + 1
			a, b, c, d, to := row(i)[:done], row(i + 1)[:done], row(i + 2)[:done], row(i + 3)[:done], v[:done]
			ma, mb, mc, md := m[i].Hi, m[i+1].Hi, m[i+2].Hi, m[i+3].Hi
			for l := range to {
				to[l] += (ma*a[l] + mb*b[l]) + (mc*c[l] + md*d[l])
			}
		}
		for q := i; q < min(i+4, k); q++ {
			for l, x := range row(q)[done:] {
				v[done+l] += m[q].Hi * x
			}
		}
	}
	return v
}

// dependent describes the last column of the combination v, which is about 0.
func (s *system) dependent(m *model, v []float64) error {
	j, advice := s.unknowns[len(v)-1], "remove it, or pass DropDependent()"
	if t := m.termOf(j); (t.kind == productTerm || t.power > 1) && !m.centres(j) {
		advice = "if it is made from values far from 0, subtract an origin from those; otherwise " + advice
	}
	name, constant := m.name(j-1), s.unknowns[0] == 0
	largest, offset, offsets := 0.0, 0.0, 0.0
	for i, c := range v {
		q := s.unknowns[i]
		largest = max(largest, math.Abs(c)*math.Sqrt(s.centred(q)))
		part := -c * s.sums.Axes[q].Shift
		if q == 0 {
			part = c
		}
		offset, offsets = offset+part, offsets+math.Abs(part)
	}
	var others []string
	for i, c := range v[:len(v)-1] {
		if q := s.unknowns[i]; q != 0 && math.Abs(c)*math.Sqrt(s.centred(q)) > 1e-7*largest {
			others = append(others, fmt.Sprintf("%q", m.name(q-1)))
		}
	}
	switch {
	case len(others) == 0 && constant:
		return fmt.Errorf("%w: column %q does not vary; %s", ErrSingular, name, advice)
	case len(others) == 0:
		return fmt.Errorf("%w: column %q is all zeros; %s", ErrSingular, name, advice)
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
	return fmt.Errorf("%w: up to rounding, column %q is a combination of %s; %s", ErrSingular, name, list, advice)
}

// solve replaces v with G⁻¹v, which is 0 outside the unknowns.
func (s *system) solve(v []dd.Num) {
	s.b = s.b[:0]
	for _, j := range s.unknowns {
		s.b = append(s.b, v[j])
	}
	s.solver.solve(s.b, 1)
	clear(v)
	for k, j := range s.unknowns {
		v[j] = s.b[k]
	}
}

// inverse returns G⁻¹ by rows, with zeros outside the unknowns.
func (s *system) inverse() []dd.Num {
	n, width := len(s.unknowns), len(s.reach)
	compact, inverse := invert(s.solver, n), make([]dd.Num, width*width)
	for i, p := range s.unknowns {
		for j, q := range s.unknowns[:i+1] {
			inverse[p*width+q], inverse[q*width+p] = compact[i*n+j], compact[i*n+j]
		}
	}
	return inverse
}
