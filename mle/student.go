package mle

import (
	"math"
	"math/rand/v2"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
)

var studentModel = model{
	name:        "Student t",
	names:       []string{"df", "location", "scale"},
	positive:    []bool{true, false, true},
	support:     wholeLine,
	level:       1,
	limit:       "normal",
	floors:      []float64{-6, math.Inf(-1), -25},
	otherStarts: [][]float64{{-1.4, 0, -0.4}, {1.5, 0, 0.5}}, // a df of about 1, and of about 18
	guess: func(_ *sample, typical batch) frame {
		const df, quartileRange = 4, 1.5 // the second is that of the standard law with this df
		median, spread := quartiles(typical)
		scale := spread / quartileRange
		return frame{centre: median, origins: [3]float64{1: median}, units: [3]float64{df, scale, scale}}
	},
	at: func(f *frame, theta []float64) law {
		standard := standardStudent{f.units[0] * kernel.Exp(theta[0])}
		if standard.df > 1e18 { // normal, to within rounding
			standard = standardNormal
		}
		return &locationScale{
			standard: standard,
			centre:   f.centre,
			location: f.units[1] * theta[1],
			scale:    f.units[2] * kernel.Exp(theta[2]),
		}
	},
	exact: studentLikelihood,
}

func studentLikelihood(s *sample, f *frame) (logLikelihood, float64) {
	var location, perScale float64    // at the latest θ, with √df taken into the scale
	terms := func(out, x []float64) { // ln(1 + z²/df)
		for i, v := range x {
			z := ((v - f.centre) - location) * perScale
			out[i] = z * z
		}
		log1ps(out)
	}
	sum := s.smoothSum(terms)
	w := s.exactWeight
	varying := func(theta []float64) dd.Num {
		t := standardStudent{f.units[0] * kernel.Exp(theta[0])}
		location = f.units[1] * theta[1]
		perScale = kernel.Exp(-theta[2]) / f.units[2] / math.Sqrt(t.df)
		return sum(-(t.df + 1) / 2).Plus(w * t.peak()).Plus(-w * theta[2])
	}
	return varying, -w * (halfLn2Pi + kernel.Log(f.units[2]))
}

// standardStudent is Student's t distribution, which is normal for a df of +Inf.
type standardStudent struct{ df float64 }

var standardNormal = standardStudent{math.Inf(1)}

// peak returns the log density at 0, less that of the normal.
func (s standardStudent) peak() float64 {
	a := s.df / 2
	return (a*math.Log1p(0.5/a) - 0.5) + (dist.StirlingRemainder(a+0.5) - dist.StirlingRemainder(a))
}

func (s standardStudent) logDensity(z float64) float64 {
	if s == standardNormal {
		return -z*z/2 - halfLn2Pi
	}
	if math.Abs(z) > 1e100 { // z² could overflow
		return s.peak() - halfLn2Pi - (s.df+1)*kernel.Log(math.Abs(z)/math.Sqrt(s.df))
	}
	return s.peak() - halfLn2Pi - (s.df+1)/2*math.Log1p(z*z/s.df)
}

func (s standardStudent) logTails(z float64) (below, above float64) {
	return dist.StudentLogTails(z, s.df)
}

// meanOfExp is right only for the normal, as no other df is used on a log scale.
func (s standardStudent) meanOfExp(scale float64) float64 { return kernel.Exp(scale * scale / 2) }

func (s standardStudent) quantile(p float64) float64 {
	if p == 0.5 {
		return 0
	}
	return math.Copysign(dist.Beyond(2*min(p, 1-p), s.df), p-0.5)
}

func (s standardStudent) mean() float64 {
	if s.df <= 1 {
		return math.NaN()
	}
	return 0
}

func (s standardStudent) draw(r *rand.Rand) float64 {
	if s == standardNormal {
		return r.NormFloat64()
	}
	return r.NormFloat64() / math.Sqrt(drawGamma(r, s.df/2)/(s.df/2))
}
