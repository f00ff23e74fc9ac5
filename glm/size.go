package glm

import (
	"errors"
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
// and each maximum that two steps enclose is then found exactly. Among many rows, a subsample may spare the scan
// (sizesubsample.go).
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
	best, err := f.likeliestSize()
	if err != nil {
		return maximum{}, err
	}
	size := kernel.Exp(best.logSize)
	return maximum{at: best.at, family: negativeBinomial(size).family(), size: size, saturated: best.saturated}, nil
}

// likeliestSize returns the fit at the likeliest size.
func (f *fitter) likeliestSize() (sizeTrial, error) {
	hint := f.hintAtSize()
	if hint.peak != nil {
		if top, err := f.sizeByHint(*hint.peak); !errors.Is(err, errMisled) {
			return top, err
		}
		hint = noHint
	}
	s, trials, err := f.scanSizes(hint.floor)
	if err != nil {
		return sizeTrial{}, err
	}
	return s.highest(trials)
}

// scanSizes makes the Poisson fit, and scans the sizes from there. See [sizeSearch.scan] for the floor.
func (f *fitter) scanSizes(floor float64) (*sizeSearch, []sizeTrial, error) {
	top, err := f.maximise()
	if err != nil {
		return nil, nil, err
	}
	loss, err := f.likelihood.Loss(top.at)
	if err != nil {
		return nil, nil, err
	}
	s := &sizeSearch{fitter: f, limit: sizeTrial{logSize: math.Inf(1), at: top.at, saturated: top.saturated, loss: loss}}
	guess, err := s.guess()
	if err != nil {
		return nil, nil, err
	}
	trials, err := s.scan(max(guess, floor), floor)
	return s, trials, err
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
// It takes a ln θ below the floor only while the likelihood rises that way.
// The caller's callback and limit on iterations see none of the trials.
func (s *sizeSearch) scan(guess, floor float64) ([]sizeTrial, error) {
	driver := &s.fitter.driver
	control, iterations := driver.Control, driver.Iterations
	driver.Control = control.Inner()
	defer func() {
		driver.Control = control
		driver.Iterations = iterations
	}()

	// Far above every count, the likelihood is linear in 1/θ, and so has no more turns to hide.
	// If it is yet to turn there, the scan goes on for as long as any count can tell the size from the limit.
	const farAbove, beyondTelling, leastLogSize = 30, 1e13, -60
	highest := s.logSizeAbove(farAbove)
	mayTurnAbove := func(t sizeTrial) bool {
		mustTurn := s.overdispersed && t.slope >= 0
		return t.logSize < highest || mustTurn && t.logSize < s.logSizeAbove(beyondTelling)
	}
	first, err := s.fitter.trySize(min(guess, highest), s.limit.at, true)
	if err != nil {
		return nil, err
	}
	trials := []sizeTrial{first}
	best := max(s.limit.logLik(), first.logLik())
	for t := first; mayTurnAbove(t) && s.mostAbove(t) >= best; {
		if t, err = s.fitter.trySize(t.logSize+sizeStep, t.at, true); err != nil {
			return nil, err
		}
		trials = append(trials, t)
		best = max(best, t.logLik())
	}
	for t := first; t.saturated >= best && (t.logSize > floor || t.slope < 0); {
		if t.logSize < leastLogSize {
			return nil, errNoSize
		}
		if t, err = s.fitter.trySize(t.logSize-sizeStep, t.at, true); err != nil {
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
	for _, p := range peaksAmong(trials) {
		top, err := s.fitter.climb(p)
		if err != nil {
			return sizeTrial{}, err
		}
		if top, err = s.fitter.measure(top, true); err != nil {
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

// A peak is a range of ln θ that holds a maximum, with a start for the search of it.
type peak struct {
	lo, hi  float64
	logSize float64      // a guess at the maximum
	bend    float64      // a guess at the rate at which the slope of a trial changes there
	near    newton.Point // the coefficients at some size nearby

	tentative bool // it is that of a subsample, so the maximum may be outside
}

// peaksAmong returns the peaks that trials enclose, which are in rising order of size.
func peaksAmong(trials []sizeTrial) (peaks []peak) {
	for k, above := range trials[1:] {
		below := trials[k]
		if below.slope < 0 || above.slope >= 0 {
			continue
		}
		bend := (above.slope - below.slope) / sizeStep
		peaks = append(peaks, peak{
			lo:      below.logSize,
			hi:      above.logSize,
			logSize: below.logSize - below.slope/bend,
			bend:    bend,
			near:    below.at,
		})
	}
	return peaks
}

// levelSlope is the slope of a trial that counts as 0. It is some hundreds of rounding errors.
const levelSlope = 1e-13

// climb returns the trial at the top of a peak, by the secant method. It leaves out the log-likelihood.
func (f *fitter) climb(p peak) (sizeTrial, error) {
	top := sizeTrial{logSize: p.logSize, at: p.near}
	bracket := root.Bracket{Lo: p.lo, Hi: p.hi, Tolerance: 1e-14}
	_, err := bracket.Newton(p.logSize, func(logSize float64) (step float64, above bool, err error) {
		last := top
		top, err = f.trySize(logSize, last.at, false)
		if err != nil || math.Abs(top.slope) < levelSlope {
			return 0, false, err
		}
		if logSize != last.logSize {
			p.bend = (top.slope - last.slope) / (logSize - last.logSize)
		}
		step = -top.slope / p.bend
		if inside := p.lo < logSize+step && logSize+step < p.hi; p.tentative && !(inside && p.bend < 0) {
			return 0, false, errMisled
		}
		return step, top.slope > 0, nil
	})
	return top, err
}

// trySize fits the coefficients at one size, beginning with those of another, and measures that fit.
func (f *fitter) trySize(logSize float64, from newton.Point, withLogLik bool) (sizeTrial, error) {
	f.likelihood.family = negativeBinomial(kernel.Exp(logSize)).family()
	at, err := f.resume(from)
	if err != nil {
		return sizeTrial{}, f.explain(err)
	}
	return f.measure(sizeTrial{logSize: logSize, at: at}, withLogLik)
}

// measure returns a trial with its slope filled in, and if asked its log-likelihood, which costs twice as much again.
func (f *fitter) measure(t sizeTrial, withLogLik bool) (sizeTrial, error) {
	size := negativeBinomial(kernel.Exp(t.logSize))
	sums, err := f.data.sum(size.family(), t.at.Fitted, func(v *batch) terms {
		gains, losses := size.sizeSlopes(v)
		if !withLogLik {
			return terms{gains, losses}
		}
		saturated := v.buffer()
		size.saturated(v, saturated)
		return terms{gains, losses, saturated, size.deviances(v)}
	})
	t.slope = kernel.LogRatio(sums[0], sums[1])
	if withLogLik {
		t.saturated = sums[2]
		t.loss = sums[3] + f.likelihood.ridgePenalty(t.at)
	}
	return t, err
}
