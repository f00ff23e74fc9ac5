package nonlinear

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/solve"
)

// A Result is a finished fit. It never changes, and keeps the model but none of
// the data. It is safe for concurrent use if the model is. Standard errors,
// tests and intervals are those of the model made linear at the fit.
// A statistic that the fit does not define is NaN, as are all those of a nil or zero Result.
type Result struct {
	lsq.Estimates
	stop       Stop
	iterations int
	atBound    []int
	note       string // why there are no standard errors, or how they were found
	equation   string // of a model that this package supplies

	score           infer.Score
	mean, variation float64 // of y, and its length about that
	logWeight       float64
	sigma           float64
	robust          bool
	skipsMissing    bool
	missing         float64 // the rows that were left out for that
	span            [2]float64
	profile         infer.Profile

	// What predictions need.
	curve        func(b, x, out []float64) // the same for many x at once, if this package supplies it
	model        any                       // a func(X, []float64) float64, for the X of the fit
	family       *family
	b            []float64
	anchor       float64 // the x about which a family's b is
	origin       float64 // and about which its coefficients are
	lower, upper []float64
	steps        []float64  // for differences
	moving       []int      // the columns of errors
	errors       *infer.Fit // a fit on J, scaled; nil if there are no standard errors
	scale        float64    // by this
	unknown      []int      // those of its columns that have none
}

var none = &Result{score: infer.NoScore, sigma: math.NaN()}

func (r *Result) orNone() *Result {
	if r == nil || r.stop == 0 {
		return none
	}
	return r
}

// newResult describes the point b, whose residuals have that length.
func (p *problem) newResult(b []float64, length float64, stop Stop) *Result {
	r := &Result{stop: stop, span: p.span, iterations: p.iterations, b: slices.Clone(b), robust: p.opts.Has(option.Loss), skipsMissing: p.opts.Has(option.SkipMissing), variation: math.NaN(), sigma: math.NaN()}
	r.missing = p.missing
	for _, j := range p.free {
		if b[j] == p.lower[j] || b[j] == p.upper[j] {
			r.atBound = append(r.atBound, j)
		}
	}
	length, exp := math.Frexp(length)
	r.score = infer.NewScore(dd.Product(length, length), exp, float64(len(p.y)), len(p.free)-len(r.atBound), p.opts.Has(option.Sigmas))
	r.score.Tolerance = 1e-6 * r.score.Dispersion.Hi
	if !r.robust {
		r.sigma = r.score.Sigma()
	}
	for roots := range slices.Chunk(p.roots, kernel.Rows) {
		r.logWeight += 2 * kernel.SumOfLogs(roots)
	}
	if stop == Cancelled { // which must not wait for another pass
		return r
	}
	mean, err := p.solver.FitDerived(len(p.y), 1, func(from int, columns [][]float64, y []float64) {
		copy(y, p.y[from:])
		copy(columns[0], kernel.Ones)
		p.weighFrom(from, columns[0])
	})
	if err == nil && !p.bare && mean.RSS.Hi > 0 {
		r.mean, r.variation = mean.Own()[0], dd.Ldexp(mean.RSS.Sqrt().Hi, mean.Unit())
	}
	return r
}

// scaleErrors gives r the errors of a fit on J, in which a row has that standard deviation.
func (r *Result) scaleErrors(onJ *infer.Fit, scale float64) {
	r.scale, r.errors = scale, onJ.Scaled(infer.Scale{Sigma: scale, DF: r.score.ErrorDF(), Unknown: r.unknown})
}

// usualScale is that of least squares.
func (r *Result) usualScale() float64 {
	if r.score.KnownScale {
		return 1
	}
	return r.sigma
}

// length is that of the residuals at the current point, whatever the loss.
func (s *search) length() float64 {
	if !s.opts.Has(option.Loss) {
		return s.at.norm
	}
	r := make([]float64, len(s.y))
	s.addDifference(r, 1, s.y, s.at.f, true)
	return norm(r)
}

// failure does not call the model, as the fit may have been cancelled.
func (p *problem) failure(end ending) (*Result, error) {
	r := p.newResult(end.b, end.length, end.stop)
	r.note = "no standard errors: this is only the best point that was found"
	r.estimate(p.names)
	return r, end.err
}

