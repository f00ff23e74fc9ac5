package nonlinear

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
)

// start returns the start for a problem that has the rows of the sketch, and the curve that it is a start for.
// It tries each guess at the shape. If the best lie in several valleys of the loss, it descends into each, and takes
// the lowest. The problem's own model is not used.
func (s *sketch) start(p *problem) ([]float64, curve, error) {
	const clearlyLower = 1 - 1e-6
	if s.width() == 0 {
		return nil, curve{}, fmt.Errorf("%w: x does not vary", lsq.ErrSingular)
	}
	fitter := newGuessFitter(s, p)
	candidates := fitter.candidates(s.family.guesses(s))
	if len(candidates) == 0 {
		return nil, curve{}, fmt.Errorf(
			"%w: no curve of this kind can be evaluated on these x, within any bounds; rescale them", lsq.ErrNotFinite)
	}

	var best []float64
	var bestCurve curve
	var least float64
	for k, g := range candidates {
		fitter.fit(g)
		b := slices.Clone(fitter.b)
		norm := 0.0
		if len(candidates) > 1 || s.reduces(p) {
			var err error
			b, norm, err = s.descend(p, s.curve(g), b)
			if err != nil {
				return nil, curve{}, err
			}
		}
		if k == 0 || norm < least*clearlyLower {
			best = b
			bestCurve = s.curve(g)
			least = norm
		}
	}
	return best, bestCurve, nil
}

// reduces reports whether the sketch has fewer points than the problem has rows.
func (s *sketch) reduces(p *problem) bool { return len(s.x) < len(p.data.y) }

// descend fits a curve to the sketch from b. It returns a start in that valley, and ‖r‖ at the bottom of the valley.
func (s *sketch) descend(p *problem, c curve, b []float64) (start []float64, norm float64, err error) {
	search, err := s.onPoints(p, c).searchFrom(b)
	if err != nil || !dd.Finite(search.at.norm) {
		return b, math.Inf(1), err
	}
	if _, err := search.settle(strategies[0], 0); err != nil {
		return nil, 0, err
	}
	// If the sketch is the whole data, the fit takes these steps itself, where the caller sees them.
	// And a curve that has become a step function on the sketch may be no step on the rows.
	if !s.reduces(p) || slices.Min(search.jacobian.lengths) == 0 {
		return b, search.at.norm, nil
	}
	return search.at.b, search.at.norm, nil
}

// A guessFitter finds the height and the offset that suit a guess at the shape, on a sketch.
// That only ranks the guesses, so plain float64 is enough.
type guessFitter struct {
	sketch   *sketch
	family   *family
	box      *box
	loss     loss
	counted  bool // the weights are numbers of observations
	confined bool // some parameter is bounded or fixed

	b     []float64 // all the parameters, for the latest guess
	shape []float64 // scratch, for each point
}

func newGuessFitter(s *sketch, p *problem) guessFitter {
	n := p.box.size()
	memory := make([]float64, n+len(s.x))
	return guessFitter{
		sketch:   s,
		family:   s.family,
		box:      &p.box,
		loss:     p.loss,
		counted:  p.data.counted(),
		confined: p.box.bounded || len(p.box.free) < n,
		b:        memory[:n:n],
		shape:    memory[n:],
	}
}

// candidates returns the best few guesses, of which no two are in one valley of the loss.
func (t *guessFitter) candidates(guesses []guess) (chosen []guess) {
	const (
		mostChosen = 4
		mostTried  = 30
		leastShare = 0.7 // of the best gain; each valley has a guess that comes within this share of its own best
	)
	for k := range guesses {
		if t.confined {
			t.clampShape(&guesses[k])
		}
		guesses[k].gain = t.fit(guesses[k])
	}
	best := localMaxima(guesses)
	for _, g := range best[:min(len(best), mostTried)] {
		if len(chosen) == mostChosen || g.gain < leastShare*best[0].gain {
			break
		}
		sameValley := func(better guess) bool {
			halfway := guess{b: [2]float64{(g.b[0] + better.b[0]) / 2, (g.b[1] + better.b[1]) / 2}}
			return t.fit(halfway) > g.gain
		}
		if !slices.ContainsFunc(chosen, sameValley) {
			chosen = append(chosen, g)
		}
	}
	return chosen
}

// localMaxima returns the guesses that gain more than their neighbours in a run, the best first.
func localMaxima(guesses []guess) (maxima []guess) {
	for k, g := range guesses {
		belowPrevious := g.follows && guesses[k-1].gain >= g.gain
		belowNext := k+1 < len(guesses) && guesses[k+1].follows && guesses[k+1].gain > g.gain
		if g.gain >= 0 && !belowPrevious && !belowNext {
			maxima = append(maxima, g)
		}
	}
	slices.SortStableFunc(maxima, func(a, b guess) int { return cmp.Compare(b.gain, a.gain) })
	return maxima
}

// clampShape brings a guess within the bounds.
func (t *guessFitter) clampShape(g *guess) {
	jHeight, _ := t.family.linearParameters()
	for i := range g.b {
		if j := jHeight + 1 + i; j < len(t.b) {
			g.b[i] = t.box.clamp(j, g.b[i])
		}
	}
}

