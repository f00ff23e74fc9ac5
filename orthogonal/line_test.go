package orthogonal_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/orthogonal"
	"github.com/lsq/lsq/plot"
)

// The references are in 600-bit arithmetic.
func number(v float64) *big.Float    { return new(big.Float).SetPrec(600).SetFloat64(v) }
func add(a, b *big.Float) *big.Float { return number(0).Add(a, b) }
func sub(a, b *big.Float) *big.Float { return number(0).Sub(a, b) }
func mul(a, b *big.Float) *big.Float { return number(0).Mul(a, b) }
func div(a, b *big.Float) *big.Float { return number(0).Quo(a, b) }
func sqrt(a *big.Float) *big.Float   { return number(0).Sqrt(a) }

func rounded(a *big.Float) float64 {
	v, _ := a.Float64()
	return v
}

// total returns Σ term(i) for i below n.
func total(n int, term func(i int) *big.Float) *big.Float {
	sum := number(0)
	for i := range n {
		sum.Add(sum, term(i))
	}
	return sum
}

// A dataset is points with the sigmas of their errors.
type dataset struct{ x, y, sx, sy []float64 }

func (d dataset) york(opts ...lsq.Option) (*orthogonal.Line, error) {
	return orthogonal.FitLine(d.x, d.y, append(opts, orthogonal.Sigmas(d.sx, d.sy))...)
}

// draw returns n points about the line y = 1 + slope·x, whose true x are evenly spaced with a spread of about 1.
func draw(rng *rand.Rand, n int, slope float64, sigmas func() (x, y float64)) (d dataset) {
	for i := range n {
		x := 2 + math.Sqrt(12)*((float64(i)+0.5)/float64(n)-0.5)
		sx, sy := sigmas()
		d.x = append(d.x, x+sx*rng.NormFloat64())
		d.y = append(d.y, 1+slope*x+sy*rng.NormFloat64())
		d.sx = append(d.sx, sx)
		d.sy = append(d.sy, sy)
	}
	return d
}

// moved returns the points in other units, and at another origin.
func (d dataset) moved(unitX, unitY, origin float64) dataset {
	change := func(values []float64, unit, origin float64) []float64 {
		return expect.Fill(len(values), func(i int) float64 { return (values[i] + origin) * unit })
	}
	return dataset{change(d.x, unitX, origin), change(d.y, unitY, -origin/3), change(d.sx, unitX, 0), change(d.sy, unitY, 0)}
}

// pearson is Pearson's points with York's weights.
func pearson() dataset {
	sigmas := func(weights ...float64) []float64 {
		return expect.Fill(len(weights), func(i int) float64 { return 1 / math.Sqrt(weights[i]) })
	}
	return dataset{
		x:  []float64{0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4},
		y:  []float64{5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5},
		sx: sigmas(1000, 1000, 500, 800, 200, 80, 60, 20, 1.8, 1),
		sy: sigmas(1, 1.8, 4, 8, 20, 20, 70, 70, 100, 500),
	}
}

func TestPearsonsPointsWithYorksWeights(t *testing.T) {
	line := expect.Must(pearson().york())
	expect.AllNear(t, "coef", line.Coef(), []float64{5.47991022, -0.480533407}, 2e-9)
	expect.AllNear(t, "errors", line.StdErr(), []float64{0.294971, 0.057985}, 2e-6)
	expect.Near(t, "χ²", line.ChiSquare().Statistic, 11.8663532, 1e-8)
	_, hi := line.CoefIntervals(0.95)
	expect.Near(t, "an interval that needs no widening", hi[1], -0.480533407+1.959964*0.057985, 1e-5)
}

// An exactLine is a reference for a fit.
type exactLine struct {
	intercept, slope *big.Float
	stdErr           []float64
	chiSquare        float64
}

