// Package order finds order statistics by selection.
package order

import (
	"math"
	"math/bits"
	"slices"
)

// Nth returns the value that would be at place k if the values were sorted. It
// reorders them, and leaves none before that place greater, and none after it less.
func Nth(values []float64, k int) float64 {
	for rounds := 3 * bits.Len(uint(len(values))); len(values) > 16 && rounds > 0; rounds-- {
		a, b, c := values[0], values[len(values)/2], values[len(values)-1]
		pivot, i, j := max(min(a, b), min(max(a, b), c)), 0, len(values)-1
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j], i, j = values[j], values[i], i+1, j-1
			}
		}
		if k < i {
			values = values[:i]
		} else {
			values, k = values[i:], k-i
		}
	}
	slices.Sort(values)
	return values[k]
}

// Between interpolates at a place among the sorted values that need not be whole. It reorders them.
func Between(values []float64, place float64) float64 {
	k, part := math.Modf(max(0, min(place, float64(len(values)-1))))
	v := Nth(values, int(k))
	if part == 0 {
		return v
	}
	return v*(1-part) + slices.Min(values[int(k)+1:])*part
}
