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
//
// It is solved in two phases: an interior-point method comes near the minimum (interior.go), and the simplex method
// finishes exactly (vertex.go). Both do all their linear algebra by weighted least-squares fits.
// Its vectors have an entry for each of the caller's rows.
type program struct {
	quantile *quantileFit // whose fit it moves, and which counts its steps
	problem  *problem
	tau      float64
	rows     []int // the ones that take part

	weights   []float64 // as given
	unit      []float64 // the same, scaled to at most 1
	residuals []float64
	pulls     []float64 // aᵢ/wᵢ

	// A least-squares problem has the response z and the weights w. Its solution goes
	// in trial, and its residuals in misses.
	z, w, misses []float64
	trial        refit.Predictor
}

// solveProgram moves q.fit to the vertex that is the minimum for these weights, and
// returns the rows that it passes through.
func (q *quantileFit) solveProgram(weights []float64) (basis []int, err error) {
	g := newProgram(q, weights)
	if err := g.problem.linear.Residuals(g.residuals, q.fit, g.problem.y); err != nil {
		return nil, err
	}
	if err := g.approach(); err != nil {
		return nil, err
	}
	v, err := g.firstVertex()
	if err != nil {
		return nil, err
	}
	if err := v.descend(); err != nil {
		return nil, err
	}
	return v.basis, nil
}

func newProgram(q *quantileFit, weights []float64) *program {
	n := len(q.problem.y)
	g := &program{
		quantile:  q,
		problem:   q.problem,
		tau:       q.tau,
		rows:      make([]int, 0, q.problem.count),
		weights:   weights,
		unit:      make([]float64, n),
		residuals: make([]float64, n),
		pulls:     make([]float64, n),
		z:         make([]float64, n),
		w:         make([]float64, n),
		misses:    make([]float64, n),
	}
	heaviest := slices.Max(weights)
	for i, w := range weights {
		if w > 0 {
			g.rows = append(g.rows, i)
			g.unit[i] = w / heaviest
		}
	}
	return g
}

// fitTo sets fit to the least-squares fit of a response, with the weights g.w.
func (g *program) fitTo(fit *refit.Predictor, response []float64) error {
	return g.problem.solve(fit, refit.Lists(response, g.w))
}

// probe fits g.z with the weights g.w, and leaves y less that fit in g.misses.
func (g *program) probe(y []float64) error {
	if err := g.fitTo(&g.trial, g.z); err != nil {
		return err
	}
	return g.problem.linear.Residuals(g.misses, &g.trial, y)
}

// weighOnly sets g.w to 1 for some rows, and 0 for the rest.
func (g *program) weighOnly(rows []int) {
	clear(g.w)
	for _, i := range rows {
		g.w[i] = 1
	}
}

// sizes returns |r| for each row that takes part, in memory that the next probe reuses.
func (g *program) sizes() []float64 {
	for k, i := range g.rows {
		g.misses[k] = math.Abs(g.residuals[i])
	}
	return g.misses[:len(g.rows)]
}

// loss returns Σ w·r·(τ if r > 0, and τ − 1 if not).
func (g *program) loss() (float64, error) {
	var sum dd.Num
	for _, i := range g.rows {
		r := g.residuals[i]
		sum = sum.Plus(g.weights[i] * max(g.tau*r, (g.tau-1)*r))
	}
	return sum.Hi, nil
}
