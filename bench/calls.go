package main

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/lasso"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/orthogonal"
	"github.com/lsq/lsq/plot"
	"github.com/lsq/lsq/robust"
)

// calls lists the rows of the sweep.
func calls() []call {
	return slices.Concat(squareCalls(), linearCalls(), curveCalls(), streamCalls(), glmCalls(), robustCalls(),
		lassoCalls(), orthogonalCalls(), nonlinearCalls(), mleCalls())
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
	"Mix":            func(*sample) lsq.Option { return lasso.Mix(0.5) },
	"Folds":          func(s *sample) lsq.Option { return lasso.Folds(s.groups) },
	"Exposure":       func(s *sample) lsq.Option { return glm.Exposure(s.weights) },
	"Offset":         func(s *sample) lsq.Option { return glm.Offset(s.weights) },
	"Trials":         func(s *sample) lsq.Option { return glm.Trials(s.counts) },
	"Overdispersed":  func(*sample) lsq.Option { return glm.Overdispersed() },
	"Firth":          func(*sample) lsq.Option { return glm.Firth() },
	"Profile":        func(*sample) lsq.Option { return mle.Profile(0.95) },
	"HuberLoss":      func(*sample) lsq.Option { return nonlinear.HuberLoss(1) },
	"CauchyLoss":     func(*sample) lsq.Option { return nonlinear.CauchyLoss(1) },
	"Censored":       func(s *sample) lsq.Option { return mle.Censored(s.running) },
	"Truncated":      func(s *sample) lsq.Option { return mle.Truncated(0, s.ceiling) },
	"Between": func(s *sample) lsq.Option {
		return mle.Between(fill(s.n, func(i int) float64 { return s.y[i] + 0.5 }))
	},
}

// cancellable returns the fitter that also passes the sample's Context.
func (f fitter[R]) cancellable() fitter[R] {
	return func(s *sample, opts ...lsq.Option) (R, error) { return f(s, append(opts, s.context)...) }
}

// with returns the calls that make the fit: plainly, and with each of the named options.
func (f fitter[R]) with(name string, optionNames ...string) []call {
	calls := []call{{name, func(s *sample) func() error {
		return func() error { return errorOf(f(s)) }
	}}}
	for _, optionName := range optionNames {
		calls = append(calls, call{name + " with " + optionName, func(s *sample) func() error {
			option := options[optionName](s)
			return func() error { return errorOf(f(s, option)) }
		}})
	}
	return calls
}

// then returns the call that uses a finished fit.
func (f fitter[R]) then(name string, use func(s *sample, fit R) error) call {
	return call{name, func(s *sample) func() error {
		fit, err := f(s)
		if err != nil {
			return nil
		}
		return func() error { return use(s, fit) }
	}}
}

// reported returns the calls that print, save and load a finished fit.
func (f fitter[R]) reported(name string) []call {
	return []call{
		f.then(name+" String", func(_ *sample, fit R) error { return errorOf(fmt.Fprint(io.Discard, fit)) }),
		f.then(name+" MarshalJSON", func(_ *sample, fit R) error { return errorOf(json.Marshal(fit)) }),
		f.reloaded(name+" UnmarshalJSON", func(fit R) ([]byte, error) { return json.Marshal(fit) },
			func(data []byte, fit R) error { return json.Unmarshal(data, fit) }),
		f.then(name+" MarshalBinary", func(_ *sample, fit R) error { return errorOf(marshalBinary(fit)) }),
		f.reloaded(name+" UnmarshalBinary", marshalBinary, func(data []byte, fit R) error {
			return any(fit).(encoding.BinaryUnmarshaler).UnmarshalBinary(data)
		}),
	}
}

// reloaded returns the call that loads a saved fit.
func (f fitter[R]) reloaded(name string, save func(R) ([]byte, error), load func([]byte, R) error) call {
	return call{name, func(s *sample) func() error {
		fit, err := f(s)
		if err != nil {
			return nil
		}
		data := must(save(fit))
		return func() error { return load(data, fit) }
	}}
}

func marshalBinary[R any](fit R) ([]byte, error) {
	return any(fit).(encoding.BinaryMarshaler).MarshalBinary()
}

func errorOf[T any](_ T, err error) error { return err }

func errorOfPair[T any](_, _ T, err error) error { return err }

