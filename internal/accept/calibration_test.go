package accept

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
)

type jobsReference struct {
	Data  map[string]records
	Cases map[string]map[string][]expect.Number
}

type invertible interface {
	Inverse(y, level float64) (x, lo, hi float64, err error)
}

func inverse(curve invertible, y float64) []float64 {
	x, lo, hi, err := curve.Inverse(y, 0.95)
	return expect.Must(list(x, lo, hi), err)
}

func inverseError(curve invertible, y float64) error {
	_, _, _, err := curve.Inverse(y, 0.95)
	return err
}

func doseResponse(x float64, b []float64) float64 {
	return b[0] + (b[1]-b[0])/(1+math.Pow(b[2]/x, b[3]))
}

func TestCalibrationAgainstR(t *testing.T) {
	ref := expect.JSON[jobsReference]("testdata/jobs.json")
	v := ref.Data["Formaldehyde"]
	for _, straight := range []invertible{reloaded(expect.Must(lsq.FitLine(v.X, v.Y))), expect.Must(nonlinear.Fit(line, v.X, v.Y, list(1, 1)))} {
		expect.Reference(t, "standards", map[string][]float64{"Line": inverse(straight, 0.4), "Quadratic": inverse(reloaded(expect.Must(lsq.FitPolynomial(v.X, v.Y, 2))), 0.4),
			"Exponential": inverse(expect.Must(lsq.FitExponential(v.X, v.Y)), 0.4), "Power": inverse(expect.Must(lsq.FitPower(v.X, v.Y)), 0.4)}, ref.Cases["calibration"], 1e-10)
	}
	v = ref.Data["DNase"]
	known := reloaded(expect.Must(nonlinear.FitDoseResponse(v.X, v.Y, nonlinear.FixedAt(1, 2.5))))
	for _, r := range []*nonlinear.Result{reloaded(expect.Must(nonlinear.FitDoseResponse(v.X, v.Y, mle.Profile(0.95)))), expect.Must(nonlinear.Fit(doseResponse, v.X, v.Y, list(0, 2, 3, 1), mle.Profile(0.95)))} {
		expect.Reference(t, "assay", map[string][]float64{"Coef": r.Coef(), "StdErr": r.StdErr(), "Profile": joined(r.ProfileIntervals()), "Inverse": inverse(r, 1),
			"KnownTop": append(known.Coef(), slices.Delete(known.StdErr(), 1, 2)...)}, ref.Cases["dose"], 1e-8)
	}
}

func TestInverseTellsItsFailuresApart(t *testing.T) {
	x, inf := grid(9, -4, 1), math.Inf(1)
	noisy := func(f model, b ...float64) []float64 {
		return expect.Fill(9, func(i int) float64 { return f(x[i], b) + math.Sin(float64(i*i))/100 })
	}
	parabola := func(x float64, b []float64) float64 { return (x - b[0]) * (x - b[0]) }
	bowl, side := expect.Must(lsq.FitPolynomial(x, noisy(parabola, 0), 2)), expect.Must(lsq.FitPolynomial(x, noisy(parabola, 5), 2))
	hill, flat := expect.Must(nonlinear.FitGaussian(x, noisy(peak, 1, 0.3, 1.5))), expect.Must(lsq.FitLine(x, noisy(line, 1, 0)))
	doses := list(0, 0, 0.1, 0.3, 1, 3, 10, 30, 100)
	assay := expect.Must(nonlinear.FitDoseResponse(doses, expect.Fill(9, func(i int) float64 { return doseResponse(doses[i], list(10, 90, 2, -1)) + math.Sin(float64(i*i)) })))
	x0, _, _, sigmas := expect.Must(lsq.FitLine(x, x, lsq.Sigmas(same(9, 1)))).Inverse(2, 0.9)
	for _, c := range []struct {
		err, want error
		words     string
	}{
		{inverseError(bowl, -1), lsq.ErrDomain, "never"},
		{inverseError(bowl, 4), lsq.ErrSingular, "several"},
		{inverseError(bowl, 100), lsq.ErrSingular, "several"},
		{inverseError(hill, hill.Coef()[0]*(1-1e-9)), lsq.ErrSingular, "several"},
		{inverseError(hill, 0), lsq.ErrDomain, "never"},
		{inverseError(assay, 200), lsq.ErrDomain, "never"},
		{inverseError(expect.Must(lsq.FitLine(x, same(9, 1))), 1), lsq.ErrSingular, "flat"},
		{inverseError(expect.Must(lsq.FitLine(x, same(9, 1))), 2), lsq.ErrDomain, "never"},
		{inverseError(expect.Must(lsq.FitPolynomial(x, x, 0)), 2), lsq.ErrDomain, "never"},
		{inverseError(expect.Must(lsq.FitExponential(baseX, baseY)), -1), lsq.ErrDomain, "never"},
		{inverseError(flat, nan), lsq.ErrNotFinite, "NaN"},
		{sigmas, lsq.ErrDomain, "Sigmas"},
	} {
		expect.Error(t, c.err, c.want, c.words)
	}
	expect.AllNear(t, "one branch, also beyond the data", list(inverse(side, 16)[0], inverse(side, 100)[0], inverse(side, 0.25)[0], x0), list(1, -5, 4.5, 2), 3e-3)
	expect.AllNear(t, "a slope that may be 0", inverse(flat, 1)[1:], list(-inf, inf), 0)
	expect.AllNear(t, "the plateaus", list(inverse(assay, assay.Coef()[1]-0.1)[1], inverse(assay, assay.Coef()[0]+0.1)[2]), list(0, inf), 0)
	expect.AllNear(t, "a perfect fit, far from 0", inverse(expect.Must(lsq.FitLine(affine(x, 1, 1.7e15), x)), 0.5), same(3, 1.7e15+0.5), 0)
	expect.AllNear(t, "two points", inverse(expect.Must(lsq.FitLine(x[:2], x[:2])), 7), list(7, nan, nan), 0)
}

