package nonlinear

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/derived"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
)

// A Result is a finished fit. It never changes, and keeps the model but none of
// the data. It is safe for concurrent use if the model is. Standard errors,
// tests and intervals are those of the model made linear at the fit.
// A statistic that the fit does not define is NaN.
type Result struct {
	lsq.Estimates
	stop       Stop
	iterations int
	atBound    []int
	note       string // why there are no standard errors, or how they were found
	equation   string // of a model that this package supplies

	rows, free       int
	residual, spread float64 // the lengths of the residuals, and of y about its mean
	logWeight        float64
	knownScale       bool
	robust           bool

	// What predictions need.
	model   any // a func(X, []float64) float64, for the X of the fit
	b       []float64
	origin  float64
	box     problem     // the bounds
	steps   []float64   // for differences
	moving  []int       // the columns of inverse
	inverse *lsq.Result // a fit on J, with sigmas of 1; nil if there are no standard errors
	scale   float64     // the standard deviation that multiplies that
}

func (s *search) newResult(stop Stop, iterations int) *Result {
	r := &Result{stop: stop, iterations: iterations, b: slices.Clone(s.at.b), rows: len(s.y), free: len(s.free()),
		knownScale: s.opts.Has(option.Sigmas), robust: s.opts.Has(option.Loss), spread: math.NaN(), scale: math.NaN()}
	for i, y := range s.y {
		s.one[i], s.other[i] = y-s.at.f[i], 1
	}
	r.residual = norm(s.one)
	copy(s.other, s.roots)
	for _, root := range s.roots {
		r.logWeight += 2 * math.Log(root)
	}
	if mean, err := lsq.Fit(lsq.NewDesign().Column("", s.other), s.y); err == nil && !s.bare && mean.Sigma() > 0 {
		r.spread = mean.Sigma() * math.Sqrt(float64(mean.DF()))
	}
	for _, j := range s.free() {
		if r.b[j] == s.lower[j] || r.b[j] == s.upper[j] {
			r.atBound = append(r.atBound, j)
		}
	}
	return r
}

func (s *search) failure(end ending, iterations int) (*Result, error) {
	s.moveTo(s.at, end.b, nil)
	r := s.newResult(end.stop, iterations)
	r.note = "no standard errors: this is only the best point that was found"
	r.estimate(s.names)
	return r, end.err
}

func (s *search) success(v *survey, iterations int) (*Result, error) {
	r := s.newResult(Converged, iterations)
	r.moving = s.free()
	r.box, r.steps = problem{lower: s.lower, upper: s.upper}, make([]float64, len(r.b))
	for _, j := range r.moving {
		r.steps[j] = s.step(j, precise, r.b[j])
	}
	switch {
	case len(r.moving) == 0:
		r.note = "every parameter is fixed"
	case len(r.atBound) > 0:
		r.note = "no standard errors: a bound holds back " + report.List(s.names, r.atBound)
	case v.inverse == nil || len(v.moving) < len(r.moving):
		r.note = "no standard errors: the derivatives are dependent at the minimum"
	default:
		r.inverse = v.inverse
		if r.scale = r.Sigma(); r.knownScale {
			r.scale = 1
		}
		if v.coarse {
			r.note = "the model is not smooth, so the parameters are within only 0.05 standard errors of the minimum"
		}
		if r.robust {
			clear(s.one)
			r.inverse, _ = s.unscaled(pick(s.columns, r.moving), s.one)
			r.scale, r.note = s.robustScale(), "the loss is robust, and the standard errors are Huber's"
		}
	}
	r.estimate(s.names)
	return r, nil
}

// robustScale is Huber's √(Σψ²/(n − p))/mean(ψ′), for ψ half the derivative of the loss.
func (s *search) robustScale() float64 {
	n, curvatures := float64(len(s.y)), 0.0
	for i, y := range s.y {
		root, slope, curvature := s.loss(y - s.at.f[i])
		s.one[i], curvatures = root*slope, curvatures+curvature
	}
	if curvatures <= 0 || len(s.y) == len(s.free()) {
		return math.NaN()
	}
	return norm(s.one) / math.Sqrt(n-float64(len(s.free()))) * n / curvatures
}

// estimate fills the Estimates.
func (r *Result) estimate(names []string) {
	stdErr, covariance := make([]float64, len(r.b)), make([][]float64, len(r.b))
	for j := range stdErr {
		if r.inverse == nil {
			stdErr[j] = math.NaN()
		}
		covariance[j] = slices.Repeat(stdErr[j:j+1], len(r.b))
	}
	reach := r.inverse.StdErr()
	for k, row := range r.inverse.Covariance() {
		stdErr[r.moving[k]] = reach[k] * r.scale
		for l, v := range row {
			covariance[r.moving[k]][r.moving[l]] = v * r.scale * r.scale
		}
	}
	r.Estimates, _ = lsq.NewEstimates(names, r.b, stdErr, covariance, r.tDF())
}

