package mle_test

// These tests are of Maximize, which takes the caller's own log density.

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/robust"
)

func TestMaximizeNeedsNoScaling(t *testing.T) {
	logGamma := func(x float64, b []float64) float64 {
		l, _ := math.Lgamma(b[0])
		return b[0]*math.Log(x/b[1]) - x/b[1] - math.Log(x) - l + 0*math.Log(b[0]) // which is NaN for a negative shape
	}
	logNormal := func(x float64, b []float64) float64 {
		return -math.Pow((x-b[0])/b[1], 2)/2 - math.Log(b[1]*math.Sqrt(2*math.Pi))
	}
	for _, unit := range []float64{1e-9, 1e-3, 1, 1e3, 1e9} {
		for family, f := range map[mle.Family]func(float64, []float64) float64{
			mle.Gamma:  logGamma,
			mle.Normal: logNormal,
		} {
			x := fixture.Affine(fixture.Lifetimes, unit, 0)
			want := expect.Must(mle.Fit(family, x, mle.Profile(0.95)))
			for _, opts := range [][]lsq.Option{nil, {lsq.Bounds([]float64{0, 0}, nil)}} {
				got, err := mle.Maximize(f, x, []float64{1, 1}, append(opts, mle.Profile(0.95))...)
				if err != nil {
					t.Fatal(family, unit, err)
				}
				gotValues := append(got.Coef(), got.LogLik())
				expect.AllNear(t, "estimates", gotValues, append(want.Coef(), want.LogLik()), 1e-7)

				gotValues = append(got.StdErr(), fixture.Joined(got.ProfileIntervals())...)
				wantValues := append(want.StdErr(), fixture.Joined(want.ProfileIntervals())...)
				expect.AllNear(t, "errors", gotValues, wantValues, 1e-5)
			}
		}
	}

	x := fixture.Affine(fixture.Lifetimes, 1, 1.7e9)
	want := expect.Must(lsq.NormalMLE(x))
	gotValues := expect.Must(mle.Maximize(logNormal, x, []float64{0, 1})).Coef()
	wantValues := []float64{want.Mean, math.Sqrt(want.Variance)}
	expect.AllNear(t, "timestamps", gotValues, wantValues, 1e-7)

	held := expect.Must(mle.Maximize(logNormal, fixture.Lifetimes, []float64{0, 1},
		lsq.Bounds(nil, []float64{1, math.Inf(1)})))
	sd := math.Sqrt(fixture.Sum(12, func(j int) float64 { return math.Pow(fixture.Lifetimes[j]-1, 2) }) / 12)
	gotValues = append(held.Coef(), held.StdErr()...)
	// At the bound, the information is 12/sd² times (1, 2d; 2d, 2), for the distance d to the mean in units of sd.
	d := (meanOf(fixture.Lifetimes, func(x float64) float64 { return x }) - 1) / sd
	wantValues = []float64{1, sd, sd / math.Sqrt(12*(1-2*d*d)), sd / math.Sqrt(24*(1-2*d*d))}
	expect.AllNear(t, "at a bound", gotValues, wantValues, 1e-7)

	gotValues = expect.Must(mle.Maximize(logNormal, fixture.Lifetimes, []float64{1, 1}, mle.Fixed(0))).StdErr()
	expect.AllNear(t, "fixed", gotValues, []float64{0, sd / math.Sqrt(24)}, 1e-7)
}

// laplace is the log density of a Laplace distribution, whose location is b[0] and whose scale is b[1].
func laplace(x float64, b []float64) float64 { return -math.Log(2*b[1]) - math.Abs(x-b[0])/b[1] }

// meanOf returns the mean of f over x.
func meanOf(x []float64, f func(float64) float64) float64 {
	return fixture.Sum(len(x), func(i int) float64 { return f(x[i]) }) / float64(len(x))
}

