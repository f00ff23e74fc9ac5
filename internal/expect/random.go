package expect

import "math/rand/v2"

// Rand returns a seeded generator.
func Rand(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0x15c)) }

// Fill returns f(0) … f(n−1).
func Fill[T any](n int, f func(i int) T) []T {
	v := make([]T, n)
	for i := range v {
		v[i] = f(i)
	}
	return v
}

// Normal returns n normal values.
func Normal(rng *rand.Rand, n int, mean, sd float64) []float64 {
	return Fill(n, func(int) float64 { return mean + float64(sd*rng.NormFloat64()) })
}
