package slopes

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/parallel"
)

const (
	// margin is how far a bracket reaches to each side of a rank's expected place in a sample, in standard deviations.
	// About one bracket in a hundred misses, which only costs another round.
	margin = 2.5
	// listedPerPoint limits the slopes that are listed whole. Two rounds leave margin²/2, or 3.1, for each point, and
	// up to twice that if the first was shared by several ranks.
	listedPerPoint = 6
	// leastSample keeps a bracket to a small part of its sample, however few the points.
	leastSample = 512
)

// A search looks for the pairs whose slopes have certain ranks.
type search struct {
	set    *Set
	limits parallel.Limits
	found  []pair // so far, in order of rank
}

// pairsAt returns a pair with the slope of each rank. The ranks must be in rising order.
func (s *Set) pairsAt(ranks []int64, limits parallel.Limits) ([]pair, error) {
	search := &search{set: s, limits: limits}
	err := search.between(s.start(), s.end(), ranks)
	return search.found, err
}

// between finds some ranks that lie between two orderings.
func (s *search) between(lower, upper ordering, ranks []int64) error {
	if len(ranks) == 0 {
		return nil
	}
	size := int64(max(len(s.set.points), leastSample))
	total := upper.passed - lower.passed
	stride := int64(1)
	if total > listedPerPoint*size {
		stride = total / size
	}
	places := lower.places()
	sample, err := sampleInversions(upper.relativeTo(places), total, stride, s.limits.Watch)
	if err != nil {
		return err
	}
	for k, p := range sample {
		sample[k] = pair{lower.indices[p.from], lower.indices[p.to]}
	}
	expected := make([]int, len(ranks))
	for k, rank := range ranks {
		expected[k] = min(int((rank-lower.passed)/stride), len(sample)-1)
	}
	if stride == 1 {
		found, err := s.selectPairs(sample, expected)
		s.found = append(s.found, found...)
		return err
	}

	brackets := bracketsAbout(expected, len(sample))
	trials, err := s.trials(sample, brackets)
	if err != nil {
		return err
	}
	for k, b := range brackets {
		cuts, err := s.cutsAt(trials[k], lower, places)
		if err != nil {
			return err
		}
		if err := s.among(lower, upper, trials[k], cuts, ranks[b.ranks.from:b.ranks.to]); err != nil {
			return err
		}
	}
	return nil
}

// among finds some ranks between two orderings, given the cuts at some trial pairs between those.
func (s *search) among(lower, upper ordering, trials []pair, cuts []cut, ranks []int64) error {
	for k, c := range cuts {
		below, _ := slices.BinarySearch(ranks, c.before.passed)
		through, _ := slices.BinarySearch(ranks, c.after.passed)
		if err := s.between(lower, c.before, ranks[:below]); err != nil {
			return err
		}
		for range through - below {
			s.found = append(s.found, trials[k])
		}
		lower = c.after
		ranks = ranks[through:]
	}
	return s.between(lower, upper, ranks)
}

// A bracket is two places in a sorted sample, between whose slopes some of the ranks probably lie.
type bracket struct {
	lo, hi int
	ranks  span
}

// bracketsAbout returns brackets for the ranks that are expected at some places in a sample. Near ranks share one.
func bracketsAbout(expected []int, size int) (brackets []bracket) {
	reach := int(margin * math.Sqrt(float64(size)) / 2) // the binomial's standard deviation is at most √size/2
	for from := 0; from < len(expected); {
		to, _ := slices.BinarySearch(expected, expected[from]+2*reach)
		brackets = append(brackets, bracket{
			lo:    max(0, expected[from]-reach),
			hi:    min(expected[to-1]+reach, size-1),
			ranks: span{from, to},
		})
		from = to
	}
	return brackets
}

// trials returns the pairs at the two ends of each bracket, or one of them if both have the same slope.
func (s *search) trials(sample []pair, brackets []bracket) ([][]pair, error) {
	var places []int
	for _, b := range brackets {
		places = append(places, b.lo, b.hi)
	}
	slices.Sort(places)
	found, err := s.selectPairs(sample, places)
	if err != nil {
		return nil, err
	}
	trials := make([][]pair, len(brackets))
	for k, b := range brackets {
		lo, hi := found[slices.Index(places, b.lo)], found[slices.Index(places, b.hi)]
		trials[k] = []pair{lo}
		if s.excessOver(s.set.direction(lo))(hi) != 0 {
			trials[k] = append(trials[k], hi)
		}
	}
	return trials, nil
}

// cutsAt returns the cut at each trial pair. It counts from a lower ordering, whose places are given.
func (s *search) cutsAt(trials []pair, lower ordering, places []int32) ([]cut, error) {
	const fewestShared = 2048 // points, below which a goroutine costs more than it saves; this is empirical
	workers := s.limits.Workers
	if len(places) < fewestShared {
		workers = 1
	}
	cuts := make([]cut, len(trials))
	err := parallel.Try(len(trials), 1, workers, cuts, func(cuts []cut, from, to int) (err error) {
		for k := from; k < to; k++ {
			d := s.set.direction(trials[k])
			if cuts[k], err = s.set.cutAt(&d, lower, places, s.limits.Watch); err != nil {
				return err
			}
		}
		return nil
	})
	return cuts, err
}

// selectPairs returns the pairs that would be at some places, in rising order, if all were sorted by slope.
func (s *search) selectPairs(pairs []pair, places []int) ([]pair, error) {
	relativeTo := func(pivot pair) func(pair) float64 { return s.excessOver(s.set.direction(pivot)) }
	return selector[pair]{relativeTo, s.limits}.find(pairs, s.excessOver(horizontal), places)
}

// excessOver returns the function that gives the key of how far a pair's slope is above that of d.
func (s *search) excessOver(d direction) func(pair) float64 {
	points := s.set.points
	return func(p pair) float64 { return d.excess(points[p.from], points[p.to]) }
}
