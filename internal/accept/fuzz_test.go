package accept

// These fuzz targets give awkward input to every entry point. Without -fuzz they run their seeds.

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/lasso"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/plot"
	"github.com/lsq/lsq/robust"
)

// A script turns a fuzzer's bytes into inputs. It gives zeros once they run out.
type script []byte

// upTo returns a number in [0, n).
func (s *script) upTo(n int) (v int) {
	if len(*s) > 0 {
		v = int((*s)[0]) % n
		*s = (*s)[1:]
	}
	return v
}

// awkward has the values that most often break arithmetic.
var awkward = []float64{
	math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, -math.MaxFloat64, 5e-324, 1e-308, 1e300, -1e200, 1e-170,
	1e160, 1.7e18, 1 + 0x1p-52, 0.1, -1, 1e17,
}

// values returns n numbers. They are mostly small and whole, in a unit and from an origin that are often awkward.
func (s *script) values(n int) []float64 {
	unit := 1.0
	origin := 0.0
	top := []int{2, 4, 240}[s.upTo(3)]
	if k := s.upTo(64); k > 2 && k < 16 {
		unit = awkward[k]
	} else if k > 58 {
		origin = awkward[k-48]
	}
	return expect.Fill(n, func(int) float64 {
		if k := s.upTo(256); k < 240 || s.upTo(4) > 0 {
			return float64(k%top)*unit + origin
		}
		return awkward[s.upTo(len(awkward))]
	})
}

// counts returns n counts, of which a few are 0, negative or huge.
func (s *script) counts(n int) []int {
	return expect.Fill(n, func(int) int {
		return []int{1, 1, 1, 2, 2, 3, 9, 0, 1, 1, 5, 4, 1, 2, math.MaxInt, -1}[s.upTo(16)]
	})
}

// design returns a design of n rows and up to four terms, which need not be valid.
func (s *script) design(n int) *lsq.Design {
	d := lsq.NewDesign()
	x := s.values(n)
	for range 1 + s.upTo(4) {
		switch s.upTo(8) {
		case 0, 1:
			d.Intercept()
		case 2:
			d.Column("x", x)
		case 3:
			d.Power("x", x, []int{2, 2, 3, 0, 40}[s.upTo(5)])
		case 4:
			d.Factor("g", expect.Fill(n, func(int) string { return fmt.Sprint(s.upTo(3)) }))
		case 5:
			d.Interaction("x", []string{"x", "g", "z"}[s.upTo(3)])
		case 6:
			d.Spline("z", s.values(n), 1+s.upTo(3))
		default:
			d.Column("z", s.values(n))
		}
	}
	return d
}

// options returns up to two options for n rows, which need not suit the call.
func (s *script) options(n int) (opts []lsq.Option) {
	for range s.upTo(3) {
		opts = append(opts, []func() lsq.Option{
			lsq.SkipMissing, lsq.DropDependent, lsq.ThroughOrigin, glm.Overdispersed,
			func() lsq.Option { return lsq.Weights(s.values(n)) },
			func() lsq.Option { return lsq.Sigmas(fixture.Affine(s.values(n), 1, float64(s.upTo(2)))) },
			func() lsq.Option { return lsq.Counts(s.counts(n)) },
			func() lsq.Option { return lsq.Ridge(s.values(1)[0]) },
			func() lsq.Option { return lsq.Bounds(s.values(1+s.upTo(3)), nil) },
			func() lsq.Option { return glm.Offset(s.values(n)) },
			func() lsq.Option { return glm.Trials(s.counts(n)) },
			func() lsq.Option { return nonlinear.CauchyLoss(s.values(1)[0]) },
			lsq.UnequalSpread,
			func() lsq.Option { return lsq.Autocorrelated(s.upTo(4)) },
			func() lsq.Option { return lsq.Clusters(expect.Fill(n, func(int) string { return "abc"[s.upTo(3):] })) },
		}[s.upTo(15)]())
	}
	return opts
}

