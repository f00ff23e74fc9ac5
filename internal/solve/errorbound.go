package solve

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// An errorBound says how far a solution can be from the exact one, γ*.
type errorBound struct {
	// forward is at least ‖Z(γ − γ*)‖, the length of the error in the fitted
	// values. Then |γⱼ − γ*ⱼ| ≤ sensitivity[j]·forward.
	forward float64
	// contraction is the most by which a solve by the factors is off, as a share of its own answer, in the same norm.
	contraction float64
	// rss bounds the error in the residual sum of squares.
	rss float64

	refined        bool    // the solution has been corrected from the rows
	noise          float64 // the forward error that refinement in double-double cannot remove
	forwardAtNoise bool    // no further pass in double-double could lower the forward bound
	rssAtNoise     bool    // no further pass in double-double could lower the bound on the RSS
}

// The two ways in which a coefficient meets rule 1 of the contract.
const (
	// negligible is an error, as a share of T, in a term too small to matter. Twice it is
	// still below the contract's 1e-18, which allows for a coefficient that is then set to 0.
	negligible = 0.4e-18
	// withinUlp is a relative error that leaves the rounded value within one ulp. Half an
	// ulp is at least 2⁻⁵⁴ of the value; a quarter of that allows for the rounding of the bounds.
	withinUlp = 0x1p-56
)

// eliminationError is what a column adds to the error of each entry of G, as a share of
// the lengths of its two columns: elimination updates the entry by one dd.AddMul.
const eliminationError = 12 * dd.U2

// cramerTerms is the most unknowns that Cramer's rule takes. It moves the term of each by at most CramerError·termSum.
const cramerTerms = 3

// boundFirst bounds the error of the first answer.
//
// The sums and the elimination perturb entry (i, j) by at most eᵢeⱼ. The
// perturbed equations leave a residual of at most eᵢ·B in row i, for
// B = e_y + Σ eⱼ|γⱼ|, and a unit residual in row i moves the fitted values by
// sensitivity[i]. So the forward error is at most A·B/(1 − A²), for
// A = Σ eᵢ·sensitivity[i], and the RSS is off by B² and by the square of that.
func (s *Solver) boundFirst() {
	x := &s.solution
	rounding := x.factoringError()
	e := func(j int) float64 { return math.Sqrt(x.Sums.Axes[j].Err + rounding*x.Sums.Square(j)) }

	var a, sensitivities float64
	b := e(x.Y())
	for _, j := range s.system.unknowns {
		ej, sensitivity := e(j), s.system.byColumn[j]
		a += ej * sensitivity
		b += ej * math.Abs(x.Gamma[j].Hi)
		sensitivities += sensitivity
	}
	for _, j := range x.Held() {
		b += e(j) * math.Abs(x.Gamma[j].Hi)
	}
	cramer := cramerTerms * s.system.CramerError
	terms := x.termSum()

	s.bound = errorBound{forward: math.Inf(1), contraction: 1, rss: b*b + cramer*terms*terms}
	if a*a < 0.5 { // otherwise A²/(1 − A²) is at least 1, and proves nothing
		// The terms of an answer of length 1 add up to at most 2·Σ sensitivity, as no column is longer than 2.
		s.bound.contraction = a*a/(1-a*a) + 2*cramer*sensitivities
		s.bound.forward = a*b/(1-a*a) + cramer*terms
		s.bound.rss += s.bound.forward * s.bound.forward
	}
	s.caller.findLengths(x)
}

// termSum returns ‖y‖ + Σ|γⱼ|·‖zⱼ‖: the size of what cancels in a residual.
func (x *Solution) termSum() float64 {
	sum := math.Sqrt(x.Sums.Square(x.Y()))
	for j, g := range x.Gamma {
		sum += math.Abs(g.Hi) * math.Sqrt(x.Sums.Square(j))
	}
	return sum
}

// gammaError returns the most by which γⱼ can be off.
func (s *Solver) gammaError(j int) float64 {
	if s.system.byColumn[j] == 0 { // not an unknown, and the forward bound may be infinite
		return 0
	}
	return s.system.byColumn[j] * s.bound.forward
}

