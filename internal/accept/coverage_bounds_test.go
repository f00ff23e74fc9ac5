package accept

// These tests count how often the intervals of bounded fits, and of curved models, hold the truth.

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

// A coverageCount counts the intervals that are not NaN, and those of them that miss, for each of several quantities.
type coverageCount struct {
	given, missed []int
	widths        [][]float64
}

func (c *coverageCount) add(lo, hi, truth []float64) {
	if c.given == nil {
		c.given = make([]int, len(truth))
		c.missed = make([]int, len(truth))
		c.widths = make([][]float64, len(truth))
	}
	for j, want := range truth {
		if math.IsNaN(lo[j] + want) {
			continue
		}
		c.given[j]++
		c.widths[j] = append(c.widths[j], hi[j]-lo[j])
		if !(lo[j] <= want && want <= hi[j]) {
			c.missed[j]++
		}
	}
}

// check requires each quantity to have an interval in half of the trials, and 90% of those to cover. It allows
// one standard error for chance.
func (c *coverageCount) check(t *testing.T, name string, trials int) {
	t.Helper()
	var covered, widths []float64
	for j, given := range c.given {
		n := float64(given)
		covered = append(covered, 100-100*float64(c.missed[j])/n)
		slices.Sort(c.widths[j])
		widths = append(widths, append(c.widths[j], math.NaN())[given/2])
		if !testing.Short() && (2*given < trials || float64(c.missed[j]) > n/10+math.Sqrt(0.09*n)) {
			t.Errorf("%s, quantity %d: %d of %d intervals miss, in %d trials", name, j, c.missed[j], given, trials)
		}
	}
	t.Logf("%s: %d trials, given %d, cover %.0f, median width %.3g", name, trials, c.given, covered, widths)
}

func TestIntervalsCoverWhenABoundActs(t *testing.T) {
	t.Parallel()
	const n = 40
	for name, c := range map[string]struct {
		truth       []float64 // an intercept, and then slopes that must be 0 or more
		correlation float64
		nonlinear   []lsq.Option // which is nil for a linear fit
	}{
		"correlated":            {[]float64{1, 1, 0.45}, 0.9, nil},
		"on the bound":          {[]float64{1, 1, 0}, 0.9, nil},
		"many bounds":           {append([]float64{1}, make([]float64, 16)...), 0, nil},
		"nonlinear":             {[]float64{1, 1, 0.45}, 0.9, []lsq.Option{}},
		"nonlinear, with Huber": {[]float64{1, 1, 0.45}, 0.9, []lsq.Option{nonlinear.HuberLoss(1.5)}},
	} {
		p := len(c.truth)
		rng := expect.Rand(p)
		x := expect.Fill(n, func(int) []float64 {
			shared := math.Sqrt(c.correlation) * rng.NormFloat64()
			row := expect.Normal(rng, p, 1+shared, math.Sqrt(1-c.correlation))
			row[0] = 1
			return row
		})
		model := func(row, b []float64) float64 { return fixture.Sum(p, func(j int) float64 { return row[j] * b[j] }) }
		lower := append([]float64{math.Inf(-1)}, make([]float64, p-1)...)
		bounds := lsq.Bounds(lower, nil)
		at := [][]float64{fixture.Repeat(p, 2)}
		at[0][0], at[0][1] = 1, 0
		truth := append(slices.Clone(c.truth), model(at[0], c.truth))

		var count, whenHeld coverageCount
		trials := plainOrLong(400, 10)
		for range trials {
			y := expect.Fill(n, func(i int) float64 { return model(x[i], c.truth) + rng.NormFloat64() })
			var lo, hi, meanLo, meanHi []float64
			var held []int
			var err error
			if c.nonlinear == nil {
				r := expect.Must(lsq.Fit(lsq.NewDesign().Rows(x), y, bounds))
				lo, hi = r.CoefIntervals(0.95)
				held = r.AtBound()
				meanLo, meanHi, err = r.MeanIntervals(lsq.NewDesign().Rows(at), 0.95)
			} else {
				r := expect.Must(nonlinear.Fit(model, x, y, c.truth, append(c.nonlinear, bounds)...))
				lo, hi = r.CoefIntervals(0.95)
				held = r.AtBound()
				meanLo, meanHi, err = nonlinear.MeanIntervals(r, at, 0.95)
			}
			expect.OK(err)
			if slices.Min(lo[1:]) < 0 {
				t.Fatalf("%s: the intervals begin at %v", name, lo)
			}
			count.add(append(lo, meanLo...), append(hi, meanHi...), truth)
			if held != nil {
				whenHeld.add(append(lo, meanLo...), append(hi, meanHi...), truth)
			}
		}
		count.check(t, name, trials)
		whenHeld.check(t, name+", when one is held", whenHeld.given[0])
	}
}

