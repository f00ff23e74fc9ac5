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

// Symmetric holds the inverse of a positive definite matrix G, as WᵀW for a lower triangular W.
//
// Cholesky's method takes G to an upper triangle U, with G = UᵀU, by row operations: it subtracts multiples of the
// earlier rows from each row, and divides it by the root of its pivot. The same operations turn the identity into W.
type Symmetric struct {
	n       int
	upper   kernel.Matrix // U, until Inverse takes its memory
	w       kernel.Matrix
	scratch []float64
}

// ErrIndefinite says that a pivot is not positive, at least in plain float64.
var ErrIndefinite = errors.New("the matrix is not positive definite")

// Factor factors an n×n matrix. It calls fill, perhaps from several goroutines, for each row i from the diagonal on.
// Its error is [ErrIndefinite] or that of the watch.
func (s *Symmetric) Factor(n int, limits parallel.Limits, fill func(i int, row []float64)) error {
	s.n = n
	s.upper = zeroed(s.upper, n)
	s.w = zeroed(s.w, n)
	if err := s.load(limits, fill); err != nil {
		return err
	}
	for first := 0; first < n; first += block {
		if err := limits.Watch.Err(); err != nil {
			return err
		}
		rows := min(block, n-first)
		if first > 0 {
			s.subtractEarlierRows(first, rows, limits.Workers)
		}
		if err := s.factorRows(first, rows); err != nil {
			return err
		}
	}
	return nil
}

// load has fill write the upper triangle of G.
func (s *Symmetric) load(limits parallel.Limits, fill func(i int, row []float64)) error {
	type job struct {
		matrix *Symmetric
		fill   func(int, []float64)
		watch  check.Watch
	}
	return parallel.Try(s.n, span, limits.Workers, job{s, fill, limits.Watch}, func(j job, from, to int) error {
		for i := from; i < to; i++ {
			if err := j.watch.Err(); err != nil {
				return err
			}
			j.fill(i, j.matrix.upper.Row(i, j.matrix.n)[i:])
		}
		return nil
	})
}

// subtractEarlierRows subtracts from a block of rows their multiples of all the rows before it, which are finished.
func (s *Symmetric) subtractEarlierRows(first, rows, workers int) {
	u, w := s.upper, s.w
	// Row i of the block gains −U[k][first+i] times row k.
	s.scratch = gram.Zeroed(s.scratch, rows*first)
	for k := range first {
		for i, v := range u.Row(k, first+rows)[first:] {
			s.scratch[k*rows+i] = -v
		}
	}
	multiples := kernel.ByRows(s.scratch, rows).Transposed()

	// The goroutines share the columns. Those before the block belong to W, and the rest to U.
	parallel.Each(s.n, span, workers, first, func(first, from, to int) {
		for ; from < min(to, first); from += block {
			kernel.AddProduct(w.From(first, from), multiples.From(0, from), w.From(from, from), rows, block, first-from)
		}
		kernel.AddProduct(u.From(first, from), multiples, u.From(0, from), rows, max(0, to-from), first)
	})
}

// factorRows finishes a block of rows, by eliminating among them.
func (s *Symmetric) factorRows(first, rows int) error {
	u, w := s.upper, s.w
	for k := first; k < first+rows; k++ {
		uRow, wRow := u.Row(k, s.n)[k:], w.Row(k, k+1)
		wRow[k] = 1
		for l := first; l < k; l++ {
			earlier := u.Row(l, s.n)[k:]
			kernel.AddScaled(uRow, -earlier[0], earlier)
			kernel.AddScaled(wRow[:l+1], -earlier[0], w.Row(l, l+1))
		}
		pivot := uRow[0]
		if !(pivot > 0) {
			return ErrIndefinite
		}
		factor := 1 / math.Sqrt(pivot)
		kernel.Scale(uRow, factor)
		kernel.Scale(wRow, factor)
	}
	return nil
}

// Diagonal sets d to the diagonal of G⁻¹, and returns ‖W‖₁·‖W‖∞, which is at least the largest eigenvalue of G⁻¹.
func (s *Symmetric) Diagonal(d []float64) float64 {
	clear(d)
	s.scratch = gram.Zeroed(s.scratch, s.n)
	columnSums := s.scratch
	largestRowSum := 0.0
	for i := range s.n {
		rowSum := 0.0
		for j, v := range s.Root(i) {
			d[j] += float64(v * v)
			columnSums[j] += math.Abs(v)
			rowSum += math.Abs(v)
		}
		largestRowSum = max(largestRowSum, rowSum)
	}
	return largestRowSum * slices.Max(columnSums)
}

// Growth returns ‖U‖₁·‖U‖∞. The elimination's rounding changes G by at most (n + 1)u times that, in the 2-norm.
func (s *Symmetric) Growth() float64 {
	s.scratch = gram.Zeroed(s.scratch, s.n)
	columnSums := s.scratch
	largestRowSum := 0.0
	for i := range s.n {
		rowSum := 0.0
		for j, v := range s.upper.Row(i, s.n)[i:] {
			columnSums[i+j] += math.Abs(v)
			rowSum += math.Abs(v)
		}
		largestRowSum = max(largestRowSum, rowSum)
	}
	return largestRowSum * slices.Max(columnSums)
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
	s.scratch = gram.Zeroed(s.scratch, s.n)
	for i := range s.n {
		row := s.Root(i)
		kernel.AddScaled(s.scratch[:i+1], kernel.Inner(row, b), row)
	}
	copy(b, s.scratch)
}

// Inverse returns a matrix whose lower triangle is that of G⁻¹. It fails only if it is cancelled.
// The matrix takes the memory of U, so it lasts until the next Factor or Inverse, and Growth is not valid afterwards.
func (s *Symmetric) Inverse(limits parallel.Limits) (kernel.Matrix, error) {
	const chunk = span / 2
	s.upper = zeroed(s.upper, s.n)
	err := parallel.Try(s.n, chunk, limits.Workers, s, func(s *Symmetric, from, to int) error {
		for ; from < to; from += chunk {
			if err := limits.Watch.Err(); err != nil {
				return err
			}
			// These rows of WᵀW need only the rows of W from here on, as W is lower triangular.
			rows := min(chunk, to-from)
			left, right := s.w.From(from, from).Transposed(), s.w.From(from, 0)
			kernel.AddProduct(s.upper.From(from, 0), left, right, rows, from+rows, s.n-from)
		}
		return nil
	})
	return s.upper, err
}
