package glm

import (
	"errors"
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// newton climbs the likelihood. One pass over the rows judges a step, and sums the equations of the next.
type newton struct {
	*observations
	response response

	at       point
	coef     []float64
	deviance float64
	last     progress  // of the last full step
	stride   []float64 // and its change in c
}

const usualIterations = 200

func (n *newton) run() error {
	if err := n.begin(); err != nil {
		return err
	}
	for previous := math.Inf(1); ; previous = n.last.relative {
		n.iterations++
		if err := n.Options.Step(n.iterations, usualIterations, n.coef, n.deviance); err != nil {
			return n.explain(err)
		}
		next, err := n.propose()
		if err != nil {
			return n.explain(err)
		}
		// Each step about squares the error, and the result's own fit is one more, except for gamma.
		switch size := n.last; {
		case size.absolute < 1e-6 && n.family != (gamma{}) || size.relative < 1e-9 || size.relative < 1e-7 && size.relative > previous/2:
			n.advance(next, 1)
			if (n.family == gamma{}) { // whose information is not its curvature
				_, err = n.try(information, n.at)
			}
			return err
		case size.recedes():
			return n.separation()
		}
		if err := n.climb(next); err != nil {
			return err
		}
	}
}

// try sums the equations for a response at a point, and describes the move there.
func (n *newton) try(kind responseKind, at point) (progress, error) {
	r := &n.response
	r.observations, r.kind, r.at, r.from = n.observations, kind, at, n.at
	err := n.Sum(r)
	return r.total(), err
}

// propose solves the latest equations, and tries the full step to their solution.
func (n *newton) propose() (*refit.Predictor, error) {
	next := new(refit.Predictor)
	if err := n.Solve(next); err != nil {
		return nil, err
	}
	if n.coef == nil {
		n.coef, n.stride = make([]float64, len(next.Own())), make([]float64, len(next.Own()))
	}
	for j, c := range next.Own() {
		n.stride[j] = c - n.coef[j]
	}
	var err error
	n.last, err = n.try(newtonStep, n.at.towards(next, 1))
	return next, err
}

func (n *newton) advance(next *refit.Predictor, share float64) {
	n.at = n.at.towards(next, share)
	for j, c := range next.Own() {
		n.coef[j] += share * (c - n.coef[j])
	}
}

// begin takes the first step, from each row's own η. That need not be downhill
// from c = 0, so it is only shortened to keep the deviance finite.
func (n *newton) begin() error {
	start := func(kind responseKind) (*refit.Predictor, error) {
		if _, err := n.try(kind, nil); err != nil {
			return nil, err
		}
		return n.propose()
	}
	next, err := start(ownStart)
	// A row that is far out in the columns can be given an enormous mean, from which Newton's
	// method comes down by only 1 in η each step. So a level start is taken if it is vastly better.
	if bold := n.last.deviance.Hi; err == nil && n.last.absolute > 10 {
		next, err = start(levelStart)
		if level := n.last.deviance.Hi; err == nil && (bold <= 1e10*level || !dd.Finite(level)) {
			next, err = start(ownStart)
		}
	}
	if err != nil {
		return err
	}
	return n.shorten(next, func(share, deviance float64) bool { return dd.Finite(deviance) || share < 2e-9 })
}

// climb halves the step until it lowers the deviance. A Newton step that moves no
// η by more than 1 always does, as no row's curvature then grows by more than a factor of e.
func (n *newton) climb(next *refit.Predictor) error {
	return n.shorten(next, func(share, deviance float64) bool {
		return deviance <= n.deviance*(1+1e-14) || !(share*n.last.absolute > 1)
	})
}

// shorten halves the step that was last proposed until it is good enough, and takes it.
func (n *newton) shorten(next *refit.Predictor, good func(share, deviance float64) bool) (err error) {
	share, there := 1.0, n.last
	for !good(share, there.deviance.Hi) {
		share /= 2
		if there, err = n.try(newtonStep, n.at.towards(next, share)); err != nil {
			return err
		}
	}
	if !dd.Finite(there.deviance.Hi) {
		return fmt.Errorf("%w: the deviance overflows; rescale y or the offset", lsq.ErrNotFinite)
	}
	n.advance(next, share)
	n.deviance = there.deviance.Hi
	return nil
}

// explain turns a failure of the search into separation, if that is its cause:
// the only rows that still move are ones that the fit is already sure of.
func (n *newton) explain(err error) error {
	stuck := errors.Is(err, lsq.ErrSingular) || errors.Is(err, lsq.ErrNoConvergence)
	cutShort := n.Options.Has(option.MaxIterations) && n.iterations > n.Options.MaxIterations
	if stuck && !cutShort && n.last.moving && !n.last.unsure {
		return n.separation()
	}
	return err
}

// nullDeviance fits the constant alone, if there is one, for rows whose y has the given mean. With
// offsets, the constant lies between the two at which the least and the most of them give that mean.
func (n *newton) nullDeviance(mean float64) (float64, error) {
	lo, hi, c := n.link(mean)-n.mostOffset, n.link(mean)-n.leastOffset, n.link(mean)-n.mean.offset
	if n.First.Constants() == 0 {
		lo, hi, c = 0, 0, 0
	}
	for previous := math.Inf(1); ; {
		deviance, step, err := n.atLevel(c)
		if step > 0 || n.family == (gamma{}) && math.IsNaN(step) { // gamma overflows below the root, and Poisson above
			lo = c
		} else {
			hi = c
		}
		if err != nil || math.Abs(step) < 1e-9*(1+math.Abs(c)) || !(hi-lo > 1e-15*math.Abs(c)) {
			return deviance, err
		}
		if !(lo < c+step && c+step < hi && math.Abs(step) < previous/2) {
			step = lo/2 + hi/2 - c
		}
		c, previous = c+step, math.Abs(step)
	}
}

// atLevel returns the deviance where every Mc is c, and Newton's step from there.
func (o *observations) atLevel(c float64) (deviance, step float64, err error) {
	var chunks [gram.MostChunks][3]dd.Num
	err = o.Each(func(b *rows.Block) error {
		v, linear := o.batch(b), b.Buffer()
		clear(linear)
		kernel.AddScaled(linear, c, kernel.Ones)
		o.at(v, linear)
		for k, terms := range [...][]float64{o.deviances(v), v.score, v.curvature} {
			chunks[b.Chunk][k] = chunks[b.Chunk][k].Plus(kernel.Inner(v.weight, terms))
		}
		return nil
	})
	var all [3]dd.Num
	for _, sums := range chunks {
		for k := range all {
			all[k] = all[k].Add(sums[k])
		}
	}
	return all[0].Hi, all[1].Hi / all[2].Hi, err
}
