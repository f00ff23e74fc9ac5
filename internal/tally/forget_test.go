package tally_test

// These tests are of Forget, which fades the rows that a stream has seen.

import (
	"errors"
	"math"
	"math/big"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestForgetIsAWeightedFit(t *testing.T) {
	rng := expect.Rand(1)
	const rows = 900
	x := expect.Fill(rows, func(i int) float64 { return 1.7e9 + float64(i) })
	y := expect.Normal(rng, rows, 0, 1)
	y[3] = 1e100
	var n lsq.NormalEquations
	for i := range x {
		expect.OK(n.Forget(0.5))
		expect.OK(n.Add([]float64{1, x[i]}, y[i]))
	}
	p := &fixture.Problem{
		Constant: true,
		Columns:  [][]float64{x},
		Y:        y,
		Weights:  expect.Fill(rows, func(i int) float64 { return math.Ldexp(1, i+1-rows) }),
	}
	p.Solve()
	fixture.CheckRuleTwo(t, "halved each row", expect.Must(fixture.Shipped(&n).Solve()), p)

	for range 5000 { // a long silence, and then new rows
		expect.OK(n.Forget(1e-300))
	}
	fixture.CheckRuleTwo(t, "after a silence", expect.Must(fixture.Shipped(&n).Solve()), p)
	expect.OK(n.AddDesign(fixture.LineDesign(fixture.X), fixture.Y))
	r := expect.Must(n.Solve())
	got := append(r.Coef(), r.StdErr()[1])
	expect.AllNear(t, "the new rows alone", got, []float64{1.4, 0.8, fixture.SlopeStdErr}, 0)
	for _, factor := range []float64{0, -1, 1.5, math.NaN()} {
		expect.Error(t, n.Forget(factor), lsq.ErrDomain)
	}
}

func TestFadingEveryRowAlikeChangesNothing(t *testing.T) {
	twice := fixture.Accumulate(fixture.LineDesign(fixture.X), fixture.Y, lsq.Counts([]int{2, 2, 2, 2, 2}))
	expect.OK(twice.Forget(0.5))
	want := expect.Must(lsq.FitLine(fixture.X, fixture.Y, lsq.Counts([]int{2, 2, 2, 2, 2})))
	got := fixture.Reloaded(expect.Must(twice.Solve())).StdErr()
	expect.AllNear(t, "half of each row twice", got, want.StdErr(), 3e-16)
	expect.OK(twice.Forget(0.5))
	r := expect.Must(twice.Solve())
	got = append(r.StdErr(), r.FTest().P)
	wantValues := []float64{math.NaN(), math.NaN(), math.NaN()}
	expect.AllNear(t, "with half a degree of freedom", got, wantValues, 0)
	expect.Contains(t, r.String()+r.FTest().String(), "less than one degree of freedom", "no test")
}

func TestFadedErrorsAreTheSandwich(t *testing.T) {
	const rows = 400
	x := fixture.Grid(rows, 1.7e9, 1)
	y := expect.Normal(expect.Rand(1), rows, 0, 1)
	w := exact.Column(expect.Fill(rows, func(i int) float64 { return math.Pow(0.99, float64(rows-1-i)) }))
	squared := expect.Fill(rows, func(i int) *big.Float { return exact.Mul(w[i], w[i]) })
	for degree := 1; degree <= 2; degree++ {
		var n lsq.NormalEquations
		for i := range x {
			d := fixture.LineDesign(x[i : i+1])
			if degree == 2 {
				d.Power("x", x[i:i+1], 2)
			}
			expect.OK(errors.Join(n.Forget(0.99), n.AddDesign(d, y[i:i+1])))
		}
		fit := exact.Solve(fixture.Powers(x, 0, 0, degree), exact.Column(y), w)
		meat := exact.Solve(fixture.Powers(x, 0, 0, degree), exact.Column(y), squared).Gram
		df := fit.Gram[0][0]
		for j, row := range fit.Inverse {
			df = exact.Sub(df, exact.Dot(row, meat[j], nil))
		}
		r := fixture.Reloaded(expect.Must(fixture.Shipped(&n).Solve()))
		for j, row := range fit.Inverse {
			sandwich := exact.Dot(row, exact.Apply(meat, row), nil)
			variance := exact.Quo(exact.Mul(fit.RSS, sandwich), df)
			expect.Near(t, "standard error", r.StdErr()[j], exact.Float(exact.Sqrt(variance)), 1e-12)
		}
		if degree == 1 {
			expect.Near(t, "the F test of a line", r.FTest().P, r.PValues()[1], 1e-12)
		}
	}
}

func TestForgetFadesTheLikelihoodOfWeights(t *testing.T) {
	// Two copies of the rows, each faded by half, are the rows once.
	weights := lsq.Weights([]float64{1, 20, 300, 4, 5})
	n := fixture.Accumulate(fixture.LineDesign(fixture.X), fixture.Y, weights)
	expect.OK(errors.Join(n.AddDesign(fixture.LineDesign(fixture.X), fixture.Y, weights), n.Forget(0.5)))
	got := expect.Must(n.Solve()).LogLik()
	want := expect.Must(lsq.FitLine(fixture.X, fixture.Y, weights)).LogLik()
	expect.Near(t, "log-likelihood", got, want, 1e-14)
}

func TestWaitingFactorsAreAppliedInTheirTurn(t *testing.T) {
	// A stream that is saved and loaded after each call has no pending rows, and so applies each factor at once.
	rng := expect.Rand(2)
	var lazy, other lsq.NormalEquations
	eager := new(lsq.NormalEquations)
	expect.OK(errors.Join(other.Add([]float64{1, 2}, 3), other.Add([]float64{1, -1}, 0)))
	for i := range 600 {
		x, y := rng.NormFloat64(), rng.NormFloat64()
		w, factor := 0.5+rng.Float64(), 1-rng.Float64()/20
		choice := rng.IntN(100)
		for _, n := range []*lsq.NormalEquations{&lazy, eager} {
			switch {
			case choice < 30:
				expect.OK(n.Forget(factor))
			case choice < 32:
				expect.OK(n.Merge(&other))
			case choice < 50 && i > 300:
				expect.OK(n.AddWeighted([]float64{1, x}, y, w))
			default:
				expect.OK(n.Add([]float64{1, x}, y))
			}
		}
		eager = fixture.Shipped(eager)
		if i%50 == 49 {
			got, want := expect.Must(lazy.Solve()), expect.Must(eager.Solve())
			expect.AllNear(t, "coefficients", got.Coef(), want.Coef(), 1e-15)
			expect.AllNear(t, "standard errors", got.StdErr(), want.StdErr(), 1e-13)
			expect.Near(t, "log-likelihood", got.LogLik(), want.LogLik(), 1e-13)
		}
	}
}
