package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/plot"
	"github.com/lsq/lsq/robust"
)

// calls lists the rows of the sweep.
func calls() []call {
	return slices.Concat(linearCalls(), curveCalls(), streamCalls(), glmCalls(), robustCalls(), nonlinearCalls(), mleCalls())
}

// A fitter makes a fit of type R from a sample.
type fitter[R any] func(s *sample, opts ...lsq.Option) (R, error)

// options makes each option that the sweep tries, by name.
var options = map[string]func(s *sample) lsq.Option{
	"Weights":        func(s *sample) lsq.Option { return lsq.Weights(s.weights) },
	"Sigmas":         func(s *sample) lsq.Option { return lsq.Sigmas(s.weights) },
	"Counts":         func(s *sample) lsq.Option { return lsq.Counts(s.counts) },
	"SkipMissing":    func(*sample) lsq.Option { return lsq.SkipMissing() },
	"DropDependent":  func(*sample) lsq.Option { return lsq.DropDependent() },
	"ThroughOrigin":  func(*sample) lsq.Option { return lsq.ThroughOrigin() },
	"Ridge":          func(*sample) lsq.Option { return lsq.Ridge(1) },
	"Bounds":         func(*sample) lsq.Option { return lsq.Bounds([]float64{0, 0, 0.1, 0}, nil) },
	"Clusters":       func(s *sample) lsq.Option { return lsq.Clusters(s.clusters) },
	"UnequalSpread":  func(*sample) lsq.Option { return lsq.UnequalSpread() },
	"Autocorrelated": func(s *sample) lsq.Option { return lsq.Autocorrelated(int(math.Sqrt(float64(s.n)))) },
	"Independent":    func(*sample) lsq.Option { return lsq.Independent() },
	"Seasons":        func(*sample) lsq.Option { return lsq.Seasons(24 * time.Hour) },
	"Exposure":       func(s *sample) lsq.Option { return glm.Exposure(s.weights) },
	"Overdispersed":  func(*sample) lsq.Option { return glm.Overdispersed() },
	"Firth":          func(*sample) lsq.Option { return glm.Firth() },
	"Profile":        func(*sample) lsq.Option { return mle.Profile(0.95) },
	"HuberLoss":      func(*sample) lsq.Option { return nonlinear.HuberLoss(1) },
	"CauchyLoss":     func(*sample) lsq.Option { return nonlinear.CauchyLoss(1) },
	"Censored":       func(s *sample) lsq.Option { return mle.Censored(s.running) },
	"Truncated":      func(*sample) lsq.Option { return mle.Truncated(0, 50) },
	"Between": func(s *sample) lsq.Option {
		return mle.Between(fill(s.n, func(i int) float64 { return s.y[i] + 0.5 }))
	},
}

// with returns the calls that make the fit: plainly, and with each of the named options.
func (f fitter[R]) with(name string, optionNames ...string) []call {
	calls := []call{{name, func(s *sample) func() error {
		return func() error { return errorOf(f(s, s.context)) }
	}}}
	for _, optionName := range optionNames {
		calls = append(calls, call{name + " with " + optionName, func(s *sample) func() error {
			option := options[optionName](s)
			return func() error { return errorOf(f(s, s.context, option)) }
		}})
	}
	return calls
}

// then returns the call that uses a finished fit.
func (f fitter[R]) then(name string, use func(s *sample, fit R) error) call {
	return call{name, func(s *sample) func() error {
		fit, err := f(s, s.context)
		if err != nil {
			return nil
		}
		return func() error { return use(s, fit) }
	}}
}

// reported returns the calls that print and save a finished fit.
func (f fitter[R]) reported(name string) []call {
	return []call{
		f.then(name+" String", func(_ *sample, fit R) error { return errorOf(fmt.Fprint(io.Discard, fit)) }),
		f.then(name+" MarshalJSON", func(_ *sample, fit R) error { return errorOf(json.Marshal(fit)) }),
	}
}

func errorOf[T any](_ T, err error) error { return err }

func errorOfPair[T any](_, _ T, err error) error { return err }

func errorOfInverse(_, _, _ float64, err error) error { return err }

// linear returns the fitter of a design that has some more terms.
func linear(more func(s *sample, d *lsq.Design) *lsq.Design) fitter[*lsq.Result] {
	return func(s *sample, opts ...lsq.Option) (*lsq.Result, error) {
		return lsq.Fit(more(s, s.design.Clone()), s.y, opts...)
	}
}

