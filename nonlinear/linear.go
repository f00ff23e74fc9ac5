package nonlinear

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
)

// A linear is the problem near a point: r(b + δ) ≈ r − Jδ, for some of the parameters.
type linear struct {
	*problem
	at      *point
	moving  []int       // the parameters
	columns [][]float64 // of J, one for each
	lengths []float64
	normal  model.Equations

	damping, least, most []float64 // of a step in each moving parameter
	spare                []float64 // a step in all the parameters
	sloped               []float64 // the columns, under a robust loss
}

func newLinear(p *problem) linear {
	n := len(p.lower)
	v := vectors(5, n)
	return linear{problem: p, moving: make([]int, 0, n), columns: make([][]float64, 0, n), lengths: v(), damping: v(), least: v(), most: v(), spare: v()}
}

// linearise takes the free parameters in which the model has a slope.
func (l *linear) linearise(d *jacobian, at *point) {
	l.at, l.moving, l.columns, l.lengths = at, l.moving[:0], l.columns[:0], l.lengths[:0]
	for k, j := range d.free {
		column, length := d.columns[j], d.lengths[j]
		if d.opts.Has(option.Loss) {
			d.opts.Limits.Watch.Poll()
			l.sloped = slices.Grow(l.sloped, len(d.free)*len(column))
			column = append(l.sloped[k*len(column):k*len(column)], column...)
			for i := range column {
				_, slope, _ := d.loss(d.y[i] - at.f[i])
				column[i] *= slope
			}
			length = norm(column)
		}
		if length > 0 {
			l.moving, l.columns, l.lengths = append(l.moving, j), append(l.columns, column), append(l.lengths, length)
		}
	}
}

// pull is the cosine between the residuals and column k: the downhill direction of that parameter.
func (l *linear) pull(k int) float64 { return cosine(l.columns[k], l.at.r, l.lengths[k], l.at.norm) }

// dropHeld leaves out the parameters that are at a bound and press against it.
func (l *linear) dropHeld() {
	for k, j := range slices.Backward(l.moving) {
		if b := l.at.b[j]; b == l.lower[j] && l.pull(k) < 0 || b == l.upper[j] && l.pull(k) > 0 {
			l.moving, l.columns, l.lengths = slices.Delete(l.moving, k, k+1), slices.Delete(l.columns, k, k+1), slices.Delete(l.lengths, k, k+1)
		}
	}
}

// widen makes all a step in all the parameters, from one in the moving ones.
func (l *linear) widen(all, step []float64) []float64 {
	clear(all)
	for k, j := range l.moving {
		all[j] = step[k]
	}
	return all
}

// solve sets step to the δ that minimises ‖r − Jδ‖² + λ‖Dδ‖² within the bounds, for the
// normal equations of J and some r. It returns ‖Dδ‖, or +Inf if the system is singular.
func (l *linear) solve(step []float64, normal *model.Equations, lambda float64, scales []float64) float64 {
	var damping, least, most []float64
	for k, j := range l.moving {
		l.damping[k], l.least[k], l.most[k] = math.Sqrt(lambda)*scales[j], l.lower[j]-l.at.b[j], l.upper[j]-l.at.b[j]
	}
	if lambda > 0 {
		damping = l.damping[:len(l.moving)]
	}
	if l.opts.Has(option.Bounds) {
		least, most = l.least[:len(l.moving)], l.most[:len(l.moving)]
	}
	delta, err := l.solver.Step(normal, damping, least, most)
	if err != nil {
		return math.Inf(1)
	}
	return scaledLength(l.widen(step, delta), scales)
}

func scaledLength(v, scales []float64) (length float64) {
	for j, x := range v {
		length = math.Hypot(length, x*scales[j])
	}
	return length
}

// within sets step to one that about fills the region, and reports whether there is one.
func (l *linear) within(step []float64, t *region, undamped float64) bool {
	steepest := 0.0
	for k, j := range l.moving {
		steepest = math.Hypot(steepest, l.lengths[k]/t.scales[j])
	}
	return t.Damp(undamped, 1e-28*steepest*steepest, min(steepest*l.at.norm/t.Radius, math.MaxFloat64), func(lambda float64) float64 {
		return l.solve(step, &l.normal, lambda, t.scales)
	})
}

// change sets out to Jδ.
func (l *linear) change(step, out []float64) {
	for k, j := range l.moving {
		l.addDifference(out, step[j], l.columns[k], nil, k == 0)
	}
}

// gain returns the share of the sum of squares that goes when the residuals fall by change.
func (at *point) gain(change []float64) (sum float64) {
	unit := dd.Ldexp(1, -max(dd.Exponent(at.norm), -1000))
	for i, c := range change {
		sum += (c * unit) * ((2*at.r[i] - c) * unit)
	}
	return sum / (at.norm * unit) / (at.norm * unit)
}
