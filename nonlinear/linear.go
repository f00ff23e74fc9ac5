package nonlinear

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// A linear is the approximation r(b + δ) ≈ r − Jδ near a point, in the parameters that can move.
// Here k counts those parameters, and j counts all of them.
type linear struct {
	problem *problem
	at      *point
	moving  []int           // the j of each k
	columns [][]float64     // of J
	lengths []float64       // of the columns
	normal  model.Equations // JᵀJ and Jᵀr

	// Scratch memory.
	damping, least, most []float64 // of a step in each moving parameter
	spare                []float64 // a step in all the parameters
	robustColumns        []float64
}

func newLinear(p *problem) linear {
	n := p.box.size()
	vector := vectors(5, n)
	return linear{
		problem: p,
		moving:  make([]int, 0, n),
		columns: make([][]float64, 0, n),
		lengths: vector(),
		damping: vector(),
		least:   vector(),
		most:    vector(),
		spare:   vector(),
	}
}

// linearise takes the derivatives at a point, for the free parameters in which the model has a slope.
func (l *linear) linearise(d *jacobian, at *point) error {
	p := l.problem
	l.at = at
	l.moving = l.moving[:0]
	l.columns = l.columns[:0]
	l.lengths = l.lengths[:0]
	for k, j := range p.box.free {
		column, length := d.columns[j], d.lengths[j]
		if p.loss.robust() {
			if err := p.limits.Watch.Err(); err != nil {
				return err
			}
			column = l.robustColumn(k, column)
			length = norm(column)
		}
		if length > 0 {
			l.moving = append(l.moving, j)
			l.columns = append(l.columns, column)
			l.lengths = append(l.lengths, length)
		}
	}
	return nil
}

// robustColumn returns the derivatives of ±√loss in the kth free parameter, from the model's, by the chain rule.
func (l *linear) robustColumn(k int, plain []float64) []float64 {
	p, n := l.problem, len(plain)
	if l.robustColumns == nil {
		l.robustColumns = make([]float64, len(p.box.free)*n)
	}
	column := l.robustColumns[k*n:][:n]
	for i, v := range plain {
		_, slope, _ := p.lossOf(i).at(p.data.y[i] - l.at.f[i])
		column[i] = v * slope
	}
	return column
}

// pull returns the cosine between the residuals and column k. Its sign is the downhill direction of that parameter.
func (l *linear) pull(k int) float64 { return cosine(l.columns[k], l.at.r, l.lengths[k], l.at.norm) }

// dropHeld leaves out the parameters that are at a bound and press against it.
func (l *linear) dropHeld() {
	box := &l.problem.box
	for k, j := range slices.Backward(l.moving) {
		heldBelow := l.at.b[j] == box.lower[j] && l.pull(k) < 0
		heldAbove := l.at.b[j] == box.upper[j] && l.pull(k) > 0
		if heldBelow || heldAbove {
			l.moving = slices.Delete(l.moving, k, k+1)
			l.columns = slices.Delete(l.columns, k, k+1)
			l.lengths = slices.Delete(l.lengths, k, k+1)
		}
	}
}

// expand turns a step in the moving parameters into a step in all of them, which it stores in all and returns.
func (l *linear) expand(all, step []float64) []float64 {
	clear(all)
	for k, j := range l.moving {
		all[j] = step[k]
	}
	return all
}

// solve sets step to the δ that minimises ‖r − Jδ‖² + λ‖Dδ‖² within the bounds, for the normal equations of J and
// some r. It returns ‖Dδ‖, or +Inf if there is no step. That is so if the system is singular, and also once the fit is
// cancelled, so a caller that gives up for want of a step must return the error of the context.
func (l *linear) solve(step []float64, normal *model.Equations, lambda float64, scales []float64) float64 {
	box := &l.problem.box
	var damping, least, most []float64
	if lambda > 0 {
		damping = l.damping[:len(l.moving)]
		for k, j := range l.moving {
			damping[k] = math.Sqrt(lambda) * scales[j]
		}
	}
	if box.bounded {
		least, most = l.least[:len(l.moving)], l.most[:len(l.moving)]
		for k, j := range l.moving {
			least[k] = box.lower[j] - l.at.b[j]
			most[k] = box.upper[j] - l.at.b[j]
		}
	}
	delta, err := l.problem.solver.Step(normal, damping, least, most)
	if err != nil {
		return math.Inf(1)
	}
	return scaledLength(l.expand(step, delta), scales)
}

// solveWithin sets step to a damped one that about fills the region, and reports whether there is one.
// The step without damping has the given length.
func (l *linear) solveWithin(step []float64, t *region, undamped float64) bool {
	steepest := 0.0 // the Frobenius norm of JD⁻¹
	for k, j := range l.moving {
		steepest = math.Hypot(steepest, l.lengths[k]/t.scales[j])
	}
	negligible := 1e-28 * steepest * steepest                   // a λ that is lost beside JᵀJ
	enough := min(steepest*l.at.norm/t.Radius, math.MaxFloat64) // as ‖Dδ‖ ≤ ‖D⁻¹Jᵀr‖/λ
	return t.Damp(undamped, negligible, enough, func(lambda float64) float64 {
		return l.solve(step, &l.normal, lambda, t.scales)
	})
}

// change sets out to Jδ, for a step in all the parameters.
func (l *linear) change(step, out []float64) {
	for k, j := range l.moving {
		eachRow(l.problem, accumulation{out: out, factor: step[j], x: l.columns[k], first: k == 0}, accumulation.run)
	}
}

// gain returns the share of the sum of squares that goes when the residuals fall by change.
// It sums c·(2r − c), which does not cancel as the difference of two sums of squares would.
func (at *point) gain(change []float64) (sum float64) {
	unit := dd.Ldexp(1, -max(dd.Exponent(at.norm), -1000)) // keeps the products in range
	for i, c := range change {
		sum += (c * unit) * ((2*at.r[i] - c) * unit)
	}
	return sum / (at.norm * unit) / (at.norm * unit)
}
