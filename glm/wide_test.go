package glm_test

// These tests are of fits with many columns, which keep a Hessian for several steps, and end in float64.

import (
	"fmt"
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// At the maximum, least squares of the working response gives the same coefficients, standard errors and leverages.
func TestAWideFitIsThatOfItsWorkingResponse(t *testing.T) {
	t.Parallel()
	for seed, c := range []struct {
		rows        int
		ridge, twin float64 // twin is the part of the last column that is not the one before
	}{{2000, 0, 1}, {2000, 5, 1}, {2000, 0, 1e-3}, {2000, 1e-3, 0}, {50000, 0, 1}} {
		if testing.Short() && c.rows > 2000 {
			continue
		}
		rng := expect.Rand(seed)
		columns := expect.Fill(50, func(int) []float64 { return expect.Normal(rng, c.rows, 0, 1) })
		for i, v := range columns[48] {
			columns[49][i] = v + c.twin*columns[49][i]
		}
		columns[1][0] = 1000 // which gives that row a leverage near 1
		y := expect.Fill(c.rows, func(i int) float64 {
			return fixture.Overdispersed(rng, math.Exp(1+columns[0][i]/2), 300)
		})
		y[0]++
		d := lsq.NewDesign().Intercept()
		for _, x := range columns {
			d.Column("", x)
		}
		fit := expect.Must(glm.FitPoisson(d, y, lsq.Ridge(c.ridge)))
		found := expect.Must(fixture.Reloaded(fit).Diagnose(d, y))

		means := found.Fitted
		z := expect.Fill(c.rows, func(i int) float64 { return math.Log(means[i]) + y[i]/means[i] - 1 })
		sigmas := lsq.Sigmas(expect.Fill(c.rows, func(i int) float64 { return 1 / math.Sqrt(means[i]) }))
		want := expect.Must(lsq.Fit(d, z, sigmas, lsq.Ridge(c.ridge)))
		name := fmt.Sprint(c)
		expect.AllNear(t, name+" coefficient", fit.Coef(), want.Coef(), 1e-10)
		if c.ridge == 0 {
			expect.AllNear(t, name+" standard error", fit.StdErr(), want.StdErr(), 1e-11)
		}
		expect.AllNear(t, name+" leverage", found.Leverage, expect.Must(want.Diagnose(d, z, sigmas)).Leverage, 1e-10)
	}
}
