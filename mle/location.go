package mle

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
)

// These families move and stretch one shape, in x or in ln x.

// A shape is such a distribution at the location 0 and the scale 1.
type shape interface {
	law
	meanOfExp(scale float64) float64 // of exp(scale·Z)
}

// A moved is a shape at z = (y − location)/scale, where y is x − centre or, for logs, ln(x/centre).
type moved struct {
	shape
	logs                    bool
	centre, location, scale float64
}

func (m *moved) z(x float64) float64 {
	if m.logs {
		return (kernel.LogRatio(x, m.centre) - m.location) / m.scale
	}
	return ((x - m.centre) - m.location) / m.scale
}

func (m *moved) x(z float64) float64 {
	if m.logs {
		return m.centre * kernel.Exp(m.location+m.scale*z)
	}
	return m.centre + (m.location + m.scale*z)
}

func (m *moved) logDensity(x float64) float64 {
	v := m.shape.logDensity(m.z(x)) - kernel.Log(m.scale)
	if m.logs {
		v -= kernel.Log(x)
	}
	return v
}

func (m *moved) logTails(x float64) (below, above float64) { return m.shape.logTails(m.z(x)) }
func (m *moved) quantile(p float64) float64                { return m.x(m.shape.quantile(p)) }
func (m *moved) draw(r *rand.Rand) float64                 { return m.x(m.shape.draw(r)) }

func (m *moved) mean() float64 {
	if m.logs {
		return m.x(0) * m.meanOfExp(m.scale)
	}
	return m.x(m.shape.mean())
}

// studentShape is Student's t, which is normal for a df of +Inf.
type studentShape struct{ df float64 }

var normalShape = studentShape{math.Inf(1)}

// top is the log density at 0, less that of the normal.
func (s studentShape) top() float64 {
	a := s.df / 2
	return (a*math.Log1p(0.5/a) - 0.5) + (dist.Stirling(a+0.5) - dist.Stirling(a))
}

func (s studentShape) logDensity(z float64) float64 {
	if s == normalShape {
		return -z*z/2 - halfLn2Pi
	}
	if math.Abs(z) > 1e100 {
		return s.top() - halfLn2Pi - (s.df+1)*kernel.Log(math.Abs(z)/math.Sqrt(s.df))
	}
	return s.top() - halfLn2Pi - (s.df+1)/2*math.Log1p(z*z/s.df)
}

func (s studentShape) logTails(z float64) (below, above float64) { return dist.StudentLogs(z, s.df) }
func (s studentShape) meanOfExp(scale float64) float64           { return kernel.Exp(scale * scale / 2) }

func (s studentShape) quantile(p float64) float64 {
	if p == 0.5 {
		return 0
	}
	return math.Copysign(dist.Beyond(2*min(p, 1-p), s.df), p-0.5)
}

func (s studentShape) mean() float64 {
	if s.df <= 1 {
		return math.NaN()
	}
	return 0
}

func (s studentShape) draw(r *rand.Rand) float64 {
	if s == normalShape {
		return r.NormFloat64()
	}
	return r.NormFloat64() / math.Sqrt(drawGamma(r, s.df/2)/(s.df/2))
}

// extremeShape has P(Z ≤ z) = exp(−e^−L), for L = ln(1 + ξz)/ξ.
type extremeShape struct{ xi float64 }

// level returns L, which is infinite beyond the end of the support.
func (e extremeShape) level(z float64) float64 {
	if math.Abs(e.xi) < 1e-100 {
		return z
	}
	return math.Log1p(max(e.xi*z, -1)) / e.xi
}

func (e extremeShape) from(level float64) float64 {
	if math.Abs(e.xi) < 1e-100 {
		return level
	}
	return math.Expm1(e.xi*level) / e.xi
}

func (e extremeShape) logDensity(z float64) float64 {
	l := e.level(z)
	if math.IsInf(l, 0) {
		return math.Inf(-1)
	}
	return -(1+e.xi)*l - kernel.Exp(-l)
}

func (e extremeShape) logTails(z float64) (below, above float64) {
	l := e.level(z)
	if below = -kernel.Exp(-l); l > 40 {
		return below, -l
	}
	return below, logOneLess(below)
}

