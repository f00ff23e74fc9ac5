package infer

import (
	"cmp"
	"math"
)

// A Shape says how the interval of a coefficient departs from Wald's, which the zero value gives.
//
// Where the root of the rise in the loss is τ·σ, the coefficient's profile is at
//
//	estimate + stdErr·(τ + Bend·τ²/2 + …)
//
// A Bend of NaN gives no interval.
type Shape struct {
	Domain Domain  `json:"domain,omitempty"`
	Bend   float64 `json:"bend"`

	// Down, unless it is 0, multiplies the distance to the lower end. It is for an error that the standard error leaves
	// out, and that can only have raised the estimate.
	Down float64 `json:"down,omitempty"`
}

// A Domain says which values a coefficient can have, and so on what scale its interval is made.
// Saved estimates hold these numbers.
type Domain int

const (
	Unlimited Domain = iota
	Positive         // the log scale, on which the Bend is taken too; there is no test of being 0
	Share            // the log odds of the share of the way between two bounds, as for a probability
	OneSign          // the log scale for the end that is nearer to 0
)

// end returns the end of the interval about an estimate at the signed critical value tau. Only a Share reads the bounds.
func (s Shape) end(estimate, stdErr, tau, lower, upper float64) float64 {
	if tau < 0 {
		tau *= cmp.Or(s.Down, 1)
	}
	switch s.Domain {
	case Positive:
		return estimate * math.Exp(stretch(tau, s.Bend)*(stdErr/estimate))
	case Share:
		below, above := estimate-lower, upper-estimate
		factor := math.Exp(math.Abs(tau)*stdErr/below + math.Abs(tau)*stdErr/above)
		if tau < 0 {
			return lower + (below+above)/(1+above/below*factor)
		}
		return upper - (below+above)/(1+below/above*factor)
	case OneSign:
		return s.endWithSign(estimate, stdErr, tau)
	}
	return estimate + float64(stdErr*stretch(tau, s.Bend))
}

// endWithSign is [Shape.end] for a coefficient that cannot change its sign.
func (s Shape) endWithSign(estimate, stdErr, tau float64) float64 {
	share := stdErr / estimate // the standard error of the logarithm, with the sign of the estimate
	bend := s.Bend - share     // as the exponential itself bends by that much
	onLogScale := estimate * math.Exp(share*stretch(tau, bend))
	switch {
	case share*tau > 0: // away from 0 either scale will do, and the wrong one overshoots
		plain := estimate + float64(stdErr*stretch(tau, s.Bend))
		return math.Copysign(min(math.Abs(plain), math.Abs(onLogScale)), estimate)
	case bend*tau > 0: // the parameter cannot reach 0, so take a form with the same two terms that is never open
		return estimate * math.Exp(share*math.Expm1(bend*tau)/bend)
	}
	return onLogScale
}

// stretch returns how many standard errors from its estimate an interval ends, at the signed critical value tau.
//
// The end towards which the profile bends moves out to τ/(1 − bend·τ/2). That has the two terms of the series, and is
// exact if the model is linear in the reciprocal of the parameter, as in Fieller's interval. Like that, it is open
// beyond its pole. The other end stays at Wald's: in simulations, drawing it in cost up to 9 points of coverage.
func stretch(tau, bend float64) float64 {
	if bend == 0 { // where tau may be infinite
		return tau
	}
	return tau / max(0, min(1-float64(bend*tau/2), 1))
}
