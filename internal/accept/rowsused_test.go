package accept

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/lasso"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/robust"
)

// reloaded returns a result after it has been saved and loaded.
func reloaded[T any](r *T, err error) *T {
	loaded := new(T)
	expect.OK(json.Unmarshal(expect.Must(json.Marshal(expect.Must(r, err))), loaded))
	return loaded
}

func TestNCountsTheObservationsThatWereUsed(t *testing.T) {
	x, y := []float64{1, 2, 3, 4, 5, 6}, []float64{1, 3, 2, 5, 4, 8}
	gap := []float64{1, 3, math.NaN(), 5, 4, 8}
	d, skip := lsq.NewDesign().Intercept().Column("x", x), lsq.SkipMissing()
	weights, counts := lsq.Weights([]float64{2, 0, 1, 3, 0, 1}), lsq.Counts([]int{2, 0, 1, 3, 4, 1})
	var faded lsq.NormalEquations
	expect.OK(faded.AddDesign(d, y))
	expect.OK(faded.Forget(0.75))
	normal := func(v float64, b []float64) float64 { return -(v - b[0]) * (v - b[0]) / 2 }

	for name, c := range map[string]struct {
		result interface{ N() int }
		want   int
	}{
		"line":            {expect.Must(lsq.FitLine(x, y)), 6},
		"weights":         {reloaded(lsq.Fit(d, y, weights)), 4},
		"counts":          {reloaded(lsq.Fit(d, y, counts)), 11},
		"missing":         {reloaded(lsq.FitLine(x, gap, skip)), 5},
		"faded":           {reloaded(faded.Solve()), 4},
		"glm weights":     {reloaded(glm.FitPoisson(d, y, weights)), 4},
		"glm counts":      {reloaded(glm.FitPoisson(d, y, counts)), 11},
		"trials":          {reloaded(glm.FitLogistic(d, y, glm.Trials([]int{9, 9, 9, 9, 9, 9}))), 6},
		"lasso, weights":  {reloaded(lasso.Fit(d, y, weights)), 4},
		"lasso, counts":   {reloaded(lasso.Fit(d, y, counts)), 11},
		"lasso, missing":  {reloaded(lasso.Fit(d, gap, skip)), 5},
		"Huber":           {reloaded(robust.FitHuber(d, gap, skip)), 5},
		"median":          {reloaded(robust.FitLAD(d, y, weights)), 4},
		"curve":           {reloaded(nonlinear.FitExponential(x, y, weights)), 4},
		"curve, missing":  {reloaded(nonlinear.FitExponential(x, gap, skip)), 5},
		"sample, weights": {reloaded(mle.Fit(mle.Gamma, y, weights)), 4},
		"sample, counts":  {reloaded(mle.Fit(mle.Gamma, y, counts)), 11},
		"censored":        {reloaded(mle.Fit(mle.Weibull, y, mle.Censored([]bool{5: true}))), 6},
		"likelihood":      {reloaded(mle.Maximize(normal, y, []float64{0})), 6},
		"nil":             {(*lsq.Result)(nil), 0},
		"nil glm":         {(*glm.Result)(nil), 0},
		"nil robust":      {(*robust.Result)(nil), 0},
		"nil curve":       {(*nonlinear.Result)(nil), 0},
		"nil likelihood":  {(*mle.Result)(nil), 0},
	} {
		if got := c.result.N(); got != c.want {
			t.Errorf("%s: N is %d, want %d", name, got, c.want)
		}
		if r, ok := c.result.(interface{ DF() int }); ok && c.want > 0 && r.DF() != c.want-2 {
			t.Errorf("%s: DF is %d, with %d observations", name, r.DF(), c.want)
		}
	}
}