func (e extremeShape) quantile(p float64) float64 { return e.from(-kernel.Log(-kernel.Log(p))) }
func (e extremeShape) draw(r *rand.Rand) float64  { return e.from(-kernel.Log(r.ExpFloat64())) }
func (e extremeShape) meanOfExp(float64) float64  { return math.NaN() }

func (e extremeShape) mean() float64 {
	const euler, zeta3 = 0.5772156649015329, 1.2020569031595942
	if e.xi >= 1 {
		return math.Inf(1)
	} else if math.Abs(e.xi) < 1e-4 { // ln Γ(1 − ξ)/ξ, by its series
		return e.from(euler + e.xi*(math.Pi*math.Pi/12+e.xi*zeta3/3))
	}
	return (math.Gamma(1-e.xi) - 1) / e.xi
}

// leastShape is that of ln E, for E exponential: the mirror image of the extreme shape with ξ = 0.
type leastShape struct{}

func (leastShape) logDensity(z float64) float64    { return extremeShape{}.logDensity(-z) }
func (leastShape) quantile(p float64) float64      { return kernel.Log(-math.Log1p(-p)) }
func (leastShape) draw(r *rand.Rand) float64       { return kernel.Log(r.ExpFloat64()) }
func (leastShape) mean() float64                   { return -extremeShape{}.mean() }
func (leastShape) meanOfExp(scale float64) float64 { return math.Gamma(1 + scale) }

func (leastShape) logTails(z float64) (below, above float64) {
	above, below = extremeShape{}.logTails(-z)
	return below, above
}

// logsOf returns ln(x/centre) for each value.
func (s *sample) logsOf(b batch, centre float64) batch {
	return s.mapped(b, func(out, x []float64) { kernel.LogRatios(out, x, centre) })
}

func (s *sample) plainSum(b batch) float64 {
	return s.sum(b, func(out, x []float64) { copy(out, x) }).Hi
}

// logMoments returns the geometric mean, and the standard deviation of ln x.
func (s *sample) logMoments(b batch) (centre, sd float64) {
	if len(b.x) == 0 {
		return 1, 1
	}
	mean, sd := moments(s.logsOf(b, b.x[0]))
	if math.Abs(mean) > 700 {
		return kernel.Exp(kernel.Log(b.x[0]) + mean), sd
	}
	return b.x[0] * kernel.Exp(mean), sd
}

// normalLikelihood is that of y, for a normal distribution whose sd is about the unit, and whose mean is about the centre.
func (s *sample) normalLikelihood(y, beyond batch, centre, unit float64) (func([]float64) dd.Num, float64) {
	var sums [2]float64
	for k := range sums {
		sums[k] = s.sum(y, func(out, x []float64) {
			for i, v := range x {
				out[i] = (v - centre) / unit
			}
			if k == 1 {
				kernel.Times(out, out, out)
			}
		}).Hi
	}
	w := s.exactWeight
	var mean, per float64
	survivals := func(out, x []float64) {
		for i, v := range x {
			out[i] = math.Erfc(((v-centre)/unit-mean)*per/math.Sqrt2) / 2
		}
		kernel.Logs(out, out)
		for i, v := range out {
			if v < -500 {
				_, out[i] = normalShape.logTails(((x[i]-centre)/unit - mean) * per)
			}
		}
	}
	return func(theta []float64) dd.Num {
		mean, per = theta[0], kernel.Exp(-theta[1])
		return dd.Sum(-w*theta[1], -(sums[1]+mean*(w*mean-2*sums[0]))*per*per/2).Add(s.sum(beyond, survivals))
	}, -w * (halfLn2Pi + kernel.Log(unit))
}

var normal = kind{name: "normal", names: []string{"mean", "sd"}, positive: []bool{false, true}, support: everywhere, withBeyond: true,
	guess: func(_ *sample, typical batch) frame {
		mean, sd := moments(typical)
		return frame{mean, [3]float64{mean}, [3]float64{sd, sd}}
	},
	at: func(f *frame, theta []float64) law {
		return &moved{normalShape, false, f.centre, f.units[0] * theta[0], f.units[1] * kernel.Exp(theta[1])}
	},
	exact: func(s *sample, f *frame) (func([]float64) dd.Num, float64) {
		return s.normalLikelihood(s.exact, s.beyond, f.centre, f.units[0])
	},
}

