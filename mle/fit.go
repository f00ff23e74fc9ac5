package mle

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/iterate"
)

// Fit finds the distribution of a family under which the sample x is most likely.
//
// The units of x change nothing, nor does its origin for a family that has a location. Where a
// Student t's df or a negative binomial's size is best infinite, that is the answer. Where no estimate
// exists, it returns [lsq.ErrSingular] and says why. To fix a parameter, pass [FixedAt].
func Fit(family Family, x []float64, opts ...Option) (*Distribution, error) {
	m := family.model()
	if m == nil {
		return nil, fmt.Errorf("%w: %d is no Family", lsq.ErrDomain, family)
	}
	set, err := parse(opts, fitOptions, "mle.Fit", len(x))
	if err != nil {
		return nil, err
	}
	var b bounds
	b.lower, b.upper, err = set.parameters.Box(len(m.names))
	if err != nil {
		return nil, err
	}
	for j, positive := range m.positive {
		if positive && b.upper[j] <= 0 {
			return nil, fmt.Errorf("%w: the %s is positive, and its upper bound is %v",
				lsq.ErrDomain, m.names[j], b.upper[j])
		}
	}
	s, err := readSample(m, x, &set.choice, set.censoring, set.limits)
	if err != nil {
		return nil, err
	}
	return fitSample(family, s, b, set.iteration, set.profileLevel)
}

// fitSample fits a family to a sample, within the bounds. It finds profile intervals unless their level is 0.
func fitSample(family Family, s *sample, b bounds, control iterate.Control, level float64) (*Distribution, error) {
	m := family.model()
	if err := checkEstimateExists(m, s, b); err != nil {
		return nil, err
	}
	f := newFitter(m, s, b, control)
	best, err := f.maximize()
	if err != nil && !isStop(err) {
		err = fmt.Errorf("%w for the %s family: %w; try another, or add data, or fix a parameter with FixedAt",
			errNoEstimate, m.name, err)
	}
	if err := cmp.Or(f.watch.Err(), err); err != nil {
		return nil, err
	}

	d := f.distribution(family, best, s.totals)
	for j, v := range d.coef {
		isLimit := j == 0 && m.limit != "" && math.IsInf(v, 0)
		if !dd.Finite(v) && !isLimit {
			return nil, fmt.Errorf("%w: an estimate is beyond the range of float64; rescale x", lsq.ErrNotFinite)
		}
	}
	d.small.M, d.censored = s.uncensored()
	if m.estimatesSpread(b) {
		d.small.K = float64(d.rank)
	}
	if level != 0 {
		d.profile, err = f.profile(d, best.maximum, level)
		if err != nil {
			return nil, err
		}
	}
	if s.truncated {
		d.window = s.window
		d.bends = f.bends(d, best.maximum)
		if !d.isCurved() {
			clear(d.bends)
		}
	}
	d.withoutErrors(d.held)
	if d.pressed(b) {
		d.takeFreeErrors(s)
	}
	if err := f.watch.Err(); err != nil {
		return nil, err
	}
	d.within = b.ifAny()
	d.publish()
	return d, nil
}

// estimatesSpread reports whether the bounds leave a scale or a shape free, so that a small sample needs its own rules.
func (m *model) estimatesSpread(b bounds) bool {
	for j := range m.names {
		if j != m.level && b.lower[j] < b.upper[j] {
			return true
		}
	}
	return false
}

// A fitter searches for the most likely member of a family.
type fitter struct {
	model       *model
	coordinates coordinates
	inTheta     objective // the log-likelihood in θ, less a constant, and with no bounds but the model's floors
	constant    float64
	tryAll      bool // try every start, as the first guess knows nothing of bounds or truncation
	counter     stepCounter
	watch       check.Watch
}

func newFitter(m *model, s *sample, b bounds, control iterate.Control) *fitter {
	f := &fitter{
		model:       m,
		coordinates: coordinates{model: m, frame: m.guess(s, s.typical(m)), bounds: b},
		tryAll:      b.restrictive() || s.truncated,
		counter:     stepCounter{control: control},
		watch:       s.limits.Watch,
	}
	f.inTheta = m.objective(s)
	f.inTheta.logLik, f.constant = m.likelihood(s, &f.coordinates.frame)
	return f
}

