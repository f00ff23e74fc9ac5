package mle

import (
	"math"
	"math/rand/v2"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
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
	if k := f.kind(); k != nil {
		return k.name
	}
	return "no family"
}

func (f Family) kind() *kind {
	if f < Normal || f > NegativeBinomial {
		return nil
	}
	return [...]*kind{&normal, &logNormal, &exponential, &gamma, &weibull, &beta, &student, &gev, &poisson, &negativeBinomial}[f-1]
}

// A kind is the mathematics of a family.
//
// A search works in coordinates φ that are 0 at a first guess, and know nothing of the data's units or origin.
// A positive parameter is unit·exp(φ), and any other is origin + unit·φ. The functions here take θ, which is φ
// except that θ₁ = φ₀ + mix·φ₁ where mix is not 0. That makes θ₁ the mean's, whose error is apart from the shape's.
type kind struct {
	name     string
	names    []string
	positive []bool
	support  stretch
	discrete bool
	mix      float64
	limit    string    // the family that this becomes as its first parameter grows, if any
	floors   []float64 // nil, or the least φ at which a maximum is an estimate
	retries  [][]float64

	guess func(s *sample, typical batch) frame
	at    func(f *frame, theta []float64) law

	// exact returns the log-likelihood of the exact values, in two parts: one that varies, and a constant.
	// With withBeyond set, that includes the censored values.
	exact      func(s *sample, f *frame) (varying func(theta []float64) dd.Num, constant float64)
	withBeyond bool
}

// A frame is the first guess.
type frame struct {
	centre         float64 // a typical x
	origins, units [3]float64
}

// infinite stands for an infinite df or size, from which it differs by less than any rounding.
const infinite = 1e40

// A law is one distribution.
type law interface {
	logDensity(x float64) float64              // for x in the support
	logTails(x float64) (below, above float64) // ln P(X ≤ x) and ln P(X > x), for x inside the support
	quantile(p float64) float64                // or NaN if it has no formula
	mean() float64
	draw(r *rand.Rand) float64
}

var (
	everywhere = stretch{lo: math.Inf(-1), hi: math.Inf(1)}
	above0     = stretch{hi: math.Inf(1)}
	counts     = stretch{lo: -1, hi: math.Inf(1)}
)

// demands says what an exact value must be, or "" if x is that.
func (k *kind) demands(x float64) string {
	switch {
	case k.discrete && (x < 0 || x != math.Floor(x) || x > 1<<53):
		return "a whole number, 0 or more"
	case x > k.support.lo && x < k.support.hi || x == 0 && len(k.names) == 1:
		return ""
	case len(k.names) == 1:
		return "0 or more"
	case k.support.hi == 1:
		return "above 0 and below 1, or no estimate exists; if it was rounded, give its range with Between"
	}
	return "positive, or no estimate exists; if it was rounded, give its range with Between"
}

// tails is law.logTails for any x.
func (k *kind) tails(l law, x float64) (below, above float64) {
	if k.discrete {
		x = math.Floor(x)
	}
	switch {
	case x <= k.support.lo:
		return math.Inf(-1), 0
	case x >= k.support.hi:
		return 0, math.Inf(-1)
	case math.IsNaN(x):
		return x, x
	}
	return l.logTails(x)
}

// logChance returns ln P(lo < X ≤ hi), from the smaller tails.
func (k *kind) logChance(l law, lo, hi float64) float64 {
	belowLo, aboveLo := k.tails(l, lo)
	belowHi, aboveHi := k.tails(l, hi)
	larger, smaller := belowHi, belowLo
	if aboveLo < belowHi {
		larger, smaller = aboveLo, aboveHi
	}
	if math.IsInf(smaller, -1) {
		return larger
	}
	if larger-smaller < 0.01 && k.discrete && hi-lo == 1 {
		return l.logDensity(hi)
	}
	// The tails of a narrow stretch cancel. Its density is then nearly level, and Gauss's rule of three points is exact.
	if larger-smaller < 0.01 && !k.discrete {
		middle, reach := lo/2+hi/2, (hi-lo)*math.Sqrt(0.15)
		centre := l.logDensity(middle)
		if left, right := l.logDensity(middle-reach)-centre, l.logDensity(middle+reach)-centre; math.Abs(left)+math.Abs(right) < 0.02 && reach < 0.01*(middle-k.support.lo) {
			return centre + kernel.Log(hi-lo) + math.Log1p((math.Expm1(left)+math.Expm1(right))*5/18)
		}
	}
	return larger + logOneLess(smaller-larger)
}

// logOneLess returns ln(1 − eᵗ).
func logOneLess(t float64) float64 {
	if t > -math.Ln2 {
		return kernel.Log(-math.Expm1(t))
	}
	return math.Log1p(-kernel.Exp(t))
}

// quantile returns the least x at which P(X ≤ x) is at least p.
func (k *kind) quantile(l law, p float64) float64 {
	if x := l.quantile(p); !math.IsNaN(x) {
		return x
	}
	return leastReaching(p, k.support.hi, func(x float64) (below, above float64) { return k.tails(l, x) })
}

// smoothQuantile is a positive number that changes smoothly with the parameters, where a count's
// quantile q moves in jumps. It lies above q and at most at q + 1, as the tails of a count hold between whole numbers too.
func smoothQuantile(l law, p float64) float64 {
	return leastReaching(p, math.Inf(1), func(x float64) (below, above float64) {
		if x-1 <= -1 {
			return math.Inf(-1), 0
		}
		return l.logTails(x - 1)
	})
}

// leastReaching bisects the floats from 0 to most, for the least at which the lower of two log tails reaches p.
func leastReaching(p, most float64, tails func(x float64) (below, above float64)) float64 {
	enough := func(x float64) bool {
		below, above := tails(x)
		if p > 0.5 {
			return above <= kernel.Log(1-p)
		}
		return below >= kernel.Log(p)
	}
	lo, hi := uint64(0), math.Float64bits(most)
	for lo < hi {
		if middle := (lo + hi) / 2; enough(math.Float64frombits(middle)) {
			hi = middle
		} else {
			lo = middle + 1
		}
	}
	return math.Float64frombits(lo)
}

// gap returns eᵗ − 1 − t.
func gap(t float64) float64 {
	if math.Abs(t) > 0.5 {
		return kernel.Exp(t) - 1 - t
	}
	sum := 0.0
	for _, c := range gapSeries {
		sum = sum*t + c
	}
	return sum * t * t
}

// gapSeries is 1/16!, …, 1/2!.
var gapSeries = func() (series [15]float64) {
	for k, c := 2, 0.5; k <= 16; k, c = k+1, c/float64(k+1) {
		series[16-k] = c
	}
	return series
}()

var halfLn2Pi = dd.Ln2Pi.Hi / 2

// peak returns k·ln k − k − ln Γ(k): the greatest log density of ln X, for X gamma of shape k.
func peak(k float64) float64 { return kernel.Log(k)/2 - halfLn2Pi - dist.Stirling(k) }
