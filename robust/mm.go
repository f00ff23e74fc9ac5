package robust

import (
	"cmp"
	"errors"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/newton"
	"github.com/lsq/lsq/internal/refit"
)

// FitMM ignores outliers wherever they lie, in y or far out in the columns, even if
// nearly half the rows are such. It needs no threshold, and is the first fit to try.
//
// It is Yohai's MM-estimate, as in lmrob of R's robustbase. It searches for the fit whose
// residuals have the least robust scale, the S-estimate. From there it minimises the loss of
// [FitBisquare] at that scale, which has 95% of the efficiency of least squares for normal errors.
// The search gives the same answer every time. [Tuning], [lsq.MaxIterations] and
// [lsq.Callback] apply to the steps that follow it. Weights are inverse variances.
func FitMM(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fitMEstimate(d, y, mmLoss, opts, "robust.FitMM")
}

// searchFromSEstimate finds the S-estimate, and goes on from there to the minimum of the loss at its scale.
func (e *mEstimate) searchFromSEstimate() error {
	m := e.objective
	if m.problem.df() == 0 { // least squares passes through every row
		return m.finishWithZeroScale(m.rounding)
	}
	err := m.moveToSEstimate()
	if errors.Is(err, errZeroScale) {
		return m.finishWithZeroScale(m.rounding)
	}
	if err != nil {
		return err
	}
	m.measure = (*reweighting).fixedScale
	m.rescale = (*reweighting).keepScale
	_, err = e.driver.Minimise()
	return err
}

// moveToSEstimate moves to the fit with the least S-scale, and takes that scale. The minima
// are found on a sketch of the rows. Those that could be the lowest are then followed on all the rows.
func (m *reweighting) moveToSEstimate() error {
	p := m.problem
	k, err := newSketch(p)
	if err != nil {
		return err
	}
	m.rounding = cmp.Or(m.rounding, dd.U2*k.yUnit) // where most y are 0, only the fit's own rounding is left
	search := newSSearch(k, m.rounding)
	minima, err := search.run()
	if err != nil {
		return err
	}

	ownLoss := m.loss
	m.loss = sLoss
	defer func() { m.loss = ownLoss }()
	equation := p.scaleEquation(m.rounding)
	m.measure = func(m *reweighting) float64 { return equation.solve(m.residuals, m.scale, fullPrecision) }
	m.rescale = (*reweighting).followSScale

	var best newton.Point
	least := math.Inf(1)
	for _, c := range minima {
		start := new(refit.Predictor)
		if err := p.solve(start, search.response(c)); err != nil {
			return err
		}
		m.scale = c.scale * k.yUnit
		if err := m.lowerSScale(newton.At(start), k.whole); err != nil {
			return err
		}
		if m.scale < least {
			best = m.at
			least = m.scale
		}
	}
	m.scale = least
	_, err = m.moveTo(best)
	return err
}

// lowerSScale goes from a start to the nearby minimum of the S-scale. A start that has settled is there already,
// but for its rounding.
//
// Only the scale is wanted in full. It is stationary at its minimum, and so has twice the digits of the fit.
func (m *reweighting) lowerSScale(start newton.Point, settled bool) error {
	const tolerance = 1e-7
	driver := newton.Driver{
		Problem:   m.problem.linear,
		Objective: m,
		Scale:     m,
		Float64:   newton.Float64Rules{Tolerance: tolerance},
		Exact:     newton.ExactRules{Relative: tolerance},
		MostSteps: mostReweightings,
	}
	if _, err := m.Try(nil, start); err != nil {
		return err
	}
	if !settled {
		before := m.scale
		m.nearMinimum = true
		_, err := driver.Minimise()
		m.nearMinimum = false
		if err != nil {
			return err
		}
		m.scale = m.residualScale()
		if m.scale <= before {
			return nil
		}
	}
	_, err := driver.ResumeExactly(start) // these steps cannot go uphill, as Newton's can
	return err
}

// followSScale is the rule for reweighting.rescale on the way to an S-estimate.
func (m *reweighting) followSScale(float64) (change float64, err error) {
	m.scale = m.residualScale()
	if m.vanishes(m.scale) {
		return 0, errZeroScale
	}
	return 0, nil
}
