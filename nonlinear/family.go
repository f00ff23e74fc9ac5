package nonlinear

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
)

// A family is the curves height·shape, plus an offset if it has one. The height is b[0], and the offset
// is last. With plateaus, b begins with the offset and their sum, and the shape's own parameters are counted from the sum.
type family struct {
	name             string
	names            []string
	equation         string
	offset, plateaus bool
	ratios           bool // x is 0 or more

	// Some parameters keep their sign, as the other one gives no curve, or the same one mirrored. Each has
	// the ratio to its estimate beyond which the curve is as good as at its limit.
	signed map[int]float64

	// shape sets out to the shape at each x. Given those values, slopes sets out[k−1] to the model's derivatives in the shape's own parameters b[k].
	shape  func(out, x []float64, origin float64, b []float64)
	slopes func(out [][]float64, shape, x []float64, origin, height float64, b []float64)

	guesses func(s *sketch) []guess          // in runs, of which each is a line through the shape's parameters
	reach   func(g guess) (from, to float64) // outside which the shape is about 0; may be nil

	// A shape that is exp(b[1]·distance) from an origin is fitted about one among the
	// data, which keeps it well conditioned. This gives the distance to the usual origin.
	toZero func(origin float64) float64
}

// withOffset returns the family of the same curves on a baseline.
func (f family) withOffset() *family {
	f.name, f.names, f.equation, f.offset = f.name+" with offset", append(slices.Clip(f.names), "offset"), f.equation+" + offset", true
	f.reach = nil
	return &f
}

// places returns the numbers of the parameters that multiply the shape, and that add to it.
func (f *family) places() (first, offset int) {
	if f.plateaus {
		return 1, 0
	}
	return 0, len(f.names) - 1
}

// split returns the height and the offset, and the parameters as the shape counts them.
func (f *family) split(b []float64) (height, offset float64, own []float64) {
	first, last := f.places()
	if height, own = b[first], b[first:]; f.offset {
		offset = b[last]
	}
	if f.plateaus {
		height -= offset
	}
	return height, offset, own
}

// about returns the curve, for many x at once.
func (f *family) about(origin float64) func(b, x, out []float64) {
	return func(b, x, out []float64) {
		height, offset, own := f.split(b)
		out = out[:len(x)]
		f.shape(out, x, origin, own)
		for i, v := range out {
			out[i] = height*v + offset
		}
	}
}

// takeBounds is takeParameters for a family. It reports whether the scale has a bound, other than on its sign, which holds only at the usual origin.
func (p *problem) takeBounds(f *family) (pinned bool, err error) {
	if p.lower, p.upper, err = p.opts.Parameters.Box(len(f.names)); err != nil {
		return false, err
	}
	for _, j := range p.opts.Parameters.Fixed {
		if j < 0 || j >= len(f.names) || p.lower[j] != p.upper[j] {
			return false, fmt.Errorf("%w: this curve has no start for Fixed to keep parameter %d at; use FixedAt", lsq.ErrDomain, j)
		}
	}
	p.names, p.supplied = f.names, true
	p.findFree()
	limits := func(v float64) bool { return v != 0 && dd.Finite(v) }
	return f.toZero != nil && (limits(p.lower[0]) || limits(p.upper[0])), p.checkRows()
}

func fitFamily(call string, x, y []float64, opts []Option, f *family) (_ *Result, err error) {
	set := new(option.Set)
	if err := set.Parse(opts, dataOptions|option.Fixed, call); err != nil {
		return nil, err
	}
	sample := rows.Open(&set.Rows, set.Limits)
	defer sample.Close()
	defer set.Limits.Watch.Catch(&err)
	p, x, err := takePoints(set, sample, x, y)
	if err != nil {
		return nil, err
	}
	for i := 0; f.ratios && p.span[0] < 0 && i < len(x); i++ {
		if x[i] < 0 {
			return nil, check.Domain("x", p.row(i), x[i], "0 or more")
		}
	}
	pinned, err := p.takeBounds(f)
	if err != nil {
		return nil, err
	}
	p.solver = refit.OpenColumns(p.opts.Limits)
	defer p.solver.Close()
	sketch := newSketch(p, f, x, pinned)
	start, origin, err := sketch.start()
	if err != nil {
		return nil, err
	}
	if callback := p.opts.Iteration.Callback; callback != nil {
		p.opts.Iteration.Callback = func(iteration int, b []float64, loss float64) error {
			b[0] *= f.usualScale(b, origin)
			return callback(iteration, b, loss)
		}
	}
	p.takeCurve(f.about(origin), x)
	r, err := p.watched(func() (*Result, error) {
		r, err := p.solveDirectly(f, x, origin, start)
		if r == nil {
			r, err = p.solve(start)
		}
		if f.present(r, origin); err == nil && p.opts.Has(option.Profile) {
			p.profileFamily(r, x, sketch)
		}
		return r, err
	})
	if r != nil && r.family == nil { // it was cancelled
		f.present(r, origin)
	}
	return r, err
}

