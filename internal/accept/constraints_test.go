package accept

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
)

func bothWays(d *lsq.Design, y []float64, opts ...lsq.Option) []*lsq.Result {
	return []*lsq.Result{expect.Must(lsq.Fit(d, y, opts...)), reloaded(expect.Must(accumulate(d, y).Solve(opts...)))}
}

func TestBoundsAgreeWithScipy(t *testing.T) {
	for k, c := range expect.JSON[[]struct {
		Rows                  [][]float64
		Y, Lower, Upper, Coef []float64
	}]("testdata/bounds.json") {
		d := lsq.NewDesign().Rows(c.Rows)
		for _, r := range bothWays(d, c.Y, lsq.Bounds(c.Lower, c.Upper)) {
			expect.AllNear(t, fmt.Sprint("case ", k), r.Coef(), c.Coef, 1e-11)
			residuals := exact.Column(expect.Must(r.Residuals(d, c.Y)))
			expect.Near(t, "RSS", r.RSS(), exact.Float(exact.Dot(residuals, residuals, nil)), 1e-15)
		}
	}
}

func TestActiveBounds(t *testing.T) {
	x := affine(baseX, 1, 1.7e9)
	for _, r := range bothWays(lineDesign(x), baseY, lsq.Bounds(nil, list(inf, 0.5))) {
		expect.AllNear(t, "a held slope", append(r.Coef(), r.RSS(), r.R2()), list(2-0.85e9, 0.5, 4.5, 0.55), 0)
		expect.AllNear(t, "the errors of a mean", append(r.StdErr(), r.Sigma()), list(math.Sqrt(4.5/4/5), nan, math.Sqrt(4.5/4)), 3e-16)
		expect.AllNear(t, "what does not hold", list(r.AIC(), r.FTest().P, r.PValues()[1]), list(nan, nan, nan), 0)
		expect.Contains(t, r.String(), "a bound holds back x")
	}
	for _, r := range bothWays(lineDesign(baseX), baseY, lsq.Bounds(list(2, -inf), nil)) {
		expect.AllNear(t, "a held constant", append(r.Coef(), r.RSS(), r.R2(), float64(r.AtBound()[0])), list(2, 0.6, 4.2, 0.58, 0), 0)
	}
	for _, r := range bothWays(lineDesign(baseX), baseY, lsq.Bounds(list(0, 0), nil), lsq.Ridge(0)) {
		expect.AllNear(t, "no bound active", append(r.Coef(), r.StdErr()[1]), list(1.4, 0.8, baseStdErr), 0)
	}
	for _, r := range bothWays(lineDesign(x).Power("x", x, 2), baseY, lsq.Bounds(nil, list(inf, inf, 0))) {
		expect.Near(t, "a parabola over timestamps, with its bound idle", r.Coef()[2], -1.0/7, 0)
	}
	expect.Near(t, "all held", expect.Must(lsq.FitLine(baseX, baseY, lsq.Bounds(list(1, 1), list(1, 1)))).RSS(), 4, 0)
	p := expect.Must(lsq.FitPolynomial(affine(baseX, 1, 2000), baseY, 2, lsq.Bounds(list(-inf, -inf, 0), nil)))
	expect.AllNear(t, "a convex parabola", append(p.Coef(), p.At(2005)), list(-1598.6, 0.8, 0, 5.4), 0)
}

