package nonlinear

import (
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/derived"
	"github.com/lsq/lsq/internal/option"
)

// A linear is the problem near a point: r(b + δ) ≈ r − Jδ, for some of the parameters.
type linear struct {
	*problem
	at      *point
	moving  []int       // the parameters
	columns [][]float64 // of J, one for each
	lengths []float64
	normal  lsq.NormalEquations
}

// linearise takes the free parameters in which the model has a slope.
func (d *jacobian) linearise(at *point) *linear {
	l := &linear{problem: d.problem, at: at}
	for _, j := range d.free() {
		column, length := d.columns[j], d.lengths[j]
		if d.opts.Has(option.Loss) {
			column = slices.Clone(column)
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
	return l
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

func designOf(columns [][]float64) *lsq.Design {
	d := lsq.NewDesign()
	for _, c := range columns {
		d.Column("", c)
	}
	return d
}

// sum forms JᵀJ and Jᵀr, once for all the steps that are tried.
func (l *linear) sum() error { return l.normal.AddDesign(designOf(l.columns), l.at.r, l.workers()...) }

func (p *problem) workers() []Option { return derived.Passed(&p.opts, option.Workers) }

// spread returns a step in all the parameters, from one in the moving ones.
func (l *linear) spread(step []float64) []float64 {
	all := make([]float64, len(l.lower))
	for k, j := range l.moving {
		all[j] = step[k]
	}
	return all
}

// step minimises ‖r − Jδ‖² + λ‖Dδ‖² within the bounds, by adding the rows √λ·D.
// It returns δ and ‖Dδ‖, or nil and +Inf if the system is singular.
func (l *linear) step(lambda float64, scales []float64) ([]float64, float64) {
	n, normal := len(l.moving), &l.normal
	if lambda > 0 {
		rows := make([][]float64, n)
		for k, j := range l.moving {
			rows[k] = make([]float64, n)
			rows[k][k] = math.Sqrt(lambda) * scales[j]
		}
		normal = new(lsq.NormalEquations)
		if normal.Merge(&l.normal) != nil || normal.AddDesign(designOf(rows), make([]float64, n)) != nil {
			return nil, math.Inf(1)
		}
	}
	var opts []Option
	if l.opts.Has(option.Bounds) {
		var lower, upper []float64
		for _, j := range l.moving {
			lower, upper = append(lower, l.lower[j]-l.at.b[j]), append(upper, l.upper[j]-l.at.b[j])
		}
		opts = append(opts, lsq.Bounds(lower, upper))
	}
	fit, err := normal.Solve(opts...)
	if err != nil {
		return nil, math.Inf(1)
	}
	step := l.spread(fit.Coef())
	return step, scaledLength(step, scales)
}

func scaledLength(v, scales []float64) (length float64) {
	for j, x := range v {
		length = math.Hypot(length, x*scales[j])
	}
	return length
}

// within returns a step whose ‖Dδ‖ is within a quarter of the radius, and its
// λ, beginning with a guess at that. 1/‖Dδ‖ is almost linear in λ, so secants find it in a few solves.
func (l *linear) within(radius, guess, undamped float64, scales []float64) (step []float64, lambda float64) {
	steepest := 0.0
	for k, j := range l.moving {
		steepest = math.Hypot(steepest, l.lengths[k]/scales[j])
	}
	low, high := 0.0, min(steepest*l.at.norm/radius, math.MaxFloat64)
	before, missBefore := 0.0, radius/undamped-1
	for try := 0; try < 40; try++ {
		if !(guess > low && guess < high) {
			guess = max(math.Sqrt(low)*math.Sqrt(high), high*1e-4)
		}
		next, length := l.step(guess, scales)
		if length <= 1.25*radius {
			if step, lambda, high = next, guess, guess; length >= 0.75*radius || guess < 1e-28*steepest*steepest {
				break
			}
		} else {
			low = guess
		}
		if step != nil && high < 1.5*low {
			break
		}
		miss := radius/length - 1
		guess, before, missBefore = guess-miss*(guess-before)/(miss-missBefore), guess, miss
	}
	if step == nil {
		step, _ = l.step(high, scales)
		lambda = high
	}
	return step, lambda
}

// change sets out to Jδ.
func (l *linear) change(step, out []float64) {
	l.each(func(from, to int) {
		out := out[from:to]
		clear(out)
		for k, j := range l.moving {
			d := step[j]
			for i, v := range l.columns[k][from:to] {
				out[i] += v * d
			}
		}
	})
}

// gain returns the share of the sum of squares that goes when the residuals fall by change.
func (at *point) gain(change []float64) (sum float64) {
	unit := dd.Ldexp(1, -max(dd.Exponent(at.norm), -1000))
	for i, c := range change {
		sum += (c * unit) * ((2*at.r[i] - c) * unit)
	}
	return sum / (at.norm * unit) / (at.norm * unit)
}
