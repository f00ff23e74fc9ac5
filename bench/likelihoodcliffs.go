package main

import (
	"math"
	"slices"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
)

// likelihoodCliffs times the inputs on which packages mle and nonlinear work hardest, each beside an ordinary one.
func likelihoodCliffs() {
	const n = 1_000_000
	d, y := design(normalColumns(n, 10)), normal(n)
	plain := bestTime(func() { must(lsq.Fit(d, y)) })
	censoredFamilies(plain)

	heading("Job", "Time", "÷ plain", "Beside", "Its time", "Ratio")
	beside := func(job, other string, times []float64) {
		row(job, duration(times[0]), ratio(times[0], plain), other, duration(times[1]), ratio(times[0], times[1]))
	}
	beside("`Profile` of a truncated, censored normal with open ends, 100 values", "the fit", truncatedProfile())
	beside("`GoodnessOfFit` of a normal, four `Counts` of 10,000", "`Between`", countedGoodness(mle.Normal))
	beside("the same for a Poisson", "`Between`", countedGoodness(mle.Poisson))
	open, closed, withEnds := openEnds()
	beside("`FitDoseResponse` with open ends, 14 points", "closed ends", []float64{open, closed})
	beside("the same with its `CoefIntervals`", "the fit", []float64{withEnds, open})

	curvesOnNoise(plain)
}

// censoredFamilies times fits of 100,000 values, of which about a third are censored, each at its own time.
func censoredFamilies(plain float64) {
	gamma := func() float64 { return drawGamma(0) }
	heading("100,000 values, censored", "lsq", "÷ plain", "scipy", "scipy ÷ lsq")
	censoredFit("gamma, at one time", mle.Gamma, gamma, func() float64 { return 2.3 }, "gamma", plain)
	for _, c := range []struct {
		family mle.Family
		scipy  string // its name there, if it can be fitted
		draw   func() float64
	}{
		{mle.Gamma, "gamma", gamma},
		{mle.Beta, "beta", func() float64 { return 1 / (1 + gamma()/gamma()) }},
		{mle.StudentT, "t", func() float64 { return rng.NormFloat64() / math.Sqrt(gamma()/2) }},
		{mle.Poisson, "", func() float64 { return drawPoisson(4) }},
		{mle.NegativeBinomial, "", func() float64 { return math.Floor(300 * gamma()) }},
	} {
		limit := func() float64 { return max(c.draw(), c.draw()) }
		censoredFit(c.family.String()+", at random times", c.family, c.draw, limit, c.scipy, plain)
	}
}

// censoredFit prints the row for values from draw, each of which is watched only up to a limit.
func censoredFit(name string, family mle.Family, draw, limit func() float64, scipy string, plain float64) {
	const n = 100_000
	x, flags := make([]float64, n), make([]float64, n)
	running := make([]bool, n)
	for i := range x {
		life, end := draw(), limit()
		x[i] = min(life, end)
		running[i] = life > end
		if running[i] {
			flags[i] = 1
		}
	}
	var ours, theirs []float64
	var peer contestant
	if scipy != "" {
		python.load(flags, x)
		peer = python.job("censored "+scipy, &theirs)
	}
	times := race(timed(func() { ours = must(mle.Fit(family, x, mle.Censored(running))).Coef() }), peer)
	agree(ours, theirs, 1e-3)
	row(name, duration(times[0]), ratio(times[0], plain), duration(times[1]), ratio(times[1], times[0]))
}

// truncatedProfile times a fit whose profile levels off towards an exponential, with and without that profile.
func truncatedProfile() []float64 {
	for {
		x := fill(100, func(int) float64 { return min(math.Abs(rng.NormFloat64()), 1) })
		running := make([]bool, len(x))
		for i, v := range x {
			running[i] = v == 1
		}
		seen := []lsq.Option{mle.Censored(running), mle.Truncated(0, math.Inf(1))}
		profiled := append(slices.Clip(seen), mle.Profile(0.95))
		d, err := mle.Fit(mle.Normal, x, profiled...)
		if err != nil {
			continue
		}
		if _, hi := d.ProfileIntervals(); math.IsInf(hi[1], 1) {
			return race(
				timed(func() { must(mle.Fit(mle.Normal, x, profiled...)) }),
				timed(func() { must(mle.Fit(mle.Normal, x, seen...)) }),
			)
		}
	}
}

