package nonlinear

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// A problem is a model and its rows. Values, y and residuals are all multiplied
// by √w: a model's own rounding is larger than that adds.
type problem struct {
	opts     *option.Set
	solver   *refit.Columns
	values   func(b, out []float64)                  // before weighting
	gradient func(b []float64, columns [][]float64)  // the caller's, if any
	some     func(rows []int) func(b, out []float64) // values for some of the rows, if the model can give those alone
	bare     bool                                    // the values are residuals
	supplied bool                                    // the model is one of this package's

	kept    []int      // the caller's numbers for the rows, or nil if all take part
	missing float64    // how many SkipMissing left out
	y       []float64  // weighted
	roots   []float64  // √w, or nil
	span    [2]float64 // of x, if that is a float64

	names        []string
	lower, upper []float64 // equal for a fixed parameter
	free         []int     // the others
	iterations   int       // so far
	best         *ending   // the same, if there is a context
}

// takeRows reads the options, and chooses the rows. x is nil unless it is a plain number.
func (p *problem) takeRows(sample *rows.Sample, y, x []float64) (err error) {
	if x == nil {
		err = sample.TakeValues(y)
	} else {
		err = sample.TakePoints(model.Mean, x, y)
	}
	if err == nil {
		p.kept, err = sample.Kept()
	}
	if err != nil {
		return err
	}
	p.y, p.missing = pick(y, p.kept), sample.Missing()
	if err := model.Mean.CheckCount(float64(len(p.y)), false); err != nil {
		return err
	}
	if p.opts.Has(option.Weighting) {
		p.y, p.roots = slices.Clone(p.y), slices.Clone(pick(p.opts.Rows.Weights, p.kept))
		for i, w := range p.roots {
			p.roots[i] = math.Sqrt(w)
			if p.opts.Has(option.Sigmas) {
				p.roots[i] = 1 / w
			}
		}
		p.weigh(p.y)
	}
	return nil
}

// row returns the caller's number for row i.
func (p *problem) row(i int) int {
	if p.kept == nil {
		return i
	}
	return p.kept[i]
}

// pick returns the kept values, or all of them for nil.
func pick[T any](all []T, kept []int) []T {
	if kept == nil {
		return all
	}
	some := make([]T, len(kept))
	for i, k := range kept {
		some[i] = all[k]
	}
	return some
}

func (p *problem) weigh(v []float64) { p.weighFrom(0, v) }

// weighFrom weighs the values of the rows that begin at from.
func (p *problem) weighFrom(from int, v []float64) {
	if p.roots != nil {
		kernel.Times(v, v, p.roots[from:])
	}
}

func (p *problem) takeParameters(start []float64) (err error) {
	if p.names, p.lower, p.upper, err = p.opts.Parameters.Check(start); err != nil {
		return err
	}
	p.findFree()
	return p.checkRows()
}

func (p *problem) checkRows() error {
	if free := len(p.free); len(p.y) < free {
		return fmt.Errorf("%w: %d parameters need as many rows, and there are %d", lsq.ErrTooFewRows, free, len(p.y))
	}
	return nil
}

// findFree lists the parameters that are not fixed.
func (p *problem) findFree() {
	p.free = make([]int, 0, len(p.lower))
	for j := range p.lower {
		if p.lower[j] < p.upper[j] {
			p.free = append(p.free, j)
		}
	}
}

// holding returns the problem in which those parameters are fixed at their values in b.
func (p *problem) holding(b []float64, parameters ...int) *problem {
	held := *p
	held.lower, held.upper = slices.Clone(p.lower), slices.Clone(p.upper)
	for _, j := range parameters {
		held.lower[j], held.upper[j] = b[j], b[j]
	}
	held.findFree()
	return &held
}

// vectors returns a source of count vectors of length n, which share one allocation.
func vectors(count, n int) func() []float64 {
	all := make([]float64, count*n)
	return func() (next []float64) {
		next, all = all[:n:n], all[n:]
		return next
	}
}

// A point is some parameters, with the model's values and the residuals there.
// Under a robust loss each residual is replaced by ±√loss.
type point struct {
	b, f, r []float64
	norm    float64 // ‖r‖, which is not finite if the model is not
}

