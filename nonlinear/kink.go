package nonlinear

import (
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/root"
)

// A model such as a broken line has kinks, where its slope in a parameter jumps. Steps that
// trust a derivative zigzag to a halt there, so such a parameter is fitted without one.

// A search for kinks tries steps of 10⁻ᵈ of a parameter's size, for each d from the first to the last.
const (
	wideKinkSearch   = 1 // the first d that finds a kink anywhere nearby
	narrowKinkSearch = 7 // the first d that finds only a kink on which the point sits
	lastKinkDecade   = 10
)

// The steps that are taken at a kink, as shares of the parameter's size.
const (
	kinkStride     = 1e-6 // in looking for a lower point
	kinkDifference = 1e-7 // for the slope
)

// findKinks lists the parameters that have a kink within 10^−firstDecade of their size.
//
// As a step shrinks, so does the bend of a smooth model beside its slope, and
// that of a noisy one grows. Across a kink it stays the same.
func (s *search) findKinks(sizes []float64, firstDecade int) (kinks []int, err error) {
	const (
		leastBend     = 1e-5 // beside the slope
		steadyDecades = 2    // over which the bend must stay within a factor of 2
	)
	noise := 1000 * dd.U * norm(s.at.f)
	d := newJacobian(s.problem)
	for _, j := range s.problem.box.free {
		before := math.NaN()
		steady := 0
		for decade := firstDecade; decade <= lastKinkDecade; decade++ {
			first, second, err := d.probe(s.at, j, s.size(j, sizes)*math.Pow10(-decade))
			if err != nil {
				return nil, err
			}
			bend := second / first
			visible := second > noise && bend > leastBend
			if visible && bend > 0.5*before && bend < 2*before {
				steady++
			} else {
				steady = 0
			}
			if steady == steadyDecades {
				kinks = append(kinks, j)
				break
			}
			before = bend
		}
	}
	return kinks, nil
}

// slideToKinks moves each parameter that is near a kink to its best value, and lists those that then sit on one.
func (s *search) slideToKinks(kinks []int, sizes []float64) (remaining []int, err error) {
	const (
		mostRounds = 8
		leastFall  = 1e-13 // in ‖r‖, as a share of it, that is worth another round
	)
	for range mostRounds {
		before := s.at.norm
		s.jacobian.roughness = 0 // what looked like noise was the kink
		for _, j := range kinks {
			if err := s.slide(j, kinks, kinkStride*s.size(j, sizes)); err != nil {
				return nil, err
			}
		}
		kinks, err = s.findKinks(sizes, narrowKinkSearch)
		if err != nil {
			return nil, err
		}
		if kinks == nil || !(s.at.norm < before*(1-leastFall)) {
			break
		}
	}
	s.jacobian = newJacobian(s.problem)
	return kinks, nil
}

// slide moves parameter j downhill to a minimum, beginning with that stride.
// At each value, the parameters that are not held are fitted again.
func (s *search) slide(j int, held []int, stride float64) error {
	improves := func(b float64) (bool, error) {
		if s.problem.box.excludes(j, b) {
			return false, nil
		}
		side, _, err := s.refitted(j, b, held, 0)
		if err != nil || !(side.at.norm < s.at.norm) {
			return false, err
		}
		s.at = side.at
		return true, nil
	}
	if _, err := improves(s.at.b[j]); err != nil { // so that the first point is refitted too
		return err
	}
	_, err := root.GoldenSection(s.at.b[j], stride, improves)
	return err
}

// finishAtKinks holds the listed parameters on their kinks, fits the others, and checks that each kink is a minimum.
// If one is not, it moves on to a lower point, from which the attempt can continue.
func (s *search) finishAtKinks(kinks []int, sizes []float64) (end ending, movedOn bool, err error) {
	rest, err := s.problem.holding(s.at.b, kinks...).searchFrom(s.at.b)
	if err != nil {
		return s.ending(Cancelled), false, err
	}
	rest.onStep = s.onStep
	end, err = rest.attempt(strategies[0], sizes)
	s.at = rest.at
	if err != nil {
		return end, false, err
	}

	steps := make([]float64, len(sizes))
	for _, j := range kinks {
		size := s.size(j, sizes)
		steps[j] = kinkDifference * size
		trend, err := s.trendIn(j, kinkStride*size, 0)
		if err == nil && trend == falls {
			end.stop = Stalled
			return end, true, fmt.Errorf("%w: the fit halts at a kink in %q, which is no minimum; try another start",
				lsq.ErrNoConvergence, s.problem.names[j])
		}
		if err == nil && trend == staysLevel { // the stride may have been too short to show a rise
			trend, err = s.trendIn(j, nudge*size, 0)
		}
		if err != nil {
			return end.cancelled(), false, err
		}
		if trend == staysLevel {
			end.stop = Confounded
			return end, false, s.problem.confounded([]int{j})
		}
	}
	s.jacobian.kinkSteps = steps
	if err := s.survey(central); err != nil {
		return end.cancelled(), false, err
	}
	return end, false, nil
}
