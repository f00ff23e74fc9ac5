package accept

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

type matrix [][]float64

func (m matrix) Dims() (r, c int)    { return len(m), len(m[0]) }
func (m matrix) At(i, j int) float64 { return m[i][j] }

type viewable struct{ matrix }

func (m viewable) RawRowView(i int) []float64 { return m.matrix[i] }

func wantNames(t *testing.T, r *lsq.Result, names ...string) {
	t.Helper()
	if !slices.Equal(r.Names(), names) {
		t.Errorf("the names are %q, want %q", r.Names(), names)
	}
}

func TestEveryWayToGiveColumns(t *testing.T) {
	rows := expect.Fill(601, func(i int) []float64 { return list(float64(i), float64(i*i%17)) })
	a, b := expect.Fill(601, func(i int) float64 { return rows[i][0] }), expect.Fill(601, func(i int) float64 { return rows[i][1] })
	y := expect.Fill(601, func(i int) float64 { return 3 + 2*a[i] - b[i] })
	designs := []*lsq.Design{
		lsq.NewDesign().Intercept().Column("a", a).Func("b", a, func(v float64) float64 { return math.Mod(v*v, 17) }),
		lsq.NewDesign().Intercept().Rows(rows, "a", "b"),
		lsq.NewDesign().Intercept().Matrix(matrix(rows)),
		lsq.NewDesign().Intercept().Matrix(viewable{rows}, "a", "b"),
		lsq.NewDesign().Intercept().Matrix(lsq.NewDesign().Rows(rows)),
	}
	for _, d := range designs {
		r := expect.Must(lsq.Fit(d, y))
		expect.AllNear(t, "coefficient", r.Coef(), list(3, 2, -1), 0)
		for _, other := range designs {
			expect.AllNear(t, "prediction", expect.Must(r.Predict(other)), y, 0)
		}
		if n, p := d.Dims(); n != 601 || p != 3 {
			t.Errorf("Dims = %d, %d", n, p)
		}
		expect.AllNear(t, "At", list(d.At(5, 0), d.At(5, 1), d.At(5, 2), d.At(601, 0), d.At(0, -1)), list(1, 5, 8, nan, nan), 0)
		expect.Contains(t, d.String(), "intercept", "…", "(601 × 3)")
	}
	wantNames(t, expect.Must(lsq.Fit(designs[2], y)), "intercept", "x1", "x2")

	r := expect.Must(lsq.Fit(designs[0], y))
	expect.Error(t, expect.Err(r.Predict(lsq.NewDesign().Intercept().Column("a", a).Column("b", a))), lsq.ErrShape, `"b" is a Func`)
	expect.Error(t, accumulate(designs[0], y).Merge(accumulate(lsq.NewDesign().Intercept().Column("a", a).Column("b", a), y)), lsq.ErrShape, `"b" is a Func`)
	expect.AllNear(t, "in another order", expect.Must(r.Predict(lsq.NewDesign().Rows([][]float64{{1, 10}}, "b", "a").Intercept())), list(22), 0)
	expect.Error(t, expect.Err(r.Predict(lsq.NewDesign().Intercept().Column("a", a).Column("c", b))), lsq.ErrShape, `"b"`)
	expect.Error(t, expect.Err(r.Predict(lsq.NewDesign().Intercept().Rows(rows, "a", "b").Column("c", b))), lsq.ErrShape, `"c"`)
	expect.Error(t, expect.Err(r.Predict(lsq.NewDesign().Rows(rows))), lsq.ErrShape, "2 columns")
}

