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

// covariance returns the covariance of q.fit, or the reason why it has none. Its weighted residuals
// have the scale sigma, and so many are 0.
func (q *quantileFit) covariance(residuals []float64, sigma float64, ties float64) (covariance, error) {
	const leastBeyond = 2.5 // rows for each coefficient, below which intervals cover less than 90% in simulations
	p := q.problem
	n, rank := p.observations, float64(p.rank())
	if n*min(q.tau, 1-q.tau) < leastBeyond*rank {
		reason := fmt.Sprintf("they need about %.0f rows on each side of the quantile", leastBeyond*rank)
		return p.noCovariance(reason), nil
	}

	// Either of these shows that the steps in y are about as large as the quantile's standard error, or larger.
	sample := p.sampleY(residuals)
	g := findGrid(sample)
	meanWeight := p.typicalRootWeight() * p.typicalRootWeight()
	coarse := g.tied && g.step > 0 && !p.roundingAveragesOut(g.step, g.step*meanWeight*math.Sqrt(n)/sigma)
	manyTies := ties-rank > math.Sqrt(n*q.tau*(1-q.tau))/2
	if g.step > 0 && (coarse || manyTies) {
		noisy, err := p.noisyRows(q.fit, g)
		if err != nil {
			return covariance{}, err
		}
		if noisy >= leastNoisyRows {
			return q.roundedCovariance(residuals, g.step)
		}
	}
	if manyTies {
		return p.noCovariance("too many rows tie on the fit"), nil
	}
	rounding := dd.U * meanWeight * medianSize(sample)
	if isRoundingError(sigma, rounding, residuals) {
		return p.noCovariance(mostlyExact), nil
	}
	return q.sandwich(sigma, roundingEffect{})
}

// roundedCovariance returns the covariance of q.fit for a y that is rounded to that step, and so has no density.
//
// Spreading y evenly over each step gives it one, and the quantile of that y has a sandwich. But q.fit keeps
// to the rounded values, and may be half a step from that quantile however many rows there are.
// So the difference d between the two fits counts as a bias, and adds d·dᵀ to the covariance.
func (q *quantileFit) roundedCovariance(residuals []float64, step float64) (covariance, error) {
	p := q.problem
	fitted := p.perRow()
	err := p.linear.Rows.Each(func(b *rows.Block) error {
		values, err := q.fit.Fitted(b)
		if err == nil {
			b.Scatter(fitted, values)
		}
		return err
	})
	if err != nil {
		return covariance{}, err
	}
	unresolved := q.unresolved(fitted, residuals, step)
	spread, fitted, err := p.spreadOver(step, residuals, fitted)
	if err != nil {
		return covariance{}, err
	}
	defer spread.close()
	smooth := &quantileFit{problem: spread, tau: q.tau, fit: spread.leastSquares.Clone()}
	if smooth.minimise() != nil {
		return p.noCovariance("too many rows tie on the fit"), p.linear.Cancelled()
	}
	residuals = spread.perRow()
	if _, err := smooth.measure(residuals); err != nil {
		return covariance{}, err
	}
	if err := spread.linear.Residuals(fitted, smooth.fit, fitted); err != nil {
		return covariance{}, err
	}
	c, err := smooth.sandwich(spread.scaleOf(residuals), roundingEffect{bias: fitted, unresolved: unresolved})
	c.addNote("the standard errors allow for y being rounded to steps of " + report.Number(step))
	return c, err
}

// A roundingEffect is what the rounding of y adds to the error of a quantile fit. The zero value adds nothing.
type roundingEffect struct {
	bias       []float64 // in each row's fitted value
	unresolved float64   // a standard deviation for each coefficient's worth of fitted values; see unresolved
}

