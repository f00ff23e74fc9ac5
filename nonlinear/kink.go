package nonlinear

import (
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
)

// A model such as a broken line has kinks, where its slope in a parameter jumps. Steps that
// trust a derivative zigzag to a halt there, so such a parameter is fitted without one.

// findKinks lists the parameters that have a kink nearby: within a tenth of their size if from is 1, a hundredth if it is 2, and so on.
// As a step shrinks, so does the bend of a smooth model beside its slope, and that of a noisy one grows. Across a kink it stays.
func (s *search) findKinks(sizes []float64, from int) (kinks []int) {
	noise := 1000 * dd.U * norm(s.at.f)
	d := newJacobian(s.problem)
	for _, j := range s.free {
		before, steady := math.NaN(), 0
		for decade := from; decade <= 10 && steady < 2; decade++ {
			first, second := d.probe(s.at, j, s.size(j, sizes)*math.Pow10(-decade))
			bend := second / first
			if steady++; !(second > noise && bend > 1e-5 && bend > 0.5*before && bend < 2*before) {
				steady = 0
			}
			before = bend
		}
		if steady == 2 {
			kinks = append(kinks, j)
		}
	}
	return kinks
}

// settleKinks moves each of those parameters to its best value. If any then sits on a kink, it ends the attempt.
func (s *search) settleKinks(kinks []int, sizes []float64, end *ending) (v *survey, ended bool) {
	for round, before := 0, math.Inf(1); round < 8 && kinks != nil && s.at.norm < before*(1-1e-13); round++ {
		before, s.rough = s.at.norm, 0
		for _, j := range kinks {
			s.slide(j, kinks, 1e-6*s.size(j, sizes))
		}
		kinks = s.findKinks(sizes, 7)
	}
	s.jacobian = newJacobian(s.problem)
	if kinks == nil {
		return nil, false
	}
	rest := s.holding(s.at.b, kinks...).newSearch()
	rest.at, rest.report = s.at, s.report
	if _, *end = rest.attempt(styles[0], sizes); end.err != nil {
		return nil, true
	}
	s.at, s.kinks = rest.at, make([]float64, len(sizes))
	for _, j := range kinks {
		s.kinks[j] = 1e-7 * s.size(j, sizes)
		switch s.profile(j, 1e-6*s.size(j, sizes), 0) {
		case -1:
			s.kinks = nil
			end.stop, end.err = Stalled, fmt.Errorf("%w: the fit halts at a kink in %q, which is no minimum; try another start", lsq.ErrNoConvergence, s.names[j])
			return nil, false
		case 0:
			if s.profile(j, 1e-3*s.size(j, sizes), 0) == 0 {
				end.stop, end.err = Confounded, s.confounded([]int{j})
				return nil, true
			}
		}
	}
	return s.survey(central), true
}

// slide moves parameter j downhill to a minimum, by golden sections, with the others that are not held fitted again at each value.
func (s *search) slide(j int, held []int, h float64) {
	better := func(b float64) bool {
		if b < s.lower[j] || b > s.upper[j] {
			return false
		}
		side, _ := s.refitted(j, b, held)
		if !(side.at.norm < s.at.norm) {
			return false
		}
		s.at = side.at
		return true
	}
	better(s.at.b[j])
	lo, hi := s.at.b[j]-h, s.at.b[j]+h
	widen := func(ahead, behind *float64, step float64) {
		for k, from := 0, s.at.b[j]; k < 60 && better(*ahead); k, from = k+1, s.at.b[j] {
			step *= 2
			*behind, *ahead = from, *ahead+step
		}
	}
	widen(&hi, &lo, h)
	widen(&lo, &hi, -h)
	for k := 0; k < 200 && hi-lo > max(h*1e-9, 2*smallestStep(s.at.b[j])); k++ {
		b, far, near := s.at.b[j], &hi, &lo
		if b-lo > hi-b {
			far, near = &lo, &hi
		}
		if next := b + (*far-b)/(math.Phi*math.Phi); better(next) {
			*near = b
		} else {
			*far = next
		}
	}
}
