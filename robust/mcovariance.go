package robust

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// This file finishes an M-estimate: it finds the covariance by Huber's formula, or the reason why there is none.

// result returns the finished fit, once the search has ended.
func (e *mEstimate) result(spread infer.Spread) (*Result, error) {
	m := e.objective
	covariance, loss, err := e.covariance(spread)
	if err != nil {
		return nil, err
	}
	weights := m.residuals // each of which is read for the last time as its weight is found
	if err := m.problem.fill(weights, m.discount); err != nil {
		return nil, err
	}
	return newResult(Result{
		fit:        finished(m.at.Latest()),
		covariance: covariance,
		method:     m.loss.name + " loss with the constant " + report.Number(m.loss.c),
		iterations: e.driver.Iterations,
		loss:       loss,
		sigma:      m.scale,
		weights:    weights,
	}), nil
}

// covariance returns the estimate's covariance, and the loss, which is 0 where the scale says nothing.
func (e *mEstimate) covariance(spread infer.Spread) (c covariance, loss float64, err error) {
	m := e.objective
	p := m.problem
	offTheFit := func(r float64) bool { return math.Abs(r) > m.limit }
	spansGrid := e.grid.span > 0 && m.scale >= e.grid.span/2*p.typicalRootWeight()
	switch {
	case p.df() == 0:
		return p.noCovariance("no rows are spare"), 0, nil
	case e.noisyRows > 0:
		c, loss, err = m.huberCovariance(spread, e.noisyRows)
		c.addNote("y is tied, so the scale is set by its range and its rounding step of " + report.Number(e.grid.step))
		return c, loss, err
	case m.scale > 0 && isRoundingError(m.scale, m.rounding, m.residuals):
		return p.noCovariance(mostlyExact), 0, nil
	case m.scale > 0 && !spansGrid && m.lumped():
		return p.noCovariance("most rows have the same y, so the scale says nothing of the rest"), 0, nil
	case m.scale > 0:
		return m.huberCovariance(spread, 0)
	case slices.ContainsFunc(m.residuals, offTheFit):
		return p.noCovariance(mostlyExact), 0, nil
	case e.grid.tied:
		return p.noCovariance("y is tied and every row lies on the fit, so rounding may hide the noise"), 0, nil
	case m.loss.highBreakdown:
		return p.noCovariance("every row lies exactly on the fit, so the scale is 0"), 0, nil
	}
	return p.plainCovariance(0), 0, nil // a perfect fit
}

// lumped reports whether most rows share one y, and the scale is too small to reach any other.
// It then measures how the fit leans across that lump, and not how y varies.
func (m *reweighting) lumped() bool {
	lump := m.majorityY()
	count, gap := 0.0, math.Inf(1)
	for i, y := range m.problem.y {
		if math.IsNaN(m.residuals[i]) {
			continue
		}
		if y == lump {
			count += m.problem.times(i)
		} else if distance := math.Abs(y - lump); distance < gap {
			gap = distance
		}
	}
	return 2*count >= m.problem.observations && m.scale < gap*m.problem.typicalRootWeight()
}

// majorityY returns the y that most rows have, if there is one, by Boyer and Moore's vote.
func (m *reweighting) majorityY() (leader float64) {
	lead := 0.0
	for i, y := range m.problem.y {
		switch votes := m.problem.times(i); {
		case math.IsNaN(m.residuals[i]):
		case y == leader:
			lead += votes
		case votes > lead:
			leader = y
			lead = votes - lead
		default:
			lead -= votes
		}
	}
	return leader
}

