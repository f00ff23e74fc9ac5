package solve_test

// These tests check rule one of docs/accuracy.md, which is for fits that can read their rows again, against math/big.

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// checkFit requires lsq.Fit to meet rule one on a problem, or else to refuse one that it need not solve.
func checkFit(t *testing.T, p *fixture.Problem, seed int) {
	name := fmt.Sprintf("seed %d (%d×%d, κ %.1e)", seed, len(p.Y), len(p.Columns), p.Kappa)
	d, y, opts := p.Part(0, len(p.Y))
	got, err := lsq.Fit(d, y, opts...)
	if err != nil {
		mustSolve := p.Kappa <= 1e12 && p.Storable()
		if mustSolve || !errors.Is(err, lsq.ErrSingular) {
			t.Errorf("%s: %v", name, err)
		}
		return
	}
	fixture.CheckRuleOne(t, name, got, p.Want)
	if got.Digits() < 15.5 {
		t.Errorf("%s: only %.1f digits claimed", name, got.Digits())
	}
	if p.Want.T.Sign() == 0 {
		return
	}
	residual := exact.Float(exact.Quo(exact.Sqrt(p.Want.RSS), p.Want.T))
	if got.DF() > 0 && residual > 1e-18 {
		want := exact.Float(exact.Sqrt(exact.Quo(p.Want.RSS, exact.Of(float64(got.DF())))))
		expect.Near(t, name+" σ", got.Sigma(), want, 3e-16+1e-31/residual)
		if !p.Sigmas {
			tolerance := 4e-16 + 1e-31/residual + 1e-27*p.Kappa*p.Kappa
			expect.AllNear(t, name+" standard error", got.StdErr(), p.Want.StdErr(), tolerance)
		}
	}
}

func TestFitMeetsRuleOne(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(1200) {
		checkFit(t, fixture.NewProblem(expect.Rand(seed), 14), seed)
	}
}

func TestFitMeetsRuleOneOnExtremeData(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(2000) {
		checkFit(t, fixture.NewExtremeProblem(expect.Rand(3e6+seed)), seed)
	}
}

func TestPolynomialsMeetTheContract(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(200) {
		rng := expect.Rand(2e6 + seed)
		degree := fixture.Pick(rng, 2, 2, 3, 5, 8)
		origin := fixture.Pick(rng, 0, 3, 2000, 1.7e9)
		if seed%10 == 0 {
			degree = 15 + rng.IntN(14)
			origin = fixture.Pick(rng, 0, 1.5)
		}
		rows := degree + fixture.Pick(rng, 10, 40, 300)
		unit := fixture.Pick(rng, 1, 1, 1e-9, 1e8)
		noise := fixture.Pick(rng, 0, 1e-6, 1)
		u := expect.Fill(rows, func(int) float64 { return 2*rng.Float64() - 1 })
		slices.Sort(u)
		x := expect.Fill(rows, func(i int) float64 { return (origin + u[i]) * unit })
		y := expect.Fill(rows, func(i int) float64 { return math.Sin(3*u[i]+1) + noise*rng.NormFloat64() })
		name := fmt.Sprintf("seed %d (degree %d at %g)", seed, degree, origin)
		centred := exact.Solve(fixture.Powers(x, origin*unit, 0, degree), exact.Column(y), nil)
		got, err := lsq.FitPolynomial(x, y, degree)
		kappa := centred.Condition(true)
		if err != nil {
			if kappa < 1e11 {
				t.Errorf("%s, κ %.1e: %v", name, kappa, err)
			}
			continue
		}
		raw := exact.Solve(fixture.Powers(x, 0, 0, degree), exact.Column(y), nil)
		c := got.Coef()[degree]
		if degree <= 8 || origin == 0 {
			fixture.CheckRuleOne(t, name, &got.Result, raw)
		} else if !exact.WithinUlp(c, centred.Coef[degree]) && centred.Miss(degree, c) >= 1e-18 {
			t.Errorf("%s: the leading coefficient, which no centre changes, is off by %.1e of T",
				name, centred.Miss(degree, c))
		}
		at := (origin + 0.123) * unit
		want := exact.Dot(centred.Coef, slices.Concat(fixture.Powers([]float64{at}, origin*unit, 0, degree)...), nil)
		expect.Near(t, name+" At", got.At(at), exact.Float(want), 1e-15)
		if degree > 8 {
			continue
		}
		if noise > 0 {
			expect.AllNear(t, name+" standard error", got.StdErr(), raw.StdErr(), 1e-14)
		}

		var stream lsq.NormalEquations // whose centre has to follow the sorted rows
		step := fixture.Pick(rng, 1, 7, 100)
		for from := 0; from < rows; from += step {
			d := lsq.NewDesign().Intercept()
			to := min(from+step, rows)
			for k := 1; k <= degree; k++ {
				d.Power("x", x[from:to], k)
			}
			expect.OK(stream.AddDesign(d, y[from:to]))
		}
		fixture.CheckRuleTwo(t, name+" streamed", expect.Must(stream.Solve()),
			&fixture.Problem{Want: raw, Kappa: kappa})

		if origin < 10 {
			through := expect.Must(lsq.FitPolynomial(x, y, degree, lsq.ThroughOrigin()))
			want := exact.Solve(fixture.Powers(x, 0, 1, degree), exact.Column(y), nil)
			wantValues := append([]float64{0}, want.Coef.Floats()...)
			expect.AllNear(t, name+" through the origin", through.Coef(), wantValues, 3e-16)
		}
	}
}