func (r *Result) tDF() float64 {
	if r.knownScale {
		return math.Inf(1)
	}
	return float64(r.DF())
}

// Stop returns the reason why the fit ended.
func (r *Result) Stop() Stop { return r.stop }

// Iterations returns the number of steps that the fit took.
func (r *Result) Iterations() int { return r.iterations }

// AtBound returns the numbers of the parameters that are at a bound. If there are any, the standard errors are NaN.
func (r *Result) AtBound() []int { return slices.Clone(r.atBound) }

// DF returns the residual degrees of freedom: the rows, less the parameters that are not fixed.
func (r *Result) DF() int { return r.rows - r.free }

// RSS returns the residual sum of squares, Σ wᵢrᵢ², whatever the loss. Under [lsq.Sigmas] that is χ².
func (r *Result) RSS() float64 { return r.residual * r.residual }

// Sigma returns the residual standard deviation, √(RSS/DF), or under a robust
// loss the scale that the standard errors use. It is NaN at a bound.
func (r *Result) Sigma() float64 {
	if r.robust {
		return r.scale
	}
	if r.DF() == 0 || len(r.atBound) > 0 {
		return math.NaN()
	}
	return r.residual / math.Sqrt(float64(r.DF()))
}

// R2 returns 1 − RSS/Σw(y − ȳ)². For a nonlinear model it can be negative.
func (r *Result) R2() float64 { return 1 - (r.residual/r.spread)*(r.residual/r.spread) }

// LogLik returns the log-likelihood for normal errors, as [lsq.Result.LogLik]
// does. It is NaN for a robust loss, at a bound, or without convergence.
func (r *Result) LogLik() float64 {
	switch n := float64(r.rows); {
	case r.robust || r.stop != Converged || len(r.atBound) > 0:
		return math.NaN()
	case r.knownScale:
		return (r.logWeight - r.RSS() - n*dd.Ln2Pi.Hi) / 2
	default:
		return (r.logWeight - n*(dd.Ln2Pi.Hi+1+2*math.Log(r.residual/math.Sqrt(n)))) / 2
	}
}

func (r *Result) parameters() float64 {
	if r.knownScale {
		return float64(r.free)
	}
	return float64(r.free + 1)
}

// AIC returns −2·LogLik + 2k. The k parameters include σ if it was estimated.
func (r *Result) AIC() float64 { return 2*r.parameters() - 2*r.LogLik() }

// BIC returns −2·LogLik + k·ln n.
func (r *Result) BIC() float64 { return r.parameters()*math.Log(float64(r.rows)) - 2*r.LogLik() }

// ChiSquare tests whether the residuals are as small as the [lsq.Sigmas] say. Without those it is NaN.
func (r *Result) ChiSquare() lsq.Test {
	if !r.knownScale || math.IsNaN(r.LogLik()) {
		return derived.NoTest
	}
	return lsq.Test{Statistic: r.RSS(), DF: r.DF(), P: dist.ChiSquareTail(r.RSS(), float64(r.DF()))}
}

// Compare is [lsq.Result.Compare] for nested models of the same y. For a nonlinear model the test is approximate.
func (r *Result) Compare(other *Result) (lsq.Test, error) {
	if r == nil || other == nil || math.IsNaN(r.LogLik()) || math.IsNaN(other.LogLik()) {
		return derived.NoTest, fmt.Errorf("%w: the test needs two fits that converged, with no robust loss or active bound", lsq.ErrDomain)
	}
	if r.rows != other.rows || r.logWeight != other.logWeight || r.knownScale != other.knownScale || math.Float64bits(r.spread) != math.Float64bits(other.spread) {
		return derived.NoTest, fmt.Errorf("%w: the fits have different rows, weights or y, and cannot be compared", lsq.ErrShape)
	}
	large, small := r, other
	if small.free > large.free {
		large, small = small, large
	}
	unit := large.Sigma()
	if r.knownScale {
		unit = 1
	}
	return derived.Nested((small.residual-large.residual)/unit*(small.residual+large.residual)/unit, large.free-small.free, large.tDF())
}

// MarshalJSON always fails, as the model is code. Save Coef and Covariance instead.
func (r Result) MarshalJSON() ([]byte, error) {
	return nil, fmt.Errorf("%w: a nonlinear fit holds a function, and cannot be saved; save its Coef and Covariance", lsq.ErrFormat)
}

// String returns a table of the parameters, the statistics of the fit, and why it ended.
func (r *Result) String() string {
	if r == nil || r.stop == 0 {
		return "no fit"
	}
	text := r.equation + r.Estimates.String()
	if chi := r.ChiSquare(); !math.IsNaN(chi.Statistic) {
		text += chi.String() + ", for the given sigmas\n"
	} else {
		text += fmt.Sprintf("σ %s on %d degrees of freedom, RSS %s\n", report.Number(r.Sigma()), r.DF(), report.Number(r.RSS()))
	}
	if r.note != "" {
		text += r.note + "\n"
	}
	return text + fmt.Sprintf("%v at iteration %d", r.stop, r.iterations)
}
