package robust

import (
	"cmp"
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
)

// FitLAD minimises the sum of the absolute errors, Σ wᵢ·|rᵢ|, and so fits the median of y.
// It is [FitQuantile] at 0.5, whose loss is half that sum.
func FitLAD(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fitQuantile(d, y, 0.5, 2, opts, "robust.FitLAD")
}

// FitQuantile fits the quantile tau of y, between 0 and 1, as R's quantreg::rq does:
//
//	minimise Σ wᵢ·rᵢ·(tau if rᵢ > 0, and tau − 1 if not)
//
// The answer is an exact minimum, and passes through as many rows as it has
// coefficients. Where several fits tie, it is one of those. The standard errors let
// the density of y differ between rows, as those of summary.rq(se = "nid") do.
func FitQuantile(d *lsq.Design, y []float64, tau float64, opts ...Option) (*Result, error) {
	if !(tau > 0 && tau < 1) {
		return nil, fmt.Errorf("%w: the quantile is %v, and must be between 0 and 1", lsq.ErrDomain, tau)
	}
	return fitQuantile(d, y, tau, 1, opts, "robust.FitQuantile")
}

// fitQuantile reports the loss times multiple.
func fitQuantile(d *lsq.Design, y []float64, tau, multiple float64, opts []Option, call string) (_ *Result, err error) {
	p, err := newProblem((*rows.Design)(d), y, opts, common, call)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	defer p.Options.Limits.Watch.Catch(&err)
	if err := p.fitQuantile(tau, multiple); err != nil {
		return nil, err
	}
	method := "quantile " + report.Number(tau)
	if multiple == 2 {
		method = "absolute errors"
	}
	r := p.newResult(method)
	residuals := p.perRow()
	loss, ties, err := p.measure(residuals, tau)
	if err != nil {
		return nil, err
	}
	r.loss = multiple * loss
	if r.df > 1 {
		r.sigma = new(ranker).medianSize(residuals, p.count) / normalMedian
	}
	if reason := p.sandwich(r, tau, ties); reason != "" {
		r.note = "no standard errors: " + reason
	}
	return r.estimated(), nil
}

// fitQuantile moves p.fit from least squares to the minimum.
func (p *problem) fitQuantile(tau, multiple float64) error {
	if done, err := p.reduce(tau, multiple); done || err != nil {
		return err
	}
	return p.fitWhole(tau, multiple)
}

func (p *problem) fitWhole(tau, multiple float64) error {
	weights := make([]float64, len(p.y))
	p.Each(func(b *rows.Block) error {
		for i := range b.Rows {
			weights[b.Row(i)] = weightOf(b, i)
		}
		return nil
	})
	_, err := p.minimise(tau, multiple, weights)
	return err
}

// measure returns the loss of p.fit, and the number of rows that lie on it. It fills a list that is not nil with each w·r.
func (p *problem) measure(weighted []float64, tau float64) (loss float64, ties int, err error) {
	var sums [parallel.MostChunks]dd.Num
	var counts [parallel.MostChunks]int
	err = p.Each(func(b *rows.Block) error {
		residuals, err := p.fit.Residuals(b)
		sum, count := sums[b.Chunk()], counts[b.Chunk()]
		for i, r := range residuals {
			if math.Abs(r) <= 1e-24*math.Abs(b.Y[i]) || math.Abs(r) <= p.onFit {
				r, count = 0, count+1
			}
			residuals[i] = weightOf(b, i) * r
			sum = sum.Plus(math.Abs(residuals[i]) * (0.5 + math.Copysign(1, r)*(tau-0.5)))
		}
		sums[b.Chunk()], counts[b.Chunk()] = sum, count
		if weighted != nil {
			b.Scatter(weighted, residuals)
		}
		return err
	})
	var total dd.Num
	for k := range sums {
		total, ties = total.Add(sums[k]), ties+counts[k]
	}
	return total.Hi, ties, err
}

