package mle

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
)

// Maximize finds the parameters b, beginning at start, that
//
//	maximise Σ wᵢ·logDensity(dataᵢ, b)
//
// X may be any type. It needs no derivatives and no scaling, and it checks that it ends at an isolated
// maximum, which need not be the highest. Where b is not allowed, logDensity may return NaN or −Inf.
// It runs on one goroutine unless [lsq.Workers] allows more. Among float64 data with many ties, one call of
// logDensity serves all the rows that are equal.
//
// With up to 8 free parameters, the maximum need not be smooth. At a kink, such as Laplace's likelihood has at the
// median, the standard errors are NaN, and [Profile] gives intervals. A parameter at the edge of what the data allows,
// such as the upper end of a uniform distribution, counts as [Result.AtBound], and has no interval of either kind.
// It is an error if the search is stopped instead by overflow or underflow in logDensity.
//
// Intervals stay within [lsq.Bounds], beyond which logDensity is never called. If the likelihood vanishes at a lower
// bound of 0, the interval is made on the log scale, and if at both bounds, on that of the log odds. Tests and
// intervals take each row to be one value, and allow for an estimated scale unless [KnownScale] is passed.
//
// Under [lsq.SkipMissing], a row is left out if its log density at the start is NaN.
func Maximize[X any](
	logDensity func(x X, b []float64) float64, data []X, start []float64, opts ...Option,
) (*Result, error) {
	set, err := parse(opts, maximizeOptions, "mle.Maximize", len(data))
	if err != nil {
		return nil, err
	}
	if logDensity == nil {
		return nil, fmt.Errorf("%w: the log density is nil", lsq.ErrShape)
	}
	names, lower, upper, err := set.parameters.Check(start)
	if err != nil {
		return nil, err
	}
	start = set.parameters.Start(start)
	terms := &rowTerms[X]{logDensity: logDensity, data: data, limits: set.limits}
	terms.limits.Workers = max(1, set.limits.Workers) // as logDensity may not be safe for concurrent use
	totals, err := terms.chooseRows(&set.choice, start)
	if err != nil {
		return nil, err
	}

	o := objective{
		logLik:     terms.logLik,
		names:      names,
		lower:      lower,
		upper:      upper,
		maxSpan:    math.Inf(1),
		meanWeight: totals.weight / totals.count,
	}
	counter := &stepCounter{control: set.iteration}
	m, err := findMaximum(o, start, terms.values, counter.reporter(slices.Clone, 0))
	if err != nil && !isStop(err) {
		err = fmt.Errorf("%w; try another start, or fix or bound a parameter", err)
	}
	if err := cmp.Or(set.limits.Watch.Err(), err); err != nil {
		return nil, err
	}

	r := m.result(totals, counter.steps)
	// With no more rows than parameters, each row must sum up many values.
	values, k := max(totals.count, totals.weight), float64(r.rank)
	r.aggregated = values <= k && !set.knownScale
	if values > k && !set.knownScale {
		r.small = infer.SmallSample{M: values, K: k}
	}
	if set.profileLevel != 0 {
		r.profile, err = m.profile(set.profileLevel, r, set.limits.Watch)
		if err != nil {
			return nil, err
		}
	}
	r.withoutErrors(r.held)
	if r.pressed(bounds{lower, upper}) && !r.kinked {
		r.takeFreeErrors(m.search)
	}
	if err := set.limits.Watch.Err(); err != nil {
		return nil, err
	}
	r.publish()
	return r, nil
}

var errNoRows = fmt.Errorf("%w: there are no values", lsq.ErrTooFewRows)

// rowTerms are the terms of the caller's log-likelihood: one for each row that takes part.
type rowTerms[X any] struct {
	logDensity func(x X, b []float64) float64
	data       []X
	limits     parallel.Limits
	kept       []int     // the rows that take part
	weights    []float64 // of the kept rows
}

