package mle

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/root"
)

// profileEnd returns the value of parameter j, on that side of the maximum, at which the log-likelihood has fallen by z²/2 with
// the others fitted again. The stride is a guess at the distance.
func (s surface) profileEnd(top *climb, from []float64, j int, stride, z float64) float64 {
	search := root.Search{From: from[j], Stride: stride, Bound: s.upper[j], Far: min(100*s.widest, 1e15*top.axes[j].span)}
	if stride < 0 {
		search.Bound = s.lower[j]
	}
	held, start, span := s, slices.Clone(from), func(i int) float64 { return top.axes[i].span }
	held.lower, held.upper = slices.Clone(s.lower), slices.Clone(s.upper)
	var c *climb
	return infer.ProfileEnd(search, z, func() { copy(start, c.at) }, func(at float64) float64 {
		held.lower[j], held.upper[j] = at, at
		c = newClimb(held, start, span)
		for k := 0; k < 2*len(c.free) && !dd.Finite(c.value.Hi); k++ { // as where the move takes the end of the support past a value
			i, other := c.free[k/2], slices.Clone(start)
			other[i] += float64(1-k%2*2) * span(i)
			c = newClimb(held, other, span)
		}
		if c.approach(200); !dd.Finite(c.value.Hi) {
			return math.NaN()
		}
		return 2 * top.value.Sub(c.value).Hi
	})
}
