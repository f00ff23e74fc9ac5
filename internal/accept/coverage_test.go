package accept

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/robust"
)

type intervalled interface {
	CoefIntervals(level float64) (lo, hi []float64)
	String() string
}

func poisson(rng *rand.Rand, mean float64) (count float64) {
	for time := rng.ExpFloat64(); time < mean; time += rng.ExpFloat64() {
		count++
	}
	return count
}

// An experiment draws y at each x in (0, 1), and fits it. The truth is that of the second coefficient.
type experiment struct {
	rows    int
	truth   float64
	draw    func(rng *rand.Rand, x float64) float64
	fit     func(x, y []float64) (intervalled, error)
	mayLack bool // an interval
}

func onLine[R intervalled](fit func(*lsq.Design, []float64, ...lsq.Option) (R, error)) func(x, y []float64) (intervalled, error) {
	return func(x, y []float64) (intervalled, error) { return fit(lineDesign(x), y) }
}

func quantileOf(tau float64, weighted bool) func(x, y []float64) (intervalled, error) {
	return func(x, y []float64) (intervalled, error) {
		if weighted {
			return robust.FitQuantile(lineDesign(x), y, tau, lsq.Weights(expect.Fill(len(x), func(i int) float64 { return 1e5 * float64(1+i%5) })))
		}
		return robust.FitQuantile(lineDesign(x), y, tau)
	}
}

func faded(x, y []float64) (intervalled, error) {
	var n lsq.NormalEquations
	for i := range x {
		expect.OK(n.Forget(0.97))
		expect.OK(n.Add(list(1, x[i]), y[i]))
	}
	return n.Solve()
}

func experiments() map[string]experiment {
	normal := func(rng *rand.Rand, x float64) float64 { return 1 + 2*x + rng.NormFloat64() }
	heavy := func(rng *rand.Rand, x float64) float64 {
		return 1 + 2*x + rng.NormFloat64()*pick(rng, 1.0, 1, 1, 1, 1, 1, 1, 1, 1, 20)
	}
	spreading := func(rng *rand.Rand, x float64) float64 { return (1 + 3*x) * math.Exp(rng.NormFloat64()) }
	ratings := func(rng *rand.Rand, x float64) float64 { return pick(rng, 3.0, 3, 3, 3, 3, 3, 2, 4, 1, 5) }
	curved := func(rng *rand.Rand, x float64) float64 { return 5*math.Exp(-2*x) + 0.3*rng.NormFloat64() }
	decay := func(opts ...lsq.Option) func(x, y []float64) (intervalled, error) {
		return func(x, y []float64) (intervalled, error) { return nonlinear.FitExponential(x, y, opts...) }
	}
	return map[string]experiment{
		"linear":                {6, 2, normal, onLine(lsq.Fit), false},
		"forgetting":            {200, 2, normal, faded, false},
		"Poisson":               {30, 1, func(rng *rand.Rand, x float64) float64 { return poisson(rng, math.Exp(x)) }, onLine(glm.FitPoisson), false},
		"logistic":              {60, 2, func(rng *rand.Rand, x float64) float64 { return math.Floor(rng.Float64() + 1/(1+math.Exp(1-2*x))) }, onLine(glm.FitLogistic), false},
		"gamma":                 {30, 1, func(rng *rand.Rand, x float64) float64 { return math.Exp(x) * (rng.ExpFloat64() + rng.ExpFloat64()) }, onLine(glm.FitGamma), false},
		"Huber":                 {15, 2, heavy, onLine(robust.FitHuber), false},
		"Huber, ratings":        {30, 0, ratings, onLine(robust.FitHuber), true},
		"bisquare":              {20, 2, heavy, onLine(robust.FitBisquare), false},
		"bisquare, ratings":     {30, 0, ratings, onLine(robust.FitBisquare), true},
		"median":                {30, 2, heavy, onLine(robust.FitLAD), false},
		"median, few rows":      {11, 2, normal, onLine(robust.FitLAD), true},
		"median, ratings":       {60, 0, ratings, onLine(robust.FitLAD), true},
		"median, weighted":      {100, 3, spreading, quantileOf(0.5, true), false},
		"quantile, spreading":   {1000, 3 * math.Exp(1.2815515655446004), spreading, quantileOf(0.9, false), false},
		"quantile, in the tail": {20, 2, normal, quantileOf(0.95, false), true},
		"quantile, 100 rows":    {110, 2, normal, quantileOf(0.95, false), true},
		"quantile, 50 rows":     {50, 3 * math.Exp(0.6744897501960817), spreading, quantileOf(0.75, false), true},
		"nonlinear":             {10, -2, curved, decay(), false},
		"nonlinear, Huber":      {15, -2, curved, decay(nonlinear.HuberLoss(0.3)), false},
	}
}

// A default 95% interval covers at least 90% of the time, or is NaN with the reason in the summary.
func TestIntervalsCover(t *testing.T) {
	for name, e := range experiments() {
		trials, given, missed := expect.Cases(min(600, 200000/e.rows)), 0, 0
		for seed := range trials {
			rng := expect.Rand(seed)
			x := expect.Fill(e.rows, func(int) float64 { return rng.Float64() })
			r := expect.Must(e.fit(x, expect.Fill(e.rows, func(i int) float64 { return e.draw(rng, x[i]) })))
			lo, hi := r.CoefIntervals(0.95)
			if math.IsNaN(lo[1]) {
				expect.Contains(t, r.String(), "no standard errors")
				continue
			}
			if given++; !(lo[1] <= e.truth && e.truth <= hi[1]) {
				missed++
			}
		}
		t.Logf("%s: %d of %d intervals miss, in %d trials", name, missed, given, trials)
		if missed > trials/10 || !e.mayLack && (given < trials*99/100 || missed < given/200) {
			t.Errorf("%s: that is not what a level of 95%% promises", name)
		}
	}
}

func TestNoFalseCertainty(t *testing.T) {
	groups := func(first, second int) *lsq.Design {
		return lineDesign(expect.Fill(first+second, func(i int) float64 { return float64(min(1, i/first)) }))
	}
	flat := expect.Must(robust.FitHuber(groups(6, 4), list(0, 0, 0, 0, 0, 0, -9, 1, 2, 14)))
	ignored := expect.Must(robust.FitBisquare(groups(7, 2), list(10.1, 9.8, 10.3, 9.9, 10, 10.2, 9.7, 20, 26)))
	for _, r := range []*robust.Result{flat, ignored} {
		expect.Near(t, "the group's error", r.StdErr()[1], nan, 0)
		expect.Contains(t, r.String(), "no standard errors")
	}

	// The units of y scale an interval, and do no more.
	width := func(lo, hi float64) float64 { return hi - lo }
	plain, large := expect.Must(lsq.FitLine(baseX, baseY)), affine(baseY, 1e30, 0)
	expect.Near(t, "nonlinear", width(expect.Must(nonlinear.Fit(line, baseX, large, list(1e30, 1e30))).MeanInterval(2, 0.95)), 1e30*width(plain.MeanInterval(2, 0.95)), 1e-8)
	d := lineDesign(baseX)
	ends := func(y []float64) []float64 {
		return joinedOrPanic(expect.Must(glm.FitGamma(d, y)).MeanIntervals(d, 0.95))
	}
	expect.AllNear(t, "gamma", ends(large), affine(ends(baseY), 1e30, 0), 1e-12)
}
