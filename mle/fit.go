package mle

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/option"
)

// Fit finds the distribution of a family under which the sample x is most likely.
//
// The units of x change nothing, nor does its origin for a family that has a location. Where a
// Student t's df or a negative binomial's size is best infinite, that is the answer. Where no estimate
// exists, it returns [lsq.ErrSingular] and says why. To fix a parameter, pass [FixedAt].
func Fit(family Family, x []float64, opts ...Option) (_ *Distribution, err error) {
	k := family.kind()
	if k == nil {
		return nil, fmt.Errorf("%w: %d is no Family", lsq.ErrDomain, family)
	}
	set, err := parse(opts, rowOptions|searchOptions|sampleOptions, "mle.Fit", len(x))
	if err != nil {
		return nil, err
	}
	defer set.Limits.Watch.Catch(&err)
	d := &Distribution{family: family}
	if d.lower, d.upper, err = set.Parameters.Box(len(k.names)); err != nil {
		return nil, err
	}
	for j, positive := range k.positive {
		if positive && d.upper[j] <= 0 {
			return nil, fmt.Errorf("%w: the %s is positive, and its upper bound is %v", lsq.ErrDomain, k.names[j], d.upper[j])
		}
	}
	s, err := k.newSample(x, set)
	if err != nil {
		return nil, err
	}
	if err := d.fit(s, set); err != nil {
		return nil, err
	}
	return d, nil
}

var errNoEstimate = fmt.Errorf("%w: no estimate exists", lsq.ErrSingular)

// degenerate says why the likelihood has no maximum, where the data alone shows that.
func (k *kind) degenerate(s *sample, bounded bool) error {
	narrows := len(k.names) > 1 && !k.discrete // whether the family can close in on one value
	var why string
	switch {
	case math.IsInf(s.least, 1):
		why = "every value is censored; wait for one that is not, or quote a lower limit"
	case bounded:
		return nil
	case math.IsInf(s.most, -1) && len(s.exact.x) == 0:
		why = "no value has a lower end; add one that has"
	case k.support.lo > math.Inf(-1) && s.most <= 0 && (!k.discrete || s.exactWeight == s.weight):
		why = "every value is 0; add data"
	case !narrows || s.most > s.least:
		return nil
	case s.exactWeight == s.weight:
		why = "the values are all equal; add data, or give the range that each was rounded from with Between"
	case len(s.exact.x) > 0 && len(s.stretches) == 0:
		why = "the only failure is at the last time; add data, or fix the shape with FixedAt, or fit Exponential"
	default:
		why = "one point lies in every range, so they say nothing of the spread; use finer ones, or fix a parameter with FixedAt"
	}
	return fmt.Errorf("%w: %s", errNoEstimate, why)
}

// checkEdges requires ranges to have an edge for each parameter that is not fixed. Their likelihood depends only
// on the CDF at those edges, so with fewer there is a whole ridge of distributions that fit equally well.
func (d *Distribution) checkEdges(s *sample) error {
	k, free := d.family.kind(), 0
	for j := range d.lower {
		if d.lower[j] < d.upper[j] {
			free++
		}
	}
	if !k.discrete && len(s.exact.x) > 0 { // whose densities say more
		return nil
	}
	var edges []float64
	note := func(edge float64) {
		if edge > max(s.window.lo, k.support.lo) && edge < s.window.hi && len(edges) < free && !slices.Contains(edges, edge) {
			edges = append(edges, edge)
		}
	}
	for i := 0; i < len(s.exact.x) && len(edges) < free; i++ { // a count x is the range from x − 1 to x
		note(s.exact.x[i] - 1)
		note(s.exact.x[i])
	}
	for _, x := range s.beyond.x {
		note(x)
	}
	for _, r := range s.stretches {
		note(r.lo)
		note(r.hi)
	}
	if len(edges) < free {
		return fmt.Errorf("%w: the values fall into only %d ranges, which cannot fix %d parameters of the %s family; use finer ranges, or fix a parameter with FixedAt",
			errNoEstimate, len(edges)+1, free, k.name)
	}
	return nil
}

// A fitting is the search for a distribution.
type fitting struct {
	*Distribution
	*kind
	surface  surface // in θ
	constant float64
	thorough bool // as the first guess knows nothing of bounds or truncation
	report   func([]float64, float64) error
}

func (d *Distribution) fit(s *sample, set *option.Set) error {
	k := d.family.kind()
	bounded := slices.ContainsFunc(d.lower, func(v float64) bool { return v > 0 }) || slices.ContainsFunc(d.upper, dd.Finite)
	if err := k.degenerate(s, bounded); err != nil {
		return err
	}
	if err := d.checkEdges(s); err != nil {
		return err
	}
	d.frame, d.census, d.positive = k.guess(s, s.typical(k.support)), s.census, k.positive
	f := &fitting{Distribution: d, kind: k, thorough: bounded || s.truncated}
	f.describeSurface(s)
	top, covariance, err := f.search(set, bounded)
	if errors.As(err, new(stopped)) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w for the %s family: %w; try another, or add data, or fix a parameter with FixedAt", errNoEstimate, k.name, err)
	}
	f.conclude(top, covariance)
	if check.Finite("the estimate", d.coef[1:]) != nil || math.IsNaN(d.coef[0]) || k.limit == "" && !dd.Finite(d.coef[0]) {
		return fmt.Errorf("%w: an estimate is beyond the range of float64; rescale x", lsq.ErrNotFinite)
	}
	if set.Has(option.Profile) {
		f.findProfile(top, set.Level)
	}
	d.estimated()
	return nil
}

