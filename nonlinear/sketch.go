package nonlinear

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/option"
)

// A sketch is the data in order of x, brought down to a point for each group of rows, on which many guesses can be tried.
// Its y and roots are as in a problem.
type sketch struct {
	*family
	whole       *problem
	x, y, roots []float64
	heaviest    float64 // the root that counts as 1 here
	level       float64 // the median of y if the curve has an offset, from which a robust gain is counted
	unit        float64 // a power of two that brings y to about 1

	bounded, pinned bool // some parameter has a bound; the scale has one that holds at the usual origin

	shape, b []float64 // scratch
}

func newSketch(p *problem, f *family, x []float64, pinned bool) *sketch {
	all := points{x: x, y: p.y, roots: p.roots, heaviest: 1, watch: p.opts.Limits.Watch}
	if p.roots != nil {
		all.heaviest = slices.Max(p.roots)
	}
	robust := p.opts.Has(option.Loss)
	groups := all.groups(robust)
	vector := vectors(5, max(len(groups), len(f.names)))
	s := &sketch{
		family:   f,
		x:        vector()[:0],
		y:        vector()[:0],
		roots:    vector()[:0],
		heaviest: all.heaviest,
		pinned:   pinned,
		shape:    vector(),
		b:        vector()[:len(f.names)],
	}
	for _, g := range groups {
		root := math.Sqrt(g.weight)
		s.x = append(s.x, g.x)
		s.y = append(s.y, root*g.y)
		s.roots = append(s.roots, root)
	}
	s.unit = dd.Ldexp(1, -max(-1000, dd.Exponent(gram.Largest(s.y))))
	if f.offset && robust {
		slices.SortFunc(groups, func(a, b group) int { return cmp.Compare(a.y, b.y) })
		s.level = groups[len(groups)/2].y
	}
	return s.of(p)
}

// of makes s the sketch of a problem that has the same rows, and perhaps other bounds. It returns s.
func (s *sketch) of(p *problem) *sketch {
	s.whole = p
	s.bounded = p.opts.Has(option.Bounds) || len(p.free) < len(s.names)
	return s
}

func (s *sketch) most() float64  { return s.x[len(s.x)-1] }
func (s *sketch) width() float64 { return s.most() - s.x[0] }

func (s *sketch) leastAbove0() float64 {
	return s.x[max(0, slices.IndexFunc(s.x, func(x float64) bool { return x > 0 }))]
}

// endGap is the shorter of the distances that the first three points and the last three span, unless that is next to nothing.
func (s *sketch) endGap() float64 {
	k := min(2, len(s.x)-1)
	return max(min(s.x[k]-s.x[0], s.most()-s.x[len(s.x)-1-k]), s.width()/1e9)
}

// places yields some x among the points and one beyond each end, each with the distance that parts it from its neighbours.
func (s *sketch) places(yield func(x, gap float64) bool) {
	if !yield(s.x[0]-s.width()/4, s.width()/4) || !yield(s.most()+s.width()/4, s.width()/4) {
		return
	}
	halves := 2 * (len(s.x) - 1) // the points, and the places halfway between
	count := min(halves, 24)
	at := func(k int) float64 {
		half := max(0, min(k, count)) * halves / count
		return s.x[half/2]/2 + s.x[(half+1)/2]/2
	}
	for k := 0; k <= count; k++ {
		if (k == 0 || at(k) > at(k-1)) && !yield(at(k), max(at(k+1)-at(k-1), s.width()/1e9)) {
			return
		}
	}
}

// A guess is some parameters of the shape.
type guess struct {
	b       [2]float64
	follows bool    // the one before, in a run
	gain    float64 // by how much the best curve of this shape lowers the loss, or −1 if there is none
}

// run appends the guesses whose first parameter grows by a factor, or by more if they would be too many.
func run(all []guess, from, to, factor, second float64) []guess {
	const most = 60
	if to/from > 1e7 {
		factor = max(factor, math.Pow(to, 1.0/most)/math.Pow(from, 1.0/most))
	}
	for k, v := 0, from; k <= most && (k == 0 || v < to*factor); k, v = k+1, v*factor {
		all = append(all, guess{b: [2]float64{v, second}, follows: k > 0})
	}
	return all
}

// signedRun appends a run that goes from −to up to +to.
func signedRun(all []guess, from, to, factor, second float64) []guess {
	first := len(all)
	all = run(all, from, to, factor, second)
	all[first].follows = true
	all = append(all, all[first:]...)
	negative := all[first : (first+len(all))/2]
	slices.Reverse(negative)
	for k := range negative {
		negative[k].b[0], negative[k].follows = -negative[k].b[0], k > 0
	}
	return all
}
