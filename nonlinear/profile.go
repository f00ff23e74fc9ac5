package nonlinear

import (
	"cmp"
	"math"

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
			return p.profileEnd(r, r.b, r.StdErr()[j], j, sign, critical)
		})
	}
	return r, err
}

// profileEnd returns an end for parameter j, which has that standard error at the minimum b.
func (p *problem) profileEnd(r *Result, b []float64, stdErr float64, j int, sign, critical float64) float64 {
	sigma := r.usualScale()
	switch {
	case p.lower[j] == p.upper[j] || sigma == 0:
		return b[j]
	case math.IsNaN(sigma):
		return sigma
	case !(stdErr > 0):
		stdErr = 1e-3 * cmp.Or(math.Abs(b[j]), 1)
	}
	search := root.Search{From: b[j], Stride: sign * critical * stdErr / 2, Bound: p.upper[j], Far: 1e7 * stdErr}
	if sign < 0 {
		search.Bound = p.lower[j]
	}
	from := p.newSearch()
	from.moveTo(from.at, b, nil)
	least, side := from.at.norm, from
	return infer.ProfileEnd(search, critical, func(at float64) float64 {
		if side, _ = from.refitted(j, at, nil); !dd.Finite(side.at.norm) {
			return math.NaN()
		}
		return (side.at.norm - least) / sigma * ((side.at.norm + least) / sigma)
	}, func() { from = side })
}
