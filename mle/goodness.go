package mle

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/iterate"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// GoodnessOfFit tests whether the sample that was fitted could have come from the family. Pass it with the same
// options. A small P says that it could not. Weights do not apply, and ranges must not overlap.
//
// The statistic is Kolmogorov and Smirnov's: the greatest distance between the CDF and the sample's own. The fit has
// made that small, so its usual table does not hold. P is the share of up to 999 samples, drawn from the distribution
// and fitted again, that are as far from their own fits. The draws have a fixed seed.
func (d *Distribution) GoodnessOfFit(x []float64, opts ...Option) (lsq.Test, error) {
	noTest := lsq.Test(infer.NoTest)
	m, l := d.law()
	if m == nil {
		return noTest, check.ErrNoFit
	}
	set, err := parse(opts, goodnessOptions, "GoodnessOfFit", len(x))
	if err != nil {
		return noTest, err
	}
	s, err := readSample(m, x, &set.choice, set.censoring, set.limits)
	if err != nil {
		return noTest, err
	}
	if s.totals.digest != d.rows.digest || s.totals.count != d.rows.count {
		return noTest, fmt.Errorf("%w: these values and options are not the ones that were fitted", lsq.ErrShape)
	}
	draw, err := newResampler(m, l, s)
	if err := cmp.Or(s.limits.Watch.Err(), err); err != nil {
		return noTest, err
	}
	distance, err := kolmogorovDistance(m, l, s)
	if err != nil {
		return noTest, err
	}
	p, err := d.bootstrapP(distance, draw, s.totals.count, set.limits)
	if err != nil {
		return noTest, err
	}
	return lsq.Test{Statistic: distance, P: p}, nil
}

// The numbers of bootstrap samples.
const (
	maxSamples = 999
	perRound   = 111
)

// bootstrapP returns the share of bootstrap samples of that size that are as far from their own fits as the observed
// distance. It stops early by Besag and Clifford's rule: once enough have been that far, more would only add digits to
// a large P.
func (d *Distribution) bootstrapP(observed float64, draw resampler, size float64, limits parallel.Limits) (float64, error) {
	const (
		enough = 200
		tie    = 1e-9 // distances that differ by this share are equal but for rounding error
	)
	if far, err := d.isOutOfReach(observed, draw, size, limits); far || err != nil {
		return 1.0 / (maxSamples + 1), err
	}
	fitted, asFar := 0, 0
	for first := 0; first < maxSamples && asFar < enough; first += perRound {
		distances, err := d.bootstrapRound(draw, size, first, limits)
		if err != nil {
			return 0, err
		}
		for _, v := range distances {
			if !math.IsNaN(v) {
				fitted++
			}
			if v >= observed*(1-tie) {
				asFar++
			}
		}
	}
	if fitted < enough {
		return 0, fmt.Errorf("%w: most samples like this one have no estimate, so there is nothing to compare it with",
			lsq.ErrTooFewRows)
	}
	return float64(asFar+1) / float64(fitted+1), nil
}

// isOutOfReach reports whether no bootstrap sample of that size would come near the observed distance. A larger sample
// lies nearer to its fit, so that is shown by a round of much smaller ones that all fall well short of it.
// They add at most a twenty-seventh to the values that the whole bootstrap draws.
func (d *Distribution) isOutOfReach(observed float64, draw resampler, size float64, limits parallel.Limits) (bool, error) {
	const (
		leastSize = 128
		growth    = 4   // which about halves the distances
		margin    = 1.5 // for distances that do not shrink, as where few values outlast the censoring
	)
	// Among n values, the greatest distance in a round is about 1/√n, so fewer than this could show nothing.
	useful := math.Ceil(margin * margin / (observed * observed))
	for n := max(leastSize, useful); n*growth <= size; n *= growth {
		distances, err := d.bootstrapRound(draw, n, 0, limits)
		if err != nil {
			return false, err
		}
		if margin*slices.Max(distances) < observed { // which is false if any sample had no fit
			return true, nil
		}
	}
	return false, nil
}

