package lsq

import (
	"fmt"

	"github.com/lsq/lsq/internal/dd"
)

// SolveCramer solves the square system a·x = b, up to 3×3, by Cramer's rule:
//
//	xⱼ = det(a with column j replaced by b) / det(a)
//
// It works in extended precision and rounds once. It returns [ErrSingular] if
// a is singular, or so nearly that rounding its entries could be all that hides it.
func SolveCramer(a [][]float64, b []float64) ([]float64, error) {
	if len(a) > maxCramer {
		return nil, fmt.Errorf("%w: Cramer's rule is for up to 3×3, and the system has %d rows; use SolveGauss", ErrShape, len(a))
	}
	return solveSquare(a, b, new(cramer))
}

const maxCramer = 3

// cramer holds the cofactors of a matrix. Expanding det(a with column j
// replaced by b) along that column gives Σᵢ bᵢ·cofactor(i, j).
type cramer struct {
	n        int
	cofactor [maxCramer * maxCramer]dd.Num
	det      dd.Num
}

// factor takes the n×n matrix a, by rows, and reports whether its determinant is not 0.
func (c *cramer) factor(a []dd.Num, n int) bool {
	c.n = n
	switch n {
	case 1:
		c.cofactor[0] = dd.Of(1)
	case 2:
		c.cofactor[0], c.cofactor[1], c.cofactor[2], c.cofactor[3] = a[3], a[2].Neg(), a[1].Neg(), a[0]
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

// solve replaces the n×m matrix b, by rows, with a⁻¹b.
func (c *cramer) solve(b []dd.Num, m int) {
	n := c.n
	for k := range m {
		var x [maxCramer]dd.Num
		for j := range n {
			x[j] = b[k].Mul(c.cofactor[j])
			for i := 1; i < n; i++ {
				x[j] = x[j].AddMul(b[i*m+k], c.cofactor[i*n+j])
			}
		}
		for j := range n {
			b[j*m+k] = x[j].Div(c.det)
		}
	}
}