// countedGoodness times the test of four values that are each seen many times, and that of four such ranges.
func countedGoodness(family mle.Family) []float64 {
	counts := lsq.Counts([]int{10_000, 10_000, 10_000, 10_000})
	x := []float64{0, 2, 4, 6}
	test := func(opts ...lsq.Option) contestant {
		d := must(mle.Fit(family, x, opts...))
		return timed(func() { must(d.GoodnessOfFit(x, opts...)) })
	}
	return race(test(counts), test(counts, mle.Between([]float64{1, 3, 5, 7})))
}

// openEnds times a dose-response fit that does not reach its top, one that does, and the first with its intervals.
func openEnds() (open, closed, withEnds float64) {
	dose := slices.Repeat([]float64{0, 0.3, 1, 3, 10, 30, 100}, 2)
	rising := []float64{2, 4, 1, 9, 15, 41, 64, -6, -3, 7, 0, 22, 30, 71}
	level := []float64{2, 9, 24, 52, 75, 93, 96, -3, 7, 27, 48, 79, 90, 99}
	times := race(
		timed(func() { must(nonlinear.FitDoseResponse(dose, rising)) }),
		timed(func() { must(nonlinear.FitDoseResponse(dose, level)) }),
		timed(func() { must(nonlinear.FitDoseResponse(dose, rising)).CoefIntervals(0.95) }),
	)
	return times[0], times[1], times[2]
}

// curvesOnNoise times each built-in curve on 1,000 points of its own shape, and once on each of many samples of noise.
func curvesOnNoise(plain float64) {
	const n, samples = 1000, 21
	peak := func(x float64) float64 { return 5 * math.Exp(-(x-5)*(x-5)/2) }
	decay := func(x float64) float64 { return 5 * math.Exp(-x/3) }
	x := fill(n, func(int) float64 { return 10 * rng.Float64() })
	heading("1,000 points", "A signal", "Noise, median", "÷ signal", "÷ plain", "Noise, slowest of 21", "÷ signal")
	for _, c := range []struct {
		name  string
		fit   func(x, y []float64, opts ...lsq.Option) (*nonlinear.Result, error)
		curve func(x float64) float64
	}{
		{"FitDoseResponse", nonlinear.FitDoseResponse, func(x float64) float64 { return 5 / (1 + 9/(x*x)) }},
		{"FitLogistic", nonlinear.FitLogistic, func(x float64) float64 { return 5 / (1 + math.Exp(5-x)) }},
		{"FitGaussian", nonlinear.FitGaussian, peak},
		{"FitGaussianOffset", nonlinear.FitGaussianOffset, peak},
		{"FitExponential", nonlinear.FitExponential, decay},
		{"FitExponentialOffset", nonlinear.FitExponentialOffset, decay},
		{"FitPower", nonlinear.FitPower, math.Sqrt},
		{"FitMichaelisMenten", nonlinear.FitMichaelisMenten, func(x float64) float64 { return 5 * x / (2 + x) }},
	} {
		y := fill(n, func(i int) float64 { return c.curve(x[i]) + 0.3*rng.NormFloat64() })
		signal := bestTime(func() { must(c.fit(x, y)) })
		times := fill(samples, func(int) float64 {
			noise := normal(n)
			start := time.Now()
			c.fit(x, noise) // which may well find that there is no such curve
			return time.Since(start).Seconds()
		})
		slices.Sort(times)
		median, slowest := times[samples/2], times[samples-1]
		row("`"+c.name+"`", duration(signal), duration(median), ratio(median, signal), ratio(median, plain),
			duration(slowest), ratio(slowest, signal))
	}
}