func TestRidgeIsExact(t *testing.T) {
	for seed := range expect.Cases(150) {
		rng := expect.Rand(seed)
		rows, width, constant := pick(rng, 1, 3, 40), pick(rng, 1, 2, 6), rng.IntN(2) == 0
		lambda, w := pick(rng, 1e-14, 1e-3, 2, 1e20), expect.Fill(rows, func(int) float64 { return 0.1 + rng.Float64() })
		d, y, x := lsq.NewDesign(), expect.Normal(rng, rows, 5, 1), expect.Normal(rng, rows, 3, 1)
		var columns []exact.Vector
		var penalty []float64
		for j := range width {
			if j != 1 { // the second column repeats the first
				x = expect.Normal(rng, rows, pick(rng, 0.0, 100), 1)
			}
			d.Power("", x, 1+j%3/2)
			columns, penalty = append(columns, exact.Power(x, 0, 1+j%3/2)), append(penalty, lambda)
		}
		if constant {
			d.Intercept()
			columns, penalty = append(columns, exact.Power(y, 0, 0)), append(penalty, 0)
		}
		want := exact.Ridge(columns, exact.Column(y), exact.Column(w), penalty)
		r, err := lsq.Fit(d, y, lsq.Ridge(lambda), lsq.Weights(w))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		ruleOne(t, fmt.Sprint("seed ", seed), r, want)
		if lambda >= 1e-3 {
			ruleOne(t, fmt.Sprint("streamed seed ", seed), expect.Must(accumulate(d, y, lsq.Weights(w)).Solve(lsq.Ridge(lambda))), want)
		}
		if rss := exact.Float(want.RSS); math.Abs(r.RSS()-rss) > 1e-15*rss+1e-25 || !math.IsNaN(r.StdErr()[0]) {
			t.Errorf("seed %d: RSS %g, want %g, in\n%v", seed, r.RSS(), rss, r)
		}
	}
}

func TestRidgeLeavesOneOut(t *testing.T) {
	l := expect.Must(lsq.FitLine(baseX, baseY, lsq.Ridge(6)))
	expect.AllNear(t, "coefficient", l.Coef(), list(2, 0.5), 0)
	expect.Contains(t, l.Result.String(), "ridge penalty 6")
	g := expect.Must(l.Diagnose(baseX, baseY))
	expect.AllNear(t, "diagnostics", list(g.LeaveOneOut[4], g.Studentized[4], g.HC[0][1]), list(4-expect.Must(lsq.FitLine(baseX[:4], baseY[:4], lsq.Ridge(6))).At(4), nan, nan), 1e-14)
	expect.AllNear(t, "with a bound too", expect.Must(lsq.FitLine(baseX, baseY, lsq.Ridge(6), lsq.Bounds(nil, list(1, inf)))).Coef(), list(1, 28.0/36), 0)
}

func TestConstraintsRefuseBadInput(t *testing.T) {
	fit := func(opts ...lsq.Option) error { return expect.Err(lsq.FitLine(baseX, baseY, opts...)) }
	expect.Error(t, fit(lsq.Ridge(-1)), lsq.ErrDomain, "Ridge")
	expect.Error(t, fit(lsq.Ridge(nan)), lsq.ErrDomain, "Ridge")
	expect.Error(t, fit(lsq.Bounds(list(0), nil)), lsq.ErrShape, "2 coefficients")
	expect.Error(t, fit(lsq.Bounds(list(0, 2), list(1, 1))), lsq.ErrDomain, "coefficient 1")
	expect.Error(t, fit(lsq.Bounds(list(nan, 0), nil)), lsq.ErrDomain, "coefficient 0")
	expect.Error(t, fit(lsq.Bounds(list(1, 0), nil), lsq.ThroughOrigin()), lsq.ErrDomain, "ThroughOrigin")
	expect.Error(t, fit(lsq.Bounds(list(0, 0), nil), lsq.DropDependent()), lsq.ErrDomain, "conflict")
}

func spectrum(rows, peaks int, width float64) (d *lsq.Design, columns [][]float64) {
	d = lsq.NewDesign()
	for j := range peaks {
		columns = append(columns, expect.Fill(rows, func(i int) float64 { return math.Exp(-math.Pow(float64(i-4*j)/width, 2) / 2) }))
		d.Column("", columns[j])
	}
	return d, columns
}

