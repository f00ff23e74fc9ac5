package infer

import "math"

// A Skew says how the profile of a parameter in a curved model departs from Wald's straight line. Where the root of the
// rise in the sum of squares is τ·σ, the parameter is at
//
//	estimate + stdErr·(τ + Bend·τ²/2 + …)
//
// The zero value gives Wald's interval, and a Bend of NaN gives none.
type Skew struct {
	Bend      float64 `json:"bend"`
	KeepsSign bool    `json:"keeps_sign,omitempty"` // the end that is nearer to 0 is found on the log scale
}

// Skewed returns e with intervals that allow for the skew of each coefficient. It keeps the list.
func (e Estimates) Skewed(skews []Skew) Estimates {
	e.skews = skews
	return e
}

// end returns the end of the interval about an estimate at the signed critical value tau.
//
// The end towards which the profile bends moves out to τ/(1 − Bend·τ/2). That has the two terms of the series, and is
// exact if the model is linear in the reciprocal of the parameter, as in Fieller's interval. Like that, it may be
// open. The other end stays at Wald's: in simulations, drawing it in cost up to 9 points of coverage.
func (s Skew) end(estimate, stdErr, tau float64) float64 {
	plain := estimate + float64(stdErr*stretch(tau, s.Bend))
	if !s.KeepsSign {
		return plain
	}
	share := stdErr / estimate // the standard error of the logarithm, with the sign of the estimate
	bend := s.Bend - share     // as the exponential itself bends by that much
	onLogScale := estimate * math.Exp(share*stretch(tau, bend))
	switch {
	case share*tau > 0: // away from 0 either scale will do, and the wrong one overshoots
		return math.Copysign(min(math.Abs(plain), math.Abs(onLogScale)), estimate)
	case bend*tau > 0: // the parameter cannot reach 0, so take a form with the same two terms that is never open
		return estimate * math.Exp(share*math.Expm1(bend*tau)/bend)
	}
	return onLogScale
}

// stretch returns τ/(1 − bend·τ/2) if that is further from 0 than τ is, and an infinity beyond its pole.
func stretch(tau, bend float64) float64 { return tau / max(0, min(1-float64(bend*tau/2), 1)) }
