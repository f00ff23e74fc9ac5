package mle

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lsq/lsq/internal/dd"
)

// A vertex is a point of a simplex, with its log-likelihood. That is −Inf where the point is not allowed.
type vertex struct {
	at    []float64
	value float64
}

// vertexAt evaluates a point, which it first moves within the bounds. The value is counted from a base, so that it keeps its digits.
func (s *surface) vertexAt(at []float64, base dd.Num) vertex {
	for j := range at {
		at[j] = max(s.lower[j], min(at[j], s.upper[j]))
	}
	value, _ := s.logLik(at)
	if !dd.Finite(value.Hi) {
		return vertex{at, math.Inf(-1)}
	}
	return vertex{at, value.Sub(base).Hi}
}

// nelderMead climbs by Nelder and Mead's method, which needs no derivatives, until the vertices differ by less than the tolerance.
// The simplex has one vertex more than it has dimensions, and the best is returned. The factors are
// Gao and Han's, which keep it from flattening as the dimensions grow.
func (s *surface) nelderMead(simplex []vertex, base dd.Num, tolerance float64) vertex {
	last := len(simplex) - 1
	n := float64(max(2, last))
	expand, contract, shrink := 1+2/n, 0.75-0.5/n, 1-1/n
	between := func(from, to []float64, share float64) vertex {
		at := slices.Clone(from)
		for j := range at {
			at[j] += share * (to[j] - from[j])
		}
		return s.vertexAt(at, base)
	}
	for steps := 0; ; steps++ {
		slices.SortStableFunc(simplex, func(a, b vertex) int { return cmp.Compare(b.value, a.value) })
		best, worst := simplex[0], simplex[last]
		if best.value-worst.value <= tolerance || steps == 400*last {
			return best
		}
		centre := slices.Clone(best.at) // of all but the worst
		for _, v := range simplex[1:last] {
			for j := range centre {
				centre[j] += (v.at[j] - best.at[j]) / float64(last)
			}
		}
		next := between(centre, worst.at, -1)
		switch {
		case next.value > best.value:
			if further := between(centre, worst.at, -expand); further.value > next.value {
				next = further
			}
		case next.value > simplex[last-1].value:
		case next.value > worst.value:
			if nearer := between(centre, worst.at, -contract); nearer.value > next.value {
				next = nearer
			}
		default:
			next = between(centre, worst.at, contract)
		}
		if next.value > worst.value {
			simplex[last] = next
			continue
		}
		for k, v := range simplex[1:] {
			simplex[k+1] = between(best.at, v.at, shrink)
		}
	}
}

// climbSimplex climbs from simplexes of different sizes and directions, until several in a row find nothing higher.
// One alone can stall on a sharp ridge. It returns errRunaway if they keep finding more.
func (c *climb) climbSimplex() error {
	random := rand.New(rand.NewPCG(1, 2))
	idle := 0
	for range 10 + 5*len(c.free) {
		if idle > len(c.free) || len(c.free) == 0 {
			return nil
		}
		drop := c.unit * math.Pow(0.01, float64(idle%2))
		simplex := []vertex{{slices.Clone(c.at), 0}}
		for range c.free {
			simplex = append(simplex, vertex{at: slices.Clone(c.at)})
		}
		for _, j := range c.free {
			width := c.width(j, drop)
			if math.IsInf(width, 1) {
				width = cmp.Or(math.Abs(c.at[j]), 1)
			}
			for _, v := range simplex[1:] {
				v.at[j] += width * random.NormFloat64()
			}
		}
		for k := range c.free {
			simplex[k+1] = c.vertexAt(simplex[k+1].at, c.value)
		}
		best := c.nelderMead(simplex, c.value, 4*dd.U*c.size)
		idle++
		if best.value > 1e-12*c.size {
			idle = 0
		}
		c.moveTo(best.at)
		if err := c.count(); err != nil {
			return err
		}
	}
	return errRunaway
}

func (c *climb) moveTo(at []float64) {
	copy(c.at, at)
	c.value, c.size = c.logLik(c.at)
}
