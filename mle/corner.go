package mle

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
)

// A maximum may be a corner of the likelihood, where Newton's method neither converges nor has a curvature to give
// standard errors by. A corner may be a kink, as Laplace's likelihood has at the median. Or it may be an edge, beyond
// which some value could not have been seen, as the uniform's has at the largest value.

// maxCornerParameters is the most free parameters for which a corner is sought.
// Beyond that the simplex is too apt to stall.
const maxCornerParameters = 8

// errNoCorner says that the search for a corner found nothing, so that the error of Newton's method stands.
var errNoCorner = errors.New("no isolated corner was found")

// findCorner goes on from the point of s without derivatives, to an isolated and finite maximum.
// It leaves s as it is. start is the caller's, and tells the scale of each parameter.
func (s *search) findCorner(start []float64, values rowValues) (maximum, error) {
	const maxTries = 4
	if len(s.free) > maxCornerParameters {
		return maximum{}, errNoCorner
	}
	o := s.objective
	o.nonSmooth = true
	corner := newSearch(o, s.at, func(j int) float64 { return cmp.Or(math.Abs(s.at[j]), 1) })
	corner.report = s.report
	if slices.ContainsFunc(corner.free, corner.isUnused) { // no maximum can then be isolated
		return maximum{}, errNoCorner
	}
	for range maxTries {
		if err := corner.restartSimplex(); err == errRunaway {
			break
		} else if err != nil {
			return maximum{}, err
		}
		corner.settle()
		if err := corner.checkEdges(values); err != nil {
			return maximum{}, err
		}
		if err := corner.checkPlateaus(); err != nil {
			return maximum{}, err
		}
		higher, isolated := corner.testIsolation(start)
		if isolated {
			return corner.finishCorner(), nil
		}
		if higher == nil {
			break
		}
		corner.moveTo(higher)
	}
	return maximum{}, errNoCorner
}

// settle finishes the simplex's work one parameter at a time. The simplex can stall on an edge that lies across the
// parameters. Centring one parameter then frees another to rise, and each round halves what is left of the way.
func (s *search) settle() {
	const maxRounds = 64
	for range maxRounds {
		s.centre()
		if !s.riseToEdges() {
			return
		}
	}
}

// centre moves each parameter to the middle of the range over which the log-likelihood is level, up to its rounding.
// That finds a smooth maximum to more digits than its values show, and settles one that is truly
// level, such as that between the middle two of an even number of values.
func (s *search) centre() {
	rounding := s.rounding()
	for _, j := range s.free {
		middle := s.reach(j, -1, rounding)/2 + s.reach(j, +1, rounding)/2
		if s.drop(j, middle) < rounding {
			s.at[j] = middle
			s.moveTo(s.at)
		}
	}
}

// riseToEdges moves each parameter to an edge, if the log-likelihood rises all the way there.
// It reports whether any has moved.
func (s *search) riseToEdges() (moved bool) {
	rounding := s.rounding()
	for _, j := range s.free {
		for _, sign := range [...]float64{-1, +1} {
			if end := s.reach(j, sign, rounding); dd.Finite(end) && s.drop(j, end) < -rounding {
				s.moveTo(s.pointWith(j, end))
				moved = true
			}
		}
	}
	return moved
}

// rounding returns a generous bound on the rounding error of the log-likelihood.
func (s *search) rounding() float64 { return 1e3 * dd.U * s.size }

// testDrop returns the fall in the log-likelihood at which a corner is tested: that of about a standard error.
func (s *search) testDrop() float64 { return max(s.objective.meanWeight/2, 100*s.leastDrop()) }

// checkPlateaus returns an error if the log-likelihood is level from the search's point all the way to an edge. The
// data then gives no reason to prefer any point on the way. A level top that falls away on both sides has a middle.
func (s *search) checkPlateaus() error {
	for _, j := range s.free {
		lo, hi := s.reach(j, -1, s.testDrop()), s.reach(j, +1, s.testDrop())
		for _, end := range [...]float64{lo, hi} {
			distant := math.Abs(end-s.at[j]) > (hi-lo)/1000 // and otherwise the point is at that edge
			if distant && s.drop(j, end) < s.leastDrop() && !s.isPinched(j) {
				return fmt.Errorf("%w: the data does not determine %s, as the likelihood is level from %.6g to %.6g",
					lsq.ErrSingular, s.objective.names[j], s.reach(j, -1, s.leastDrop()), s.reach(j, +1, s.leastDrop()))
			}
		}
	}
	return nil
}

// isPinched reports whether parameter j lies between two edges that meet at the maximum, as the centre of a uniform
// distribution does. Any room that it has is then the search's error, and grows greatly once another parameter yields.
func (s *search) isPinched(j int) bool {
	width := s.width(j, s.testDrop())
	for _, i := range s.free {
		for _, sign := range [...]float64{-1, +1} {
			to := s.reach(i, sign, 1000*s.leastDrop())
			if i == j || !dd.Finite(to) {
				continue
			}
			if newSearch(s.objective, s.pointWith(i, to), s.span).width(j, s.testDrop()) > 1000*width {
				return true
			}
		}
	}
	return false
}

// testIsolation holds each parameter about a standard error away, and maximises over the others. The maximum is
// isolated if the log-likelihood is then lower each time. If it is ever higher, testIsolation returns that point.
func (s *search) testIsolation(start []float64) (higher []float64, isolated bool) {
	drop := s.testDrop()
	for _, j := range s.free {
		ends := [...]float64{s.reach(j, -1, drop), s.reach(j, +1, drop)}
		width := ends[1] - ends[0]

		// A peak that is lost in the rounding of the parameter, or of its start, is a spike that rises for ever.
		resolved := width > 1e-13*max(math.Abs(s.at[j]), math.Abs(start[j]))
		if !dd.Finite(width) || !resolved && !s.isPinched(j) {
			return nil, false
		}
		for _, end := range ends {
			if fall := s.drop(j, end); fall < drop/2 || math.IsInf(fall, 1) { // an edge came first
				continue
			}
			side := newSearch(s.objective.fixing(j, end), s.at, s.span)
			if side.restartSimplex() != nil {
				return nil, false
			}
			switch fall := s.value.Sub(side.value).Hi; {
			case fall < -s.leastDrop():
				return side.at, false
			case fall < s.leastDrop():
				return nil, false
			}
		}
	}
	return nil, true
}

// finishCorner returns the maximum at a corner. Parameters at an edge are held there.
// The others have standard errors only if the likelihood is then smooth in all of them.
func (s *search) finishCorner() maximum {
	held := s.objective
	for _, j := range s.free {
		if edge, _, found := s.nearbyEdge(j); found {
			s.at[j] = edge
			s.moveTo(s.at)
			held = held.fixing(j, edge)
		}
	}
	for _, j := range s.free {
		if held.lower[j] < held.upper[j] && s.isPinched(j) {
			held = held.fixing(j, s.at[j])
		}
	}
	rest := newSearch(held, s.at, s.span)
	m, err := rest.newtonRound()
	if err != nil {
		n := len(s.at)
		covariance := make([]float64, n*n)
		for _, j := range rest.free {
			covariance[j*n+j] = math.NaN()
		}
		s.moving = rest.free
		return maximum{search: s, covariance: covariance, kinked: true}
	}
	s.at = rest.at
	s.value, s.size = rest.value, rest.size
	s.moving = rest.moving
	s.axes = rest.axes
	return maximum{search: s, covariance: m.covariance}
}
