package infer_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/robust"
)

type function = func(c []float64) float64

type deriver interface {
	Derive(function) (lsq.Estimates, error)
}

// numbersOf returns the value, standard error, p-value and interval of estimate j.
func numbersOf(e lsq.Estimates, j int, level float64) []float64 {
	lo, hi := e.CoefIntervals(level)
	return []float64{e.Coef()[j], e.StdErr()[j], e.PValues()[j], lo[j], hi[j]}
}

func intervalOf(e lsq.Estimates) []float64 { return numbersOf(e, 0, 0.95)[3:] }

// deltaStdErr returns √(gᵀVg) for a gradient g.
func deltaStdErr(covariance [][]float64, gradient ...float64) float64 {
	sum := 0.0
	for i, row := range covariance {
		for j, v := range row {
			sum += gradient[i] * v * gradient[j]
		}
	}
	return math.Sqrt(sum)
}

// independent returns estimates that are independent and normal, with the standard error 1.
func independent(coef ...float64) lsq.Estimates {
	n := len(coef)
	covariance := expect.Fill(n, func(j int) []float64 { return slices.Insert(make([]float64, n-1), j, 1) })
	names := expect.Fill(n, strconv.Itoa)
	return expect.Must(lsq.NewEstimates(names, coef, slices.Repeat([]float64{1}, n), covariance, math.Inf(1)))
}

// noisy returns n values of x from 0 to 1, and a curve at those with normal noise.
func noisy(rng *rand.Rand, n int, sd float64, curve func(x float64) float64) (x, y []float64) {
	x = expect.Fill(n, func(i int) float64 { return float64(i) / float64(n-1) })
	return x, expect.Fill(n, func(i int) float64 { return curve(x[i]) + sd*rng.NormFloat64() })
}

func times(x []float64, factor, origin float64) []float64 {
	return expect.Fill(len(x), func(i int) float64 { return x[i]*factor + origin })
}

