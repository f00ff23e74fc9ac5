package order

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// A Counted is a value that was seen a whole number of times, at least once.
type Counted struct{ Value, Times float64 }

// BetweenCounted is [Between] for the list in which each value is repeated as often as it was seen.
// The place must not be negative.
func BetweenCounted(values []Counted, place float64) float64 {
	whole, part := math.Modf(place)
	below := nthCounted(values, whole)
	if part == 0 {
		return below
	}
	above := nthCounted(values, whole+1)
	if above == below {
		return below
	}
	return below*(1-part) + above*part
}

// nthCounted returns the value at a whole place among the repeated and sorted values, or the greatest if the place is
// beyond them. It is quickselect, and sorts what is left if poor pivots make it go too deep.
func nthCounted(values []Counted, place float64) float64 {
	for rounds := 3 * bits.Len(uint(len(values))); len(values) > few && rounds > 0; rounds-- {
		n := len(values)
		a, b, c := values[n/4].Value, values[n/2].Value, values[n-n/4].Value
		pivot := max(min(a, b), min(max(a, b), c))
		split, times := partitionCounted(values, pivot)
		if split == 0 { // the pivot is the least value, so set aside all that equal it
			split, times = partitionCounted(values, math.Nextafter(pivot, math.Inf(1)))
			if place < times || split == n {
				return pivot
			}
		}
		if place < times {
			values = values[:split]
		} else {
			values = values[split:]
			place -= times
		}
	}
	slices.SortFunc(values, func(a, b Counted) int { return cmp.Compare(a.Value, b.Value) })
	for _, v := range values {
		place -= v.Times
		if place < 0 {
			return v.Value
		}
	}
	return values[len(values)-1].Value
}

// partitionCounted moves the values that are below the pivot to the front.
// It returns how many they are, and how many times they were seen.
func partitionCounted(values []Counted, pivot float64) (split int, times float64) {
	for i, v := range values {
		if v.Value < pivot {
			values[i], values[split] = values[split], v
			split++
			times += v.Times
		}
	}
	return split, times
}