// chooseRows keeps the rows that take part, and requires each to have a finite log density at the start.
func (t *rowTerms[X]) chooseRows(choice *rows.Choice, start []float64) (totals rowTotals, err error) {
	numbers, _ := any(t.data).([]float64) // data of any other type is opaque
	b := slices.Clone(start)
	for i, x := range t.data {
		w := choice.Weight(i)
		verdict, err := choice.Judge(i, w, numbers != nil && math.IsNaN(numbers[i]))
		if err := cmp.Or(err, t.limits.Watch.Err()); err != nil {
			return totals, err
		}
		var v float64
		if verdict == rows.Kept {
			copy(b, start)
			v = t.logDensity(x, b)
		}
		if numbers == nil && math.IsNaN(v) { // the only sign that an opaque row is incomplete
			verdict, _ = choice.Judge(i, w, true)
		}
		if verdict == rows.Missing {
			totals.missing += choice.TimesSeen(i)
		}
		if verdict != rows.Kept {
			continue
		}
		if !dd.Finite(v) {
			return totals, fmt.Errorf(
				"%w: at the start, the log density is %v in row %d; check that row, or choose another start",
				lsq.ErrNotFinite, v, i)
		}
		number := 0.0
		if numbers != nil {
			number = numbers[i]
		}
		totals.add(w, choice.TimesSeen(i), number)
		t.kept = append(t.kept, i)
		t.weights = append(t.weights, w)
	}
	if len(t.kept) == 0 {
		return totals, errNoRows
	}
	if numbers != nil {
		t.mergeTies(numbers)
	}
	return totals, nil
}

// mergeTies keeps only the first of the rows that hold each number, with the weight of them all.
// It does nothing unless the distinct numbers are few.
func (t *rowTerms[X]) mergeTies(numbers []float64) {
	const mostDistinct = 4096 // so that looking costs less than one evaluation of a large sample
	limit := min(len(t.kept)/4, mostDistinct)
	places := map[uint64]int{}
	var kept []int
	var weights []float64
	for k, i := range t.kept {
		bits := math.Float64bits(numbers[i])
		place, seen := places[bits]
		if !seen {
			if len(kept) == limit {
				return
			}
			place = len(kept)
			places[bits] = place
			kept = append(kept, i)
			weights = append(weights, 0)
		}
		weights[place] += t.weights[k]
	}
	t.kept, t.weights = kept, weights
}

// logLik is the log-likelihood of an [objective]. It asks the watch before
// each row, so the caller's function is never called after a cancellation.
func (t *rowTerms[X]) logLik(at []float64) (dd.Num, float64) {
	return sumBlocks(len(t.kept), costlyChunk, t.limits, func(from, to int) (value, size float64) {
		var sum dd.Num
		b := slices.Clone(at)
		for k := from; k < to; k++ {
			if t.limits.Watch.Err() != nil {
				return math.NaN(), math.NaN()
			}
			v := t.logDensity(t.data[t.kept[k]], b)
			sum = sum.Plus(t.weights[k] * v)
			size += t.weights[k] * (1 + math.Abs(v))
		}
		return sum.Hi, size
	})
}

// values returns the log density of each row, as a [rowValues]. It stops short if the call is cancelled.
func (t *rowTerms[X]) values(at []float64) []float64 {
	values := make([]float64, len(t.data))
	b := slices.Clone(at)
	for _, i := range t.kept {
		if t.limits.Watch.Err() != nil {
			break
		}
		values[i] = t.logDensity(t.data[i], b)
	}
	return values
}

// result returns the fit at a maximum whose coordinates are the caller's own parameters.
func (m maximum) result(totals rowTotals, iterations int) *Result {
	s := m.search
	r := &Result{
		rows:       totals,
		coef:       s.at,
		positive:   make([]bool, len(s.at)),
		kinked:     m.kinked,
		iterations: iterations,
		logLik:     s.value.Hi,
	}
	spans := make([]float64, len(s.at))
	for j := range s.at {
		spans[j] = s.span(j)
	}
	r.setCovariance(s, m.covariance, spans)
	r.setRanges(s)
	return r
}

