package mle

import (
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/kernel"
)

// A Distribution is the most likely member of a family.
// Its [Result] has the parameters, their errors and the likelihood.
type Distribution struct {
	Result
	family          Family
	frame           frame
	theta           []float64 // the estimate, in the coordinates of that frame
	thetaCovariance []float64 // by rows
	bounds          bounds
	censored        tails    // the shares of the sample
	window          interval // of a truncated sample, which is one that has bends
}

// law returns the family's model and its fitted member. Both are nil if d is no fit.
func (d *Distribution) law() (*model, law) {
	if d == nil || d.theta == nil {
		return nil, nil
	}
	m := d.family.model()
	return m, m.at(&d.frame, d.theta)
}

// atLimit reports whether the first parameter was estimated to be infinite.
func (d *Distribution) atLimit() bool { return math.IsInf(d.coef[0], 1) && d.small.Applies() }

// publish is [Result.publish] for a distribution, whose intervals allow for the limit of its family.
func (d *Distribution) publish() {
	d.Result.publish()
	shapes := d.shapes()
	switch {
	case d.reachTowardsLimit() > nearLimit:
		// This bend opens the interval at just the level at which that of the reciprocal reaches 0.
		shapes[0].Bend = 2 * d.small.Scale().Sigma * d.stdErr[0] / d.coef[0]
	case d.family == StudentT && d.atLimit() && d.small.M < fewValues:
		// The standard errors take the df as known, and yet a few values may well have a small df, and a smaller scale.
		// The expected information at the limit gives ln scale the variance 7/(6n) if the df is free, and 1/(2n) if not.
		shapes[2].Down = math.Sqrt(7.0 / 3)
	}
	d.Estimates = lsq.Estimates(infer.Estimates(d.Estimates).Shaped(shapes))
}

// nearLimit is the [Distribution.reachTowardsLimit] up to which the log scale serves for an interval. It is empirical.
const nearLimit = 0.75

// reachTowardsLimit returns the share of the way from a finite df or size to its family's limit that Wald's 95% interval
// for the reciprocal covers, or 0 or NaN if there is no such way. Near the limit the likelihood is about a parabola in
// the reciprocal, so from 1 on the data does not rule the limit out.
func (d *Distribution) reachTowardsLimit() float64 {
	if d.family.model().limit == "" || !d.small.Applies() {
		return 0
	}
	return d.small.WaldCritical(bendLevel) * d.stdErr[0] / d.coef[0]
}

// Family returns the family that was fitted.
func (d *Distribution) Family() Family {
	if d == nil {
		return 0
	}
	return d.family
}

// Density returns the density at x, or for counts the chance of x.
func (d *Distribution) Density(x float64) float64 {
	m, l := d.law()
	if m == nil || math.IsNaN(x) {
		return math.NaN()
	}
	if x > m.support.lo && x < m.support.hi {
		return kernel.Exp(l.logDensity(x))
	}
	atEnd := dd.Finite(x) && (x == m.support.lo || x == m.support.hi)
	if !atEnd || m.discrete || d.family == LogNormal {
		return 0
	}
	return d.densityAtEnd(l, x)
}

// densityAtEnd returns the density at 0, or at 1 for a beta. Near
// there it goes as a power of the distance, whose exponent is a shape less 1.
func (d *Distribution) densityAtEnd(l law, x float64) float64 {
	if d.family == Exponential {
		return d.coef[0]
	}
	shape, justInside := d.coef[0], 1e-100*d.frame.centre
	if x == 1 {
		shape, justInside = d.coef[1], 1-dd.U
	}
	if shape != 1 {
		return math.Pow(0, shape-1)
	}
	return kernel.Exp(l.logDensity(justInside))
}

// CDF returns the chance of a value of at most x.
func (d *Distribution) CDF(x float64) float64 {
	below, _ := d.logTails(x)
	return kernel.Exp(below)
}

// Survival returns the chance of a value above x, with all its digits even where that is tiny.
func (d *Distribution) Survival(x float64) float64 {
	_, above := d.logTails(x)
	return kernel.Exp(above)
}

// logTails returns ln P(X ≤ x) and ln P(X > x), which are NaN if d is no fit.
func (d *Distribution) logTails(x float64) (below, above float64) {
	if m, l := d.law(); m != nil {
		return m.logTails(l, x)
	}
	return math.NaN(), math.NaN()
}

// Quantile returns the least x whose CDF is at least p.
// For 0 and 1 it gives the ends of the distribution, and outside those NaN.
func (d *Distribution) Quantile(p float64) float64 {
	m, l := d.law()
	switch {
	case m == nil || !(p >= 0 && p <= 1):
		return math.NaN()
	case p == 0 && m.discrete:
		return 0
	case p == 0 && d.family != GEV:
		return m.support.lo
	case p == 1 && d.family != GEV:
		return m.support.hi
	}
	return m.quantile(l, p)
}

// Mean returns the mean, which heavy tails can make +Inf or NaN.
func (d *Distribution) Mean() float64 {
	if m, l := d.law(); m != nil {
		return l.mean()
	}
	return math.NaN()
}

// specialCase gives the simpler family that each of these contains, at a value or a limit of its first parameter.
var specialCase = map[Family]Family{
	Gamma:            Exponential,
	Weibull:          Exponential,
	StudentT:         Normal,
	NegativeBinomial: Poisson,
}

// Compare is [Result.Compare] for two distributions, such as an exponential and a Weibull.
// Against the limit of a family, as for Student's t and the normal, P is half that of χ², as nothing lies beyond it.
func (d *Distribution) Compare(other *Distribution) (lsq.Test, error) {
	a, b := d.Family(), other.Family()
	if a == 0 || b == 0 {
		return lsq.Test(infer.NoTest), check.ErrNoFit
	}
	if a != b && specialCase[a] != b && specialCase[b] != a {
		return lsq.Test(infer.NoTest), fmt.Errorf(
			"%w: neither %v nor %v is a special case of the other; compare their AIC", lsq.ErrShape, a, b)
	}
	test, err := d.chiSquareTest(&other.Result)
	if err == nil && test.DF == 1 && (d.tendsTo(other) || other.tendsTo(d)) {
		return lsq.Test(infer.AtLimit(test)), nil
	}
	return d.Result.Compare(&other.Result)
}

// tendsTo reports whether the other fit is the limit of d, as the first parameter of d grows.
func (d *Distribution) tendsTo(other *Distribution) bool {
	isLimit := d.family.model().limit == other.family.String()
	return isLimit && math.IsInf(d.bounds.upper[0], 1) && d.rank > other.rank && !d.legacy
}

// String returns the family, a table of its parameters, and the statistics of the fit.
func (d Distribution) String() string {
	m, _ := d.law()
	if m == nil {
		return infer.NoFit
	}
	held := d.held
	var note string
	if m.limit != "" && math.IsInf(d.coef[0], 1) && len(held) > 0 {
		held = held[1:]
		note = fmt.Sprintf("the %s is infinite: this is the %s limit, and the data varies no more than that allows",
			m.names[0], m.limit)
	}
	if d.reachTowardsLimit() >= 1 && math.IsInf(d.bounds.upper[0], 1) {
		note = fmt.Sprintf("the 95%% interval of the %s is open: the data does not rule out the %s limit",
			m.names[0], m.limit)
	}
	return m.name + " distribution\n" + d.summary(append([]string{note}, d.heldLines(held)...)...)
}