func TestFactors(t *testing.T) {
	g, h := []string{"b", "a", "c", "b", "a", "c"}, []string{"u", "u", "u", "v", "v", "v"}
	y := list(12, 10, 15, 13, 11, 16)
	for _, c := range []struct {
		d     *lsq.Design
		names []string
		coef  []float64
	}{
		{lsq.NewDesign().Factor("g", g).Factor("h", h).Intercept(), []string{"g=b", "g=c", "h=v", "intercept"}, list(2, 5, 1, 10)},
		{lsq.NewDesign().Factor("g", g).Factor("h", h), []string{"g=a", "g=b", "g=c", "h=v"}, list(10, 12, 15, 1)},
		{lsq.NewDesign().Column("1", affine(y, 0, 1)).Factor("g", g), []string{"1", "g=b", "g=c"}, list(10.5, 2, 5)},
		{lsq.NewDesign().Intercept().Factor("g", g).Levels("g", "c", "a", "b"), []string{"intercept", "g=a", "g=b"}, list(15.5, -5, -3)},
		{lsq.NewDesign().Intercept().Factor("same", slices.Repeat([]string{"a"}, 6)), []string{"intercept"}, list(77.0 / 6)},
	} {
		r := expect.Must(lsq.Fit(c.d, y))
		wantNames(t, r, c.names...)
		expect.AllNear(t, "coefficient", r.Coef(), c.coef, 0)
		expect.AllNear(t, "through At", expect.Must(lsq.Fit(lsq.NewDesign().Matrix(c.d), y)).Coef(), c.coef, 0)
	}

	design := func(labels ...string) *lsq.Design { return lsq.NewDesign().Intercept().Factor("g", labels) }
	r := expect.Must(lsq.Fit(design(g...), y))
	expect.AllNear(t, "one row", expect.Must(r.Predict(design("c"))), list(15.5), 0)
	expect.Error(t, expect.Err(r.Predict(design("a", "z"))), lsq.ErrDomain, `"z"`, "row 1")

	wantNames(t, expect.Must(lsq.Fit(design(g...), y, lsq.Weights(list(1, 0, 1, 1, 0, 1)))), "intercept", "g=c")
	wantNames(t, expect.Must(lsq.Fit(design(g...), list(12, 10, nan, 13, 11, nan), lsq.SkipMissing())), "intercept", "g=b")
	expect.Contains(t, expect.Must(lsq.Fit(design("a", "a", "b\n\t"), y[:3])).String(), `"g=b\n\t"`)
}

func TestAConstantColumnThatMovesAtPrediction(t *testing.T) {
	x := affine(baseX, 1, 1000)
	design := func(k, x []float64) *lsq.Design {
		return lsq.NewDesign().Column("k", k).Column("x", x).Power("x", x, 2)
	}
	r := expect.Must(lsq.Fit(design(affine(x, 0, 5), x), expect.Fill(5, func(i int) float64 { return 10 + x[i] + x[i]*x[i] })))
	expect.AllNear(t, "coefficient", r.Coef(), list(2, 1, 1), 0)
	expect.AllNear(t, "prediction", expect.Must(r.Predict(design(list(5, 7), list(2, 2)))), list(16, 20), 0)
	ones := expect.Must(lsq.Fit(design(affine(x, 0, 5), x), baseY))
	lo, hi := ones.CoefIntervals(0.9)
	expect.AllNear(t, "the row that picks out k", joinedOrPanic(ones.MeanIntervals(design(list(1), list(0)), 0.9)), list(lo[0], hi[0]), 1e-15)
	expect.Error(t, expect.Err(r.Predict(lsq.NewDesign().Column("k", x).Column("x", x).Power("x", baseX, 2))), lsq.ErrShape, "same x")
}

func TestAWholeFactorTakesUpOrigins(t *testing.T) {
	g, y := expect.Fill(100, func(i int) string { return "ab"[i%2:][:1] }), expect.Fill(100, func(i int) float64 { return float64(i*i + i%7) })
	ask := func(origin float64, constant bool) (values []float64) {
		x, d := expect.Fill(100, func(i int) float64 { return origin + float64(i) }), lsq.NewDesign()
		if d.Factor("g", g).Column("x", x).Power("x", x, 2); constant {
			d.Intercept()
		}
		for _, r := range bothWays(d, y) {
			square := slices.Index(r.Names(), "x^2")
			values = slices.Concat(values, list(r.RSS(), r.Coef()[square], r.StdErr()[square]), joinedOrPanic(r.MeanIntervals(d, 0.9)))
		}
		return values
	}
	for _, origin := range list(0, 1.7e9, 1.7e15) {
		expect.AllNear(t, "without Intercept", ask(origin, false), ask(0, true), 1e-15)
	}

	// A dropped level is 0, and the levels before it keep their meaning.
	r := expect.Must(lsq.Fit(lsq.NewDesign().Column("size", list(2, 2, 4, 4)).Factor("g", []string{"a", "a", "b", "b"}), list(1, 3, 7, 9), lsq.DropDependent()))
	expect.AllNear(t, "with a level dropped", r.Coef(), list(2, -2, 0), 0)
}

