package lsq

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/solve"
)

// SolveCramer solves the square system a·x = b, up to 3×3, by Cramer's rule:
//
//	xⱼ = det(a with column j replaced by b) / det(a)
//
// It works in extended precision and rounds once. It returns [ErrSingular] if
// a is singular, or so nearly that rounding its entries could be all that hides it.
func SolveCramer(a [][]float64, b []float64) ([]float64, error) {
	if len(a) > maxCramer {
		return nil, fmt.Errorf("%w: Cramer's rule is for up to 3×3, and the system has %d rows; use SolveGauss",
			ErrShape, len(a))
	}
	return solve.Square(a, b, new(cramer))
}

// maxCramer is the size of the largest system that Cramer's rule is used for.
const maxCramer = 3

// cramer holds the cofactors of a matrix. Expanding det(a with column j
// replaced by b) along that column gives Σᵢ bᵢ·cofactor(i, j).
type cramer struct {
	n        int
	cofactor [maxCramer * maxCramer]dd.Num
	det      dd.Num
}

// FactorSquare takes the n×n matrix a, by rows, and reports whether its determinant is not 0.
func (c *cramer) FactorSquare(a []dd.Num, n int) bool {
	c.n = n
	switch n {
	case 1:
		c.cofactor[0] = dd.Of(1)
	case 2:
		c.cofactor[0], c.cofactor[1] = a[3], a[2].Neg()
		c.cofactor[2], c.cofactor[3] = a[1].Neg(), a[0]
	case 3:
		// Taking the other rows and columns in cyclic order supplies the signs.
		next := [...]int{1, 2, 0, 1}
		for i := range 3 {
			p, q := a[3*next[i]:], a[3*next[i+1]:]
			for j := range 3 {
				k, l := next[j], next[j+1]
				c.cofactor[3*i+j] = p[k].Mul(q[l]).Sub(p[l].Mul(q[k]))
			}
		}
	}
	c.det = a[0].Mul(c.cofactor[0])
	for j := 1; j < n; j++ {
		c.det = c.det.AddMul(a[j], c.cofactor[j])
	}
	return c.det.Hi != 0
}

// Solve replaces b with a⁻¹b.
func (c *cramer) Solve(b []dd.Num) { c.solveColumn(b, 1) }

// SolveMany replaces the n×m matrix b, stored by rows, with a⁻¹b. It is too quick to need cancelling.
func (c *cramer) SolveMany(b []dd.Num, m int, _ check.Watch) error {
	for k := range m {
		c.solveColumn(b[k:], m)
	}
	return nil
}

// solveColumn applies the rule to the vector b[0], b[stride], b[2·stride].
func (c *cramer) solveColumn(b []dd.Num, stride int) {
	var replaced [maxCramer]dd.Num // the determinant, with each column replaced by b
	for j := range c.n {
		replaced[j] = b[0].Mul(c.cofactor[j])
		for i := 1; i < c.n; i++ {
			replaced[j] = replaced[j].AddMul(b[i*stride], c.cofactor[i*c.n+j])
		}
	}
	for j := range c.n {
		b[j*stride] = replaced[j].Div(c.det)
	}
}

// LogDet returns the logarithm of the determinant.
func (c *cramer) LogDet() float64 { return math.Log(c.det.Hi) }

// factorNormal takes normal equations, and reports whether the rule is sure to solve them accurately.
//
// A determinant is off by up to 64u² times the product D of the diagonal, however
// small it is. For r the correlation of the last two columns, its six products
// come to at most (2 + 4|r|)·D, and cost 6u² of that. Its three terms are at most
// (1 − r²)·D, and √(1 − r²)·D between the other two, and cost 15u² and 19u² of
// those. The total is greatest near |r| = 1/2, at 52u²·D.
//
// With two weak directions that is far worse than elimination, so a small
// determinant is left to elimination. So is any chance of a dependent column,
// which elimination can name: there is none while the errors in the columns,
// each times its sensitivity, add up to less than 1. Half of that leaves a margin.
func (c *cramer) factorNormal(s *solve.System) bool {
	const mostPerturbation = 0.5

	n := s.N
	diagonal := 1.0
	for k := range n {
		diagonal *= s.G[k*n+k].Hi
	}
	if !c.FactorSquare(s.G, n) || c.det.Hi*solve.MaxCramerRatio < diagonal {
		return false
	}
	var sensitivity [maxCramer]float64
	perturbation := 0.0
	for k := range n {
		sensitivity[k] = math.Sqrt(c.cofactor[k*n+k].Hi / c.det.Hi)
		perturbation += sensitivity[k] * (s.StorageError(k) + s.SumError(k))
	}
	if !(perturbation < mostPerturbation) {
		return false
	}
	copy(s.Sensitivity, sensitivity[:])
	s.CramerError = solve.CramerRounding * diagonal / c.det.Hi
	return true
}

// Determinants returns the determinants that Cramer's rule uses for the system a·x = b, up to 3×3: det(a),
// and for each j the determinant of a with column j replaced by b. Each is computed exactly, and then rounded
// once.
func Determinants(a [][]float64, b []float64) (det float64, replaced []float64, err error) {
	if len(a) > maxCramer {
		return 0, nil, fmt.Errorf("%w: Cramer's rule is for up to 3×3, and the system has %d rows", ErrShape, len(a))
	}
	if err := solve.CheckSquare(a, b); err != nil {
		return 0, nil, err
	}
	det, err = roundedDeterminant(a)
	if err != nil {
		return 0, nil, err
	}
	replaced = make([]float64, len(a))
	for j := range replaced {
		m := make([][]float64, len(a))
		for i, row := range a {
			m[i] = slices.Clone(row)
			m[i][j] = b[i]
		}
		replaced[j], err = roundedDeterminant(m)
		if err != nil {
			return 0, nil, err
		}
	}
	return det, replaced, nil
}

// roundedDeterminant returns the float64 nearest to det(a), or an error if that overflows or underflows.
func roundedDeterminant(a [][]float64) (float64, error) {
	exact := exactDeterminant(a)
	det, _ := exact.Float64()
	if !dd.Finite(det) || det == 0 && exact.Sign() != 0 {
		return 0, fmt.Errorf("%w: a determinant is beyond the range of float64; rescale the system", ErrNotFinite)
	}
	return det, nil
}

// exactDeterminant expands det(a) along its first column, in rational arithmetic.
func exactDeterminant(a [][]float64) *big.Rat {
	if len(a) == 0 {
		return big.NewRat(1, 1)
	}
	sum := new(big.Rat)
	for i := range a {
		var minor [][]float64
		for k, row := range a {
			if k != i {
				minor = append(minor, row[1:])
			}
		}
		term := new(big.Rat).SetFloat64(a[i][0])
		term.Mul(term, exactDeterminant(minor))
		if i%2 == 0 {
			sum.Add(sum, term)
		} else {
			sum.Sub(sum, term)
		}
	}
	return sum
}
