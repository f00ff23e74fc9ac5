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

// A resampler draws a sample for a parametric bootstrap. Its only error is a cancellation.
type resampler func(r *rand.Rand) (*sample, error)

var errOverlap = fmt.Errorf(
	"%w: the test needs exact values, which may be censored, or else ranges that do not overlap", lsq.ErrDomain)

// newResampler returns a source of samples from l, which are truncated, and grouped or censored, as s was.
func newResampler(m *model, l law, s *sample) (resampler, error) {
	observed := s.ordered()
	hasBuckets := slices.ContainsFunc(observed, func(r interval) bool { return r.lo < r.hi && !s.isCensored(r) })
	switch {
	case len(s.exact.x) == 0 || hasBuckets && m.discrete:
		return bucketResampler(m, l, s, observed)
	case hasBuckets:
		return nil, errOverlap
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
	return func(r *rand.Rand) (*sample, error) {
		drawn := s.emptyCopy()
		left := s.totals.count
		for i, hi := range edges[1:] {
			lo := edges[i]
			share := kernel.Exp(m.logProbability(l, lo, hi) - m.logProbability(l, lo, s.window.hi)) // of those left
			if n := drawBinomial(r, left, share); n > 0 {
				drawn.addRange(interval{lo, hi, n}, n, true)
				left -= n
			}
		}
		return drawn, nil
	}, nil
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
	drawTime := drawCensoringTime(s, observed)
	return func(r *rand.Rand) (*sample, error) {
		drawn := s.emptyCopy()
		for drawn.totals.count < s.totals.count {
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

// drawCensoringTime returns a source of censoring times, from Kaplan and
// Meier's estimate of their distribution. A time of +Inf censors nothing.
func drawCensoringTime(s *sample, observed []interval) func(*rand.Rand) float64 {
	var times, minusSurvivals []float64 // negated, so that both lists ascend
	atRisk, surviving := s.totals.weight, 1.0
	for _, r := range observed {
		if s.isCensored(r) {
			surviving *= 1 - r.weight/atRisk
			times = append(times, r.lo)
			minusSurvivals = append(minusSurvivals, -surviving)
		}
		atRisk -= r.weight
	}
	times = append(times, math.Inf(1))
	return func(r *rand.Rand) float64 {
		i, _ := slices.BinarySearch(minusSurvivals, -r.Float64())
		return times[i]
	}
}
