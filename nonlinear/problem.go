package nonlinear

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
)

// A problem is a loss to be minimised over a box of parameters. No search changes it.
// A fit with a parameter held, or on a subsample, has a modified copy.
type problem struct {
	data     observations
	model    evaluator
	gradient gradientFunc // nil unless the caller gave one
	family   *family      // nil unless the model is one of this package's curves
	names    []string
	box      box
	loss     loss
	limits   parallel.Limits
	solver   *refit.Columns

	// A built-in curve has these for its profiles, which fit it again from other starts and about other origins.
	x      []float64
	sketch *sketch
}

// builtIn reports whether the model is one of this package's curves.
func (p *problem) builtIn() bool { return p.family != nil }

// A box is the range of each parameter. The ends are equal for a fixed parameter, and infinite where there is no bound.
type box struct {
	lower, upper []float64
	free         []int // the parameters that are not fixed
	bounded      bool  // the caller gave Bounds
}

func newBox(lower, upper []float64, bounded bool) box {
	free := make([]int, 0, len(lower))
	for j := range lower {
		if lower[j] < upper[j] {
			free = append(free, j)
		}
	}
	return box{lower: lower, upper: upper, free: free, bounded: bounded}
}

// size returns the number of parameters, free or fixed.
func (x *box) size() int { return len(x.lower) }

// clamp returns the value of parameter j that is nearest to v.
func (x *box) clamp(j int, v float64) float64 { return max(x.lower[j], min(v, x.upper[j])) }

// excludes reports whether v is beyond a bound of parameter j.
func (x *box) excludes(j int, v float64) bool { return v < x.lower[j] || v > x.upper[j] }

// atBound lists the free parameters of b that are at a bound.
func (x *box) atBound(b []float64) (list []int) {
	for _, j := range x.free {
		if b[j] == x.lower[j] || b[j] == x.upper[j] {
			list = append(list, j)
		}
	}
	return list
}

func (p *problem) checkEnoughRows() error {
	if free, rows := len(p.box.free), len(p.data.y); rows < free {
		return fmt.Errorf("%w: %d parameters need as many rows, and there are %d", lsq.ErrTooFewRows, free, rows)
	}
	return nil
}

// holding returns the problem in which the listed parameters are fixed at their values in b.
func (p *problem) holding(b []float64, parameters ...int) *problem {
	lower, upper := slices.Clone(p.box.lower), slices.Clone(p.box.upper)
	for _, j := range parameters {
		lower[j], upper[j] = b[j], b[j]
	}
	held := *p
	held.box = newBox(lower, upper, p.box.bounded)
	return &held
}

// A point is some parameters, with the model's values and the residuals there.
// Under a robust loss each residual is replaced by ±√loss.
type point struct {
	b, f, r []float64
	norm    float64 // ‖r‖, which is not finite if the model is not
}

// values sets f to the model's weighted values at b.
func (p *problem) values(b, f []float64) error {
	if err := p.model.evaluate(b, f); err != nil {
		return err
	}
	p.data.weigh(f, 0)
	return nil
}

// moveTo makes at the point from + step, kept within the bounds. A nil step is none.
// If the fit is cancelled, it returns that error and leaves the point unusable.
func (p *problem) moveTo(at *point, from, step []float64) error {
	copy(at.b, from)
	for j, d := range step {
		// A step to a bound must land on it exactly, however b + d rounds.
		switch b := from[j]; {
		case d <= p.box.lower[j]-b:
			at.b[j] = p.box.lower[j]
		case d >= p.box.upper[j]-b:
			at.b[j] = p.box.upper[j]
		default:
			at.b[j] = p.box.clamp(j, b+d)
		}
	}
	if check.Finite("", at.b) != nil {
		at.norm = math.Inf(1)
		return nil
	}
	if err := p.values(at.b, at.f); err != nil {
		return err
	}
	eachRow(p, subtraction{out: at.r, x: p.data.y, y: at.f}, subtraction.run)
	if p.loss.robust() {
		for i, r := range at.r {
			at.r[i], _, _ = p.lossOf(i).at(r)
		}
	}
	at.norm = norm(at.r)
	return nil
}

// eachRow shares some arithmetic on many rows among the goroutines that the model may use.
func eachRow[T any](p *problem, operands T, run func(operands T, from, to int)) {
	const chunkRows = 1 << 16 // as fewer would not repay a goroutine
	parallel.Each(len(p.data.y), chunkRows, max(1, p.limits.Workers), operands, run)
}

// advise ends an error with what the caller can do about a model of their own. A built-in curve has one advice for all.
func (p *problem) advise(err error, advice string) error {
	if p.builtIn() {
		advice = "this curve may not suit the data, or the data may not reach far enough to show it"
	}
	return fmt.Errorf("%w; %s", err, advice)
}

// cancellation returns err if it is the context's, and otherwise nil.
// It is for linear solves, whose other failures only mean that there is no step.
func cancellation(err error) error {
	if check.Stopped(err) {
		return err
	}
	return nil
}