// usable returns a function that takes the results of a fit. If there is no error, it checks the coefficients, prints
// the fit and passes it to more.
func usable[R interface {
	Coef() []float64
	String() string
}](t *testing.T, more func(R)) func(R, error) {
	return func(r R, err error) {
		if err == nil {
			expect.Finite(t, r.Coef())
			_ = r.String()
			more(r)
		}
	}
}

// runScript calls the entry point that the data selects, with the input that it describes.
func runScript(t *testing.T, data []byte) {
	s := script(data)
	entry := s.upTo(24)
	n := s.upTo(10)
	x := s.values(n)
	y := s.values(n)
	opts := s.options(n)
	d := s.design(n)
	useLinear := func(r *lsq.Result) {
		_ = r.Covariance()
		r.Diagnose(d, y, opts...)
		r.PredictionIntervals(d, 0.9)
		r.TestTerm("x")
		r.Combine(r.Coef())
		if values, err := r.Predict(d); err == nil {
			for i, v := range values {
				_, columns := d.Dims()
				missing := math.IsNaN(fixture.Sum(columns, func(j int) float64 { return math.Abs(d.At(i, j)) }))
				if !missing {
					expect.Finite(t, []float64{v})
				}
			}
		}
		expect.AllNear(t, "saved", fixture.Reloaded(r).StdErr(), r.StdErr(), 0)
	}
	useCurve := func(c plot.Curve, r *lsq.Result) {
		useLinear(r)
		plot.Fit(io.Discard, x, y, c)
	}
	useGLM := func(r *glm.Result) {
		r.MeanIntervals(d, 0.9)
		r.AIC()
		expect.Must(json.Marshal(r))
	}
	useRobust := func(r *robust.Result) {
		r.MeanIntervals(d, 0.9)
		expect.Must(json.Marshal(r))
	}
	useLasso := usable(t, func(r *lasso.Result) {
		r.Residuals(d, y, opts...)
		plot.Path(io.Discard, r)
		expect.AllNear(t, "saved", fixture.Reloaded(r).Coef(), r.Coef(), 0)
	})
	useNonlinear := usable(t, func(r *nonlinear.Result) { r.MeanInterval(1, 0.9) })
	switch entry {
	case 0, 1, 2, 3:
		usable(t, useLinear)(lsq.Fit(d, y, opts...))
		useLasso(lasso.Fit(d, y, append(opts, lasso.Mix(oneOf(entry, 1, 0.5, 0)))...))
		_ = d.String()
	case 4:
		usable(t, func(c *lsq.Line) { useCurve(c, &c.Result) })(lsq.FitLine(x, y, opts...))
	case 5:
		usable(t, func(c *lsq.Polynomial) { useCurve(c, &c.Result) })(lsq.FitPolynomial(x, y, s.upTo(6), opts...))
	case 6:
		usable(t, func(c *lsq.Exponential) { useCurve(c, &c.Result) })(lsq.FitExponential(x, y, opts...))
		usable(t, func(c *lsq.Power) { useCurve(c, &c.Result) })(lsq.FitPower(x, y, opts...))
	case 7, 8:
		var normal lsq.NormalEquations
		window := expect.Must(lsq.NewWindow(1 + s.upTo(5)))
		normal.AddDesign(d, y, opts...)
		normal.AddDesign(s.design(n), x)
		for i := range x {
			normal.Forget(1 / x[i])
			normal.AddWeighted([]float64{1, x[i]}, y[i], s.values(1)[0])
			window.Add([]float64{1, x[i]}, y[i])
		}
		_ = normal.String()
		usable(t, useLinear)(fixture.Shipped(&normal).Solve(s.options(0)...))
		usable(t, useLinear)(window.Solve())
		useLasso(lasso.FitShards([]*lsq.NormalEquations{&normal, &normal}, lasso.Penalty(s.values(1)[0])))
	case 9:
		times := expect.Fill(n, func(i int) time.Time { return time.Unix(int64(x[i]), int64(s.upTo(3))) })
		usable(t, func(r *lsq.Trend) {
			r.Reaches(y[0], times[0])
			useLinear(&r.Result)
		})(lsq.FitTrend(times, y, opts...))
	case 10:
		for _, solve := range fixture.SquareSolvers {
			if c, err := solve(expect.Fill(n, func(int) []float64 { return s.values(n) }), y); err == nil {
				expect.Finite(t, c)
			}
		}
	case 11:
		e, _ := lsq.NormalMLE(x)
		p, _ := lsq.PoissonMLE(s.counts(n))
		expect.Finite(t, []float64{e.Mean, p.Lambda, p.LogLik})
		e.MeanInterval(0.9)
		e.VarianceInterval(0.9)
		p.Interval(0.9)
		plot.QQ(io.Discard, x)
	case 12, 13, 14, 15:
		usable(t, useGLM)(oneOf(entry, glm.FitPoisson, glm.FitLogistic, glm.FitGamma)(d, y, opts...))
	case 16, 17, 18, 19:
		usable(t, useRobust)(oneOf(entry, robust.FitLAD, robust.FitHuber, robust.FitBisquare, robust.FitMM)(d, y, opts...))
	case 20:
		useNonlinear(nonlinear.Fit(fixture.Growth, x, y, s.values(2), append(opts, lsq.MaxIterations(100))...))
	case 21:
		fit := oneOf(s.upTo(3), nonlinear.FitExponential, nonlinear.FitExponentialOffset, nonlinear.FitPower)
		useNonlinear(fit(x, y, append(opts, lsq.MaxIterations(100))...))
	case 22:
		fit := oneOf(s.upTo(3), nonlinear.FitLogistic, nonlinear.FitGaussian, nonlinear.FitMichaelisMenten)
		useNonlinear(fit(x, y, append(opts, lsq.MaxIterations(100))...))
	case 23:
		usable(t, useRobust)(robust.FitQuantile(d, y, 1/(1+s.values(1)[0]), opts...))
	}
}