func TestNewCurvesFindTheirOwnStart(t *testing.T) {
	t.Parallel()
	baseline := func(x float64, b []float64) float64 { return peak(x, b) + b[3] }
	for seed := range expect.Cases(150) {
		rng := expect.Rand(seed)
		n, unit, sign, size := pick(rng, 12, 24, 400), math.Pow(10, 18*rng.Float64()-9), pick(rng, -1.0, 1), pick(rng, 1, 1e-6, 1e6)
		low := size * pick(rng, 0.0, -3, 100)
		doses, origin := expect.Fill(n, func(i int) float64 { return unit * math.Pow(1e4, float64(i%12)/11-0.5) * float64(min(1, i%12+seed%2)) }), pick(rng, 0, 1.7e9)
		for name, c := range map[string]struct {
			fit   func(x, y []float64, opts ...lsq.Option) (*nonlinear.Result, error)
			model model
			x, b  []float64
		}{
			"dose": {nonlinear.FitDoseResponse, doseResponse, doses, list(low, low+size, unit*math.Pow(10, 2*rng.Float64()-1), sign*(0.7+2*rng.Float64()))},
			"peak": {nonlinear.FitGaussianOffset, baseline, grid(n, origin, 10/float64(n)), list(sign*size, origin+2+6*rng.Float64(), 0.8+rng.Float64(), low)},
		} {
			y := expect.Fill(n, func(i int) float64 { return c.model(c.x[i], c.b) + size*0.01*rng.NormFloat64() })
			j, lower := rng.IntN(4), same(4, math.Inf(-1))
			lower[j] = c.b[j]
			for k, opts := range [][]lsq.Option{nil, {nonlinear.FixedAt(j, c.b[j])}, {lsq.Bounds(lower, nil)}, {nonlinear.FixedAt(j, c.b[j]), nonlinear.HuberLoss(size / 100)}} {
				want, unsure := nonlinear.Fit(c.model, c.x, y, c.b, opts...)
				if got, err := c.fit(c.x, y, opts...); unsure == nil && (err != nil || math.Abs(got.RSS()/want.RSS()-1) > 1e-5 || math.Abs(got.Coef()[0]-want.Coef()[0]) > 1e-4*size) {
					t.Errorf("seed %d, %s with options %d on %d: got %v and %v, want %v", seed, name, k, j, got.Coef(), err, want.Coef())
				}
			}
		}
	}
}

