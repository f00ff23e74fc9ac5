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
	stalled := s.advise(fmt.Errorf("%w: no step lowers the sum of squares, and yet the point is no minimum", lsq.ErrNoConvergence),
		"try another start, or make the model smoother, as by tightening the tolerance of a solver in it", unsuited)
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
		switch s.profile(j, 1e-3*s.size(j, sizes), s.floor(v)) {
		case -1:
			return Stalled, fmt.Errorf("%w: the sum of squares keeps falling as %q moves on; the model may have no best fit to this data", lsq.ErrNoConvergence, s.names[j])
		case 0:
			level = append(level, j)
		}
	}
	flat = slices.DeleteFunc(flat, func(j int) bool { return !slices.Contains(level, j) })
	if len(flat) > 0 {
		return Flat, s.advise(fmt.Errorf("%w: the model is flat in %s at the best point found", lsq.ErrSingular, report.List(s.names, flat)), "try a start nearer the data", unsuited)
	}
	if level == nil && s.supplied && !settled { // our own curves are so only on the way to a limit
		level = v.moving
	}
	if len(level) > 0 {
		return Confounded, s.confounded(level)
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
		side, err := s.refitted(j, b, nil)
		if !dd.Finite(side.at.norm) {
			continue
		}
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

// refitted returns the search that has parameter j at b, the held ones as they are, and the rest fitted again.
func (s *search) refitted(j int, b float64, held []int) (*search, error) {
	from := slices.Clone(s.at.b)
	from[j] = b
	side := s.holding(from, append(slices.Clip(held), j)...).newSearch()
	side.rough = s.rough
	side.moveTo(side.at, from, nil)
	if !dd.Finite(side.at.norm) {
		return side, nil
	}
	return side, side.settle(style{boldness: 0.01})
}

// size is what counts as large for parameter j.
func (s *search) size(j int, sizes []float64) float64 {
	return cmp.Or(max(math.Abs(s.at.b[j]), math.Abs(sizes[j])), 1)
}

// advise ends an error with what the caller can do: own for a model of the caller's own, and supplied for one of this package's.
func (p *problem) advise(err error, own, supplied string) error {
	if p.supplied {
		own = supplied
	}
	return fmt.Errorf("%w; %s", err, own)
}

const unsuited = "this curve may not suit the data, or the data may not reach far enough to show it"

func (s *search) confounded(parameters []int) error {
	return s.advise(fmt.Errorf("%w: the data cannot tell apart, or does not determine, %s", lsq.ErrSingular, report.List(s.names, parameters)), "fix or remove a parameter", unsuited)
}
