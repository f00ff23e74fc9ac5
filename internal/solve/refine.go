package solve

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// refineIfNeeded climbs the rest of the ladder, if the rows are at hand: refinement in
// double-double, and where the rounding of that is too much, refinement in math/big.
func (s *Solver) refineIfNeeded() error {
	exact, _ := s.rows.(ExactRows)
	if !s.final {
		exact = nil
	}
	for {
		if err := s.refine(); err != nil {
			return err
		}
		if exact == nil || s.lightest.known || s.judge() == allDigits && s.resolvesRSS() {
			break
		}
		// Something is known only to be small. Whether that is small enough depends on the lightest rows.
		root, response, err := exact.Lightest()
		if err != nil {
			return err
		}
		s.lightest = lightest{true, root, response}
	}
	if exact == nil || !s.lightest.known || s.certain() || s.bound.refined && s.bound.noise == 0 {
		return nil
	}
	return s.refineExactly(exact)
}

// refine goes over the rows again until the bounds are met, or can fall no further.
//
// A pass finds g = ZᵀWr to three doubles, and the step δ = G⁻¹g moves the fitted
// values by √(gᵀδ). What is left after it is at most the contraction times that,
// plus the noise of computing r. The steps must also be seen to halve. So where the
// bound on the contraction says nothing, what is left is still less than the last.
func (s *Solver) refine() error {
	x, bound := &s.solution, &s.bound
	for previous := math.Inf(1); !bound.forwardAtNoise; {
		met := s.judge() != uncertain && (x.Precision != model.Float64Sums || s.caller.allDigits()) // rough factors gain fewer digits to spare
		if met && (!s.final || s.knowsRSS() || bound.rssAtNoise) {
			return nil
		}
		if err := s.settings.Limits.Watch.Err(); err != nil {
			return err
		}
		s.exactPowers = s.exactPowers || !met
		gradient, err := s.rows.Gradient(&x.Basis, x.Gamma, s.exactPowers)
		if gradient == nil || err != nil {
			return err
		}
		step, noise := s.correct(gradient), s.noise()
		left, stalled := bound.contraction*step, !(step <= previous/2)
		*bound = errorBound{forward: min(left+noise, bound.forward+noise), contraction: bound.contraction, rss: left*step + noise*noise, refined: true, noise: noise,
			forwardAtNoise: left <= noise || stalled && step <= 64*noise, // the noise is an estimate, and 64 is its margin
			rssAtNoise:     left*step <= noise*noise}
		s.convert()
		if stalled && !bound.forwardAtNoise {
			return errNotConverging
		}
		previous = step
	}
	return nil
}

var errNotConverging = fmt.Errorf("%w: the columns are too nearly dependent for an accurate answer, or the data changed during the fit", check.ErrSingular)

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
// their terms, and storing γ adds as much. ZᵀWr is typically off by 100u³ of its terms (kernel.Dot), which
// for a column of length 2 and a margin of 3.5 is 1e-45 of ‖r‖.
func (s *Solver) noise() float64 {
	return 4*dd.U2*s.solution.termSum() + 1e-45*slices.Max(s.system.byColumn)*math.Sqrt(max(0, s.solution.RSS.Hi))
}
