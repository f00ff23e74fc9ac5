package robust

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/report"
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
// coefficients. Where several fits tie, it is one of those. The standard errors
// assume that every row's error has the same distribution, and differ from those of summary.rq.
func FitQuantile(d *lsq.Design, y []float64, tau float64, opts ...Option) (*Result, error) {
	if !(tau > 0 && tau < 1) {
		return nil, fmt.Errorf("%w: the quantile is %v, and must be between 0 and 1", lsq.ErrDomain, tau)
	}
	return fitQuantile(d, y, tau, 1, opts, "robust.FitQuantile")
}

// A program is the linear program of a quantile fit. Its dual gives each row a
// pull aᵢ between (τ − 1)·wᵢ and τ·wᵢ. A fit is the minimum just when some pulls
// balance, Mᵀa = 0, with each at its upper limit where r > 0 and its lower limit where r < 0.
type program struct {
	*problem
	tau      float64
	multiple float64   // of the loss, as it is reported
	unit     []float64 // the weights, scaled to at most 1
	pulls    []float64 // aᵢ/wᵢ
	trial    refit.Predictor
	misses   []float64
}

const usualSteps = 10000

func fitQuantile(d *lsq.Design, y []float64, tau, multiple float64, opts []Option, call string) (*Result, error) {
	p, err := newProblem(d, y, opts, common, call)
	defer p.Close()
	if err != nil {
		return nil, err
	}
	v, err := p.minimise(tau, multiple)
	if err != nil {
		return nil, err
	}
	return v.result()
}

// minimise moves p.fit from least squares to the vertex that is the minimum.
func (p *problem) minimise(tau, multiple float64) (*vertex, error) {
	g := &program{problem: p, tau: tau, multiple: multiple, unit: slices.Clone(p.weights), pulls: make([]float64, len(p.y)), misses: make([]float64, len(p.y))}
	heaviest := slices.Max(p.weights)
	for i := range g.unit {
		g.unit[i] /= heaviest
	}
	if err := g.approach(); err != nil {
		return nil, err
	}
	v, err := g.firstVertex()
	if err != nil {
		return nil, err
	}
	return v, v.descend()
}

// probe fits g.z with the weights g.w, and leaves y less that fit in g.misses.
func (g *program) probe(y []float64) error {
	if err := g.solve(&g.trial, g.z, g.w); err != nil {
		return err
	}
	return g.Residuals(g.misses, &g.trial, y)
}

func (g *program) loss() float64 {
	var sum dd.Num
	for _, i := range g.rows {
		r := g.residuals[i]
		sum = sum.Plus(g.weights[i] * max(g.tau*r, (g.tau-1)*r))
	}
	return g.multiple * sum.Hi
}

// result takes the standard errors as √(τ(1 − τ))·s times those of least squares
// with σ = 1. The sparsity s is the slope of the residuals' quantile function at τ,
// over Hall and Sheather's bandwidth, without the rows that the fit passes through.
func (v *vertex) result() (*Result, error) {
	r, err := v.newResult(v.weights)
	if err != nil {
		return nil, err
	}
	r.loss, r.method = v.loss(), "quantile "+report.Number(v.tau)
	if v.multiple == 2 {
		r.method = "absolute errors"
	}
	var others []float64
	for _, i := range v.rows {
		if !v.inBasis[i] {
			others = append(others, v.weights[i]*v.residuals[i])
		}
	}
	r.scale = math.NaN()
	if len(others) > 1 {
		at := func(p float64) float64 { return between(others, p*float64(len(others)+1)-1) }
		const z95 = 1.959963984540054
		z := math.Sqrt2 * math.Erfinv(2*v.tau-1)
		h := math.Cbrt(z95 * z95 * 1.5 * math.Exp(-z*z) / (2 * math.Pi) / (2*z*z + 1) / float64(len(v.rows)))
		edge := 1 / float64(len(others)+1)
		lo, hi := max(v.tau-h, edge), min(v.tau+h, 1-edge)
		if sparsity := (at(hi) - at(lo)) / (hi - lo); hi > lo && sparsity > 0 {
			r.scale = math.Sqrt(v.tau*(1-v.tau)) * sparsity
		}
		r.sigma = median(v.gather(func(i int) float64 { return v.weights[i] * math.Abs(v.residuals[i]) })) / 0.6745
	}
	return r.estimated(), nil
}
