package nonlinear

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/root"
)

// ProfileIntervals returns the intervals that the option Profile of package mle asked for, or NaN without that option.
// Each holds the values of a parameter that an F test would accept, with the others fitted again.
// An end that the data does not set is the parameter's bound.
func (r *Result) ProfileIntervals() (lo, hi []float64) {
	return r.orNone().found.profile.Intervals(len(r.Coef()))
}

// withProfile returns a result like r, with profile intervals at a level.
func (p *problem) withProfile(r *Result, level float64) *Result {
	endOf := func(j int, sign, critical float64) float64 { return p.traceOf(r, j).end(sign, critical) }
	found := r.found
	found.profile = infer.NewProfile(level, found.score.ErrorDF(), len(found.b), endOf)
	return newResult(found, r.model, r.Names())
}

// traceOf returns the trace of parameter j in the fit r.
func (p *problem) traceOf(r *Result, j int) trace {
	f, b := r.model.curve.family, r.found.b
	if f == nil {
		return trace{problem: p, fit: r, b: b, j: j}
	}
	if p.sketch.complete && p.sketch.reduces(p) {
		// The spread among rows that have the same x adds a constant to the loss, and so nothing to its rise.
		p = p.sketch.onPoints(p, r.model.curve)
	}
	if f.toUsualOrigin != nil && j == 0 {
		// A scale is profiled about the origin at which it is reported.
		reported := *p
		origin := cmp.Or(r.origin, f.usualOrigin())
		reported.model = &curveValues{curve: curve{family: f, origin: origin}, x: p.x, limits: p.limits}
		return trace{problem: &reported, fit: r, b: r.Coef(), j: j, ratio: math.MaxFloat64, mayChangeSign: true}
	}

	signed := p.holding(b) // which holds nothing, but has its own bounds
	for k := range f.signed {
		if b[k] > 0 {
			signed.box.lower[k] = max(p.box.lower[k], 0)
		} else if b[k] < 0 {
			signed.box.upper[k] = min(p.box.upper[k], 0)
		}
	}
	t := trace{problem: signed, fit: r, b: b, j: j, ratio: f.signed[j]}
	if f.toUsualOrigin == nil { // as a fresh start could otherwise be about another origin
		t.sketch = p.sketch
	}
	return t
}

// A trace follows parameter j out from the minimum b of a fit, and fits the others again at each value.
type trace struct {
	problem *problem
	fit     *Result
	b       []float64
	j       int

	// Unless ratio is 0, the parameter moves by factors, and an end beyond that ratio to the estimate is open.
	ratio         float64
	mayChangeSign bool // if factors take it all the way to 0, it goes on by differences

	sketch *sketch // gives starts that owe nothing to b, to look for a lower valley; may be nil

	tolerance float64 // of an end, in standard errors; 0 asks for all the digits that the fits have
}

// end returns the end of the interval on the side with that sign, or NaN if the fits fail.
func (t trace) end(sign, critical float64) float64 {
	box := &t.problem.box
	best := t.b[t.j]
	sigma := t.fit.found.profileScale()
	switch {
	case box.lower[t.j] == box.upper[t.j] || sigma == 0:
		return best
	case math.IsNaN(sigma):
		return sigma
	}
	way := t.path(sign, critical)
	end := t.follow(way, sigma, critical)
	if end == 0 && t.mayChangeSign && t.ratio != 0 {
		t.ratio = 0
		return t.end(sign, critical)
	}
	return end
}

// profileScale returns the σ against which a rise in the loss is measured.
// A robust fit has its own, as one outlier could make that of least squares as large as it liked.
func (found *record) profileScale() float64 {
	if found.robust {
		return found.sigma
	}
	return leastSquaresScale(&found.score)
}

// A path is the coordinate along which the end of an interval is sought: the parameter, or the logarithm of its size.
type path struct {
	search   root.Search
	value    func(at float64) float64 // of the parameter
	distance func(at float64) float64 // from the estimate: the difference, or the factor less 1
	bound    float64                  // the value that is reported if the search reaches its own bound
}