// A callerCoef is γ and its error bound in the caller's columns, in the units of [model.Basis.ToCaller].
type callerCoef struct {
	coef        []dd.Num
	bounds      []dd.Num  // on the error of each coefficient; only Hi is used
	least, most []float64 // bounds on the lengths of the columns
	t           float64   // the contract's T
	centredT    float64   // T for the centred columns
}

// findLengths sets the bounds on the lengths of x's columns.
func (c *callerCoef) findLengths(x *Solution) {
	c.least = gram.Zeroed(c.least, x.Y())
	c.most = gram.Zeroed(c.most, x.Y())
	x.Lengths(c.least, c.most)
}

// lacksDigits reports whether coefficient j may be off by more than an ulp.
func (c *callerCoef) lacksDigits(j int) bool {
	return c.bounds[j].Hi > withinUlp*math.Abs(c.coef[j].Hi)
}

// allDigits reports whether every coefficient is certain to an ulp.
func (c *callerCoef) allDigits() bool {
	for j := range c.bounds {
		if c.lacksDigits(j) {
			return false
		}
	}
	return true
}

const (
	// conversionError is the rounding of Basis.ToCaller, as a share of each term: 256u², or some twenty dd.AddMul.
	conversionError = 0x1p-98
	// powersPerConversion is how many powers in a centred column add conversionError again, at 18u² each.
	powersPerConversion = 14
	// largestBound stands for an infinite bound, which would make NaN when it is multiplied by 0.
	largestBound = 1e100
)

// convert brings s.caller up to date with γ and its bound.
func (s *Solver) convert() {
	x, c := &s.solution, &s.caller
	c.coef = append(c.coef[:0], x.Gamma...)
	c.bounds = gram.Zeroed(c.bounds, len(x.Gamma))
	c.centredT = x.centredLength(x.Y())
	for j, g := range x.Gamma {
		rounding := conversionError
		if x.Model.Centred(j) {
			rounding *= 1 + float64(x.Model.Degree(j))/powersPerConversion
		}
		size := math.Abs(g.Hi)
		c.bounds[j].Hi = min(s.gammaError(j), largestBound) + rounding*size
		if j != gram.Ones {
			c.centredT = max(c.centredT, size*x.centredLength(j))
		}
	}
	x.CoefToCaller(c.coef)
	x.BoundsToCaller(c.bounds)
	c.t = math.Sqrt(x.ColumnUncentred(x.Y()))
	for j, v := range c.coef {
		c.t = max(c.t, math.Abs(v.Hi)*c.least[j])
	}
}

// A verdict says how the bounds meet rule 1.
type verdict int

const (
	uncertain  verdict = iota // they do not
	smallTerms                // some coefficient is known only to be off by a term too small to matter
	allDigits                 // every working coefficient is within an ulp
)

// judge applies rule 1, both in the caller's columns and in the centred ones, so that an origin changes nothing.
func (s *Solver) judge() verdict {
	x, c := &s.solution, &s.caller
	tolerance := s.tolerance()
	result := allDigits
	for _, j := range s.system.unknowns {
		if bound := s.gammaError(j); bound > withinUlp*math.Abs(x.Gamma[j].Hi) {
			if bound*x.centredLength(j) > tolerance*c.centredT {
				return uncertain
			}
			result = smallTerms
		}
	}
	for j, bound := range c.bounds {
		if c.lacksDigits(j) && bound.Hi*c.most[j] > negligible*c.t {
			return uncertain
		}
	}
	return result
}

// tolerance returns the share of T that is too small to matter. T speaks of the heaviest
// rows, and a column may rest on the lightest, so their weights shrink it once they are known.
func (s *Solver) tolerance() float64 {
	// typicalWeights is log₂ of the ratio of √Σw to the least √w that is of no concern: that of a million equal rows.
	const typicalWeights = 10
	if !s.lightest.known {
		return negligible
	}
	return dd.Ldexp(negligible, min(0, s.lightest.root-s.solution.Sums.WeightExp/2+typicalWeights))
}

// knowsRSS reports whether the residual sum of squares is good to its last digit.
func (s *Solver) knowsRSS() bool {
	return s.bound.rss <= dd.U*s.solution.RSS.Hi || s.solution.interpolates()
}
