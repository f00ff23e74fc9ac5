package nonlinear

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/solve"
)

// solveDirectly takes full Gauss-Newton steps on a family's own derivatives, which are summed as they are
// computed, and never stored. From a good start that is all that most fits need. At the first sign of
// trouble it returns no result, and leaves the fit to solve.
func (p *problem) solveDirectly(f *family, x []float64, origin float64, start []float64) (*Result, error) {
	const mostSteps, worstCondition = 40, 1e5
	if p.opts.Has(option.Loss) || len(p.free) < len(start) {
		return nil, nil
	}
	vector := vectors(3, len(start))
	b, sensitivity, lengths := append(vector()[:0], start...), vector(), vector()
	first, last := f.places()
	linearise := func(from int, columns [][]float64, r []float64) {
		height, offset, own := f.split(b)
		x, shape := x[from:][:len(r)], columns[first]
		f.shape(shape, x, origin, own)
		f.slopes(columns[first+1:], shape, x, origin, height, own)
		copy(r, p.y[from:])
		if f.offset {
			copy(columns[last], kernel.Ones)
		}
		for _, column := range columns {
			p.weighFrom(from, column)
		}
		if f.offset {
			kernel.AddScaled(r, -offset, columns[last])
		}
		if kernel.AddScaled(r, -height, shape); f.plateaus {
			kernel.AddScaled(columns[last], -1, shape)
		}
	}
	before, stride := math.Inf(1), math.Inf(1) // the last step's ‖r‖ and ‖Jδ‖
	for steps := range mostSteps {
		fit, err := p.solver.FitDerived(len(x), len(b), linearise)
		if err != nil {
			break
		}
		sensitivity = p.solver.Sensitivities(sensitivity[:0], fit)
		step, length := fit.Own(), dd.Ldexp(math.Sqrt(fit.Sums.Uncentred(fit.Y())), fit.Unit())
		var condition, slack, floor float64 // slack is within √condition of ‖Jδ‖
		for j := range b {
			lengths[j] = dd.Ldexp(math.Sqrt(fit.Sums.Uncentred(j+1)), fit.Unit()-fit.Exp(j+1))
			condition, slack, floor = max(condition, lengths[j]*sensitivity[j]), max(slack, math.Abs(step[j])/sensitivity[j]), floor+4*dd.U*math.Abs(b[j])*lengths[j]
		}
		if !(condition < worstCondition && length <= before*(1+1e-12)+floor) || steps > 3 && slack > 0.7*stride && slack > floor {
			break
		}
		if p.note(b, length, length); steps > 0 {
			if err := p.opts.Iteration.Step(p.iterations+1, usualIterations, b, length*length); err != nil {
				return p.failure(ending{b: b, length: length, stop: interrupted(err), err: err})
			}
			p.iterations++
		}
		// The errors are those of this point, so it must be within 1e-9 of the last. That one is a step further, which is as sure to gain as the one before.
		done, sigma, rate := steps > 0, length/math.Sqrt(float64(len(x))), min(1, max(3*slack/stride, 1e-3))
		for j := range b {
			done = done && (negligible(rate*step[j], b[j], sigma*sensitivity[j]) || slack <= floor)
			if b[j] += step[j]; b[j] <= p.lower[j] || b[j] >= p.upper[j] {
				return nil, nil
			}
		}
		if done {
			return p.directResult(f, b, fit, lengths), nil
		}
		before, stride = length, slack
	}
	return nil, nil
}

// directResult is success for solveDirectly, whose last fit is on columns of those lengths.
func (p *problem) directResult(f *family, b []float64, fit *solve.Solution, lengths []float64) *Result {
	onJ := infer.New(fit, infer.Classical)
	r := p.newResult(b, dd.Ldexp(fit.RSS.Sqrt().Hi, fit.Unit()), Converged)
	r.moving, r.lower, r.upper, r.steps = p.free, p.lower, p.upper, make([]float64, len(b))
	height, _, _ := f.split(b)
	first, _ := f.places()
	for j, length := range lengths { // a small share of the change that would double the curve
		r.steps[j] = max(3e-4*math.Abs(height)*lengths[first]/length, smallestStep(b[j]))
	}
	r.scaleErrors(onJ, r.usualScale())
	r.estimate(p.names)
	return r
}
