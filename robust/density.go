package robust

import (
	"cmp"
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
)

// The covariance of a quantile fit is the sandwich τ(1 − τ)·H⁻¹·J·H⁻¹, with the meat J = Σ w²·x·xᵀ and the bread
// H = Σ w·f·x·xᵀ. Each row's density f is estimated as 2h over the gap between the fits of the quantiles τ ± h.
// That rests on the 2hn rows between those fits, so the intervals have 2·2hn/rank degrees of freedom.

// covariance returns the covariance of q.fit, or the reason why it has none. Its residuals
// have the scale sigma, and so many are 0.
func (q *quantileFit) covariance(sigma float64, ties int) (covariance, error) {
	p := q.problem
	if reason := q.tooFewRows(ties); reason != "" {
		return p.noCovariance(reason), nil
	}
	h := q.bandwidth()
	lower, upper, err := q.neighbours(h)
	if err != nil {
		return p.noCovariance("the fits of the neighbouring quantiles fail"), p.linear.Cancelled()
	}
	sums := &p.leastSquares.Sums
	unit := sigma * float64(p.count) / sums.Weight() // a typical residual, in some unit of the weights
	unit = dd.Ldexp(cmp.Or(unit, 1), -sums.WeightExp)
	bread, meat, err := p.sandwichSums(lower, upper, unit)
	if err != nil {
		return p.noCovariance("the density at the quantile has no estimate"), p.linear.Cancelled()
	}

	// The meat goes as the square of the weights, so it is brought to the bread's
	// size, and the scale makes up for that.
	shift := (bread.Sums.WeightExp - meat.Sums.WeightExp) / 2
	meat.Sums.WeightExp += 2 * shift
	scale := infer.Scale{
		Sigma: dd.Ldexp(math.Sqrt(q.tau*(1-q.tau))*unit/(2*h), -shift),
		DF:    min(p.df(), math.Ceil(4*h*float64(p.count)/float64(p.rank()))),
	}
	sandwich := infer.New(&bread.Solution, infer.Reweighted(&bread.Solution, meat).Scaled(scale))
	if scale.Unknown, err = p.withoutDensity(sandwich, unit); err != nil {
		return covariance{}, err
	}
	c := covariance{fit: sandwich.Scaled(scale), scale: scale}
	if scale.Unknown != nil {
		c.note = "no standard errors for " + report.List(sandwich.Names(), scale.Unknown) +
			": too few rows bear on that to estimate their density"
	}
	return c, nil
}

// tooFewRows returns why the rows cannot show the density at the quantile, or "" if they can. So many lie on the fit.
func (q *quantileFit) tooFewRows(ties int) (reason string) {
	const leastBeyond = 2.5 // rows for each coefficient, below which intervals cover less than 90% in simulations
	n, rank := float64(q.problem.count), float64(q.problem.rank())
	switch {
	case n*min(q.tau, 1-q.tau) < leastBeyond*rank:
		return fmt.Sprintf("they need about %.0f rows on each side of the quantile", leastBeyond*rank)
	case float64(ties)-rank > math.Sqrt(n*q.tau*(1-q.tau))/2: // the steps in y are then larger than its standard error
		return "too many rows tie on the fit"
	}
	return ""
}

// bandwidth returns Hall and Sheather's h for 95% intervals, held well within the nearer tail.
func (q *quantileFit) bandwidth() float64 {
	const z95 = 1.959963984540054
	z := math.Sqrt2 * math.Erfinv(2*q.tau-1)
	h := math.Cbrt(z95 * z95 * 1.5 * math.Exp(-z*z) / (2 * math.Pi) / (2*z*z + 1) / float64(q.problem.count))
	return min(h, 0.75*min(q.tau, 1-q.tau))
}

// neighbours returns the fits of the quantiles τ − h and τ + h.
func (q *quantileFit) neighbours(h float64) (lower, upper *refit.Predictor, err error) {
	if lower, err = q.neighbour(q.tau - h); err != nil {
		return nil, nil, err
	}
	upper, err = q.neighbour(q.tau + h)
	return lower, upper, err
}

// neighbour returns the fit of a quantile that is a little way from q's own. The
// caller's callback sees none of its steps.
func (q *quantileFit) neighbour(tau float64) (*refit.Predictor, error) {
	if q.reduced != nil {
		if fit, err := q.neighbourByReduction(tau); err == nil {
			return fit, nil
		}
		if err := q.problem.linear.Cancelled(); err != nil {
			return nil, err
		}
	}
	other := &quantileFit{problem: q.problem, tau: tau, fit: q.fit.Clone()}
	err := other.minimiseWhole()
	return other.fit, err
}

// sandwichSums returns the bread, solved, and the meat. The bread's weights are w over
// the gap between the fits of two neighbouring quantiles, in the given unit.
func (p *problem) sandwichSums(lower, upper *refit.Predictor, unit float64) (*refit.Predictor, *model.Equations, error) {
	bread := new(refit.Predictor)
	if err := p.solve(bread, byDensity(lower, upper, unit)); err != nil {
		return nil, nil, err
	}
	meat := new(model.Equations)
	if p.linear.Rows.Choice().Weighting == rows.Unweighted {
		meat.Set(&p.leastSquares.Equations)
		return bread, meat, nil
	}
	exp := p.leastSquares.Sums.WeightExp // which is taken out, so that the squares do not overflow
	err := p.linear.Sum(refit.Weighted(func(b *rows.Block, z, w []float64) error {
		clear(z)
		for i, v := range b.W {
			scaled := dd.Ldexp(v, -exp)
			w[i] = scaled * scaled
		}
		return nil
	}))
	if err != nil {
		return nil, nil, err
	}
	meat.Set(p.linear.Equations())
	meat.Sums.WeightExp += 2 * exp
	return bread, meat, nil
}

// byDensity returns the working response whose weights are those of the bread. Where the two fits meet or cross there
// is no estimate. A row then counts for little, which can only widen the intervals.
func byDensity(lower, upper *refit.Predictor, unit float64) refit.Weighted {
	const rounding, narrowest, widest = 1e-12, 1e-9, 1e9
	return func(b *rows.Block, z, w []float64) error {
		lows, err := lower.Fitted(b)
		if err != nil {
			return err
		}
		highs, err := upper.Fitted(b)
		if err != nil {
			return err
		}
		clear(z)
		for i, high := range highs {
			gap := (high - lows[i]) / unit
			apart := gap > rounding*math.Abs(high)/unit && gap >= narrowest
			if !apart {
				gap = widest
			}
			w[i] = weightOf(b, i) / gap
		}
		return nil
	}
}

// withoutDensity returns the coefficients that rest only on rows with no estimate of their density. Their standard
// errors under the sandwich are then vastly larger than those of least squares, for residuals of the given size.
func (p *problem) withoutDensity(sandwich *infer.Fit, unit float64) (coefficients []int, err error) {
	const vastly = 1e5
	plain := infer.New(&p.leastSquares.Solution, infer.Classical.Scaled(infer.UnitScale))
	for _, fit := range []*infer.Fit{sandwich, plain} {
		if err := fit.Prepare(p.linear.Limits().Watch); err != nil {
			return nil, err
		}
	}
	usual := plain.StdErr()
	for k, stdErr := range sandwich.StdErr() {
		if stdErr > vastly*usual[k]*unit*p.typicalRootWeight() {
			coefficients = append(coefficients, k)
		}
	}
	return coefficients, nil
}
