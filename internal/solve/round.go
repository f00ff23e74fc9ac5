package solve

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// round finishes the solution: it rounds the coefficients to float64, settles the sums of squares, and sets the error
// bound. A coefficient that is smaller than both its own error bound and the contract's tolerance is reported as 0.
func (s *Solver) round() error {
	const oneDigit = 0.1 // the largest relative error that leaves a digit certain
	x := &s.solution
	s.zeroNegligible()
	s.settleRSS()
	s.settleTSS()
	if err := s.roundCoef(); err != nil {
		return err
	}
	x.Error = s.relativeError()
	if s.finalFromSums() && x.Error > oneDigit {
		return fmt.Errorf("%w: the sums leave no digit of the answer certain; fit the rows themselves with Fit",
			check.ErrSingular)
	}
	for k, j := range x.Held() {
		x.Coef[j] = s.fixed.values[k]
	}
	return nil
}

// finalFromSums reports whether the answer goes to the caller without having been checked against the rows.
func (s *Solver) finalFromSums() bool { return s.final && !s.bound.refined }

// zeroNegligible sets each γⱼ to 0 that is within its error bound, and whose term is too small to matter.
func (s *Solver) zeroNegligible() {
	x := &s.solution
	zeroed := false
	for _, j := range s.system.unknowns {
		size := math.Abs(x.Gamma[j].Hi)
		mayBeZero := size != 0 && size <= s.gammaError(j) && !s.fixed.isEmpty(j)
		if mayBeZero && size*x.centredLength(j) <= s.tolerance()*s.caller.centredT {
			x.Gamma[j] = dd.Num{}
			zeroed = true
		}
	}
	if zeroed {
		s.bound.forward *= 2 // each moved by no more than its bound
		s.convert()
	}
}

// settleRSS takes the penalty out of the RSS. An RSS within its error bound is 0 if the rows have shown the fit to be
// perfect. From the sums alone it may not be, and nothing can be inferred from it.
func (s *Solver) settleRSS() {
	const (
		clearance    = 10    // an RSS has a certain digit if it is this many times its error bound
		nearlyNoLoss = 1e-20 // an RSS known to be below this share of the TSS leaves R² at 1, with digits to spare
	)
	x, bound := &s.solution, s.bound.rss
	x.RSS = x.RSS.Sub(s.penalty())
	if x.interpolates() {
		x.RSS = dd.Num{}
		return
	}
	if s.finalFromSums() && bound > 0 && !(x.RSS.Hi > clearance*bound) {
		x.Unresolved = true
	}
	tight := s.bound.refined || bound <= nearlyNoLoss*x.TSS.Hi
	if x.RSS.Hi < 0 || tight && x.RSS.Hi <= bound {
		x.RSS = dd.Num{}
	}
}

// settleTSS takes the TSS about the mean even where a bound holds the constant, and makes it equal to the RSS where
// the model explains nothing.
func (s *Solver) settleTSS() {
	const sumsError = 1e-27 // an explained share of the TSS below this is within the error of the sums
	x := &s.solution
	if s.fixed.constantHeld {
		sum := x.Sums.At(x.Y(), gram.Ones)
		x.TSS = x.TSS.Sub(sum.Mul(sum.Div(x.Sums.At(gram.Ones, gram.Ones))))
		if s.fixed.flatY {
			x.TSS = dd.Num{}
		}
	}
	if x.Constraints != nil {
		return
	}
	if x.Rank() == x.Constants() || x.TSS.Sub(x.RSS).Hi <= sumsError*x.TSS.Hi {
		x.TSS = x.RSS
	}
}

// roundCoef sets the caller's coefficients, in the caller's units.
func (s *Solver) roundCoef() error {
	x := &s.solution
	x.Coef = append(x.Coef[:0], 0) // for the hidden ones
	for j := 1; j < x.Y(); j++ {
		coef := s.coefOf(j) + 0 // adding 0 turns −0 into 0
		if !dd.Finite(coef) {
			return fmt.Errorf("%w: the coefficient of %q overflows; rescale or centre the data",
				check.ErrNotFinite, x.Model.Name(j))
		}
		x.Coef = append(x.Coef, coef)
	}
	return nil
}

// coefOf returns the coefficient of the caller's column j, in the caller's units.
func (s *Solver) coefOf(j int) float64 {
	coef := s.caller.rounded(j)
	if coef == 0 && s.fixed.isEmpty(j) {
		coef = s.caller.coef[j].Hi
	}
	return dd.Ldexp(coef, s.solution.Exp(j))
}

// rounded returns coefficient j as a float64, or 0 if it is within its error bound and its term is too small to matter.
func (c *callerCoef) rounded(j int) float64 {
	size := math.Abs(c.coef[j].Hi)
	if size <= c.bounds[j].Hi && size*c.most[j] <= negligible*c.t {
		return 0
	}
	return c.coef[j].Hi
}

// relativeError bounds the error in any term of the rounded coefficients, relative to T. The result is at most 1.
func (s *Solver) relativeError() float64 {
	x, c := &s.solution, &s.caller
	largest := 0.0
	for j := 1; j < x.Y(); j++ {
		lost := math.Abs(dd.Ldexp(x.Coef[j], -x.Exp(j)) - c.coef[j].Hi) // to the zeroing or to underflow
		if bound := c.bounds[j].Hi + lost; bound != 0 {
			largest = max(largest, bound*c.most[j]/c.t)
		}
	}
	for _, j := range x.Model.CentredColumns() {
		if bound := s.gammaError(j); bound != 0 {
			largest = max(largest, bound*math.Sqrt(x.ColumnUncentred(j))/c.centredT)
		}
	}
	if !(largest < 1) { // or NaN, where the bounds overflow
		return 1
	}
	return largest
}
