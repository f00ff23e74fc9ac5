package mle

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/kernel"
)

// A Distribution is the most likely member of a family. Its [Result] has the parameters, their errors and the likelihood.
type Distribution struct {
	Result
	family Family
	frame
	point, spread []float64 // θ, and its covariance by rows
	lower, upper  []float64 // the caller's bounds
}

func (d *Distribution) law() (*kind, law) {
	if d == nil || d.point == nil {
		return nil, nil
	}
	k := d.family.kind()
	return k, k.at(&d.frame, d.point)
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
	k, l := d.law()
	switch {
	case k == nil || math.IsNaN(x):
		return math.NaN()
	case x > k.support.lo && x < k.support.hi:
		return kernel.Exp(l.logDensity(x))
	case k.discrete || x != k.support.lo && x != k.support.hi || math.IsInf(x, 0) || d.family == LogNormal:
		return 0
	}
	// At an end the density goes as a power of the distance, whose exponent is the shape less 1.
	shape, inside := d.coef[0], 1e-100*d.centre
	if d.family == Exponential {
		return shape
	} else if x == 1 {
		shape, inside = d.coef[1], 1-dd.U
	}
	if shape != 1 {
		return math.Pow(0, shape-1)
	}
	return kernel.Exp(l.logDensity(inside))
}

// CDF returns the chance of a value of at most x.
func (d *Distribution) CDF(x float64) float64 {
	below, _ := d.tails(x)
	return kernel.Exp(below)
}

// Survival returns the chance of a value above x, with all its digits even where that is tiny.
func (d *Distribution) Survival(x float64) float64 {
	_, above := d.tails(x)
	return kernel.Exp(above)
}

func (d *Distribution) tails(x float64) (below, above float64) {
	if k, l := d.law(); k != nil {
		return k.tails(l, x)
	}
	return math.NaN(), math.NaN()
}

// Quantile returns the least x whose CDF is at least p. For 0 and 1 it gives the ends of the distribution, and outside those NaN.
func (d *Distribution) Quantile(p float64) float64 {
	k, l := d.law()
	switch {
	case k == nil || !(p >= 0 && p <= 1):
		return math.NaN()
	case p == 0 && k.discrete:
		return 0
	case p == 0 && d.family != GEV:
		return k.support.lo
	case p == 1 && d.family != GEV:
		return k.support.hi
	}
	return k.quantile(l, p)
}

// Mean returns the mean, which heavy tails can make +Inf or NaN.
func (d *Distribution) Mean() float64 {
	if k, l := d.law(); k != nil {
		return l.mean()
	}
	return math.NaN()
}

// QuantileInterval returns a confidence interval for [Distribution.Quantile], at a level such as 0.95. It comes from the standard
// errors, on a scale that keeps it among the family's values. The ends are NaN if p or the level is not between 0 and 1.
func (d *Distribution) QuantileInterval(p, level float64) (lo, hi float64) {
	k, _ := d.law()
	if k == nil || !(p > 0 && p < 1) {
		return math.NaN(), math.NaN()
	}
	z := dist.Critical(level, math.Inf(1))
	if spare := d.count - float64(d.rank); d.family == NegativeBinomial && d.lower[0] < d.upper[0] {
		// The tail rests on the size, which few counts tend to overstate. This is the allowance for an estimated normal spread.
		z = dist.Critical(level, spare) * math.Sqrt(d.count/spare)
	}
	if math.IsNaN(z) {
		return z, z
	}
	x := d.Quantile(p)
	change, move := k.quantileScale(&d.frame, d.point, p)
	half := z * d.errorOf(change)
	if half == 0 {
		return x, x
	}
	return min(x, move(-half)), max(x, move(half))
}

// quantileScale returns the scale on which a quantile's error is taken to be normal, about its value at the point.
// change gives the quantile of other parameters on that scale, up to a constant, and move leads from a change back to a quantile.
func (k *kind) quantileScale(f *frame, point []float64, p float64) (change func(theta []float64) float64, move func(by float64) float64) {
	quantile := func(theta []float64) float64 { return k.quantile(k.at(f, theta), p) }
	if k.discrete {
		quantile = func(theta []float64) float64 { return smoothQuantile(k.at(f, theta), p) }
	}
	x := quantile(point)
	logRatio := func(theta []float64) float64 { return kernel.LogRatio(quantile(theta), x) }
	switch k.support {
	case everywhere:
		change = func(theta []float64) float64 { // without the centre, which could be far from 0
			m := k.at(f, theta).(*moved)
			return m.location + m.scale*m.shape.quantile(p)
		}
		return change, func(by float64) float64 { return x + by }
	case above0:
		return logRatio, func(by float64) float64 { return x * kernel.Exp(by) }
	case counts:
		return logRatio, func(by float64) float64 { return max(0, math.Ceil(x*kernel.Exp(by)-1)) }
	}
	change = func(theta []float64) float64 { // in the log odds
		q := quantile(theta)
		return kernel.LogRatio(q, x) - logRest(q, x)
	}
	return change, func(by float64) float64 { return x / (x + (1-x)*kernel.Exp(-by)) }
}

// errorOf returns the standard error of a function of θ, by the delta method.
func (d *Distribution) errorOf(f func(theta []float64) float64) float64 {
	n := len(d.point)
	slopes, theta, formula := make([]float64, n), slices.Clone(d.point), stencils[0][1]
	for j := range n {
		h := min(math.Sqrt(d.spread[j*n+j]), 1) / 256
		for i := 0; h > 0 && i < len(formula.multiples); i++ {
			theta[j] = d.point[j] + formula.multiples[i]*h
			slopes[j] += formula.first[i] * f(theta) / h
		}
		theta[j] = d.point[j]
	}
	size := cmp.Or(gram.Largest(slopes), 1) // which keeps the squares in range
	for j := range slopes {
		slopes[j] /= size
	}
	variance := 0.0
	for j, slope := range slopes {
		variance += slope * kernel.Inner(d.spread[j*n:j*n+n], slopes)
	}
	return math.Sqrt(variance) * size
}

// Compare is [Result.Compare] for two distributions, such as an exponential and a Weibull.
func (d *Distribution) Compare(other *Distribution) (lsq.Test, error) {
	a, b := d.Family(), other.Family()
	if a == 0 || b == 0 {
		return lsq.Test(infer.NoTest), check.ErrNoFit
	}
	special := map[Family]Family{Gamma: Exponential, Weibull: Exponential, StudentT: Normal, NegativeBinomial: Poisson}
	if a != b && special[a] != b && special[b] != a {
		return lsq.Test(infer.NoTest), fmt.Errorf("%w: neither %v nor %v is a special case of the other; compare their AIC", lsq.ErrShape, a, b)
	}
	return d.Result.Compare(&other.Result)
}

// String returns the family, a table of its parameters, and the statistics of the fit.
func (d Distribution) String() string {
	k, _ := d.law()
	if k == nil {
		return infer.NoFit
	}
	held, note := d.held, ""
	if k.limit != "" && math.IsInf(d.coef[0], 1) && len(held) > 0 {
		held, note = held[1:], fmt.Sprintf("the %s is infinite: this is the %s limit, and the data varies no more than that allows", k.names[0], k.limit)
	}
	return k.name + " distribution\n" + d.summary(note, infer.HeldLine(d.names, held))
}