func TestDeriveAgreesWithAlgebra(t *testing.T) {
	rng := expect.Rand(1)
	arms := lsq.NewDesign().Intercept().Column("treated", []float64{0, 1})
	trial := expect.Must(glm.FitLogistic(arms, []float64{4, 9}, glm.Trials([]int{16, 15})))
	odds := expect.Must(trial.Derive(func(c []float64) float64 { return math.Exp(c[1]) }))
	woolf := math.Sqrt(1.0/4 + 1.0/12 + 1.0/9 + 1.0/6)
	margin := math.Exp(1.959963984540054 * woolf)
	expect.Near(t, "odds ratio", odds.StdErr()[0], 4.5*woolf, 1e-9)
	expect.AllNear(t, "its interval", intervalOf(odds), []float64{4.5 / margin, 4.5 * margin}, 1e-9)

	for _, unit := range []float64{1, 1e-100, 1e100} {
		x, y := noisy(rng, 12, 0.02, func(x float64) float64 { return math.Exp(-x) })
		decay := expect.Must(lsq.FitExponential(times(x, unit, 0), y))
		halfLife := expect.Must(decay.Derive(func(c []float64) float64 { return -math.Ln2 / c[1] }))
		lo, hi := decay.CoefIntervals(0.95)
		expect.Near(t, "half-life", halfLife.StdErr()[0], math.Ln2*decay.StdErr()[1]/decay.Rate()/decay.Rate(), 1e-9)
		expect.AllNear(t, "its interval", intervalOf(halfLife), []float64{-math.Ln2 / lo[1], -math.Ln2 / hi[1]}, 1e-9)

		x, y = noisy(rng, 40, 0.05, func(x float64) float64 { return math.Exp(-40 * (x - 0.5) * (x - 0.5)) })
		peak := expect.Must(nonlinear.FitGaussian(times(x, 100, 1.7e9), times(y, unit, 0)))
		b := peak.Coef()
		area := expect.Must(peak.Derive(func(c []float64) float64 { return c[0] * c[2] }))
		expect.Near(t, "area", area.StdErr()[0], deltaStdErr(peak.Covariance(), b[2], 0, b[0]), 1e-9)
	}

	x := expect.Normal(rng, 200, 0, 1)
	chance := func(c []float64, x float64) float64 { return 1 / (1 + math.Exp(-c[0]-c[1]*x)) }
	y := expect.Fill(len(x), func(i int) float64 { return math.Floor(chance([]float64{0.5, 1}, x[i]) + rng.Float64()) })
	logistic := expect.Must(glm.FitLogistic(lsq.NewDesign().Intercept().Column("x", x), y))
	effect := expect.Must(logistic.Derive(func(c []float64) (mean float64) {
		for _, v := range x {
			mean += c[1] * chance(c, v) * (1 - chance(c, v)) / float64(len(x))
		}
		return mean
	}))
	var byIntercept, bySlope float64
	for _, v := range x {
		p, slope := chance(logistic.Coef(), v), logistic.Coef()[1]
		byIntercept += slope * p * (1 - p) * (1 - 2*p) / float64(len(x))
		bySlope += p * (1 - p) * (1 + slope*v*(1-2*p)) / float64(len(x))
	}
	expect.Near(t, "marginal effect", effect.StdErr()[0], deltaStdErr(logistic.Covariance(), byIntercept, bySlope), 1e-9)

	// Fieller's interval for a/b has the roots of (a − r·b)² = z²·(1 + r²).
	const a, b, z = 2, 4, 1.959963984540054
	half := z * math.Sqrt(a*a+b*b-z*z)
	ratio := func(c []float64) float64 { return c[0] / c[1] }
	fieller := []float64{(a*b - half) / (b*b - z*z), (a*b + half) / (b*b - z*z)}
	expect.Within(t, "Fieller", intervalOf(expect.Must(independent(a, b).Derive(ratio))), fieller, 1e-3)
	open := expect.Must(independent(a, 1).Derive(ratio))
	expect.AllNear(t, "a pole", intervalOf(open), []float64{math.Inf(-1), math.Inf(1)}, 0)
}

func TestDeriveIsRightOrRefusesAtAFarOrigin(t *testing.T) {
	vertex := func(c []float64) float64 { return -c[1] / (2 * c[2]) }
	height := func(c []float64) float64 { return c[0] - c[1]*c[1]/(4*c[2]) }
	for seed := range expect.Cases(160) {
		span := []float64{16, 64, 256, 1024, 4096, 65536}[seed%6]
		x, y := noisy(expect.Rand(seed), 33, 0.05, func(x float64) float64 { return 3 - 4*(x-0.4)*(x-0.4) })
		near := expect.Must(lsq.FitPolynomial(times(x, span, 0), y, 2))
		far := expect.Must(lsq.FitPolynomial(times(x, span, 1.7e9), y, 2))
		bare := expect.Must(lsq.NewEstimates(far.Names(), far.Coef(), far.StdErr(), far.Covariance(), 30))
		c := near.Coef()
		stdErr := deltaStdErr(near.Covariance(), 0, -1/(2*c[2]), c[1]/(2*c[2]*c[2]))
		got := expect.Must(far.Derive(vertex))
		expect.Near(t, "vertex", got.StdErr()[0], stdErr, 1e-4)
		expect.AllNear(t, "its interval", times(intervalOf(got), 1, -1.7e9),
			intervalOf(expect.Must(near.Derive(vertex))), 1e-4)

		for _, r := range []deriver{far, bare} {
			for k, f := range []function{vertex, height} {
				want := expect.Must(near.Derive(f))
				got, err := r.Derive(f)
				if err != nil {
					expect.Error(t, err, lsq.ErrSingular, "origin")
					continue
				}
				what := fmt.Sprintf("span %v, %T, function %d", span, r, k)
				expect.Near(t, what, got.StdErr()[0], want.StdErr()[0], 0.02)
				miss := got.Coef()[0] + float64(k-1)*1.7e9 - want.Coef()[0]
				if math.Abs(miss) > want.StdErr()[0]/10 {
					t.Errorf("%s: the value is off by %v", what, miss)
				}
			}
		}
	}
}

