package robust

import (
	"math"
	"slices"
	"sync"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/slopes"
)

// summaryLevel is the level of the interval that a Line prints.
const summaryLevel = 0.95

// savedLevels are the levels whose intervals a saved Line has. They are part of the format.
var savedLevels = []float64{0.5, 0.68, 0.8, 0.9, summaryLevel, 0.98, 0.99, 0.999}

// A senInference gives the intervals and the test of a Line. It works them out from the points on first use, since
// together they cost more than the fit. That of a loaded Line has no points, and has only what was saved.
type senInference struct {
	points  *slopes.Set // or nil
	n       int
	workers int

	tested sync.Once
	test   infer.Test
	null   kendallNull

	summarised sync.Once
	summary    senInterval // at summaryLevel

	tabulated sync.Once
	table     []senInterval // at savedLevels
}

// A senInterval is a confidence interval for the slope, or NaN with the reason.
type senInterval struct {
	lo, hi float64
	gap    intervalGap
}

// An intervalGap is the reason why there is no interval. The values are part of the saved format.
type intervalGap uint8

const (
	noGap intervalGap = iota
	tooFewPoints
	tiedSlopes
	badLevel
)

func (g intervalGap) String() string {
	return [...]string{
		tooFewPoints: "there are too few points",
		tiedSlopes:   "too many of the slopes are equal",
		badLevel:     "the level is out of range",
	}[g]
}

func noInterval(gap intervalGap) senInterval { return senInterval{math.NaN(), math.NaN(), gap} }

// limits returns the limits on work after the fit. They have no context, so that work cannot fail.
func (s *senInference) limits() parallel.Limits { return parallel.Limits{Workers: s.workers} }

// mannKendall returns the test. It also sets s.null.
func (s *senInference) mannKendall() infer.Test {
	s.tested.Do(func() {
		if s.points == nil {
			return
		}
		counts, _ := s.points.Concordance(s.limits())
		s.null = newKendallNull(s.n, counts)
		s.test = infer.NoTest
		if s.null.variance > 0 {
			score := float64(counts.Score)
			square := score * score / s.null.variance
			s.test = infer.Test{Statistic: square, DF: 1, P: dist.TwoSided(math.Sqrt(square), math.Inf(1))}
		}
	})
	return s.test
}

// interval returns the interval at any level.
func (s *senInference) interval(level float64) senInterval {
	switch {
	case check.Level(level) != nil:
		return noInterval(badLevel)
	case s.points == nil:
		if k, _ := slices.BinarySearch(savedLevels, level); k < len(s.table) {
			return s.table[k]
		}
		return noInterval(badLevel)
	case level == summaryLevel:
		s.summarised.Do(func() { s.summary = s.intervals(level)[0] })
		return s.summary
	}
	return s.intervals(level)[0]
}

// saved returns the intervals at savedLevels.
func (s *senInference) saved() []senInterval {
	s.tabulated.Do(func() {
		if s.points != nil {
			s.table = s.intervals(savedLevels...)
		}
	})
	return s.table
}

// intervals finds the intervals at some levels.
func (s *senInference) intervals(levels ...float64) []senInterval {
	s.mannKendall()
	intervals := s.search(s.points, levels, s.null.senDeviation, 0)
	s.allowForRounding(intervals, levels)
	for k, level := range levels {
		switch {
		case 1-level < s.null.leastMiss:
			intervals[k] = noInterval(tooFewPoints)
		case intervals[k].lo == intervals[k].hi:
			intervals[k] = noInterval(tiedSlopes)
		}
	}
	return intervals
}

// search returns Sen's intervals (1968, equation 2.6) at some levels, by one search of the slopes of some points.
// deviation is the standard deviation of Kendall's score, and each end is moved in by inset times that.
func (s *senInference) search(points *slopes.Set, levels []float64, deviation, inset float64) []senInterval {
	pairs := points.Pairs()
	var ranks []int64
	for _, level := range levels {
		reach := float64(max(0, dist.Critical(level, math.Inf(1))-inset) * deviation)
		lo := int64(math.RoundToEven((float64(pairs)-reach)/2)) - 1
		hi := int64(math.RoundToEven((float64(pairs) + reach) / 2))
		ranks = append(ranks, max(lo, 0), min(hi, pairs-1))
	}
	sorted := slices.Sorted(slices.Values(ranks))
	values, _ := points.At(sorted, s.limits())
	intervals := make([]senInterval, len(levels))
	for k := range intervals {
		intervals[k].lo = values[slices.Index(sorted, ranks[2*k])]
		intervals[k].hi = values[slices.Index(sorted, ranks[2*k+1])]
	}
	return intervals
}

// A kendallNull describes Kendall's score where y is unrelated to x.
type kendallNull struct {
	variance        float64 // given the ties in x and in y
	senDeviation    float64 // the standard deviation that Sen's interval uses
	untiedDeviation float64 // the standard deviation if y had no ties, as when it is dithered
	leastMiss       float64 // the chance that the true slope is outside the range of all the slopes
}

func newKendallNull(n int, counts slopes.Concordance) kendallNull {
	all, x, y := countUntied(n, nil), countUntied(n, counts.XTies), countUntied(n, counts.YTies)
	null := kendallNull{variance: x.pairs * y.pairs / (2 * all.pairs)}
	if n > 2 {
		null.variance += x.triples * y.triples / (9 * all.triples)
	}

	// scipy subtracts the ties of x and of y separately, which leaves too little if both are heavy, or less than 0.
	// With this share of the variance, a 95% interval still covers 92%.
	const leastShare = 0.8
	senVariance := (x.triples+y.triples-all.triples)/9 + (x.pairs+y.pairs-all.pairs)/2
	if senVariance < leastShare*null.variance {
		senVariance = null.variance
	}
	null.senDeviation = math.Sqrt(senVariance)
	null.untiedDeviation = math.Sqrt(x.triples/9 + x.pairs/2)

	// The errors fall among the groups of equal x in n!/∏t! ways. Two of those put every slope on one side.
	logWays := dist.SumLogFactorials([]int{n}).Sub(dist.SumLogFactorials(counts.XTies))
	const rounding = 1e-12 // so that a level which is just reached is not refused
	null.leastMiss = 2*math.Exp(-logWays.Hi) - rounding
	return null
}

// untied counts the ordered pairs and triples of points that do not all share one value.
type untied struct{ pairs, triples float64 }

// countUntied counts among n points, with groups of ties of the given sizes. No term is negative, so nothing cancels.
func countUntied(n int, ties []int) (u untied) {
	add := func(points, groupSize int) {
		pairs := float64(float64(points) * float64(n-groupSize))
		u.pairs += pairs
		u.triples += float64(pairs * (float64(n) + float64(groupSize-3)))
	}
	single := n
	for _, size := range ties {
		add(size, size)
		single -= size
	}
	add(single, 1)
	return u
}