// A residual that is perpendicular to nearly dependent powers feels their rounding most.
func TestPowersAreExactInRefinement(t *testing.T) {
	rng := expect.Rand(3)
	x := expect.Fill(60, func(int) float64 { return 1 + rng.Float64()/40 })
	y := expect.Normal(rng, 60, 0, 1)
	columns := fixture.Powers(x, 0, 1, 6)
	first := exact.Solve(columns, exact.Column(y), nil)
	for i := range y {
		row := slices.Concat(fixture.Powers(x[i:i+1], 0, 1, 6)...)
		y[i] = exact.Float(exact.Sub(exact.Of(y[i]), exact.Dot(row, first.Coef, nil)))
	}
	d := lsq.NewDesign()
	for k := 1; k <= 6; k++ {
		d.Power("x", x, k)
	}
	name := fmt.Sprintf("κ %.1e", first.Condition(false))
	fixture.CheckRuleOne(t, name, expect.Must(lsq.Fit(d, y)), exact.Solve(columns, exact.Column(y), nil))
}

func TestExtremeWeightsAndUnitsMeetTheContract(t *testing.T) {
	rng := expect.Rand(4)
	const rows = 700
	heavyRow := func(row int, weight float64) func(i int) float64 {
		weights := fixture.Replaced(fixture.Repeat(rows, 1), row, weight)
		return func(i int) float64 { return weights[i] }
	}
	for name, weight := range map[string]func(i int) float64{
		"one heavy row":    heavyRow(400, 1e250),
		"a heavy first":    heavyRow(0, 1e40),
		"a Gaussian":       func(i int) float64 { return math.Exp(-float64((i-500)*(i-500)) / 400) },
		"steadily growing": func(i int) float64 { return math.Pow(2, float64(i-350)) },
		"subnormal":        func(i int) float64 { return float64(1+i%5) * 5e-324 },
		"largest":          func(i int) float64 { return math.MaxFloat64 / float64(1+i%5) },
	} {
		for _, unit := range []float64{1, 1e-310, 1e304} {
			x := expect.Fill(rows, func(i int) float64 { return unit * (float64(i) + rng.Float64()) })
			p := &fixture.Problem{
				Constant: true,
				Columns:  [][]float64{x},
				Y:        expect.Normal(rng, rows, 3*unit, unit),
				Weights:  expect.Fill(rows, weight),
			}
			p.Solve()
			d, y, opts := p.Part(0, rows)
			fixture.CheckRuleOne(t, name, expect.Must(lsq.Fit(d, y, opts...)), p.Want)
			var all lsq.NormalEquations
			for _, shard := range p.Shards(rng) {
				expect.OK(all.Merge(shard))
			}
			fixture.CheckRuleTwo(t, name, expect.Must(all.Solve()), p)
		}
	}
}

func TestManyChunksAndColumnsGiveExactCoefficients(t *testing.T) {
	// Whole numbers make y exact, and each row twice with opposite errors leaves the coefficients exact too.
	for _, shape := range [][2]int{{60_000, 7}, {2600, 71}, {400, 135}} {
		rng := expect.Rand(6)
		rows := shape[0]
		width := shape[1]
		coef := expect.Fill(width, func(j int) float64 { return float64(j - 3) })
		var table [][]float64
		var y []float64
		for i := range rows / 2 {
			row := expect.Fill(width, func(j int) float64 { return float64(rng.IntN(1000) + j%2*(1e9+i)) })
			row[0] = 1
			sum := 0.0
			for j, v := range row {
				sum += coef[j] * v
			}
			table = append(table, row, row)
			y = append(y, sum+5, sum-5)
		}
		r := expect.Must(lsq.Fit(lsq.NewDesign().Rows(table), y))
		expect.AllNear(t, "coefficient", r.Coef(), coef, 0)
		expect.Near(t, "RSS", r.RSS(), 25*float64(rows), 0)
	}
}
