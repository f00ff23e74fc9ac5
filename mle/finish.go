package mle

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/report"
)

// A maximum is a search that has ended at an isolated maximum.
type maximum struct {
	search *search

	// covariance is the inverse of the observed information, by rows and in units of the spans.
	// It is 0 for a parameter that is fixed or held at a bound.
	covariance []float64

	kinked bool // the likelihood has no second derivatives there, and the variances are NaN
}

// finish drives the gradient to 0 by full Newton steps with differences of
// highOrder, and checks that the point is an isolated maximum.
func (s *search) finish() (maximum, error) {
	const (
		maxSteps = 12

		whitenAbove  = 30    // the variance inflation beyond which differences along the axes lose too many digits
		maxInflation = 1e9   // as the second derivatives have 9 to 11 digits
		leastStep    = 2e-14 // the rounding error of the gradient
		lastStep     = 3e-8  // times the inflation: the information was taken near enough for 7 digits of its inverse
	)
	previous := math.Inf(1) // the length of the last step
	for steps := 0; len(s.free) > 0; steps++ {
		if !s.differentiate(highOrder) {
			return maximum{}, errStalled
		}
		s.findMoving()
		if len(s.moving) == 0 {
			break
		}
		if math.IsInf(s.solve(0), 1) {
			return maximum{}, s.undeterminedError()
		}
		length, predicted := s.propose()
		inflation := s.varianceInflation()
		if inflation > whitenAbove && !s.objective.whitened {
			if m, err := s.finishWhitened(); err == nil {
				return m, nil
			}
		}
		if !(inflation < maxInflation) {
			return maximum{}, s.undeterminedError()
		}
		if length < leastStep {
			break
		}

		value, size := s.objective.logLik(s.trial)
		fell := !(value.Sub(s.value).Hi > -1e-12*s.size)
		slowed := length > previous/2
		negligible := predicted*s.size < 1e-13*s.objective.meanWeight+1e-20*s.size
		if (fell || slowed) && negligible { // the steps are rounding error
			break
		}
		if fell {
			return maximum{}, errStalled
		}
		if steps == maxSteps {
			return maximum{}, errRunaway
		}
		s.acceptTrial(value, size)
		previous = length
		if length*inflation < lastStep {
			break
		}
	}
	return s.invertInformation()
}

// invertInformation returns the maximum with its covariance, from the factors of the undamped information.
// It fails if the likelihood does not fall as that covariance says that it should.
func (s *search) invertInformation() (maximum, error) {
	n := len(s.at)
	covariance := make([]float64, n*n)
	for k, j := range s.moving {
		column := s.step[:len(s.moving)]
		clear(column)
		column[k] = 1
		s.factors.Solve(column)
		for l, i := range s.moving {
			covariance[j*n+i] = column[l] / s.size
		}
		if !s.objective.levelsOff && !s.fallsBothWays(j, covariance[j*n:j*n+n]) {
			return maximum{}, fmt.Errorf("%w: the likelihood does not fall as %q moves on, so that has no estimate",
				lsq.ErrSingular, s.objective.names[j])
		}
	}
	return maximum{search: s, covariance: covariance}, nil
}

// varianceInflation returns the largest factor by which the other parameters multiply the variance of one.
func (s *search) varianceInflation() (most float64) {
	variances := s.step[:len(s.moving)]
	s.factors.Diagonal(variances)
	for k, j := range s.moving {
		most = max(most, variances[k]*s.information[j*len(s.at)+j])
	}
	return most
}

// fallsBothWays reports whether the log-likelihood falls for a tenth of a standard error each way in parameter j, with
// the others following as their covariances with j say. That tells a maximum from a slope that levels off.
func (s *search) fallsBothWays(j int, covariances []float64) bool {
	return s.falls(j, +1, covariances) && s.falls(j, -1, covariances)
}

// falls makes the test of fallsBothWays in the direction of sign. A value that is not
// finite may be an overflow, and proves nothing, so it then tries half as far.
func (s *search) falls(j int, sign float64, covariances []float64) bool {
	const share = 0.1
	least := 1e4 * dd.U * s.size // a smaller fall is too near the rounding error
	for expected := max(s.objective.meanWeight*share*share/2, least); expected >= least && expected > 0; expected /= 4 {
		for i, v := range covariances {
			s.trial[i] = s.at[i] + sign*math.Sqrt(2*expected/covariances[j])*v*s.axes[i].span
		}
		if !s.objective.contains(s.trial) {
			return true
		}
		if value, _ := s.objective.logLik(s.trial); dd.Finite(value.Hi) {
			return value.Sub(s.value).Hi <= -expected/100
		}
	}
	return false
}

// undeterminedError returns the error for an information that has no useful inverse. It names the parameters
// of the flattest direction, which are those with the largest variances once the information is slightly damped.
func (s *search) undeterminedError() error {
	for damping := 1e-9; damping < 1e-4; damping *= 10 {
		if math.IsInf(s.solve(damping), 1) {
			continue
		}
		variances := make([]float64, len(s.moving))
		s.factors.Diagonal(variances)
		largest := slices.Max(variances)
		var flat []int
		for k, j := range s.moving {
			if !(variances[k] < largest/1000) {
				flat = append(flat, j)
			}
		}
		return fmt.Errorf("%w: the data does not determine %s, or cannot tell those apart",
			lsq.ErrSingular, report.List(s.objective.names, flat))
	}
	return fmt.Errorf("%w: the search ends at a point that is no maximum in %s",
		lsq.ErrNoConvergence, report.List(s.objective.names, s.moving))
}

// finishWhitened finishes along directions in which the information is about the identity. Where parameters are
// strongly correlated, differences along each in turn say too little of the direction in which they offset each other.
// If it fails, s is unchanged.
func (s *search) finishWhitened() (maximum, error) {
	n, m := len(s.at), len(s.moving)
	from := slices.Clone(s.at)
	directions := make([][]float64, m)
	for k := range directions {
		directions[k] = make([]float64, n)
		for l, v := range s.factors.Root(k) {
			directions[k][s.moving[l]] = v
		}
	}
	place := func(t []float64) []float64 {
		at := make([]float64, n)
		for k, direction := range directions {
			kernel.AddScaled(at, t[k], direction)
		}
		for j := range at {
			at[j] = from[j] + at[j]*s.axes[j].span
		}
		return at
	}
	whitened := s.objective.reparametrised(m, place)
	whitened.whitened = true
	inner, err := newSearch(whitened, make([]float64, m), unitSpan).finish()
	if err != nil {
		return maximum{}, err
	}
	s.at = place(inner.search.at)
	s.value = inner.search.value

	// The covariance is DᵀCD, for the directions D and the inner covariance C.
	covariance := make([]float64, n*n)
	for k, direction := range directions {
		product := make([]float64, n) // row k of CD
		for l, other := range directions {
			kernel.AddScaled(product, inner.covariance[k*m+l], other)
		}
		for j, v := range direction {
			kernel.AddScaled(covariance[j*n:j*n+n], v, product)
		}
	}
	return maximum{search: s, covariance: covariance}, nil
}