func (f *fitting) describeSurface(s *sample) {
	exact, constant := f.exact(s, &f.frame)
	stretches := s.merged(!f.withBeyond)
	if s.truncated {
		stretches = append(stretches, stretch{s.window.lo, s.window.hi, -s.weight})
	}
	n := len(f.kind.names)
	f.constant, f.surface = constant, surface{names: f.kind.names, widest: 1, levelsOff: f.limit != "", unit: s.weight / s.count, lower: make([]float64, n), upper: make([]float64, n)}
	f.surface.logLik = func(theta []float64) (dd.Num, float64) {
		if !(gram.Largest(theta) < 1e6) || math.Abs(theta[0]) > 150 && f.kind.positive[0] {
			return dd.Of(math.NaN()), 0
		}
		s.Poll()
		value := exact(theta)
		size := s.weight + math.Abs(value.Hi)
		if len(stretches) == 0 || !dd.Finite(value.Hi) {
			return value, size
		}
		l := f.at(&f.frame, theta)
		rest, sizes := total(len(stretches), kernel.Rows, s.goroutines, func(from, to int) (sum, size float64) {
			s.Poll()
			for _, r := range stretches[from:to] {
				term := r.weight * f.logChance(l, r.lo, r.hi)
				sum, size = sum+term, size+math.Abs(term)
			}
			return sum, size
		})
		return value.Add(rest), size + sizes
	}
	for j := range n {
		f.surface.lower[j], f.surface.upper[j] = math.Inf(-1), math.Inf(1)
	}
	copy(f.surface.lower, f.floors)
}

// coordinate returns the φ at which parameter j has that value.
func (d *Distribution) coordinate(j int, value float64) float64 {
	if !d.positive[j] {
		return (value - d.origins[j]) / d.units[j]
	} else if value <= 0 {
		return math.Inf(-1)
	}
	return kernel.LogRatio(value, d.units[j])
}

// parameter is the inverse of that.
func (d *Distribution) parameter(j int, phi float64) float64 {
	value := d.origins[j] + d.units[j]*phi
	if d.positive[j] {
		value = d.units[j] * kernel.Exp(phi)
	}
	switch {
	case j == 0 && value > infinite/1e6 && d.family.kind().limit != "":
		return math.Inf(1)
	case phi == d.coordinate(j, d.lower[j]) && dd.Finite(phi):
		return d.lower[j]
	case phi == d.coordinate(j, d.upper[j]):
		return d.upper[j]
	}
	return value
}

// phi and theta lead from one set of coordinates to the other.
func (k *kind) phi(theta []float64) []float64 {
	phi := slices.Clone(theta)
	if k.mix != 0 {
		phi[1] = (theta[1] - theta[0]) * k.mix
	}
	return phi
}

func (k *kind) theta(phi []float64) []float64 {
	theta := slices.Clone(phi)
	if k.mix != 0 {
		theta[1] = phi[0] + k.mix*phi[1]
	}
	return theta
}

func (d *Distribution) parameters(phi []float64) []float64 {
	coef := make([]float64, len(phi))
	for j := range coef {
		coef[j] = d.parameter(j, phi[j])
	}
	return coef
}

// bounded returns the surface in φ, within the caller's bounds.
func (f *fitting) bounded() surface {
	s := f.surface
	s.lower, s.upper = slices.Clone(s.lower), slices.Clone(s.upper)
	for j := range s.lower {
		s.upper[j] = f.coordinate(j, f.upper[j])
		if lower := f.coordinate(j, f.lower[j]); dd.Finite(lower) || lower > s.lower[j] {
			s.lower[j] = lower
		}
		s.lower[j] = min(s.lower[j], s.upper[j])
	}
	if f.mix != 0 {
		s.logLik = func(phi []float64) (dd.Num, float64) { return f.surface.logLik(f.kind.theta(phi)) }
	}
	return s
}

// A summit is a finished climb, which was in θ unless it had to be in φ.
type summit struct {
	*climb
	inTheta bool
}

