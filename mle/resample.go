package mle

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// A resampler draws a sample of a size, for a parametric bootstrap. Its only error is a cancellation.
type resampler func(r *rand.Rand, size float64) (*sample, error)

var errOverlap = fmt.Errorf(
	"%w: the test needs exact values, which may be censored, or else ranges that do not overlap", lsq.ErrDomain)

// newResampler returns a source of samples from l, which are truncated, and grouped or censored, as s was.
func newResampler(m *model, l law, s *sample) (resampler, error) {
	const manyTies = 100 // values to each distinct one, from which it is quicker to draw frequencies; empirical
	observed := s.ordered()
	hasBuckets := slices.ContainsFunc(observed, func(r interval) bool { return r.lo < r.hi && !s.isCensored(r) })
	switch {
	case len(s.exact.x) == 0 || hasBuckets && m.discrete:
		return bucketResampler(m, l, s, observed)
	case hasBuckets:
		return nil, errOverlap
	case m.discrete && s.totals.count > manyTies*float64(len(observed)):
		return frequencyResampler(m, l, s, observed), nil
	}
	return valueResampler(m, l, s, observed)
}

// emptyCopy returns a sample with the window of s and no observations, whose passes take one goroutine.
func (s *sample) emptyCopy() *sample {
	return newSample(s.window, parallel.Limits{Workers: 1, Watch: s.limits.Watch})
}

// bucketResampler draws the counts of the observed buckets, and of the gaps between them, which were empty buckets.
func bucketResampler(m *model, l law, s *sample, observed []interval) (resampler, error) {
	edges := []float64{s.window.lo}
	for _, r := range observed {
		if r.lo == r.hi {
			r = m.restrict(r, s.window)
		}
		if r.lo < edges[len(edges)-1] {
			return nil, errOverlap
		}
		edges = append(edges, r.lo, r.hi)
	}
	edges = slices.Compact(append(edges, s.window.hi))
	return func(r *rand.Rand, size float64) (*sample, error) {
		drawn := s.emptyCopy()
		left := size
		for i, hi := range edges[1:] {
			lo := edges[i]
			if n := drawBinomial(r, left, m.shareUpTo(l, hi, lo, s.window.hi)); n > 0 {
				drawn.addRange(interval{lo, hi, n}, n, true)
				left -= n
			}
		}
		return drawn, nil
	}, nil
}

// shareUpTo returns the share that is at most x, of the values from l that are above lo and at most hi.
func (m *model) shareUpTo(l law, x, lo, hi float64) float64 {
	return kernel.Exp(m.logProbability(l, lo, x) - m.logProbability(l, lo, hi))
}

// frequencyResampler draws how often each whole number is seen, and how many values are censored at each time.
// Its samples have the distribution of those of valueResampler, and their cost does not grow with their size.
func frequencyResampler(m *model, l law, s *sample, observed []interval) resampler {
	times := s.censoringTimes(observed)
	return func(r *rand.Rand, size float64) (*sample, error) {
		drawn := s.emptyCopy()
		lo, left := max(s.window.lo, m.support.lo), size
		for _, time := range times {
			seen := drawBinomial(r, left, m.shareUpTo(l, time.at, lo, s.window.hi))
			drawn.scatter(m, l, r, interval{lo, time.at, seen})
			censored := drawBinomial(r, left-seen, time.hazard)
			if censored > 0 {
				drawn.addRange(interval{time.at, s.window.hi, censored}, censored, true)
			}
			lo = max(lo, time.at)
			left -= seen + censored
		}
		drawn.scatter(m, l, r, interval{lo, s.window.hi, left})
		return drawn, s.limits.Watch.Err()
	}
}

// scatter adds as many whole numbers as the weight of an interval, drawn from the part of l that lies in it.
// It splits the interval in two, and draws how many fall on each side. It stops short if the call is cancelled.
func (s *sample) scatter(m *model, l law, r *rand.Rand, within interval) {
	lo, hi, n := within.lo, within.hi, within.weight
	if n == 0 || s.limits.Watch.Err() != nil {
		return
	}
	middle := min(math.Floor(lo/2+hi/2), 2*lo+2+math.Floor(l.mean())) // the second is for an interval with no end
	if !(lo < middle && middle < hi) {
		s.addExact(hi, n, n, true)
		return
	}
	below := drawBinomial(r, n, m.shareUpTo(l, middle, lo, hi))
	s.scatter(m, l, r, interval{lo, middle, below})
	s.scatter(m, l, r, interval{middle, hi, n - below})
}

// valueResampler draws each value, and a time at which it is censored.
func valueResampler(m *model, l law, s *sample, observed []interval) (resampler, error) {
	const maxValues = 1e7
	if s.totals.count > maxValues {
		return nil, fmt.Errorf("%w: the test would draw %v values many times; group them with Between",
			lsq.ErrTooLarge, s.totals.count)
	}
	drawValue, err := drawForWindow(m, l, s.window)
	if err != nil {
		return nil, err
	}
	drawTime := drawCensoringTime(s.censoringTimes(observed))
	return func(r *rand.Rand, size float64) (*sample, error) {
		drawn := s.emptyCopy()
		for drawn.totals.count < size {
			if err := s.limits.Watch.Err(); err != nil {
				return nil, err
			}
			x := drawValue(r)
			if !(x > s.window.lo && x <= s.window.hi) {
				continue
			}
			if time := drawTime(r); x > time {
				drawn.addRange(interval{time, s.window.hi, 1}, 1, false)
			} else {
				drawn.addExact(x, 1, 1, false)
			}
		}
		return drawn, nil
	}, nil
}

// drawForWindow returns a source of values from l, of which the caller keeps those in the window.
// If that would be under about one in twenty, it draws them all inside, by the slower way of the quantiles.
func drawForWindow(m *model, l law, window interval) (func(*rand.Rand) float64, error) {
	logInside := m.logProbability(l, window.lo, window.hi)
	if !(logInside < -3) {
		return l.draw, nil
	}
	inside := kernel.Exp(logInside)
	if inside < 1e-9 {
		return nil, fmt.Errorf("%w: the window of Truncated holds too little of the distribution to draw from",
			lsq.ErrDomain)
	}
	logBelow, _ := m.logTails(l, window.lo)
	return func(r *rand.Rand) float64 { return m.quantile(l, kernel.Exp(logBelow)+inside*r.Float64()) }, nil
}

// A censoringTime is a time at which values are censored, with the share of those still at risk that then are.
type censoringTime struct{ at, hazard float64 }

// censoringTimes returns Kaplan and Meier's estimate of the distribution of the censoring times, in order.
func (s *sample) censoringTimes(observed []interval) (times []censoringTime) {
	atRisk := s.totals.weight
	for _, r := range observed {
		if s.isCensored(r) {
			times = append(times, censoringTime{r.lo, r.weight / atRisk})
		}
		atRisk -= r.weight
	}
	return times
}

// drawCensoringTime returns a source of times from a distribution. A time of +Inf censors nothing.
func drawCensoringTime(distribution []censoringTime) func(*rand.Rand) float64 {
	var times, minusSurvivals []float64 // negated, so that both lists ascend
	surviving := 1.0
	for _, time := range distribution {
		surviving *= 1 - time.hazard
		times = append(times, time.at)
		minusSurvivals = append(minusSurvivals, -surviving)
	}
	times = append(times, math.Inf(1))
	return func(r *rand.Rand) float64 {
		i, _ := slices.BinarySearch(minusSurvivals, -r.Float64())
		return times[i]
	}
}
