package nonlinear

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// On the way to a limit, the height of a curve often grows exponentially in the parameters of its shape. That valley
// bends too much for long steps. A slow descent therefore turns to variable projection: the height and the offset are
// not damped, and are fitted again at each trial point, so that only the shape is left to be searched for.

// slowSteps is the number of steps after which a descent is slow. It is empirical.
const slowSteps = 14

// canSeparate reports whether the problem is a built-in curve under least squares, with a height or an offset to fit.
func (p *problem) canSeparate() bool {
	return p.builtIn() && !p.loss.robust() && slices.ContainsFunc(p.box.free, p.family.isLinear)
}

// undampLinear makes the scales of the height and the offset so small that the region does not limit them.
func (t *region) undampLinear(l *linear) {
	const share = 1e-3 // of the usual scale, as a scale must not be 0
	for k, j := range l.moving {
		if l.problem.family.isLinear(j) {
			t.scales[j] = share * l.lengths[k]
		}
	}
}

// refitLinear moves the trial point to the height and the offset that suit its shape, if they are within the bounds.
// It overwrites the scratch rows s.jacobian.other.
func (s *search) refitLinear() error {
	p, f := s.problem, s.problem.family
	jHeight, jOffset := f.linearParameters()
	b := append(s.linear.spare[:0], s.trial.b...)
	if f.offset {
		b[jOffset] = 0
	}
	b[jHeight] = 1
	shape := s.jacobian.other
	if err := p.values(b, shape); err != nil {
		return err
	}

	var moving []int
	for _, j := range p.box.free {
		if f.isLinear(j) {
			moving = append(moving, j)
		}
	}
	fit, err := p.solver.FitDerived(len(shape), len(moving), func(from int, columns [][]float64, r []float64) {
		copy(r, s.trial.r[from:])
		for k, j := range moving {
			if j == jHeight {
				copy(columns[k], shape[from:])
				continue
			}
			copy(columns[k], kernel.Ones)
			p.data.weigh(columns[k], from)
			if f.plateaus {
				kernel.AddScaled(columns[k], -1, shape[from:])
			}
		}
	})
	if err != nil {
		return cancellation(err)
	}
	copy(b, s.trial.b)
	for k, j := range moving {
		b[j] += fit.OwnCoef()[k]
		if p.box.excludes(j, b[j]) || !dd.Finite(b[j]) {
			return nil
		}
	}
	return p.moveTo(s.trial, b, nil)
}