// path returns the way to the end on the side with that sign.
func (t trace) path(sign, critical float64) path {
	const (
		farthest = 1e7 // standard errors, beyond which an end is open
		mostLog  = 690 // whose exponential is still in range
	)
	best := t.b[t.j]
	stdErr := t.fit.StdErr()[t.j]
	if !(stdErr > 0) {
		stdErr = nudge * cmp.Or(math.Abs(best), 1)
	}
	bound := t.problem.box.upper[t.j]
	if sign < 0 {
		bound = t.problem.box.lower[t.j]
	}
	stride := sign * critical * stdErr / 2
	if t.ratio == 0 || best == 0 {
		return path{
			search:   root.Search{From: best, Stride: stride, Bound: bound, Far: farthest * stdErr},
			value:    func(at float64) float64 { return at },
			distance: func(at float64) float64 { return math.Abs(at - best) },
			bound:    bound,
		}
	}

	side := math.Copysign(1, best)
	if bound*side < 0 {
		bound = 0
	}
	from := math.Log(math.Abs(best))
	reach := math.Log(t.ratio)
	return path{
		search: root.Search{
			From:   from,
			Stride: max(-1, min(stride/best, 1)),
			Bound:  max(-mostLog, from-reach, min(math.Log(bound*side), from+reach, mostLog)),
			Far:    reach,
		},
		value:    func(at float64) float64 { return side * math.Exp(at) },
		distance: func(at float64) float64 { return math.Expm1(math.Abs(at - from)) },
		bound:    bound,
	}
}

// follow returns the value along a path at which the sum of squares has risen by (critical·sigma)².
// It returns NaN if the fits fail, as they all do once the context is done.
func (t trace) follow(way path, sigma, critical float64) float64 {
	watch := t.problem.limits.Watch
	if watch.Err() != nil {
		return math.NaN()
	}
	inside, err := t.problem.searchFrom(t.b) // the farthest fit so far that is within the interval
	if err != nil {
		return math.NaN()
	}
	least := inside.at.norm
	target := math.Hypot(least, critical*sigma)
	latest := inside
	riseFrom := func(start *search, at float64) float64 {
		if watch.Err() != nil {
			return math.NaN()
		}
		side, _, err := start.refitted(t.j, way.value(at), nil, target)
		if err != nil || !dd.Finite(side.at.norm) {
			return math.NaN()
		}
		latest = side
		return (side.at.norm - least) / sigma * ((side.at.norm + least) / sigma)
	}
	keep := func() { inside = latest }
	var level plateau
	rise := func(at float64) float64 {
		if level.reached() { // so that the search goes to its bound, with no more fits
			return 0
		}
		v := riseFrom(inside, at)
		if t.staysLevel(way.value(at)) {
			level.add(way.distance(at), v/(critical*critical))
		}
		return v
	}
	riseAfresh := func(at float64) float64 {
		if t.sketch == nil {
			return math.NaN()
		}
		fresh, err := t.freshSearch(way.value(at))
		if err != nil {
			return math.NaN()
		}
		return riseFrom(fresh, at)
	}

	way.search.Tolerance = t.tolerance
	end := infer.ProfileEnd(way.search, critical, keep, rise, riseAfresh)
	ranOut := t.staysLevel(way.value(end)) && t.hasRunOut(inside.at.b)
	if end == way.search.Bound || ranOut {
		return way.bound
	}
	return way.value(end)
}

// freshSearch returns a search from the start that the sketch gives when the parameter is held at a value.
func (t trace) freshSearch(value float64) (*search, error) {
	b := slices.Clone(t.b)
	b[t.j] = value
	start, _, err := t.sketch.start(t.problem.holding(b, t.j))
	if err != nil {
		return nil, err
	}
	return t.problem.searchFrom(start)
}