func TestIntervalsCoverForCurvedModels(t *testing.T) {
	t.Parallel()
	type model = func(x float64, b []float64) float64
	type curveFit = func(x, y []float64, opts ...lsq.Option) (*nonlinear.Result, error)
	saturation := func(x float64, b []float64) float64 { return b[0] * x / (b[1] + x) }
	growth := func(x float64, b []float64) float64 { return b[0] * math.Exp(b[1]*x) }
	rise := func(x float64, b []float64) float64 { return b[0] * (1 - math.Exp(-b[1]*x)) }
	fitRise := func(x, y []float64, _ ...lsq.Option) (*nonlinear.Result, error) {
		return nonlinear.Fit(rise, x, y, []float64{10, 0.1})
	}
	doses := []float64{0, 0.1, 0.3, 1, 3, 10, 30, 100}
	twice := slices.Repeat(doses, 2)
	const none = -1
	for name, c := range map[string]struct {
		model    model
		fit      curveFit
		x, truth []float64
		noise    float64
		positive int
	}{
		"EC50":                 {fixture.DoseResponse, nonlinear.FitDoseResponse, twice, []float64{0, 100, 3, 1}, 5, 2},
		"EC50, noisy":          {fixture.DoseResponse, nonlinear.FitDoseResponse, doses, []float64{0, 100, 3, 1}, 12, 2},
		"EC50, no plateau":     {fixture.DoseResponse, nonlinear.FitDoseResponse, twice, []float64{0, 100, 50, 1}, 5, 2},
		"Km, noisy":            {saturation, nonlinear.FitMichaelisMenten, fixture.Grid(8, 1, 1), []float64{10, 2}, 1.5, 1},
		"Km, small":            {saturation, nonlinear.FitMichaelisMenten, fixture.Grid(12, 1, 1), []float64{10, 0.2}, 1, 1},
		"Km, no plateau":       {saturation, nonlinear.FitMichaelisMenten, fixture.Grid(20, 1, 1), []float64{10, 80}, 0.15, 1},
		"a scale far from 0":   {growth, nonlinear.FitExponential, fixture.Grid(20, 100, 1), []float64{1e-4, 0.1}, 2, none},
		"the caller's formula": {rise, fitRise, fixture.Grid(12, 0.5, 0.5), []float64{10, 0.1}, 0.25, none},
	} {
		middle := c.x[len(c.x)/4]
		truth := append(slices.Clone(c.truth), c.model(middle, c.truth))
		var count coverageCount
		trials := plainOrLong(120, 10)
		for seed := range trials {
			r, err := c.fit(c.x, noisyCurve(expect.Rand(seed), c.model, c.x, c.truth, c.noise))
			if err != nil { // the curve has run off to a limit
				continue
			}
			lo, hi := r.CoefIntervals(0.95)
			if c.positive != none && lo[c.positive] < 0 {
				t.Errorf("%s: the intervals begin at %v", name, lo)
			}
			if width := fixture.Sum(len(lo), func(j int) float64 { return hi[j] - lo[j] }); !(width < math.Inf(1)) {
				expect.Contains(t, r.String(), "Profile")
			}
			meanLo, meanHi := r.MeanInterval(middle, 0.95)
			count.add(append(lo, meanLo), append(hi, meanHi), truth)
		}
		count.check(t, name, trials)
	}
}

// About half of these fits fail or give NaN, and must then name Profile or give an error.
func TestAMichaelisCurveWithAlmostNoSignalCovers(t *testing.T) {
	t.Parallel()
	saturation := func(x float64, b []float64) float64 { return b[0] * x / (b[1] + x) }
	x, truth := fixture.Grid(8, 1, 1), []float64{10, 20}
	tally := likelihoodTally{}
	trials := plainOrLong(150, 4)
	for seed := range trials {
		r, err := nonlinear.FitMichaelisMenten(x, noisyCurve(expect.Rand(seed), saturation, x, truth, 2))
		if err != nil {
			continue
		}
		lo, hi := r.CoefIntervals(0.95)
		for j, name := range r.Names() {
			tally.note(name, lo[j], truth[j], hi[j])
			if math.IsNaN(lo[j]) {
				expect.Contains(t, r.String(), "Profile")
			}
		}
	}
	tally.check(t, trials)
}

// noisyCurve returns the values of a model at each x, plus normal noise.
func noisyCurve(rng *rand.Rand, model func(float64, []float64) float64, x, b []float64, noise float64) []float64 {
	return expect.Fill(len(x), func(i int) float64 { return model(x[i], b) + noise*rng.NormFloat64() })
}