// yorkAt returns the best line of slope b with York's errors, and the gradient that is 0 at a minimum.
func (d dataset) yorkAt(b *big.Float) (line exactLine, gradient *big.Float) {
	n := len(d.x)
	square := func(v *big.Float) *big.Float { return mul(v, v) }
	w := expect.Fill(n, func(i int) *big.Float {
		return div(number(1), add(square(number(d.sy[i])), square(mul(b, number(d.sx[i])))))
	})
	weighted := func(term func(i int) *big.Float) *big.Float {
		return total(n, func(i int) *big.Float { return mul(w[i], term(i)) })
	}
	weight := weighted(func(int) *big.Float { return number(1) })
	height := func(i int) *big.Float { return sub(number(d.y[i]), mul(b, number(d.x[i]))) }
	a := div(weighted(height), weight)
	r := expect.Fill(n, func(i int) *big.Float { return sub(height(i), a) })
	adjusted := expect.Fill(n, func(i int) *big.Float {
		return add(number(d.x[i]), mul(mul(b, square(number(d.sx[i]))), mul(w[i], r[i])))
	})
	mean := div(weighted(func(i int) *big.Float { return adjusted[i] }), weight)
	variance := div(number(1), weighted(func(i int) *big.Float { return square(sub(adjusted[i], mean)) }))
	return exactLine{
		intercept: a,
		slope:     b,
		stdErr:    []float64{rounded(sqrt(add(div(number(1), weight), mul(square(mean), variance)))), rounded(sqrt(variance))},
		chiSquare: rounded(weighted(func(i int) *big.Float { return square(r[i]) })),
	}, weighted(func(i int) *big.Float { return mul(r[i], adjusted[i]) })
}

// exactYork returns the stationary line that the secant method finds from a slope.
func (d dataset) exactYork(slope float64) (line exactLine) {
	previous, b := number(slope*(1+1e-12)), number(slope)
	_, before := d.yorkAt(previous)
	for range 5 {
		var gradient *big.Float
		line, gradient = d.yorkAt(b)
		if gradient.Cmp(before) == 0 {
			break
		}
		previous, b = b, sub(b, div(mul(gradient, sub(b, previous)), sub(gradient, before)))
		before = gradient
	}
	return line
}

// exactDeming returns the textbook's line.
func exactDeming(x, y []float64, ratio float64) exactLine {
	n := len(x)
	mean := func(v []float64) *big.Float {
		return div(total(n, func(i int) *big.Float { return number(v[i]) }), number(float64(n)))
	}
	products := func(u, v []float64) *big.Float {
		meanU, meanV := mean(u), mean(v)
		return total(n, func(i int) *big.Float { return mul(sub(number(u[i]), meanU), sub(number(v[i]), meanV)) })
	}
	excess := sub(products(y, y), mul(number(ratio), products(x, x)))
	twice := mul(number(2), products(x, y))
	b := div(add(excess, sqrt(add(mul(excess, excess), mul(number(ratio), mul(twice, twice))))), twice)
	return exactLine{intercept: sub(mean(y), mul(b, mean(x))), slope: b}
}

// exactJackknife returns Deming's standard errors, by a fit without each point.
func exactJackknife(x, y []float64, ratio float64) []float64 {
	n := len(x)
	lines := expect.Fill(n, func(i int) exactLine {
		return exactDeming(slices.Delete(slices.Clone(x), i, i+1), slices.Delete(slices.Clone(y), i, i+1), ratio)
	})
	stdErr := func(value func(i int) *big.Float) float64 {
		mean := div(total(n, value), number(float64(n)))
		squares := total(n, func(i int) *big.Float { return mul(sub(value(i), mean), sub(value(i), mean)) })
		return rounded(sqrt(mul(squares, number(float64(n-1)/float64(n)))))
	}
	return []float64{
		stdErr(func(i int) *big.Float { return lines[i].intercept }),
		stdErr(func(i int) *big.Float { return lines[i].slope }),
	}
}

