package glm

import (
	"errors"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/newton"
)

// A scan of the sizes makes a dozen fits. With many rows, it is first made on the subsample of a warm start. If that
// has one maximum, which is far likelier than any distant size, then only that peak is climbed with all the rows.
// Otherwise all the rows are scanned, but not at the small sizes that the subsample has ruled out.

// A sizeHint is what a subsample says about the size.
type sizeHint struct {
	floor float64 // a ln θ below which no size is likely
	peak  *peak   // nil unless it leaves no doubt
}

// noHint rules out no size.
var noHint = sizeHint{floor: math.Inf(-1)}

// errMisled means that all the rows have no maximum near that of the subsample. No caller sees it.
var errMisled = errors.New("the subsample misleads")

// hintAtSize returns the hint of the first of some growing subsamples that has a clear peak, or else of the last.
func (f *fitter) hintAtSize() sizeHint {
	const growth, leastThinning = 5, 10 // of the subsamples after the first; empirical
	thinning := newton.Thinning(f.problem)
	if thinning == 1 {
		return noHint
	}
	hint := f.scanSubsample(thinning)
	for hint.peak == nil && thinning/growth >= leastThinning {
		thinning /= growth
		hint = f.scanSubsample(thinning)
	}
	return hint
}

// scanSubsample returns the hint of one subsample.
// What is wrong with a subsample need not be wrong with the data, so an error only means that there is no hint.
func (f *fitter) scanSubsample(thinning int) sizeHint {
	const (
		clearLead = 18 // in the log-likelihood of rows of weight 1, which is six standard errors
		unfair    = 2  // the most by which a subsample's share of the weight may be off, as a factor
	)
	f.problem.Subsample(thinning)
	defer f.problem.Subsample(1)
	defer f.likelihood.claimProblem()

	data := newObservations(f.data.family, f.data.y, f.data.settings)
	if data.summarise(f.problem.Rows) != nil {
		return noHint
	}
	share := data.summary.weight.Hi / f.data.summary.weight.Hi
	if fairness := share * float64(thinning); fairness > unfair || fairness < 1.0/unfair {
		return noHint
	}
	settings := *f.settings
	settings.ridge *= share
	settings.control = settings.control.Inner()
	s, trials, err := newFitter(f.problem, data, &settings).scanSizes(noHint.floor)
	if err != nil || len(f.problem.First.Dropped) > 0 {
		return noHint
	}
	meanWeight := f.data.summary.weight.Hi / float64(f.problem.Rows.Len())
	return hintFrom(trials, s.limit, clearLead*meanWeight)
}

// hintFrom returns the hint of a subsample's scan. It rules out the trials that trail the best by more than the lead.
func hintFrom(trials []sizeTrial, limit sizeTrial, lead float64) sizeHint {
	likely := append(slices.Clone(trials), limit)
	best := limit.logLik()
	for _, t := range trials {
		best = max(best, t.logLik())
	}
	likely = slices.DeleteFunc(likely, func(t sizeTrial) bool { return t.logLik() < best-lead })
	least, most := likely[0].logSize, likely[len(likely)-1].logSize
	last := trials[len(trials)-1]
	hint := sizeHint{floor: min(least, last.logSize) - sizeStep}

	peaks := peaksAmong(trials)
	if len(peaks) != 1 || last.slope >= 0 {
		return hint
	}
	p := peaks[0]
	if max(p.logSize-least, most-p.logSize) < 2*sizeStep {
		p.lo, p.hi = p.logSize-sizeStep, p.logSize+sizeStep
		p.tentative = true
		hint.peak = &p
	}
	return hint
}

// sizeByHint returns the fit at the top of a subsample's peak, without its loss, or else errMisled.
func (f *fitter) sizeByHint(p peak) (sizeTrial, error) {
	top, err := f.climb(p)
	// A row that the subsample lacks may be so far out that its deviance overflows, or it outweighs all the others.
	if errors.Is(err, errMisled) || errors.Is(err, lsq.ErrNotFinite) || errors.Is(err, lsq.ErrSingular) {
		f.likelihood.family = f.data.family
		return top, errMisled
	}
	if err != nil {
		return top, err
	}
	f.likelihood.mayBeUnbounded = false
	top.saturated, err = f.data.saturated(f.likelihood.family)
	return top, err
}