// usualOrigin is the x at which a scale is the curve's value.
func (f *family) usualOrigin() float64 {
	if f.ratios {
		return 1
	}
	return 0
}

// takeCurve makes the curve the problem's model. It is this package's own, and so safe on any number of goroutines.
func (p *problem) takeCurve(curve func(b, x, out []float64), x []float64) {
	p.values = func(b, out []float64) {
		parallel.Each(len(x), 1<<12, p.opts.Limits.Workers, loop{x: x, y: b, out: out}, func(v loop, from, to int) {
			for ; from < to; from += 1 << 12 {
				p.opts.Limits.Watch.Poll()
				end := min(to, from+1<<12)
				curve(v.y, v.x[from:end], v.out[from:end])
			}
		})
	}
}

// usualScale is the factor that turns b[0] into the scale at the usual origin, or 1 if that is out of range.
func (f *family) usualScale(b []float64, origin float64) float64 {
	if f.toZero == nil {
		return 1
	}
	if factor := math.Exp(b[1] * f.toZero(origin)); math.Abs(b[0]*factor) > 1e-300 && math.Abs(b[0]*factor) < 1e300 {
		return factor
	}
	return 1
}

// present gives r its model and its equation, and moves its scale to the usual origin if it can.
func (f *family) present(r *Result, origin float64) {
	curve := f.about(origin)
	r.family, r.anchor, r.curve, r.model = f, origin, curve, func(x float64, b []float64) float64 {
		pair := []float64{x, 0}
		curve(b, pair[:1], pair[1:])
		return pair[1]
	}
	r.equation = "y = " + f.equation + ", fitted on the original scale\n"
	if f.toZero == nil {
		return
	}
	distance, factor := f.toZero(origin), f.usualScale(r.b, origin)
	if factor == 1 && math.Abs(r.b[1]*distance) > 1 {
		r.origin = origin
		r.equation += map[bool]string{false: "with x - ", true: "with x/"}[f.ratios] + report.Exact(origin) + " in place of x\n"
		return
	}
	// The new scale changes by factor·(δb₀ + lever·δb₁).
	coef, stdErr, c, lever := r.Coef(), r.StdErr(), r.Covariance(), r.b[0]*distance
	rho, moved := 0.0, 0.0
	switch k := slices.Index(r.moving, 1); {
	case k < 0 || lever == 0: // the rate is held, or has no bearing
		lever = 0
	case k == 1 && r.errors != nil:
		rho = r.errors.Correlation(1, 2)
		fallthrough
	default:
		moved = lever * stdErr[1]
	}
	coef[0] *= factor
	stdErr[0] = factor * math.Hypot(stdErr[0]+rho*moved, math.Sqrt(max(0, 1-rho*rho))*moved)
	for j := 1; j < len(c); j++ {
		if c[0][j] *= factor; lever != 0 {
			c[0][j] += factor * lever * c[1][j]
		}
		c[j][0] = c[0][j]
	}
	c[0][0] = stdErr[0] * stdErr[0]
	r.Estimates = lsq.Estimates(infer.NewEstimates(f.names, coef, stdErr, c, r.score.ErrorDF()))
}

// Origin returns 0, unless an exponential or a power had to be written about a
// point among the data: y = scale·exp(rate·(x − Origin)), or scale·(x/Origin)^exponent.
func (r *Result) Origin() float64 { return r.orNone().origin }
