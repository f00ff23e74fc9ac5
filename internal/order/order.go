// Package order finds order statistics, such as medians and other quantiles, by
// selection. That takes time in proportion to the number of values, where
// sorting them all would take n·log n. The functions reorder their argument.
package order

import (
	"math"
	"math/bits"
	"slices"
)

// few is the number of values that are simply sorted.
const few = 16

// Nth returns the value that would be at place k if the values were sorted. It
// reorders them, and leaves none before that place greater, and none after it less.
//
// The method is quickselect. If poor pivots make it take more than 3·log₂n
// rounds, it sorts what is left, so the worst case is n·log n.
func Nth(values []float64, k int) float64 {
	for range 3 * bits.Len(uint(len(values))) {
		if len(values) <= few {
			break
		}
		split := partition(values)
		if k < split {
			values = values[:split]
		} else {
			values = values[split:]
			k -= split
		}
	}
	slices.Sort(values)
	return values[k]
}

// partition reorders the values so that none in values[:split] is greater than any in values[split:].
// It is Hoare's scheme, about the median of the first, middle and last values.
func partition(values []float64) (split int) {
	a, b, c := values[0], values[len(values)/2], values[len(values)-1]
	pivot := max(min(a, b), min(max(a, b), c))
	i, j := 0, len(values)-1
	for i <= j {
		for values[i] < pivot {
			i++
		}
		for values[j] > pivot {
			j--
		}
		if i <= j {
			values[i], values[j] = values[j], values[i]
			i++
			j--
		}
	}
	return i
}

// Between returns the value at a place among the sorted values, counted from 0. If the place is not whole,
// it interpolates linearly, and if the place is beyond an end, it returns that end. It reorders the values.
func Between(values []float64, place float64) float64 {
	place = max(0, min(place, float64(len(values)-1)))
	whole, part := math.Modf(place)
	k := int(whole)
	below := Nth(values, k)
	if part == 0 {
		return below
	}
	above := slices.Min(values[k+1:])
	return below*(1-part) + above*part
}