func checkLine(t *testing.T, name string, got *orthogonal.Line, want exactLine, x float64) {
	t.Helper()
	expect.AllNear(t, name, got.Coef(), []float64{rounded(want.intercept), rounded(want.slope)}, 1e-13)
	expect.Near(t, name+", At", got.At(x), rounded(add(want.intercept, mul(want.slope, number(x)))), 1e-13)
	expect.AllNear(t, name+", errors", got.StdErr(), want.stdErr, 1e-11)
}

func TestLinesHave13DigitsInAnyUnitsAndAtAnyOrigin(t *testing.T) {
	rng := expect.Rand(1)
	for trial := range 60 {
		noise := []float64{0.5, 1e-3, 1e-10}[trial%3]
		d := draw(rng, 5+trial%7, 3*rng.NormFloat64(), func() (x, y float64) {
			return noise * math.Exp(rng.NormFloat64()), noise * math.Exp(rng.NormFloat64())
		})
		unitX, unitY := math.Pow(10, 140*rng.Float64()-70), math.Pow(10, 140*rng.Float64()-70)
		d = d.moved(unitX, unitY, []float64{0, 1.7e9, 1e3, 1e13}[trial%4])

		line := expect.Must(d.york())
		want := d.exactYork(line.Slope())
		checkLine(t, fmt.Sprint("York ", trial), line, want, d.x[0])
		expect.Near(t, "χ²", line.ChiSquare().Statistic, want.chiSquare, 1e-12)

		ratio := math.Pow(unitY/unitX, 2) * math.Exp(8*rng.NormFloat64())
		want = exactDeming(d.x, d.y, ratio)
		want.stdErr = exactJackknife(d.x, d.y, ratio)
		line = expect.Must(orthogonal.FitLine(d.x, d.y, orthogonal.VarianceRatio(ratio)))
		checkLine(t, fmt.Sprint("Deming ", trial), line, want, d.x[0])
	}
}

func TestOnePointMayOutweighTheRest(t *testing.T) {
	for _, sigma := range []float64{1e-8, 1e-20, 1e-50, 1e30} {
		d := pearson()
		d.sx[3], d.sy[3] = sigma, sigma
		line := expect.Must(d.york())
		checkLine(t, fmt.Sprint(sigma), line, d.exactYork(line.Slope()), 1)
	}
}

// chiSquareAt returns χ² for the best line of slope b, in float64.
func (d dataset) chiSquareAt(b float64) (sum float64) {
	var weight, mean float64
	for i := range d.x {
		w, miss := 1/(d.sy[i]*d.sy[i]+b*b*d.sx[i]*d.sx[i]), d.y[i]-b*d.x[i]-mean
		sum += weight * w / (weight + w) * miss * miss
		weight += w
		mean += w / weight * miss
	}
	return sum
}

func TestYorkFindsTheGlobalMinimum(t *testing.T) {
	rng := expect.Rand(2)
	var slopes []float64
	for b := 1e-7; b < 1e7; b *= 1.02 {
		slopes = append(slopes, b, -b)
	}
	for trial := range expect.Cases(6000) {
		n := []int{3, 4, 5, 6, 8, 20, 65, 100}[trial%8]
		d := dataset{x: expect.Normal(rng, n, 0, 1), y: expect.Normal(rng, n, 0, 1)}
		for range n {
			scatter := float64(1 + trial%5)
			sigmas := []float64{math.Exp(scatter * rng.NormFloat64()), math.Exp(scatter * rng.NormFloat64())}
			if trial%3 == 0 && rng.IntN(3) == 0 {
				sigmas[rng.IntN(2)] = 0
			}
			d.sx, d.sy = append(d.sx, sigmas[0]), append(d.sy, sigmas[1])
		}
		line, err := d.york()
		if err != nil {
			t.Fatalf("trial %d: %v", trial, err)
		}
		least := d.chiSquareAt(line.Slope())
		expect.Near(t, fmt.Sprint("χ² of trial ", trial), line.ChiSquare().Statistic, least, 1e-6)
		if i := slices.IndexFunc(slopes, func(b float64) bool { return d.chiSquareAt(b) < least*(1-1e-9) }); i >= 0 {
			t.Errorf("trial %d: χ² is %v at %v, and %v at %v", trial, least, line.Slope(), d.chiSquareAt(slopes[i]), slopes[i])
		}
	}
}

