package nonlinear

import (
	"errors"
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// errNeedsTrustRegion is why plain Gauss-Newton steps stall. The caller of a fit never sees it.
var errNeedsTrustRegion = errors.New("plain Gauss-Newton steps do not converge")

// solveDirectly takes full Gauss-Newton steps on a curve's own derivatives, which are summed as they are computed, and
// never stored. From a good start that is all that most fits need, and it is several times quicker than solve.
// At the first sign of trouble it ends as Stalled, at the last sound point if there was one.
// The loss must be least squares, and every parameter must be free.
func (p *problem) solveDirectly(c curve, x, start []float64, count *progress) (ending, error) {
	const mostSteps = 40
	vector := vectors(4, len(start))
	b, sound := vector(), vector()
	copy(b, start)
	derive := p.derivation(c, x, b)
	step := directStep{sensitivity: vector(), lengths: vector(), length: math.Inf(1), slack: math.Inf(1)}
	end := ending{stop: Stalled}
	for taken := range mostSteps {
		fit, err := p.solver.FitDerived(len(x), len(b), derive)
		if cancellation(err) != nil {
			return end.cancelled(), err
		}
		if err != nil {
			break
		}
		lengthBefore, slackBefore := step.length, step.slack
		step.read(fit, p.solver.Sensitivities(step.sensitivity[:0], fit), b)
		if step.inTrouble(taken, lengthBefore, slackBefore) {
			break
		}
		copy(sound, b)
		end.b = sound
		end.norm, end.length = step.length, step.length
		if taken > 0 {
			if err := count.step(b, step.length); err != nil {
				end.stop = interrupted(err)
				return end, err
			}
		}

		last := taken > 0 && step.isLast(b, p.data.rms(step.length), slackBefore)
		for j := range b {
			b[j] += step.delta[j]
			if b[j] <= p.box.lower[j] || b[j] >= p.box.upper[j] {
				return end, errNeedsTrustRegion
			}
		}
		if last {
			return p.directEnding(c.family, b, fit, step.lengths), nil
		}
	}
	return end, errNeedsTrustRegion
}

// derivation returns the function that computes a block of J and of the residuals, at whatever b then holds.
func (p *problem) derivation(c curve, x, b []float64) rows.Derivation {
	f := c.family
	jHeight, jOffset := f.linearParameters()
	return func(from int, columns [][]float64, r []float64) {
		height, offset, ofShape := f.split(b)
		x := x[from:][:len(r)]
		shape := columns[jHeight]
		f.shape(shape, x, c.origin, ofShape)
		f.slopes(columns[jHeight+1:], shape, x, c.origin, height, ofShape)
		if f.offset {
			copy(columns[jOffset], kernel.Ones)
		}
		for _, column := range columns {
			p.data.weigh(column, from)
		}

		copy(r, p.data.y[from:])
		if f.offset {
			kernel.AddScaled(r, -offset, columns[jOffset])
		}
		kernel.AddScaled(r, -height, shape)
		if f.plateaus { // the curve is bottom·(1 − shape) + top·shape
			kernel.AddScaled(columns[jOffset], -1, shape)
		}
	}
}

// A directStep is a Gauss-Newton step from a point, with what is needed to judge it.
type directStep struct {
	delta       []float64
	sensitivity []float64 // √(JᵀJ)⁻¹ⱼⱼ
	lengths     []float64 // of the columns of J
	length      float64   // ‖r‖ at the point
	condition   float64   // a lower bound on the condition number of J, with its columns scaled to a length of 1
	slack       float64   // the largest |δⱼ| over its sensitivity, which is within √condition of ‖Jδ‖
	rounding    float64   // the change in the values that rounding the parameters could make
}

// read replaces s with the step that is the fit of the residuals on J at b.
func (s *directStep) read(fit *solve.Solution, sensitivity, b []float64) {
	*s = directStep{
		delta:       fit.OwnCoef(),
		sensitivity: sensitivity,
		lengths:     s.lengths,
		length:      dd.Ldexp(math.Sqrt(fit.Sums.Uncentred(fit.Y())), fit.Unit()),
	}
	for j := range b {
		s.lengths[j] = dd.Ldexp(math.Sqrt(fit.Sums.Uncentred(j+1)), fit.Unit()-fit.Exp(j+1))
		s.condition = max(s.condition, s.lengths[j]*sensitivity[j])
		s.slack = max(s.slack, math.Abs(s.delta[j])/sensitivity[j])
		s.rounding += 4 * dd.U * math.Abs(b[j]) * s.lengths[j]
	}
}

// inTrouble reports whether J is ill conditioned, or the step before went uphill, or the steps shrink too slowly.
// That many have been taken.
func (s *directStep) inTrouble(taken int, lengthBefore, slackBefore float64) bool {
	const (
		worstCondition = 1e5
		freeSteps      = 3   // that need not shrink
		slowestRate    = 0.7 // at which the later ones must
	)
	wentDown := s.length <= lengthBefore*(1+1e-12)+s.rounding
	slow := taken > freeSteps && s.slack > slowestRate*slackBefore && s.slack > s.rounding
	return !(s.condition < worstCondition) || !wentDown || slow
}

// isLast reports whether the step after this one from b would be negligible, for residuals of the size sigma.
// The standard errors are then those at b, which is within about 1e-9 of the answer. This step
// itself needs no check, as it is as sure to gain as the one before.
func (s *directStep) isLast(b []float64, sigma, slackBefore float64) bool {
	if s.slack <= s.rounding {
		return true
	}
	rate := min(1, convergenceRate(s.slack, slackBefore))
	for j := range b {
		if !negligible(rate*s.delta[j], b[j], sigma*s.sensitivity[j]) {
			return false
		}
	}
	return true
}

// directEnding returns the ending at the minimum b, from the last fit on J, whose columns have those lengths.
func (p *problem) directEnding(f *family, b []float64, fit *solve.Solution, lengths []float64) ending {
	const stepShare = 3e-4 // of the change in a parameter that would double the curve
	length := dd.Ldexp(fit.RSS.Sqrt().Hi, fit.Unit())
	end := ending{stop: Converged, b: b, norm: length, length: length}

	u := uncertainty{moving: p.box.free, steps: make([]float64, len(b)), lower: p.box.lower, upper: p.box.upper}
	height, _, _ := f.split(b)
	jHeight, _ := f.linearParameters()
	for j := range lengths {
		u.steps[j] = max(stepShare*math.Abs(height)*lengths[jHeight]/lengths[j], smallestStep(b[j]))
	}
	score := p.score(end)
	end.uncertainty = u.withLeastSquares(fit, &score)
	return end
}