// bootstrapRound returns the distances of perRound bootstrap samples of a size, which are numbered from first.
func (d *Distribution) bootstrapRound(draw resampler, size float64, first int, limits parallel.Limits) ([]float64, error) {
	distances := make([]float64, perRound)
	return distances, parallel.Try(perRound, 4, limits.Workers, first, func(first, from, to int) (err error) {
		for i := from; i < to; i++ {
			if distances[i], err = d.bootstrapDistance(draw, size, first+i); err != nil {
				return err
			}
		}
		return nil
	})
}

// bootstrapDistance draws the bootstrap sample with that size and number, and returns its distance from
// its own fit, or NaN if it has none. The only error is a cancellation.
func (d *Distribution) bootstrapDistance(draw resampler, size float64, number int) (float64, error) {
	const stream = 0x6c7371 // "lsq"
	s, err := draw(rand.New(rand.NewPCG(uint64(number), stream)), size)
	if err != nil {
		return 0, err
	}
	refit, err := fitSample(d.family, s, d.bounds, iterate.Control{}, 0)
	if err != nil {
		return math.NaN(), s.limits.Watch.Err()
	}
	m, l := refit.law()
	return kolmogorovDistance(m, l, s)
}

// kolmogorovDistance returns the greatest distance between the CDF of l, within the sample's window, and the sample's
// own CDF. Both only rise, so their values at two corners bound the distance at all those between. It halves only the
// stretches that could hold a greater distance, which takes the CDF of l at few of the corners.
func kolmogorovDistance(m *model, l law, s *sample) (greatest float64, err error) {
	cdf := m.truncatedCDF(l, s.window)
	corners := s.corners(m)
	fitted := make([]float64, len(corners))
	measure := func(i int) {
		fitted[i] = cdf(corners[i].x)
		greatest = max(greatest, math.Abs(corners[i].level-fitted[i]))
	}
	type stretch struct{ first, last int }
	measure(0)
	measure(len(corners) - 1)
	for queue := []stretch{{0, len(corners) - 1}}; len(queue) > 0; queue = queue[1:] {
		if err := s.limits.Watch.Err(); err != nil {
			return 0, err
		}
		first, last := queue[0].first, queue[0].last
		bound := max(corners[last].level-fitted[first], fitted[last]-corners[first].level)
		if middle := (first + last) / 2; middle > first && bound > greatest {
			measure(middle)
			queue = append(queue, stretch{first, middle}, stretch{middle, last})
		}
	}
	return greatest, nil
}

// A cdfCorner is a point at the foot or the top of a step in a sample's own CDF.
type cdfCorner struct{ x, level float64 }

// corners returns, in order, the corners of Kaplan and Meier's estimate of the CDF, which allows for censoring.
func (s *sample) corners(m *model) []cdfCorner {
	observed := s.ordered()
	corners := make([]cdfCorner, 0, 2*len(observed))
	atRisk, surviving := s.totals.weight, 1.0
	for _, r := range observed {
		start := r.lo
		if m.discrete && r.lo == r.hi {
			start--
		}
		corners = append(corners, cdfCorner{start, 1 - surviving})
		if !s.isCensored(r) {
			surviving *= 1 - r.weight/atRisk
			corners = append(corners, cdfCorner{r.hi, 1 - surviving})
		}
		atRisk -= r.weight
	}
	return corners
}

// truncatedCDF returns the CDF of l, among the values in a window.
func (m *model) truncatedCDF(l law, window interval) func(x float64) float64 {
	all := m.logProbability(l, window.lo, window.hi)
	return func(x float64) float64 {
		if x <= window.lo {
			return 0
		}
		return kernel.Exp(m.logProbability(l, window.lo, min(x, window.hi)) - all)
	}
}

// ordered returns every distinct observation in the order of its lower end. An exact value has equal ends.
func (s *sample) ordered() []interval {
	return mergeEqual(append(s.distinctRanges(true), s.exact.intervals()...), s.limits.Watch)
}

// isCensored reports whether an observation is a range that reaches the top of the window.
func (s *sample) isCensored(r interval) bool { return r.hi >= s.window.hi && r.lo < r.hi }