func TestMaximizeFindsAKink(t *testing.T) {
	r := fixture.Reloaded(expect.Must(mle.Maximize(laplace, []float64{1, 2, 3, 4, 10}, []float64{1, 1},
		mle.Profile(0.95))))
	gotValues := append(r.Coef(), r.StdErr()...)
	expect.AllNear(t, "estimates and errors", gotValues, []float64{3, 2.2, math.NaN(), math.NaN()}, 1e-7)
	expect.Contains(t, r.String(), "not smooth")
	// With the scale fitted again, −2·ln L rises by 10·ln(Σ|x − m|/11). Beyond 4 that sum is 3m, and below 1 it is 20 −
	// 5m.
	lo, hi := r.ProfileIntervals()
	limit := 11 * math.Sqrt(1+math.Pow(3.182446305283708, 2)/3) // the rise is 5·ln(1 + t²/3), for R's qt(0.975, 3)
	expect.AllNear(t, "the median's interval", []float64{lo[0], hi[0]}, []float64{(20 - limit) / 5, limit / 3}, 1e-6)

	for seed := range expect.Cases(30) {
		rng := expect.Rand(seed)
		n := fixture.Pick(rng, 3, 4, 7, 20, 101, 1001)
		origin := fixture.Pick(rng, 0, 1e3)
		unit := fixture.Pick(rng, 1, 1e-3, 50)
		x := expect.Fill(n, func(int) float64 { return (origin + rng.ExpFloat64() - rng.ExpFloat64()) * unit })
		sorted := slices.Sorted(slices.Values(x))
		median := (sorted[(n-1)/2] + sorted[n/2]) / 2
		scale := meanOf(x, func(v float64) float64 { return math.Abs(v - median) })
		start := fixture.Pick(rng, []float64{0, 1}, []float64{x[0], unit}, []float64{median, scale})
		r, err := mle.Maximize(laplace, x, start)
		got := r.Coef()
		missed := math.Abs(got[0]-median) > 1e-7*scale || math.Abs(got[1]/scale-1) > 1e-6
		if err != nil || missed || !math.IsNaN(r.StdErr()[0]) {
			t.Errorf("seed %d, %d values: %v ± %v and %v, want %v and %v", seed, n, got, r.StdErr(), err, median, scale)
		}
	}
}

// The kinks of a regression lie across its parameters, so that moving one at a time would stall.
func TestMaximizeFindsTheLineOfAbsoluteErrors(t *testing.T) {
	for seed := range expect.Cases(20) {
		rng := expect.Rand(seed)
		n := fixture.Pick(rng, 15, 60)
		width := 1 + rng.IntN(3)
		rows := expect.Fill(n, func(int) []float64 { return expect.Normal(rng, width+1, 3, 1) })
		d := lsq.NewDesign().Intercept().Rows(expect.Fill(n, func(i int) []float64 { return rows[i][1:] }))
		want := expect.Must(robust.FitLAD(d, expect.Fill(n, func(i int) float64 { return rows[i][0] })))
		r := expect.Must(mle.Maximize(func(row, b []float64) float64 {
			location := b[0] + fixture.Sum(width, func(j int) float64 { return b[j+1] * row[j+1] })
			return laplace(row[0], []float64{location, b[width+1]})
		}, rows, fixture.Repeat(width+2, 1)))
		expect.Within(t, fmt.Sprint("seed ", seed), r.Coef(), append(want.Coef(), want.Loss()/float64(n)), 1e-6)
	}
}

// between is the log density of a uniform distribution.
func between(x, lo, hi float64) float64 {
	if x < lo || x > hi {
		return math.Inf(-1)
	}
	return -math.Log(hi - lo)
}

func TestMaximizeFindsAnEdge(t *testing.T) {
	x := []float64{1.2, 3.4, 2.2, 4.1}
	fromZero := func(x float64, b []float64) float64 { return between(x, 0, b[0]) }
	uniform := func(x float64, b []float64) float64 { return between(x, b[0], b[1]) }
	for _, start := range []float64{4.1, 5, 1e3} {
		r := expect.Must(mle.Maximize(fromZero, x, []float64{start}, mle.Profile(0.95)))
		_, hi := r.ProfileIntervals()
		got := []float64{r.Coef()[0], r.StdErr()[0], hi[0], float64(len(r.AtBound()))}
		expect.AllNear(t, "the upper end", got, []float64{4.1, math.NaN(), math.NaN(), 1}, 0)
	}
	for seed := range expect.Cases(20) {
		rng := expect.Rand(seed)
		n := fixture.Pick(rng, 4, 30, 500)
		unit := fixture.Pick(rng, 1, 1e-4, 1e5)
		x := expect.Fill(n, func(int) float64 { return (1 + rng.ExpFloat64()) * unit })
		least, most := slices.Min(x), slices.Max(x)
		both := expect.Must(mle.Maximize(uniform, x, []float64{0, 2 * most}))
		expect.AllNear(t, "two ends", both.Coef(), []float64{least, most}, 0)

		pareto := expect.Must(mle.Maximize(func(x float64, b []float64) float64 {
			if x < b[0] {
				return math.NaN()
			}
			return math.Log(b[1]/x) - b[1]*math.Log(x/b[0])
		}, x, []float64{least / 2, 1}))
		shape := 1 / meanOf(x, func(v float64) float64 { return math.Log(v / least) })
		got := append(pareto.Coef(), pareto.StdErr()...)
		want := []float64{least, shape, math.NaN(), shape / math.Sqrt(float64(n))}
		expect.AllNear(t, "Pareto", got, want, 1e-6)
	}
}

