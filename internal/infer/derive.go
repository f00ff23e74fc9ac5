package infer

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/report"
)

// A derived estimate is the caller's function f of the coefficients. It is found in these steps:
//
//	which coefficients f uses:                               function.go
//	coordinates t in which those have the covariance I:      axes.go
//	the slope of f in t, whose length is the standard error: slope.go
//	the range of f over a ball in t, which is the interval:  reach.go

// Derive returns the estimate of a function of the coefficients, from e alone.
func (e Estimates) Derive(function func([]float64) float64) (Estimates, error) {
	return e.derive(function, e)
}

// Derive returns the estimate of a function of the coefficients of e, whose covariance is that of f. The fit has that
// covariance to more digits than e has, and knows the degrees of freedom of a combination.
func (f *Fit) Derive(e Estimates, function func([]float64) float64) (Estimates, error) {
	if f == None {
		return Estimates{}, check.ErrNoFit
	}
	e.names = f.Names()
	return e.derive(function, cmp.Or(f.free(), f))
}

// DerivePair is [Estimates.Derive] for two coefficients whose correlation is known in double-double. The intercept and
// the slope of a line need that, if its points are far from 0.
func (e Estimates) DerivePair(correlation dd.Num, function func([]float64) float64) (Estimates, error) {
	return e.derive(function, pair{e, correlation})
}

// A pair is two estimates, with their correlation to more digits than their covariance has.
type pair struct {
	Estimates
	correlation dd.Num
}

func (p pair) correlations(coefficients []int) (matrix []dd.Num, rounding float64) {
	one := dd.Of(1)
	if len(coefficients) == 1 {
		return []dd.Num{one}, 0
	}
	return []dd.Num{one, p.correlation, p.correlation, one}, 100 * dd.U2
}

// A covariant knows how some coefficients vary together.
type covariant interface {
	// correlations returns the correlation matrix of some coefficients by rows, and the rounding error of an entry.
	correlations(coefficients []int) (matrix []dd.Num, rounding float64)

	// dfOfWeights returns the degrees of freedom of a combination, if the coefficients each have their own.
	dfOfWeights(weights []float64) float64
}

func (f *Fit) correlations(coefficients []int) (matrix []dd.Num, rounding float64) {
	c := f.solution.CovarianceToCaller(nil, f.uncertainty().inverse.Matrix())
	for _, j := range coefficients {
		for _, i := range coefficients {
			matrix = append(matrix, correlation(c, f.solution.Y(), j+1, i+1))
		}
	}
	return matrix, 100 * dd.U2
}

// correlations gives NaN for a pair whose covariance is out of the range of float64.
func (e Estimates) correlations(coefficients []int) (matrix []dd.Num, rounding float64) {
	const leastProduct = 0x1p-1022 // below which a covariance loses digits to underflow
	for _, j := range coefficients {
		for _, i := range coefficients {
			r := e.covariance[j][i] / e.stdErr[j] / e.stdErr[i]
			if i == j {
				r = 1
			} else if e.stdErr[j]*e.stdErr[i] < leastProduct {
				r = math.NaN()
			}
			matrix = append(matrix, dd.Of(r))
		}
	}
	return matrix, 4 * dd.U
}

// dfOfWeights returns the least degrees of freedom among the coefficients that have a weight.
func (e Estimates) dfOfWeights(weights []float64) float64 {
	least := math.Inf(1)
	for j, w := range weights {
		if w != 0 {
			least = min(least, e.dfOf(j))
		}
	}
	return least
}

