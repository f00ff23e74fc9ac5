package mle

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
)

// Truncation hides the part of a distribution that tells its parameters apart. The likelihood can then level off
// within a few standard errors: a normal whose mean runs to −Inf becomes an exponential, and may still fit well.
// So a truncated fit measures how each parameter's profile bends, and moves that end of its interval out.

const (
	// bendLevel is the level at which an end is matched to that of the profile.
	bendLevel = 0.95

	// slightFlattening is the β of [profiler.flattening] up to which Wald's 95% interval still covers about 94%.
	slightFlattening = 0.2
)

// bends returns the infer.Shape.Bend of each parameter of the distribution d at the maximum m, on the scale of φ.
func (f *fitter) bends(d *Distribution, m maximum) []float64 {
	p := profiler{objective: f.inPhi(), best: m.search, watch: f.watch}
	from := f.model.toPhi(d.theta)
	covariance := f.model.mapCovariance(d.thetaCovariance, f.model.toPhi)
	wald, ratio := d.small.WaldCritical(bendLevel), d.small.RatioCritical(bendLevel)
	n := len(from)
	bends := make([]float64, n)
	for j := range n {
		stdErr := math.Sqrt(covariance[j*n+j])
		if !(wald*stdErr > 0) {
			continue
		}
		for _, sign := range [...]float64{-1, +1} {
			toEnd := slices.Clone(covariance[j*n : j*n+n])
			for i := range toEnd {
				toEnd[i] *= sign * wald / stdErr
			}
			if bend := 2 * p.flattening(from, toEnd, j, ratio) / d.bendCritical(); bend > math.Abs(bends[j]) {
				bends[j] = sign * bend
			}
		}
	}
	return bends
}

// flattening returns how much flatter than a parabola the profile of parameter j is, on the way from the estimate to
// the end of Wald's interval, to which toEnd is the step. It is the β of u = r/(1 − β·r), where u is the distance over
// that of Wald's end, and r is the root of the rise in −2·ln L over its critical value. So the profile's own end is at
// u = 1/(1 − β), and is open if β is 1 or more. Each round measures β where the last one put that end.
func (p *profiler) flattening(from, toEnd []float64, j int, critical float64) (beta float64) {
	const (
		maxRounds = 4
		maxSteps  = 20
		maxGrowth = 2.5  // of the distance in one round, so that each fit begins near its answer
		settled   = 1.1  // a growth that needs no further round
		leastRise = 1e-3 // of r, which keeps β finite
	)
	start := slices.Clone(from)
	for i := range start {
		start[i] += toEnd[i]
	}
	for round, u := 0, 1.0; round < maxRounds && p.watch.Err() == nil; round++ {
		at := p.objective.clamp(j, from[j]+u*toEnd[j])
		if u = (at - from[j]) / toEnd[j]; u < 0.5 { // a bound cuts the interval off well before Wald's end
			break
		}
		o := p.objective.fixing(j, at)
		s := p.feasibleSearch(o, start)
		if other := p.feasibleSearch(o, from); !(s.value.Hi >= other.value.Hi) && !math.IsNaN(other.value.Hi) {
			s = other
		}
		if math.IsNaN(s.value.Hi) || math.IsInf(s.value.Hi, 0) {
			break
		}
		s.iterate(maxSteps) // a search that stops short is used as it is
		start = s.at
		r := math.Sqrt(max(0, 2*p.best.value.Sub(s.value).Hi)) / critical
		beta = max(beta, 1/max(r, leastRise)-1/u)
		next := min(1/max(0, 1-beta), maxGrowth*u)
		if beta >= 1 || next < u*settled {
			break
		}
		u = next
	}
	return beta
}

// bendCritical returns the critical value of Wald's interval at bendLevel, which is that before any widening.
func (r *Result) bendCritical() float64 {
	return dist.Critical(bendLevel, r.small.Scale().DF)
}

// flatness returns the β of [profiler.flattening] for each parameter, or nil if none was measured.
func (r *Result) flatness() (betas []float64) {
	for _, bend := range r.bends {
		betas = append(betas, math.Abs(bend)*r.bendCritical()/2)
	}
	return betas
}

// isCurved reports whether any parameter's profile bends too much for Wald's interval.
func (r *Result) isCurved() bool {
	return slices.ContainsFunc(r.flatness(), func(beta float64) bool { return beta > slightFlattening })
}

// shapes returns the shape of each parameter's interval.
func (r *Result) shapes() []infer.Shape {
	shapes := make([]infer.Shape, len(r.coef))
	for j, bend := range r.bends {
		shapes[j].Bend = bend
	}
	for j := range shapes {
		switch {
		case r.share != nil && r.share[j]:
			shapes[j].Domain = infer.Share
		case r.positive != nil && r.positive[j]:
			shapes[j].Domain = infer.Positive
		}
	}
	return shapes
}

// openLine returns the line of a summary that names the parameters whose intervals are open at one end, or "".
func (r *Result) openLine() string {
	var open []int
	for j, beta := range r.flatness() {
		if beta >= 1 {
			open = append(open, j)
		}
	}
	if open == nil {
		return ""
	}
	return "truncation leaves the 95% interval open at one end for " + report.List(r.names, open)
}
