package lsq

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
)

// from returns the five numbers first, first + 1, ….
func from(first float64) []float64 {
	return expect.Fill(5, func(i int) float64 { return first + float64(i) })
}

func TestWhichCurvesAreQuick(t *testing.T) {
	x, y := from(0), []float64{1, 3, 2, 5, 4}
	for name, c := range map[string]struct {
		degree int
		x, y   []float64
		taken  bool
	}{
		"ordinary points":         {1, x, y, true},
		"timestamps":              {1, from(1.7e9), y, true},
		"a perfect fit":           {1, x, []float64{1, 3, 5, 7, 9}, true},
		"a nearly perfect fit":    {1, x, []float64{1, 3, 5 + 1e-9, 7, 9}, true},
		"a perfect slope of 1/3":  {1, []float64{0, 3, 6, 9, 12}, from(1), false},
		"a slope of 0":            {1, x, []float64{1, 2, 7, 2, 1}, false},
		"an intercept of 0":       {1, x, []float64{1, -1, 2, 5, 3}, false},
		"x near its rounding":     {1, from(0x1p52), y, false},
		"extreme units":           {1, x, []float64{1e200, 3e200, 2e200, 5e200, 4e200}, false},
		"a NaN":                   {1, x, []float64{1, 3, math.NaN(), 5, 4}, false},
		"a parabola":              {2, x, y, true},
		"a parabola over years":   {2, from(2000), y, true},
		"a parabola far below 0":  {2, from(-1.7e9), y, true},
		"a parabola of decimals":  {2, x, []float64{1.3, 2.1, 3.1, 4.3, 5.7}, true},
		"three points":            {2, []float64{0, 1, 3}, []float64{1, 3, 2}, true},
		"two distinct x":          {2, []float64{1, 1, 2, 2, 2}, y, false},
		"an infinite x":           {2, []float64{1, 2, 3, 4, math.Inf(1)}, y, false},
		"fourth powers too small": {2, []float64{1e-15, 2e-15, 3e-15, 4e-15, 5e-15}, y, false},
		"a cubic":                 {3, x, y, false},
		"a constant":              {0, x, y, false},
	} {
		if (quickCurve(model.PolynomialForm, c.degree, c.x, c.y, nil) != nil) != c.taken {
			t.Errorf("%s: taken is not %v", name, c.taken)
		}
	}
}

func TestExactParabolasAreQuickAndKeepTheirZeros(t *testing.T) {
	for _, x := range [][]float64{from(-2), from(0), from(7), from(2000)} {
		for _, want := range [][]float64{{0, 0, 1}, {0, 2, 0}, {-4, 0, 0.25}, {0, -3, 1}, {4e6, -4000, 1}, {1, 2, 3}} {
			at := func(x float64) float64 { return want[0] + want[1]*x + want[2]*x*x }
			y := expect.Fill(len(x), func(i int) float64 { return at(x[i]) })
			p := (*Polynomial)(quickCurve(model.PolynomialForm, 2, x, y, nil))
			if p == nil {
				t.Fatalf("%v over %v is not quick", want, x)
			}
			if !slices.Equal(p.Coef(), want) || p.At(4) != at(4) || p.RSS() != 0 || p.R2() != 1 {
				t.Errorf("%v over %v: got %v, the value %v and the RSS %v", want, x, p.Coef(), p.At(4), p.RSS())
			}
		}
	}
}

// drawCurve draws points near a polynomial. Their crowding, their noise and the least of their coefficients each range
// from ordinary to beyond what the quick fit can prove.
func drawCurve(rng *rand.Rand, degree int) (x, y, w []float64) {
	pick := func(values ...float64) float64 { return values[rng.IntN(len(values))] }
	small := func(orders float64) float64 { return math.Pow(10, -orders*rng.Float64()) }
	n := int(pick(3, 4, 5, 12, 12, 37, 256))
	origin, unit := pick(0, 0, 0.4, 0.6, 30, -2000, 1.7e9), pick(1, 1, 1, 1e-9, 3e9)
	crowding, noise := pick(1, 1, small(5)), pick(0, 1, small(18), small(18))
	c := expect.Normal(rng, 3, 0, 1)
	c[rng.IntN(3)] *= pick(1, 1, 0, small(18))
	c[0] += pick(0, 0, 0, 1e6)
	whole := rng.IntN(4) == 0
	for i := range n {
		t := rng.Float64()
		if i > 0 {
			t = 1 - crowding*t
		}
		if whole {
			t = float64(i)
			c[i%3] = math.Round(4 * c[i%3])
		}
		x = append(x, (origin+t)*unit)
	}
	for _, v := range x {
		t := v/unit - origin
		y = append(y, c[0]+c[1]*t+float64(degree-1)*c[2]*t*t+noise*rng.NormFloat64())
	}
	if rng.IntN(4) == 0 {
		orders := pick(1, 12)
		w = expect.Fill(n, func(int) float64 { return small(orders) })
	}
	return x, y, w
}

