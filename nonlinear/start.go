package nonlinear

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/option"
)

// start tries each guess at the shape. Where the best lie in several valleys of the loss, it descends into each, and takes the lowest.
func (s *sketch) start() (b []float64, origin float64, err error) {
	if s.width() == 0 {
		return nil, 0, fmt.Errorf("%w: x does not vary", lsq.ErrSingular)
	}
	rivals := s.rivals(s.guesses(s))
	if len(rivals) == 0 {
		return nil, 0, fmt.Errorf("%w: no curve of this kind can be evaluated on these x, within any bounds; rescale them", lsq.ErrNotFinite)
	}
	least := math.Inf(1)
	for k, g := range rivals {
		s.try(g)
		at, loss := slices.Clone(s.b), 0.0
		if len(rivals) > 1 || len(s.x) < len(s.whole.y) {
			at, loss = s.descend(at, s.origin(g))
		}
		if k == 0 || loss < least*(1-1e-6) {
			b, origin, least = at, s.origin(g), loss
		}
	}
	return b, origin, nil
}

// rivals returns the best guesses, of which no two are in one valley: halfway between two, the gain is less than at either.
func (s *sketch) rivals(guesses []guess) (rivals []guess) {
	const mostRivals, mostTried = 4, 30
	first, _ := s.family.places()
	for k := range guesses {
		for i, j := 0, first+1; s.bounded && i < 2 && j < len(s.b); i, j = i+1, j+1 {
			guesses[k].b[i] = s.whole.clamp(j, guesses[k].b[i])
		}
		guesses[k].gain = s.try(guesses[k])
	}
	var peaks []guess
	for k, g := range guesses {
		if g.gain >= 0 && !(g.follows && guesses[k-1].gain >= g.gain) && !(k+1 < len(guesses) && guesses[k+1].follows && guesses[k+1].gain > g.gain) {
			peaks = append(peaks, g)
		}
	}
	slices.SortStableFunc(peaks, func(a, b guess) int { return cmp.Compare(b.gain, a.gain) })
	for _, g := range peaks[:min(len(peaks), mostTried)] {
		if len(rivals) == mostRivals || g.gain < 0.7*peaks[0].gain { // the guesses are near enough to each other to come within that
			break
		}
		if !slices.ContainsFunc(rivals, func(r guess) bool {
			return s.try(guess{b: [2]float64{(g.b[0] + r.b[0]) / 2, (g.b[1] + r.b[1]) / 2}}) > g.gain
		}) {
			rivals = append(rivals, g)
		}
	}
	return rivals
}

// origin is the high end of an exponential or a power.
func (s *sketch) origin(g guess) float64 {
	switch {
	case s.pinned:
		return s.usualOrigin()
	case g.b[0] >= 0:
		return s.most()
	case s.ratios:
		return s.leastAbove0()
	}
	return s.x[0]
}

