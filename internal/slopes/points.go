// Package slopes finds order statistics of the slopes between n points, exactly, without listing the n² pairs. It
// takes O(n) memory, and expected O(n log n) time. Pairs with the same x have no slope, and do not count.
//
// Sort the points by y − t·x. As t rises, two points change places just when t passes their slope. So the slopes
// between two values of t are the inversions between two such orders, and a merge sort can count, sample or list them.
// A sample of n slopes brackets the wanted rank, which leaves about 1/√n of the candidates. After two such rounds few
// enough are left to list (Matoušek, 1991; Dillencourt, Mount and Netanyahu, 1992).
//
// Every comparison is exact. Items are sorted or selected by a float64 key, which is their distance from a pivot, with
// a small relative error. Those whose keys are too close to tell apart get new keys, from a pivot among themselves.
// The samples therefore bear only on the time, and never on the answer.
package slopes

import (
	"math"
	"math/big"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/parallel"
)

// MaxPoints is the most points that a [Set] can number.
const MaxPoints = math.MaxInt32

// A Point is one finite observation.
type Point struct{ X, Y float64 }

// A Set holds some points. It never changes, and is safe for concurrent use.
type Set struct {
	points     []Point // in order of x and then y, and scaled so that products of differences seldom leave float64
	xExp, yExp int     // the caller's x is X·2^xExp, and likewise y
	xTies      []span  // the runs of points that share an x
	pairs      int64   // with different x
}

// A span is the places from … to−1 of a list.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// pairsAmong returns the number of pairs among n things.
func pairsAmong(n int) int64 { return int64(n) * int64(n-1) / 2 }

// New returns the set of 1 to MaxPoints points. It overwrites them.
func New(points []Point, limits parallel.Limits) (*Set, error) {
	s := &Set{
		xExp:  typicalExponent(points, func(p Point) float64 { return p.X }),
		yExp:  typicalExponent(points, func(p Point) float64 { return p.Y }),
		pairs: pairsAmong(len(points)),
	}
	for i, p := range points {
		points[i] = Point{dd.Ldexp(p.X, -s.xExp) + 0, dd.Ldexp(p.Y, -s.yExp) + 0} // adding 0 turns −0 into 0
	}
	sorter := newSorter(points, limits.Watch)
	var err error
	if s.xTies, err = sorter.sort(span{0, len(points)}, &vertical, nil); err != nil {
		return nil, err
	}
	var duplicates []span
	for _, tie := range s.xTies {
		s.pairs -= pairsAmong(tie.len())
		if duplicates, err = sorter.sort(tie, &horizontal, duplicates[:0]); err != nil {
			return nil, err
		}
	}
	s.points = make([]Point, len(points))
	for k := range points {
		s.points[k] = points[sorter.index(k)]
	}
	return s, nil
}

// typicalExponent returns the mean binary exponent of a coordinate, or the nearest by which all scale exactly.
func typicalExponent(points []Point, coordinate func(Point) float64) int {
	const leastNormal, greatest = -1022, 1023
	var sum, count int64
	lo, hi := greatest, leastNormal
	for _, p := range points {
		if v := coordinate(p); v != 0 {
			e := dd.Exponent(v)
			lo, hi = min(lo, e), max(hi, e)
			sum += int64(e)
			count++
		}
	}
	mean := int(sum / max(count, 1))
	return max(hi-greatest, min(mean, max(0, lo-leastNormal)))
}

// Pairs returns the number of slopes.
func (s *Set) Pairs() int64 { return s.pairs }

// Point returns the point at place k, from 0, in order of x.
func (s *Set) Point(k int) Point {
	return Point{dd.Ldexp(s.points[k].X, s.xExp), dd.Ldexp(s.points[k].Y, s.yExp)}
}

// Median returns the median of the slopes, rounded once. There must be a slope.
func (s *Set) Median(limits parallel.Limits) (float64, error) {
	middle, err := s.pairsAt([]int64{(s.pairs - 1) / 2, s.pairs / 2}, limits)
	if err != nil {
		return 0, err
	}
	dx0, dy0 := s.direction(middle[0]).exact()
	dx1, dy1 := s.direction(middle[1]).exact()
	rise := exactSum(exactProduct(dy0, dx1), exactProduct(dy1, dx0))
	run := exactProduct(dx0, dx1)
	return roundedQuotient(rise, run, s.yExp-s.xExp-1), nil
}

// At returns the slopes of some ranks, each rounded once. The ranks count from 0, and must be in rising order.
func (s *Set) At(ranks []int64, limits parallel.Limits) ([]float64, error) {
	found, err := s.pairsAt(ranks, limits)
	if err != nil {
		return nil, err
	}
	values := make([]float64, len(found))
	for k, p := range found {
		dx, dy := s.direction(p).exact()
		values[k] = roundedQuotient(dy, dx, s.yExp-s.xExp)
	}
	return values, nil
}

// Intercept returns the median of y − slope·x. Its high part is rounded once, and is infinite if it overflows.
func (s *Set) Intercept(slope float64, limits parallel.Limits) (dd.Num, error) {
	n := len(s.points)
	line := newDirection(Point{}, Point{1, slope})
	above := func(pivot int32) func(int32) float64 {
		origin := s.Point(int(pivot))
		return func(i int32) float64 { return line.height(origin, s.Point(int(i))) }
	}
	middle, err := selector[int32]{above, limits}.find(identity(n), above(int32(n/2)), []int{(n - 1) / 2, n / 2})
	if err != nil {
		return dd.Num{}, err
	}
	twice := exactSum(
		line.exactCross(Point{}, s.Point(int(middle[0]))),
		line.exactCross(Point{}, s.Point(int(middle[1]))),
	)
	median := twice.SetMantExp(twice, -1)
	hi, _ := median.Float64()
	lo, _ := exactSum(median, big.NewFloat(-hi)).Float64()
	return dd.Num{Hi: hi, Lo: lo}, nil
}

// A Concordance is what Kendall's test needs to know of the points.
type Concordance struct {
	Score        int64 // the positive slopes, less the negative ones
	XTies, YTies []int // the size of each group of two or more points that share a value
}

// Concordance counts the signs of the slopes, and the ties.
func (s *Set) Concordance(limits parallel.Limits) (Concordance, error) {
	start := s.start()
	level, err := s.cutAt(&horizontal, start, start.places(), limits.Watch)
	if err != nil {
		return Concordance{}, err
	}
	return Concordance{
		Score: s.pairs - level.after.passed - level.before.passed,
		XTies: lengths(s.xTies),
		YTies: lengths(level.ties),
	}, nil
}

func lengths(spans []span) []int {
	list := make([]int, len(spans))
	for k, s := range spans {
		list[k] = s.len()
	}
	return list
}

// identity returns 0 … n−1.
func identity(n int) []int32 {
	list := make([]int32, n)
	for i := range list {
		list[i] = int32(i)
	}
	return list
}