func TestQuickCurvesKeepTheContract(t *testing.T) {
	rng := expect.Rand(26)
	trials, taken := expect.Cases(1500), 0
	for trial := range trials {
		degree := 1 + trial%2
		x, y, w := drawCurve(rng, degree)
		var choice rows.Choice
		var weights exact.Vector
		if w != nil {
			choice = rows.Choice{Weighting: rows.ByWeights, Weights: w}
			weights = exact.Column(w)
		}
		got := (*Polynomial)(quickCurve(model.PolynomialForm, degree, x, y, &choice))
		if got == nil {
			continue
		}
		taken++
		columns := expect.Fill(degree+1, func(k int) exact.Vector { return exact.Power(x, 0, k) })
		checkQuick(t, fmt.Sprint("trial ", trial), got, exact.Solve(columns, exact.Column(y), weights), x, y)
	}
	if taken < trials/3 || taken > trials*9/10 {
		t.Errorf("%d of %d curves were quick, so the trials do not straddle the bound", taken, trials)
	}
}

// checkQuick compares a quick fit to the points (x[i], y[i]) with the exact one.
func checkQuick(t *testing.T, name string, got *Polynomial, want *exact.Fit, x, y []float64) {
	t.Helper()
	for k, c := range got.Coef() {
		miss := want.Miss(k, c)
		exactZero := c == 0 && miss < 1e-60 // math/big has its own rounding
		if !exact.WithinUlp(c, want.Coef[k]) && !exactZero || miss > math.Pow(10, -got.Digits()) {
			t.Errorf("%s: coefficient %d is %v, want %v", name, k, c, exact.Float(want.Coef[k]))
		}
	}
	length := exact.Float(exact.Sqrt(exact.Dot(exact.Column(y), exact.Column(y), nil)))
	value := exact.Of(0)
	for _, c := range slices.Backward(want.Coef) {
		value = exact.Add(exact.Mul(value, exact.Of(x[0])), c)
	}
	if at := got.At(x[0]); !exact.WithinUlp(at, value) && distance(at, value) > 1e-18*length {
		t.Errorf("%s: At gives %v, want %v", name, at, exact.Float(value))
	}
	rss, residual := got.RSS(), exact.Float(exact.Sqrt(want.RSS))
	switch {
	case len(x) == len(want.Coef) || residual < 1e-60*length:
		expect.Near(t, name+": the RSS of a perfect fit", rss, 0, 0)
	case residual < 2*dd.U*length: // lost in the rounding of y
		expect.Near(t, name+": a tiny RSS", rss, exact.Float(want.RSS), 1e-6)
	default:
		expect.Near(t, name+": the RSS", rss, exact.Float(want.RSS), 4*dd.U)
		expect.AllNear(t, name+": standard errors", got.StdErr(), want.StdErr(), 1e-15)
	}
}

// distance returns |a − b|.
func distance(a float64, b *big.Float) float64 {
	return math.Abs(exact.Float(exact.Sub(exact.Of(a), b)))
}

// Workers makes a fit take the general path.
func TestQuickParabolasAnswerAsGeneralOnesDo(t *testing.T) {
	y := []float64{1, 3, 4, 9, 15}
	for _, x := range [][]float64{from(0.1), from(2000), from(-1.7e9)} {
		answers := func(opts ...Option) []float64 {
			p := expect.Must(FitPolynomial(x, y, 2, opts...))
			lo, hi := p.PredictionInterval(x[3]+2, 0.95)
			root, least, most, err := p.Inverse(8, 0.9)
			expect.OK(err)
			d := NewDesign().Intercept().Column("x", x).Power("x", x, 2)
			return slices.Concat([]float64{lo, hi, root, least, most, p.R2(), p.AIC()}, p.Covariance()[0],
				expect.Must(p.Predict(d)), expect.Must(p.Diagnose(x, y)).Leverage)
		}
		expect.AllNear(t, fmt.Sprint("from ", x[0]), answers(), answers(Workers(1)), 1e-14)
	}
}

func TestValuesKeepTheirBitsWhenAFitIsExpandedAndLoaded(t *testing.T) {
	rng := expect.Rand(27)
	for trial := range expect.Cases(300) {
		degree := 1 + trial%2
		x, y, _ := drawCurve(rng, degree)
		p, err := FitPolynomial(x, y, degree)
		if err != nil {
			continue
		}
		places := []float64{x[0], x[1], 0, -7 * x[2], 1e-310, 1e160, -1e308, math.Inf(1), math.NaN()}
		values := func(at func(float64) float64) []float64 {
			return expect.Fill(len(places), func(i int) float64 { return at(places[i]) })
		}
		before := values(p.At)
		var loaded Polynomial
		expect.OK(loaded.UnmarshalJSON(expect.Must(p.MarshalJSON())))
		expect.AllNear(t, "expanded", values(p.fit().At), before, 0)
		expect.AllNear(t, "loaded", values(loaded.At), before, 0)
	}
}

func TestValuesNeedNoWholeFit(t *testing.T) {
	x, y := from(2000), []float64{1, 3, 2, 5, 4}
	times := expect.Fill(5, func(i int) time.Time { return time.Unix(1.7e9+int64(i), 7) })
	for name, c := range map[string]struct {
		value       func() float64
		allocations float64
	}{
		"a parabola":  {func() float64 { return expect.Must(FitPolynomial(x, y, 2)).At(3) }, 1},
		"a power law": {func() float64 { return expect.Must(FitPower(x, y)).At(2003) }, 1},
		"a trend":     {func() float64 { return expect.Must(FitTrend(times, y)).At(times[1]) }, 2},
	} {
		if got := testing.AllocsPerRun(10, func() { c.value() }); got > c.allocations {
			t.Errorf("%s and its value take %v allocations", name, got)
		}
	}
}
