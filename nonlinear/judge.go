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

// coarseSlack is how near a minimum, in standard errors, a model with small jumps must come.
// Such a model, as an adaptive ODE solver's is, has no exact minimum to find.
const coarseSlack = 0.05

// judge says whether the surveyed point is an isolated minimum, and returns an error if it is not.
// If it finds a lower point, it moves there.
//
// Where J has full rank, it is enough that the Gauss-Newton step is nothing.
// Where J is singular, the minimum may still be isolated by curvature alone.
func (s *search) judge(sizes []float64) (Stop, error) {
	p, v := s.problem, &s.latest
	var flat []int // the parameters in which the model has no slope
	for _, j := range p.box.free {
		if !(s.jacobian.lengths[j] > 0) {
			flat = append(flat, j)
		}
	}
	tolerance := 1e-6*s.sigma() + 4*s.roundingSlack()
	stationary := !v.singular() && v.slack <= tolerance+4*v.stepError*s.at.norm
	v.coarse = !stationary && !s.crept && !v.singular() && v.slack <= coarseSlack*s.sigma()
	if (stationary || v.coarse) && len(flat) == 0 {
		return Converged, nil
	}
	if s.crept && len(flat) == 0 {
		return Confounded, p.confounded(s.linear.moving)
	}
	if s.slopesDown(tolerance) && !s.crept {
		err := fmt.Errorf("%w: no step lowers the sum of squares, and yet the point is no minimum", lsq.ErrNoConvergence)
		return Stalled, p.advise(err,
			"try another start, or make the model smoother, as by tightening the tolerance of a solver in it")
	}
	return s.judgeByCurvature(flat, stationary, sizes)
}

// slopesDown reports whether the residuals have a component along some column of J, beyond the tolerance.
func (s *search) slopesDown(tolerance float64) bool {
	const leastCosine = 1e-5 // that counts, beyond the error of the column
	for k, j := range s.linear.moving {
		if math.Abs(s.linear.pull(k))*s.at.norm > (leastCosine+10*s.jacobian.accuracy[j])*s.at.norm+tolerance {
			return true
		}
	}
	return false
}

// judgeByCurvature moves each doubtful parameter a little each way, and fits the others again: the sum of squares
// must rise. The flat parameters are doubtful, and so are all the others unless the point is known to be stationary.
func (s *search) judgeByCurvature(flat []int, stationary bool, sizes []float64) (Stop, error) {
	p := s.problem
	doubtful := flat
	if !stationary {
		doubtful = slices.Concat(flat, s.linear.moving)
	}
	var undetermined []int
	for _, j := range doubtful {
		trend, err := s.trendIn(j, nudge*s.size(j, sizes), s.roundingSlack())
		switch {
		case err != nil:
			return Cancelled, err
		case trend == falls:
			return Stalled, fmt.Errorf(
				"%w: the sum of squares keeps falling as %q moves on; the model may have no best fit to this data",
				lsq.ErrNoConvergence, p.names[j])
		case trend == staysLevel:
			undetermined = append(undetermined, j)
		}
	}

	flat = slices.DeleteFunc(flat, func(j int) bool { return !slices.Contains(undetermined, j) })
	if len(flat) > 0 {
		err := fmt.Errorf("%w: the model is flat in %s at the best point found",
			lsq.ErrSingular, report.List(p.names, flat))
		return Flat, p.advise(err, "try a start nearer the data")
	}
	if undetermined == nil && p.builtIn() && !stationary { // a built-in curve is singular only on its way to a limit
		undetermined = s.linear.moving
	}
	if len(undetermined) > 0 {
		return Confounded, p.confounded(undetermined)
	}
	s.latest.solved = false // the minimum is isolated, but J cannot give its standard errors
	return Converged, nil
}

// nudge is the share of its size by which a parameter is moved, to see whether the data determines it.
const nudge = 1e-3

// A trend is what the loss does when one parameter moves away from a point, and the others are fitted again.
type trend int

const (
	rises      trend = iota // both ways
	staysLevel              // one way at least
	falls                   // one way at least
)

// trendIn moves parameter j by h each way, and fits the others. If the loss falls, the search moves to the lower point.
// A change in ‖r‖ counts only if it is well above the given rounding error.
func (s *search) trendIn(j int, h, rounding float64) (trend, error) {
	margin := 1e-10*s.at.norm + 100*rounding
	verdict := rises
	for _, b := range []float64{s.at.b[j] - h, s.at.b[j] + h} {
		if s.problem.box.excludes(j, b) {
			continue
		}
		side, settled, err := s.refitted(j, b, nil, 0)
		switch {
		case err != nil:
			return verdict, err
		case !dd.Finite(side.at.norm):
			continue
		case side.at.norm < s.at.norm-margin:
			s.at = side.at
			return falls, nil
		case !settled || side.at.norm <= s.at.norm+margin:
			verdict = staysLevel
		}
	}
	return verdict, nil
}

// refitted returns a new search that has parameter j at b, the held ones as they are, and the rest fitted again.
// It also reports whether that fit came to rest. The target is that of [search.settle].
func (s *search) refitted(j int, b float64, held []int, target float64) (side *search, settled bool, err error) {
	from := slices.Clone(s.at.b)
	from[j] = b
	side, err = s.problem.holding(from, append(slices.Clip(held), j)...).searchFrom(from)
	if err != nil || !dd.Finite(side.at.norm) {
		return side, false, err
	}
	side.jacobian.roughness = s.jacobian.roughness
	settled, err = side.settle(strategy{firstRadius: 0.01}, target)
	return side, settled, err
}

// size returns what counts as large for parameter j: its value, or its entry in sizes, or else 1.
func (s *search) size(j int, sizes []float64) float64 {
	return cmp.Or(max(math.Abs(s.at.b[j]), math.Abs(sizes[j])), 1)
}

// confounded returns the error for parameters that the data does not determine.
func (p *problem) confounded(parameters []int) error {
	err := fmt.Errorf("%w: the data cannot tell apart, or does not determine, %s",
		lsq.ErrSingular, report.List(p.names, parameters))
	return p.advise(err, "fix or remove a parameter")
}
