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
	n, at, err := ranked(x, counts, df, watch)
	if err != nil {
		return 0, nil, err
	}
	origin = at(0)
	for k := range df + 1 {
		rank, part := knotRank(k, df, n)
		below, above := at(rank)-origin, at(rank+1)-origin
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

// knotRank returns where knot k of a spline of df columns lies among n sorted values: at a rank, counted from 0, and a
// part of the way to the next.
func knotRank(k, df int, n float64) (rank, part float64) {
	return math.Modf(float64(k) * (n - 1) / float64(df))
}

// A ranking returns the value of a rank, counted from 0, or the greatest value for a rank beyond the last.
type ranking func(rank float64) float64

// ranked returns how many values there are, if each x stands for its count, and a ranking that is right on both sides
// of each knot. It may reorder x. Nil counts are all 1.
func ranked(x, counts []float64, df int, watch check.Watch) (n float64, at ranking, err error) {
	if counts != nil {
		n, at = rankedByCounts(x, counts)
		return n, at, watch.Err()
	}
	n = float64(len(x))
	place := func(rank float64) int { return min(int(rank), len(x)-1) }
	var places []int
	for k := range df + 1 {
		rank, _ := knotRank(k, df, n)
		places = append(places, place(rank), place(rank+1))
	}
	slices.Sort(places)
	return n, func(rank float64) float64 { return x[place(rank)] }, order.Select(x, places, watch)
}

// rankedByCounts ranks values that have counts, by sorting them into runs of equal ones.
func rankedByCounts(x, counts []float64) (n float64, at ranking) {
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
	return n, func(rank float64) float64 {
		return runs[sort.Search(len(runs)-1, func(i int) bool { return runs[i].end > rank })].x
	}
}

// SoundKnots reports whether knots, less their origin, are in order, and no inner one is lost in the rounding of an
// end.
func SoundKnots(knots []float64) bool {
	df := len(knots) - 1
	return slices.IsSorted(knots) && knots[0] == 0 && knots[1]/knots[df] > 0 && knots[df-1]/knots[df] < 1
}