// setRanges keeps the intervals of a result within the bounds of its search. A bound at which the likelihood vanishes,
// as it does for a scale of 0, is one that the truth cannot be on. A logarithm or log odds then puts it infinitely far
// away, and makes the likelihood more like a parabola. Any other bound only cuts the interval off.
func (r *Result) setRanges(s *search) {
	r.within = bounds{s.objective.lower, s.objective.upper}.ifAny()
	if r.within.lower == nil {
		return
	}
	r.share = make([]bool, len(s.at))
	for _, j := range s.moving {
		impossible := func(bound float64) bool { return dd.Finite(bound) && math.IsInf(s.drop(j, bound), 1) }
		lower, upper := r.within.lower[j], r.within.upper[j]
		if impossible(lower) {
			r.positive[j] = lower == 0
			r.share[j] = impossible(upper) && dd.Finite(upper-lower)
		}
	}
}

// findMaximum runs rounds of Newton's method, and looks for a corner if that fails or is slow to converge.
func findMaximum(o objective, start []float64, values rowValues, report reporter) (maximum, error) {
	const slowRound = 2 // the round after which slow progress may be a sign of a corner
	s := newSearch(o, start, func(j int) float64 { return cmp.Or(math.Abs(start[j]), 1) })
	s.report = report
	for round := 1; ; round++ {
		m, err := s.newtonRound()
		if err == nil || isStop(err) {
			return m, err
		}
		if errors.Is(err, lsq.ErrSingular) && s.isCertainlySmooth() { // a ridge, which the simplex could only confirm
			return maximum{}, err
		}
		if err != errUnfinished || round == slowRound {
			if m, err := s.findCorner(start, values); err != errNoCorner {
				return m, err
			}
		}
		if err != errUnfinished {
			return maximum{}, err
		}
	}
}

// stepsPerRound is the number of Newton steps after which a search tries other coordinates.
const stepsPerRound = 40

var (
	errUnfinished = errors.New("the search has not converged yet")
	errNotSmooth  = fmt.Errorf(
		"%w: the likelihood is not smooth, and no isolated maximum was found; that is sought for up to %d parameters",
		lsq.ErrNoConvergence, maxCornerParameters)
)

// newtonRound runs Newton's method to a smooth maximum. If that takes more than
// stepsPerRound, it takes as many steps again in logarithms, and returns errUnfinished.
func (s *search) newtonRound() (maximum, error) {
	if err := s.iterate(stepsPerRound); err == errRunaway {
		if err := s.iterateInLogs(); isStop(err) {
			return maximum{}, err
		}
		return maximum{}, errUnfinished
	} else if err != nil {
		return maximum{}, err
	}
	m, err := s.finish()
	if err == nil && s.showsKink() {
		return maximum{}, errNotSmooth
	}
	return m, err
}

// iterateInLogs takes Newton steps in the logarithms of the parameters' magnitudes, in which a ridge
// along which a product stays the same is straight. A parameter that is 0 or at a bound stays there.
func (s *search) iterateInLogs() error {
	from := slices.Clone(s.at)
	place := func(logs []float64) []float64 {
		at := make([]float64, len(logs))
		kernel.Exps(at, logs)
		kernel.Times(at, at, from)
		return at
	}
	inLogs := s.objective.reparametrised(len(from), place)
	for j, b := range from {
		if b == 0 || b == s.objective.lower[j] || b == s.objective.upper[j] {
			inLogs.lower[j], inLogs.upper[j] = 0, 0
		}
	}
	inner := newSearch(inLogs, make([]float64, len(from)), unitSpan)
	if s.report != nil {
		inner.report = func(logs []float64, logLik float64) error { return s.report(place(logs), logLik) }
	}
	err := inner.iterate(stepsPerRound)
	s.at = place(inner.at)
	s.value, s.size = inner.value, inner.size
	return err
}
