package accept

// These tests simulate each kind of fit, and count how often its intervals hold the truth.

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/robust"
)

// An intervalled is any fit with intervals and a summary.
type intervalled interface {
	CoefIntervals(level float64) (lo, hi []float64)
	String() string
}

// A pointsFit fits a curve to points.
type pointsFit = func(x, y []float64) (intervalled, error)

// An experiment draws y at each x in (0, 1), and fits it. The truth is that of the second coefficient.
type experiment struct {
	rows    int
	truth   float64
	draw    func(rng *rand.Rand, x float64) float64
	fit     pointsFit
	mayLack bool // the fit may often give no interval, or a wide one
}

// onLine makes a fit of a design into a fit of a line.
func onLine[R intervalled](fit func(*lsq.Design, []float64, ...lsq.Option) (R, error)) pointsFit {
	return func(x, y []float64) (intervalled, error) { return fit(fixture.LineDesign(x), y) }
}

// faded fits a line by a stream that forgets 3% at each row.
func faded(x, y []float64) (intervalled, error) {
	var n lsq.NormalEquations
	for i := range x {
		expect.OK(n.Forget(0.97))
		expect.OK(n.Add([]float64{1, x[i]}, y[i]))
	}
	return n.Solve()
}

// quantileOf returns a fit of the line of quantile tau, with or without weights.
func quantileOf(tau float64, weighted bool) pointsFit {
	return func(x, y []float64) (intervalled, error) {
		if weighted {
			w := expect.Fill(len(x), func(i int) float64 { return 1e5 * float64(1+i%5) })
			return robust.FitQuantile(fixture.LineDesign(x), y, tau, lsq.Weights(w))
		}
		return robust.FitQuantile(fixture.LineDesign(x), y, tau)
	}
}

func experiments() map[string]experiment {
	normal := func(rng *rand.Rand, x float64) float64 { return 1 + 2*x + rng.NormFloat64() }
	heavy := func(rng *rand.Rand, x float64) float64 {
		return 1 + 2*x + rng.NormFloat64()*fixture.Pick(rng, 1.0, 1, 1, 1, 1, 1, 1, 1, 1, 20)
	}
	spreading := func(rng *rand.Rand, x float64) float64 { return (1 + 3*x) * math.Exp(rng.NormFloat64()) }
	ratings := func(rng *rand.Rand, x float64) float64 { return fixture.Pick(rng, 3.0, 3, 3, 3, 3, 3, 2, 4, 1, 5) }
	curved := func(rng *rand.Rand, x float64) float64 { return 5*math.Exp(-2*x) + 0.3*rng.NormFloat64() }
	counts := func(rng *rand.Rand, x float64) float64 { return fixture.Poisson(rng, math.Exp(x)) }
	outcomes := func(rng *rand.Rand, x float64) float64 { return math.Floor(rng.Float64() + 1/(1+math.Exp(1-2*x))) }
	amounts := func(rng *rand.Rand, x float64) float64 { return math.Exp(x) * (rng.ExpFloat64() + rng.ExpFloat64()) }
	decay := func(opts ...lsq.Option) pointsFit {
		return func(x, y []float64) (intervalled, error) { return nonlinear.FitExponential(x, y, opts...) }
	}
	const z90, z75 = 1.2815515655446004, 0.6744897501960817 // quantiles of the normal distribution
	return map[string]experiment{
		"linear":                {6, 2, normal, onLine(lsq.Fit), false},
		"forgetting":            {200, 2, normal, faded, false},
		"Poisson":               {30, 1, counts, onLine(glm.FitPoisson), false},
		"logistic":              {60, 2, outcomes, onLine(glm.FitLogistic), false},
		"gamma":                 {30, 1, amounts, onLine(glm.FitGamma), false},
		"Huber":                 {15, 2, heavy, onLine(robust.FitHuber), false},
		"Huber, ratings":        {30, 0, ratings, onLine(robust.FitHuber), false},
		"bisquare":              {20, 2, heavy, onLine(robust.FitBisquare), false},
		"bisquare, ratings":     {30, 0, ratings, onLine(robust.FitBisquare), false},
		"median":                {30, 2, heavy, onLine(robust.FitLAD), false},
		"median, few rows":      {11, 2, normal, onLine(robust.FitLAD), true},
		"median, ratings":       {60, 0, ratings, onLine(robust.FitLAD), true},
		"median, weighted":      {100, 3, spreading, quantileOf(0.5, true), false},
		"quantile, spreading":   {1000, 3 * math.Exp(z90), spreading, quantileOf(0.9, false), false},
		"quantile, in the tail": {20, 2, normal, quantileOf(0.95, false), true},
		"quantile, 100 rows":    {110, 2, normal, quantileOf(0.95, false), true},
		"quantile, 50 rows":     {50, 3 * math.Exp(z75), spreading, quantileOf(0.75, false), true},
		"nonlinear":             {10, -2, curved, decay(), false},
		"nonlinear, Huber":      {15, -2, curved, decay(nonlinear.HuberLoss(0.3)), false},
	}
}

