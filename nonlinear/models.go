package nonlinear

import (
	"math"

	"github.com/lsq/lsq/internal/kernel"
)

// This file holds the built-in curves, which find their own start. The ranges and spacings of their guesses are
// empirical: they go from a shape that is nearly straight over the data to one that is nearly a step.

// families are in the order of their saved numbers.
var families = []*family{
	&exponential,
	exponentialOffset,
	&power,
	&logistic,
	&gaussian,
	&michaelisMenten,
	gaussianOffset,
	&doseResponse,
}

// FitExponential fits y = scale·exp(rate·x) on the original scale, which suits
// errors of one size. For errors proportional to y, use [lsq.FitExponential].
//
// With years or timestamps as x, the value at 0 can be beyond the range of
// float64. The scale is then the value at [Result.Origin].
func FitExponential(x, y []float64, opts ...Option) (*Result, error) {
	return fitFamily("nonlinear.FitExponential", x, y, opts, &exponential)
}

// FitExponentialOffset fits y = scale·exp(rate·x) + offset, with the scale as in [FitExponential].
func FitExponentialOffset(x, y []float64, opts ...Option) (*Result, error) {
	return fitFamily("nonlinear.FitExponentialOffset", x, y, opts, exponentialOffset)
}

var exponentialOffset = exponential.withOffset()

var exponential = family{
	name:     "exponential",
	names:    []string{"scale", "rate"},
	equation: "scale·exp(rate·x)",

	shape: func(out, x []float64, origin float64, b []float64) {
		for i, v := range x {
			out[i] = b[1] * (v - origin)
		}
		kernel.Exps(out, out)
	},
	slopes: func(out [][]float64, shape, x []float64, origin, height float64, b []float64) {
		for i, v := range x {
			out[0][i] = height * shape[i] * (v - origin)
		}
	},
	toUsualOrigin: func(origin float64) float64 { return -origin },
	guesses: func(s *sketch) []guess {
		return appendSignedRun(nil, 0.03/s.width(), max(300/s.width(), 3/s.endGap()), 1.4, 0)
	},
}

// FitPower fits y = scale·x^exponent on the original scale, for x of 0 or more.
// Where the value at 1 is beyond the range of float64, x is taken in units of [Result.Origin].
func FitPower(x, y []float64, opts ...Option) (*Result, error) {
	return fitFamily("nonlinear.FitPower", x, y, opts, &power)
}

var power = family{
	name:     "power",
	names:    []string{"scale", "exponent"},
	equation: "scale·x^exponent",
	ratios:   true,

	shape: func(out, x []float64, origin float64, b []float64) {
		for i, v := range kernel.LogRatios(out, x, origin) {
			if b[1] == 0 { // as 0⁰ is 1
				out[i] = 0
			} else {
				out[i] = b[1] * v
			}
		}
		kernel.Exps(out, out)
	},
	slopes: func(out [][]float64, shape, x []float64, origin, height float64, b []float64) {
		for i, v := range kernel.LogRatios(out[0], x, origin) {
			out[0][i] = height * shape[i] * max(v, -math.MaxFloat64) // so that the slope at x = 0 is 0, and not NaN
		}
	},
	toUsualOrigin: func(origin float64) float64 { return -kernel.Log(origin) },
	guesses: func(s *sketch) []guess {
		span := max(kernel.Log(s.most()/s.leastAbove0()), 1e-300)
		return appendSignedRun(nil, 0.03/span, 100/span, 1.33, 0)
	},
}

// FitLogistic fits the S-shaped curve y = limit/(1 + exp(−rate·(x − midpoint))).
// For the chance of a 0 or 1 outcome, see package glm.
func FitLogistic(x, y []float64, opts ...Option) (*Result, error) {
	return fitFamily("nonlinear.FitLogistic", x, y, opts, &logistic)
}

var logistic = family{
	name:     "logistic",
	names:    []string{"limit", "rate", "midpoint"},
	equation: "limit/(1 + exp(-rate·(x - midpoint)))",
	places:   []int{2},

	shape: func(out, x []float64, _ float64, b []float64) {
		for i, v := range x {
			out[i] = -b[1] * (v - b[2])
		}
		kernel.Exps(out, out)
		for i, v := range out {
			out[i] = 1 / (1 + v)
		}
	},
	slopes: func(out [][]float64, shape, x []float64, _, height float64, b []float64) {
		for i, v := range shape {
			slope := height * v * (1 - v)
			out[0][i] = slope * (x[i] - b[2])
			out[1][i] = -slope * b[1]
		}
	},
	guesses: func(s *sketch) (all []guess) {
		for midpoint, gap := range s.places {
			all = appendSignedRun(all, 1/s.width(), 6/gap, 2, midpoint)
		}
		return all
	},
}

// FitGaussian fits the peak y = height·exp(−((x − centre)/width)²/2), whose width is a standard deviation.
func FitGaussian(x, y []float64, opts ...Option) (*Result, error) {
	return fitFamily("nonlinear.FitGaussian", x, y, opts, &gaussian)
}

var gaussian = family{
	name:     "Gaussian",
	names:    []string{"height", "centre", "width"},
	equation: "height·exp(-((x - centre)/width)^2/2)",
	signed:   map[int]float64{2: 1e3},
	positive: []int{2},
	places:   []int{1},

	shape: func(out, x []float64, _ float64, b []float64) {
		centre := b[1]
		perWidth := 1 / b[2]
		if !(perWidth > 0) {
			perWidth = math.NaN()
		}
		for i, v := range x {
			z := (v - centre) * perWidth
			out[i] = -0.5 * z * z
		}
		kernel.Exps(out, out)
	},
	slopes: func(out [][]float64, shape, x []float64, _, height float64, b []float64) {
		centre := b[1]
		perWidth := 1 / b[2]
		steepness := height / b[2]
		inCentre, inWidth := out[0][:len(x)], out[1][:len(x)]
		shape = shape[:len(x)]
		for i, v := range x {
			z := (v - centre) * perWidth
			inCentre[i] = steepness * shape[i] * z
			inWidth[i] = inCentre[i] * z
		}
	},
	reach:   func(g guess) (from, to float64) { return g.b[0] - 5*g.b[1], g.b[0] + 5*g.b[1] },
	guesses: peakGuesses,
}

