package orthogonal

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/root"
	"github.com/lsq/lsq/internal/rows"
)

// The weights of points with the same vx/vy keep their proportions at every slope, so the moments of such points give
// their part of χ² at any slope. Taking ratios within an eighth of each other as equal leaves a few classes, however
// many points there are, and a χ² whose shape is that of the true one.

// A class is the points whose vx/vy is about the same. Each has the weight 1/(vx + vy).
type class struct {
	moments moments
	vx, vy  float64 // the weighted sums of each variance's share of vx + vy
	count   int
	key     int
}

// A class's key comes from the exponent of vx/vy and its first three bits. Ratios beyond 2^±ratioExp share a class.
const (
	keyShift  = 52 - 3
	ratioExp  = 96
	firstKey  = (1023 - ratioExp) << 3
	classKeys = 2 * ratioExp << 3
)

// classes are those that have points, in the order in which they were met.
type classes struct {
	list   []class
	places []uint16 // by key: the class's place in the list, counted from 1
}

// of returns the class that has a key, and adds it if it is new.
func (c *classes) of(key int) *class {
	if c.places[key] == 0 {
		c.list = append(c.list, class{key: key})
		c.places[key] = uint16(len(c.list))
	}
	return &c.list[c.places[key]-1]
}

func (c *classes) merge(more *classes) {
	for i := range more.list {
		from := &more.list[i]
		to := c.of(from.key)
		to.moments.merge(&from.moments)
		to.count += from.count
		to.vx += from.vx
		to.vy += from.vy
	}
}

// classify adds the points of a block to their classes.
func (k *york) classify(c *classes, b *rows.Block) error {
	p := k.points
	sigmaX, sigmaY := b.View(k.sigmaX), b.View(k.sigmaY)
	for i, x := range b.View(p.x) {
		vx, vy := k.variances(sigmaX[i], sigmaY[i])
		key := int(math.Float64bits(vx/vy)>>keyShift) - firstKey
		to := c.of(max(0, min(key, classKeys-1)))
		weight := 1 / (vx + vy)
		to.moments.add(weight, x*p.scaleX-p.mean.x.Hi, b.Y[i]*p.scaleY-p.mean.y.Hi)
		to.count++
		to.vx += weight * (weight * vx)
		to.vy += weight * (weight * vy)
	}
	return nil
}

// A scan is the approximate χ² of the classes, on a grid of slopes.
type scan struct {
	classes []class // whose vx and vy are means, and add up to 1
	origin  point   // of the classes' moments
	slopes  []float64
	values  []float64 // χ² at each of the slopes
	starts  []float64 // the slopes at the local minima, of which there is at least one
}

// steepest is the slope, in standard units, from which a line counts as vertical.
const steepest = 0x1p40

// scan finds the local minima of the approximate χ².
func (k *york) scan() (*scan, error) {
	found, err := rows.Reduce(k.points.sample, eachPoint, rows.Reduction[classes]{
		Start: func() classes { return classes{list: make([]class, 0, 32), places: make([]uint16, classKeys)} },
		Add:   k.classify,
		Merge: (*classes).merge,
	})
	if err != nil {
		return nil, err
	}
	s := &scan{classes: found.list}
	s.origin.x.Hi, s.origin.y.Hi = k.points.mean.x.Hi, k.points.mean.y.Hi
	for i := range s.classes {
		c := &s.classes[i]
		c.vx /= c.moments.weight
		c.vy /= c.moments.weight
	}
	s.slopes = s.grid()
	falls := make([]bool, len(s.slopes))
	for i, b := range s.slopes {
		if err := k.points.sample.Limits().Watch.Err(); err != nil {
			return nil, err
		}
		s.values = append(s.values, s.chiSquare(b))
		falls[i] = s.descent(b) > 0
	}
	if slices.Min(s.values) >= (1-16*k.points.rounding())*slices.Max(s.values) {
		return nil, errNoDirection
	}
	last := len(falls) - 1
	for i := range last {
		if falls[i] && !falls[i+1] {
			s.starts = append(s.starts, root.Bisect(s.descent, s.slopes[i], s.slopes[i+1]))
		}
	}
	if falls[last] && !falls[0] || s.starts == nil {
		s.starts = append(s.starts, steepest)
	}
	return s, nil
}