// checkOptimal requires the exact fit of the free columns, within the bounds, and each held one to press against its bound.
func checkOptimal(t *testing.T, name string, r *lsq.Result, columns [][]float64, y, lower, upper []float64) {
	t.Helper()
	var free []exact.Vector
	var got []float64
	rest, coef := exact.Column(y), r.Coef()
	subtract := func(column exact.Vector, c *big.Float) {
		for i := range rest {
			rest[i] = exact.Sub(rest[i], exact.Mul(c, column[i]))
		}
	}
	for j, c := range coef {
		if held := slices.Contains(r.AtBound(), j); c < lower[j] || c > upper[j] || held && c != lower[j] && c != upper[j] {
			t.Errorf("%s: coefficient %d is %v", name, j, c)
		} else if held {
			subtract(exact.Column(columns[j]), exact.Of(c))
		} else {
			free, got = append(free, exact.Column(columns[j])), append(got, c)
		}
	}
	want := exact.Solve(free, rest, nil)
	for k, c := range got {
		if subtract(free[k], want.Coef[k]); !exact.WithinUlp(c, want.Coef[k]) && want.Miss(k, c) > 1e-17 {
			t.Errorf("%s: free coefficient %d is %v, want %v", name, k, c, exact.Float(want.Coef[k]))
		}
	}
	for _, j := range r.AtBound() {
		column := exact.Column(columns[j])
		pull := exact.Float(exact.Dot(column, rest, nil)) / exact.Float(exact.Sqrt(exact.Mul(exact.Dot(column, column, nil), exact.Dot(exact.Column(y), exact.Column(y), nil))))
		if pull > 1e-22 && coef[j] < upper[j] || pull < -1e-22 && coef[j] > lower[j] {
			t.Errorf("%s: held coefficient %d would move, by the pull %g", name, j, pull)
		}
	}
	if r.DF() > 0 && r.RSS() > 1e-25 {
		expect.AllNear(t, name+": standard error", slices.DeleteFunc(r.StdErr(), math.IsNaN), want.StdErr(), 1e-7)
	}
}

func TestNonNegativeSpectra(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(20) {
		rng := expect.Rand(seed)
		d, columns := spectrum(120, 30, []float64{7, 4, 12, 25}[seed%4])
		y := expect.Normal(rng, 120, 0, 0.01*float64(min(seed, 1)))
		for i := range y {
			y[i] += max(0, math.Sin(float64(i)/25))
		}
		for _, r := range bothWays(d, y, lsq.Bounds(make([]float64, 30), nil)) {
			checkOptimal(t, fmt.Sprint("seed ", seed), r, columns, y, make([]float64, 30), slices.Repeat(list(inf), 30))
			if seed == 0 {
				expect.Near(t, "scipy's RSS", r.RSS(), 0.0153394427593, 1e-11)
			}
		}
	}
}

func TestBoxes(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(400) {
		rng := expect.Rand(seed)
		width, d := pick(rng, 1, 2, 3, 8), lsq.NewDesign()
		rows, gap := width+pick(rng, 0, 3, 30), pick(rng, 1, 1, 1e-2, 1e-6)
		shared, y := expect.Normal(rng, rows, 0, 1), expect.Normal(rng, rows, 1, pick(rng, 0.0, 1, 1, 1))
		var columns [][]float64
		var lower, upper []float64
		for j := range width {
			unit, origin := pick(rng, 1, 1, 1e-30, 1e40), pick(rng, 0.0, 0, 1000)
			x := expect.Fill(rows, func(i int) float64 { return unit * (origin + shared[i] + gap*rng.NormFloat64()) })
			if j == 0 && seed%2 == 0 {
				x, unit = slices.Repeat(list(1), rows), 1
			}
			box := pick(rng, list(0, inf), list(-inf, 0), list(-inf, inf), list(-0.1, 0.1), list(0.5, 0.5), list(1, 3), list(-1e200, 1e200))
			d, columns, lower, upper = d.Column("", x), append(columns, x), append(lower, box[0]/unit), append(upper, box[1]/unit)
		}
		r, err := lsq.Fit(d, y, lsq.Bounds(lower, upper))
		if err != nil {
			t.Errorf("seed %d: %v", seed, err)
			continue
		}
		checkOptimal(t, fmt.Sprint("seed ", seed), r, columns, y, lower, upper)
	}
}

func TestBoundsThatDoNotDecide(t *testing.T) {
	twice := lineDesign(baseX).Column("again", baseX)
	expect.Error(t, expect.Err(lsq.Fit(twice, baseY, lsq.Bounds(list(0, 0, 0), nil))), lsq.ErrSingular, "do not decide")
	expect.AllNear(t, "both held", expect.Must(lsq.Fit(twice, baseY, lsq.Bounds(nil, list(inf, 0.25, 0.25)))).Coef(), list(2, 0.25, 0.25), 0)
	expect.AllNear(t, "no bounds", expect.Must(lsq.Fit(twice, baseY, lsq.Bounds(nil, nil), lsq.DropDependent())).StdErr()[1:], list(baseStdErr, nan), 0)
}