func linearCalls() []call {
	fit := linear(func(_ *sample, d *lsq.Design) *lsq.Design { return d })
	return slices.Concat(
		fit.with("Fit", "Weights", "Sigmas", "Counts", "SkipMissing", "DropDependent", "Ridge", "Bounds",
			"Clusters", "UnequalSpread", "Autocorrelated"),
		linear(func(s *sample, d *lsq.Design) *lsq.Design { return d.Power("a", s.x, 2) }).with("Power"),
		linear(func(s *sample, d *lsq.Design) *lsq.Design { return d.Func("ln a", s.x, math.Log) }).with("Func"),
		linear(func(s *sample, d *lsq.Design) *lsq.Design { return d.Factor("g", s.groups) }).
			with("Factor", "SkipMissing", "Clusters", "UnequalSpread"),
		linear(func(s *sample, d *lsq.Design) *lsq.Design { return d.Factor("g", s.groups).Interaction("a", "g") }).
			with("Interaction"),
		linear(func(s *sample, d *lsq.Design) *lsq.Design { return d.Absorb("g", s.clusters) }).
			with("Absorb", "Weights", "Clusters", "UnequalSpread"),
		linear(func(s *sample, d *lsq.Design) *lsq.Design { return d.Spline("s", s.weights, 4) }).with("Spline", "Counts"),
		linear(func(s *sample, d *lsq.Design) *lsq.Design { return d.Harmonics("h", s.x, 7, 2) }).with("Harmonics"),
		fit.reported("Fit"),
		[]call{
			fit.then("Predict", func(s *sample, r *lsq.Result) error { return errorOf(r.Predict(s.design)) }),
			fit.then("Residuals", func(s *sample, r *lsq.Result) error { return errorOf(r.Residuals(s.design, s.y)) }),
			fit.then("Diagnose", func(s *sample, r *lsq.Result) error { return errorOf(r.Diagnose(s.design, s.y)) }),
			fit.then("PredictionIntervals", func(s *sample, r *lsq.Result) error {
				return errorOfPair(r.PredictionIntervals(s.design, 0.95))
			}),
			fit.then("TestTerm", func(_ *sample, r *lsq.Result) error { return errorOf(r.TestTerm("a")) }),
			fit.then("Combine", func(_ *sample, r *lsq.Result) error { return errorOf(r.Combine([]float64{1, 2, 3, 4})) }),
			{"NormalMLE", func(s *sample) func() error { return func() error { return errorOf(lsq.NormalMLE(s.y)) } }},
			{"PoissonMLE", func(s *sample) func() error { return func() error { return errorOf(lsq.PoissonMLE(s.counts)) } }},
		},
	)
}

// againstX returns the fitter of y against x.
func againstX[R any](fit func(x, y []float64, opts ...lsq.Option) (R, error)) fitter[R] {
	return func(s *sample, opts ...lsq.Option) (R, error) { return fit(s.x, s.y, opts...) }
}

func curveCalls() []call {
	line := againstX(lsq.FitLine)
	cubic := againstX(func(x, y []float64, opts ...lsq.Option) (*lsq.Polynomial, error) {
		return lsq.FitPolynomial(x, y, 3, opts...)
	})
	trend := fitter[*lsq.Trend](func(s *sample, opts ...lsq.Option) (*lsq.Trend, error) {
		return lsq.FitTrend(s.times, s.y, opts...)
	})
	return slices.Concat(
		line.with("FitLine", "Weights", "Sigmas", "Counts", "SkipMissing", "ThroughOrigin", "UnequalSpread"),
		cubic.with("FitPolynomial", "Weights", "Ridge", "Bounds", "ThroughOrigin"),
		againstX(lsq.FitExponential).with("FitExponential"),
		againstX(lsq.FitPower).with("FitPower"),
		trend.with("FitTrend", "Weights", "SkipMissing", "Independent", "Autocorrelated", "Seasons"),
		[]call{
			line.then("Line.Inverse", func(_ *sample, l *lsq.Line) error { return errorOfInverse(l.Inverse(2, 0.95)) }),
			cubic.then("Polynomial.Inverse", func(_ *sample, p *lsq.Polynomial) error {
				return errorOfInverse(p.Inverse(2, 0.95))
			}),
			trend.then("RisesTo", func(s *sample, t *lsq.Trend) error { return errorOf(t.RisesTo(20, s.times[0], 0.95)) }),
			line.then("plot.Fit", func(s *sample, l *lsq.Line) error { return plot.Fit(io.Discard, s.x, s.y, l) }),
			line.then("plot.Residuals", func(s *sample, _ *lsq.Line) error { return plot.Residuals(io.Discard, s.x, s.y) }),
			line.then("plot.QQ", func(s *sample, _ *lsq.Line) error { return plot.QQ(io.Discard, s.y) }),
			trend.then("plot.Trend", func(s *sample, t *lsq.Trend) error {
				return plot.Trend(io.Discard, s.times, s.y, t, plot.Limit(20))
			}),
		},
	)
}

