package gram

import (
	"math"
	"math/big"
	"testing"

	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
)

func TestSumsAreWithinTheirBounds(t *testing.T) {
	worst := 0.0
	for seed := range expect.Cases(40) {
		rng, y := expect.Rand(seed), 1+seed%4
		var total, part Sums
		var panel Panel
		total.Reset(y)
		columns := make([][]float64, y+1)
		for range 3 {
			b := Block{Rows: 1 + rng.IntN(BlockRows), Columns: make([]Column, y+1)}
			b.Count, columns[Ones] = float64(b.Rows), append(columns[Ones], OnesColumn(b.Rows).Hi...)
			for j := 1; j <= y; j++ {
				b.Columns[j].Hi = expect.Normal(rng, b.Rows, []float64{0, 30, 1.7e9}[(seed+j)%3], 1)
				columns[j] = append(columns[j], b.Columns[j].Hi...)
			}
			part.Reset(y)
			part.AddBlock(&b, &panel)
			total.Merge(&part)
		}
		z := expect.Fill(y+1, func(j int) exact.Vector { return exact.Power(columns[j], total.Axes[j].Shift, 1) })
		for i := range z {
			for j := range i + 1 {
				got := new(big.Float).Add(exact.Of(total.At(i, j).Hi), exact.Of(total.At(i, j).Lo))
				worst = max(worst, math.Abs(exact.Float(exact.Sub(got, exact.Dot(z[i], z[j], nil))))/(total.Error(i)*total.Error(j)))
			}
		}
	}
	if !(worst <= 1 && worst > 1e-4) {
		t.Errorf("the worst sum is off by %.2g of its bound", worst)
	}
}
