package mle

import (
	"math"
	"math/rand/v2"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/root"
)

// A Family is a kind of distribution. The comment on each gives its parameters, in the order of Coef.
type Family uint8

const (
	Normal           Family = iota + 1 // mean, sd
	LogNormal                          // the mean and sd of ln x
	Exponential                        // rate
	Gamma                              // shape, scale
	Weibull                            // shape, scale
	Beta                               // a, b
	StudentT                           // df, location, scale
	GEV                                // location, scale, xi. The upper tail is heavy for xi > 0.
	Poisson                            // rate
	NegativeBinomial                   // size, mean. The variance is mean + mean²/size.
)

// String returns the family's name.
func (f Family) String() string {
	if m := f.model(); m != nil {
		return m.name
	}
	return "no family"
}

var models = [...]*model{
	Normal:           &normalModel,
	LogNormal:        &logNormalModel,
	Exponential:      &exponentialModel,
	Gamma:            &gammaModel,
	Weibull:          &weibullModel,
	Beta:             &betaModel,
	StudentT:         &studentModel,
	GEV:              &gevModel,
	Poisson:          &poissonModel,
	NegativeBinomial: &negativeBinomialModel,
}

// model returns the mathematics of the family, or nil if f is not one.
func (f Family) model() *model {
	if int(f) >= len(models) {
		return nil
	}
	return models[f]
}

// A model is the mathematics of a family. Its functions take the coordinates θ that coordinates.go describes.
type model struct {
	name     string
	names    []string // of the parameters
	positive []bool   // for each parameter
	support  interval
	discrete bool
	level    int // the parameter that sets how large the values are, and not their spread or shape; −1 if none does

	mix         float64     // 0 if θ is φ, and otherwise ±1
	limit       string      // the family that this one becomes as its first parameter grows, if any
	floors      []float64   // nil, or the φ at and below which a maximum is a spike, and no estimate
	otherStarts [][]float64 // to try after θ = 0

	// guess returns the first guess for a sample, from values that are typical of it.
	guess func(s *sample, typical batch) frame

	// at returns the member of the family at θ.
	at func(f *frame, theta []float64) law

	// exact returns the log-likelihood of the sample's exact values, as a part that varies with θ and a constant.
	exact            func(s *sample, f *frame) (varying logLikelihood, constant float64)
	exactHasCensored bool // exact covers the censored values too
}

// A logLikelihood is a function of θ. It is not safe for concurrent use.
type logLikelihood func(theta []float64) dd.Num

// A law is one distribution.
type law interface {
	logDensity(x float64) float64              // for x in the support
	logTails(x float64) (below, above float64) // ln P(X ≤ x) and ln P(X > x), for x inside the support
	quantile(p float64) float64                // or NaN if it has no formula
	mean() float64
	draw(r *rand.Rand) float64
}

// The supports of the families.
var (
	wholeLine    = interval{lo: math.Inf(-1), hi: math.Inf(1)}
	positiveLine = interval{lo: 0, hi: math.Inf(1)}
	unitInterval = interval{lo: 0, hi: 1}
	wholeNumbers = interval{lo: -1, hi: math.Inf(1)}
)

// requirement says what an exact value must be, for an error message. It returns "" if x is allowed.
func (m *model) requirement(x float64) string {
	const ifRounded = ", or no estimate exists; if it was rounded, give its range with Between"
	allowsZero := len(m.names) == 1 // with no shape to fit, the density at 0 is finite
	switch {
	case m.discrete && (x < 0 || x != math.Floor(x) || x > 1<<53):
		return "a whole number, 0 or more"
	case x > m.support.lo && x < m.support.hi || x == 0 && allowsZero:
		return ""
	case allowsZero:
		return "0 or more"
	case m.support == unitInterval:
		return "above 0 and below 1" + ifRounded
	}
	return "positive" + ifRounded
}

// logTails returns ln P(X ≤ x) and ln P(X > x) under l, for any x.
func (m *model) logTails(l law, x float64) (below, above float64) {
	if m.discrete {
		x = math.Floor(x)
	}
	switch {
	case x <= m.support.lo:
		return math.Inf(-1), 0
	case x >= m.support.hi:
		return 0, math.Inf(-1)
	case math.IsNaN(x):
		return x, x
	}
	return l.logTails(x)
}

// logProbability returns ln P(lo < X ≤ hi) under l, as a difference of whichever tails are the smaller.
func (m *model) logProbability(l law, lo, hi float64) float64 {
	belowLo, aboveLo := m.logTails(l, lo)
	belowHi, aboveHi := m.logTails(l, hi)
	larger, smaller := belowHi, belowLo
	if aboveLo < belowHi {
		larger, smaller = aboveLo, aboveHi
	}
	if math.IsInf(smaller, -1) {
		return larger
	}
	if larger-smaller < 0.01 { // the difference would lose two digits or more
		if v, ok := m.logNarrowProbability(l, lo, hi); ok {
			return v
		}
	}
	return larger + logOneMinusExp(smaller-larger)
}

// logNarrowProbability returns ln P(lo < X ≤ hi) from the density, if the range is narrow enough. That is so for a
// single count, and where the density is so nearly level that Gauss's rule of three points is exact.
func (m *model) logNarrowProbability(l law, lo, hi float64) (v float64, ok bool) {
	if m.discrete {
		if hi-lo != 1 {
			return 0, false
		}
		return l.logDensity(hi), true
	}
	middle := lo/2 + hi/2
	offset := (hi - lo) * math.Sqrt(0.15) // of the outer points, whose weights are 5/18
	centre := l.logDensity(middle)
	left := l.logDensity(middle-offset) - centre
	right := l.logDensity(middle+offset) - centre
	level := math.Abs(left)+math.Abs(right) < 0.02
	clearOfEnd := offset < 0.01*(middle-m.support.lo)
	return centre + kernel.Log(hi-lo) + math.Log1p((math.Expm1(left)+math.Expm1(right))*5/18), level && clearOfEnd
}

// quantile returns the least x at which P(X ≤ x) is at least p, under l.
func (m *model) quantile(l law, p float64) float64 {
	if x := l.quantile(p); !math.IsNaN(x) {
		return x
	}
	return invertTails(p, m.support.hi, func(x float64) (below, above float64) { return m.logTails(l, x) })
}

// invertTails returns the least x from 0 to most at which a CDF reaches p. It goes by the smaller of the two log tails.
func invertTails(p, most float64, logTails func(x float64) (below, above float64)) float64 {
	return root.Least(func(x float64) bool {
		below, above := logTails(x)
		if p > 0.5 {
			return above <= kernel.Log(1-p)
		}
		return below >= kernel.Log(p)
	}, most)
}
