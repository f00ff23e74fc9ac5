package mle

import (
	"cmp"
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/root"
)

// The functions in this file probe the log-likelihood along one parameter at a time, which need not be smooth.

// leastDrop returns a small change in the log-likelihood that stands well clear of its rounding error.
func (s *search) leastDrop() float64 { return max(1e-6*s.objective.meanWeight, 1e5*dd.U*s.size) }

// drop returns by how much the log-likelihood falls if parameter j alone moves to a value.
// It is +Inf if that value is not allowed.
func (s *search) drop(j int, to float64) float64 {
	copy(s.trial, s.at)
	s.trial[j] = to
	if !s.objective.contains(s.trial) {
		return math.Inf(1)
	}
	value, _ := s.objective.logLik(s.trial)
	if !dd.Finite(value.Hi) {
		return math.Inf(1)
	}
	return s.value.Sub(value).Hi
}

// reach returns the value to which parameter j alone can move, in the direction of sign, before the log-likelihood
// falls by drop or ends. It may be infinite. The strides grow from the span, as the caller's function should not have
// to bear values that are far from any use.
func (s *search) reach(j int, sign, drop float64) float64 {
	from := s.at[j]
	farthest := 1e20 * max(s.axes[j].span, math.Abs(from))

	// The excess is clipped so that at an edge, the side that is allowed is the nearer to 0.
	excess := func(to float64) float64 { return max(0, min(s.drop(j, to), 4*drop)) - drop }
	for stride := cmp.Or(s.axes[j].span, 1); stride < farthest; stride *= 8 {
		if to := from + sign*stride; excess(to) >= 0 {
			return root.Bisect(excess, from, to)
		}
	}
	return math.Inf(int(sign))
}

// width returns the distance between the upward and the downward reach of parameter j.
func (s *search) width(j int, drop float64) float64 {
	return s.reach(j, +1, drop) - s.reach(j, -1, drop)
}

// curvatureRatios returns the second difference in parameter j, over what the information predicts, at two distances
// that are far inside a standard error. Both are about 1 if the log-likelihood is smooth. At a kink they are not, as
// the second difference then shrinks with the distance, and not with its square.
func (s *search) curvatureRatios(j int) (ratios [2]float64) {
	stdErr := s.axes[j].span / math.Sqrt(s.information[j*len(s.at)+j]*s.size) // if the others were fixed
	for k, drop := range [...]float64{s.leastDrop(), 100 * s.leastDrop()} {
		to := s.at[j] + stdErr*math.Sqrt(drop)
		step := to - s.at[j]
		ratios[k] = (s.drop(j, to) + s.drop(j, s.at[j]-step)) / (step / stdErr * step / stdErr)
	}
	return ratios
}

// nearOne reports whether a ratio of curvatures is that of a smooth function. The margins are empirical.
func nearOne(ratio float64) bool { return ratio > 0.7 && ratio < 1.4 }

// showsKink reports whether the curvature along any moving parameter contradicts the information.
func (s *search) showsKink() bool {
	for _, j := range s.moving {
		for _, ratio := range s.curvatureRatios(j) {
			if dd.Finite(ratio) && !nearOne(ratio) {
				return true
			}
		}
	}
	return false
}

// isCertainlySmooth reports whether the log-likelihood bends along every moving parameter as the information says.
// Unlike !showsKink, it is false where there is no curvature to compare, as between two kinks.
func (s *search) isCertainlySmooth() bool {
	for _, j := range s.moving {
		if ratios := s.curvatureRatios(j); !nearOne(ratios[0]) || !nearOne(ratios[1]) {
			return false
		}
	}
	return true
}

// isUnused reports whether the log-likelihood never falls, however far parameter j moves either way.
func (s *search) isUnused(j int) bool {
	return math.IsInf(s.reach(j, -1, s.leastDrop()), -1) && math.IsInf(s.reach(j, +1, s.leastDrop()), +1)
}
