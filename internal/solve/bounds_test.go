package solve_test

// These tests are of the option Bounds.

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestBoundsAgreeWithScipy(t *testing.T) {
	for k, c := range expect.JSON[[]struct {
		Rows                  [][]float64
		Y, Lower, Upper, Coef []float64
	}]("testdata/bounds.json") {
		d := lsq.NewDesign().Rows(c.Rows)
		for _, r := range fixture.BothWays(d, c.Y, lsq.Bounds(c.Lower, c.Upper)) {
			expect.AllNear(t, fmt.Sprint("case ", k), r.Coef(), c.Coef, 1e-11)
			residuals := exact.Column(expect.Must(r.Residuals(d, c.Y)))
			expect.Near(t, "RSS", r.RSS(), exact.Float(exact.Dot(residuals, residuals, nil)), 1e-15)
		}
	}
}

func TestAnActiveBoundHoldsItsCoefficient(t *testing.T) {
	x := fixture.Affine(fixture.X, 1, 1.7e9)
	for _, r := range fixture.BothWays(fixture.LineDesign(x), fixture.Y, lsq.Bounds(nil, []float64{math.Inf(1), 0.5})) {
		expect.AllNear(t, "a held slope", append(r.Coef(), r.RSS(), r.R2()), []float64{2 - 0.85e9, 0.5, 4.5, 0.55}, 0)

		gotValues := append(r.StdErr(), r.Sigma())
		want := []float64{math.Sqrt(1.2 * (0.2 + (1.7e9+2)*(1.7e9+2)/10)), math.Sqrt(0.12), math.Sqrt(4.5 / 4)}
		expect.AllNear(t, "the errors of the free line", gotValues, want, 3e-16)

		gotValues = []float64{r.AIC(), r.FTest().P}
		want = []float64{math.NaN(), math.NaN()}
		expect.AllNear(t, "what does not hold", gotValues, want, 0)
		expect.Contains(t, r.String(), "a bound holds back x")
	}

	fits := fixture.BothWays(fixture.LineDesign(fixture.X), fixture.Y, lsq.Bounds([]float64{2, math.Inf(-1)}, nil))
	for _, r := range fits {
		gotValues := append(r.Coef(), r.RSS(), r.R2(), float64(r.AtBound()[0]))
		expect.AllNear(t, "a held constant", gotValues, []float64{2, 0.6, 4.2, 0.58, 0}, 0)
	}

	fits = fixture.BothWays(fixture.LineDesign(fixture.X), fixture.Y, lsq.Bounds([]float64{0, 0}, nil), lsq.Ridge(0))
	for _, r := range fits {
		gotValues := append(r.Coef(), r.StdErr()[1])
		expect.AllNear(t, "no bound active", gotValues, []float64{1.4, 0.8, fixture.SlopeStdErr}, 0)
	}

	concave := lsq.Bounds(nil, []float64{math.Inf(1), math.Inf(1), 0})
	for _, r := range fixture.BothWays(fixture.LineDesign(x).Power("x", x, 2), fixture.Y, concave) {
		expect.Near(t, "a parabola over timestamps, with its bound idle", r.Coef()[2], -1.0/7, 0)
	}

	got := expect.Must(lsq.FitLine(fixture.X, fixture.Y, lsq.Bounds([]float64{1, 1}, []float64{1, 1}))).RSS()
	expect.Near(t, "all held", got, 4, 0)

	convex := lsq.Bounds([]float64{math.Inf(-1), math.Inf(-1), 0}, nil)
	p := expect.Must(lsq.FitPolynomial(fixture.Affine(fixture.X, 1, 2000), fixture.Y, 2, convex))
	expect.AllNear(t, "a convex parabola", append(p.Coef(), p.At(2005)), []float64{-1598.6, 0.8, 0, 5.4}, 0)
}

// spectrum returns a design of overlapping Gaussian peaks, four rows apart, and its columns.
func spectrum(rows, peaks int, width float64) (d *lsq.Design, columns [][]float64) {
	d = lsq.NewDesign()
	for j := range peaks {
		columns = append(columns, expect.Fill(rows, func(i int) float64 {
			return math.Exp(-math.Pow(float64(i-4*j)/width, 2) / 2)
		}))
		d.Column("", columns[j])
	}
	return d, columns
}

