package glm_test

// These tests show that separation is reported just when no estimate exists.

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestSeparationIsReportedWithItsCause(t *testing.T) {
	g := []float64{0, 0, 0, 1, 1, 1}
	a := []float64{1, 2, 3, 4, 1, 2, 3, 4, 2, 2}
	b := []float64{3.5, 2.5, 1.5, 0.5, 4.5, 3.5, 2.5, 1.5, 3, 3}
	mixed := []float64{0, 0, 0, 0, 1, 1, 1, 1, 0, 1} // a + b is below 5, above it, or on it
	for name, c := range map[string]struct {
		fit   fitter
		d     *lsq.Design
		y     []float64
		words string
	}{
		"quasi-complete":   {glm.FitLogistic, named("g", g...), []float64{0, 1, 0, 1, 1, 1}, "column g separates"},
		"a group of zeros": {glm.FitPoisson, named("g", g...), []float64{2, 3, 4, 0, 0, 0}, "column g separates"},
		"complete": {
			glm.FitLogistic,
			named("noise", 3, 1, 4, 1, 5, 9).Column("x", []float64{1, 2, 3, 4, 5, 6}),
			g,
			"column x separates",
		},
		"at a timestamp": {
			glm.FitLogistic,
			named("t", 1.7e12, 1.7e12+1, 1.7e12+2, 1.7e12+2, 1.7e12+3, 1.7e12+9),
			g,
			"column t separates",
		},
		"a combination": {glm.FitLogistic, named("a", a...).Column("b", b), mixed, "combination of intercept, a, b"},
		"a level": {
			glm.FitPoisson,
			lsq.NewDesign().Intercept().Factor("f", strings.Fields("a a b b c c")),
			[]float64{1, 2, 0, 0, 5, 0},
			"f=b",
		},
		"the reference": {
			glm.FitPoisson,
			lsq.NewDesign().Intercept().Factor("f", strings.Fields("a a b b c c")),
			[]float64{0, 0, 1, 2, 5, 0},
			"f=a has only outcomes of 0",
		},
		"all zeros": {glm.FitPoisson, lsq.NewDesign().Intercept(), []float64{0, 0}, "intercept"},
	} {
		for _, opts := range [][]lsq.Option{nil, {lsq.DropDependent()}} {
			t.Run(name, func(t *testing.T) {
				expect.Error(t, expect.Err(c.fit(c.d, c.y, opts...)), glm.ErrSeparated, c.words)
			})
		}
	}
}

func TestOverlappingOutcomesAreNotCalledSeparated(t *testing.T) {
	got := expect.Must(glm.FitPoisson(named("x", 0, 1), []float64{2, 6})).Coef()
	expect.AllNear(t, "saturated", got, []float64{math.Ln2, math.Log(3)}, 3e-16)

	// A far point on the right side adds nothing, however sure the fit is of it.
	x := []float64{1, 2, 3, 4, 5, 6}
	y := []float64{0, 0, 1, 0, 1, 1}
	want := expect.Must(glm.FitLogistic(named("x", x...), y)).Coef()
	for _, far := range []float64{1e3, 1e6, 1e11} {
		got := expect.Must(glm.FitLogistic(named("x", append(x, far)...), append(y, 1))).Coef()
		expect.AllNear(t, "with a far point", got, want, 1e-13)
	}
	expect.Must(glm.FitLogistic(named("x", 1, 2, 3, 3+1e-9, 4, 5), y))
	stamps := expect.Fill(6, func(i int) float64 { return x[i] + 1.7e15 })
	expect.Near(t, "over timestamps", expect.Must(glm.FitLogistic(named("x", stamps...), y)).Coef()[1], want[1], 1e-14)
}

// With one x, an estimate exists just when the outcomes overlap. At it, the residuals are perpendicular to the columns.
func TestConvergesOrFindsSeparation(t *testing.T) {
	for seed := range expect.Cases(600) {
		rng := expect.Rand(seed)
		n := 4 + rng.IntN(12)
		steep := 6 * rng.Float64()
		x := expect.Fill(n, func(i int) float64 {
			return math.Round(3*rng.NormFloat64()) * math.Exp(float64(seed%3)*rng.NormFloat64())
		})
		y := expect.Fill(n, func(i int) float64 {
			return min(1, math.Floor(rng.Float64()+1/(1+math.Exp(-steep*x[i]))))
		})
		overlaps := func(sign float64) bool {
			for i := range x {
				for k := range x {
					if y[i] < y[k] && sign*x[i] > sign*x[k] {
						return true
					}
				}
			}
			return false
		}
		r, err := glm.FitLogistic(named("x", x...), y)
		exists := overlaps(1) && overlaps(-1)
		separated := !exists && slices.Min(x) < slices.Max(x)
		if exists != (err == nil) || separated && !errors.Is(err, glm.ErrSeparated) {
			t.Errorf("seed %d: x = %v, y = %v: %v", seed, x, y, err)
		} else if exists {
			var score, size float64
			for i, p := range expect.Must(r.Predict(named("x", x...))) {
				score = score + (y[i]-p)*x[i]
				size = size + math.Abs(x[i])
			}
			if math.Abs(score) > 1e-14*size {
				t.Errorf("seed %d: the score is %g", seed, score)
			}
		}
	}
}

func TestManyRowsCanBeSeparated(t *testing.T) {
	x := expect.Normal(expect.Rand(1), 60_000, 0, 1)
	rare := expect.Fill(len(x), func(i int) float64 { return float64(i / 59_990) })
	y := expect.Fill(len(x), func(i int) float64 { return max(rare[i], float64(i%2)) })
	_, err := glm.FitLogistic(fixture.LineDesign(x).Column("rare", rare), y)
	expect.Error(t, err, glm.ErrSeparated, "rare")
}
