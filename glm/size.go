package glm

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/root"
)

// The likelihood of a negative binomial fit can have several maxima in the size θ, as where small counts vary widely
// and large ones hardly at all. So ln θ is scanned in even steps, with the coefficients fitted again at each,
// and each maximum that two steps enclose is then found exactly.
//
// That likelihood is S − D/2, where S is that of a perfect fit and D is the deviance. Both rise with θ, as the counts
// are allowed less spread. So no smaller θ can do better than S, and no larger one better than Poisson's S less this D/2.

// sizeStep is the step in ln θ. A row's likelihood bends over a few units of that, so two maxima that are nearer are all but level.
const sizeStep = 1

// A sizeTrial is the fit at one size.
type sizeTrial struct {
	logSize float64
	state
	perfect float64 // S
	slope   float64 // has the sign of that of the likelihood, and is nearly linear in ln θ about a maximum
}

func (t *sizeTrial) logLik() float64 { return t.perfect - t.loss/2 }

// bounds returns a bound on the likelihood at any larger size.
func (t *sizeTrial) bounds(limit sizeTrial) float64 { return limit.perfect - t.loss/2 }

// findSize goes on from the Poisson fit to the negative binomial one, if that is the likelier.
func (n *newton) findSize() error {
	limit := sizeTrial{logSize: math.Inf(1), state: n.state.clone(), perfect: n.census.perfect.Hi}
	start, overdispersed, err := n.guessSize()
	if err != nil {
		return err
	}

	// The callback and the limit on iterations see only the fits that close in on a maximum.
	iterating, iterations := n.iterating, n.iterations
	n.iterating = new(option.Set)
	trials, err := n.scanSizes(start, limit)
	n.iterating, n.iterations = iterating, iterations
	if err != nil {
		return err
	}

	best := limit
	for k, from := range trials {
		stride := float64(sizeStep)
		switch last := k == len(trials)-1; {
		case from.slope < 0 || !last && trials[k+1].slope >= 0:
			continue
		case !last:
			stride *= from.slope / (from.slope - trials[k+1].slope)
		case !overdispersed || from.bounds(limit) < max(best.logLik(), from.logLik()): // it rises to the limit, or cannot catch up
			continue
		}
		top, err := n.climbSize(from, stride)
		if err != nil {
			return err
		}
		// If the counts are overdispersed then some size beats the limit, though rounding may hide that.
		if top.logLik() > best.logLik()+1e-9 || overdispersed && math.IsInf(best.logSize, 1) && top.logLik() > limit.logLik()-1e-9*(1+limit.loss) {
			best = top
		}
	}
	n.family, n.state, n.census.perfect = poisson{}, best.state, dd.Of(best.perfect)
	if dd.Finite(best.logSize) {
		n.family = negativeBinomial{size: kernel.Exp(best.logSize)}
	}
	_, err = n.try(n.lastKind(), n.at)
	return err
}

// guessSize returns MASS's guess at ln θ from the Poisson fit, 1/mean((y/μ − 1)²). It also reports whether the
// likelihood rises as θ comes down from the limit, which it does if Σ(y − μ)² exceeds Σy.
func (n *newton) guessSize() (logSize float64, overdispersed bool, err error) {
	moments, err := n.total(n.at.linear, func(v *batch) (excess, relative, _ []float64) {
		excess, relative = v.Buffer(), v.Buffer()
		for i, mu := range v.curvature {
			share := v.score[i] / max(mu, 1e-300)
			excess[i] = v.score[i]*v.score[i] - v.y[i]
			relative[i] = min(share*share, 1e6)
		}
		return excess, relative, nil
	})
	return kernel.Log(n.weights.Hi / moments[1]), moments[0] > 0, err
}

// scanSizes returns the trials in rising order of size, from the start out to where the rest can be ruled out.
func (n *newton) scanSizes(start float64, limit sizeTrial) ([]sizeTrial, error) {
	// Far above every count, the likelihood is linear in 1/θ, and so has no more turns to hide.
	const farAbove, leastLogSize = 30, -60
	highest := kernel.Log(farAbove * max(1, n.mostY))
	first, err := n.trySize(min(start, highest), limit.state)
	if err != nil {
		return nil, err
	}
	trials, best := []sizeTrial{first}, max(limit.logLik(), first.logLik())
	for t := first; t.logSize < highest && t.bounds(limit) >= best; {
		if t, err = n.trySize(t.logSize+sizeStep, t.state); err != nil {
			return nil, err
		}
		trials, best = append(trials, t), max(best, t.logLik())
	}
	for t := first; t.perfect >= best; {
		if t.logSize < leastLogSize {
			return nil, errNoSize
		}
		if t, err = n.trySize(t.logSize-sizeStep, t.state); err != nil {
			return nil, err
		}
		trials, best = slices.Insert(trials, 0, t), max(best, t.logLik())
	}
	return trials, nil
}

var errNoSize = fmt.Errorf("%w: the likelihood has no maximum in the size", lsq.ErrNoConvergence)

// climbSize goes up from a trial whose slope is positive to where that is 0. If there
// is no such size that any count could tell from the limit, the trial's likelihood is −Inf.
func (n *newton) climbSize(from sizeTrial, stride float64) (top sizeTrial, err error) {
	search := root.Search{
		From:      from.logSize,
		Miss:      -from.slope,
		Stride:    stride,
		Bound:     kernel.Log(1e13 * max(1, n.mostY)),
		Far:       math.Inf(1),
		Tolerance: 1e-13,
	}
	top = from
	at, found := search.Find(func(at float64) float64 {
		if top, err = n.trySize(at, top.state); err != nil {
			return 0 // which ends the search
		}
		return -top.slope
	})
	if err == nil && !found {
		err = errNoSize
	}
	if at == search.Bound {
		top.perfect = math.Inf(-1)
	}
	return top, err
}

// trySize fits the coefficients at one size, beginning with those of another.
func (n *newton) trySize(logSize float64, from state) (sizeTrial, error) {
	f := negativeBinomial{size: kernel.Exp(logSize)}
	n.family, n.state = f, from.clone()
	if err := n.resume(); err != nil {
		return sizeTrial{}, err
	}
	sums, err := n.total(n.at.linear, func(v *batch) (gains, losses, perfect []float64) {
		gains, losses = f.sizeSlopes(v)
		perfect = v.Buffer()
		f.perfect(v, perfect)
		return gains, losses, perfect
	})
	return sizeTrial{logSize: logSize, state: n.state.clone(), perfect: sums[2], slope: kernel.LogRatio(sums[0], sums[1])}, err
}