// checkOptimal requires the exact fit of the free columns, within the bounds, and each held one to press against its
// bound.
func checkOptimal(t *testing.T, name string, r *lsq.Result, columns [][]float64, y, lower, upper []float64) {
	t.Helper()
	var free []exact.Vector
	var got []float64
	rest := exact.Column(y)
	coef := r.Coef()
	subtract := func(column exact.Vector, c *big.Float) {
		for i := range rest {
			rest[i] = exact.Sub(rest[i], exact.Mul(c, column[i]))
		}
	}
	for j, c := range coef {
		held := slices.Contains(r.AtBound(), j)
		outside := c < lower[j] || c > upper[j]
		atBound := c == lower[j] || c == upper[j]
		if outside || held && !atBound {
			t.Errorf("%s: coefficient %d is %v", name, j, c)
		} else if held {
			subtract(exact.Column(columns[j]), exact.Of(c))
		} else {
			free = append(free, exact.Column(columns[j]))
			got = append(got, c)
		}
	}
	want := exact.Solve(free, rest, nil)
	for k, c := range got {
		subtract(free[k], want.Coef[k])
		if !exact.WithinUlp(c, want.Coef[k]) && want.Miss(k, c) > 1e-17 {
			t.Errorf("%s: free coefficient %d is %v, want %v", name, k, c, exact.Float(want.Coef[k]))
		}
	}
	for _, j := range r.AtBound() {
		column := exact.Column(columns[j])
		squares := exact.Mul(exact.Dot(column, column, nil), exact.Dot(exact.Column(y), exact.Column(y), nil))
		pull := exact.Float(exact.Dot(column, rest, nil)) / exact.Float(exact.Sqrt(squares))
		if pull > 1e-22 && coef[j] < upper[j] || pull < -1e-22 && coef[j] > lower[j] {
			t.Errorf("%s: held coefficient %d would move, by the pull %g", name, j, pull)
		}
	}
	if r.RSS() > 1e-25 {
		checkFreeStdErr(t, name, r, columns, y, lower, upper)
	}
}

// checkFreeStdErr requires the standard errors of the exact fit in which only equal bounds hold a coefficient.
func checkFreeStdErr(t *testing.T, name string, r *lsq.Result, columns [][]float64, y, lower, upper []float64) {
	t.Helper()
	var free []exact.Vector
	rest := exact.Column(y)
	for j, column := range columns {
		if lower[j] < upper[j] {
			free = append(free, exact.Column(column))
			continue
		}
		for i, v := range column {
			rest[i] = exact.Sub(rest[i], exact.Mul(exact.Of(lower[j]), exact.Of(v)))
		}
	}
	got := slices.DeleteFunc(r.StdErr(), math.IsNaN)
	if len(got) == 0 && len(free) > 0 { // as the free fit is singular, or its sums cannot resolve its RSS
		expect.Contains(t, r.String(), "no standard errors")
		return
	}
	expect.AllNear(t, name+": standard error", got, exact.Solve(free, rest, nil).StdErr(), 1e-7)
}

func TestNonNegativeSpectraAreOptimal(t *testing.T) {
	t.Parallel()
	zeros := fixture.Repeat(30, 0)
	for seed := range expect.Cases(20) {
		rng := expect.Rand(seed)
		d, columns := spectrum(120, 30, []float64{7, 4, 12, 25}[seed%4])
		y := expect.Normal(rng, 120, 0, 0.01*float64(min(seed, 1)))
		for i := range y {
			y[i] += max(0, math.Sin(float64(i)/25))
		}
		for _, r := range fixture.BothWays(d, y, lsq.Bounds(zeros, nil)) {
			checkOptimal(t, fmt.Sprint("seed ", seed), r, columns, y, zeros, fixture.Repeat(30, math.Inf(1)))
			if seed == 0 {
				expect.Near(t, "scipy's RSS", r.RSS(), 0.0153394427593, 1e-11)
			}
		}
	}
}

