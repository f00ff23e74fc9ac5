package glm

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/derived"
	"github.com/lsq/lsq/internal/option"
)

// newton climbs the likelihood. A step is the least-squares fit of the working
// response z = Mc + score/curvature, with the sigmas 1/√(weight·curvature).
type newton struct {
	*rows
	design    *lsq.Design
	passed    []Option
	z, sigmas []float64 // NaN in a row that is left out

	coef     []float64
	linear   []float64 // Mc
	deviance float64
	move     []float64 // the last full step, in Mc
	stride   []float64 // and in c

	first      *lsq.Result
	iterations int
}

const usualIterations = 200

func newNewton(r *rows, d *lsq.Design) *newton {
	n := len(r.y)
	return &newton{rows: r, design: d, passed: derived.Passed(&r.opts, option.SkipMissing|option.DropDependent|option.Workers),
		z: make([]float64, n), sigmas: make([]float64, n), linear: make([]float64, n)}
}

func (n *newton) run() error {
	if err := n.begin(); err != nil {
		return err
	}
	for previous := math.Inf(1); ; {
		n.iterations++
		if err := n.opts.Step(n.iterations, usualIterations, n.coef, n.deviance); err != nil {
			return n.explain(err)
		}
		size, err := n.propose()
		if err != nil {
			return n.explain(err)
		}
		// Each step about squares the error, and the result's own fit is one more, except for gamma.
		if size.absolute < 1e-6 && n.family != (gamma{}) || size.relative < 1e-9 || size.relative < 1e-7 && size.relative > previous/2 {
			n.advance(1)
			return nil
		}
		if n.recedes(n.move) {
			return n.separation()
		}
		previous = size.relative
		n.climb(size)
	}
}

// begin takes the first step, from each row's own η. That need not be downhill
// from c = 0, so it is only shortened to keep the deviance finite.
func (n *newton) begin() error {
	if slices.Contains(n.weights, 0) && !n.opts.Has(option.SkipMissing) {
		// The rows that take part must be whole. Then SkipMissing leaves out just the others.
		if _, err := lsq.Fit(n.design, n.y, append(n.passed, lsq.Weights(n.weights))...); err != nil {
			return err
		}
		n.passed = slices.Clip(append(n.passed, lsq.SkipMissing()))
	}
	zero, one := n.start(0, 1), n.start(1, 1)
	n.work(func(i int) float64 {
		if y := n.y[i]; n.opts.Trials == nil && y*(y-1) == 0 {
			return []float64{zero, one}[int(y)] - n.offset(i)
		}
		return n.start(n.y[i], n.trials(i)) - n.offset(i)
	}, stepOnly)
	size, err := n.propose()
	if err != nil {
		return err
	}
	for i, v := range n.move {
		if math.IsNaN(v) { // the design has a NaN there
			n.weights[i], n.move[i] = 0, 0
		}
	}
	if size.absolute > 10 {
		if err := n.avoidOvershoot(); err != nil {
			return err
		}
	}
	for share := 1.0; share > 1e-9; share /= 2 {
		if dd.Finite(n.try(share, deviances)) {
			n.advance(share)
			return nil
		}
	}
	return fmt.Errorf("%w: the deviance overflows at the start; rescale y or the offset", lsq.ErrNotFinite)
}

// avoidOvershoot replaces the first step with one to a level fit, if that is
// vastly better. A row that is far out in the columns can be given an enormous mean,
// from which Newton's method comes down by only 1 in η each step.
func (n *newton) avoidOvershoot() error {
	var weight, y, trials, offset float64
	for i, w := range n.weights {
		if weight += w; w > 0 {
			y, trials, offset = y+(n.y[i]-y)*(w/weight), trials+(n.trials(i)-trials)*(w/weight), offset+(n.offset(i)-offset)*(w/weight)
		}
	}
	bold, move, stride := n.try(1, deviances), n.move, n.stride
	for i, w := range n.weights {
		if w > 0 {
			n.z[i], n.sigmas[i] = n.start(y, trials)-offset, 1/math.Sqrt(w)
		}
	}
	if _, err := n.propose(); err != nil {
		return err
	}
	if level := n.try(1, deviances); bold <= 1e10*level || !dd.Finite(level) {
		n.move, n.stride = move, stride
	}
	return nil
}

func (n *newton) solve() (*lsq.Result, error) {
	fit, err := lsq.Fit(n.design, n.z, append(n.passed, lsq.Sigmas(n.sigmas))...)
	if err == nil && n.first == nil {
		n.first, n.coef = fit, make([]float64, len(fit.Coef()))
	} else if err == nil && !derived.SameColumns(fit, n.first) {
		err = fmt.Errorf("%w: the columns became dependent during the fit", lsq.ErrSingular)
	}
	return fit, err
}

// A stepSize is the largest change in any row's Mc: as it is, and relative to 1 + |Mc|.
type stepSize struct{ absolute, relative float64 }

// propose finds the next step.
func (n *newton) propose() (size stepSize, err error) {
	fit, err := n.solve()
	if err != nil {
		return size, err
	}
	move, err := fit.Residuals(n.design, n.linear, append(n.passed, lsq.Sigmas(n.sigmas))...)
	if err != nil {
		return size, err
	}
	for i, v := range move {
		if move[i] = -v; n.weights[i] == 0 {
			move[i] = 0
			continue
		}
		if v = math.Abs(v); v > size.absolute {
			size.absolute = v
		}
		if scale := 1 + math.Abs(n.linear[i]); v > size.relative*scale {
			size.relative = v / scale
		}
	}
	n.move, n.stride = move, fit.Coef()
	for j, c := range n.coef {
		n.stride[j] -= c
	}
	return size, nil
}

// try prepares the next step for a share of this one, and returns the deviance there, or NaN if that is not wanted.
func (n *newton) try(share float64, want detail) float64 {
	n.deviance = n.work(func(i int) float64 { return n.linear[i] + float64(share*n.move[i]) }, want)[sumDeviance].Hi
	if want == stepOnly {
		n.deviance = math.NaN()
	}
	return n.deviance
}

func (n *newton) advance(share float64) {
	for i, v := range n.move {
		n.linear[i] += float64(share * v)
	}
	for j, v := range n.stride {
		n.coef[j] += share * v
	}
}

// climb halves the step until it lowers the deviance. A Newton step that moves no
// η by more than 1 always does, as no row's curvature then grows by more than a factor of e.
func (n *newton) climb(size stepSize) {
	share := 1.0
	if size.absolute <= 1 && n.opts.Callback == nil {
		n.try(share, stepOnly)
	} else {
		before := n.deviance
		if math.IsNaN(before) {
			before = n.try(0, deviances)
		}
		for !(n.try(share, deviances) <= before*(1+1e-14)) && share*size.absolute > 1 {
			share /= 2
		}
	}
	n.advance(share)
}

// explain turns a failure of the search into separation, if that is its cause:
// the only rows that still move are ones that the fit is already sure of.
func (n *newton) explain(err error) error {
	if !errors.Is(err, lsq.ErrSingular) && !errors.Is(err, lsq.ErrNoConvergence) || n.opts.Has(option.MaxIterations) && n.iterations > n.opts.MaxIterations {
		return err
	}
	moving := false
	for i, v := range n.move {
		if math.Abs(v) > 1e-3 {
			if moving = true; n.side(n.y[i], n.trials(i))*(n.linear[i]+n.offset(i)) < 8 {
				return err
			}
		}
	}
	if !moving {
		return err
	}
	return n.separation()
}