func (s *search) success(v *survey) (*Result, error) {
	r := s.newResult(s.at.b, s.length(), Converged)
	r.moving, r.lower, r.upper, r.steps = s.free, s.lower, s.upper, make([]float64, len(r.b))
	if r.atBound != nil {
		r.moving = slices.DeleteFunc(slices.Clone(s.free), func(j int) bool { return slices.Contains(r.atBound, j) })
	}
	for _, j := range r.moving {
		r.steps[j] = s.step(j, precise, r.b[j])
		if s.kinks != nil && s.kinks[j] > 0 {
			r.steps[j] = s.kinks[j]
		}
	}
	switch {
	case len(r.moving) == 0:
		r.note = "no standard errors: every parameter is fixed, or at a bound"
	case !v.solved || slices.ContainsFunc(r.moving, func(j int) bool { return !slices.Contains(v.moving, j) }):
		r.note = "no standard errors: the derivatives are dependent at the minimum"
	case r.robust:
		s.huberErrors(r)
	default:
		fit := &v.fit
		if len(v.moving) > len(r.moving) { // one is at a bound without pressing on it
			fit, _ = s.solver.Fit(pick(s.columns, r.moving), s.at.r, false)
		}
		if fit != nil {
			r.scaleErrors(infer.New(fit, infer.Classical), r.usualScale())
		}
		if v.coarse {
			r.note = "the model is not smooth, so the parameters are within only 0.05 standard errors of the minimum"
		}
	}
	r.estimate(s.names)
	return r, nil
}

func (s *search) huberErrors(r *Result) {
	var psi infer.Psi
	unit, columns, curved := max(min(s.opts.Tuning, s.at.norm), math.SmallestNonzeroFloat64), pick(s.columns, r.moving), make([][]float64, len(r.moving))
	for i, y := range s.y {
		s.opts.Limits.Watch.Poll()
		root, rootSlope, slope := s.loss(y - s.at.f[i])
		psi.Add(0, root*rootSlope/unit, slope)
		for k, column := range columns {
			curved[k] = append(curved[k], column[i]*math.Sqrt(max(slope, infer.LeastSlope)))
		}
	}
	clear(s.one)
	var plain solve.Solution
	fit, err := s.solver.Fit(columns, s.one, false)
	if err != nil {
		r.note = "no standard errors: the derivatives are dependent at the minimum"
		return
	}
	plain.Set(fit)
	fit, _ = s.solver.Fit(curved, s.one, false)
	errors, huber, _ := psi.Fit(&plain, fit, unit, r.score.ErrorDF(), s.opts.Limits.Watch)
	s.opts.Limits.Watch.Poll()
	scale, unknown := huber.Sigma, huber.Unknown
	r.unknown, r.sigma, r.note = unknown, unit*psi.Scale(len(r.moving)), "the loss is robust, and the standard errors are Huber's"
	if r.scaleErrors(errors, scale); unknown != nil {
		r.note = "no standard errors for " + report.List(pick(s.names, r.moving), unknown) + ": every row that bears on that is discounted"
	}
}

// estimate fills the Estimates. A fixed parameter has an error of 0, and one at a bound has none.
func (r *Result) estimate(names []string) {
	n := len(r.b)
	vector, covariance := vectors(n+1, n), make([][]float64, n)
	stdErr := vector()
	for j := range covariance {
		covariance[j] = vector()
		for k := range n {
			if r.errors == nil || slices.Contains(r.atBound, j) || slices.Contains(r.atBound, k) {
				covariance[j][k] = math.NaN()
			}
		}
		stdErr[j] = covariance[j][j]
	}
	moving := r.errors.OrNone().StdErr()
	for k, row := range r.errors.OrNone().Covariance() {
		stdErr[r.moving[k]] = moving[k]
		for l, v := range row {
			covariance[r.moving[k]][r.moving[l]] = v
		}
	}
	r.Estimates = lsq.Estimates(infer.NewEstimates(names, r.b, stdErr, covariance, r.score.ErrorDF()))
}

// Stop returns the reason why the fit ended.
func (r *Result) Stop() Stop { return r.orNone().stop }

// Iterations returns the number of steps that the fit took.
func (r *Result) Iterations() int { return r.orNone().iterations }

// AtBound returns the numbers of the parameters that are at a bound. Those have no standard errors, and the others have them as if those were fixed.
func (r *Result) AtBound() []int { return slices.Clone(r.orNone().atBound) }

// DF returns the residual degrees of freedom: the rows, less the parameters that are neither fixed nor at a bound.
func (r *Result) DF() int { return r.orNone().score.DF() }

