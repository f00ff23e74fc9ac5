package mle

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// The search for a distribution works in coordinates φ, which are 0 at a first guess and know nothing of the data's
// units or origin. A positive parameter is unit·exp(φ), and any other is origin + unit·φ.
//
// A family's own functions take θ, which is φ except that θ₁ = φ₀ + mix·φ₁ where the model's mix is not 0. That makes
// θ₁ the coordinate of the mean, whose estimate is nearly uncorrelated with that of the shape.

// A frame is the first guess at a distribution, from which φ is measured.
type frame struct {
	centre         float64 // a typical x
	origins, units [3]float64
}

const (
	// infinite stands for an infinite df or size, from which it differs by less than any rounding error.
	infinite = 1e40

	// nearlyInfinite is the least df or size that is reported as +Inf.
	nearlyInfinite = infinite / 1e6
)

// bounds are the caller's bounds on a family's parameters. Those of a fixed parameter are equal.
type bounds struct{ lower, upper []float64 }

// restrictive reports whether there is an upper bound, or a lower one above 0.
func (b bounds) restrictive() bool {
	positive := func(v float64) bool { return v > 0 }
	return slices.ContainsFunc(b.lower, positive) || slices.ContainsFunc(b.upper, dd.Finite)
}

// surround reports whether every parameter is strictly within its bounds.
func (b bounds) surround(parameters []float64) bool {
	for j, v := range parameters {
		if !(v > b.lower[j] && v < b.upper[j]) {
			return false
		}
	}
	return true
}

// touches reports whether a value of parameter j is one of its finite bounds.
func (b bounds) touches(j int, value float64) bool {
	return dd.Finite(value) && (value == b.lower[j] || value == b.upper[j])
}

// ifAny returns the bounds, or the zero value if none is finite.
func (b bounds) ifAny() bounds {
	if slices.ContainsFunc(b.lower, dd.Finite) || slices.ContainsFunc(b.upper, dd.Finite) {
		return b
	}
	return bounds{}
}

// free returns the number of parameters that are not fixed.
func (b bounds) free() (n int) {
	for j := range b.lower {
		if b.lower[j] < b.upper[j] {
			n++
		}
	}
	return n
}

// coordinates convert between a family's parameters and φ.
type coordinates struct {
	model  *model
	frame  frame
	bounds bounds
}

// phi returns the coordinate at which parameter j has that value.
func (c *coordinates) phi(j int, value float64) float64 {
	switch {
	case !c.model.positive[j]:
		return (value - c.frame.origins[j]) / c.frame.units[j]
	case value <= 0:
		return math.Inf(-1)
	}
	return kernel.LogRatio(value, c.frame.units[j])
}

// parameter returns the value of parameter j at a coordinate. At a bound or a limit, that is exact.
func (c *coordinates) parameter(j int, phi float64) float64 {
	value := c.frame.origins[j] + c.frame.units[j]*phi
	if c.model.positive[j] {
		value = c.frame.units[j] * kernel.Exp(phi)
	}
	switch {
	case j == 0 && value > nearlyInfinite && c.model.limit != "":
		return math.Inf(1)
	case phi == c.phi(j, c.bounds.lower[j]) && dd.Finite(phi):
		return c.bounds.lower[j]
	case phi == c.phi(j, c.bounds.upper[j]):
		return c.bounds.upper[j]
	}
	return value
}

// parameters returns all the parameters at a point φ.
func (c *coordinates) parameters(phi []float64) []float64 {
	coef := make([]float64, len(phi))
	for j := range coef {
		coef[j] = c.parameter(j, phi[j])
	}
	return coef
}

// toPhi returns the point θ as a new φ.
func (m *model) toPhi(theta []float64) []float64 {
	phi := slices.Clone(theta)
	if m.mix != 0 {
		phi[1] = (theta[1] - theta[0]) * m.mix
	}
	return phi
}

// toTheta returns the point φ as a new θ.
func (m *model) toTheta(phi []float64) []float64 {
	theta := slices.Clone(phi)
	if m.mix != 0 {
		theta[1] = phi[0] + m.mix*phi[1]
	}
	return theta
}

// mapCovariance returns A·C·Aᵀ for a covariance C, where A is the linear map toPhi or toTheta.
func (m *model) mapCovariance(c []float64, a func([]float64) []float64) []float64 {
	if m.mix == 0 {
		return slices.Clone(c)
	}
	for range 2 { // map the rows of the 2×2 matrix, and transpose it
		first, second := a(c[:2]), a(c[2:])
		c = []float64{first[0], second[0], first[1], second[1]}
	}
	return c
}
