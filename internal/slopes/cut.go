package slopes

import (
	"slices"

	"github.com/lsq/lsq/internal/check"
)

// A pair is the indices of two points, of which the second has the greater x.
type pair struct{ from, to int32 }

func (s *Set) direction(p pair) direction { return newDirection(s.points[p.from], s.points[p.to]) }

// An ordering lists the points by y − t·x, for a t that is none of the slopes. Equal points are in order of index.
type ordering struct {
	indices []int32
	passed  int64 // the number of slopes below t
}

// start returns the ordering below every slope.
func (s *Set) start() ordering { return ordering{indices: identity(len(s.points))} }

// end returns the ordering above every slope.
func (s *Set) end() ordering {
	indices := identity(len(s.points))
	s.reverseByX(indices)
	return ordering{indices, s.pairs}
}

// reverseByX turns a list in rising order of x into one in falling order, in which points that share an x keep their
// order. It returns the number of pairs that change places.
func (s *Set) reverseByX(indices []int32) int64 {
	slices.Reverse(indices)
	swapped := pairsAmong(len(indices))
	for len(indices) > 0 {
		same := 1
		for same < len(indices) && s.points[indices[same]].X == s.points[indices[0]].X {
			same++
		}
		slices.Reverse(indices[:same])
		swapped -= pairsAmong(same)
		indices = indices[same:]
	}
	return swapped
}

// places returns the place of each point in the ordering.
func (o ordering) places() []int32 {
	places := make([]int32, len(o.indices))
	for k, i := range o.indices {
		places[i] = int32(k)
	}
	return places
}

// relativeTo returns the ordering as a permutation of another, whose places are given.
// Its inversions are the slopes between the two.
func (o ordering) relativeTo(places []int32) []int32 {
	permutation := make([]int32, len(o.indices))
	for k, i := range o.indices {
		permutation[k] = places[i]
	}
	return permutation
}

// A cut has the orderings just below and just above one slope. The ranks between their counts all have that slope.
type cut struct {
	before, after ordering
	ties          []span // the runs of points that lie on one line of that slope
}

// cutAt returns the cut at the slope of d. It counts from a lower ordering, whose places are given.
func (s *Set) cutAt(d *direction, lower ordering, places []int32, watch check.Watch) (cut, error) {
	n := len(s.points)
	sorter := newSorter(s.points, watch)
	ties, err := sorter.sort(span{0, n}, d, nil)
	if err != nil {
		return cut{}, err
	}
	before := ordering{indices: make([]int32, n)}
	for k := range n {
		before.indices[k] = sorter.index(k)
	}
	before.passed = lower.passed + countInversions(before.relativeTo(places))
	after := ordering{slices.Clone(before.indices), before.passed}
	for _, tie := range ties {
		after.passed += s.reverseByX(after.indices[tie.from:tie.to])
	}
	return cut{before, after, ties}, watch.Err()
}
