package mle

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/parallel"
)

// GoodnessOfFit tests whether the sample that was fitted could have come from the family. Pass it with the same options.
// A small P says that it could not. Weights do not apply, and ranges must not overlap.
//
// The statistic is Kolmogorov and Smirnov's: the greatest distance between the CDF and the sample's own. The fit has made that small, so
// its usual table does not hold. P is the share of up to 999 samples, drawn from the distribution and fitted again, that are as far from their own fits. The draws have a fixed seed.
func (d *Distribution) GoodnessOfFit(x []float64, opts ...Option) (none lsq.Test, err error) {
	none = lsq.Test(infer.NoTest)
	k, l := d.law()
	if k == nil {
		return none, check.ErrNoFit
	}
	set, err := parse(opts, (rowOptions|searchOptions|sampleOptions)&^option.Weights, "GoodnessOfFit", len(x))
	if err != nil {
		return none, err
	}
	defer set.Limits.Watch.Catch(&err)
	s, err := k.newSample(x, set)
	if err != nil {
		return none, err
	}
	if s.digest != d.digest || s.count != d.count {
		return none, fmt.Errorf("%w: these values and options are not the ones that were fitted", lsq.ErrShape)
	}
	draw, err := k.imitator(s, l)
	if err != nil {
		return none, err
	}
	// Besag and Clifford: once enough samples have been further, more would only add digits to a large P.
	const trials, round, enough = 999, 111, 200
	observed, further, fitted := k.distance(s, l), 0, 0
	for first := 0; first < trials && further < enough; first += round {
		var distances [round]float64
		parallel.Each(round, 4, set.Limits.Workers, first, func(first, from, to int) {
			for i := from; i < to; i++ {
				again, other := &Distribution{family: d.family, lower: d.lower, upper: d.upper}, draw(rand.New(rand.NewPCG(uint64(first+i), 0x6c7371)))
				if distances[i] = math.NaN(); again.fit(other, new(option.Set)) == nil {
					_, l := again.law()
					distances[i] = k.distance(other, l)
				}
			}
		})
		for _, v := range distances {
			if !math.IsNaN(v) {
				fitted++
			}
			if v >= observed*(1-1e-9) {
				further++
			}
		}
	}
	if fitted < enough {
		return none, fmt.Errorf("%w: most samples like this one have no estimate, so there is nothing to compare it with", lsq.ErrTooFewRows)
	}
	return lsq.Test{Statistic: observed, P: float64(further+1) / float64(fitted+1)}, nil
}

// seen returns the chance of a value of at most x, among those in the window.
func (k *kind) seen(l law, window stretch) func(x float64) float64 {
	all := k.logChance(l, window.lo, window.hi)
	return func(x float64) float64 {
		if x <= window.lo {
			return 0
		}
		return kernel.Exp(k.logChance(l, window.lo, min(x, window.hi)) - all)
	}
}

// ordered returns every observation in the order of its lower end. An exact value has equal ends.
func (s *sample) ordered() []stretch {
	all := s.merged(true)
	for i, x := range s.exact.x {
		all = append(all, stretch{x, x, s.exact.weight(i)})
	}
	return merge(all)
}

// running reports whether the observation is censored: it reaches to the top of the window.
func (s *sample) running(r stretch) bool { return r.hi >= s.window.hi && r.lo < r.hi }

// distance is the statistic. The sample's own CDF is Kaplan and Meier's, which allows for censoring.
func (k *kind) distance(s *sample, l law) (greatest float64) {
	cdf, left, surviving := k.seen(l, s.window), s.weight, 1.0
	for _, r := range s.ordered() {
		s.Poll()
		start := r.lo
		if k.discrete && r.lo == r.hi {
			start--
		}
		below := cdf(start)
		if greatest = max(greatest, math.Abs(1-surviving-below)); !s.running(r) {
			if surviving *= 1 - r.weight/left; r.hi != start {
				below = cdf(r.hi)
			}
			greatest = max(greatest, math.Abs(1-surviving-below))
		}
		left -= r.weight
	}
	return greatest
}

// imitator returns a source of samples from l, which are seen as s was.
func (k *kind) imitator(s *sample, l law) (func(*rand.Rand) *sample, error) {
	all, plain := s.ordered(), &option.Set{Given: option.Counts}
	blank := func() *sample {
		return &sample{window: s.window, truncated: s.truncated, least: math.Inf(1), most: math.Inf(-1), goroutines: 1, Watch: s.Watch}
	}
	closed := slices.ContainsFunc(all, func(r stretch) bool { return r.lo < r.hi && !s.running(r) })
	if len(s.exact.x) == 0 || closed && k.discrete { // buckets, of which those that were left out were empty
		edges := []float64{s.window.lo}
		for _, r := range all {
			if r.lo == r.hi {
				r = k.within(r, s.window)
			}
			if r.lo < edges[len(edges)-1] {
				return nil, errOverlap
			}
			edges = append(edges, r.lo, r.hi)
		}
		edges = slices.Compact(append(edges, s.window.hi))
		return func(r *rand.Rand) *sample {
			other, left := blank(), s.count
			for i, hi := range edges[1:] {
				share := kernel.Exp(k.logChance(l, edges[i], hi) - k.logChance(l, edges[i], s.window.hi))
				if n := drawBinomial(r, left, share); n > 0 {
					other.takeStretch(plain, stretch{edges[i], hi, n}, true)
					left -= n
				}
			}
			return other
		}, nil
	}
	if closed {
		return nil, errOverlap
	}
	if s.count > 1e7 {
		return nil, fmt.Errorf("%w: the test would draw %v values many times; group them with Between", lsq.ErrTooLarge, s.count)
	}

	// A value is censored at a time that is drawn from Kaplan and Meier's estimate for those times.
	var times, uncensored []float64
	left, share := s.weight, 1.0
	for _, r := range all {
		if s.running(r) {
			share *= 1 - r.weight/left
			times, uncensored = append(times, r.lo), append(uncensored, -share)
		}
		left -= r.weight
	}
	times = append(times, math.Inf(1))
	value := l.draw
	if start, _ := k.tails(l, s.window.lo); k.logChance(l, s.window.lo, s.window.hi) < -3 {
		chance := kernel.Exp(k.logChance(l, s.window.lo, s.window.hi))
		if chance < 1e-9 {
			return nil, fmt.Errorf("%w: the window of Truncated holds too little of the distribution to draw from", lsq.ErrDomain)
		}
		value = func(r *rand.Rand) float64 { return k.quantile(l, kernel.Exp(start)+chance*r.Float64()) }
	}
	return func(r *rand.Rand) *sample {
		other := blank()
		for other.count < s.count {
			s.Poll()
			x := value(r)
			if !(x > s.window.lo && x <= s.window.hi) {
				continue
			}
			if i, _ := slices.BinarySearch(uncensored, -r.Float64()); x > times[i] {
				other.takeStretch(plain, stretch{times[i], s.window.hi, 1}, false)
			} else {
				other.takeExact(plain, x, 1, false)
			}
		}
		return other
	}, nil
}

var errOverlap = fmt.Errorf("%w: the test needs exact values, which may be censored, or else ranges that do not overlap", lsq.ErrDomain)
