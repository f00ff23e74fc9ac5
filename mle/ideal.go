package mle

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/root"
)

// In a small sample, the likelihood of a quantile is far from a parabola, and the delta method fails in the tails.
// A profile likelihood does not, but it needs the values, which a fit does not keep. So a quantile is profiled on
// an ideal sample: one that follows the fitted distribution exactly, and is truncated and censored like the real one.
// Its likelihood has the same maximum as the real one, and much the same shape. Its size is then chosen to give the
// quantile the standard error that it really has, which allows for grouping and uneven censoring.

// fewValues is the number of uncensored values below which a quantile is profiled.
// From there on the delta method covers too, and is far quicker.
const fewValues = 200

// profilesQuantile reports whether the delta method will not do for the quantile p. It needs ten times as many values
// for a quantile that lies beyond them all, or at a limit, where it takes the shape as known.
// Truncation can curve the likelihood of any number of values.
func (d *Distribution) profilesQuantile(p float64) bool {
	m := d.small.M
	beyond := m*min(p, 1-p) < 1
	few := m < fewValues || (beyond || d.atLimit()) && m < 10*fewValues
	return d.small.Applies() && few || d.isCurved() && !d.family.model().discrete
}

// gaussLegendre has the positive nodes and the weights of Gauss's rule of 12 points, from −1 to 1.
var gaussLegendre = [...]struct{ node, weight float64 }{
	{0.1252334085114689, 0.2491470458134028},
	{0.3678314989981802, 0.2334925365383548},
	{0.5873179542866175, 0.2031674267230659},
	{0.7699026741943047, 0.1600783285433462},
	{0.9041172563704749, 0.1069393259953184},
	{0.9815606342467192, 0.0471753363865118},
}

// idealSample returns a sample of weight 1 that follows l within a window, with the given shares of it censored in
// each tail. The values between are the nodes of a quadrature, on the scale of a normal variate.
func idealSample(m *model, l law, window interval, censored tails) *sample {
	s := newSample(window, parallel.Limits{Workers: 1})
	quantile := func(p float64) float64 {
		if s.truncated {
			return m.quantileWithin(l, window, p)
		}
		finder := quantileFinder{model: m, p: p, byNewton: true, latest: l.mean()}
		return finder.in(l)
	}
	s.addRange(interval{window.lo, quantile(censored.below), censored.below}, 1, true)
	s.addRange(interval{quantile(1 - censored.above), window.hi, censored.above}, 1, true)
	from, to := -math.Sqrt2*math.Erfcinv(2*censored.below), math.Sqrt2*math.Erfcinv(2*censored.above)
	middle, half := (from+to)/2, (to-from)/2
	for _, g := range gaussLegendre {
		for _, z := range [...]float64{middle - half*g.node, middle + half*g.node} {
			weight := half * g.weight * kernel.Exp(standardNormal.logDensity(z))
			s.addExact(quantile(math.Erfc(-z/math.Sqrt2)/2), weight, 1, true)
		}
	}
	return s
}

// quantileWithin returns the quantile p of the part of l that lies in a window, however far into a tail that is.
func (m *model) quantileWithin(l law, window interval, p float64) float64 {
	lo, hi := max(window.lo, m.support.lo, -math.MaxFloat64), min(window.hi, m.support.hi, math.MaxFloat64)
	logInside := m.logProbability(l, window.lo, window.hi)
	return root.Bisect(func(x float64) float64 {
		switch {
		case x <= lo:
			return -p
		case x >= hi:
			return 1 - p
		}
		return kernel.Exp(m.logProbability(l, window.lo, x)-logInside) - p
	}, lo, hi)
}

// An idealProfile is the profile likelihood of a quantile, on the ideal sample of a fit.
type idealProfile struct {
	objective objective                  // the sample's log-likelihood, in θ or in φ
	toTheta   func([]float64) []float64  // from the objective's coordinates
	estimate  []float64                  // in those coordinates,
	top       dd.Num                     // and the log-likelihood there
	size      float64                    // the number of values that the sample stands for
	offset    func(at []float64) float64 // of the quantile from its estimate, in standard errors
	mayBeOpen bool                       // the likelihood may level off, so that an interval has no end
}