// grid returns slopes from −steepest to steepest, in order. A class's weight changes about the slope √(vy/vx), and by
// no more than b² does, so the grid is fine near those slopes. Far below them all χ² is a parabola in b, and far above
// them one in 1/b, so a coarse grid misses nothing there.
func (s *scan) grid() []float64 {
	const fine, coarse, margin = 1.25, 8, 8 * 8

	least, most := 1.0, 1.0
	for _, c := range s.classes {
		turn := math.Sqrt(c.vy / c.vx)
		least, most = min(least, turn), max(most, turn)
	}
	slopes := []float64{steepest, -steepest}
	for b := 1 / steepest; b < steepest; {
		slopes = append(slopes, b, -b)
		if least/margin < b && b < most*coarse {
			b *= fine
		} else {
			b *= coarse
		}
	}
	slices.Sort(slopes)
	return slopes
}

// weightAt returns the factor that gives the class's points their weights at the slope b.
func (c *class) weightAt(b float64) float64 { return 1 / (c.vy + (b*b+leastSlopeSquared)*c.vx) }

// total returns the moments of all the points, with their weights at the slope b.
func (s *scan) total(b float64) (m moments) {
	for i := range s.classes {
		c := &s.classes[i]
		m.mergeTimes(&c.moments, c.weightAt(b))
	}
	return m
}

// pivotAt returns the point through which the best line of slope b passes.
func (s *scan) pivotAt(b float64) point {
	m := s.total(b)
	return point{s.origin.x.Plus(m.x), s.origin.y.Plus(m.y)}
}

// chiSquare returns χ² for the best line of slope b.
func (s *scan) chiSquare(b float64) float64 {
	m := s.total(b)
	return max(0, m.yy-b*m.xy-b*(m.xy-b*m.xx))
}

// descent returns −½·dχ²/db, which is Σ w²·(y − b·x)·(vy·x + b·vx·y) about the weighted mean.
func (s *scan) descent(b float64) (sum float64) {
	mean := s.total(b)
	for i := range s.classes {
		c := &s.classes[i]
		m, w := &c.moments, c.weightAt(b)
		dx, dy := m.x-mean.x, m.y-mean.y
		between := m.weight * (dy - b*dx)
		withX := m.xy - b*m.xx + between*dx
		withY := m.yy - b*m.xy + between*dy
		sum += w * (w*c.vy*withX + w*c.vx*b*withY)
	}
	return sum
}

// reach returns the distance from the lowest minimum to the furthest slope of the grid that a test with the critical
// value z does not rule out. It is +Inf if that slope is vertical. A χ² of 1 is unit in the scan's values.
//
// The textbook lets χ² rise by z². But turning a line also changes which part of each point's noise it sees, and that
// alone moves χ² by about the root of [scan.turn]. Allowing z·√(z² + turn) agrees near the minimum with the inflated
// variance of [york.finish], and also lets in a distant slope that only chance has made worse.
func (s *scan) reach(z, unit float64) (distance float64) {
	best, least := 0.0, math.Inf(1)
	for _, b := range s.starts {
		if value := s.chiSquare(b); value < least {
			best, least = b, value
		}
	}
	count := 0 // which no turn exceeds
	for _, c := range s.classes {
		count += c.count
	}
	for i, b := range s.slopes {
		rise := (s.values[i] - least) / unit
		ruledOut := rise >= z*math.Sqrt(z*z+float64(count)) || rise >= z*math.Sqrt(z*z+s.turn(best, b))
		if ruledOut {
			continue
		}
		if math.Abs(b) == steepest {
			return math.Inf(1)
		}
		distance = max(distance, math.Abs(b-best))
	}
	return distance
}

// turn returns Σ sin²Δ over the points, where Δ is the angle between two slopes in units of the point's own sigmas.
func (s *scan) turn(from, to float64) (sum float64) {
	for i := range s.classes {
		c := &s.classes[i]
		sum += float64(c.count) * (c.vx * c.weightAt(from)) * (c.vy * c.weightAt(to))
	}
	return sum * (to - from) * (to - from)
}
