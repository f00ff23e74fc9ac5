package mle

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lsq/lsq/internal/dd"
)

// restartSimplex runs Nelder and Mead's method from simplexes of different sizes and directions, until several in
// a row find nothing higher. One alone can stall on a sharp ridge. It returns errRunaway if they keep finding more.
func (s *search) restartSimplex() error {
	const leastGain = 1e-12 // as a share of the size of the log-likelihood
	random := rand.New(rand.NewPCG(1, 2))
	fruitless := 0
	for range 10 + 5*len(s.free) {
		if fruitless > len(s.free) || len(s.free) == 0 {
			return nil
		}
		drop := s.objective.meanWeight
		if fruitless%2 == 1 { // every other simplex is a small one
			drop *= 0.01
		}
		best := s.nelderMead(s.randomSimplex(random, drop))
		fruitless++
		if best.gain > leastGain*s.size {
			fruitless = 0
		}
		s.moveTo(best.at)
		if err := s.reportStep(); err != nil {
			return err
		}
	}
	return errRunaway
}

// A vertex is a point of a simplex.
type vertex struct {
	at []float64

	// gain is the log-likelihood less that at the search's point, which keeps its digits.
	// It is −Inf where the point is not allowed.
	gain float64
}

// vertexAt moves a point within the bounds, and evaluates it.
func (s *search) vertexAt(at []float64) vertex {
	for j := range at {
		at[j] = s.objective.clamp(j, at[j])
	}
	value, _ := s.objective.logLik(at)
	if !dd.Finite(value.Hi) {
		return vertex{at, math.Inf(-1)}
	}
	return vertex{at, value.Sub(s.value).Hi}
}

// randomSimplex returns the search's point, and another vertex for each free
// parameter. They are scattered about as far as it takes for the log-likelihood to fall by drop.
func (s *search) randomSimplex(random *rand.Rand, drop float64) []vertex {
	simplex := make([]vertex, len(s.free)+1)
	for k := range simplex {
		simplex[k].at = slices.Clone(s.at)
	}
	others := simplex[1:]
	for _, j := range s.free {
		width := s.width(j, drop)
		if math.IsInf(width, 1) {
			width = cmp.Or(math.Abs(s.at[j]), 1)
		}
		for _, v := range others {
			v.at[j] += width * random.NormFloat64()
		}
	}
	for k, v := range others {
		others[k] = s.vertexAt(v.at)
	}
	return simplex
}

// nelderMead moves a simplex uphill, with no derivatives, until its vertices differ only by rounding error, and returns
// the best vertex. The factors are Gao and Han's, which keep the simplex from flattening as the dimensions grow.
func (s *search) nelderMead(simplex []vertex) vertex {
	last := len(simplex) - 1
	n := float64(max(2, last))
	var (
		expansion   = 1 + 2/n
		contraction = 0.75 - 0.5/n
		shrinkage   = 1 - 1/n
		tolerance   = 4 * dd.U * s.size
		maxSteps    = 400 * last
	)
	towards := func(from, to []float64, share float64) vertex {
		at := slices.Clone(from)
		for j := range at {
			at[j] += share * (to[j] - from[j])
		}
		return s.vertexAt(at)
	}
	for steps := 0; ; steps++ {
		slices.SortStableFunc(simplex, func(a, b vertex) int { return cmp.Compare(b.gain, a.gain) })
		best, worst := simplex[0], simplex[last]
		if best.gain-worst.gain <= tolerance || steps == maxSteps {
			return best
		}
		centre := centroid(simplex[:last])
		next := towards(centre, worst.at, -1) // the reflection
		switch {
		case next.gain > best.gain:
			if further := towards(centre, worst.at, -expansion); further.gain > next.gain {
				next = further
			}
		case next.gain > simplex[last-1].gain: // the reflection will do
		case next.gain > worst.gain:
			if nearer := towards(centre, worst.at, -contraction); nearer.gain > next.gain {
				next = nearer
			}
		default:
			next = towards(centre, worst.at, contraction)
		}
		if next.gain > worst.gain {
			simplex[last] = next
			continue
		}
		for k, v := range simplex[1:] {
			simplex[k+1] = towards(best.at, v.at, shrinkage)
		}
	}
}

// centroid returns the mean of some vertices. It sums their differences from the first, which keeps its digits.
func centroid(vertices []vertex) []float64 {
	first := vertices[0].at
	centre := slices.Clone(first)
	for _, v := range vertices[1:] {
		for j := range centre {
			centre[j] += (v.at[j] - first[j]) / float64(len(vertices))
		}
	}
	return centre
}
