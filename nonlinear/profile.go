package nonlinear

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/root"
)

// ProfileIntervals returns the intervals that the option Profile of package mle asked for, or NaN without that. Each holds the values
// of a parameter that an F test would accept, with the others fitted again. An end that the data does not set is the parameter's bound.
func (r *Result) ProfileIntervals() (lo, hi []float64) {
	return r.orNone().profile.Intervals(len(r.Coef()))
}

// profiled gives a fit that has succeeded its profile, if the options ask for one.
func (p *problem) profiled(r *Result, err error) (*Result, error) {
	if err == nil && p.opts.Has(option.Profile) {
		r.profile = infer.NewProfile(p.opts.Level, r.score.ErrorDF(), len(r.b), func(j int, sign, critical float64) float64 {
			return trace{problem: p, fit: r, b: r.b, j: j}.end(sign, critical)
		})
	}
	return r, err
}

// profileFamily profiles a scale about the origin at which it is reported, and keeps the signs that the family needs.
func (p *problem) profileFamily(r *Result, x []float64, sketch *sketch) {
	f, signed := r.family, p.holding(r.b)
	for j := range f.signed {
		if r.b[j] > 0 {
			signed.lower[j] = max(p.lower[j], 0)
		} else if r.b[j] < 0 {
			signed.upper[j] = min(p.upper[j], 0)
		}
	}
	r.profile = infer.NewProfile(p.opts.Level, r.score.ErrorDF(), len(r.b), func(j int, sign, critical float64) float64 {
		t := trace{problem: signed, fit: r, b: r.b, j: j, ratio: f.signed[j]}
		switch {
		case f.toZero == nil:
			t.restart = func(held *problem) []float64 {
				start, _, _ := sketch.of(held).start()
				return start
			}
		case j == 0:
			t.problem, t.b, t.ratio = p.holding(r.b), r.Coef(), math.MaxFloat64
			t.takeCurve(f.about(cmp.Or(r.origin, f.usualOrigin())), x)
			if end := t.end(sign, critical); end != 0 { // or else it may change its sign
				return end
			}
			t.ratio = 0
		}
		return t.end(sign, critical)
	})
}

// A trace follows parameter j out from a fit's minimum b.
type trace struct {
	*problem
	fit     *Result
	b       []float64
	j       int
	ratio   float64                       // if it is not 0, the parameter moves by factors, and an end beyond this one is open
	restart func(held *problem) []float64 // a start that owes nothing to b, or nil; may be nil itself
}

// end returns the end on one side.
func (t trace) end(sign, critical float64) float64 {
	best, stdErr, sigma, bound := t.b[t.j], t.fit.StdErr()[t.j], t.fit.usualScale(), t.upper[t.j]
	switch {
	case t.lower[t.j] == t.upper[t.j] || sigma == 0:
		return best
	case math.IsNaN(sigma):
		return sigma
	case !(stdErr > 0):
		stdErr = 1e-3 * cmp.Or(math.Abs(best), 1)
	}
	if sign < 0 {
		bound = t.lower[t.j]
	}
	way, value := root.Search{From: best, Stride: sign * critical * stdErr / 2, Bound: bound, Far: 1e7 * stdErr}, func(at float64) float64 { return at }
	if t.ratio > 0 && best != 0 {
		side, from, reach := math.Copysign(1, best), math.Log(math.Abs(best)), math.Log(t.ratio)
		if bound*side < 0 {
			bound = 0
		}
		way = root.Search{From: from, Stride: max(-1, min(way.Stride/best, 1)), Bound: max(-690, from-reach, min(math.Log(bound*side), from+reach, 690)), Far: reach}
		value = func(at float64) float64 { return side * math.Exp(at) }
	}
	from := t.newSearch()
	from.moveTo(from.at, t.b, nil)
	least, latest := from.at.norm, from
	rise := func(start *search, at float64) float64 {
		if latest, _ = start.refitted(t.j, value(at), nil); !dd.Finite(latest.at.norm) {
			return math.NaN()
		}
		return (latest.at.norm - least) / sigma * ((latest.at.norm + least) / sigma)
	}
	end := infer.ProfileEnd(way, critical, func() { from = latest }, func(at float64) float64 { return rise(from, at) }, func(at float64) float64 {
		if t.restart == nil {
			return math.NaN()
		}
		b := slices.Clone(t.b)
		b[t.j] = value(at)
		if b = t.restart(t.holding(b, t.j)); b == nil {
			return math.NaN()
		}
		fresh := t.newSearch()
		fresh.moveTo(fresh.at, b, nil)
		return rise(fresh, at)
	})
	if end == way.Bound {
		return bound
	}
	return value(end)
}