// peakGuesses returns a run of centres for each of a falling series of widths.
// The centres are about a width apart, wherever a peak of that width would span more than one point.
func peakGuesses(s *sketch) (all []guess) {
	const (
		narrowing  = 1.8 // from one width to the next
		mostWidths = 35  // which reach down to about 1e-9 of the range
		spacing    = 0.7 // the least between centres, in widths
		widestGap  = 2.5 // between the points at a centre, in widths
	)
	width := s.width()
	for range mostWidths {
		first := len(all)
		last := math.Inf(-1)
		try := func(centre, gap float64) {
			if centre >= last+spacing*width && gap < widestGap*width {
				all = append(all, guess{b: [2]float64{centre, width}, follows: len(all) > first})
				last = centre
			}
		}
		try(s.x[0]-width, s.x[1]-s.x[0])
		for i, x := range s.x[1:] {
			if gap := x - s.x[i]; gap > 0 {
				try(s.x[i], gap)
				try(x-gap/2, gap)
				try(x, gap)
			}
		}
		try(s.most()+width, s.most()-s.x[len(s.x)-2])
		if len(all) == first {
			break
		}
		width /= narrowing
	}
	return all
}

// FitGaussianOffset fits a peak, or with a negative height a dip, on a baseline:
//
//	y = height·exp(−((x − centre)/width)²/2) + offset
func FitGaussianOffset(x, y []float64, opts ...Option) (*Result, error) {
	return fitFamily("nonlinear.FitGaussianOffset", x, y, opts, gaussianOffset)
}

var gaussianOffset = gaussian.withOffset()

// FitMichaelisMenten fits y = limit·x/(half + x), for x of 0 or more. The parameters are also called Vmax and Km.
func FitMichaelisMenten(x, y []float64, opts ...Option) (*Result, error) {
	return fitFamily("nonlinear.FitMichaelisMenten", x, y, opts, &michaelisMenten)
}

var michaelisMenten = family{
	name:     "Michaelis-Menten",
	names:    []string{"limit", "half"},
	equation: "limit·x/(half + x)",
	ratios:   true,
	positive: []int{1},
	places:   []int{1},

	shape: func(out, x []float64, _ float64, b []float64) {
		for i, v := range x {
			out[i] = v / (b[1] + v)
		}
	},
	slopes: func(out [][]float64, shape, x []float64, _, height float64, b []float64) {
		for i, v := range x {
			out[0][i] = -height * shape[i] / (b[1] + v)
		}
	},
	guesses: func(s *sketch) []guess {
		return appendRun(make([]guess, 0, 32), s.leastAbove0()/30, s.most()*30, 1.5, 0)
	},
}

// FitDoseResponse fits the four-parameter logistic curve, for doses x of 0 or more:
//
//	y = bottom + (top − bottom)/(1 + (half/x)^slope)
//
// The coefficients are bottom, top, half and slope. Half is also called EC50 or IC50.
// The top is above the bottom, so a curve that falls has a negative slope,
// unless bounds or fixed values rule that out.
func FitDoseResponse(x, y []float64, opts ...Option) (*Result, error) {
	return fitFamily("nonlinear.FitDoseResponse", x, y, opts, &doseResponse)
}

var doseResponse = family{
	name:     "dose-response",
	names:    []string{"bottom", "top", "half", "slope"},
	equation: "bottom + (top - bottom)/(1 + (half/x)^slope)",
	ratios:   true,
	offset:   true,
	plateaus: true,
	signed:   map[int]float64{2: 1e12, 3: 1e3},
	positive: []int{2},
	places:   []int{2},

	shape: func(out, x []float64, _ float64, b []float64) {
		half, slope := b[1], b[2]
		if !(half > 0) { // there is no such curve
			half, slope = 1, math.NaN()
		}
		for i, v := range kernel.LogRatios(out, x, half) {
			out[i] = -slope * v
		}
		kernel.Exps(out, out)
		for i, v := range out {
			out[i] = 1 / (1 + v)
		}
	},
	slopes: func(out [][]float64, shape, x []float64, _, height float64, b []float64) {
		inHalf, inSlope := out[0][:len(x)], out[1]
		perHalf := -b[2] / b[1]
		for i, v := range kernel.LogRatios(inSlope, x, b[1]) {
			steepness := height * shape[i] * (1 - shape[i])
			inHalf[i] = steepness * perHalf
			inSlope[i] = 0
			if steepness != 0 { // as v is infinite at a dose of 0
				inSlope[i] = steepness * v
			}
		}
	},
	guesses: func(s *sketch) (all []guess) {
		least := s.leastAbove0()
		span := max(kernel.LogRatio(s.most(), least), 0.01)
		margin := kernel.Exp(min(span/4, 3))
		for slope := 2 / span; slope < 300/span; slope *= 2.2 {
			factor := kernel.Exp(max(0.7/slope, span/40))
			all = appendRun(all, least/margin, s.most()*margin, factor, slope)
			all = appendRun(all, least/margin, s.most()*margin, factor, -slope)
		}
		return all
	},
}