func TestBoundsOnAScaleHoldAtItsOrigin(t *testing.T) {
	x, y := grid(8, 3, 1), list(4.4, 6.1, 7.4, 10.5, 13.2, 18.4, 24, 33)
	for _, opts := range [][]lsq.Option{{mle.Profile(0.9)}, {nonlinear.FixedAt(0, 2)}, {nonlinear.FixedAt(1, 0.25), mle.Profile(0.9)}, {lsq.Bounds(list(0, 0), list(math.Inf(1), 0.2))}, {lsq.Bounds(nil, list(1, 9))}} {
		got, want := reloaded(expect.Must(nonlinear.FitExponential(x, y, opts...))), expect.Must(nonlinear.Fit(growth, x, y, list(1, 0.1), opts...))
		all := func(r *nonlinear.Result) []float64 {
			return slices.Concat(r.Coef(), r.StdErr(), slices.Concat(r.Covariance()...), joined(r.ProfileIntervals()), list(r.MeanInterval(5, 0.9)))
		}
		expect.AllNear(t, fmt.Sprint(opts), all(got), all(want), 1e-7)
	}
	expect.Error(t, expect.Err(nonlinear.FitPower(x, y, nonlinear.Fixed(0))), lsq.ErrDomain, "FixedAt")
	expect.Error(t, expect.Err(nonlinear.FitPower(x, y, nonlinear.FixedAt(2, 1))), lsq.ErrShape, "FixedAt")
	expect.Error(t, expect.Err(nonlinear.FitPower(x, y, nonlinear.FixedAt(1, 1), nonlinear.FixedAt(1, 2))), lsq.ErrDomain, "twice")
	expect.Error(t, expect.Err(nonlinear.FitPower(x, y, mle.Profile(0.9), nonlinear.HuberLoss(1))), lsq.ErrDomain, "conflict")
	expect.AllNear(t, "a distribution", expect.Must(mle.Fit(mle.Gamma, y, mle.FixedAt(0, 1))).Coef()[:1], list(1), 0)
}

func TestInverseFarOut(t *testing.T) {
	x := grid(6, 0, 1)
	_, lo, _, err := expect.Must(nonlinear.FitExponentialOffset(x, list(10.3, 5.6, 4.4, 2.1, 2.2, 1.1))).Inverse(10, 0.95)
	expect.OK(err)
	expect.Near(t, "an end that only overflow would set", lo, -inf, 0)
	parabola := expect.Must(lsq.FitPolynomial(x, list(1, 4, 9, 16, 25, 36), 2))
	at, _, _, err := parabola.Inverse(1e30, 0.95)
	expect.OK(err)
	expect.Near(t, "the root of (x + 1)² = 1e30", at, 1e15-1, 1e-14)
}

// At each finite end, a fit that holds the parameter there has the critical F.
func TestProfilesOfOurOwnCurves(t *testing.T) {
	const critical = 18.512820512820 // R's qf(0.95, 1, 2)
	x := list(1, 2, 4, 8, 16, 32)
	for seed := range expect.Cases(12) {
		rng, slope := expect.Rand(seed), list(1.2, -1.2)[seed%2]
		y := expect.Fill(6, func(i int) float64 { return 100/(1+math.Pow(6/x[i], slope)) + 2*rng.NormFloat64() })
		r := expect.Must(nonlinear.FitDoseResponse(x, y, mle.Profile(0.95)))
		lo, hi := r.ProfileIntervals()
		if !(lo[2] >= 0 && lo[3]*slope >= 0 && hi[3]*slope >= 0) {
			t.Errorf("seed %d: half or the slope changes its sign, from %v to %v", seed, lo, hi)
		}
		for _, end := range list(lo[3], hi[3]) {
			if end != 0 && !math.IsInf(end, 0) {
				held, _ := nonlinear.FitDoseResponse(x, y, nonlinear.FixedAt(3, end)) // which may end on its way to a limit
				expect.Near(t, "F at an end of the slope", (held.RSS()-r.RSS())/r.Sigma()/r.Sigma(), critical, 1e-3)
			}
		}
	}

	// A profile does not depend on whether the parameter is the scale or its logarithm.
	years, y := grid(6, 2000, 1), list(40, 43, 44, 49, 51, 55)
	lo, hi := expect.Must(nonlinear.FitExponential(years, y, mle.Profile(0.95))).ProfileIntervals()
	logLo, logHi := expect.Must(nonlinear.Fit(func(x float64, b []float64) float64 { return math.Exp(b[0] + b[1]*x) }, years, y, list(-123.5, 0.0636), mle.Profile(0.95))).ProfileIntervals()
	expect.AllNear(t, "a scale far from the data", list(lo[0], hi[0]), list(math.Exp(logLo[0]), math.Exp(logHi[0])), 1e-5)

	// These doses show only a power law, which the curve reaches as half grows without limit.
	doses := slices.Repeat(expect.Fill(6, func(i int) float64 { return 1e-9 * math.Pow(3.16, float64(i)) }), 2)
	y = list(102.71821111227524, 106.43567242616763, 87.1041912388134, 81.31393334777181, 73.68318812479438, 55.78597854600594,
		107.15292421915989, 96.97504927456578, 96.71294333634025, 97.81639117379937, 76.54715909102507, 39.140887659901054)
	if r, err := nonlinear.FitDoseResponse(doses, y); err == nil {
		t.Errorf("there is no minimum, and yet:\n%v", r)
	}
}

