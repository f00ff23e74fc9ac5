package glm

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// newton climbs the likelihood. One pass over the rows judges a step, and sums the equations of the next.
type newton struct {
	*observations
	state
	response response
	last     progress  // of the last full step
	stride   []float64 // and its change in c
}

// A state is where the climb stands.
type state struct {
	at   point
	coef []float64
	loss float64
}

func (s state) clone() state { return state{s.at, slices.Clone(s.coef), s.loss} }

const usualIterations = 200

func (n *newton) run() error {
	if n.ridge > 0 && n.side(n.mean.y/n.mean.trials, 1) != 0 && n.Model().Terms.Has(model.Constant) {
		return fmt.Errorf("%w: all the outcomes are alike, and Ridge does not hold back the constant; pass Firth() instead, or add data", ErrSeparated)
	}
	if err := n.begin(); err != nil {
		return err
	}
	return n.converge()
}

// resume converges again, after the family has changed, or a coefficient has come to be held.
func (n *newton) resume() error {
	n.response.still = false
	there, err := n.try(newtonStep, n.at)
	if n.loss = there.loss; err == nil && n.Held != nil { // which takes a whole step
		var next *refit.Predictor
		if next, err = n.propose(); err == nil {
			n.advance(next, 1)
			n.loss = n.last.loss
		}
	}
	if err == nil && !dd.Finite(n.loss) {
		err = errOverflow
	}
	if err != nil {
		return err
	}
	return n.converge()
}

var errOverflow = fmt.Errorf("%w: the deviance overflows; rescale y or the offset", lsq.ErrNotFinite)

// converge steps from a point whose equations have been summed.
func (n *newton) converge() error {
	firth, limit := n.Options.Has(option.Firth), n.iterations+usualIterations
	if firth {
		limit += 4 * usualIterations
	}
	for previous, rate := math.Inf(1), 0.0; ; {
		n.iterations++
		if err := n.iterating.Iteration.Step(n.iterations, limit, n.coef, n.loss); err != nil {
			return n.explain(err)
		}
		next, err := n.propose()
		if err != nil {
			return n.explain(err)
		}
		// Each of Newton's steps about squares the error, and a fit that ends with one more can stop the sooner. So can one whose loss is all that matters.
		size, sooner := n.last, n.lastKind() == newtonStep && !firth || n.Held != nil
		switch small := size.absolute < 1e-6 && sooner || size.relative < 1e-9 || size.relative < 1e-7 && size.relative > previous/2; {
		case small && (!firth || sooner || size.relative < 1e-13 || size.relative < 1e-10 && size.relative > previous):
			n.advance(next, 1)
			n.loss = size.loss
			return nil
		case size.recedes() && !n.penalised() && n.Held == nil && n.family.canonical():
			return n.separation()
		}
		share := 1.0
		if firth {
			share = stretch(size.relative/previous, rate)
		}
		if previous, rate = size.relative, size.relative/previous; share > 1 {
			previous = math.Inf(1)
		}
		if err := n.climb(next, share); err != nil {
			return err
		}
	}
}

// lastKind is that of the fit's last sums, from which its errors come.
func (o *observations) lastKind() responseKind {
	if o.ridge == 0 && (!o.canonical() || o.Options.Has(option.Firth)) {
		return information
	}
	return newtonStep
}

// try sums the equations for a response at a point, and describes the move there.
func (n *newton) try(kind responseKind, at point) (progress, error) {
	r := &n.response
	r.observations, r.kind, r.at, r.from, r.leverages = n.observations, kind, at, n.at, nil
	err := n.Sum(r)
	there, penalty := r.total(), n.ridgePenalty(at)
	if err == nil && kind == newtonStep && n.Options.Has(option.Firth) && dd.Finite(there.deviance.Hi) {
		penalty, err = n.adjust()
	}
	if there.loss = there.deviance.Hi + penalty; math.IsNaN(there.loss) {
		there.loss = math.Inf(1)
	}
	return there, err
}

// propose solves the latest equations, and tries the full step to their solution.
func (n *newton) propose() (*refit.Predictor, error) {
	next := new(refit.Predictor)
	if err := n.Solve(next); err != nil {
		return nil, err
	}
	if n.coef == nil {
		n.coef = make([]float64, len(next.Own()))
	}
	n.stride = gram.Zeroed(n.stride, len(n.coef))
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
	return n.shorten(next, 1, func(share, loss float64) bool { return dd.Finite(loss) || share < 2e-9 })
}

// climb halves the step until it lowers the loss. A Newton step that moves no η by more than 1 always does,
// as no row's curvature then grows by more than a factor of e. Firth's steps are judged for as long as the loss can tell.
func (n *newton) climb(next *refit.Predictor, share float64) error {
	safe := 1.0
	if n.Options.Has(option.Firth) {
		safe = 1e-6
	}
	return n.shorten(next, share, func(share, loss float64) bool {
		return loss <= n.loss+1e-14*math.Abs(n.loss) || !(share*n.last.absolute > safe)
	})
}

// shorten halves a share of the step that was last proposed until it is good enough, and takes it.
func (n *newton) shorten(next *refit.Predictor, share float64, good func(share, loss float64) bool) (err error) {
	there := n.last
	for tried := share == 1; !tried || !good(share, there.loss); tried = true {
		if tried {
			share = min(share/2, 1)
		}
		if there, err = n.try(newtonStep, n.at.towards(next, share)); err != nil {
			return err
		}
	}
	if !dd.Finite(there.loss) {
		return errOverflow
	}
	n.advance(next, share)
	n.loss = there.loss
	return nil
}

func undetermined(err error) bool {
	return errors.Is(err, lsq.ErrSingular) || errors.Is(err, lsq.ErrTooFewRows)
}

// explain turns a failure of the search into separation, if that is its cause:
// the only rows that still move are ones that the fit is already sure of.
func (n *newton) explain(err error) error {
	stuck := errors.Is(err, lsq.ErrSingular) || errors.Is(err, lsq.ErrNoConvergence)
	cutShort := n.Options.Has(option.MaxIterations) && n.iterations > n.Options.Iteration.MaxIterations
	if stuck && !cutShort && !n.penalised() && n.Held == nil && n.last.moving && !n.last.unsure {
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
	} else if math.IsInf(c, 0) { // all the outcomes are alike
		return 0, nil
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
	sums, err := o.total(func(b *rows.Block) ([]float64, error) {
		linear := b.Buffer()
		clear(linear)
		kernel.AddScaled(linear, c, kernel.Ones)
		return linear, nil
	}, func(v *batch) (a, b, c []float64) { return o.deviances(v), v.score, v.curvature })
	return sums[0], sums[1] / sums[2], err
}

// total returns Σ w·term for up to three terms of each row, which are worked out after the slopes at some Mc.
func (o *observations) total(at func(*rows.Block) ([]float64, error), terms func(v *batch) (a, b, c []float64)) (totals [3]float64, err error) {
	var chunks [parallel.MostChunks][3]dd.Num
	err = o.Each(func(block *rows.Block) error {
		linear, err := at(block)
		if err != nil {
			return err
		}
		v := o.batch(block)
		o.slopesAt(v, linear)
		a, b, c := terms(v)
		for k, terms := range [...][]float64{a, b, c} {
			chunks[block.Chunk()][k] = chunks[block.Chunk()][k].Plus(kernel.Inner(terms, v.weight))
		}
		return nil
	})
	for k := range totals {
		var sum dd.Num
		for _, sums := range chunks {
			sum = sum.Add(sums[k])
		}
		totals[k] = sum.Hi
	}
	return totals, err
}
