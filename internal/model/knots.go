package model

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/order"
)

// ErrNoKnots says that the x of a spline has too few distinct values, or a range that overflows.
var ErrNoKnots = errors.New("x has no range for knots")

// Knots returns the knots of a spline of df columns, at quantiles of x, as its least value and the offsets from that.
// Each x stands for its count, and nil counts are all 1. It may reorder x.
// Its error is [ErrNoKnots] or that of the watch.
func Knots(x, counts []float64, df int, watch check.Watch) (origin float64, knots []float64, err error) {
	if len(x) == 0 {
		return 0, nil, ErrNoKnots
	}
	origin = slices.Min(x)
	n, pair := ranked(x, counts)
	for k := range df + 1 {
		if err := watch.Err(); err != nil {
			return 0, nil, err
		}
		rank, part := math.Modf(float64(k) * (n - 1) / float64(df))
		below, above := pair(rank)
		below, above = below-origin, above-origin
		knots = append(knots, below+float64(part*(above-below)))
	}
	if !(knots[df] > 0 && dd.Finite(knots[df])) {
		return 0, nil, ErrNoKnots
	}
	moveOffEnds(knots)
	return origin, knots, nil
}

// moveOffEnds moves each inner knot that ties have put on an end. It goes an eighth of the way to the next knot.
func moveOffEnds(knots []float64) {
	df := len(knots) - 1
	inner, most := knots[1:df], knots[df]
	first := knots[slices.IndexFunc(knots, func(v float64) bool { return v > 0 })]
	for k := 0; k < len(inner) && inner[k] == 0; k++ {
		inner[k] = first / 8
	}
	last := knots[slices.Index(knots, most)-1]
	for k := len(inner) - 1; k >= 0 && inner[k] == most; k-- {
		inner[k] = most - (most-last)/8
	}
}

// A rankedPair returns the value of a rank, counted from 0, and the next one. Ranks must be asked for in rising order.
type rankedPair func(rank float64) (below, above float64)

// ranked returns how many values there are, if each x stands for its count, and the means to find them by rank.
// It may reorder x. Nil counts are all 1.
func ranked(x, counts []float64) (n float64, pair rankedPair) {
	if counts != nil {
		return rankedByCounts(x, counts)
	}
	done := 0 // none of x[:done] is greater than any of the rest
	return float64(len(x)), func(rank float64) (below, above float64) {
		below = order.Nth(x[done:], int(rank)-done)
		done = int(rank)
		return below, slices.Min(x[min(done+1, len(x)-1):])
	}
}

// rankedByCounts ranks values that have counts, by sorting them into runs of equal ones.
func rankedByCounts(x, counts []float64) (n float64, pair rankedPair) {
	type run struct {
		x   float64
		end float64 // the run's count, until the counts are added up
	}
	runs := make([]run, len(x))
	for i := range x {
		runs[i] = run{x[i], counts[i]}
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.x, b.x) })
	for i := range runs {
		n += runs[i].end
		runs[i].end = n
	}
	at := func(rank float64) float64 {
		return runs[sort.Search(len(runs)-1, func(i int) bool { return runs[i].end > rank })].x
	}
	return n, func(rank float64) (below, above float64) { return at(rank), at(rank + 1) }
}

// SoundKnots reports whether knots, less their origin, are in order, and no inner one is lost in the rounding of an
// end.
func SoundKnots(knots []float64) bool {
	df := len(knots) - 1
	return slices.IsSorted(knots) && knots[0] == 0 && knots[1]/knots[df] > 0 && knots[df-1]/knots[df] < 1
}
