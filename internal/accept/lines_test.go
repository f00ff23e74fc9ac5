package accept

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/orthogonal"
	"github.com/lsq/lsq/robust"
)

// A line is what the straight lines of every package have in common.
type line interface {
	Slope() float64
	SlopeInterval(level float64) (lo, hi float64)
	Intercept() float64
	At(x float64) float64
	N() int
}

func TestEveryLineAnswersToTheSameNames(t *testing.T) {
	x := fixture.Grid(40, 0, 1)
	noise := expect.Normal(expect.Rand(1), len(x), 0, 0.1)
	y := expect.Fill(len(x), func(i int) float64 { return 3 + 2*x[i] + noise[i] })
	for name, c := range map[string]struct{ fitted, none line }{
		"least squares": {expect.Must(lsq.FitLine(x, y)), (*lsq.Line)(nil)},
		"Theil-Sen":     {expect.Must(robust.FitTheilSen(x, y)), (*robust.Line)(nil)},
		"Deming":        {expect.Must(orthogonal.FitLine(x, y, orthogonal.VarianceRatio(1))), (*orthogonal.Line)(nil)},
	} {
		l := c.fitted
		lo, hi := l.SlopeInterval(0.999)
		got := []float64{lo, l.Slope(), hi, l.Intercept() + 20, l.At(10), float64(l.N())}
		expect.AllNear(t, name, got, []float64{2, 2, 2, 23, 23, 40}, 0.01)
		if !(lo < 2 && 2 < hi) {
			t.Errorf("%s: the slope is from %v to %v", name, lo, hi)
		}
		nothing := []float64{math.NaN(), math.NaN()}
		expect.AllNear(t, name+" of no fit", fixture.Pair(c.none.SlopeInterval(0.95)), nothing, 0)
	}
}
