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
		return nil, 0, fmt.Errorf("%w: no curve of this kind can be evaluated on these x; rescale them", lsq.ErrNotFinite)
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
	for k := range guesses {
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
	if s.reach != nil {
		least, most := s.reach(g)
		from, _ = slices.BinarySearch(s.x, least)
		to, _ = slices.BinarySearch(s.x, most)
	}
	copy(s.b[1:], g.b[:])
	shape, y, roots := s.shape[from:to], s.y[from:to], s.roots[from:to]
	s.family.shape(shape, s.x[from:to], s.origin(g), s.b)
	if !slices.ContainsFunc(shape, func(v float64) bool { return v > 1e-3 }) {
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
	if s.b[0] = height; s.offset {
		s.b[len(s.b)-1] = offset
	}
	if !dd.Finite(gain + height + offset) {
		return -1
	}
	return gain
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