// newIdealProfile returns the profile of the quantile that has a position on some scale, with that standard error.
// It reports whether float64 can hold the ideal sample.
func (d *Distribution) newIdealProfile(position func(theta []float64) float64, stdErr float64) (*idealProfile, bool) {
	m := d.family.model()
	f := fitter{model: m, coordinates: coordinates{model: m, frame: d.frame, bounds: d.bounds}}
	frame, window := d.frame, wholeLine
	if d.bends != nil {
		window = d.window
	}
	if m.support == wholeLine { // a far centre would round the values
		window.lo, window.hi = window.lo-frame.centre, window.hi-frame.centre
		frame.centre = 0
	}

	// A sample says nothing of the shape of a tail beyond its last value, so the ideal one is censored about there.
	const unseenValues = 0.25 // in each tail; this is empirical
	size := d.small.M / (1 - d.censored.below - d.censored.above)
	unseen := max(unseenValues/size, 1e-4) // as far out as the quadrature is accurate
	censored := tails{max(d.censored.below, unseen), max(d.censored.above, unseen)}
	s := idealSample(m, m.at(&frame, d.theta), window, censored)
	f.inTheta = m.objective(s)
	f.inTheta.logLik, _ = m.likelihood(s, &frame)

	p := &idealProfile{objective: f.inTheta, toTheta: slices.Clone[[]float64], estimate: d.theta, size: size}
	p.mayBeOpen = d.isCurved()
	if m.mix == 0 || d.bounds.restrictive() { // bounds are a box only in φ
		p.objective = f.inPhi()
		p.toTheta = m.toTheta
		p.estimate = m.toPhi(d.theta)
	}
	centre := position(d.theta)
	p.offset = func(at []float64) float64 { return (position(p.toTheta(at)) - centre) / stdErr }
	p.top, _ = p.objective.logLik(p.estimate)
	p.matchSize(d.stdErr)
	if m.limit != "" { // near the limit no slope shows, and the quantile is all but the limit's
		start := phiClearOfLimit + max(0, kernel.Log(p.size/fewValues)/2) // the error of 1/df falls as 1/√size
		p.estimate = slices.Clone(p.estimate)
		p.estimate[0] = min(p.estimate[0], start)
		p.objective.upper[0] = p.objective.clamp(0, start+phiClearOfLimit)
	}
	return p, dd.Finite(p.top.Hi)
}

// matchSize sets the size at which the quantile has its real standard error.
// That error allows only for the parameters that have one of their own, in stdErr.
func (p *idealProfile) matchSize(stdErr []float64) {
	o := p.objective
	for j, se := range stdErr {
		if !(se > 0) {
			o = o.fixing(j, p.estimate[j])
		}
	}
	covariance, ok := newSearch(o, p.estimate, unitSpan).inverseInformation()
	if !ok {
		return
	}
	if forOneValue := deltaStdErr(p.offset, p.estimate, covariance); forOneValue > 0 {
		p.size = forOneValue * forOneValue
	}
}

// end returns the farthest offset, on the side of sign, at which −2·ln L has risen by the square of a critical value.
//
// It is a barrier method, which needs no coordinates in which the quantile is a parameter. Let r be the root of the
// rise over the critical value, and v = asinh(sign·offset/critical), which is nearly linear in r even where the quantile
// grows exponentially. Wherever v + μ·ln(1 − r²) is greatest, v is as great as it can be for that r, and dv/dr is
// 2μr/(1 − r²). So μ falls until r is nearly 1, and that slope leads the rest of the way.
func (p *idealProfile) end(sign, critical float64) float64 {
	const (
		maxRounds = 8
		maxSteps  = 50
		nearOne   = 0.03 // the last stretch then errs by about the square of this
		farOut    = 4    // a v that is 27 times as far as Wald's end, beyond which a level profile is taken to be open
	)
	squareOfR := func(at []float64) float64 {
		value, _ := p.objective.logLik(at)
		return max(0, 2*p.size*p.top.Sub(value).Hi) / (critical * critical)
	}
	v := func(at []float64) float64 { return math.Asinh(sign * p.offset(at) / critical) }
	mu := 0.2
	open := false
	barred := p.objective
	barred.logLik = func(at []float64) (dd.Num, float64) {
		if open { // which ends the search
			return undefined()
		}
		barrier := mu * math.Log1p(-squareOfR(at))
		if !dd.Finite(barrier) {
			return undefined()
		}
		gain := v(at)
		if !dd.Finite(gain) {
			return undefined()
		}
		open = p.mayBeOpen && gain > farOut
		return dd.Sum(gain, barrier), 1 + math.Abs(gain) - barrier
	}
	s := newSearch(barred, p.estimate, func(int) float64 { return min(1, critical/math.Sqrt(p.size)) })
	if !dd.Finite(s.value.Hi) { // the level is so low that the start is beyond it, and a parabola will do
		return sign * critical
	}
	for round := 1; ; round++ {
		err := s.iterate(maxSteps) // a search that stops short goes on in the next round
		onRidge := p.mayBeOpen && err == errRunaway
		if open || onRidge && round == maxRounds {
			return sign * math.Inf(1)
		}
		if onRidge {
			continue
		}
		r := math.Sqrt(squareOfR(s.at))
		if 1-r < nearOne || round == maxRounds {
			return sign * critical * math.Sinh(v(s.at)+2*mu*r/(1+r))
		}
		mu *= max(0.1, nearOne/2/(1-r))
		s.moveTo(s.at)
	}
}