// RSS returns the residual sum of squares, Σ wᵢrᵢ², whatever the loss. Under [lsq.Sigmas] that is χ².
func (r *Result) RSS() float64 { return r.orNone().score.RSS() }

// Sigma returns the residual standard deviation, √(RSS/DF), or under a robust
// loss the scale that the standard errors use.
func (r *Result) Sigma() float64 { return r.orNone().sigma }

// R2 returns 1 − RSS/Σw(y − ȳ)². For a nonlinear model it can be negative.
func (r *Result) R2() float64 {
	r = r.orNone()
	share := dd.Ldexp(r.score.Loss.Sqrt().Hi, r.score.Exp) / r.variation
	return 1 - share*share
}

// LogLik returns the log-likelihood for normal errors, as [lsq.Result.LogLik]
// does. It is NaN for a robust loss, at a bound, or without convergence.
func (r *Result) LogLik() float64 {
	if r.Stop() != Converged || r.robust || len(r.atBound) > 0 {
		return math.NaN()
	}
	return r.score.NormalLogLik(r.logWeight)
}

// AIC returns −2·LogLik + 2k. The k parameters include σ if it was estimated.
func (r *Result) AIC() float64 { return r.orNone().score.AIC(r.LogLik()) }

// BIC returns −2·LogLik + k·ln n.
func (r *Result) BIC() float64 { return r.orNone().score.BIC(r.LogLik()) }

// ChiSquare tests whether the residuals are as small as the [lsq.Sigmas] say. Without those it is NaN.
func (r *Result) ChiSquare() lsq.Test {
	if math.IsNaN(r.LogLik()) {
		return lsq.Test(infer.NoTest)
	}
	return lsq.Test(r.score.ChiSquare())
}

// Compare is [lsq.Result.Compare] for nested models of the same y. For a nonlinear model the test is approximate.
func (r *Result) Compare(other *Result) (lsq.Test, error) {
	a, b := r.orNone(), other.orNone()
	if a != none && b != none && (math.IsNaN(a.LogLik()) || math.IsNaN(b.LogLik())) {
		return lsq.Test(infer.NoTest), fmt.Errorf("%w: the test needs two fits that converged, with no robust loss or active bound", lsq.ErrDomain)
	}
	test, err := infer.Compare(a.score, b.score, a.logWeight == b.logWeight && a.mean == b.mean && math.Float64bits(a.variation) == math.Float64bits(b.variation))
	return lsq.Test(test), err
}

// String returns a table of the parameters, the statistics of the fit, and why it ended.
func (r Result) String() string {
	if r.orNone() == none {
		return infer.NoFit
	}
	scale := fmt.Sprintf("σ %s on %d degrees of freedom, RSS %s", report.Number(r.sigma), r.DF(), report.Number(r.RSS()))
	if !math.IsNaN(r.ChiSquare().Statistic) {
		scale = r.score.ScaleLine()
	}
	return r.equation + infer.Estimates(r.Estimates).Summary(slices.Concat([]string{scale}, r.profile.Lines(r.Names()),
		[]string{infer.MissingLine(r.missing), r.note, infer.HeldLine(r.Names(), r.atBound), fmt.Sprintf("%v at iteration %d", r.stop, r.iterations)})...)
}

// The methods of the embedded Estimates are repeated here, so that a nil result has them too.

// Names returns the names of the coefficients.
func (r *Result) Names() []string { return r.orNone().Estimates.Names() }

// Coef returns the coefficients.
func (r *Result) Coef() []float64 { return r.orNone().Estimates.Coef() }

// StdErr returns their standard errors.
func (r *Result) StdErr() []float64 { return r.orNone().Estimates.StdErr() }

// Covariance returns their covariance matrix.
func (r *Result) Covariance() [][]float64 { return r.orNone().Estimates.Covariance() }

// TValues returns each coefficient over its standard error.
func (r *Result) TValues() []float64 { return r.orNone().Estimates.TValues() }

// PValues returns the two-sided p-value for each coefficient being 0.
func (r *Result) PValues() []float64 { return r.orNone().Estimates.PValues() }

// CoefIntervals returns a confidence interval for each coefficient, at a level such as 0.95.
func (r *Result) CoefIntervals(level float64) (lo, hi []float64) {
	return r.orNone().Estimates.CoefIntervals(level)
}