// objective returns the objective in θ for a sample, but for its log-likelihood.
func (m *model) objective(s *sample) objective {
	lower, upper := unbounded(len(m.names))
	copy(lower, m.floors)
	return objective{
		names:      m.names,
		lower:      lower,
		upper:      upper,
		maxSpan:    1,
		meanWeight: s.totals.weight / s.totals.count,
		levelsOff:  m.limit != "",
	}
}

// maxTheta is the largest coordinate that is tried, or that a saved fit may have.
const maxTheta = 1e6

// likelihood returns the log-likelihood of a sample as a function of θ, less a constant. Exact values add their log
// densities, and each range adds the log of its probability. Truncation takes off that of the window for each value.
func (m *model) likelihood(s *sample, f *frame) (logLik func(theta []float64) (dd.Num, float64), constant float64) {
	const maxLogShape = 150 // of a positive first parameter, over its first guess
	exact, constant := m.exact(s, f)
	ranges := newRangeTerms(s.distinctRanges(!m.exactHasCensored), s.window)
	if s.truncated {
		ranges.others = append(ranges.others, interval{s.window.lo, s.window.hi, -s.totals.weight})
	}
	onlyExact := len(ranges.others)+len(ranges.runs) == 0
	return func(theta []float64) (dd.Num, float64) {
		inRange := gram.Largest(theta) < maxTheta && !(m.positive[0] && math.Abs(theta[0]) > maxLogShape)
		if !inRange || s.limits.Watch.Err() != nil {
			return undefined()
		}
		value := exact(theta)
		size := s.totals.weight + math.Abs(value.Hi)
		if onlyExact || !dd.Finite(value.Hi) {
			return value, size
		}
		rest, restSize := ranges.sum(m, m.at(f, theta), s)
		return value.Add(rest), size + restSize
	}, constant
}

// inPhi returns the log-likelihood in φ, within the caller's bounds.
func (f *fitter) inPhi() objective {
	c, o := &f.coordinates, f.inTheta
	o.lower, o.upper = slices.Clone(o.lower), slices.Clone(o.upper)
	for j := range o.lower {
		o.upper[j] = c.phi(j, c.bounds.upper[j])
		if lower := c.phi(j, c.bounds.lower[j]); dd.Finite(lower) || lower > o.lower[j] {
			o.lower[j] = lower
		}
		o.lower[j] = min(o.lower[j], o.upper[j])
	}
	if f.model.mix != 0 {
		o.logLik = func(phi []float64) (dd.Num, float64) { return f.inTheta.logLik(f.model.toTheta(phi)) }
	}
	return o
}

// A familyMaximum is a maximum in a family's coordinates.
type familyMaximum struct {
	maximum
	inTheta bool // and otherwise in φ
}

// maximize searches in θ if that differs from φ, as its parameters are less
// correlated. Bounds are a box only in φ, so if the answer breaks one it searches again there.
func (f *fitter) maximize() (familyMaximum, error) {
	c := &f.coordinates
	if f.model.mix != 0 {
		parameters := func(theta []float64) []float64 { return c.parameters(f.model.toPhi(theta)) }
		m, err := f.tryStarts(f.inTheta, f.counter.reporter(parameters, f.constant))
		if !c.bounds.restrictive() || isStop(err) || err == nil && c.bounds.surround(parameters(m.search.at)) {
			return familyMaximum{m, true}, err
		}
	}
	o := f.inPhi()
	find := f.tryStarts
	if f.model.limit != "" && math.IsInf(o.upper[0], 1) {
		find = f.tryLimitAndStarts
	}
	m, err := find(o, f.counter.reporter(c.parameters, f.constant))
	return familyMaximum{m, false}, err
}

// Two values of φ₀, for a family that has a limit. Both are empirical.
const (
	phiNearLimit    = 14 // the likelihood is nearly that of the limit, but its slope still shows
	phiClearOfLimit = 3  // a maximum other than the limit lies below this
)

