package nonlinear

import (
	"fmt"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/iterate"
	"github.com/lsq/lsq/internal/refit"
)

// fitFamily is the fit of a built-in curve, for the named call.
func fitFamily(call string, x, y []float64, opts []Option, f *family) (*Result, error) {
	set, err := readOptions(opts, curveOptions, call)
	if err != nil {
		return nil, err
	}
	data, x, err := chooseRows(&set.rows, set.limits, x, y)
	if err != nil {
		return nil, err
	}
	if f.ratios && data.span[0] < 0 {
		i := slices.IndexFunc(x, func(v float64) bool { return v < 0 })
		return nil, check.Domain("x", data.callersRow(i), x[i], "0 or more")
	}
	box, err := f.box(&set.parameters)
	if err != nil {
		return nil, err
	}
	p := &problem{ // whose model must wait until the start has chosen an origin
		data:   data,
		family: f,
		x:      x,
		names:  f.names,
		box:    box,
		loss:   set.loss,
		limits: set.limits,
		solver: refit.OpenColumns(set.limits),
	}
	defer p.solver.Close()
	if err := p.checkEnoughRows(); err != nil {
		return nil, err
	}

	p.sketch, err = newSketch(p, f, x)
	if err != nil {
		return nil, err
	}
	start, c, err := p.sketch.start(p)
	if err != nil {
		return nil, err
	}
	p.model = &curveValues{curve: c, x: x, limits: set.limits}

	end, err := p.solveCurve(c, x, start, &progress{control: c.reporting(set.iteration)})
	if p.bendsTheWrongWay(c, end, err) {
		end.stop = Confounded
		end.uncertainty = uncertainty{}
		err = errNoSaturation
	}
	return p.finish(end, err, c.model(), set.profileLevel)
}

// errNoSaturation is the error of a Michaelis-Menten fit to data that is straight or convex.
var errNoSaturation = fmt.Errorf("%w: y does not level off as x grows, so the data determines no limit and no half; "+
	"measure at larger x, or fit a line or a power", lsq.ErrSingular)

// bendsTheWrongWay reports whether a search for a Michaelis-Menten curve, which ended with that failure or with nil, has
// found the data to be straight or convex. Such a search runs off towards an infinite half. Rounding then decides
// whether it stops on the way, or comes back from −Inf to a curve that has its pole beyond the data, and no limit.
func (p *problem) bendsTheWrongWay(c curve, end ending, failure error) bool {
	const farOff = 1e4 // times the largest x, where the curve is straight to four digits
	if c.family != &michaelisMenten || end.b == nil || endsTheFit(end.stop, failure) {
		return false
	}
	half, largest := end.b[1], p.data.span[1]
	reversed := half < -largest && c.mustBePositive(1, p.box.lower, p.box.upper)
	return reversed || failure != nil && half > farOff*largest
}

// box returns the range of each parameter of the family, from what the caller has said.
func (f *family) box(parameters *iterate.Parameters) (box, error) {
	lower, upper, err := parameters.Box(len(f.names))
	if err != nil {
		return box{}, err
	}
	for _, j := range parameters.Fixed {
		if j < 0 || j >= len(f.names) || lower[j] != upper[j] {
			return box{}, fmt.Errorf("%w: this curve has no start for Fixed to keep parameter %d at; use FixedAt",
				lsq.ErrDomain, j)
		}
	}
	return newBox(lower, upper, parameters.Bounds.Given()), nil
}

// needsUsualOrigin reports whether the scale has a bound, other than on its sign. That holds at no other origin.
func (f *family) needsUsualOrigin(x *box) bool {
	limits := func(bound float64) bool { return bound != 0 && dd.Finite(bound) }
	return f.toUsualOrigin != nil && (limits(x.lower[0]) || limits(x.upper[0]))
}

// reporting returns a control whose callback is shown the scale at the usual origin, as the result will show it.
func (c curve) reporting(control iterate.Control) iterate.Control {
	if callback := control.Callback; callback != nil {
		control.Callback = func(iteration int, b []float64, loss float64) error {
			b[0] *= c.scaleFactor(b)
			return callback(iteration, b, loss)
		}
	}
	return control
}

// solveCurve tries plain Gauss-Newton steps. If those stall, it begins again with the general method.
func (p *problem) solveCurve(c curve, x, start []float64, count *progress) (ending, error) {
	if p.loss.robust() || len(p.box.free) < len(start) {
		return p.solve(start, count)
	}
	direct, err := p.solveDirectly(c, x, start, count)
	direct.iterations = count.iterations
	if direct.stop != Stalled {
		return direct, err
	}
	end, err := p.solve(start, count)
	if check.Stopped(err) && direct.b != nil && (end.b == nil || direct.norm < end.norm) {
		direct.iterations = count.iterations
		return direct.cancelled(), err // as it is still the best point so far
	}
	return end, err
}
