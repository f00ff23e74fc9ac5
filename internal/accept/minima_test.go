package accept

import (
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/robust"
)

func brokenLine(x float64, b []float64) float64 { return b[0] + b[1]*max(0, x-b[2]) }

func TestMinimaThatAreEasilyMissed(t *testing.T) {
	hot := make([]float64, 81)
	copy(hot[3:], list(1, 4, 7, 9, 7, 4, 1))
	copy(hot[71:], list(1, 11, 1))
	steps := func(n int) []float64 { return grid(n, 0, 1) }
	for name, c := range map[string]struct{ got, want []float64 }{
		"a hot pixel": {expect.Must(nonlinear.FitGaussian(steps(81), hot)).Coef(), list(8.9311, 6, 1.50316)},
		"doubling doses": {expect.Must(nonlinear.FitLogistic(list(0, 1, 2, 4, 8, 16, 32, 64, 128, 256), list(4, 10, 7, 5, -1, 36, 87, 94, 101, 102))).Coef(),
			list(98.609, 0.18291, 19.926)},
		"an early outlier": {expect.Must(nonlinear.FitExponential(steps(8), list(10.6, .3, 4.1, 1.6, 1.6, 1.7, 1.2, 0), nonlinear.HuberLoss(0.7))).Coef(), list(10.2967, -0.510117)},
		"beside a kink":    {expect.Must(nonlinear.Fit(brokenLine, steps(8), list(2.3, 2.7, 1.8, 2.1, 3, .9, 4.8, 7.5), list(1, 1, 3.7))).Coef(), list(2.13333, 2.7, 5.012346)},
		"a steep start":    {expect.Must(nonlinear.Fit(growth, grid(6, 0, 8), list(10, 14.6, 22.1, 33.4, 49.8, 73.9), list(1, 1))).Coef(), list(9.96788, 0.0501323)},
		"a crawling scale": {expect.Must(robust.FitHuber(lineDesign(steps(7)), list(26.6, 17, 16.8, -3.1, -4.7, 21, -22.6))).Coef(), list(26.10786, -7.315)},
	} {
		expect.AllNear(t, name, c.got, c.want, 3e-5)
	}
}

func TestAScaleThatChasesItsFit(t *testing.T) {
	d, y := lineDesign(grid(7, 0, 1)), list(27.276, 3.287, -4.704, -22.395, -10.272, -1.5, -5.313)
	r := expect.Must(robust.FitHuber(d, y))
	sizes := expect.Must(r.Residuals(d, y))
	for i, v := range sizes {
		sizes[i] = math.Abs(v)
	}
	slices.Sort(sizes)
	expect.AllNear(t, "a fixed point", append(r.Coef(), r.Sigma()), append(expect.Must(lsq.Fit(d, y, lsq.Weights(r.Weights()))).Coef(), sizes[3]/0.6745), 1e-10)
}

// With its break held, a broken line is linear. So the break is a minimum if those fits are no better on either side.
func TestBrokenLines(t *testing.T) {
	kinked := 0
	for seed := range expect.Cases(150) {
		rng, x := expect.Rand(seed), grid(12+seed%20, 0, 1)
		y := expect.Fill(len(x), func(i int) float64 { return brokenLine(x[i], list(2, 2, 5.2)) + rng.NormFloat64() })
		r := expect.Must(nonlinear.Fit(brokenLine, x, y, list(1, 1, 3.7)))
		held := func(at float64) *lsq.Line { return expect.Must(lsq.FitLine(sampled(brokenLine, x, list(0, 1, at)), y)) }
		b := r.Coef()
		expect.AllNear(t, "the linear part", b[:2], held(b[2]).Coef(), 1e-8)
		if min(held(b[2]-1e-5).RSS(), held(b[2]+1e-5).RSS()) < r.RSS() || !(slices.Min(r.StdErr()) > 0) {
			t.Errorf("seed %d: this is no minimum, or lacks errors:\n%v", seed, r)
		}
		if math.Abs(b[2]-math.Round(b[2])) < 1e-9 {
			kinked++
		}
	}
	if kinked == 0 {
		t.Error("no minimum was at a kink")
	}
}

func TestNoExposureAddsNothing(t *testing.T) {
	want := expect.Must(glm.FitPoisson(lineDesign(baseX), baseY, glm.Exposure(list(1, 2, 3, 4, 5))))
	got := expect.Must(glm.FitPoisson(lineDesign(grid(6, baseX[0], 1)), append(slices.Clone(baseY), 0), glm.Exposure(list(1, 2, 3, 4, 5, 0))))
	expect.AllNear(t, "the fit", append(got.Coef(), got.AIC(), float64(got.DF())), append(want.Coef(), want.AIC(), float64(want.DF())), 1e-14)
}