// sandwich gives r the covariance τ(1 − τ)·H⁻¹·J·H⁻¹, for J = Σ w²·x·xᵀ and H = Σ w·f·x·xᵀ, or says why it cannot.
// Each row's density f is 2h over the gap between the fits of the quantiles τ ± h, for Hall and Sheather's h.
// That rests on the 2hn rows between those fits, so the intervals have 2·2hn/rank degrees of freedom.
func (p *problem) sandwich(r *Result, tau float64, ties int) (reason string) {
	const leastBeyond = 2.5 // rows for each coefficient, below which intervals cover less than 90% in simulations
	n, rank, tail := float64(p.count), float64(p.fit.Rank()), min(tau, 1-tau)
	switch {
	case n*tail < leastBeyond*rank:
		return fmt.Sprintf("they need about %.0f rows on each side of the quantile", leastBeyond*rank)
	case float64(ties)-rank > math.Sqrt(n*tau*(1-tau))/2: // the steps in y are then larger than its error would be
		return "too many rows tie on the fit"
	}
	const z95 = 1.959963984540054
	z := math.Sqrt2 * math.Erfinv(2*tau-1)
	h := min(math.Cbrt(z95*z95*1.5*math.Exp(-z*z)/(2*math.Pi)/(2*z*z+1)/n), 0.75*tail)
	var sides [2]*refit.Predictor
	for k, side := range []float64{tau - h, tau + h} {
		near := *p
		near.fit, near.iterating = p.fit.Clone(), new(option.Set)
		if near.shiftQuantile(tau, side) != nil {
			return "the fits of the neighbouring quantiles fail"
		}
		sides[k] = near.fit
	}
	unit := r.sigma * float64(p.count) / p.First.Sums.Weight() // a typical residual, in some unit of the weights
	unit = dd.Ldexp(cmp.Or(unit, 1), -p.First.Sums.WeightExp)
	var bread refit.Predictor
	err := p.solve(&bread, refit.Weighted(func(b *rows.Block, z, w []float64) error {
		lower, err := sides[0].Fitted(b)
		if err != nil {
			return err
		}
		upper, err := sides[1].Fitted(b)
		for i := range upper {
			// Where the fits meet or cross there is no estimate. A row that then counts for little can only widen the errors.
			gap := (upper[i] - lower[i]) / unit
			if !(gap > 1e-12*math.Abs(upper[i])/unit) || gap < 1e-9 {
				gap = 1e9
			}
			z[i], w[i] = 0, weightOf(b, i)/gap
		}
		return err
	}))
	meat := new(model.Equations)
	meat.Set(&p.First.Equations)
	if err == nil && p.Options.Has(option.Weights) {
		exp := p.First.Sums.WeightExp
		err = p.Sum(refit.Weighted(func(b *rows.Block, z, w []float64) error {
			for i, v := range b.W {
				z[i], w[i] = 0, math.Pow(dd.Ldexp(v, -exp), 2)
			}
			return nil
		}))
		meat.Set(p.Equations())
		meat.Sums.WeightExp += 2 * exp
	}
	if err != nil {
		return "the density at the quantile has no estimate"
	}
	// The meat goes as the square of the weights, so it is brought to the bread's size, and the scale makes up for that.
	shift := (bread.Sums.WeightExp - meat.Sums.WeightExp) / 2
	meat.Sums.WeightExp += 2 * shift
	r.errors = infer.New(&bread.Solution, infer.Reweighted(&bread.Solution, meat))
	r.errors.Prepare(p.Options.Limits.Watch)
	r.scale, r.df = dd.Ldexp(math.Sqrt(tau*(1-tau))*unit/(2*h), -shift), min(r.df, math.Ceil(4*h*n/rank))
	plain := infer.New(&p.First, infer.Classical).Scaled(infer.UnitScale).StdErr()
	for k, se := range r.errors.Scaled(infer.Scale{Sigma: r.scale, DF: r.df}).StdErr() {
		if se > 1e5*plain[k]*unit*p.typicalRoot() {
			r.unknown = append(r.unknown, k)
		}
	}
	if r.unknown != nil {
		r.note = "no standard errors for " + report.List(r.fit.Names(), r.unknown) + ": too few rows bear on that to estimate their density"
	}
	return ""
}
