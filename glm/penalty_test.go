package glm_test

// These tests are of Firth's penalty and the ridge.

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
)

func TestFirthEstimatesRareOutcomes(t *testing.T) {
	d := fixture.LineDesign([]float64{0, 1})
	// In a table of two by two, Firth's estimate adds a half to each cell.
	rare := expect.Must(glm.FitLogistic(d, []float64{0, 12}, glm.Trials([]int{500, 500}), glm.Firth()))
	want := []float64{math.Log(0.5 / 500.5), math.Log(12.5 / 488.5 / 0.5 * 500.5)}
	expect.AllNear(t, "0 of 500 against 12", rare.Coef(), want, 1e-13)

	rows := expect.Must(glm.FitLogistic(fixture.LineDesign([]float64{0, 1, 1}), []float64{0, 1, 0},
		lsq.Counts([]int{500, 12, 488}), glm.Firth()))
	expect.AllNear(t, "by counts", append(rows.Coef(), rows.StdErr()...), append(rare.Coef(), rare.StdErr()...), 1e-12)

	none := expect.Must(glm.FitLogistic(d, []float64{0, 0}, glm.Trials([]int{9, 9}), glm.Firth()))
	got := []float64{none.Coef()[0], none.NullDeviance()}
	expect.AllNear(t, "no success at all", got, []float64{math.Log(0.5 / 9.5), 0}, 1e-12)

	fit := expect.Must(glm.FitLogistic(d, []float64{1, 6}, glm.Trials([]int{12, 13}), mle.Profile(0.95)))
	lo, hi := fit.ProfileIntervals()
	expect.Contains(t, fmt.Sprintf("%.2f to %.2f", lo[1], hi[1]), "0.22 to 5.29")
	expect.Error(t, expect.Err(glm.FitLogistic(d, []float64{0, 0}, lsq.Ridge(1))), glm.ErrSeparated, "alike")
	_, err := glm.FitLogistic(d, []float64{0, 1}, lsq.Ridge(1), glm.Firth())
	expect.Error(t, err, lsq.ErrDomain, "conflict")
	expect.Error(t, expect.Err(glm.FitGamma(d, []float64{1, 2}, glm.Firth())), lsq.ErrDomain, "Firth")
}

func TestFirthsProfileFindsTheLowerValley(t *testing.T) {
	x := []float64{-0.6, 1.5, 1.8, 0, 0.4, 0.3, 1.8, -0.7}
	y := []float64{0, 1, 1, 0, 1, 1, 1, 0}
	loss := func(a, b float64) (deviance float64) {
		var s0, s1, s2 float64
		for i, v := range x {
			eta := a + b*v
			w := 0.25 / math.Pow(math.Cosh(eta/2), 2)
			deviance = deviance + 2*(math.Log1p(math.Exp(eta))-y[i]*eta)
			s0 = s0 + w
			s1 = s1 + w*v
			s2 = s2 + w*v*v
		}
		return deviance - math.Log(s0*s2-s1*s1)
	}
	r := expect.Must(glm.FitLogistic(fixture.LineDesign(x), y, glm.Firth(), mle.Profile(0.95)))
	lo, _ := r.ProfileIntervals()
	least := slices.Min(expect.Fill(4000, func(k int) float64 { return loss(lo[0], float64(k)/100) }))
	expect.Near(t, "the rise at the end", least-loss(r.Coef()[0], r.Coef()[1]), 3.841458820694124, 1e-5)
}

// Each penalised estimate must make its own gradient 0, however far the outcomes are separated.
func TestPenalisedFitsEndAtTheirMaxima(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(150) {
		rng := expect.Rand(seed)
		n := fixture.Pick(rng, 8, 20, 60, 700)
		width := 1 + rng.IntN(4)
		noise := fixture.Pick(rng, 0, 0.2, 2)
		columns := expect.Fill(width, func(int) []float64 { return expect.Normal(rng, n, 0, 1) })
		y := expect.Fill(n, func(i int) float64 {
			return float64(max(0, math.Copysign(1, columns[0][i]+noise*rng.NormFloat64())))
		})
		if slices.Min(y) == slices.Max(y) {
			continue
		}
		d := fixture.DesignOf(columns)
		lambda := fixture.Pick(rng, 1e-6, 0.1, 30)
		for name, option := range map[string]lsq.Option{"Firth": glm.Firth(), "ridge": lsq.Ridge(lambda)} {
			r, err := glm.FitLogistic(d, y, option)
			if err != nil {
				t.Fatalf("seed %d, %s: %v", seed, name, err)
			}
			g := expect.Must(r.Diagnose(d, y))
			for j, column := range r.Names() {
				gradient := fixture.Sum(n, func(i int) float64 {
					if name == "Firth" {
						return d.At(i, j) * (g.Residuals[i] + g.Leverage[i]*(0.5-g.Fitted[i]))
					}
					return d.At(i, j) * g.Residuals[i]
				})
				if name == "ridge" && column != "intercept" {
					gradient -= lambda * r.Coef()[j]
				}
				if math.Abs(gradient) > 1e-8 {
					t.Errorf("seed %d, %s: the gradient in %s is %g", seed, name, column, gradient)
				}
			}
		}
	}
}
