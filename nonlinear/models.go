package nonlinear

import (
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
)

// The fits in this file find their own start. They take the options of Fit that
// do not speak of parameters. For bounds or fixed parameters, write the model out.

// FitExponential fits y = scale·exp(rate·x) on the original scale, which suits
// errors of one size. For errors proportional to y, use [lsq.FitExponential].
//
// With years or timestamps as x, the value at 0 can be beyond the range of
// float64. The scale is then the value at [Result.Origin].
func FitExponential(x, y []float64, opts ...Option) (*Result, error) {
	return fitFamily("nonlinear.FitExponential", x, y, opts, exponential(false))
}

// FitExponentialOffset fits y = scale·exp(rate·x) + offset, with the scale as in [FitExponential].
func FitExponentialOffset(x, y []float64, opts ...Option) (*Result, error) {
	return fitFamily("nonlinear.FitExponentialOffset", x, y, opts, exponential(true))
}

func exponential(offset bool) family {
	f := family{names: []string{"scale", "rate"}, offset: offset, equation: "scale·exp(rate·x)",
		shape:  func(x, origin float64, b []float64) float64 { return math.Exp(b[1] * (x - origin)) },
		toZero: func(origin float64) float64 { return -origin },
		guesses: func(s *sketch) (all [][]float64) {
			for _, rate := range signed(geometric(0.03, 300, 30)) {
				all = append(all, []float64{rate / s.width()})
			}
			return all
		},
	}
	if offset {
		f.names, f.equation = append(f.names, "offset"), f.equation+" + offset"
	}
	return f
}

// FitPower fits y = scale·x^exponent on the original scale, for x of 0 or more.
// Where the value at 1 is beyond the range of float64, x is taken in units of [Result.Origin].
func FitPower(x, y []float64, opts ...Option) (*Result, error) {
	return fitFamily("nonlinear.FitPower", x, y, opts, family{names: []string{"scale", "exponent"}, equation: "scale·x^exponent", ratios: true,
		shape: func(x, origin float64, b []float64) float64 {
			if math.Abs(x-origin) < origin/2 { // x/origin would lose the digits of a timestamp
				return math.Exp(b[1] * math.Log1p((x-origin)/origin))
			}
			return math.Pow(x/origin, b[1])
		},
		toZero: func(origin float64) float64 { return -kernel.Log(origin) },
		guesses: func(s *sketch) (all [][]float64) {
			span := kernel.Log(s.most() / s.leastAbove0())
			for _, exponent := range signed(geometric(0.03, 100, 30)) {
				all = append(all, []float64{exponent / max(span, 1e-300)})
			}
			return all
		},
	})
}

// FitLogistic fits the S-shaped curve y = limit/(1 + exp(−rate·(x − midpoint))).
// For the chance of a 0 or 1 outcome, see package glm.
func FitLogistic(x, y []float64, opts ...Option) (*Result, error) {
	return fitFamily("nonlinear.FitLogistic", x, y, opts, family{names: []string{"limit", "rate", "midpoint"}, equation: "limit/(1 + exp(-rate·(x - midpoint)))",
		shape: func(x, _ float64, b []float64) float64 { return 1 / (1 + math.Exp(-b[1]*(x-b[2]))) },
		guesses: func(s *sketch) (all [][]float64) {
			for _, midpoint := range s.places() {
				for _, rate := range signed(geometric(1, 300, 7)) {
					all = append(all, []float64{rate / s.width(), midpoint})
				}
			}
			return all
		},
	})
}

// FitGaussian fits the peak y = height·exp(−((x − centre)/width)²/2), whose width is a standard deviation.
func FitGaussian(x, y []float64, opts ...Option) (*Result, error) {
	return fitFamily("nonlinear.FitGaussian", x, y, opts, family{names: []string{"height", "centre", "width"}, equation: "height·exp(-((x - centre)/width)^2/2)",
		shape: func(x, _ float64, b []float64) float64 {
			if z := (x - b[1]) / b[2]; b[2] > 0 {
				return math.Exp(-z * z / 2)
			}
			return math.NaN()
		},
		guesses: func(s *sketch) (all [][]float64) {
			for _, centre := range append(s.places(), s.peak()) {
				for _, width := range geometric(0.001, 1, 11) {
					all = append(all, []float64{centre, width * s.width()})
				}
			}
			return all
		},
	})
}

