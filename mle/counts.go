package mle

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
)

var poissonModel = model{
	name:     "Poisson",
	names:    []string{"rate"},
	positive: []bool{true},
	support:  wholeNumbers,
	discrete: true,
	guess: func(_ *sample, typical batch) frame {
		mean, _ := moments(typical)
		mean = cmp.Or(mean, 0.5)
		return frame{centre: mean, units: [3]float64{mean}}
	},
	at:    func(f *frame, theta []float64) law { return poissonAt(f, theta) },
	exact: countLikelihood(poissonAt),
}

func poissonAt(f *frame, theta []float64) countLaw {
	return countLaw{size: math.Inf(1), centre: f.centre, shift: theta[0]}
}

var negativeBinomialModel = model{
	name:     "negative binomial",
	names:    []string{"size", "mean"},
	positive: []bool{true, true},
	support:  wholeNumbers,
	discrete: true,
	level:    1,
	limit:    "Poisson",
	floors:   []float64{-25, math.Inf(-1)},
	guess: func(_ *sample, typical batch) frame {
		mean, sd := moments(typical)
		mean = cmp.Or(mean, 0.5)
		size := mean / (sd*sd/mean - 1)
		if !(size > 0 && size < 1e6*mean) { // the counts vary no more than Poisson ones
			size = 10 * mean
		}
		return frame{centre: mean, units: [3]float64{size, mean}}
	},
	at:    func(f *frame, theta []float64) law { return negativeBinomialAt(f, theta) },
	exact: countLikelihood(negativeBinomialAt),
}

func negativeBinomialAt(f *frame, theta []float64) countLaw {
	size := f.units[0] * kernel.Exp(theta[0])
	if size > nearlyInfinite {
		size = math.Inf(1)
	}
	return countLaw{size: size, centre: f.centre, shift: theta[1]}
}

// countLikelihood returns the exact function of a model of counts. It has one term for each distinct count.
func countLikelihood(at func(f *frame, theta []float64) countLaw) func(*sample, *frame) (logLikelihood, float64) {
	return func(s *sample, f *frame) (logLikelihood, float64) {
		counts := frequencies(s.exact, s.limits.Watch)
		var constant dd.Num
		for _, c := range counts {
			constant = constant.Plus(c.weight * logSaturated(c.hi))
		}
		return func(theta []float64) (sum dd.Num) {
			l := at(f, theta)
			mean := l.mean()
			for _, c := range counts {
				sum = sum.Add(l.logRelative(c.hi, mean).Times(c.weight))
			}
			return sum
		}, constant.Hi
	}
}

// frequencies returns each count that occurs, as both ends of an interval, with its total weight.
// Small counts go through a table, which is twenty times as fast as sorting a million of them.
func frequencies(b batch, watch check.Watch) []interval {
	var small [256]float64
	var all []interval
	for i, x := range b.x {
		if x < float64(len(small)) {
			small[int(x)] += b.weight(i)
		} else {
			all = append(all, interval{x, x, b.weight(i)})
		}
	}
	for x, w := range small {
		if w > 0 {
			all = append(all, interval{float64(x), float64(x), w})
		}
	}
	return mergeEqual(all, watch)
}

// A countLaw is negative binomial, or Poisson for a size of +Inf. Its mean is centre·exp(shift).
type countLaw struct{ size, centre, shift float64 }

func (l countLaw) mean() float64            { return l.centre * kernel.Exp(l.shift) }
func (l countLaw) quantile(float64) float64 { return math.NaN() }

func (l countLaw) logDensity(x float64) float64 {
	if x != math.Floor(x) {
		return math.Inf(-1)
	}
	return l.logRelative(x, l.mean()).Plus(logSaturated(x)).Hi
}

// logSaturated returns the log probability of x, for a Poisson count whose mean is x.
func logSaturated(x float64) float64 {
	if x == 0 {
		return 0
	}
	return gammaPeak(x) - kernel.Log(x)
}

// logRelative returns the log probability of x, less logSaturated(x). Near the Poisson limit it is the Poisson term
// plus one that has all its digits, as the size rests on that alone. Far from the limit those two would cancel.
func (l countLaw) logRelative(x, mean float64) dd.Num {
	r := l.size
	t := 0.0 // ln(mean/x)
	poisson := -mean
	if x > 0 {
		t = kernel.LogRatio(l.centre, x) + l.shift
		poisson = -x * expRemainder(t)
	}
	if math.IsInf(r, 1) {
		return dd.Of(poisson)
	}
	u := math.Log1p((x - mean) / (r + mean)) // ln((r + x)/(r + mean))
	if u < -0.5 {
		u = kernel.Log((r + x) / (r + mean))
	}
	rest := dist.StirlingRemainder(r+x) - dist.StirlingRemainder(r) - math.Log1p(x/r)/2
	switch {
	case r > mean:
		return dd.Sum(poisson, (r+x)*expRemainder(-u)+rest)
	case x == 0:
		return dd.Of(r * u)
	}
	return dd.Sum(rest, -r*expRemainder(u)-x*expRemainder(t+u))
}

// logTails holds between whole numbers too, as the incomplete gamma and beta functions do.
func (l countLaw) logTails(x float64) (below, above float64) {
	if l.size > 1e17*max(1, l.mean()) { // Poisson, to within rounding
		above, below = dist.GammaLogTails(x+1, kernel.LogRatio(l.centre, x+1)+l.shift)
		return below, above
	}
	if x > 1e18 {
		return 0, math.Inf(-1)
	}
	return dist.BetaLogTails(l.size, x+1, l.size, dd.Of(l.mean()))
}

func (l countLaw) draw(r *rand.Rand) float64 {
	if math.IsInf(l.size, 1) {
		return drawPoisson(r, l.mean())
	}
	return drawPoisson(r, l.mean()*drawGamma(r, l.size)/l.size)
}