// streamed returns the call that adds each row of a sample to a new stream, and solves it.
func streamed[S interface {
	Solve(...lsq.Option) (R, error)
}, R any](name string, start func(s *sample) S, add func(stream S, s *sample, i int) error) call {
	return call{name, func(s *sample) func() error {
		return func() error {
			stream := start(s)
			for i := range s.n {
				if err := add(stream, s, i); err != nil {
					return err
				}
			}
			return errorOf(stream.Solve())
		}
	}}
}

func streamCalls() []call {
	sums := func(*sample) *lsq.NormalEquations { return new(lsq.NormalEquations) }
	addTime := func(t *lsq.TrendStream, s *sample, i int) error { return t.Add(s.times[i], s.y[i]) }
	return []call{
		streamed("NormalEquations.Add", sums, func(e *lsq.NormalEquations, s *sample, i int) error {
			return e.Add([]float64{1, s.x[i], s.columns[1][i], s.columns[2][i]}, s.y[i])
		}),
		streamed("Add after Forget", sums, func(e *lsq.NormalEquations, s *sample, i int) error {
			check(e.Forget(0.999))
			return e.Add([]float64{1, s.x[i], s.columns[1][i], s.columns[2][i]}, s.y[i])
		}),
		streamed("AddDesign, a row at a time", sums, func(e *lsq.NormalEquations, s *sample, i int) error {
			return e.AddDesign(lsq.NewDesign().Intercept().Column("a", s.x[i:i+1]).Factor("g", s.groups[i:i+1]), s.y[i:i+1])
		}),
		streamed("Window.Add", func(s *sample) *lsq.Window { return must(lsq.NewWindow(s.n / 2)) },
			func(w *lsq.Window, s *sample, i int) error {
				return w.Add([]float64{1, s.x[i], s.columns[1][i]}, s.y[i])
			}),
		streamed("TrendStream.Add", func(*sample) *lsq.TrendStream { return new(lsq.TrendStream) }, addTime),
		streamed("Add to a trend window", func(*sample) *lsq.TrendStream { return must(lsq.NewTrendWindow(200 * time.Hour)) },
			addTime),
	}
}

// onDesign returns the fitter of a sample's design and one of its responses.
func onDesign[R any](fit func(*lsq.Design, []float64, ...lsq.Option) (R, error), y func(*sample) []float64) fitter[R] {
	return func(s *sample, opts ...lsq.Option) (R, error) { return fit(s.design, y(s), opts...) }
}

func usualY(s *sample) []float64 { return s.y }

func glmCalls() []call {
	counted := func(s *sample) []float64 { return s.counted }
	logistic := onDesign(glm.FitLogistic, func(s *sample) []float64 { return s.binary })
	return slices.Concat(
		logistic.with("glm.FitLogistic", "Weights", "Counts", "SkipMissing", "DropDependent", "Ridge", "Firth", "Profile",
			"Clusters", "UnequalSpread"),
		onDesign(glm.FitPoisson, counted).with("glm.FitPoisson", "Exposure", "Overdispersed", "Profile"),
		onDesign(glm.FitNegativeBinomial, counted).with("glm.FitNegativeBinomial", "Profile", "Clusters"),
		onDesign(glm.FitGamma, usualY).with("glm.FitGamma", "Profile"),
		logistic.reported("glm"),
		[]call{
			logistic.then("glm Diagnose", func(s *sample, r *glm.Result) error { return errorOf(r.Diagnose(s.design, s.binary)) }),
			logistic.then("glm MeanIntervals", func(s *sample, r *glm.Result) error {
				return errorOfPair(r.MeanIntervals(s.design, 0.95))
			}),
		},
	)
}

