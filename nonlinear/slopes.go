package nonlinear

import (
	"math"

	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// updateForDescent takes the derivatives for a step of a descent. A built-in curve has its own, which cost less than
// differences of that order. The polishing always takes differences, as it needs the spans that they measure.
func (d *jacobian) updateForDescent(at *point, order int) error {
	if d.problem.builtIn() {
		if ok, err := d.updateFromSlopes(at); ok || err != nil {
			return err
		}
	}
	return d.update(at, order)
}

// updateFromSlopes fills the columns with a built-in curve's own derivatives. It reports false
// if some slope is so faint or so steep that differences must decide whether it counts.
func (d *jacobian) updateFromSlopes(at *point) (ok bool, err error) {
	// The effect of doubling a parameter must be this many times the noise, and not this many times the values.
	const margin = 1e8 // empirical

	p := d.problem
	m := p.model.(*curveValues)
	derive := p.derivation(m.curve, m.x, at.b)
	err = parallel.Try(len(m.x), curveBlockRows, p.limits.Workers, d, func(d *jacobian, from, to int) error {
		columns := make([][]float64, len(d.columns))
		for ; from < to; from += kernel.Rows {
			if err := p.limits.Watch.Err(); err != nil {
				return err
			}
			end := min(to, from+kernel.Rows)
			for j := range columns {
				columns[j] = d.columns[j][from:end]
			}
			derive(from, columns, d.one[from:end])
		}
		return nil
	})
	if err != nil {
		return false, err
	}

	size := d.updateNoise(at)
	lengths := d.moved
	for _, j := range p.box.free {
		lengths[j] = norm(d.columns[j])
		effect := lengths[j] * math.Abs(at.b[j])
		if !(effect > margin*d.noise && effect < margin*size) {
			return false, nil
		}
	}
	for _, j := range p.box.free {
		d.lengths[j] = lengths[j]
		d.spans[j] = max(size, at.norm) / lengths[j]
	}
	return true, nil
}