// derive returns the estimate of a function of the coefficients of e, which vary together as source says.
func (e Estimates) derive(call func([]float64) float64, source covariant) (Estimates, error) {
	switch {
	case len(e.coef) == 0:
		return Estimates{}, check.ErrNoFit
	case call == nil:
		return Estimates{}, fmt.Errorf("%w: the function is nil", check.ErrShape)
	case e.later != nil:
		e = e.later()
	}
	f := newFunction(call, e.coef)
	if !dd.Finite(f.value) {
		return Estimates{}, fmt.Errorf("%w: the function is %v at the coefficients", check.ErrNotFinite, f.value)
	}

	used := f.uses(e)
	if len(used) == 0 { // a function of fixed coefficients alone has a standard error only if they have
		used = f.uses(e.Within(nil, nil))
	}
	if unknown := slices.DeleteFunc(slices.Clone(used), e.hasStdErr); len(unknown) > 0 {
		return e.withoutStdErr(f.value, "there is none for "+report.List(e.names, unknown)+", which the function uses"), nil
	}
	if len(used) == 0 {
		if f.variesFarAway(e) {
			return e.withoutStdErr(f.value, noSlope), nil
		}
		return e.single(f.value, 0), nil
	}

	axes, err := newAxes(e, used, source)
	if err != nil {
		return Estimates{}, err
	}
	s := measureSlope(f, axes)
	if err := s.checkRounding(); err != nil {
		return Estimates{}, err
	}
	if !s.isMeasured() {
		return e.withoutStdErr(f.value, noSlope), nil
	}
	derived := e.single(f.value, s.length)
	if e.eachDF != nil {
		derived.df = source.dfOfWeights(s.weights)
	}
	return e.withInterval(derived, s), nil
}

// noSlope is why a function that varies has no standard error by the delta method.
const noSlope = "the function is flat at the estimate, or has no slope there"

// hasStdErr reports whether coefficient j has a standard error.
func (e Estimates) hasStdErr(j int) bool { return dd.Finite(e.stdErr[j]) && dd.Finite(e.coef[j]) }

// isFixed reports whether coefficient j is known exactly.
func (e Estimates) isFixed(j int) bool {
	lower, upper := e.boundsOf(j)
	return e.stdErr[j] == 0 || lower == upper
}

// single returns one derived estimate, with the rules that e has for tests and intervals.
func (e Estimates) single(value, stdErr float64) Estimates {
	derived := NewEstimates([]string{"derived"}, []float64{value}, []float64{stdErr}, [][]float64{{stdErr * stdErr}}, e.df)
	derived.widening = e.widening
	return derived
}

// withoutStdErr returns a derived estimate that has no standard error, for the given reason.
func (e Estimates) withoutStdErr(value float64, reason string) Estimates {
	derived := e.single(value, math.NaN())
	derived.note = "no standard error: " + reason
	return derived
}

// withInterval returns an estimate that was derived from e with the slope s, with all that its interval needs.
// A linear function keeps Wald's interval, unless a coefficient's own has another shape.
func (e Estimates) withInterval(derived Estimates, s *slope) Estimates {
	used := s.axes.used
	if k := slices.IndexFunc(used, func(j int) bool { return math.IsNaN(e.shapeOf(j).Bend) }); k >= 0 {
		derived.note = "no interval: there is none for " + report.List(e.names, used[k:k+1]) + ", which the function uses"
		return derived.Shaped([]Shape{{Bend: math.NaN()}})
	}
	radii := reachRadii(derived.df, cmp.Or(e.widening, 1))
	outermost := radii[len(radii)-1]
	if !dd.Finite(outermost) { // no degrees of freedom are left
		return derived
	}
	shaped := e.reach.below != nil || slices.ContainsFunc(used, func(j int) bool { return e.shapeOf(j) != Shape{} })
	if !shaped && s.isLinear(outermost) {
		return e.withLinearBounds(derived, s)
	}
	derived.reach, derived.free = e.findReach(s, radii)
	return derived
}

// withLinearBounds gives the estimate of a linear function what follows from any bounds of e, as [Fit.Combine] does.
func (e Estimates) withLinearBounds(derived Estimates, s *slope) Estimates {
	if e.free != nil {
		derived = derived.WithFree([]float64{s.extrapolate(e.free)})
	}
	if e.lower != nil {
		derived = derived.Within([]float64{e.limit(s, -1)}, []float64{e.limit(s, +1)})
	}
	return derived
}

// limit returns the least or, for a positive sign, the greatest value of a linear function within the bounds of e.
// It is infinite if the function is not linear as far as that corner of the bounds.
func (e Estimates) limit(s *slope, sign float64) float64 {
	const tolerance = 1e-6 // as a share of the change in the function

	corner := e.Coef()
	for _, j := range s.axes.used {
		corner[j] = e.lower[j]
		if sign*s.weights[j] > 0 {
			corner[j] = e.upper[j]
		}
	}
	if expected := s.extrapolate(corner); dd.Finite(expected) {
		limit := s.function.at(corner)
		if math.Abs(limit-expected) <= tolerance*math.Abs(expected-s.function.value) {
			return limit
		}
	}
	return math.Inf(int(sign))
}
