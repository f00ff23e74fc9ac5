package mle

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

var gevModel = model{
	name:        "GEV",
	names:       []string{"location", "scale", "xi"},
	positive:    []bool{false, true, false},
	support:     wholeLine,
	floors:      []float64{math.Inf(-1), -25, -1}, // below ξ = −1 the likelihood has no bound
	otherStarts: [][]float64{{0, 2, 0}, {0, 0.5, 0.3}, {0, 1, -0.3}, {0, 8, 0}},
	guess: func(_ *sample, typical batch) frame { // roughly the member with ξ = 0 that has these quartiles
		median, spread := quartiles(typical)
		location, scale := median-spread/4, spread/1.4
		return frame{centre: location, origins: [3]float64{location}, units: [3]float64{scale, scale, 1}}
	},
	at: func(f *frame, theta []float64) law {
		return &locationScale{
			standard: standardGEV{theta[2]},
			centre:   f.centre,
			location: f.units[0] * theta[0],
			scale:    f.units[1] * kernel.Exp(theta[1]),
		}
	},
	exact: gevLikelihood,
}

func gevLikelihood(s *sample, f *frame) (logLikelihood, float64) {
	var location, perScale, xi float64 // at the latest θ
	terms := func(out, x []float64) {  // exp(−L) + (1 + ξ)·L, for the L of standardGEV
		for i, v := range x {
			out[i] = ((v - f.centre) - location) * perScale * xi
		}
		log1ps(out)
		minusL := blockPool.Get().(*[kernel.Rows]float64)
		defer blockPool.Put(minusL)
		for i, v := range out {
			minusL[i] = -v / xi
		}
		kernel.Exps(out, minusL[:len(out)])
		kernel.AddScaled(out, -1-xi, minusL[:])
	}
	sum := s.smoothSum(terms)
	varying := func(theta []float64) dd.Num {
		location = f.units[0] * theta[0]
		perScale = kernel.Exp(-theta[1]) / f.units[1]
		xi = cmp.Or(theta[2], negligibleXi)
		return sum(-1).Plus(-s.exactWeight * theta[1])
	}
	return varying, -s.exactWeight * kernel.Log(f.units[1])
}

// negligibleXi is a ξ that differs from 0 by less than any rounding error, and yet can be divided by.
const negligibleXi = 1e-100

// standardGEV is the generalised extreme value distribution: P(Z ≤ z) = exp(−exp(−L)), for L = ln(1 + ξz)/ξ.
// L is called the Gumbel variate, as it has Gumbel's distribution, which is the one with ξ = 0.
type standardGEV struct{ xi float64 }

var standardGumbel = standardGEV{xi: 0}

// toGumbel returns L, which is infinite beyond the end of the support.
func (e standardGEV) toGumbel(z float64) float64 {
	if math.Abs(e.xi) < negligibleXi {
		return z
	}
	return math.Log1p(max(e.xi*z, -1)) / e.xi
}

// fromGumbel returns the z whose Gumbel variate is l.
func (e standardGEV) fromGumbel(l float64) float64 {
	if math.Abs(e.xi) < negligibleXi {
		return l
	}
	return math.Expm1(e.xi*l) / e.xi
}

func (e standardGEV) logDensity(z float64) float64 {
	l := e.toGumbel(z)
	if math.IsInf(l, 0) {
		return math.Inf(-1)
	}
	return -(1+e.xi)*l - kernel.Exp(-l)
}

func (e standardGEV) logTails(z float64) (below, above float64) {
	l := e.toGumbel(z)
	below = -kernel.Exp(-l)
	if l > 40 { // the upper tail is exp(−l), to within rounding
		return below, -l
	}
	return below, logOneMinusExp(below)
}

func (e standardGEV) quantile(p float64) float64 { return e.fromGumbel(-kernel.Log(-kernel.Log(p))) }
func (e standardGEV) draw(r *rand.Rand) float64  { return e.fromGumbel(-kernel.Log(r.ExpFloat64())) }
func (e standardGEV) meanOfExp(float64) float64  { return math.NaN() }

func (e standardGEV) mean() float64 {
	const euler, zeta3 = 0.5772156649015329, 1.2020569031595942
	switch {
	case e.xi >= 1:
		return math.Inf(1)
	case math.Abs(e.xi) < 1e-4: // ln Γ(1 − ξ)/ξ, by its series
		return e.fromGumbel(euler + e.xi*(math.Pi*math.Pi/12+e.xi*zeta3/3))
	}
	return (math.Gamma(1-e.xi) - 1) / e.xi
}
