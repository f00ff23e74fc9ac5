package nonlinear_test

// These tests are of the curves that find their own starting values.

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/nonlinear"
)

func TestSelfStartedCurvesWorkInAnyUnits(t *testing.T) {
	for seed := range expect.Cases(240) {
		rng := expect.Rand(seed)
		between := func(lo, hi float64) float64 { return lo + (hi-lo)*rng.Float64() }
		sign := func() float64 { return float64(rng.IntN(2)*2 - 1) }
		// The least x, and the span of x.
		place := [][2]float64{{0, 10}, {1990, 30}, {1.7e9, 86400}, {1.7e18, 6e10}, {1e-9, 1e-7}}[rng.IntN(5)]
		height := sign() * math.Pow(10, between(-20, 20))
		rate := sign() * between(1, 8)
		middle := between(0.2, 0.8)
		var fit fixture.CurveFit
		var truth func(u float64) float64 // u runs from 0 to 1
		switch seed % 6 {
		case 0:
			fit = nonlinear.FitExponential
			truth = func(u float64) float64 { return math.Exp(rate*u - max(rate, 0)) }
		case 1:
			fit = nonlinear.FitExponentialOffset
			truth = func(u float64) float64 { return math.Exp(rate*u-max(rate, 0)) + 30*middle - 15 }
		case 2:
			span := math.Log1p(place[1] / (place[0] + place[1]/50))
			fit = nonlinear.FitPower
			truth = func(u float64) float64 {
				return math.Exp(math.Abs(rate) / span * math.Log1p((u-1)*place[1]/(place[0]+place[1])))
			}
		case 3:
			fit = nonlinear.FitLogistic
			truth = func(u float64) float64 { return 1 / (1 + math.Exp(-5*rate*(u-middle))) }
		case 4:
			fit = nonlinear.FitGaussian
			truth = func(u float64) float64 { return fixture.Peak(u, []float64{1, middle, 0.3 / math.Abs(rate)}) }
		case 5:
			place[0] = 0
			fit = nonlinear.FitMichaelisMenten
			truth = func(u float64) float64 { return u / (u + middle/math.Abs(rate)) }
		}
		n := []int{40, 1000}[rng.IntN(2)]
		u := expect.Fill(n, func(i int) float64 { return float64(i*7%n) / float64(n-1) })
		noise := expect.Normal(rng, n, 0, 0.01)
		x := expect.Fill(n, func(i int) float64 { return place[0] + u[i]*place[1] })
		y := expect.Fill(n, func(i int) float64 { return height * (truth(u[i]) + noise[i]) })
		r, err := fit(x, y)
		// The least-squares curve is at least as close as the true one.
		limit := height * height * fixture.Sum(n, func(i int) float64 { return noise[i] * noise[i] })
		if err != nil || !(r.RSS() <= limit*(1+1e-6)) || !(r.StdErr()[0] > 0) {
			t.Errorf("seed %d at %g: %v\n%v", seed, place, err, r)
		}
	}
}

func TestSelfStartedCurvesWorkWithAnyOptions(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(150) {
		rng := expect.Rand(seed)
		n := fixture.Pick(rng, 12, 24, 400)
		unit := math.Pow(10, 18*rng.Float64()-9)
		sign := fixture.Pick(rng, -1.0, 1)
		size := fixture.Pick(rng, 1, 1e-6, 1e6)
		low := size * fixture.Pick(rng, 0.0, -3, 100)
		doses := expect.Fill(n, func(i int) float64 {
			if i%12 == 0 && seed%2 == 0 { // a control
				return 0
			}
			return unit * math.Pow(1e4, float64(i%12)/11-0.5)
		})
		origin := fixture.Pick(rng, 0, 1.7e9)
		assay := []float64{low, low + size, unit * math.Pow(10, 2*rng.Float64()-1), sign * (0.7 + 2*rng.Float64())}
		bump := []float64{sign * size, origin + 2 + 6*rng.Float64(), 0.8 + rng.Float64(), low}
		for name, c := range map[string]struct {
			fit   fixture.CurveFit
			model fixture.Model
			x, b  []float64
		}{
			"dose": {nonlinear.FitDoseResponse, fixture.DoseResponse, doses, assay},
			"peak": {nonlinear.FitGaussianOffset, fixture.PeakOnBaseline, fixture.Grid(n, origin, 10/float64(n)), bump},
		} {
			y := expect.Fill(n, func(i int) float64 { return c.model(c.x[i], c.b) + size*0.01*rng.NormFloat64() })
			j := rng.IntN(4)
			fixed := nonlinear.FixedAt(j, c.b[j])
			bounded := lsq.Bounds(fixture.Replaced(fixture.Repeat(4, math.Inf(-1)), j, c.b[j]), nil)
			for k, opts := range [][]lsq.Option{nil, {fixed}, {bounded}, {fixed, nonlinear.HuberLoss(size / 100)}} {
				want, fromTruthErr := nonlinear.Fit(c.model, c.x, y, c.b, opts...)
				got, err := c.fit(c.x, y, opts...)
				if fromTruthErr != nil {
					continue
				}
				if err != nil || math.Abs(got.RSS()/want.RSS()-1) > 1e-5 ||
					math.Abs(got.Coef()[0]-want.Coef()[0]) > 1e-4*size {
					t.Errorf("seed %d, %s with options %d on %d: got %v and %v, want %v",
						seed, name, k, j, got.Coef(), err, want.Coef())
				}
			}
		}
	}
}

