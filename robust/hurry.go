package robust

import (
	"math"

	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// hurry goes as far as it can in plain float64, and reports whether that is all the way. It reweights until the fit
// is nearly still, and then takes Newton's steps. The scale and the fit each move the other, so it finds the scale by secants.
func (m *reweighting) hurry() (done bool, err error) {
	const mostSteps = 40
	a := m.NewAscent(m.fit)
	if a == nil {
		return false, nil
	}
	scale, newton := m.residualScale(), 0
	var last struct{ moved, scale, found float64 }
	for steps := 0; steps < mostSteps && scale > 1e6*m.rounding; steps++ {
		base, perUnit := a.At.Base(), 1/(m.c*scale)
		moved := a.Step(func(b *rows.Block, fitted []float64) (pull, curvature []float64) {
			pull, curvature = residualsOf(b, fitted, base), b.Buffer()
			for i, r := range pull {
				z := math.Abs(r) * perUnit
				if b.W != nil {
					z *= math.Sqrt(b.W[i])
				}
				_, weight, slope := m.at(z)
				if pull[i], curvature[i] = r*weight, weight; newton > 0 {
					curvature[i] = slope
				}
			}
			if b.W != nil {
				kernel.Times(pull, pull, b.W)
				kernel.Times(curvature, curvature, b.W)
			}
			return pull, curvature
		}) * m.typicalRoot() / scale
		if math.IsNaN(moved) || newton > 0 && moved > max(10*last.moved, 1e-3) || m.roughUpdate(a) != nil {
			break
		}
		m.fit, m.scale = a.At, scale
		if err := m.step(usualIterations, m.fit.Own(), m.total); err != nil {
			return false, err
		}
		found := m.residualScale()
		next, change := found, math.Abs(found-scale)/scale
		if slope := (found - last.found) / (scale - last.scale); newton >= 2 && math.Abs(slope) < 0.8 {
			next = scale + (found-scale)/(1-slope)
		}
		if newton > 0 && moved < 1e-7 && change < 1e-13+m.rounding/scale {
			m.scale = found
			return m.rounding < 1e-14*scale, nil
		}
		if newton > 0 || steps > 0 && moved < 0.5 && moved < 0.7*last.moved {
			newton++
		}
		last.moved, last.scale, last.found, scale = moved, scale, found, next
	}
	return false, nil
}

// residualsOf replaces fitted values, which lack the base, with residuals.
func residualsOf(b *rows.Block, fitted []float64, base float64) []float64 {
	for i, y := range b.Y[:len(fitted)] {
		fitted[i] = (y - base) - fitted[i]
	}
	return fitted
}

// roughUpdate is update in plain float64.
func (m *reweighting) roughUpdate(a *refit.Ascent) error {
	return m.Each(func(b *rows.Block) error {
		fitted, err := a.Fitted(b)
		residuals := residualsOf(b, fitted, a.At.Base())
		for i := 0; b.W != nil && i < len(residuals); i++ {
			residuals[i] *= math.Sqrt(b.W[i])
		}
		b.Scatter(m.residuals, residuals)
		return err
	})
}
