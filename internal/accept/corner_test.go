package accept

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/robust"
)

func laplace(x float64, b []float64) float64 { return -math.Log(2*b[1]) - math.Abs(x-b[0])/b[1] }

// between is the log density of a uniform distribution.
func between(x, lo, hi float64) float64 {
	if x < lo || x > hi {
		return -inf
	}
	return -math.Log(hi - lo)
}

func meanOf(x []float64, f func(float64) float64) float64 {
	return sum(len(x), func(i int) float64 { return f(x[i-1]) }) / float64(len(x))
}

func TestMaximizeFindsAKink(t *testing.T) {
	r := reloaded(expect.Must(mle.Maximize(laplace, list(1, 2, 3, 4, 10), list(1, 1), mle.Profile(0.95))))
	expect.AllNear(t, "estimates and errors", append(r.Coef(), r.StdErr()...), list(3, 2.2, nan, nan), 1e-7)
	expect.Contains(t, r.String(), "not smooth")
	// With the scale fitted again, −2·ln L rises by 10·ln(Σ|x − m|/11). Beyond 4 that sum is 3m, and below 1 it is 20 − 5m.
	lo, hi := r.ProfileIntervals()
	limit := 11 * math.Exp(3.841458820694124/10)
	expect.AllNear(t, "the median's interval", list(lo[0], hi[0]), list((20-limit)/5, limit/3), 1e-6)

	for seed := range expect.Cases(30) {
		rng := expect.Rand(seed)
		n, origin, unit := pick(rng, 3, 4, 7, 20, 101, 1001), pick(rng, 0, 1e3), pick(rng, 1, 1e-3, 50)
		x := expect.Fill(n, func(int) float64 { return (origin + rng.ExpFloat64() - rng.ExpFloat64()) * unit })
		sorted := slices.Sorted(slices.Values(x))
		median := (sorted[(n-1)/2] + sorted[n/2]) / 2
		scale := meanOf(x, func(v float64) float64 { return math.Abs(v - median) })
		r, err := mle.Maximize(laplace, x, pick(rng, list(0, 1), list(x[0], unit), list(median, scale)))
		if got := r.Coef(); err != nil || math.Abs(got[0]-median) > 1e-7*scale || math.Abs(got[1]/scale-1) > 1e-6 || !math.IsNaN(r.StdErr()[0]) {
			t.Errorf("seed %d, %d values: %v ± %v and %v, want %v and %v", seed, n, got, r.StdErr(), err, median, scale)
		}
	}
}

// The kinks of a regression lie across its parameters, so that moving one at a time would stall.
func TestMaximizeFindsTheLineOfAbsoluteErrors(t *testing.T) {
	for seed := range expect.Cases(20) {
		rng := expect.Rand(seed)
		n, width := pick(rng, 15, 60), 1+rng.IntN(3)
		rows := expect.Fill(n, func(int) []float64 { return expect.Normal(rng, width+1, 3, 1) })
		d := lsq.NewDesign().Intercept().Rows(expect.Fill(n, func(i int) []float64 { return rows[i][1:] }))
		want := expect.Must(robust.FitLAD(d, expect.Fill(n, func(i int) float64 { return rows[i][0] })))
		r := expect.Must(mle.Maximize(func(row, b []float64) float64 {
			return laplace(row[0], list(b[0]+sum(width, func(j int) float64 { return b[j] * row[j] }), b[width+1]))
		}, rows, same(width+2, 1)))
		within(t, fmt.Sprint("seed ", seed), r.Coef(), append(want.Coef(), want.Loss()/float64(n)), 1e-6)
	}
}

func TestMaximizeFindsAnEdge(t *testing.T) {
	x := list(1.2, 3.4, 2.2, 4.1)
	for _, start := range list(4.1, 5, 1e3) {
		r := expect.Must(mle.Maximize(func(x float64, b []float64) float64 { return between(x, 0, b[0]) }, x, list(start), mle.Profile(0.95)))
		_, hi := r.ProfileIntervals()
		expect.AllNear(t, "the upper end", list(r.Coef()[0], r.StdErr()[0], hi[0], float64(len(r.AtBound()))), list(4.1, nan, nan, 1), 0)
	}
	for seed := range expect.Cases(20) {
		rng := expect.Rand(seed)
		n, unit := pick(rng, 4, 30, 500), pick(rng, 1, 1e-4, 1e5)
		x := expect.Fill(n, func(int) float64 { return (1 + rng.ExpFloat64()) * unit })
		least, most := slices.Min(x), slices.Max(x)
		both := expect.Must(mle.Maximize(func(x float64, b []float64) float64 { return between(x, b[0], b[1]) }, x, list(0, 2*most)))
		expect.AllNear(t, "two ends", both.Coef(), list(least, most), 0)

		pareto := expect.Must(mle.Maximize(func(x float64, b []float64) float64 {
			if x < b[0] {
				return nan
			}
			return math.Log(b[1]/x) - b[1]*math.Log(x/b[0])
		}, x, list(least/2, 1)))
		shape := 1 / meanOf(x, func(v float64) float64 { return math.Log(v / least) })
		expect.AllNear(t, "Pareto", append(pareto.Coef(), pareto.StdErr()...), list(least, shape, nan, shape/math.Sqrt(float64(n))), 1e-6)
	}
}

func TestMaximizeRefusesCornersThatAreNoEstimate(t *testing.T) {
	x := list(1, 2, 3, 4, 10)
	for name, c := range map[string]struct {
		logDensity func(x float64, b []float64) float64
		start      []float64
	}{
		"a sum as a median":   {func(x float64, b []float64) float64 { return laplace(x, list(b[0]+b[1], 1)) }, list(0, 0)},
		"a product as an end": {func(x float64, b []float64) float64 { return between(x, 0, b[0]*b[1]) }, list(5, 5)},
		"equal values":        {func(_ float64, b []float64) float64 { return laplace(3, b) }, list(1, 1)},
		"a pole at the edge":  {func(x float64, b []float64) float64 { return -math.Log(x-b[0])/2 - (x - b[0]) }, list(0)},
		"an unused parameter": {func(x float64, b []float64) float64 { return laplace(x, list(b[0], 1)) }, list(0, 0)},
	} {
		if r, err := mle.Maximize(c.logDensity, x, c.start); !errors.Is(err, lsq.ErrSingular) && !errors.Is(err, lsq.ErrNoConvergence) {
			t.Errorf("%s gives %v and %v", name, r, err)
		}
	}
}
