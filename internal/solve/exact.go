package solve

import (
	"math"
	"math/big"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// ExactRows are [Rows] that can also be read in math/big. That is the last rung of the ladder, for weights,
// values or origins so far apart that the rounding of the large rows hides the small ones.
type ExactRows interface {
	// Lightest returns about log₂ of the least √w of any row, and of the least √w·|y|.
	Lightest() (root, response int, err error)
	// ExactGradient returns ZᵀWr and rᵀWr for the residuals of gamma, at the precision of gamma.
	ExactGradient(b *model.Basis, gamma []*big.Float) ([]*big.Float, error)
}

// lightest holds the answer of [ExactRows.Lightest], once it has been asked for.
type lightest struct {
	known    bool
	root     int // log₂ of the least √w
	response int // log₂ of the least √w·|y|
}

const (
	// exactBits span weights 1e300 apart and the range of float64, with 32 digits to spare.
	exactBits = 2048
	// nearUnderflow is a size below which the low part of a double-double is about to leave the range of float64.
	nearUnderflow = 1e-290
	// A residual is nothing beside the last digit of a row if it is below this share of the row's √w·|y|.
	belowLastDigit    = 1e-18
	belowLastDigitExp = -60 // about log₂ of belowLastDigit
)

// resolvesRSS reports whether the RSS stands well clear of its error.
func (s *Solver) resolvesRSS() bool {
	// The bound on the RSS leaves out 2‖r‖·noise. At this ratio of the RSS to noise², that is below 1e-11 of the RSS.
	const clearance = 1e23
	clearOfNoise := s.solution.RSS.Hi >= clearance*s.bound.noise*s.bound.noise
	return s.solution.interpolates() || s.knowsRSS() && clearOfNoise
}

// certain reports whether the coefficients meet rule 1, and the RSS is either resolved or is
// nothing beside the last digit of any row.
func (s *Solver) certain() bool {
	if s.judge() == uncertain {
		return false
	}
	finest := dd.Ldexp(belowLastDigit, s.lightest.response-s.solution.Unit())
	return s.resolvesRSS() || math.Sqrt(s.bound.rss) <= finest
}

// refineExactly is iterative refinement with the residuals and γ in math/big, so that it has no noise.
// Each pass gains about 28 digits, less twice those of κ.
func (s *Solver) refineExactly(rows ExactRows) error {
	x := &s.solution
	gamma := make([]*big.Float, len(x.Gamma))
	for j, g := range x.Gamma {
		gamma[j] = bigOf(g, 0)
	}
	previous := math.Inf(1)
	for {
		gradient, err := rows.ExactGradient(&x.Basis, gamma)
		if err != nil {
			return err
		}
		step, rss := s.correctExactly(gradient, gamma)
		if !(step <= previous/2) {
			return errNotConverging
		}
		left := s.bound.contraction * step
		x.RSS = numOf(rss, 0)
		s.bound = errorBound{
			forward:        left,
			contraction:    s.bound.contraction,
			rss:            left * step,
			refined:        true,
			forwardAtNoise: true,
		}
		s.convert()
		if s.exactlyConverged(math.IsInf(previous, 1)) {
			x.Unresolved = s.underflowed(rss, step)
			return nil
		}
		previous = step
	}
}

// correctExactly adds the step G⁻¹g to gamma, and rounds the result into the solution. It returns by how much the step
// moves the fitted values, and the RSS after it. It overwrites the gradient.
func (s *Solver) correctExactly(gradient, gamma []*big.Float) (step float64, rss *big.Float) {
	x := &s.solution
	s.penaliseExactly(gradient, gamma)

	// The gradient may be far below the range of float64, so it is scaled to about 1 for the solve.
	exp := dd.NoExponent
	for _, j := range s.system.unknowns {
		if gradient[j].Sign() != 0 {
			exp = max(exp, gradient[j].MantExp(nil))
		}
	}
	scaled := make([]dd.Num, len(gamma))
	for _, j := range s.system.unknowns {
		scaled[j] = numOf(gradient[j], -exp)
	}
	s.step = append(s.step[:0], scaled...)
	s.system.solve(s.step)

	for j, g := range gamma {
		g.Add(g, bigOf(s.step[j], exp))
		x.Gamma[j] = numOf(g, 0)
	}
	gained := dd.Dot(s.step, scaled)
	rss = gradient[x.Y()]
	rss.Sub(rss, bigOf(gained, 2*exp))
	return dd.Ldexp(math.Sqrt(math.Abs(gained.Hi)), exp), rss
}

// exactlyConverged reports whether refinement in math/big can stop. No pass can go below the range of float64, or lower
// the rounding of ToCaller, which at a high degree may be all that is left.
func (s *Solver) exactlyConverged(firstPass bool) bool {
	if s.bound.forward < nearUnderflow {
		return true
	}
	// Where the contraction is not bounded, the proof is that the steps halve, which takes two passes to see.
	proven := s.bound.contraction < 1 || !firstPass
	return proven && s.bound.rss > 0 && (s.certain() || s.onlyConversionIsLeft())
}

// onlyConversionIsLeft reports whether each coefficient is 0 or exact in double-double, and the RSS is resolved.
func (s *Solver) onlyConversionIsLeft() bool {
	for _, j := range s.system.unknowns {
		if s.gammaError(j) > dd.U2*math.Abs(s.solution.Gamma[j].Hi) {
			return false
		}
	}
	return s.resolvesRSS()
}

// underflowed reports whether the exact RSS is too small for the solution to hold, though it matters: its root is
// above both the last step and the last digit of the lightest row.
func (s *Solver) underflowed(rss *big.Float, step float64) bool {
	x := &s.solution
	floor := max(s.lightest.response-x.Unit()+belowLastDigitExp, dd.Exponent(step))
	return x.RSS.Hi < nearUnderflow && rss.Sign() > 0 && rss.MantExp(nil)/2 > floor
}

// bigOf returns v·2^exp as a big.Float.
func bigOf(v dd.Num, exp int) *big.Float {
	sum := new(big.Float).SetPrec(exactBits).SetFloat64(v.Hi)
	sum.Add(sum, big.NewFloat(v.Lo))
	return sum.SetMantExp(sum, exp)
}

// numOf returns v·2^exp, rounded to double-double.
func numOf(v *big.Float, exp int) dd.Num {
	v = new(big.Float).SetMantExp(v, exp)
	hi, _ := v.Float64()
	lo, _ := v.Sub(v, big.NewFloat(hi)).Float64()
	return dd.Num{Hi: hi, Lo: lo}
}