func TestAStartSeesEveryRow(t *testing.T) {
	wobble := func(x []float64, f fixture.Model, size float64, b ...float64) []float64 {
		return expect.Fill(len(x), func(i int) float64 { return f(x[i], b) + size*math.Sin(float64(i)*float64(i)) })
	}
	x := fixture.Grid(131_000, 0, 1)
	r := expect.Must(nonlinear.FitGaussianOffset(x, wobble(x, fixture.PeakOnBaseline, 0.1, 50, 30000, 3, 1)))
	expect.AllNear(t, "a narrow peak", r.Coef(), []float64{50, 30000, 3, 1}, 5e-3)

	for _, opts := range [][]lsq.Option{nil, {nonlinear.HuberLoss(1)}} {
		x = expect.Fill(140_000, func(i int) float64 { return float64(1 + i%5) })
		r = expect.Must(nonlinear.FitExponential(x, wobble(x, fixture.Growth, 0.1, 2, 0.3), opts...))
		expect.AllNear(t, "x that repeats", r.Coef(), []float64{2, 0.3}, 1e-3)

		x = append(fixture.Repeat(20_000, 0), expect.Fill(14, func(i int) float64 {
			return math.Pow(10, float64(i/2-3))
		})...)
		r = expect.Must(nonlinear.FitDoseResponse(x, wobble(x, fixture.DoseResponse, 0.1, 5, 100, 0.7, 1), opts...))
		expect.AllNear(t, "few doses among controls", r.Coef(), []float64{5, 100, 0.7, 1}, 1e-2)
	}
}

// A clear peak must be found wherever it lies, even if it is far narrower than a group of rows.
func TestANarrowPeakIsFoundInNoise(t *testing.T) {
	check := func(rng *rand.Rand, fit fixture.CurveFit, n int, truth []float64) {
		t.Helper()
		x := fixture.Grid(n, 0, 1)
		noise := expect.Fill(n, func(int) float64 { return 0.1 * rng.NormFloat64() })
		y := expect.Fill(n, func(i int) float64 { return fixture.PeakOnBaseline(x[i], truth) + noise[i] })
		r, err := fit(x, y)
		atTruth := fixture.Sum(n, func(i int) float64 { return noise[i] * noise[i] })
		if err != nil || r.RSS() > atTruth {
			t.Errorf("%d rows: %v has the RSS %v, and the truth %v has %v; %v", n, r.Coef(), r.RSS(), truth, atTruth, err)
		}
	}
	check(rand.New(rand.NewPCG(24, 7)), nonlinear.FitGaussianOffset, 131_000, []float64{0.6, 99024, 15, 1})

	shapes := []struct{ width, height float64 }{{1, 1}, {1.5, 1}, {4, 0.5}, {15, 0.25}, {15, 0.6}, {60, 0.12}}
	for seed := range expect.Cases(180) {
		rng := expect.Rand(seed)
		shape := shapes[int(seed)%len(shapes)]
		n := fixture.Pick(rng, 3000, 20_000, 131_000)
		centre := float64(n) * (0.05 + 0.9*rng.Float64())
		height := fixture.Pick(rng, -1.0, 1) * shape.height
		if rng.IntN(2) == 0 {
			check(rng, nonlinear.FitGaussian, n, []float64{height, centre, shape.width, 0})
		} else {
			check(rng, nonlinear.FitGaussianOffset, n, []float64{height, centre, shape.width, 1})
		}
	}
}

// A curve that finds its own start must do as well as one that starts at the truth, however its rows are many, ordered
// and spread.
func TestSelfStartedCurvesWorkOnManyRows(t *testing.T) {
	for seed := range expect.Cases(30) {
		rng := expect.Rand(seed)
		n := fixture.Pick(rng, 300, 3000, 30_000, 70_000)
		spread := fixture.Pick(rng,
			func(i int) float64 { return float64(i) },
			func(int) float64 { return float64(n) * rng.Float64() },
			func(int) float64 { return math.Exp(20 * rng.Float64()) },
			func(i int) float64 { return float64(i/(n-200)) * float64(n-i) }) // most of which are 0
		x := expect.Fill(n, spread)
		sorted := slices.Compact(slices.Sorted(slices.Values(x)))
		k := len(sorted)/5 + rng.IntN(len(sorted)/2)
		centre := sorted[k]
		width := (sorted[k+10] - sorted[k-10]) * fixture.Pick(rng, 0.15, 0.5)
		var fit fixture.CurveFit
		var f fixture.Model
		var truth []float64
		switch seed % 3 {
		case 0:
			fit = nonlinear.FitGaussian
			f = fixture.Peak
			truth = []float64{20, centre, width}
		case 1:
			fit = nonlinear.FitGaussianOffset
			truth = []float64{fixture.Pick(rng, -20.0, 20), centre, width, 7}
			f = fixture.PeakOnBaseline
		case 2:
			fit = nonlinear.FitDoseResponse
			f = fixture.DoseResponse
			truth = []float64{1, 30, centre, fixture.Pick(rng, -2.0, 1.5)}
		}
		noise := expect.Normal(rng, n, 0, 1)
		y := expect.Fill(n, func(i int) float64 { return f(x[i], truth) + noise[i] })
		r, err := fit(x, y)
		atTruth := fixture.Sum(n, func(i int) float64 { return noise[i] * noise[i] })
		if err != nil || r.RSS() > atTruth {
			t.Errorf("seed %d, %d rows: %v has the RSS %v, and the truth %v has %v; %v",
				seed, n, r.Coef(), r.RSS(), truth, atTruth, err)
		}
	}
}
