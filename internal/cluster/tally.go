package cluster

import "math"

// A tally sums Ω_gg and |a_g|² over the units, for one target. For several estimates, each is their total.
type tally struct {
	own, ownSquares float64 // ΣΩ_gg and ΣΩ_gg²
	projected       float64 // Σ|a_g|²
	pairs           float64 // Σ|a_g|²·|a_h|² over g ≠ h
	mixed           float64 // ΣΩ_gg·|a_g|²
}

// add takes that many copies of a unit.
func (t *tally) add(own, projected, times float64) {
	all := float64(times * projected)
	t.own += float64(times * own)
	t.ownSquares += float64(times * own * own)
	t.pairs += float64(all * (t.projected + t.projected + all - projected))
	t.projected += all
	t.mixed += float64(all * own)
}

func (t *tally) merge(o tally) {
	t.own += o.own
	t.ownSquares += o.ownSquares
	t.pairs += o.pairs + float64(2*t.projected*o.projected)
	t.projected += o.projected
	t.mixed += o.mixed
}

// crossBound bounds Σ(a_gᵀa_h)² over g ≠ h, by the lesser of two bounds that are both exact for a mean. One is Cauchy's.
// For the other, let D = Σ t_g·t_gᵀ and P = I − H. Then ΣΩ_gh² = tr((PD)²) ≤ tr(PD²) = Σ|t_g|²·Ω_gg.
func (t *tally) crossBound() float64 { return min(t.pairs, t.mixed) }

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