// A separate parabola for each level is the fit of that level's rows alone.
func TestInteractionsWithAFactorTakeUpOrigins(t *testing.T) {
	const n = 600
	rng := expect.Rand(1)
	g, y := expect.Fill(n, func(i int) string { return "abc"[rng.IntN(2)+i/450*rng.IntN(2):][:1] }), expect.Normal(rng, n, 0, 1)
	for _, origin := range list(0, 1.7e9, 1.7e15) {
		x := expect.Fill(n, func(i int) float64 { return origin + float64(i) })
		only := func(level string) *lsq.Polynomial {
			w := expect.Fill(n, func(i int) float64 { return map[string]float64{level: 1}[g[i]] })
			return expect.Must(lsq.FitPolynomial(x, y, 2, lsq.Weights(w)))
		}
		a, c := only("a"), only("c")
		for _, constant := range []bool{true, false} {
			design := func(x []float64, g []string) *lsq.Design {
				d := lsq.NewDesign().Factor("g", g).Levels("g", "a", "b", "c").Column("x", x).Power("x", x, 2).Interaction("g", "x^2").Interaction("x", "g")
				if constant {
					d.Intercept()
				}
				return d
			}
			var stream lsq.NormalEquations
			for from := 0; from < n; from += 50 {
				expect.OK(stream.Merge(shipped(accumulate(design(x[from:from+50], g[from:from+50]), y[from:from+50]))))
			}
			for _, r := range []*lsq.Result{reloaded(expect.Must(lsq.Fit(design(x, g), y))), expect.Must(stream.Solve())} {
				coef := func(name string) float64 { return r.Coef()[slices.Index(r.Names(), name)] }
				expect.AllNear(t, "coefficient", list(coef("x"), coef("x^2"), coef("x:g=c"), coef("g=c:x^2")),
					list(a.Coef()[1], a.Coef()[2], c.Coef()[1]-a.Coef()[1], c.Coef()[2]-a.Coef()[2]), 1e-14)
				if constant {
					expect.Near(t, "level c", coef("g=c"), c.Coef()[0]-a.Coef()[0], 1e-14)
				}
				expect.AllNear(t, "prediction", expect.Must(r.Predict(design(list(origin+500, origin), []string{"c", "a"}))), list(c.At(origin+500), a.At(origin)), 3e-16)
			}
		}
	}
}

// However a design's columns are centred inside, its fit is that of the matrix that At gives.
func TestAnyDesignIsItsMatrix(t *testing.T) {
	for seed := range expect.Cases(3000) {
		rng, n := expect.Rand(seed), 3+seed%25
		whole := func(top, origin int) []float64 {
			return expect.Fill(n, func(int) float64 { return float64(origin + rng.IntN(top)) })
		}
		labels := func(top int) []string { return expect.Fill(n, func(int) string { return "abcd"[rng.IntN(top):][:1] }) }
		x, z, y, g, h := whole(pick(rng, 1, 2, 9), pick(rng, 0, 1, 50)), whole(pick(rng, 1, 5), 1), whole(100, 0), labels(1+rng.IntN(4)), labels(2)
		terms := rng.Perm(7)[:2+rng.IntN(6)]
		design := func(from, to int) *lsq.Design {
			d, x, has := lsq.NewDesign(), x[from:to], func(k int) bool { return slices.Contains(terms, k) }
			for _, k := range terms {
				[]func(){
					func() { d.Factor("g", g[from:to]).Levels("g", slices.Compact(slices.Sorted(slices.Values(g)))...) },
					func() { d.Column("x", x) },
					func() { d.Power("x", x, 2) },
					func() { d.Func("f", x, func(v float64) float64 { return math.Mod(v, 3) }) },
					func() { d.Column("z", z[from:to]) },
					func() { d.Factor("h", h[from:to]).Levels("h", "a", "b") },
					func() { d.Intercept() },
				}[k]()
			}
			for k, name := range []string{"x", "x^2", "f", "z", "h"} {
				if has(0) && has(k+1) && seed>>k&1 == 1 {
					d.Interaction(name, "g")
				}
			}
			return d
		}
		d := design(0, n)
		if _, columns := d.Dims(); columns == 0 {
			continue
		}
		want := expect.Must(lsq.Fit(lsq.NewDesign().Matrix(d), y, lsq.DropDependent()))
		stream := accumulate(design(0, n/2), y[:n/2])
		expect.OK(stream.AddDesign(design(n/2, n), y[n/2:]))
		for streamed, got := range []*lsq.Result{expect.Must(lsq.Fit(d, y, lsq.DropDependent())), expect.Must(stream.Solve(lsq.DropDependent()))} {
			name := fmt.Sprint("seed ", seed, " ", got.Names())
			expect.AllNear(t, name+" residuals", affine(expect.Must(got.Residuals(d, y)), 1, 1000), affine(expect.Must(want.Residuals(lsq.NewDesign().Matrix(d), y)), 1, 1000), 1e-15)
			if got.DF() != want.DF() {
				t.Fatalf("%s: DF %d, want %d", name, got.DF(), want.DF())
			}
			if slices.Equal(got.Dropped(), want.Dropped()) { // a design can prefer another constant
				expect.AllNear(t, name, got.Coef(), want.Coef(), 1e-14)
				if streamed == 0 || want.RSS() > 0 || !math.IsNaN(got.Sigma()) { // sums alone cannot always prove a perfect fit
					expect.AllNear(t, name, got.StdErr(), want.StdErr(), 1e-14)
				}
			}
		}
	}
}
