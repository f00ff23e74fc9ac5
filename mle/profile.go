package mle

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
)

// profileEnd returns the value of parameter j, on that side of the maximum, at which the log-likelihood has fallen by z²/2 with
// the others fitted again. If it never does, that is the bound, and if a fit fails, NaN. The stride is a guess at the distance.
//
// The root of twice the fall is nearly linear in the parameter, so secants on that take few fits.
func (s surface) profileEnd(top *climb, from []float64, j int, stride, z float64) float64 {
	bound := s.upper[j]
	if stride < 0 {
		bound = s.lower[j]
	}
	held, start := s, slices.Clone(from)
	held.lower, held.upper = slices.Clone(s.lower), slices.Clone(s.upper)
	inside, missInside, outside, missOutside, side := from[j], -z, math.NaN(), math.NaN(), 0
	for tries := 0; tries < 200 && inside != bound; tries++ {
		at := inside - missInside*(outside-inside)/(missOutside-missInside)
		if math.IsNaN(outside) {
			at = max(s.lower[j], min(inside+stride, s.upper[j]))
		}
		held.lower[j], held.upper[j] = at, at
		c := newClimb(held, start, func(i int) float64 { return top.axes[i].span })
		for k := 0; k < 2*len(c.free) && !dd.Finite(c.value.Hi); k++ { // as where the move takes the end of the support past a value
			i, other := c.free[k/2], slices.Clone(start)
			other[i] += float64(1-k%2*2) * top.axes[i].span
			c = newClimb(held, other, func(i int) float64 { return top.axes[i].span })
		}
		if c.approach(200); !dd.Finite(c.value.Hi) {
			// The others, as they stand, may not suit so long a move.
			if stride, outside = (at-inside)/4, math.NaN(); inside+stride == inside {
				break
			}
			continue
		}
		miss := math.Sqrt(2*max(0, top.value.Sub(c.value).Hi)) - z
		switch {
		case math.Abs(miss) < 1e-10 || math.Abs(outside-inside) <= 1e-10*math.Abs(at-from[j])+4*dd.U*math.Abs(at):
			return at
		case miss < 0:
			if side < 0 { // the Illinois rule
				missOutside /= 2
			}
			if math.IsNaN(outside) && math.Abs(at-from[j]) > min(100*s.widest, 1e15*top.axes[j].span) {
				return bound
			}
			stride = (at - inside) * min(3, max(0.05, 1.2*miss/min(missInside-miss, -1e-300)))
			inside, missInside, side = at, miss, -1
			copy(start, c.at)
		default:
			if side > 0 {
				missInside /= 2
			}
			outside, missOutside, side = at, miss, +1
		}
	}
	if inside == bound {
		return bound
	}
	return math.NaN()
}