func TestFitsInRandomBoxesAreOptimal(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(400) {
		rng := expect.Rand(seed)
		width := fixture.Pick(rng, 1, 2, 3, 8)
		d := lsq.NewDesign()
		rows := width + fixture.Pick(rng, 0, 3, 30)
		gap := fixture.Pick(rng, 1, 1, 1e-2, 1e-6)
		shared := expect.Normal(rng, rows, 0, 1)
		y := expect.Normal(rng, rows, 1, fixture.Pick(rng, 0.0, 1, 1, 1))
		var columns [][]float64
		var lower, upper []float64
		for j := range width {
			unit := fixture.Pick(rng, 1, 1, 1e-30, 1e40)
			origin := fixture.Pick(rng, 0.0, 0, 1000)
			x := expect.Fill(rows, func(i int) float64 { return unit * (origin + shared[i] + gap*rng.NormFloat64()) })
			if j == 0 && seed%2 == 0 {
				x = fixture.Repeat(rows, 1)
				unit = 1
			}
			box := fixture.Pick(rng,
				[]float64{0, math.Inf(1)},
				[]float64{math.Inf(-1), 0},
				[]float64{math.Inf(-1), math.Inf(1)},
				[]float64{-0.1, 0.1},
				[]float64{0.5, 0.5},
				[]float64{1, 3},
				[]float64{-1e200, 1e200},
			)
			d = d.Column("", x)
			columns = append(columns, x)
			lower = append(lower, box[0]/unit)
			upper = append(upper, box[1]/unit)
		}
		r, err := lsq.Fit(d, y, lsq.Bounds(lower, upper))
		if err != nil {
			t.Errorf("seed %d: %v", seed, err)
			continue
		}
		checkOptimal(t, fmt.Sprint("seed ", seed), r, columns, y, lower, upper)
	}
}

func TestBoundsThatDoNotDecideAreAnError(t *testing.T) {
	twice := fixture.LineDesign(fixture.X).Column("again", fixture.X)
	_, err := lsq.Fit(twice, fixture.Y, lsq.Bounds([]float64{0, 0, 0}, nil))
	expect.Error(t, err, lsq.ErrSingular, "do not decide")

	got := expect.Must(lsq.Fit(twice, fixture.Y, lsq.Bounds(nil, []float64{math.Inf(1), 0.25, 0.25}))).Coef()
	expect.AllNear(t, "both held", got, []float64{2, 0.25, 0.25}, 0)

	got = expect.Must(lsq.Fit(twice, fixture.Y, lsq.Bounds(nil, nil), lsq.DropDependent())).StdErr()[1:]
	expect.AllNear(t, "no bounds", got, []float64{fixture.SlopeStdErr, math.NaN()}, 0)
}

// solveRationals returns the c for which a·c = b, where each row of a ends with b, or nil if a is singular.
func solveRationals(a [][]*big.Rat) (c []*big.Rat) {
	for k := range a {
		pivot := slices.IndexFunc(a[k:], func(row []*big.Rat) bool { return row[k].Sign() != 0 })
		if pivot < 0 {
			return nil
		}
		a[k], a[k+pivot] = a[k+pivot], a[k]
		for i, row := range a {
			if i == k {
				continue
			}
			multiple := new(big.Rat).Quo(row[k], a[k][k])
			for j := range row {
				row[j].Sub(row[j], new(big.Rat).Mul(multiple, a[k][j]))
			}
		}
	}
	return append([]*big.Rat{}, expect.Fill(len(a), func(k int) *big.Rat {
		return new(big.Rat).Quo(a[k][len(a)], a[k][k])
	})...)
}

// bestVertices tries every way to hold or free the coefficients, in rationals, for whole numbers and a box from 0 up to
// most. The minima are a polytope, and it returns its distinct vertices.
func bestVertices(columns [][]float64, y []float64, most int64) (best [][]float64) {
	dot := func(a, b []float64) *big.Rat {
		return big.NewRat(int64(fixture.Sum(len(a), func(i int) float64 { return a[i] * b[i] })), 1)
	}
	var least *big.Rat
	// Digit j of the code, in base 3, holds coefficient j at 0 or at most, or frees it.
	for code := range int(math.Pow(3, float64(len(columns)))) {
		var free []int
		c := make([]*big.Rat, len(columns))
		rest := slices.Clone(y)
		for j, column := range columns {
			if side := code / int(math.Pow(3, float64(j))) % 3; side == 2 {
				free = append(free, j)
			} else {
				c[j] = big.NewRat(int64(side)*most, 1)
				rest = expect.Fill(len(y), func(i int) float64 { return rest[i] - float64(int64(side)*most)*column[i] })
			}
		}
		solution := solveRationals(expect.Fill(len(free), func(k int) []*big.Rat {
			row := expect.Fill(len(free), func(l int) *big.Rat { return dot(columns[free[k]], columns[free[l]]) })
			return append(row, dot(columns[free[k]], rest))
		}))
		outside := func(v *big.Rat) bool { return v.Sign() < 0 || v.Cmp(big.NewRat(most, 1)) > 0 }
		if solution == nil || slices.ContainsFunc(solution, outside) {
			continue
		}
		rss := dot(rest, rest)
		for k, j := range free {
			c[j] = solution[k]
			rss.Sub(rss, new(big.Rat).Mul(c[j], dot(columns[j], rest)))
		}
		vertex := expect.Fill(len(c), func(j int) float64 {
			v, _ := c[j].Float64()
			return v
		})
		if least == nil || rss.Cmp(least) < 0 {
			least = rss
			best = nil
		}
		known := slices.ContainsFunc(best, func(v []float64) bool { return slices.Equal(v, vertex) })
		if rss.Cmp(least) == 0 && !known {
			best = append(best, vertex)
		}
	}
	return best
}