func TestAnExactAxisGivesLeastSquares(t *testing.T) {
	d := pearson()
	zeros := make([]float64, len(d.x))
	line, want := expect.Must(dataset{d.x, d.y, zeros, d.sy}.york()), expect.Must(lsq.FitLine(d.x, d.y, lsq.Sigmas(d.sy)))
	expect.AllNear(t, "coef", line.Coef(), want.Coef(), 1e-14)
	expect.AllNear(t, "errors", line.StdErr(), want.StdErr(), 1e-13)

	line, want = expect.Must(dataset{d.x, d.y, d.sx, zeros}.york()), expect.Must(lsq.FitLine(d.y, d.x, lsq.Sigmas(d.sx)))
	expect.Near(t, "slope", line.Slope(), 1/want.Slope(), 1e-14)
}

func TestIntervalsCover(t *testing.T) {
	rng := expect.Rand(3)
	sizes := []int{5, 20}
	if expect.Long() {
		sizes = []int{3, 5, 10, 40, 200}
	}
	for _, method := range []string{"Deming", "York", "York with uneven sigmas"} {
		for _, n := range sizes {
			for _, c := range []struct{ slope, sx, sy float64 }{
				{1, 0.1, 0.1}, {1, 0.7, 0.7}, {0, 1, 1}, {2, 1.5, 0.3}, {0.3, 0.5, 2}, {5, 1, 1}, {1, 3, 3},
			} {
				trials := expect.Trials(1000)
				var misses [3]int
				unbounded := 0
				for range trials {
					d := draw(rng, n, c.slope, func() (x, y float64) {
						if strings.Contains(method, "uneven") {
							return c.sx * math.Exp(rng.NormFloat64()), c.sy * math.Exp(rng.NormFloat64())
						}
						return c.sx, c.sy
					})
					how := orthogonal.Sigmas(d.sx, d.sy)
					if method == "Deming" {
						how = orthogonal.VarianceRatio(math.Pow(c.sy/c.sx, 2))
					}
					line := expect.Must(orthogonal.FitLine(d.x, d.y, how))
					lo, hi := line.CoefIntervals(0.95)
					meanLo, meanHi := line.MeanInterval(2, 0.95)
					lo, hi = append(lo, meanLo), append(hi, meanHi)
					for j, truth := range []float64{1, c.slope, 1 + 2*c.slope} {
						if !(lo[j] <= truth && truth <= hi[j]) {
							misses[j]++
						}
					}
					if math.IsInf(hi[1], 1) {
						unbounded++
					}
				}
				if slices.Max(misses[:]) > max(trials, 1000)/10 || c.sx == 0.1 && n > 5 && unbounded > 0 {
					t.Errorf("%s, %d points, %v: %v misses and %d unbounded in %d", method, n, c, misses, unbounded, trials)
				}
			}
		}
	}
}

// Where the errors grow with x, as those of an assay do, the slope rests on a few noisy points.
func TestDemingCoversWithProportionalErrors(t *testing.T) {
	rng := expect.Rand(5)
	for _, n := range []int{30, 100} {
		trials, misses := expect.Trials(1000), 0
		for range trials {
			x, y := make([]float64, n), make([]float64, n)
			for i := range x {
				truth := math.Exp(1.5 * rng.NormFloat64())
				x[i] = truth * (1 + 0.05*rng.NormFloat64())
				y[i] = truth * (1.5 + 0.1*rng.NormFloat64())
			}
			lo, hi := expect.Must(orthogonal.FitLine(x, y, orthogonal.VarianceRatio(4))).CoefIntervals(0.95)
			if !(lo[1] <= 1.5 && 1.5 <= hi[1]) {
				misses++
			}
		}
		if misses > max(trials, 1000)/10 {
			t.Errorf("%d points: %d misses in %d", n, misses, trials)
		}
	}
}