var logNormal = kind{name: "log-normal", names: []string{"mean", "sd"}, positive: []bool{false, true}, support: above0, withBeyond: true,
	guess: func(s *sample, typical batch) frame {
		centre, sd := s.logMoments(typical)
		return frame{centre, [3]float64{kernel.Log(centre)}, [3]float64{sd, sd}}
	},
	at: func(f *frame, theta []float64) law {
		return &moved{normalShape, true, f.centre, f.units[0] * theta[0], f.units[1] * kernel.Exp(theta[1])}
	},
	exact: func(s *sample, f *frame) (func([]float64) dd.Num, float64) {
		y := s.logsOf(s.exact, f.centre)
		varying, constant := s.normalLikelihood(y, s.logsOf(s.beyond, f.centre), 0, f.units[0])
		return varying, constant - s.plainSum(y) - s.exactWeight*f.origins[0]
	},
}

var weibull = kind{name: "Weibull", names: []string{"shape", "scale"}, positive: []bool{true, true}, support: above0, withBeyond: true,
	guess: func(s *sample, typical batch) frame {
		typical = typical.thinned()
		centre, sd := s.logMoments(typical)
		shape, failed := math.Pi/math.Sqrt(6)/sd, s.weight-s.sum(s.beyond, func(out, _ []float64) { copy(out, kernel.Ones) }).Hi
		if failed < s.weight/2 { // the spread is then that of the censoring, and the failures say more
			if _, sd := s.logMoments(s.exact.thinned()); len(s.exact.x) > 1 {
				shape = min(shape, 1/sd)
			}
		}
		// For that shape, this is the best scale.
		y, top := s.logsOf(typical, centre), math.Inf(-1)
		for _, v := range y.x {
			top = max(top, v)
		}
		scale := centre * kernel.Exp(top+kernel.Log(s.powers(y, shape, top)/max(failed, 1e-9*s.weight))/shape)
		return frame{centre: scale, units: [3]float64{shape, scale}}
	},
	at: func(f *frame, theta []float64) law {
		return &moved{leastShape{}, true, f.centre, theta[1], kernel.Exp(-theta[0]) / f.units[0]}
	},
	exact: func(s *sample, f *frame) (func([]float64) dd.Num, float64) {
		y, beyond, top := s.logsOf(s.exact, f.centre), s.logsOf(s.beyond, f.centre), kernel.LogRatio(max(s.most, 1e-300), f.centre)
		w, sum := s.exactWeight, s.plainSum(y)
		var known [16]struct{ shape, powers float64 } // differences come back to the same few shapes
		next := 0
		return func(theta []float64) dd.Num {
			k := f.units[0] * kernel.Exp(theta[0])
			i := 0
			for i < len(known) && known[i].shape != k {
				i++
			}
			if i == len(known) {
				i, next = next, (next+1)%len(known)
				known[i].shape, known[i].powers = k, s.powers(y, k, top)+s.powers(beyond, k, top)
			}
			return dd.Sum(w*theta[0], k*(sum-w*theta[1])).Plus(-known[i].powers * kernel.Exp(k*(top-theta[1])))
		}, w*(kernel.Log(f.units[0])-kernel.Log(f.centre)) - sum
	},
}

// powers returns Σ w·exp(k·(y − top)).
func (s *sample) powers(y batch, k, top float64) float64 {
	return s.sum(y, func(out, x []float64) {
		clear(out)
		kernel.AddScaled(out, -k*top, kernel.Ones)
		kernel.AddScaled(out, k, x)
		kernel.Exps(out, out)
	}).Hi
}

var exponential = kind{name: "exponential", names: []string{"rate"}, positive: []bool{true}, support: above0, withBeyond: true,
	guess: func(s *sample, typical batch) frame {
		mean, _ := moments(typical)
		mean *= s.weight / cmp.Or(s.exactWeight, s.weight)
		return frame{centre: mean, units: [3]float64{1 / mean}}
	},
	at: func(f *frame, theta []float64) law { return &moved{leastShape{}, true, f.centre, -theta[0], 1} },
	exact: func(s *sample, f *frame) (func([]float64) dd.Num, float64) {
		scaled := func(out, x []float64) {
			for i, v := range x {
				out[i] = v / f.centre
			}
		}
		time := s.sum(s.exact, scaled).Add(s.sum(s.beyond, scaled))
		return func(theta []float64) dd.Num { return time.Times(-kernel.Exp(theta[0])).Plus(s.exactWeight * theta[0]) }, -s.exactWeight * kernel.Log(f.centre)
	},
}

