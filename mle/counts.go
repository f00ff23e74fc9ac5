package mle

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
)

// A countLaw is negative binomial, and Poisson for a size of +Inf. Its mean is centre·exp(shift).
type countLaw struct{ size, centre, shift float64 }

func (l countLaw) mean() float64            { return l.centre * kernel.Exp(l.shift) }
func (l countLaw) quantile(float64) float64 { return math.NaN() }

func (l countLaw) logDensity(x float64) float64 {
	if x != math.Floor(x) {
		return math.Inf(-1)
	}
	return l.logChance(x, l.mean()).Plus(logTop(x)).Hi
}

// logTop is the log chance of x, for a Poisson count whose mean is x.
func logTop(x float64) float64 {
	if x == 0 {
		return 0
	}
	return peak(x) - kernel.Log(x)
}

// logChance returns that of x, less logTop. Near the Poisson limit it is the Poisson term plus one that
// has all its digits, as the size rests on that alone. Far from it those two would cancel.
func (l countLaw) logChance(x, mean float64) dd.Num {
	r, t, poisson := l.size, 0.0, -mean
	if x > 0 {
		t = kernel.LogRatio(l.centre, x) + l.shift
		poisson = -x * gap(t)
	}
	if math.IsInf(r, 1) {
		return dd.Of(poisson)
	}
	stretch := math.Log1p((x - mean) / (r + mean))
	if stretch < -0.5 {
		stretch = kernel.Log((r + x) / (r + mean))
	}
	rest := dist.Stirling(r+x) - dist.Stirling(r) - math.Log1p(x/r)/2
	switch {
	case r > mean:
		return dd.Sum(poisson, (r+x)*gap(-stretch)+rest)
	case x == 0:
		return dd.Of(r * stretch)
	}
	return dd.Sum(rest, -r*gap(stretch)-x*gap(t+stretch))
}

func (l countLaw) logTails(x float64) (below, above float64) {
	if l.size > 1e17*max(1, l.mean()) {
		above, below = dist.GammaLogs(x+1, kernel.LogRatio(l.centre, x+1)+l.shift)
		return below, above
	}
	if x > 1e18 {
		return 0, math.Inf(-1)
	}
	return dist.BetaLogs(l.size, x+1, l.size, dd.Of(l.mean()))
}

func (l countLaw) draw(r *rand.Rand) float64 {
	if math.IsInf(l.size, 1) {
		return drawPoisson(r, l.mean())
	}
	return drawPoisson(r, l.mean()*drawGamma(r, l.size)/l.size)
}

// tally returns each count that occurs, with its total weight.
func tally(b batch) (all []stretch) {
	var small [256]float64
	for i, x := range b.x {
		if x < float64(len(small)) {
			small[int(x)] += b.weight(i)
		} else {
			all = append(all, stretch{x, x, b.weight(i)})
		}
	}
	for x, w := range small {
		if w > 0 {
			all = append(all, stretch{float64(x), float64(x), w})
		}
	}
	return merge(all)
}

func (s *sample) countLikelihood(at func(theta []float64) countLaw) (func([]float64) dd.Num, float64) {
	all, constant := tally(s.exact), dd.Num{}
	for _, c := range all {
		constant = constant.Plus(c.weight * logTop(c.hi))
	}
	return func(theta []float64) (sum dd.Num) {
		l := at(theta)
		mean := l.mean()
		for _, c := range all {
			sum = sum.Add(l.logChance(c.hi, mean).Times(c.weight))
		}
		return sum
	}, constant.Hi
}

// meanCount is the estimate of a Poisson rate, if the counts are exact.
func meanCount(b batch) float64 {
	whole := make([]int, 0, len(b.x))
	for i := 0; b.w == nil && i < len(b.x) && b.x[i] < 1000; i++ { // beyond which the factorials in its likelihood take long
		whole = append(whole, int(b.x[i]))
	}
	if e, err := lsq.PoissonMLE(whole); err == nil && e.N == len(b.x) {
		return e.Lambda
	}
	mean, _ := moments(b)
	return cmp.Or(mean, 0.5)
}

func poissonAt(f *frame, theta []float64) countLaw { return countLaw{math.Inf(1), f.centre, theta[0]} }

var poisson = kind{name: "Poisson", names: []string{"rate"}, positive: []bool{true}, support: counts, discrete: true,
	guess: func(_ *sample, typical batch) frame {
		mean := meanCount(typical)
		return frame{centre: mean, units: [3]float64{mean}}
	},
	at: func(f *frame, theta []float64) law { return poissonAt(f, theta) },
	exact: func(s *sample, f *frame) (func([]float64) dd.Num, float64) {
		return s.countLikelihood(func(theta []float64) countLaw { return poissonAt(f, theta) })
	},
}

func negativeBinomialAt(f *frame, theta []float64) countLaw {
	l := countLaw{f.units[0] * kernel.Exp(theta[0]), f.centre, theta[1]}
	if l.size > infinite/1e6 {
		l.size = math.Inf(1)
	}
	return l
}

var negativeBinomial = kind{name: "negative binomial", names: []string{"size", "mean"}, positive: []bool{true, true}, support: counts, discrete: true, limit: "Poisson",
	floors: []float64{-25, math.Inf(-1)},
	guess: func(_ *sample, typical batch) frame {
		mean, sd := moments(typical)
		mean = cmp.Or(mean, 0.5)
		size := mean / (sd*sd/mean - 1)
		if !(size > 0 && size < 1e6*mean) {
			size = 10 * mean
		}
		return frame{centre: mean, units: [3]float64{size, mean}}
	},
	at: func(f *frame, theta []float64) law { return negativeBinomialAt(f, theta) },
	exact: func(s *sample, f *frame) (func([]float64) dd.Num, float64) {
		return s.countLikelihood(func(theta []float64) countLaw { return negativeBinomialAt(f, theta) })
	},
}
