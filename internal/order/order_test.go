package order

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/check"
)

func TestNthAgreesWithSorting(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	patterns := []struct {
		name  string
		value func(i, n int) float64
	}{
		{"random", func(_, _ int) float64 { return rng.NormFloat64() }},
		{"tied", func(_, _ int) float64 { return float64(rng.IntN(3)) }},
		{"constant", func(_, _ int) float64 { return 7 }},
		{"rising", func(i, _ int) float64 { return float64(i) }},
		{"falling", func(i, _ int) float64 { return float64(-i) }},
		{"peaked", func(i, n int) float64 { return float64(min(i, n-i)) }}, // which gives poor pivots
	}
	for _, pattern := range patterns {
		for _, n := range []int{1, 2, few, few + 1, 300} {
			original := make([]float64, n)
			for i := range original {
				original[i] = pattern.value(i, n)
			}
			sorted := slices.Sorted(slices.Values(original))
			for k, want := range sorted {
				values := slices.Clone(original)
				if got := Nth(values, k); got != want {
					t.Fatalf("%d %s values: place %d has %v, want %v", n, pattern.name, k, got, want)
				}
				// Sorting each side of place k on its own must now sort the whole.
				slices.Sort(values[:k])
				slices.Sort(values[k+1:])
				if !slices.Equal(values, sorted) {
					t.Fatalf("%d %s values are not partitioned about place %d", n, pattern.name, k)
				}
			}
		}
	}
}

func TestBetweenInterpolates(t *testing.T) {
	for _, c := range []struct{ place, want float64 }{
		{-1, 10},
		{0, 10},
		{0.5, 15},
		{2, 40},
		{2.25, 50},
		{3, 80},
		{3.5, 80},
	} {
		if got := Between([]float64{40, 10, 80, 20}, c.place); got != c.want {
			t.Errorf("place %v has %v, want %v", c.place, got, c.want)
		}
	}
}

func TestSelectFindsManyPlacesAtOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, distinct := range []int{1, 2, 7, 1 << 30} {
		values := make([]float64, 5000)
		for i := range values {
			values[i] = float64(rng.IntN(distinct))
			if rng.IntN(3) == 0 {
				values[i] = math.Inf(rng.IntN(2) - 1)
			}
		}
		sorted := slices.Sorted(slices.Values(values))
		places := []int{0, 1, 700, 700, 701, 2500, 3000, 4200, 4999}
		if err := Select(values, places, check.Watch{}); err != nil {
			t.Fatal(err)
		}
		for _, k := range places {
			if values[k] != sorted[k] {
				t.Errorf("%d distinct values: place %d has %v, want %v", distinct, k, values[k], sorted[k])
			}
		}
	}
}