// fit sets t.b to the guess, with the height and the offset that suit it, and returns its gain.
func (t *guessFitter) fit(g guess) (gain float64) {
	const (
		visible    = 1e-3  // a shape, whose top is 1, must exceed this at some point
		lastResort = 1e-30 // the factor that ranks a gain below all the others
	)
	s, f := t.sketch, t.family
	from, to := 0, len(s.x)
	if f.reach != nil && !t.confined {
		least, most := f.reach(g)
		from, _ = slices.BinarySearch(s.x, least)
		to, _ = slices.BinarySearch(s.x, most)
	}
	jHeight, jOffset := f.linearParameters()
	copy(t.b[jHeight+1:], g.b[:])
	shape := t.shape[from:to]
	f.shape(shape, s.x[from:to], s.curve(g).origin, t.b[jHeight:])
	if !s.usualOrigin && !slices.ContainsFunc(shape, func(v float64) bool { return v > visible }) {
		return noCurve
	}

	height, offset, gain := t.regress(shape, s.y[from:to], s.roots[from:to])
	t.b[jHeight] = height
	if f.offset {
		t.b[jOffset] = offset
	}
	if f.plateaus {
		t.b[jHeight] += offset
	}
	if t.confined {
		gain = t.confine(shape)
	}

	height, offset, _ = f.split(t.b)
	switch {
	case !dd.Finite(gain + height + offset):
		return noCurve
	case f.plateaus && height < 0 && !t.slopeHasOneSign():
		// The other sign of the slope gives this curve upright. It must not serve as a way round a bound.
		return gain * lastResort
	}
	return gain
}

// lossOf returns the loss of point i of the sketch.
func (t *guessFitter) lossOf(i int) loss {
	if t.counted {
		return t.loss.repeated(t.sketch.heaviest * t.sketch.roots[i])
	}
	return t.loss
}

// slopeHasOneSign reports whether the bounds set the sign of the slope, in a curve with plateaus.
func (t *guessFitter) slopeHasOneSign() bool {
	const jSlope = 3
	return t.confined && (t.box.lower[jSlope] >= 0 || t.box.upper[jSlope] <= 0)
}

// regress fits y to the shape, and to a constant if the family has an offset. A robust loss is fitted by reweighting.
func (t *guessFitter) regress(shape, y, roots []float64) (height, offset, gain float64) {
	const robustRounds = 8
	s := t.sketch
	hasOffset := t.family.offset
	rounds := 1
	if t.loss.robust() {
		rounds = robustRounds
	}
	for round := range rounds {
		var total, meanShape, meanY, squares, products float64
		for i, v := range shape {
			w := roots[i] * roots[i]
			target := y[i] * s.unit / roots[i]
			if round > 0 {
				if r := s.heaviest * (y[i] - roots[i]*(height*v+offset)); r != 0 {
					root, slope, _ := t.lossOf(i).at(r)
					w *= root * slope / r
				}
			}
			if hasOffset && w > 0 { // Welford's update keeps the sums about the means
				total += w
				v -= meanShape
				target -= meanY
				meanShape += v * w / total
				meanY += target * w / total
				w *= 1 - w/total
			}
			squares += w * v * v
			products += w * v * target
		}
		slope := products / squares
		height = slope / s.unit
		offset = (meanY - slope*meanShape) / s.unit
		gain = slope * products
	}
	if t.loss.robust() {
		gain = t.robustGain(shape, y, roots, height, offset)
	}
	return height, offset, gain
}

// robustGain returns by how much a curve has a lower robust loss than the level of the sketch has, or else 0.
func (t *guessFitter) robustGain(shape, y, roots []float64, height, offset float64) (gain float64) {
	s := t.sketch
	for i, v := range shape {
		before, _, _ := t.lossOf(i).at(s.heaviest * (y[i] - roots[i]*s.level))
		after, _, _ := t.lossOf(i).at(s.heaviest * (y[i] - roots[i]*(height*v+offset)))
		gain += ((before - after) * s.unit / s.heaviest) * ((before + after) * s.unit / s.heaviest)
	}
	return max(gain, 0)
}

// confine brings the height and the offset within their bounds, and fits each in turn.
// It returns the reciprocal of the loss, which serves as a gain.
func (t *guessFitter) confine(shape []float64) (gain float64) {
	const rounds = 2
	jHeight, jOffset := t.family.linearParameters()
	linear := []int{jHeight, jOffset}
	if !t.family.offset {
		linear = linear[:1]
	}
	for _, j := range linear {
		if !dd.Finite(t.b[j]) {
			t.b[j] = 0
		}
		t.b[j] = t.box.clamp(j, t.b[j])
	}
	for range rounds {
		for _, j := range linear {
			if step, _ := t.stepIn(j, shape); dd.Finite(step) {
				t.b[j] = t.box.clamp(j, t.b[j]+step)
			}
		}
	}
	_, loss := t.stepIn(jHeight, shape)
	return 1 / (loss + 1e-300)
}

// stepIn returns the reweighted least-squares step in the linear parameter j alone, and the loss before that step.
func (t *guessFitter) stepIn(j int, shape []float64) (step, loss float64) {
	s, f := t.sketch, t.family
	jHeight, _ := f.linearParameters()
	height, offset, _ := f.split(t.b)
	var squares, products float64
	for i, v := range shape {
		column := 1.0
		if j == jHeight {
			column = v
		} else if f.plateaus {
			column = 1 - v
		}
		column *= s.roots[i]

		r := s.heaviest * (s.y[i] - s.roots[i]*(height*v+offset))
		root := r
		weight := 1.0
		if t.loss.robust() && r != 0 {
			root, weight, _ = t.lossOf(i).at(r)
			weight *= root / r
		}
		r = r / s.heaviest * s.unit
		root = root / s.heaviest * s.unit
		squares += weight * column * column
		products += weight * column * r
		loss += root * root
	}
	return products / squares / s.unit, loss
}
