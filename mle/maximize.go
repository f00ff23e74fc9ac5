package mle

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/option"
)

// Maximize finds the parameters b, beginning at start, that
//
//	maximise Σ wᵢ·logDensity(dataᵢ, b)
//
// X may be any type. It needs no derivatives and no scaling, and it checks that it ends at an isolated
// maximum, which need not be the highest. Where b is not allowed, logDensity may return NaN or −Inf.
// It runs on one goroutine unless [lsq.Workers] allows more.
//
// With up to 8 free parameters, the maximum need not be smooth. At a kink, such as Laplace's likelihood has at the
// median, the standard errors are NaN, and [Profile] gives intervals. A parameter at the edge
// of what the data allows, such as the upper end of a uniform distribution, counts as [Result.AtBound].
//
// A parameter whose lower bound is 0 gets an interval that stays positive.
// Under [lsq.SkipMissing], a row is left out if its log density at the start is NaN.
func Maximize[X any](logDensity func(x X, b []float64) float64, data []X, start []float64, opts ...Option) (_ *Result, err error) {
	set, err := parse(opts, rowOptions|searchOptions|option.Names|option.Fixed, "mle.Maximize", len(data))
	if err != nil {
		return nil, err
	}
	defer set.Limits.Watch.Catch(&err)
	if logDensity == nil {
		return nil, fmt.Errorf("%w: the log density is nil", lsq.ErrShape)
	}
	s := surface{widest: math.Inf(1)}
	if s.names, s.lower, s.upper, err = set.Parameters.Check(start); err != nil {
		return nil, err
	}
	start = set.Parameters.Start(start)
	var kept []int
	var weights []float64
	r, b := new(Result), slices.Clone(start)
	plain, _ := any(data).([]float64)
	for i, x := range data {
		w, err := weightOf(set, i)
		if err != nil {
			return nil, err
		} else if w == 0 {
			continue
		} else if math.IsNaN(w) {
			r.missing++
			continue
		}
		set.Limits.Watch.Poll()
		copy(b, start)
		switch v := logDensity(x, b); {
		case set.Has(option.SkipMissing) && (plain == nil && math.IsNaN(v) || plain != nil && math.IsNaN(plain[i])):
			r.missing += timesSeen(set, w)
			continue
		case !dd.Finite(v):
			return nil, fmt.Errorf("%w: at the start, the log density is %v in row %d; check that row, or choose another start", lsq.ErrNotFinite, v, i)
		case plain != nil:
			r.add(set, w, plain[i])
		default:
			r.add(set, w, 0)
		}
		kept, weights = append(kept, i), append(weights, w)
	}
	if len(kept) == 0 {
		return nil, errNoRows
	}
	s.unit, s.logLik = r.weight/r.count, func(at []float64) (dd.Num, float64) {
		return total(len(kept), kernel.Rows, max(1, set.Limits.Workers), func(from, to int) (float64, float64) {
			var sum dd.Num
			b, size := slices.Clone(at), 0.0
			for k := from; k < to; k++ {
				set.Limits.Watch.Poll()
				v := logDensity(data[kept[k]], b)
				sum, size = sum.Plus(weights[k]*v), size+weights[k]*(1+math.Abs(v))
			}
			return sum.Hi, size
		})
	}
	c, covariance, err := s.maximize(start, counter(set, &r.iterations, slices.Clone, 0))
	if errors.As(err, new(stopped)) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w; try another start, or fix or bound a parameter", err)
	}
	n := len(start)
	r.logLik, r.coef, r.positive = c.value.Hi, c.at, make([]bool, n)
	spans := make([]float64, n)
	for j, a := range c.axes {
		spans[j], r.positive[j] = a.span, s.lower[j] == 0 && c.at[j] > 0
	}
	if covariance == nil {
		r.kinked, covariance = true, make([]float64, n*n)
		for _, j := range c.moving {
			covariance[j*n+j] = math.NaN()
		}
	}
	r.describe(c, covariance, spans)
	if set.Has(option.Profile) {
		r.profile = c.profile(set.Level, r.stdErr)
	}
	return r.estimated(), nil
}

// maximize climbs by Newton's method, and looks for a corner where that fails or crawls. At a kink the covariance is nil.
func (s surface) maximize(start []float64, report func([]float64, float64) error) (*climb, []float64, error) {
	const crawling = 2 // rounds of patience
	c := newClimb(s, start, func(j int) float64 { return cmp.Or(math.Abs(start[j]), 1) })
	c.report = report
	for round := 1; ; round++ {
		covariance, err := c.newton()
		if err == nil || errors.As(err, new(stopped)) {
			return c, covariance, err
		}
		if err != errCrawling || round == crawling {
			if corner, stop := c.seekCorner(start); stop != nil {
				return nil, nil, stop
			} else if corner != nil {
				return corner, corner.finishCorner(), nil
			}
		}
		if err != errCrawling {
			return nil, nil, err
		}
	}
}

// newton is one round of Newton's method. If it has not arrived by the end, the error is errCrawling.
func (c *climb) newton() (covariance []float64, err error) {
	err = c.approach(patience)
	if err == errRunaway {
		if err := c.approachByRatios(); errors.As(err, new(stopped)) {
			return nil, err
		}
		return nil, errCrawling
	}
	if err == nil {
		covariance, err = c.finish()
	}
	if err == nil && !c.isSmooth() {
		err = errNotSmooth
	}
	return covariance, err
}

var errCrawling = errors.New("the climb has not arrived yet")

var errNotSmooth = fmt.Errorf("%w: the likelihood is not smooth, and no isolated maximum was found; that is sought for up to %d parameters",
	lsq.ErrNoConvergence, mostAtCorner)

// patience is the number of steps after which a climb tries other coordinates.
const patience = 40

// approachByRatios climbs in the logarithms of the parameters' sizes. A ridge along which a product stays the same is straight in those.
func (c *climb) approachByRatios() error {
	from, s := slices.Clone(c.at), c.surface
	place := func(t []float64) []float64 {
		at := make([]float64, len(t))
		kernel.Exps(at, t)
		kernel.Times(at, at, from)
		return at
	}
	s.lower, s.upper = make([]float64, len(from)), make([]float64, len(from))
	for j, b := range from {
		if b != 0 && b != c.lower[j] && b != c.upper[j] {
			s.lower[j], s.upper[j] = math.Inf(-1), math.Inf(1)
		}
	}
	s.logLik = c.through(place)
	inner := newClimb(s, make([]float64, len(from)), func(int) float64 { return 1 })
	inner.report = func(t []float64, logLik float64) error { return c.report(place(t), logLik) }
	if c.report == nil {
		inner.report = nil
	}
	err := inner.approach(patience)
	c.at, c.value, c.size = place(inner.at), inner.value, inner.size
	return err
}

var errNoRows = fmt.Errorf("%w: there are no values", lsq.ErrTooFewRows)