func errorOfInverse(_, _, _ float64, err error) error { return err }

// square returns the call that solves a system whose entries are a sample's last values of y, by that many rows.
func square(name string, size func(s *sample) int, solve func(a [][]float64, b []float64) error) call {
	return call{name, func(s *sample) func() error {
		k := size(s)
		a := slices.Collect(slices.Chunk(s.y[s.n-k*k:], k))
		return func() error { return solve(a, s.x[:k]) }
	}}
}

func squareCalls() []call {
	three := func(*sample) int { return 3 }
	whole := func(s *sample) int { return int(math.Sqrt(float64(s.n))) }
	gauss := func(a [][]float64, b []float64) error { return errorOf(lsq.SolveGauss(a, b)) }
	return []call{
		square("SolveCramer, 3×3", three, func(a [][]float64, b []float64) error { return errorOf(lsq.SolveCramer(a, b)) }),
		square("Determinants, 3×3", three, func(a [][]float64, b []float64) error {
			_, _, err := lsq.Determinants(a, b)
			return err
		}),
		square("SolveGauss, √n×√n", whole, gauss),
	}
}

// linear returns the fitter of a design that has some more terms.
func linear(more func(s *sample, d *lsq.Design) *lsq.Design) fitter[*lsq.Result] {
	return func(s *sample, opts ...lsq.Option) (*lsq.Result, error) {
		return lsq.Fit(more(s, s.design.Clone()), s.y, opts...)
	}
}

