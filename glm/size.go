package glm

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/newton"
	"github.com/lsq/lsq/internal/root"
)

// The likelihood of a negative binomial fit can have several maxima in the size θ, as where small counts vary widely
// and large ones hardly at all. So ln θ is scanned in even steps, with the coefficients fitted again at each,
// and each maximum that two steps enclose is then found exactly.
//
// That log-likelihood is S − D/2, where S is that of a perfect fit and D is the deviance. Both rise
// with θ, as the counts are allowed less spread. So no smaller θ can do better than S, and no larger
// one better than Poisson's S less this D/2.

// sizeStep is the step in ln θ. A row's likelihood bends over a few units of that, so two
// maxima that are nearer are all but level.
const sizeStep = 1

// noSize is the size of a fit that has not estimated one.
var noSize = math.NaN()

var errNoSize = fmt.Errorf("%w: the likelihood has no maximum in the size", lsq.ErrNoConvergence)

// A sizeTrial is the fit at one size.
type sizeTrial struct {
	logSize   float64
	at        newton.Point
	saturated float64 // S
	loss      float64 // D, with any penalty
	slope     float64 // has the sign of the likelihood's slope, and is nearly linear in ln θ about a maximum
}

func (t sizeTrial) logLik() float64 { return t.saturated - t.loss/2 }

// A sizeSearch goes on from a Poisson fit to the likeliest size.
type sizeSearch struct {
	fitter *fitter
	limit  sizeTrial // the Poisson fit, whose size is +Inf

	// overdispersed means that the likelihood rises as θ comes down from the limit, so that some finite size is better.
	overdispersed bool
}

// maximiseWithSize is the search of a negative binomial fit, for a fitter of Poisson's family.
func maximiseWithSize(f *fitter) (maximum, error) {
	top, err := f.maximise()
	if err != nil {
		return maximum{}, err
	}
	loss, err := f.likelihood.Loss(top.at)
	if err != nil {
		return maximum{}, err
	}
	s := sizeSearch{fitter: f, limit: sizeTrial{logSize: math.Inf(1), at: top.at, saturated: top.saturated, loss: loss}}
	guess, err := s.guess()
	if err != nil {
		return maximum{}, err
	}
	trials, err := s.scan(guess)
	if err != nil {
		return maximum{}, err
	}
	best, err := s.highest(trials)
	if err != nil {
		return maximum{}, err
	}
	size := kernel.Exp(best.logSize)
	return maximum{at: best.at, family: negativeBinomial(size).family(), size: size, saturated: best.saturated}, nil
}

// guess returns MASS's guess at ln θ from the Poisson fit, which is 1/mean((y/μ − 1)²).
// It also notes whether the counts are overdispersed, which they are if Σ(y − μ)² exceeds Σy.
func (s *sizeSearch) guess() (logSize float64, err error) {
	const mostSquare = 1e6 // so that one row with a tiny mean does not decide the guess
	data := s.fitter.data
	sums, err := data.sum(poisson, s.limit.at.Fitted, func(v *batch) terms {
		excess, squares := v.buffer(), v.buffer()
		for i, mu := range v.curvature {
			residual := v.score[i]
			relative := residual / max(mu, 1e-300)
			excess[i] = residual*residual - v.y[i]
			squares[i] = min(relative*relative, mostSquare)
		}
		return terms{excess, squares}
	})
	s.overdispersed = sums[0] > 0
	return kernel.Log(data.summary.weight.Hi / sums[1]), err
}

// logSizeAbove returns ln θ for a size that is so many times the largest count.
func (s *sizeSearch) logSizeAbove(times float64) float64 {
	return kernel.Log(times * max(1, s.fitter.data.summary.mostY))
}

// mostAbove returns a bound on the log-likelihood at any size above that of a trial.
func (s *sizeSearch) mostAbove(t sizeTrial) float64 { return s.limit.saturated - t.loss/2 }

