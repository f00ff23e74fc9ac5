package eigen

import (
	"cmp"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// A Pair is an eigenvalue and its eigenvector, which has the length 1.
type Pair struct {
	Value  float64
	Vector []float64
}

// Graded returns the eigenpairs of a positive semidefinite n×n matrix c, largest first. An eigenvalue λ is right to
// about 100·(u·λ + u²·λ₁), where λ₁ is the largest, so it keeps its digits far below a rounding of λ₁.
//
// Diagonalising c in float64 settles the larger eigenvalues. The vectors of the rest span their true subspace but for
// an angle of about u, which adds only u²·λ₁ to c within that subspace. So c is projected there in double-double, and
// the projection is treated in the same way.
func Graded(c []dd.Num, n int, watch check.Watch) ([]Pair, error) {
	return graded(c, n, dd.U2*trace(c, n), watch)
}

// graded is [Graded] for a matrix in which an eigenvalue below the given noise means nothing.
func graded(c []dd.Num, n int, noise float64, watch check.Watch) ([]Pair, error) {
	const settled = 1.0 / 64 // of the largest eigenvalue, which leaves one that is accepted 14 digits

	pairs, err := inFloat64(c, n, watch)
	if err != nil || pairs[0].Value <= noise {
		return pairs, err
	}
	first := slices.IndexFunc(pairs, func(p Pair) bool { return p.Value < settled*pairs[0].Value })
	if first < 0 {
		return pairs, nil
	}
	basis := pairs[first:]
	projected, err := project(c, n, basis, watch)
	if err != nil {
		return nil, err
	}
	small, err := graded(projected, len(basis), noise, watch)
	if err != nil {
		return nil, err
	}
	for k, p := range small {
		if err := watch.Err(); err != nil {
			return nil, err
		}
		small[k].Vector = make([]float64, n)
		for i, share := range p.Vector {
			kernel.AddScaled(small[k].Vector, share, basis[i].Vector)
		}
	}
	copy(basis, small)
	slices.SortStableFunc(pairs, largerFirst) // as rounding may have swapped the two on either side of the cut
	return pairs, nil
}

func largerFirst(a, b Pair) int { return cmp.Compare(b.Value, a.Value) }

func trace(c []dd.Num, n int) (sum float64) {
	for i := range n {
		sum += c[i*n+i].Hi
	}
	return sum
}

// inFloat64 returns the eigenpairs of c rounded to float64, largest first. It raises a negative eigenvalue to 0.
func inFloat64(c []dd.Num, n int, watch check.Watch) ([]Pair, error) {
	largest := 0.0
	for _, v := range c {
		largest = max(largest, v.Hi, -v.Hi)
	}
	exp := 0
	if largest > 0 {
		exp = dd.Exponent(largest) + 1
	}
	scratch := make([]float64, n*n+2*n)
	h, values, off := scratch[:n*n], scratch[n*n:][:n], scratch[n*n+n:]
	for k, v := range c {
		h[k] = dd.Ldexp(v.Hi, -exp)
	}
	vectors := kernel.ByRows(make([]float64, n*n), n)
	for i := range n {
		vectors.Row(i, n)[i] = 1
	}
	if err := Diagonalise(h, values, off, vectors, watch); err != nil {
		return nil, err
	}
	pairs := make([]Pair, n)
	for i, v := range values {
		pairs[i] = Pair{Value: dd.Ldexp(max(v, 0), exp), Vector: vectors.Row(i, n)}
	}
	slices.SortStableFunc(pairs, largerFirst)
	return pairs, nil
}

// project returns QᵀcQ in double-double, where the columns of Q are the vectors of the basis.
func project(c []dd.Num, n int, basis []Pair, watch check.Watch) ([]dd.Num, error) {
	m := len(basis)
	projected := make([]dd.Num, m*m)
	image := make([]dd.Num, n)
	for i, p := range basis {
		if err := watch.Err(); err != nil {
			return nil, err
		}
		clear(image)
		for k, v := range p.Vector {
			kernel.AddMul(image, dd.Of(v), c[k*n:][:n])
		}
		for j := i; j < m; j++ {
			var sum dd.Num
			for k, v := range basis[j].Vector {
				sum = sum.Add(image[k].Times(v))
			}
			projected[i*m+j], projected[j*m+i] = sum, sum
		}
	}
	return projected, nil
}
