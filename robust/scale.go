package robust

import (
	"errors"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/newton"
	"github.com/lsq/lsq/internal/rows"
)

// The scale of an M-estimate is found from the residuals, and the residuals from the scale.
// This file has the rules by which the scale follows each step.

// normalMedian is the median size of a standard normal value, to the four digits that MASS uses.
const normalMedian = 0.6745

// These errors stop the driver, so that [mEstimate.search] can deal with their cause. No caller sees them.
var (
	errZeroScale = errors.New("the scale is lost in rounding")
	errSlow      = errors.New("the scale and the fit are slow to settle")
)

// residualScale returns the scale that the residuals now show.
func (m *reweighting) residualScale() float64 { return m.measure(m) }

// fixedScale is the reweighting.measure of a fit whose scale is settled.
func (m *reweighting) fixedScale() float64 { return m.scale }

// medianScale is the usual reweighting.measure: the median size of the residuals over 0.6745.
func (m *reweighting) medianScale() float64 {
	if m.loss.redescends && m.moves == 0 {
		return m.absoluteErrorsScale()
	}
	return m.ranker.medianSize(m.residuals, m.count) / normalMedian
}

// absoluteErrorsScale is the medianScale of a fit of absolute errors.
// Such a fit passes through a row for each coefficient, so those rows are left out.
func (m *reweighting) absoluteErrorsScale() float64 {
	return m.ranker.medianSize(m.residuals, m.count+float64(m.at.Latest().Rank())) / normalMedian
}

// vanishes reports whether a scale is no more than the rounding of y.
func (m *reweighting) vanishes(scale float64) bool { return scale <= 2*m.rounding }

// mostlyExact is the reason why a fit that passes through most rows, and misses others, has no standard errors.
const mostlyExact = "most rows lie exactly on the fit, so the scale is 0, and says nothing of the rest"

// isRoundingError reports whether the scale of some residuals is only the rounding error of rows that lie on the fit,
// while other rows lie off it. Both limits are empirical. The second spares precise data that is far from 0.
func isRoundingError(scale, roundingOfY float64, residuals []float64) bool {
	const mostRoundings, farScales = 1e5, 1e9
	far := func(r float64) bool { return math.Abs(r) > farScales*scale }
	return scale < mostRoundings*roundingOfY && slices.ContainsFunc(residuals, far)
}

// followResiduals is the usual rule for reweighting.rescale.
func (m *reweighting) followResiduals(moved float64) (change float64, err error) {
	const (
		plainMoves = 30    // which are never extrapolated, as they decide which rows are discounted
		noise      = 1e-11 // a smaller move may be rounding, and so has no steady rate
	)
	if m.moves >= plainMoves && moved > noise {
		m.jumps.observe(m.problem, m.residuals, m.scale)
	}
	before := m.scale
	m.scale = m.residualScale()
	if m.rounding == 0 && m.moves == 0 { // most y are 0, so only the fit's own rounding is left
		m.rounding = dd.U2 * m.scale
	}
	switch {
	case m.vanishes(m.scale):
		return 0, errZeroScale
	case m.moves >= m.pauseAt:
		return 0, errSlow
	}
	return math.Abs(before-m.scale) / m.scale, nil
}

// followAbsoluteErrors is the rule for a start from absolute errors, whose scale need not settle.
func (m *reweighting) followAbsoluteErrors(float64) (change float64, err error) {
	m.scale = m.absoluteErrorsScale()
	if m.vanishes(m.scale) {
		return 0, errZeroScale
	}
	return 0, nil
}

// keepScale is the rule for a fit at a fixed scale.
func (m *reweighting) keepScale(float64) (change float64, err error) { return 0, nil }

// A secant remembers the last float64 step, so that the scale can be found by the secant method.
// Once each step solves for the fit, the scale that its residuals show is a smooth function of the scale that it used.
type secant struct {
	newtonSteps int     // counts the steps with the true curvature, from 1 for the next one; 0 while they reweight
	used, found float64 // those two scales
}

// next returns the scale to use after a step that used one scale and found another.
func (s *secant) next(used, found float64) float64 {
	const steepest = 0.8 // nearer to a slope of 1, the secant would go too far
	slope := (found - s.found) / (used - s.used)
	s.used, s.found = used, found
	if s.newtonSteps >= 2 && math.Abs(slope) < steepest {
		return used + (found-used)/(1-slope)
	}
	return found
}

// Unit implements [newton.Scale].
func (m *reweighting) Unit() float64 { return m.scale / m.problem.typicalRootWeight() }

// Update implements [newton.Scale]. The change is +Inf while the steps only reweight,
// as the size of such a step says little about the error that is left.
func (m *reweighting) Update(step newton.Float64Step) (change float64, err error) {
	const (
		leastRoundings = 1e6   // a scale of fewer roundings of y leaves float64 residuals too few digits to go by
		enoughDigits   = 1e-14 // with more rounding than this in a scale, exact steps must finish the fit
		settled        = 1e-13
	)
	used := m.scale
	if used <= leastRoundings*m.rounding {
		return 0, newton.ErrGaveUp
	}
	if err := m.moveInFloat64(step); err != nil {
		return 0, err
	}
	if step.Number == 0 { // what a subsample showed is no guide to all the rows
		m.secant.newtonSteps = min(m.secant.newtonSteps, 1)
	}
	found := m.residualScale()
	m.scale = m.secant.next(used, found)

	if m.secant.newtonSteps == 0 {
		nearlyStill := step.Number > 0 && step.Size < 0.5 && step.Size < 0.7*step.Previous // by experience
		if nearlyStill {
			m.secant.newtonSteps = 1
		}
		return math.Inf(1), nil
	}
	m.secant.newtonSteps++
	change = max(0, math.Abs(found-used)-m.rounding) / used
	if change < settled {
		m.scale = found
		if m.rounding >= enoughDigits*used {
			return 0, newton.ErrGaveUp
		}
	}
	return change, nil
}

// moveInFloat64 sets the residuals to those at the end of a step, in plain float64.
func (m *reweighting) moveInFloat64(step newton.Float64Step) error {
	fit := step.To
	columns, base := fit.Unknowns(), fit.Base()
	m.at = newton.At(fit)
	m.exact = false
	m.subsample = m.problem.linear.Subsampled()
	m.moves++
	count, err := rows.Reduce(m.problem.linear.Rows, rows.Pass{}, rows.Reduction[float64]{
		Add: func(count *float64, b *rows.Block) error {
			z, err := fit.Rounded(b, columns, nil)
			if err != nil {
				return err
			}
			residuals := toResiduals(b, base, fit.Combine(b, columns, z))
			for i, w := range m.problem.precisions(b) {
				residuals[i] *= math.Sqrt(w)
			}
			b.Scatter(m.residuals, residuals)
			*count += m.problem.observationsIn(b)
			return nil
		},
		Merge: func(total, part *float64) { *total += *part },
	})
	m.count = count
	return err
}
