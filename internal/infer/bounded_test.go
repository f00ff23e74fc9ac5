package infer_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// reloaded returns a result that has been saved and loaded.
func reloaded(r *lsq.Result) *lsq.Result {
	loaded := new(lsq.Result)
	expect.OK(json.Unmarshal(expect.Must(json.Marshal(r)), loaded))
	return loaded
}

// spanning returns the lower and then the upper ends of the free fit's intervals, each joined with a copy of itself
// that has been moved from the free value to the bounded one.
func spanning(lo, hi, free, bounded []float64) []float64 {
	return slices.Concat(
		expect.Fill(len(lo), func(i int) float64 { return min(lo[i], lo[i]+bounded[i]-free[i]) }),
		expect.Fill(len(hi), func(i int) float64 { return max(hi[i], hi[i]+bounded[i]-free[i]) }))
}

func TestAHeldFitHasTheUncertaintyOfTheFreeOne(t *testing.T) {
	rng := expect.Rand(1)
	x := fixture.Grid(30, 1000, 1)
	y := expect.Fill(30, func(i int) float64 { return 0.05*float64(i) + rng.NormFloat64() })
	d := lsq.NewDesign().Intercept().Column("x", x).Power("x", x, 2)
	faded := func(opts ...lsq.Option) (*lsq.Result, error) {
		var n lsq.NormalEquations
		expect.OK(n.AddDesign(d, y))
		expect.OK(n.Forget(0.5))
		expect.OK(n.AddDesign(d, y))
		return n.Solve(opts...)
	}
	for name, fit := range map[string]func(...lsq.Option) (*lsq.Result, error){
		"plain": func(opts ...lsq.Option) (*lsq.Result, error) { return lsq.Fit(d, y, opts...) },
		"sandwich": func(opts ...lsq.Option) (*lsq.Result, error) {
			return lsq.Fit(d, y, append(opts, lsq.UnequalSpread())...)
		},
		"faded": faded,
	} {
		free := expect.Must(fit())
		freeLo, freeHi := free.CoefIntervals(0.95)
		bound := free.Coef()[2] + free.StdErr()[2]/2
		held := expect.Must(fit(lsq.Bounds([]float64{math.Inf(-1), math.Inf(-1), bound}, nil)))
		for _, r := range []*lsq.Result{held, reloaded(held)} {
			expect.AllNear(t, name+": standard errors", r.StdErr(), free.StdErr(), 1e-12)
			expect.AllNear(t, name+": covariance", r.Covariance()[1], free.Covariance()[1], 1e-12)
			lo, hi := r.CoefIntervals(0.95)
			want := spanning(freeLo, freeHi, free.Coef(), r.Coef())
			want[2] = bound
			expect.AllNear(t, name+": intervals", slices.Concat(lo, hi), want, 1e-11)
			got := fixture.MustJoin(r.PredictionIntervals(d, 0.95))
			newLo, newHi, _ := free.PredictionIntervals(d, 0.95)
			want = spanning(newLo, newHi, expect.Must(free.Predict(d)), expect.Must(r.Predict(d)))
			expect.AllNear(t, name+": predictions", got, want, 1e-11)
			comboLo, comboHi := expect.Must(r.Combine([]float64{0, 0, -1})).CoefIntervals(0.95)
			expect.AllNear(t, name+": combination", append(comboLo, comboHi...), []float64{-hi[2], -bound}, 1e-11)
			expect.Contains(t, r.String(), "the fit without bounds")
		}
	}
}

func TestAHeldCurveHasIntervalsThatIncludeIt(t *testing.T) {
	line := expect.Must(lsq.FitLine(fixture.X, fixture.Y, lsq.Bounds([]float64{math.Inf(-1), 5}, nil)))
	free := expect.Must(lsq.FitLine(fixture.X, fixture.Y))
	freeLo, freeHi := free.MeanInterval(10, 0.9)
	want := []float64{freeLo, freeHi + line.At(10) - free.At(10)}
	expect.AllNear(t, "a mean", fixture.Pair(line.MeanInterval(10, 0.9)), want, 1e-15)
	_, lo, hi, _ := line.Inverse(3, 0.5)
	_, wantLo, wantHi, _ := free.Inverse(3, 0.5)
	expect.AllNear(t, "an x", []float64{lo, hi}, []float64{wantLo, wantHi}, 0)

	slope := lsq.Bounds([]float64{0, 5}, nil)
	throughOrigin := expect.Must(lsq.FitLine(fixture.X, fixture.Y, slope, lsq.ThroughOrigin()))
	expect.Contains(t, throughOrigin.Result.String(), "holds back x")
}

func TestAHeldPolynomialHasARangeWhereTheFreeOneHasNoX(t *testing.T) {
	y := []float64{1, 2.9, 4.1, 5, 5.4, 5.5, 5.3, 4.9}
	bounds := lsq.Bounds([]float64{math.Inf(-1), math.Inf(-1), -0.05}, nil)
	held := expect.Must(lsq.FitPolynomial(fixture.Grid(8, 1, 1), y, 2, bounds))
	for _, reading := range []float64{3, 5.2, 5.8} { // which the free fit has once, twice and never
		x, lo, hi, err := held.Inverse(reading, 0.95)
		if err != nil || !(lo < x && x < hi) {
			t.Fatalf("y = %v: x = %v, from %v to %v, with the error %v", reading, x, lo, hi, err)
		}
		_, top := held.PredictionInterval(lo, 0.95)
		expect.AllNear(t, "the prediction at the lower end", []float64{top}, []float64{reading}, 1e-10)
	}
}

func TestAnIntervalStaysWithinItsBounds(t *testing.T) {
	heads := append(fixture.Repeat(9, 1), 0)
	d := lsq.NewDesign().Column("chance", fixture.Repeat(10, 1))
	r := expect.Must(lsq.Fit(d, heads, lsq.Bounds([]float64{0}, []float64{1})))
	const critical = 2.262157162798205 // qt(0.975, 9)
	lo, hi := reloaded(r).CoefIntervals(0.95)
	expect.AllNear(t, "nine heads in ten", append(lo, hi...), []float64{0.9 - critical*0.1, 1}, 1e-12)
}

func TestBoundsThatDecideAFitLeaveNoStandardErrors(t *testing.T) {
	twice := fixture.LineDesign(fixture.X).Column("again", fixture.X)
	bounds := lsq.Bounds(nil, []float64{math.Inf(1), 0.25, 0.25})
	held := expect.Must(lsq.Fit(twice, fixture.Y, bounds, lsq.UnequalSpread()))
	for _, r := range []*lsq.Result{held, reloaded(held)} {
		got := append(r.StdErr(), fixture.MustJoin(r.MeanIntervals(twice, 0.95))...)
		expect.AllNear(t, "no free fit", got, fixture.Repeat(len(got), math.NaN()), 0)
		expect.Contains(t, r.String(), "no standard errors", "without bounds")
	}
}

func TestEqualBoundsFixACoefficient(t *testing.T) {
	for _, least := range []float64{0, 2.1} { // of which the second holds the intercept
		bounds := lsq.Bounds([]float64{least, 0.5}, []float64{math.Inf(1), 0.5})
		r := expect.Must(lsq.FitLine(fixture.X, fixture.Y, bounds))
		expect.AllNear(t, "the mean of y − x/2", r.StdErr(), []float64{math.Sqrt(4.5 / 4 / 5), math.NaN()}, 3e-16)
	}
}