func TestTheSummaryOpensWithTheEquation(t *testing.T) {
	for _, origin := range []float64{0, 1.7e9} {
		d := pearson().moved(1, 1, origin)
		zeros, ones := make([]float64, len(d.x)), slices.Repeat([]float64{1}, len(d.x))
		summary := fixture.Reloaded(expect.Must(dataset{d.x, d.y, zeros, ones}.york())).String()
		if want := expect.Must(lsq.FitLine(d.x, d.y)).String(); !strings.HasPrefix(summary, want+"\n") {
			t.Errorf("the summary is\n%s\nand should open with %s", summary, want)
		}
	}
}

func TestLinesWithNoAnswer(t *testing.T) {
	circle := func(n int, centre float64, f func(float64) float64) []float64 {
		return expect.Fill(n, func(i int) float64 { return centre + f(2*math.Pi*float64(i)/float64(n)) })
	}
	for _, c := range []struct {
		x, y []float64
		word string
	}{
		{[]float64{2, 2, 2}, []float64{1, 2, 3}, "vertical"},
		{[]float64{-1, 1, -1, 1}, []float64{-5, -5, 5, 5}, "vertical"},
		{[]float64{0.1, 0.3, 0.2, 0.2}, []float64{0.7, 0.7, 0.1, 1.9}, "vertical"},
		{[]float64{-1, 1, -1, 1}, []float64{-1, -1, 1, 1}, "no direction"},
		{circle(12, 3, math.Cos), circle(12, 3, math.Sin), "no direction"},
		{circle(7, 1.7e9, math.Cos), circle(7, 1.7e9, math.Sin), "no direction"},
		{[]float64{2, 2}, []float64{1, 1}, "no direction"},
	} {
		ones := slices.Repeat([]float64{1}, len(c.x))
		for _, how := range []lsq.Option{orthogonal.VarianceRatio(1), orthogonal.Sigmas(ones, ones)} {
			expect.Error(t, expect.Err(orthogonal.FitLine(c.x, c.y, how)), lsq.ErrSingular, c.word)
		}
	}
}

func TestExactAndLevelLines(t *testing.T) {
	x, ones := []float64{1, 2, 4, 7}, []float64{1, 1, 1, 1}
	for _, c := range []struct{ y, coef []float64 }{
		{[]float64{3, 6, 12, 21}, []float64{0, 3}},
		{[]float64{5, 5, 5, 5}, []float64{5, 0}},
		{[]float64{0, 0, 0, 0}, []float64{0, 0}},
	} {
		deming := expect.Must(orthogonal.FitLine(x, c.y, orthogonal.VarianceRatio(2)))
		expect.AllNear(t, "Deming", deming.Coef(), c.coef, 0)
		expect.Contains(t, fixture.Reloaded(deming).String(), "no standard errors")
		york := expect.Must(dataset{x, c.y, ones, x}.york())
		expect.AllNear(t, "York", york.Coef(), c.coef, 0)
		expect.Finite(t, york.StdErr())
		expect.AllNear(t, "exact y", expect.Must(dataset{x, c.y, ones, make([]float64, 4)}.york()).Coef(), c.coef, 0)
	}
	level := dataset{[]float64{-5, -5, 5, 5}, []float64{-1, 1, -1, 1}, ones, ones}
	expect.Within(t, "level", expect.Must(level.york()).Coef(), []float64{0, 0}, 0)
	expect.AllNear(t, "two points", expect.Must(dataset{x[:2], x[2:], x[:2], x[2:]}.york()).Coef(), []float64{1, 3}, 1e-15)
}

