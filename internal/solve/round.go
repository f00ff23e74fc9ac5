package solve

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// round finishes the solution. A coefficient that is smaller than both its own
// error bound and the contract's tolerance is reported as 0.
func (s *Solver) round() error {
	x, c := &s.solution, &s.caller
	zeroed := false
	for _, j := range s.system.unknowns {
		size := math.Abs(x.Gamma[j].Hi)
		if size != 0 && size <= s.gammaError(j) && size*math.Sqrt(centred(&x.Basis, j)) <= s.tolerance()*c.centredT {
			x.Gamma[j], zeroed = dd.Num{}, true
		}
	}
	if zeroed {
		s.bound.forward *= 2 // each moved by no more than its bound
		s.convert()
	}
	s.roundSquares()

	x.Coef, x.Error = append(x.Coef[:0], 0), 0
	for j := 1; j < x.Y(); j++ {
		exp := x.Exp(j)
		rounded := dd.Ldexp(c.rounded(j), exp) + 0
		if !dd.Finite(rounded) {
			return fmt.Errorf("%w: the coefficient of %q overflows; rescale or centre the data", check.ErrNotFinite, x.Model.Name(j))
		}
		x.Coef = append(x.Coef, rounded)
		lost := math.Abs(dd.Ldexp(rounded, -exp) - c.coef[j].Hi) // to the zeroing or to underflow
		if e := c.errors[j].Hi + lost; e != 0 {
			x.Error = max(x.Error, e*c.most[j]/c.t)
		}
	}
	for _, j := range x.Model.CentredColumns() {
		if e := s.gammaError(j); e != 0 {
			x.Error = max(x.Error, e*math.Sqrt(x.ColumnUncentred(j))/c.centredT)
		}
	}
	if !(x.Error < 1) { // or NaN, where the bounds overflow
		x.Error = 1
	}
	if s.final && !s.bound.refined && x.Error > 0.1 {
		return fmt.Errorf("%w: the sums leave no digit of the answer certain; fit the rows themselves with Fit", check.ErrSingular)
	}
	for k, j := range x.Held() {
		x.Coef[j] = s.fixed.values[k]
	}
	return nil
}

// roundSquares settles the sums of squares. An RSS within its error bound is 0 if the rows have
// shown the fit to be perfect. From the sums alone it may not be, and nothing can be inferred from it.
func (s *Solver) roundSquares() {
	x := &s.solution
	x.RSS = x.RSS.Sub(s.penalty())
	if s.final && !s.bound.refined && s.bound.rss > 0 && !(x.RSS.Hi > 10*s.bound.rss) && !x.interpolates() {
		x.Unresolved = true
	}
	if x.RSS.Hi <= s.bound.rss && (s.bound.rss <= 1e-20*x.TSS.Hi || s.bound.refined) || x.RSS.Hi < 0 || x.interpolates() {
		x.RSS = dd.Num{}
	}
	if s.fixed.constantHeld { // R² is still about the mean
		sum := x.Sums.At(x.Y(), gram.Ones)
		x.TSS = x.TSS.Sub(sum.Mul(sum.Div(x.Sums.At(gram.Ones, gram.Ones))))
		if s.fixed.levelY {
			x.TSS = dd.Num{}
		}
	}
	if x.Constraints == nil && (x.Rank() == x.Constants() || x.TSS.Sub(x.RSS).Hi <= 1e-27*x.TSS.Hi) {
		x.TSS = x.RSS // what is explained is within the error of the sums
	}
}

func (c *callerCoef) rounded(j int) float64 {
	if size := math.Abs(c.coef[j].Hi); size <= c.errors[j].Hi && size*c.most[j] <= negligible*c.t {
		return 0
	}
	return c.coef[j].Hi
}