func TestDeriveOfALinearFunctionIsCombine(t *testing.T) {
	rng := expect.Rand(2)
	x, y := noisy(rng, 40, 0.5, func(x float64) float64 { return 2 + x })
	z := expect.Normal(rng, 40, 0, 1)
	labels := expect.Fill(40, func(i int) string { return strconv.Itoa(i * i / 200) })
	pair := expect.Fill(40, func(i int) string { return strconv.Itoa(i % 2) })
	counts := expect.Fill(40, func(i int) float64 { return math.Floor(math.Exp(y[i])) })
	when := expect.Fill(40, func(i int) time.Time { return time.Unix(1.7e9+3600*int64(i), 0) })
	d, inf := lsq.NewDesign().Intercept().Column("x", x).Column("z", z), math.Inf(1)
	fixed := lsq.Bounds([]float64{-inf, 0.75, -inf}, []float64{inf, 0.75, inf})
	for name, r := range map[string]interface {
		deriver
		Coef() []float64
		Combine([]float64) (lsq.Estimates, error)
	}{
		"plain":           expect.Must(lsq.Fit(d, y)),
		"huge":            expect.Must(lsq.Fit(d, times(y, 1e200, 0))),
		"tiny":            expect.Must(lsq.Fit(d, times(y, 1e-200, 0))),
		"clusters":        expect.Must(lsq.Fit(d, y, lsq.Clusters(labels))),
		"two clusters":    expect.Must(lsq.Fit(d, y, lsq.Clusters(pair))),
		"unequal":         expect.Must(lsq.Fit(d, y, lsq.UnequalSpread())),
		"bounds":          expect.Must(lsq.Fit(d, y, lsq.Bounds([]float64{-inf, 0, 0}, []float64{inf, 0.5, inf}))),
		"fixed":           expect.Must(lsq.Fit(d, y, fixed)),
		"fixed, clusters": expect.Must(lsq.Fit(d, y, fixed, lsq.Clusters(labels))),
		"fixed and held":  expect.Must(lsq.Fit(d, y, lsq.Bounds([]float64{2, -inf, 1}, []float64{2, inf, inf}))),
		"fixed square":    expect.Must(lsq.FitPolynomial(x, y, 2, fixed)),
		"Huber, clusters": expect.Must(robust.FitHuber(d, y, lsq.Clusters(labels))),
		"origin":          expect.Must(lsq.FitLine(x, y, lsq.ThroughOrigin())),
		"trend":           expect.Must(lsq.FitTrend(when, y)),
		"negative":        expect.Must(glm.FitNegativeBinomial(d, counts)),
		"Poisson":         expect.Must(glm.FitPoisson(d, counts, lsq.Clusters(labels))),
		"Huber":           expect.Must(robust.FitHuber(d, y)),
		"median":          expect.Must(robust.FitLAD(d, y)),
	} {
		for _, weights := range [][]float64{{0, 1, 0}, {0, -2, 3}, {1, 0.5, -1}} {
			weights = weights[:len(r.Coef())]
			got := expect.Must(r.Derive(func(c []float64) (sum float64) {
				for j, w := range weights {
					sum += w * c[j]
				}
				clear(c)
				return sum
			}))
			want := expect.Must(r.Combine(weights))
			expect.AllNear(t, fmt.Sprint(name, weights), numbersOf(got, 0, 0.93), numbersOf(want, 0, 0.93), 1e-7)
		}
	}
}