// logsOfOnePlus replaces each v with ln(1 + v).
func logsOfOnePlus(values []float64) {
	logs := blocks.Get().(*[kernel.Rows]float64)
	defer blocks.Put(logs)
	for i, v := range values {
		logs[i] = 1 + v
	}
	kernel.Logs(logs[:], logs[:len(values)])
	for i, v := range values {
		values[i] = logs[i] + (v-((1+v)-1))/(1+v)
	}
}

var student = kind{name: "Student t", names: []string{"df", "location", "scale"}, positive: []bool{true, false, true}, support: everywhere, limit: "normal",
	floors: []float64{-6, math.Inf(-1), -25}, retries: [][]float64{{-1.4, 0, -0.4}, {1.5, 0, 0.5}},
	guess: func(_ *sample, typical batch) frame {
		median, spread := quartiles(typical)
		return frame{median, [3]float64{1: median}, [3]float64{4, spread / 1.5, spread / 1.5}}
	},
	at: func(f *frame, theta []float64) law {
		s := studentShape{f.units[0] * kernel.Exp(theta[0])}
		if s.df > 1e18 {
			s = normalShape
		}
		return &moved{s, false, f.centre, f.units[1] * theta[1], f.units[2] * kernel.Exp(theta[2])}
	},
	exact: func(s *sample, f *frame) (func([]float64) dd.Num, float64) {
		var location, per float64
		terms := func(out, x []float64) {
			for i, v := range x {
				z := ((v - f.centre) - location) * per
				out[i] = z * z
			}
			logsOfOnePlus(out)
		}
		return func(theta []float64) dd.Num {
			t := studentShape{f.units[0] * kernel.Exp(theta[0])}
			location, per = f.units[1]*theta[1], kernel.Exp(-theta[2])/f.units[2]/math.Sqrt(t.df)
			return s.sum(s.exact, terms).Times(-(t.df + 1) / 2).Plus(s.exactWeight * t.top()).Plus(-s.exactWeight * theta[2])
		}, -s.exactWeight * (halfLn2Pi + kernel.Log(f.units[2]))
	},
}

// Below ξ = −1 the likelihood has no bound.
var gev = kind{name: "GEV", names: []string{"location", "scale", "xi"}, positive: []bool{false, true, false}, support: everywhere,
	floors: []float64{math.Inf(-1), -25, -1}, retries: [][]float64{{0, 2, 0}, {0, 0.5, 0.3}, {0, 1, -0.3}, {0, 8, 0}},
	guess: func(_ *sample, typical batch) frame {
		median, spread := quartiles(typical)
		return frame{median - spread/4, [3]float64{median - spread/4}, [3]float64{spread / 1.4, spread / 1.4, 1}}
	},
	at: func(f *frame, theta []float64) law {
		return &moved{extremeShape{theta[2]}, false, f.centre, f.units[0] * theta[0], f.units[1] * kernel.Exp(theta[1])}
	},
	exact: func(s *sample, f *frame) (func([]float64) dd.Num, float64) {
		var location, per, xi float64
		terms := func(out, x []float64) {
			for i, v := range x {
				out[i] = ((v - f.centre) - location) * per * xi
			}
			logsOfOnePlus(out)
			powers := blocks.Get().(*[kernel.Rows]float64)
			defer blocks.Put(powers)
			for i, v := range out {
				powers[i] = -v / xi
			}
			kernel.Exps(out, powers[:len(out)])
			kernel.AddScaled(out, -1-xi, powers[:])
		}
		return func(theta []float64) dd.Num {
			location, per, xi = f.units[0]*theta[0], kernel.Exp(-theta[1])/f.units[1], cmp.Or(theta[2], 1e-100)
			return s.sum(s.exact, terms).Plus(s.exactWeight * theta[1]).Neg()
		}, -s.exactWeight * kernel.Log(f.units[1])
	},
}
