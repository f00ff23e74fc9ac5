package cluster

import "math"

// A tally sums Ω_gg and |a_g|² over the units, for one target. For several estimates, each is their total.
type tally struct {
	own, ownSquares float64 // ΣΩ_gg and ΣΩ_gg²
	projected       float64 // Σ|a_g|²
	pairs           float64 // Σ|a_g|²·|a_h|² over g ≠ h
	longest         float64 // the largest |t_g|², which is Ω_gg + |a_g|²
}

// add takes that many copies of a unit.
func (t *tally) add(own, projected, times float64) {
	all := float64(times * projected)
	t.own += float64(times * own)
	t.ownSquares += float64(times * own * own)
	t.pairs += float64(all * (t.projected + t.projected + all - projected))
	t.projected += all
	if own+projected > t.longest {
		t.longest = own + projected
	}
}

func (t *tally) merge(o tally) {
	t.own += o.own
	t.ownSquares += o.ownSquares
	t.pairs += o.pairs + float64(2*t.projected*o.projected)
	t.projected += o.projected
	t.longest = max(t.longest, o.longest)
}

// crossBound bounds Σ(a_gᵀa_h)² over g ≠ h. One bound is Cauchy's, and is exact for a mean. The other holds because the
// t_h are orthogonal, so that no eigenvalue of Σ a_h·a_hᵀ exceeds the largest |t_h|².
func (t *tally) crossBound() float64 { return min(t.pairs, float64(t.longest*t.projected)) }

// moments returns the moments of a target of that size, with a lower bound for the degrees of freedom.
// The tally is the total of the pooled number of directions.
//
// For q estimates each Ω_gh is a matrix, and the degrees of freedom are q(q + 1)/Σ(tr(Ω_gh)² + tr(Ω_gh²)) once ΣΩ_gg is
// the identity. The bound on the first term holds for the second too.
func (t *tally) moments(size, pooled int) Moments {
	m := Moments{DF: math.NaN(), Mean: t.own / float64(pooled)}
	if m.Mean > leastSpare {
		q := float64(size)
		m.DF = max(1, (q+1)/(2*q)*t.own*t.own/(t.ownSquares+t.crossBound()))
	}
	return m
}