// try sets s.b to the guess, with the height and offset that suit it, and returns its gain.
// That only ranks the guesses, so plain float64 is enough.
func (s *sketch) try(g guess) (gain float64) {
	from, to := 0, len(s.x)
	if s.reach != nil && !s.bounded {
		least, most := s.reach(g)
		from, _ = slices.BinarySearch(s.x, least)
		to, _ = slices.BinarySearch(s.x, most)
	}
	first, last := s.family.places()
	copy(s.b[first+1:], g.b[:])
	shape, y, roots := s.shape[from:to], s.y[from:to], s.roots[from:to]
	s.family.shape(shape, s.x[from:to], s.origin(g), s.b[first:])
	if !s.pinned && !slices.ContainsFunc(shape, func(v float64) bool { return v > 1e-3 }) {
		return -1
	}
	var height, offset float64
	rounds, p := 1, s.whole
	if p.opts.Has(option.Loss) {
		rounds = 8
	}
	for round := range rounds { // of reweighting
		var total, meanShape, meanY, squares, products float64
		for i, v := range shape {
			w, target := roots[i]*roots[i], y[i]*s.unit/roots[i]
			if r := s.heaviest * (y[i] - roots[i]*(height*v+offset)); round > 0 && r != 0 {
				root, slope, _ := p.loss(r)
				w *= root * slope / r
			}
			if s.offset && w > 0 { // the sums are then about the means
				total += w
				v, target = v-meanShape, target-meanY
				meanShape, meanY, w = meanShape+v*w/total, meanY+target*w/total, w*(1-w/total)
			}
			squares, products = squares+w*v*v, products+w*v*target
		}
		slope := products / squares
		height, offset, gain = slope/s.unit, (meanY-slope*meanShape)/s.unit, slope*products
	}
	if rounds > 1 {
		gain = 0
		for i, v := range shape {
			before, _, _ := p.loss(s.heaviest * (y[i] - roots[i]*s.level))
			after, _, _ := p.loss(s.heaviest * (y[i] - roots[i]*(height*v+offset)))
			gain += ((before - after) * s.unit / s.heaviest) * ((before + after) * s.unit / s.heaviest)
		}
		gain = max(gain, 0)
	}
	if s.b[first] = height; s.offset {
		s.b[last] = offset
	}
	if s.plateaus {
		s.b[first] += offset
	}
	if s.bounded {
		gain = s.confine(shape)
	}
	switch height, offset, _ = s.split(s.b); {
	case !dd.Finite(gain + height + offset):
		return -1
	case s.plateaus && height < 0 && !(s.bounded && (p.lower[3] >= 0 || p.upper[3] <= 0)):
		return gain * 1e-30 // the other sign of the slope gives this curve upright, so it is a last resort, and no way round a bound
	}
	return gain
}

func (p *problem) clamp(j int, v float64) float64 { return max(p.lower[j], min(v, p.upper[j])) }

// confine brings the height and the offset within their bounds, and fits each in turn. It returns the reciprocal of the loss, as a gain.
func (s *sketch) confine(shape []float64) float64 {
	first, last := s.family.places()
	p, linear, loss := s.whole, []int{first, last}, 0.0
	if !s.offset {
		linear = linear[:1]
	}
	for _, j := range linear {
		if !dd.Finite(s.b[j]) {
			s.b[j] = 0
		}
		s.b[j] = p.clamp(j, s.b[j])
	}
	for round := range 2*len(linear) + 1 { // of which the last only finds the loss
		j := linear[round%len(linear)]
		height, offset, _ := s.split(s.b)
		var squares, products float64
		loss = 0
		for i, v := range shape {
			r, column, weight := s.heaviest*(s.y[i]-s.roots[i]*(height*v+offset)), v, 1.0
			if j != first && s.plateaus {
				column = 1 - v
			} else if j != first {
				column = 1
			}
			root := r
			if p.opts.Has(option.Loss) && r != 0 {
				root, weight, _ = p.loss(r)
				weight *= root / r
			}
			column, r, root = column*s.roots[i], r/s.heaviest*s.unit, root/s.heaviest*s.unit
			squares, products, loss = squares+weight*column*column, products+weight*column*r, loss+root*root
		}
		if step := products / squares / s.unit; dd.Finite(step) && round < 2*len(linear) {
			s.b[j] = p.clamp(j, s.b[j]+step)
		}
	}
	return 1 / (loss + 1e-300)
}

// descend returns the bottom of the valley in which b lies, and the length of the residuals there.
func (s *sketch) descend(b []float64, origin float64) ([]float64, float64) {
	small := *s.whole
	small.y, small.roots = slices.Clone(s.y), slices.Clone(s.roots)
	for i := range small.y {
		small.y[i], small.roots[i] = small.y[i]*s.heaviest, small.roots[i]*s.heaviest
	}
	small.takeCurve(s.about(origin), s.x)
	search := small.newSearch()
	search.moveTo(search.at, b, nil)
	if !dd.Finite(search.at.norm) {
		return b, math.Inf(1)
	}
	search.settle(styles[0])
	if len(s.x) == len(s.whole.y) || slices.Min(search.lengths) == 0 { // the fit itself shows its steps, and a sketch's step function may be no step
		return b, search.at.norm
	}
	return search.at.b, search.at.norm
}