// A loop is the scalars and vectors of some arithmetic on each row.
type loop struct {
	a, b, c, d   float64
	x, y, z, out []float64
	first        bool
}

// each shares a loop over many rows among the goroutines that the model may use. The body must capture nothing, or it would be allocated.
func (p *problem) each(v loop, body func(loop)) {
	p.opts.Limits.Watch.Poll()
	type job struct {
		loop
		body func(loop)
	}
	parallel.Each(len(p.y), 1<<16, max(1, p.opts.Limits.Workers), job{v, body}, func(j job, from, to int) {
		for _, v := range [...]*[]float64{&j.x, &j.y, &j.z, &j.out} {
			if *v != nil {
				*v = (*v)[from:to]
			}
		}
		j.body(j.loop)
	})
}

// addDifference adds a·(x − y) to out, or to 0 if it is the first. A nil y is 0.
func (p *problem) addDifference(out []float64, a float64, x, y []float64, first bool) {
	p.each(loop{a: a, x: x, y: y, out: out, first: first}, func(v loop) {
		a, out := v.a, v.out[:len(v.x)]
		if v.first {
			clear(out)
		}
		if v.y == nil {
			for i, x := range v.x {
				out[i] += a * x
			}
			return
		}
		y := v.y[:len(v.x)]
		for i, x := range v.x {
			out[i] += a * (x - y[i])
		}
	})
}

func (p *problem) model(b, f []float64) {
	p.values(b, f)
	p.weigh(f)
}

// moveTo makes at the point from + step, kept within the bounds. A nil step is none.
func (p *problem) moveTo(at *point, from, step []float64) {
	copy(at.b, from)
	for j, d := range step {
		switch b := from[j]; {
		case d <= p.lower[j]-b:
			at.b[j] = p.lower[j]
		case d >= p.upper[j]-b:
			at.b[j] = p.upper[j]
		default:
			at.b[j] = max(p.lower[j], min(b+d, p.upper[j]))
		}
	}
	if check.Finite("", at.b) != nil {
		at.norm = math.Inf(1)
		return
	}
	p.model(at.b, at.f)
	p.each(loop{x: at.f, y: p.y, out: at.r}, func(v loop) {
		f, r := v.x[:len(v.y)], v.out[:len(v.y)]
		for i, y := range v.y {
			r[i] = y - f[i]
		}
	})
	for i := 0; p.opts.Has(option.Loss) && i < len(at.r); i++ {
		at.r[i], _, _ = p.loss(at.r[i])
	}
	at.norm = norm(at.r)
}

// loss returns ±√loss(r), its derivative, and half the second derivative of the loss itself.
func (p *problem) loss(r float64) (root, slope, curvature float64) {
	c := p.opts.Tuning
	z := math.Abs(r) / c
	switch {
	case z < 1e-9 || z <= 1 && !p.opts.Cauchy:
		return r, 1, 1
	case !p.opts.Cauchy:
		root = math.Sqrt(2*z - 1)
		return math.Copysign(c*root, r), 1 / root, 0
	case z > 1e100:
		root = math.Sqrt(2 * math.Log(z))
		return math.Copysign(c*root, r), 1 / (z * root), 0
	}
	root, total := math.Sqrt(math.Log1p(z*z)), 1+z*z
	return math.Copysign(c*root, r), z / (total * root), (2/total - 1) / total
}

// norm returns the length of v, without overflow or underflow.
func norm(v []float64) float64 {
	if sum := kernel.Inner(v, v); sum > 1e-280 && sum < 1e300 || math.IsNaN(sum) {
		return math.Sqrt(sum)
	}
	length := 0.0
	for _, x := range v {
		if x != 0 {
			length = math.Hypot(length, x)
		}
	}
	return length
}

// cosine returns the cosine of the angle between two vectors of the given lengths.
func cosine(a, b []float64, lengthA, lengthB float64) (sum float64) {
	for i, x := range a {
		sum += (x / lengthA) * (b[i] / lengthB)
	}
	return sum
}