func TestDeriveOfOneParameterHasItsInterval(t *testing.T) {
	x, y := noisy(expect.Rand(3), 8, 0.08, func(x float64) float64 { return 0.1 + x/(x+0.8) })
	gamma := expect.Must(mle.Fit(mle.Gamma, y))
	curve := expect.Must(nonlinear.FitMichaelisMenten(x, y))
	for _, e := range []lsq.Estimates{gamma.Estimates, curve.Estimates} {
		for j := range e.Coef() {
			got := expect.Must(e.Derive(func(c []float64) float64 { return c[j] }))
			var loaded lsq.Estimates
			expect.OK(json.Unmarshal(expect.Must(json.Marshal(got)), &loaded))
			expect.AllNear(t, e.Names()[j], intervalOf(loaded), numbersOf(e, j, 0.95)[3:], 1e-9)
		}
	}
}

func TestDeriveOfADerivedEstimateKeepsItsInterval(t *testing.T) {
	const z = 1.959963984540054
	odds := expect.Must(independent(0.5).Derive(func(c []float64) float64 { return math.Exp(c[0]) }))
	percent := expect.Must(odds.Derive(func(c []float64) float64 { return 100 * c[0] }))
	expect.AllNear(t, "percent", intervalOf(percent), []float64{100 * math.Exp(0.5-z), 100 * math.Exp(0.5+z)}, 1e-9)
	back := expect.Must(odds.Derive(func(c []float64) float64 { return math.Log(c[0]) }))
	expect.AllNear(t, "logarithm", intervalOf(back), []float64{0.5 - z, 0.5 + z}, 1e-9)

	open := expect.Must(independent(2, 1).Derive(func(c []float64) float64 { return c[0] / c[1] }))
	doubled := expect.Must(open.Derive(func(c []float64) float64 { return 2 * c[0] }))
	expect.AllNear(t, "a pole", intervalOf(doubled), []float64{math.Inf(-1), math.Inf(1)}, 0)
}

func TestDeriveSurvivesAwkwardFunctions(t *testing.T) {
	nan, z := math.NaN(), 1.959963984540054
	inf, none := math.Inf(1), []float64{nan, nan, nan}
	square := func(c []float64) float64 { return c[0] * c[0] }
	size := func(c []float64) float64 { return math.Abs(c[0]) }
	cliff := func(c []float64) float64 {
		if c[0] > 2 {
			return inf
		}
		return c[0]
	}
	for name, c := range map[string]struct {
		at   []float64
		f    function
		want []float64 // the standard error and the interval
	}{
		"square at 0":  {[]float64{0}, square, none},
		"product at 0": {[]float64{0, 0}, func(c []float64) float64 { return c[0] * c[1] }, none},
		"kink at 0":    {[]float64{0}, size, none},
		"flat":         {[]float64{-50}, func(c []float64) float64 { return max(0, c[0]) }, none},
		"constant":     {[]float64{1}, func([]float64) float64 { return 3 }, []float64{0, 3, 3}},
		"square":       {[]float64{1}, square, []float64{2, 0, (1 + z) * (1 + z)}},
		"near a kink":  {[]float64{0.01}, size, []float64{1, 0, 0.01 + z}},
		"infinite":     {[]float64{1}, cliff, []float64{1, 1 - z, inf}},
		"root": {
			[]float64{1}, func(c []float64) float64 { return math.Sqrt(c[0]) }, []float64{0.5, 0, math.Sqrt(1 + z)},
		},
		"float32": {
			[]float64{9}, func(c []float64) float64 { return float64(float32(c[0])) }, []float64{1, 9 - z, 9 + z},
		},
	} {
		e := expect.Must(independent(c.at...).Derive(c.f))
		expect.Within(t, name, append(e.StdErr(), intervalOf(e)...), c.want, 1e-3)
		if math.IsNaN(c.want[0]) {
			expect.Contains(t, e.String(), "no slope")
		}
	}

	first := func(c []float64) float64 { return c[0] }
	expect.Error(t, expect.Err(independent(1).Derive(nil)), lsq.ErrShape, "nil")
	expect.Error(t, expect.Err(independent(1).Derive(func([]float64) float64 { return nan })), lsq.ErrNotFinite)
	for _, r := range []deriver{
		(*lsq.Result)(nil), new(lsq.Trend), lsq.Estimates{}, (*glm.Result)(nil), (*robust.Result)(nil),
		(*nonlinear.Result)(nil), (*mle.Result)(nil), new(mle.Distribution),
	} {
		expect.Error(t, expect.Err(r.Derive(first)), lsq.ErrShape, "empty")
	}
}

