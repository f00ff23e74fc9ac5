package nonlinear

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// A sketch is the data in order of x, reduced to one point for each group of rows, so that many guesses at a curve can
// be tried on it. Its y is weighted by its roots, as that of the observations is.
type sketch struct {
	family      *family
	x, y, roots []float64
	heaviest    float64 // the root of the observations that counts as 1 here
	level       float64 // the median of y if the curve has an offset, from which a robust gain is counted
	unit        float64 // a power of two that brings y to about 1
	usualOrigin bool    // the curve must be fitted about its usual origin
	complete    bool    // each point is the mean of rows that have the same x, so that least squares loses nothing
}

// newSketch returns the sketch of a problem whose rows have those x, for curves of a family.
func newSketch(p *problem, f *family, x []float64) (*sketch, error) {
	all := points{x: x, y: p.data.y, roots: p.data.roots, heaviest: 1, watch: p.limits.Watch}
	if all.roots != nil {
		all.heaviest = slices.Max(all.roots)
	}
	groups, err := all.groups(p.loss.robust())
	if err != nil {
		return nil, err
	}
	vector := vectors(3, len(groups))
	s := &sketch{
		family:      f,
		x:           vector(),
		y:           vector(),
		roots:       vector(),
		heaviest:    all.heaviest,
		usualOrigin: f.needsUsualOrigin(&p.box),
		complete:    !p.loss.robust(),
	}
	for k, g := range groups {
		s.complete = s.complete && g.least == g.most
		s.x[k] = g.x
		s.roots[k] = math.Sqrt(g.weight)
		s.y[k] = s.roots[k] * g.y
	}
	s.unit = dd.Ldexp(1, -max(-1000, dd.Exponent(gram.Largest(s.y))))
	if f.offset && p.loss.robust() {
		slices.SortFunc(groups, func(a, b group) int { return cmp.Compare(a.y, b.y) })
		s.level = groups[len(groups)/2].y
	}
	return s, nil
}

// onPoints returns the problem p for the curve c, with the points of the sketch in place of its rows.
func (s *sketch) onPoints(p *problem, c curve) *problem {
	small := *p
	small.x = s.x
	small.model = &curveValues{curve: c, x: s.x, limits: p.limits}
	small.data = observations{y: slices.Clone(s.y), roots: slices.Clone(s.roots), span: p.data.span}
	for i := range s.y {
		small.data.y[i] *= s.heaviest
		small.data.roots[i] *= s.heaviest
	}
	if p.data.counted() {
		small.data.countFromRoots()
	}
	return &small
}

// most returns the greatest x.
func (s *sketch) most() float64 { return s.x[len(s.x)-1] }

// width returns the range of x.
func (s *sketch) width() float64 { return s.most() - s.x[0] }

// leastGap returns the shortest distance in x over which a guess may change.
func (s *sketch) leastGap() float64 { return s.width() / 1e9 }

// leastAbove0 returns the least positive x, or the least x if none is positive.
func (s *sketch) leastAbove0() float64 {
	return s.x[max(0, slices.IndexFunc(s.x, func(x float64) bool { return x > 0 }))]
}

// endGap returns the shorter of the distances that the first three points and the last three span.
func (s *sketch) endGap() float64 {
	k := min(2, len(s.x)-1)
	return max(min(s.x[k]-s.x[0], s.most()-s.x[len(s.x)-1-k]), s.leastGap())
}

// places yields one x beyond each end, and some among the points, each with the distance between its neighbours.
func (s *sketch) places(yield func(x, gap float64) bool) {
	const mostIntervals = 24
	beyond := s.width() / 4
	if !yield(s.x[0]-beyond, beyond) || !yield(s.most()+beyond, beyond) {
		return
	}
	halves := 2 * (len(s.x) - 1) // as a place is a point, or is halfway between two
	count := min(halves, mostIntervals)
	at := func(k int) float64 {
		half := max(0, min(k, count)) * halves / count
		return s.x[half/2]/2 + s.x[(half+1)/2]/2
	}
	for k := 0; k <= count; k++ {
		distinct := k == 0 || at(k) > at(k-1)
		if distinct && !yield(at(k), max(at(k+1)-at(k-1), s.leastGap())) {
			return
		}
	}
}

// curve returns the curve for a guess. The origin of an exponential or a power is at its high end.
func (s *sketch) curve(g guess) curve {
	c := curve{family: s.family}
	switch {
	case s.usualOrigin:
		c.origin = s.family.usualOrigin()
	case g.b[0] >= 0:
		c.origin = s.most()
	case s.family.ratios:
		c.origin = s.leastAbove0()
	default:
		c.origin = s.x[0]
	}
	return c
}

// A guess is the parameters of a shape.
type guess struct {
	b       [2]float64
	follows bool    // it is in the same run as the guess before it
	gain    float64 // by how much the best curve of this shape lowers the loss, or noCurve
}

// noCurve is the gain of a shape that cannot be fitted.
const noCurve = -1

// appendRun appends guesses whose first parameter goes from one positive value to another. It grows by a factor, or by
// more if they would be too many. Their second parameter is the same.
func appendRun(all []guess, from, to, factor, second float64) []guess {
	const most = 60
	if to/from > 1e7 {
		factor = max(factor, math.Pow(to, 1.0/most)/math.Pow(from, 1.0/most))
	}
	v := from
	for k := range most + 1 {
		all = append(all, guess{b: [2]float64{v, second}, follows: k > 0})
		v *= factor
		if !(v < to*factor) {
			break
		}
	}
	return all
}

// appendSignedRun appends one run whose first parameter goes from −to up to −from, and then from +from up to +to.
func appendSignedRun(all []guess, from, to, factor, second float64) []guess {
	first := len(all)
	all = appendRun(all, from, to, factor, second)
	count := len(all) - first
	all[first].follows = true
	all = append(all, all[first:]...)
	negative := all[first:][:count]
	slices.Reverse(negative)
	for k := range negative {
		negative[k].b[0] = -negative[k].b[0]
		negative[k].follows = k > 0
	}
	return all
}