// FitMichaelisMenten fits y = limit·x/(half + x), for x of 0 or more. Those are also called Vmax and Km.
func FitMichaelisMenten(x, y []float64, opts ...Option) (*Result, error) {
	return fitFamily("nonlinear.FitMichaelisMenten", x, y, opts, family{names: []string{"limit", "half"}, equation: "limit·x/(half + x)", ratios: true,
		shape: func(x, _ float64, b []float64) float64 { return x / (b[1] + x) },
		guesses: func(s *sketch) (all [][]float64) {
			for _, half := range geometric(s.leastAbove0()/30, s.most()*30, 40) {
				all = append(all, []float64{half})
			}
			return all
		},
	})
}

// A family is the curves b[0]·shape, plus a last parameter if it has an offset.
type family struct {
	names    []string
	equation string
	offset   bool
	ratios   bool // x is 0 or more
	shape    func(x, origin float64, b []float64) float64
	guesses  func(s *sketch) [][]float64 // of the shape's parameters

	// A shape that is exp(b[1]·distance) from an origin is fitted about one among the
	// data, which keeps it well conditioned. This gives the distance to the usual origin.
	toZero func(origin float64) float64
}

func (f *family) about(origin float64) func(x float64, b []float64) float64 {
	return func(x float64, b []float64) float64 {
		if f.offset {
			return b[0]*f.shape(x, origin, b) + b[len(b)-1]
		}
		return b[0] * f.shape(x, origin, b)
	}
}

func fitFamily(call string, x, y []float64, opts []Option, f family) (*Result, error) {
	sample := rows.Open(opts, dataOptions, call)
	defer sample.Close()
	p, x, err := takePoints(sample, x, y)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(x, func(v float64) bool { return v < 0 }); f.ratios && i >= 0 {
		return nil, check.Domain("x", p.row(i), x[i], "0 or more")
	}
	p.opts.Given, p.opts.Names = p.opts.Given|option.Names, f.names
	if err := p.takeParameters(make([]float64, len(f.names))); err != nil {
		return nil, err
	}
	start, origin, err := newSketch(x, pick(y, p.kept), p.roots).start(&f, p.opts)
	if err != nil {
		return nil, err
	}
	if callback := p.opts.Callback; callback != nil {
		p.opts.Callback = func(iteration int, b []float64, loss float64) error {
			b[0] *= f.usualScale(b, origin)
			return callback(iteration, b, loss)
		}
	}
	r, err := fitPoints(p, f.about(origin), x, start)
	if r != nil {
		f.present(r, origin)
	}
	return r, err
}

// usualScale is the factor that turns b[0] into the scale at the usual origin, or 1 if that is out of range.
func (f *family) usualScale(b []float64, origin float64) float64 {
	if f.toZero == nil {
		return 1
	}
	if factor := math.Exp(b[1] * f.toZero(origin)); math.Abs(b[0]*factor) > 1e-300 && math.Abs(b[0]*factor) < 1e300 {
		return factor
	}
	return 1
}

// present gives r its equation, and moves its scale to the usual origin if it can.
func (f *family) present(r *Result, origin float64) {
	r.equation = "y = " + f.equation + ", fitted on the original scale\n"
	if f.toZero == nil {
		return
	}
	distance, factor := f.toZero(origin), f.usualScale(r.b, origin)
	if factor == 1 && math.Abs(r.b[1]*distance) > 1 {
		r.origin = origin
		r.equation += map[bool]string{false: "with x - ", true: "with x/"}[f.ratios] + report.Exact(origin) + " in place of x\n"
		return
	}
	// The new scale changes by factor·(δb₀ + lever·δb₁).
	coef, stdErr, c, lever := r.Coef(), r.StdErr(), r.Covariance(), r.b[0]*distance
	rho, moved := 0.0, lever*stdErr[1]
	if r.errors != nil {
		rho = r.errors.Correlation(1, 2)
	}
	coef[0] *= factor
	stdErr[0] = factor * math.Hypot(stdErr[0]+rho*moved, math.Sqrt(max(0, 1-rho*rho))*moved)
	for j := 1; j < len(c); j++ {
		c[0][j] = factor * (c[0][j] + lever*c[1][j])
		c[j][0] = c[0][j]
	}
	c[0][0] = stdErr[0] * stdErr[0]
	r.Estimates = lsq.Estimates(infer.NewEstimates(f.names, coef, stdErr, c, r.score.ErrorDF()))
}

// Origin returns 0, unless an exponential or a power had to be written about a
// point among the data: y = scale·exp(rate·(x − Origin)), or scale·(x/Origin)^exponent.
func (r *Result) Origin() float64 { return r.orNone().origin }