// scan returns trials in rising order of size, from the guess out to where the rest can be ruled out.
// The caller's callback and limit on iterations see none of them.
func (s *sizeSearch) scan(guess float64) ([]sizeTrial, error) {
	driver := &s.fitter.driver
	control, iterations := driver.Control, driver.Iterations
	driver.Control = control.Inner()
	defer func() {
		driver.Control = control
		driver.Iterations = iterations
	}()

	// Far above every count, the likelihood is linear in 1/θ, and so has no more turns to hide.
	const farAbove, leastLogSize = 30, -60
	highest := s.logSizeAbove(farAbove)
	first, err := s.try(min(guess, highest), s.limit.at)
	if err != nil {
		return nil, err
	}
	trials := []sizeTrial{first}
	best := max(s.limit.logLik(), first.logLik())
	for t := first; t.logSize < highest && s.mostAbove(t) >= best; {
		if t, err = s.try(t.logSize+sizeStep, t.at); err != nil {
			return nil, err
		}
		trials = append(trials, t)
		best = max(best, t.logLik())
	}
	for t := first; t.saturated >= best; {
		if t.logSize < leastLogSize {
			return nil, errNoSize
		}
		if t, err = s.try(t.logSize-sizeStep, t.at); err != nil {
			return nil, err
		}
		trials = slices.Insert(trials, 0, t)
		best = max(best, t.logLik())
	}
	return trials, nil
}

// highest returns the highest of the maxima that the trials of a scan point to, or the limit if that is as high.
func (s *sizeSearch) highest(trials []sizeTrial) (sizeTrial, error) {
	const rounding = 1e-9 // of a log-likelihood
	best := s.limit
	for k, from := range trials {
		stride, found := s.strideToMaximum(from, trials[k+1:], best)
		if !found {
			continue
		}
		top, err := s.climb(from, stride)
		if err != nil {
			return sizeTrial{}, err
		}
		better := top.logLik() > best.logLik()+rounding
		// If the counts are overdispersed then some size beats the limit, though rounding may hide that.
		beatsLimit := s.overdispersed && top.logLik() > s.limit.logLik()-rounding*(1+s.limit.loss)
		if better || beatsLimit && math.IsInf(best.logSize, 1) {
			best = top
		}
	}
	return best, nil
}

// strideToMaximum reports whether a maximum that could beat the best lies between a trial and the next of the
// larger ones, or beyond the last trial of all. It returns a guess at its distance in ln θ.
func (s *sizeSearch) strideToMaximum(from sizeTrial, larger []sizeTrial, best sizeTrial) (stride float64, found bool) {
	switch {
	case from.slope < 0:
		return 0, false
	case len(larger) > 0 && larger[0].slope >= 0:
		return 0, false
	case len(larger) > 0:
		return sizeStep * from.slope / (from.slope - larger[0].slope), true
	case !s.overdispersed: // the likelihood rises all the way to the limit
		return 0, false
	case s.mostAbove(from) < max(best.logLik(), from.logLik()):
		return 0, false
	}
	return sizeStep, true
}

// climb goes up from a trial whose slope is positive to where the slope is 0.
// If there is no such size that any count could tell from the limit, the log-likelihood that it returns is −Inf.
func (s *sizeSearch) climb(from sizeTrial, stride float64) (sizeTrial, error) {
	search := root.Search{
		From:      from.logSize,
		Miss:      -from.slope,
		Stride:    stride,
		Bound:     s.logSizeAbove(1e13),
		Far:       math.Inf(1),
		Tolerance: 1e-13,
	}
	top := from
	at, found, err := search.FindOrFail(func(logSize float64) (miss float64, err error) {
		top, err = s.try(logSize, top.at)
		return -top.slope, err
	})
	switch {
	case err != nil:
		return sizeTrial{}, err
	case !found:
		return sizeTrial{}, errNoSize
	case at == search.Bound:
		top.saturated = math.Inf(-1)
	}
	return top, nil
}

// try fits the coefficients at one size, beginning with those of another.
func (s *sizeSearch) try(logSize float64, from newton.Point) (sizeTrial, error) {
	f := s.fitter
	size := negativeBinomial(kernel.Exp(logSize))
	family := size.family()
	f.likelihood.family = family
	at, err := f.resume(from)
	if err != nil {
		return sizeTrial{}, f.explain(err)
	}
	sums, err := f.data.sum(family, at.Fitted, func(v *batch) terms {
		gains, losses := size.sizeSlopes(v)
		saturated := v.buffer()
		size.saturated(v, saturated)
		return terms{gains, losses, saturated, size.deviances(v)}
	})
	return sizeTrial{
		logSize:   logSize,
		at:        at,
		slope:     kernel.LogRatio(sums[0], sums[1]),
		saturated: sums[2],
		loss:      sums[3] + f.likelihood.ridgePenalty(at),
	}, err
}
