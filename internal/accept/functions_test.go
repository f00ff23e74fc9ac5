package accept

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/robust"
)

func TestAFitKnowsItsFunc(t *testing.T) {
	x, y := list(1, 2, 3, 4, 5), list(1, 3, 2, 5, 4)
	with := func(x []float64, f func(float64) float64) *lsq.Design {
		return lsq.NewDesign().Intercept().Func("size", x, f)
	}
	linear := expect.Must(lsq.Fit(with(x, math.Log), y))
	counts, median := expect.Must(glm.FitPoisson(with(x, math.Log), y)), expect.Must(robust.FitLAD(with(x, math.Log), y))
	oneByOne := new(lsq.NormalEquations)
	for i := range x { // the first of which cannot tell one logarithm from another
		expect.OK(oneByOne.AddDesign(with(x[i:i+1], math.Log), y[i:i+1]))
	}
	for name, use := range map[string]func(*lsq.Design) error{
		"Predict":      func(d *lsq.Design) error { return expect.Err(linear.Predict(d)) },
		"a loaded fit": func(d *lsq.Design) error { return expect.Err(reloaded(linear).Residuals(d, y[:1])) },
		"glm":          func(d *lsq.Design) error { return expect.Err(reloaded(counts).Predict(d)) },
		"robust":       func(d *lsq.Design) error { return expect.Err(reloaded(median).Predict(d)) },
		"a stream's":   func(d *lsq.Design) error { return expect.Err(expect.Must(oneByOne.Solve()).Predict(d)) },
		"a batch":      func(d *lsq.Design) error { return shipped(oneByOne).AddDesign(d, y[:1]) },
	} {
		t.Run(name, func(t *testing.T) {
			expect.Error(t, use(with(list(7), math.Log10)), lsq.ErrShape, `"size"`, "same function")
			expect.OK(use(with(list(7), func(x float64) float64 { return math.Log2(x) * math.Ln2 })))
		})
	}
	expect.Error(t, oneByOne.Merge(accumulate(with(x[1:], math.Log10), y[1:])), lsq.ErrShape, "same function")

	// One design may be fitted again after its function has changed.
	power := 1.0
	d := with(x, func(x float64) float64 { return math.Pow(x, power) })
	for _, power = range list(0.5, 2) {
		expect.Must(expect.Must(lsq.Fit(d, y)).Predict(d))
	}
}