func robustCalls() []call {
	tail := func(d *lsq.Design, y []float64, opts ...lsq.Option) (*robust.Result, error) {
		return robust.FitQuantile(d, y, 0.99, opts...)
	}
	return slices.Concat(
		onDesign(robust.FitHuber, usualY).with("robust.FitHuber", "Weights", "SkipMissing", "DropDependent"),
		onDesign(robust.FitBisquare, usualY).with("robust.FitBisquare", "Weights"),
		onDesign(robust.FitLAD, usualY).with("robust.FitLAD", "Weights"),
		onDesign(tail, usualY).with("robust.FitQuantile of 0.99"),
	)
}

func nonlinearCalls() []call {
	own := againstX(func(x, y []float64, opts ...lsq.Option) (*nonlinear.Result, error) {
		return nonlinear.Fit(func(x float64, b []float64) float64 { return b[0] * x / (b[1] + x) }, x, y, []float64{5, 1}, opts...)
	})
	saturation := againstX(nonlinear.FitMichaelisMenten)
	return slices.Concat(
		own.with("nonlinear.Fit", "Weights", "SkipMissing", "HuberLoss", "CauchyLoss", "Profile"),
		saturation.with("nonlinear.FitMichaelisMenten", "HuberLoss", "Profile"),
		againstX(nonlinear.FitDoseResponse).with("nonlinear.FitDoseResponse", "Profile"),
		againstX(nonlinear.FitExponential).with("nonlinear.FitExponential"),
		againstX(nonlinear.FitExponentialOffset).with("nonlinear.FitExponentialOffset"),
		againstX(nonlinear.FitPower).with("nonlinear.FitPower"),
		againstX(nonlinear.FitLogistic).with("nonlinear.FitLogistic"),
		againstX(nonlinear.FitGaussian).with("nonlinear.FitGaussian"),
		againstX(nonlinear.FitGaussianOffset).with("nonlinear.FitGaussianOffset"),
		[]call{
			saturation.then("nonlinear Inverse", func(_ *sample, r *nonlinear.Result) error {
				return errorOfInverse(r.Inverse(2, 0.95))
			}),
			own.then("nonlinear.PredictionIntervals", func(s *sample, r *nonlinear.Result) error {
				return errorOfPair(nonlinear.PredictionIntervals(r, s.x, 0.95))
			}),
		},
	)
}

func mleCalls() (calls []call) {
	for _, family := range []mle.Family{
		mle.Normal, mle.LogNormal, mle.Exponential, mle.Gamma, mle.Weibull, mle.StudentT, mle.GEV, mle.Poisson,
		mle.NegativeBinomial,
	} {
		name, values := fmt.Sprint("mle.Fit of ", family), usualY
		optionNames := []string{"Counts", "Censored", "Truncated", "Profile", "Between"}
		if family == mle.Poisson || family == mle.NegativeBinomial {
			values, optionNames = func(s *sample) []float64 { return s.counted }, optionNames[:4]
		}
		fit := fitter[*mle.Distribution](func(s *sample, opts ...lsq.Option) (*mle.Distribution, error) {
			return mle.Fit(family, values(s), opts...)
		})
		calls = append(calls, fit.with(name, optionNames...)...)
		calls = append(calls,
			fit.then(name+", GoodnessOfFit", func(s *sample, d *mle.Distribution) error {
				return errorOf(d.GoodnessOfFit(values(s), s.context))
			}),
			fit.then(name+", QuantileInterval", func(_ *sample, d *mle.Distribution) error {
				d.QuantileInterval(0.99, 0.95)
				return nil
			}),
			fit.then(name+", plot.Histogram", func(s *sample, d *mle.Distribution) error {
				return plot.Histogram(io.Discard, values(s), d)
			}),
		)
	}
	hyperbolic := fitter[*mle.Result](func(s *sample, opts ...lsq.Option) (*mle.Result, error) {
		logDensity := func(x float64, b []float64) float64 { return -math.Log(b[1]) - math.Hypot(1, (x-b[0])/b[1]) }
		return mle.Maximize(logDensity, s.y, []float64{3, 1}, opts...)
	})
	return append(calls, hyperbolic.with("mle.Maximize", "Counts", "Profile")...)
}
