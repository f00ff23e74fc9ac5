package rows_test

// These tests are of factors with many levels, whose columns are summed without their zeros.

import (
	"fmt"
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/robust"
)

// A matrix of the same values is summed, and evaluated, as any other columns are.
func TestSparseTermsAreTheirMatrices(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(20) {
		rng := expect.Rand(100 + seed)
		p := fixture.NewPanel(rng)
		// x is in 64ths, so that its products are exact.
		p.X = expect.Fill(len(p.X), func(i int) float64 { return math.Round(64*p.X[i]) / 64 })
		d := p.Design()
		opts := fixture.Pick(rng, nil, []lsq.Option{lsq.Weights(p.W)})
		if seed%3 > 0 {
			d.Intercept()
		}
		matrix := lsq.NewDesign().Matrix(d)
		want, err := lsq.Fit(matrix, p.Y, opts...)
		if err != nil {
			continue
		}
		b := fixture.Everything(want, matrix, p.Y, opts, nil)
		for way, got := range map[string]*lsq.Result{
			"fitted":   fixture.Reloaded(expect.Must(lsq.Fit(d, p.Y, opts...))),
			"streamed": expect.Must(fixture.Accumulate(d, p.Y, opts...).Solve()),
		} {
			for what, values := range fixture.Everything(got, d, p.Y, opts, nil) {
				expect.Within(t, fmt.Sprint(what, " ", way, ", seed ", seed), values, b[what], 1e-9)
			}
		}
		for _, more := range []lsq.Option{
			lsq.Clusters(p.User), lsq.UnequalSpread(), lsq.Autocorrelated(3),
		} {
			if want, err := lsq.Fit(matrix, p.Y, append(opts, more)...); err == nil {
				got := expect.Must(lsq.Fit(d, p.Y, append(opts, more)...))
				expect.AllNear(t, fmt.Sprint("with an option, seed ", seed), got.Coef(), want.Coef(), 3e-16)
				expect.Within(t, fmt.Sprint("other errors, seed ", seed), got.StdErr(), want.StdErr(), 1e-9)
			}
		}
		if seed%4 == 0 {
			counts := expect.Fill(len(p.Y), func(int) float64 { return 1 + fixture.Poisson(rng, 3) })
			poisson := expect.Must(glm.FitPoisson(d, counts))
			expect.Within(t, "Poisson", poisson.StdErr(), expect.Must(glm.FitPoisson(matrix, counts)).StdErr(), 1e-9)
			huber := expect.Must(robust.FitHuber(d, p.Z))
			expect.Within(t, "Huber", huber.Coef(), expect.Must(robust.FitHuber(matrix, p.Z)).Coef(), 1e-9)
		}
	}

	rng := expect.Rand(1)
	d := fixture.LineDesign(expect.Normal(rng, 1000, 0, 1)).Factor("g", fixture.Labels(rng, 1000, 40))
	y := expect.Normal(rng, 1000, 0, 1)
	gotValues := expect.Must(robust.FitLAD(d, y)).Loss()
	wantValues := expect.Must(robust.FitLAD(lsq.NewDesign().Matrix(d), y)).Loss()
	expect.Near(t, "the least absolute errors", gotValues, wantValues, 1e-14)
}

func TestSparseTermsFitAtAnyScale(t *testing.T) {
	p := fixture.NewPanel(expect.Rand(1))
	p.G = fixture.Labels(expect.Rand(2), len(p.Y), 9)
	p.Terms = 3
	x := p.X
	for _, design := range []func() *lsq.Design{
		func() *lsq.Design { return p.Design().Intercept() },
		func() *lsq.Design { return p.Design().Absorb("user", p.User) },
	} {
		predictions := func() []float64 {
			r := expect.Must(lsq.Fit(design(), p.Y))
			return expect.Must(r.Predict(design()))
		}
		p.X = x
		want := predictions()
		for _, unit := range []float64{0x1p-480, 0x1p480} {
			p.X = fixture.Affine(x, unit, 0)
			expect.Within(t, fmt.Sprint("a unit of ", unit), predictions(), want, 1e-15)
		}
	}
}

// A matrix of the same zeros and ones is summed as any other columns are.
func TestFactorsOfManyLevelsAreTheirMatrices(t *testing.T) {
	for seed := range expect.Cases(40) {
		rng := expect.Rand(seed)
		n := fixture.Pick(rng, 90, 700, 5000)
		labels := func(levels int) []string {
			extra := 0 // chances of level 0, which in half of the cases has nine tenths of the rows
			if seed%2 == 1 {
				extra = 9 * levels
			}
			return expect.Fill(n, func(int) string { return fmt.Sprint(max(0, rng.IntN(levels+extra)-extra)) })
		}
		x := expect.Normal(rng, n, fixture.Pick(rng, 0, 1.7e9), 1)
		y := expect.Normal(rng, n, fixture.Pick(rng, 0, 1e6), 1)
		g := labels(fixture.Pick(rng, 8, 20, 70))
		d := lsq.NewDesign().Factor("g", g).Column("x", x).Intercept().Factor("h", labels(9))
		opts := []lsq.Option{lsq.DropDependent()}
		if seed%5 == 4 {
			d.Factor("again", g)
		}
		if orders := fixture.Pick(rng, 0.0, 1, 12); orders > 0 {
			w := expect.Fill(n, func(int) float64 { return math.Pow(10, orders*rng.Float64()) })
			opts = append(opts, lsq.Weights(w))
		}
		got := expect.Must(lsq.Fit(d, y, opts...))
		want := expect.Must(lsq.Fit(lsq.NewDesign().Matrix(d), y, opts...))
		gotValues := append(got.Coef(), got.RSS(), got.R2())
		expect.AllNear(t, fmt.Sprint("seed ", seed), gotValues, append(want.Coef(), want.RSS(), want.R2()), 1e-15)
		expect.AllNear(t, fmt.Sprint("errors, seed ", seed), got.StdErr(), want.StdErr(), 1e-11)
		if seed%4 == 0 {
			counts := expect.Fill(n, func(int) float64 { return 1 + fixture.Poisson(rng, 3) })
			gotValues := expect.Must(glm.FitPoisson(d, counts, opts[0])).StdErr()
			wantValues := expect.Must(glm.FitPoisson(lsq.NewDesign().Matrix(d), counts, opts[0])).StdErr()
			expect.AllNear(t, "Poisson", gotValues, wantValues, 1e-10)
		}
	}
}
