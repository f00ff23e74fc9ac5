package nonlinear

import (
	"math"
	"slices"
)

// A plateau tells when a profile has levelled off inside its interval, so that the end is open. To follow it further
// would cost a fit for each stride, and could find a false end where a parameter leaves the range of float64.
type plateau struct {
	distance float64 // from the estimate, of the latest point
	share    float64 // the rise there, over that at which the interval ends
	since    float64 // the distance from which the profile has been level
}

// add takes the next point of the profile.
func (p *plateau) add(distance, share float64) {
	const (
		slight = 0.02 // of the rise that is left: a dozen such strides, which go as far as any search, would not use it up
		steady = 0.1  // of the rise so far, which near the estimate is slight too, but grows with the distance
	)
	change := share - p.share
	level := distance > 2*p.distance && math.Abs(change) < slight*(1-share) && change < steady*share
	if !level {
		p.since = distance
	}
	p.distance, p.share = distance, share
}

// reached reports whether the profile has levelled off. A short level stretch could be the top of a hump.
func (p *plateau) reached() bool {
	const longStretch = 8 // the factor by which the distance has grown; empirical
	return p.distance > longStretch*p.since
}

// staysLevel reports whether the profile, if it is level at a value of the parameter, is level from there on. That is
// so for a built-in curve, which is then at a limit such as a step or a power. But a curve that moves through a gap in
// x may yet meet a row, and another parameter may yet meet a bound. Nothing is known of a model of the caller's.
func (t trace) staysLevel(value float64) bool {
	f, span := t.fit.model.curve.family, t.problem.data.span
	if f == nil || t.problem.box.bounded {
		return false
	}
	return !slices.Contains(f.places, t.j) || value < span[0] || value > span[1]
}

// hasRunOut reports whether some parameter of b has run from its estimate to the end of the range of float64.
// The loss may then rise only because that parameter can go no further.
func (t trace) hasRunOut(b []float64) bool {
	const mostLog = 600 // of the factor by which a parameter has changed, where a change from 1 overflows at 710
	f := t.problem.family
	for j, v := range b {
		if f.isLinear(j) && f.isLinear(t.j) { // a height runs out as the shape nears a limit, which suits any offset
			continue
		}
		if v != 0 && t.b[j] != 0 && math.Abs(math.Log(math.Abs(v))-math.Log(math.Abs(t.b[j]))) > mostLog {
			return true
		}
	}
	return false
}
