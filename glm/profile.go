package glm

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/root"
)

// ProfileIntervals returns the intervals that the option Profile of package mle asked for, or NaN without that. Each holds the values of a
// coefficient that a likelihood-ratio test would accept. With few events they cover better than [Result.CoefIntervals].
// They keep a negative binomial's size at its estimate, and take in the penalty of [Firth].
func (r *Result) ProfileIntervals() (lo, hi []float64) {
	return r.orNone().profile.Intervals(len(r.Coef()))
}

// findProfile holds each coefficient in turn, and fits the others again from the nearest point so far.
func (n *newton) findProfile(r *Result) error {
	n.iterating, n.response.still = new(option.Set), false
	if err := n.resume(); err != nil {
		return err
	}
	top, coef, stdErr, dispersion := n.state.clone(), r.Coef(), r.StdErr(), 1.0
	if !r.score().KnownScale {
		dispersion = r.Dispersion()
	}
	r.profile = infer.NewProfile(n.Options.Level, r.linear.ErrorDF(), len(coef), func(j int, sign, critical float64) float64 {
		if !(stdErr[j] > 0) {
			return coef[j] + stdErr[j]
		}
		from := top
		search := root.Search{From: coef[j], Stride: sign * critical * stdErr[j], Bound: math.Inf(int(sign)), Far: 1e6 * stdErr[j]}
		rise := func(start state, at float64) float64 {
			n.state, n.iterations, n.Held = start.clone(), 0, &refit.Held{Column: j + 1, Value: at}
			if n.resume() != nil {
				return math.NaN()
			}
			return (n.loss - top.loss) / dispersion
		}
		var rivals []func(at float64) float64
		if r.firth { // whose loss can have other valleys, where the outcomes are more sharply separated
			for _, factor := range [...]float64{1, 2, 4} {
				rivals = append(rivals, func(at float64) float64 { return rise(top.times(factor), at) })
			}
		}
		return infer.ProfileEnd(search, critical, func() { from = n.state.clone() }, func(at float64) float64 { return rise(from, at) }, rivals...)
	})
	return nil
}

// times returns the state with every coefficient multiplied. Its loss is yet to be found.
func (s state) times(factor float64) state {
	s = s.clone()
	s.at = slices.Clone(s.at)
	for k := range s.at {
		s.at[k].share *= factor
	}
	for j := range s.coef {
		s.coef[j] *= factor
	}
	return s
}