// FuzzEntryPoints shows that nothing panics, hangs, or returns a coefficient that is not finite without an error.
func FuzzEntryPoints(f *testing.F) {
	for seed := range expect.Cases(1500) {
		rng := expect.Rand(seed)
		f.Add(expect.Fill(120, func(int) byte { return byte(rng.IntN(256)) }))
	}
	f.Fuzz(runScript)
}

// FuzzDistributions shows that mle.Fit never panics, hangs, or returns an estimate that is not finite without an error.
func FuzzDistributions(f *testing.F) {
	for seed := range expect.Cases(600) {
		rng := expect.Rand(seed)
		f.Add(expect.Fill(80, func(int) byte { return byte(rng.IntN(256)) }))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := script(data)
		family := fixture.Families[s.upTo(10)]
		n := s.upTo(10)
		x := fixture.Affine(s.values(n), oneOf(s.upTo(4), 1, 1, 1, 0.001), oneOf(s.upTo(3), 0, 1, 0.125))
		var opts []lsq.Option
		for range s.upTo(3) {
			opts = append(opts, oneOf(s.upTo(8),
				lsq.SkipMissing(),
				mle.Profile(0.9),
				lsq.Weights(s.values(n)),
				lsq.Counts(s.counts(n)),
				lsq.Bounds(s.values(1+s.upTo(3)), nil),
				mle.Censored(expect.Fill(n, func(int) bool { return s.upTo(3) == 0 })),
				mle.Between(fixture.Affine(x, 1.5, 1)),
				mle.Truncated(s.values(1)[0]-1, math.Inf(1)),
			))
		}
		if d, err := mle.Fit(family, x, opts...); err == nil {
			expect.Finite(t, append(d.Coef()[1:], min(d.Coef()[0], math.MaxFloat64), d.LogLik(), d.CDF(0.5)))
			_ = d.String()
			_ = d.Mean()
			d.QuantileInterval(0.9, 0.9)
			plot.Histogram(io.Discard, x, fixture.Reloaded(d))
		}
	})
}
