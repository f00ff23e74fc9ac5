package mle

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
)

// A Result is a maximum of a likelihood. It never changes, is safe for concurrent use, and keeps none of the
// caller's data. Its tests and intervals are Wald's, with Student's t where a scale or a shape is estimated. An
// interval stays within its parameter's bounds, and that of a positive parameter is made on the log scale.
// A statistic that the fit does not define is NaN, as are all those of a nil or zero Result.
type Result struct {
	lsq.Estimates

	names      []string
	coef       []float64
	stdErr     []float64
	covariance []float64 // by rows
	positive   []bool    // for each parameter: its interval is made on the log scale
	held       []int     // the parameters that are at a bound, an edge or a limit
	kinked     bool      // the likelihood has no second derivatives at its maximum
	rank       int       // the number of parameters that are not fixed
	iterations int
	logLik     float64
	rows       rowTotals
	profile    infer.Profile

	small  infer.SmallSample
	within bounds    // of the intervals, or the zero value
	share  []bool    // nil, or for each parameter: its interval is made on the scale of the log odds
	bends  []float64 // nil, or for each parameter: its infer.Shape.Bend, on the scale of its interval

	aggregated   bool // the scale is taken as known, as there are no more rows than parameters
	undetermined bool // a bound holds a parameter back, and there is no free fit to take the errors from
	legacy       bool // saved at version 2: held parameters count as fixed, and no p-value is halved
}

// noFit stands in for a nil or zero Result.
var noFit = &Result{logLik: math.NaN()}

func (r *Result) orNone() *Result {
	if r == nil || r.coef == nil {
		return noFit
	}
	return r
}

// setCovariance fills in the covariance of a result that is being built, from that of the finished search s.
// A change of 1 in the units of the search's covariance changes parameter j by slopes[j].
func (r *Result) setCovariance(s *search, covariance, slopes []float64) {
	n := len(slopes)
	r.names = s.objective.names
	r.rank = len(s.free)
	for _, j := range s.free {
		if !slices.Contains(s.moving, j) {
			r.held = append(r.held, j)
		}
	}
	r.stdErr = make([]float64, n)
	r.covariance = make([]float64, n*n)
	for j, slope := range slopes {
		r.stdErr[j] = math.Abs(slope) * math.Sqrt(covariance[j*n+j])
		for i := range j + 1 {
			v := covariance[j*n+i] * slopes[i] * slope
			r.covariance[j*n+i], r.covariance[i*n+j] = v, v
		}
	}
}

// withoutErrors makes the standard errors of some parameters NaN.
func (r *Result) withoutErrors(parameters []int) {
	for _, j := range parameters {
		r.stdErr[j] = math.NaN()
	}
}

// publish fills in the Estimates, which is the last step in building or loading a result.
func (r *Result) publish() {
	n := len(r.coef)
	for j, stdErr := range r.stdErr {
		if !math.IsNaN(stdErr) {
			continue
		}
		for i := range n {
			r.covariance[j*n+i], r.covariance[i*n+j] = math.NaN(), math.NaN()
		}
	}
	covariance := slices.Collect(slices.Chunk(r.covariance, n))
	estimates := infer.NewEstimates(r.names, r.coef, r.stdErr, covariance, math.Inf(1))
	estimates = estimates.Shaped(r.shapes()).Within(r.within.lower, r.within.upper)
	r.Estimates = lsq.Estimates(r.small.Widen(estimates))
}

// score returns what the information criteria and the likelihood-ratio test need of the fit.
func (r *Result) score() infer.Score {
	r = r.orNone()
	s := infer.NewScore(dd.Of(-2*r.logLik), 0, r.rows.count, r.rank, true)
	s.Tolerance = 1e-6 + 1e-12*math.Abs(r.logLik)
	return s
}

// N returns the number of observations that the fit used, as [lsq.Result.N] does. It includes the censored ones.
func (r *Result) N() int { return r.score().N() }

// LogLik returns the log-likelihood at the maximum.
func (r *Result) LogLik() float64 { return r.orNone().logLik }

// AIC returns −2·LogLik + 2k, for the k parameters that are not fixed.
// Among fits to the same data, the lowest predicts best.
func (r *Result) AIC() float64 { return r.score().AIC(r.LogLik()) }

// BIC returns −2·LogLik + k·ln n.
func (r *Result) BIC() float64 { return r.score().BIC(r.LogLik()) }

// Iterations returns the number of steps that the search took.
func (r *Result) Iterations() int { return r.orNone().iterations }

// AtBound returns the numbers of the parameters that are at a bound, at the edge of what the data allows, or infinite.
// One at a bound may truly be off it, so all the standard errors are then those of the free fit, or NaN if the data
// determines none. One at an edge or infinite has no standard error, and the others have theirs as if it were fixed.
func (r *Result) AtBound() []int { return slices.Clone(r.orNone().held) }

// Compare is the likelihood-ratio test of two fits to the same data, one of which is a special case of the other.
// Either may be the receiver. Where a scale or a shape is estimated, P allows for that, and is above that of χ².
func (r *Result) Compare(other *Result) (lsq.Test, error) {
	test, err := r.chiSquareTest(other)
	if err != nil {
		return lsq.Test(test), err
	}
	larger := r
	if other.rank > r.rank {
		larger = other
	}
	test, err = larger.small.RatioTest(test)
	return lsq.Test(test), err
}

