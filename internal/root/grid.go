package root

import "github.com/lsq/lsq/internal/kernel"

// Geometric returns a grid to search: n values from first to last, in equal ratios.
func Geometric(first, last float64, n int) []float64 {
	step := kernel.Log(last/first) / float64(n-1)
	values := make([]float64, n)
	for k := range values {
		values[k] = first * kernel.Exp(float64(k)*step)
	}
	return values
}
