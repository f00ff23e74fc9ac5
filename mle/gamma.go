package mle

import (
	"math"
	"math/rand/v2"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
)

// The gamma and the beta are written in t = ln(x/mean), where their log densities are a peak less a shape times gap(t). Nothing then cancels, however large the shape.

// gaps holds the means of eᵗ − 1 and of gap(t), for t = ln(x/centre). Those give the mean gap about any other centre.
type gaps struct{ excess, gap float64 }

func (s *sample) gapsOf(b batch, weight float64, logs func(out, x []float64)) (g gaps) {
	if weight == 0 {
		return g
	}
	t := s.mapped(b, logs)
	g.gap = s.sum(t, func(out, x []float64) {
		for i, v := range x {
			out[i] = gap(v)
		}
	}).Hi / weight
	g.excess = g.gap + s.plainSum(t)/weight
	return g
}

// about returns the mean of gap(t − u).
func (g gaps) about(u float64) float64 { return g.gap + g.excess*math.Expm1(-u) + gap(-u) }

func (g gaps) meanLog() float64 { return g.excess - g.gap }

// gapsAbout takes the values about a centre that is near their mean. The product of many values needs only one logarithm, and will do if they are spread out.
func (s *sample) gapsAbout(b batch, weight, centre float64) gaps {
	if b.w == nil && len(b.x) > kernel.Rows {
		logs, sum := total(len(b.x), 1<<15, s.goroutines, func(from, to int) (float64, float64) {
			return kernel.SumOfLogs(b.x[from:to]), kernel.Inner(b.x[from:to], kernel.Ones)
		})
		g := gaps{excess: sum/weight/centre - 1}
		if g.gap = g.excess - logs.Div(dd.Of(weight)).Sub(dd.Of(centre).Log()).Hi; dd.Finite(g.gap) && g.gap > 1e-3*(1+math.Abs(kernel.Log(centre))) {
			return g
		}
	}
	return s.gapsOf(b, weight, func(out, x []float64) { kernel.LogRatios(out, x, centre) })
}

type gammaLaw struct{ shape, centre, shift float64 } // the mean is centre·exp(shift)

func (g *gammaLaw) t(x float64) float64 { return kernel.LogRatio(x, g.centre) - g.shift }
func (g *gammaLaw) logDensity(x float64) float64 {
	return peak(g.shape) - g.shape*gap(g.t(x)) - kernel.Log(x)
}
func (g *gammaLaw) logTails(x float64) (below, above float64) { return dist.GammaLogs(g.shape, g.t(x)) }
func (g *gammaLaw) mean() float64                             { return g.centre * kernel.Exp(g.shift) }
func (g *gammaLaw) draw(r *rand.Rand) float64 {
	return max(drawGamma(r, g.shape)/g.shape*g.mean(), math.SmallestNonzeroFloat64)
}
func (g *gammaLaw) quantile(float64) float64 { return math.NaN() }

var gamma = kind{name: "gamma", names: []string{"shape", "scale"}, positive: []bool{true, true}, support: above0, mix: +1,
	guess: func(_ *sample, typical batch) frame {
		mean, sd := moments(typical.thinned())
		shape := (mean / sd) * (mean / sd)
		return frame{centre: mean, units: [3]float64{shape, mean / shape}}
	},
	at: func(f *frame, theta []float64) law {
		return &gammaLaw{f.units[0] * kernel.Exp(theta[0]), f.centre, theta[1]}
	},
	exact: func(s *sample, f *frame) (func([]float64) dd.Num, float64) {
		g, w := s.gapsAbout(s.exact, s.exactWeight, f.centre), s.exactWeight
		return func(theta []float64) dd.Num {
			k := f.units[0] * kernel.Exp(theta[0])
			return dd.Sum(theta[0]/2-dist.Stirling(k), -k*g.about(theta[1])).Times(w)
		}, w * (kernel.Log(f.units[0])/2 - halfLn2Pi - g.meanLog() - kernel.Log(f.centre))
	},
}

type betaLaw struct {
	a, b, centre float64
	up, down     float64 // ln(mean/centre), and the same for 1 less each
}

func newBeta(f *frame, theta []float64) betaLaw {
	down := -math.Log1p(f.centre * math.Expm1(theta[1]))
	return betaLaw{f.units[0] * kernel.Exp(theta[0]), f.units[1] * kernel.Exp(theta[0]-theta[1]), f.centre, theta[1] + down, down}
}

// logRest returns ln((1 − x)/(1 − centre)).
func logRest(x, centre float64) float64 {
	if d := (centre - x) / (1 - centre); d > -0.5 {
		return math.Log1p(d)
	}
	return kernel.Log((1 - x) / (1 - centre))
}

func (l betaLaw) peak() float64 { return peak(l.a) + peak(l.b) - peak(l.a+l.b) }

func (l betaLaw) logDensity(x float64) float64 {
	return l.peak() - l.a*gap(kernel.LogRatio(x, l.centre)-l.up) - l.b*gap(logRest(x, l.centre)-l.down) - kernel.Log(x) - math.Log1p(-x)
}

func (l betaLaw) logTails(x float64) (below, above float64) {
	return dist.BetaLogs(l.a, l.b, x, dd.Sum(1, -x))
}
func (l betaLaw) quantile(float64) float64 { return math.NaN() }
func (l betaLaw) mean() float64            { return l.a / (l.a + l.b) }
func (l betaLaw) draw(r *rand.Rand) float64 {
	return max(math.SmallestNonzeroFloat64, min(drawBeta(r, l.a, l.b), 1-dd.U))
}

var beta = kind{name: "beta", names: []string{"a", "b"}, positive: []bool{true, true}, support: stretch{hi: 1}, mix: -1,
	guess: func(_ *sample, typical batch) frame {
		mean, sd := moments(typical.thinned())
		sum := max((mean/sd)*((1-mean)/sd)-1, 0.1)
		return frame{centre: mean, units: [3]float64{sum * mean, sum * (1 - mean)}}
	},
	at: func(f *frame, theta []float64) law { return newBeta(f, theta) },
	exact: func(s *sample, f *frame) (func([]float64) dd.Num, float64) {
		w := s.exactWeight
		up, down := s.gapsAbout(s.exact, w, f.centre), s.gapsOf(s.exact, w, func(out, x []float64) {
			for i, v := range x {
				out[i] = logRest(v, f.centre)
			}
		})
		return func(theta []float64) dd.Num {
			l := newBeta(f, theta)
			return dd.Sum(l.peak(), -l.a*up.about(l.up)-l.b*down.about(l.down)).Times(w)
		}, -w * (up.meanLog() + down.meanLog() + kernel.Log(f.centre) + math.Log1p(-f.centre))
	},
}
