package solve

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// refine goes over the rows again, if they are at hand, until the bounds are met.
//
// A pass finds g = Zᵀr to three doubles, and the step δ = G⁻¹g moves the fitted
// values by √(gᵀδ). What is left after it is at most the contraction times that,
// plus the noise of computing r. Where the bound on the contraction says nothing,
// the steps must be seen to halve, and then what is left is less than the last.
func (s *Solver) refine() error {
	x, bound := &s.solution, &s.bound
	s.convert()
	for previous := math.Inf(1); ; {
		met := s.meetsRuleOne()
		if met && s.knowsRSS() {
			return nil
		}
		s.exactPowers = s.exactPowers || !met
		gradient, err := s.rows.Gradient(&x.Basis, x.Gamma, s.exactPowers)
		if gradient == nil || err != nil {
			return err
		}
		step, noise := s.correct(gradient), s.noise()
		left := bound.contraction * step
		bound.forward, bound.rss = min(left+noise, bound.forward+noise), left*step+noise*noise
		s.convert()

		stalled := !(step <= previous/2)
		switch {
		case left*step <= noise*noise && (left <= noise || met):
			return nil // no further pass could lower the bounds
		case stalled && step <= 64*noise:
			return nil // the noise is an estimate, and 64 is its margin
		case stalled:
			return fmt.Errorf("%w: the columns are too nearly dependent for an accurate answer, or the data changed during the fit", check.ErrSingular)
		}
		previous = step
	}
}

// correct takes the step G⁻¹g, and returns by how much that moves the fitted values.
func (s *Solver) correct(gradient gram.Gradient) float64 {
	x := &s.solution
	s.penalise(gradient)
	s.step = s.step[:0]
	for _, g := range gradient[:x.Y()] {
		s.step = append(s.step, g.Num())
	}
	s.system.solve(s.step)
	var gained dd.Num
	for _, j := range s.system.unknowns {
		gained = gained.AddMul(s.step[j], gradient[j].Num())
		x.Gamma[j] = x.Gamma[j].Add(s.step[j])
	}
	x.RSS = gradient[x.Y()].Num().Sub(gained)
	return math.Sqrt(math.Abs(gained.Hi))
}

// noise is the forward error that refinement cannot remove. The residuals are off by about 2u² of
// their terms, and storing γ adds as much. Zᵀr is off by about 700u³ = 1e-45 of ‖r‖: see kernel.Dot.
func (s *Solver) noise() float64 {
	return 4*dd.U2*s.solution.termSum() + 1e-45*slices.Max(s.system.sensitivity)*math.Sqrt(max(0, s.solution.RSS.Hi))
}
