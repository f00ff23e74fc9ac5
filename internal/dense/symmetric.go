// Package dense is Gaussian elimination in plain float64, a block of rows at a time. It is the
// cheapest rung for a large matrix: its callers bound its error, and refine its answers.
package dense

import (
	"errors"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// block is the number of rows that are eliminated together, and span that of the columns or rows in a goroutine's share.
const block, span = 32, 128

// zeroed returns an n×n matrix of zeros, in old's memory if it fits. Its rows are an odd number of cache lines apart.
func zeroed(old kernel.Matrix, n int) kernel.Matrix {
	stride := (n+7)&^7 | 8
	return kernel.ByRows(gram.Zeroed(old.Data, n*stride), stride)
}

// Symmetric holds the inverse of a positive definite matrix G, as WᵀW for a lower triangular W.
type Symmetric struct {
	n         int
	upper, w  kernel.Matrix
	multiples []float64
}

// ErrIndefinite says that a pivot is not positive, at least in plain float64.
var ErrIndefinite = errors.New("the matrix is not positive definite")

// Factor takes the n×n matrix whose upper triangle fill gives, a row at a time and from the diagonal on.
// Its error is [ErrIndefinite] or that of the watch. The row operations that leave U also turn the identity into L⁻¹, and W is that over √pivot.
func (s *Symmetric) Factor(n int, limits parallel.Limits, fill func(i int, row []float64)) error {
	s.n = n
	s.upper, s.w = zeroed(s.upper, n), zeroed(s.w, n)
	u, w := s.upper, s.w
	type job struct {
		*Symmetric
		fill  func(int, []float64)
		watch check.Watch
	}
	err := parallel.Try(n, span, limits.Workers, job{s, fill, limits.Watch}, func(j job, from, to int) error {
		for i := from; i < to; i++ {
			if err := j.watch.Err(); err != nil {
				return err
			}
			j.fill(i, j.upper.Row(i, j.n)[i:])
		}
		return nil
	})
	if err != nil {
		return err
	}
	for first := 0; first < n; first += block {
		if err := limits.Watch.Err(); err != nil {
			return err
		}
		rows := min(block, n-first)
		s.multiples = gram.Zeroed(s.multiples, rows*first)
		m := kernel.ByRows(s.multiples, rows).Transposed() // of the earlier rows, which have been divided by √pivot
		for k := range first {
			for i, v := range u.Row(k, first+rows)[first:] {
				s.multiples[k*rows+i] = -v
			}
		}
		// The columns before the block belong to W, and the rest to U.
		if first > 0 {
			parallel.Each(n, span, limits.Workers, first, func(first, from, to int) {
				for ; from < min(to, first); from += block {
					kernel.AddProduct(w.From(first, from), m.From(0, from), w.From(from, from), rows, block, first-from)
				}
				kernel.AddProduct(u.From(first, from), m, u.From(0, from), rows, max(0, to-from), first)
			})
		}
		for k := first; k < first+rows; k++ {
			right, left := u.Row(k, n)[k:], w.Row(k, k+1)
			left[k] = 1
			for l := first; l < k; l++ {
				multiple := -u.Row(l, n)[k]
				kernel.AddScaled(right, multiple, u.Row(l, n)[k:])
				kernel.AddScaled(left[:l+1], multiple, w.Row(l, l+1))
			}
			if !(right[0] > 0) {
				return ErrIndefinite
			}
			scale := 1 / math.Sqrt(right[0])
			for _, row := range [][]float64{right, left} {
				for j := range row {
					row[j] *= scale
				}
			}
		}
	}
	return nil
}

// Diagonal sets d to that of G⁻¹, and returns ‖W‖₁·‖W‖∞, which is at least the largest eigenvalue of G⁻¹.
func (s *Symmetric) Diagonal(d []float64) float64 {
	clear(d)
	s.multiples = gram.Zeroed(s.multiples, s.n)
	columns, mostInRow := s.multiples, 0.0
	for i := range s.n {
		sum := 0.0
		for j, v := range s.w.Row(i, i+1) {
			d[j], columns[j], sum = d[j]+float64(v*v), columns[j]+math.Abs(v), sum+math.Abs(v)
		}
		mostInRow = max(mostInRow, sum)
	}
	return mostInRow * slices.Max(columns)
}

// Growth returns ‖U‖₁·‖U‖∞. The elimination's rounding changes G by at most (n + 1)u times that, in the 2-norm.
func (s *Symmetric) Growth() float64 {
	s.multiples = gram.Zeroed(s.multiples, s.n)
	columns, mostInRow := s.multiples, 0.0
	for i := range s.n {
		sum := 0.0
		for j, v := range s.upper.Row(i, s.n)[i:] {
			columns[i+j], sum = columns[i+j]+math.Abs(v), sum+math.Abs(v)
		}
		mostInRow = max(mostInRow, sum)
	}
	return mostInRow * slices.Max(columns)
}

// LogDet returns the logarithm of the determinant of G.
func (s *Symmetric) LogDet() (sum float64) {
	for i := range s.n {
		sum -= 2 * math.Log(s.Root(i)[i])
	}
	return sum
}

// Root returns row i of W, as far as the diagonal.
func (s *Symmetric) Root(i int) []float64 { return s.w.Row(i, i+1) }

// Solve replaces b with G⁻¹b.
func (s *Symmetric) Solve(b []float64) {
	s.multiples = gram.Zeroed(s.multiples, s.n)
	for i := range s.n {
		row := s.w.Row(i, i+1)
		kernel.AddScaled(s.multiples[:i+1], kernel.Inner(row, b), row)
	}
	copy(b, s.multiples)
}

// Inverse returns a matrix whose lower triangle is that of G⁻¹. It lasts until the next call.
func (s *Symmetric) Inverse(limits parallel.Limits) (kernel.Matrix, error) {
	s.upper = zeroed(s.upper, s.n)
	err := parallel.Try(s.n, span/2, limits.Workers, s, func(s *Symmetric, from, to int) error {
		for ; from < to; from += span / 2 {
			if err := limits.Watch.Err(); err != nil {
				return err
			}
			rows := min(span/2, to-from)
			kernel.AddProduct(s.upper.From(from, 0), s.w.From(from, from).Transposed(), s.w.From(from, 0), rows, from+rows, s.n-from)
		}
		return nil
	})
	return s.upper, err
}