// chiSquareTest returns the likelihood-ratio test of two fits, with the p-value for large samples.
func (r *Result) chiSquareTest(other *Result) (infer.Test, error) {
	return infer.Compare(r.score(), other.score(), r.orNone().rows.digest == other.orNone().rows.digest)
}

// ProfileIntervals returns the intervals that [Profile] asked for, or NaN without that option. Each holds the values of
// a parameter that a likelihood-ratio test would accept. An end that the data does not set is the parameter's bound.
// A parameter at the edge of what the data allows has none, and an end is also NaN if the fits on the way to it fail.
func (r *Result) ProfileIntervals() (lo, hi []float64) {
	return r.orNone().profile.Intervals(len(r.Coef()))
}

// String returns a table of the parameters, and the statistics of the fit.
func (r Result) String() string { return r.summary(r.heldLines(r.held)...) }

// heldLines returns the lines of a summary for some held parameters.
func (r *Result) heldLines(held []int) (lines []string) {
	var pressed, fixed []int
	for _, j := range held {
		if r.within.lower != nil && r.within.touches(j, r.coef[j]) && !r.kinked {
			pressed = append(pressed, j)
		} else {
			fixed = append(fixed, j)
		}
	}
	if fixed != nil {
		lines = append(lines, "a bound holds back "+report.List(r.names, fixed)+"; any errors take that as fixed")
	}
	if pressed == nil {
		return lines
	}
	line := "a bound holds back " + report.List(r.names, pressed)
	switch {
	case r.undetermined:
		line += "; no standard errors, as the data determines no free fit; Profile gives intervals"
	case slices.ContainsFunc(pressed, func(j int) bool { return math.IsNaN(r.stdErr[j]) }):
		line += "; the errors are those of the free fit, in which that is infinite and has none"
	default:
		line += "; the errors are those of the free fit"
	}
	return append(lines, line)
}

// summary returns the table and the statistics of the fit, followed by some notes.
func (r *Result) summary(notes ...string) string {
	if r.orNone() == noFit {
		return infer.NoFit
	}
	lines := []string{fmt.Sprintf("log-likelihood %s for %s values, AIC %s",
		report.Number(r.logLik), report.Exact(r.rows.count), report.Number(r.AIC()))}
	profile := r.profile.Lines(r.names)
	if r.kinked {
		line := "no standard errors: the likelihood is not smooth at its maximum"
		if profile == nil && r.held == nil {
			line += "; Profile gives intervals"
		}
		lines = append(lines, line)
	}
	if tooFew := r.small.Line(); tooFew != "" {
		lines = append(lines, tooFew)
	} else {
		lines = append(lines, r.explainedProfile(profile)...)
	}
	if r.aggregated {
		lines = append(lines, "no more rows than parameters: each is taken to sum up many values, and the scale as known")
	}
	lines = append(lines, r.openLine(), infer.MissingLine(r.rows.missing))
	return infer.Estimates(r.Estimates).Summary(append(lines, notes...)...)
}

// explainedProfile returns the lines of the profile intervals, with the reason in place of any that has no ends.
func (r *Result) explainedProfile(lines []string) []string {
	lo, hi := r.ProfileIntervals()
	for j := range lines {
		if !math.IsNaN(lo[j]) || !math.IsNaN(hi[j]) {
			continue
		}
		why := "the other parameters could not be fitted again"
		if slices.Contains(r.held, j) {
			why = "it is at the edge of what the data allows"
		}
		lines[j] = fmt.Sprintf("no profile interval for %s: %s", report.Name(r.names[j]), why)
	}
	return lines
}

// The methods of the embedded Estimates are repeated here, so that a nil result has them too.

// Names returns the names of the parameters.
func (r *Result) Names() []string { return r.orNone().Estimates.Names() }

// Coef returns the parameters.
func (r *Result) Coef() []float64 { return r.orNone().Estimates.Coef() }

// StdErr returns the standard errors of the parameters.
func (r *Result) StdErr() []float64 { return r.orNone().Estimates.StdErr() }

// Covariance returns the covariance matrix of the parameters.
func (r *Result) Covariance() [][]float64 { return r.orNone().Estimates.Covariance() }

// TValues returns each parameter over its standard error, or NaN for one that must be positive.
func (r *Result) TValues() []float64 { return r.orNone().Estimates.TValues() }

// PValues returns the two-sided p-value for each parameter being 0.
// It is NaN for one that must be positive, such as a scale.
func (r *Result) PValues() []float64 { return r.orNone().Estimates.PValues() }

// CoefIntervals returns a confidence interval for each parameter, at a level such as 0.95.
func (r *Result) CoefIntervals(level float64) (lo, hi []float64) {
	return r.orNone().Estimates.CoefIntervals(level)
}

// Derive estimates a function of the parameters, as [lsq.Result.Derive] does. Its interval allows for the shape of
// each parameter's own.
func (r *Result) Derive(f func(coef []float64) float64) (lsq.Estimates, error) {
	return r.orNone().Estimates.Derive(f)
}
