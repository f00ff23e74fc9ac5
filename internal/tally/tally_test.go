package tally_test

import (
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
	. "github.com/lsq/lsq/internal/tally"
)

func sumsOf(s *Snapshot) []float64 {
	defer s.Close()
	mtm, mty := expect.Must(s.NormalEquations(model.Demands{})).CallerSystem()
	return append(slices.Concat(mtm...), mty...)
}

// powerSum is Σ iᵏ for i from … to−1.
func powerSum(from, to, k int) (sum float64) {
	for i := from; i < to; i++ {
		term := 1.0
		for range k {
			term *= float64(i)
		}
		sum += term
	}
	return sum
}

func TestAWindowSumsItsLatestRows(t *testing.T) {
	for _, size := range []int{1, 31, 32, 33, 100} {
		w := expect.Must(NewWindow(size))
		for i := range 300 {
			expect.OK(w.Add([]float64{1, float64(i)}, float64(i*i)))
			s := func(k int) float64 { return powerSum(max(0, i+1-size), i+1, k) }
			expect.AllNear(t, "sum", sumsOf(expect.Must(w.Snapshot(check.Watch{}))), []float64{s(0), s(1), s(1), s(2), s(2), s(3)}, 0)
		}
	}
}

func TestShardsWithOtherCentresMerge(t *testing.T) {
	var total Tally
	for _, from := range []int{1000, 1100, 1050} {
		var shard Tally
		x := expect.Fill(50, func(i int) float64 { return float64(from + i) })
		expect.OK(shard.AddDesign(rows.NewDesign().Intercept().Power("x", x, 1).Power("x", x, 2), x, &rows.Choice{}, parallel.Limits{}))
		expect.OK(total.Merge(&shard))
	}
	expect.OK(total.Forget(0.25))
	want := expect.Fill(12, func(k int) float64 { return powerSum(1000, 1150, []int{0, 1, 2, 1, 2, 3, 2, 3, 4, 1, 2, 3}[k]) / 4 })
	expect.AllNear(t, "sum", sumsOf(expect.Must(total.Snapshot())), want, 0)
}