func linearCalls() []call {
	fit := linear(func(_ *sample, d *lsq.Design) *lsq.Design { return d })
	absorbed := linear(func(s *sample, _ *lsq.Design) *lsq.Design { // whose levels take the place of the constant
		return lsq.NewDesign().Column("a", s.x).Column("b", s.columns[1]).Column("c", s.columns[2]).Absorb("g", s.clusters)
	})
	byRows := fitter[*lsq.Result](func(s *sample, opts ...lsq.Option) (*lsq.Result, error) {
		return lsq.Fit(lsq.NewDesign().Intercept().Rows(s.rows), s.y, opts...)
	})
	return slices.Concat(
		fit.with("Fit", "Weights", "Sigmas", "Counts", "SkipMissing", "DropDependent", "Ridge", "Bounds",
			"Clusters", "UnequalSpread", "Autocorrelated"),
		linear(func(s *sample, d *lsq.Design) *lsq.Design { return d.Power("a", s.x, 2) }).with("Power"),
		linear(func(s *sample, d *lsq.Design) *lsq.Design { return d.Func("ln a", s.x, math.Log) }).with("Func"),
		linear(func(s *sample, d *lsq.Design) *lsq.Design { return d.Factor("g", s.groups) }).
			with("Factor", "SkipMissing", "Clusters", "UnequalSpread"),
		linear(func(s *sample, d *lsq.Design) *lsq.Design { return d.Factor("g", s.groups).Interaction("a", "g") }).
			with("Interaction"),
		absorbed.with("Absorb", "Weights", "Clusters", "UnequalSpread"),
		linear(func(s *sample, d *lsq.Design) *lsq.Design { return d.Spline("s", s.weights, 4) }).with("Spline", "Counts"),
		linear(func(s *sample, d *lsq.Design) *lsq.Design { return d.Harmonics("h", s.x, 7, 2) }).with("Harmonics"),
		byRows.with("Rows"),
		fit.reported("Fit"),
		[]call{
			absorbed.then("Effects", func(_ *sample, r *lsq.Result) error { return errorOf(r.Effects(), nil) }),
			{"Compare", func(s *sample) func() error {
				larger, err := fit(s)
				if err != nil {
					return nil
				}
				smaller := must(lsq.Fit(lsq.NewDesign().Intercept().Column("a", s.x), s.y))
				return func() error { return errorOf(larger.Compare(smaller)) }
			}},
			fit.then("MeanIntervals", func(s *sample, r *lsq.Result) error {
				return errorOfPair(r.MeanIntervals(s.design, 0.95))
			}),
			fit.then("Predict", func(s *sample, r *lsq.Result) error { return errorOf(r.Predict(s.design)) }),
			fit.then("Residuals", func(s *sample, r *lsq.Result) error { return errorOf(r.Residuals(s.design, s.y)) }),
			fit.then("Diagnose", func(s *sample, r *lsq.Result) error { return errorOf(r.Diagnose(s.design, s.y)) }),
			fit.then("PredictionIntervals", func(s *sample, r *lsq.Result) error {
				return errorOfPair(r.PredictionIntervals(s.design, 0.95))
			}),
			fit.then("Derive", func(_ *sample, r *lsq.Result) error {
				return errorOf(r.Derive(func(c []float64) float64 { return c[0] / c[1] }))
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
		trend.reported("Trend"),
		[]call{
			line.then("Line.Diagnose", func(s *sample, l *lsq.Line) error { return errorOf(l.Diagnose(s.x, s.y)) }),
			trend.then("Trend.Diagnose", func(s *sample, t *lsq.Trend) error { return errorOf(t.Diagnose(s.times, s.y)) }),
			trend.then("FallsTo", func(s *sample, t *lsq.Trend) error { return errorOf(t.FallsTo(0, s.times[0], 0.95)) }),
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
	filled := fitter[*lsq.NormalEquations](func(s *sample, opts ...lsq.Option) (*lsq.NormalEquations, error) {
		e := sums(s)
		return e, e.AddDesign(s.design, s.y, opts...)
	})
	return slices.Concat(filled.with("AddDesign", "Weights", "SkipMissing"), filled.reported("NormalEquations"), []call{
		filled.then("Merge", func(_ *sample, e *lsq.NormalEquations) error {
			var total lsq.NormalEquations
			return errors.Join(total.Merge(e), total.Merge(e))
		}),
		filled.then("Solve", func(_ *sample, e *lsq.NormalEquations) error { return errorOf(e.Solve()) }),
		streamed("AddWeighted", sums, func(e *lsq.NormalEquations, s *sample, i int) error {
			return e.AddWeighted([]float64{1, s.x[i], s.columns[1][i], s.columns[2][i]}, s.y[i], s.weights[i])
		}),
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
	})
}

// onDesign returns the iterative fitter of a sample's design and one of its responses.
func onDesign[R any](fit func(*lsq.Design, []float64, ...lsq.Option) (R, error), y func(*sample) []float64) fitter[R] {
	return func(s *sample, opts ...lsq.Option) (R, error) {
		return fit(s.design, y(s), append(opts, s.context)...)
	}
}

func usualY(s *sample) []float64 { return s.y }

func glmCalls() []call {
	counted := func(s *sample) []float64 { return s.counted }
	logistic := onDesign(glm.FitLogistic, func(s *sample) []float64 { return s.binary })
	return slices.Concat(
		logistic.with("glm.FitLogistic", "Weights", "Counts", "SkipMissing", "DropDependent", "Ridge", "Firth", "Profile",
			"Trials", "Clusters", "UnequalSpread"),
		onDesign(glm.FitPoisson, counted).with("glm.FitPoisson", "Exposure", "Offset", "Overdispersed", "Profile"),
		onDesign(glm.FitNegativeBinomial, counted).with("glm.FitNegativeBinomial", "Profile", "Clusters"),
		onDesign(glm.FitGamma, usualY).with("glm.FitGamma", "Profile"),
		logistic.reported("glm"),
		[]call{
			logistic.then("glm Diagnose", func(s *sample, r *glm.Result) error { return errorOf(r.Diagnose(s.design, s.binary)) }),
			logistic.then("glm Predict", func(s *sample, r *glm.Result) error { return errorOf(r.Predict(s.design)) }),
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
	huber := onDesign(robust.FitHuber, usualY)
	return slices.Concat(
		huber.with("robust.FitHuber", "Weights", "Counts", "SkipMissing", "DropDependent", "Clusters"),
		onDesign(robust.FitMM, usualY).with("robust.FitMM", "Weights", "Counts", "Clusters"),
		againstX(robust.FitTheilSen).cancellable().with("robust.FitTheilSen"),
		againstX(robust.FitTheilSen).reported("Theil-Sen"),
		onDesign(robust.FitBisquare, usualY).with("robust.FitBisquare", "Weights"),
		onDesign(robust.FitLAD, usualY).with("robust.FitLAD", "Weights", "Counts"),
		onDesign(tail, usualY).with("robust.FitQuantile of 0.99"),
		huber.reported("robust"),
		[]call{huber.then("robust MeanIntervals", func(s *sample, r *robust.Result) error {
			return errorOfPair(r.MeanIntervals(s.design, 0.95))
		})},
	)
}

func lassoCalls() []call {
	fit := onDesign(lasso.Fit, usualY)
	return append(fit.with("lasso.Fit", "Weights", "Counts", "SkipMissing", "Mix", "Folds"), fit.reported("lasso")...)
}

func orthogonalCalls() []call {
	line := func(errors func(s *sample) lsq.Option) fitter[*orthogonal.Line] {
		return func(s *sample, _ ...lsq.Option) (*orthogonal.Line, error) {
			return orthogonal.FitLine(s.x, s.y, errors(s))
		}
	}
	plane := call{"orthogonal.FitPlane", func(s *sample) func() error {
		points := rowsOf(dense(with(s.columns, s.y)))
		return func() error { return errorOf(orthogonal.FitPlane(points)) }
	}}
	return slices.Concat(
		line(func(*sample) lsq.Option { return orthogonal.VarianceRatio(1) }).with("orthogonal.FitLine, Deming's"),
		line(func(s *sample) lsq.Option { return orthogonal.Sigmas(s.weights, s.columns[1]) }).with("orthogonal.FitLine, York's"),
		[]call{plane},
	)
}

// nonlinearCurve returns the fitter of a nonlinear curve.
func nonlinearCurve(fit func(x, y []float64, opts ...lsq.Option) (*nonlinear.Result, error)) fitter[*nonlinear.Result] {
	return againstX(fit).cancellable()
}

func nonlinearCalls() []call {
	residuals := nonlinearCurve(func(x, y []float64, opts ...lsq.Option) (*nonlinear.Result, error) {
		return nonlinear.FitResiduals(func(b, r []float64) {
			for i := range r {
				r[i] = y[i] - b[0]*x[i]/(b[1]+x[i])
			}
		}, len(y), []float64{5, 1}, opts...)
	})
	own := nonlinearCurve(func(x, y []float64, opts ...lsq.Option) (*nonlinear.Result, error) {
		return nonlinear.Fit(func(x float64, b []float64) float64 { return b[0] * x / (b[1] + x) }, x, y, []float64{5, 1}, opts...)
	})
	saturation := nonlinearCurve(nonlinear.FitMichaelisMenten)
	return slices.Concat(
		own.with("nonlinear.Fit", "Weights", "SkipMissing", "HuberLoss", "CauchyLoss", "Profile"),
		residuals.with("nonlinear.FitResiduals"),
		saturation.reported("nonlinear"),
		saturation.with("nonlinear.FitMichaelisMenten", "HuberLoss", "Profile"),
		nonlinearCurve(nonlinear.FitDoseResponse).with("nonlinear.FitDoseResponse", "Profile"),
		nonlinearCurve(nonlinear.FitExponential).with("nonlinear.FitExponential"),
		nonlinearCurve(nonlinear.FitExponentialOffset).with("nonlinear.FitExponentialOffset"),
		nonlinearCurve(nonlinear.FitPower).with("nonlinear.FitPower"),
		nonlinearCurve(nonlinear.FitLogistic).with("nonlinear.FitLogistic"),
		nonlinearCurve(nonlinear.FitGaussian).with("nonlinear.FitGaussian"),
		nonlinearCurve(nonlinear.FitGaussianOffset).with("nonlinear.FitGaussianOffset"),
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
		mle.NegativeBinomial, mle.Beta,
	} {
		name, values := fmt.Sprint("mle.Fit of ", family), usualY
		optionNames := []string{"Counts", "Censored", "Truncated", "Profile", "Between"}
		if family == mle.Poisson || family == mle.NegativeBinomial {
			values, optionNames = func(s *sample) []float64 { return s.counted }, optionNames[:4]
		}
		if family == mle.Beta {
			values, optionNames = func(s *sample) []float64 { return s.shares }, optionNames[:4]
		}
		fit := fitter[*mle.Distribution](func(s *sample, opts ...lsq.Option) (*mle.Distribution, error) {
			return mle.Fit(family, values(s), opts...)
		}).cancellable()
		if family == mle.Gamma {
			calls = append(calls, fit.reported("mle")...)
		}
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
	return append(calls, hyperbolic.cancellable().with("mle.Maximize", "Counts", "Profile")...)
}