func TestDeriveGoesByTheCoefficientsThatAreUsed(t *testing.T) {
	x, y := noisy(expect.Rand(4), 20, 0.1, math.Exp)
	d, inf := lsq.NewDesign().Intercept().Column("x", x), math.Inf(1)
	slope := func(c []float64) float64 { return c[1] }
	sum := func(c []float64) float64 { return c[0] + c[1] }

	dropped := expect.Must(lsq.Fit(lsq.NewDesign().Intercept().Column("x", x).Column("again", x), y, lsq.DropDependent()))
	expect.Near(t, "ignored", expect.Must(dropped.Derive(slope)).StdErr()[0], dropped.StdErr()[1], 1e-9)
	e := expect.Must(dropped.Derive(func(c []float64) float64 { return c[1] + c[2] }))
	expect.AllNear(t, "dropped", numbersOf(e, 0, 0.95)[1:], slices.Repeat([]float64{math.NaN()}, 4), 0)
	expect.Contains(t, e.String(), "none for again")
	ridge := expect.Must(lsq.Fit(d, y, lsq.Ridge(1)))
	expect.Near(t, "ridge", expect.Must(ridge.Derive(slope)).StdErr()[0], math.NaN(), 0)

	fixed := lsq.Bounds([]float64{1, -inf}, []float64{1, inf})
	line := expect.Must(lsq.Fit(d, y, fixed))
	expect.Near(t, "fixed", expect.Must(line.Derive(sum)).StdErr()[0], line.StdErr()[1], 1e-9)
	expect.Near(t, "fixed in Combine", expect.Must(line.Combine([]float64{1, 1})).StdErr()[0], line.StdErr()[1], 1e-9)
	model := func(x float64, b []float64) float64 { return b[0] * math.Exp(b[1]*x) }
	curve := expect.Must(nonlinear.Fit(model, x, y, []float64{1, 1}, fixed))
	expect.Near(t, "fixed in a curve", expect.Must(curve.Derive(sum)).StdErr()[0], curve.StdErr()[1], 1e-9)

	exact := expect.Must(lsq.FitLine(x, times(x, 0.7, 0.1)))
	reciprocal := expect.Must(exact.Derive(func(c []float64) float64 { return 1 / c[1] }))
	expect.Near(t, "all but exact", reciprocal.StdErr()[0], exact.StdErr()[1]/0.49, 1e-2)
}

func TestDeriveMakesFewCalls(t *testing.T) {
	for _, n := range []int{2, 10, 100} {
		calls := 0
		expect.Must(independent(expect.Normal(expect.Rand(n), n, 10, 1)...).Derive(func(c []float64) (sum float64) {
			calls++
			for _, v := range c {
				sum += math.Log(v)
			}
			return sum
		}))
		t.Log(n, "coefficients:", calls, "calls")
		if calls > 100+20*n {
			t.Errorf("%d calls for %d coefficients", calls, n)
		}
	}
}