// A default 95% interval covers at least 90% of the time, or is NaN with the reason in the summary.
func TestIntervalsCover(t *testing.T) {
	t.Parallel()
	for name, e := range experiments() {
		trials := expect.Trials(min(600, 200000/e.rows))
		given := 0
		missed := 0
		for seed := range trials {
			rng := expect.Rand(seed)
			x := expect.Fill(e.rows, func(int) float64 { return rng.Float64() })
			y := expect.Fill(e.rows, func(i int) float64 { return e.draw(rng, x[i]) })
			r := expect.Must(e.fit(x, y))
			lo, hi := r.CoefIntervals(0.95)
			if math.IsNaN(lo[1]) {
				expect.Contains(t, r.String(), "no standard errors")
				continue
			}
			given++
			if !(lo[1] <= e.truth && e.truth <= hi[1]) {
				missed++
			}
		}
		t.Logf("%s: %d of %d intervals miss, in %d trials", name, missed, given, trials)
		tooNarrow := missed > trials/10
		tooWide := missed < given/200
		oftenLacking := given < trials*99/100
		if tooNarrow || !e.mayLack && (oftenLacking || tooWide) {
			t.Errorf("%s: that is not what a level of 95%% promises", name)
		}
	}
}

func TestSandwichIntervalsCover(t *testing.T) {
	t.Parallel()
	const n = 2000 // as each of these is a rule for large samples
	users := expect.Fill(n, func(i int) string { return fmt.Sprint(i / 20) })
	for name, c := range map[string]struct {
		option lsq.Option
		draw   func(rng *rand.Rand, i int, x, before float64) float64
	}{
		"clusters": {lsq.Clusters(users), func(rng *rand.Rand, i int, _, before float64) float64 {
			fresh := rng.NormFloat64()
			if i%20 == 0 { // the first row of a user
				return fresh
			}
			return before
		}},
		"unequal": {lsq.UnequalSpread(), func(rng *rand.Rand, _ int, x, _ float64) float64 {
			return x * x * rng.NormFloat64()
		}},
		"lagged": {lsq.Autocorrelated(25), func(rng *rand.Rand, _ int, _, before float64) float64 {
			return before/2 + rng.NormFloat64()
		}},
	} {
		missed := [2]int{}
		trials := expect.Trials(400)
		x := fixture.Grid(n, -1, 2.0/n)
		for seed := range trials {
			rng := expect.Rand(seed)
			before := 0.0
			y := expect.Fill(n, func(i int) float64 {
				before = c.draw(rng, i, x[i], before)
				return before
			})
			for k, opts := range [][]lsq.Option{{c.option}, nil} {
				if lo, hi := expect.Must(lsq.FitLine(x, y, opts...)).CoefIntervals(0.95); !(lo[1] < 0 && hi[1] > 0) {
					missed[k]++
				}
			}
		}
		if missed[0] > trials/10 || missed[1] < trials/10 {
			t.Errorf("%s: of %d intervals %d miss, and %d of the plain ones", name, trials, missed[0], missed[1])
		}
	}
}

func TestCountIntervalsCover(t *testing.T) {
	t.Parallel()
	x := fixture.Grid(120, -1, 1.0/60)
	missed := map[string]int{}
	trials := expect.Trials(300)
	for seed := range trials {
		rng := expect.Rand(seed)
		note := func(name string, want float64) func(lo, hi []float64) {
			return func(lo, hi []float64) {
				if !(lo[1] <= want && want <= hi[1]) {
					missed[name]++
				}
			}
		}
		y := expect.Fill(len(x), func(i int) float64 { return fixture.Overdispersed(rng, math.Exp(2+x[i]/2), 2) })
		counts := expect.Must(glm.FitNegativeBinomial(fixture.LineDesign(x), y))
		note("negative binomial", 0.5)(counts.CoefIntervals(0.95))

		events := expect.Fill(2, func(k int) float64 {
			return fixture.Sum(40, func(int) float64 {
				return math.Floor(rng.Float64() + 1/(1+math.Exp(4-2.5*float64(k))))
			})
		})
		opts := []lsq.Option{glm.Trials([]int{40, 40}), glm.Firth(), mle.Profile(0.95)}
		fit := expect.Must(glm.FitLogistic(fixture.LineDesign([]float64{0, 1}), events, opts...))
		note("Firth", 2.5)(fit.ProfileIntervals())

		y = expect.Fill(8, func(i int) float64 {
			return math.Exp(x[15*i]) * (rng.ExpFloat64() + rng.ExpFloat64() + rng.ExpFloat64())
		})
		amounts := expect.Must(glm.FitGamma(fixture.LineDesign(fixture.Grid(8, 0, 1)), y, mle.Profile(0.95)))
		note("gamma", 0.25)(amounts.ProfileIntervals())

		y = expect.Fill(len(x), func(i int) float64 {
			return fixture.Peak(x[i], []float64{-2, 0.1, 0.2}) + 5 + rng.NormFloat64()/2
		})
		note("a dip", 0.1)(expect.Must(nonlinear.FitGaussianOffset(x, y)).CoefIntervals(0.95))

		y = expect.Fill(len(x), func(int) float64 { return fixture.Poisson(rng, 0.5) })
		if strings.Contains(expect.Must(glm.FitPoisson(fixture.LineDesign(x), y)).String(), "overdispersed") {
			missed["false alarms, times 4"] += 4
		}
	}
	t.Log(missed, "of", trials)
	for name, count := range missed {
		if count > trials/10+4 {
			t.Errorf("%s: %d of %d intervals miss", name, count, trials)
		}
	}
}