// unresolved returns how far the quantile of y, spread evenly over each step, may be from that before rounding.
// A row takes part unless its residual is NaN.
//
// Spreading interpolates the distribution function linearly, which errs by up to step²·|f′/f|/8 in y. The share of the
// rows that lie in the quantile's own step, over the share in its tail, stands in for step·|f′/f|. The result is never
// more than the standard deviation of a point that may be anywhere in the step.
func (q *quantileFit) unresolved(fitted, residuals []float64, step float64) float64 {
	p := q.problem
	inStep := 0.0
	for i, r := range residuals {
		if !math.IsNaN(r) && math.Abs(p.y[i]-fitted[i]) < step/2 {
			inStep += p.times(i)
		}
	}
	inTail := p.observations * min(q.tau, 1-q.tau)
	return step * min(inStep/inTail/8, 1/math.Sqrt(12))
}

// sandwich returns the covariance of q.fit, whose weighted residuals have the scale sigma.
func (q *quantileFit) sandwich(sigma float64, rounding roundingEffect) (covariance, error) {
	p := q.problem
	resolved := p.observations
	if rounding.bias != nil { // a spread y has a density only as finely as its rows were divided
		resolved = float64(p.count)
	}
	h := q.bandwidth(resolved)
	lower, upper, err := q.neighbours(h)
	if err != nil {
		return p.noCovariance("the fits of the neighbouring quantiles fail"), p.linear.Cancelled()
	}
	sums := &p.leastSquares.Sums
	unit := sigma * p.observations / sums.Weight() // a typical residual, in some unit of the weights
	unit = dd.Ldexp(cmp.Or(unit, 1), -sums.WeightExp)
	bread, meat, err := p.sandwichSums(byDensity(lower, upper, unit, rounding.bias))
	if err != nil {
		return p.noCovariance("the density at the quantile has no estimate"), p.linear.Cancelled()
	}

	// The meat goes as the square of the weights, so it is brought to the bread's
	// size, and the scale makes up for that.
	shift := (bread.Sums.WeightExp - meat.Sums.WeightExp) / 2
	meat.Sums.WeightExp += 2 * shift
	scale := infer.Scale{
		Sigma: dd.Ldexp(math.Sqrt(q.tau*(1-q.tau))*unit/(2*h), -shift),
		DF:    min(p.df(), math.Ceil(4*h*p.observations/float64(p.rank()))),
	}
	if rounding.unresolved > 0 {
		// The bread's total weight is that of the rows over the typical gap between the neighbouring fits.
		gap := unit * dd.Ldexp(sums.Weight()/bread.Sums.Weight(), sums.WeightExp-bread.Sums.WeightExp)
		fittedStdErr := math.Sqrt(q.tau*(1-q.tau)*float64(p.rank())/p.observations) * gap / (2 * h)
		scale.Sigma *= math.Hypot(1, rounding.unresolved/fittedStdErr)
	}
	form := infer.Reweighted(&bread.Solution, meat).Scaled(scale)
	if rounding.bias != nil {
		form = form.WithBias(&bread.Solution)
	}
	sandwich := infer.New(&bread.Solution, form)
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

// bandwidth returns Hall and Sheather's h for 95% intervals from n observations, held well within the nearer tail.
func (q *quantileFit) bandwidth(n float64) float64 {
	const z95 = 1.959963984540054
	z := math.Sqrt2 * math.Erfinv(2*q.tau-1)
	h := math.Cbrt(z95 * z95 * 1.5 * math.Exp(-z*z) / (2 * math.Pi) / (2*z*z + 1) / n)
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
	err := other.minimise()
	return other.fit, err
}

// sandwichSums returns the bread, solved, and the meat. The bread is the sums of the given working response.
func (p *problem) sandwichSums(density refit.Weighted) (*refit.Predictor, *model.Equations, error) {
	bread := new(refit.Predictor)
	if err := p.solve(bread, density); err != nil {
		return nil, nil, err
	}
	meat := new(model.Equations)
	if p.linear.Rows.Choice().Weighting != rows.ByWeights { // each observation has w² = w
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

// byDensity returns the working response whose weights are those of the bread: w over the gap between the fits of two
// neighbouring quantiles, in the given unit. Where those meet or cross there is no estimate. A row then counts for
// little, which can only widen the intervals. The response itself is the bias, or 0 if that is nil.
func byDensity(lower, upper *refit.Predictor, unit float64, bias []float64) refit.Weighted {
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
			if bias != nil {
				z[i] = bias[b.Row(i)]
			}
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