func TestDerivedIntervalsCover(t *testing.T) {
	line := func(rng *rand.Rand) (deriver, error) {
		return lsq.FitLine(noisy(rng, 6, 1, func(x float64) float64 { return 1 + x }))
	}
	parabola := func(rng *rand.Rand) (deriver, error) {
		x, y := noisy(rng, 8, 0.2, func(x float64) float64 { return 3*x - 2*x*x })
		return lsq.FitPolynomial(x, y, 2)
	}
	bounded := func(rng *rand.Rand) (deriver, error) {
		x, y := noisy(rng, 10, 1, func(x float64) float64 { return 2 + 0.3*x })
		return lsq.FitLine(x, y, lsq.Bounds([]float64{0, 0}, []float64{9, 9}))
	}
	normal := func(truth ...float64) func(*rand.Rand) (deriver, error) {
		return func(rng *rand.Rand) (deriver, error) {
			return independent(expect.Fill(len(truth), func(j int) float64 { return truth[j] + rng.NormFloat64() })...), nil
		}
	}
	sample := func(rng *rand.Rand) (deriver, error) { return mle.Fit(mle.Normal, expect.Normal(rng, 6, 0, 1)) }
	decay := func(rng *rand.Rand) (deriver, error) {
		return nonlinear.FitExponential(noisy(rng, 8, 0.15, func(x float64) float64 { return math.Exp(-2 * x) }))
	}
	saturating := func(rng *rand.Rand) (deriver, error) {
		return nonlinear.FitMichaelisMenten(noisy(rng, 12, 0.05, func(x float64) float64 { return x / (x + 0.5) }))
	}
	ratio := func(c []float64) float64 { return c[0] / c[1] }
	squares := func(c []float64) (sum float64) {
		for _, v := range c {
			sum += v * v
		}
		return sum
	}
	for _, c := range []struct {
		name  string
		fit   func(*rand.Rand) (deriver, error)
		f     function
		truth float64
	}{
		{"exp", line, func(c []float64) float64 { return math.Exp(c[1]) }, math.E},
		{"reciprocal", line, func(c []float64) float64 { return 1 / c[1] }, 1},
		{"ratio in a line", line, ratio, 1},
		{"ratio", normal(5, 0.5), ratio, 10},
		{"ratio of noise", normal(0.2, 0.1), ratio, 2},
		{"product", normal(1, 1), func(c []float64) float64 { return c[0] * c[1] }, 1},
		{"squares", normal(0.5, 0, 0, 0, 0, 0), squares, 0.25},
		{"largest of 3", normal(0, 0, 0), slices.Max[[]float64], 0},
		{"largest of 10", normal(make([]float64, 10)...), slices.Max[[]float64], 0},
		{"vertex", parabola, func(c []float64) float64 { return -c[1] / (2 * c[2]) }, 0.75},
		{"height", parabola, func(c []float64) float64 { return c[0] - c[1]*c[1]/(4*c[2]) }, 1.125},
		{"bounded", bounded, func(c []float64) float64 { return math.Sqrt(c[1]) * c[0] }, 2 * math.Sqrt(0.3)},
		{"lognormal mean", sample, func(c []float64) float64 { return math.Exp(c[0] + c[1]*c[1]/2) }, math.Exp(0.5)},
		{"quantile", sample, func(c []float64) float64 { return c[0] + 2*c[1] }, 2},
		{"half-life", decay, func(c []float64) float64 { return -math.Ln2 / c[1] }, math.Ln2 / 2},
		{"integral", decay, ratio, -0.5},
		{"first slope", saturating, ratio, 2},
	} {
		rng, trials := expect.Rand(5), expect.Trials(500)
		var missed, unknown int
		for range trials {
			ends := intervalOf(expect.Must(expect.Must(c.fit(rng)).Derive(c.f)))
			if c.truth < ends[0] || c.truth > ends[1] {
				missed++
			} else if math.IsNaN(ends[0]) || math.IsNaN(ends[1]) {
				unknown++
			}
		}
		t.Log(c.name, "missed", missed, "unknown", unknown)
		if missed > max(trials/10, 10) || unknown > trials/2 {
			t.Errorf("%s: of %d intervals, %d missed and %d were NaN", c.name, trials, missed, unknown)
		}
	}
}