func TestCalibrationsAndForecastsCover(t *testing.T) {
	t.Parallel()
	doses := []float64{0, 0.1, 0.3, 1, 2, 3, 5, 10, 30, 100}
	truth := []float64{5, 95, 3, 1.2}
	times := expect.Fill(10, func(i int) time.Time { return fixture.Noon.Add(time.Duration(i) * time.Hour) })
	missed := map[string]int{}
	trials := expect.Trials(400)
	note := func(name string, lo, want, hi float64) {
		if !(lo <= want && want <= hi) {
			missed[name]++
		}
	}
	for seed := range trials {
		rng := expect.Rand(seed)
		y := expect.Fill(10, func(i int) float64 { return fixture.DoseResponse(doses[i], truth) + 2*rng.NormFloat64() })
		assay := expect.Must(nonlinear.FitDoseResponse(doses, y, mle.Profile(0.95)))
		_, lo, hi, err := assay.Inverse(fixture.DoseResponse(4, truth)+2*rng.NormFloat64(), 0.95)
		expect.OK(err)
		note("dose", lo, 4, hi)
		lower, upper := assay.ProfileIntervals()
		note("profile", lower[2], truth[2], upper[2])

		y = expect.Fill(10, func(i int) float64 { return float64(i) + 3*rng.NormFloat64() })
		_, lo, hi, err = expect.Must(lsq.FitLine(fixture.Grid(10, 0, 1), y)).Inverse(7+3*rng.NormFloat64(), 0.95)
		expect.OK(err)
		note("line", lo, 7, hi)

		f := expect.Must(expect.Must(lsq.FitTrend(times, y)).RisesTo(30, times[9], 0.95))
		when := fixture.Noon.Add(30 * time.Hour)
		if f.Earliest.IsZero() || when.Before(f.Earliest) || !f.Latest.IsZero() && when.After(f.Latest) {
			missed["forecast"]++
		}
	}
	t.Log(missed, "of", trials)
	for name, count := range missed {
		if count > trials/10+2 {
			t.Errorf("%s: %d of %d intervals miss", name, count, trials)
		}
	}
}

func TestNoFalseCertainty(t *testing.T) {
	groups := func(first, second int) *lsq.Design {
		return fixture.LineDesign(expect.Fill(first+second, func(i int) float64 { return float64(min(1, i/first)) }))
	}
	flat := expect.Must(robust.FitHuber(groups(6, 4), []float64{0, 0, 0, 0, 0, 0, -9, 1, 2, 14}))
	ignored := expect.Must(robust.FitBisquare(groups(7, 2), []float64{10.1, 9.8, 10.3, 9.9, 10, 10.2, 9.7, 20, 26}))
	for _, r := range []*robust.Result{flat, ignored} {
		expect.Near(t, "the group's error", r.StdErr()[1], math.NaN(), 0)
		expect.Contains(t, r.String(), "no standard errors")
	}
}

func TestTheUnitsOfYOnlyScaleAnInterval(t *testing.T) {
	width := func(lo, hi float64) float64 { return hi - lo }
	plain := expect.Must(lsq.FitLine(fixture.X, fixture.Y))
	large := fixture.Affine(fixture.Y, 1e30, 0)
	fit := expect.Must(nonlinear.Fit(fixture.Line, fixture.X, large, []float64{1e30, 1e30}))
	got := width(fit.MeanInterval(2, 0.95))
	expect.Near(t, "nonlinear", got, 1e30*width(plain.MeanInterval(2, 0.95)), 1e-8)

	d := fixture.LineDesign(fixture.X)
	ends := func(y []float64) []float64 {
		return fixture.MustJoin(expect.Must(glm.FitGamma(d, y)).MeanIntervals(d, 0.95))
	}
	expect.AllNear(t, "gamma", ends(large), fixture.Affine(ends(fixture.Y), 1e30, 0), 1e-12)
}

// plainOrLong returns the number of trials of a simulation, which is so many times larger in the long form.
func plainOrLong(n, times int) int {
	if expect.Long() {
		n *= times
	}
	return expect.Trials(n)
}