// tryLimitAndStarts is tryStarts for a family whose first parameter may be best infinite. That limit is
// a maximum if the likelihood still rises towards it. There may then be a higher one, but not near the limit.
func (f *fitter) tryLimitAndStarts(o objective, report reporter) (maximum, error) {
	limit, err := f.tryStarts(o.fixing(0, f.coordinates.phi(0, infinite)), report)
	if isStop(err) {
		return maximum{}, err
	}
	if err != nil || !risesTowards(o, limit.search) {
		return f.tryStarts(o, report)
	}
	o.upper = slices.Clone(o.upper)
	o.upper[0] = max(phiClearOfLimit, o.lower[0]+1)
	other, err := f.tryStarts(o, report)
	if isStop(err) || err == nil && other.search.value.Sub(limit.search.value).Hi > 0 {
		return other, err
	}
	limit.search.free = append([]int{0}, limit.search.free...) // it was estimated, and is held at the limit
	return limit, nil
}

// risesTowards reports whether the likelihood is no higher near a family's limit than at the best fit of that limit.
func risesTowards(o objective, limit *search) bool {
	near := slices.Clone(limit.at)
	near[0] = max(phiNearLimit, o.lower[0])
	value, _ := o.logLik(near)
	return !(value.Sub(limit.value).Hi > 0)
}

// tryStarts searches from the first guess, and then from the family's other starts, until one ends at a maximum. With
// tryAll it takes the highest of them all. If every start fails, it returns the error of the first.
func (f *fitter) tryStarts(o objective, report reporter) (maximum, error) {
	const leastGain = 1e-9 // as a share of the size of the log-likelihood: less is the same maximum again
	var best maximum
	var firstErr error
	start := make([]float64, len(o.lower))
	for k := 0; k <= len(f.model.otherStarts); k++ {
		if k > 0 {
			start = f.model.otherStarts[k-1]
		}
		s := newSearch(o, start, unitSpan)
		s.report = report
		err := f.iterateAboveFloors(s)
		if isStop(err) {
			return maximum{}, err
		}
		if err == nil && (best.search == nil || s.value.Sub(best.search.value).Hi > leastGain*s.size) {
			var m maximum
			if m, err = s.finish(); err == nil {
				best = m
			}
		}
		if best.search != nil && !f.tryAll {
			break
		}
		firstErr = cmp.Or(firstErr, err)
	}
	if best.search == nil {
		return maximum{}, firstErr
	}
	return best, nil
}

// iterateAboveFloors runs a search, and fails if it ends on a floor of the model that is not a bound of the caller's.
func (f *fitter) iterateAboveFloors(s *search) error {
	const maxSteps = 300
	if err := s.iterate(maxSteps); err != nil {
		return err
	}
	c := &f.coordinates
	for j, floor := range f.model.floors {
		if s.at[j] <= floor && s.objective.lower[j] != c.phi(j, c.bounds.lower[j]) {
			return fmt.Errorf("the likelihood keeps rising as %s falls", f.model.names[j])
		}
	}
	return nil
}

// distribution returns the fit at a maximum. It keeps the estimate and its
// covariance twice: in θ for the distribution's own use, and in the caller's parameters.
func (f *fitter) distribution(family Family, best familyMaximum, totals rowTotals) *Distribution {
	m, s := f.model, best.search
	n := len(s.at)
	covariance := make([]float64, n*n)
	for k, v := range best.covariance {
		covariance[k] = v * (s.span(k/n) * s.span(k%n))
	}
	d := &Distribution{family: family, frame: f.coordinates.frame, bounds: f.coordinates.bounds}
	phi, phiCovariance := s.at, covariance
	if best.inTheta {
		d.theta, d.thetaCovariance = s.at, covariance
		phi, phiCovariance = m.toPhi(s.at), m.mapCovariance(covariance, m.toPhi)
	} else {
		d.theta, d.thetaCovariance = m.toTheta(phi), m.mapCovariance(covariance, m.toTheta)
	}
	d.Result = Result{
		rows:       totals,
		coef:       f.coordinates.parameters(phi),
		positive:   m.positive,
		iterations: f.counter.steps,
		logLik:     s.value.Plus(f.constant).Hi,
	}
	slopes := slices.Clone(d.frame.units[:n]) // of the parameters, by φ
	for j, positive := range m.positive {
		if positive {
			slopes[j] = min(d.coef[j], infinite*1e260) // finite, so that a limit's covariances stay 0
		}
	}
	d.setCovariance(s, phiCovariance, slopes)
	return d
}
