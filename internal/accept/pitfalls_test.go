package accept

import (
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

// These tests take the kinds of fault that other fitting libraries have had, one at a time.

var (
	baseX = []float64{0, 1, 2, 3, 4}
	baseY = []float64{1, 3, 2, 5, 4}
	nan   = math.NaN()
	inf   = math.Inf(1)
)

const baseStdErr = 0.34641016151377546 // √0.12

func list(v ...float64) []float64 { return v }

func affine(x []float64, unit, origin float64) []float64 {
	return expect.Fill(len(x), func(i int) float64 { return float64(x[i]*unit) + origin })
}

func replaced(x []float64, i int, v float64) []float64 {
	x = slices.Clone(x)
	x[i] = v
	return x
}

func lineDesign(x []float64) *lsq.Design { return lsq.NewDesign().Intercept().Column("x", x) }

// lineFits fits a line through each entry point.
func lineFits(x, y []float64) map[string]*lsq.Result {
	var rows, batch lsq.NormalEquations
	for i := range x {
		expect.OK(rows.Add(list(1, x[i]), y[i]))
	}
	expect.OK(batch.AddDesign(lineDesign(x), y))
	return map[string]*lsq.Result{
		"FitLine":       &expect.Must(lsq.FitLine(x, y)).Result,
		"FitPolynomial": &expect.Must(lsq.FitPolynomial(x, y, 1)).Result,
		"Fit":           expect.Must(lsq.Fit(lineDesign(x), y)),
		"own ones":      expect.Must(lsq.Fit(lsq.NewDesign().Column("", affine(x, 0, 1)).Column("", x), y)),
		"Add":           expect.Must(rows.Solve()),
		"AddDesign":     expect.Must(batch.Solve()),
	}
}

func TestTimestamps(t *testing.T) {
	for _, origin := range list(0, 100, 1e5, 1.7e9, 1.7e12, 1.7e15) {
		x := affine(baseX, 1, origin)
		for name, r := range lineFits(x, baseY) {
			expect.AllNear(t, name, list(r.Coef()[1], r.R2(), r.StdErr()[1]), list(0.8, 0.64, baseStdErr), 0)
			expect.AllNear(t, name+" prediction", expect.Must(r.Predict(lineDesign(list(origin+5, origin)))), list(5.4, 1.4), 0)
		}
		expect.Near(t, "At", expect.Must(lsq.FitLine(x, baseY)).At(origin+5), 5.4, 0)
	}
	for name, r := range lineFits(affine(baseX, 256, 1.7e18), baseY) { // neighbouring float64 values
		expect.Near(t, name, r.Coef()[1], 0.8/256, 0)
	}
}

func TestUnits(t *testing.T) {
	for _, unit := range list(1e-20, 1e160, 1e-170) {
		for name, r := range lineFits(affine(baseX, unit, 0), baseY) {
			expect.AllNear(t, name, list(r.Coef()[1], r.R2(), r.StdErr()[1]), list(0.8/unit, 0.64, baseStdErr/unit), 1e-15)
		}
		for name, r := range lineFits(baseX, affine(baseY, unit, 0)) {
			expect.AllNear(t, name, list(r.Coef()[1], r.R2(), r.Sigma()), list(0.8*unit, 0.64, math.Sqrt(1.2)*unit), 1e-15)
		}
		p := expect.Must(lsq.FitPolynomial(affine(baseX, unit, 0), affine(list(1, 2, 5, 10, 17), unit, 0), 2))
		expect.AllNear(t, "parabola", list(p.Coef()[2], p.At(5*unit)), list(1/unit, 26*unit), 1e-14)
	}
	expect.Error(t, expect.Err(lsq.FitLine(affine(baseX, 1e-200, 0), affine(baseY, 1e200, 0))), lsq.ErrNotFinite, "overflows")
}

func TestCollinearUpToRounding(t *testing.T) {
	for _, c := range [][]float64{list(.1, .2, .3, .4, .5), affine(baseX, 1e-7, 0.1), affine(baseX, 0.1, 1.7e9)} {
		d := lsq.NewDesign().Column("c", c).Column("f", affine(c, 1.8, 32)).Intercept()
		expect.Error(t, expect.Err(lsq.Fit(d, baseY)), lsq.ErrSingular, `column "f"`, `"c"`)
		var stream lsq.NormalEquations
		expect.OK(stream.AddDesign(d, baseY))
		expect.Error(t, expect.Err(stream.Solve()), lsq.ErrSingular, `column "f"`)

		want := expect.Must(lsq.FitLine(c, baseY))
		for _, r := range []*lsq.Result{expect.Must(lsq.Fit(d, baseY, lsq.DropDependent())), expect.Must(stream.Solve(lsq.DropDependent()))} {
			expect.AllNear(t, "coefficient", r.Coef(), list(want.Slope(), 0, want.Intercept()), 0)
			expect.AllNear(t, "standard error", r.StdErr(), list(want.StdErr()[1], nan, want.StdErr()[0]), 0)
			expect.Contains(t, r.String(), "dropped")
			if r.DF() != 3 || !slices.Equal(r.Dropped(), []int{1}) {
				t.Errorf("DF %d, dropped %v", r.DF(), r.Dropped())
			}
			expect.Near(t, "prediction", expect.Must(r.Predict(d))[4], want.At(c[4]), 0)
			expect.Error(t, expect.Err(r.Predict(lsq.NewDesign().Column("c", c).Column("f", affine(c, 1.8, 33)).Intercept())), lsq.ErrSingular, "row 0", `"f"`)
		}
	}
}

func TestTheConstantAloneMakesNothingDependent(t *testing.T) {
	barely := affine(list(0, 1, 0, 1, 1), 0x1p-52, 1)
	r := expect.Must(lsq.Fit(lsq.NewDesign().Intercept().Column("a", baseX).Column("b", barely), list(0, 3, 2, 5, 6)))
	expect.AllNear(t, "coefficient", r.Coef(), list(-0x1p53, 1, 0x1p53), 0)
}

func TestPolynomialFarFromZero(t *testing.T) {
	x := expect.Fill(11, func(i int) float64 { return float64(2000 + i) })
	p := expect.Must(lsq.FitPolynomial(x, expect.Fill(11, func(i int) float64 { return math.Pow(x[i]-2005, 5) }), 5))
	expect.AllNear(t, "values", list(p.Coef()[5], p.Coef()[4], p.At(2011), p.At(2005), p.RSS()), list(1, -5*2005, 7776, 0, 0), 0)
	if got := p.String(); got != "y = 1·(x - 2005)^5" {
		t.Error(got)
	}
}

func TestInternalBasisStaysInside(t *testing.T) {
	x := list(1, 2, 3, 4)
	r := expect.Must(lsq.Fit(lsq.NewDesign().Power("x", x, 0).Power("x", x, 2), list(3, 9, 19, 33)))
	expect.AllNear(t, "coefficient", r.Coef(), list(1, 2), 0)

	// With x dropped for an earlier column, x² must not bring it back.
	d := lsq.NewDesign().Intercept().Column("z", affine(x, 2, 1)).Column("x", x).Power("x", x, 2)
	var stream lsq.NormalEquations
	y := list(7, 17, 33, 55) // 2 + z/2 + 3x² + ½
	expect.OK(stream.AddDesign(d, y))
	for _, r := range []*lsq.Result{expect.Must(lsq.Fit(d, y, lsq.DropDependent())), expect.Must(stream.Solve(lsq.DropDependent()))} {
		expect.AllNear(t, "coefficient", r.Coef(), list(2.5, 0.5, 0, 3), 0)
	}
	p := expect.Must(lsq.FitPolynomial(list(2000, 2000, 2001, 2001), list(1, 1, 3, 3), 3, lsq.DropDependent()))
	expect.AllNear(t, "two distinct x", p.Coef(), list(-3999, 2, 0, 0), 0)
}

func TestConstantData(t *testing.T) {
	for name, r := range lineFits(list(0, 1, 3), list(.1, .1, .1)) {
		expect.AllNear(t, name, append(r.Coef(), r.R2(), r.RSS()), list(.1, 0, nan, 0), 0)
	}
	expect.Error(t, expect.Err(lsq.FitLine(list(.1, .1, .1), list(1, 2, 4))), lsq.ErrSingular, `"x" does not vary`)
	expect.Error(t, expect.Err(lsq.FitPolynomial(list(.1, .1, .1), list(1, 2, 4), 2)), lsq.ErrSingular, `"x" does not vary`)
	expect.Error(t, expect.Err(lsq.Fit(lsq.NewDesign().Column("x", list(.1, .1, .1)).Intercept(), list(1, 2, 4))), lsq.ErrSingular, `"x" does not vary`)
	expect.Error(t, expect.Err(lsq.Fit(lsq.NewDesign().Column("x", list(0, 0)), list(1, 2))), lsq.ErrSingular, "all zeros")
	for name, r := range lineFits(list(-0.3, 0, 0.3), list(0.7, 0.1, 0.7)) {
		expect.AllNear(t, name+" with no trend", list(r.Coef()[1], r.R2()), list(0, 0), 0)
	}
}

func TestNoSpareRows(t *testing.T) {
	for name, r := range lineFits(list(0, 1), list(1, 3)) {
		expect.AllNear(t, name, append(append(r.Coef(), r.StdErr()...), r.Sigma(), r.R2()), list(1, 2, nan, nan, nan, 1), 0)
	}
	known := expect.Must(lsq.FitLine(list(0, 1), list(1, 3), lsq.Sigmas(list(3, 4))))
	expect.AllNear(t, "with sigmas", known.StdErr(), list(3, 5), 0)
	expect.Error(t, expect.Err(lsq.FitLine(list(1), list(1))), lsq.ErrTooFewRows)
	expect.Error(t, expect.Err(lsq.FitLine(nil, nil)), lsq.ErrTooFewRows)
	expect.Error(t, expect.Err(lsq.FitLine(baseX, baseY, lsq.Weights(list(0, 0, 1, 0, 0)))), lsq.ErrTooFewRows)
	expect.Error(t, expect.Err(new(lsq.NormalEquations).Solve()), lsq.ErrTooFewRows)
}

func TestNotFinite(t *testing.T) {
	ones := affine(baseX, 0, 1)
	for _, bad := range list(nan, inf, -inf) {
		expect.Error(t, expect.Err(lsq.FitLine(baseX, replaced(baseY, 2, bad))), lsq.ErrNotFinite, "y is", "row 2")
		expect.Error(t, expect.Err(lsq.FitExponential(baseX, replaced(baseY, 2, bad))), lsq.ErrNotFinite, "y is", "row 2")
		expect.Error(t, expect.Err(lsq.FitPolynomial(replaced(baseX, 3, bad), baseY, 2)), lsq.ErrNotFinite, `"x"`, "row 3")
		expect.Error(t, expect.Err(lsq.FitLine(baseX, baseY, lsq.Weights(replaced(ones, 1, bad)))), lsq.ErrNotFinite, "weight", "row 1")
		expect.Error(t, expect.Err(lsq.FitLine(baseX, baseY, lsq.Sigmas(replaced(ones, 1, bad)))), lsq.ErrNotFinite, "sigma", "row 1")
		flat := expect.Must(lsq.FitLine(baseX, ones))
		expect.Error(t, expect.Err(flat.Predict(lineDesign(list(1, bad)))), lsq.ErrNotFinite, "row 1")
	}
	for _, l := range []*lsq.Line{
		expect.Must(lsq.FitLine(baseX, replaced(baseY, 2, nan), lsq.SkipMissing())),
		expect.Must(lsq.FitLine(replaced(baseX, 2, nan), baseY, lsq.SkipMissing())),
		expect.Must(lsq.FitLine(baseX, baseY, lsq.SkipMissing(), lsq.Weights(replaced(ones, 2, nan)))),
	} {
		expect.AllNear(t, "without row 2", append(l.Coef(), float64(l.DF())), list(1.65, 0.8, 2), 0)
	}
	expect.Error(t, expect.Err(lsq.FitLine(replaced(baseX, 0, nan), replaced(baseY, 3, inf), lsq.SkipMissing())), lsq.ErrNotFinite, "row 3")

	long := expect.Normal(expect.Rand(1), 600_000, 0, 1)
	expect.Error(t, expect.Err(lsq.FitLine(replaced(long, 590_000, nan), replaced(long, 280_001, inf))), lsq.ErrNotFinite, "row 280001")
}

func TestR2WithoutAConstant(t *testing.T) {
	l := expect.Must(lsq.FitLine(list(1, 2, 3), list(10, 11, 12), lsq.ThroughOrigin()))
	expect.AllNear(t, "values", list(l.Intercept(), l.Slope(), l.R2(), float64(l.DF())), list(0, 34.0/7, 68*68/(14*365.0), 2), 0)
	expect.Contains(t, l.Result.String(), "uncentred")
}

func TestWeights(t *testing.T) {
	expect.Near(t, "slope", expect.Must(lsq.FitLine(list(0, 1, 2), list(0, 1, 4), lsq.Weights(list(1, 1, 4)))).Slope(), 15.0/7, 0)
	expect.Near(t, "slope", expect.Must(lsq.FitLine(list(0, 1, 2), list(0, 1, 4), lsq.Weights(list(.25, .25, .5)))).Slope(), 23.0/11, 0)
	for want, option := range map[float64]lsq.Option{
		0.3464101615138:  lsq.Weights(affine(baseX, 0, 100)),
		0.03162277660168: lsq.Sigmas(affine(baseX, 0, 0.1)),
		0.02688664289689: lsq.Counts([]int{100, 100, 100, 100, 100}),
	} {
		expect.Near(t, "standard error", expect.Must(lsq.FitLine(baseX, baseY, option)).StdErr()[1], want, 1e-12)
	}
	l := expect.Must(lsq.FitLine(list(1e300, 0, 1, 2, nan, 3, 4, 9), list(7, 1, 3, 2, 8, 5, 4, -inf), lsq.Weights(list(0, 1, 1, 1, 0, 1, 1, 0))))
	expect.AllNear(t, "zero weights", append(l.Coef(), l.R2(), l.StdErr()[1], float64(l.DF())), list(1.4, 0.8, 0.64, baseStdErr, 3), 0)
}

func TestRoundedDisplay(t *testing.T) {
	l := expect.Must(lsq.FitLine(list(0, 1e5, 2e5), list(1, 2, 3)))
	expect.Contains(t, l.String(), "1e-05")
	expect.Contains(t, l.Result.String(), "1e-05")
}

func TestLogScale(t *testing.T) {
	expect.Error(t, expect.Err(lsq.FitExponential(list(0, 1, 2, 3), list(4, 2, 0, 1), lsq.SkipMissing())), lsq.ErrDomain, "y is 0 in row 2")
	expect.Error(t, expect.Err(lsq.FitPower(list(0, 1, 2), list(1, 2, 3))), lsq.ErrDomain, "x is 0 in row 0")

	years := list(2020, 2021, 2022, 2023)
	up, down := expect.Must(lsq.FitExponential(years, list(100, 200, 400, 800))), expect.Must(lsq.FitExponential(years, list(800, 400, 200, 100)))
	expect.AllNear(t, "values", list(up.Rate(), up.At(2024), up.Scale(), down.At(2024), down.Scale()), list(math.Ln2, 1600, 0, 50, inf), 1e-14)

	p := expect.Must(lsq.FitPower(list(1e100, 2e100, 4e100), list(1, 32, 1024)))
	expect.AllNear(t, "power", list(p.At(8e100), p.At(0), p.At(-1)), list(32768, 0, nan), 1e-11)
	expect.Contains(t, p.String(), "32·(x/2e+100)^5")
	expect.Error(t, expect.Err(p.Predict(lineDesign(baseX))), lsq.ErrShape, "ln x")
}

func TestInputsAreNeitherChangedNorKept(t *testing.T) {
	x, y, w := slices.Clone(baseX), slices.Clone(baseY), affine(baseX, 0, 2)
	l := expect.Must(lsq.FitLine(x, y, lsq.Weights(w)))
	expect.AllNear(t, "input", slices.Concat(x, y, w), slices.Concat(baseX, baseY, affine(baseX, 0, 2)), 0)
	clear(x)
	clear(y)
	clear(w)
	var readers sync.WaitGroup
	for range 4 {
		readers.Add(1)
		go func() {
			defer readers.Done()
			clear(l.Coef())
			clear(l.StdErr())
			expect.AllNear(t, "after overwriting", list(l.Slope(), l.StdErr()[1]), list(0.8, baseStdErr), 0)
		}()
	}
	readers.Wait()
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestTallDataNeedsNoMemory(t *testing.T) {
	rng := expect.Rand(2)
	x, y := expect.Normal(rng, 200_000, 5, 1), expect.Normal(rng, 200_000, 100, 1)
	labels := expect.Fill(len(x), func(i int) string { return strconv.Itoa(i % 3) })
	if n := allocated(func() {
		d := lineDesign(x).Power("x", x, 2).Func("sin", x, math.Sin).Factor("g", labels)
		expect.Must(lsq.Fit(d, y, lsq.Weights(y), lsq.SkipMissing())).StdErr()
	}); n > 800_000 {
		t.Errorf("allocated %d bytes", n)
	}
}

func TestBadInput(t *testing.T) {
	d, ones := lineDesign(baseX), affine(baseX, 0, 1)
	fit := func(d *lsq.Design, opts ...lsq.Option) error { return expect.Err(lsq.Fit(d, baseY, opts...)) }
	var nilDesign *lsq.Design
	var nilMatrix *matrix
	for _, c := range []struct {
		err, want error
		words     string
	}{
		{fit(nil), lsq.ErrShape, "nil"},
		{fit(nilDesign.Intercept().Rows(nil).Levels("g")), lsq.ErrShape, "nil"},
		{fit(new(lsq.Design)), lsq.ErrShape, "no columns"},
		{fit(lineDesign(baseX[:4])), lsq.ErrShape, "y has 5 values for 4 rows"},
		{fit(lineDesign(baseX).Column("z", baseX[:4]).Power("w", baseX, -1)), lsq.ErrShape, `"z" has 4 rows`},
		{fit(lsq.NewDesign().Rows([][]float64{{1, 2}, {3, 4}, {5}, {6, 7}, nil})), lsq.ErrShape, "row 2"},
		{fit(lsq.NewDesign().Rows([][]float64{{1, 2}}, "a")), lsq.ErrShape, "1 names"},
		{fit(lsq.NewDesign().Rows(nil)), lsq.ErrTooFewRows, "empty"},
		{fit(lsq.NewDesign().Matrix(nil)), lsq.ErrShape, "nil"},
		{fit(lsq.NewDesign().Matrix(nilMatrix)), lsq.ErrShape, "nil"},
		{fit(lsq.NewDesign().Func("f", baseX, nil)), lsq.ErrDomain, "nil"},
		{fit(lsq.NewDesign().Func("log", baseX, math.Log)), lsq.ErrNotFinite, `"log" is -Inf in row 0`},
		{fit(lsq.NewDesign().Power("x", baseX, -1)), lsq.ErrDomain, "-1"},
		{fit(lineDesign(baseX).Levels("x", "a")), lsq.ErrShape, "no such factor"},
		{fit(d, nil), lsq.ErrDomain, "nil"},
		{fit(d, lsq.Weights(nil)), lsq.ErrShape, "Weights has 0 values"},
		{fit(d, lsq.Weights(replaced(ones, 4, -1))), lsq.ErrDomain, "row 4"},
		{fit(d, lsq.Sigmas(baseX)), lsq.ErrDomain, "row 0"},
		{fit(d, lsq.Counts([]int{1, -1, 1, 1, 1})), lsq.ErrDomain, "row 1"},
		{fit(d, lsq.Weights(ones), lsq.Sigmas(ones)), lsq.ErrDomain, "Weights and Sigmas conflict"},
		{fit(d, lsq.Weights(ones), lsq.Weights(ones)), lsq.ErrDomain, "twice"},
		{fit(d, lsq.ThroughOrigin()), lsq.ErrDomain, "does not apply"},
		{fit(d, lsq.Workers(0)), lsq.ErrDomain, "at least 1"},
		{expect.Err(lsq.FitLine(baseX, baseY[:3])), lsq.ErrShape, "3 values"},
		{expect.Err(lsq.FitPolynomial(baseX, baseY, -1)), lsq.ErrDomain, "degree"},
		{expect.Err(lsq.FitPolynomial(baseX, baseY, math.MaxInt)), lsq.ErrTooLarge, "degree"},
		{expect.Err(lsq.FitPolynomial(baseX, baseY, 0, lsq.ThroughOrigin())), lsq.ErrDomain, "nothing to fit"},
		{expect.Err(lsq.FitPolynomial(replaced(baseX, 1, nan), baseY, 0)), lsq.ErrNotFinite, "row 1"},
		{expect.Err(new(lsq.Result).Predict(d)), lsq.ErrShape, "empty"},
	} {
		expect.Error(t, c.err, c.want, c.words)
	}
	var zero lsq.Line
	expect.AllNear(t, "the zero value", list(zero.Slope(), zero.At(1), zero.R2(), zero.RSS(), zero.Sigma()), list(nan, nan, nan, nan, nan), 0)
}

func TestLimitsComeBeforeAllocation(t *testing.T) {
	labels, y := expect.Fill(1_000_000, strconv.Itoa), make([]float64, 1_000_000)
	if n := allocated(func() {
		expect.Error(t, expect.Err(lsq.Fit(lsq.NewDesign().Factor("id", labels), y)), lsq.ErrTooLarge, `"id"`)
		expect.Error(t, expect.Err(lsq.Fit(lsq.NewDesign().Rows([][]float64{y}), y[:1])), lsq.ErrTooLarge)
		expect.Error(t, new(lsq.NormalEquations).Add(y, 1), lsq.ErrTooLarge)
	}); n > 2e6 {
		t.Errorf("allocated %d bytes", n)
	}
}

func panicAt(v, at float64) float64 {
	if v == at {
		panic("the caller's own")
	}
	return v
}

func TestPanicReachesTheCaller(t *testing.T) {
	x := expect.Fill(700_000, func(i int) float64 { return float64(i) })
	for _, at := range list(5, 100_000, 650_000) {
		func() {
			defer func() {
				if p := recover(); p != "the caller's own" {
					t.Errorf("recovered %v", p)
				}
				expect.Contains(t, string(debug.Stack()), "accept.panicAt")
			}()
			lsq.Fit(lsq.NewDesign().Func("f", x, func(v float64) float64 { return panicAt(v, at) }), x, lsq.Workers(4))
		}()
	}
}