func TestBadLinesAreRefused(t *testing.T) {
	x, ones := []float64{1, 2, 4}, []float64{1, 1, 1}
	for _, c := range []struct {
		opts []lsq.Option
		want error
		word string
	}{
		{nil, lsq.ErrDomain, "VarianceRatio or Sigmas"},
		{[]lsq.Option{lsq.Sigmas(ones)}, lsq.ErrDomain, "orthogonal.Sigmas"},
		{[]lsq.Option{orthogonal.VarianceRatio(1), orthogonal.Sigmas(ones, ones)}, lsq.ErrDomain, "conflict"},
		{[]lsq.Option{orthogonal.VarianceRatio(0)}, lsq.ErrDomain, "positive"},
		{[]lsq.Option{orthogonal.Sigmas(ones, nil)}, lsq.ErrShape, "Sigmas"},
		{[]lsq.Option{orthogonal.Sigmas(ones, []float64{1, -1, 1})}, lsq.ErrDomain, "row 1"},
		{[]lsq.Option{orthogonal.Sigmas([]float64{1, 1, math.NaN()}, ones)}, lsq.ErrNotFinite, "row 2"},
		{[]lsq.Option{orthogonal.Sigmas([]float64{0, 1, 1}, []float64{0, 1, 1})}, lsq.ErrDomain, "row 0"},
	} {
		expect.Error(t, expect.Err(orthogonal.FitLine(x, x, c.opts...)), c.want, c.word)
	}
	equal := orthogonal.VarianceRatio(1)
	expect.Error(t, expect.Err(orthogonal.FitLine(nil, nil, equal)), lsq.ErrTooFewRows)
	expect.Error(t, expect.Err(orthogonal.FitLine(x[:1], x[:1], equal)), lsq.ErrTooFewRows)
	expect.Error(t, expect.Err(orthogonal.FitLine(x, x[:2], equal)), lsq.ErrShape)
}

func TestMissingPointsAndWorkersChangeNothing(t *testing.T) {
	rng := expect.Rand(4)
	d := draw(rng, 30000, 2, func() (x, y float64) { return rng.Float64(), rng.Float64() })
	want := expect.Must(dataset{d.x[3:], d.y[3:], d.sx[3:], d.sy[3:]}.york())
	d.x[0], d.sx[1], d.sy[2] = math.NaN(), math.NaN(), math.NaN()
	line := expect.Must(d.york(lsq.SkipMissing(), lsq.Workers(1)))
	expect.AllNear(t, "coef", line.Coef(), want.Coef(), 1e-14)
	expect.Contains(t, line.String(), "29997 points", "3 rows")
	if !slices.Equal(expect.Must(json.Marshal(line)), expect.Must(json.Marshal(expect.Must(d.york(lsq.SkipMissing()))))) {
		t.Error("the fit depends on the number of goroutines")
	}
}

func TestDeriveFarFromTheOrigin(t *testing.T) {
	const origin = 1.7e9
	line := fixture.Reloaded(expect.Must(pearson().moved(1, 1, origin).york()))
	derived := expect.Must(line.Derive(func(c []float64) float64 { return c[0] + c[1]*(origin+3) }))
	lo, hi := derived.CoefIntervals(0.95)
	wantLo, wantHi := line.MeanInterval(origin+3, 0.95)
	expect.Near(t, "width", hi[0]-lo[0], wantHi-wantLo, 1e-3)
}

func TestAnUnboundedLineSavesAndPlots(t *testing.T) {
	x, y := []float64{1, 2, 3, 4, 5}, []float64{1, 4, 2, 5, 2}
	line := fixture.Reloaded(expect.Must(orthogonal.FitLine(x, y, orthogonal.VarianceRatio(1))))
	expect.Contains(t, line.String(), "unbounded")
	if _, hi := fixture.Reloaded(&line.Estimates).CoefIntervals(0.95); !math.IsInf(hi[1], 1) {
		t.Errorf("the saved estimates end at %v", hi)
	}
	var svg strings.Builder
	expect.OK(plot.Fit(&svg, x, y, line))
	if strings.Contains(svg.String(), "Inf") || strings.Contains(svg.String(), "NaN") {
		t.Error("the picture has coordinates that are not finite")
	}
}
