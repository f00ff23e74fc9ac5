package robust

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/refit"
)

// A program is the linear program of a quantile fit. Its dual gives each row a
// pull aᵢ between (τ − 1)·wᵢ and τ·wᵢ. A fit is the minimum just when some pulls
// balance, Mᵀa = 0, with each at its upper limit where r > 0 and its lower limit where r < 0.
// Its vectors have an entry for each of the caller's rows.
type program struct {
	*problem
	tau      float64
	multiple float64 // of the loss, as it is reported
	rows     []int   // the ones that take part

	weights, unit []float64 // as given, and scaled to at most 1
	residuals     []float64
	pulls         []float64 // aᵢ/wᵢ

	z, w, misses []float64 // a linear problem, and its residuals
	trial        refit.Predictor
}

const usualSteps = 10000

// minimise moves p.fit to the vertex that is the minimum, for these weights, and returns the rows that it passes through.
func (p *problem) minimise(tau, multiple float64, weights []float64) ([]int, error) {
	list := func() []float64 { return make([]float64, len(p.y)) }
	g := &program{problem: p, tau: tau, multiple: multiple, weights: weights, unit: list(), residuals: list(), pulls: list(), z: list(), w: list(), misses: list()}
	heaviest := slices.Max(weights)
	g.rows = make([]int, 0, p.count)
	for i, w := range weights {
		if w > 0 {
			g.rows, g.unit[i] = append(g.rows, i), w/heaviest
		}
	}
	if err := p.Residuals(g.residuals, p.fit, p.y); err != nil {
		return nil, err
	}
	if err := g.approach(); err != nil {
		return nil, err
	}
	v, err := g.firstVertex()
	if err == nil {
		err = v.descend()
	}
	if err != nil {
		return nil, err
	}
	return v.basis, nil
}

// fitTo fits z with the weights g.w.
func (g *program) fitTo(fit *refit.Predictor, z []float64) error {
	return g.solve(fit, refit.Lists(z, g.w))
}

// probe fits g.z, and leaves y less that fit in g.misses.
func (g *program) probe(y []float64) error {
	if err := g.fitTo(&g.trial, g.z); err != nil {
		return err
	}
	return g.Residuals(g.misses, &g.trial, y)
}

// sizes returns |r| for each row that takes part, in memory that a probe reuses.
func (g *program) sizes() []float64 {
	for k, i := range g.rows {
		g.misses[k] = math.Abs(g.residuals[i])
	}
	return g.misses[:len(g.rows)]
}

func (g *program) loss() float64 {
	var sum dd.Num
	for _, i := range g.rows {
		r := g.residuals[i]
		sum = sum.Plus(g.weights[i] * max(g.tau*r, (g.tau-1)*r))
	}
	return g.multiple * sum.Hi
}
