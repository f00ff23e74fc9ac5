package slopes

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lsq/lsq/internal/check"
)

// A sorter puts points in the exact order of their heights above a line.
type sorter struct {
	points    []Point
	items     []uint64 // each has the leading bits of a key, and then the index of a point
	scratch   []uint64
	indexBits int
	watch     check.Watch
}

// leastIndexBits leaves a key 32 bits of fraction at most. One unit of those is at least 4·keyError,
// so items whose keys differ by two units or more are in their true order.
const leastIndexBits = 20

// zeroKey is what [sortable] makes of 0.
const zeroKey = 1 << 63

// fewItems is the length from which a radix sort repays its tables. It is empirical.
const fewItems = 512

func newSorter(points []Point, watch check.Watch) *sorter {
	s := &sorter{
		points:    points,
		items:     make([]uint64, len(points)),
		indexBits: max(leastIndexBits, bits.Len(uint(len(points)))),
		watch:     watch,
	}
	for i := range s.items {
		s.items[i] = uint64(i)
	}
	if len(points) >= fewItems {
		s.scratch = make([]uint64, len(points))
	}
	return s
}

// index returns the index of the point at place k.
func (s *sorter) index(k int) int32 { return int32(s.items[k] & (1<<s.indexBits - 1)) }

// sort orders a part of the items by their heights above a line of direction d, and equal heights by index.
// It appends the runs of two or more equal heights to ties.
func (s *sorter) sort(part span, d *direction, ties []span) ([]span, error) {
	pivot := s.points[s.index(part.from+part.len()/2)]
	for k := part.from; k < part.to; k++ {
		i := s.index(k)
		s.items[k] = sortable(d.height(pivot, s.points[i]))>>s.indexBits<<s.indexBits | uint64(i)
	}
	if err := s.sortByKey(s.items[part.from:part.to]); err != nil {
		return nil, err
	}
	for from := part.from; from < part.to; {
		run := span{from, from + 1}
		for run.to < part.to && s.items[run.to]>>s.indexBits-s.items[run.to-1]>>s.indexBits <= 1 {
			run.to++
		}
		from = run.to
		if run.len() == 1 {
			continue
		}
		if s.items[run.from]>>s.indexBits == zeroKey>>s.indexBits {
			slices.Sort(s.items[run.from:run.to])
			ties = append(ties, run)
			continue
		}
		var err error
		if ties, err = s.sort(run, d, ties); err != nil {
			return nil, err
		}
	}
	return ties, nil
}

// sortable returns an integer that rises with the key.
func sortable(key float64) uint64 {
	b := math.Float64bits(key + 0)
	negative := uint64(int64(b) >> 63)
	return b ^ (negative | zeroKey)
}

// sortByKey orders items by their keys alone. Many are sorted by radix, from the least digit up.
func (s *sorter) sortByKey(items []uint64) error {
	const (
		digitBits = (64 - leastIndexBits) / 4
		mask      = 1<<digitBits - 1
	)
	if len(items) < fewItems {
		slices.Sort(items)
		return nil
	}
	if slices.IsSorted(items) { // as times and ties are
		return s.watch.Err()
	}
	from, to := items, s.scratch[:len(items)]
	for shift := leastIndexBits; shift < 64; shift += digitBits { // four passes, so the last ends in items
		var next [mask + 1]int32
		for _, item := range from {
			next[item>>shift&mask]++
		}
		var total int32
		for digit, count := range next {
			next[digit] = total
			total += count
		}
		for _, item := range from {
			digit := item >> shift & mask
			to[next[digit]] = item
			next[digit]++
		}
		from, to = to, from
	}
	return s.watch.Err()
}
