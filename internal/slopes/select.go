package slopes

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/order"
	"github.com/lsq/lsq/internal/parallel"
)

// A selector finds exact order statistics of items whose values are known only by their keys.
type selector[T any] struct {
	// relativeTo returns the function that gives the key of an item's value less the pivot's, in any fixed unit.
	relativeTo func(pivot T) func(T) float64
	limits     parallel.Limits
}

// find returns the items that would be at some places, in rising order, if all were sorted. key gives their first keys.
func (s selector[T]) find(items []T, key func(T) float64, places []int) ([]T, error) {
	keys, err := s.keys(items, key)
	if err != nil {
		return nil, err
	}
	selected := slices.Clone(keys)
	if err := order.Select(selected, places, s.limits.Watch); err != nil {
		return nil, err
	}
	found := make([]T, 0, len(places))
	for len(places) > 0 {
		// Only the items whose keys are close to that at a place can belong there. Places may share such a band.
		lo, hi := band(selected[places[0]])
		shared := 1
		for shared < len(places) && selected[places[shared]] <= hi {
			_, hi = band(selected[places[shared]])
			shared++
		}
		candidates, below := within(items, keys, lo, hi)
		inBand := make([]int, shared)
		for k := range inBand {
			inBand[k] = places[k] - below
		}
		places = places[shared:]

		pivot := candidates[len(candidates)/2]
		if allEqual := lo == hi || len(candidates) == 1; allEqual {
			found = append(found, slices.Repeat([]T{pivot}, shared)...)
			continue
		}
		some, err := s.find(candidates, s.relativeTo(pivot), inBand)
		if err != nil {
			return nil, err
		}
		found = append(found, some...)
	}
	return found, nil
}

// keys returns the key of each item.
func (s selector[T]) keys(items []T, key func(T) float64) ([]float64, error) {
	const chunk = 1 << 15
	keys := make([]float64, len(items))
	err := parallel.Try(len(items), chunk, s.limits.Workers, keys, func(keys []float64, from, to int) error {
		for i := from; i < to; i++ {
			keys[i] = key(items[i])
		}
		return s.limits.Watch.Err()
	})
	return keys, err
}

// band returns the ends of the keys whose values could lie on either side of the value of this key.
func band(key float64) (lo, hi float64) {
	margin := 4 * keyError * math.Abs(key)
	return key - margin, key + margin
}

// within returns the items whose keys are from lo to hi, and the number of keys below lo.
func within[T any](items []T, keys []float64, lo, hi float64) (inside []T, below int) {
	notAbove := 0
	for _, key := range keys {
		below += count(key < lo)
		notAbove += count(key <= hi)
	}
	if notAbove-below == len(items) {
		return items, 0
	}
	inside = make([]T, 0, notAbove-below)
	for i, key := range keys {
		if count(key < lo) != count(key <= hi) { // one branch, which is more predictable than two
			inside = append(inside, items[i])
		}
	}
	return inside, below
}

// count returns 1 for true, and 0 for false. It compiles to no branch.
func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
