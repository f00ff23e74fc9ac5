// Package order finds order statistics, such as medians and other quantiles, by
// selection. That takes time in proportion to the number of values, where
// sorting them all would take n·log n. The functions reorder their argument.
package order

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lsq/lsq/internal/check"
)

// few is the number of values that are simply sorted.
const few = 16

// Nth returns the value that would be at place k if the values were sorted. It
// reorders them, and leaves none before that place greater, and none after it less.
func Nth(values []float64, k int) float64 {
	Select(values, []int{k}, check.Watch{}) // which cannot fail without a watch
	return values[k]
}

// Select reorders the values so that each of the places, which must be in rising order, has the value that it would
// if they were sorted. None before such a place is greater, and none after it less. The error is that of the watch.
//
// The method is quickselect, on each side of a pivot that has a place. So m places take n·log m steps. If poor pivots
// make it go deeper than 3·log₂n rounds, it sorts what is left, so the worst case is n·log n.
func Select(values []float64, places []int, watch check.Watch) error {
	return selectWithin(values, 0, places, 3*bits.Len(uint(len(values))), watch)
}

// selectWithin is [Select] for the part of the values that begins at place first, with so many rounds left.
func selectWithin(part []float64, first int, places []int, rounds int, watch check.Watch) error {
	for ; len(places) > 0; rounds-- {
		n := len(part)
		if n <= few || rounds == 0 {
			slices.Sort(part)
			return nil
		}
		if err := watch.Err(); err != nil {
			return err
		}
		a, b, c := part[n/4], part[n/2], part[n-n/4]
		pivot := max(min(a, b), min(max(a, b), c))
		split := partition(part, pivot)
		tied := split == 0
		if tied { // the pivot is the least value, so set aside all that equal it
			split = partition(part, math.Nextafter(pivot, math.Inf(1)))
		}
		left, _ := slices.BinarySearch(places, first+split)
		if !tied {
			if err := selectWithin(part[:split], first, places[:left], rounds-1, watch); err != nil {
				return err
			}
		}
		part, places = part[split:], places[left:]
		first += split
	}
	return nil
}

// partition moves the values that are below the pivot to the front, and returns how many they are.
// It is Lomuto's scheme, with a swap at every step, so that no branch depends on the values.
func partition(values []float64, pivot float64) (split int) {
	for i, v := range values {
		values[i], values[split] = values[split], v
		below := 0
		if v < pivot {
			below = 1
		}
		split += below
	}
	return split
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
