package eigen_test

import (
	"math"
	"math/bits"
	"testing"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/eigen"
	"github.com/lsq/lsq/internal/expect"
)

// The rows of a Hadamard matrix are exact eigenvectors, and powers of two make every sum exact.
func TestSmallEigenvaluesKeepTheirDigits(t *testing.T) {
	const n = 16
	value := func(k int) float64 { return dd.Pow2(-3 * k) }
	component := func(k, i int) float64 { return 0.25 - 0.5*float64(bits.OnesCount(uint(k&i))%2) }
	c := make([]dd.Num, n*n)
	for at := range c {
		for k := range n {
			c[at] = c[at].Plus(value(k) * component(k, at/n) * component(k, at%n))
		}
	}
	for k, pair := range expect.Must(eigen.Graded(c, n, check.Watch{})) {
		expect.Near(t, "eigenvalue", pair.Value, value(k), 1e-13)
		sign := math.Copysign(1, pair.Vector[0])
		expect.Within(t, "eigenvector", pair.Vector, expect.Fill(n, func(i int) float64 { return sign * component(k, i) }), 1e-13)
	}
}
