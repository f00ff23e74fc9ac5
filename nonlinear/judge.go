package nonlinear

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/report"
)

// judge says whether the surveyed point is an isolated minimum. If it finds a lower point, it moves there.
//
// Where J has full rank, it is enough that the Gauss-Newton step is nothing.
// Where J is singular, the minimum may still be isolated by curvature alone.
// So then each doubtful parameter is moved a little each way, and the others
// fitted again: the sum of squares must rise.
func (s *search) judge(v *survey, sizes []float64) (Stop, error) {
	var flat []int
	for _, j := range s.free {
		if !(s.lengths[j] > 0) {
			flat = append(flat, j)
		}
	}
	sigma := s.at.norm / math.Sqrt(float64(len(s.y)))
	tolerance := 1e-6*sigma + 4*s.floor(v)
	settled := !v.singular() && v.slack <= tolerance+4*v.stepError*s.at.norm
	// A model with small jumps, such as an adaptive ODE solver's, has no exact minimum to find.
	v.coarse = !settled && !v.singular() && v.slack <= 0.05*sigma
	if (settled || v.coarse) && len(flat) == 0 {
		return Converged, nil
	}
	stalled := fmt.Errorf("%w: no step lowers the sum of squares, and yet the point is no minimum; try another start, or make the model smoother, as by tightening the tolerance of a solver in it", lsq.ErrNoConvergence)
	for k, j := range v.moving {
		if math.Abs(v.pull(k))*s.at.norm > (1e-5+10*s.errors[j])*s.at.norm+tolerance {
			return Stalled, stalled
		}
	}
	suspects := flat
	if !settled {
		suspects = slices.Concat(flat, v.moving)
	}
	var level []int
	for _, j := range suspects {
		switch s.profile(j, 1e-3*cmp.Or(max(math.Abs(s.at.b[j]), math.Abs(sizes[j])), 1), s.floor(v)) {
		case -1:
			return Stalled, fmt.Errorf("%w: the sum of squares keeps falling as %q moves on; the model may have no best fit to this data", lsq.ErrNoConvergence, s.names[j])
		case 0:
			level = append(level, j)
		}
	}
	flat = slices.DeleteFunc(flat, func(j int) bool { return !slices.Contains(level, j) })
	if len(flat) > 0 {
		return Flat, fmt.Errorf("%w: the model is flat in %s at the best point found; try a start nearer the data", lsq.ErrSingular, report.List(s.names, flat))
	}
	if len(level) > 0 {
		return Confounded, fmt.Errorf("%w: the data cannot tell apart, or does not determine, %s; fix or remove a parameter", lsq.ErrSingular, report.List(s.names, level))
	}
	v.solved = false
	return Converged, nil
}

// profile moves parameter j by h each way, and fits the others. It returns +1
// if the residuals grow both ways, and −1, after moving there, if they shrink either way.
func (s *search) profile(j int, h, floor float64) int {
	verdict, margin := +1, 1e-10*s.at.norm+100*floor
	for _, b := range []float64{s.at.b[j] - h, s.at.b[j] + h} {
		if b < s.lower[j] || b > s.upper[j] {
			continue
		}
		held := *s.problem
		held.lower, held.upper = slices.Clone(s.lower), slices.Clone(s.upper)
		held.lower[j], held.upper[j] = b, b
		held.findFree()
		side, from := held.newSearch(), slices.Clone(s.at.b)
		from[j], side.rough = b, s.rough
		side.moveTo(side.at, from, nil)
		if !dd.Finite(side.at.norm) {
			continue
		}
		err := side.settle(style{boldness: 0.01})
		if side.at.norm < s.at.norm-margin {
			s.at = side.at
			return -1
		}
		if err != nil || side.at.norm <= s.at.norm+margin {
			verdict = 0
		}
	}
	return verdict
}