func TestForecasts(t *testing.T) {
	hours := func(h float64) time.Time { return noon.Add(time.Duration(h * float64(time.Hour))) }
	times := everyStep(time.Hour)
	rising, unsure := expect.Must(lsq.FitTrend(times, list(10, 21, 29, 42, 49))), expect.Must(lsq.FitTrend(times, list(10, 14, 9, 15, 11)))
	f := expect.Must(rising.RisesTo(100, hours(4), 0.95))
	_, upper := rising.MeanInterval(f.Earliest, 0.95)
	lower, _ := rising.MeanInterval(f.Latest, 0.95)
	expect.AllNear(t, "the line and its band", list(rising.At(f.When), upper, lower), same(3, 100), 1e-12)
	if mirrored := expect.Must(expect.Must(lsq.FitTrend(times, list(-10, -21, -29, -42, -49))).FallsTo(-100, hours(4), 0.95)); mirrored != f || *reloaded(&f) != f {
		t.Errorf("the mirror of %v is %v", f, mirrored)
	}
	open := expect.Must(unsure.RisesTo(100, hours(4), 0.95))
	_, upper = unsure.MeanInterval(open.Earliest, 0.95)
	expect.Near(t, "an open range", upper, 100, 1e-12)
	for _, c := range []struct {
		got  lsq.Forecast
		want string
	}{
		{open, "to never)"},
		{expect.Must(unsure.FallsTo(-100, hours(4), 0.95)), "never (20"},
		{expect.Must(rising.FallsTo(5, hours(4), 0.95)), "never"},
		{expect.Must(rising.RisesTo(5, hours(4), 0.95)), "already past"},
		{expect.Must(rising.RisesTo(49, hours(4), 0.95)), "already past (" + hours(4).Format(time.RFC3339) + " to 20"},
		{expect.Must(expect.Must(lsq.FitTrend(times, grid(5, 0, 1))).RisesTo(9, noon, 0.95)), hours(9).Format(time.RFC3339)},
	} {
		if expect.Contains(t, c.got.String(), c.want); c.got.Past && c.got.When != hours(4) {
			t.Errorf("a past limit is reached at %v", c.got.When)
		}
	}
	expect.Error(t, expect.Err(rising.RisesTo(1, noon, 95)), lsq.ErrDomain, "level")
}

func TestCalibrationsAndForecastsCover(t *testing.T) {
	t.Parallel()
	doses, truth, times := list(0, 0.1, 0.3, 1, 2, 3, 5, 10, 30, 100), list(5, 95, 3, 1.2), expect.Fill(10, func(i int) time.Time { return noon.Add(time.Duration(i) * time.Hour) })
	missed, trials := map[string]int{}, expect.Cases(400)
	for seed := range trials {
		rng := expect.Rand(seed)
		note := func(name string, lo, want, hi float64) {
			if !(lo <= want && want <= hi) {
				missed[name]++
			}
		}
		y := expect.Fill(10, func(i int) float64 { return doseResponse(doses[i], truth) + 2*rng.NormFloat64() })
		assay := expect.Must(nonlinear.FitDoseResponse(doses, y, mle.Profile(0.95)))
		read := inverse(assay, doseResponse(4, truth)+2*rng.NormFloat64())
		lo, hi := assay.ProfileIntervals()
		note("dose", read[1], 4, read[2])
		note("profile", lo[2], truth[2], hi[2])
		y = expect.Fill(10, func(i int) float64 { return float64(i) + 3*rng.NormFloat64() })
		read = inverse(expect.Must(lsq.FitLine(grid(10, 0, 1), y)), 7+3*rng.NormFloat64())
		note("line", read[1], 7, read[2])
		f, when := expect.Must(expect.Must(lsq.FitTrend(times, y)).RisesTo(30, times[9], 0.95)), noon.Add(30*time.Hour)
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