func TestMaximizeRefusesCornersThatAreNoEstimate(t *testing.T) {
	x := []float64{1, 2, 3, 4, 10}
	for name, c := range map[string]struct {
		logDensity func(x float64, b []float64) float64
		start      []float64
	}{
		"a sum as a median": {
			func(x float64, b []float64) float64 { return laplace(x, []float64{b[0] + b[1], 1}) }, []float64{0, 0},
		},
		"a product as an end": {
			func(x float64, b []float64) float64 { return between(x, 0, b[0]*b[1]) }, []float64{5, 5},
		},
		"equal values": {func(_ float64, b []float64) float64 { return laplace(3, b) }, []float64{1, 1}},
		"a pole at the edge": {
			func(x float64, b []float64) float64 { return -math.Log(x-b[0])/2 - (x - b[0]) }, []float64{0},
		},
		"an unused parameter": {
			func(x float64, b []float64) float64 { return laplace(x, []float64{b[0], 1}) }, []float64{0, 0},
		},
	} {
		r, err := mle.Maximize(c.logDensity, x, c.start)
		if !errors.Is(err, lsq.ErrSingular) && !errors.Is(err, lsq.ErrNoConvergence) {
			t.Errorf("%s gives %v and %v", name, r, err)
		}
	}
}

func TestMaximizeDoesNotTakeOverflowForAnEdge(t *testing.T) {
	type row struct{ x, y float64 }
	chance := func(r row, b []float64) float64 { return 1 / (1 + math.Exp(-b[0]-b[1]*r.x)) }
	logistic := func(r row, b []float64) float64 {
		p := chance(r, b)
		return r.y*math.Log(p) + (1-r.y)*math.Log(1-p)
	}
	guarded := func(r row, b []float64) float64 {
		if p := chance(r, b); p <= 0 || p >= 1 {
			return math.Inf(-1)
		}
		return logistic(r, b)
	}
	farRow := []row{{1, 0}, {2, 0}, {3, 1}, {4, 0}, {5, 1}, {6, 1}, {100, 1}}
	separated := []row{{1, 0}, {2, 0}, {3, 1}, {4, 1}}
	for _, f := range []func(row, []float64) float64{logistic, guarded} {
		expect.Error(t, expect.Err(mle.Maximize(f, farRow, []float64{0, 0})), lsq.ErrNoConvergence, "row 6 overflows")
		expect.Error(t, expect.Err(mle.Maximize(f, separated, []float64{0, 0})), lsq.ErrNoConvergence, "overflows")
	}

	inLogs := func(r row, b []float64) float64 {
		e := b[0] + b[1]*r.x
		return r.y*e - math.Log1p(math.Exp(e))
	}
	got := expect.Must(mle.Maximize(inLogs, farRow, []float64{0, 0})).Coef()
	expect.Within(t, "the form that stays finite", got, []float64{-4.249, 1.214}, 1e-3)
	if r, err := mle.Maximize(inLogs, separated, []float64{0, 0}); err == nil {
		t.Errorf("separated data gives %v", r)
	}

	zeros := []float64{0, 0, 0}
	for name, c := range map[string]struct {
		logDensity func(x float64, b []float64) float64
		data       []float64
		start      float64
	}{
		"a density that underflows": {
			func(x float64, b []float64) float64 { return math.Log(math.Exp(-(x - b[0]) * (x - b[0]) / 2)) },
			[]float64{1, 2, 3, 2, 1, 2, 3, 2, 1, 3, 50}, 20,
		},
		"an endless rate":  {func(x float64, b []float64) float64 { return math.Log(b[0]) - b[0]*x }, zeros, 1},
		"twice that":       {func(x float64, b []float64) float64 { return 2*math.Log(b[0]) - b[0]*x }, zeros, 1},
		"a log rate":       {func(x float64, b []float64) float64 { return b[0] - math.Exp(b[0])*x }, zeros, 1},
		"twice a log rate": {func(x float64, b []float64) float64 { return 2*b[0] - math.Exp(b[0])*x }, zeros, 1},
	} {
		r, err := mle.Maximize(c.logDensity, c.data, []float64{c.start})
		if !errors.Is(err, lsq.ErrSingular) && !errors.Is(err, lsq.ErrNoConvergence) {
			t.Errorf("%s gives %v and %v", name, r, err)
		}
	}
}

