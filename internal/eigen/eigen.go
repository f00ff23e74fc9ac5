// Package eigen finds the eigenvalues and eigenvectors of symmetric matrices, by Householder's reflections and the QL
// method. That is accurate to a rounding of the largest eigenvalue, and [Graded] repeats it for the smaller ones.
package eigen

import (
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// Diagonalise finds h = QΛQᵀ for a symmetric matrix whose eigenvalues lie from 0 to 1. It sets eigenvalues to Λ, and
// replaces y with Qᵀy. It overwrites h, and off, which is as long as eigenvalues.
func Diagonalise(h, eigenvalues, off []float64, y kernel.Matrix, watch check.Watch) error {
	n := len(eigenvalues)
	if n == 1 {
		eigenvalues[0] = h[0]
		return nil
	}
	combined := make([]float64, y.Stride)
	for k := range n {
		if err := watch.Err(); err != nil {
			return err
		}
		// The eigenvalues that are still to be written lend their memory.
		off[k] = reflect(kernel.ByRows(h, n), k, n, y, eigenvalues[k+1:], combined)
		eigenvalues[k] = h[k*n+k]
	}
	return DiagonaliseTridiagonal(eigenvalues, off, y, watch)
}

// reflect applies the Householder reflection that clears row k of the n×n matrix h beyond entry k + 1, and returns that
// entry. It reflects the rows of y too. w and combined are scratch.
func reflect(h kernel.Matrix, k, n int, y kernel.Matrix, w, combined []float64) float64 {
	const negligible = 1e-250 // a squared length that counts as 0, since its terms may have underflowed

	v := h.Row(k, n)[k+1:]
	if len(v) == 0 {
		return 0
	}
	if kernel.Inner(v[1:], v[1:]) < negligible {
		return v[0]
	}
	square := kernel.Inner(v, v)
	entry := -math.Copysign(math.Sqrt(square), v[0])
	beta := 1 / (square - float64(entry*v[0]))
	v[0] -= entry

	rest, below := h.From(k+1, k+1), y.From(k+1, 0)
	clear(combined)
	for i, vi := range v {
		w[i] = beta * kernel.Inner(v, rest.Row(i, len(v)))
		kernel.AddScaled(combined, vi, below.Row(i, y.Stride))
	}
	kernel.AddScaled(w, -beta/2*kernel.Inner(w, v), v)
	for i, vi := range v {
		kernel.AddScaled(rest.Row(i, len(v)), -vi, w)
		kernel.AddScaled(rest.Row(i, len(v)), -w[i], v)
		kernel.AddScaled(below.Row(i, y.Stride), -beta*vi, combined)
	}
	return entry
}

// DiagonaliseTridiagonal is [Diagonalise] for a tridiagonal matrix, whose diagonal d it replaces with the eigenvalues.
// off[k] joins rows k and k + 1. It is the QL method with implicit shifts.
func DiagonaliseTridiagonal(d, off []float64, y kernel.Matrix, watch check.Watch) error {
	const mostSweeps = 50 // for one eigenvalue, which usually takes two
	for first := range d {
		if err := watch.Err(); err != nil {
			return err
		}
		for range mostSweeps {
			last := first
			for last < len(d)-1 && math.Abs(off[last]) > dd.U {
				last++
			}
			if last == first {
				break
			}
			sweep(d, off, first, last, y)
		}
	}
	return nil
}

// sweep makes one QL step on the rows from first to last, with Wilkinson's shift.
func sweep(d, off []float64, first, last int, y kernel.Matrix) {
	g := (d[first+1] - d[first]) / (2 * off[first])
	g = d[last] - d[first] + off[first]/(g+math.Copysign(length(g, 1), g))
	sin, cos := 1.0, 1.0
	change := 0.0
	for i := last - 1; i >= first; i-- {
		f, b := sin*off[i], float64(cos*off[i])
		r := length(f, g)
		off[i+1] = r
		if r == 0 { // the matrix has split
			d[i+1] -= change
			off[last] = 0
			return
		}
		sin, cos = f/r, g/r
		g = d[i+1] - change
		r = float64((d[i]-g)*sin) + float64(2*cos*b)
		change = float64(sin * r)
		d[i+1] = g + change
		g = float64(cos*r) - b

		upper, lower := y.Row(i, y.Stride), y.Row(i+1, y.Stride)
		for j, u := range upper {
			l := lower[j]
			upper[j] = float64(cos*u) - float64(sin*l)
			lower[j] = float64(sin*u) + float64(cos*l)
		}
	}
	d[first] -= change
	off[first] = g
	off[last] = 0
}

// length returns √(a² + b²), with the same bits on every processor.
func length(a, b float64) float64 { return math.Sqrt(float64(a*a) + float64(b*b)) }
