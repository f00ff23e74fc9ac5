package robust

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/refit"
)

// When most rows lie exactly on a fit, the scale of an M-estimate goes to 0.

// collapses moves to the fit of the nearer half of the rows, if it passes through them.
func (m *reweighting) collapses(scale, rounding float64) bool {
	fit, residuals := m.fit, m.residuals
	m.fit, m.residuals = new(refit.Predictor), slices.Clone(residuals)
	m.keepWithin(scale)
	if m.refitKept() == nil && median(m.gather(m.size)) <= 2*rounding {
		return true
	}
	m.fit, m.residuals = fit, residuals
	return false
}

// finishExact ends a fit that passes through most of the rows. Its scale is 0, so the others count for nothing.
func (m *reweighting) finishExact(rounding float64) error {
	m.scale = 0
	m.keepWithin(1000 * rounding)
	if err := m.refitKept(); err != nil {
		return err
	}
	m.keepWithin(1000 * rounding)
	return nil
}

// keepWithin gives the weight 1 to the rows that are within the limit, or within their own rounding, and 0 to the rest.
func (m *reweighting) keepWithin(limit float64) {
	for _, i := range m.rows {
		m.discount[i] = 0
		if m.size(i) <= max(limit, 1000*dd.U*m.roots[i]*math.Abs(m.y[i])) {
			m.discount[i] = 1
		}
	}
}

// refitKept fits the rows of weight 1. If they leave a coefficient free, the
// others settle it by absolute errors, as they do when the scale goes to 0.
func (m *reweighting) refitKept() error {
	if err := m.reweigh(0); !undetermined(err) {
		return err
	}
	lad := *m.problem // which shares the fit and the residuals
	lad.options, lad.iterations, lad.weights = new(option.Set), 0, make([]float64, len(m.y))
	for _, i := range m.rows {
		lad.weights[i] = m.roots[i] * max(m.discount[i], 1e-6)
	}
	if err := lad.refit(m.y, lad.weights); err != nil {
		return err
	}
	if _, err := lad.minimise(0.5, 2); err != nil {
		return err
	}
	return m.Residuals(m.residuals, m.fit, m.y)
}
