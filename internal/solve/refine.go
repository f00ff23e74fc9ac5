package solve

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// errNotConverging says that the steps of refinement have stopped shrinking before they reached the noise.
var errNotConverging = fmt.Errorf(
	"%w: the columns are too nearly dependent for an accurate answer, or the data changed during the fit",
	check.ErrSingular)

// refineIfNeeded climbs the rest of the ladder, if the rows are at hand: refinement in
// double-double, and where the rounding of that is too much, refinement in math/big.
func (s *Solver) refineIfNeeded() error {
	if err := s.refine(); err != nil {
		return err
	}
	exact, ok := s.rows.(ExactRows)
	if !ok || !s.final {
		return nil
	}
	if !s.lightest.known {
		if s.judge() == allDigits && s.resolvesRSS() {
			return nil
		}
		// Something is known only to be small. Whether that is small enough depends on the lightest rows.
		root, response, err := exact.Lightest()
		if err != nil {
			return err
		}
		s.lightest = lightest{known: true, root: root, response: response}
		if err := s.refine(); err != nil {
			return err
		}
	}
	alreadyExact := s.bound.refined && s.bound.noise == 0
	if alreadyExact || s.certain() {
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
	x := &s.solution
	previous := math.Inf(1)
	for !s.bound.forwardAtNoise {
		coefDone := s.judge() != uncertain && !s.needsEveryDigit()
		if coefDone && s.rssDone() {
			return nil
		}
		if err := s.settings.Limits.Watch.Err(); err != nil {
			return err
		}
		if !coefDone {
			s.exactPowers = true
		}
		gradient, err := s.rows.Gradient(&x.Basis, x.Gamma, s.exactPowers)
		if err != nil {
			return err
		}
		if gradient == nil { // the rows are gone
			return nil
		}
		step := s.correct(gradient)
		stalled := !(step <= previous/2)
		s.bound = s.bound.after(step, s.noise(), stalled)
		s.convert()
		if stalled && !s.bound.forwardAtNoise {
			return errNotConverging
		}
		previous = step
	}
	return nil
}

// rssDone reports whether the RSS needs no further pass in double-double, or could gain nothing by one.
func (s *Solver) rssDone() bool { return !s.final || s.knowsRSS() || s.bound.rssAtNoise }

// after returns the bound that follows b, after a pass whose step moved the fitted values by the given length.
func (b *errorBound) after(step, noise float64, stalled bool) errorBound {
	const noiseMargin = 64 // the noise is an estimate, so steps that stall within this factor of it are put down to it
	left := b.contraction * step
	return errorBound{
		forward:        min(left+noise, b.forward+noise),
		contraction:    b.contraction,
		rss:            left*step + noise*noise,
		refined:        true,
		noise:          noise,
		forwardAtNoise: left <= noise || stalled && step <= noiseMargin*noise,
		rssAtNoise:     left*step <= noise*noise,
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

	var gained dd.Num // gᵀδ, by which the step lowers the RSS
	for _, j := range s.system.unknowns {
		gained = gained.AddMul(s.step[j], gradient[j].Num())
		x.Gamma[j] = x.Gamma[j].Add(s.step[j])
	}
	x.RSS = gradient[x.Y()].Num().Sub(gained)
	return math.Sqrt(math.Abs(gained.Hi))
}

// noise estimates the forward error that refinement in double-double cannot remove.
func (s *Solver) noise() float64 {
	const (
		// The residuals are off by about 2u² of their terms, and storing γ adds as much.
		residualNoise = 4 * dd.U2
		// ZᵀWr is typically off by 100u³ of its terms (kernel.Dot). For a column of length 2,
		// and with a margin of 3.5, that is this share of ‖r‖.
		gradientNoise = 1e-45
	)
	x := &s.solution
	return residualNoise*x.termSum() + gradientNoise*s.Sensitivity()*math.Sqrt(max(0, x.RSS.Hi))
}