func TestMaximizeFindsAnEdgeHoweverItIsWritten(t *testing.T) {
	indicator := map[bool]float64{true: 1}
	for _, unit := range []float64{1e-100, 1e-6, 1, 173, 1e100} {
		x := fixture.Affine([]float64{1.2, 3.4, 2.2, 4.1}, unit, 0)
		uniform := func(x float64, b []float64) float64 { return math.Log(indicator[x <= b[0]] / b[0]) }
		expect.AllNear(t, "uniform", expect.Must(mle.Maximize(uniform, x, []float64{9 * unit})).Coef(), x[3:], 0)

		shifted := func(x float64, b []float64) float64 {
			return math.Log(indicator[x >= b[0]]) - math.Log(b[1]) - (x-b[0])/b[1]
		}
		got := expect.Must(mle.Maximize(shifted, x, []float64{unit / 2, unit})).Coef()
		expect.AllNear(t, "shifted exponential", got, []float64{x[0], 1.525 * unit}, 1e-6)
	}
}

func TestMaximizeSoonRefusesASmoothRidge(t *testing.T) {
	x := expect.Normal(expect.Rand(1), 200, 0, 1)
	for name, mean := range map[string]func(x float64, b []float64) float64{
		"a sum":               func(_ float64, b []float64) float64 { return b[0] + b[2] },
		"an unused parameter": func(_ float64, b []float64) float64 { return b[0] },
	} {
		calls := 0
		_, err := mle.Maximize(func(x float64, b []float64) float64 {
			calls++
			return -math.Log(b[1]) - math.Pow((x-mean(x, b))/b[1], 2)/2
		}, x, []float64{0, 1, 0})
		if passes := calls / len(x); err == nil || passes > 1000 {
			t.Errorf("%s gives %v after %d passes over the rows", name, err, passes)
		}
	}
}

func TestMaximizeRefusesAPlateauThatRunsToAnEdge(t *testing.T) {
	shifted := func(x float64, b []float64) float64 { return between(x, b[0], b[0]+5) }
	for _, origin := range []float64{0, 1.7e9} {
		x := fixture.Affine([]float64{1.2, 3.4, 2.2, 4.1}, 1, origin)
		expect.Error(t, expect.Err(mle.Maximize(shifted, x, []float64{origin})), lsq.ErrSingular, "level from")
	}

	// The likelihood rises for ever as b falls, by less than its rounding, until Exp underflows.
	poisson := func(x float64, b []float64) float64 { return x*math.Log(math.Exp(b[0])) - math.Exp(b[0]) }
	expect.Error(t, expect.Err(mle.Maximize(poisson, []float64{0, 0, 0}, []float64{1})), lsq.ErrSingular, "b0")
}

func TestASummaryPromisesNoIntervalAtAnEdge(t *testing.T) {
	centred := func(x float64, b []float64) float64 {
		if math.Abs(x-b[0]) > b[1] {
			return math.Inf(-1)
		}
		return -math.Log(2 * b[1])
	}
	for seed := range expect.Cases(40) {
		x := []float64{1.2, 3.4, 2.2, 4.1}
		if seed > 0 {
			x = expect.Normal(expect.Rand(seed), 4+seed, 2, 1)
		}
		r := expect.Must(mle.Maximize(centred, x, []float64{0, 10}, mle.Profile(0.95)))
		least, most := slices.Min(x), slices.Max(x)
		expect.AllNear(t, "the centre and half-width", r.Coef(), []float64{(least + most) / 2, (most - least) / 2}, 1e-9)
		text := r.String()
		expect.Contains(t, text, "no profile interval for b0: it is at the edge", "no profile interval for b1")
		if len(r.AtBound()) != 2 || strings.Contains(text, "Profile gives") {
			t.Errorf("seed %d: %s", seed, text)
		}
	}
}

// The upper end of this uniform distribution is a sum, so that edge lies across the two parameters.
func TestMaximizeFollowsASlantingEdge(t *testing.T) {
	uniform := func(x float64, b []float64) float64 {
		if x < b[0] || x > b[0]+b[1] {
			return math.Inf(-1)
		}
		return -math.Log(b[1])
	}
	for seed := range expect.Cases(200) {
		rng := expect.Rand(seed)
		x := expect.Fill(5+rng.IntN(60), func(int) float64 { return 1 + rng.ExpFloat64() })
		least, most := slices.Min(x), slices.Max(x)
		got := expect.Must(mle.Maximize(uniform, x, []float64{0, 30})).Coef()
		expect.AllNear(t, fmt.Sprint("seed ", seed), got, []float64{least, most - least}, 1e-9)
	}
}
