package solve

import (
	"math"
	"math/big"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// ExactRows can also be read in math/big. That is the last rung of the ladder, for weights,
// values or origins so far apart that the rounding of the large rows hides the small ones.
type ExactRows interface {
	// Lightest returns about log₂ of the least √w of any row, and of the least √w·|y|.
	Lightest() (root, response int, err error)
	// ExactGradient is Rows.Gradient at the precision of gamma.
	ExactGradient(b *model.Basis, gamma []*big.Float) ([]*big.Float, error)
}

type lightest struct {
	known          bool
	root, response int
}

// exactBits span weights 1e300 apart and the range of float64, with 32 digits to spare.
const exactBits = 2048

// resolvesRSS reports whether the RSS stands well clear of its error. What the bound leaves out, 2‖r‖·noise, is then below 1e-11 of it.
func (s *Solver) resolvesRSS() bool {
	return s.knowsRSS() && s.solution.RSS.Hi >= 1e23*s.bound.noise*s.bound.noise || s.solution.interpolates()
}

// certain reports whether the coefficients meet rule 1, and the RSS is resolved or is nothing beside the last digit of any row.
func (s *Solver) certain() bool {
	finest := dd.Ldexp(1e-18, s.lightest.response-s.solution.Unit())
	return s.judge() != uncertain && (s.resolvesRSS() || math.Sqrt(s.bound.rss) <= finest)
}

// refineExactly is refine without the noise. Each pass gains about 28 digits, less twice those of κ.
func (s *Solver) refineExactly(rows ExactRows) error {
	x := &s.solution
	gamma := make([]*big.Float, len(x.Gamma))
	for j, g := range x.Gamma {
		gamma[j] = bigOf(g, 0)
	}
	for previous := math.Inf(1); ; {
		gradient, err := rows.ExactGradient(&x.Basis, gamma)
		if err != nil {
			return err
		}
		s.penaliseExactly(gradient, gamma)
		exp := dd.NoExponent // of the gradient, which may be far below the range of float64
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
			x.Gamma[j] = numOf(g.Add(g, bigOf(s.step[j], exp)), 0)
		}
		gained := dd.Dot(s.step, scaled)
		rss := gradient[x.Y()].Sub(gradient[x.Y()], bigOf(gained, 2*exp))
		step := dd.Ldexp(math.Sqrt(math.Abs(gained.Hi)), exp)
		if !(step <= previous/2) {
			return errNotConverging
		}
		left := s.bound.contraction * step
		x.RSS, s.bound = numOf(rss, 0), errorBound{forward: left, contraction: s.bound.contraction, rss: left * step, refined: true, forwardAtNoise: true}
		s.convert()
		// The first pass proves nothing where the contraction is not bounded. No pass can lower the
		// rounding of ToCaller, which at a high degree may be all that is left, or go below the range of float64.
		proven := s.bound.contraction < 1 || previous < math.Inf(1)
		if left < 1e-290 || proven && s.bound.rss > 0 && (s.certain() || s.onlyConversionIsLeft()) {
			x.Unresolved = x.RSS.Hi < 1e-290 && rss.Sign() > 0 && rss.MantExp(nil)/2 > max(s.lightest.response-x.Unit()-60, dd.Exponent(step))
			return nil
		}
		previous = step
	}
}

// onlyConversionIsLeft reports whether each coefficient is 0 or exact in double-double, and the RSS is resolved.
func (s *Solver) onlyConversionIsLeft() bool {
	return s.resolvesRSS() && !slices.ContainsFunc(s.system.unknowns, func(j int) bool { return s.gammaError(j) > dd.U2*math.Abs(s.solution.Gamma[j].Hi) })
}

// bigOf returns v·2^exp.
func bigOf(v dd.Num, exp int) *big.Float {
	sum := new(big.Float).SetPrec(exactBits).SetFloat64(v.Hi)
	return sum.SetMantExp(sum.Add(sum, big.NewFloat(v.Lo)), exp)
}

// numOf returns v·2^exp.
func numOf(v *big.Float, exp int) dd.Num {
	v = new(big.Float).SetMantExp(v, exp)
	hi, _ := v.Float64()
	lo, _ := v.Sub(v, big.NewFloat(hi)).Float64()
	return dd.Num{Hi: hi, Lo: lo}
}
