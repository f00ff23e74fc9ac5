// Package dense is Gaussian elimination in plain float64. It is the cheapest rung of the ladder of
// precisions: it promises no accuracy of its own, and its callers bound its error and refine its answers.
//
// [Symmetric] is Cholesky's method, for normal equations. [General] is LU with pivoting, for any square system. Both
// eliminate a block of rows at a time, so that nearly all the work is in matrix products, which goroutines can share.
// A [System] is the scaled system that General factors, and [Residuals] are what its answers are checked by.
package dense

import (
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

const (
	// block is the number of rows that are eliminated together.
	block = 32
	// span is the number of rows or columns in one goroutine's share of a step.
	span = 128
)

// zeroed returns an n×n matrix of zeros, in old's memory if it fits.
func zeroed(old kernel.Matrix, n int) kernel.Matrix {
	stride := oddLines(n)
	return kernel.ByRows(gram.Zeroed(old.Data, n*stride), stride)
}

// oddLines rounds the length of a row up to an odd number of cache lines, so that the entries of a column do not
// compete for one place in the cache.
func oddLines(n int) int {
	const perLine = 8 // float64s in a cache line
	lines := (n + perLine - 1) / perLine
	if lines%2 == 0 {
		lines++
	}
	return lines * perLine
}
