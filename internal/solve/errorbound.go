package solve

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// An errorBound says how far a solution can be from the exact one, γ*.
type errorBound struct {
	// forward is at least ‖Z(γ − γ*)‖, the length of the error in the fitted
	// values. Then |γⱼ − γ*ⱼ| ≤ sensitivity[j]·forward.
	forward float64
	// contraction: a solve by the factors is off by at most this share of its own answer, in the same norm.
	contraction                float64
	rss                        float64
	refined                    bool    // from the rows
	noise                      float64 // the forward error that refinement in double-double cannot remove
	forwardAtNoise, rssAtNoise bool    // no further such pass could lower that bound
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
	x, sensitivity := &s.solution, s.system.byColumn
	rounding := eliminationError * float64(x.Y()+2) // for every column, and once more for the division
	if x.Precision == model.Float64Sums {           // and otherwise rough factors are polished
		rounding = 3 * dd.U * float64(x.Y()+2) // once to eliminate, and once for each triangle that a solve applies
	}
	e := func(j int) float64 { return math.Sqrt(x.Sums.Axes[j].Err + rounding*x.Sums.Square(j)) }
	a, b, sensitivities := 0.0, e(x.Y()), 0.0
	for _, j := range s.system.unknowns {
		ej := e(j)
		a, b, sensitivities = a+ej*sensitivity[j], b+ej*math.Abs(x.Gamma[j].Hi), sensitivities+sensitivity[j]
	}
	for _, j := range x.Held() {
		b += e(j) * math.Abs(x.Gamma[j].Hi)
	}
	cramer, terms := cramerTerms*s.system.CramerError, x.termSum()
	s.bound = errorBound{forward: math.Inf(1), contraction: 1, rss: b*b + cramer*terms*terms}
	if a*a < 0.5 {
		// The terms of an answer of length 1 add up to at most 2·Σ sensitivity, as no column is longer than 2.
		s.bound.contraction = a*a/(1-a*a) + 2*cramer*sensitivities
		s.bound.forward = a*b/(1-a*a) + cramer*terms
		s.bound.rss += s.bound.forward * s.bound.forward
	}
	c := &s.caller
	c.least, c.most = gram.Zeroed(c.least, x.Y()), gram.Zeroed(c.most, x.Y())
	x.Lengths(c.least, c.most)
}

// termSum is ‖y‖ + Σ|γⱼ|·‖zⱼ‖: the size of what cancels in a residual.
func (x *Solution) termSum() float64 {
	sum := math.Sqrt(x.Sums.Square(x.Y()))
	for j, g := range x.Gamma {
		sum += math.Abs(g.Hi) * math.Sqrt(x.Sums.Square(j))
	}
	return sum
}

// gammaError is the most by which γⱼ can be off.
func (s *Solver) gammaError(j int) float64 {
	if s.system.byColumn[j] == 0 {
		return 0
	}
	return s.system.byColumn[j] * s.bound.forward
}

// callerCoef is γ in the caller's columns, in the units of Basis.ToCaller.
type callerCoef struct {
	coef, errors []dd.Num
	least, most  []float64 // bounds on the lengths of the columns
	t, centredT  float64   // the contract's T, for the caller's columns and for the centred ones
}

func (c *callerCoef) allDigits() bool {
	for j, e := range c.errors {
		if e.Hi > withinUlp*math.Abs(c.coef[j].Hi) {
			return false
		}
	}
	return true
}

// conversionError is the rounding of Basis.ToCaller, as a share of each term: 256u², or some twenty dd.AddMul.
// A centred column adds 18u² for each power in it, so it has that much again for each 14.
const conversionError = 0x1p-98

// convert brings s.caller up to date with γ and its bound.
func (s *Solver) convert() {
	x, c := &s.solution, &s.caller
	c.coef, c.errors = append(c.coef[:0], x.Gamma...), gram.Zeroed(c.errors, len(x.Gamma))
	c.centredT = math.Sqrt(centred(&x.Basis, x.Y()))
	for j, g := range x.Gamma {
		size, rounding := math.Abs(g.Hi), conversionError
		if x.Model.Centred(j) {
			rounding *= 1 + float64(x.Model.Degree(j))/14
		}
		c.errors[j].Hi = min(s.gammaError(j), 1e100) + rounding*size // 1e100 keeps an infinite bound from making NaN
		if j != gram.Ones {
			c.centredT = max(c.centredT, size*math.Sqrt(centred(&x.Basis, j)))
		}
	}
	x.CoefToCaller(c.coef)
	x.ErrorsToCaller(c.errors)
	c.t = math.Sqrt(x.ColumnUncentred(x.Y()))
	for j, v := range c.coef {
		c.t = max(c.t, math.Abs(v.Hi)*c.least[j])
	}
}

// A verdict is how the bounds meet rule 1.
type verdict int

const (
	uncertain  verdict = iota
	smallTerms         // some coefficient is known only to be off by a term too small to matter
	allDigits
)

// judge applies rule 1, both in the caller's columns and in the centred ones, so that an origin changes nothing.
func (s *Solver) judge() verdict {
	x, c, v, tolerance := &s.solution, &s.caller, allDigits, s.tolerance()
	for _, j := range s.system.unknowns {
		if e := s.gammaError(j); e > withinUlp*math.Abs(x.Gamma[j].Hi) {
			if e*math.Sqrt(centred(&x.Basis, j)) > tolerance*c.centredT {
				return uncertain
			}
			v = smallTerms
		}
	}
	for j, e := range c.errors {
		if e.Hi > withinUlp*math.Abs(c.coef[j].Hi) && e.Hi*c.most[j] > negligible*c.t {
			return uncertain
		}
	}
	return v
}

// tolerance is the share of T that is too small to matter. T speaks of the heaviest
// rows, and a column may rest on the lightest, so their weights shrink it once they are known.
func (s *Solver) tolerance() float64 {
	if !s.lightest.known {
		return negligible
	}
	return dd.Ldexp(negligible, min(0, s.lightest.root-s.solution.Sums.WeightExp/2+typicalWeights))
}

// typicalWeights is log₂ of the ratio of √Σw to the least √w that is taken as no concern: that of a million equal rows.
const typicalWeights = 10

// knowsRSS reports whether the residual sum of squares is good to its last digit.
func (s *Solver) knowsRSS() bool {
	return s.bound.rss <= dd.U*s.solution.RSS.Hi || s.solution.interpolates()
}