// huberCovariance returns the covariance and the loss of an estimate whose scale is positive.
// The covariance is by Huber's formula, unless the spread calls for a sandwich.
//
// If a grid has set the scale, noisyRows is the number of rows that miss the fit, and otherwise 0. Those rows carry all
// the variance, and a sample that lacks its share of them would have both a wrong estimate and a small error. So the
// sums gain one row that is two scales from the fit, much as Agresti and Coull's interval for a proportion gains some
// successes and failures. And the variance is known only as well as that count, which limits its degrees of freedom.
func (m *reweighting) huberCovariance(spread infer.Spread, noisyRows float64) (c covariance, loss float64, err error) {
	p := m.problem
	unit := m.loss.c * m.scale
	psi, err := m.sumPsi(unit)
	if err != nil {
		return covariance{}, 0, err
	}
	design, err := m.effectiveDesign()
	if err != nil {
		return covariance{}, 0, err
	}
	df := design.df
	observed := psi
	if noisyRows > 0 {
		df = min(df, 2*noisyRows) // Satterthwaite's, for a Poisson count
		pull, curvature := m.loss.slopes(2 / m.loss.c)
		psi.Add(0, pull, curvature, 1)
	}
	curved := new(refit.Predictor)
	solution := &curved.Solution
	if p.solve(curved, m.byCurvature(unit)) != nil {
		solution = nil // which leaves no coefficient a standard error
		if err := p.linear.Cancelled(); err != nil {
			return covariance{}, 0, err
		}
	}
	c.fit, c.scale, err = psi.Fit(design.solution, solution, design.widening*unit, df, p.linear.Limits().Watch)
	if err != nil {
		return covariance{}, 0, err
	}
	if spread.Kind != infer.Uniform && !math.IsNaN(c.scale.Sigma) {
		widening := design.widening * psi.Scale(p.rank()) / observed.Scale(p.rank())
		if c, err = m.sandwich(spread, curved, widening, c.scale); err != nil {
			return covariance{}, 0, err
		}
	}
	if c.scale.Unknown != nil {
		c.note = "no standard errors for " + report.List(c.fit.Names(), c.scale.Unknown) +
			": every row that bears on that is discounted"
	}
	return c, psi.Loss * unit * unit, nil
}

// An effectiveDesign is what Huber's formula takes from the columns.
type effectiveDesign struct {
	solution *solve.Solution // whose normal equations it inverts
	df       float64
	widening float64 // of each standard error
}

// effectiveDesign returns the design of least squares, unless the estimate can discount rows that are far out in the
// columns. Those would seem to pin the fit, so each row is then weighted by its discount over the mean one, as Yohai,
// Stahel and Zamar propose. With few rows to a coefficient, an S-estimate can choose rows that
// agree by chance, and so be both farther out and surer of itself. The allowance for that is empirical.
func (m *reweighting) effectiveDesign() (effectiveDesign, error) {
	p := m.problem
	if !m.loss.highBreakdown {
		return effectiveDesign{solution: &p.leastSquares.Solution, df: p.df(), widening: 1}, nil
	}
	kept := 0.0
	for i, r := range m.residuals {
		if !math.IsNaN(r) {
			_, weight, _ := m.loss.at(math.Abs(r) / (m.loss.c * m.scale))
			kept += p.times(i) * weight
		}
	}
	fit := new(refit.Predictor)
	err := p.solve(fit, refit.Weighted(func(b *rows.Block, z, w []float64) error {
		clear(z)
		for i := range w {
			w[i] = weightOf(b, i) * max(m.discount(b, i)*p.observations/kept, m.leastSlope(m.residuals[b.Row(i)]))
		}
		return nil
	}))
	rank := float64(p.rank())
	return effectiveDesign{solution: &fit.Solution, df: max(1, kept-rank), widening: 1 + rank/(2*kept)}, err
}

// leastSlope returns the weight that keeps the equations regular, for a discounted row with the residual r.
// If the row may be far out in the columns, the weight falls as 1/r², so that it stays slight beside their squares.
func (m *reweighting) leastSlope(r float64) float64 {
	if !m.loss.highBreakdown {
		return infer.LeastSlope
	}
	z := max(1, math.Abs(r)/m.scale)
	return infer.LeastSlope / (z * z)
}

// sumPsi sums the loss and its slopes over the rows, with the residuals in the given unit.
func (m *reweighting) sumPsi(unit float64) (infer.Psi, error) {
	return rows.Reduce(m.problem.linear.Rows, rows.Pass{}, rows.Reduction[infer.Psi]{
		Add: func(part *infer.Psi, b *rows.Block) error {
			psi := *part
			for i := range b.Rows {
				z := math.Abs(m.residuals[b.Row(i)]) / unit
				value, _, _ := m.loss.at(z)
				pull, curvature := m.loss.slopes(z)
				psi.Add(value, pull, curvature, m.problem.times(b.Row(i)))
			}
			*part = psi
			return nil
		},
		Merge: (*infer.Psi).Merge,
	})
}

// byCurvature returns the working response that weighs each row by the curvature of the loss there.
func (m *reweighting) byCurvature(unit float64) refit.Weighted {
	return func(b *rows.Block, z, w []float64) error {
		clear(z)
		for i := range w {
			r := m.residuals[b.Row(i)]
			_, _, curvature := m.loss.at(math.Abs(r) / unit)
			w[i] = weightOf(b, i) * max(curvature, m.leastSlope(r))
		}
		return nil
	}
}