// search climbs in θ if it can. Bounds speak of φ, so if the answer breaks one it climbs again in that.
func (f *fitting) search(set *option.Set, bounded bool) (top summit, covariance []float64, err error) {
	if top.inTheta = f.mix != 0; top.inTheta {
		f.report = counter(set, &f.iterations, func(theta []float64) []float64 { return f.parameters(f.phi(theta)) }, f.constant)
		top.climb, covariance, err = f.ascend(f.surface)
		if !bounded || errors.As(err, new(stopped)) {
			return top, covariance, err
		}
		inside := err == nil
		for j := 0; inside && j < len(top.at); j++ {
			value := f.parameter(j, f.phi(top.at)[j])
			inside = value > f.lower[j] && value < f.upper[j]
		}
		if inside {
			return top, covariance, nil
		}
	}
	f.report, top.inTheta = counter(set, &f.iterations, f.parameters, f.constant), false
	s := f.bounded()
	if f.limit == "" || !math.IsInf(s.upper[0], 1) {
		top.climb, covariance, err = f.ascend(s)
		return top, covariance, err
	}

	// The limit is a maximum if the likelihood still rises towards it. There may be a higher one, but not near it.
	limit := s
	limit.lower, limit.upper = slices.Clone(s.lower), slices.Clone(s.upper)
	limit.lower[0], limit.upper[0] = f.coordinate(0, infinite), f.coordinate(0, infinite)
	atLimit, limitCovariance, limitErr := f.ascend(limit)
	rises := false
	if limitErr == nil {
		near := slices.Clone(atLimit.at)
		near[0] = max(14, s.lower[0])
		value, _ := s.logLik(near)
		if rises = !(value.Sub(atLimit.value).Hi > 0); rises {
			s.upper[0] = max(3, s.lower[0]+1)
		}
	} else if errors.As(limitErr, new(stopped)) {
		return top, nil, limitErr
	}
	top.climb, covariance, err = f.ascend(s)
	if rises && !errors.As(err, new(stopped)) && (err != nil || top.value.Sub(atLimit.value).Hi <= 0) {
		atLimit.free = append([]int{0}, atLimit.free...)
		return summit{climb: atLimit}, limitCovariance, nil
	}
	return top, covariance, err
}

// ascend tries the first guess, and then the family's other starts, until one ends at a maximum that is not on a floor. If it is to be thorough, it takes the highest.
func (f *fitting) ascend(s surface) (best *climb, bestCovariance []float64, first error) {
	for k := 0; k <= len(f.retries) && (best == nil || f.thorough); k++ {
		start := make([]float64, len(s.lower))
		if k > 0 {
			start = f.retries[k-1]
		}
		c := newClimb(s, start, func(int) float64 { return 1 })
		c.report = f.report
		err := c.approach(300)
		for j, floor := range f.floors {
			if err == nil && c.at[j] <= floor && s.lower[j] != f.coordinate(j, f.lower[j]) {
				err = fmt.Errorf("the likelihood keeps rising as %s falls", s.names[j])
			}
		}
		if errors.As(err, new(stopped)) {
			return nil, nil, err
		}
		if err == nil && (best == nil || c.value.Sub(best.value).Hi > 1e-9*c.size) {
			var covariance []float64
			if covariance, err = c.finish(); err == nil {
				best, bestCovariance = c, covariance
			}
		}
		first = cmp.Or(first, err)
	}
	if best != nil {
		return best, bestCovariance, nil
	}
	return nil, nil, first
}

// conclude keeps the maximum and its covariance, in θ for the distribution's own use, and in the caller's parameters.
func (f *fitting) conclude(top summit, covariance []float64) {
	n := len(top.at)
	for k := range covariance {
		covariance[k] *= top.axes[k/n].span * top.axes[k%n].span
	}
	// carried returns a covariance after a linear change of coordinates.
	carried := func(change func([]float64) []float64) []float64 {
		c := slices.Clone(covariance)
		for pass := 0; pass < 2 && f.mix != 0; pass++ {
			first, second := change(c[:2]), change(c[2:])
			c = []float64{first[0], second[0], first[1], second[1]}
		}
		return c
	}
	phi, inPhi := top.at, covariance
	if f.point, f.spread = f.kind.theta(phi), carried(f.kind.theta); top.inTheta {
		f.point, f.spread, phi, inPhi = top.at, covariance, f.phi(top.at), carried(f.phi)
	}
	f.coef, f.logLik = f.parameters(phi), top.value.Plus(f.constant).Hi
	slopes := slices.Clone(f.units[:n])
	for j, positive := range f.kind.positive {
		if positive {
			slopes[j] = min(f.coef[j], infinite*1e260)
		}
	}
	f.describe(top.climb, inPhi, slopes)
}

func (f *fitting) findProfile(top summit, level float64) {
	s, phi := f.bounded(), f.phi(f.point)
	if f.limit != "" { // from the limit itself no slope shows
		s.upper[0] = min(s.upper[0], f.coordinate(0, infinite))
	}
	f.profile = infer.NewProfile(level, math.Inf(1), len(f.coef), func(j int, sign, z float64) float64 {
		from, stride := slices.Clone(phi), f.stdErr[j]/f.units[j]
		if f.kind.positive[j] {
			stride = f.stdErr[j] / f.coef[j]
		}
		if math.IsInf(f.coef[0], 1) {
			if from[0] = 3; j == 0 && sign > 0 {
				return f.coef[0]
			} else if j == 0 {
				from[0], stride = 14, 4
			}
		}
		return f.parameter(j, s.profileEnd(top.climb, from, j, sign*z*cmp.Or(stride, 1e-3), z))
	})
}
