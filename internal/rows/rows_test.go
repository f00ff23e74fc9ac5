package rows_test

import (
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
	. "github.com/lsq/lsq/internal/rows"
)

const n = 700 // three blocks

func sampleOf(d *Design, y, weights []float64, skipMissing bool) *Sample {
	admit := func(row int) (bool, error) { return row%7 != 0, nil }
	s := Open(&Choice{Weighting: ByWeights, Weights: weights, SkipMissing: skipMissing, Admit: admit}, parallel.Limits{})
	expect.OK(s.Take(d, y))
	return s
}

// nanEvery returns 0, 1, 2, …, with NaN at the multiples of k.
func nanEvery(k int) []float64 {
	return expect.Fill(n, func(i int) float64 { return float64(i) + 0/float64(i%k) })
}

func TestWhichRowsCount(t *testing.T) {
	d, y, weights := NewDesign().Power("x", nanEvery(2), 1), nanEvery(3), expect.Fill(n, func(i int) float64 { return float64(i % 5) })
	want := slices.DeleteFunc(expect.Fill(n, func(i int) int { return i }), func(i int) bool { return i%2*(i%3)*(i%5)*(i%7) == 0 })
	if got := expect.Must(sampleOf(d, y, weights, true).Kept()); !slices.Equal(got, want) {
		t.Errorf("kept %v, want %v", got, want)
	}
	expect.Error(t, expect.Err(sampleOf(d, y, weights, false).Kept()), check.ErrNotFinite, `"x"`, "row 2")
	weights[300] = -1
	expect.Error(t, expect.Err(sampleOf(d, y, weights, true).Kept()), check.ErrDomain, "row 300")
}

// odd gives the odd rows their own numbers as y, and ignores the even ones.
type odd struct{ passes int }

func (o *odd) Begin()             { o.passes++ }
func (*odd) Weighting() Weighting { return ByWeights }
func (*odd) Respond(b *Block, y, w []float64) error {
	for i := range y {
		y[i], w[i] = float64(b.Row(i)), float64(b.Row(i)%2)
	}
	return nil
}

func TestAResponseStandsInForY(t *testing.T) {
	labels, want := expect.Fill(n, func(i int) string { return "abc"[i%3:][:1] }), make([]float64, 3)
	for i := 1; i < n; i += 2 {
		want[i%3] += float64(i * min(i%7, 1))
	}
	s, response := sampleOf(NewDesign().Factor("g", labels), make([]float64, n), slices.Repeat([]float64{math.Pi}, n), false), new(odd)
	s.ResolveLabels()
	clear(labels) // which are not read again
	s.Substitute(response)
	_, mty := expect.Must(s.NormalEquations(model.Demands{})).CallerSystem()
	if expect.AllNear(t, "Mᵀy", mty, want, 0); response.passes != 1 {
		t.Errorf("%d passes", response.passes)
	}
}
