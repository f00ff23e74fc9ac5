package mle

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/root"
)

// profile returns the intervals about a finished climb in the caller's own parameters, which have those standard errors.
// At an edge the likelihood ratio is not χ² on one degree of freedom, so a parameter that is there has none.
func (c *climb) profile(level float64, stdErr []float64) infer.Profile {
	return infer.NewProfile(level, math.Inf(1), len(c.at), func(j int, sign, z float64) float64 {
		atBound := c.at[j] == c.lower[j] || c.at[j] == c.upper[j]
		if !atBound && !slices.Contains(c.moving, j) {
			return math.NaN()
		}
		stride := cmp.Or(stdErr[j], 1e-3*c.axes[j].span)
		if math.IsNaN(stride) {
			stride = c.width(j, c.unit/2) / 2
		}
		return c.profileEnd(c, c.at, j, sign*z*stride, z)
	})
}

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
		if !dd.Finite(c.value.Hi) {
			return math.NaN()
		}
		// A climb that stops short is used as it is: its likelihood is as high as was found.
		c.approach(200)
		if s.cornered {
			c.climbSimplex()
		}
		return 2 * top.value.Sub(c.value).Hi
	})
}
