package rows_test

// These tests are of the options Weights, Sigmas and Counts.

import (
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestWeightsSigmasAndCountsHaveTheirOwnMeanings(t *testing.T) {
	got := expect.Must(lsq.FitLine([]float64{0, 1, 2}, []float64{0, 1, 4}, lsq.Weights([]float64{1, 1, 4}))).Slope()
	expect.Near(t, "slope", got, 15.0/7, 0)

	got = expect.Must(lsq.FitLine([]float64{0, 1, 2}, []float64{0, 1, 4}, lsq.Weights([]float64{.25, .25, .5}))).Slope()
	expect.Near(t, "slope", got, 23.0/11, 0)
	for want, option := range map[float64]lsq.Option{
		0.3464101615138:  lsq.Weights(fixture.Affine(fixture.X, 0, 100)),
		0.03162277660168: lsq.Sigmas(fixture.Affine(fixture.X, 0, 0.1)),
		0.02688664289689: lsq.Counts([]int{100, 100, 100, 100, 100}),
	} {
		got := expect.Must(lsq.FitLine(fixture.X, fixture.Y, option)).StdErr()[1]
		expect.Near(t, "standard error", got, want, 1e-12)
	}

	x := []float64{1e300, 0, 1, 2, math.NaN(), 3, 4, 9}
	y := []float64{7, 1, 3, 2, 8, 5, 4, math.Inf(-1)}
	l := expect.Must(lsq.FitLine(x, y, lsq.Weights([]float64{0, 1, 1, 1, 0, 1, 1, 0})))
	gotValues := append(l.Coef(), l.R2(), l.StdErr()[1], float64(l.DF()))
	wantValues := []float64{1.4, 0.8, 0.64, fixture.SlopeStdErr, 3}
	expect.AllNear(t, "zero weights", gotValues, wantValues, 0)
}

func TestCountsAreRepeatedRows(t *testing.T) {
	counts := lsq.Counts([]int{2, 1, 0, 3, 1})
	x := []float64{0, 0, 1, 3, 3, 3, 4}
	y := []float64{1, 1, 3, 5, 5, 5, 4}
	counted := expect.Must(lsq.Fit(fixture.LineDesign(fixture.X), fixture.Y, counts))
	got := fixture.Everything(counted, fixture.LineDesign(fixture.X), fixture.Y, []lsq.Option{counts}, nil)
	repeated := expect.Must(lsq.Fit(fixture.LineDesign(x), y))
	for name, want := range fixture.Everything(repeated, fixture.LineDesign(x), y, nil, nil) {
		switch len(want) {
		case 7: // a value for each row
			want = []float64{want[0], want[2], math.NaN(), want[3], want[6]}
		case 14: // an interval for each row
			continue
		}
		expect.AllNear(t, name, got[name], want, 1e-14)
	}
}
