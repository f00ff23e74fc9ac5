package mle

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/root"
)

// A maximum may be a corner of the likelihood, where Newton's method neither arrives nor has a curvature to give errors by.
// It may be a kink, as Laplace's likelihood has at the median. Or it may be an edge, beyond
// which some value could not have been seen, as the uniform's has at the largest.

// mostAtCorner is the most free parameters for which a corner is sought. Beyond that the simplex is too apt to stall.
const mostAtCorner = 8

// leastDrop is a small change in the log-likelihood that stands well clear of its rounding.
func (c *climb) leastDrop() float64 { return max(1e-6*c.unit, 1e5*dd.U*c.size) }

// drop returns by how much the log-likelihood falls if parameter j alone moves to that value. It is +Inf where that is not allowed.
func (c *climb) drop(j int, to float64) float64 {
	copy(c.moved, c.at)
	c.moved[j] = to
	if !c.within(c.moved) {
		return math.Inf(1)
	}
	value, _ := c.logLik(c.moved)
	if !dd.Finite(value.Hi) {
		return math.Inf(1)
	}
	return c.value.Sub(value).Hi
}

// reach returns how far parameter j alone can move, that way, before the log-likelihood falls by so much or ends. It may be infinite.
// It goes out by doubling, as the caller's function should not have to bear values that are far from any use.
func (c *climb) reach(j int, sign, drop float64) float64 {
	from := c.at[j]
	excess := func(to float64) float64 { return min(c.drop(j, to), 4*drop) - drop }
	for stride := cmp.Or(c.axes[j].span, 1); stride < 1e20*max(c.axes[j].span, math.Abs(from)); stride *= 8 {
		if to := from + sign*stride; excess(to) >= 0 {
			return root.Bisect(excess, from, to)
		}
	}
	return math.Inf(int(sign))
}

// width is the distance between the two reaches.
func (c *climb) width(j int, drop float64) float64 {
	return c.reach(j, +1, drop) - c.reach(j, -1, drop)
}

// isSmooth reports whether the log-likelihood bends along each moving parameter as the information says, at two
// distances that are far inside a standard error. A kink's second difference shrinks with the distance, and not with its square.
func (c *climb) isSmooth() bool {
	for _, j := range c.moving {
		unit := c.axes[j].span / math.Sqrt(c.information[j*len(c.at)+j]*c.size) // the error, if the others were fixed
		for _, drop := range [...]float64{c.leastDrop(), 100 * c.leastDrop()} {
			to := c.at[j] + unit*math.Sqrt(drop)
			step := to - c.at[j]
			ratio := (c.drop(j, to) + c.drop(j, c.at[j]-step)) / (step / unit * step / unit)
			if dd.Finite(ratio) && !(ratio > 0.7 && ratio < 1.4) {
				return false
			}
		}
	}
	return true
}

// seekCorner climbs on from c's point without derivatives. It returns nil unless that ends at an isolated and finite maximum.
func (c *climb) seekCorner(start []float64) (*climb, error) {
	const mostTries = 4
	if len(c.free) > mostAtCorner {
		return nil, nil
	}
	s := c.surface
	s.cornered = true
	corner := newClimb(s, c.at, func(j int) float64 { return cmp.Or(math.Abs(c.at[j]), 1) })
	corner.report = c.report
	for range mostTries {
		if err := corner.climbSimplex(); err == errRunaway {
			break
		} else if err != nil {
			return nil, err
		}
		corner.centre()
		higher, isolated := corner.survey(start)
		if isolated {
			return corner, nil
		} else if higher == nil {
			break
		}
		corner.moveTo(higher)
	}
	return nil, nil
}

// centre moves each parameter to the middle of the stretch over which the log-likelihood is level, up to its rounding.
// That finds a smooth top to more digits than its values show, and settles one that is truly
// level, such as that between the middle two of an even number of values.
func (c *climb) centre() {
	rounding := 1e3 * dd.U * c.size
	for _, j := range c.free {
		if middle := c.reach(j, -1, rounding)/2 + c.reach(j, +1, rounding)/2; c.drop(j, middle) < rounding {
			c.at[j] = middle
			c.moveTo(c.at)
		}
	}
}

// survey holds each parameter about a standard error away, and climbs in the others. The maximum is isolated
// if the log-likelihood is then lower each time. If it is ever higher, survey returns that point.
func (c *climb) survey(start []float64) (higher []float64, isolated bool) {
	drop := max(c.unit/2, 100*c.leastDrop())
	for _, j := range c.free {
		// A peak that is lost in the rounding of the parameter, or of its start, is a spike that rises for ever.
		ends := [...]float64{c.reach(j, -1, drop), c.reach(j, +1, drop)}
		if width := ends[1] - ends[0]; !(width > 1e-13*max(math.Abs(c.at[j]), math.Abs(start[j])) && dd.Finite(width)) {
			return nil, false
		}
		for _, end := range ends {
			if fall := c.drop(j, end); fall < drop/2 || math.IsInf(fall, 1) { // an edge came first
				continue
			}
			side := c.holding([]int{j}, end)
			if side.climbSimplex() != nil {
				return nil, false
			}
			switch fall := c.value.Sub(side.value).Hi; {
			case fall < -c.leastDrop():
				return side.at, false
			case fall < c.leastDrop():
				return nil, false
			}
		}
	}
	return nil, true
}

// holding returns a new climb from c's point, with those parameters fixed. If values are given, they are fixed at those.
func (c *climb) holding(parameters []int, values ...float64) *climb {
	s := c.surface
	s.lower, s.upper = slices.Clone(s.lower), slices.Clone(s.upper)
	for k, j := range parameters {
		value := c.at[j]
		if values != nil {
			value = values[k]
		}
		s.lower[j], s.upper[j] = value, value
	}
	return newClimb(s, c.at, func(j int) float64 { return c.axes[j].span })
}

// findEdges returns the parameters that the maximum presses against a bound, or against
// the end of the values that the likelihood allows. It moves each exactly there.
func (c *climb) findEdges() (edges []int) {
	for _, j := range c.free {
		from, near := c.at[j], c.width(j, c.leastDrop())/100
		for _, to := range [...]float64{min(from-near, math.Nextafter(from, math.Inf(-1))), max(from+near, math.Nextafter(from, math.Inf(1)))} {
			if !math.IsInf(c.drop(j, to), 1) {
				continue
			}
			c.at[j] = root.Bisect(func(to float64) float64 {
				if math.IsInf(c.drop(j, to), 1) {
					return 2 // so that the allowed side is the nearer to 0
				}
				return -1
			}, from, to)
			c.moveTo(c.at)
			edges = append(edges, j)
			break
		}
	}
	return edges
}

// finishCorner is finish for a corner. Parameters at an edge are held there. The others have
// errors only if the likelihood is then smooth in all of them, and otherwise the covariance is nil.
func (c *climb) finishCorner() (covariance []float64) {
	rest := c.holding(c.findEdges())
	covariance, err := rest.newton()
	if err != nil {
		c.moving = rest.free
		return nil
	}
	c.at, c.value, c.size, c.moving, c.axes = rest.at, rest.value, rest.size, rest.moving, rest.axes
	return covariance
}