func TestBoundsDecideExactlyWhenTheMinimumIsUnique(t *testing.T) {
	d := lsq.NewDesign().Rows([][]float64{{1, 1, 3, 1, 3}, {2, 3, 1, 0, 0}, {1, 3, 3, 0, 2}})
	for _, r := range fixture.BothWays(d, []float64{3, 4, 2}, lsq.Bounds(fixture.Repeat(5, 0), nil)) {
		expect.AllNear(t, "a degenerate vertex", r.Coef(), []float64{2, 0, 0, 1, 0}, 0)
	}
	for seed := range expect.Cases(200) {
		rng := expect.Rand(seed)
		n := 2 + rng.IntN(3)
		width := 3 + rng.IntN(3)
		lowest := fixture.Pick(rng, 0, 0, -2)
		most := fixture.Pick[int64](rng, 2, 1e4)
		draw := func(int) float64 { return float64(lowest + rng.IntN(4)) }
		columns := expect.Fill(width, func(int) []float64 { return expect.Fill(n, draw) })
		y := expect.Fill(n, draw)
		if seed%4 == 0 {
			columns[0] = fixture.Repeat(n, 1)
		}
		if seed%2 == 0 { // a y that two columns give exactly, so that many bounds are met and not pressed
			y = expect.Fill(n, func(i int) float64 { return 2*columns[1][i] + columns[2][i] })
		}
		d := lsq.NewDesign()
		for j, column := range columns {
			d.Column(fmt.Sprint("c", j), column)
		}
		r, err := lsq.Fit(d, y, lsq.Bounds(fixture.Repeat(width, 0), fixture.Repeat(width, float64(most))))
		best := bestVertices(columns, y, most)
		if len(best) > 1 && errors.Is(err, lsq.ErrSingular) {
			continue
		}
		if len(best) > 1 || err != nil {
			t.Fatalf("seed %d: the minima of %v and %v are %v, and the fit gives %v, %v",
				seed, columns, y, best, r.Coef(), err)
		}
		expect.Within(t, fmt.Sprint("seed ", seed), r.Coef(), best[0], 1e-15)
	}
}

func TestBoundsAndRidgeRefuseBadInput(t *testing.T) {
	fit := func(opts ...lsq.Option) error { return expect.Err(lsq.FitLine(fixture.X, fixture.Y, opts...)) }
	expect.Error(t, fit(lsq.Ridge(-1)), lsq.ErrDomain, "Ridge")
	expect.Error(t, fit(lsq.Ridge(math.NaN())), lsq.ErrDomain, "Ridge")
	expect.Error(t, fit(lsq.Bounds([]float64{0}, nil)), lsq.ErrShape, "2 coefficients")
	expect.Error(t, fit(lsq.Bounds([]float64{0, 2}, []float64{1, 1})), lsq.ErrDomain, "coefficient 1")
	expect.Error(t, fit(lsq.Bounds([]float64{math.NaN(), 0}, nil)), lsq.ErrDomain, "coefficient 0")
	expect.Error(t, fit(lsq.Bounds([]float64{1, 0}, nil), lsq.ThroughOrigin()), lsq.ErrDomain, "ThroughOrigin")
	expect.Error(t, fit(lsq.Bounds([]float64{0, 0}, nil), lsq.DropDependent()), lsq.ErrDomain, "conflict")
}
